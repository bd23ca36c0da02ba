// A nonlinear diffusion over many steps. One run is one contestant:
//
//     time-loop primal|reference|counted|open-ended STEPS BUDGET
//
// It prints the CPU time, the growth of the peak resident size, and a digest of the gradient.
#include <kinase/kinase.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <fstream>
#include <string>
#include <string_view>
#include <vector>

namespace {

using Field = std::vector<double>;

constexpr double timeStep = 0.1;

void advance(const double *u, double *next, long n, double rate) {
  next[0] = u[0], next[n - 1] = u[n - 1];
  for (long i = 1; i < n - 1; i++)
    next[i] = u[i] + timeStep * rate * (u[i - 1] - 2 * u[i] + u[i + 1]) / (1 + u[i] * u[i]);
}

double energy(const Field &u) {
  double sum = 0;
  for (double each : u)
    sum += each * each;
  return sum;
}

double counted(const Field &start, double rate, long steps) {
  Field u = start, next(u.size());
  for (long step = 0; step < steps; step++) {
    advance(u.data(), next.data(), long(u.size()), rate);
    u.swap(next);
  }
  return energy(u);
}

/// The same steps, of which the compiler can't tell the number.
double openEnded(const Field &start, double rate, long steps) {
  Field u = start, next(u.size());
  for (double time = timeStep / 2; time < timeStep * double(steps); time += timeStep) {
    advance(u.data(), next.data(), long(u.size()), rate);
    u.swap(next);
  }
  return energy(u);
}

/// The reference gradient: a step's adjoint needs only its state, and the schedule is binomial.
class Reference {
public:
  Reference(const Field &start, double rate, long budget)
      : n(long(start.size())), rate(rate), u(n), next(n), flux(n),
        snapshots(std::max(1L, budget / (n * long(sizeof(double))) - 5)) {
    snapshots[0] = start;
  }

  void run(long steps) { reverse(0, steps); }

  Field adjoint;
  double slope = 0;

private:
  /// How many steps to run before the next snapshot, for the fewest replays.
  static long bestAdvance(long steps, long slots) {
    double repeats = 0, reach = 1;
    for (double further = double(slots + 1); further < double(steps);) {
      reach = further, repeats++;
      further = reach * (double(slots) + repeats + 1) / (repeats + 1);
    }
    long rest = long(reach * double(slots) / (double(slots) + repeats));
    return std::max(1L, std::min(long(reach), steps - rest));
  }

  /// Reverses the steps that follow a snapshot.
  void reverse(long slot, long steps) {
    while (steps > 1) {
      long slots = long(snapshots.size()) - slot;
      long skipped = slots == 1 ? steps - 1 : bestAdvance(steps, slots);
      Field &target = slots == 1 ? u : snapshots[slot + 1];
      target.resize(n);
      advance(snapshots[slot].data(), target.data(), n, rate);
      for (long step = 1; step < skipped; step++) {
        advance(target.data(), next.data(), n, rate);
        target.swap(next);
      }
      slots == 1 ? pullBack(u) : reverse(slot + 1, steps - skipped);
      steps = skipped;
    }
    pullBack(snapshots[slot]);
  }

  void pullBack(const Field &state) {
    if (adjoint.empty()) {
      adjoint.resize(n);
      advance(state.data(), adjoint.data(), n, rate);
      for (double &each : adjoint)
        each *= 2;
    }
    pullBack(state.data(), adjoint.data(), flux.data());
  }

  void pullBack(const double *__restrict v, double *__restrict dv, double *__restrict push) {
#pragma clang fp reassociate(on)
    double sum = 0, gain = timeStep * rate;
    for (long i = 1; i < n - 1; i++) {
      double damping = 1 / (1 + v[i] * v[i]), bend = v[i - 1] - 2 * v[i] + v[i + 1];
      double share = dv[i] * damping;
      sum += share * bend;
      push[i] = gain * share;
      dv[i] -= 2 * push[i] * (1 + bend * damping * v[i]);
    }
    dv[0] += push[1], dv[n - 1] += push[n - 2];
    for (long i = 1; i < n - 1; i++)
      dv[i] += push[i - 1] + push[i + 1];
    slope += timeStep * sum;
  }

  long n;
  double rate;
  Field u, next, flux;
  std::vector<Field> snapshots;
};

/// `getrusage` would count the process that has started this one.
long peakBytes() {
  std::ifstream status("/proc/self/status");
  long kilobytes = 0;
  for (std::string word; status >> word && word != "VmHWM:";)
    continue;
  status >> kilobytes;
  return kilobytes * 1024;
}

} // namespace

int main(int count, char **arguments) {
  if (count != 4)
    return 2;
  std::string_view contestant = arguments[1];
  long steps = std::strtol(arguments[2], nullptr, 10),
       budget = std::strtol(arguments[3], nullptr, 10);
  volatile long cells = 4000;
  Field start(cells), gradient(start.size());
  for (size_t i = 0; i < start.size(); i++)
    start[i] = 1 + std::sin(0.002 * double(i)) + 0.3 * std::cos(0.05 * double(i));

  double rate = 1.5, slope = 0;
  long before = peakBytes();
  std::clock_t began = std::clock();
  if (contestant == "primal") {
    slope = counted(start, rate, steps);
  } else if (contestant == "reference") {
    Reference reference(start, rate, budget);
    reference.run(steps);
    gradient = reference.adjoint, slope = reference.slope;
  } else if (contestant == "counted") {
    slope = __enzyme_autodiff<double>((void *)counted, enzyme_budget, budget, &start, &gradient,
                                      rate, steps);
  } else {
    slope = __enzyme_autodiff<double>((void *)openEnded, enzyme_budget, budget, &start, &gradient,
                                      rate, steps);
  }
  double seconds = double(std::clock() - began) / CLOCKS_PER_SEC, digest = 0;
  for (size_t i = 0; i < gradient.size(); i++)
    digest += gradient[i] * (2 + std::sin(double(i)));
  std::printf("%g %ld %.15g %.15g\n", seconds, peakBytes() - before, slope, digest);
}
