// A nest that was optimised first gets the plan that its source would, also where -O3 has
// unswitched it.
//
// DEFINE: %{emit} = clang -I%root/include -gline-tables-only -fno-math-errno -S -emit-llvm %s -o -
// DEFINE: %{plan} = %opt -passes='print<kinase-plan>' -disable-output 2>&1 | FileCheck %s
// RUN: %{emit} -O2 | %{plan}
// RUN: %{emit} -O3 -march=haswell | %{plan}
#include <cmath>
#include <kinase/kinase.h>
#include <vector>

double likelihood(const double *centres, const double *points, int count, int bells, int size) {
  std::vector<double> gap(size), score(bells);
  double total = 0;
  // CHECK: loop at {{.*}}restored-plan.cpp:[[#@LINE+3]]:
  // CHECK-DAG: {{^}}  early{{.*}}: each iteration of this reduction is reversed as soon as
  // CHECK-DAG: {{^}}  batch{{.*}}: the iterations of this reduction run {{[0-9]+}} at a time
  for (int p = 0; p < count; p++) {
    // CHECK: loop at {{.*}}restored-plan.cpp:[[#@LINE+1]]:
    for (int b = 0; b < bells; b++) {
      for (int i = 0; i < size; i++)
        gap[i] = points[p * size + i] - centres[b * size + i];
      double distance = 0;
      for (int i = 0; i < size; i++)
        distance += gap[i] * gap[i];
      score[b] = -0.5 * distance;
    }
    double density = 0;
    for (int b = 0; b < bells; b++)
      density += std::exp(score[b]);
    total += std::log(density);
  }
  return total;
}

void gradient(const double *centres, double *slopes, const double *points, int count, int bells,
              int size) {
  __enzyme_autodiff((void *)likelihood, centres, slopes, enzyme_const, points, count, bells, size);
}
