// Fits a logistic regression by Newton's method, with the gradient and the Hessian of Eigen code.
//
//   kinase-c++ -O2 -I/usr/include/eigen3 eigen-logistic.cpp && ./a.out
#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <cstdio>
#include <kinase/kinase.hpp>

struct Data {
  Eigen::Matrix<double, 3, Eigen::Dynamic> features;
  Eigen::VectorXd successes; // as a share of the trials
};

static double chance(const Eigen::Vector3d &weights, const Eigen::Vector3d &features) {
  return 1 / (1 + std::exp(-weights.dot(features)));
}

static double loss(const Eigen::Vector3d &weights, const Data &data) {
  double sum = 0;
  for (Eigen::Index i = 0; i < data.successes.size(); i++) {
    double p = chance(weights, data.features.col(i)), seen = data.successes[i];
    sum -= seen * std::log(p) + (1 - seen) * std::log(1 - p);
  }
  return sum;
}

int main() {
  const Eigen::Vector3d truth(0.5, -2, 1.25);
  Data data = {Eigen::Matrix3Xd::Random(3, 100), Eigen::VectorXd(100)};
  for (Eigen::Index i = 0; i < data.successes.size(); i++)
    data.successes[i] = chance(truth, data.features.col(i));

  Eigen::Vector3d weights = Eigen::Vector3d::Zero();
  if (!kinase::check_gradient(loss, weights, kinase::constant(data)))
    return 1;
  for (int step = 0; step < 6; step++) {
    auto [value, slope] = kinase::value_and_gradient(loss, weights, kinase::constant(data));
    auto rows = kinase::hessian(loss, weights, kinase::constant(data));
    Eigen::Matrix3d curvature;
    curvature << rows[0], rows[1], rows[2];
    weights -= curvature.llt().solve(slope);
    std::printf("step %d: loss %.6f\n", step, value);
  }
  std::printf("weights: %.6f %.6f %.6f\n", weights[0], weights[1], weights[2]);
}
