// A state is moved into a history, and a new block takes its place. Seeds count by place.
// FLAGS: -I/usr/include/eigen3
// LIBCXX: O2
// SLOW: Eigen takes long to optimise
#include "check.h"
#include <Eigen/Core>
#include <deque>
#include <list>
#include <memory>
#include <string>
#include <vector>

using Vector = std::vector<double>;
using Array = std::unique_ptr<double[]>;
using Eigen::VectorXd;

template <class State> static State pair(double a, double b) { return State{{a, b}}; }
template <> Array pair(double a, double b) { return Array(new double[2]{a, b}); }

template <class State> static State step(const State &s) {
  return pair<State>(s[0] * s[1], s[1] + sin(s[0]));
}

template <class History> struct Tank {
  using State = typename History::value_type;
  State level;
  History history;

  static void pushed(Tank *t) {
    State next = step(t->level);
    t->history.push_back(std::move(t->level));
    t->level = std::move(next);
  }
  static void swapped(Tank *t) {
    t->history.push_back(step(t->level));
    t->history.back().swap(t->level);
  }
  /// The history keeps its length, and each entry moves on by one place.
  static void shifted(Tank *t) {
    State next = step(t->level);
    next[0] += t->history.front()[1];
    std::move(t->history.begin() + 1, t->history.end(), t->history.begin());
    t->history.back() = std::move(t->level);
    t->level = std::move(next);
  }
  template <void Step(Tank *)> static void run(Tank *t, int steps) {
    for (int i = 0; i < steps; i++)
      Step(t);
  }

  static Tank of(const double *x, int entries) {
    Tank t{pair<State>(x[0], x[1]), {}};
    for (int i = 1; i <= entries; i++)
      t.history.push_back(pair<State>(x[2 * i], x[2 * i + 1]));
    return t;
  }

  /// The level and the first `seeded` entries of the result have seeds.
  template <void Step(Tank *)> static void check(int steps, int entries, int seeded) {
    double x[] = {0.5, 1.25, 2, 3, 4, 5}, w[] = {1, 10, 0, 0, 0, 0};
    for (int i = 2; i < 2 + 2 * seeded; i++)
      w[i] = i;
    auto weighted = [&] {
      Tank t = of(x, entries);
      run<Step>(&t, steps);
      double sum = w[0] * t.level[0] + w[1] * t.level[1];
      for (int i = 0; i < 2 * seeded; i++)
        sum += w[2 + i] * (*std::next(t.history.begin(), i / 2))[i % 2];
      return sum;
    };
    Tank t = of(x, entries), dt = of(w, std::max(entries, seeded));
    __enzyme_autodiff((void *)run<Step>, &t, &dt, steps);
    for (int i = 0; i < 2; i++)
      CHECK_FD(dt.level[i], weighted(), x[i]);
    for (int i = 0; i < 2 * entries; i++)
      CHECK_FD((*std::next(dt.history.begin(), i / 2))[i % 2], weighted(), x[2 + i]);
  }
};

template <class State> static void checkState() {
  using InVector = Tank<std::vector<State>>;
  using InDeque = Tank<std::deque<State>>;
  using InList = Tank<std::list<State>>;
  for (int steps : {1, 3, 5}) {
    for (int entries : {0, 2}) {
      InVector::template check<InVector::pushed>(steps, entries, entries);
      InVector::template check<InVector::swapped>(steps, entries, 0);
      InDeque::template check<InDeque::pushed>(steps, entries, entries);
      InList::template check<InList::pushed>(steps, entries, entries);
    }
    InVector::template check<InVector::pushed>(steps, 0, 1);
    InVector::template check<InVector::pushed>(steps, 1, 2);
    InVector::template check<InVector::shifted>(steps, 2, 2);
  }
}

/// A block that points into itself, as one with a short string does, is no node of a list.
struct Named {
  std::string name;
  double value;
};
struct Log {
  std::unique_ptr<Named> last;
  std::vector<std::unique_ptr<Named>> earlier;
};

static void squared(Log *log) {
  auto next = std::make_unique<Named>(Named{"square", log->last->value * log->last->value});
  log->earlier.push_back(std::move(log->last));
  log->last = std::move(next);
}

int main() {
  Log log{std::make_unique<Named>(Named{"", 3}), {}},
      seeds{std::make_unique<Named>(Named{"", 1}), {}};
  __enzyme_autodiff((void *)squared, &log, &seeds);
  CHECK_EQ(seeds.last->value, 6);
  checkState<Vector>();
  checkState<Array>();
  checkState<VectorXd>();
  return check_done();
}
