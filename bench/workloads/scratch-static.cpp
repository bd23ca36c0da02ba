// The work array is a static vector, whose shadow is borrowed.
#include "scratch.h"

namespace BENCH_NAMESPACE {

double withStaticScratch(const double *x, int curves, int n) {
  static std::vector<double> work;
  work.resize(2 * n);
  return roughness(x, work.data(), curves, n);
}

struct StaticScratch : Scratch {
  void automatic() {
    __enzyme_autodiff((void *)withStaticScratch, enzyme_dup, x.data(), gradient.data(),
                      enzyme_const, curves, enzyme_const, n);
  }
};

BENCH_WORKLOAD(StaticScratch);

} // namespace BENCH_NAMESPACE
