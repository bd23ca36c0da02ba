// Requests take lambdas, wrappers, small structs and floats, and return their results in every form.
#include "check.h"
#include <utility>

template <class F, class... A> double grad(F &&f, A &&...a) {
  return __enzyme_autodiff<double>((void *)+f, std::forward<A>(a)...);
}

template <class F> double call(const F &f, double x) { return f(x); }
extern "C" double __enzyme_autodiff_any(void *, ...);

template <class F> double slope(F f, double x) {
  return __enzyme_autodiff_any((void *)call<F>, enzyme_const, &f, x);
}

struct F3 {
  float a, b, c;
};
struct FD {
  float a;
  double b;
};
struct DI {
  double v;
  int k;
};
struct D2 {
  double a, b;
};
struct D4 {
  D2 v, d;
};
struct IF {
  int k;
  float w;
};
struct ID {
  int k;
  double d;
};

struct F6 {
  F3 v, d;
};
struct F4 {
  float v, a, b, c;
};
struct LD {
  long double a, b;
};
struct Empty {};
float three(float a, float b, float c) { return a * b * c; }
double mixed(float a, double b) { return a * b * b; }
double weighted(DI w, double x) { return w.v * w.k * x * x; }
D2 polar(double t) { return {cos(t), sin(t)}; }
F3 spread(float t) { return {t, t * t, t * t * t}; }
float norm(F3 p) { return p.a * p.b * p.c; }
long double wide(long double a, long double b) { return a * a * b; }
int count(double x, double *y) {
  *y = x * x;
  return 7;
}
double tagged(Empty, double x) { return x * x; }
IF boxed(float x) { return {3, x * x}; }
double *pick(double *p) { return p + 1; }

int main() {
  CHECK_EQ(grad([](double x, double k) { return x * x * k; }, 3.0, enzyme_const, 2.0), 12);
  double k = 2;
  CHECK_EQ(slope([&](double x) { return k * x * x; }, 3), 12);
  CHECK_EQ(slope([](double x) { return slope([](double y) { return y * y * y; }, x); }, 2), 12);
  CHECK_EQ(slope([](double x) { return x * slope([x](double y) { return x * y * y; }, x); }, 2),
           24);
  CHECK_EQ(slope([](double x) { return x * slope([&](double y) { return x + y; }, 1); }, 1), 1);
  F3 g = __enzyme_autodiff<F3>((void *)three, 2.f, 3.f, 4.f);
  CHECK_EQ(g.a, 12);
  CHECK_EQ(g.c, 6);
  FD m = __enzyme_autodiff<FD>((void *)mixed, 2.f, 3.);
  CHECK_EQ(m.a, 9);
  CHECK_EQ(m.b, 12);
  CHECK_EQ(__enzyme_autodiff<double>((void *)weighted, enzyme_const, DI{2, 3}, 1.), 12);
  D4 p = __enzyme_fwddiff<D4>((void *)polar, enzyme_primal_return, 1., 1.);
  CHECK_EQ(p.v.b, sin(1));
  CHECK_EQ(p.d.a, -sin(1));
  CHECK_EQ(__enzyme_autodiff<double>((void *)polar, 1.), cos(1) - sin(1));
  F3 s = __enzyme_fwddiff<F3>((void *)spread, 2.f, 1.f);
  CHECK_EQ(s.b, 4);
  CHECK_EQ(s.c, 12);
  F6 b = __enzyme_fwddiff<F6>((void *)spread, enzyme_primal_return, 2.f, 1.f);
  CHECK_EQ(b.v.c, 8);
  CHECK_EQ(b.d.a, 1);
  CHECK_EQ(b.d.c, 12);
  F3 n = __enzyme_autodiff<F3>((void *)norm, F3{2, 3, 4});
  CHECK_EQ(n.b, 8);
  CHECK_EQ(n.c, 6);
  F4 q = __enzyme_autodiff<F4>((void *)norm, enzyme_primal_return, F3{2, 3, 4});
  CHECK_EQ(q.v, 24);
  CHECK_EQ(q.a, 12);
  CHECK_EQ(q.c, 6);
  LD w = __enzyme_autodiff<LD>((void *)wide, 2.L, 3.L);
  CHECK_EQ(w.a, 12);
  CHECK_EQ(w.b, 4);
  double y, dy = 1;
  ID c = __enzyme_autodiff<ID>((void *)count, enzyme_primal_return, 3., &y, &dy);
  CHECK_EQ(c.k, 7);
  CHECK_EQ(c.d, 6);
  CHECK_EQ(__enzyme_autodiff<double>((void *)tagged, Empty{}, 3.), 6);
  CHECK_EQ(__enzyme_fwddiff<IF>((void *)boxed, 3.f, 1.f).w, 6);
  double v[2], dv[2];
  CHECK_EQ(__enzyme_fwddiff<double *>((void *)pick, v, dv) == dv + 1, 1);
  auto pr = __enzyme_autodiff<std::pair<double, double>>(
      (void *)+[](double a, double b) { return a * b; }, 2., 3.);
  CHECK_EQ(pr.second, 2);
  return check_done();
}
