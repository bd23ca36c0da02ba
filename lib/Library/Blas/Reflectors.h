/* The derivatives of QR factorisations, of products with their Q, and of least squares, laid out as
 * in Forms.h.
 *
 * LAPACK stores Q as a product of reflectors I - tau v v', with the vectors v below the diagonal.
 * Here that is Q = (I - V inverse(S) V') D, where S is the upper triangle of V'V with 1 / tau on
 * its diagonal, so that all work is in products of matrices.
 *
 * Note [Idle reflectors]
 * A column that has only zeros below the diagonal gets tau = 0, while any change to it gives tau =
 * 2 and the other sign to its row of R. The factors that stay near those of the call are the
 * changed ones with that sign put back. So an idle reflector counts as a true one, times a -1 in D.
 * Its v has the derivative of that reflector, and its tau has none. */
#ifndef KINASE_LIBRARY_BLAS_REFLECTORS_H
#define KINASE_LIBRARY_BLAS_REFLECTORS_H

#include "Factors.h"

typedef struct {
  /* As the library has them. A `Tau` that has no data is the one that makes each a reflection. */
  Operand Stored, Tau;
  /* Dense. Their shadows, if they have any, are temporaries. */
  Operand V, S;
  /* The diagonal of D. */
  Matrix Signs;
} Reflectors;

INLINE bool isIdle(const Reflectors *Q, Int I) { return *at(Q->Signs, I, 0) < 0; }
INLINE Matrix below(Matrix V, Int J) { return block(V, J + 1, J, rows(V) - J - 1, 1); }

/* Whether the diagonal of S has 1 / tau, rather than v'v / 2. */
INLINE bool followsTau(const Reflectors *Q, Int I) { return Q->Tau.Value.Data && !isIdle(Q, I); }

static Reflectors reflectors(Arena *Memory, Operand Stored, Operand Tau) {
  Int K = columns(Stored.Value);
  Reflectors Q = {.Stored = restricted(Lower, Stored), .Tau = Tau, .Signs = zeros(Memory, K, 1)};
  Matrix V = Q.V.Value = identity(Memory, rows(Stored.Value), K);
  copy(Stored.Value, only(Lower, V));
  Matrix S = Q.S.Value = only(Upper | Diagonal, product(Memory, transposed(V), V));
  for (Int I = 0; I < K; I++) {
    bool IsAxis = isZero(below(V, I));
    *at(Q.Signs, I, 0) = (Tau.Value.Data ? *at(Tau.Value, I, 0) == 0 : IsAxis) ? -1 : 1;
    *at(S, I, I) = followsTau(&Q, I) ? 1 / *at(Tau.Value, I, 0) : *at(S, I, I) / 2;
    if (isIdle(&Q, I) && !IsAxis) // No factorisation gives this.
      *at(S, I, I) = __builtin_nan("");
  }
  if (isActive(Stored) || isActive(Tau)) {
    Q.V.Shadow = zerosLike(Memory, V);
    Q.S.Shadow = zerosLike(Memory, S);
  }
  return Q;
}

/* X = D X */
static void flipSigns(bool Condition, const Reflectors *Q, Matrix X) {
  for (Int I = 0; Condition && I < rows(Q->Signs); I++)
    if (isIdle(Q, I))
      scale(-1, block(X, I, 0, 1, columns(X)));
}

/* inverse(S) V'X, or the same with the transpose of S. */
static Matrix weights(Arena *Memory, const Reflectors *Q, bool Trans, Matrix X) {
  Matrix Z = product(Memory, transposed(Q->V.Value), X);
  divideTriangular(transposedIf(Trans, Q->S.Value), Z);
  return Z;
}

/* X = Q X, or Q'X. */
static void reflect(Arena *Memory, const Reflectors *Q, bool Trans, Matrix X) {
  flipSigns(!Trans, Q, X);
  multiply(-1, Q->V.Value, weights(Memory, Q, Trans, X), X);
  flipSigns(Trans, Q, X);
}

INLINE Matrix reflected(Arena *Memory, const Reflectors *Q, bool Trans, Matrix X) {
  reflect(Memory, Q, Trans, X = dense(Memory, X));
  return X;
}

/* The shadows of V and S, from those of the library's arrays and back. */

