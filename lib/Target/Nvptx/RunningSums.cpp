// Keeps in a register what a thread adds to one address in a loop, or at several places of a
// function, and adds it to memory once at the end.
//
// Sums commute, so only other accesses to the address are in the way. If alias analysis can't rule
// one out, it is preceded by a comparison of the two addresses, and by the sum so far if they meet.
#include "Loops/Versioner.h"
#include "Rules/ChainRule.h"
#include "Target/Nvptx/Parts.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace kinase::nvptx {

namespace {
struct RunningSum {
  Value *Address;
  SmallVector<AtomicRMWInst *, 2> Terms;
  /// The accesses that may be to the address, and the places where the region is left.
  SmallVector<Instruction *> Rivals, Ends;
};

/// By address, and by the loop that they are put off to the end of. Null stands for the function.
using SumGroups = MapVector<std::pair<Value *, Loop *>, SmallVector<AtomicRMWInst *, 2>>;
} // namespace

static bool isPlainBarrier(const Instruction &I) {
  return isBlockBarrier(I) || calledSymbol(I) == "llvm.nvvm.bar.warp.sync";
}

static bool waitsAtBarrier(const Instruction &I) {
  const Function *Callee = calledFunction(I);
  return isPlainBarrier(I) || (Callee && reaches(*Callee, isPlainBarrier));
}

static bool mayTouch(Instruction &I, const AtomicRMWInst &Sum, AAResults &Aliases) {
  const auto *Call = dyn_cast<CallInst>(&I);
  if (isPendingSum(I) || isPlainBarrier(I) || (Call && Call->doesNotReturn()) ||
      calledSymbol(I) == "kinase_arena_close")
    return false;
  return isModOrRefSet(Aliases.getModRefInfo(&I, MemoryLocation::get(&Sum)));
}

/// False if the sum can't be put off until the loop ends or, with no loop, the function.
static bool findRivals(AtomicRMWInst &Sum, const Loop *L, SmallSetVector<Instruction *, 8> &Rivals,
                       LoopAnalyses &A) {
  constexpr size_t MostRivals = 12;
  Function &F = *Sum.getFunction();
  bool HasBarrier = false, IsTouched = false;
  for (Instruction &I : instructions(F)) {
    if (!I.mayReadOrWriteMemory())
      continue;
    bool Touches = mayTouch(I, Sum, A.AA), IsBarrier = waitsAtBarrier(I);
    IsTouched |= Touches;
    if ((!Touches && !IsBarrier) ||
        !(L ? L->contains(&I) : isPotentiallyReachable(&Sum, &I, nullptr, &A.DT, &A.LI)))
      continue;
    HasBarrier |= IsBarrier;
    if (Touches && ((!isa<LoadInst, StoreInst>(I) && !isTake(I)) ||
                    (Rivals.insert(&I), Rivals.size() > MostRivals)))
      return false;
  }
  // After a barrier, other threads may read the sum or clear it. In a kernel all that they can do
  // is in sight.
  return !HasBarrier || (isKernel(F) && !IsTouched);
}

static std::optional<RunningSum> plan(Value *Address, ArrayRef<AtomicRMWInst *> Terms, Loop *L,
                                      LoopAnalyses &A) {
  SmallSetVector<Instruction *, 8> Rivals;
  if (!all_of(Terms, [&](AtomicRMWInst *Term) {
        return Term->getType() == Terms.front()->getType() && findRivals(*Term, L, Rivals, A);
      }))
    return std::nullopt;
  RunningSum Plan = {Address, to_vector<2>(Terms), to_vector(Rivals), {}};
  SmallVector<BasicBlock *> Exits;
  if (L)
    L->getUniqueExitBlocks(Exits);
  for (BasicBlock *Exit : Exits)
    Plan.Ends.push_back(&*Exit->getFirstInsertionPt());
  for (BasicBlock &Block : *Terms.front()->getFunction())
    if (!L && isa<ReturnInst>(Block.getTerminator()))
      Plan.Ends.push_back(Block.getTerminator());
  return Plan;
}

static SumGroups groupByLoop(Function &F, LoopAnalyses &A) {
  for (Loop *L : A.LI.getLoopsInPreorder()) {
    if (!L->getLoopPreheader())
      InsertPreheaderForLoop(L, &A.DT, &A.LI, nullptr, false);
    formDedicatedExitBlocks(L, &A.DT, &A.LI, nullptr, false);
  }
  SumGroups ByLoop;
  for (AtomicRMWInst *Sum : pendingSumsIn(F)) {
    Loop *Outermost = nullptr;
    bool Hoisted = false;
    for (Loop *L = A.LI.getLoopFor(Sum->getParent()); L; L = L->getParentLoop()) {
      SmallSetVector<Instruction *, 8> Rivals;
      if (!L->hasDedicatedExits() || !L->makeLoopInvariant(Sum->getPointerOperand(), Hoisted) ||
          !findRivals(*Sum, L, Rivals, A))
        break;
      Outermost = L;
    }
    if (Outermost)
      ByLoop[{Sum->getPointerOperand(), Outermost}].push_back(Sum);
  }
  return ByLoop;
}

