// Gives back to the library of threads what the normal form has taken from it.
#include "Library/Threads/Threads.h"
#include "Rules/OpenMPRoutines.h"
#include "Rules/ThreadRoutines.h"
#include "Support/Bitcode.h"
#include "Support/Functions.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace kinase {

namespace bitcode {
StringRef onceRuntime();
StringRef threadReversal();
StringRef threadStarts();
} // namespace bitcode

/// The arguments go to the thread in a struct, which the run-time support copies.
static void expandSpawn(CallBase &Spawn, Launch When) {
  CallInst &Call = *dropUnwindEdge(Spawn);
  IRBuilder<> B(&Call);
  Function &Thread = *Call.getCalledFunction();
  auto *Passed =
      StructType::get(B.getContext(), Thread.getFunctionType()->params(), /*isPacked=*/true);
  Function &Task =
      *createFunctionLike(Thread, FunctionType::get(B.getVoidTy(), B.getPtrTy(), false), ".task");
  IRBuilder<> Inside(BasicBlock::Create(B.getContext(), "", &Task));
  AllocaInst *Local = createLocal(B, Passed, "passed");
  Values Arguments;
  for (auto [Index, V] : enumerate(Call.args())) {
    B.CreateAlignedStore(V, B.CreateStructGEP(Passed, Local, Index), Align(1));
    Arguments.push_back(Inside.CreateAlignedLoad(
        V->getType(), Inside.CreateStructGEP(Passed, Task.getArg(0), Index), Align(1)));
  }
  Inside.CreateCall(&Thread, Arguments);
  Inside.CreateRetVoid();
  Values Given = {&Task, Local, B.getInt64(Call.getDataLayout().getTypeAllocSize(Passed)),
                  Call.getArgOperand(0)};
  if (When == Launch::AtOnce)
    Given.push_back(Call.getArgOperand(1));
  callRoutine(B, When == Launch::AtOnce ? "kinase_thread_start" : "kinase_thread_retire",
              B.getVoidTy(), Given);
  Call.eraseFromParent();
}

void expandSpawns(Module &M) {
  SmallVector<CallBase *> Spawns;
  for (Function &F : M)
    for (Instruction &I : instructions(F))
      if (isSpawn(I))
        Spawns.push_back(cast<CallBase>(&I));
  for (CallBase *Spawn : Spawns)
    if (std::optional<Launch> When = launchOf(*Spawn))
      expandSpawn(*Spawn, *When);
  auto Needs = [&](StringRef Prefix) {
    return any_of(M, [&](Function &F) { return F.getName().starts_with(Prefix); });
  };
  if (Needs("kinase_thread_"))
    for (StringRef Bitcode : {bitcode::threadReversal(), bitcode::threadStarts()})
      linkBitcode(M, Bitcode);
  if (Needs("kinase_once_"))
    linkBitcode(M, bitcode::onceRuntime());
}

} // namespace kinase
