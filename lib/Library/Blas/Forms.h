/* The derivatives of the few forms that the routines of BLAS take.
 *
 * Each form has three functions. `Tangent` updates the shadow of the output. `Keep` copies what
 * `Reverse` will read, where the program overwrites it. `Reverse` moves the adjoint of the output
 * to the inputs. A form is for the time either before the call, when the output still has its old
 * value, or after it. */
#ifndef KINASE_LIBRARY_BLAS_FORMS_H
#define KINASE_LIBRARY_BLAS_FORMS_H

#include "Call.h"
#include "Matrix.h"

typedef struct BlasScalar *Scalar;

typedef struct {
  Matrix Value, Shadow;
  void **Kept;
  bool Overwritten;
} Operand;

INLINE bool isActive(Operand X) { return X.Shadow.Data; }

INLINE Operand flippedIf(bool Condition, Operand X) {
  X.Value = transposedIf(Condition, X.Value);
  X.Shadow = transposedIf(Condition, X.Shadow);
  return X;
}

INLINE Operand flipped(Operand X) { return flippedIf(true, X); }

INLINE Operand restricted(int Part, Operand X) {
  X.Value = only(Part, X.Value);
  X.Shadow = only(Part, X.Shadow);
  return X;
}

static void save(Arena *Memory, Operand X) {
  enum { FewestShared = 256 };
  Matrix V = X.Value;
  Int Size = sizeof(Real);
  if (V.Inc == 1 && !isEmpty(V) && V.Height * V.Width >= FewestShared &&
      kinase_blas_share_copy(Memory, V.Data, V.Height * Size, V.Width, V.Lead * Size, X.Kept))
    return;
  Matrix Copy = allocateLike(Memory, X.Value);
  copy(X.Value, Copy);
  *X.Kept = Copy.Data;
}

INLINE void keepIf(Arena *Memory, bool Needed, Operand X) {
  if (Needed && X.Overwritten)
    save(Memory, X);
}

/* Note [Unset operands]
 * BLAS does not look at an operand whose factor, alpha or beta, is zero. So the program may leave
 * it unset, or pass null. If the factor is a constant, the derivative does not look either. The
 * slope by an active factor is that operand, so it gets a copy with zeros for what can't be a
 * value. */

INLINE bool vanishes(Scalar Factor) {
  return Factor->Value == 0 && !Factor->IsActive && kinase_blas_is_outermost();
}

INLINE void dropZeroTangent(Scalar Factor) {
  if (Factor->IsActive && Factor->Change == 0 && kinase_blas_is_outermost())
    Factor->IsActive = false;
}

static void keepFinite(Arena *Memory, Operand X) {
  Matrix Copy = zerosLike(Memory, X.Value);
  if (X.Value.Data)
    EACH(X.Value) STORED(Copy) = __builtin_isfinite(STORED(X.Value)) ? STORED(X.Value) : 0;
  *X.Kept = Copy.Data;
}

INLINE Operand under(Arena *Memory, Scalar Factor, Operand X) {
  if (!Memory || Factor->Value != 0 || vanishes(Factor))
    return X;
  if (!*X.Kept)
    keepFinite(Memory, X);
  X.Value = packed(X.Value, *X.Kept);
  X.Overwritten = false;
  return X;
}

/* The same for a triangle to divide by. */
INLINE Operand divisorUnder(Arena *Memory, Scalar Factor, Operand T) {
  T = under(Memory, Factor, T);
  for (Int I = 0; Factor->Value == 0 && *T.Kept && I < T.Value.Height; I++)
    if (!__builtin_isnormal(*at(T.Value, I, I)))
      *at(T.Value, I, I) = 1;
  return T;
}

/* A rule need not use all that its form gives it. */
#pragma clang diagnostic ignored "-Wunused-parameter"

/* Y = Beta Y, before. */

INLINE void scalingTangent(Arena *Memory, Scalar Beta, Operand Y) {
  scale(Beta->Value, Y.Shadow);
  if (Beta->IsActive)
    add(Beta->Change, under(Memory, Beta, Y).Value, Y.Shadow);
}

