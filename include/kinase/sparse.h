/* Sparse Jacobians and Hessians, in C. docs/sparse.md is the reference.
 *
 *   void residual(const double *u, double *r, struct Grid *grid);
 *   KINASE_JACOBIAN(residual_jacobian, residual);
 *
 *   kinase_sparse *jacobian = kinase_sparse_new(&residual_jacobian, m, n, &grid);
 *   kinase_sparse_evaluate(jacobian, u);
 *   kinase_sparse_csr(jacobian, starts, columns, values, room);
 *
 * The plugin supplies these functions. Each stops the program with a message if it is misused. */
#ifndef KINASE_SPARSE_H
#define KINASE_SPARSE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct kinase_sparse kinase_sparse;
struct kinase_sparse_function;

/* The function has `outputs` results, or for a Hessian that many constraints. It gets `data`, whose
 * contents are constant. */
kinase_sparse *kinase_sparse_new(const struct kinase_sparse_function *function, size_t outputs,
                                 size_t inputs, void *data);
void kinase_sparse_free(kinase_sparse *matrix);

/* Computes the entries at `x`. Returns whether the pattern may differ from that of the last
 * evaluation, as it does at first. */
int kinase_sparse_evaluate(kinase_sparse *matrix, const double *x);

/* Adds the entries that `x` needs to the pattern, and computes none. Returns whether it has
 * changed. */
int kinase_sparse_widen(kinase_sparse *matrix, const double *x);

/* Fixes the pattern to these `count` entries. */
#define kinase_sparse_set_pattern(matrix, rows, columns, count)                                    \
  kinase_sparse_read(matrix, KINASE_INDICES(rows), KINASE_INDICES(columns), count)

/* For a Hessian: the factor of the objective, and one for each constraint. All start as 1. */
void kinase_sparse_set_weights(kinase_sparse *matrix, double objective, const double *multipliers);

/* The number of entries. A Hessian has those of its lower triangle. */
size_t kinase_sparse_count(const kinase_sparse *matrix);

/* The directions that an evaluation takes in forward mode, and in reverse mode. */
size_t kinase_sparse_column_colours(const kinase_sparse *matrix);
size_t kinase_sparse_row_colours(const kinase_sparse *matrix);

/* The results of a Jacobian's function, or the gradient of a Hessian's, at the last evaluation. */
const double *kinase_sparse_results(const kinase_sparse *matrix);

/* These write the matrix to arrays that have `room` for so many entries. Indices start at 0, and
 * may have 32 or 64 bits. `starts` has one element more than there are rows or columns. Pass null
 * for `values`, or for both other arrays, to leave them out. */
#define kinase_sparse_csr(matrix, starts, columns, values, room)                                   \
  kinase_sparse_write(matrix, KINASE_CSR, KINASE_INDICES(starts), KINASE_INDICES(columns), values, \
                      room)
#define kinase_sparse_csc(matrix, starts, rows, values, room)                                      \
  kinase_sparse_write(matrix, KINASE_CSC, KINASE_INDICES(starts), KINASE_INDICES(rows), values,    \
                      room)
#define kinase_sparse_triplets(matrix, rows, columns, values, room)                                \
  kinase_sparse_write(matrix, KINASE_TRIPLETS, KINASE_INDICES(rows), KINASE_INDICES(columns),      \
                      values, room)

/* Each of these defines `name`, for `kinase_sparse_new`. They stand at file scope.
 *
 *   void f(const double *x, double *y, Data *data);
 *   double objective(const double *x, Data *data);
 *   void constraints(const double *x, double *y, Data *data); */
