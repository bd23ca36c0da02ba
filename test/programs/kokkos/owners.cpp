// A function assigns the views of the caller's objects. Shadow views own what they are given.
// FLAGS: -isystem /usr/include/trilinos -ltrilinos_kokkoscore
#include "views.h"

using Indices = Kokkos::View<int *>;

struct Solver {
  Vector input, work;
  Indices order;
};

double solve(Solver &s, const Vector &x, const Indices &order) {
  s.input = x;
  s.order = order;
  s.work = Vector("work", order.extent(0));
  Solver captured = s;
  Kokkos::parallel_for(
      order.extent(0), KOKKOS_LAMBDA(int i) {
        captured.work(i) += captured.input(captured.order(i)) * captured.input(i);
      });
  return sum_of_sines(s.work);
}

static void check_counts(const Vector &x, const Vector &dx, const Indices &order, int solvers) {
  CHECK_EQ(x.use_count(), 1 + solvers);
  CHECK_EQ(dx.use_count(), 1 + solvers);
  CHECK_EQ(order.use_count(), 1 + 2 * solvers);
}

static void check_solver(const Indices &order) {
  Vector x = samples(5), dx("dx", 5);
  {
    Solver s, ds;
    auto reverse = [&] {
      __enzyme_autodiff((void *)solve, enzyme_dup, &s, &ds, enzyme_dup, &x, &dx, enzyme_const,
                        &order);
    };
    reverse();
    reverse();
    for (int i = 0; i < 5; i++)
      CHECK_FD(dx(i) / 2, solve(s, x, order), x(i));
    check_no_leak(reverse);
    check_counts(x, dx, order, 1);

    Kokkos::deep_copy(dx, 0);
    dx(3) = 1;
    auto forward = [&] {
      return __enzyme_fwddiff<double>((void *)solve, enzyme_dup, &s, &ds, enzyme_dup, &x, &dx,
                                      enzyme_const, &order);
    };
    check_no_leak(forward);
    CHECK_FD(forward(), solve(s, x, order), x(3));
    CHECK_EQ(ds.work(3), x(order(3)));
    CHECK_EQ(ds.work.use_count(), 1);
    check_counts(x, dx, order, 1);
  }
  check_counts(x, dx, order, 0);
}

/// The work view has no shadow, and is replaced by each call.
double with_kept_work(const Vector &x) {
  static Vector *work = new Vector;
  *work = Vector("work", x.extent(0));
  for (int i = 0; i < x.extent_int(0); i++)
    (*work)(i) = x(i) * x(0);
  return sum_of_sines(*work);
}

void scale(Matrix a, Kokkos::View<const float *> factors, Vector out) {
  Kokkos::parallel_for(
      out.extent(0), KOKKOS_LAMBDA(int i) {
        auto row = Kokkos::subview(a, i, Kokkos::ALL);
        out(i) = row(0) * row(1) * factors(i);
      });
}

static void check_arguments_by_value() {
  double elements[] = {1, 2, 3, 4};
  Matrix a(elements, 2, 2), da("da", 2, 2);
  Kokkos::View<float *> f("f", 2), df("df", 2);
  Vector out("out", 2), seeds("seeds", 2);
  f(1) = 5;
  seeds(1) = 2;
  __enzyme_autodiff((void *)scale, enzyme_dup, a, da, enzyme_dup, f, df, enzyme_dup, out, seeds);
  CHECK_EQ(da(1, 0), 2 * a(1, 1) * 5);
  CHECK_EQ(df(1), 2 * a(1, 0) * a(1, 1));
  CHECK_EQ(seeds(1), 0);
  CHECK_EQ(da.use_count() + df.use_count() + seeds.use_count(), 3);
}

int main() {
  Kokkos::ScopeGuard guard;
  Indices order("order", 4);
  for (int i = 0; i < 4; i++)
    order(i) = (2 * i + 1) % 5;
  check_solver(order);
  check_both_modes<with_kept_work>();
  check_arguments_by_value();
  return check_done();
}
