// What the tests of Kokkos share. They use its default execution space.
#ifndef KINASE_TEST_VIEWS_H
#define KINASE_TEST_VIEWS_H

#include "check.h"

#include <Kokkos_Core.hpp>
#include <malloc.h>

using Vector = Kokkos::View<double *>;
using Matrix = Kokkos::View<double **>;

inline Vector samples(int n) {
  Vector x("x", n);
  for (int i = 0; i < n; i++)
    x(i) = 0.3 + sin(1.7 * i + 0.4);
  return x;
}

inline double sum_of_sines(const Vector &x) {
  double sum = 0;
  for (size_t i = 0; i < x.extent(0); i++)
    sum += sin(x(i) + i);
  return sum;
}

inline long bytes_in_use() { return static_cast<long>(mallinfo2().uordblks); }

/// Checks that a request leaves no memory behind, once the caches are warm.
template <class Request> void check_no_leak(Request request) {
  for (int warm = 0; warm < 20; warm++)
    request();
  long before = bytes_in_use();
  for (int round = 0; round < 200; round++)
    request();
  CHECK_EQ(bytes_in_use() - before > 4096, false);
}

/// Checks both modes against finite differences, and that they keep all counts of references.
template <double (*F)(const Vector &)> void check_both_modes(int n = 7) {
  Vector x = samples(n), gradient("gradient", n), direction("direction", n);
  auto reverse = [&] { __enzyme_autodiff((void *)F, enzyme_dup, &x, &gradient); };
  auto forward = [&] { return __enzyme_fwddiff<double>((void *)F, enzyme_dup, &x, &direction); };
  reverse();
  for (int i = 0; i < n; i++) {
    CHECK_FD(gradient(i), F(x), x(i));
    direction(i) = 1;
    CHECK_NEAR(forward(), gradient(i), 1e-10);
    direction(i) = 0;
  }
  check_no_leak(reverse);
  check_no_leak(forward);
  CHECK_EQ(x.use_count(), 1);
  CHECK_EQ(gradient.use_count(), 1);
  CHECK_EQ(direction.use_count(), 1);
}

#endif
