// Three problems with sparse derivatives, as templates so that ADOL-C can trace them too.
#ifndef KINASE_BENCH_SPARSE_PROBLEMS_H
#define KINASE_BENCH_SPARSE_PROBLEMS_H

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <vector>

/// A nonlinear five-point stencil. Its boundary is fixed.
struct Stencil {
  explicit Stencil(int unknowns)
      : side(int(std::sqrt(unknowns))), inputs(side * side), outputs(inputs) {}

  template <class Real> void operator()(const Real *u, Real *r) const {
    for (int k = 0, n = side; k < n; k++)
      for (int i : {k, k * n, k * n + n - 1, (n - 1) * n + k})
        r[i] = u[i];
    for (int i = 1, n = side; i < n - 1; i++)
      for (int k = i * n + 1; k < i * n + n - 1; k++)
        r[k] =
            (1 + u[k] * u[k]) * (4 * u[k] - u[k - 1] - u[k + 1] - u[k - n] - u[k + n]) - exp(u[k]);
  }

  int colourOf(int column) const { return (column % side + 2 * (column / side)) % 5; }

  int side, inputs, outputs;
};

/// Nonlinear diffusion on linear triangles. A grid's cells are cut along random diagonals, and its
/// nodes are moved, and numbered at random within patches.
struct Elements {
  explicit Elements(int unknowns)
      : side(int(std::sqrt(unknowns))), inputs(side * side), outputs(inputs), places(inputs) {
    std::mt19937 random(1);
    std::vector<int> number(inputs);
    for (int i = 0; i < inputs; i++)
      number[i] = i;
    for (int i = 0; i < inputs; i += 64)
      std::shuffle(number.begin() + i, number.begin() + std::min(i + 64, inputs), random);
    auto shift = [&] { return 0.003 * double(random() % 100); };
    for (int i = 0; i < inputs; i++) {
      places[number[i]] = {i % side + shift(), int(i / side) + shift()};
      if (i % side == side - 1 || i / side == side - 1)
        continue;
      std::array<int, 4> corners = {number[i], number[i + 1], number[i + side + 1],
                                    number[i + side]};
      std::rotate(corners.begin(), corners.begin() + int(random() % 2), corners.end());
      triangles.push_back({corners[0], corners[1], corners[2]});
      triangles.push_back({corners[0], corners[2], corners[3]});
    }
  }

  template <class Real> void operator()(const Real *u, Real *r) const {
    for (int i = 0; i < outputs; i++)
      r[i] = 0;
    for (const std::array<int, 3> &node : triangles) {
      double dx[3], dy[3];
      for (int k = 0; k < 3; k++) {
        dx[k] = places[node[(k + 1) % 3]][1] - places[node[(k + 2) % 3]][1];
        dy[k] = places[node[(k + 2) % 3]][0] - places[node[(k + 1) % 3]][0];
      }
      double scale = 1 / (dx[0] * dy[1] - dx[1] * dy[0]);
      Real ux = scale * (dx[0] * u[node[0]] + dx[1] * u[node[1]] + dx[2] * u[node[2]]);
      Real uy = scale * (dy[0] * u[node[0]] + dy[1] * u[node[1]] + dy[2] * u[node[2]]);
      Real conductivity = 0.5 / sqrt(1 + ux * ux + uy * uy);
      for (int k = 0; k < 3; k++)
        r[node[k]] += conductivity * (dx[k] * ux + dy[k] * uy);
    }
  }

  int side, inputs, outputs;
  std::vector<std::array<double, 2>> places;
  std::vector<std::array<int, 3>> triangles;
};

/// The control problem of docs/examples/ipopt-control.cpp, whose Lagrangian is differentiated
/// twice.
struct Control {
  explicit Control(int unknowns)
      : points(unknowns / 3), inputs(3 * points), outputs(2 * (points - 1)), step(10.0 / points) {}

  template <class Real> Real effort(const Real *x) const {
    Real sum = 0;
    for (int i = 0; i < inputs; i++)
      sum += step * x[i] * x[i];
    return sum;
  }

  template <class Real> static Real acceleration(const Real *at) {
    return (1 - at[0] * at[0]) * at[1] - at[0] + at[2];
  }

  template <class Real> void operator()(const Real *x, Real *defects) const {
    for (int i = 0; i + 1 < points; i++) {
      const Real *now = x + 3 * i, *next = now + 3;
      defects[2 * i] = next[0] - now[0] - step / 2 * (now[1] + next[1]);
      defects[2 * i + 1] = next[1] - now[1] - step / 2 * (acceleration(now) + acceleration(next));
    }
  }

  int colourOf(int column) const { return column % 3 == 1; }

  int points, inputs, outputs;
  double step;
};

#endif
