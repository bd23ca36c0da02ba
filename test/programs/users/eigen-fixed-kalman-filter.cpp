// A Kalman filter's likelihood on fixed-size Eigen matrices, with inverses, determinants and LDLT.
// FLAGS: -I/usr/include/eigen3
// SLOW: its derivatives take long to optimise
#include "check.h"
#include <Eigen/Cholesky>
#include <Eigen/LU>

using namespace Eigen;

// p: process noise, measurement noise and drag.
double surprise(const double *p) {
  Matrix4d motion = Matrix4d::Identity();
  motion.topRightCorner<2, 2>() = 0.5 * Matrix2d::Identity();
  motion.bottomRightCorner<2, 2>() *= 1 - p[2];
  Matrix<double, 2, 4> sensor;
  sensor << 1, 0.2, 0, 0, 0, 1, 0.1, 0;

  Vector4d state(0, 0, 1, 0.5);
  Matrix4d covariance = Vector4d(1, 2, 3, 4).asDiagonal();
  double total = 0;
  for (int step = 1; step <= 5; ++step) {
    state = motion * state;
    covariance = motion * covariance * motion.transpose() + p[0] * Matrix4d::Identity();
    Vector2d residual = Vector2d(0.45 * step, std::sin(0.3 * step)) - sensor * state;
    Matrix2d spread = sensor * covariance * sensor.transpose() + p[1] * Matrix2d::Identity();
    Matrix<double, 4, 2> gain = covariance * sensor.transpose() * spread.inverse();
    state += gain * residual;
    covariance -= gain * sensor * covariance;
    total += residual.dot(spread.ldlt().solve(residual)) + std::log(spread.determinant());
  }
  return total + state.dot(covariance.ldlt().solve(state)) + covariance.inverse().trace();
}

int main() {
  double p[] = {0.2, 0.5, 0.1}, gradient[3] = {};
  __enzyme_autodiff((void *)surprise, enzyme_dup, p, gradient);
  for (int i = 0; i < 3; ++i) {
    double direction[3] = {};
    direction[i] = 1;
    double slope = __enzyme_fwddiff<double>((void *)surprise, enzyme_dup, p, direction);
    CHECK_FD(gradient[i], surprise(p), p[i]);
    CHECK_FD(slope, surprise(p), p[i]);
  }
  return check_done();
}
