/* The derivative of A = U diag(S) V^T, for singular values and for symmetric eigenproblems.
 *
 * With P = U^T dA V, the values change by the diagonal of P. The vectors turn: dU = U (C + O) and
 * dV = V (C - O), with a common and an opposite part
 *
 *   C[i,j] = (P[i,j] + P[j,i]) / 2 / (S[j] - S[i])
 *   O[i,j] = (P[i,j] - P[j,i]) / 2 / (S[j] + S[i])
 *
 * and the U of a tall matrix also leaves its own span. Reverse mode is the transpose of all that.
 *
 * Repeated values: C has no limit at a *tie*, but what a smooth function makes of it has one.
 *
 *  - A symmetric function of the values does not need C, and neither does one of the vectors alone,
 *    such as U V^T or a projector. There C = 0.
 *  - For V S^p U^T with a known p, the limit is that of C[i,j] = C[j,i] = p P[i,j] / (2 S[i]).
 *  - Any other V f(S) U^T needs f' off the diagonal. That shows only in the quotient
 *    (f(S[j]) - f(S[i])) / (S[j] - S[i]), so tied values are *spread* by the square root of the
 *    rounding error. Values near zero can't be, as that would change the rank.
 *
 * A rule is itself such a function. `Order` tells an outer derivative how often its own and the
 * inner ones divide by a gap, so that it can spread the values further. */
#ifndef KINASE_LIBRARY_EIGEN_SPECTRA_H
#define KINASE_LIBRARY_EIGEN_SPECTRA_H

#include "Frames.h"

struct Strided {
  Real *Data;
  int64_t Down, Across;
};

struct Spectrum {
  int64_t Use, Order;
  double Power;
  const char *Message;
  int64_t Rows, Columns, LeftColumns;
  struct Strided A, U, V;
  Real *S;
  Real *AShadow, *UShadow, *VShadow, *SShadow;
  struct Circumstances In;
};

/* The rules work on packed matrices, stored by columns. */
struct Packed {
  Real *Data;
  int64_t Rows, Columns;
};

#define AT(M, I, J) ((M).Data[(I) + (J) * (M).Rows])
#define STRIDED_AT(Data, Like, I, J) ((Data)[(I) * (Like).Down + (J) * (Like).Across])
#define FOR_EACH_ELEMENT(M, I, J)                                                                  \
  for (int64_t J = 0; J < (M).Columns; J++)                                                        \
    for (int64_t I = 0; I < (M).Rows; I++)

static struct Packed zeros(int64_t Rows, int64_t Columns, struct KinaseArena *Memory) {
  return (struct Packed){newZeros(Memory, Rows * Columns), Rows, Columns};
}

/* Zeros if `Data` is null. */
static struct Packed pack(const Real *Data, struct Strided Like, int64_t Rows, int64_t Columns,
                          struct KinaseArena *Memory) {
  struct Packed M = zeros(Rows, Columns, Memory);
  if (Data)
    FOR_EACH_ELEMENT(M, I, J) { AT(M, I, J) = STRIDED_AT(Data, Like, I, J); }
  return M;
}

static void unpack(struct Packed M, Real *Data, struct Strided Like) {
  if (Data)
    FOR_EACH_ELEMENT(M, I, J) { STRIDED_AT(Data, Like, I, J) = AT(M, I, J); }
}

static struct Packed columns(struct Packed M, int64_t First, int64_t End) {
  return (struct Packed){M.Data + First * M.Rows, M.Rows, End - First};
}

static struct Packed transposed(struct Packed M, struct KinaseArena *Memory) {
  return pack(M.Data, (struct Strided){NULL, M.Rows, 1}, M.Columns, M.Rows, Memory);
}

static void addMatrixProduct(struct Packed Sum, Real Sign, struct Packed Left,
                             struct Packed Right) {
  FOR_EACH_ELEMENT(Right, K, J) {
    Real Factor = Sign * AT(Right, K, J);
    for (int64_t I = 0; I < Sum.Rows; I++)
      AT(Sum, I, J) += AT(Left, I, K) * Factor;
  }
}

static struct Packed times(struct Packed Left, struct Packed Right, struct KinaseArena *Memory) {
  struct Packed Result = zeros(Left.Rows, Right.Columns, Memory);
  addMatrixProduct(Result, 1, Left, Right);
  return Result;
}

