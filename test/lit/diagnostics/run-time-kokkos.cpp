// Seeds that no new view can take over stop the program. The counting of references is still in
// sight when the request is differentiated in the linker.
//
// FLAGS: -I/usr/include/trilinos
// RUN: %clangxx -O0 -g -isystem /usr/include/trilinos -flto -mllvm -kinase-whole-program %s \
// RUN:   -fuse-ld=lld -Wl,--load-pass-plugin=%plugin -ltrilinos_kokkoscore -o %t
// RUN: not --crash %t 2>&1 | FileCheck %s --check-prefix=FREED
// RUN: not --crash %t empty 2>&1 | FileCheck %s --check-prefix=EMPTY
#include <Kokkos_Core.hpp>
#include <kinase/kinase.h>

using Vector = Kokkos::View<double *>;

static double consume(Vector &x) {
  double square = x.data() ? x(0) * x(0) : 0;
  // FREED: kinase: the function frees a view of the caller's whose shadow holds a seed or a gradient
  // FREED: 'consume' at {{.*}}kokkos.cpp:[[@LINE+3]]
  // EMPTY: kinase: the function assigns to a view that is empty or unmanaged, but whose shadow owns
  // EMPTY: 'consume' at {{.*}}kokkos.cpp:[[@LINE+1]]
  x = Vector();
  return square;
}

int main(int count, char ** /*arguments*/) {
  Kokkos::ScopeGuard guard;
  Vector x, shadow("shadow", 2);
  if (count == 1)
    Kokkos::deep_copy(x = Vector("x", 2), 3);
  __enzyme_autodiff((void *)consume, &x, &shadow);
}
