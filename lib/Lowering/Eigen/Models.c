/* The parts of the models of Eigen's algorithms that take loops. They are differentiated as any
 * other code is. */
#include "Products.h"

#include <stdlib.h>

/* A test for equality would be taken for a shortcut, whose other side is differentiated. */
static bool isTiny(Real Number) { return -SMALLEST < Number && Number < SMALLEST; }

/* Iterative.cpp */

static int64_t failureOf(Real Error, Real Tolerance, int64_t OnFailure) {
  /* The default tolerance is so tight that a good solution may miss it. */
  return Error <= Tolerance || Error * Error * Error <= EPSILON ? HasNotFailed : OnFailure;
}

void EXPORTED(iterated)(int64_t Method, PATTERN_PARAMETERS, const Real *Values, Real Tolerance,
                        int64_t MostIterations, Real Error, int64_t OnFailure, const char *Message,
                        const Real *B, int64_t BStep, Real *X, int64_t XStep) {
  struct Pattern A = GIVEN_PATTERN;
  struct Factor None = {.Values = NULL};
  int64_t Failure =
      rowsOf(&A) < columnsOf(&A) ? FailureStops : failureOf(Error, Tolerance, OnFailure);
  EXPORTED(solved)(Method, PATTERN_ARGUMENTS(A), Values, FACTOR_ARGUMENTS(None), Tolerance,
                   MostIterations, Failure, Message, NULL, B, BStep, X, XStep);
}

/* A^T B, in a new block. */
Real *EXPORTED(project)(PATTERN_PARAMETERS, const Real *Values, const Real *B, int64_t BStep) {
  struct Pattern A = GIVEN_PATTERN;
  Real *Packed = malloc(rowsOf(&A) * sizeof(Real)), *Result = malloc(columnsOf(&A) * sizeof(Real));
  gather(rowsOf(&A), B, BStep, Packed);
  clear(columnsOf(&A), Result);
  addProduct(&A, Values, true, 1, Packed, Result);
  free(Packed);
  return Result;
}

void EXPORTED(release)(Real *Block) { free(Block); }

/* For the direct methods, which solve in place, after they have permuted the rows. */
static void declareSolved(int64_t Method, struct Pattern A, const Real *Values, struct Factor F,
                          int64_t Failure, const char *Message, Real *X, int64_t Columns,
                          int64_t Down, int64_t Across) {
  for (int64_t J = 0; J < Columns; J++)
    EXPORTED(solved)(Method, PATTERN_ARGUMENTS(A), Values, FACTOR_ARGUMENTS(F), 0, 0, Failure,
                     Message, F.RowOrder, X + J * Across, Down, X + J * Across, Down);
}

/* Simplicial.cpp */

enum { HoldsMatrix = -1 };

/* Packs the pattern behind the counts: the starts of its columns, and then its indices. The gaps of
 * a matrix that is not compressed get an index outside the triangle, so that they are left out. */
void EXPORTED(remember_pattern)(PATTERN_PARAMETERS, Index *Scratch) {
  struct Pattern A = GIVEN_PATTERN;
  Index *OwnStarts = Scratch + Outer, *OwnIndices = OwnStarts + Outer + 1;
  for (int64_t J = 0; J <= Outer; J++)
    OwnStarts[J] = Starts[J];
  for (int64_t J = 0; J < Outer; J++)
    for (int64_t Entry = Starts[J]; Entry < Starts[J + 1]; Entry++)
      OwnIndices[Entry] = Entry < endOf(&A, J)     ? Indices[Entry]
                          : Part == InnerFromOuter ? -1
                                                   : Outer;
  if (Outer > 0)
    Scratch[0] = HoldsMatrix;
}

void EXPORTED(remember_values)(int64_t Count, const Real *Values, Real *Copy) {
  gather(Count, Values, 1, Copy);
}

