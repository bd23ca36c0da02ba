/* The derivatives of LAPACK's factorisations and solvers, laid out as in Forms.h. All are for the
 * time after the call. */
#ifndef KINASE_LIBRARY_BLAS_FACTORS_H
#define KINASE_LIBRARY_BLAS_FACTORS_H

#include "Forms.h"

typedef struct {
  struct BlasArray *Array;
  Int Count;
} Pivots;

/* Pivots count from 1, so a zero in second place is the upper half of a 64-bit integer. */
INLINE Int pivotAt(const int32_t *List, Int I) { return List[I && !List[1] ? 2 * I : I] - 1; }

static void keepPivots(Arena *Memory, Pivots P) {
  if (!P.Array->Overwritten || P.Count <= 0)
    return;
  int32_t *Copy = kinase_arena_allocate(Memory, P.Count * sizeof *Copy, sizeof *Copy);
  for (Int I = 0; I < P.Count; I++)
    Copy[I] = pivotAt(P.Array->Value, I) + 1;
  P.Array->Kept[0] = Copy;
}

/* X = P X, or P'X. */
static void permute(Pivots P, bool Back, Matrix X) {
  const int32_t *List = P.Array->Kept[0] ? P.Array->Kept[0] : P.Array->Value;
  for (Int J = 0; J < columns(X); J++)
    for (Int Step = 0; Step < P.Count; Step++) {
      Int I = Back ? P.Count - 1 - Step : Step;
      Real *Row = at(X, I, J), *Other = at(X, pivotAt(List, I), J), Old = *Row;
      *Row = *Other;
      *Other = Old;
    }
}

INLINE Operand lowerFactor(Operand LU) { return restricted(Lower, LU); }
INLINE Operand upperFactor(Operand LU) { return restricted(Upper | Diagonal, LU); }

INLINE Operand part(Operand A, Int I, Int J, Int Rows, Int Columns) {
  A.Value = block(A.Value, I, J, Rows, Columns);
  A.Shadow = block(A.Shadow, I, J, Rows, Columns);
  return A;
}

INLINE bool isSeeded(Operand X) {
  return isActive(X) && !(isZero(X.Shadow) && kinase_blas_is_outermost());
}

INLINE void fillShadow(Operand X, Real Value) {
  if (isActive(X))
    fill(X.Shadow, Value);
}

/* A factorisation that failed has no derivative. That shows only if the program uses the factors.
 */
static void spoilIfSeeded(Matrix Adjoint) {
  if (!isZero(Adjoint))
    fill(Adjoint, __builtin_nan(""));
}

/* X = inverse(First Second) X, for triangular factors. */

/* X as it was between the two solutions. */
INLINE Operand halfSolved(Arena *Memory, Operand First, Operand Second, Operand X) {
  if (isActive(First))
    multiplyTriangular(Second.Value, X.Value = dense(Memory, X.Value));
  return X;
}

static void solveTwiceTangent(Arena *Memory, Operand First, Operand Second, Operand X) {
  solutionTangent(Memory, First, halfSolved(Memory, First, Second, X));
  solutionTangent(Memory, Second, X);
}

static void solveTwiceReverse(Arena *Memory, Operand First, Operand Second, Operand X) {
  solutionReverse(Memory, Second, X);
  solutionReverse(Memory, First, halfSolved(Memory, First, Second, X));
}

/* A = L, where L L' is what A was. With F = inverse(L) dA inverse(L'), dL is L times the lower
 * triangle of F with half its diagonal. */

INLINE void choleskyTangent(Arena *Memory, bool Failed, Operand L) {
  if (Failed) {
    fill(L.Shadow, __builtin_nan(""));
    return;
  }
  Matrix F = dense(Memory, L.Shadow);
  copy(transposed(F), only(Upper, F));
  divideTriangular(L.Value, F);
  divideTriangular(L.Value, transposed(F));
  fill(only(Upper, F), 0);
  scaleDiagonal(0.5, F);
  multiplyTriangular(L.Value, F);
  copy(F, L.Shadow);
}

INLINE void choleskyKeep(Arena *Memory, bool Failed, Operand L) { keepIf(Memory, !Failed, L); }

INLINE void choleskyReverse(Arena *Memory, bool Failed, Operand L) {
  if (Failed) {
    spoilIfSeeded(L.Shadow);
    return;
  }
  Matrix F = dense(Memory, L.Shadow);
  multiplyTriangular(transposed(L.Value), F);
  copy(transposed(F), only(Upper, F));
  divideTriangular(transposed(L.Value), F);
  divideTriangular(transposed(L.Value), transposed(F));
  scaleDiagonal(0.5, F);
  copy(F, L.Shadow);
}

/* X = inverse(L L') X */

INLINE void choleskySolutionTangent(Arena *Memory, Operand L, Operand X) {
  solveTwiceTangent(Memory, L, flipped(L), X);
}

INLINE void choleskySolutionKeep(Arena *Memory, Operand L, Operand X) {
  solutionKeep(Memory, L, X);
}

INLINE void choleskySolutionReverse(Arena *Memory, Operand L, Operand X) {
  solveTwiceReverse(Memory, L, flipped(L), X);
}

