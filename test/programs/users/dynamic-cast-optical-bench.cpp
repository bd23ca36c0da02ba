// Optical elements from a factory, with multiple and virtual inheritance, clone, dynamic_cast and typeid.
#include "check.h"
#include <cmath>
#include <memory>
#include <string>
#include <typeinfo>
#include <vector>

struct Ray {
  double height, angle, power;
};

struct Element {
  virtual ~Element() = default;
  virtual Ray trace(Ray ray) const = 0;
  virtual std::unique_ptr<Element> clone() const = 0;
  double transmission = 1;
};

struct Tunable {
  virtual ~Tunable() = default;
  virtual void tune(double amount) = 0;
};

struct Gap : virtual Element {
  explicit Gap(double length) : length(length) {}
  Ray trace(Ray ray) const override {
    return {ray.height + length * std::tan(ray.angle), ray.angle, ray.power};
  }
  std::unique_ptr<Element> clone() const override { return std::make_unique<Gap>(*this); }
  double length;
};

struct Lens : Tunable, virtual Element {
  explicit Lens(double focus) : focus(focus) { transmission = std::exp(-0.1 / focus); }
  Ray trace(Ray ray) const override {
    return {ray.height, ray.angle - ray.height / focus, ray.power * transmission};
  }
  std::unique_ptr<Element> clone() const override { return std::make_unique<Lens>(*this); }
  void tune(double amount) override { focus *= 1 + amount; }
  double focus;
};

static std::unique_ptr<Element> make(const std::string &kind, double size) {
  if (kind == "lens")
    return std::make_unique<Lens>(size);
  return std::make_unique<Gap>(size);
}

// p: a gap, a focal length, and a correction for every lens.
double spot(const double *p) {
  std::vector<std::unique_ptr<Element>> bench;
  bench.push_back(make("gap", p[0]));
  bench.push_back(make("lens", p[1]));
  for (int i = 0; i < 3; ++i)
    bench.push_back(bench[i]->clone());

  Ray ray{0.3, 0.1, 1};
  double length = 0;
  for (auto &owned : bench) {
    Element &element = *owned;
    if (auto *tunable = dynamic_cast<Tunable *>(&element))
      tunable->tune(p[2]);
    if (typeid(element) == typeid(Gap))
      length += dynamic_cast<Gap &>(element).length;
    ray = element.trace(ray);
  }
  return ray.power * ray.height * length;
}

int main() {
  double p[] = {1.2, 2.5, 0.1}, gradient[3] = {};
  __enzyme_autodiff((void *)spot, enzyme_dup, p, gradient);
  for (int i = 0; i < 3; ++i) {
    double direction[3] = {};
    direction[i] = 1;
    double slope = __enzyme_fwddiff<double>((void *)spot, enzyme_dup, p, direction);
    CHECK_FD(gradient[i], spot(p), p[i]);
    CHECK_FD(slope, spot(p), p[i]);
  }
  return check_done();
}
