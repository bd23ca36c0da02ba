/* Sets of addresses, as search trees of ranges that don't overlap. */
#ifndef KINASE_LIBRARY_CUDA_RANGES_H
#define KINASE_LIBRARY_CUDA_RANGES_H

#include "../../Target/RuntimeHelpers.h"

#include <search.h>

typedef struct {
  uintptr_t Start, End;
} Range;

static const Range Everywhere = {0, UINTPTR_MAX};

static bool isEmpty(Range R) { return R.End <= R.Start; }

static size_t bytesIn(Range R) { return isEmpty(R) ? 0 : R.End - R.Start; }

static char *startOf(Range R) { return (char *)R.Start; } // NOLINT(performance-no-int-to-ptr)

static Range rangeAt(const void *Start, size_t Bytes) {
  return (Range){(uintptr_t)Start, (uintptr_t)Start + Bytes};
}

static Range intersection(Range X, Range Y) {
  return (Range){larger(X.Start, Y.Start), smaller(X.End, Y.End)};
}

static Range hullOf(Range X, Range Y) {
  return isEmpty(X) ? Y : isEmpty(Y) ? X : (Range){smaller(X.Start, Y.Start), larger(X.End, Y.End)};
}

static int compareRanges(const void *Left, const void *Right) {
  const Range *X = Left, *Y = Right;
  return (X->Start >= Y->End) - (X->End <= Y->Start);
}

/* Any entry that overlaps the range, or null. An entry may be a struct that starts with a range. */
static void *findOverlap(void **Set, Range R) {
  void **Found = isEmpty(R) ? NULL : (void **)tfind(&R, Set, compareRanges);
  return Found ? *Found : NULL;
}

static void insertRange(void **Set, Range R) {
  if (!isEmpty(R))
    expectMemory(tsearch(memcpy(allocateZeros(sizeof R), &R, sizeof R), Set, compareRanges));
}

/* Removes and returns a piece of the set that lies in the range. Empty if none is left. */
static Range takeOverlap(void **Set, Range R) {
  Range *Found = findOverlap(Set, R);
  if (!Found)
    return (Range){0, 0};
  Range Old = *Found;
  tdelete(Found, Set, compareRanges);
  free(Found);
  insertRange(Set, (Range){Old.Start, R.Start});
  insertRange(Set, (Range){R.End, Old.End});
  return intersection(Old, R);
}

static void removeRange(void **Set, Range R) {
  while (!isEmpty(takeOverlap(Set, R)))
    ;
}

static void addRange(void **Set, Range R) {
  removeRange(Set, R);
  insertRange(Set, R);
}

#endif
