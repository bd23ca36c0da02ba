// Sparse Jacobians and Hessians, in C++17. docs/sparse.md is the reference.
//
//   void residual(const Eigen::VectorXd &u, Eigen::VectorXd &r);
//   auto jacobian = kinase::sparse_jacobian(residual, u);
//   jacobian.evaluate(u).write(matrix);
#ifndef KINASE_SPARSE_HPP
#define KINASE_SPARSE_HPP

#include "detail/parameters.hpp"
#include "sparse.h"

namespace kinase {

/// A Jacobian, or the lower triangle of a Hessian. A *vector* here is anything with `data()` and
/// `size()`, or a C array.
class sparse_matrix {
public:
  sparse_matrix(const kinase_sparse_function &function, std::size_t outputs, std::size_t inputs,
                std::shared_ptr<void> data)
      : data(std::move(data)),
        handle(kinase_sparse_new(&function, outputs, inputs, this->data.get()), kinase_sparse_free),
        height(function.is_hessian ? inputs : outputs), length(inputs), outputs(outputs) {}

  std::size_t rows() const { return height; }
  std::size_t columns() const { return length; }
  /// The number of entries.
  std::size_t count() const { return kinase_sparse_count(get()); }
  /// The directions that an evaluation takes in forward mode, and in reverse mode.
  std::size_t column_colours() const { return kinase_sparse_column_colours(get()); }
  std::size_t row_colours() const { return kinase_sparse_row_colours(get()); }
  /// For the functions of <kinase/sparse.h>.
  kinase_sparse *get() const { return handle.get(); }

  /// Fixes the pattern to these entries.
  template <class Rows, class Columns>
  sparse_matrix &set_pattern(const Rows &rows, const Columns &columns) {
    detail::expect_size(std::size(columns), std::size(rows), "the argument 'columns'");
    detail::expect_no_gaps(rows, "the argument 'rows'");
    detail::expect_no_gaps(columns, "the argument 'columns'");
    has_changed = true;
    kinase_sparse_set_pattern(get(), std::data(rows), std::data(columns), std::size(rows));
    return *this;
  }

  /// Adds the entries that `x` needs to the pattern.
  template <class Vector> sparse_matrix &widen(const Vector &x) {
    has_changed = kinase_sparse_widen(get(), elements_of(x, length, "the argument 'x'"));
    return *this;
  }

  /// Computes the entries at `x`.
  template <class Vector> sparse_matrix &evaluate(const Vector &x) {
    has_changed = kinase_sparse_evaluate(get(), elements_of(x, length, "the argument 'x'"));
    return *this;
  }

  /// The same for a Lagrangian, with the factor of its objective and those of its constraints.
  template <class Vector, class Multipliers>
  sparse_matrix &evaluate(const Vector &x, double objective, const Multipliers &multipliers) {
    kinase_sparse_set_weights(get(), objective,
                              elements_of(multipliers, outputs, "the argument 'multipliers'"));
    return evaluate(x);
  }

  /// Whether the last of those calls has changed the pattern. For an evaluation, that counts all
  /// since the one before.
  bool pattern_changed() const { return has_changed; }

  /// The function's results at the last evaluation, or for a Hessian the gradient.
  detail::run<const double> results() const {
    return elements(kinase_sparse_results(get()), height);
  }

  /// These resize the vectors that can be, and check the sizes of the others.
  template <class Starts, class Columns, class Values>
  void write_csr(Starts &&starts, Columns &&columns, Values &&values) const {
    fit_all(starts, height + 1, "the argument 'starts'", columns, "the argument 'columns'", values);
    kinase_sparse_csr(get(), std::data(starts), std::data(columns), std::data(values), count());
  }

  template <class Starts, class Rows, class Values>
  void write_csc(Starts &&starts, Rows &&rows, Values &&values) const {
    fit_all(starts, length + 1, "the argument 'starts'", rows, "the argument 'rows'", values);
    kinase_sparse_csc(get(), std::data(starts), std::data(rows), std::data(values), count());
  }

  template <class Rows, class Columns, class Values>
  void write_triplets(Rows &&rows, Columns &&columns, Values &&values) const {
    fit_all(rows, count(), "the argument 'rows'", columns, "the argument 'columns'", values);
    kinase_sparse_triplets(get(), std::data(rows), std::data(columns), std::data(values), count());
  }

