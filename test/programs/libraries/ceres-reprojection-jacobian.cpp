// The Jacobian of a camera's reprojection residual, by rows and by columns, through ceres/rotation.h.
// FLAGS: -I/usr/include/eigen3 -lglog
// The packaged glog is built with this library.
// FLAGS: -stdlib=libstdc++
#include "check.h"
#include <ceres/rotation.h>

// camera: angle-axis rotation, translation, focal length and radial distortion.
void reproject(const double *camera, const double *point, double *residual) {
  double p[3];
  ceres::AngleAxisRotatePoint(camera, point, p);
  for (int i = 0; i < 3; ++i)
    p[i] += camera[3 + i];
  const double u = p[0] / p[2], v = p[1] / p[2];
  const double zoom = camera[6] * (1 + camera[7] * (u * u + v * v));
  residual[0] = zoom * u - 0.31;
  residual[1] = zoom * v + 0.12;
}

static double component(const double *camera, const double *point, int row) {
  double residual[2];
  reproject(camera, point, residual);
  return residual[row];
}

int main() {
  double camera[8] = {0.1, -0.3, 0.2, 0.5, -0.2, 4, 1.5, -0.1}, point[3] = {0.7, -0.4, 1.1},
         residual[2];
  for (int row = 0; row < 2; ++row) {
    double d_camera[8] = {}, d_point[3] = {}, seed[2] = {};
    seed[row] = 1;
    __enzyme_autodiff((void *)reproject, enzyme_dup, camera, d_camera, enzyme_dup, point, d_point,
                      enzyme_dupnoneed, residual, seed);
    for (int i = 0; i < 8; ++i)
      CHECK_FD(d_camera[i], component(camera, point, row), camera[i]);
    for (int i = 0; i < 3; ++i)
      CHECK_FD(d_point[i], component(camera, point, row), point[i]);
  }
  for (int column = 0; column < 8; ++column) {
    double direction[8] = {}, d_residual[2] = {};
    direction[column] = 1;
    __enzyme_fwddiff((void *)reproject, enzyme_dup, camera, direction, enzyme_const, point,
                     enzyme_dup, residual, d_residual);
    for (int row = 0; row < 2; ++row)
      CHECK_FD(d_residual[row], component(camera, point, row), camera[column]);
  }
  return check_done();
}
