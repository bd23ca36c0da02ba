#include "Support/Diagnostics.h"
#include "Tape/Plan.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace kinase {

static StringRef explain(Reason Why) {
  switch (Why) {
  case Reason::Argument:
    return "it is an argument of a call that is reversed later";
  case Reason::Overwritten:
    return "the memory that it is read from may be overwritten or freed";
  case Reason::Carried:
    return "it is carried from one iteration to the next";
  case Reason::Joined:
    return "it depends on the path that was taken";
  case Reason::Effect:
    return "it comes from a call or an allocation that can't be repeated";
  case Reason::Expensive:
    return "it is expensive to recompute";
  case Reason::Decision:
    return "a decision that is recomputed might round the other way";
  case Reason::Smaller:
    return "that takes no more room than saving what it is computed from";
  }
  llvm_unreachable("every reason is explained");
}

/// Phis and arguments often have no line, but their users and neighbours do.
static const Instruction &nearestWithLine(Value &V, Function &F) {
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

static std::string describe(const Sweeps &S, Value &V) {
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
           "saved on the tape: " + describe(S, *V) + ", " + Twine(Bytes) +
               (Bytes == 1 ? " byte per " : " bytes per ") + Per + ", because " + explain(Why));
  }
}

} // namespace kinase
