// An atomic maximum or minimum on the bits of floats in shared memory. Which thread has won shows
// only when all have had their turn, so the winner stores its float again after the next barrier:
//
//     won = atomicMax(constant p, constant v) < v;
//     __syncthreads();
//     won &= *p == v;
//     __syncthreads();
//     if (won) *p = v;
//     __syncthreads();
#include "Core/Intrinsics.h"
#include "Lowering/Families.h"
#include "Support/Calls.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

namespace kinase::lowering {

/// The comparison of the old value with the new that says that this was stored.
static std::optional<CmpInst::Predicate> winsIf(const AtomicRMWInst &Bid) {
  switch (Bid.getOperation()) {
  case AtomicRMWInst::Max:
    return CmpInst::ICMP_SLT;
  case AtomicRMWInst::Min:
    return CmpInst::ICMP_SGT;
  case AtomicRMWInst::UMax:
    return CmpInst::ICMP_ULT;
  case AtomicRMWInst::UMin:
    return CmpInst::ICMP_UGT;
  default:
    return std::nullopt;
  }
}

/// The first barrier on each way from the bid. None if a way has no barrier of the whole block.
static SmallVector<Instruction *> findEnds(Instruction &Bid) {
  SmallVector<Instruction *> Ends;
  Worklist<Instruction *> Reached(&Bid);
  for (Instruction *I : Reached) {
    const Function *Callee = calledFunction(*I);
    if (marks::Barrier.isOn(*I) && calledSymbol(*I).contains("barrier"))
      Ends.push_back(I);
    else if (isa<ReturnInst>(I) || marks::Barrier.isOn(*I) ||
             (Callee && reaches(*Callee, [](const Instruction &Inner) {
                return marks::Barrier.isOn(Inner);
              })))
      return {};
    else if (!I->isTerminator())
      Reached.insert(I->getNextNode());
    else
      for (BasicBlock *To : successors(I))
        Reached.insert(&To->front());
  }
  return Ends;
}

static void lowerBid(AtomicRMWInst &Bid, Value &Float, GlobalVariable &Variable,
                     ArrayRef<Instruction *> Ends) {
  IRBuilder<> B(&Bid);
  Value *Address = B.CreateAddrSpaceCast(Bid.getPointerOperand(), B.getPtrTy());
  Type *Bits = Bid.getType();
  std::array<AllocaInst *, 3> Locals = {createLocal(B, B.getInt1Ty()), createLocal(B, B.getPtrTy()),
                                        createLocal(B, Float.getType())};
  auto [Leads, Place, Offer] = Locals;
  auto Read = [&](AllocaInst *Local) { return B.CreateLoad(Local->getAllocatedType(), Local); };
  auto BitsOf = [&](Value *V) { return B.CreateBitCast(createDetach(B, V), Bits); };
  IRBuilder<> Start(&*Bid.getFunction()->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Start.CreateStore(B.getFalse(), Leads);
  Start.CreateStore(Start.CreateAddrSpaceCast(&Variable, B.getPtrTy()), Place);
  Start.CreateStore(Constant::getNullValue(Float.getType()), Offer);

  Bid.setOperand(0, createDetach(B, Address));
  Bid.setOperand(1, BitsOf(&Float));
  setInsertPointAfter(B, Bid);
  Value *Wins = B.CreateICmp(*winsIf(Bid), &Bid, Bid.getValOperand());
  std::string Message = runTimeMessage(
      {&Bid, "a thread takes atomic maxima at two addresses with no barrier between them",
       "keep one maximum for each thread in a variable, and offer that"});
  callRoutine(B, "kinase_fail_if", B.getVoidTy(),
              {B.CreateZExt(B.CreateAnd({Wins, Read(Leads), B.CreateICmpNE(Address, Read(Place))}),
                            B.getInt32Ty()),
               B.CreateGlobalString(Message)});
  for (auto [Local, New] : zip(Locals, std::array<Value *, 3>{B.getTrue(), Address, &Float}))
    B.CreateStore(B.CreateSelect(Wins, New, Read(Local)), Local);

  for (Instruction *Barrier : Ends) {
    Instruction *Next = Barrier->getNextNode();
    setInsertPointAfter(B, *Barrier);
    Value *Final = B.CreateLoad(Bits, createDetach(B, Read(Place)));
    Value *HasWon = B.CreateAnd(Read(Leads), B.CreateICmpEQ(Final, BitsOf(Read(Offer))));
    B.CreateStore(B.getFalse(), Leads);
    B.Insert(Barrier->clone());
    B.SetInsertPoint(SplitBlockAndInsertIfThen(HasWon, Next, /*Unreachable=*/false));
    B.CreateStore(Read(Offer), Read(Place));
    B.SetInsertPoint(Next);
    B.Insert(Barrier->clone());
  }
  DominatorTree Dominators(*Bid.getFunction());
  PromoteMemToReg(Locals, Dominators);
}

void lowerContests(Function &F) {
  constexpr unsigned SharedSpace = 3;
  for (Instruction *I : SmallVector<Instruction *>(
           make_pointer_range(make_filter_range(instructions(F), IsaPred<AtomicRMWInst>)))) {
    auto &Bid = *cast<AtomicRMWInst>(I);
    auto *Bits = dyn_cast<BitCastInst>(Bid.getValOperand());
    auto *Variable = dyn_cast<GlobalVariable>(getUnderlyingObject(Bid.getPointerOperand()));
    if (winsIf(Bid) && Bid.use_empty() && Bits && Bits->getSrcTy()->isFloatingPointTy() &&
        Variable && Variable->getAddressSpace() == SharedSpace)
      if (SmallVector<Instruction *> Ends = findEnds(Bid); !Ends.empty())
        lowerBid(Bid, *Bits->getOperand(0), *Variable, Ends);
  }
}

} // namespace kinase::lowering
