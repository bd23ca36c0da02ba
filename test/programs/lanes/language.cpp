// Whatever has a derivative has one at a width, from one run of the function. Each function maps
// three numbers to three, and its Jacobian is taken with one request in each mode.
#include "check.h"
#include <cstring>
#include <kinase/kinase.hpp>
#include <list>
#include <map>
#include <variant>

template <class Real, int Width> struct Lanes {
  Real lane[Width];
};

static int runs;

template <void (*F)(const double *, double *)> void counted(const double *x, double *y) {
  runs++;
  F(x, y);
}

template <void (*F)(const double *, double *)> void check_jacobian() {
  double x[3] = {0.7, 1.3, 2.1}, y[3], columns[3][3], rows[3][3] = {};
  double directions[3][3] = {{1}, {0, 1}, {0, 0, 1}}, seeds[3][3] = {{1}, {0, 1}, {0, 0, 1}};
  runs = 0;
  __enzyme_fwddiff((void *)counted<F>, enzyme_width, 3, enzyme_dupv, sizeof x, x, directions,
                   enzyme_dupv, sizeof y, y, columns);
  __enzyme_autodiff((void *)counted<F>, enzyme_width, 3, x, rows[0], rows[1], rows[2], y, seeds[0],
                    seeds[1], seeds[2]);
  CHECK_EQ(runs, 2);
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++) {
      CHECK_FD(rows[i][j], (F(x, y), y[i]), x[j]);
      CHECK_EQ(columns[j][i], rows[i][j]);
    }
}

// Shadow pointers on the tape, in a recursion and in loops of unknown length.
[[gnu::noinline]] static double fold(std::list<double>::iterator at, int left) {
  return left ? sin(*at) * fold(std::next(at), left - 1) : 1;
}

static void containers(const double *x, double *y) {
  std::list<double> list(x, x + 3);
  std::map<int, std::vector<double>> groups;
  for (double each : list)
    groups[int(each) % 2].push_back(each * x[0]);
  y[0] = fold(list.begin(), 3);
  y[1] = groups[0][0] * groups[0][1];
  y[2] = exp(groups[1].front());
}

static double scratch[3];
static const double table[3] = {5, 6, 7};

static void globals_and_mixed_pointers(const double *x, double *y) {
  memcpy(scratch, x, sizeof scratch);
  for (int i = 0; i < 3; i++) {
    const double *volatile from = x[i] > 1 ? scratch : table;
    y[i] = from[i] * scratch[(i + 1) % 3];
    scratch[i] *= y[i];
  }
}

using Slot = std::variant<double, const double *>;

[[gnu::noinline]] static void rotate(Slot *slots) {
  Slot first = slots[0];
  slots[0] = slots[1];
  slots[1] = first;
}

static void unions(const double *x, double *y) {
  Slot slots[2] = {x[0] * x[1], x + 2};
  for (int i = 0; i < 3; i++) {
    rotate(slots);
    y[i] = x[i] * (slots[0].index() ? *std::get<1>(slots[0]) : std::get<0>(slots[0]));
  }
}

[[gnu::noinline]] static double limited(double x) {
  if (x > 1)
    throw x * x;
  return sin(x);
}

static void exceptions(const double *x, double *y) {
  for (int i = 0; i < 3; i++)
    try {
      y[i] = limited(x[i]) * x[2];
    } catch (double excess) {
      y[i] = excess * x[0];
    }
}

static void other_types(const double *x, double *y) {
  using Pair = double __attribute__((vector_size(16)));
  Pair pair = Pair{x[0], x[1]} * Pair{x[1], x[2]};
  y[0] = pair[0] * pair[1];
  y[1] = double(sinl(x[1]) * x[2]);
  y[2] = fmax(x[0], x[2]) * fabs(x[0] - x[1]);
}

// The rules leave a mark, as their functions' bodies pass on no derivative.
static double cube(double x) { return nextafter(x, x) * nextafter(x, x) * nextafter(x, x); }
static double cube_slope(double x) { return 3 * x * x; }
KINASE_PARTIALS(cube, cube_slope);

static void product(const double *x, double *y) { *y = x[0] * x[1]; }
static void product_forward(kinase::shadowed<const double> x, kinase::shadowed<double> y) {
  product(x.value, y.value);
  *y.shadow = x.shadow[0] * x.value[1] + x.value[0] * x.shadow[1];
}
static auto product_reverse(kinase::shadowed<const double> x, kinase::shadowed<double> y) {
  product(x.value, y.value);
  return [=, first = x.value[0], second = x.value[1]] {
    x.shadow[0] += *y.shadow * second;
    x.shadow[1] += *y.shadow * first;
    *y.shadow = 0;
  };
}
KINASE_FORWARD_RULE(product, product_forward);
KINASE_REVERSE_RULE(product, product_reverse);

static void rules(const double *x, double *y) {
  y[0] = cube(x[0] * x[2]);
  for (int i = 0; i < 2; i++)
    product(x + i, y + i + 1);
}

// A request at a width inside another one.
static double energy(double a, double b) { return a * a * sin(b); }

static void nested(const double *x, double *y) {
  auto s = __enzyme_fwddiff<Lanes<double, 2>>((void *)energy, enzyme_width, 2, x[0], 1.0, 0.0, x[1],
                                              0.0, 1.0);
  y[0] = s.lane[0], y[1] = s.lane[1] * x[2];
  double sums[2][3] = {}, out[3], seeds[2][3] = {{1}, {0, 1}};
  __enzyme_autodiff((void *)containers, enzyme_width, 2, enzyme_dupv, sizeof *sums, x, sums, out,
                    seeds[0], seeds[1]);
  y[2] = sums[0][1] * sums[1][2];
}

static double square(const double *x) { return *x * *x; }

static void lanes_that_differ_in_kind() {
  double x = 3, sum = 0, none[] = {1};
  __enzyme_autodiff((void *)square, enzyme_width, 4, &x, &sum, nullptr, &x, &sum);
  CHECK_EQ(sum, 12), CHECK_EQ(x, 3);
  auto t = __enzyme_fwddiff<Lanes<double, 2>>((void *)square, enzyme_width, 2, &x, &x, none);
  CHECK_EQ(t.lane[0], 0), CHECK_EQ(t.lane[1], 6);

  auto f = __enzyme_fwddiff<Lanes<float, 4>>((void *)+[](float v) { return v * v; }, enzyme_width,
                                             4, 3.0F, 1.0F, 2.0F, 3.0F, 4.0F);
  CHECK_EQ(f.lane[0], 6), CHECK_EQ(f.lane[3], 24);
}

int main() {
  check_jacobian<containers>();
  check_jacobian<globals_and_mixed_pointers>();
  check_jacobian<unions>();
  check_jacobian<exceptions>();
  check_jacobian<other_types>();
  check_jacobian<rules>();
  check_jacobian<nested>();
  lanes_that_differ_in_kind();
  return check_done();
}
