/* Implicit derivatives for any solver, in C and C++. docs/solvers.md is the reference.
 *
 *   int status = kinase_root(n, x, residual, newton, &parameters);
 *
 * Each macro calls the solver once, which may be any code, and returns its status. Inside a request
 * the solution gets the derivative that its equation implies, by all that the function reads. */
#ifndef KINASE_SOLVERS_H
#define KINASE_SOLVERS_H

#ifdef __cplusplus
extern "C" {
#define KINASE_OPTIONAL = {}
#else
#define KINASE_OPTIONAL
#endif

/* Writes `y` as a function of `x`. Both have `n` elements. This is differentiated. */
typedef void kinase_function(int n, const double *x, double *y, void *data);

/* Replaces the guess in `x` with a solution, and returns 0 if it found one. */
typedef int kinase_solver(int n, double *x, void *data);

/* The same for a linear system with the right-hand side `b`. */
typedef int kinase_linear_solver(int n, const double *b, double *x, void *data);

enum kinase_equation { KINASE_ROOT, KINASE_FIXED_POINT, KINASE_LINEAR };

struct kinase_problem {
  /* The macros fill these in. */
  enum kinase_equation equation;
  const char *file;
  int line, size;
  const double *right_side;
  double *solution;
  kinase_solver *solver;
  kinase_linear_solver *linear_solver;
  void *data;

  /* Options, which may follow `data` in a macro, as in `.tolerance = 1e-3`. */

  /* How far from a solution, relative to its size, the solver may stop. The default is 1e-4. */
  double tolerance KINASE_OPTIONAL;
  /* The rounding error of the function, if that is more than a double's. */
  double epsilon KINASE_OPTIONAL;
  /* Solves with the Jacobian at the solution, more or less exactly. It gets `data`. */
  kinase_linear_solver *tangent KINASE_OPTIONAL;
  /* The same with the transpose. It runs in the reverse sweep, when `data` may be gone. So it gets
   * what `keep` returned for `data` just after the solver ran, and `release` gets that last. */
  kinase_linear_solver *adjoint KINASE_OPTIONAL;
  void *(*keep)(void *data)KINASE_OPTIONAL;
  void (*release)(void *kept) KINASE_OPTIONAL;
};

#ifdef __cplusplus
int __enzyme_implicit(kinase_function *function, const kinase_problem &problem);
}
#define KINASE_PROBLEM kinase_problem
#else
int __enzyme_implicit(kinase_function *function, const struct kinase_problem *problem);
#define KINASE_PROBLEM &(struct kinase_problem)
#endif

#define KINASE_SOLVE(kind, n, b, x, function, nonlinear, linear, ...)                              \
  __enzyme_implicit(function, KINASE_PROBLEM{.equation = kind,                                     \
                                             .file = __FILE__,                                     \
                                             .line = __LINE__,                                     \
                                             .size = (int)(n),                                     \
                                             .right_side = (b),                                    \
                                             .solution = (x),                                      \
                                             .solver = (nonlinear),                                \
                                             .linear_solver = (linear),                            \
                                             .data = __VA_ARGS__})

/* The arguments after `solver` are `data`, and any options. */

/* Solves residual(x) = 0. */
#define kinase_root(n, x, residual, solver, ...)                                                   \
  KINASE_SOLVE(KINASE_ROOT, n, 0, x, residual, solver, 0, __VA_ARGS__)

/* Solves map(x) = x. */
#define kinase_fixed_point(n, x, map, solver, ...)                                                 \
  KINASE_SOLVE(KINASE_FIXED_POINT, n, 0, x, map, solver, 0, __VA_ARGS__)

/* Solves product(x) = b, where the product is linear in x. `b` and `x` must not overlap. */
#define kinase_linear_solve(n, b, x, product, solver, ...)                                         \
  KINASE_SOLVE(KINASE_LINEAR, n, b, x, product, 0, solver, __VA_ARGS__)

#endif
