// The Jacobian of bundle adjustment by its 15 columns: in 15 passes of forward mode, or in two at
// width 8. Each pass is a call, whose directions are data: the rows of a matrix, or overlapping
// windows on one array with a single 1, in which the lanes of each tangent are adjacent.
//
// VARIANT: width-8 -DWIDTH=8
// VARIANT: width-8-windows -DWIDTH=8 -DSTEP=1
#include "base.h"

#include "workloads/bundle-adjustment.cpp"

#ifndef WIDTH
#define WIDTH 1
#endif

extern "C" int enzyme_width, enzyme_dupv, enzyme_dupnoneedv;

namespace BENCH_NAMESPACE {

// The doubles from one direction to the next.
#ifndef STEP
#define STEP RowSize
#endif

[[gnu::noinline]] inline void pushForward(const double *camera, const double *point,
                                          const double *weight, const double *feature,
                                          const double *directions, double (*columns)[2]) {
  constexpr size_t stride = STEP * sizeof(double);
  double error[2];
  __enzyme_fwddiff((void *)reproject, enzyme_width, WIDTH, enzyme_dupv, stride, camera, directions,
                   enzyme_dupv, stride, point, directions + Point, enzyme_dupv, stride, weight,
                   directions + Weight, enzyme_const, feature, enzyme_dupnoneedv, sizeof *columns,
                   error, columns);
}

struct ByColumns : BundleAdjustment {
  static constexpr int last = RowSize - 1;
  double directions[(RowSize + WIDTH) * STEP + RowSize] = {};

  // The directions run from the last column to the first.
  ByColumns() {
    for (int k = 0; k < RowSize; k++)
      directions[k * STEP + last - k] = bench::opaque(1.0);
  }

  void automatic() {
    for (int i = 0; i < n; i++) {
      const double *ownCamera = camera(i);
      double columns[RowSize + WIDTH][2];
      for (int k = 0; k < RowSize; k += WIDTH)
        pushForward(ownCamera, point(i), &weights[i], &features[2 * i], directions + k * STEP,
                    columns + k);
      for (int row = 0; row < 2; row++)
        for (int k = 0; k < RowSize; k++)
          gradient[(2 * i + row) * RowSize + last - k] += columns[k][row];
    }
  }
};

BENCH_DERIVED(ByColumns);

} // namespace BENCH_NAMESPACE
