#include "Target/LargeStack.h"

#include "Support/Calls.h"
#include "Support/Functions.h"
#include "Support/Linking.h"

#include "llvm/IR/InstIterator.h"

using namespace llvm;

namespace kinase {

using FunctionTest = function_ref<bool(const Function &)>;

/// The added functions and the tables that a function or a table names.
static SmallSetVector<const Constant *, 8> namedBy(const Constant &C, FunctionTest IsAdded) {
  SmallSetVector<const Constant *, 8> Named;
  auto AddOperands = [&](const User &U) {
    for (const Value *V : U.operand_values()) {
      const auto *Table = dyn_cast<GlobalVariable>(V);
      if (isa<Function>(V) ? IsAdded(*cast<Function>(V))
                           : isa<ConstantStruct>(V) || (Table && Table->hasPrivateLinkage()))
        Named.insert(cast<Constant>(V));
    }
  };
  if (const auto *F = dyn_cast<Function>(&C))
    for_each(instructions(*F), AddOperands);
  else
    AddOperands(C);
  return Named;
}

static uint64_t bytesOfLocals(const Function &F, uint64_t IfUnknown) {
  uint64_t Sum = 0;
  for (const Instruction &I : instructions(F))
    if (const auto *Local = dyn_cast<AllocaInst>(&I))
      Sum += Local->isStaticAlloca()
                 ? Local->getAllocationSize(F.getDataLayout())->getKnownMinValue()
                 : IfUnknown;
  return Sum;
}

static bool mayNeedLargeStack(const Function &Entry, FunctionTest IsAdded) {
  constexpr uint64_t Large = 1 << 17;
  uint64_t Bytes = 0;
  DenseMap<const Constant *, unsigned> Callers;
  Worklist<const Constant *> Reached(&Entry);
  for (const Constant *C : Reached) {
    Bytes += isa<Function>(C) ? bytesOfLocals(*cast<Function>(C), Large) : 0;
    for (const Constant *Next : namedBy(*C, IsAdded)) {
      Callers[Next]++;
      Reached.insert(Next);
    }
  }
  if (Bytes >= Large || Callers.contains(&Entry))
    return true;
  // A topological order leaves out all that a recursion leads to.
  Worklist<const Constant *> Ordered(&Entry);
  for (const Constant *C : Ordered)
    for (const Constant *Next : namedBy(*C, IsAdded))
      if (--Callers[Next] == 0)
        Ordered.insert(Next);
  return Ordered.size() < Reached.size();
}

/// A local of the right size, which may wrap around, takes the stack pointer to the other stack.
static Function &wrap(Function &F) {
  Function &Wrapper = *createFunctionLike(F, F.getFunctionType(), ".stack");
  AttributeList Own = F.getAttributes();
  Wrapper.setAttributes(
      Own.removeFnAttributes(F.getContext())
          .addFnAttributes(F.getContext(), {F.getContext(), Wrapper.getAttributes().getFnAttrs()}));
  Wrapper.setCallingConv(F.getCallingConv());
  Wrapper.removeFnAttr("probe-stack");
  if (F.doesNotThrow())
    Wrapper.setDoesNotThrow();
  for (Function *Each : {&Wrapper, &F}) {
    Each->removeFnAttr(Attribute::AlwaysInline);
    Each->addFnAttr(Attribute::NoInline);
  }
  IRBuilder<> B(BasicBlock::Create(F.getContext(), "", &Wrapper));
  Value *Lent = B.CreateAlloca(B.getPtrTy());
  Value *Home = B.CreateStackSave();
  Value *Gap =
      B.CreateAlloca(B.getInt8Ty(), callRoutine(B, "kinase_stack_borrow", B.getInt64Ty(), Lent));
  CallInst *Call = B.CreateCall(&F, Values(make_pointer_range(Wrapper.args())));
  Call->setAttributes(Own.removeFnAttributes(F.getContext()));
  Call->setCallingConv(F.getCallingConv());
  callRoutine(B, "kinase_stack_keep", B.getVoidTy(), Gap);
  // Another thread may borrow the stack at once, and a signal would still be handled on it.
  B.CreateStackRestore(Home);
  callRoutine(B, "kinase_stack_return", B.getVoidTy(), Lent);
  B.CreateRet(Call->getType()->isVoidTy() ? nullptr : Call);
  return Wrapper;
}

void moveToLargeStacks(Module &M, FunctionTest IsAdded) {
  // A sanitizer has to know where the stack is.
  if (isSanitized(M))
    return;
  auto Enters = [&](const Use &U) {
    const auto *Call = dyn_cast<CallBase>(U.getUser());
    return Call && (!Call->isCallee(&U) || !IsAdded(*Call->getFunction()));
  };
  SmallVector<Function *> Entries;
  for (Function &F : M)
    if (IsAdded(F) && !F.isVarArg() && any_of(F.uses(), Enters) && mayNeedLargeStack(F, IsAdded))
      Entries.push_back(&F);
  for (Function *F : Entries) {
    SmallVector<Use *> Uses(make_pointer_range(F->uses()));
    erase_if(Uses, [&](const Use *U) { return !Enters(*U); });
    Function &Wrapper = wrap(*F);
    for (Use *U : Uses)
      U->set(&Wrapper);
  }
}

} // namespace kinase
