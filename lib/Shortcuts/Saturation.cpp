#include "Shortcuts/Saturation.h"

#include "Core/Intrinsics.h"
#include "Rules/IROperations.h"
#include "Support/Compat.h"
#include "Support/Worklist.h"

#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase::shortcuts {

/// The start of a sum is no bound, even where the loop may be skipped. If a count decides that, the
/// sum may have more terms after the loop, such as a peeled iteration's.
static bool belongsToLoop(const PHINode &Phi, const Hazards &Known) {
  constexpr size_t MostFollowed = 16;
  const LoopInfo &Loops = Known.loopsOf(*Phi.getFunction());
  const BasicBlock *Fork =
      Known.dominatorsOf(*Phi.getFunction())[Phi.getParent()]->getIDom()->getBlock();
  bool IsByCount =
      isa<BranchInst>(Fork->getTerminator()) && isa<ICmpInst>(Fork->getTerminator()->getOperand(0));
  Worklist<const Value *> Sums(Phi.value_op_begin(), Phi.value_op_end());
  for (const Value *V : Sums.first(MostFollowed)) {
    const auto *I = dyn_cast<Instruction>(V);
    if (const Loop *L = I ? Loops[I->getParent()] : nullptr; L && !L->contains(&Phi))
      return true;
    if (isa<PHINode>(V) && !Loops.isLoopHeader(I->getParent()) &&
        (IsByCount || I->getNumOperands() == 1))
      insertAll(Sums, I->operand_values());
    else if (IsByCount && I &&
             (I->getOpcode() == Instruction::FAdd || (isProduct(*I) && isa<CallBase>(I))))
      insertAll(Sums, drop_begin(I->operand_values(), isa<CallBase>(I) ? 2 : 0));
  }
  return Loops.isLoopHeader(Phi.getParent());
}

/// Whether the operation has a tail in which its result is constant, if only by rounding.
static bool levelsOff(Instruction &I) {
  auto IsSizeOf = [&](unsigned Size, unsigned Of) {
    return match(I.getOperand(Size), m_FAbs(m_Specific(I.getOperand(Of))));
  };
  if (is_contained({Instruction::FAdd, Instruction::FSub, Instruction::FDiv}, I.getOpcode()))
    return IsSizeOf(0, 1) || IsSizeOf(1, 0);
  const ScalarRule *Rule = findScalarRule(I);
  return Rule && is_contained({"erf", "erfc", "exp", "exp2", "exp10", "tanh"}, Rule->Name);
}

/// The floats that do not vary, and that the instruction may give or store.
Values Saturation::fixedChoicesOf(Site S) const {
  Instruction &I = S.instruction();
  if (const ScalarRule *Rule = findScalarRule(I); Rule && Rule->Name == "fdim")
    return {ConstantFP::getZero(I.getType())};
  bool Chooses = isa<PHINode>(I) ? !belongsToLoop(cast<PHINode>(I), Known)
                                 : choosesOperand(I) || isa<StoreInst>(I);
  if (!Chooses)
    return {};
  return Values(make_filter_range(I.operand_values(), [&](Value *V) {
    return V->getType()->isFPOrFPVectorTy() && !isa<UndefValue>(V) &&
           !Flow.Activity.isVaried(*S.In, V);
  }));
}

bool Saturation::isDecidedByOrder(const Instruction &I) const {
  const Instruction *Choice = &I;
  if (isa<PHINode, StoreInst>(I)) {
    const BasicBlock *Block = I.getParent();
    const BasicBlock *Before =
        isa<StoreInst>(I) ? Block->getSinglePredecessor()
                          : Known.dominatorsOf(*I.getFunction())[Block]->getIDom()->getBlock();
    Choice = Before ? dyn_cast<BranchInst>(Before->getTerminator()) : nullptr;
  } else if (!isa<SelectInst>(I)) {
    return true;
  }
  auto *Test = Choice ? dyn_cast<FCmpInst>(Choice->getOperand(0)) : nullptr;
  return Test && !Test->isEquality() && !matchEquality(*Test);
}

/// Whether the first may be a copy of the second on an open set. A search for the largest leaves a
/// graft, and the key of a cache has the marks of what it is compared with.
bool Saturation::isChosenFrom(const Instance &In, const Value *Extremum, const Value *Other) const {
  Copies::Vertex A = Flow.Activity.vertexOf(In, Extremum), B = Flow.Activity.vertexOf(In, Other);
  if (A == NoId || !Flow.Activity.isVaried(B))
    return false;
  if (const auto *I = dyn_cast<Instruction>(Extremum);
      I && is_contained(I->operand_values(), Other)) {
    const ScalarRule *Rule = findScalarRule(*I);
    if (isa<PHINode>(I)
            ? !Known.loopsOf(In.Code.F).isLoopHeader(I->getParent())
            : choosesOperand(*I) ||
                  (Rule &&
                   is_contained({"fabs", "fmod", "frem", "remainder", "copysign"}, Rule->Name)))
      return true;
  }
  return Flow.familyOf(A) == Flow.familyOf(B) &&
         any_of(Bounds.at(A), [&](Mark M) { return !Bounds.has(B, M); });
}

bool Saturation::mayCoincide(const Instance &In, const Value *A, const Value *B) const {
  return isChosenFrom(In, A, B) || isChosenFrom(In, B, A);
}