static void reflectorsTangent(Arena *Memory, const Reflectors *Q) {
  if (!isActive(Q->V))
    return;
  if (isActive(Q->Stored))
    copy(Q->Stored.Shadow, only(Lower, Q->V.Shadow));
  Matrix Half = product(Memory, transposed(Q->V.Value), Q->V.Shadow);
  copy(Half, only(Upper | Diagonal, Q->S.Shadow));
  add(1, transposed(Half), only(Upper, Q->S.Shadow));
  for (Int I = 0; I < rows(Half); I++) {
    Real Inverse = *at(Q->S.Value, I, I);
    if (followsTau(Q, I))
      *at(Q->S.Shadow, I, I) = isActive(Q->Tau) ? -*at(Q->Tau.Shadow, I, 0) * Inverse * Inverse : 0;
  }
}

static void reflectorsReverse(Arena *Memory, const Reflectors *Q) {
  if (!isActive(Q->V))
    return;
  Matrix Both = dense(Memory, only(Upper | Diagonal, Q->S.Shadow));
  copy(transposed(Both), only(Lower, Both));
  for (Int I = 0; I < rows(Both); I++) {
    if (!followsTau(Q, I))
      continue;
    Real Inverse = *at(Q->S.Value, I, I);
    if (isActive(Q->Tau))
      *at(Q->Tau.Shadow, I, 0) -= *at(Both, I, I) * Inverse * Inverse;
    *at(Both, I, I) = 0;
  }
  multiply(1, Q->V.Value, Both, Q->V.Shadow);
  if (isActive(Q->Stored))
    add(1, Q->V.Shadow, Q->Stored.Shadow);
}

/* X = Q X, or Q'X, for the value that X had before. */

static void reflectTangent(Arena *Memory, const Reflectors *Q, bool Trans, Operand X) {
  reflect(Memory, Q, Trans, X.Shadow);
  if (!isActive(Q->V))
    return;
  Matrix Old = dense(Memory, X.Value), Change = zerosLike(Memory, Old);
  flipSigns(!Trans, Q, Old);
  Matrix Z = weights(Memory, Q, Trans, Old), DZ = product(Memory, transposed(Q->V.Shadow), Old);
  multiply(-1, transposedIf(Trans, Q->S.Shadow), Z, DZ);
  divideTriangular(transposedIf(Trans, Q->S.Value), DZ);
  multiply(1, Q->V.Shadow, Z, Change);
  multiply(1, Q->V.Value, DZ, Change);
  flipSigns(Trans, Q, Change);
  add(-1, Change, X.Shadow);
}

static void reflectReverse(Arena *Memory, const Reflectors *Q, bool Trans, Operand X) {
  flipSigns(Trans, Q, X.Shadow);
  Matrix W = weights(Memory, Q, !Trans, X.Shadow);
  if (isActive(Q->V)) {
    Matrix Old = dense(Memory, X.Value);
    flipSigns(!Trans, Q, Old);
    Matrix Z = weights(Memory, Q, Trans, Old);
    multiply(-1, X.Shadow, transposed(Z), Q->V.Shadow);
    multiply(-1, Old, transposed(W), Q->V.Shadow);
    multiply(1, W, transposed(Z), transposedIf(Trans, Q->S.Shadow));
  }
  multiply(-1, Q->V.Value, W, X.Shadow);
  flipSigns(!Trans, Q, X.Shadow);
}

/* The same for the library's arrays, before. */

static void reflectionTangent(Arena *Memory, Operand Stored, Operand Tau, bool Trans, Operand X) {
  Reflectors Q = reflectors(Memory, Stored, Tau);
  reflectorsTangent(Memory, &Q);
  reflectTangent(Memory, &Q, Trans, X);
}

INLINE void reflectionKeep(Arena *Memory, Operand Stored, Operand Tau, bool Trans, Operand X) {
  keepIf(Memory, true, Stored);
  keepIf(Memory, true, Tau);
  if (isActive(Stored) || isActive(Tau))
    save(Memory, X);
}

static void reflectionReverse(Arena *Memory, Operand Stored, Operand Tau, bool Trans, Operand X) {
  Reflectors Q = reflectors(Memory, Stored, Tau);
  reflectReverse(Memory, &Q, Trans, X);
  reflectorsReverse(Memory, &Q);
}

/* A = the leading columns of the Q that it stores, before. */

