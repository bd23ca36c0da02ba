// Explicit time steps of a reaction-diffusion equation, u' = laplacian(u) + u - u^3, on a square
// grid with a zero border and two swapped buffers. The result is the distance from a target.
#include "harness/workload.h"

#include <algorithm>
#include <utility>

namespace BENCH_NAMESPACE {

constexpr double diffusion = 0.1, timeStep = 0.02;

double misfit(const double *initial, const double *target, int n, int steps) {
  int stride = n + 2;
  std::vector<double> buffers(2 * stride * stride);
  double *u = buffers.data(), *next = u + stride * stride;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      u[(i + 1) * stride + j + 1] = initial[i * n + j];

  for (int step = 0; step < steps; step++) {
    for (int i = 1; i <= n; i++)
      for (int j = 1; j <= n; j++) {
        int at = i * stride + j;
        double laplacian = u[at - 1] + u[at + 1] + u[at - stride] + u[at + stride] - 4 * u[at];
        next[at] = u[at] + diffusion * laplacian + timeStep * u[at] * (1 - u[at] * u[at]);
      }
    std::swap(u, next);
  }

  double sum = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double error = u[(i + 1) * stride + j + 1] - target[i * n + j];
      sum += error * error;
    }
  return sum;
}

// Steps straight into a history of states, so nothing is copied, and gathers the adjoint.
class ReferenceGradient {
public:
  ReferenceGradient(long n, long steps)
      : n(n), steps(steps), stride(n + 2), history((steps + 1) * stride * stride),
        adjoint(stride * stride), earlier(stride * stride) {}

  void add(const double *initial, const double *target, double *gradient) {
    for (long i = 0; i < n; i++)
      std::copy_n(initial + i * n, n, state(0) + rowStart(i));
    for (long step = 0; step < steps; step++)
      advance(state(step), state(step + 1));
    for (long i = 0; i < n; i++)
      for (long j = 0; j < n; j++)
        adjoint[rowStart(i) + j] = 2 * (state(steps)[rowStart(i) + j] - target[i * n + j]);
    for (long step = steps; step--; adjoint.swap(earlier))
      pullBack(state(step), adjoint.data(), earlier.data());
    for (long i = 0; i < n; i++)
      for (long j = 0; j < n; j++)
        gradient[i * n + j] += adjoint[rowStart(i) + j];
  }

private:
  static constexpr double centre = 1 - 4 * diffusion + timeStep;

  double *state(long step) { return &history[step * stride * stride]; }
  long rowStart(long i) const { return (i + 1) * stride + 1; }

  double neighbours(const double *u) const { return (u[-1] + u[1]) + (u[-stride] + u[stride]); }

  void advance(const double *__restrict u, double *__restrict next) const {
    for (long i = 0; i < n; i++)
      for (long at = rowStart(i); at < rowStart(i) + n; at++)
        next[at] = diffusion * neighbours(u + at) + u[at] * (centre - timeStep * u[at] * u[at]);
  }

  void pullBack(const double *__restrict u, const double *__restrict dNext,
                double *__restrict du) const {
    for (long i = 0; i < n; i++)
      for (long at = rowStart(i); at < rowStart(i) + n; at++)
        du[at] = diffusion * neighbours(dNext + at) +
                 dNext[at] * (centre - 3 * timeStep * u[at] * u[at]);
  }

  long n, steps, stride;
  std::vector<double> history, adjoint, earlier;
};

struct Stencil {
  int n = bench::opaque(64), steps = 50 * bench::scale();
  std::vector<double> initial = bench::uniform(n * n, -1, 1, 1);
  std::vector<double> target = bench::uniform(n * n, -1, 1, 2);
  std::vector<double> gradient = std::vector<double>(initial.size());
  ReferenceGradient referenceGradient{n, steps};

  double primal() { return misfit(initial.data(), target.data(), n, steps); }

  void reference() { referenceGradient.add(initial.data(), target.data(), gradient.data()); }

  void automatic() {
    __enzyme_autodiff((void *)misfit, enzyme_dup, initial.data(), gradient.data(), enzyme_const,
                      target.data(), enzyme_const, n, enzyme_const, steps);
  }
};

BENCH_WORKLOAD(Stencil);

// A grid class, of which each step returns a new one.
class Grid {
public:
  explicit Grid(int n) : n(n), cells((n + 2) * (n + 2)) {}

  int size() const { return n; }
  double &operator()(int i, int j) { return cells[(i + 1) * (n + 2) + j + 1]; }
  double operator()(int i, int j) const { return cells[(i + 1) * (n + 2) + j + 1]; }

private:
  int n;
  std::vector<double> cells;
};

