// The rate at which the N-body energy changes as the bodies move, by forward mode.
#include "n-body.h"

namespace BENCH_NAMESPACE {

struct NBodyTangent : Bodies {
  std::vector<double> velocities = bench::uniform(positions.size(), -1, 1, 3);
  std::vector<double> gradient = {0};

  void reference() {
    double rate = 0;
    forEachReferenceSlope([&](long at, double slope) { rate += slope * velocities[at]; });
    gradient[0] += rate;
  }

  void automatic() {
    gradient[0] +=
        __enzyme_fwddiff<double>((void *)energy, enzyme_dup, positions.data(), velocities.data(),
                                 enzyme_const, masses.data(), enzyme_const, n);
  }
};

BENCH_WORKLOAD(NBodyTangent);

} // namespace BENCH_NAMESPACE
