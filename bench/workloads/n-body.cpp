// The gradient of the N-body energy by the positions.
#include "n-body.h"

namespace BENCH_NAMESPACE {

struct NBody : Bodies {
  std::vector<double> gradient = std::vector<double>(positions.size());

  void reference() {
    forEachReferenceSlope([&](long at, double slope) { gradient[at] += slope; });
  }

  void automatic() {
    __enzyme_autodiff((void *)energy, enzyme_dup, positions.data(), gradient.data(), enzyme_const,
                      masses.data(), enzyme_const, n);
  }
};

BENCH_WORKLOAD(NBody);

} // namespace BENCH_NAMESPACE
