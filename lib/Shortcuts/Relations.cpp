#include "Shortcuts/Relations.h"

#include "Support/Compat.h"

#include "llvm/ADT/SetOperations.h"

using namespace llvm;

namespace kinase::shortcuts {

static bool isFloat(const Value *V) { return V->getType()->isFPOrFPVectorTy(); }

/// Whether floats may travel in the value. Conditions and addresses only steer.
static bool carriesFloats(const Value *V) {
  return !isa<Constant, BasicBlock, MetadataAsValue, FPToSIInst, FPToUIInst>(V) &&
         (isFloat(V) || V->getType()->isAggregateType() ||
          (isa<BitCastInst>(V) && !V->getType()->isPointerTy()));
}

template <class Set> static bool meet(const Set &A, const Set &B) {
  return any_of(A, [&](auto Member) { return B.contains(Member); });
}

SmallVector<ActivityAnalysis::Vertex> placesComparedBy(Site At, const ActivityAnalysis &Activity) {
  SmallVector<ActivityAnalysis::Vertex> Places;
  const Instruction &I = At.instruction();
  if (!comparesBytes(I))
    return Places;
  const auto *Length = dyn_cast<ConstantInt>(I.getOperand(2));
  for (unsigned Operand : {0, 1})
    for (Facet F : FloatFacets)
      if (Address A = Activity.types().of(*At.In, I.getOperand(Operand)).Target)
        Activity.types().graph().forEachCell(
            A, Length ? Length->getZExtValue() : UnknownSize, F,
            [&](const Cell &C, int64_t, uint64_t) { Places.push_back(Activity.vertexOf(C)); });
  return Places;
}

/// Those of its callees too.
Relations::Accesses Relations::accessesOf(const Value &V) const {
  Accesses Found;
  auto Visit = [&](Site At) {
    const Instruction &I = At.instruction();
    Activity.forEachMove(At, [&](ActivityAnalysis::Vertex From, ActivityAnalysis::Vertex To) {
      if (!storedBy(I))
        Found.Read.insert(From);
      if (destinationOf(I))
        Found.Written.insert(To);
    });
    insertAll(Found.Read, placesComparedBy(At, Activity));
    for (const TypeAnalysis::Access &A : Activity.types().accessesOf(At))
      insertAll(A.Does.Writes ? Found.Written : Found.Read, Activity.placesOf(A));
  };
  if (!isa<Instruction>(V) || !cast<Instruction>(V).mayReadOrWriteMemory())
    return Found;
  Site Own = {&In, In.Code.Numbers.lookup(&V)};
  Visit(Own);
  if (Own.callee())
    for (const Instance *Callee : instancesFrom(*Own.callee()))
      for_each(sitesOf(*Callee), Visit);
  return Found;
}

void Relations::addSources(const Value &V, Instructions &Sources) const {
  unsigned Here = In.Code.Numbers.lookup(S.Choice);
  auto IsLater = [&](const Value *Other) {
    return isa<Instruction>(Other) && In.Code.Numbers.lookup(Other) >= Here;
  };
  for (SmallVector<const Value *> Waiting = {&V}; !Waiting.empty();) {
    const Value *Next = Waiting.pop_back_val();
    const auto *I = dyn_cast<Instruction>(Next);
    if (!Sources.insert(Next).second || !I || (!IsLater(I) && any_of(I->operands(), IsLater)))
      continue;
    append_range(Waiting, make_filter_range(I->operand_values(), carriesFloats));
  }
}

void Relations::spread(const Instruction &I) {
  Accesses Own = accessesOf(I);
  if (!meet(Own.Read, RelatedPlaces) && none_of(I.operand_values(), [&](const Value *V) {
        return carriesFloats(V) && Related.contains(V);
      }))
    return;
  Related.insert(&I);
  set_union(RelatedPlaces, Own.Written);
}

Relations::Relations(const Shortcut &S, ArrayRef<Instruction *> Tests, const Instance &In,
                     const ActivityAnalysis &Activity)
    : S(S), In(In), Activity(Activity) {
  for (const Instruction *Test : Tests)
    addSources(*Test, Related);
  for (const Value *Source : Related)
    set_union(RelatedPlaces, accessesOf(*Source).Read);
  for (unsigned Index : seq(In.Code.Numbers.lookup(S.Choice)))
    spread(*In.Code.Instructions[Index]);
  for (Instruction *I : S.instructions()) {
    spread(*I);
    ReachSides |= Related.contains(I) && (isFloat(I) || I->mayWriteToMemory());
  }
  ReachSides |= any_of(S.Inputs, [&](Value *V) { return isFloat(V) && Related.contains(V); });
}

SmallPtrSet<const Value *, 4> Relations::findNudged(const Dependence &Depends) const {
  Places Pinned = RelatedPlaces;
  Instructions Fixed;
  Values Candidates(S.Inputs.getArrayRef());
  bool Writes = false;
  for (Instruction *I : S.instructions()) {
    Accesses Own = accessesOf(*I);
    Writes |= !Own.Written.empty();
    set_union(Pinned, Own.Written);
    if (isa<LoadInst>(I))
      Candidates.push_back(I);
    else
      set_union(Pinned, Own.Read);
  }
  // What has been stored may be read back, or be left in memory as the outcome of one side.
  unsigned Here = In.Code.Numbers.lookup(S.Choice);
  auto IsEarlierStore = [&](const User *U) {
    return isa<StoreInst>(U) && In.Code.Numbers.lookup(U) < Here;
  };
  for (const Value *V : concat<Value *const>(S.Inputs, Values(S.Prelude.begin(), S.Prelude.end())))
    if (isFloat(V) && (any_of(V->users(), IsEarlierStore) || (Writes && isa<PHINode>(V))))
      addSources(*V, Fixed);

  SmallPtrSet<const Value *, 4> Nudged;
  for (const Value *V : Candidates)
    if (isFloat(V) && Depends.mayVary(V) && !Related.contains(V) && !Fixed.contains(V) &&
        !meet(accessesOf(*V).Read, Pinned))
      Nudged.insert(V);
  return Nudged;
}

} // namespace kinase::shortcuts
