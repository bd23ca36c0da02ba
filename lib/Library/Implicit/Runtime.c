/* Solves with the Jacobian of a user's equation, and checks that it has a derivative to give.
 *
 * Nothing is done until a derivative asks. A Jacobian that is small or narrow is then factorised
 * (Band.h). Any other is known only by its products (Krylov.h): tangents of the user's function
 * while its data is as the solver left it, and for the reverse sweep a tape of one evaluation. The
 * user's own linear solvers are preconditioners, so one that is inexact or stale costs only time.
 */
#include "Runtime.h"

#include "Band.h"
#include "Krylov.h"

#include <float.h>

enum Fault { Sound, Singular, Unsolved, Unconverged, Changed, TooLate };

struct Jacobian {
  struct kinase_problem P;
  Evaluation At;
  Differentiator *Differentiate;
  /* The equation's value at the solution, and the right-hand side of a solve. */
  double *Residual, *Vector;
  Band Factors;
  /* What `keep` gave. */
  void *Kept;
  int Users, Status;
  enum Fault Fault;
  /* The size of the solution, and how far from a true one it is. */
  double Size, Distance;
  bool IsLive, IsExamined, IsReadyForTangents, IsRecorded;
};

__attribute__((noreturn)) static void stop(const Jacobian *J, enum Fault Fault) {
  static const char *const Texts[][2] = {
      [Singular] = {"the equation's Jacobian by its unknowns is singular or not finite at the "
                    "solution, which therefore has no derivative",
                    "add the equation that makes the solution unique, or move off this point"},
      [Unsolved] = {"the solver reported success at a point that does not solve the equation",
                    "let the solver converge or report its failure, check that it solves this "
                    "equation, or raise the option `tolerance`"},
      [Unconverged] = {"the linear system for the solution's derivative did not converge, so the "
                       "equation's Jacobian is singular or badly conditioned",
                       "make the solution unique, or give solvers for the tangent and the adjoint"},
      [Changed] = {"the solver changes the matrix that the product reads, and what a solver writes "
                   "has no derivative",
                   "assemble the matrix before the solve, and let the solver factorise a copy"},
      [TooLate] = {"a large solve can't be differentiated twice in reverse mode",
                   "use forward mode for one of the two derivatives"}};
  fprintf(stderr, "kinase: %s", Texts[Fault][0]);
  if (Fault == Unsolved)
    fprintf(stderr, " (it is off by about %.2g, and has the size %.2g)", J->Distance, J->Size);
  fprintf(stderr, "\n  in the solve at %s:%d\n  cure: %s\n", J->P.file, J->P.line, Texts[Fault][1]);
  fflush(NULL);
  abort();
}

/* Turns a product with the function's Jacobian into one with the equation's. */
static void finishProduct(const Jacobian *J, const double *X, const double *Own, double *Y) {
  copy(J->At.N, Own, Y);
  for (Int I = 0; J->P.equation == KINASE_FIXED_POINT && I < J->At.N; I++)
    Y[I] = fabs(Y[I] - X[I]) <= 4 * J->P.epsilon * fabs(X[I]) ? 0 : Y[I] - X[I];
}

static void multiply(void *Context, const double *X, double *Y) {
  Jacobian *J = Context;
  copy(J->At.N, X, J->At.DX);
  J->Differentiate(Push, &J->At);
  finishProduct(J, X, J->At.DY, Y);
}

static void multiplyTransposed(void *Context, const double *X, double *Y) {
  Jacobian *J = Context;
  copy(J->At.N, X, J->At.DY);
  clear(J->At.N, J->At.DX);
  J->Differentiate(Pull, &J->At);
  finishProduct(J, X, J->At.DX, Y);
}

static void precondition(void *Context, const double *X, double *Y) {
  const Jacobian *J = Context;
  J->P.tangent(J->At.N, X, Y, J->P.data);
}

static void preconditionTransposed(void *Context, const double *X, double *Y) {
  const Jacobian *J = Context;
  J->P.adjoint(J->At.N, X, Y, J->Kept);
}

static Operator operatorOf(Jacobian *J, bool Transposed) {
  if (Transposed)
    return (Operator){J->At.N, J->P.epsilon, J, multiplyTransposed,
                      J->P.adjoint ? preconditionTransposed : NULL};
  return (Operator){J->At.N, J->P.epsilon, J, multiply, J->P.tangent ? precondition : NULL};
}