void EXPORTED(substituted)(int64_t Size, int64_t IsRowMajor, int64_t Part, const Index *Scratch,
                           const Index *Order, const Index *FactorStarts,
                           const Index *FactorIndices, const Real *FactorValues,
                           const Real *Diagonal, int64_t DiagonalSize, Real *X, int64_t Columns,
                           int64_t Down, int64_t Across) {
  struct Pattern A = {Size, Size, IsRowMajor, Part, .Stride = 0};
  const Real *Values = NULL;
  if (Size > 0 && Scratch[0] == HoldsMatrix) {
    A.Starts = Scratch + Size;
    A.Indices = A.Starts + Size + 1;
    Values = Diagonal + DiagonalSize;
  }
  struct Factor L = {Order,        Order,
                     FactorStarts, .Indices = FactorIndices,
                     FactorValues, DiagonalSize ? Diagonal : NULL};
  declareSolved(BySparseCholesky, A, Values, L, HasNotFailed, NULL, X, Columns, Down, Across);
}

/* SparseLu.cpp */

void EXPORTED(substituted_by_supernodes)(PATTERN_PARAMETERS, const Real *Values,
                                         const Index *RowOrder, const Index *ColumnOrder,
                                         const Index *LStarts, const Index *LIndexStarts,
                                         const Index *LIndices, const Real *LValues,
                                         const Index *UStarts, const Index *UIndices,
                                         const Real *UValues, Real *X, int64_t Columns,
                                         int64_t Down, int64_t Across) {
  struct Pattern A = GIVEN_PATTERN;
  struct Factor F = {RowOrder, ColumnOrder, LStarts, LIndexStarts, LIndices,
                     LValues,  NULL,        UStarts, UIndices,     UValues};
  declareSolved(ByLu, A, Values, F, HasNotFailed, NULL, X, Columns, Down, Across);
}

/* DenseSolvers.cpp */

/* In a new block: the row to which each is moved. */
static Index *orderAfter(const Index *Transpositions, int64_t Size) {
  Index *Order = malloc(Size * sizeof(Index));
  for (int64_t K = 0; K < Size; K++)
    Order[K] = (Index)K;
  for (int64_t K = Size - 1; K >= 0; K--) {
    Index Moved = Order[K];
    Order[K] = Order[Transpositions[K]];
    Order[Transpositions[K]] = Moved;
  }
  return Order;
}

static bool hasZeroPivot(const Real *Diagonal, int64_t Count, int64_t Step) {
  for (int64_t K = 0; K < Count; K++)
    if (isTiny(Diagonal[K * Step]))
      return true;
  return false;
}

void EXPORTED(substituted_densely)(int64_t Method, int64_t Size, int64_t IsRowMajor, int64_t Part,
                                   const Real *Factors, const Index *Pivots, int64_t Failure,
                                   const char *Message, Real *X, int64_t Columns, int64_t Down,
                                   int64_t Across) {
  struct Pattern A = {Size, Size, IsRowMajor, Part, .Stride = Size};
  Index *Moves = Method == ByLdlt ? orderAfter(Pivots, Size) : NULL;

  /* The solution is not finite either. */
  if (Method == ByLu && hasZeroPivot(Factors, Size, Size + 1))
    Failure = FailureGivesNan;
  struct Factor F = {Method == ByLdlt ? Moves : Pivots, Moves, .Values = Factors};
  declareSolved(Method, A, Factors, F, Failure, Message, X, Columns, Down, Across);
  free(Moves);
}

/* Checks.cpp */

int EXPORTED(is_zero)(const Real *Number) { return isTiny(*Number); }

int EXPORTED(skips_pivot)(const Real *Diagonal, int64_t Size, int64_t Step) {
  return hasZeroPivot(Diagonal, Size - 1, Step);
}

static Real sizeOf(const Real *Elements, int64_t Parts, int64_t At) {
  Real Sum = 0;
  for (int64_t K = At * Parts; K < (At + 1) * Parts; K++)
    Sum += Elements[K] < 0 ? -Elements[K] : Elements[K];
  return Sum;
}

