#include "Shortcuts/Kinks.h"

#include "NormalForm/PrivateCopy.h"
#include "Rules/IROperations.h"
#include "Shortcuts/Folding.h"
#include "Support/Compat.h"
#include "Support/Worklist.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace kinase::shortcuts {

/// The instructions of the general side, and the nearest that only it depends on.
static Worklist<Value *> findGeneralCode(const Shortcut &S, const Hazards &Known) {
  constexpr size_t MostBefore = 64;
  Worklist<Value *> Code;
  insertAll(Code, instructionsOf(S.General.Blocks));
  size_t Most = 2 * Code.size() + MostBefore;
  auto Add = [&](Value *V) {
    if (isa<Instruction>(V) && !V->getType()->isPointerTy() && !S.Shared.contains(V) &&
        !S.When.compares(V))
      Code.insert(V);
  };
  for (const Outcome &O : S.Outcomes)
    for_each(S.valuesOf(O, S.General), Add);
  for (Value *V : Code.first(Most)) {
    auto &I = *cast<Instruction>(V);
    for_each(I.operand_values(), Add);
    if (isa<PHINode>(I))
      Add(Known.dominatorsOf(*I.getFunction())[I.getParent()]
              ->getIDom()
              ->getBlock()
              ->getTerminator());
  }
  return Code;
}

/// A loop that goes on until a float is small ends at once if that starts as zero.
static bool endsLoop(const Instruction &I, const Hazards &Known) {
  const Loop *L = Known.loopsOf(*I.getFunction())[I.getParent()];
  return L && isa<FCmpInst>(I) && endsByFloatsAlone(*L) && any_of(I.users(), [&](const User *U) {
           return isa<BranchInst>(U) && L->isLoopExiting(cast<BranchInst>(U)->getParent());
         });
}

/// Whether the instruction changes its formula where the tests hold. A tested float may have been
/// loaded again.
static bool hasTie(Instruction &I, MutableArrayRef<Folder> Points, ValueTest MayBeTested) {
  auto Meet = [&](Value *A, Value *B) {
    return any_of(Points, [&](Folder &At) { return At.areNear(*A, *B); });
  };
  auto IsZero = [&](unsigned Index) {
    return Meet(I.getOperand(Index), ConstantFP::getZero(I.getType()));
  };
  if (isa<FCmpInst>(I) ? !cast<FCmpInst>(I).isEquality() : choosesOperand(I) && !isa<SelectInst>(I))
    return Meet(I.getOperand(0), I.getOperand(1));
  const ScalarRule *Rule = findScalarRule(I);
  if (Rule && Rule->Name == "hypot")
    return (IsZero(0) || IsZero(1)) && all_of(seq(2), [&](int Index) {
             return IsZero(Index) || MayBeTested(I.getOperand(Index));
           });
  return Rule && is_contained({"fabs", "copysign"}, Rule->Name) && IsZero(0);
}

/// Whether the callee has a tie or such a loop, given arguments that are known numbers.
static bool calleeHasTie(CallBase &Call, MutableArrayRef<Folder> Points, const Hazards &Known) {
  Function *Callee = Call.getCalledFunction();
  if (!Callee || !isPrivateCopy(*Callee))
    return false;
  SmallVector<Folder, 2> Inside;
  for (auto [Parameter, Given] : zip(Callee->args(), Call.args()))
    for (Folder &At : Points)
      if (Constant *Number = isa<Constant>(Given) ? nullptr : At.numberOf(*Given))
        Inside.emplace_back(Parameter, *Number);
  return !Inside.empty() && any_of(instructions(*Callee), [&](Instruction &I) {
    return hasTie(I, Inside, IsaPred<LoadInst, Argument>) || endsLoop(I, Known);
  });
}

bool mayMeetKink(const Shortcut &S, ArrayRef<Instruction *> Tests, const Relations &Tested,
                 const Relations &Exact, const Hazards &Known) {
  constexpr size_t MostTests = 16;
  SmallVector<Folder, 2> Points;
  for (Instruction *Test : Tests.take_front(MostTests))
    if (std::optional<Equality> E = matchEquality(*Test); E && E->Left)
      Points.emplace_back(*E);
  return any_of(findGeneralCode(S, Known), [&](Value *V) {
    auto &I = *cast<Instruction>(V);
    if (!Tested.contain(&I))
      return false;
    if (endsLoop(I, Known) && S.General.Blocks.contains(I.getParent()))
      return true;
    auto IsTested = [&](const Value *Of) { return isa<LoadInst>(Of) && Exact.contain(Of); };
    return hasTie(I, Points, IsTested) ||
           (isa<CallBase>(I) && calleeHasTie(cast<CallBase>(I), Points, Known));
  });
}

} // namespace kinase::shortcuts
