// Derivatives by the fields of polymorphic objects that the caller builds, with shadows of the same types.
#include "check.h"
#include <cmath>
#include <memory>
#include <vector>

struct Material {
  explicit Material(double modulus) : modulus(modulus) {}
  virtual ~Material() = default;
  virtual double stress(double strain) const { return modulus * strain; }
  double modulus;
};

struct Plastic : Material {
  Plastic(double modulus, double yield) : Material(modulus), yield(yield) {}
  double stress(double strain) const override {
    return yield * std::tanh(Material::stress(strain) / yield);
  }
  double yield;
};

struct Laminate {
  Laminate(double elastic, double plastic, double yield) {
    layers.push_back(std::make_unique<Material>(elastic));
    layers.push_back(std::make_unique<Plastic>(plastic, yield));
  }
  double &parameter(int i) {
    return i < 2 ? layers[i]->modulus : static_cast<Plastic &>(*layers[1]).yield;
  }
  std::vector<std::unique_ptr<Material>> layers;
};

double work(const Laminate &laminate, double strain) {
  double total = 0;
  for (int step = 1; step <= 4; ++step)
    for (const auto &layer : laminate.layers)
      total += layer->stress(strain * step / 4) * strain / 4;
  return total;
}

int main() {
  Laminate laminate(2, 5, 1.5), gradient(0, 0, 0);
  double strain = 0.4;
  double by_strain =
      __enzyme_autodiff<double>((void *)work, enzyme_dup, &laminate, &gradient, enzyme_out, strain);
  CHECK_FD(by_strain, work(laminate, strain), strain);
  for (int i = 0; i < 3; ++i) {
    Laminate direction(i == 0, i == 1, i == 2);
    double slope = __enzyme_fwddiff<double>((void *)work, enzyme_dup, &laminate, &direction,
                                            enzyme_const, strain);
    CHECK_FD(gradient.parameter(i), work(laminate, strain), laminate.parameter(i));
    CHECK_FD(slope, work(laminate, strain), laminate.parameter(i));
  }
  return check_done();
}