static SumGroups groupByAddress(Function &F, Launch &Start,
                                const SmallPtrSetImpl<AtomicRMWInst *> &Rare) {
  SumGroups ByAddress;
  for (AtomicRMWInst *Sum : pendingSumsIn(F))
    if (Value *Address = Rare.contains(Sum) ? nullptr : Start.uniform(Sum->getPointerOperand()))
      ByAddress[{Address, nullptr}].push_back(Sum);
  ByAddress.remove_if([](const auto &Group) { return Group.second.size() == 1; });
  return ByAddress;
}

static Value *createOverlapTest(IRBuilderBase &B, const RunningSum &Plan, Instruction &Rival) {
  const DataLayout &DL = Rival.getDataLayout();
  auto Generic = [&](Value *Pointer) { return B.CreateAddrSpaceCast(Pointer, B.getPtrTy()); };
  uint64_t Own = DL.getTypeStoreSize(Plan.Terms.front()->getType());
  Value *Gap = B.CreatePtrDiff(B.getInt8Ty(), Generic(Plan.Address),
                               Generic(Rival.getOperand(isa<StoreInst>(Rival))));
  return B.CreateICmpULT(B.CreateAdd(Gap, B.getInt64(Own - 1)),
                         B.getInt64(Own - 1 + MemoryLocation::get(&Rival).Size.getValue()));
}

/// A thread that has nothing to add may not have a valid address either.
static void emit(const RunningSum &Plan, SmallPtrSetImpl<AtomicRMWInst *> &Rare) {
  AtomicRMWInst &Model = *Plan.Terms.front();
  Type *Ty =
      Model.getType()->is16bitFPTy() ? Type::getFloatTy(Model.getContext()) : Model.getType();
  Constant *Zero = Constant::getNullValue(Ty);
  IRBuilder<> B(&Model);
  AllocaInst *Total = createLocal(B, Ty, "sum");
  IRBuilder<>(Total->getParent()->getTerminator()).CreateStore(Zero, Total);
  auto Flush = [&](Instruction *At, bool IsRival) {
    B.SetInsertPoint(At);
    Value *SoFar = B.CreateLoad(Ty, Total), *Due = B.CreateFCmpUNE(SoFar, Zero);
    if (IsRival)
      Due = B.CreateLogicalAnd(Due, createOverlapTest(B, Plan, *At));
    B.SetInsertPoint(SplitBlockAndInsertIfThen(Due, At, /*Unreachable=*/false));
    B.SetCurrentDebugLocation(Model.getDebugLoc());
    auto *Sum = cast<AtomicRMWInst>(B.Insert(Model.clone()));
    Sum->setOperand(0, Plan.Address);
    Sum->setOperand(1, IRBuilder<>(Sum).CreateFPTrunc(SoFar, Sum->getType()));
    if (Plan.Terms.size() > 1)
      Sum->setAAMetadata(AAMDNodes());
    B.CreateStore(Zero, Total);
    return Sum;
  };
  for (Instruction *End : Plan.Ends)
    Flush(End, /*IsRival=*/false);
  for (Instruction *Rival : Plan.Rivals)
    Rare.insert(Flush(Rival, /*IsRival=*/true));
  for (AtomicRMWInst *Term : Plan.Terms) {
    B.SetInsertPoint(Term);
    B.CreateStore(createSum(B, B.CreateLoad(Ty, Total), B.CreateFPExt(Term->getValOperand(), Ty)),
                  Total);
  }
}

SmallPtrSet<AtomicRMWInst *, 4> keepSumsInRegisters(Function &F, Launch &Start,
                                                    FunctionAnalysisManager &Analyses) {
  SmallPtrSet<AtomicRMWInst *, 4> Rare;
  for (bool InLoops : {true, false}) {
    LoopAnalyses A = loopAnalysesOf(F, Analyses);
    SmallVector<RunningSum> Plans;
    for (auto &[Key, Terms] : InLoops ? groupByLoop(F, A) : groupByAddress(F, Start, Rare))
      if (std::optional<RunningSum> Plan = plan(Key.first, Terms, Key.second, A))
        Plans.push_back(*Plan);
    for (const RunningSum &Plan : Plans)
      emit(Plan, Rare);
    for (const RunningSum &Plan : Plans)
      for (AtomicRMWInst *Term : Plan.Terms)
        Term->eraseFromParent();
    Analyses.invalidate(F, PreservedAnalyses::none());
  }
  return Rare;
}

} // namespace kinase::nvptx
