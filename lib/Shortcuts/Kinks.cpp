#include "Shortcuts/Kinks.h"

#include "Canonicalize/PrivateCopy.h"
#include "Rules/IROperations.h"
#include "Shortcuts/Folding.h"
#include "Support/Compat.h"
#include "Support/Functions.h"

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
static SmallSetVector<Value *, 16> findGeneralCode(const Shortcut &S, const Hazards &Known) {
  constexpr size_t MostBefore = 64;
  SmallSetVector<Value *, 16> Code;
  insertAll(Code, instructionsOf(S.General.Blocks));
  size_t Most = 2 * Code.size() + MostBefore;
  auto Add = [&](Value *V) {
    auto IsTested = [&](const Equality &E) { return V == E.Test || V == E.Left || V == E.Right; };
    if (isa<Instruction>(V) && !V->getType()->isPointerTy() && !S.Shared.contains(V) &&
        none_of(S.When.Tests, IsTested))
      Code.insert(V);
  };
  for (const Outcome &O : S.Outcomes)
    for_each(S.valuesOf(O, S.General), Add);
  for (size_t Next = 0; Next < std::min(Code.size(), Most); Next++) {
    auto &I = *cast<Instruction>(Code[Next]);
    for_each(I.operand_values(), Add);
    if (isa<PHINode>(I))
      Add(Known.dominatorsOf(*I.getFunction())[I.getParent()]
              ->getIDom()
              ->getBlock()
              ->getTerminator());
  }
  return Code;
}

bool mayMeetKink(const Shortcut &S, const Relations &Tested, const Dependence &Depends,
                 const Hazards &Known) {
  auto IsInCallee = [&](const Instruction &I) {
    return isPrivateCopy(*I.getFunction()) &&
           any_of(findTie(I), [&](Value *V) { return Depends.mayVary(V); });
  };
  return any_of(findGeneralCode(S, Known), [&](Value *V) {
    auto &I = *cast<Instruction>(V);
    if (!Tested.contain(&I))
      return false;
    if (Values Tie = findTie(I); !Tie.empty())
      return any_of(S.When.Tests, [&](const Equality &E) {
        return !E.Left || !Folder(E).areApart(*Tie[0], *Tie[1]);
      });
    Function *Callee = isa<CallBase>(I) ? cast<CallBase>(I).getCalledFunction() : nullptr;
    return Callee && isPrivateCopy(*Callee) && reaches(*Callee, IsInCallee);
  });
}

} // namespace kinase::shortcuts
