// Moves tapes out of the arena and into locals, where the loops around them bound their size. What
// is indexed by constants then ends up in registers, and the rest in local memory. Where
// only the launch bounds them, the host gives the arena that much.
#include "Support/Diagnostics.h"
#include "Support/Marks.h"
#include "Target/Nvptx/Intervals.h"
#include "Target/Nvptx/Parts.h"

#include "llvm/Analysis/CycleAnalysis.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ScalarEvolution.h"

using namespace llvm;

namespace kinase::nvptx {

/// The driver sets this much aside for every thread that the GPU could hold.
static constexpr uint64_t MostLocalBytes = 8192;

namespace {
/// Room for all the blocks that one call may allocate while its arena is open.
struct Slab {
  CallBase *Allocation;
  uint64_t BlockBytes, Blocks;
  Align Alignment;
};
} // namespace

/// The calls of a routine on an arena.
static SmallVector<CallBase *> callsOn(AllocaInst &Arena, StringRef Routine) {
  return callsIn(*Arena.getFunction(), [&](CallBase &Call) {
    return calledSymbol(Call) == Routine && Call.getArgOperand(0) == &Arena;
  });
}

/// Those around it in which its arena stays open, from the inside out.
static SmallVector<const Cycle *> cyclesAround(CallBase &Allocation, ArrayRef<CallBase *> Opens,
                                               FunctionAnalysisManager &Analyses) {
  Function &F = *Allocation.getFunction();
  auto &Dominators = Analyses.getResult<DominatorTreeAnalysis>(F);
  SmallVector<const Cycle *> Found;
  for (const Cycle *C = Analyses.getResult<CycleAnalysis>(F).getCycle(Allocation.getParent());
       C && none_of(Opens,
                    [&](CallBase *Open) {
                      return C->contains(Open->getParent()) &&
                             Dominators.dominates(Open, &Allocation);
                    });
       C = C->getParentCycle())
    Found.push_back(C);
  return Found;
}

static std::optional<Slab> findSlab(CallBase &Allocation, ArrayRef<CallBase *> Opens,
                                    FunctionAnalysisManager &Analyses) {
  Function &F = *Allocation.getFunction();
  auto &SE = Analyses.getResult<ScalarEvolutionAnalysis>(F);
  auto &Loops = Analyses.getResult<LoopAnalysis>(F);
  const auto *Alignment = dyn_cast<ConstantInt>(Allocation.getArgOperand(2));
  if (!Alignment)
    return std::nullopt;
  APInt Bytes = SE.getUnsignedRangeMax(SE.getSCEV(Allocation.getArgOperand(1)));
  Slab S = {&Allocation, 0, 1, Align(Alignment->getZExtValue())};
  S.BlockBytes = alignTo(Bytes.getLimitedValue(MostLocalBytes + 1), S.Alignment);
  for (const Cycle *C : cyclesAround(Allocation, Opens, Analyses)) {
    unsigned Trips =
        C->isReducible() ? SE.getSmallConstantMaxTripCount(Loops.getLoopFor(C->getHeader())) : 0;
    if (Trips == 0)
      return std::nullopt;
    S.Blocks = std::min(S.Blocks * Trips, MostLocalBytes + 1);
  }
  return S;
}

static void place(const Slab &S, ArrayRef<CallBase *> Opens) {
  IRBuilder<> B(S.Allocation);
  AllocaInst *Room = createLocal(B, ArrayType::get(B.getInt8Ty(), S.BlockBytes * S.Blocks), "tape");
  Room->setAlignment(S.Alignment);
  Value *Block = Room;
  if (S.Blocks > 1) {
    AllocaInst *Used = createLocal(B, B.getInt32Ty());
    for (CallBase *Open : Opens)
      IRBuilder<>(Open).CreateStore(B.getInt32(0), Used);
    Value *Offset = B.CreateLoad(B.getInt32Ty(), Used);
    B.CreateStore(B.CreateNSWAdd(Offset, B.getInt32(S.BlockBytes)), Used);
    Block = B.CreateInBoundsPtrAdd(Room, Offset);
  }
  eraseCall(*S.Allocation, Block);
}

static void placeArena(AllocaInst &Arena, FunctionAnalysisManager &Analyses) {
  SmallVector<CallBase *> Opens = callsOn(Arena, "kinase_arena_open");
  SmallVector<Slab> Slabs;
  uint64_t Total = 0;
  for (CallBase *Allocation : callsOn(Arena, "kinase_arena_allocate")) {
    std::optional<Slab> S = findSlab(*Allocation, Opens, Analyses);
    if (S && Total + S->BlockBytes * S->Blocks <= MostLocalBytes) {
      Total += S->BlockBytes * S->Blocks;
      Slabs.push_back(*S);
    } else if (wantsRemarks(Allocation->getContext()) &&
               !marks::HostLaunched.isOn(*Arena.getFunction())) {
      remark(*Allocation, "DeviceHeap",
             "this tape has no bound that fits local memory, so it may need the device's heap");
    }
  }
  for (const Slab &S : Slabs)
    place(S, Opens);
  auto OpensOrCloses = [](const User *U) {
    return is_contained({"kinase_arena_open", "kinase_arena_close"}, calledSymbol(*U)) ||
           cast<Instruction>(U)->isLifetimeStartOrEnd();
  };
  if (all_of(Arena.users(), OpensOrCloses))
    for (User *U : make_early_inc_range(Arena.users()))
      cast<Instruction>(U)->eraseFromParent();
}

static SmallSetVector<AllocaInst *, 2> arenasOf(Function &F) {
  SmallSetVector<AllocaInst *, 2> Arenas;
  for (CallBase *Call : callsIn(F))
    if (calledSymbol(*Call) == "kinase_arena_open")
      if (auto *Local = dyn_cast<AllocaInst>(Call->getArgOperand(0)))
        Arenas.insert(Local);
  return Arenas;
}

void placeBoundedTapes(Function &F, FunctionAnalysisManager &Analyses) {
  for (AllocaInst *Local : arenasOf(F))
    placeArena(*Local, Analyses);
}

static constexpr StringLiteral TapeBytesPrefix = "kinase_tape_bytes.";

Value *createTapeBytes(IRBuilderBase &B, Function &Kernel, ArrayRef<Value *> Arguments) {
  return callRoutine(B, (TapeBytesPrefix + Kernel.getName()).str(), B.getInt64Ty(), Arguments);
}

/// A tape with no useful bound counts as empty, and so goes to the heap.
static Value *createArenaBytes(IRBuilderBase &B, AllocaInst &Arena, Intervals &Bounds,
                               FunctionAnalysisManager &Analyses) {
  constexpr double MostBytes = 1 << 26;
  Function &F = *Arena.getFunction();
  auto &SE = Analyses.getResult<ScalarEvolutionAnalysis>(F);
  Value *Total = Bounds.number(0);
  for (CallBase *Allocation : callsOn(Arena, "kinase_arena_allocate")) {
    auto Most = [&](const SCEV *Count) { return Bounds.mostOf(Count, Allocation->getParent()); };
    Value *Bytes = B.CreateFAdd(
        Most(SE.getSCEV(Allocation->getArgOperand(1))),
        B.CreateMaxNum(Most(SE.getSCEV(Allocation->getArgOperand(2))), Bounds.number(8)));
    for (const Cycle *C :
         cyclesAround(*Allocation, callsOn(Arena, "kinase_arena_open"), Analyses)) {
      const Loop *L = Analyses.getResult<LoopAnalysis>(F).getLoopFor(C->getHeader());
      Bytes = B.CreateFMul(Bytes, C->isReducible() ? Bounds.mostIterationsOf(*L)
                                                   : Bounds.number(MostBytes));
    }
    Total = B.CreateSelect(B.CreateFCmpOLT(Bytes, Bounds.number(MostBytes)),
                           B.CreateFAdd(Total, Bytes), Total);
  }
  return B.CreateAnd(B.CreateAdd(Bounds.toInteger(Total), B.getInt64(15)), ~uint64_t{15});
}

void sizeTapes(Function &F, FunctionAnalysisManager &Analyses) {
  for (CallBase *Call : callsIn(F)) {
    StringRef Name = calledSymbol(*Call);
    if (!Name.consume_front(TapeBytesPrefix))
      continue;
    Function &Kernel = *F.getParent()->getFunction(Name);
    SmallSetVector<AllocaInst *, 2> Arenas = arenasOf(Kernel);
    IRBuilder<> B(Call);
    Values Arguments(Call->args());
    Intervals Bounds(Kernel, Analyses, B, ArrayRef(Arguments).drop_back(CoordinateCount),
                     ArrayRef(Arguments).take_back(CoordinateCount));
    Value *Most = B.getInt64(0);
    for (AllocaInst *Arena : Arenas)
      Most = B.CreateBinaryIntrinsic(Intrinsic::umax, Most,
                                     createArenaBytes(B, *Arena, Bounds, Analyses));
    eraseCall(*Call, B.CreateMul(Most, B.getInt64(Arenas.size())));
    for (auto [Number, Arena] : enumerate(Arenas))
      for (CallBase *Open : callsOn(*Arena, "kinase_arena_open")) {
        B.SetInsertPoint(Open);
        callRoutine(B, "kinase_arena_open_in", B.getVoidTy(),
                    {Arena, Kernel.arg_end() - 2, Kernel.arg_end() - 1, B.getInt64(Number),
                     B.getInt64(Arenas.size())});
        Open->eraseFromParent();
      }
  }
}

} // namespace kinase::nvptx
