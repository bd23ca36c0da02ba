#include "Driver/Tails.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

static void skipIfUnused(Use &Arm) {
  auto &Choice = *cast<SelectInst>(Arm.getUser());
  auto &Tail = *cast<Instruction>(Arm);
  BasicBlock *Fork = Choice.getParent();
  IRBuilder<> B(&Choice);
  Value *Lanes = B.CreateFreeze(Choice.getCondition());
  Choice.setCondition(Lanes);
  Value *IsNeeded = B.CreateOrReduce(Arm.getOperandNo() == 1 ? Lanes : B.CreateNot(Lanes));
  Instruction *Then = SplitBlockAndInsertIfThen(IsNeeded, &Choice, /*Unreachable=*/false);
  Tail.moveBefore(*Then->getParent(), Then->getIterator());
  PHINode *Result = PHINode::Create(Tail.getType(), 2, "", Choice.getIterator());
  Result->addIncoming(&Tail, Then->getParent());
  Result->addIncoming(Constant::getNullValue(Tail.getType()), Fork);
  Arm.set(Result);
}

bool skipUnusedTails(Function &F) {
  SmallVector<Use *> Arms;
  for (Instruction &I : instructions(F))
    if (isa<SelectInst>(I) && I.getOperand(0)->getType()->isVectorTy())
      for (Use &Arm : drop_begin(I.operands()))
        if (match(Arm.get(), m_OneUse(m_Intrinsic<Intrinsic::exp>())) &&
            cast<Instruction>(Arm)->getParent() == I.getParent())
          Arms.push_back(&Arm);
  for (Use *Arm : Arms)
    skipIfUnused(*Arm);
  return !Arms.empty();
}

} // namespace kinase
