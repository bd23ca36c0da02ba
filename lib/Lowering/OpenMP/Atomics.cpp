// Atomic sums of floats commute, so each can be differentiated alone. Any other atomic access
// depends on its place among those of other threads, and a tangent has to change together with its
// value. In a module that has such an access, all atomic accesses to floats take one lock instead.
#include "Lowering/OpenMP/OpenMP.h"
#include "Support/Calls.h"
#include "Support/Functions.h"
#include "Support/Leaves.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

namespace {
/// Clang's loop of one block, which computes from the bits of a float until an exchange succeeds.
struct RetryLoop {
  LoadInst *First;
  Type *Float;
};
} // namespace

static std::optional<RetryLoop> matchRetryLoop(Instruction &I) {
  auto *Exchange = dyn_cast<AtomicCmpXchgInst>(&I);
  auto *Old = Exchange ? dyn_cast<PHINode>(Exchange->getCompareOperand()) : nullptr;
  BasicBlock *Block = I.getParent(), *Done = nullptr;
  if (!Old || Old->getParent() != Block || Old->getNumIncomingValues() != 2 ||
      !match(Block->getTerminator(),
             m_Br(m_ExtractValue<1>(m_Specific(&I)), m_BasicBlock(Done), m_SpecificBB(Block))))
    return std::nullopt;
  auto *First = dyn_cast<LoadInst>(Old->getIncomingValue(Old->getIncomingBlock(0) == Block));
  auto Cast = find_if(Old->users(), [](const User *U) {
    return isa<BitCastInst>(U) && U->getType()->isFloatingPointTy();
  });
  if (!First || First->getPointerOperand() != Exchange->getPointerOperand() ||
      First->getParent()->getSingleSuccessor() != Block || Cast == Old->user_end())
    return std::nullopt;
  return RetryLoop{First, Cast->getType()};
}

/// The type of the float whose bits an exchange takes or gives, as for `atomic compare`. Else null.
static Type *comparedFloat(const Instruction &I) {
  if (!isa<AtomicCmpXchgInst>(I))
    return nullptr;
  for (const Value *Operand : drop_begin(I.operand_values()))
    if (const auto *Cast = dyn_cast<BitCastInst>(Operand);
        Cast && Cast->getSrcTy()->isFloatingPointTy())
      return Cast->getSrcTy();
  for (const User *Part : I.users())
    for (const User *U : Part->users())
      if (isa<BitCastInst>(U) && U->getType()->isFloatingPointTy())
        return U->getType();
  return nullptr;
}

static bool isFloatAtomic(Instruction &I) {
  if (isa<LoadInst, StoreInst>(I))
    return I.isAtomic() && getLoadStoreType(&I)->isFloatingPointTy();
  return isa<AtomicRMWInst>(I) ? I.getType()->isFloatingPointTy()
                               : matchRetryLoop(I) || comparedFloat(I);
}

static bool dependsOnOrder(Instruction &I) {
  const auto *Update = dyn_cast<AtomicRMWInst>(&I);
  bool IsSum = Update && Update->use_empty() &&
               is_contained({AtomicRMWInst::FAdd, AtomicRMWInst::FSub}, Update->getOperation());
  return isFloatAtomic(I) && !IsSum && !openmp::reducesAtomically(*I.getParent());
}

static void lockBetween(Instruction &First, Instruction &Last) {
  IRBuilder<> B(&First);
  callRoutine(B, "kinase_team_lock", B.getVoidTy());
  setInsertPointAfter(B, Last);
  callRoutine(B, "kinase_team_unlock", B.getVoidTy());
}

static void lockRetryLoop(AtomicCmpXchgInst &Exchange, const RetryLoop &Loop) {
  lockBetween(*Loop.First, Exchange);
  Value *Pointer = Exchange.getPointerOperand();
  IRBuilder<> B(Loop.First);
  Value *Old = B.CreateBitCast(B.CreateAlignedLoad(Loop.Float, Pointer, Exchange.getAlign()),
                               Loop.First->getType());
  Loop.First->replaceAllUsesWith(Old);
  Loop.First->eraseFromParent();
  B.SetInsertPoint(&Exchange);
  B.CreateAlignedStore(B.CreateBitCast(Exchange.getNewValOperand(), Loop.Float), Pointer,
                       Exchange.getAlign());
  for (User *U : make_early_inc_range(Exchange.users())) {
    auto &Part = *cast<ExtractValueInst>(U);
    Part.replaceAllUsesWith(Part.getIndices().front() == 0 ? Old : B.getTrue());
    Part.eraseFromParent();
  }
  Exchange.eraseFromParent();
}

static void lowerCompare(AtomicCmpXchgInst &Exchange, Type *Float) {
  IRBuilder<> B(&Exchange);
  Value *Pointer = Exchange.getPointerOperand(), *Expected = Exchange.getCompareOperand();
  Value *Old = B.CreateAlignedLoad(Float, Pointer, Exchange.getAlign());
  Value *Bits = B.CreateBitCast(Old, Expected->getType()),
        *IsEqual = B.CreateICmpEQ(Bits, Expected);
  B.CreateAlignedStore(
      B.CreateSelect(IsEqual, B.CreateBitCast(Exchange.getNewValOperand(), Float), Old), Pointer,
      Exchange.getAlign());
  Exchange.replaceAllUsesWith(pack(B, Exchange.getType(), {Bits, IsEqual}));
  Exchange.eraseFromParent();
}

static void lock(Instruction &I) {
  if (std::optional<RetryLoop> Loop = matchRetryLoop(I))
    return lockRetryLoop(cast<AtomicCmpXchgInst>(I), *Loop);
  lockBetween(I, I);
  if (auto *Load = dyn_cast<LoadInst>(&I))
    Load->setAtomic(AtomicOrdering::NotAtomic);
  else if (auto *Store = dyn_cast<StoreInst>(&I))
    Store->setAtomic(AtomicOrdering::NotAtomic);
  else if (Type *Float = comparedFloat(I))
    lowerCompare(cast<AtomicCmpXchgInst>(I), Float);
  else
    lowerAtomicRMWInst(cast<AtomicRMWInst>(&I));
}

void openmp::lowerAtomics(Function &Copy) {
  Module &M = *Copy.getParent();
  if (!M.getModuleFlag("openmp") || M.getModuleFlag("openmp-device"))
    return;
  SmallVector<Instruction *> Atomics;
  for (Instruction &I : instructions(Copy))
    if (isFloatAtomic(I))
      Atomics.push_back(&I);
  // Only the program's own functions count, so that all copies get the same answer.
  if (!Atomics.empty() && any_of(M, [](Function &F) {
        return sourceSymbol(F) == F.getName() && any_of(instructions(F), dependsOnOrder);
      }))
    for (Instruction *I : Atomics)
      lock(*I);
}

} // namespace kinase
