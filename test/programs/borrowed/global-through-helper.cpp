// A global reaches a request through the parameters of helpers, and is read by its name too.
#include "check.h"
#include <cstdlib>
#include <vector>

double rates[2] = {2, 3};
std::vector<double> weights{2, 3};
struct Model {
  double mass, drag;
} model = {2, 3};

static double ofRates(const double *p) { return p[0] * rates[0] + rates[1]; }
static double ofWeights(const std::vector<double> &p) { return p[0] * weights[0] + weights[1]; }
static double ofModel(const Model *p) { return p->drag * model.mass * model.drag; }

static void gradientOfRates(double *p, double *dp) { __enzyme_autodiff((void *)ofRates, p, dp); }
void throughTwo(double *p, double *dp) { gradientOfRates(p, dp); }

static double slopeOfWeights(std::vector<double> &p, std::vector<double> &dp) {
  return __enzyme_fwddiff<double>((void *)ofWeights, &p, &dp);
}

int main() {
  double gradient[2] = {}, others[2] = {5, 7};
  throughTwo(rates, gradient);
  CHECK_EQ(10 * gradient[0] + gradient[1], 41);
  throughTwo(others, gradient);
  CHECK_EQ(10 * gradient[0] + gradient[1], 61);

  std::vector<double> direction{1, 10};
  CHECK_EQ(slopeOfWeights(weights, direction), 14);

  std::vector<Model> shadow(1);
  __enzyme_autodiff((void *)ofModel, &model, shadow.data());
  CHECK_EQ(shadow[0].mass, 9);
  CHECK_EQ(shadow[0].drag, 12);
  return check_done();
}
