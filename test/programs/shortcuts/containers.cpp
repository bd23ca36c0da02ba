// Shortcuts among the members, temporaries, exceptions and streams of C++.
// LIBCXX: O0
#include "special.h"

#include <complex>
#include <functional>
#include <sstream>
#include <stdexcept>
#include <vector>

namespace {

using Vector = std::vector<double>;

struct Model {
  double gain;
  Vector weights;

  Vector squares() const {
    Vector result(weights.size());
    for (size_t i = 0; i < weights.size(); i++)
      result[i] = weights[i] * weights[i];
    return result;
  }

  void addTo(Vector &y) const {
    if (std::equal_to<>()(gain, 0.0))
      return;
    if (y.size() != weights.size())
      throw std::invalid_argument("sizes");
    Vector terms = squares();
    for (size_t i = 0; i < y.size(); i++)
      y.at(i) += gain * terms[i];
  }
};

double withTemporary(const double *x) {
  Model model = {x[0], {x[1], x[2]}};
  Vector y = {x[3], x[4]};
  model.addTo(y);
  return y[0] * y[1];
}

// The general side would throw.
double mismatched(const double *x) {
  Model model = {x[0], {x[2]}};
  Vector y = {x[1], 1};
  try {
    model.addTo(y);
  } catch (const std::invalid_argument &) {
    return 0;
  }
  return y[0] * y[1];
}

double complexFactor(const double *x) {
  std::complex<double> a(x[0], x[1]), y(x[2], x[3]);
  if (a != 0.0)
    y += a * std::complex<double>(x[4], x[5]);
  return std::norm(y);
}

// Each side allocates the result, and the general one's zeros have signs.
Vector scaled(double a, const Vector &v) {
  if (a == 0)
    return Vector(v.size());
  if (a == 1)
    return v;
  Vector result(v.size());
  for (size_t i = 0; i < v.size(); i++)
    result[i] = a * v[i];
  return result;
}

int negativeZeros = 0;
double returned(const double *x) {
  Vector y = scaled(x[0], {x[1], x[2], x[3]});
  negativeZeros += y[1] == 0 && std::signbit(y[1]);
  return std::exp(y[0]) * (1 + y[2]);
}

volatile bool chooseOther = false;
double throughFunction(const double *x) {
  std::function<double(double)> g = [&](double v) { return v * x[2]; };
  if (chooseOther)
    g = [](double v) { return v; };
  return x[0] == 0 ? 0 : x[0] * g(x[1]);
}

double remembered(const double *x) {
  static Vector key;
  static double value;
  Vector point(x, x + 2);
  if (point != key) {
    key = point;
    value = point[0] * std::sin(point[1]);
  }
  return value;
}

std::ostringstream notes;
double noting(const double *x) {
  if (x[0] == 1) {
    notes << "skipped";
    return x[1];
  }
  return x[1] / x[0];
}

} // namespace

int main() {
  CHECK_SMOOTH(withTemporary, 0, 2, 3, 4, 5);
  const double second[COUNT] = {0, 1};
  CHECK_GIVEN(mismatched, second, 0, 2, 3);
  for (int zeros = 0; zeros < 4; zeros++)
    CHECK_SMOOTH(complexFactor, double(zeros & 1), double(zeros & 2), 1, 2, 3, 4);
  CHECK_SMOOTH(returned, 0, 2, -3, 4);
  CHECK_SMOOTH(returned, 1, 2, -3, 4);
  CHECK_EQ(negativeZeros, 0);
  CHECK_SMOOTH(throughFunction, 0, 2, 3);
  const double seen[COUNT] = {2, 3};
  remembered(seen);
  CHECK_SMOOTH(remembered, 2, 3);
  double point[COUNT] = {1, 3}, slopes[COUNT] = {};
  __enzyme_autodiff((void *)noting, point, slopes);
  CHECK_EQ(slopes[0], -3);
  CHECK_EQ(notes.str() == "skipped", 1);
  return check_done();
}
