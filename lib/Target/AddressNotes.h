/* Notes about ranges of memory, in an arena. They are added in any order, sorted once, and then
 * found by address. A note of any kind starts with a `Note`. */
#ifndef KINASE_TARGET_ADDRESSNOTES_H
#define KINASE_TARGET_ADDRESSNOTES_H

#include "RuntimeHelpers.h"

typedef struct Note {
  struct Note *Earlier;
  char *Start;
  uint64_t Bytes, Number;
} Note;

typedef struct {
  Note *Latest, **Sorted;
  uint64_t Count;
} Notes;

static inline void *addNote(struct KinaseArena *Arena, Notes *List, uint64_t Size, char *Start,
                            uint64_t Bytes) {
  Note *New = memset(kinase_arena_allocate(Arena, Size, sizeof(void *)), 0, Size);
  *New = (Note){List->Latest, Start, Bytes, List->Count++};
  return List->Latest = New;
}

static inline int compareNotes(const void *Left, const void *Right) {
  const Note *A = *(Note *const *)Left, *B = *(Note *const *)Right;
  if (A->Start != B->Start)
    return (uintptr_t)A->Start < (uintptr_t)B->Start ? -1 : 1;
  return A->Number < B->Number ? -1 : 1;
}

/* Sorts by address, and keeps the first note about each. */
static inline void sortNotes(struct KinaseArena *Arena, Notes *List) {
  List->Sorted =
      (Note **)kinase_arena_allocate(Arena, List->Count * sizeof(Note *), sizeof(void *));
  for (Note *Each = List->Latest; Each; Each = Each->Earlier)
    List->Sorted[Each->Number] = Each;
  qsort((void *)List->Sorted, List->Count, sizeof(Note *), compareNotes);
  uint64_t Kept = 0;
  for (uint64_t Index = 0; Index < List->Count; Index++)
    if (!Kept || List->Sorted[Index]->Start != List->Sorted[Kept - 1]->Start)
      List->Sorted[Kept++] = List->Sorted[Index];
  List->Count = Kept;
}

static inline uint64_t distance(const char *From, const char *To) {
  return (uintptr_t)To - (uintptr_t)From;
}

/* The note about the memory at an address, or null. */
static inline void *findNote(const Notes *List, const char *Address) {
  uint64_t Low = 0, High = List->Count;
  while (Low < High) {
    uint64_t Middle = (Low + High) / 2;
    if ((uintptr_t)List->Sorted[Middle]->Start <= (uintptr_t)Address)
      Low = Middle + 1;
    else
      High = Middle;
  }
  Note *Found = Low ? List->Sorted[Low - 1] : NULL;
  return Found && (Found->Start == Address || distance(Found->Start, Address) < Found->Bytes)
             ? Found
             : NULL;
}

#endif
