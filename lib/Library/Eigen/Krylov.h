/* The iterative solvers that find the values of tangents and adjoints. They are never
 * differentiated.
 *
 * Eigen's own are templates for the program's types of vectors, and their objects may be gone by
 * the time of the reverse sweep. These need only arrays. They are preconditioned by the diagonal,
 * and one that fails gives way to a more general one. */
#ifndef KINASE_LIBRARY_EIGEN_KRYLOV_H
#define KINASE_LIBRARY_EIGEN_KRYLOV_H

#include "Frames.h"

/* A system whose matrix is A, or else A^T A. */
struct Iteration {
  struct Pattern A;
  const Real *Values;
  bool IsNormal;
  int64_t Size, Limit;
  Real Tolerance;
  /* The inverse of the diagonal, and room for a product with A. */
  Real *Scales, *Between;
};

static void multiply(const struct Iteration *S, const Real *X, Real *Y) {
  if (S->IsNormal) {
    clear(rowsOf(&S->A), S->Between);
    addProduct(&S->A, S->Values, false, 1, X, S->Between);
  }
  clear(S->Size, Y);
  addProduct(&S->A, S->Values, S->IsNormal, 1, S->IsNormal ? S->Between : X, Y);
}

static void findScales(const struct Iteration *S) {
  const struct Pattern *A = &S->A;
  clear(S->Size, S->Scales);
  for (int64_t J = 0; J < A->Outer; J++)
    FOR_EACH_ENTRY (A, J, Entry) {
      int64_t I = innerOf(A, J, Entry);
      if (S->IsNormal && !isLeftOut(A, I, J))
        S->Scales[A->IsRowMajor ? I : J] += S->Values[Entry] * S->Values[Entry];
      else if (I == J)
        S->Scales[J] = S->Values[Entry];
    }
  for (int64_t I = 0; I < S->Size; I++)
    S->Scales[I] = S->Scales[I] == 0 ? 1 : 1 / S->Scales[I];
}

/* These two start from X = 0, and return the square of the last residual, which they leave in R. */
static Real conjugateGradients(const struct Iteration *S, Real Goal, Real *R, Real *X) {
#pragma clang fp reassociate(on)
  int64_t Size = S->Size;
  const Real *Scales = S->Scales;
  Real *P = allocateReals(2 * Size), *Q = P + Size, Error = dot(Size, R, R), Previous = 1;
  for (int64_t Step = 0; Step < S->Limit && Error > Goal; Step++) {
    Real Current = 0;
    for (int64_t I = 0; I < Size; I++)
      Current += R[I] * Scales[I] * R[I];
    Real Memory = Current / Previous;
    for (int64_t I = 0; I < Size; I++)
      P[I] = Scales[I] * R[I] + Memory * P[I];
    multiply(S, P, Q);
    Real Length = Current / dot(Size, P, Q);
    addMultiple(Size, Length, P, X);
    addMultiple(Size, -Length, Q, R);
    Error = dot(Size, R, R);
    Previous = Current;
  }
  free(P);
  return Error;
}

/* Moves along the preconditioned `Direction` until the residual is orthogonal to `Against`, which
 * may be `Image`, the product with that direction. */
static Real advance(const struct Iteration *S, const Real *Direction, const Real *Against,
                    Real *Scaled, Real *Image, Real *R, Real *X) {
  for (int64_t I = 0; I < S->Size; I++)
    Scaled[I] = S->Scales[I] * Direction[I];
  multiply(S, Scaled, Image);
  Real Slope = dot(S->Size, Against, Image);
  Real Length = Slope == 0 ? 0 : dot(S->Size, Against, R) / Slope;
  addMultiple(S->Size, Length, Scaled, X);
  addMultiple(S->Size, -Length, Image, R);
  return Length;
}

static Real biconjugateGradients(const struct Iteration *S, Real Goal, Real *R, Real *X) {
  int64_t Size = S->Size;
  Real *First = allocateReals(5 * Size), *P = First + Size, *V = P + Size, *T = V + Size;
  Real *Scaled = T + Size, Error = dot(Size, R, R), Rho = 1, Alpha = 0, Omega = 0;
  for (int64_t Step = 0; Step < S->Limit && Error > Goal; Step++) {
    Real Next = dot(Size, First, R);
    bool Restarts = Omega == 0 || Alpha == 0 || fabs(Next) < EPSILON * Error;
    Real Beta = Restarts ? 0 : Next / Rho * Alpha / Omega;
    if (Restarts)
      gather(Size, R, 1, First);
    Rho = Restarts ? Error : Next;
    for (int64_t I = 0; I < Size; I++)
      P[I] = R[I] + Beta * (P[I] - Omega * V[I]);
    Alpha = advance(S, P, First, Scaled, V, R, X);
    Omega = advance(S, R, T, Scaled, T, R, X);
    Error = dot(Size, R, R);
  }
  free(First);
  return Error;
}

/* Whether the method solves the system. With `IsSquared`, it is given the normal equations. */
static bool attempt(struct Iteration S, bool IsSymmetric, bool IsSquared, const Real *B, Real Norm,
                    Real *X) {
  struct Iteration Given = S;
  S.IsNormal |= IsSquared;
  Real *R = allocateReals(2 * S.Size + (S.IsNormal ? rowsOf(&S.A) : 0));
  S.Scales = R + S.Size;
  Given.Between = S.Between = S.Scales + S.Size;
  findScales(&S);
  if (IsSquared)
    addProduct(&S.A, S.Values, true, 1 / Norm, B, R);
  else
    addMultiple(S.Size, 1 / Norm, B, R);
  clear(S.Size, X);
  Real Start = dot(S.Size, R, R), Goal = Start * S.Tolerance * S.Tolerance;
  Real Error = (IsSymmetric ? conjugateGradients : biconjugateGradients)(&S, Goal, R, X);
  /* The residual that is carried along may drift from the true one. */
  multiply(&Given, X, R);
  addMultiple(S.Size, -1 / Norm, B, R);
  Real Drifted = sqrt(dot(S.Size, R, R));
  for (int64_t I = 0; I < S.Size; I++)
    X[I] *= Norm;
  free(R);
  return Error <= fmax(Goal, Start * EPSILON) &&
         Drifted <= fmax(2 * S.Tolerance, sqrt(sqrt(EPSILON)));
}

static bool iterate(struct Iteration S, int64_t Method, const Real *B, Real *X) {
  Real Largest = 0, Sum = 0;
  for (int64_t I = 0; I < S.Size; I++)
    Largest = fmax(Largest, fabs(B[I]));
  for (int64_t I = 0; I < S.Size; I++)
    Sum += B[I] / Largest * (B[I] / Largest);
  Real Norm = Largest * sqrt(Sum);
  if (!isfinite(Norm)) {
    for (int64_t I = 0; I < S.Size; I++)
      X[I] = NAN;
    return true;
  }
  if (Method != ByBiconjugateGradients && attempt(S, true, false, B, Norm, X))
    return true;
  return Method != ByNormalEquations &&
         (attempt(S, false, false, B, Norm, X) || attempt(S, true, true, B, Norm, X));
}

#endif
