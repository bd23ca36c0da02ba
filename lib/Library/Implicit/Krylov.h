/* Solves a linear system from products alone.
 *
 * This is iterative refinement: a method reduces the true residual, which is then computed afresh,
 * until it is as small as was asked or as rounding allows. BiCGSTAB (van der Vorst) comes first, as
 * it needs little memory. Where that stalls, or there is a preconditioner, flexible GMRES (Saad)
 * takes over, which never makes the residual larger. */
#ifndef KINASE_LIBRARY_IMPLICIT_KRYLOV_H
#define KINASE_LIBRARY_IMPLICIT_KRYLOV_H

#include "Operator.h"

/* Each method adds to `X` a correction for the residual `R`, which it destroys. */

static void stabilisedBiconjugateGradients(const Operator *A, double *R, double *X, double Goal) {
  Int N = A->N, Patience = 100 + 10 * (Int)sqrt((double)N);
  double *Shadow = zeros(4 * N), *P = Shadow + N, *V = P + N, *T = V + N;
  double Rho = 1, Alpha = 1, Omega = 1, Left = length(N, R), Best = Left;
  fillIrregularly(N, Shadow);
  for (Int Idle = 0; Left > Goal && Idle < Patience; Idle++) {
    double Next = dot(N, Shadow, R), Beta = Next / Rho * Alpha / Omega;
    EACH(I, N) P[I] = R[I] + Beta * (P[I] - Omega * V[I]);
    A->Multiply(A->Context, P, V);
    Alpha = (Rho = Next) / dot(N, Shadow, V);
    addMultiple(N, Alpha, P, X);
    addMultiple(N, -Alpha, V, R);
    if (length(N, R) <= Goal)
      break;
    A->Multiply(A->Context, R, T);
    Omega = dot(N, T, R) / dot(N, T, T);
    addMultiple(N, Omega, R, X);
    addMultiple(N, -Omega, T, R);
    if ((Left = length(N, R)) < Best / 2)
      Best = Left, Idle = 0;
  }
  free(Shadow);
}

/* A vector of the basis, its direction in X, and its column and rotation in the Hessenberg matrix.
 */
typedef struct {
  double *Basis, *Direction, *Column, Cosine, Sine, Target;
} ArnoldiStep;

static void rotate(const ArnoldiStep *By, double *Upper, double *Lower) {
  double Old = *Upper;
  *Upper = By->Cosine * Old + By->Sine * *Lower;
  *Lower = By->Cosine * *Lower - By->Sine * Old;
}

/* Makes the next vector of the basis. Fails if the product lies in the span of the earlier ones. */
static bool extendBasis(const Operator *A, ArnoldiStep *Steps, Int K) {
  Int N = A->N;
  ArnoldiStep *Own = &Steps[K];
  double *Next = Own[1].Basis = zeros(N), *Column = Own->Column = zeros(K + 2);
  if (A->Precondition)
    A->Precondition(A->Context, Own->Basis, Own->Direction = zeros(N));
  A->Multiply(A->Context, A->Precondition ? Own->Direction : Own->Basis, Next);
  double Size = length(N, Next);
  EACH(I, K + 1) addMultiple(N, -(Column[I] = dot(N, Steps[I].Basis, Next)), Steps[I].Basis, Next);
  divide(N, Next, Column[K + 1] = length(N, Next));
  EACH(I, K) rotate(&Steps[I], &Column[I], &Column[I + 1]);
  double Pivot = hypot(Column[K], Column[K + 1]);
  Own->Cosine = Column[K] / Pivot, Own->Sine = Column[K + 1] / Pivot, Column[K] = Pivot;
  rotate(Own, &Own->Target, &Own[1].Target);
  return Pivot > A->Epsilon * Size;
}

static void minimalResiduals(const Operator *A, double *R, double *X, double Goal) {
  const double MostWork = 2e9;
  Int N = A->N, Most = least(N, most(30, (Int)sqrt(MostWork / (double)N))), K = 0;
  ArnoldiStep *Steps = allocateZeros((Most + 1) * sizeof *Steps);
  divide(N, Steps->Basis = R, Steps->Target = length(N, R));
  while (K < Most && fabs(Steps[K].Target) > Goal && extendBasis(A, Steps, K))
    K++;
  while (K--) {
    double Weight = Steps[K].Target / Steps[K].Column[K];
    EACH(I, K) Steps[I].Target -= Weight * Steps[K].Column[I];
    addMultiple(N, Weight, A->Precondition ? Steps[K].Direction : Steps[K].Basis, X);
  }
  EACH(I, Most) free(Steps[I + 1].Basis), free(Steps[I].Direction), free(Steps[I].Column);
  free(Steps);
}

/* R = B - A X, and its length. */
static double residualOf(const Operator *A, const double *B, const double *X, double *R) {
  A->Multiply(A->Context, X, R);
  EACH(I, A->N) R[I] = B[I] - R[I];
  return length(A->N, R);
}

/* The residual that rounding alone gives to a solution of the size of X. */
static double roundingOf(const Operator *A, const double *X, double *Probe, double *Product) {
  fillIrregularly(A->N, Probe);
  EACH(I, A->N) Probe[I] = (Probe[I] - 1) * X[I];
  A->Multiply(A->Context, Probe, Product);
  return 16 * A->Epsilon * length(A->N, Product);
}

/* X = inverse(A) X, to a relative residual of `Accuracy` or of rounding. */
static bool solveIteratively(const Operator *A, double *X, double Accuracy) {
  Int N = A->N;
  double *B = zeros(3 * N), *R = B + N, *Trial = R + N, Scale = largest(N, X);
  divide(N, X, Scale);
  copy(N, X, B);
  copy(N, X, R);
  clear(N, X);
  double Left = length(N, B), Goal = Accuracy * Left, Worst = cbrt(A->Epsilon) * Left;
  for (bool IsCareful = A->Precondition; Left > Goal;) {
    copy(N, X, Trial);
    (IsCareful ? minimalResiduals : stabilisedBiconjugateGradients)(A, R, Trial, Goal / 2);
    double Now = residualOf(A, B, Trial, R);
    if (Now < Left * 0.9) {
      copy(N, Trial, X);
      Left = Now;
    } else if (IsCareful) {
      break;
    } else {
      IsCareful = true;
    }
    if (Left > Goal) {
      Goal = fmax(Goal, fmin(roundingOf(A, X, Trial, R), Worst));
      residualOf(A, B, X, R);
    }
  }
  EACH(I, N) X[I] *= Scale;
  free(B);
  return Left <= Goal;
}

#endif
