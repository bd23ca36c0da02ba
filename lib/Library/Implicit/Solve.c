/* What a solve becomes. The plugin copies this file for each, and differentiates it as any code.
 *
 * The solver runs as an inactive call, and leaves a constant x with R(x, p) = 0. Then come steps of
 * Newton's method, x -= inverse(J) R(x, p), where J is the constant Jacobian at that point. Each
 * step has the value zero, so that x stays as the solver left it, but has the derivative of that
 * formula. The first gives x its first derivatives, by the implicit function theorem. As the method
 * converges linearly with a constant J, each further step gives one more order. So there are as
 * many steps as requests around the solve, and none in a plain call. */
#include "Runtime.h"

#include <stdlib.h>

/* The names are those of <kinase/kinase.hpp>, as the program may have its own under the plain ones.
 */
extern int Constant __asm__("_ZN6kinase6detail12enzyme_constE");
extern int Lasting __asm__("_ZN6kinase6detail13enzyme_nofreeE");

void __enzyme_fwddiff_of_solve(void *, ...);
void *__enzyme_augmentfwd_of_solve(void *, ...);
void __enzyme_reverse_of_solve(void *, ...);
int __enzyme_iter_of_solve(int, int);
double __enzyme_ignore_derivatives_of_solve(double);

/* Its argument, which the plugin replaces with the function itself if it knows that. */
kinase_function *kinase_implicit_callee(kinase_function *F);

static void evaluate(kinase_function *F, int N, const double *X, double *Y, void *Data) {
  for (int I = 0; I < N; I++)
    Y[I] = 0;
  kinase_implicit_callee(F)(N, X, Y, Data);
}

#define OPERANDS(At)                                                                               \
  (void *)evaluate, &Constant, (At)->F, (At)->N, (At)->X, (At)->DX, (At)->Y, (At)->DY, &Constant,  \
      (At)->Data

static void differentiate(enum Operation Does, Evaluation *At) {
  if (Does == Push)
    __enzyme_fwddiff_of_solve(OPERANDS(At));
  else if (Does == Record)
    At->Tape = __enzyme_augmentfwd_of_solve(OPERANDS(At));
  else if (Does == Pull)
    __enzyme_reverse_of_solve(OPERANDS(At), &Lasting, At->Tape);
  else
    __enzyme_reverse_of_solve(OPERANDS(At), At->Tape);
}

int kinase_implicit(kinase_function *F, const struct kinase_problem *P) {
  int Order = __enzyme_iter_of_solve(0, 1), Status = 0, N = P->size;
  Jacobian *J = kinase_implicit_begin(P, F, differentiate, Order, &Status);
  if (!J)
    return Status;
  double *X = P->solution, *Point = malloc(3 * sizeof(double) * N);
  double *Residual = Point + N, *Step = Residual + N;
  for (int I = 0; I < N; I++)
    X[I] = __enzyme_ignore_derivatives_of_solve(X[I]);
  for (int Done = 0; Done < Order; Done++) {
    // What a failed solver left must not spoil the derivatives of another try.
    for (int I = 0; I < N; I++)
      Point[I] = Status && !__builtin_isfinite(X[I]) ? 1 : X[I];
    evaluate(F, N, Point, Residual, P->data);
    for (int I = 0; P->equation != KINASE_ROOT && I < N; I++)
      Residual[I] -= P->equation == KINASE_LINEAR ? P->right_side[I] : Point[I];
    kinase_implicit_divide(J, MapOriginal, Residual, Step);
    for (int I = 0; I < N; I++)
      X[I] -= Step[I];
  }
  kinase_implicit_end(J);
  free(Point);
  return Status;
}