Grid stepped(const Grid &u) {
  Grid next(u.size());
  for (int i = 0; i < u.size(); i++)
    for (int j = 0; j < u.size(); j++) {
      double laplacian = u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) - 4 * u(i, j);
      next(i, j) = u(i, j) + diffusion * laplacian + timeStep * u(i, j) * (1 - u(i, j) * u(i, j));
    }
  return next;
}

double misfitOfGrids(const double *initial, const double *target, int n, int steps) {
  Grid u(n);
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      u(i, j) = initial[i * n + j];
  for (int step = 0; step < steps; step++)
    u = stepped(u);
  double sum = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      sum += (u(i, j) - target[i * n + j]) * (u(i, j) - target[i * n + j]);
  return sum;
}

template <auto Misfit> struct StencilBy : Stencil {
  double primal() { return Misfit(initial.data(), target.data(), n, steps); }

  void automatic() {
    __enzyme_autodiff((void *)Misfit, enzyme_dup, initial.data(), gradient.data(), enzyme_const,
                      target.data(), enzyme_const, n, enzyme_const, steps);
  }
};

using WithClass = StencilBy<misfitOfGrids>;
BENCH_STYLE("classes", WithClass);

// No border in memory, but a test for each neighbour.
double misfitWithTests(const double *initial, const double *target, int n, int steps) {
  std::vector<double> u(initial, initial + n * n), next(n * n);
  for (int step = 0; step < steps; step++) {
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) {
        double here = u[i * n + j], laplacian = -4 * here;
        if (i > 0)
          laplacian += u[(i - 1) * n + j];
        if (i < n - 1)
          laplacian += u[(i + 1) * n + j];
        if (j > 0)
          laplacian += u[i * n + j - 1];
        if (j < n - 1)
          laplacian += u[i * n + j + 1];
        next[i * n + j] = here + diffusion * laplacian + timeStep * here * (1 - here * here);
      }
    u.swap(next);
  }
  double sum = 0;
  for (int at = 0; at < n * n; at++)
    sum += (u[at] - target[at]) * (u[at] - target[at]);
  return sum;
}

using WithBranches = StencilBy<misfitWithTests>;
BENCH_STYLE("branches", WithBranches);

// A solver struct of the caller's. One pass finds the Laplacian, and another updates in place.
struct Solver {
  int n, stride;
  double *u, *laplacian;
};

void advance(Solver *s) {
  for (int i = 1; i <= s->n; i++)
    for (int j = 1; j <= s->n; j++) {
      const double *u = s->u + i * s->stride + j;
      s->laplacian[i * s->stride + j] = u[-1] + u[1] + u[-s->stride] + u[s->stride] - 4 * u[0];
    }
  for (int i = 1; i <= s->n; i++)
    for (int j = 1; j <= s->n; j++) {
      int at = i * s->stride + j;
      s->u[at] += diffusion * s->laplacian[at] + timeStep * s->u[at] * (1 - s->u[at] * s->u[at]);
    }
}

double misfitOfSolver(Solver *s, const double *initial, const double *target, int steps) {
  std::fill_n(s->u, s->stride * s->stride, 0.0);
  for (int i = 0; i < s->n; i++)
    std::copy_n(initial + i * s->n, s->n, s->u + (i + 1) * s->stride + 1);
  for (int step = 0; step < steps; step++)
    advance(s);
  double sum = 0;
  for (int i = 0; i < s->n; i++)
    for (int j = 0; j < s->n; j++) {
      double error = s->u[(i + 1) * s->stride + j + 1] - target[i * s->n + j];
      sum += error * error;
    }
  return sum;
}

struct WithModel : Stencil {
  int cells = (n + 2) * (n + 2);
  std::vector<double> fields = std::vector<double>(2 * cells), dFields = fields;
  Solver solver = {n, n + 2, fields.data(), &fields[cells]};
  Solver dSolver = {n, n + 2, dFields.data(), &dFields[cells]};

  double primal() { return misfitOfSolver(&solver, initial.data(), target.data(), steps); }

  void automatic() {
    __enzyme_autodiff((void *)misfitOfSolver, enzyme_dup, &solver, &dSolver, enzyme_dup,
                      initial.data(), gradient.data(), enzyme_const, target.data(), enzyme_const,
                      steps);
  }
};

BENCH_STYLE("model", WithModel);

} // namespace BENCH_NAMESPACE
