// A solver in a class, with the typed interface, a generator and exceptions.
#include "budget.h"

#include <kinase/kinase.hpp>

#include <cstring>
#include <iostream>
#include <malloc.h>
#include <random>
#include <stdexcept>
#include <vector>

class Solver {
public:
  explicit Solver(double rate) : rate(rate), u(cells) { start(u.data(), rate); }

  void step(int number, int last) {
    if (number == last)
      throw std::runtime_error("done");
    std::vector<double> next(u.size());
    advance(u.data(), next.data(), rate, static_cast<int>(u.size()));
    u.swap(next);
    u[generator() % CELLS] *= 0.999;
    if (number % 1000 == 0) {
      history.push_back(u[0]);
      std::cout << "step " << number << '\n';
    }
    if (number % 7 == 0)
      throw number;
  }

  double loss() const { return total(u.data()) + history.back(); }

private:
  double rate;
  std::vector<double> u, history;
  std::minstd_rand generator;
};

static int handled;

static double simulate(double x, int count) {
  Solver solver(x);
  try {
    for (int number = 0;; number++) {
      try {
        solver.step(number, count);
      } catch (int) {
        handled++;
      }
    }
  } catch (const std::exception &) {
    return solver.loss();
  }
}

static void checkShortage(double bytes) {
  bool thrown = false;
  try {
    kinase::gradient(kinase::with_budget(bytes, simulate), 0.7, +steps);
  } catch (const std::bad_alloc &shortage) {
    thrown = std::strstr(shortage.what(), "it needs at least") != nullptr;
  }
  CHECK_EQ(thrown, true);
}

int main() {
  double x = 0.7;
  auto [value, slope] =
      kinase::value_and_gradient(kinase::with_budget(BUDGET, simulate), x, +steps);
  CHECK_EQ(handled, (STEPS + 6) / 7);
  CHECK_EQ(value, simulate(x, steps));
  CHECK_FD(slope, simulate(x, steps), x);

  for (int round = 0; round < 20; round++)
    checkShortage(10000 + 1000 * round);
  size_t before = mallinfo2().uordblks;
  for (int round = 0; round < 200; round++)
    checkShortage(10000 + 100 * round);
  CHECK_EQ(mallinfo2().uordblks < before + 20000, true);
  return check_done();
}
