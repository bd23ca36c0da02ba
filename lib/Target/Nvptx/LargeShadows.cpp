// A block has 48 KiB of static shared memory. The shadows that don't fit there lie in global
// memory, in a pool with a slot for each of the blocks that may run at once.
//
// Until `placeLargeShadows`, a call stands for the address of the block's slot.
#include "Support/Blocks.h"
#include "Support/Marks.h"
#include "Target/Nvptx/Parts.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/ReplaceConstant.h"

using namespace llvm;

namespace kinase::nvptx {

static constexpr StringLiteral SlotName = "kinase_slot_of";
static constexpr uint64_t MostStaticBytes = 48 << 10, Slots = 256, SlotAlignment = 16;

static uint64_t paddedBytesOf(const GlobalVariable &G) {
  return alignTo(G.getDataLayout().getTypeAllocSize(G.getValueType()), SlotAlignment);
}

static void replaceByGeneric(Value &Shared, function_ref<Value *(IRBuilderBase &)> Generic) {
  for (User *U : make_early_inc_range(Shared.users())) {
    auto &I = *cast<Instruction>(U);
    IRBuilder<> B(&I);
    if (auto *Step = dyn_cast<GetElementPtrInst>(&I)) {
      Value *New = B.CreateGEP(Step->getSourceElementType(), Generic(B), Values(Step->indices()));
      replaceByGeneric(I, [&](IRBuilderBase &) { return New; });
    } else if (isa<AddrSpaceCastInst>(I)) {
      I.replaceAllUsesWith(Generic(B));
    } else {
      I.replaceUsesOfWith(&Shared, Generic(B));
      continue;
    }
    I.eraseFromParent();
  }
}

static void moveToPool(GlobalVariable &Shadow) {
  constexpr unsigned GlobalSpace = 1;
  LLVMContext &Context = Shadow.getContext();
  auto *Ty = StructType::get(
      ArrayType::get(Type::getInt32Ty(Context), Slots),
      ArrayType::get(ArrayType::get(Type::getInt8Ty(Context), paddedBytesOf(Shadow)), Slots));
  auto *Pool = new GlobalVariable(*Shadow.getParent(), Ty, false, GlobalValue::InternalLinkage,
                                  Constant::getNullValue(Ty), "kinase_pool", nullptr,
                                  GlobalValue::NotThreadLocal, GlobalSpace);
  Pool->setAlignment(Align(SlotAlignment));
  convertUsersOfConstantsToInstructions(&Shadow);
  Shadow.removeDeadConstantUsers();
  replaceByGeneric(Shadow, [&](IRBuilderBase &B) {
    CallInst *Slot = callRoutine(B, SlotName, B.getPtrTy(), Pool);
    Slot->getCalledFunction()->setDoesNotAccessMemory();
    Slot->getCalledFunction()->setWillReturn();
    return Slot;
  });
  Shadow.eraseFromParent();
}

void evictLargeShadows(Module &M) {
  for (Function &Kernel : make_filter_range(M, isKernel)) {
    SmallSetVector<GlobalVariable *, 8> Used;
    reaches(Kernel, [&](const Instruction &I) {
      for (Value *V : I.operands())
        if (auto *G = dyn_cast<GlobalVariable>(getUnderlyingObject(V)); G && isShared(G))
          Used.insert(G);
      return false;
    });
    uint64_t Total = 0;
    for (const GlobalVariable *G : Used)
      Total += paddedBytesOf(*G);
    SmallVector<GlobalVariable *, 8> BySize = Used.takeVector();
    sort(BySize, [](auto *X, auto *Y) {
      return std::pair(paddedBytesOf(*X), X->getName()) >
             std::pair(paddedBytesOf(*Y), Y->getName());
    });
    for (GlobalVariable *G : BySize)
      if (Total > MostStaticBytes && marks::SharedShadow.isOn(*G) && !isDynamicShared(*G)) {
        Total -= paddedBytesOf(*G);
        moveToPool(*G);
      }
  }
}

void placeLargeShadows(Function &F) {
  DenseMap<Value *, Value *> Addresses;
  for (CallBase *Call : callsIn(F, [](CallBase &Call) { return calledSymbol(Call) == SlotName; })) {
    if (!isKernel(F))
      return reportLate(*Call,
                        "the shadow of a shared array does not fit beside it, and is used in a "
                        "function that can't be inlined into its kernel",
                        "pass the array to that function, or make it dynamic shared memory");
    auto &Pool = *cast<GlobalVariable>(Call->getArgOperand(0));
    Value *&Address = Addresses[&Pool];
    if (!Address) {
      IRBuilder<> B(&*F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
      Value *Users = B.CreateAddrSpaceCast(&Pool, B.getPtrTy());
      Value *Slot =
          callRoutine(B, "kinase_block_claim", B.getInt32Ty(), {Users, B.getInt32(Slots)});
      Address = B.CreateGEP(Pool.getValueType(), Users, {B.getInt32(0), B.getInt32(1), Slot});
      for (ReturnInst *Return : terminatorsOf<ReturnInst>(F)) {
        B.SetInsertPoint(Return);
        callRoutine(B, "kinase_block_release", B.getVoidTy(), {Users, Slot});
      }
    }
    eraseCall(*Call, Address);
  }
}

} // namespace kinase::nvptx
