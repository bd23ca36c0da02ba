// A state is moved into a history, and what replaces it has no room for its gradient.
//
// RUN: %clang --driver-mode=g++ -O0 -g %s -o %t && not --crash %t 2>&1 | FileCheck %s
#include <list>
#include <vector>

template <class... A> void __enzyme_autodiff(void *, A...);

struct Tank {
  std::vector<double> level;
  std::list<std::vector<double>> history;
};

// CHECK: kinase: this block replaces one of the caller's that has another size
// CHECK-DAG: run-time-shrunk-state.cpp:[[@LINE+3]]
// CHECK-DAG: cure: give the block and its shadow the size of the result
static void merge(Tank *t) {
  std::vector<double> next{t->level[0] * t->level[1]};
  t->history.push_back(std::move(t->level));
  t->level = std::move(next);
}

int main() {
  Tank t{{2, 3}, {}}, seeds{{1, 0}, {}};
  __enzyme_autodiff((void *)merge, &t, &seeds);
}