/// A factor that does not vary may be zero, as in a mask, and so is the difference of floats that
/// coincide.
void Saturation::findHiding(BitVector Flat) {
  const ActivityAnalysis &Activity = Flow.Activity;
  auto IsMasked = [&](Site S) {
    return isProduct(S.instruction()) && any_of(seq(2), [&](unsigned Factor) {
             Copies::Vertex V = Activity.vertexOf(*S.In, S.instruction().getOperand(Factor));
             return V != NoId && (Flat[V] || !Activity.isVaried(V));
           });
  };
  auto HideIf = [&](function_ref<bool(Site, Copies::Vertex)> Hides) {
    for (Site S : Flow.Tree.sites())
      if (Copies::Vertex Own = Activity.vertexOf(S); Activity.isVaried(Own) && Hides(S, Own)) {
        Hiding.insert(&S.instruction());
        Flat.set(Own);
      }
    Flat = reachable(std::move(Flat), Flow.maps());
  };
  HideIf([&](Site, Copies::Vertex Own) { return Flat.test(Own); });
  HideIf([&](Site S, Copies::Vertex) {
    Instruction &I = S.instruction();
    if (I.getOpcode() == Instruction::FSub)
      return mayCoincide(*S.In, I.getOperand(0), I.getOperand(1));
    return I.getOpcode() == Instruction::FMul && IsMasked(S);
  });
  HideIf([&](Site S, Copies::Vertex Own) { return S.callee() && Flat.test(Own); });
}

void Saturation::visit(Site S, BitVector &Flat) {
  Instruction &I = S.instruction();
  Values Fixed = fixedChoicesOf(S);
  // `std::max_element` chooses an address.
  auto *Address = isa<LoadInst>(I) ? dyn_cast<SelectInst>(I.getOperand(0)) : nullptr;
  Instruction &Choice = Address ? *Address : I;
  bool Chooses =
      I.getType()->isFPOrFPVectorTy() && (choosesOperand(Choice) || isa<PHINode>(I) || isGraft(I));
  bool IsByOrder = (Chooses || !Fixed.empty()) && isDecidedByOrder(Choice);
  if (!isa<StoreInst>(I) && (!Fixed.empty() || (IsByOrder && !isGraft(I)) || levelsOff(I)))
    Flat.set(Flow.Activity.vertexOf(*S.In, &I));
  if (!IsByOrder)
    return;
  if (Fixed.empty())
    Fixed.push_back(nullptr);
  else
    Clamps.set(Flow.Activity.vertexOf(S));
  for (const Value *Bound : Fixed)
    Bounds.add(S, {NoId, Bound});
}

void Saturation::findUnclamped() {
  BitVector Inputs = Flow.Activity.outputs();
  Inputs.reset(0, Flow.Tree.valueCount());
  EdgeList Moves = Flow.moves();
  llvm::erase_if(Moves, [&](EdgeList::value_type Move) { return Clamps[Move.second]; });
  Unclamped = reachable(std::move(Inputs), Moves);
}

BitVector Saturation::findPreset() const {
  BitVector Preset(Flow.Activity.vertexCount());
  for (Site S : Flow.Tree.sites()) {
    Instruction &I = S.instruction();
    if (isa<StoreInst>(I) && !fixedChoicesOf(S).empty())
      for (Copies::Vertex Place : Flow.resultsOf(S))
        Preset.set(Place);
    if (isa<MemSetInst>(I))
      for (const Cell &C :
           Flow.Graph.cellsAt(Flow.Types.destinationAt(S).Target, UnknownSize, AnyFloat))
        Preset.set(Flow.Activity.vertexOf(C));
  }
  return Preset;
}

Saturation::ValueSet Saturation::valuesFrom(BitVector Starts) const {
  BitVector Reached = reachable(std::move(Starts), Flow.maps());
  ValueSet Found;
  for (const Instance &In : Flow.Tree.instances())
    for (const Value *V : make_first_range(In.Code.Numbers))
      if (Reached[Flow.Activity.vertexOf(In, V)])
        Found.insert(V);
  return Found;
}

Saturation::Saturation(const Copies &Flow, const Hazards &Known)
    : Flow(Flow), Known(Known), Clamps(Flow.Activity.vertexCount()) {
  for (const Instance &In : Flow.Tree.instances())
    Instances[&In.Code.F].push_back(&In);
  BitVector Flat(Flow.Activity.vertexCount());
  for (Site S : Flow.Tree.sites())
    visit(S, Flat);
  Bounds.spread(Flow.moves());
  findUnclamped();
  FlatValues = valuesFrom(Flat);
  PresetValues = valuesFrom(findPreset());
  findHiding(std::move(Flat));
}

bool Saturation::testsBound(const Equality &E) const {
  return E.Left && !Bounds.empty() &&
         all_of(Instances.at(E.Test->getFunction()), [&](const Instance *In) {
           auto IsAt = [&](const Value *Float, const Value *Bound) {
             Copies::Vertex V = Flow.Activity.vertexOf(*In, Float);
             return Bounds.hasAtOnce(V, {NoId, Bound}) && !Unclamped[V];
           };
           return IsAt(E.Left, E.Right) || IsAt(E.Right, E.Left);
         });
}

bool Saturation::testsExtremum(const Equality &E) const {
  return E.Left && all_of(Instances.at(E.Test->getFunction()),
                          [&](const Instance *In) { return mayCoincide(*In, E.Left, E.Right); });
}

} // namespace kinase::shortcuts
