/* Substitution with a sparse Cholesky factor, and its copy for the reverse sweep. This code is
 * never differentiated. */
#ifndef KINASE_LIBRARY_EIGEN_CHOLESKY_H
#define KINASE_LIBRARY_EIGEN_CHOLESKY_H

#include "Frames.h"

/* Row I of the matrix is row `Order[I]` of L, unless that is null. L is stored by columns, each of
 * which starts with its diagonal element unless there is a D. */
struct Cholesky {
  const Index *Order, *Starts, *Indices;
  const Real *Values, *Diagonal;
};

/* The indices of a column are mostly those of the one before, less the first. *Folded* indices
 * store them once: they begin with the place of each column's list. */
static const Index *indicesOf(const Index *Indices, const Index *Starts, bool AreFolded,
                              int64_t J) {
  return Indices + (AreFolded ? Indices[J] : Starts[J]);
}

static int64_t lengthOf(const Index *Starts, int64_t J) { return Starts[J + 1] - Starts[J]; }

static bool continuesColumn(const struct Cholesky *L, int64_t J) {
  int64_t Length = lengthOf(L->Starts, J);
  return J > 0 && lengthOf(L->Starts, J - 1) == Length + 1 &&
         memcmp(L->Indices + L->Starts[J] - Length, L->Indices + L->Starts[J],
                Length * sizeof(Index)) == 0;
}

static const Index *fold(const struct Cholesky *L, int64_t Size, struct KinaseArena *Tape) {
  int64_t Count = Size, End = Size;
  for (int64_t J = 0; J < Size; J++)
    Count += continuesColumn(L, J) ? 0 : lengthOf(L->Starts, J);
  Index *Folded = kinase_arena_allocate(Tape, Count * sizeof(Index), sizeof(Index));
  for (int64_t J = 0; J < Size; J++) {
    int64_t Length = lengthOf(L->Starts, J);
    if (!continuesColumn(L, J)) {
      memcpy(Folded + End, L->Indices + L->Starts[J], Length * sizeof(Index));
      End += Length;
    }
    Folded[J] = End - Length;
  }
  return Folded;
}

/* Solves that find the indices unchanged share one copy. Its record has no columns. */
__attribute__((noinline)) void EXPORTED(plain_fold)(struct Cholesky *L, int64_t Size,
                                                    struct KinaseArena *Tape) {
  /* The copy of the starts stands for the lengths of the columns. */
  struct KinaseCopy Wanted = {Tape->Copies, (const char *)L->Starts, NULL, Size, 0};
  struct KinaseCopy **Link = findCopy(&Tape->Copies, &Wanted);
  const Index *Folded = Link ? (const Index *)(*Link)->Data : NULL;
  for (int64_t J = 0; Folded && J < Size; J++)
    if (memcmp(Folded + Folded[J], L->Indices + L->Starts[J],
               lengthOf(L->Starts, J) * sizeof(Index)) != 0)
      Folded = NULL;
  if (!Folded) {
    Folded = fold(L, Size, Tape);
    Wanted.Data = (char *)Folded;
    Tape->Copies = kinase_arena_allocate(Tape, sizeof Wanted, sizeof(void *));
    *Tape->Copies = Wanted;
  }
  L->Indices = Folded;
}

/* `Work` is in the order of L. */
static void substitute(int64_t Size, struct Cholesky L, bool AreFolded, Real *Work) {
  int64_t Skipped = !L.Diagonal;
  for (int64_t J = 0; J < Size; J++) {
    const Index *Rows = indicesOf(L.Indices, L.Starts, AreFolded, J);
    const Real *Column = L.Values + L.Starts[J];
    Real Known = L.Diagonal ? Work[J] : Work[J] / Column[0];
    for (int64_t K = Skipped, Length = lengthOf(L.Starts, J); K < Length; K++)
      Work[Rows[K]] -= Column[K] * Known;
    Work[J] = L.Diagonal ? Known / L.Diagonal[J] : Known;
  }
  for (int64_t J = Size - 1; J >= 0; J--) {
    const Index *Rows = indicesOf(L.Indices, L.Starts, AreFolded, J);
    const Real *Column = L.Values + L.Starts[J];
    Real Sum = Work[J];
    for (int64_t K = Skipped, Length = lengthOf(L.Starts, J); K < Length; K++)
      Sum -= Column[K] * Work[Rows[K]];
    Work[J] = L.Diagonal ? Sum : Sum / Column[0];
  }
}

static void solveByFactor(int64_t Size, struct Cholesky L, bool AreFolded, const Real *B, Real *X) {
  Real *Work = allocateReals(Size);
  for (int64_t I = 0; I < Size; I++)
    Work[placeIn(L.Order, I)] = B[I];
  substitute(Size, L, AreFolded, Work);
  for (int64_t I = 0; I < Size; I++)
    X[I] = Work[placeIn(L.Order, I)];
  free(Work);
}

#endif
