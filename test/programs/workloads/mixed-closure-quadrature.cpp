// A quadrature whose integrand is a closure over a constant model and an active
// voltage, so that pointers of both kinds are stored in one active object.
#include "check.h"
#include <cstring>
#include <vector>

struct Model {
  double prefactor, reorganisation;
  std::vector<double> density;
};

struct NoOptions {};

struct Integrand {
  const Model *model;
  const double *voltage;

  __attribute__((noinline)) double operator()(int node, double energy) const {
    double gap = model->reorganisation - *voltage + energy;
    return model->prefactor * model->density[node] * exp(-gap * gap / (4 * model->reorganisation)) /
           (1 + exp(-energy));
  }
};

__attribute__((noinline)) static double integrate(const Integrand &f, int nodes) {
  double sum = 0;
  for (int i = 0; i < nodes; i++)
    sum += f(i, -2.0 + 4.0 * (i + 0.5) / nodes) * 4.0 / nodes;
  return sum;
}

double rate(double voltage, const Model *model, NoOptions) {
  return integrate(Integrand{model, &voltage}, model->density.size());
}

int main() {
  Model model{12.0, 0.3, std::vector<double>(200)};
  for (int i = 0; i < 200; i++)
    model.density[i] = 1.2 + sin(0.05 * i);
  const Model before = model;
  double voltage = 0.2;

  double forward =
      __enzyme_fwddiff<double>((void *)rate, enzyme_dup, voltage, 1.0, enzyme_const, &model);
  double reverse =
      __enzyme_autodiff<double>((void *)rate, enzyme_out, voltage, enzyme_const, &model);
  double flagged = __enzyme_autodiff<double>((void *)rate, enzyme_runtime_activity, enzyme_out,
                                             voltage, enzyme_const, &model);

  CHECK_FD(forward, rate(voltage, &before, {}), voltage);
  CHECK_FD(reverse, rate(voltage, &before, {}), voltage);
  CHECK_FD(flagged, rate(voltage, &before, {}), voltage);
  CHECK_EQ(model.prefactor, before.prefactor);
  CHECK_EQ(model.reorganisation, before.reorganisation);
  CHECK_EQ(model.density == before.density, 1);
  return check_done();
}
