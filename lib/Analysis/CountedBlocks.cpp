#include "Analysis/CountedBlocks.h"

#include "Rules/KokkosRoutines.h"
#include "Support/Calls.h"

using namespace llvm;

namespace kinase {

Slot elementsOfView(const TypeAnalysis &Types, Site S) {
  const Instruction &I = S.instruction();
  auto Follow = [&](const Value *Holder, uint64_t Offset) {
    Slot Found = Types.of(*S.In, Holder);
    if (Address Place = std::exchange(Found.Target, {}))
      for (const Cell &C : Types.graph().cellsAt(Place.plus(Offset), 1, PointerFacet))
        Found.Target = Types.graph().targetOf(C);
    return Found;
  };
  if (S.library() && S.library()->K == LibraryFunction::AllocateCounted) {
    Slot Block = Follow(&I, kokkos::BlockOffset);
    return {Block.Target.plus(kokkos::headerBytes(*I.getModule())), Block.Origins};
  }
  // In a view the address of the elements comes after the owner.
  if (calledSymbol(I) == kokkos::DestroyName && calledSymbol(*I.getOperand(0)) == kokkos::DropName)
    return Follow(cast<User>(I.getOperand(0))->getOperand(0), sizeOf(PointerFacet));
  return {};
}

void describeCounting(const ActivityAnalysis &Activity, Site S, ValueFacts &Facts) {
  const TypeAnalysis &Types = Activity.types();
  const Instruction &I = S.instruction();
  const LibraryFunction &Known = *S.library();
  bool Destroys = Known.K == LibraryFunction::ReleaseCounted;
  bool IsReverse = Types.tree().config().M == Mode::Reverse;
  const Value *Record = Destroys ? I.getOperand(Known.First) : &I;
  Facts.Deferred = Destroys && IsReverse;
  Address Target = Types.of(*S.In, Record).Target;
  if (!Activity.isShadowed(Target))
    return;
  if (!IsReverse || (Types.graph().node(Target).Flags & (Visible | Ruled)))
    Facts.Place = Placement::Beside;
  else if (Known.allocates())
    Facts.Place = Placement::ShadowArena;
}

} // namespace kinase
