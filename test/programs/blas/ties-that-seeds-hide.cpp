// At an exact tie, functions of a matrix whose seeds look like those of a harmless program. Their
// derivatives may be NaN, but no wrong number. The harmless ones stay right.
// FLAGS: -lopenblas
#include "check.h"
#include <vector>

extern "C" void dsyev_(const char *, const char *, const int *, double *, const int *, double *,
                       double *, const int *, int *);

static constexpr int n = 3;

static void decompose(double *a, double *w) {
  const int size = n, room = 64;
  double work[room];
  int info;
  dsyev_("V", "L", &size, a, &size, w, work, &room, &info);
}

// diag(first, 1, 1), with `t` coupling all three axes.
static void assemble(double first, double t, double *a) {
  for (int i = 0; i < n * n; i++)
    a[i] = i % (n + 1) ? t * (1 + i / n + i % n) : i ? 1 : first;
}

struct in_members {
  double vectors[n * n], values[n];
};

struct on_heap {
  std::vector<double> vectors = std::vector<double>(n * n), values = std::vector<double>(n);
};

// Each user has its own, as what one caller reads counts for all.
template <int User, class Modes>
__attribute__((noinline)) static void solve(Modes &m, double first, double t) {
  assemble(first, t, &m.vectors[0]);
  decompose(&m.vectors[0], &m.values[0]);
}

template <class Modes> __attribute__((noinline)) static double sum_of_logarithm(const Modes &m) {
  double sum = 0;
  for (int k = 0; k < n; k++)
    sum +=
        pow(m.vectors[k * n] + m.vectors[k * n + 1] + m.vectors[k * n + 2], 2) * log(m.values[k]);
  return sum;
}

template <class Modes> static double logarithm(double first, double t) {
  Modes m;
  solve<0>(m, first, t);
  return sum_of_logarithm(m);
}

template <class Modes> static double energy(double first, double t) {
  Modes m;
  solve<1>(m, first, t);
  return exp(m.values[0]) + exp(m.values[1]) + exp(m.values[2]) + t;
}

template <class Modes> static double ground_state(double first, double t) {
  Modes m;
  solve<2>(m, first, t);
  return m.values[0] + m.vectors[0] * m.vectors[1];
}

// The seeds of the tied values are zero, and another vector has seeds.
static double beside_a_seeded_vector(double first, double t) {
  double a[n * n], w[n], sum = 0;
  assemble(first, t, a);
  decompose(a, w);
  for (int k = 0; k < n; k++)
    sum += a[k * n + 1] * log(w[k]) * (a[k * n] + a[k * n + 2]);
  return sum;
}

// An element of the exponential, by Rayleigh quotients.
static double values_found_again(double first, double t) {
  double a[n * n], v[n * n], w[n], sum = 0;
  assemble(first, t, a);
  assemble(first, t, v);
  decompose(v, w);
  for (int k = 0; k < n; k++) {
    double value = 0;
    for (int i = 0; i < n * n; i++)
      value += v[k * n + i / n] * a[i] * v[k * n + i % n];
    sum += v[k * n + 1] * exp(value) * v[k * n + 2];
  }
  return sum;
}

#define CHECK_SLOPE_AT(f, first, may_be_nan)                                                       \
  do {                                                                                             \
    double t = 0, slope = __enzyme_autodiff<double>((void *)f, enzyme_const, first, t);            \
    if (!(may_be_nan) || !isnan(slope))                                                            \
      CHECK_FD(slope, f(first, t), t);                                                             \
  } while (0)

int main() {
  for (double first : {0.5, 1.0}) {
    CHECK_SLOPE_AT(logarithm<in_members>, first, true);
    CHECK_SLOPE_AT(logarithm<on_heap>, first, true);
    CHECK_SLOPE_AT(beside_a_seeded_vector, first, true);
    CHECK_SLOPE_AT(values_found_again, first, true);
    CHECK_SLOPE_AT(energy<in_members>, first, false);
    CHECK_SLOPE_AT(energy<on_heap>, first, false);
  }
  CHECK_SLOPE_AT(ground_state<in_members>, 0.5, false);
  CHECK_SLOPE_AT(ground_state<on_heap>, 0.5, false);
  return check_done();
}
