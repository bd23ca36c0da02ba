// Finds a camera's pose with Ceres. The residual is ordinary code on doubles, not a template.
//
//   kinase-c++ -O2 -I/usr/include/eigen3 ceres-camera.cpp -lceres -lglog && ./a.out
#include <ceres/problem.h>
#include <ceres/rotation.h>
#include <ceres/sized_cost_function.h>
#include <ceres/solver.h>
#include <kinase/kinase.hpp>

/// The cost function for a function object that maps blocks of the given sizes, each a
/// `std::array`, to a `std::array` of residuals.
template <class Residual, int Count, int... Sizes>
class KinaseCostFunction final : public ceres::SizedCostFunction<Count, Sizes...> {
public:
  explicit KinaseCostFunction(Residual residual) : residual(std::move(residual)) {}

  bool Evaluate(const double *const *blocks, double *residuals, double **jacobians) const override {
    evaluate(blocks, residuals, jacobians, std::make_index_sequence<sizeof...(Sizes)>());
    return true;
  }

private:
  using Blocks = std::tuple<std::array<double, Sizes>...>;

  template <size_t... I>
  void evaluate(const double *const *blocks, double *residuals, double **jacobians,
                std::index_sequence<I...>) const {
    Blocks x;
    (std::copy_n(blocks[I], Sizes, std::get<I>(x).begin()), ...);
    auto f = [this](const Blocks &at) { return std::apply(residual, at); };
    std::copy_n(f(x).begin(), Count, residuals);
    if (!jacobians)
      return;
    auto rows = kinase::jacobian(f, x);
    for (int row = 0; row < Count; row++)
      (storeRow(std::get<I>(rows[row]), jacobians[I], row), ...);
  }

  template <class Row> static void storeRow(const Row &slopes, double *jacobian, int row) {
    if (jacobian)
      std::copy(slopes.begin(), slopes.end(), jacobian + row * slopes.size());
  }

  Residual residual;
};

using Point = std::array<double, 3>;
using Pixel = std::array<double, 2>;

struct Reprojection {
  Point landmark;
  Pixel seen;

  Pixel operator()(const Point &rotation, const Point &shift) const {
    Point turned;
    ceres::AngleAxisRotatePoint(rotation.data(), landmark.data(), turned.data());
    double depth = turned[2] + shift[2];
    return {(turned[0] + shift[0]) / depth - seen[0], (turned[1] + shift[1]) / depth - seen[1]};
  }
};

int main() {
  const Point trueRotation = {0.1, -0.2, 0.3}, trueShift = {0.5, -0.25, 6};
  Point rotation = {0, 0, 0}, shift = {0, 0, 4};
  ceres::Problem problem;
  for (int i = 0; i < 20; i++) {
    Reprojection observation = {{std::sin(i), std::cos(2 * i), std::sin(3 * i)}, {0, 0}};
    observation.seen = observation(trueRotation, trueShift);
    problem.AddResidualBlock(new KinaseCostFunction<Reprojection, 2, 3, 3>(observation), nullptr,
                             rotation.data(), shift.data());
  }

  ceres::Solver::Options options;
  options.check_gradients = true; // Ceres compares each Jacobian with finite differences.
  options.gradient_check_relative_precision = 1e-4;
  ceres::Solver::Summary summary;
  ceres::Solve(options, &problem, &summary);
  std::printf("%s\n", summary.BriefReport().c_str());
  std::printf("rotation: %.4f %.4f %.4f\n", rotation[0], rotation[1], rotation[2]);
  std::printf("shift: %.4f %.4f %.4f\n", shift[0], shift[1], shift[2]);
  return summary.IsSolutionUsable() ? 0 : 1;
}
