#include "Analysis/Windows.h"

using namespace llvm;

namespace kinase {

Windows::Windows(const ActivityAnalysis &Activity) : Activity(Activity) {
  for (Site S : Activity.types().tree().sites())
    if (S.effects() && S.effects()->Publishes)
      LastPublished = std::max(LastPublished, S.span().Last);
}

bool Windows::exposesActiveData(Site S) const {
  const TypeAnalysis &Types = Activity.types();
  auto MayBeShared = [](Slot Pointer) { return Pointer.Origins & (FromCaller | FromForeign); };
  if (S.effects())
    return Activity.isVaried(S) && any_of(Types.accessesOf(S), [&](const TypeAnalysis::Access &A) {
             return A.Does.Writes && A.Does.mayHoldFloats() && MayBeShared(A.Pointer);
           });
  const Value *Destination = destinationOf(S.instruction());
  bool IsVaried = false;
  if (Destination && MayBeShared(Types.of(*S.In, Destination)))
    Activity.forEachMove(S, [&](unsigned From, unsigned) { IsVaried |= Activity.isVaried(From); });
  return IsVaried;
}

std::optional<Obstacle> Windows::findObstacle(Site S) const {
  if (S.span().First >= LastPublished || !exposesActiveData(S))
    return std::nullopt;
  return Obstacle{Activity.types().tree().problem(
      S,
      "active data is stored where other ranks may read it, as this source file uses shared memory",
      "exchange it in messages, and keep it in memory that the function allocates until its last "
      "call to MPI")};
}

} // namespace kinase
