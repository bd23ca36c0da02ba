// Pools and long-lived objects hold floats of both widths beside integers and pointers.
// LIBCXX: O2
#include "check.h"
#include <map>
#include <memory>
#include <memory_resource>
#include <unordered_map>
#include <vector>

struct Bump {
  char *start = static_cast<char *>(malloc(1 << 12));
  size_t used = 0;
  template <class T> T *take(int count) {
    T *block = reinterpret_cast<T *>(start + used);
    used += (count * sizeof(T) + 15) / 16 * 16;
    return block;
  }
} pool;

double bumped(double x, int n) {
  pool.used = 0;
  int *order = pool.take<int>(n);
  float *weights = pool.take<float>(n);
  double *values = pool.take<double>(n), sum = 0;
  for (int i = 0; i < n; i++)
    order[i] = i * 4 % n, weights[i] = i, values[i] = sin(x * i);
  for (int i = 0; i < n; i++)
    sum += weights[i] * values[order[i]];
  return sum;
}

struct Workspace {
  std::vector<double> terms;
  std::unordered_map<int, double> known;
};

double singleton(double x, int n) {
  static auto work = std::make_unique<Workspace>();
  work->terms = std::vector<double>(n, x * x);
  for (int i = 0; i < n; i++)
    work->known[i] = x * i;
  std::vector<double> own(3, x);
  own.swap(work->terms);
  return work->known[3] * own[5] * work->terms[1];
}

double fromResource(double x, int n) {
  std::pmr::unsynchronized_pool_resource resource;
  std::pmr::map<int, double> bins(&resource);
  for (int i = 0; i < n; i++)
    bins[i % 4] += sin(x * i);
  return bins[1] * bins[2];
}

struct Views {
  double *whole = static_cast<double *>(calloc(16, sizeof(double)));
  const double *tail = whole + 1;
} views;

double underTwoNames(double x, int n) {
  for (int i = 0; i < n; i++)
    views.whole[i] = x * x * i;
  return views.whole[2] * views.tail[n / 2];
}

template <double (&F)(double, int)> void checkBoth(int n) {
  for (double x : {0.7, 0.9}) {
    double tangent = __enzyme_fwddiff<double>((void *)F, x, 1.0, n);
    CHECK_FD(tangent, F(x, n), x);
    double gradient = __enzyme_autodiff<double>((void *)F, x, n);
    CHECK_FD(gradient, F(x, n), x);
  }
}

int main() {
  checkBoth<bumped>(9);
  checkBoth<singleton>(9);
  checkBoth<fromResource>(9);
  checkBoth<underTwoNames>(9);
  return check_done();
}
