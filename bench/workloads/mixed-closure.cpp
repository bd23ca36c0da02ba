// A quadrature whose integrand is a closure over a constant model and an active voltage, so that
// pointers of both kinds are stored in one object.
#include "harness/workload.h"

#include <cmath>
#include <functional>

namespace BENCH_NAMESPACE {

struct Model {
  double prefactor, reorganisation;
  std::vector<double> density;
};

struct Integrand {
  const Model *model;
  const double *voltage;

  [[gnu::noinline]] double operator()(int node, double energy) const {
    double gap = model->reorganisation - *voltage + energy;
    return model->prefactor * model->density[node] *
           std::exp(-gap * gap / (4 * model->reorganisation)) / (1 + std::exp(-energy));
  }
};

[[gnu::noinline]] double integrate(const Integrand &f, int nodes) {
  double sum = 0;
  for (int i = 0; i < nodes; i++)
    sum += f(i, -2.0 + 4.0 * (i + 0.5) / nodes) * 4.0 / nodes;
  return sum;
}

double rate(double voltage, const Model *model) {
  return integrate(Integrand{model, &voltage}, model->density.size());
}

// One pass with the invariants hoisted. It evaluates the primal's two exponentials per node: a
// recurrence along the grid would be another quadrature, with other rounding errors.
double referenceGradient(double voltage, const Model &model) {
  int nodes = model.density.size();
  const double *density = model.density.data();
  double width = 4.0 / nodes, offset = model.reorganisation - voltage;
  double sharpness = 0.25 / model.reorganisation, sum = 0;
  for (int i = 0; i < nodes; i++) {
#pragma clang fp reassociate(on)
    double energy = width * (i + 0.5) - 2, gap = offset + energy;
    sum += density[i] * gap * std::exp(-sharpness * gap * gap) / (1 + std::exp(-energy));
  }
  return 2 * sharpness * width * model.prefactor * sum;
}

struct MixedClosure {
  Model model{12.0, 0.3, bench::uniform(200 * bench::scale(), 0.2, 2.2, 1)};
  double voltage = bench::opaque(0.2);
  std::vector<double> gradient = {0};

  double primal() { return rate(voltage, &model); }

  void reference() { gradient[0] += referenceGradient(voltage, model); }

  // Kinase needs no enzyme_runtime_activity, but a peer may be wrong without it.
  void automatic() {
    gradient[0] += __enzyme_autodiff<double>((void *)rate, enzyme_runtime_activity, enzyme_out,
                                             voltage, enzyme_const, &model);
  }
};

BENCH_WORKLOAD(MixedClosure);

// A lambda that captures by reference, behind a `std::function`.
double midpointRule(const std::function<double(int, double)> &f, double from, double to,
                    int nodes) {
  double width = (to - from) / nodes, sum = 0;
  for (int i = 0; i < nodes; i++)
    sum += f(i, from + width * (i + 0.5));
  return sum * width;
}

double rateByLambda(double voltage, const Model &model) {
  auto integrand = [&](int node, double energy) {
    double gap = model.reorganisation - voltage + energy;
    double occupancy = 1 / (1 + std::exp(-energy));
    return model.density[node] * occupancy * std::exp(-gap * gap / (4 * model.reorganisation));
  };
  return model.prefactor * midpointRule(integrand, -2, 2, model.density.size());
}

struct WithLambda : MixedClosure {
  double primal() { return rateByLambda(voltage, model); }

  void automatic() {
    gradient[0] += __enzyme_autodiff<double>((void *)rateByLambda, enzyme_runtime_activity,
                                             enzyme_out, voltage, enzyme_const, &model);
  }
};

BENCH_STYLE("lambda", WithLambda);

} // namespace BENCH_NAMESPACE
