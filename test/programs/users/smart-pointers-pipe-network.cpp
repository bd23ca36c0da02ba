// A tree of pipes owned by unique_ptr, sharing a fluid through shared_ptr and weak_ptr.
// LIBCXX: O0
#include "check.h"
#include <cmath>
#include <memory>
#include <vector>

struct Fluid {
  double viscosity;
};

struct Pipe {
  double radius, length;
  std::shared_ptr<const Fluid> fluid;
  std::vector<std::unique_ptr<Pipe>> branches;

  double resistance() const {
    double own = 8 * fluid->viscosity * length / (M_PI * std::pow(radius, 4)), conductance = 0;
    for (const auto &branch : branches)
      conductance += 1 / branch->resistance();
    return branches.empty() ? own : own + 1 / conductance;
  }
};

static std::unique_ptr<Pipe> grow(double radius, double taper, std::shared_ptr<const Fluid> fluid,
                                  int depth) {
  auto pipe = std::make_unique<Pipe>();
  pipe->radius = radius;
  pipe->length = 1 + 0.5 * depth;
  for (int i = 0; i < 2 && depth > 0; ++i)
    pipe->branches.push_back(grow(radius * (taper - 0.1 * i), taper, fluid, depth - 1));
  pipe->fluid = std::move(fluid);
  return pipe;
}

// p: the trunk's radius, the taper and the viscosity.
double flow(const double *p) {
  auto fluid = std::make_shared<Fluid>(Fluid{p[2]});
  std::weak_ptr<Fluid> observer = fluid;
  auto trunk = grow(p[0], p[1], std::move(fluid), 3);

  auto rates = std::make_unique<double[]>(2);
  rates[0] = 1 / trunk->resistance();
  trunk->branches.pop_back();
  if (auto warmed = observer.lock())
    warmed->viscosity *= 0.8;
  rates[1] = 1 / trunk->resistance();
  trunk.reset();
  return observer.expired() ? rates[0] + rates[1] : 0;
}

int main() {
  double p[] = {1.4, 0.85, 0.3}, gradient[3] = {};
  __enzyme_autodiff((void *)flow, enzyme_dup, p, gradient);
  for (int i = 0; i < 3; ++i) {
    double direction[3] = {};
    direction[i] = 1;
    double slope = __enzyme_fwddiff<double>((void *)flow, enzyme_dup, p, direction);
    CHECK_FD(gradient[i], flow(p), p[i]);
    CHECK_FD(slope, flow(p), p[i]);
  }
  return check_done();
}