INLINE Operand storedIn(Operand A, Operand Tau) {
  return part(A, 0, 0, rows(A.Value), rows(Tau.Value));
}

INLINE Operand axesIn(Arena *Memory, Operand A) {
  A.Value = identity(Memory, rows(A.Value), columns(A.Value));
  return A;
}

static void basisTangent(Arena *Memory, Operand A, Operand Tau) {
  Reflectors Q = reflectors(Memory, storedIn(A, Tau), Tau);
  reflectorsTangent(Memory, &Q);
  fill(A.Shadow, 0);
  reflectTangent(Memory, &Q, false, axesIn(Memory, A));
}

INLINE void basisKeep(Arena *Memory, Operand A, Operand Tau) {
  save(Memory, A);
  keepIf(Memory, true, Tau);
}

static void basisReverse(Arena *Memory, Operand A, Operand Tau) {
  Reflectors Q = reflectors(Memory, storedIn(A, Tau), Tau);
  reflectReverse(Memory, &Q, false, axesIn(Memory, A));
  fill(A.Shadow, 0);
  reflectorsReverse(Memory, &Q);
}

/* A = its factors Q and R, after.
 *
 * The columns that have reflectors are Q1 R1, with the signs of D in neither. With B = dA
 * inverse(R1), and P the upper triangle of Q1'B plus the transpose of its lower one, dR1 = P R1 and
 * dQ1 = B - Q1 P. The leading columns of I, less Q1, are V U for a triangular U, so dV is that of
 * an LU factorisation. The other columns of A, from the last of a square on, are multiplied by Q'.
 */

typedef struct {
  Matrix Q1, R1, U, V1;
} Thin;

/* The last reflector of a square has nothing to do. */
static Reflectors reflectorsOfFactors(Arena *Memory, Operand A, Operand Tau) {
  Int M = rows(A.Value), K = columns(A.Value) < M ? columns(A.Value) : M - 1;
  Tau.Shadow.Data = NULL;
  Reflectors Q = reflectors(Memory, part(A, 0, 0, M, K), Tau);
  Q.Tau.Value.Data = NULL;
  return Q;
}

INLINE Matrix top(Int K, Matrix X) { return block(X, 0, 0, K, columns(X)); }

static Thin thinFactors(Arena *Memory, const Reflectors *Q) {
  Matrix V = Q->V.Value;
  Int K = columns(V);
  Thin F = {identity(Memory, rows(V), K),
            dense(Memory, only(Upper | Diagonal, top(K, Q->Stored.Value))),
            dense(Memory, transposed(top(K, V))), only(Lower, top(K, V))};
  flipSigns(true, Q, F.R1);
  divideTriangular(Q->S.Value, F.U);
  multiply(-1, V, F.U, F.Q1);
  return F;
}

/* X = X inverse(T), for an upper triangle. */
INLINE void divideOnRight(Matrix X, Matrix T) {
  divideTriangular(transposed(only(Upper | Diagonal, T)), transposed(X));
}

INLINE Operand trailing(Arena *Memory, const Reflectors *Q, Operand A) {
  Int K = rows(Q->Signs);
  A = part(A, 0, K, rows(A.Value), columns(A.Value) - K);
  A.Value = reflected(Memory, Q, false, A.Value);
  return A;
}

static void factorsTangent(Arena *Memory, const Reflectors *Q, Operand A) {
  Thin F = thinFactors(Memory, Q);
  Int K = rows(F.R1);
  Matrix Leading = only(Full, Q->Stored.Shadow), W = dense(Memory, Leading);
  divideOnRight(W, F.R1);
  Matrix P = product(Memory, transposed(F.Q1), W);
  add(1, transposed(P), only(Upper, P));
  fill(only(Lower, P), 0);
  multiply(-1, F.Q1, P, W);
  divideOnRight(W, F.U);
  Matrix Share = dense(Memory, top(K, W));
  divideTriangular(F.V1, Share);
  fill(only(Lower, Share), 0);
  scale(-1, W);
  multiply(1, Q->V.Value, Share, W);
  copy(W, Q->Stored.Shadow);
  Matrix DR = product(Memory, P, F.R1);
  flipSigns(true, Q, DR);
  copy(DR, only(Upper | Diagonal, top(K, Leading)));
  reflectorsTangent(Memory, Q);
  if (K < columns(A.Value))
    reflectTangent(Memory, Q, true, trailing(Memory, Q, A));
}