/* Whether two rows are not coupled, to rounding. In a Hessenberg matrix only neighbours count. */
int EXPORTED(is_decoupled)(int64_t IsHessenberg, int64_t Parts, const Real *A, int64_t Size,
                           int64_t Down, int64_t Across) {
  for (int64_t I = 1; I < Size; I++)
    for (int64_t J = IsHessenberg ? I - 1 : 0; J < I; J++) {
      Real Coupling = sizeOf(A, Parts, I * Down + J * Across) +
                      (IsHessenberg ? 0 : sizeOf(A, Parts, J * Down + I * Across));
      if (Coupling <=
          2 * EPSILON *
              (sizeOf(A, Parts, I * (Down + Across)) + sizeOf(A, Parts, J * (Down + Across))))
        return true;
    }
  return false;
}

int EXPORTED(is_split)(const Real *Diagonal, const Real *Below, int64_t Size) {
  for (int64_t I = 1; I < Size; I++)
    if (sizeOf(Below, 1, I - 1) <=
        2 * EPSILON * (sizeOf(Diagonal, 1, I) + sizeOf(Diagonal, 1, I - 1)))
      return true;
  return false;
}

/* Spectral.cpp */

/* U = A V / S, with zeros where S is noise. */
__attribute__((noinline)) void EXPORTED(plain_left_vectors)(int64_t Rows, int64_t Columns,
                                                            const Real *A, int64_t ADown,
                                                            int64_t AAcross, const Real *V,
                                                            int64_t VDown, int64_t VAcross,
                                                            const Real *S, Real *U) {
  clear(Rows * Columns, U);
  for (int64_t J = 0; J < Columns && S[J] > 16 * EPSILON * S[0]; J++)
    for (int64_t K = 0; K < Columns; K++) {
      Real Factor = V[K * VDown + J * VAcross] / S[J];
      for (int64_t I = 0; I < Rows; I++)
        U[I + J * Rows] += A[I * ADown + K * AAcross] * Factor;
    }
}

/* The primitive wants no more columns than rows, so a wide matrix is transposed. */
void EXPORTED(factored)(int64_t Use, double Power, const char *Message, int64_t Rows,
                        int64_t Columns, const Real *A, int64_t ADown, int64_t AAcross,
                        int64_t UColumns, Real *U, int64_t UDown, int64_t UAcross, int64_t VColumns,
                        Real *V, int64_t VDown, int64_t VAcross, Real *S) {
  if (Rows > Columns && UColumns == 0) {
    Real *Thin = malloc(Rows * Columns * sizeof(Real));
    EXPORTED(plain_left_vectors)(Rows, Columns, A, ADown, AAcross, V, VDown, VAcross, S, Thin);
    EXPORTED(decomposed)(Use, 0, Power, Message, Rows, Columns, Columns, A, ADown, AAcross, Thin, 1,
                         Rows, V, VDown, VAcross, S);
    free(Thin);
  } else if (Rows >= Columns) {
    EXPORTED(decomposed)(Use, 0, Power, Message, Rows, Columns, UColumns, A, ADown, AAcross, U,
                         UDown, UAcross, V, VDown, VAcross, S);
  } else {
    EXPORTED(decomposed)(Use, 0, Power, Message, Columns, Rows, VColumns, A, AAcross, ADown, V,
                         VDown, VAcross, U, UDown, UAcross, S);
  }
}

/* Householder.cpp */

/* A reflection of a single row has nothing to turn. */
static bool isSkipped(Real Tau, int64_t Rows) { return Rows > 1 && isTiny(Tau); }

Real EXPORTED(restored)(Real Tau, int64_t Rows) { return Tau + 2 * isSkipped(Tau, Rows); }

/* In a new block. */
Real *EXPORTED(all_restored)(const Real *Taus, int64_t Count, int64_t Rows) {
  Real *Result = malloc(Count * sizeof(Real));
  for (int64_t K = 0; K < Count; K++)
    Result[K] = EXPORTED(restored)(Taus[K], Rows - K);
  return Result;
}

void EXPORTED(flip_skipped)(const Real *Taus, int64_t Count, Real *A, int64_t Rows, int64_t Columns,
                            int64_t Down, int64_t Across) {
  for (int64_t K = 0; K < Count; K++)
    if (isSkipped(Taus[K], Rows - K))
      for (int64_t J = 0; J < Columns; J++)
        A[K * Down + J * Across] *= -1;
}
