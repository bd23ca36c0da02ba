// The hidden shadows of `__shared__` variables.
//
// That of a fixed-size variable is another one. Dynamic shared memory is sized by the launch, which
// has to ask for twice as much: its shadow is the upper half. Until `placeDynamicShadows`, a
// variable with no definition stands for that.
#include "Support/Bitcode.h"
#include "Support/Diagnostics.h"
#include "Support/Marks.h"
#include "Target/Nvptx/Parts.h"

#include "llvm/Analysis/PostDominators.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/ReplaceConstant.h"

using namespace llvm;

namespace kinase::nvptx {

static constexpr StringLiteral ClearName = "kinase.clear.shared";

static uint64_t sizeOf(const GlobalVariable &G) {
  return G.getDataLayout().getTypeAllocSize(G.getValueType());
}

bool isDynamicShared(const Value &V) {
  const auto *G = dyn_cast<GlobalVariable>(&V);
  return G && G->getAddressSpace() == SharedSpace && G->isDeclaration() && sizeOf(*G) == 0;
}

bool isDynamicShadow(const Value &V) { return isDynamicShared(V) && marks::DynamicShadow.isOn(V); }

static GlobalVariable *createDynamicShared(Module &M) {
  auto *Array = new GlobalVariable(M, ArrayType::get(Type::getInt8Ty(M.getContext()), 0), false,
                                   GlobalValue::ExternalLinkage, nullptr, "kinase_dynamic_shared",
                                   nullptr, GlobalValue::NotThreadLocal, SharedSpace);
  Array->setAlignment(Align(16));
  return Array;
}

/// All `extern __shared__` arrays start at one address, which the analyses have to know.
void mergeDynamicShared(Module &M) {
  SmallVector<GlobalVariable *> Arrays;
  for (GlobalVariable &G : M.globals())
    if (isDynamicShared(G))
      Arrays.push_back(&G);
  if (Arrays.empty())
    return;
  GlobalVariable *Merged = createDynamicShared(M);
  Merged->takeName(Arrays.front());
  for (GlobalVariable *Array : Arrays) {
    Merged->setAlignment(std::max(*Merged->getAlign(), Array->getAlign().valueOrOne()));
    Array->replaceAllUsesWith(Merged);
    Array->eraseFromParent();
  }
}

/// Half of the launch's dynamic shared memory, in whole words.
static Value *createDynamicBytes(IRBuilderBase &B) {
  CallInst *All = B.CreateCall(InlineAsm::get(FunctionType::get(B.getInt32Ty(), false),
                                              "mov.u32 $0, %dynamic_smem_size;", "=r", false));
  All->setDoesNotAccessMemory();
  All->setDoesNotThrow();
  return B.CreateAnd(B.CreateLShr(All, 1), ~7U);
}

void clearShared(IRBuilderBase &B, GlobalVariable &Shadow) {
  Module &M = *Shadow.getParent();
  Value *Bytes = B.getInt32(sizeOf(Shadow));
  if (sizeOf(Shadow) == 0) {
    Shadow.setInitializer(nullptr);
    Shadow.setLinkage(GlobalValue::ExternalLinkage);
    marks::DynamicShadow.set(Shadow);
    Shadow.setAlignment(Align(8));
    Bytes = createDynamicBytes(B);
  } else {
    Shadow.setInitializer(UndefValue::get(Shadow.getValueType()));
  }
  // The body is linked at once, so that an outer derivative sees through it.
  Function *Clear = M.getFunction(ClearName);
  if (!Clear)
    Clear = importFunction(M, "deviceThreads", "kinase_clear_shared", ClearName,
                           FunctionType::get(B.getVoidTy(), {B.getPtrTy(), B.getInt32Ty()}, false));
  marks::ShadowOnly.set(*Clear);
  B.CreateCall(Clear, {B.CreateAddrSpaceCast(&Shadow, B.getPtrTy()), Bytes});
}

static bool runsExactlyOnce(CallBase &Call) {
  Function &F = *Call.getFunction();
  return PostDominatorTree(F).dominates(Call.getParent(), &F.getEntryBlock()) && !mayRepeat(Call);
}

/// Clearing takes barriers. If the function has none of its own, threads are free to skip the
/// request, and those would meet these barriers at one of the kernel's.
static void checkCallers(Function &Entry) {
  SmallSetVector<std::pair<Function *, CallBase *>, 8> Reached;
  Reached.insert({&Entry, nullptr});
  for (size_t Next = 0; Next < Reached.size(); Next++) {
    auto [F, Uncertain] = Reached[Next];
    if (Uncertain && reaches(*F, isBlockBarrier, &Entry))
      return reportLate(*Uncertain,
                        "the shadows of shared memory are cleared at a barrier, but not all "
                        "threads may make this request, and the kernel has other barriers",
                        "let all threads of the block make the request, and start the "
                        "differentiated function with __syncthreads()");
    for (User *U : F->users())
      if (auto *Call = dyn_cast<CallBase>(U))
        Reached.insert(
            {Call->getFunction(), Uncertain || runsExactlyOnce(*Call) ? Uncertain : Call});
  }
}

void checkClearing(Module &M) {
  Function *Clear = M.getFunction(ClearName);
  if (!Clear)
    return;
  SmallSetVector<Function *, 4> Entries;
  for (User *U : Clear->users())
    Entries.insert(cast<CallInst>(U)->getFunction());
  for (Function *Entry : Entries)
    if (!reaches(*Entry, isBlockBarrier, Clear))
      checkCallers(*Entry);
}

/// Stops the kernel before a write to dynamic shared memory reaches the half that is its shadow.
static void checkWrite(Instruction &Write) {
  Value *Address = Write.getOperand(isa<StoreInst>(Write));
  SmallVector<const Value *, 2> Objects;
  getUnderlyingObjects(Address, Objects, nullptr, /*MaxLookup=*/0);
  if (Objects.size() != 1 || !isDynamicShared(*Objects.front()) ||
      isDynamicShadow(*Objects.front()))
    return;
  IRBuilder<> B(&Write);
  auto *Bulk = dyn_cast<MemIntrinsic>(&Write);
  Type *Ty = Write.getOperand(!isa<StoreInst>(Write))->getType();
  Value *Size = Bulk ? B.CreateZExtOrTrunc(Bulk->getLength(), B.getInt32Ty())
                     : B.getInt32(Write.getDataLayout().getTypeStoreSize(Ty));
  auto *Start = const_cast<Value *>(Objects.front());
  Value *Offset =
      B.CreatePtrDiff(B.getInt8Ty(), B.CreateAddrSpaceCast(Address, Start->getType()), Start);
  Value *End = B.CreateAdd(B.CreateTrunc(Offset, B.getInt32Ty()), Size);
  Value *Message = B.CreateGlobalString(
      runTimeMessage({&Write, "the launch leaves no room for the shadow of dynamic shared memory",
                      "round its bytes up to a multiple of 8, and ask for twice that"}));
  callRuntime(B, "kinase_fail_if", B.getVoidTy(),
              {B.CreateZExt(B.CreateICmpUGT(End, createDynamicBytes(B)), B.getInt32Ty()), Message});
}

/// The functions that the kernels which use the shadow may run.
static SmallSetVector<Function *, 8> functionsAround(ArrayRef<GlobalVariable *> Shadows) {
  SmallSetVector<Function *, 8> Found;
  for (GlobalVariable *Shadow : Shadows)
    for (User *U : Shadow->users())
      Found.insert(cast<Instruction>(U)->getFunction());
  for (size_t Next = 0; Next < Found.size(); Next++)
    for (User *U : Found[Next]->users())
      if (auto *Call = dyn_cast<CallBase>(U))
        Found.insert(Call->getFunction());
  for (size_t Next = 0; Next < Found.size(); Next++)
    for (Instruction &I : instructions(*Found[Next]))
      if (auto *Call = dyn_cast<CallBase>(&I); Call && Call->getCalledFunction())
        Found.insert(Call->getCalledFunction());
  return Found;
}

/// The optimiser may have dropped it.
static GlobalVariable &mergedDynamicShared(Module &M) {
  for (GlobalVariable &G : M.globals())
    if (isDynamicShared(G) && !isDynamicShadow(G))
      return G;
  return *createDynamicShared(M);
}

void placeDynamicShadows(Module &M) {
  SmallVector<GlobalVariable *> Shadows;
  for (GlobalVariable &G : M.globals())
    if (isDynamicShadow(G))
      Shadows.push_back(&G);
  for (GlobalVariable *Shadow : Shadows) {
    convertUsersOfConstantsToInstructions(Shadow);
    Shadow->removeDeadConstantUsers();
  }
  for (Function *F : functionsAround(Shadows))
    for (Instruction &I : instructions(*F))
      if (isa<StoreInst, AtomicRMWInst, MemIntrinsic>(I))
        checkWrite(I);
  GlobalVariable *Start = Shadows.empty() ? nullptr : &mergedDynamicShared(M);
  for (GlobalVariable *Shadow : Shadows) {
    DenseMap<Function *, Value *> Upper;
    for (Use *U : SmallVector<Use *>(make_pointer_range(Shadow->uses()))) {
      Function *F = cast<Instruction>(U->getUser())->getFunction();
      if (!Upper.contains(F)) {
        IRBuilder<> B(&*F->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
        Upper[F] = B.CreatePtrAdd(Start, createDynamicBytes(B));
      }
      U->set(Upper[F]);
    }
    Shadow->eraseFromParent();
  }
}

} // namespace kinase::nvptx
