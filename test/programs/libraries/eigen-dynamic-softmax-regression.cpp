// Softmax regression with dynamic Eigen matrix products, broadcasting and array functions.
// FLAGS: -I/usr/include/eigen3
#include "check.h"
#include <Eigen/Core>

using namespace Eigen;

double cross_entropy(const MatrixXd &weights, const MatrixXd &features, const VectorXi &labels) {
  MatrixXd scores = features * weights;
  scores.colwise() -= scores.rowwise().maxCoeff().eval();
  VectorXd log_total = scores.array().exp().rowwise().sum().log();
  double loss = log_total.sum();
  for (Index i = 0; i < labels.size(); ++i)
    loss -= scores(i, labels[i]);
  return loss / labels.size() + 0.01 * weights.squaredNorm();
}

int main() {
  const int samples = 24, inputs = 9, classes = 5;
  MatrixXd features =
      MatrixXd::NullaryExpr(samples, inputs, [](Index i, Index j) { return sin(i * j + 0.3 * i); });
  MatrixXd weights = MatrixXd::NullaryExpr(inputs, classes,
                                           [](Index i, Index j) { return 0.4 * cos(i + 2.1 * j); });
  VectorXi labels = VectorXi::NullaryExpr(samples, [](Index i) { return int(i % classes); });
  MatrixXd gradient = MatrixXd::Zero(inputs, classes);
  __enzyme_autodiff((void *)cross_entropy, enzyme_dup, &weights, &gradient, enzyme_const, &features,
                    enzyme_const, &labels);
  for (int i = 0; i < inputs; ++i)
    for (int j = 0; j < classes; ++j)
      CHECK_FD(gradient(i, j), cross_entropy(weights, features, labels), weights(i, j));
  return check_done();
}