static void factorsReverse(Arena *Memory, const Reflectors *Q, Operand A) {
  Thin F = thinFactors(Memory, Q);
  Int K = rows(F.R1);
  if (K < columns(A.Value))
    reflectReverse(Memory, Q, true, trailing(Memory, Q, A));
  reflectorsReverse(Memory, Q);
  Matrix Leading = only(Full, Q->Stored.Shadow), W = dense(Memory, Q->Stored.Shadow);
  Matrix DR = dense(Memory, only(Upper | Diagonal, top(K, Leading)));
  flipSigns(true, Q, DR);
  Matrix Share = product(Memory, transposed(Q->V.Value), W);
  fill(only(Lower, Share), 0);
  divideTriangular(transposed(F.V1), Share);
  scale(-1, W);
  add(1, Share, top(K, W));
  divideTriangular(only(Upper | Diagonal, F.U), transposed(W));
  Matrix P = product(Memory, DR, transposed(F.R1));
  multiply(-1, transposed(F.Q1), W, P);
  copy(transposed(P), only(Lower, P));
  multiply(1, F.Q1, P, W);
  divideTriangular(only(Upper | Diagonal, F.R1), transposed(W));
  copy(W, Leading);
}

/* The slope of tau = 2 / v'v is -tau² v. See Note [Idle reflectors]. */

static void qrTangent(Arena *Memory, bool Failed, Operand A, Operand Tau) {
  fillShadow(Tau, 0);
  if (!isActive(A) || Failed || isEmpty(A.Value))
    return;
  Reflectors Q = reflectorsOfFactors(Memory, A, Tau);
  factorsTangent(Memory, &Q, A);
  for (Int J = 0; isActive(Tau) && J < rows(Q.Signs); J++) {
    Real Own = *at(Tau.Value, J, 0);
    Matrix Change = below(A.Shadow, J);
    *at(Tau.Shadow, J, 0) = isIdle(&Q, J) && !isZero(Change)
                                ? __builtin_nan("")
                                : -Own * Own * inner(below(A.Value, J), Change);
  }
}

INLINE void qrKeep(Arena *Memory, bool Failed, Operand A, Operand Tau) {
  keepIf(Memory, isActive(A) && !Failed, A);
  keepIf(Memory, isActive(A) && !Failed, Tau);
}

static void qrReverse(Arena *Memory, bool Failed, Operand A, Operand Tau) {
  if (isActive(A) && !Failed && !isEmpty(A.Value) && (isSeeded(A) || isSeeded(Tau))) {
    Reflectors Q = reflectorsOfFactors(Memory, A, Tau);
    for (Int J = 0; isActive(Tau) && J < rows(Q.Signs); J++) {
      Real Own = *at(Tau.Value, J, 0), Seed = *at(Tau.Shadow, J, 0);
      add(isIdle(&Q, J) && Seed != 0 ? __builtin_nan("") : -Own * Own * Seed, below(A.Value, J),
          below(A.Shadow, J));
    }
    factorsReverse(Memory, &Q, A);
  }
  fillShadow(Tau, 0);
}

/* A = its factors, for an A that is not wide, and either X = the least-squares solution of A Y = X
 * above the rest of Q'X, or X = the shortest solution of A'Y = the top of X. After. */

INLINE Operand triangleOf(Operand A) {
  return restricted(Upper | Diagonal, part(A, 0, 0, columns(A.Value), columns(A.Value)));
}

INLINE Operand topOf(Operand A, Operand X) {
  return part(X, 0, 0, columns(A.Value), columns(X.Value));
}

INLINE Operand bottomOf(Operand A, Operand X) {
  return part(X, columns(A.Value), 0, rows(A.Value) - columns(A.Value), columns(X.Value));
}

/* X as it was before Q or Q' multiplied it. */
static Operand unreflected(Arena *Memory, const Reflectors *Q, bool Fits, Operand A, Operand X) {
  if (!isActive(A))
    return X;
  X.Value = dense(Memory, X.Value);
  if (Fits)
    multiplyTriangular(triangleOf(A).Value, topOf(A, X).Value);
  reflect(Memory, Q, !Fits, X.Value);
  return X;
}

/* Gives NaN, and says so, if the call has failed. It does the same for a matrix of extreme size,
 * which the library first scales, to return the factors of that. */
