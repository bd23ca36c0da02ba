// Sums, loads, stores and exchanges on std::atomic and std::atomic_ref, in parallel regions.
// FLAGS: -fopenmp -std=c++20
// LIBCXX: O2
#include "teams.h"

#include <atomic>

CASE(sum) {
  std::atomic<double> total = 0;
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    total += x[i] * x[(i + 1) % n];
  return total * total;
}

CASE(bins) {
  double y[3] = {};
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    std::atomic_ref<double>(y[i % 3]).fetch_sub(sin(x[i]), std::memory_order_relaxed);
  return weighed(y, 3);
}

CASE(product) {
  std::atomic<double> all = x[0];
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (double old = all.load(); !all.compare_exchange_strong(old, old * x[i]);)
      ;
  return all;
}

// Each term leaves the value as it is, and changes the derivative.
CASE(zeros) {
  std::atomic<double> total = 1;
  double at[N];
  start(at);
#pragma omp parallel for
  for (int i = 0; i < 100 * n; i++)
    for (double old = total; !total.compare_exchange_weak(old, old + (x[i % n] - at[i % n]));)
      ;
  return total;
}

// Whatever the order, each square is passed on once.
CASE(handed_on) {
  std::atomic<double> slot = 0;
  double total = 0;
#pragma omp parallel for reduction(+ : total)
  for (int i = 0; i < n; i++)
    total += sin(slot.exchange(x[i] * x[i]));
  return total + sin(slot.exchange(0));
}

CASE(published) {
  std::atomic<double> scale = 0;
  double y[N];
#pragma omp parallel
  {
#pragma omp single nowait
    scale.store(x[0] * x[1], std::memory_order_relaxed);
    double seen = 0;
    while ((seen = scale.load(std::memory_order_relaxed)) == 0)
      ;
#pragma omp for
    for (int i = 0; i < n; i++)
      y[i] = seen * x[i];
  }
  return weighed(y, n);
}

CASE(literals) {
  double at[N];
  double replaced = 1 + (x[0] - start(at)[0]), kept = x[1];
  bool is_one = replaced == 1;
#pragma omp parallel
  {
#pragma omp atomic compare
    replaced = replaced == 1.0 ? 2.0 : replaced;
#pragma omp atomic compare
    kept = kept == 1.0 ? 2.0 : kept;
  }
  return (is_one ? replaced : 2) * kept;
}

int main() {
  CHECK_TEAMS(sum);
  CHECK_TEAMS(bins);
  CHECK_TEAMS(product);
  CHECK_TEAMS(zeros);
  CHECK_TEAMS(handed_on);
  CHECK_TEAMS(published);
  CHECK_TEAMS(literals);
  return check_done();
}
