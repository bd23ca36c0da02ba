/* The memory and the lists of all run-time support that is written in C. What can stop the program
 * needs HostRuntime.c to be linked in afterwards. */
#ifndef KINASE_TARGET_RUNTIMEHELPERS_H
#define KINASE_TARGET_RUNTIMEHELPERS_H

#include "HostRuntime.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define ALWAYS_INLINE __attribute__((always_inline))
#define INLINE static inline ALWAYS_INLINE
#define OUT_OF_LINE __attribute__((noinline))

enum { CacheLine = 64 };

static inline uint64_t smaller(uint64_t A, uint64_t B) { return A < B ? A : B; }

static inline uint64_t larger(uint64_t A, uint64_t B) { return A < B ? B : A; }

/* A size as a number and a unit, for `%.*f %s`. */
#define SPELL_SIZE(Bytes) (Bytes) >= 1024, inUnits(Bytes), unitOf(Bytes)

static inline double inUnits(uint64_t Bytes) {
  double Size = (double)Bytes;
  for (int Unit = 0; Size >= 1024 && Unit < 3; Unit++)
    Size /= 1024;
  return Size;
}

static inline const char *unitOf(uint64_t Bytes) {
  return Bytes >> 30 ? "GiB" : Bytes >> 20 ? "MiB" : Bytes >> 10 ? "KiB" : "B";
}

static inline void *expectMemory(void *Block) {
  kinase_fail_if(!Block, "kinase: out of memory for the derivative of a solver, a transform or a "
                         "message\n  cure: leave room for some more copies of its arrays\n");
  return Block;
}

static inline void *allocateZeros(size_t Bytes) {
  return expectMemory(calloc(Bytes ? Bytes : 1, 1));
}

/* The array, with room for one more element. It is full at each power of two. */
static inline void *withRoom(void *Array, size_t Count, size_t Size) {
  if (Count & (Count - 1))
    return Array;
  void *Larger = allocateZeros((2 * Count + 1) * Size);
  if (Count)
    memcpy(Larger, Array, Count * Size);
  free(Array);
  return Larger;
}

/* The word need not be aligned. */
static inline char *pointerAt(const char *Word) {
  char *Pointer = NULL;
  memcpy((void *)&Pointer, Word, sizeof Pointer);
  return Pointer;
}

/* The entries of a list are linked by a member `Next`. To be freed, they have to start with it. */
static inline void freeList(void *Entry) {
  for (void *Next; Entry; Entry = Next) {
    Next = pointerAt(Entry);
    free(Entry);
  }
}

/* The link to the first entry whose member has the value, or else the end of the list. */
#define LINK_TO(List, Member, Value)                                                               \
  ({                                                                                               \
    __auto_type Cursor = &(List);                                                                  \
    while (*Cursor && (*Cursor)->Member != (Value))                                                \
      Cursor = &(*Cursor)->Next;                                                                   \
    Cursor;                                                                                        \
  })

/* Moves each `Entry` that meets the condition to the front of another list. */
#define MOVE_IF(Condition, From, To)                                                               \
  for (__typeof__(From) *Cursor = &(From), Entry; (Entry = *Cursor);)                              \
    if (Condition)                                                                                 \
      *Cursor = Entry->Next, Entry->Next = (To), (To) = Entry;                                     \
    else                                                                                           \
      Cursor = &Entry->Next

#endif
