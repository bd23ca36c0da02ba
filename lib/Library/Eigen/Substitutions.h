/* Substitution with the factors that Eigen has computed. This code is never differentiated. */
#ifndef KINASE_LIBRARY_EIGEN_SUBSTITUTIONS_H
#define KINASE_LIBRARY_EIGEN_SUBSTITUTIONS_H

#include "Frames.h"

/* The indices of a column are mostly those of the one before, less the first. *Folded* indices
 * store them once: they begin with the place of each column's list. */
static const Index *indicesOf(const Index *Indices, const Index *Starts, bool AreFolded,
                              int64_t J) {
  return Indices + (AreFolded ? Indices[J] : Starts[J]);
}

static int64_t lengthOf(const Index *Starts, int64_t J) { return Starts[J + 1] - Starts[J]; }

static bool continuesColumn(const struct Factor *L, int64_t J) {
  int64_t Length = lengthOf(L->Starts, J);
  return J > 0 && lengthOf(L->Starts, J - 1) == Length + 1 &&
         memcmp(L->Indices + L->Starts[J] - Length, L->Indices + L->Starts[J],
                Length * sizeof(Index)) == 0;
}

static const Index *fold(const struct Factor *L, int64_t Size, struct KinaseArena *Tape) {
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
OUT_OF_LINE void EXPORTED(plain_fold)(struct Factor *L, int64_t Size, struct KinaseArena *Tape) {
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
static void substituteSparsely(int64_t Size, struct Factor L, bool AreFolded, Real *Work) {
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

/* Column J of a sparse LU's supernodes, whose diagonal element is at `Pivot`. */
struct Column {
  const Index *Rows;
  const Real *Values;
  int64_t Pivot, Length;
};

static struct Column columnOf(const struct Factor *F, int64_t J) {
  int64_t First = J;
  while (lengthOf(F->IndexStarts, First) == 0)
    First--;
  return (struct Column){F->Indices + F->IndexStarts[First], F->Values + F->Starts[J], J - First,
                         lengthOf(F->IndexStarts, First)};
}

static void substituteBySupernodes(int64_t Size, const struct Factor *F, Real *Work) {
  for (int64_t J = 0; J < Size; J++) {
    struct Column C = columnOf(F, J);
    for (int64_t K = C.Pivot + 1; K < C.Length; K++)
      Work[C.Rows[K]] -= C.Values[K] * Work[J];
  }
  for (int64_t J = Size - 1; J >= 0; J--) {
    struct Column C = columnOf(F, J);
    Work[J] /= C.Values[C.Pivot];
    addMultiple(C.Pivot, -Work[J], C.Values, Work + J - C.Pivot);
    for (int64_t Entry = F->UpperStarts[J]; Entry < F->UpperStarts[J + 1]; Entry++)
      Work[F->UpperIndices[Entry]] -= F->UpperValues[Entry] * Work[J];
  }
}

static void substituteTransposed(int64_t Size, const struct Factor *F, Real *Work) {
  for (int64_t J = 0; J < Size; J++) {
    struct Column C = columnOf(F, J);
    Real Sum = Work[J] - dot(C.Pivot, C.Values, Work + J - C.Pivot);
    for (int64_t Entry = F->UpperStarts[J]; Entry < F->UpperStarts[J + 1]; Entry++)
      Sum -= F->UpperValues[Entry] * Work[F->UpperIndices[Entry]];
    Work[J] = Sum / C.Values[C.Pivot];
  }
  for (int64_t J = Size - 1; J >= 0; J--) {
    struct Column C = columnOf(F, J);
    for (int64_t K = C.Pivot + 1; K < C.Length; K++)
      Work[J] -= C.Values[K] * Work[C.Rows[K]];
  }
}

/* A triangle of a dense matrix. One of the steps is 1. */
struct Triangle {
  const Real *Values;
  int64_t Down, Across;
  bool IsLower, HasUnitDiagonal;
};

static struct Triangle transposeOf(struct Triangle T) {
  return (struct Triangle){T.Values, T.Across, T.Down, !T.IsLower, T.HasUnitDiagonal};
}

static void solveTriangle(int64_t Size, struct Triangle T, Real *X) {
  for (int64_t Step = 0; Step < Size; Step++) {
    int64_t J = T.IsLower ? Step : Size - 1 - Step, Rest = Size - 1 - Step;
    int64_t Done = T.IsLower ? 0 : J + 1, Next = T.IsLower ? J + 1 : 0;
    if (T.Down != 1)
      X[J] -= dot(Step, T.Values + J * T.Down + Done, X + Done);
    if (!T.HasUnitDiagonal)
      X[J] /= T.Values[J * (T.Down + T.Across)];
    if (T.Down == 1)
      addMultiple(Rest, -X[J], T.Values + J * T.Across + Next, X + Next);
  }
}

static void substituteDensely(int64_t Method, const struct Pattern *A, const Real *Values,
                              Real *Work) {
  int64_t Size = A->Outer;
  bool ByRows =
      Method >= ByLu ? A->IsRowMajor != (Method == ByTransposedLu) : A->Part == InnerUpToOuter;
  struct Triangle L = {Values, ByRows ? Size : 1, ByRows ? 1 : Size, true, Method != ByLlt};
  struct Triangle U =
      Method >= ByLu ? (struct Triangle){Values, L.Down, L.Across, false, false} : transposeOf(L);
  solveTriangle(Size, Method == ByTransposedLu ? transposeOf(U) : L, Work);
  /* Eigen takes the pseudo-inverse of D. */
  for (int64_t I = 0; Method == ByLdlt && I < Size; I++)
    Work[I] = fabs(Values[I * (Size + 1)]) > SMALLEST ? Work[I] / Values[I * (Size + 1)] : 0;
  solveTriangle(Size, Method == ByTransposedLu ? transposeOf(L) : U, Work);
}

static void solveByFactor(int64_t Method, const struct Pattern *A, struct Factor L, bool AreFolded,
                          const Real *B, Real *X) {
  int64_t Size = A->Outer;
  const Index *RowOrder = Method == ByTransposedLu ? L.ColumnOrder : L.RowOrder;
  const Index *ColumnOrder = Method == ByTransposedLu ? L.RowOrder : L.ColumnOrder;
  Real *Work = allocateReals(Size);
  for (int64_t I = 0; I < Size; I++)
    Work[placeIn(RowOrder, I)] = B[I];
  if (Method == BySparseCholesky)
    substituteSparsely(Size, L, AreFolded, Work);
  else if (L.Starts)
    (Method == ByLu ? substituteBySupernodes : substituteTransposed)(Size, &L, Work);
  else
    substituteDensely(Method, A, L.Values, Work);
  for (int64_t I = 0; I < Size; I++)
    X[I] = Work[placeIn(ColumnOrder, I)];
  free(Work);
}

#endif
