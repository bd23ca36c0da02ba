/* What Solve.c, which is differentiated, asks of Runtime.c, which is not. */
#ifndef KINASE_LIBRARY_IMPLICIT_RUNTIME_H
#define KINASE_LIBRARY_IMPLICIT_RUNTIME_H

#include "../MapStep.h"

#include <kinase/solvers.h>
#include <stdint.h>

/* The user's function at a point, with shadows for its argument and its value. */
typedef struct {
  kinase_function *F;
  int N;
  double *X, *DX, *Y, *DY;
  void *Data, *Tape;
} Evaluation;

enum Operation {
  Push,     /* Y = F(X), and DY = F'(X) DX. */
  Record,   /* Makes the tape, which stays right whatever happens to `Data`. */
  Pull,     /* DX += F'(X)' DY, by the tape. */
  PullLast, /* The same, which frees the tape. */
};

typedef void Differentiator(enum Operation Does, Evaluation *At);

/* The Jacobian of the equation by its unknowns, at the solution. */
typedef struct Jacobian Jacobian;

/* Runs the solver. The result is null if the order of the derivatives is zero. */
Jacobian *kinase_implicit_begin(const struct kinase_problem *P, kinase_function *F,
                                Differentiator *Differentiate, int Order, int *Status);

/* The linear map of the Jacobian's inverse, in the sense of LinearMap.h. The original step gives 0.
 */
void kinase_implicit_divide(Jacobian *J, int64_t Step, double *In, double *Out)
    __attribute__((nothrow));

/* From here on the user's data may change. */
void kinase_implicit_end(Jacobian *J) __attribute__((nothrow));

#endif