static struct Packed transposedTimes(struct Packed Left, struct Packed Right,
                                     struct KinaseArena *Memory) {
  return times(transposed(Left, Memory), Right, Memory);
}

static Real largestOf(struct Packed M) {
  Real Largest = 0;
  FOR_EACH_ELEMENT(M, I, J) { Largest = fmax(Largest, fabs(AT(M, I, J))); }
  return Largest;
}

/* What counts as a tie, and what is done there. */
struct Ties {
  const Real *S;
  /* The absolute error of the values, and the relative gap up to which they are tied. */
  Real Noise, Closeness;
  Real Power;
  /* Whether the program may combine values and vectors in any way, so that ties are spread. */
  bool AreSpread;
};

static bool hasActiveVectors(const struct Spectrum *D) {
  return D->Use != VectorsUnwanted && (D->UShadow || D->VShadow);
}

static bool ignoresValues(const struct Spectrum *D) {
  return D->Use == VectorsInPower && D->Power == 0;
}

static Real spacingOf(const struct Spectrum *D) {
  return D->Order > 1 ? pow(EPSILON, (Real)1 / (D->Order + 1)) : sqrt(EPSILON);
}

static struct Ties tiesOf(const struct Spectrum *D) {
  Real Noise = 16 * EPSILON * largestOf((struct Packed){D->S, D->Columns, 1});
  struct Ties T = {D->S, Noise, spacingOf(D) / (sizeof(Real) > sizeof(float) ? 256 : 32),
                   D->Use == VectorsInPower ? D->Power : 0,
                   D->Use == VectorsInAnyWay && D->SShadow && hasActiveVectors(D)};
  /* C = 0 is exact for a function of the vectors, also where an outer derivative has spread a tie.
   */
  if ((!D->SShadow || ignoresValues(D)) && !kinase_blas_is_outermost())
    T.Closeness = 2 * D->Columns * spacingOf(D);
  return T;
}

static bool areTied(const struct Ties *T, int64_t I, int64_t J) {
  return fabs(T->S[I] - T->S[J]) <= T->Noise + T->Closeness * fabs(T->S[I] + T->S[J]) / 2;
}

static Real inverse(const struct Ties *T, Real Value) {
  return fabs(Value) <= T->Noise ? 0 : 1 / Value;
}

/* The factor of (P[i,j] + P[j,i]) / 2 in C[i,j]. */
static Real coupling(const struct Ties *T, int64_t I, int64_t J) {
  if (I == J)
    return 0;
  return areTied(T, I, J) ? T->Power * inverse(T, T->S[I] + T->S[J]) : 1 / (T->S[J] - T->S[I]);
}

/* Keeps the mean of each run of tied values, and their order. */
static void spreadTies(const struct Spectrum *D) {
  struct Ties T = tiesOf(D);
  Real *S = D->S, Direction = D->U.Data ? -1 : 1;
  for (int64_t First = 0, End; T.AreSpread && First < D->Columns; First = End) {
    for (End = First + 1; End < D->Columns && areTied(&T, End - 1, End);)
      End++;
    Real Step = spacingOf(D) * fabs(S[First]);
    if (First > 0)
      Step = fmin(Step, fabs(S[First] - S[First - 1]) / (End - First));
    if (End < D->Columns)
      Step = fmin(Step, fabs(S[End] - S[End - 1]) / (End - First));
    for (int64_t I = First; I < End && End - First > 1 && Step > 4 * T.Noise; I++)
      S[I] += Direction * Step * (I - (Real)(First + End - 1) / 2);
  }
}

static struct Packed leftVectors(const struct Spectrum *D, const Real *U, const Real *V,
                                 struct KinaseArena *Memory) {
  return D->U.Data ? pack(U, D->U, D->Rows, D->LeftColumns, Memory)
                   : pack(V, D->V, D->Rows, D->Rows, Memory);
}

/* Adds to the tangent of a tall matrix's U what turns it out of its span, and the rest with it. */
static void leaveSpan(const struct Ties *T, struct Packed U, struct Packed W, struct Packed P,
                      struct Packed Tangent, struct KinaseArena *Scratch) {
  struct Packed Thin = columns(U, 0, P.Rows), Rest = columns(U, P.Rows, U.Columns);
  Real Small = sqrt(EPSILON) * largestOf(W);
  addMatrixProduct(W, -1, Thin, P);
  FOR_EACH_ELEMENT(W, I, J) {
    Real Scale = inverse(T, T->S[J]);
    bool IsLost = Scale == 0 && T->Power == 0 && fabs(AT(W, I, J)) > Small;
    AT(W, I, J) = IsLost ? NAN : AT(W, I, J) * Scale;
    AT(Tangent, I, J) += AT(W, I, J);
  }
  addMatrixProduct(columns(Tangent, P.Rows, U.Columns), -1, Thin,
                   transposedTimes(W, Rest, Scratch));
}

