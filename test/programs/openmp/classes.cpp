// Regions in C++: containers, members, lambdas, exceptions, recursion and the rarer clauses.
// FLAGS: -fopenmp
#include "teams.h"

#include <atomic>
#include <complex>
#include <mutex>
#include <thread>
#include <vector>

using Vector = std::vector<double>;

struct Chain {
  Vector positions;
  double stiffness;

  template <class Potential> double energy(const Potential &potential) const {
    double sum = 0;
#pragma omp parallel for reduction(+ : sum) default(shared)
    for (auto at = positions.begin() + 1; at < positions.end(); ++at)
      sum += stiffness * potential(at[0] - at[-1]);
    return sum;
  }
};

CASE(members) {
  Chain chain = {Vector(x, x + n), x[0]};
  return chain.energy([&](double gap) { return gap * gap * x[1]; });
}

CASE(private_containers) {
  Vector weights = {x[0], x[1] * x[2]}, values(x, x + n), gathered;
  std::mutex mutex;
#pragma omp parallel firstprivate(weights)
  {
    Vector own;
    weights[0] *= 2;
#pragma omp for nowait
    for (double value : values)
      own.push_back(weights[0] * value + weights[1]);
    std::lock_guard<std::mutex> guard(mutex);
    gathered.insert(gathered.end(), own.begin(), own.end());
  }
  double sum = 0;
  for (double value : gathered)
    sum += sin(value);
  return sum;
}

#pragma omp declare reduction(+ : std::complex<double> : omp_out += omp_in)

CASE(complex_sum) {
  std::complex<double> sum;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < n - 1; i++)
    sum += std::complex<double>(x[i], x[i + 1]) * std::complex<double>(x[0], 1);
  return std::abs(sum);
}

__attribute__((noinline)) static double checked_root(double value) {
  if (value < 1)
    throw 1;
  return sqrt(value);
}

CASE(exceptions) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++)
    try {
      sum += checked_root(x[i]);
    } catch (int) {
      sum += x[i] * x[i];
    }
  return sum;
}

CASE(recursive) {
  if (n <= 6)
    return weighed(x, n);
  double left = 0, right = 0;
#pragma omp parallel sections
  {
#pragma omp section
    left = recursive(x, n / 2 + 1);
#pragma omp section
    right = recursive(x + n / 2, n / 2);
  }
  return sin(left) + 0.1 * left * right;
}

// Kinase can't see that this waits.
__attribute__((noinline)) static void wait_for_team() {
#pragma omp barrier
}
void *__enzyme_inactivefn_wait_for_team = (void *)wait_for_team;

CASE(other_synchronisation) {
  double y[N], state = 1;
  std::atomic<int> turn(0);
#pragma omp parallel
  {
    int first = omp_get_thread_num(), stride = omp_get_num_threads();
    for (int i = first; i < n; i += stride)
      y[i] = x[i] * x[i];
    wait_for_team();
    for (int i = first; i < n; i += stride)
      x[i] = y[(i + 1) % n] * y[i];
    wait_for_team();
    for (int i = first; i < n; i += stride) {
      while (turn.load(std::memory_order_acquire) != i)
        std::this_thread::yield();
      state = 0.5 * state + sin(x[n - 1 - i] + state);
      turn.store(i + 1, std::memory_order_release);
    }
  }
  return state;
}

CASE(prefix_sums) {
  double sums[N], sum = 0, found = 0;
#pragma omp parallel for reduction(inscan, + : sum)
  for (int i = 0; i < n; i++) {
    sum += x[i] / n;
#pragma omp scan inclusive(sum)
    sums[i] = sum;
  }
#pragma omp parallel for lastprivate(conditional : found)
  for (int i = 0; i < n; i++)
    if (i % 10 == 3)
      found = x[i] * x[0];
  return weighed(sums, n) * found;
}

int main() {
  CHECK_TEAMS(members);
  CHECK_TEAMS(private_containers);
  CHECK_TEAMS(complex_sum);
  CHECK_TEAMS(exceptions);
  CHECK_TEAMS(recursive);
  CHECK_TEAMS(other_synchronisation);
  CHECK_TEAMS(prefix_sums);
  return check_done();
}
