#include "VectorMode/Rehearsal.h"

#include "Core/Intrinsics.h"
#include "NormalForm/ControlFlow.h"
#include "Rules/IROperations.h"
#include "Rules/LibraryFunctions.h"
#include "Rules/OpenMPRoutines.h"
#include "Rules/ThreadRoutines.h"
#include "Support/Functions.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace kinase {

namespace {
/// The functions that return `bool` give up where a write is out of sight.
class Rehearser {
public:
  Rehearser(const Registry &Registered, Mode M, StringRef IfItFrees)
      : Registered(Registered), M(M), IfItFrees(IfItFrees) {}
  Function *run(Function &Root);

private:
  Function &copyOf(Function &F);
  bool visit(Instruction &I);
  bool visitCall(CallBase &Call);
  bool visitLibraryCall(CallBase &Call, const LibraryFunction &Known);

  const Registry &Registered;
  Mode M;
  StringRef IfItFrees;
  MapVector<Function *, Function *> Copies;
};
} // namespace

static bool isLocal(const Value *Pointer) { return isa<AllocaInst>(getUnderlyingObject(Pointer)); }

static void saveBefore(Instruction &Write, Value *Start, Value *Bytes) {
  IRBuilder<> B(&Write);
  if (!isLocal(Start))
    callRoutine(B, "kinase_journal_save", B.getVoidTy(),
                {Start, B.CreateZExtOrTrunc(Bytes, B.getInt64Ty())});
}

Function &Rehearser::copyOf(Function &F) {
  Function *&Copy = Copies[&F];
  if (Copy)
    return *Copy;
  ValueToValueMapTy Map;
  Copy = CloneFunction(&F, Map);
  Copy->setName(F.getName() + ".rehearsal");
  Copy->setLinkage(GlobalValue::InternalLinkage);
  Copy->setComdat(nullptr);
  // The journal tells locals by their addresses, so they have to be on the real stack.
  for (Attribute::AttrKind Kind : {Attribute::Memory, Attribute::AlwaysInline,
                                   Attribute::SanitizeAddress, Attribute::SafeStack})
    Copy->removeFnAttr(Kind);
  Copy->addFnAttr(Attribute::NoInline);
  for (Argument &A : Copy->args())
    A.removeAttr(Attribute::WriteOnly);
  return *Copy;
}

bool Rehearser::visitLibraryCall(CallBase &Call, const LibraryFunction &Known) {
  IRBuilder<> B(&Call);
  if (Known.K == LibraryFunction::Release) {
    callRoutine(B, "kinase_journal_release", B.getVoidTy(),
                {Call.getArgOperand(Known.First), B.CreateGlobalString(IfItFrees)});
    return true;
  }
  // A static that has been rewound would not be initialised again.
  if (Known.K != LibraryFunction::Allocate)
    return Known.K == LibraryFunction::Observe && calledSymbol(Call) != "__cxa_guard_acquire";
  Value *Bytes = Call.getArgOperand(Known.First);
  if (Known.Second != LibraryFunction::None)
    Bytes = B.CreateMul(Bytes, Call.getArgOperand(Known.Second));
  setInsertPointAfter(B, Call);
  callRoutine(B, "kinase_journal_allocated", B.getVoidTy(), {&Call, Bytes});
  return true;
}

