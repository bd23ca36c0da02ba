// An error has a cause, the calls that led to it and a cure, all in the source's own names.
//
// DEFINE: %{check} = FileCheck %s --implicit-check-not=error: --implicit-check-not=_Z
// RUN: rm -f %t.o
// RUN: not %clangxx -O0 -g -fno-caret-diagnostics -c %s -o %t.o 2>&1 | %{check} --check-prefix=LINES
// RUN: not %clangxx -O2 -g -fno-caret-diagnostics -c %s -o %t.o 2>&1 | %{check} --check-prefix=LINES
// RUN: not %clangxx -O0 -fno-caret-diagnostics -c %s -o %t.o 2>&1 | %{check} --check-prefix=NAMES
// RUN: not %clangxx -O2 -fno-caret-diagnostics -c %s -o %t.o 2>&1 | %{check} --check-prefix=NAMES
// RUN: not test -e %t.o
#include <kinase/kinase.h>

namespace physics {
double drag(double speed);

template <class T> struct Body {
  T force(T speed) const { return mass * drag(speed); }
  T mass;
};
} // namespace physics

static double loss(double speed) { return physics::Body<double>{2}.force(speed); }

double slope(double speed) { return __enzyme_autodiff<double>((void *)loss, speed); }

// LINES: call-chain.cpp:16:{{.*}} error: {{.*}}kinase: active data passes through 'physics::drag', which has no body
// LINES-NEXT: in 'physics::Body::force' at {{.*}}call-chain.cpp:16
// LINES-NEXT: called from 'loss' at {{.*}}call-chain.cpp:21
// LINES-NEXT: requested in 'slope' at {{.*}}call-chain.cpp:23
// LINES-NEXT: cure: make its definition visible, or give it a rule with __enzyme_register_gradient

// NAMES: call-chain.cpp:23:{{.*}} error: {{.*}}kinase: active data passes through 'physics::drag', which has no body
// NAMES-NEXT: in 'physics::Body::force'{{$}}
// NAMES-NEXT: called from 'loss'{{$}}
// NAMES-NEXT: requested in 'slope'{{$}}
// NAMES-NEXT: cure: make its definition visible
// NAMES-NEXT: compile with -g for exact lines
