// Neighbour lists of uneven length gathered by index in an OpenMP loop with a dynamic schedule.
// FLAGS: -fopenmp
// LEVELS: O2
#include "check.h"
#include "passive.h"
#include <cmath>
#include <numeric>
#include <vector>

struct Neighbours {
  std::vector<int> first, index;
};

double embedding_energy(const std::vector<double> &x, const Neighbours &near) {
  const int n = x.size();
  std::vector<double> energy(n);
#pragma omp parallel for schedule(dynamic, 2) num_threads(4)
  for (int i = 0; i < n; ++i) {
    double density = 0.1;
    for (int k = near.first[i]; k < near.first[i + 1]; ++k) {
      double r = x[i] - x[near.index[k]];
      density += std::exp(-r * r);
    }
    energy[i] = -std::sqrt(density);
  }
  return std::accumulate(energy.begin(), energy.end(), 0.0);
}

int main() {
  const int n = 30;
  std::vector<double> x(n), dx(n);
  Neighbours near{{0}, {}};
  for (int i = 0; i < n; ++i) {
    x[i] = std::sin(2.4 * i);
    for (int k = 0; k < i % 7; ++k)
      near.index.push_back((k * k * i) % n);
    near.first.push_back(near.index.size());
  }
  __enzyme_autodiff((void *)embedding_energy, enzyme_dup, &x, &dx, enzyme_const, &near);
  for (int i = 0; i < n; ++i)
    CHECK_FD(dx[i], embedding_energy(x, near), x[i]);
  return check_done();
}