/* X = inverse(J) X, or the same with the transpose. */
static void solve(Jacobian *J, bool Transposed, double *X, double Accuracy) {
  double Size = largest(J->At.N, X);
  Operator A = operatorOf(J, Transposed);
  if (Size == 0)
    return;
  if (J->Factors.Elements)
    (Transposed ? solveTransposedBand : solveBand)(&J->Factors, X);
  else if (!isfinite(Size))
    EACH(I, J->At.N) X[I] = NAN;
  else if (!solveIteratively(&A, X, Accuracy))
    J->Fault = Unconverged;
}

/* A solution of zero has no size to go by, so the smallest count as a thousandth. */
static void judgeDistance(Jacobian *J, double Distance) {
  J->Distance = Distance;
  if (!J->Fault && !(Distance <= J->P.tolerance * fmax(J->Size, 1e-3)))
    J->Fault = Unsolved;
}

/* Near a multiple root the Jacobian is small, but not zero. It shows by how much it changes along
 * the Newton step, which is destroyed. */
static bool changesAlong(Jacobian *J, double *Step) {
  Int N = J->At.N;
  double *Solution = zeros(2 * N), *Product = Solution + N;
  copy(N, J->At.X, Solution);
  addMultiple(N, -1, Step, J->At.X);
  divide(N, Step, largest(N, Step));
  multiply(J, Step, Product);
  solveBand(&J->Factors, Product);
  addMultiple(N, -1, Step, Product);
  bool Changes = !(largest(N, Product) < 0.25);
  copy(N, Solution, J->At.X);
  J->Differentiate(Push, &J->At); // The function's own scratch is as it was.
  free(Solution);
  return Changes;
}

/* A Newton step tells how far the solution is. */
static void checkSolution(Jacobian *J) {
  copy(J->At.N, J->Residual, J->Vector);
  solve(J, false, J->Vector, 1e-2);
  judgeDistance(J, largest(J->At.N, J->Vector));
  if (!J->Fault && J->Factors.Elements && J->P.equation != KINASE_LINEAR &&
      J->Distance > 16 * J->P.epsilon * J->Size && changesAlong(J, J->Vector))
    J->Fault = Singular;
}

/* Factorises if that pays, and finds the residual. */
static void examine(Jacobian *J, bool HasSolver) {
  enum { AlwaysFactorised = 8 };
  Int N = J->At.N;
  Operator A = operatorOf(J, false);
  J->IsExamined = true;
  if (!HasSolver || N <= AlwaysFactorised)
    J->Factors = findBand(&A, J->Vector, J->Residual);
  else
    J->Differentiate(Push, &J->At);
  const double *B = J->P.right_side;
  copy(N, J->At.Y, J->Residual);
  if (J->P.equation != KINASE_ROOT)
    addMultiple(N, -1, J->P.equation == KINASE_LINEAR ? B : J->At.X, J->Residual);
  if (J->P.equation == KINASE_LINEAR && largest(N, J->Residual) <= J->P.tolerance * largest(N, B))
    clear(N, J->Residual);
  if (!isfinite(J->Distance = largest(N, J->Residual)))
    J->Fault = Unsolved;
  else if (J->Factors.Elements && !factorise(&J->Factors, J->P.epsilon))
    J->Fault = Singular;
  else if (J->Factors.Elements)
    checkSolution(J);
}

/* A singular system may still have solutions for a tangent. It has none for an arbitrary vector. */
static void prepareTangents(Jacobian *J) {
  if (!J->IsExamined)
    examine(J, J->P.tangent);
  if (J->Factors.Elements || J->Fault)
    return;
  if (!J->IsLive)
    stop(J, TooLate);
  if (J->IsReadyForTangents)
    return;
  J->IsReadyForTangents = true;
  fillIrregularly(J->At.N, J->Vector);
  solve(J, false, J->Vector, 0.01 / sqrt(J->At.N));
  if (!J->Fault)
    checkSolution(J);
}

/* A number that changes if the matrix of a linear system does. */
static double fingerprint(const struct kinase_problem *P, kinase_function *F) {
  Int N = P->size;
  double *X = zeros(2 * N), *Y = X + N, Sum = 0;
  fillIrregularly(N, X);
  F(P->size, X, Y, P->data);
  EACH(I, N) Sum += X[I] * fabs(Y[I]);
  free(X);
  return Sum;
}

