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

} // namespace BENCH_NAMESPACE
