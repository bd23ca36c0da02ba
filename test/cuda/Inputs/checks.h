// The checks that all tests of kernels count.
#ifndef KINASE_TEST_CHECKS_H
#define KINASE_TEST_CHECKS_H

#include "device.h"

#include <initializer_list>

constexpr unsigned blocks(int n, int block) { return (n + block - 1) / block; }

inline int failures = 0, nonzero_checks = 0;

inline double magnitude(double x) { return x < 0 ? -x : x; }

inline void expect(double got, double want, double tolerance, const char *what, int i) {
  nonzero_checks += want != 0;
  if (!(magnitude(got - want) <= tolerance * (1 + magnitude(want))) && failures++ < 10)
    printf("%s[%d] is %.10g, expected %.10g\n", what, i, got, want);
}

inline void wait_for_kernel() {
  if (cudaGetLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess)
    failures += printf("a kernel failed\n") != 0;
}

inline int check_done() {
  if (failures || !nonzero_checks)
    return 1;
  printf("checks passed\n");
  return 0;
}

/// Numbers between 0.25 and 1.25 that a float holds exactly.
inline auto samples(unsigned stream) {
  return [=](int i) { return 0.25 + ((i + 1U) * (i + stream) * 2654435761U >> 20) / 4096.0; };
}

#endif
