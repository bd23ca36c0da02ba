// Outputs and states in std::vector that the function assigns, swaps, grows or shrinks.
// LIBCXX: O0 O2
#include "check.h"
#include <malloc.h>
#include <vector>

using Vector = std::vector<double>;

static Vector squares(const Vector &x) {
  Vector y;
  for (double v : x)
    y.push_back(v * v);
  return y;
}

static void assigned(const Vector *x, Vector *y) { *y = squares(*x); }

static void copied(const Vector *x, Vector *y) {
  const Vector result = squares(*x);
  *y = result;
}

static void resized(const Vector *x, Vector *y) {
  y->resize(x->size());
  for (size_t i = 0; i < x->size(); i++)
    (*y)[i] = (*x)[i] * (*x)[i];
}

static void pushed(const Vector *x, Vector *y) {
  y->clear();
  for (double v : *x)
    y->push_back(v * v);
}

template <void F(const Vector *, Vector *)> static void checkOutput() {
  for (auto [length, seeds] : {std::pair(3, 3), {2, 2}, {0, 3}, {5, 5}}) {
    Vector x{1, 2, 3}, dx(3), y(length), dy(seeds);
    dy[0] = 10, dy[1] = 1;
    __enzyme_autodiff((void *)F, &x, &dx, &y, &dy);
    CHECK_EQ(dx[0], 20);
    CHECK_EQ(dx[1], 4);
    CHECK_EQ(dx[2], 0);
    CHECK_EQ(y[2], 9);
    CHECK_EQ(dy.size(), 3);
    CHECK_EQ(dy[0] + dy[1] + dy[2], 0);
  }
}

static void stepped(Vector *state, int steps) {
  Vector next(state->size());
  for (int step = 0; step < steps; step++) {
    for (size_t i = 0; i < next.size(); i++)
      next[i] = (*state)[i] * (*state)[0];
    state->swap(next);
  }
}

static double grown(Vector *state) {
  state->push_back((*state)[0] * (*state)[1]);
  return state->back();
}

static void checkStates() {
  for (int steps : {1, 2, 3}) {
    Vector x{2, 3}, dx{0, 1};
    const double *gradient = dx.data(), power = (1 << steps) - 1;
    __enzyme_autodiff((void *)stepped, &x, &dx, steps);
    CHECK_EQ(dx.data() == gradient, 1);
    CHECK_EQ(dx[0], 3 * power * pow(2, power - 1));
    CHECK_EQ(dx[1], pow(2, power));
  }
  Vector x{2, 3}, dx{0, 10};
  __enzyme_autodiff((void *)grown, &x, &dx);
  CHECK_EQ(dx.size(), 3);
  CHECK_EQ(dx[0], 3);
  CHECK_EQ(dx[1], 12);
  CHECK_EQ(dx[2], 0);
}

struct Particle {
  int id;
  float charge;
  double position[2];
};

static void moved(std::vector<Particle> *all) {
  std::vector<Particle> next;
  next.reserve(all->size());
  for (const Particle &p : *all)
    next.push_back({p.id + 1, 2 * p.charge, {p.position[1] * p.charge, p.position[0]}});
  *all = std::move(next);
}

static void tabulated(double x, std::vector<Vector> *rows) {
  *rows = std::vector<Vector>{{x, x * x}, {x * x * x}};
}

static void rowByRow(double x, std::vector<Vector> *rows) {
  for (size_t i = 0; i < rows->size(); i++)
    (*rows)[i] = squares({x, x * (double)(i + 2)});
}

static void checkStructures() {
  std::vector<Particle> all{{7, 2, {3, 4}}, {8, 5, {6, 7}}}, seeds{{}, {0, 1, {10, 100}}};
  __enzyme_autodiff((void *)moved, &all, &seeds);
  CHECK_EQ(seeds[0].charge, 0);
  CHECK_EQ(seeds[1].charge, 72);
  CHECK_EQ(seeds[1].position[0], 100);
  CHECK_EQ(seeds[1].position[1], 50);
  std::vector<Vector> rows{{0, 0}, {0}}, weights{{1, 10}, {100}};
  CHECK_EQ(__enzyme_autodiff<double>((void *)tabulated, 2.0, &rows, &weights), 1241);
  weights[0][1] = 1, weights[1][0] = 10;
  CHECK_EQ(__enzyme_autodiff<double>((void *)rowByRow, 2.0, &rows, &weights), 16 + 40);
}

int main() {
  checkOutput<assigned>();
  checkOutput<copied>();
  checkOutput<resized>();
  checkOutput<pushed>();
  checkStates();
  checkStructures();
  const size_t before = mallinfo2().uordblks;
  for (int call = 0; call < 1000; call++) {
    Vector x{1, 2, 3}, dx(3), y(call % 4), dy(call % 4 ? call % 4 : 3, 1);
    __enzyme_autodiff((void *)assigned, &x, &dx, &y, &dy);
  }
  CHECK_EQ(mallinfo2().uordblks < before + 4000, 1);
  return check_done();
}
