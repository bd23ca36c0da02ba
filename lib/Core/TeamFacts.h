// What the analyses have decided about code that several threads of a CPU run at a time.
#ifndef KINASE_CORE_TEAMFACTS_H
#define KINASE_CORE_TEAMFACTS_H

#include <cstdint>
#include <string>
#include <tuple>

namespace kinase {

/// Facts are equal if all that their `members` list is.
template <class T> auto operator==(const T &A, const T &B) -> decltype(A.members() == B.members()) {
  return A.members() == B.members();
}

/// How an instruction orders the accesses of different threads.
enum class Sync : uint8_t {
  None,
  Acquire, ///< what follows it may depend on another thread
  Release, ///< another thread may depend on what precedes it
  Both,
  Barrier,
};

/// What a derivative is to the threads of a request.
enum class TeamRole : uint8_t {
  None,
  Fork,   ///< a whole team of OpenMP's
  Member, ///< one thread of such a team, or a rule that runs beside other threads
  Spawn,  ///< the start of one thread
  SpawnInReverse,
};

/// About one instruction. All but `Callee` is for reverse mode.
struct TeamFacts {
  /// For a call: the role of its derivative, unless that is the caller's own.
  TeamRole Callee = TeamRole::None;
  /// For the root's return: whether the request has threads that must be joined by then.
  bool EndsThreads = false;
  Sync Orders = Sync::None;
  /// For an access to shared memory: the number, from 1, under which its addresses are noted.
  unsigned Site = 0;
  /// Whether it has a part in the plans of threads that are started one by one: as a site, or else
  /// as the end of a phase.
  bool PlansForSpawns = false;
  /// For a collective routine: the message to stop with if its team is not the request's own.
  std::string Orphaned;

  auto members() const {
    return std::tie(Callee, EndsThreads, Orders, Site, PlansForSpawns, Orphaned);
  }
};

} // namespace kinase

#endif