bool Rehearser::visitCall(CallBase &Call) {
  Function *Callee = Call.getCalledFunction();
  if (isPin(Call) || isAssumeLikeIntrinsic(&Call) ||
      Call.getIntrinsicID() == Intrinsic::stacksave ||
      Call.getIntrinsicID() == Intrinsic::stackrestore)
    return true;
  if (!Callee || isFork(Call) || isSpawn(Call))
    return false;
  if (findScalarRule(Call))
    return all_of(Call.args(),
                  [](const Value *V) { return !V->getType()->isPointerTy() || isLocal(V); });
  if (const LibraryFunction *Known = findLibraryFunction(Call))
    return visitLibraryCall(Call, *Known);
  if (const CallRule *Rule = Registered.ruleFor(Callee->getName(), M);
      Rule && Rule->knowsExtents(Call)) {
    IRBuilder<> B(&Call);
    Effects Stated = Rule->effectsOf(Call).value_or(Effects());
    for (auto [Does, Extent] : zip(Stated.Operands, Rule->emitExtents(B, Call)))
      if (Does.Writes)
        saveBefore(Call, Extent.Start, Extent.Bytes);
    return true;
  }
  if (Callee->isDeclaration() || Callee->isInterposable())
    return false;
  Call.setCalledFunction(&copyOf(*Callee));
  Call.removeFnAttr(Attribute::Memory);
  Call.removeFnAttr(Attribute::AlwaysInline);
  return true;
}

bool Rehearser::visit(Instruction &I) {
  if (!I.mayWriteToMemory() || isa<LoadInst, FenceInst>(I))
    return true;
  if (auto *Bulk = dyn_cast<MemIntrinsic>(&I)) {
    saveBefore(I, Bulk->getRawDest(), Bulk->getLength());
    return true;
  }
  if (auto *Call = dyn_cast<CallBase>(&I))
    return visitCall(*Call);
  if (!isa<StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(I))
    return false;
  bool IsStore = isa<StoreInst>(I);
  uint64_t Bytes = I.getDataLayout().getTypeStoreSize(I.getOperand(!IsStore)->getType());
  saveBefore(I, I.getOperand(IsStore), ConstantInt::get(Type::getInt64Ty(I.getContext()), Bytes));
  return true;
}

Function *Rehearser::run(Function &Root) {
  Function &Rehearsal = copyOf(Root);
  for (size_t Next = 0; Next < Copies.size(); Next++) {
    Function &F = *Copies.begin()[Next].second;
    // What follows a failed assertion or a throw is not run again.
    BlockSet Live = findLiveBlocks(F);
    for (Instruction *I : SmallVector<Instruction *>(make_pointer_range(instructions(F))))
      if (Live.contains(I->getParent()) && !visit(*I))
        return nullptr;
    locateCalls(F);
  }
  return &Rehearsal;
}

Function *createRehearsal(Function &F, const Registry &Registered, Mode M, StringRef IfItFrees) {
  return F.isDeclaration() ? nullptr : Rehearser(Registered, M, IfItFrees).run(F);
}

Value *rehearse(IRBuilderBase &B, Function &Rehearsal, ArrayRef<Value *> Arguments, Value *Arena) {
  Value *Journal =
      callRoutine(B, "kinase_journal_open", B.getPtrTy(), {Arena, B.CreateStackSave()});
  CallInst *Call = B.CreateCall(&Rehearsal, Arguments);
  Call->setAttributes(Rehearsal.getAttributes().removeFnAttributes(B.getContext()));
  Call->setCallingConv(Rehearsal.getCallingConv());
  return Journal;
}

void refreshJournal(IRBuilderBase &B, Value *Journal) {
  callRoutine(B, "kinase_journal_refresh", B.getVoidTy(), Journal);
}

Function &createRewinding(Function &F) {
  SmallVector<Type *> Parameters(F.getFunctionType()->params());
  Parameters.push_back(PointerType::getUnqual(F.getContext()));
  Function &Rewinding =
      *createFunctionLike(F, FunctionType::get(F.getReturnType(), Parameters, false), ".again");
  IRBuilder<> B(BasicBlock::Create(F.getContext(), "", &Rewinding));
  Values Arguments(make_pointer_range(Rewinding.args()));
  callRoutine(B, "kinase_journal_rewind", B.getVoidTy(), Arguments.pop_back_val());
  createReturn(B, unpack(B, B.CreateCall(&F, Arguments)));
  return Rewinding;
}

} // namespace kinase
