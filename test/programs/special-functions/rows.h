// Checks a table of special functions against finite differences of the library's own values.
//
// The includer defines ROWS(ROW), with ROW(expression, points...) for each function. The expression
// is in a, b and c, and a point is {a, b, c}. All rows are one function, to keep compilation short.
#include "check.h"

#include <cstring>
#include <initializer_list>

struct Point {
  double at[3];
};

static double evaluate(int row, const double *p) {
  [[maybe_unused]] double a = p[0], b = p[1], c = p[2];
#define EVALUATE(expression, ...)                                                                  \
  if (row-- == 0)                                                                                  \
    return expression;
  ROWS(EVALUATE)
  return 0;
}

static void store(int row, const double *p, double *value) { *value = evaluate(row, p); }

static void gradient(int row, const double *p, double *slopes) {
  __enzyme_autodiff<void>((void *)evaluate, enzyme_const, row, enzyme_dup, p, slopes);
}

/// The slope of `f` along an axis, to fourth order.
template <class F> static double difference(F f, Point p, int axis) {
  const double step = 0x1p-11, at = p.at[axis];
  auto shifted = [&](double steps) { return p.at[axis] = at + steps * step, f(p.at); };
  return (8 * (shifted(1) - shifted(-1)) - (shifted(2) - shifted(-2))) / (12 * step);
}

static void check_point(const char *name, int line, int row, Point p) {
  int wrong_before = check_wrong;
  double axes[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  double value, tangents[3], slopes[3] = {}, hessian[3][3] = {};
  __enzyme_fwddiff<void>((void *)store, enzyme_width, 3, enzyme_const, row, enzyme_dup, p.at,
                         axes[0], axes[1], axes[2], enzyme_dup, &value, &tangents[0], &tangents[1],
                         &tangents[2]);
  check_near(value, evaluate(row, p.at), 0, "the value", line);
  for (int i = 0; i < 3; i++) {
    std::memset(slopes, 0, sizeof slopes);
    __enzyme_fwddiff<void>((void *)gradient, enzyme_const, row, enzyme_dup, p.at, axes[i],
                           enzyme_dup, slopes, hessian[i]);
    double want = difference([&](const double *q) { return evaluate(row, q); }, p, i);
    check_near(slopes[i], want, 1e-8, "a gradient", line);
    check_near(tangents[i], want, 1e-8, "a tangent", line);
  }
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++) {
      auto slope = [&](const double *q) {
        double g[3] = {};
        return gradient(row, q, g), g[j];
      };
      check_near(hessian[i][j], difference(slope, p, i), 1e-7, "a second derivative", line);
    }
  if (check_wrong > wrong_before)
    fprintf(stderr, "in %s at %g, %g, %g\n", name, p.at[0], p.at[1], p.at[2]);
}

static void check_rows() {
  int row = 0;
#define CHECK_ROW(expression, ...)                                                                 \
  for (Point p : std::initializer_list<Point>{__VA_ARGS__})                                        \
    check_point(#expression, __LINE__, row, p);                                                    \
  row++;
  ROWS(CHECK_ROW)
}
