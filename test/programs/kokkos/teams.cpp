// Teams with nested loops, nested reductions and scratch views.
// FLAGS: -isystem /usr/include/trilinos -ltrilinos_kokkoscore
#include "views.h"

using Teams = Kokkos::TeamPolicy<>;
using Team = Teams::member_type;
using Scratch = Kokkos::View<double *, Kokkos::DefaultExecutionSpace::scratch_memory_space,
                             Kokkos::MemoryTraits<Kokkos::Unmanaged>>;

double rows(const Vector &x) {
  Vector y("y", 4);
  Kokkos::parallel_for(
      Teams(4, Kokkos::AUTO), KOKKOS_LAMBDA(const Team &team) {
        int row = team.league_rank();
        double dot = 0;
        Kokkos::parallel_reduce(
            Kokkos::TeamThreadRange(team, 7),
            [&](int j, double &s) { s += x(j) * sin(x(row) + j); }, dot);
        Kokkos::single(Kokkos::PerTeam(team), [&] { y(row) = dot; });
      });
  return sum_of_sines(y);
}

double staged(const Vector &x) {
  double total = 0;
  Kokkos::parallel_reduce(
      Teams(3, 1).set_scratch_size(0, Kokkos::PerTeam(Scratch::shmem_size(7))),
      KOKKOS_LAMBDA(const Team &team, double &sum) {
        Scratch stage(team.team_scratch(0), 7);
        Kokkos::parallel_scan(Kokkos::TeamThreadRange(team, 7), [&](int j, double &s, bool last) {
          s += x(j) * x(team.league_rank());
          if (last)
            stage(j) = s;
        });
        team.team_barrier();
        sum += stage(2) * stage(6);
      },
      total);
  return total;
}

int main() {
  Kokkos::ScopeGuard guard;
  check_both_modes<rows>();
  check_both_modes<staged>();
  return check_done();
}
