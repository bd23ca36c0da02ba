#include "Shortcuts/Kinks.h"

#include "NormalForm/PrivateCopy.h"
#include "Rules/IROperations.h"
#include "Shortcuts/Folding.h"
#include "Support/Compat.h"
#include "Support/Worklist.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace kinase::shortcuts {

/// The floats at whose meeting the instruction changes its formula, or nothing.
static Values findTie(const Instruction &I) {
  if (isa<FCmpInst>(I) ? !cast<FCmpInst>(I).isEquality() : choosesOperand(I) && !isa<SelectInst>(I))
    return {I.getOperand(0), I.getOperand(1)};
  const ScalarRule *Rule = findScalarRule(I);
  if (!Rule || !is_contained({"fabs", "copysign", "hypot"}, Rule->Name))
    return {};
  return {I.getOperand(0), ConstantFP::getZero(I.getType())};
}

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

static bool hasTie(Instruction &I, Folder &At) {
  Values Tie = findTie(I);
  return !Tie.empty() && At.areNear(*Tie[0], *Tie[1]);
}

/// Whether the callee has a tie or such a loop, given an argument that is a known number.
static bool calleeHasTie(CallBase &Call, Folder &At, const Hazards &Known) {
  Function *Callee = Call.getCalledFunction();
  return Callee && isPrivateCopy(*Callee) && any_of(Callee->args(), [&](Argument &Parameter) {
           Value *Given = Call.getArgOperand(Parameter.getArgNo());
           Constant *Number = isa<Constant>(Given) ? nullptr : At.numberOf(*Given);
           if (!Number)
             return false;
           Folder Inside(Parameter, *Number);
           return any_of(instructions(*Callee),
                         [&](Instruction &I) { return hasTie(I, Inside) || endsLoop(I, Known); });
         });
}

bool mayMeetKink(const Shortcut &S, ArrayRef<Instruction *> Tests, const Relations &Tested,
                 const Hazards &Known) {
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
    return any_of(Points, [&](Folder &At) {
      return hasTie(I, At) || (isa<CallBase>(I) && calleeHasTie(cast<CallBase>(I), At, Known));
    });
  });
}

} // namespace kinase::shortcuts
