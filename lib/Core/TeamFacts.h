// What the analyses have decided about code that the threads of an OpenMP team run together.
#ifndef KINASE_CORE_TEAMFACTS_H
#define KINASE_CORE_TEAMFACTS_H

#include <cstdint>
#include <string>
#include <tuple>

namespace kinase {

/// How an instruction orders the accesses of different threads.
enum class Sync : uint8_t {
  None,
  Acquire, ///< what follows it may depend on another thread
  Release, ///< another thread may depend on what precedes it
  Both,
  Barrier,
};

/// What a derivative is to a team: nothing, the whole team, or one of its threads.
enum class TeamRole : uint8_t { None, Fork, Member };

/// About one instruction. All but `Forks` is for reverse mode.
struct TeamFacts {
  /// For a call: whether each thread of a new team makes it.
  bool Forks = false;
  Sync Orders = Sync::None;
  /// For an access to shared memory: the number, from 1, under which its addresses are noted.
  unsigned Site = 0;
  /// For a collective routine: the message to stop with if its team is not the request's own.
  std::string Orphaned;

  bool operator==(const TeamFacts &Other) const {
    auto Members = [](const TeamFacts &T) {
      return std::tie(T.Forks, T.Orders, T.Site, T.Orphaned);
    };
    return Members(*this) == Members(Other);
  }
};

} // namespace kinase

#endif