/* A = L and U, where P'L U is what A was. With F = inverse(L) P dA inverse(U), dL is L times what
 * lies below the diagonal of F, and dU is the rest of F times U. What a matrix has beyond its
 * leading square is the solution of a triangular system. */

/* F = L below(F) + rest(F) U, in those same elements. */
static void multiplyHalves(Arena *Memory, Matrix L, Matrix U, Matrix F) {
  Matrix Below = dense(Memory, only(Lower, F)), Rest = dense(Memory, only(Upper | Diagonal, F));
  multiplyTriangular(L, Below);
  multiplyTriangular(transposed(U), transposed(Rest));
  copy(Below, only(Lower, F));
  copy(Rest, only(Upper | Diagonal, F));
}

static void luTangent(Arena *Memory, bool Failed, Pivots P, Operand A) {
  if (Failed) {
    fill(A.Shadow, __builtin_nan(""));
    return;
  }
  Int K = P.Count, Below = rows(A.Value) - K, Beside = columns(A.Value) - K;
  Operand Square = part(A, 0, 0, K, K), L = lowerFactor(Square), U = upperFactor(Square);
  permute(P, false, A.Shadow);
  divideTriangular(L.Value, Square.Shadow);
  divideTriangular(transposed(U.Value), transposed(Square.Shadow));
  multiplyHalves(Memory, L.Value, U.Value, Square.Shadow);
  if (Beside)
    solutionTangent(Memory, L, part(A, 0, K, K, Beside));
  if (Below)
    solutionTangent(Memory, flipped(U), flipped(part(A, K, 0, Below, K)));
}

INLINE void luKeep(Arena *Memory, bool Failed, Pivots P, Operand A) {
  keepIf(Memory, !Failed, A);
  if (!Failed)
    keepPivots(Memory, P);
}

static void luReverse(Arena *Memory, bool Failed, Pivots P, Operand A) {
  if (Failed) {
    spoilIfSeeded(A.Shadow);
    return;
  }
  Int K = P.Count, Below = rows(A.Value) - K, Beside = columns(A.Value) - K;
  Operand Square = part(A, 0, 0, K, K), L = lowerFactor(Square), U = upperFactor(Square);
  if (Below)
    solutionReverse(Memory, flipped(U), flipped(part(A, K, 0, Below, K)));
  if (Beside)
    solutionReverse(Memory, L, part(A, 0, K, K, Beside));
  multiplyHalves(Memory, transposed(L.Value), transposed(U.Value), Square.Shadow);
  divideTriangular(U.Value, transposed(Square.Shadow));
  divideTriangular(transposed(L.Value), Square.Shadow);
  permute(P, true, A.Shadow);
}

/* X = inverse(P'L U) X, or the same with the transpose. */

INLINE Operand permuted(Arena *Memory, Pivots P, Operand LU, Operand X) {
  if (isActive(LU))
    permute(P, false, X.Value = dense(Memory, X.Value));
  return X;
}

static void luSolutionTangent(Arena *Memory, bool Trans, Pivots P, Operand LU, Operand X) {
  Operand L = lowerFactor(LU), U = upperFactor(LU);
  if (Trans)
    solveTwiceTangent(Memory, flipped(U), flipped(L), permuted(Memory, P, LU, X));
  permute(P, Trans, X.Shadow);
  if (!Trans)
    solveTwiceTangent(Memory, L, U, X);
}

INLINE void luSolutionKeep(Arena *Memory, bool Trans, Pivots P, Operand LU, Operand X) {
  solutionKeep(Memory, LU, X);
  keepPivots(Memory, P);
}

static void luSolutionReverse(Arena *Memory, bool Trans, Pivots P, Operand LU, Operand X) {
  Operand L = lowerFactor(LU), U = upperFactor(LU);
  if (!Trans)
    solveTwiceReverse(Memory, L, U, X);
  permute(P, !Trans, X.Shadow);
  if (Trans)
    solveTwiceReverse(Memory, flipped(U), flipped(L), permuted(Memory, P, LU, X));
}

/* Both: A = its factors, and X = inverse(A) X. Unless the program uses the factors too, the reverse
 * takes quadratic time. */

INLINE void systemTangent(Arena *Memory, bool Failed, Pivots P, Operand A, Operand X) {
  if (isActive(A))
    luTangent(Memory, Failed, P, A);
  if (isActive(X) && !Failed)
    luSolutionTangent(Memory, false, P, A, X);
}

INLINE void systemKeep(Arena *Memory, bool Failed, Pivots P, Operand A, Operand X) {
  luKeep(Memory, Failed, P, A);
  keepIf(Memory, isActive(A) && isActive(X), X);
}

INLINE void systemReverse(Arena *Memory, bool Failed, Pivots P, Operand A, Operand X) {
  if (isSeeded(A))
    luReverse(Memory, Failed, P, A);
  if (!isActive(X) || Failed)
    return;
  divideTriangular(transposed(upperFactor(A).Value), X.Shadow);
  divideTriangular(transposed(lowerFactor(A).Value), X.Shadow);
  permute(P, true, X.Shadow);
  if (isActive(A))
    multiply(-1, X.Shadow, transposed(X.Value), A.Shadow);
}

#endif
