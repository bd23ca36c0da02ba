// Moves tapes out of the arena and into locals, where the loops around them bound their size. What
// is indexed by constants then ends up in registers, and the rest in local memory.
#include "Support/Diagnostics.h"
#include "Support/Functions.h"
#include "Target/Nvptx/Parts.h"

#include "llvm/Analysis/CycleAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace kinase::nvptx {

/// The driver sets this much aside for every thread that the GPU could hold.
static constexpr uint64_t MostLocalBytes = 8192;

namespace {
/// The calls on one arena.
struct Arena {
  SmallVector<CallInst *, 1> Opens;
  SmallVector<CallInst *> Allocations;
  SmallVector<Instruction *> Closes;
  bool HasOtherUses = false;
};

/// Room for all the blocks that one call may allocate while its arena is open.
struct Slab {
  CallInst *Allocation;
  uint64_t BlockBytes, Blocks;
  Align Alignment;
};
} // namespace

static Arena findUses(AllocaInst &Local) {
  Arena A;
  for (User *U : Local.users()) {
    auto *I = cast<Instruction>(U);
    if (callsFunction(*I, "kinase_arena_open"))
      A.Opens.push_back(cast<CallInst>(I));
    else if (callsFunction(*I, "kinase_arena_allocate"))
      A.Allocations.push_back(cast<CallInst>(I));
    else if (callsFunction(*I, "kinase_arena_close") || I->isLifetimeStartOrEnd())
      A.Closes.push_back(I);
    else
      A.HasOtherUses = true;
  }
  return A;
}

static std::optional<Slab> findSlab(CallInst &Allocation, const Arena &A,
                                    FunctionAnalysisManager &Analyses) {
  Function &F = *Allocation.getFunction();
  auto &SE = Analyses.getResult<ScalarEvolutionAnalysis>(F);
  auto &Dominators = Analyses.getResult<DominatorTreeAnalysis>(F);
  auto &Loops = Analyses.getResult<LoopAnalysis>(F);
  const auto *Alignment = dyn_cast<ConstantInt>(Allocation.getArgOperand(2));
  if (!Alignment)
    return std::nullopt;
  APInt Bytes = SE.getUnsignedRangeMax(SE.getSCEV(Allocation.getArgOperand(1)));
  Slab S = {&Allocation, 0, 1, Align(Alignment->getZExtValue())};
  S.BlockBytes = alignTo(Bytes.getLimitedValue(MostLocalBytes + 1), S.Alignment);
  for (const Cycle *C = Analyses.getResult<CycleAnalysis>(F).getCycle(Allocation.getParent()); C;
       C = C->getParentCycle()) {
    if (any_of(A.Opens, [&](CallInst *Open) {
          return C->contains(Open->getParent()) && Dominators.dominates(Open, &Allocation);
        }))
      break;
    unsigned Trips =
        C->isReducible() ? SE.getSmallConstantMaxTripCount(Loops.getLoopFor(C->getHeader())) : 0;
    if (Trips == 0)
      return std::nullopt;
    S.Blocks = std::min(S.Blocks * Trips, MostLocalBytes + 1);
  }
  return S;
}

static void place(const Slab &S, const Arena &A) {
  IRBuilder<> B(S.Allocation);
  AllocaInst *Room = createLocal(B, ArrayType::get(B.getInt8Ty(), S.BlockBytes * S.Blocks), "tape");
  Room->setAlignment(S.Alignment);
  Value *Block = Room;
  if (S.Blocks > 1) {
    AllocaInst *Used = createLocal(B, B.getInt32Ty());
    for (CallInst *Open : A.Opens)
      IRBuilder<>(Open).CreateStore(B.getInt32(0), Used);
    Value *Offset = B.CreateLoad(B.getInt32Ty(), Used);
    B.CreateStore(B.CreateNSWAdd(Offset, B.getInt32(S.BlockBytes)), Used);
    Block = B.CreateInBoundsPtrAdd(Room, Offset);
  }
  S.Allocation->replaceAllUsesWith(Block);
  S.Allocation->eraseFromParent();
}

static void placeArena(const Arena &A, FunctionAnalysisManager &Analyses) {
  SmallVector<Slab> Slabs;
  uint64_t Total = 0;
  for (CallInst *Allocation : A.Allocations) {
    std::optional<Slab> S = findSlab(*Allocation, A, Analyses);
    if (S && Total + S->BlockBytes * S->Blocks <= MostLocalBytes) {
      Total += S->BlockBytes * S->Blocks;
      Slabs.push_back(*S);
    } else if (wantsRemarks(Allocation->getContext())) {
      remark(*Allocation, "DeviceHeap",
             "this tape has no bound that fits local memory, so it may need the device's heap");
    }
  }
  for (const Slab &S : Slabs)
    place(S, A);
  if (Slabs.size() == A.Allocations.size() && !A.HasOtherUses) {
    for (CallInst *Open : A.Opens)
      Open->eraseFromParent();
    for (Instruction *Close : A.Closes)
      Close->eraseFromParent();
  }
}

void placeBoundedTapes(Function &F, FunctionAnalysisManager &Analyses) {
  SmallSetVector<AllocaInst *, 2> Arenas;
  for (Instruction &I : instructions(F))
    if (callsFunction(I, "kinase_arena_open"))
      if (auto *Local = dyn_cast<AllocaInst>(I.getOperand(0)))
        Arenas.insert(Local);
  for (AllocaInst *Local : Arenas)
    placeArena(findUses(*Local), Analyses);
}

} // namespace kinase::nvptx
