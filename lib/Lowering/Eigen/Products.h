/* Products with a sparse or dense matrix, for the models and for the rules. */
#ifndef KINASE_LOWERING_EIGEN_PRODUCTS_H
#define KINASE_LOWERING_EIGEN_PRODUCTS_H

#include "Primitives.h"

static inline int64_t rowsOf(const struct Pattern *A) {
  return A->IsRowMajor ? A->Outer : A->Inner;
}

static inline int64_t columnsOf(const struct Pattern *A) {
  return A->IsRowMajor ? A->Inner : A->Outer;
}

static inline int64_t startOf(const struct Pattern *A, int64_t J) {
  return A->Starts ? A->Starts[J] : J * A->Stride;
}

static inline int64_t endOf(const struct Pattern *A, int64_t J) {
  return !A->Starts  ? J * A->Stride + A->Inner
         : A->Counts ? A->Starts[J] + A->Counts[J]
                     : A->Starts[J + 1];
}

static inline int64_t innerOf(const struct Pattern *A, int64_t J, int64_t Entry) {
  return A->Starts ? A->Indices[Entry] : Entry - J * A->Stride;
}

static inline bool isLeftOut(const struct Pattern *A, int64_t I, int64_t J) {
  return A->Part == InnerFromOuter ? I < J : A->Part == InnerUpToOuter && I > J;
}

#define FOR_EACH_ENTRY(A, J, Entry)                                                                \
  for (int64_t Entry = startOf(A, J), End = endOf(A, J); Entry < End; Entry++)

static inline void addGathered(struct Pattern A, const Real *Values, Real Sign, const Real *X,
                               Real *Y) {
  for (int64_t J = 0; J < A.Outer; J++) {
    Real Sum = 0;
    FOR_EACH_ENTRY (&A, J, Entry) {
      Sum += Values[Entry] * X[innerOf(&A, J, Entry)];
    }
    Y[J] += Sign * Sum;
  }
}

static inline void addScattered(struct Pattern A, const Real *Values, Real Sign, const Real *X,
                                Real *Y) {
  for (int64_t J = 0; J < A.Outer; J++) {
    Real Factor = Sign * X[J];
    FOR_EACH_ENTRY (&A, J, Entry) {
      Y[innerOf(&A, J, Entry)] += Values[Entry] * Factor;
    }
  }
}

static inline void addMirrored(struct Pattern A, const Real *Values, Real Sign, const Real *X,
                               Real *Y) {
  for (int64_t J = 0; J < A.Outer; J++) {
    Real Factor = Sign * X[J], Sum = 0;
    FOR_EACH_ENTRY (&A, J, Entry) {
      int64_t I = innerOf(&A, J, Entry);
      if (isLeftOut(&A, I, J))
        continue;
      Sum += Values[Entry] * X[I];
      if (I != J)
        Y[I] += Values[Entry] * Factor;
    }
    Y[J] += Sign * Sum;
  }
}

/* Y += Sign A X, or the same with A^T. */
static inline void addProduct(const struct Pattern *A, const Real *Values, bool Transposed,
                              Real Sign, const Real *X, Real *Y) {
  if (A->Part != AllEntries)
    addMirrored(*A, Values, Sign, X, Y);
  else if (A->IsRowMajor != Transposed)
    addGathered(*A, Values, Sign, X, Y);
  else
    addScattered(*A, Values, Sign, X, Y);
}

static inline void clear(int64_t Count, Real *X) {
  for (int64_t I = 0; I < Count; I++)
    X[I] = 0;
}

static inline void gather(int64_t Count, const Real *From, int64_t Step, Real *To) {
  for (int64_t I = 0; I < Count; I++)
    To[I] = From[I * Step];
}

#endif
