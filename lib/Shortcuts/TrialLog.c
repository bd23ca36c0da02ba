/* The run-time support of trials that write memory: a log of the places that the two sides change.
 * A trial leaves the places as they were, and may return a *patch*, which gives them what the short
 * side would have written. See Trial.h. */
#include "TrialLog.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

enum { WidestBytes = 16, FewestEntries = 8, MostEntries = 1 << 22 };

struct Entry {
  char *Place;
  uint32_t Bytes, Kind;
  /* The size of the terms that the value was computed from. */
  double Magnitude;
  char Old[WidestBytes], General[WidestBytes], Short[WidestBytes];
};

/* Memory whose contents do not count. */
struct Block {
  struct Block *Next;
  char *Start;
  uint64_t Bytes;
};

struct Log {
  /* The frames of the sides lie below this. */
  const char *StackTop;
  /* Those of the general side come first. There is room for one more, which ends a patch. */
  struct Entry *Entries;
  uint64_t Count, Capacity, GeneralCount;
  /* What the sides have allocated, and their scratch. */
  struct Block *Blocks, *Scratch;
};
_Static_assert(sizeof(struct Log) == KinaseTrialLogWords * sizeof(void *), "the trial's local");

static int holds(const struct Block *B, const char *Place) {
  while (B && (uintptr_t)Place - (uintptr_t)B->Start >= B->Bytes)
    B = B->Next;
  return B != NULL;
}

static int grow(struct Log *L) {
  uint64_t Capacity = L->Capacity ? 2 * L->Capacity : FewestEntries;
  struct Entry *New = Capacity <= MostEntries ? malloc(Capacity * sizeof *New) : NULL;
  if (!New)
    return 0;
  if (L->Entries)
    memcpy(New, L->Entries, L->Count * sizeof *New);
  free(L->Entries);
  L->Entries = New;
  L->Capacity = Capacity;
  return 1;
}

static void undo(const struct Log *L, uint64_t First, uint64_t End) {
  while (End-- > First)
    memcpy(L->Entries[End].Place, L->Entries[End].Old, L->Entries[End].Bytes);
}

#define DEFINE_IS_CLOSE(Name, Real, Digits)                                                        \
  static int Name(const struct Entry *E) {                                                         \
    Real General = 0, Short = 0;                                                                   \
    memcpy(&General, E->Place, E->Bytes);                                                          \
    memcpy(&Short, E->Short, E->Bytes);                                                            \
    Real Size = Short < 0 ? -Short : Short,                                                        \
         Gap = General < Short ? Short - General : General - Short;                                \
    return Gap - Gap == 0 && Gap * (Real)(UINT64_C(1) << KINASE_TRIAL_EQUAL_BITS(Digits)) <=       \
                                 Size + (Real)E->Magnitude;                                        \
  }
DEFINE_IS_CLOSE(isCloseFloat, float, FLT_MANT_DIG)
DEFINE_IS_CLOSE(isCloseDouble, double, DBL_MANT_DIG)
DEFINE_IS_CLOSE(isCloseLongDouble, long double, 64)

/* Bytes of no known type may hold zeros of either sign. */
static int isSameButForSigns(const struct Entry *E) {
  uint32_t General[WidestBytes / 4] = {0}, Short[WidestBytes / 4] = {0};
  memcpy(General, E->Place, E->Bytes);
  memcpy(Short, E->Short, E->Bytes);
  for (int Index = 0; Index < WidestBytes / 4; Index++)
    if (General[Index] != Short[Index] && (General[Index] | Short[Index]) << 1 != 0)
      return 0;
  return 1;
}

static int agrees(const struct Entry *E) {
  switch (E->Kind) {
  case KinaseTrialBookkeeping:
    return 1;
  case KinaseTrialBytes:
    return isSameButForSigns(E);
  default:
    return memcmp(E->Place, E->Short, E->Bytes) == 0 ||
           (E->Bytes == sizeof(float)    ? isCloseFloat(E)
            : E->Bytes == sizeof(double) ? isCloseDouble(E)
                                         : isCloseLongDouble(E));
  }
}

/* Memory is as the general side left it. A place may have several entries, and the one that knows
 * most of it decides: the last of the general side's, unless that has no type. */
static int compare(const struct Log *L) {
  for (int Untyped = 0; Untyped < 2; Untyped++)
    for (uint64_t Step = 0; Step < L->Count; Step++) {
      const struct Entry *E =
          &L->Entries[Step < L->GeneralCount ? L->GeneralCount - 1 - Step : Step];
      if ((E->Kind == KinaseTrialBytes) != Untyped || holds(L->Scratch, E->Place))
        continue;
      if (!agrees(E))
        return 0;
      memcpy(E->Place, E->Short, E->Bytes);
    }
  return 1;
}

