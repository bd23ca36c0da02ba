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

// The values of `reproject` before the weight comes in, and the chain rule through them.
struct Projection {
  Vector axis, offset, across;
  double inverseAngle, sine, cosine, along, nearness, image[2], square, distortion, zoom;

  void findAngle(const double *camera) {
    Vector rotation = load(camera + Rotation);
    double angle = std::sqrt(dot(rotation, rotation));
    inverseAngle = angle == 0 ? 0 : 1 / angle;
    axis = inverseAngle * rotation;
    sincos(angle, &sine, &cosine);
  }

  void findImage(const double *camera, const double *point) {
    offset = load(point) - load(camera + Centre);
    across = cross(axis, offset);
    along = dot(axis, offset);
    Vector seen = cosine * offset + sine * across + (1 - cosine) * along * axis;
    nearness = 1 / seen.z;
    image[0] = seen.x * nearness, image[1] = seen.y * nearness;
    square = image[0] * image[0] + image[1] * image[1];
    distortion = 1 + square * (camera[Radial] + square * camera[Radial + 1]);
    zoom = camera[Focal] * distortion;
  }

  double miss(int r, const double *camera, const double *feature) const {
    return zoom * image[r] + camera[Principal + r] - feature[r];
  }

  [[gnu::always_inline]] void pullBack(const double *camera, double dZoom, const double *dImage,
                                       double *__restrict dCamera,
                                       double *__restrict dPoint) const {
    double dDistortion = dZoom * camera[Focal];
    double dSquare = dDistortion * (camera[Radial] + 2 * square * camera[Radial + 1]);
    dCamera[Focal] += dZoom * distortion;
    dCamera[Radial] += dDistortion * square;
    dCamera[Radial + 1] += dDistortion * square * square;
    double du = dImage[0] + 2 * image[0] * dSquare, dv = dImage[1] + 2 * image[1] * dSquare;
    Vector dSeen = nearness * Vector{du, dv, -du * image[0] - dv * image[1]};

    double dLength = dot(dSeen, axis), dAlong = (1 - cosine) * dLength;
    double dSine = dot(dSeen, across), dCosine = dot(dSeen, offset) - along * dLength;
    Vector dAcross = sine * dSeen, dOffset = cosine * dSeen + cross(dAcross, axis) + dAlong * axis;
    Vector dAxis = cross(offset, dAcross) + dAlong * offset + (1 - cosine) * along * dSeen;
    double dAngle = cosine * dSine - sine * dCosine - inverseAngle * dot(dAxis, axis);
    addTo(dCamera + Rotation,
          inverseAngle == 0 ? cross(offset, dSeen) : inverseAngle * dAxis + dAngle * axis);
    addTo(dCamera + Centre, -1 * dOffset);
    addTo(dPoint, dOffset);
  }
};

// Short loops over a block let the processor overlap the observations' long chains.
constexpr int blockSize = 32;

template <class Scene, class Use> void forEachProjection(const Scene &scene, Use use) {
  Projection block[blockSize];
  for (int first = 0; first < scene.n; first += blockSize) {
    int end = std::min(first + blockSize, scene.n);
    for (int i = first; i < end; i++)
      block[i - first].findAngle(scene.camera(i));
    for (int i = first; i < end; i++)
      block[i - first].findImage(scene.camera(i), scene.point(i));
    for (int i = first; i < end; i++)
      use(i, block[i - first]);
  }
}

// Both rows from one projection.
inline void addReferenceRows(const double *camera, const Projection &p, double weight,
                             const double *feature, double *__restrict rows) {
#pragma clang loop unroll(full)
  for (int r = 0; r < 2; r++) {
    double *row = rows + r * RowSize, dImage[2] = {};
    dImage[r] = weight * p.zoom;
    p.pullBack(camera, weight * p.image[r], dImage, row, row + Point);
    row[Principal + r] += weight;
    row[Weight] += p.miss(r, camera, feature);
  }
}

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

