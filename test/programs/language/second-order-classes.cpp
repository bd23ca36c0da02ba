// Virtual bases, member pointers, destructors during unwinding and local statics carry derivatives.
#include "second-order.h"
#include <initializer_list>
#include <new>

struct Base {
  double a;
  explicit Base(double a) : a(a) {}
  virtual double f(double x) const { return a * x; }
  virtual Base *self() { return this; }
  virtual ~Base() {}
};

struct L : virtual Base {
  double l;
  L(double x) : Base(x), l(x * x) { l += f(x); }
  double f(double x) const override { return l * x + a; }
};

struct R : virtual Base {
  double r;
  R(double x) : Base(x), r(sin(x)) {}
  virtual double g() const { return r * a; }
};

struct D : L, R {
  D(double x) : Base(2 * x), L(x), R(x) {}
  double g() const override { return R::g() * l; }
  D *self() override { return this; }
};

static double diamond(double x) {
  Base *b = x > 0 ? static_cast<Base *>(new D(x)) : new L(x);
  double s = b->self()->f(x);
  if (auto *r = dynamic_cast<R *>(b))
    s *= r->g();
  delete b;
  return s;
}

struct P {
  double u, v;
  double one(double x) { return u * x; }
  virtual double two(double x) { return v * x * x; }
};

static double members(double x) {
  P p;
  p.u = x;
  p.v = sin(x);
  double P::*d[] = {&P::u, &P::v};
  double (P::*m[])(double) = {&P::one, &P::two};
  double s = x;
  for (int i = 0; i < 21; i++)
    s = sin((p.*m[i % 2])(s) + p.*d[i / 2 % 2]);
  return s;
}

struct Guard {
  double &s, k;
  ~Guard() { s = sin(s) * k; }
};

__attribute__((noinline)) static void risky(double &s, double x, int i) {
  Guard g{s, x};
  s += x * x;
  if (i % 3 == 1)
    throw i;
  if (i % 3 == 2)
    throw 'c';
  s *= x;
}

static double unwinding(double x) {
  double s = x;
  for (int i = 0; i < 7; i++)
    try {
      try {
        risky(s, x, i);
      } catch (int k) {
        s += k * x;
        if (k > 2)
          throw;
      }
    } catch (...) {
      s *= x;
    }
  return s;
}

struct Counted {
  double v = 1;
  ~Counted() { v = 0; }
};

static double cookies(double x) {
  int n = 3 + (x > 0);
  Counted *c = new Counted[n];
  for (int i = 1; i < n; i++)
    c[i].v = c[i - 1].v * sin(x + i);
  double s = c[n - 1].v;
  delete[] c;
  return s;
}

static double placed(double x) {
  alignas(16) char b[128];
  Base *p = new (b) L(x);
  double s = p->f(x);
  p->~Base();
  p = new (b) Base(s);
  s = p->f(s);
  p->~Base();
  return s;
}

static double statics(double x) {
  static const double k = exp(0.3);
  static thread_local double work[3];
  static int calls;
  calls++;
  int i = 0;
  for (double v : {x, x * x, k * x})
    work[i++] = v;
  return work[0] * work[1] * work[2];
}

DEFINE_SLOPES(diamond)
DEFINE_SLOPES(members)
DEFINE_SLOPES(unwinding)
DEFINE_SLOPES(cookies)
DEFINE_SLOPES(placed)
DEFINE_SLOPES(statics)

int main() {
  double x = 0.7;
  CHECK_TWO_ORDERS(diamond, x);
  CHECK_TWO_ORDERS(members, x);
  CHECK_TWO_ORDERS(unwinding, x);
  CHECK_TWO_ORDERS(cookies, x);
  CHECK_TWO_ORDERS(placed, x);
  CHECK_TWO_ORDERS(statics, x);
  return check_done();
}
