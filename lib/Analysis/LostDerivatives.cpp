#include "Analysis/LostDerivatives.h"

#include "Core/Intrinsics.h"
#include "Support/Marks.h"

using namespace llvm;

namespace kinase {

/// The origins of pointers that may lead to constant memory without the program having said so.
static constexpr OriginSet MaybeConstant = FromForeign | FromCaller;

PlacedCells LostDerivatives::pointersMoved(Site S, Address A) const {
  const Instruction &I = S.instruction();
  const Value *V = isa<StoreInst>(I) ? I.getOperand(0) : &I;
  const auto *Copy = dyn_cast<MemTransferInst>(&I);
  Facets Holds = Copy ? AnyFacet : Types.of(*S.In, V).Holds;
  return Graph.cellsAt(A, Copy ? lengthOf(*Copy) : 1, Holds & only(PointerFacet));
}

static void extendTo(uint64_t &Last, Site S) { Last = std::max(Last, S.span().Last); }

void LostDerivatives::recordRead(Site S, Slot Pointer, unsigned Place) {
  OriginSet Twinned = marks::FallsBackOnTwins.isOn(S.instruction())
                          ? FromForeign | ViaUnknown | ViaConstantParameter
                          : 0;
  if (Pointer.Origins & ~Twinned & MaybeConstant)
    extendTo(LastRead[Place][Pointer.Origins & ~Twinned], S);
  if ((Pointer.Origins & FromForeign) && Activity.isVaried(Place))
    Misread.set(Pointer.Target.Node);
}

void LostDerivatives::recordEffects(Site Call) {
  unsigned Self = Activity.vertexOf(Call);
  for (const Value *Given : Call.instruction().operand_values())
    if (Slot Pointer = Types.of(*Call.In, Given);
        Call.device() && Pointer.Target && (Pointer.Origins & FromForeign) &&
        Activity.isVaried(Activity.readableFrom(Pointer.Target)))
      Misread.set(Pointer.Target.Node);
  for (const TypeAnalysis::Access &A : Types.accessesOf(Call))
    for (unsigned Place : Activity.placesOf(A)) {
      if (A.Does.Reads && Activity.isUseful(Self))
        recordRead(A.Does.IsKept ? Tree.sites().back() : Call, A.Pointer, Place);
      if (A.Does.Writes && Activity.isVaried(Self))
        VariedWrites[Place].include(Call.span());
    }
}

void LostDerivatives::record(Site S) {
  const Value *Destination = destinationOf(S.instruction());
  Slot Read = isAtomicSum(S.instruction()) ? Slot() : Types.sourceAt(S);
  Activity.forEachMove(S, [&](unsigned From, unsigned To) {
    if (Activity.isUseful(To) || (Destination && Activity.isUseful(Activity.ghostOf(To))))
      recordRead(S, Read, From);
    if (Destination && Activity.isVaried(From))
      VariedWrites[To].include(S.span());
  });
  if (Read.Origins & FromForeign)
    for (const Cell &C : pointersMoved(S, Read.Target))
      if (Address Target = Graph.targetOf(C))
        extendTo(LastPointerRead[Target.Node], S);
}

LostDerivatives::LostDerivatives(const ActivityAnalysis &Activity)
    : ActivityClient(Activity), Misread(Graph.nodeCount()) {
  for (Site S : Tree.sites()) {
    if (S.effects() && S.effects()->Publishes)
      extendTo(LastPublished, S);
    if (!S.In->UnderRule && (sourceOf(S.instruction()) || destinationOf(S.instruction())))
      record(S);
    else if (!S.In->UnderRule)
      recordEffects(S);
  }
  Misread = Graph.leadingTo(std::move(Misread));
}

bool LostDerivatives::isReadBack(Site Write, OriginSet Origins, unsigned Place) const {
  // A test at run time can't tell a constant parameter from an active one without a shadow.
  OriginSet Suspects =
      Origins & (Origins & FromForeign ? ViaUnknown | ViaConstantParameter : ViaAnything);
  auto Reads = LastRead.find(Place);
  return Reads != LastRead.end() && any_of(Reads->second, [&](const auto &Read) {
           return (Read.first & Suspects) && Read.second > Write.span().First;
         });
}

bool LostDerivatives::isLostIfConstant(Site Call, const TypeAnalysis::Access &A) const {
  return A.Does.Writes && (A.Pointer.Origins & MaybeConstant) && Activity.isVaried(Call) &&
         any_of(Activity.placesOf(A),
                [&](unsigned Place) { return isReadBack(Call, A.Pointer.Origins, Place); });
}

bool LostDerivatives::isLostIfConstant(Site Write) const {
  const Instruction &I = Write.instruction();
  OriginSet Origins = Types.destinationAt(Write).Origins;
  const Value *Source = storedBy(I) ? storedBy(I) : sourceOf(I);
  if (!(Origins & MaybeConstant) || !Source)
    return false;
  bool FromShadow = Types.of(*Write.In, Source).Origins & FromShadowed;
  uint64_t First = Write.span().First;
  bool Lost = false;
  if (storedBy(I) || FromShadow)
    Activity.forEachMove(Write, [&](unsigned From, unsigned To) {
      Lost |= (Write.In->UnderRule ? From != NoId : Activity.isVaried(From)) &&
              isReadBack(Write, Origins, To);
    });
  if (FromShadow && (Origins & FromForeign))
    for (const Cell &C : pointersMoved(Write, Types.destinationAt(Write).Target))
      if (Address Target = Graph.targetOf(C))
        Lost |= Misread[Target.Node] && LastPointerRead.lookup(Target.Node) > First;
  return Lost;
}

bool LostDerivatives::isLostUnderRule(Site Call) const {
  const Instance *Callee = Call.callee();
  if (!Callee || !Callee->UnderRule || !Activity.isVaried(Call))
    return false;
  ArrayRef<Site> Below = Tree.sites().slice(Callee->Positions.front() - 1,
                                            Callee->Positions.back() - Callee->Positions.front());
  return any_of(Below, [&](Site S) {
    const Value *Destination = destinationOf(S.instruction());
    return Destination && !(Types.of(*S.In, Destination).Origins & FromShadowed) &&
           isLostIfConstant(S);
  });
}

bool LostDerivatives::isLostToOtherRanks(Site Write) const {
  if (Write.span().First >= LastPublished)
    return false;
  auto Exposes = [&](const TypeAnalysis::Access &A) {
    return A.Does.Writes && A.Does.mayHoldFloats() && (A.Pointer.Origins & MaybeConstant);
  };
  return Write.effects()
             ? Activity.isVaried(Write) && any_of(Types.accessesOf(Write), Exposes)
             : (Types.destinationAt(Write).Origins & MaybeConstant) && Activity.movesVaried(Write);
}

bool LostDerivatives::overwritesActiveFloat(Site Call, const Value *Pointer, uint64_t Size) const {
  Slot Target = Types.of(*Call.In, Pointer);
  if (Activity.activityOf(Target) == Activity::Constant)
    return false;
  return any_of(Types.floatsBeneath(Call, Target.Target, Size), [&](const Cell &C) {
    bool Earlier = (Target.Origins & FromCaller) ||
                   VariedWrites.lookup(Activity.vertexOf(C)).First < Call.span().Last;
    return Earlier && Activity.isActive(C);
  });
}

} // namespace kinase
