// Launches each workload's primal, reference gradient and generated gradient, and checks that the
// two gradients agree. With -DREPETITIONS it uses sizes that fill a GPU, and times the launches.
#include "references.h"
#include "timing.h"

template <class Case, class T>
__global__ void reference(const T *a, T *da, const T *b, T *db, T *y, T *dy, const int *index,
                          int n) {
  adjoint(Case(), a, da, b, db, y, dy, index, n);
}

template <template <class> class Workload> void measure(const char *name, int small, int large) {
  using Case = Workload<float>;
  int n = on_gpu ? large : small;
  Shape s = Case::shape(n);
  Buffers<float> got(s, n), want(s, n);
  auto run = [&](auto kernel, Buffers<float> &m) {
    kernel<<<s.grid, s.block>>>(m.a, m.da, m.b, m.db, m.y, m.dy, m.index, n);
  };
  auto run_primal = [&] {
    primal<Case, float><<<s.grid, s.block>>>(got.a, got.b, got.y, got.index, n);
  };
  auto run_reference = [&] { run(reference<Case, float>, want); };
  auto run_gradient = [&] { run(gradient<Case, float>, got); };
  run_primal();
  run_reference();
  run_gradient();
  wait_for_kernel();
  for (int i = 0; i < s.a; i++)
    expect(got.da[i], want.da[i], tolerance_of_sums, name, i);
  for (int i = 0; i < s.b; i++)
    expect(got.db[i], want.db[i], tolerance_of_sums, name, i);
  report_time("primal", name, run_primal);
  report_time("reference", name, run_reference);
  report_time("gradient", name, run_gradient);
}

#define MEASURE(Workload, small, large) measure<Workload>(#Workload, small, large)

int main() {
  cudaDeviceSetLimit(cudaLimitMallocHeapSize, size_t(1) << 31);
  MEASURE(Elementwise, 1024, 1 << 24);
  MEASURE(Gather, 1024, 1 << 24);
  MEASURE(SharedScalar, 1024, 1 << 22);
  MEASURE(Reduction, 1024, 1 << 24);
  MEASURE(MatrixProduct, 48, 1024);
  MEASURE(Stencil, 1008, 56 << 16);
  MEASURE(NBody, 128, 8192);
  MEASURE(LatticeBoltzmann, 32, 1024);
  MEASURE(TableLookup, 1024, 1 << 14);
  return check_done();
}