static void turnVectors(const struct Spectrum *D, struct Packed U, struct Packed V, struct Packed W,
                        struct KinaseArena *Scratch) {
  struct Ties T = tiesOf(D);
  int64_t Size = D->Columns;
  struct Packed Thin = columns(U, 0, Size), P = transposedTimes(Thin, W, Scratch);
  struct Packed Left = zeros(Size, Size, Scratch), Right = zeros(Size, Size, Scratch);
  Real Small = sqrt(EPSILON) * largestOf(P);
  FOR_EACH_ELEMENT(P, I, J) {
    Real Mean = (AT(P, I, J) + AT(P, J, I)) / 2;
    bool IsLost = T.AreSpread && I != J && areTied(&T, I, J) && fabs(Mean) > Small;
    Real Common = IsLost ? NAN : Mean * coupling(&T, I, J);
    Real Opposite = D->U.Data ? (AT(P, I, J) - Mean) * inverse(&T, T.S[I] + T.S[J]) : 0;
    AT(Left, I, J) = Common + Opposite;
    AT(Right, I, J) = Common - Opposite;
  }
  unpack(times(V, Right, Scratch), D->VShadow, D->V);
  if (!D->UShadow)
    return;
  struct Packed Tangent = zeros(U.Rows, U.Columns, Scratch);
  addMatrixProduct(Tangent, 1, Thin, Left);
  if (D->Rows > Size)
    leaveSpan(&T, U, W, P, Tangent, Scratch);
  unpack(Tangent, D->UShadow, D->U);
}

static void clearVectorShadows(const struct Spectrum *D, struct KinaseArena *Scratch) {
  if (D->UShadow)
    unpack(zeros(D->Rows, D->LeftColumns, Scratch), D->UShadow, D->U);
  if (D->VShadow)
    unpack(zeros(D->Columns, D->Columns, Scratch), D->VShadow, D->V);
}

void EXPORTED(decomposed_tangent)(struct Spectrum *D, struct KinaseArena *Scratch) {
  spreadTies(D);
  struct Packed Change = pack(D->AShadow, D->A, D->Rows, D->Columns, Scratch);
  if (!D->U.Data)
    FOR_EACH_ELEMENT(Change, I, J) {
      AT(Change, I, J) = I < J ? AT(Change, J, I) : AT(Change, I, J);
    }
  struct Packed U = leftVectors(D, D->U.Data, D->V.Data, Scratch);
  struct Packed V = pack(D->V.Data, D->V, D->Columns, D->Columns, Scratch);
  struct Packed W = times(Change, V, Scratch);
  for (int64_t J = 0; D->SShadow && J < D->Columns; J++) {
    D->SShadow[J] = 0;
    for (int64_t I = 0; I < D->Rows; I++)
      D->SShadow[J] += AT(U, I, J) * AT(W, I, J);
  }
  if (hasActiveVectors(D))
    turnVectors(D, U, V, W, Scratch);
  else
    clearVectorShadows(D, Scratch);
}

/* The copies are packed, but the shadows keep their strides. */
void EXPORTED(decomposed_keep)(struct Spectrum *D, struct KinaseArena *Tape) {
  spreadTies(D);
  if (D->U.Data)
    D->U.Data = pack(D->U.Data, D->U, D->Rows, D->LeftColumns, Tape).Data;
  D->V.Data = pack(D->V.Data, D->V, D->Columns, D->Columns, Tape).Data;
  D->S = pack(D->S, (struct Strided){NULL, 1, 0}, D->Columns, 1, Tape).Data;
}

/* Whether the adjoint of a tied pair is beyond the rule. `Turns` is U^T U' + V^T V', and `Largest`
 * the largest element of U' and V'. */