#define KINASE_JACOBIAN(name, f)                                                                   \
  KINASE_ADAPTER(name##_call) { f(x, y, KINASE_DATA); }                                            \
  static void name##_reverse(const struct kinase_sparse_pass *p) {                                 \
    KINASE_PASS(__enzyme_autodiff_sparse, name##_call, KINASE_REVERSE_WIDTH);                      \
  }                                                                                                \
  KINASE_PASSES(name, name##_reverse, 0)

/* The same for a function that has no derivative in reverse mode. */
#define KINASE_FORWARD_JACOBIAN(name, f)                                                           \
  KINASE_ADAPTER(name##_call) { f(x, y, KINASE_DATA); }                                            \
  KINASE_PASSES(name, NULL, 0)

#define KINASE_HESSIAN(name, objective)                                                            \
  KINASE_ADAPTER(name##_terms) { *y = objective(x, KINASE_DATA); }                                 \
  KINASE_SECOND_PASSES(name)

#define KINASE_LAGRANGIAN(name, objective, constraints)                                            \
  KINASE_ADAPTER(name##_terms) {                                                                   \
    *y = objective(x, KINASE_DATA);                                                                \
    constraints(x, y + 1, KINASE_DATA);                                                            \
  }                                                                                                \
  KINASE_SECOND_PASSES(name)

/* The rest serves those macros. */

enum { KINASE_WIDE = 6, KINASE_NARROW = 3, KINASE_REVERSE_WIDTH = 4 };
enum kinase_sparse_format { KINASE_CSR, KINASE_CSC, KINASE_TRIPLETS };

struct kinase_sparse_context {
  /* For a Hessian the outputs are the objective and the constraints, and each has a weight. */
  size_t inputs, outputs;
  const double *weights;
  void *data;
};

/* One request. The directions of a shadow lie so many bytes apart. */
struct kinase_sparse_pass {
  const struct kinase_sparse_context *context;
  const double *x;
  double *y, *dx, *dy;
  size_t dx_stride, dy_stride;
  void *sets;
};

/* A Hessian is the Jacobian of a gradient. That writes the gradient to `y`, and keeps the outputs
 * and their adjoints after it. `reverse` may be null. */
struct kinase_sparse_function {
  void (*wide)(const struct kinase_sparse_pass *);
  void (*narrow)(const struct kinase_sparse_pass *);
  void (*trace)(const struct kinase_sparse_pass *);
  void (*reverse)(const struct kinase_sparse_pass *);
  int is_hessian;
};

void kinase_sparse_read(kinase_sparse *matrix, const void *rows, size_t row_bytes,
                        const void *columns, size_t column_bytes, size_t count);
void kinase_sparse_write(kinase_sparse *matrix, enum kinase_sparse_format format, void *first,
                         size_t first_bytes, void *second, size_t second_bytes, double *values,
                         size_t room);
/* Comes before a request with `enzyme_trace`, and after it with null. */
void kinase_sparse_use_sets(void *sets);

extern int enzyme_const, enzyme_dupv, enzyme_width, enzyme_trace;
void __enzyme_fwddiff_sparse(void *function, ...);
void __enzyme_autodiff_sparse(void *function, ...);

#ifdef __cplusplus
}

namespace kinase::detail {
struct any_data {
  void *data;
  template <class T> operator T *() const { return static_cast<T *>(data); }
};

template <class T> constexpr size_t index_bytes(T *) {
  static_assert(__is_integral(T), "kinase: the indices of a sparse matrix have to be integers");
  return sizeof(T);
}
constexpr size_t index_bytes(decltype(nullptr)) { return 0; }
} // namespace kinase::detail

#define KINASE_DATA (::kinase::detail::any_data{context->data})
#define KINASE_INDICES(array) (array), ::kinase::detail::index_bytes(array)
#else
#define KINASE_DATA context->data
#define KINASE_INDICES(array) (array), sizeof *_Generic((array), void *: "", default: (array))
#endif

#define KINASE_ADAPTER(name)                                                                       \
  static void name(const double *__restrict x, double *__restrict y,                               \
                   const struct kinase_sparse_context *context)

#define KINASE_PASS(entry, adapter, ...)                                                           \
  __builtin_assume(p->x != p->dx);                                                                 \
  __builtin_assume(p->y != p->dy);                                                                 \
  entry((void *)adapter, enzyme_width, __VA_ARGS__, enzyme_dupv, p->dx_stride, p->x, p->dx,        \
        enzyme_dupv, p->dy_stride, p->y, p->dy, enzyme_const, p->context)

#define KINASE_PASSES(name, reverse, is_hessian)                                                   \
  static void name##_wide(const struct kinase_sparse_pass *p) {                                    \
    KINASE_PASS(__enzyme_fwddiff_sparse, name##_call, KINASE_WIDE);                                \
  }                                                                                                \
  static void name##_narrow(const struct kinase_sparse_pass *p) {                                  \
    KINASE_PASS(__enzyme_fwddiff_sparse, name##_call, KINASE_NARROW);                              \
  }                                                                                                \
  static void name##_trace(const struct kinase_sparse_pass *p) {                                   \
    kinase_sparse_use_sets(p->sets);                                                               \
    KINASE_PASS(__enzyme_fwddiff_sparse, name##_call, 1, enzyme_trace);                            \
    kinase_sparse_use_sets(NULL);                                                                  \
  }                                                                                                \
  static const struct kinase_sparse_function name = {name##_wide, name##_narrow, name##_trace,     \
                                                     reverse, is_hessian}

#define KINASE_SECOND_PASSES(name)                                                                 \
  KINASE_ADAPTER(name##_call) {                                                                    \
    double *terms = y + context->inputs, *seeds = terms + context->outputs;                        \
    for (size_t i = 0; i < context->outputs; i++)                                                  \
      seeds[i] = context->weights[i];                                                              \
    __enzyme_autodiff_sparse((void *)name##_terms, x, y, terms, seeds, enzyme_const, context);     \
  }                                                                                                \
  KINASE_PASSES(name, NULL, 1)

#endif
