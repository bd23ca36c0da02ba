/* The derivative of X, where A X = B.
 *
 *   tangent   A dX = dB - dA X
 *   reverse   A^T Y = X',   B' += Y,   A' -= Y X^T at the entries that are stored
 *
 * For the normal equations, A^T A takes the place of A. */
#ifndef KINASE_LIBRARY_EIGEN_SOLVES_H
#define KINASE_LIBRARY_EIGEN_SOLVES_H

#include "Krylov.h"
#include "Substitutions.h"

struct Solve {
  int64_t Method;
  struct Pattern A;
  const Real *Values;
  struct Factor Factor;
  double Tolerance;
  int64_t MostIterations, Failure;
  const char *Message;
  const Index *LoadOrder;
  const Real *B;
  int64_t BStep;
  const Real *X;
  int64_t XStep;
  Real *ValuesShadow, *BShadow, *XShadow;
  struct Circumstances In;
};

enum { IndicesAreFolded = 1 };

static bool hasFactor(const struct Solve *S) { return S->Method >= BySparseCholesky; }

/* False if no method converges. */
OUT_OF_LINE int EXPORTED(plain_solve)(const struct Solve *S, int64_t Method,
                                      const struct Pattern *A, const Real *B, Real *X) {
  int64_t Size = columnsOf(A), Usual = 4 * Size + 100;
  bool IsZero = areZeros(Size, B);
  for (int64_t I = 0; I < Size; I++)
    X[I] = IsZero || S->Failure == HasNotFailed ? B[I] : NAN;
  if (IsZero || S->Failure != HasNotFailed)
    return IsZero || S->Failure == FailureGivesNan;
  if (hasFactor(S)) {
    solveByFactor(Method, A, S->Factor, S->In.Note == IndicesAreFolded, B, X);
    return true;
  }
  struct Iteration System = {*A,
                             S->Values,
                             S->Method == ByNormalEquations,
                             Size,
                             S->MostIterations > Usual ? S->MostIterations : Usual,
                             .Tolerance = fmax((Real)S->Tolerance, EPSILON)};
  return iterate(System, S->Method, B, X);
}

static Real *solveAgain(const struct Solve *S, bool Transposed, const Real *B,
                        struct KinaseArena *Scratch) {
  struct Pattern A = S->A;
  A.IsRowMajor ^= Transposed && S->Method != ByNormalEquations;
  int64_t Method = Transposed && S->Method >= ByLu ? ByLu + ByTransposedLu - S->Method : S->Method;
  Real *X = newReals(Scratch, columnsOf(&A));
  kinase_fail_if(!EXPORTED(plain_solve)(S, Method, &A, B, X), S->Message);
  EXPORTED(solved)(Method, PATTERN_ARGUMENTS(A), S->Values, FACTOR_ARGUMENTS(S->Factor),
                   S->Tolerance, S->MostIterations, S->Failure, S->Message, NULL, B, 1, X, 1);
  return X;
}

static Real *packed(int64_t Count, const Real *From, int64_t Step, struct KinaseArena *Memory) {
  Real *Copy = newReals(Memory, Count);
  gather(Count, From, Step, Copy);
  return Copy;
}

static Real *product(const struct Pattern *A, const Real *Values, const Real *X,
                     struct KinaseArena *Scratch) {
  Real *Y = newZeros(Scratch, rowsOf(A));
  addProduct(A, Values, false, 1, X, Y);
  return Y;
}

void EXPORTED(solved_tangent)(struct Solve *S, struct KinaseArena *Scratch) {
  if (!S->XShadow)
    return;
  const struct Pattern *A = &S->A;
  int64_t Size = columnsOf(A);
  Real *Load = newReals(Scratch, Size);
  for (int64_t I = 0; I < Size; I++)
    Load[I] = S->BShadow ? S->BShadow[placeIn(S->LoadOrder, I) * S->BStep] : 0;
  if (S->Values && S->ValuesShadow) {
    const Real *X = packed(Size, S->X, S->XStep, Scratch);
    if (S->Method == ByNormalEquations) {
      addProduct(A, S->ValuesShadow, true, -1, product(A, S->Values, X, Scratch), Load);
      addProduct(A, S->Values, true, -1, product(A, S->ValuesShadow, X, Scratch), Load);
    } else {
      addProduct(A, S->ValuesShadow, false, -1, X, Load);
    }
  }
  const Real *Tangent = solveAgain(S, false, Load, Scratch);
  for (int64_t I = 0; I < Size; I++)
    S->XShadow[I * S->XStep] = Tangent[I];
}

/* Solves that find an array unchanged share one copy. */
#define DEFINE_KEEP(Name, Element)                                                                 \
  static const Element *Name(const Element *Array, int64_t Count, bool IsOverwritten,              \
                             struct KinaseArena *Tape) {                                           \
    if (!Array || !IsOverwritten)                                                                  \
      return Array;                                                                                \
    void *Shared;                                                                                  \
    if (kinase_blas_share_copy(Tape, Array, Count * sizeof *Array, 1, 0, &Shared))                 \
      return Shared;                                                                               \
    __typeof__(+*Array) *Copy = kinase_arena_allocate(Tape, Count * sizeof *Array, sizeof *Array); \
    for (int64_t I = 0; I < Count; I++)                                                            \
      Copy[I] = Array[I];                                                                          \
    return Copy;                                                                                   \
  }
