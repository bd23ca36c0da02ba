// A function replaces the views of its caller. Their seeds and gradients go over to the new ones.
// FLAGS: -isystem /usr/include/trilinos -ltrilinos_kokkoscore
#include "views.h"

void advance(Vector &state) {
  for (int step = 0; step < 3; step++) {
    Vector next("next", state.extent(0));
    Kokkos::parallel_for(next.extent(0), KOKKOS_LAMBDA(int i) { next(i) = state(i) * state(0); });
    state = next;
  }
}

static void check_steps() {
  Vector state("state", 3), shadow("shadow", 3);
  auto reverse = [&] {
    Kokkos::deep_copy(state, 1.1);
    Kokkos::deep_copy(shadow, 0);
    shadow(2) = 1;
    __enzyme_autodiff((void *)advance, enzyme_dup, &state, &shadow);
  };
  check_no_leak(reverse);
  CHECK_EQ(state(2), pow(1.1, 8));
  CHECK_EQ(shadow(0), 7 * pow(1.1, 7));
  CHECK_EQ(shadow(2), pow(1.1, 7));
  CHECK_EQ(shadow.use_count(), 1);
}

void append_product(Vector &list, Matrix &table) {
  Kokkos::resize(list, 3);
  list(2) = list(0) * list(1);
  list(0) *= list(2);
  table = Matrix("table", 2, 2);
  table(1, 0) += list(2);
}

static void check_growth() {
  Vector list("list", 2), shadow("shadow", 2);
  Matrix table("table", 2, 2), seeds("seeds", 2, 2);
  list(0) = 3;
  list(1) = 5;
  shadow(0) = 1;
  seeds(1, 0) = 10;
  __enzyme_autodiff((void *)append_product, enzyme_dup, &list, &shadow, enzyme_dup, &table, &seeds);
  CHECK_EQ(shadow.extent(0), 3);
  CHECK_EQ(shadow(0), 2 * 3 * 5 + 10 * 5);
  CHECK_EQ(shadow(1), 3 * 3 + 10 * 3);
  CHECK_EQ(seeds(1, 0), 0);
}

double keep(Vector &kept, const Vector &x) {
  kept = x;
  return kept(0) * kept(1);
}

/// The shadow owns memory and its view does not, so the copy of the shadow must not either.
static void check_unmanaged_input() {
  double elements[] = {2, 7};
  Vector x(elements, 2), dx("dx", 2);
  {
    Vector kept, shadow;
    for (int round = 0; round < 2; round++)
      __enzyme_autodiff((void *)keep, enzyme_dup, &kept, &shadow, enzyme_dup, &x, &dx);
  }
  CHECK_EQ(dx(0), 14);
  CHECK_EQ(dx.use_count(), 1);
}

int main() {
  Kokkos::ScopeGuard guard;
  check_steps();
  check_growth();
  check_unmanaged_input();
  return check_done();
}