Jacobian *kinase_implicit_begin(const struct kinase_problem *P, kinase_function *F,
                                Differentiator *Differentiate, int Order, int *Status) {
  Int N = P->size;
  bool IsLinear = P->equation == KINASE_LINEAR;
  double Before = IsLinear && Order && N > 0 ? fingerprint(P, F) : 0;
  *Status = IsLinear ? P->linear_solver(P->size, P->right_side, P->solution, P->data)
                     : P->solver(P->size, P->solution, P->data);
  if (!Order || N <= 0)
    return NULL;
  Jacobian *J = allocateZeros(sizeof *J + 6 * N * sizeof(double));
  double *X = (double *)(J + 1);
  *J = (Jacobian){*P,
                  {F, P->size, X, X + N, X + 2 * N, X + 3 * N, P->data, NULL},
                  Differentiate,
                  X + 4 * N,
                  X + 5 * N,
                  .Users = 1,
                  .Status = *Status,
                  .Size = largest(N, P->solution),
                  .IsLive = true};
  copy(N, P->solution, X);
  J->P.epsilon = fmax(P->epsilon, DBL_EPSILON);
  J->P.tolerance = P->tolerance > 0 ? P->tolerance : 1e-4;
  J->P.tangent = IsLinear && !P->tangent ? P->linear_solver : P->tangent;
  if (IsLinear && !*Status && fabs(fingerprint(P, F) - Before) > sqrt(J->P.epsilon) * Before)
    stop(J, Changed); // No derivative may ever ask, as the matrix looks constant.
  return J;
}

/* Prepares for a reverse sweep. */
void kinase_implicit_keep(Jacobian *J) {
  J->Users++;
  if (!J->Status && !J->IsExamined)
    examine(J, J->P.adjoint);
  if (J->Status || J->Fault || J->Factors.Elements || J->IsRecorded)
    return;
  J->IsRecorded = true;
  J->Differentiate(Record, &J->At);
  if (J->P.adjoint && J->P.keep)
    J->Kept = J->P.keep(J->P.data);
}

void kinase_implicit_release(Jacobian *J) {
  if (--J->Users)
    return;
  if (J->IsRecorded)
    J->Differentiate(PullLast, &J->At);
  if (J->Kept && J->P.release)
    J->P.release(J->Kept);
  free(J->Factors.Elements);
  free(J);
}

void kinase_implicit_end(Jacobian *J) {
  J->IsLive = false;
  kinase_implicit_release(J);
}

/* Out = inverse(J) In */
static void divideTangent(Jacobian *J, const double *In, double *Out) {
  Int N = J->At.N;
  if (!In || J->Status) {
    EACH(I, N) Out[I] = In ? NAN : 0;
    return;
  }
  prepareTangents(J);
  copy(N, In, Out);
  if (!J->Fault)
    solve(J, false, Out, fmax(1e-12, 8 * J->P.epsilon));
}

/* In += inverse(J') Out. Without factors, the adjoint tells how far off the seeded sum is. */
static void divideAdjoint(Jacobian *J, double *In, double *Out) {
  Int N = J->At.N;
  double Weight = 0;
  EACH(I, N) Weight += fabs(Out[I]);
  if (J->Status)
    EACH(I, N) Out[I] = NAN;
  else if (!J->Fault)
    solve(J, true, Out, fmax(1e-12, 8 * J->P.epsilon));
  if (!J->Status && !J->Factors.Elements && isfinite(Weight))
    judgeDistance(J, fabs(dot(N, Out, J->Residual)) / Weight);
  addMultiple(N, 1, Out, In);
}

void kinase_implicit_divide(Jacobian *J, int64_t Step, double *In, double *Out) {
  if (!Out)
    return;
  bool IsAdjoint = Step & MapTranspose;
  // A solution that nothing uses needs no derivative.
  if (Step != MapOriginal && (!IsAdjoint || (In && largest(J->At.N, Out) != 0))) {
    IsAdjoint ? divideAdjoint(J, In, Out) : divideTangent(J, In, Out);
    if (J->Fault && In)
      stop(J, J->Fault);
  }
  if (Step != MapApply)
    clear(J->At.N, Out);
}
