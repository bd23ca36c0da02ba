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

// The work array is a member of a class, which smooths in place and shrinks it.
class Smoother {
public:
  explicit Smoother(int n) : curve(n) {}

  double roughnessOf(const double *x, int n) {
    curve.resize(n);
    for (int i = 0; i < n; i++)
      curve[i] = x[i] * x[i];
    for (int pass = 0; pass < passes; pass++) {
      for (size_t i = 0; i + 1 < curve.size(); i++)
        curve[i] = 0.5 * (curve[i] + curve[i + 1]);
      curve.pop_back();
    }
    double sum = 0;
    for (double value : curve)
      sum += value * value;
    return sum;
  }

private:
  std::vector<double> curve;
};

double totalRoughness(const double *x, Smoother &smoother, int curves, int n) {
  double sum = 0;
  for (int curve = 0; curve < curves; curve++)
    sum += smoother.roughnessOf(x + curve * n, n);
  return sum;
}

struct WithMember : Scratch {
  Smoother smoother{n}, dSmoother{n};

  double primal() { return totalRoughness(x.data(), smoother, curves, n); }

  void automatic() {
    __enzyme_autodiff((void *)totalRoughness, enzyme_dup, x.data(), gradient.data(), enzyme_dup,
                      &smoother, &dSmoother, enzyme_const, curves, enzyme_const, n);
  }
};

BENCH_STYLE("member", WithMember);

} // namespace BENCH_NAMESPACE