  /// For an `Eigen::SparseMatrix<double>`, in either order.
  template <class Matrix> void write(Matrix &matrix) const {
    using Size = typename Matrix::Index;
    matrix.resize(Size(height), Size(length));
    matrix.resizeNonZeros(Size(count()));
    kinase_sparse_write(get(), Matrix::IsRowMajor ? KINASE_CSR : KINASE_CSC,
                        KINASE_INDICES(matrix.outerIndexPtr()),
                        KINASE_INDICES(matrix.innerIndexPtr()), matrix.valuePtr(), count());
  }

private:
  template <class Vector>
  static const double *elements_of(const Vector &x, std::size_t size, const char *what) {
    detail::expect_size(std::size_t(std::size(x)), size, what);
    detail::expect_no_gaps(x, what);
    return std::data(x);
  }

  /// Nothing is resized if anything does not fit.
  template <class First, class Second, class Values>
  void fit_all(First &first, std::size_t size, const char *name, Second &second, const char *other,
               Values &values) const {
    for (bool resizes : {false, true}) {
      fit(first, size, name, resizes);
      fit(second, count(), other, resizes);
      fit(values, count(), "the argument 'values'", resizes);
    }
  }

  template <class Vector>
  static void fit(Vector &x, std::size_t size, const char *what, bool resizes) {
    detail::expect_no_gaps(x, what);
    if constexpr (detail::has<detail::resizable, Vector> && !detail::is_view<Vector>)
      resizes ? void(x.resize(size)) : void();
    else
      detail::expect_size(std::min(std::size_t(std::size(x)), size), size, what);
  }

