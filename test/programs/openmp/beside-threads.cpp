// Parallel regions before, beside and inside threads that the function starts itself.
// FLAGS: -fopenmp -pthread
#include "teams.h"

#include <thread>

static double product(const double *x, int n) {
  double all = 1;
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < n; i++) {
#pragma omp critical
    all *= x[i] * x[0];
  }
  return all;
}

CASE(everywhere) {
  double before = product(x, n / 4), inside = 0;
  std::thread other([&] { inside = product(x + 1, n / 4) * before; });
  double beside = product(x + 2, n / 4);
  other.join();
  return log(inside + beside + product(x + 3, n / 4));
}

int main() {
  CHECK_TEAMS(everywhere);
  return check_done();
}
