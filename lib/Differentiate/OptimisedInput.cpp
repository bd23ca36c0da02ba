#include "Differentiate/OptimisedInput.h"

#include "Support/Diagnostics.h"
#include "Support/Marks.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace kinase {

bool looksOptimised(const Module &M) {
  // No front end says this of a function; GlobalOpt finds it out.
  return any_of(
      M, [](const Function &F) { return F.getUnnamedAddr() == GlobalValue::UnnamedAddr::Local; });
}

/// Zero has two signs, so it is not written for what equals it.
static bool testsForConstant(Instruction &I) {
  using namespace PatternMatch;
  return isa<FCmpInst>(I) && cast<FCmpInst>(I).isEquality() && I.getType()->isIntegerTy() &&
         match(I.getOperand(1), m_FiniteNonZero());
}

void noteTestsForConstants(Function &F) {
  if (F.hasOptNone() || none_of(instructions(F), testsForConstant))
    return;
  DominatorTree Dominators(F);
  LoopInfo Loops(Dominators);
  // A test that ends a loop is meant to hold, as when a series has converged.
  auto EndsLoop = [&](const User *U) {
    const BasicBlock *Block = cast<Instruction>(U)->getParent();
    return isa<BranchInst>(U) && Loops[Block] && Loops[Block]->isLoopExiting(Block);
  };
  for (Instruction &I : instructions(F))
    if (testsForConstant(I) && !all_of(I.users(), EndsLoop))
      marks::MayHideSlope.set(I);
}

bool checkLostSlopes(const ActivityAnalysis &Activity, const Target &Machine) {
  const CallTree &Tree = Activity.types().tree();
  MapVector<Instruction *, std::string> Messages;
  for (Site S : Tree.sites())
    if (Instruction &I = S.instruction();
        marks::MayHideSlope.isOn(I) && !S.In->UnderRule &&
        Activity.isVaried(Activity.vertexOf(*S.In, I.getOperand(0))))
      Messages.insert(
          {&I, runTimeMessage(Tree.problem(
                   S,
                   "an active float equals a constant that it is tested against, in code that was "
                   "optimised first and may have lost its slope there",
                   "load Kinase when this file is compiled, and with -flto use kinase-cc, "
                   "Kinase::LTO or -mllvm -kinase-whole-program"))});
  for (auto &[Test, Message] : Messages) {
    IRBuilder<> B(Test);
    Machine.failIf(B, B.CreateFCmpOEQ(Test->getOperand(0), Test->getOperand(1)), Message);
    marks::MayHideSlope.clear(*Test);
  }
  return !Messages.empty();
}

} // namespace kinase