  std::shared_ptr<void> data;
  std::unique_ptr<kinase_sparse, void (*)(kinase_sparse *)> handle;
  std::size_t height, length, outputs;
  bool has_changed = false;
};

namespace detail {

/// The requests of a matrix. `Model` has the functions, and names the `containers` that they work
/// in.
template <class Model> struct sparse_requests {
  using containers = typename Model::containers;

  struct state {
    Model model;
    containers own, shadows[KINASE_WIDE];
  };

  static void call(const double *__restrict x, double *__restrict y, containers *kept,
                   const kinase_sparse_context *context) {
    static_cast<state *>(context->data)->model.call(x, y, *kept, *context);
  }

  template <int Width, bool IsReverse = false, class... Markers>
  [[gnu::always_inline]] static void request(const kinase_sparse_pass *p, Markers... markers) {
    state &s = *static_cast<state *>(p->context->data);
    __builtin_assume(p->x != p->dx);
    __builtin_assume(p->y != p->dy);
    constexpr auto *entry = IsReverse ? __enzyme_autodiff_sparse : __enzyme_fwddiff_sparse;
    entry(reinterpret_cast<void *>(call), &::enzyme_width, Width, markers..., &::enzyme_dupv,
          p->dx_stride, p->x, p->dx, &::enzyme_dupv, p->dy_stride, p->y, p->dy, &::enzyme_dupv,
          sizeof(containers), &s.own, s.shadows, &::enzyme_const, p->context);
  }

  static void wide(const kinase_sparse_pass *p) { request<KINASE_WIDE>(p); }
  static void narrow(const kinase_sparse_pass *p) { request<KINASE_NARROW>(p); }

  static void trace(const kinase_sparse_pass *p) {
    std::unique_ptr<void, void (*)(void *)> sets(p->sets,
                                                 [](void *) { kinase_sparse_use_sets(nullptr); });
    kinase_sparse_use_sets(sets.get());
    request<1>(p, &::enzyme_trace);
  }

  /// What tangents have left in the shadows would be seeds.
  static void reverse(const kinase_sparse_pass *p) {
    for (containers &shadow : static_cast<state *>(p->context->data)->shadows)
      Model::clear(shadow);
    request<KINASE_REVERSE_WIDTH, true>(p);
  }

  template <bool HasReverse> static sparse_matrix make(Model model, std::size_t m, std::size_t n) {
    constexpr auto reverse_if_any = [] {
      if constexpr (HasReverse)
        return reverse;
      else
        return nullptr;
    };
    static const kinase_sparse_function function = {wide, narrow, trace, reverse_if_any(),
                                                    Model::is_hessian};
    std::shared_ptr<state> s(new state{std::move(model), {}, {}});
    sparse_matrix matrix(function, m, n, s);
    Model::fit(s->own, n, m);
    for (containers &shadow : s->shadows)
      Model::fit(shadow, n, m);
    return matrix;
  }
};

template <class F, class Vector> struct jacobian_model {
  using function = vector_function<F, Vector, false>;
  static_assert(function::is_valid,
                "kinase: the function has to take a vector, and to write a second one, by "
                "reference, or return it; bind other arguments in a lambda");
  using containers = typename function::containers;
  static constexpr bool is_hessian = false;

  static void fit(containers &kept, std::size_t n, std::size_t m) {
    function::fit_all(kept, n, m);
    clear(kept);
  }
  static void clear(containers &kept) { function::clear(kept); }

  void call(const double *x, double *y, containers &kept, const kinase_sparse_context &c) {
    function::call(f, x, c.inputs, y, c.outputs, kept);
  }

  F f;
};

struct no_constraints {
  void operator()(const double *, double *) const {}
};

template <class F, class G, class Vector> struct hessian_model {
  using objective = vector_function<F, Vector, true>;
  using constraints = vector_function<G, Vector, false>;
  static_assert(objective::is_valid,
                "kinase: the objective has to take a vector and return a float; "
                "bind other arguments in a lambda");
  static_assert(constraints::is_valid,
                "kinase: the constraints have to take a vector, and to write a second one, by "
                "reference, or return it; bind other arguments in a lambda");
  struct primals {
    typename objective::containers first;
    typename constraints::containers second;
  };
  struct containers {
    primals own, adjoints;
  };
  static constexpr bool is_hessian = true;

  static void fit(containers &kept, std::size_t n, std::size_t m) {
    for (primals *each : {&kept.own, &kept.adjoints}) {
      objective::fit_all(each->first, n, 1);
      constraints::fit_all(each->second, n, m);
      objective::clear(each->first);
      constraints::clear(each->second);
    }
  }

  static void terms(const double *__restrict x, double *__restrict y, primals *kept,
                    hessian_model *self, const kinase_sparse_context *c) {
    objective::call(self->f, x, c->inputs, y, 1, kept->first);
    constraints::call(self->g, x, c->inputs, y + 1, c->outputs - 1, kept->second);
  }

  void call(const double *x, double *y, containers &kept, const kinase_sparse_context &c) {
    double *values = y + c.inputs, *seeds = values + c.outputs;
    copy_elements(c.weights, c.outputs, seeds);
    __enzyme_autodiff_sparse(reinterpret_cast<void *>(terms), x, y, values, seeds, &kept.own,
                             &kept.adjoints, &::enzyme_const, this, &::enzyme_const, &c);
  }

  F f;
  G g;
};

} // namespace detail

/// The Jacobian of `f`, which has `outputs` results for a vector of the size of `x`. The matrix
/// keeps a copy of `f`. Its pattern is found when it is first evaluated.
template <class F, class Vector>
sparse_matrix sparse_jacobian(F f, const Vector &x, std::size_t outputs) {
  using model = detail::jacobian_model<F, Vector>;
  return detail::sparse_requests<model>::template make<true>({std::move(f)}, outputs, std::size(x));
}

/// The same with as many results as inputs.
template <class F, class Vector> sparse_matrix sparse_jacobian(F f, const Vector &x) {
  return kinase::sparse_jacobian(std::move(f), x, std::size(x));
}

/// The same for a function that has no derivative in reverse mode. It compiles faster too.
template <class F, class Vector>
sparse_matrix sparse_forward_jacobian(F f, const Vector &x, std::size_t outputs) {
  using model = detail::jacobian_model<F, Vector>;
  return detail::sparse_requests<model>::template make<false>({std::move(f)}, outputs,
                                                              std::size(x));
}

/// The Hessian of the Lagrangian of an objective and of `count` constraints.
template <class F, class G, class Vector>
sparse_matrix sparse_hessian(F objective, G constraints, const Vector &x, std::size_t count) {
  using model = detail::hessian_model<F, G, Vector>;
  return detail::sparse_requests<model>::template make<false>(
      {std::move(objective), std::move(constraints)}, count, std::size(x));
}

template <class F, class Vector> sparse_matrix sparse_hessian(F objective, const Vector &x) {
  return kinase::sparse_hessian(std::move(objective), detail::no_constraints(), x, 0);
}

} // namespace kinase

#endif
