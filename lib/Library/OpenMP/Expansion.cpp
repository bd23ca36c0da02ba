// Gives back to libomp what the normal form has taken from it.
#include "Library/OpenMP/OpenMP.h"
#include "Rules/OpenMPRoutines.h"
#include "Support/Bitcode.h"
#include "Support/Functions.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace kinase {

namespace bitcode {
StringRef teamPlans();
StringRef teamRuntime();
} // namespace bitcode

/// The arguments go to the threads in a struct.
static void expandFork(CallInst &Call) {
  IRBuilder<> B(&Call);
  Function &Region = *Call.getCalledFunction();
  auto *Passed = StructType::get(B.getContext(), Region.getFunctionType()->params());
  Type *Pointer = B.getPtrTy();
  Function &Task = *createFunctionLike(
      Region, FunctionType::get(B.getVoidTy(), {Pointer, Pointer, Pointer}, false), ".task");
  Task.setDoesNotThrow();
  IRBuilder<> Inside(BasicBlock::Create(B.getContext(), "", &Task));
  AllocaInst *Local = createLocal(B, Passed, "passed");
  Values Arguments;
  for (auto [Index, V] : enumerate(Call.args())) {
    B.CreateStore(V, B.CreateStructGEP(Passed, Local, Index));
    Arguments.push_back(
        Inside.CreateLoad(V->getType(), Inside.CreateStructGEP(Passed, Task.getArg(2), Index)));
  }
  Inside.CreateCall(&Region, Arguments);
  Inside.CreateRetVoid();
  callRoutine(B, "kinase_team_fork", B.getVoidTy(), {Call.getArgOperand(0), &Task, Local});
  Call.eraseFromParent();
}

static void expandChunk(CallInst &Call, StringRef Symbol) {
  constexpr unsigned Pointers = 4;
  IRBuilder<> B(&Call);
  auto *Results = cast<StructType>(Call.getType());
  Values Arguments(Call.args());
  MutableArrayRef<Value *> Chunk(&Arguments[firstChunkOperand(Symbol).value_or(0)], Pointers);
  for (Value *&V : Chunk) {
    AllocaInst *Local = createLocal(B, V->getType());
    B.CreateStore(std::exchange(V, Local), Local);
  }
  bool HasResult = Results->getNumElements() > Pointers;
  Value *Result =
      callRoutine(B, Symbol, HasResult ? Results->elements().back() : B.getVoidTy(), Arguments);
  Values Leaves;
  for (auto [Local, Ty] : zip(Chunk, Results->elements()))
    Leaves.push_back(B.CreateLoad(Ty, Local));
  Leaves.append(HasResult, Result);
  Call.replaceAllUsesWith(pack(B, Results, Leaves));
  Call.eraseFromParent();
}

void expandOpenMP(Module &M, FunctionAnalysisManager &Analyses) {
  for (Function *F : SmallVector<Function *>(make_pointer_range(M))) {
    bool Planned = false;
    for (Instruction &I : make_early_inc_range(instructions(*F))) {
      StringRef Symbol = calledSymbol(I);
      Planned |= Symbol == NoteName || Symbol.starts_with(AddPrefix);
      if (isFork(I))
        expandFork(cast<CallInst>(I));
      else if (Symbol.consume_front(ByValuePrefix))
        expandChunk(cast<CallInst>(I), Symbol);
    }
    if (Planned)
      openmp::expandPlannedSums(*F, Analyses);
  }
  bool NeedsRuntime = false;
  for (Function &F : make_early_inc_range(M)) {
    NeedsRuntime |= F.getName().starts_with("kinase_team_");
    if (F.getName().starts_with(ByValuePrefix) || F.getName().starts_with("kinase.team."))
      F.eraseFromParent();
  }
  if (NeedsRuntime)
    for (StringRef Bitcode : {bitcode::teamPlans(), bitcode::teamRuntime()})
      linkBitcode(M, Bitcode);
}

} // namespace kinase
