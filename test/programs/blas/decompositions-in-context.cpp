// Decompositions with workspaces that are asked for, outputs that nobody needs, and static arrays.
// FLAGS: -lopenblas
// LEVELS: O0
#include "check.h"
#include <vector>

extern "C" {
void dsyevd_(const char *, const char *, const int *, double *, const int *, double *, double *,
             const int *, int *, const int *, int *);
void dgesvd_(const char *, const char *, const int *, const int *, double *, const int *, double *,
             double *, const int *, double *, const int *, double *, const int *, int *);
}

static const int n = 3, query = -1;

static void fill(double *a, double x) {
  for (int i = 0; i < n; ++i)
    for (int j = 0; j < n; ++j)
      a[i + j * n] = (i == j) * (1 + i) + x * std::cos(i * j + x);
}

static double levels_of_steps(double x) {
  std::vector<double> a(n * n), w(n);
  double room;
  int integer_room, info;
  dsyevd_("V", "U", &n, nullptr, &n, nullptr, &room, &query, &integer_room, &query, &info);
  std::vector<double> work(static_cast<int>(room));
  std::vector<int> integers(integer_room);
  for (int step = 0, size = static_cast<int>(room); step < 3; ++step) {
    fill(a.data(), x);
    dsyevd_("V", "U", &n, a.data(), &n, w.data(), work.data(), &size, integers.data(),
            &integer_room, &info);
    x = w[0] * a[1] * a[1] + x / 2;
  }
  return x;
}

static double decomposed(double x, double *a, double *s, double *u, double *vt) {
  static double work[64];
  const int room = 64;
  int info;
  fill(a, x);
  dgesvd_("A", "A", &n, &n, a, &n, s, u, &n, vt, &n, work, &room, &info);
  return s[0] * s[2];
}

static double in_static_arrays(double x) {
  static std::vector<double> pool(30);
  double *s = &pool[9], *u = &pool[12], *vt = &pool[21];
  return decomposed(x, pool.data(), s, u, vt) * u[1] * vt[3];
}

static double with_outputs(double x, double *u, double *vt) {
  double a[9], s[3];
  return decomposed(x, a, s, u, vt);
}

int main() {
  double x = 0.4, u[9], vt[9], du[9] = {}, dvt[9] = {};
  for (auto *f : {levels_of_steps, in_static_arrays}) {
    CHECK_FD(__enzyme_fwddiff<double>((void *)f, x, 1.0), f(x), x);
    CHECK_FD(__enzyme_autodiff<double>((void *)f, x), f(x), x);
  }
  CHECK_FD(__enzyme_autodiff<double>((void *)with_outputs, x, enzyme_dupnoneed, nullptr, du,
                                     enzyme_dupnoneed, nullptr, dvt),
           with_outputs(x, u, vt), x);
  return check_done();
}
