// Views in other containers, and the reducers and algorithms that are built on views.
// FLAGS: -isystem /usr/include/trilinos -ltrilinos_kokkoscore
// SLOW: Kokkos's algorithms
#include "views.h"

#include <Kokkos_DualView.hpp>
#include <Kokkos_ScatterView.hpp>
#include <Kokkos_Sort.hpp>
#include <algorithm>
#include <stdexcept>
#include <vector>

double listed(const Vector &x) {
  std::vector<Vector> all;
  for (int k = 0; k < 3; k++) {
    Kokkos::deep_copy(all.emplace_back("copy", 7), x);
    all[k](k) *= x(k);
  }
  std::swap(all[0], all[2]);
  return sum_of_sines(all[0]) * sum_of_sines(all[1]);
}

double scattered(const Vector &x) {
  Kokkos::DualView<double *> bins("bins", 3);
  auto on_device = bins.view_device();
  auto sums = Kokkos::Experimental::create_scatter_view(on_device);
  Kokkos::parallel_for(7, KOKKOS_LAMBDA(int i) { sums.access()(i % 3) += x(i) * x(i); });
  Kokkos::Experimental::contribute(on_device, sums);
  bins.modify_device();
  bins.sync_host();
  return sum_of_sines(bins.view_host());
}

double sorted(const Vector &x) {
  Vector y("y", 7);
  Kokkos::deep_copy(y, x);
  Kokkos::sort(y);
  return sum_of_sines(y);
}

double located(const Vector &x) {
  using Least = Kokkos::MinLoc<double, int>;
  using Complex = Kokkos::complex<double>;
  Least::value_type least;
  Kokkos::parallel_reduce(
      Kokkos::RangePolicy<Kokkos::Schedule<Kokkos::Dynamic>>(0, 7),
      KOKKOS_LAMBDA(int i, Least::value_type &best) {
        if (x(i) < best.val) {
          best.val = x(i);
          best.loc = i;
        }
      },
      Least(least));
  Complex wave;
  Kokkos::parallel_reduce(
      7, KOKKOS_LAMBDA(int i, Complex &sum) { sum += Kokkos::exp(Complex(x(i), x(0))); }, wave);
  return least.val * least.loc * wave.imag();
}

double unwound(const Vector &x) {
  double result = 0;
  try {
    Vector product("product", 1);
    product(0) = x(1) * x(2);
    result = product(0);
    throw std::runtime_error("enough");
  } catch (const std::runtime_error &) {
    return result * x(3);
  }
}

double with_static_work(const Vector &x) {
  static Vector *work = new Vector("work", 7);
  std::transform(x.data(), x.data() + 7, work->data(), [&](double each) { return each * x(0); });
  return sum_of_sines(*work);
}

int main() {
  Kokkos::ScopeGuard guard;
  check_both_modes<listed>();
  check_both_modes<scattered>();
  check_both_modes<sorted>();
  check_both_modes<located>();
  check_both_modes<unwound>();
  check_both_modes<with_static_work>();
  return check_done();
}