static bool spoilsIfUnsolved(bool Failed, Operand A, Operand X) {
  Real Least = SmallestNormal / Epsilon * 2 * __builtin_sqrt((double)rows(A.Value));
  Real Size = largest(triangleOf(A).Value);
  if (!(Failed || Size <= Least || Size >= 1 / Least))
    return false;
  fillShadow(A, __builtin_nan(""));
  fillShadow(X, __builtin_nan(""));
  return true;
}

static void leastSquaresTangent(Arena *Memory, bool Failed, bool Fits, Operand A, Operand X) {
  if (isEmpty(A.Value) || isEmpty(X.Value)) {
    fillShadow(X, 0);
    return;
  }
  if (spoilsIfUnsolved(Failed, A, X))
    return;
  Reflectors Q = reflectorsOfFactors(Memory, A, (Operand){0});
  if (isActive(A))
    factorsTangent(Memory, &Q, A);
  if (!isActive(X))
    return;
  Operand Old = unreflected(Memory, &Q, Fits, A, X);
  if (!Fits) {
    fill(bottomOf(A, X).Shadow, 0);
    solutionTangent(Memory, flipped(triangleOf(A)), topOf(A, Old));
  }
  reflectTangent(Memory, &Q, Fits, Old);
  if (Fits)
    solutionTangent(Memory, triangleOf(A), topOf(A, X));
}

INLINE void leastSquaresKeep(Arena *Memory, bool Failed, bool Fits, Operand A, Operand X) {
  keepIf(Memory, !Failed, A);
  keepIf(Memory, !Failed && isActive(A) && isActive(X), X);
}

/* Where only the solution has seeds, the gradient by A is two outer products. One factor of the
 * first is Q times the bottom of Q'Outside, and the other inverse(R) times the top of Q'Inside. */
static void solutionOnlyReverse(Arena *Memory, const Reflectors *Q, bool Fits, Operand A,
                                Operand X) {
  Matrix R = triangleOf(A).Value, Solution = topOf(A, X).Value, Seeds = topOf(A, X).Shadow;
  Int K = rows(R);
  if (Fits)
    divideTriangular(transposed(R), Seeds);
  else
    reflect(Memory, Q, true, X.Shadow);
  Matrix Outside = dense(Memory, Fits ? X.Value : X.Shadow);
  Matrix Inside = Fits ? dense(Memory, Seeds) : top(K, reflected(Memory, Q, true, X.Value));
  fill(top(K, Outside), 0);
  reflect(Memory, Q, false, Outside);
  divideTriangular(R, Inside);
  multiply(1, Outside, transposed(Inside), A.Shadow);
  if (Fits) {
    reflect(Memory, Q, false, X.Shadow);
    multiply(-1, X.Shadow, transposed(Solution), A.Shadow);
    return;
  }
  fill(bottomOf(A, X).Shadow, 0);
  divideTriangular(R, Seeds);
  multiply(-1, X.Value, transposed(Seeds), A.Shadow);
}

static void solveReverse(Arena *Memory, const Reflectors *Q, bool Fits, Operand A, Operand X) {
  Operand Old = unreflected(Memory, Q, Fits, A, X);
  if (Fits)
    solutionReverse(Memory, triangleOf(A), topOf(A, X));
  reflectReverse(Memory, Q, Fits, Old);
  if (!Fits) {
    solutionReverse(Memory, flipped(triangleOf(A)), topOf(A, Old));
    fill(bottomOf(A, X).Shadow, 0);
  }
}

static void leastSquaresReverse(Arena *Memory, bool Failed, bool Fits, Operand A, Operand X) {
  if (isEmpty(A.Value) || isEmpty(X.Value) || (!isSeeded(A) && !isSeeded(X))) {
    fillShadow(X, 0);
    return;
  }
  if (spoilsIfUnsolved(Failed, A, X))
    return;
  Reflectors Q = reflectorsOfFactors(Memory, A, (Operand){0});
  if (isActive(A) && isActive(X) && !isSeeded(A) && !(Fits && isSeeded(bottomOf(A, X)))) {
    solutionOnlyReverse(Memory, &Q, Fits, A, X);
    return;
  }
  if (isActive(X))
    solveReverse(Memory, &Q, Fits, A, X);
  if (isActive(A))
    factorsReverse(Memory, &Q, A);
}

#endif