// Both rows, by the geometry of rotations. `seen` is the point in the camera's frame.
inline void addSimplifiedRows(const double *camera, const Turn &turn, Vector seen, double weight,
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

struct Observations {
  int n = 1000 * bench::scale(), cameraCount = bench::opaque(21), pointCount = n / 4;
  std::vector<double> cameras = bench::uniform(CameraSize * cameraCount, 0.05, 0.3, 1);
  std::vector<double> points = bench::uniform(3 * pointCount, 2, 4, 2);
  std::vector<double> weights = bench::uniform(n, 0.5, 1, 3);
  std::vector<double> features = bench::uniform(2 * n, -1, 1, 4), errors = features;
  std::vector<double> gradient = std::vector<double>(2 * n * RowSize);

  const double *camera(int i) const { return &cameras[i % cameraCount * CameraSize]; }
  const double *point(int i) const { return &points[i / 4 * 3]; }

  void reference() {
    forEachProjection(*this, [&](int i, const Projection &p) {
      addReferenceRows(camera(i), p, weights[i], &features[2 * i], &gradient[2 * i * RowSize]);
    });
  }
};

struct BundleAdjustment : Observations {
  void primal() {
    for (int i = 0; i < n; i++)
      reproject(camera(i), point(i), &weights[i], &features[2 * i], &errors[2 * i]);
  }

  void simplified() {
    Turn turns[blockSize];
    Vector seen[blockSize];
    for (int first = 0; first < n; first += blockSize) {
      int end = std::min(first + blockSize, n);
      for (int i = first; i < end; i++)
        turns[i - first] = Turn::of(load(camera(i) + Rotation));
      for (int i = first; i < end; i++)
        seen[i - first] = turns[i - first].apply(load(point(i)) - load(camera(i) + Centre));
      for (int i = first; i < end; i++)
        addSimplifiedRows(camera(i), turns[i - first], seen[i - first], weights[i],
                          &features[2 * i], &gradient[2 * i * RowSize]);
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

// A class for the camera, and small structs as results.
struct Pixel {
  double u, v;
};

struct Camera {
  Vector rotation, centre;
  double focal;
  Pixel principal;
  double radial[2];

  Pixel project(const Vector &point) const {
    Vector seen = rotate(rotation, point - centre);
    Pixel p = {seen.x / seen.z, seen.y / seen.z};
    double square = p.u * p.u + p.v * p.v;
    double zoom = focal * (1 + square * (radial[0] + square * radial[1]));
    return {zoom * p.u + principal.u, zoom * p.v + principal.v};
  }
};

static_assert(sizeof(Camera) == CameraSize * sizeof(double));

double residual(const Camera &camera, const Vector &point, const double &weight,
                const Pixel &feature, bool vertical) {
  Pixel p = camera.project(point);
  return weight * (vertical ? p.v - feature.v : p.u - feature.u);
}

struct WithStructs : Observations {
  template <class T> static const T *as(const double *x) { return reinterpret_cast<const T *>(x); }

  void primal() {
    for (int i = 0; i < n; i++)
      for (int r = 0; r < 2; r++)
        errors[2 * i + r] = residual(*as<Camera>(camera(i)), *as<Vector>(point(i)), weights[i],
                                     *as<Pixel>(&features[2 * i]), r == 1);
  }

  void automatic() {
    for (int i = 0; i < n; i++)
      for (int r = 0; r < 2; r++) {
        double *row = &gradient[(2 * i + r) * RowSize];
        __enzyme_autodiff((void *)residual, enzyme_dup, camera(i), row, enzyme_dup, point(i),
                          row + Point, enzyme_dup, &weights[i], row + Weight, enzyme_const,
                          &features[2 * i], enzyme_const, r == 1);
      }
  }
};

BENCH_STYLE("structs", WithStructs);

// The gradient of one Huber loss, over observations that name their cameras and points.
struct Sighting {
  int camera, point;
  double weight, feature[2];
};

constexpr double huberWidth = 0.5;

double robustLoss(const double *cameras, const double *points, const Sighting *sightings, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    const Sighting &s = sightings[i];
    double error[2];
    reproject(cameras + CameraSize * s.camera, points + 3 * s.point, &s.weight, s.feature, error);
    double square = error[0] * error[0] + error[1] * error[1];
    if (square <= huberWidth * huberWidth)
      sum += square / 2;
    else
      sum += huberWidth * (std::sqrt(square) - huberWidth / 2);
  }
  return sum;
}

struct WithHuberLoss : Observations {
  std::vector<Sighting> sightings;
  std::vector<double> gradient = std::vector<double>(cameras.size() + points.size());
  double *dCameras = gradient.data(), *dPoints = dCameras + cameras.size();

  WithHuberLoss() {
    std::vector<int> seenBy = bench::uniform<int>(n, 0, cameraCount, 5);
    std::vector<int> seen = bench::uniform<int>(n, 0, pointCount, 6);
    for (int i = 0; i < n; i++)
      sightings.push_back({seenBy[i], seen[i], weights[i], {features[2 * i], features[2 * i + 1]}});
  }

  const double *camera(int i) const { return &cameras[CameraSize * sightings[i].camera]; }
  const double *point(int i) const { return &points[3 * sightings[i].point]; }

  double primal() { return robustLoss(cameras.data(), points.data(), sightings.data(), n); }

  void reference() {
    forEachProjection(*this, [&](int i, const Projection &p) {
      const Sighting &s = sightings[i];
      double x = s.weight * p.miss(0, camera(i), s.feature);
      double y = s.weight * p.miss(1, camera(i), s.feature);
      double gain = s.weight * huberWidth / std::max(std::sqrt(x * x + y * y), huberWidth);
      double dx = gain * x, dy = gain * y, dImage[2] = {dx * p.zoom, dy * p.zoom};
      double *dCamera = dCameras + CameraSize * s.camera;
      p.pullBack(camera(i), dx * p.image[0] + dy * p.image[1], dImage, dCamera,
                 dPoints + 3 * s.point);
      dCamera[Principal] += dx, dCamera[Principal + 1] += dy;
    });
  }

  void automatic() {
    __enzyme_autodiff((void *)robustLoss, enzyme_dup, cameras.data(), dCameras, enzyme_dup,
                      points.data(), dPoints, enzyme_const, sightings.data(), enzyme_const, n);
  }
};

BENCH_STYLE("huber", WithHuberLoss);

} // namespace BENCH_NAMESPACE
