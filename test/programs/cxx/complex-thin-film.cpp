// Reflectance of an absorbing coating with std::complex products, quotients, exp, sqrt and norm.
// LIBCXX: O2
#include "check.h"
#include <complex>

using Complex = std::complex<double>;
using namespace std::complex_literals;

struct Layer {
  Complex permittivity;
  double thickness;
};

double reflectance(const Layer *layers, int count, double wavelength) {
  Complex below = 1.52, r = 0;
  for (int i = count - 1; i >= 0; --i) {
    Complex index = std::sqrt(layers[i].permittivity);
    Complex fresnel = (index - below) / (index + below);
    r = (fresnel + r) / (1.0 + fresnel * r);
    r *= std::exp(4i * M_PI * index * layers[i].thickness / wavelength);
    below = index;
  }
  Complex top = (1.0 - below) / (1.0 + below);
  r = (top + r) / (1.0 + top * r);
  return std::norm(r) + 0.01 * std::arg(r) + 0.1 * std::abs(r);
}

int main() {
  Layer layers[] = {{{1.9, 0.02}, 0.10}, {{5.3, 0.30}, 0.06}, {{2.7, 0.05}, 0.08}},
        d_layers[3] = {};
  double wavelength = 0.55;
  __enzyme_autodiff((void *)reflectance, enzyme_dup, layers, d_layers, enzyme_const, 3,
                    enzyme_const, wavelength);
  for (int i = 0; i < 3; ++i) {
    double *parts = reinterpret_cast<double *>(&layers[i].permittivity);
    CHECK_FD(d_layers[i].thickness, reflectance(layers, 3, wavelength), layers[i].thickness);
    CHECK_FD(d_layers[i].permittivity.real(), reflectance(layers, 3, wavelength), parts[0]);
    CHECK_FD(d_layers[i].permittivity.imag(), reflectance(layers, 3, wavelength), parts[1]);
  }

  Layer fixed[3] = {};
  double slope = __enzyme_fwddiff<double>((void *)reflectance, enzyme_dup, layers, fixed,
                                          enzyme_const, 3, enzyme_dup, wavelength, 1.0);
  CHECK_FD(slope, reflectance(layers, 3, wavelength), wavelength);
  return check_done();
}
