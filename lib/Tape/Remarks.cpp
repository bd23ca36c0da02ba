#include "Tape/Remarks.h"

#include "Support/Diagnostics.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace kinase {

Explanation explain(Reason Why) {
  static constexpr StringLiteral OnlySum =
      "let the loop only add to a sum, so that it is reversed as it runs";
  switch (Why) {
  case Reason::Argument:
    return {"it is an argument of a call that is reversed later",
            "let the function be inlined, or move the loop that calls it into it"};
  case Reason::Overwritten:
    return {"the memory that it is read from may be overwritten or freed",
            "write results to other arrays and mark the pointers restrict, or pass as enzyme_const "
            "what needs no derivative"};
  case Reason::Carried:
    return {"it is carried from one iteration to the next",
            "compute it from the counter; for a solver, use kinase::fixed_point"};
  case Reason::Joined:
    return {"it depends on the path that was taken",
            "choose between cheap values with ?: in place of if and else"};
  case Reason::Effect:
    return {"it comes from a call or an allocation that can't be repeated",
            "make the call or the allocation outside the loop"};
  case Reason::Expensive:
    return {"it is expensive to recompute", OnlySum};
  case Reason::Decision:
    return {"a decision that is recomputed might round the other way", OnlySum};
  case Reason::Smaller:
    return {"that takes no more room than saving what it is computed from",
            "keep what it is computed from in memory that is not overwritten"};
  }
  llvm_unreachable("every reason is explained");
}

const Instruction &nearestWithLine(Value &V, Function &F) {
  auto HasLine = [](const Value *Candidate) {
    const auto *I = dyn_cast<Instruction>(Candidate);
    return I && I->getDebugLoc() && I->getDebugLoc().getLine() != 0;
  };
  auto *I = dyn_cast<Instruction>(&V);
  if (HasLine(&V))
    return *I;
  for (User *U : V.users())
    if (HasLine(U) && cast<Instruction>(U)->getFunction() == &F)
      return *cast<Instruction>(U);
  for (Instruction &Near : I ? *I->getParent() : F.getEntryBlock())
    if (HasLine(&Near))
      return Near;
  return I ? *I : F.getEntryBlock().front();
}

std::string describeSaved(const Sweeps &S, Value &V) {
  if (auto *Phi = dyn_cast<PHINode>(&V)) {
    Value *Only = Phi->hasConstantValue();
    if (Only && S.isPlaceholder(Only) && S.Counts.counterOf(S.loopOf(Only)) == Only)
      return "a trip count";
  }
  if (V.getType()->isIntOrIntVectorTy(1) || (isa<PHINode>(V) && V.getType()->isIntegerTy(8)))
    return "a condition";
  return describeType(*V.getType());
}

void remarkOnTape(const Sweeps &S, const TapePlan &Plan) {
  if (!wantsRemarks(S.Forward.getContext()))
    return;
  if (Plan.Saved.empty())
    remark(nearestWithLine(S.Forward.getEntryBlock().front(), S.Forward), "NoTape",
           "the gradient of " + inQuotes(S.Forward) + " needs no tape of its own");
  for (auto [V, Why] : Plan.Saved) {
    const Loop *L = S.loopOf(V);
    uint64_t Bytes = S.Forward.getDataLayout().getTypeStoreSize(V->getType());
    std::string Per = L ? "iteration" : "call";
    if (DebugLoc Start = L ? L->getStartLoc() : DebugLoc(); Start && Start.getLine())
      Per += " of the loop at line " + std::to_string(Start.getLine());
    remark(nearestWithLine(*V, S.Forward), "Saved",
           "saved on the tape: " + describeSaved(S, *V) + ", " + Twine(Bytes) +
               (Bytes == 1 ? " byte per " : " bytes per ") + Per + ", because " +
               explain(Why).Cause);
  }
}

} // namespace kinase
