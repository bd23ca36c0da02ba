#include "Analysis/CountedBlocks.h"

#include "Rules/KokkosRoutines.h"
#include "Rules/OpenMPRoutines.h"

using namespace llvm;

namespace kinase {

/// Whether the owner is that of a view of floats which may be the caller's. The address of the
/// elements comes next in a view.
static bool ownsCallersFloats(const TypeAnalysis &Types, Slot Owner) {
  const MemoryGraph &Graph = Types.graph();
  bool Found = false;
  Graph.forEachCell(Owner.Target.plus(sizeOf(PointerFacet)), 1, PointerFacet,
                    [&](const Cell &C, int64_t, uint64_t) {
                      Address Elements = Graph.slot(C.Id).Target;
                      auto Has = [&](Facet F) {
                        return !Graph.node(Elements).table(F).Cells.empty();
                      };
                      Found |= Elements && (Graph.node(Elements).Flags & Visible) &&
                               any_of(FloatFacets, Has) && !Has(IntegerFacet) && !Has(PointerFacet);
                    });
  return Found;
}

void describeCounting(const ActivityAnalysis &Activity, Site S, ValueFacts &Facts) {
  const TypeAnalysis &Types = Activity.types();
  const Instruction &I = S.instruction();
  const LibraryFunction &Known = *S.library();
  bool Destroys = Known.K == LibraryFunction::ReleaseCounted;
  bool IsReverse = Types.tree().question().M == Mode::Reverse;
  const Value *Record = Destroys ? I.getOperand(Known.First) : &I;
  Facts.Deferred = Destroys && IsReverse;
  Address Target = Types.of(*S.In, Record).Target;
  if (!Activity.isShadowed(Target))
    return;
  if (!IsReverse || (Types.graph().node(Target).Flags & (Visible | Ruled)))
    Facts.Place = Placement::Beside;
  else if (Known.allocates())
    Facts.Place = Placement::ShadowArena;
  if (Facts.Deferred && Facts.Place == Placement::Beside &&
      calledSymbol(*Record) == kokkos::DropName &&
      ownsCallersFloats(Types, Types.of(*S.In, cast<User>(Record)->getOperand(0))))
    Facts.Handover.Notes = HandoverFacts::Block;
}

} // namespace kinase
