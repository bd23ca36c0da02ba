// The work array is an argument, with a shadow that is given by hand.
#include "scratch.h"

namespace BENCH_NAMESPACE {

struct ShadowedScratch : Scratch {
  std::vector<double> shadow = std::vector<double>(work.size());

  void automatic() {
    __enzyme_autodiff((void *)roughness, enzyme_dup, x.data(), gradient.data(), enzyme_dup,
                      work.data(), shadow.data(), enzyme_const, curves, enzyme_const, n);
  }
};

BENCH_WORKLOAD(ShadowedScratch);

} // namespace BENCH_NAMESPACE
