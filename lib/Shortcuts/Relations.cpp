#include "Shortcuts/Relations.h"

#include "Rules/IROperations.h"
#include "Support/Compat.h"

using namespace llvm;

namespace kinase::shortcuts {

static bool isFloat(const Value *V) { return V->getType()->isFPOrFPVectorTy(); }

/// Whether floats may travel in the value. Conditions and addresses only steer.
static bool carriesFloats(const Value *V) {
  return !isa<Constant, BasicBlock, MetadataAsValue, FPToSIInst, FPToUIInst>(V) &&
         (isFloat(V) || V->getType()->isAggregateType() ||
          (isa<BitCastInst>(V) && !V->getType()->isPointerTy()));
}

SmallVector<ActivityAnalysis::Vertex> placesComparedBy(Site At, const ActivityAnalysis &Activity) {
  SmallVector<ActivityAnalysis::Vertex> Places;
  const Instruction &I = At.instruction();
  if (!comparesBytes(I))
    return Places;
  const auto *Length = dyn_cast<ConstantInt>(I.getOperand(2));
  for (unsigned Operand : {0, 1})
    for (const Cell &C :
         Activity.types().graph().cellsAt(Activity.types().of(*At.In, I.getOperand(Operand)).Target,
                                          Length ? Length->getZExtValue() : UnknownSize, AnyFloat))
      Places.push_back(Activity.vertexOf(C));
  return Places;
}

Accesses accessesOf(const Value &V, const Instance &In, const ActivityAnalysis &Activity) {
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

/// A load or a store of one float that runs at most once for each time that the choice does.
Instruction *Relations::asSingleAccess(const Value &V) const {
  auto *I =
      isa<LoadInst, StoreInst>(V) ? const_cast<Instruction *>(cast<Instruction>(&V)) : nullptr;
  if (!I || !getLoadStoreType(I)->isFloatingPointTy())
    return nullptr;
  const Loop *L = Known.loopsOf(In.Code.F)[I->getParent()];
  return !L || L->contains(S.Choice) ? I : nullptr;
}

void Relations::include(Footprint &Memory, const Value &By, const Places &Used) const {
  constexpr size_t MostToldApart = 16;
  Instruction *Access = asSingleAccess(By);
  for (ActivityAnalysis::Vertex Place : make_filter_range(Used, [](auto V) { return V != NoId; }))
    if (Access && Memory.Single[Place].size() < MostToldApart)
      Memory.Single[Place].push_back(Access);
    else
      Memory.Whole.insert(Place);
}

bool Relations::reads(const Value &V, const Places &Read, const Footprint &Memory) const {
  Instruction *Access = asSingleAccess(V);
  return any_of(Read, [&](ActivityAnalysis::Vertex Place) {
    return Memory.Whole.contains(Place) ||
           any_of(Memory.Single.lookup(Place),
                  [&](Instruction *Other) { return !Access || !Known.areApart(*Access, *Other); });
  });
}

void Relations::addSources(const Value &V, Instructions &Sources, ValueTest IsEnd) const {
  constexpr size_t MostFollowed = 128;
  unsigned Here = In.Code.Numbers.lookup(S.Choice);
  auto IsLater = [&](const Value *Other) {
    return isa<Instruction>(Other) && In.Code.Numbers.lookup(Other) >= Here;
  };
  SmallVector<const Value *> Waiting = {&V};
  for (size_t Next = 0; Next < std::min(Waiting.size(), MostFollowed); Next++) {
    const auto *I = dyn_cast<Instruction>(Waiting[Next]);
    if (Sources.insert(Waiting[Next]).second && I && !IsEnd(I) &&
        (IsLater(I) || none_of(I->operands(), IsLater)))
      append_range(Waiting, make_filter_range(I->operand_values(), carriesFloats));
  }
}

Relations::Relations(const Shortcut &S, ArrayRef<Instruction *> Tests, const Survey &Around)
    : Survey(Around), S(S) {
  for (const Instruction *Test : Tests)
    addSources(*Test, Related, [&](const Value *V) { return Saturated.hidesSources(V); });
  // In the order of the code, on which it depends what a footprint tells apart.
  SmallVector<const Value *> Sources(Related.begin(), Related.end());
  sort(Sources, [&](const Value *A, const Value *B) {
    return In.Code.Numbers.lookup(A) < In.Code.Numbers.lookup(B);
  });
  for (const Value *Source : Sources)
    if (!endAt(Source))
      include(RelatedMemory, *Source, accessesOf(*Source).Read);
}

bool Relations::shortSideUsesSource() const {
  // A cache overwrites its key too, but with a copy.
  auto UpdatesSource = [&](Instruction *I) {
    return isa<StoreInst>(I) && isArithmetic(*I->getOperand(0)) && !contain(I->getOperand(0)) &&
           reads(*I, accessesOf(*I).Written, RelatedMemory);
  };
  return any_of(S.Shared, [&](const Value *V) { return isFloat(V) && contain(V); }) ||
         any_of(instructionsOf(S.General.Blocks), UpdatesSource);
}

bool Relations::leaveChanceUnprobed() const {
  auto IsTested = [&](ValueTest Holds) {
    return any_of(S.When.Tests, [&](const Equality &E) {
      return isa_and_present<Constant>(E.Right) && Holds(E.Left);
    });
  };
  bool IsFlat = IsTested([&](const Value *V) { return Saturated.mayBeFlat(V); });
  if (!IsFlat && !IsTested([&](const Value *V) { return Saturated.mayBePreset(V); }))
    return false;
  return any_of(instructionsOf(S.Short.Blocks), [&](Instruction *I) {
    if (asSingleAccess(*I) || isa<MemIntrinsic>(I) || S.General.Blocks.contains(I->getParent()))
      return false;
    Places Read = accessesOf(*I).Read;
    return reads(*I, Read, RelatedMemory) ||
           (IsFlat && isa<CallBase>(I) &&
            any_of(Read, [&](ActivityAnalysis::Vertex V) { return Activity.isVaried(V); }));
  });
}

void Relations::spread(const Instruction &I) {
  Accesses Own = accessesOf(I);
  if (!reads(I, Own.Read, RelatedMemory) && none_of(I.operand_values(), [&](const Value *V) {
        return carriesFloats(V) && Related.contains(V);
      }))
    return;
  Related.insert(&I);
  include(RelatedMemory, I, Own.Written);
}

void Relations::spread() {
  constexpr unsigned FarthestBack = 256;
  unsigned Here = In.Code.Numbers.lookup(S.Choice);
  for (const Value *Input : S.Inputs)
    if (isa<Instruction>(Input) && In.Code.Numbers.lookup(Input) + FarthestBack < Here)
      spread(*cast<Instruction>(Input));
  for (unsigned Index : seq(Here - std::min(Here, FarthestBack), Here))
    spread(*In.Code.Instructions[Index]);
  for (Instruction *I : S.instructions())
    spread(*I);
}

bool Relations::reachSides() const {
  return any_of(S.Inputs, [&](Value *V) { return isFloat(V) && Related.contains(V); }) ||
         any_of(S.instructions(), [&](Instruction *I) {
           return Related.contains(I) && (isFloat(I) || I->mayWriteToMemory());
         });
}

/// The store that writes back a function of what the load has read, if nothing else uses that. A
/// sum does not count, since whether it changes does not depend on where it starts.
static StoreInst *findUpdate(LoadInst &Load) {
  bool OnlyAdds = true;
  Value *V = &Load;
  for (; V->hasOneUser() && isArithmetic(*V->user_back()); V = V->user_back()) {
    auto &Next = *cast<Instruction>(V->user_back());
    OnlyAdds &=
        V->hasOneUse() && (Next.getOpcode() == Instruction::FAdd ||
                           (Next.getOpcode() == Instruction::FSub && Next.getOperand(0) == V) ||
                           (isProduct(Next) && V->use_begin()->getOperandNo() == 2));
  }
  auto *Store = V->hasOneUse() ? dyn_cast<StoreInst>(V->user_back()) : nullptr;
  return Store && !OnlyAdds && Store->getPointerOperand() == Load.getPointerOperand() &&
                 Store->getParent() == Load.getParent() && V->getType() == Load.getType()
             ? Store
             : nullptr;
}

/// Those of the general side, to memory that the short one leaves alone.
void Relations::addUpdates(SmallPtrSetImpl<const Value *> &Nudged) const {
  Footprint OfShort;
  for (Instruction *I : instructionsOf(S.Short.Blocks))
    include(OfShort, *I, accessesOf(*I).Written);
  for (Instruction *I : instructionsOf(S.General.Blocks))
    if (isa<LoadInst>(I) && isFloat(I) && Depends.mayVary(I) && !Related.contains(I))
      if (StoreInst *Store = findUpdate(*cast<LoadInst>(I));
          Store && !reads(*I, accessesOf(*I).Read, OfShort))
        Nudged.insert({I, Store});
}

SmallPtrSet<const Value *, 4> Relations::findNudged() const {
  Footprint Pinned = RelatedMemory;
  Instructions Fixed;
  Values Candidates(S.Inputs.getArrayRef());
  bool Writes = false;
  for (Instruction *I : S.instructions()) {
    Accesses Own = accessesOf(*I);
    Writes |= !Own.Written.empty();
    include(Pinned, *I, Own.Written);
    if (isa<LoadInst>(I))
      Candidates.push_back(I);
    else
      include(Pinned, *I, Own.Read);
  }
  // What has been stored may be read back, or be left in memory as the outcome of one side.
  unsigned Here = In.Code.Numbers.lookup(S.Choice);
  auto IsEarlierStore = [&](const User *U) {
    return isa<StoreInst>(U) && In.Code.Numbers.lookup(U) < Here;
  };
  for (const Value *V : concat<Value *const>(S.Inputs, Values(S.Prelude.begin(), S.Prelude.end())))
    if (isFloat(V) && (any_of(V->users(), IsEarlierStore) || (Writes && isa<PHINode>(V))))
      addSources(*V, Fixed, [&](const Value *Source) {
        return endAt(Source) && !is_contained(S.Prelude, Source);
      });

  SmallPtrSet<const Value *, 4> Nudged;
  for (const Value *V : Candidates)
    if (isFloat(V) && Depends.mayVary(V) && !Related.contains(V) && !Fixed.contains(V) &&
        !reads(*V, accessesOf(*V).Read, Pinned))
      Nudged.insert(V);
  addUpdates(Nudged);
  return Nudged;
}

} // namespace kinase::shortcuts
