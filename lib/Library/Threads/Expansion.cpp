// Gives back to libomp and to the library of threads what the normal form has taken from them.
#include "Library/Threads/Threads.h"
#include "Rules/OpenMPRoutines.h"
#include "Rules/ThreadRoutines.h"
#include "Support/Functions.h"

using namespace llvm;

namespace kinase {

/// Stores the arguments of the call in a struct. Returns that, and a function of so many pointers
/// which makes the call with the struct at the last of them.
static std::pair<AllocaInst *, Function *> packIntoTask(CallInst &Call, unsigned Pointers) {
  IRBuilder<> B(&Call);
  Function &Callee = *Call.getCalledFunction();
  auto *Passed =
      StructType::get(B.getContext(), Callee.getFunctionType()->params(), /*isPacked=*/true);
  Function *Task = createFunctionLike(
      Callee, FunctionType::get(B.getVoidTy(), SmallVector<Type *>(Pointers, B.getPtrTy()), false),
      ".task");
  IRBuilder<> Inside(BasicBlock::Create(B.getContext(), "", Task));
  AllocaInst *Local = createLocal(B, Passed, "passed");
  Values Arguments;
  for (auto [Index, V] : enumerate(Call.args())) {
    B.CreateAlignedStore(V, B.CreateStructGEP(Passed, Local, Index), Align(1));
    Arguments.push_back(Inside.CreateAlignedLoad(
        V->getType(), Inside.CreateStructGEP(Passed, Task->getArg(Pointers - 1), Index), Align(1)));
  }
  Inside.CreateCall(&Callee, Arguments);
  Inside.CreateRetVoid();
  return {Local, Task};
}

static void expandFork(CallInst &Call) {
  IRBuilder<> B(&Call);
  auto [Passed, Task] = packIntoTask(Call, 3);
  Task->setDoesNotThrow();
  callRoutine(B, "kinase_team_fork", B.getVoidTy(), {Call.getArgOperand(0), Task, Passed});
  Call.eraseFromParent();
}

/// The run-time support copies the struct.
static void expandSpawn(CallInst &Call, Launch When) {
  IRBuilder<> B(&Call);
  auto [Passed, Task] = packIntoTask(Call, 1);
  Values Given = {Task, Passed,
                  B.getInt64(Call.getDataLayout().getTypeAllocSize(Passed->getAllocatedType())),
                  Call.getArgOperand(0)};
  if (When == Launch::AtOnce)
    Given.push_back(Call.getArgOperand(1));
  callRoutine(B, When == Launch::AtOnce ? "kinase_thread_start" : "kinase_thread_retire",
              B.getVoidTy(), Given);
  Call.eraseFromParent();
}

static void expandChunk(CallInst &Call, StringRef Symbol) {
  constexpr unsigned Pointers = 4;
  IRBuilder<> B(&Call);
  auto *Results = cast<StructType>(Call.getType());
  Values Arguments(Call.args());
  MutableArrayRef<Value *> Chunk(&Arguments[firstChunkOperand(Symbol).value_or(0)], Pointers);
  for (Value *&V : Chunk)
    V = storeInLocal(B, V);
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

void expandThreads(Module &M, FunctionAnalysisManager &Analyses) {
  for (Function *F : SmallVector<Function *>(make_pointer_range(M))) {
    bool Planned = false;
    for (CallBase *Call : callsIn(*F)) {
      StringRef Symbol = calledSymbol(*Call);
      Planned |= Symbol == NoteName || Symbol.starts_with(AddPrefix);
      if (std::optional<Launch> When = launchOf(*Call))
        expandSpawn(*dropUnwindEdge(*Call), *When);
      else if (isFork(*Call))
        expandFork(cast<CallInst>(*Call));
      else if (Symbol.consume_front(ByValuePrefix))
        expandChunk(cast<CallInst>(*Call), Symbol);
    }
    if (Planned)
      expandPlannedSums(*F, Analyses);
  }
  for (Function &F : make_early_inc_range(M))
    if (F.getName().starts_with(ByValuePrefix) || F.getName().starts_with("kinase.team."))
      F.eraseFromParent();
}

} // namespace kinase