static bool hidesDerivative(const struct Spectrum *D, const struct Ties *T, struct Packed Turns,
                            Real Largest, int64_t I, int64_t J) {
  if (T->Power != 0)
    return false;
  if (!T->AreSpread)
    return fabs(AT(Turns, I, J) - AT(Turns, J, I)) > 64 * D->Columns * sqrt(EPSILON) * Largest;
  return D->Order > 0 || T->Noise == 0 || !areZeros(Turns.Rows, &AT(Turns, 0, J)) ||
         (D->SShadow[J] != 0 && Largest > 0);
}

/* The adjoint of `leaveSpan`, which adds to those of W and P. */
static void returnToSpan(const struct Spectrum *D, const struct Ties *T, struct Packed U,
                         struct Packed Seed, struct Packed W, struct Packed P,
                         struct KinaseArena *Scratch) {
  struct Packed Thin = columns(U, 0, P.Rows), Rest = columns(U, P.Rows, U.Columns);
  addMatrixProduct(W, -1, Rest, transposedTimes(columns(Seed, P.Rows, U.Columns), Thin, Scratch));
  FOR_EACH_ELEMENT(W, I, J) {
    Real Scale = inverse(T, T->S[J]), Sum = AT(W, I, J) + AT(Seed, I, J);
    kinase_fail_if(Scale == 0 && T->Power == 0 && (Sum != 0 || D->Order > 0), D->Message);
    AT(W, I, J) = Sum * Scale;
  }
  addMatrixProduct(P, -1, transposed(Thin, Scratch), W);
}

/* The adjoint of `turnVectors`. */
static void turnVectorsBack(const struct Spectrum *D, struct Packed U, struct Packed V,
                            struct Packed W, struct Packed P, struct KinaseArena *Scratch) {
  struct Ties T = tiesOf(D);
  int64_t Size = D->Columns;
  struct Packed USeed = pack(D->UShadow, D->U, U.Rows, U.Columns, Scratch);
  struct Packed VSeed = pack(D->VShadow, D->V, Size, Size, Scratch);
  struct Packed Left = transposedTimes(columns(U, 0, Size), columns(USeed, 0, Size), Scratch);
  struct Packed Right = transposedTimes(V, VSeed, Scratch), Turns = zeros(Size, Size, Scratch);
  Real Largest = fmax(largestOf(USeed), largestOf(VSeed));
  FOR_EACH_ELEMENT(P, I, J) { AT(Turns, I, J) = AT(Left, I, J) + AT(Right, I, J); }
  FOR_EACH_ELEMENT(P, I, J) {
    kinase_fail_if(I != J && areTied(&T, I, J) && hidesDerivative(D, &T, Turns, Largest, I, J),
                   D->Message);
    Real Common = AT(Turns, I, J) * coupling(&T, I, J) / 2;
    Real Opposite =
        D->U.Data ? (AT(Left, I, J) - AT(Right, I, J)) * inverse(&T, T.S[I] + T.S[J]) / 2 : 0;
    AT(P, I, J) += Common + Opposite;
    AT(P, J, I) += Common - Opposite;
  }
  if (D->Rows > Size && D->UShadow)
    returnToSpan(D, &T, U, USeed, W, P, Scratch);
}

void EXPORTED(decomposed_reverse)(struct Spectrum *D, struct KinaseArena *Scratch) {
  int64_t Size = D->Columns;
  struct Packed V = {D->V.Data, Size, Size};
  struct Packed U = {D->U.Data ? D->U.Data : V.Data, D->Rows, D->LeftColumns};
  struct Packed W = zeros(D->Rows, Size, Scratch);
  if (hasActiveVectors(D)) {
    struct Packed P = zeros(Size, Size, Scratch);
    turnVectorsBack(D, U, V, W, P, Scratch);
    addMatrixProduct(W, 1, columns(U, 0, Size), P);
  }
  clearVectorShadows(D, Scratch);
  if (D->SShadow) {
    FOR_EACH_ELEMENT(W, I, J) { AT(W, I, J) += AT(U, I, J) * D->SShadow[J]; }
    clear(Size, D->SShadow);
  }
  if (!D->AShadow)
    return;
  struct Packed Gradient = times(W, transposed(V, Scratch), Scratch);
  FOR_EACH_ELEMENT(Gradient, I, J) {
    bool IsMirrored = !D->U.Data && I < J;
    accumulate(&D->In, &STRIDED_AT(D->AShadow, D->A, IsMirrored ? J : I, IsMirrored ? I : J),
               AT(Gradient, I, J));
  }
}

#endif