INLINE void scalingKeep(Arena *Memory, Scalar Beta, Operand Y) {
  if (Beta->IsActive)
    Beta->Value == 0 ? keepFinite(Memory, Y) : save(Memory, Y);
}

INLINE void scalingReverse(Arena *Memory, Scalar Beta, Operand Y) {
  if (Beta->IsActive)
    Beta->Change += inner(Y.Value, Y.Shadow);
  scale(Beta->Value, Y.Shadow);
}

/* Y = X, before. */

INLINE void assignmentTangent(Arena *Memory, Operand X, Operand Y) {
  isActive(X) ? copy(X.Shadow, Y.Shadow) : fill(Y.Shadow, 0);
}

INLINE void assignmentKeep(Arena *Memory, Operand X, Operand Y) {}

INLINE void assignmentReverse(Arena *Memory, Operand X, Operand Y) {
  if (X.Shadow.Data == Y.Shadow.Data && X.Shadow.Inc == Y.Shadow.Inc)
    return;
  // With an increment of zero only the last element stays.
  Int Lost = Y.Shadow.Inc || isEmpty(Y.Shadow) ? 0 : rows(Y.Shadow) - 1;
  Int Count = rows(Y.Shadow) - Lost;
  if (isActive(X))
    add(1, block(Y.Shadow, Lost, 0, Count, 1), block(X.Shadow, Lost, 0, Count, 1));
  fill(Y.Shadow, 0);
}

/* Y += Alpha X, before. X may be Y. */

INLINE void sumTangent(Arena *Memory, Scalar Alpha, Operand X, Operand Y) {
  if (isActive(X))
    add(Alpha->Value, X.Shadow, Y.Shadow);
  if (Alpha->IsActive)
    add(Alpha->Change, X.Value, Y.Shadow);
}

INLINE void sumKeep(Arena *Memory, Scalar Alpha, Operand X, Operand Y) {
  X.Overwritten |= X.Value.Data == Y.Value.Data;
  keepIf(Memory, Alpha->IsActive, X);
}

INLINE void sumReverse(Arena *Memory, Scalar Alpha, Operand X, Operand Y) {
  if (Alpha->IsActive)
    Alpha->Change += inner(X.Value, Y.Shadow);
  if (isActive(X))
    add(Alpha->Value, Y.Shadow, X.Shadow);
}

/* Result = X'Y, after. */

INLINE void dotTangent(Arena *Memory, Operand X, Operand Y, Scalar Result) {
  Result->Change =
      (isActive(X) ? inner(X.Shadow, Y.Value) : 0) + (isActive(Y) ? inner(X.Value, Y.Shadow) : 0);
}

INLINE void dotKeep(Arena *Memory, Operand X, Operand Y, Scalar Result) {
  keepIf(Memory, isActive(Y), X);
  keepIf(Memory, isActive(X), Y);
}

INLINE void dotReverse(Arena *Memory, Operand X, Operand Y, Scalar Result) {
  if (isActive(X))
    add(Result->Change, Y.Value, X.Shadow);
  if (isActive(Y))
    add(Result->Change, X.Value, Y.Shadow);
}

/* Result = the Euclidean norm of X, after. Its slope at zero is zero. Each element is divided by
 * the norm first, as the norm's reciprocal and its square may both be out of range. */

INLINE void normTangent(Arena *Memory, Operand X, Scalar Result) {
  Real Norm = Result->Value, Sum = 0;
  if (isActive(X) && Norm != 0)
    EACH(X.Value) Sum += STORED(X.Value) / Norm * STORED(X.Shadow);
  Result->Change = Sum;
}

INLINE void normKeep(Arena *Memory, Operand X, Scalar Result) { keepIf(Memory, isActive(X), X); }

INLINE void normReverse(Arena *Memory, Operand X, Scalar Result) {
  Real Norm = Result->Value, Adjoint = Result->Change;
  if (isActive(X) && Norm != 0)
    EACH(X.Value) STORED(X.Shadow) += STORED(X.Value) / Norm * Adjoint;
}

/* Result = the sum of the magnitudes of X, after. The slope at zero is that of `fabs`. */

INLINE Real timesSignOf(Real X, Real Change) { return X < 0 ? -Change : Change; }

