// The Jacobian of the reprojection errors in bundle adjustment: two rows for each observation.
//
// A camera is an axis-angle rotation, a centre, a focal length, a principal point and two
// coefficients of radial distortion. A row has the slopes by the camera, the point and the weight.
#include "harness/workload.h"

#include <algorithm>
#include <cmath>

namespace BENCH_NAMESPACE {

enum { Rotation = 0, Centre = 3, Focal = 6, Principal = 7, Radial = 9, CameraSize = 11 };
enum { Point = CameraSize, Weight = Point + 3, RowSize };

struct Vector {
  double x, y, z;
};

Vector load(const double *v) { return {v[0], v[1], v[2]}; }
Vector operator+(Vector a, Vector b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
Vector operator-(Vector a, Vector b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
Vector operator*(double s, Vector a) { return {s * a.x, s * a.y, s * a.z}; }
double dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

Vector cross(Vector a, Vector b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

// Rodrigues' formula.
Vector rotate(Vector rotation, Vector v) {
  double square = dot(rotation, rotation);
  if (square == 0)
    return v + cross(rotation, v);
  double angle = std::sqrt(square), cosine = std::cos(angle);
  Vector axis = 1 / angle * rotation;
  return cosine * v + std::sin(angle) * cross(axis, v) + (1 - cosine) * dot(axis, v) * axis;
}

void reproject(const double *camera, const double *point, const double *weight,
               const double *feature, double *error) {
  Vector seen = rotate(load(camera + Rotation), load(point) - load(camera + Centre));
  double u = seen.x / seen.z, v = seen.y / seen.z, square = u * u + v * v;
  double zoom = camera[Focal] * (1 + square * (camera[Radial] + square * camera[Radial + 1]));
  error[0] = *weight * (zoom * u + camera[Principal] - feature[0]);
  error[1] = *weight * (zoom * v + camera[Principal + 1] - feature[1]);
}

void addTo(double *sum, Vector v) { sum[0] += v.x, sum[1] += v.y, sum[2] += v.z; }

struct Turn {
  Vector axis;
  double inverseAngle, sine, versine;

  static Turn of(Vector rotation) {
    double angle = std::sqrt(dot(rotation, rotation)), inverse = angle == 0 ? 0 : 1 / angle;
    double sine, cosine;
    sincos(angle, &sine, &cosine);
    return {inverse * rotation, inverse, sine, 1 - cosine};
  }

  Vector apply(Vector v) const { return combine(v, sine, versine); }
  Vector undo(Vector v) const { return combine(v, -sine, versine); }

  // The transpose of the left Jacobian of SO(3) turns a torque into the slope by the rotation.
  Vector slopeFrom(Vector torque) const {
    return combine(torque, -versine * inverseAngle, 1 - sine * inverseAngle);
  }

  Vector combine(Vector v, double once, double twice) const {
    Vector across = cross(axis, v);
    return v + once * across + twice * cross(axis, across);
  }
};

// Both rows from one projection. `seen` is the point in the camera's frame.
inline void addReferenceRows(const double *camera, const Turn &turn, Vector seen, double weight,
                             const double *feature, double *__restrict rows) {
  double nearness = 1 / seen.z, image[2] = {seen.x * nearness, seen.y * nearness};
  double square = image[0] * image[0] + image[1] * image[1], gain = weight * camera[Focal];
  double distortion = 1 + square * (camera[Radial] + square * camera[Radial + 1]);
  double bend = 2 * (camera[Radial] + 2 * square * camera[Radial + 1]);
#pragma clang loop unroll(full)
  for (int r = 0; r < 2; r++) {
    double *row = rows + r * RowSize, du = bend * image[r] * image[0];
    double dv = bend * image[r] * image[1];
    (r ? dv : du) += distortion;
    Vector dSeen = gain * nearness * Vector{du, dv, -du * image[0] - dv * image[1]};
    Vector dOffset = turn.undo(dSeen);
    addTo(row + Rotation, turn.slopeFrom(cross(seen, dSeen)));
    addTo(row + Centre, -1 * dOffset);
    addTo(row + Point, dOffset);
    row[Focal] += weight * distortion * image[r];
    row[Principal + r] += weight;
    row[Radial] += gain * image[r] * square;
    row[Radial + 1] += gain * image[r] * square * square;
    row[Weight] += camera[Focal] * distortion * image[r] + camera[Principal + r] - feature[r];
  }
}

struct BundleAdjustment {
  int n = 1000 * bench::scale(), cameraCount = bench::opaque(21), pointCount = n / 4;
  std::vector<double> cameras = bench::uniform(CameraSize * cameraCount, 0.05, 0.3, 1);
  std::vector<double> points = bench::uniform(3 * pointCount, 2, 4, 2);
  std::vector<double> weights = bench::uniform(n, 0.5, 1, 3);
  std::vector<double> features = bench::uniform(2 * n, -1, 1, 4), errors = features;
  std::vector<double> gradient = std::vector<double>(2 * n * RowSize);

  const double *camera(int i) const { return &cameras[i % cameraCount * CameraSize]; }
  const double *point(int i) const { return &points[i / 4 * 3]; }

  void primal() {
    for (int i = 0; i < n; i++)
      reproject(camera(i), point(i), &weights[i], &features[2 * i], &errors[2 * i]);
  }

  // Short loops over a block let the processor overlap the observations' long chains.
  void reference() {
    constexpr int blockSize = 32;
    Turn turns[blockSize];
    Vector seen[blockSize];
    for (int first = 0; first < n; first += blockSize) {
      int end = std::min(first + blockSize, n);
      for (int i = first; i < end; i++)
        turns[i - first] = Turn::of(load(camera(i) + Rotation));
      for (int i = first; i < end; i++)
        seen[i - first] = turns[i - first].apply(load(point(i)) - load(camera(i) + Centre));
      for (int i = first; i < end; i++)
        addReferenceRows(camera(i), turns[i - first], seen[i - first], weights[i], &features[2 * i],
                         &gradient[2 * i * RowSize]);
    }
  }

  void automatic() {
    for (int i = 0; i < n; i++)
      for (int r = 0; r < 2; r++) {
        double *row = &gradient[(2 * i + r) * RowSize], error[2], seed[2] = {};
        seed[r] = 1;
        __enzyme_autodiff((void *)reproject, enzyme_dup, camera(i), row, enzyme_dup, point(i),
                          row + Point, enzyme_dup, &weights[i], row + Weight, enzyme_const,
                          &features[2 * i], enzyme_dupnoneed, error, seed);
      }
  }
};

BENCH_WORKLOAD(BundleAdjustment);

} // namespace BENCH_NAMESPACE