static void freeBlocks(struct Block *B) {
  for (struct Block *Next; B; B = Next) {
    Next = B->Next;
    free(B);
  }
}

void kinase_trial_open(struct Log *L, const char *StackTop) {
  *L = (struct Log){.StackTop = StackTop};
}

/* `Note` lasts as long as the log. */
void kinase_trial_ignore(struct Log *L, struct Block *Note, char *Start, uint64_t Bytes) {
  *Note = (struct Block){L->Scratch, Start, Bytes};
  L->Scratch = Note;
}

/* Comes before a write of elements of `Each` bytes. It returns 0 if the write must not be made. */
__attribute__((noinline)) int kinase_trial_save(struct Log *L, char *Start, uint64_t Bytes,
                                                uint64_t Each, int Kind, double Magnitude) {
  if ((Start < L->StackTop && Start >= (char *)__builtin_frame_address(0)) ||
      holds(L->Blocks, Start))
    return 1;
  for (uint64_t Done = 0; Done < Bytes; Done += Each) {
    if (L->Count + 1 >= L->Capacity && !grow(L))
      return 0;
    struct Entry *E = &L->Entries[L->Count++];
    E->Place = Start + Done;
    E->Bytes = Each < Bytes - Done ? Each : Bytes - Done;
    E->Kind = Kind;
    E->Magnitude = Magnitude;
    memcpy(E->Old, E->Place, E->Bytes);
  }
  return 1;
}

/* A block of zeros that lasts as long as the log, or null. */
void *kinase_trial_allocate(struct Log *L, uint64_t Bytes, uint64_t Alignment) {
  struct Block *B = Bytes < INT64_MAX ? calloc(1, sizeof *B + Alignment + Bytes + 1) : NULL;
  if (!B)
    return NULL;
  char *Room = (char *)(B + 1);
  *B = (struct Block){L->Blocks, Room + -(uintptr_t)Room % Alignment, Bytes + 1};
  L->Blocks = B;
  return B->Start;
}

/* It returns 0 if the block is the program's. */
int kinase_trial_release(struct Log *L, const char *Start) {
  struct Block **Link = &L->Blocks;
  while (*Link && (*Link)->Start != Start)
    Link = &(*Link)->Next;
  struct Block *Own = *Link;
  if (Own)
    *Link = Own->Next;
  free(Own);
  return Own || !Start;
}

/* Comes between the general side and the short one. */
void kinase_trial_turn(struct Log *L) {
  L->GeneralCount = L->Count;
  for (uint64_t Index = 0; Index < L->Count; Index++)
    memcpy(L->Entries[Index].General, L->Entries[Index].Place, L->Entries[Index].Bytes);
  undo(L, 0, L->Count);
}

/* Comes after the short side, and says whether the two have left the same. */
int kinase_trial_compare(struct Log *L) {
  if (L->Count == 0)
    return 1;
  for (uint64_t Index = 0; Index < L->Count; Index++)
    memcpy(L->Entries[Index].Short, L->Entries[Index].Place, L->Entries[Index].Bytes);
  undo(L, L->GeneralCount, L->Count);
  for (uint64_t Index = 0; Index < L->GeneralCount; Index++)
    memcpy(L->Entries[Index].Place, L->Entries[Index].General, L->Entries[Index].Bytes);
  int Agree = compare(L);
  undo(L, L->GeneralCount, L->Count);
  undo(L, 0, L->GeneralCount);
  return Agree;
}

/* Returns the patch if one is wanted and there is anything to patch. */
struct Entry *kinase_trial_close(struct Log *L, int IsWanted) {
  freeBlocks(L->Blocks);
  if (!L->Entries)
    return NULL;
  uint64_t Kept = 0;
  for (uint64_t Index = 0; IsWanted && Index < L->Count; Index++)
    if (!holds(L->Scratch, L->Entries[Index].Place))
      L->Entries[Kept++] = L->Entries[Index];
  L->Entries[Kept].Place = NULL;
  if (Kept)
    return L->Entries;
  free(L->Entries);
  return NULL;
}

/* Comes after the general side has really run. */
void kinase_trial_patch(uintptr_t Patch) {
  struct Entry *Entries = (struct Entry *)Patch; // NOLINT(performance-no-int-to-ptr)
  for (const struct Entry *E = Entries; E->Place; E++)
    memcpy(E->Place, E->Short, E->Bytes);
  free(Entries);
}
