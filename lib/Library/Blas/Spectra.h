/* The derivatives of symmetric eigenproblems and of singular value decompositions, laid out as in
 * Forms.h. All are for the time after the call.
 *
 * Both are A = U diag(S) V', and an eigenproblem has U = V. With M = U' dA V, dS is the diagonal of
 * M. The vectors turn by dU = U (Together + Apart) and dV = V (Together - Apart), where
 *
 *   Together(I, J) = (M(I, J) + M(J, I)) / 2 / (S(J) - S(I))
 *   Apart(I, J)    = (M(I, J) - M(J, I)) / 2 / (S(J) + S(I))
 *
 * Note [Ties]
 * Where two values are equal to rounding, dS is right for any symmetric function of them, and a
 * subgradient of others. But `Together` is infinite. A function such as U f(S) V' is smooth there,
 * and its limit has the slope of f in it, which no tangent or seed tells. So the turn is NaN, in
 * just the elements that it reaches, unless it is known to add nothing:
 *  - a tangent does not couple the two vectors;
 *  - the program does not use the two vectors, or not the two values. Seeds of zero do not show
 *    that, as f may be zero at the tie. So the code has to be seen not to read them (Reads.h);
 *  - the program uses singular vectors but no value, and turning both changes nothing, as in U V'.
 *    Seeds show that, and forward mode takes it for granted. Eigenvectors get no such credit: the
 *    seeds of a projector are those of a function whose values are found again as U' A U. */
#ifndef KINASE_LIBRARY_BLAS_SPECTRA_H
#define KINASE_LIBRARY_BLAS_SPECTRA_H

#include "Factors.h"

void kinase_library_syevd(Int Job, Int Lower, Int N, Real *A, Int LdA, Real *W, Real *Work,
                          Int Room, Int *IntegerWork, Int IntegerRoom, Int *Info);
void kinase_library_gesdd(Int Job, Int M, Int N, Real *A, Int LdA, Real *S, Real *U, Int LdU,
                          Real *VT, Int LdVT, Real *Work, Int Room, Int *IntegerWork, Int *Info);

/* A has no more columns than rows. `Rest` is the columns that make U square. Vectors that the
 * routine does not return are empty. */
typedef struct {
  Operand A, S, U, V, Rest;
  bool IsSymmetric, Failed, ReadsVectors;
  /* Negative if any may be. */
  Int ValuesRead;
} Spectrum;

INLINE Real valueAt(const Spectrum *X, Int I) { return *at(X->S.Value, I, 0); }

/* The least difference between values that is more than rounding. */
static Real resolution(const Spectrum *X) { return noiseIn(X->S.Value); }

static bool isSeededAt(Operand X, Int Column) {
  return isActive(X) && !isZero(block(X.Shadow, 0, Column, rows(X.Shadow), 1));
}

/* Y is NaN wherever L Marks R' may be other than zero. */
static void spoilWhere(Arena *Memory, Matrix L, Matrix Marks, Matrix R, Matrix Y) {
  if (isZero(Marks))
    return;
  Matrix Reached =
      product(Memory, product(Memory, pattern(Memory, L), Marks), transposed(pattern(Memory, R)));
  Reached = alignedWith(Y, Reached);
  EACH(Y) STORED(Y) += STORED(Reached) != 0 ? __builtin_nan("") : 0;
}

/* The vectors that the routine did not return, from its input. */

static void findEigenvectors(Arena *Memory, Spectrum *X) {
  Matrix A = dense(Memory, X->A.Value);
  Int N = rows(A), Room = 1 + 70 * N + 2 * N * N, IntegerRoom = 3 + 5 * N, Info = 0;
  kinase_library_syevd('v', isLower(X->A.Value), N, A.Data, A.Lead, zeros(Memory, N, 1).Data,
                       zeros(Memory, Room, 1).Data, Room, integers(Memory, IntegerRoom),
                       IntegerRoom, &Info);
  X->U.Value = X->V.Value = A;
  X->Failed = Info != 0;
}

