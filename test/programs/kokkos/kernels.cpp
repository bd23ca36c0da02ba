// Loops, reductions and scans over ranges of one and two dimensions, and atomic sums.
// FLAGS: -isystem /usr/include/trilinos -ltrilinos_kokkoscore
#include "views.h"

#if KOKKOS_VERSION < 30700
namespace math = Kokkos::Experimental;
#else
namespace math = Kokkos;
#endif

using Tiles = Kokkos::MDRangePolicy<Kokkos::Rank<2>>;

double reductions(const Vector &x) {
  int n = x.extent_int(0), positive = 0;
  double sum = 0, least = 0;
  Kokkos::View<double> most("most");
  Kokkos::parallel_reduce(n, KOKKOS_LAMBDA(int i, double &s) { s += exp(x(i)) * i; }, sum);
  Kokkos::parallel_reduce(n, KOKKOS_LAMBDA(int i, int &s) { s += x(i) > 0; }, positive);
  Kokkos::parallel_reduce(
      n, KOKKOS_LAMBDA(int i, double &m) { m = fmin(m, x(i)); }, Kokkos::Min<double>(least));
  Kokkos::parallel_reduce(
      n, KOKKOS_LAMBDA(int i, double &m) { m = x(i) > m ? x(i) : m; },
      Kokkos::Max<double, Vector::memory_space>(most));
  return sum * least + positive * most() * most();
}

double scans(const Vector &x) {
  Vector before("before", x.extent(0));
  double total = 0;
  Kokkos::parallel_scan(
      x.extent(0),
      KOKKOS_LAMBDA(int i, double &sum, bool is_final) {
        if (is_final)
          before(i) = sum;
        sum += x(i) * x(i);
      },
      total);
  return total * sum_of_sines(before);
}

double tiles(const Vector &x) {
  Matrix outer("outer", 5, 7);
  Kokkos::parallel_for(
      Tiles({0, 0}, {5, 7}, {2, 3}),
      KOKKOS_LAMBDA(int i, int j) { outer(i, j) = x(i) * cos(x(j)); });
  auto column = Kokkos::subview(outer, Kokkos::ALL, 2);
  Kokkos::View<double> norm("norm");
  Kokkos::parallel_reduce(
      Tiles({0, 1}, {5, 7}),
      KOKKOS_LAMBDA(int i, int j, double &s) { s += outer(i, j) * column(i); }, norm);
  return norm();
}

double scatters(const Vector &x) {
  Vector bins("bins", 3);
  Kokkos::View<double *, Kokkos::MemoryTraits<Kokkos::Atomic>> shared = bins;
  Kokkos::parallel_for(
      x.extent(0), KOKKOS_LAMBDA(int i) {
        Kokkos::atomic_add(&bins(i % 3), math::exp(x(i)));
        shared(i % 2) -= math::hypot(x(i), x(0));
      });
  return sum_of_sines(bins);
}

int main() {
  Kokkos::ScopeGuard guard;
  check_both_modes<reductions>();
  check_both_modes<scans>();
  check_both_modes<tiles>();
  check_both_modes<scatters>();
  return check_done();
}
