/* What the rules of all primitives share. */
#ifndef KINASE_LIBRARY_EIGEN_FRAMES_H
#define KINASE_LIBRARY_EIGEN_FRAMES_H

#include "../../Lowering/Eigen/Products.h"
#include "../Blas/Outermost.h"

#include <tgmath.h>
#undef I /* It comes with the complex numbers. */

/* The end of a frame. */
struct Circumstances {
  /* A bit for each argument whose memory may change before the reverse sweep. */
  uint64_t Overwritten;
  /* Whether other threads may add to the same shadows. */
  int64_t IsShared;
  /* Zero at first, for the rule to use. */
  int64_t Note;
};

#define IS_OVERWRITTEN(Frame, Member)                                                              \
  ((Frame)->In.Overwritten >> offsetof(__typeof__(*(Frame)), Member) / sizeof(uint64_t) & 1)

static inline Real *newReals(struct KinaseArena *Memory, int64_t Count) {
  return kinase_arena_allocate(Memory, Count * sizeof(Real), sizeof(Real));
}

static inline Real *newZeros(struct KinaseArena *Memory, int64_t Count) {
  Real *Zeros = newReals(Memory, Count);
  clear(Count, Zeros);
  return Zeros;
}

/* Zeros to be freed, for code that is not differentiated. */
static inline Real *allocateReals(int64_t Count) { return allocateZeros(Count * sizeof(Real)); }

static inline Real dot(int64_t Size, const Real *X, const Real *Y) {
#pragma clang fp reassociate(on)
  Real Sum = 0;
  for (int64_t I = 0; I < Size; I++)
    Sum += X[I] * Y[I];
  return Sum;
}

static inline void addMultiple(int64_t Size, Real Factor, const Real *X, Real *Y) {
  for (int64_t I = 0; I < Size; I++)
    Y[I] += Factor * X[I];
}

static inline int64_t placeIn(const Index *Order, int64_t I) { return Order ? Order[I] : I; }

static inline bool areZeros(int64_t Count, const Real *X) {
  for (int64_t I = 0; I < Count; I++)
    if (X[I] != 0)
      return false;
  return true;
}

/* Adds to the shadow of an input. */
static inline void accumulate(const struct Circumstances *In, Real *Shadow, Real Term) {
  if (!In->IsShared) {
    *Shadow += Term;
    return;
  }
  /* The type is wrong only where the call is not made. */
  typedef __typeof__(_Generic((Real)0, float: (float)0, default: (double)0)) Atomic;
  kinase_fail_if(sizeof(Atomic) != sizeof(Real),
                 "kinase: threads can't share the gradient of a long double in Eigen's solvers\n"
                 "  cure: use double\n");
  __atomic_fetch_add((Atomic *)Shadow, (Atomic)Term, __ATOMIC_RELAXED);
}

#endif
