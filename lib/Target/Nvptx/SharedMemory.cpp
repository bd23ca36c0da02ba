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

bool isDynamicShadow(const Value &V) { return isDynamicShared(V) && marks::SharedShadow.isOn(V); }

/// Replaces those of the `extern __shared__` arrays that are shadows, or else the others, by one.
static GlobalVariable *mergeArrays(Module &M, bool Shadows) {
  auto *Merged = new GlobalVariable(M, ArrayType::get(Type::getInt8Ty(M.getContext()), 0), false,
                                    GlobalValue::ExternalLinkage, nullptr, "kinase_dynamic_shared",
                                    nullptr, GlobalValue::NotThreadLocal, SharedSpace);
  Merged->setAlignment(Align(16));
  for (GlobalVariable &Array : make_early_inc_range(M.globals()))
    if (&Array != Merged && isDynamicShared(Array) && isDynamicShadow(Array) == Shadows) {
      Merged->takeName(&Array);
      Merged->setAlignment(std::max(*Merged->getAlign(), Array.getAlign().valueOrOne()));
      Array.replaceAllUsesWith(Merged);
      Array.eraseFromParent();
    }
  return Merged;
}

/// All `extern __shared__` arrays start at one address, which the analyses have to know.
void mergeDynamicShared(Module &M) {
  if (any_of(M.globals(), isDynamicShared))
    mergeArrays(M, /*Shadows=*/false);
}

bool usesDynamicShared(const Function &F) {
  return reaches(F, [](const Instruction &I) {
    return any_of(I.operands(),
                  [](const Value *V) { return isDynamicShared(*getUnderlyingObject(V)); });
  });
}

Value *createDynamicAddress(IRBuilderBase &B, Value *Offset) {
  Module &M = *B.GetInsertBlock()->getModule();
  auto Known =
      find_if(M.globals(), [](Value &G) { return isDynamicShared(G) && !isDynamicShadow(G); });
  GlobalVariable *Start = Known == M.global_end() ? mergeArrays(M, /*Shadows=*/false) : &*Known;
  return B.CreatePtrAdd(B.CreateAddrSpaceCast(Start, B.getPtrTy()), Offset);
}

static Value *createLaunchBytes(IRBuilderBase &B) {
  CallInst *All = B.CreateCall(InlineAsm::get(FunctionType::get(B.getInt32Ty(), false),
                                              "mov.u32 $0, %dynamic_smem_size;", "=r", false));
  All->setDoesNotAccessMemory();
  All->setDoesNotThrow();
  return All;
}

/// Half of the launch's dynamic shared memory, in whole words.
static Value *createDynamicBytes(IRBuilderBase &B) {
  return B.CreateAnd(B.CreateLShr(createLaunchBytes(B), 1), ~7U);
}

void clearShared(IRBuilderBase &B, GlobalVariable &Shadow) {
  Module &M = *Shadow.getParent();
  Value *Bytes = B.getInt32(sizeOf(Shadow));
  marks::SharedShadow.set(Shadow);
  if (sizeOf(Shadow) == 0) {
    Shadow.setInitializer(nullptr);
    Shadow.setLinkage(GlobalValue::ExternalLinkage);
    Shadow.setAlignment(Align(8));
    Bytes = createDynamicBytes(B);
  } else {
    Shadow.setInitializer(UndefValue::get(Shadow.getValueType()));
  }
  // The body is linked at once, so that an outer derivative sees through it.
  Function *Clear = M.getFunction(ClearName);
  if (!Clear)
    Clear = importFunction(M, "deviceBlocks", "kinase_block_clear", ClearName,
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
  Worklist<std::pair<Function *, CallBase *>> Reached(std::pair(&Entry, nullptr));
  for (auto [F, Uncertain] : Reached) {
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

/// The objects that it may point into, in its function and in that one's callers.
static Worklist<const Value *> originsOf(const Value *Address) {
  Worklist<const Value *> Found(Address);
  for (const Value *V : Found) {
    SmallVector<const Value *, 2> Objects;
    getUnderlyingObjects(V, Objects, nullptr, /*MaxLookup=*/0);
    insertAll(Found, Objects);
    if (const auto *Parameter = dyn_cast<Argument>(V))
      for (CallBase *Call : callsTo(*const_cast<Function *>(Parameter->getParent())))
        Found.insert(Call->getArgOperand(Parameter->getArgNo()));
  }
  return Found;
}

/// Stops the kernel before a write to dynamic shared memory reaches the half that is its shadow.
static void checkWrite(Instruction &Write, GlobalVariable &Start, const GlobalVariable &Shadow) {
  Value *Address = Write.getOperand(isa<StoreInst>(Write));
  Worklist<const Value *> Origins = originsOf(Address);
  if (!Origins.contains(&Start) || Origins.contains(&Shadow))
    return;
  IRBuilder<> B(&Write);
  auto *Bulk = dyn_cast<MemIntrinsic>(&Write);
  Type *Ty = Write.getOperand(!isa<StoreInst>(Write))->getType();
  Value *Size = Bulk ? B.CreateZExtOrTrunc(Bulk->getLength(), B.getInt64Ty())
                     : B.getInt64(Write.getDataLayout().getTypeStoreSize(Ty));
  Value *Offset = B.CreatePtrDiff(B.getInt8Ty(), B.CreateAddrSpaceCast(Address, B.getPtrTy()),
                                  B.CreateAddrSpaceCast(&Start, B.getPtrTy()));
  Value *Message = B.CreateGlobalString(
      runTimeMessage({&Write, "the launch leaves no room for the shadow of dynamic shared memory",
                      "round its bytes up to a multiple of 8, and ask for twice that"}));
  callRoutine(B, "kinase_block_expect_room", B.getVoidTy(),
              {B.CreateAdd(Offset, Size), createLaunchBytes(B), Message});
}

/// The functions that the kernels which use the shadow may run.
static Worklist<Function *> functionsAround(GlobalVariable &Shadow) {
  Worklist<Function *> Found;
  for (User *U : Shadow.users())
    Found.insert(cast<Instruction>(U)->getFunction());
  for (Function *F : Found)
    for (User *U : F->users())
      if (auto *Call = dyn_cast<CallBase>(U))
        Found.insert(Call->getFunction());
  for (Function *F : Found)
    for (CallBase *Call : callsIn(*F, calledFunction))
      Found.insert(Call->getCalledFunction());
  return Found;
}

void placeDynamicShadows(Module &M) {
  if (none_of(M.globals(), isDynamicShadow))
    return;
  GlobalVariable *Start = mergeArrays(M, /*Shadows=*/false),
                 *Shadow = mergeArrays(M, /*Shadows=*/true);
  convertUsersOfConstantsToInstructions(Shadow);
  Shadow->removeDeadConstantUsers();
  for (Function *F : functionsAround(*Shadow))
    for (Instruction &I : instructions(*F))
      if (isa<StoreInst, AtomicRMWInst, MemIntrinsic>(I) && !marks::HostLaunched.isOn(*F))
        checkWrite(I, *Start, *Shadow);
  DenseMap<Function *, Value *> Upper;
  for (Use &U : make_early_inc_range(Shadow->uses())) {
    Function *F = cast<Instruction>(U.getUser())->getFunction();
    IRBuilder<> B(&*F->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    if (!Upper.contains(F))
      Upper[F] = B.CreatePtrAdd(Start, createDynamicBytes(B));
    U.set(Upper[F]);
  }
  Shadow->eraseFromParent();
}

} // namespace kinase::nvptx