INLINE void magnitudesTangent(Arena *Memory, Operand X, Scalar Result) {
  Real Sum = 0;
  if (isActive(X))
    EACH(X.Value) Sum += timesSignOf(STORED(X.Value), STORED(X.Shadow));
  Result->Change = Sum;
}

INLINE void magnitudesKeep(Arena *Memory, Operand X, Scalar Result) { normKeep(Memory, X, Result); }

INLINE void magnitudesReverse(Arena *Memory, Operand X, Scalar Result) {
  Real Adjoint = Result->Change;
  if (isActive(X))
    EACH(X.Value) STORED(X.Shadow) += timesSignOf(STORED(X.Value), Adjoint);
}

/* C += Alpha A B, after. */

INLINE void productTangent(Arena *Memory, Scalar Alpha, Operand A, Operand B, Operand C) {
  if (isActive(A))
    multiply(Alpha->Value, A.Shadow, B.Value, C.Shadow);
  if (isActive(B))
    multiply(Alpha->Value, A.Value, B.Shadow, C.Shadow);
  if (Alpha->IsActive)
    multiply(Alpha->Change, A.Value, B.Value, C.Shadow);
}

INLINE void productKeep(Arena *Memory, Scalar Alpha, Operand A, Operand B, Operand C) {
  keepIf(Memory, Alpha->IsActive || isActive(B), A);
  keepIf(Memory, Alpha->IsActive || isActive(A), B);
}

INLINE void productReverse(Arena *Memory, Scalar Alpha, Operand A, Operand B, Operand C) {
  if (isActive(A))
    multiply(Alpha->Value, C.Shadow, transposed(B.Value), A.Shadow);
  if (Alpha->IsActive) {
    Matrix Unscaled = zerosLike(Memory, B.Value);
    multiply(1, transposed(A.Value), C.Shadow, Unscaled);
    Alpha->Change += inner(B.Value, Unscaled);
    if (isActive(B))
      add(Alpha->Value, Unscaled, B.Shadow);
  } else if (isActive(B)) {
    multiply(Alpha->Value, transposed(A.Value), C.Shadow, B.Shadow);
  }
}

/* C += Alpha S B for a symmetric S, after. A stored element off the diagonal stands for two, so the
 * diagonal of its shadow gets half of what the others do. */

INLINE void symmetricProductTangent(Arena *Memory, Scalar Alpha, Operand S, Operand B, Operand C) {
  if (isActive(S))
    multiplySymmetric(Alpha->Value, S.Shadow, B.Value, C.Shadow);
  if (isActive(B))
    multiplySymmetric(Alpha->Value, S.Value, B.Shadow, C.Shadow);
  if (Alpha->IsActive)
    multiplySymmetric(Alpha->Change, S.Value, B.Value, C.Shadow);
}

INLINE void symmetricProductKeep(Arena *Memory, Scalar Alpha, Operand S, Operand B, Operand C) {
  productKeep(Memory, Alpha, S, B, C);
}

INLINE void symmetricProductReverse(Arena *Memory, Scalar Alpha, Operand S, Operand B, Operand C) {
  if (isActive(S)) {
    scaleDiagonal(2, S.Shadow);
    addSymmetrised(Alpha->Value, C.Shadow, B.Value, S.Shadow);
    scaleDiagonal(0.5, S.Shadow);
  }
  if (Alpha->IsActive) {
    Matrix Unscaled = zerosLike(Memory, B.Value);
    multiplySymmetric(1, S.Value, C.Shadow, Unscaled);
    Alpha->Change += inner(B.Value, Unscaled);
    if (isActive(B))
      add(Alpha->Value, Unscaled, B.Shadow);
  } else if (isActive(B)) {
    multiplySymmetric(Alpha->Value, S.Value, C.Shadow, B.Shadow);
  }
}

/* S += Alpha (A B' + B A') for a symmetric S, after. */

INLINE void rankUpdateTangent(Arena *Memory, Scalar Alpha, Operand A, Operand B, Operand S) {
  if (isActive(A))
    addSymmetrised(Alpha->Value, A.Shadow, B.Value, S.Shadow);
  if (isActive(B))
    addSymmetrised(Alpha->Value, A.Value, B.Shadow, S.Shadow);
  if (Alpha->IsActive)
    addSymmetrised(Alpha->Change, A.Value, B.Value, S.Shadow);
}

