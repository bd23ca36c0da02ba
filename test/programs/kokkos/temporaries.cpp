// Views that a function makes, copies, slices, mirrors and resizes.
// FLAGS: -isystem /usr/include/trilinos -ltrilinos_kokkoscore
#include "views.h"

static Vector squares(const Vector &x) {
  Vector y("squares", x.extent(0));
  Kokkos::parallel_for("square", x.extent(0), KOKKOS_LAMBDA(int i) { y(i) += x(i) * x(i); });
  Kokkos::fence();
  return y;
}

double steps(const Vector &x) {
  Vector state = x;
  for (int step = 0; step < 3; step++)
    state = squares(state);
  return state.label() == "squares" ? sum_of_sines(state) * state.use_count() : 0;
}

double copies(const Vector &x) {
  auto mirror = Kokkos::create_mirror(x);
  Kokkos::deep_copy(mirror, x);
  Vector y(Kokkos::view_alloc(Kokkos::WithoutInitializing, "y"), x.extent(0));
  Kokkos::deep_copy(y, mirror);
  Kokkos::deep_copy(Kokkos::subview(y, std::pair(1, 3)), x(0) * x(5));
  Kokkos::resize(y, 10);
  y(9) = y(2) * y(4);
  Kokkos::realloc(mirror, 2);
  mirror(1) += y(9);
  return sum_of_sines(y) * mirror(1);
}

/// The indices are gone before the reverse sweep needs them.
double gathers(const Vector &x) {
  double product = 1;
  for (int shift = 1; shift < 3; shift++) {
    Kokkos::View<int *> order("order", 4);
    Kokkos::View<float *> rounded("rounded", 4);
    Vector copy;
    copy = x;
    for (int i = 0; i < 4; i++)
      order(i) = (3 * i + shift) % 7;
    for (int i = 0; i < 4; i++)
      product *= 1 + rounded(i) + copy(order(i));
  }
  return product;
}

double raw_memory(const Vector &x) {
  auto *block = static_cast<double *>(Kokkos::kokkos_malloc("raw", 7 * sizeof(double)));
  Kokkos::View<double *, Kokkos::MemoryTraits<Kokkos::Unmanaged>> wrapped(block, 7);
  for (int i = 0; i < 7; i++)
    wrapped(i) = x(i) * x(6 - i);
  double sum = sum_of_sines(wrapped);
  Kokkos::kokkos_free(block);
  return sum;
}

int main() {
  Kokkos::ScopeGuard guard;
  check_both_modes<steps>();
  check_both_modes<copies>();
  check_both_modes<gathers>();
  check_both_modes<raw_memory>();
  return check_done();
}
