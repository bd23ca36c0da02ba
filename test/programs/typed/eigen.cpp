// Eigen's types as arguments and as results.
// FLAGS: -isystem /usr/include/eigen3
// LEVELS: O0
#include "check.h"
#include <Eigen/Geometry>
#include <Eigen/SparseCore>
#include <kinase/kinase.hpp>

struct Pose {
  Eigen::Quaterniond turn;
  Eigen::Vector3d shift;
};

int main() {
  Eigen::VectorXd x = Eigen::VectorXd::LinSpaced(3, 1, 3);
  auto scaled = [](const Eigen::VectorXd &v) -> Eigen::VectorXd { return v[0] * v; };
  std::vector<Eigen::VectorXd> rows = kinase::jacobian(scaled, x);
  CHECK_EQ(rows[0][0], 2), CHECK_EQ(rows[2][0], 3), CHECK_EQ(rows[2][2], 1),
      CHECK_EQ(rows[2][1], 0);

  Pose pose = {{0.5, 0.5, -0.5, 0.5}, {1, 2, 3}};
  auto height = [](const Pose &p) { return (p.turn * Eigen::Vector3d(1, 2, 3) + p.shift).z(); };
  Pose slope = kinase::gradient(height, pose);
  CHECK_FD(slope.turn.x(), height(pose), pose.turn.x());
  CHECK_EQ(slope.shift.z(), 1);

  Eigen::SparseMatrix<double> sparse(3, 3);
  sparse.insert(0, 1) = 4;
  sparse.insert(2, 2) = 5;
  sparse.makeCompressed();
  auto corner = [](const Eigen::SparseMatrix<double> &m) { return m.coeff(0, 1) * m.coeff(2, 2); };
  CHECK_EQ(kinase::gradient(corner, sparse).coeff(2, 2), 4);
  CHECK_EQ(kinase::zeros_like(Eigen::Isometry3d::Identity()).matrix().sum(), 0);
  return check_done();
}
