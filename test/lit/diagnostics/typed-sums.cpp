// A sum that does not fit its argument stops the program before anything is added to it, and so
// does a class that owns floats which it does not name.
//
// RUN: %clangxx -std=c++17 -I/usr/include/eigen3 %s -o %t && %t
// RUN: not --crash %t short 2>&1 | FileCheck %s --check-prefix=SHAPE
// RUN: not --crash %t turned 2>&1 | FileCheck %s --check-prefix=SHAPE
// RUN: not --crash %t taller 2>&1 | FileCheck %s --check-prefix=STRIDES
// RUN: not --crash %t unnamed 2>&1 | FileCheck %s --check-prefix=UNNAMED
//
// SHAPE: kinase: a tangent, seed or sum differs in shape
// STRIDES: kinase: a sum has other strides
// UNNAMED: kinase: a class owns floats that kinase::members does not name
#include <Eigen/Core>
#include <kinase/kinase.hpp>
#include <string>

struct Owner {
  Owner() = default;
  Owner(const Owner &other) : gain(other.gain) {}
  ~Owner() { delete cell; }
  double gain = 2, *cell = new double(3);
};

template <> struct kinase::members<Owner> {
  static auto of(Owner &x) { return std::tie(x.gain); }
};

int main(int argc, char **argv) {
  std::string fault = argc > 1 ? argv[1] : "";
  auto product = [](const auto &x) { return x(0) * x(1); };

  std::vector<double> x = {2, 3, 5}, sum(fault == "short" ? 2 : 3);
  kinase::gradient([](const std::vector<double> &v) { return v[0] * v[2]; },
                   kinase::accumulate(x, sum));

  Eigen::MatrixXd points = Eigen::MatrixXd::Constant(2, 3, 7);
  Eigen::MatrixXd whole = fault == "turned" ? Eigen::MatrixXd(3, 2) : kinase::zeros_like(points);
  kinase::gradient(product, kinase::accumulate(points, whole));

  Eigen::MatrixXd rows = Eigen::MatrixXd::Zero(fault == "taller" ? 3 : 2, 3);
  auto point = points.row(0), row = rows.row(0);
  kinase::gradient(product, kinase::accumulate(point, row));

  if (fault == "unnamed")
    kinase::zeros_like(Owner());
  return sum[2] == 2 && whole(1) == 7 && rows(0, 1) == 7 ? 0 : 1;
}
