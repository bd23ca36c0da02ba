// The bodies of the second source file, for the subject and for the reference.
#include "elsewhere.h"
#include "reference.h"
#include <stdio.h>

FILE *journal = fopen("/dev/null", "w");

static void *subscriber;

#define FUZZ_MEMBER(type) template <class Real> type Elsewhere<Real>::

FUZZ_MEMBER(Real) bend(Real x) { return sin(x) + 0.3 * x; }
FUZZ_MEMBER(Real) total(const Real *eight) { return 0.5 * (eight[0] + eight[3] * eight[7]); }
FUZZ_MEMBER(void) fill(Real *eight, int first) {
  for (int i = 0; i < 8; i++)
    eight[i] = cos(first + i + 0.5);
}
FUZZ_MEMBER(void) halve(Real *x) { *x *= 0.5; }
FUZZ_MEMBER(void) reset(Real *x) { *x = 0.7; }
FUZZ_MEMBER(void) copy(void *to, const void *from, __SIZE_TYPE__ bytes) { memcpy(to, from, bytes); }

FUZZ_MEMBER(Real) input;
FUZZ_MEMBER(Real) output;
FUZZ_MEMBER(Real *) pointer;
FUZZ_MEMBER(void) update() { output = bend(input); }
FUZZ_MEMBER(Real) observe() { return bend(input); }
FUZZ_MEMBER(void) keep(Real *x) { pointer = x; }
FUZZ_MEMBER(Real) follow() { return bend(*pointer); }
FUZZ_MEMBER(void) bendPointee() { *pointer = bend(*pointer); }
FUZZ_MEMBER(Real *) scratch() { return &input; }

FUZZ_MEMBER(typename Elsewhere<Real>::Callback *) hook;
FUZZ_MEMBER(Real) integrate(Function *f) { return 0.5 * (f(0.25) + f(0.75)); }
FUZZ_MEMBER(void) call(Callback *callback, void *data) { callback(data); }
FUZZ_MEMBER(void) subscribe(Callback *callback, void *data) {
  hook = callback;
  subscriber = data;
}
FUZZ_MEMBER(void) notify() { hook(subscriber); }
FUZZ_MEMBER(auto) bender() -> Function * { return bend; }

FUZZ_MEMBER(auto) makeSpring() -> Spring * { return new Spring{3, 0.6}; }
FUZZ_MEMBER(Real) energy(const Spring *s) { return 0.2 * s->turns * bend(s->stiffness); }
FUZZ_MEMBER(void) release(Spring *s) { delete s; }

FUZZ_MEMBER(auto) makeForce(Real stiffness) -> Force * {
  struct Elastic : Force {
    Real stiffness;
    Real at(Real position) const override { return stiffness * bend(position); }
  };
  auto *force = new Elastic;
  force->stiffness = stiffness;
  return force;
}
FUZZ_MEMBER(Real) work(const Force &force) { return force.at(0.25) + force.at(0.5); }

FUZZ_MEMBER(void) raise(Real x) { throw Fault{bend(x)}; }
FUZZ_MEMBER(void) raiseInput() { raise(input); }
FUZZ_MEMBER(void) raiseIfOdd(int code) {
  if (code % 2)
    throw code;
}

#undef FUZZ_MEMBER

template struct Elsewhere<double>;
template struct Elsewhere<Number>;