INLINE void rankUpdateKeep(Arena *Memory, Scalar Alpha, Operand A, Operand B, Operand S) {
  productKeep(Memory, Alpha, A, B, S);
}

/* The sum of the elements of A times those of S B. */
INLINE Real bilinear(Arena *Memory, Matrix A, Matrix S, Matrix B) {
  Matrix Product = zerosLike(Memory, B);
  multiplySymmetric(1, S, B, Product);
  return inner(A, Product);
}

INLINE void rankUpdateReverse(Arena *Memory, Scalar Alpha, Operand A, Operand B, Operand S) {
  scaleDiagonal(2, S.Shadow);
  if (isActive(A))
    multiplySymmetric(Alpha->Value, S.Shadow, B.Value, A.Shadow);
  if (isActive(B))
    multiplySymmetric(Alpha->Value, S.Shadow, A.Value, B.Shadow);
  if (Alpha->IsActive)
    Alpha->Change += bilinear(Memory, A.Value, S.Shadow, B.Value);
  scaleDiagonal(0.5, S.Shadow);
}

/* S += Alpha A A' for a symmetric S, after. */

INLINE void gramTangent(Arena *Memory, Scalar Alpha, Operand A, Operand S) {
  if (isActive(A))
    addSymmetrised(Alpha->Value, A.Shadow, A.Value, S.Shadow);
  if (Alpha->IsActive)
    addSymmetrised(Alpha->Change / 2, A.Value, A.Value, S.Shadow);
}

INLINE void gramKeep(Arena *Memory, Scalar Alpha, Operand A, Operand S) {
  keepIf(Memory, Alpha->IsActive || isActive(A), A);
}

INLINE void gramReverse(Arena *Memory, Scalar Alpha, Operand A, Operand S) {
  scaleDiagonal(2, S.Shadow);
  if (isActive(A))
    multiplySymmetric(Alpha->Value, S.Shadow, A.Value, A.Shadow);
  if (Alpha->IsActive)
    Alpha->Change += bilinear(Memory, A.Value, S.Shadow, A.Value) / 2;
  scaleDiagonal(0.5, S.Shadow);
}

/* X = Alpha T X for a triangular T, before. */

INLINE void triangularProductTangent(Arena *Memory, Scalar Alpha, Operand T, Operand X) {
  scalingTangent(Memory, Alpha, X);
  if (vanishes(Alpha))
    return;
  multiplyTriangular(T.Value, X.Shadow);
  if (!isActive(T))
    return;
  scale(Alpha->Value, X.Value = dense(Memory, X.Value));
  multiply(1, dense(Memory, T.Shadow), X.Value, X.Shadow);
}

INLINE void triangularProductKeep(Arena *Memory, Scalar Alpha, Operand T, Operand X) {
  if (vanishes(Alpha))
    return;
  keepIf(Memory, true, T);
  if (isActive(T) || Alpha->IsActive)
    save(Memory, X);
}

INLINE void triangularProductReverse(Arena *Memory, Scalar Alpha, Operand T, Operand X) {
  if (!vanishes(Alpha)) {
    if (isActive(T))
      addToTriangle(Memory, Alpha->Value, X.Shadow, X.Value, T.Shadow);
    multiplyTriangular(transposed(T.Value), X.Shadow);
  }
  scalingReverse(Memory, Alpha, X);
}

/* X = inverse(T) X for a triangular T, after. */

static void solutionTangent(Arena *Memory, Operand T, Operand X) {
  if (isActive(T))
    multiply(-1, dense(Memory, T.Shadow), X.Value, X.Shadow);
  divideTriangular(T.Value, X.Shadow);
}

INLINE void solutionKeep(Arena *Memory, Operand T, Operand X) {
  keepIf(Memory, true, T);
  keepIf(Memory, isActive(T), X);
}

static void solutionReverse(Arena *Memory, Operand T, Operand X) {
  divideTriangular(transposed(T.Value), X.Shadow);
  if (isActive(T))
    addToTriangle(Memory, -1, X.Shadow, X.Value, T.Shadow);
}

#endif