static void findSingularVectors(Arena *Memory, Spectrum *X) {
  Int M = rows(X->A.Value), N = columns(X->A.Value), Info = 0;
  Int Room = 7 * N * N + 200 * N + M;
  Matrix A = zeros(Memory, M, N), U = zeros(Memory, M, N), VT = zeros(Memory, N, N);
  copy(X->A.Value, A);
  kinase_library_gesdd('s', M, N, A.Data, A.Lead, zeros(Memory, N, 1).Data, U.Data, U.Lead, VT.Data,
                       VT.Lead, zeros(Memory, Room, 1).Data, Room, integers(Memory, 8 * N), &Info);
  Matrix V = transposed(VT);
  // One side that the program has decides the signs of the other.
  if (!isEmpty(X->U.Value))
    X->V.Value = product(Memory, V, product(Memory, transposed(U), X->U.Value));
  else if (!isEmpty(X->V.Value))
    X->U.Value = product(Memory, U, product(Memory, VT, X->V.Value));
  else
    X->U.Value = U, X->V.Value = V;
  X->Failed = Info != 0;
}

INLINE bool lacksVectors(const Spectrum *X) {
  return isEmpty(X->U.Value) || (!X->IsSymmetric && isEmpty(X->V.Value));
}

static void completeVectors(Arena *Memory, Spectrum *X) {
  if (!X->Failed && lacksVectors(X))
    X->IsSymmetric ? findEigenvectors(Memory, X) : findSingularVectors(Memory, X);
  if (X->IsSymmetric)
    X->V.Value = X->U.Value;
}

static void fillOutputs(const Spectrum *X, Real Value) {
  fillShadow(X->S, Value);
  fillShadow(X->U, Value);
  fillShadow(X->V, Value);
  fillShadow(X->Rest, Value);
}

/* NaN for a tie under an outer reverse mode, and else zero. If the slopes by the tied values are
 * zero, the outer seeds would not show that the vectors are used. */
static Real hiddenByTie(const Spectrum *X, Int I) {
  Real Own = valueAt(X, I);
  bool IsTied = (I > 0 && Own == valueAt(X, I - 1)) || (!X->IsSymmetric && Own == 0);
  return IsTied && kinase_blas_is_reversed(Own) ? __builtin_nan("") : 0;
}

/* Tangents. */

/* Change / Gap. If that has no value it is zero, and is marked unless the change is noise. */
static Real turn(Real Change, Real Noise, Real Gap, Real Resolution, Real *Mark) {
  if (magnitude(Gap) > Resolution)
    return Change / Gap;
  *Mark += !(magnitude(Change) <= Noise);
  return 0;
}

static void turnTangent(Arena *Memory, const Spectrum *X, Matrix M, Real Sign, Operand Vectors) {
  Int K = rows(M);
  Matrix Turns = zeros(Memory, K, K), Marks = zeros(Memory, K, K);
  Real Noise = noiseIn(M), Resolution = resolution(X), Ignored = 0;
  bool IsFree = !isActive(X->S) && isActive(X->U) && isActive(X->V);
  EACH(Turns) {
    if (I == J)
      continue;
    Real Here = *at(M, I, J) / 2, There = *at(M, J, I) / 2, *Mark = &STORED(Marks);
    STORED(Turns) = turn(Here + There, Noise, valueAt(X, J) - valueAt(X, I), Resolution,
                         IsFree ? &Ignored : Mark);
    if (!X->IsSymmetric)
      STORED(Turns) +=
          Sign * turn(Here - There, Noise, valueAt(X, J) + valueAt(X, I), Resolution, Mark);
  }
  multiply(1, Vectors.Value, Turns, Vectors.Shadow);
  spoilWhere(Memory, Vectors.Value, Marks, identity(Memory, K, K), Vectors.Shadow);
}

/* Y = Y inverse(diag(S)). Marks the diagonal for the columns that have no quotient. */
static void divideByValues(const Spectrum *X, Real Noise, Matrix Y, Matrix Marks) {
  Real Resolution = resolution(X);
  for (Int J = 0; J < columns(Y); J++)
    for (Int I = 0; I < rows(Y); I++)
      *at(Y, I, J) = turn(*at(Y, I, J), Noise, valueAt(X, J), Resolution, at(Marks, J, J));
}

/* How U leaves the space that it spans, and `Rest` makes way. Only the library knows how several
 * columns of that turn among themselves. */