DEFINE_KEEP(keepReals, Real)
DEFINE_KEEP(keepIndices, Index)

#define KEEP(How, Member, Count)                                                                   \
  (S->Member = How(S->Member, Count, IS_OVERWRITTEN(S, Member), Tape))

static void keepMatrix(struct Solve *S, struct KinaseArena *Tape) {
  int64_t Outer = S->A.Outer, Entries = 0;
  for (int64_t J = S->A.Counts ? 0 : Outer - 1; 0 <= J && J < Outer; J++)
    if (endOf(&S->A, J) > Entries)
      Entries = endOf(&S->A, J);
  /* With a factor, the values serve only to lead an outer derivative to their shadow. */
  if (!hasFactor(S) || !kinase_blas_is_outermost())
    KEEP(keepReals, Values, Entries);
  KEEP(keepIndices, A.Starts, Outer + 1);
  KEEP(keepIndices, A.Counts, Outer);
  KEEP(keepIndices, A.Indices, Entries);
}

static void keepFactor(struct Solve *S, struct KinaseArena *Tape) {
  const struct Factor *F = &S->Factor;
  int64_t Size = S->A.Outer, Entries = F->Starts ? F->Starts[Size] : Size * Size;
  int64_t UpperEntries = F->UpperStarts ? F->UpperStarts[Size] : 0;
  KEEP(keepIndices, LoadOrder, Size);
  KEEP(keepIndices, Factor.RowOrder, Size);
  KEEP(keepIndices, Factor.ColumnOrder, Size);
  KEEP(keepIndices, Factor.Starts, Size + 1);
  KEEP(keepIndices, Factor.IndexStarts, Size + 1);
  if (S->Method == BySparseCholesky && IS_OVERWRITTEN(S, Factor.Indices) &&
      IS_OVERWRITTEN(S, Factor.Starts) && kinase_blas_is_outermost()) {
    EXPORTED(plain_fold)(&S->Factor, Size, Tape);
    S->In.Note = IndicesAreFolded;
  } else {
    KEEP(keepIndices, Factor.Indices, F->IndexStarts ? F->IndexStarts[Size] : Entries);
  }
  KEEP(keepReals, Factor.Values, Entries);
  KEEP(keepReals, Factor.Diagonal, Size);
  KEEP(keepIndices, Factor.UpperStarts, Size + 1);
  KEEP(keepIndices, Factor.UpperIndices, UpperEntries);
  KEEP(keepReals, Factor.UpperValues, UpperEntries);
}

void EXPORTED(solved_keep)(struct Solve *S, struct KinaseArena *Tape) {
  if (!S->XShadow)
    return;
  if (S->Values)
    keepMatrix(S, Tape);
  if (hasFactor(S))
    keepFactor(S, Tape);
  if (S->Values && S->ValuesShadow && (IS_OVERWRITTEN(S, X) || S->XStep != 1))
    S->X = packed(columnsOf(&S->A), S->X, S->XStep, Tape);
}

/* Subtracts Left Right^T from the matrix's shadow. */
static void subtractOuterProduct(const struct Solve *S, const Real *Left, const Real *Right) {
  const struct Pattern A = S->A;
  const Real *ByOuter = A.IsRowMajor ? Left : Right, *ByInner = A.IsRowMajor ? Right : Left;
  for (int64_t J = 0; J < A.Outer; J++)
    FOR_EACH_ENTRY (&A, J, Entry) {
      int64_t I = innerOf(&A, J, Entry);
      if (isLeftOut(&A, I, J))
        continue;
      Real Term = ByInner[I] * ByOuter[J];
      if (A.Part != AllEntries && I != J)
        Term += ByInner[J] * ByOuter[I];
      accumulate(&S->In, &S->ValuesShadow[Entry], -Term);
    }
}

void EXPORTED(solved_reverse)(struct Solve *S, struct KinaseArena *Scratch) {
  if (!S->XShadow)
    return;
  const struct Pattern *A = &S->A;
  int64_t Size = columnsOf(A);
  const Real *Seed = S->XStep == 1 ? S->XShadow : packed(Size, S->XShadow, S->XStep, Scratch);
  /* The program may have thrown a failed solution away. */
  if (S->Failure != HasNotFailed && areZeros(Size, Seed))
    return;
  const Real *Y = solveAgain(S, true, Seed, Scratch);
  for (int64_t I = 0; I < Size; I++)
    S->XShadow[I * S->XStep] = 0;
  for (int64_t I = 0; S->BShadow && I < Size; I++)
    accumulate(&S->In, &S->BShadow[placeIn(S->LoadOrder, I) * S->BStep], Y[I]);
  if (!S->Values || !S->ValuesShadow)
    return;
  if (S->Method == ByNormalEquations) {
    subtractOuterProduct(S, product(A, S->Values, S->X, Scratch), Y);
    Y = product(A, S->Values, Y, Scratch);
  }
  subtractOuterProduct(S, Y, S->X);
}

#endif
