// Hessian-vector products work through caller's vectors and structs, in all four pairings.
#include "check.h"
#include <vector>

using V = std::vector<double>;
struct Model {
  V w;
  const double *data;
  int n;
};

static double loss(const V &x, const Model &m) {
  V y = x;
  for (int k = 0; k < m.n; k++) {
    V z(y.size());
    for (size_t i = 0; i < y.size(); i++)
      z[i] = sin(y[i] * m.w[i] + y[(i + 1) % y.size()] * m.data[i]);
    y.swap(z);
  }
  double s = 0;
  for (double v : y)
    s += v * v;
  return s;
}

static void grad(const V &x, V &g, const Model &m) {
  __enzyme_autodiff((void *)loss, &x, &g, enzyme_const, &m);
}

static double gnorm(const V &x, const Model &m) {
  V g(x.size());
  grad(x, g, m);
  double s = 0;
  for (double v : g)
    s += v * v;
  return s;
}

static double along(const V &x, const V &d, const Model &m) {
  return __enzyme_fwddiff<double>((void *)loss, &x, &d, enzyme_const, &m);
}

static double g0(const V &x, const Model &m) {
  V g(3);
  grad(x, g, m);
  return g[0];
}

static double descend(double r, const Model &m) {
  V x{.1, .2, .3};
  for (int k = 0; k < 4; k++) {
    V g(3);
    grad(x, g, m);
    for (int i = 0; i < 3; i++)
      x[i] -= r * g[i];
  }
  return loss(x, m);
}

int main() {
  double d[3] = {.3, .2, .5};
  Model m{{.9, .8, .7}, d, 3};
  V x{.3, .5, .7}, e{0, 1, 0}, g(3), h(3);
  __enzyme_fwddiff((void *)grad, &x, &e, &g, &h, enzyme_const, &m);
  CHECK_FD(h[0], g0(x, m), x[1]);
  V a(3);
  __enzyme_autodiff((void *)gnorm, &x, &a, enzyme_const, &m);
  CHECK_FD(a[1], gnorm(x, m), x[1]);
  V b(3);
  __enzyme_autodiff((void *)along, &x, &b, enzyme_const, &e, enzyme_const, &m);
  CHECK_EQ(b[0], h[0]);
  V c(3), g2(3), s{0, 1, 0};
  __enzyme_autodiff((void *)grad, &x, &c, &g2, &s, enzyme_const, &m);
  CHECK_EQ(c[0], h[0]);
  V e0{1, 0, 0};
  CHECK_EQ(__enzyme_fwddiff<double>((void *)along, &x, &e0, enzyme_const, &e, enzyme_const, &m),
           h[0]);
  double r = .1;
  CHECK_FD(__enzyme_autodiff<double>((void *)descend, r, enzyme_const, &m), descend(r, m), r);
  CHECK_FD(__enzyme_fwddiff<double>((void *)descend, r, 1., enzyme_const, &m), descend(r, m), r);
  return check_done();
}