static void departureTangent(Arena *Memory, const Spectrum *X, Matrix AV, Matrix M) {
  Int K = rows(M);
  Matrix Away = dense(Memory, AV), Marks = zeros(Memory, K, K);
  multiply(-1, X->U.Value, M, Away);
  divideByValues(X, noiseIn(AV), Away, Marks);
  add(1, Away, X->U.Shadow);
  spoilWhere(Memory, ones(Memory, rows(AV), K), Marks, identity(Memory, K, K), X->U.Shadow);
  if (!isActive(X->Rest))
    return;
  multiply(-1, X->U.Value, product(Memory, transposed(Away), X->Rest.Value), X->Rest.Shadow);
  if (!isZero(Marks) || (columns(X->Rest.Value) > 1 && !isZero(AV)))
    fill(X->Rest.Shadow, __builtin_nan(""));
}

/* The input's tangent as a full matrix. The routine overwrites the input. */
static Matrix takeTangent(Arena *Memory, const Spectrum *X) {
  Matrix Change = dense(Memory, X->A.Shadow);
  if (X->IsSymmetric)
    copy(transposed(Change), only(mirrored(partOf(X->A.Shadow)), Change));
  fill(X->A.Shadow, 0);
  return Change;
}

static void spectrumTangent(Arena *Memory, Spectrum X) {
  if (!isActive(X.A) || isEmpty(X.A.Value)) {
    fillOutputs(&X, 0);
    return;
  }
  Matrix Change = takeTangent(Memory, &X);
  completeVectors(Memory, &X);
  fillOutputs(&X, X.Failed ? __builtin_nan("") : 0);
  if (X.Failed)
    return;
  Matrix AV = product(Memory, Change, X.V.Value), M = product(Memory, transposed(X.U.Value), AV);
  for (Int I = 0; isActive(X.S) && I < rows(M); I++)
    *at(X.S.Shadow, I, 0) = *at(M, I, I) + hiddenByTie(&X, I);
  if (isActive(X.U))
    turnTangent(Memory, &X, M, 1, X.U);
  if (isActive(X.V))
    turnTangent(Memory, &X, M, -1, X.V);
  if (isActive(X.U) && rows(AV) > rows(M))
    departureTangent(Memory, &X, AV, M);
}

/* Adjoints. */

static void spectrumKeep(Arena *Memory, Spectrum X) {
  bool Needed = isActive(X.A) && !X.Failed;
  Matrix *U = &X.U.Value; // One copy holds `Rest` too.
  *U = block(*U, 0, 0, rows(*U), columns(*U) + columns(X.Rest.Value));
  keepIf(Memory, Needed, X.S);
  keepIf(Memory, Needed && !isEmpty(X.U.Value), X.U);
  keepIf(Memory, Needed && !isEmpty(X.V.Value), X.V);
}

/* Vectors' Seeds, or zeros. */
INLINE Matrix projectedSeeds(Arena *Memory, Operand Vectors) {
  Int K = columns(Vectors.Value);
  return isSeeded(Vectors) ? product(Memory, transposed(Vectors.Value), Vectors.Shadow)
                           : zeros(Memory, K, K);
}

/* Whether turning two tied vectors may add something. See Note [Ties]. */
static bool dependsOnTie(const Spectrum *X, Int I, Int J, bool IsInvariant) {
  if (isSeededAt(X->U, I) || isSeededAt(X->U, J) || isSeededAt(X->V, I) || isSeededAt(X->V, J))
    return isActive(X->S) || X->IsSymmetric || !IsInvariant;
  // Vectors that are used get no seeds if f is zero at the tie, as a logarithm is at the identity.
  if (!X->ReadsVectors || !isActive(X->S) || valueAt(X, I) != valueAt(X, J))
    return false;
  return X->ValuesRead < 0 || I < X->ValuesRead || J < X->ValuesRead ||
         *at(X->S.Shadow, I, 0) != 0 || *at(X->S.Shadow, J, 0) != 0;
}

/* Adds to the adjoint of M what the turns give. */
static void turnReverse(Arena *Memory, const Spectrum *X, Matrix M, Matrix Marks) {
  Matrix Left = projectedSeeds(Memory, X->U), Right = projectedSeeds(Memory, X->V);
  Real Noise = noiseIn(Left) + noiseIn(Right), Resolution = resolution(X);
  EACH(M) {
    if (I == J)
      continue;
    Real OfU = (*at(Left, I, J) - *at(Left, J, I)) / 2, Changes = 0;
    Real OfV = (*at(Right, I, J) - *at(Right, J, I)) / 2, Gap = valueAt(X, J) - valueAt(X, I);
    STORED(M) += turn(OfU + OfV, Noise, Gap, Resolution, &Changes);
    if (magnitude(Gap) <= Resolution)
      STORED(Marks) += dependsOnTie(X, I, J, Changes == 0);
    if (!X->IsSymmetric)
      STORED(M) +=
          turn(OfU - OfV, Noise, valueAt(X, J) + valueAt(X, I), Resolution, &STORED(Marks));
  }
}

/* Whether turning the vectors among themselves changes nothing that is seeded. */
static bool isInvariant(Arena *Memory, Operand Vectors) {
  Matrix Projected = projectedSeeds(Memory, Vectors), Skew = dense(Memory, Projected);
  add(-1, transposed(Projected), Skew);
  return largest(Skew) <= 4 * noiseIn(Vectors.Shadow);
}

/* Adds to the adjoint of A V. */
static void departureReverse(Arena *Memory, const Spectrum *X, Matrix AV) {
  Int K = columns(AV);
  Matrix Seeds = dense(Memory, X->U.Shadow), Marks = zeros(Memory, K, K);
  // Without seeds, an outer derivative needs no tangents of `Rest`, and there may be none.
  if (isSeeded(X->Rest))
    multiply(-1, isZero(X->Rest.Shadow) ? frozen(Memory, X->Rest.Value) : X->Rest.Value,
             product(Memory, transposed(X->Rest.Shadow), X->U.Value), Seeds);
  Matrix Away = dense(Memory, Seeds);
  multiply(-1, X->U.Value, product(Memory, transposed(X->U.Value), Seeds), Away);
  divideByValues(X, noiseIn(Seeds), Away, Marks);
  add(1, Away, AV);
  if (!isZero(Marks) || (isSeeded(X->Rest) && !isInvariant(Memory, X->Rest)))
    fill(AV, __builtin_nan(""));
}

/* The gradient by A, as a full matrix. */
static Matrix spectralGradient(Arena *Memory, const Spectrum *X) {
  Int K = rows(X->S.Value);
  Matrix M = zeros(Memory, K, K), Marks = zeros(Memory, K, K);
  for (Int I = 0; isActive(X->S) && I < K; I++)
    *at(M, I, I) = *at(X->S.Shadow, I, 0) + hiddenByTie(X, I);
  if (isActive(X->U) || isActive(X->V))
    turnReverse(Memory, X, M, Marks);
  Matrix AV = product(Memory, X->U.Value, M);
  if (rows(AV) > K && (isSeeded(X->U) || isSeeded(X->Rest)))
    departureReverse(Memory, X, AV);
  Matrix Gradient = product(Memory, AV, transposed(X->V.Value));
  spoilWhere(Memory, X->U.Value, Marks, X->V.Value, Gradient);
  return Gradient;
}

static void spectrumReverse(Arena *Memory, Spectrum X) {
  bool HasSeeds = isSeeded(X.S) || isSeeded(X.U) || isSeeded(X.V) || isSeeded(X.Rest);
  if (!isActive(X.A) || isEmpty(X.A.Value) || (!HasSeeds && (X.Failed || !X.ReadsVectors))) {
    fillOutputs(&X, 0);
    fillShadow(X.A, 0);
    return;
  }
  completeVectors(Memory, &X);
  Matrix Gradient = X.Failed ? zerosLike(Memory, X.A.Shadow) : spectralGradient(Memory, &X);
  fillOutputs(&X, 0);
  copy(Gradient, X.A.Shadow);
  // A stored element off the diagonal stands for two.
  if (X.IsSymmetric)
    add(1, transposed(Gradient), only(partOf(X.A.Shadow) & ~Diagonal, X.A.Shadow));
  if (X.Failed)
    fill(X.A.Shadow, __builtin_nan(""));
}

/* Before the call, the input is copied if vectors will have to be found from it. */

INLINE void inputKeep(Arena *Memory, Spectrum X) {
  if (isActive(X.A) && lacksVectors(&X))
    save(Memory, X.A);
}

INLINE void inputTangent(Arena *Memory, Spectrum X) { inputKeep(Memory, X); }
INLINE void inputReverse(Arena *Memory, Spectrum X) {}

#endif
