#include "Support/Functions.h"

#include "Support/Marks.h"
#include "Support/Worklist.h"

#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace kinase {

static constexpr StringLiteral NameOnlyProducer = "kinase";

StringRef sourceSymbol(const Function &F) { return marks::Source.get(F).value_or(F.getName()); }

static bool carriesOver(Attribute A) {
  if (A.isStringAttribute())
    return !A.getKindAsString().starts_with("kinase-") &&
           A.getKindAsString() != marks::Inactive.Name &&
           (!A.getKindAsString().ends_with("-fp-math") || A.getKindAsString().contains("denormal"));
  return is_contained({Attribute::UWTable, Attribute::MustProgress, Attribute::SanitizeAddress,
                       Attribute::SanitizeThread, Attribute::SanitizeMemory, Attribute::Convergent,
                       Attribute::StackProtect, Attribute::StackProtectStrong,
                       Attribute::StackProtectReq, Attribute::NullPointerIsValid,
                       Attribute::OptimizeForSize, Attribute::NoRedZone, Attribute::StrictFP},
                      A.getKindAsEnum());
}

Function *createFunctionLike(const Function &Source, FunctionType *Ty, const Twine &Suffix) {
  Function *F = Function::Create(Ty, GlobalValue::InternalLinkage, sourceSymbol(Source) + Suffix,
                                 const_cast<Module *>(Source.getParent()));
  for (Attribute A : Source.getAttributes().getFnAttrs())
    if (carriesOver(A))
      F->addFnAttr(A);
  marks::Source.set(*F, sourceSymbol(Source));
  if (marks::OutOfLine.isOn(Source))
    keepOutOfLine(*F);
  return F;
}

Function &createCopyLike(const Function &Source, FunctionType *Ty) {
  Function &Copy = *createFunctionLike(Source, Ty, ".normal");
  marks::PrivateCopy.set(Copy, Source.getName());
  if (Source.doesNotThrow())
    Copy.setDoesNotThrow();
  return Copy;
}

void keepOutOfLine(Function &F) {
  marks::OutOfLine.set(F);
  F.addFnAttr(Attribute::NoInline);
}

void copyBody(const Function &Source, Function &F, ValueToValueMapTy &Map) {
  for (auto [Old, New] : zip(Source.args(), F.args()))
    Map.insert({&Old, &New});
  AttributeList Attributes = F.getAttributes();
  SmallVector<ReturnInst *, 4> Returns;
  CloneFunctionInto(&F, &Source, Map, CloneFunctionChangeType::LocalChangesOnly, Returns);
  F.setAttributes(Attributes);
  F.setCallingConv(CallingConv::C);
  F.setVisibility(GlobalValue::DefaultVisibility);
  F.setDLLStorageClass(GlobalValue::DefaultStorageClass);
  F.setLinkage(GlobalValue::InternalLinkage);
  DISubprogram *Scope = F.getSubprogram();
  F.clearMetadata();
  F.setSubprogram(Scope);
  if (Scope)
    Scope->replaceRetainedNodes(MDTuple::get(F.getContext(), {}));
}

void giveOwnScope(Function &F, const Function &Source) {
  if (!Source.getSubprogram())
    return;
  DISubprogram *Scope = MDNode::replaceWithDistinct(Source.getSubprogram()->clone());
  Scope->replaceRetainedNodes(MDTuple::get(F.getContext(), {}));
  F.setSubprogram(Scope);
  DenseMap<const MDNode *, MDNode *> Cache;
  for (Instruction &I : instructions(F))
    if (I.getDebugLoc())
      I.setDebugLoc(
          DebugLoc::replaceInlinedAtSubprogram(I.getDebugLoc(), *Scope, F.getContext(), Cache));
}

void addNameOnlyLocations(Function &F) {
  if (F.getSubprogram())
    return;
  LLVMContext &Context = F.getContext();
  DIFile *File = DIFile::get(Context, "<unknown>", "");
  auto *Unit = DICompileUnit::getDistinct(
      Context, DISourceLanguageName(dwarf::DW_LANG_C), File, NameOnlyProducer, true, "", 0, "",
      DICompileUnit::NoDebug, nullptr, nullptr, nullptr, nullptr, nullptr, 0, false, false,
      DICompileUnit::DebugNameTableKind::None, false, "", "");
  auto *Scope =
      DISubprogram::getDistinct(Context, File, sourceSymbol(F), "", File, 0, nullptr, 0, nullptr, 0,
                                0, DINode::FlagZero, DISubprogram::SPFlagDefinition, Unit);
  F.setSubprogram(Scope);
  DebugLoc Loc = DILocation::get(Context, 0, 0, Scope);
  for (Instruction &I : instructions(F))
    I.setDebugLoc(Loc);
}

static bool isNameOnly(const DISubprogram *Scope) {
  return Scope->getUnit() && Scope->getUnit()->getProducer() == NameOnlyProducer;
}

void stripNameOnlyLocations(Function &F) {
  if (!F.getSubprogram() || isNameOnly(F.getSubprogram())) {
    stripDebugInfo(F);
    return;
  }
  auto RealPart = [](DILocation *Loc) {
    DILocation *Real = Loc;
    for (; Loc; Loc = Loc->getInlinedAt())
      if (isNameOnly(Loc->getScope()->getSubprogram()))
        Real = Loc->getInlinedAt();
    return Real;
  };
  for (Instruction &I : instructions(F)) {
    I.setDebugLoc(RealPart(I.getDebugLoc()));
    updateLoopMetadataDebugLocations(I, [&](Metadata *Operand) -> Metadata * {
      return isa<DILocation>(Operand) ? RealPart(cast<DILocation>(Operand)) : Operand;
    });
  }
}

void locateCalls(Function &F) {
  if (DISubprogram *Scope = F.getSubprogram())
    for (Instruction &I : instructions(F))
      if (isa<CallBase>(I) && !I.getDebugLoc())
        I.setDebugLoc(DILocation::get(F.getContext(), 0, 0, Scope));
}

void wrapUses(Value &V, function_ref<Value *(IRBuilderBase &)> Wrap) {
  SmallVector<Use *> Uses(make_pointer_range(V.uses()));
  IRBuilder<> B(V.getContext());
  setInsertPointAfter(B, V);
  Value *Result = Wrap(B);
  for (Use *U : Uses)
    U->set(Result);
}

BasicBlock *definingBlock(Value &V) {
  if (auto *Parameter = dyn_cast<Argument>(&V))
    return &Parameter->getParent()->getEntryBlock();
  if (auto *Invoke = dyn_cast<InvokeInst>(&V))
    return Invoke->getNormalDest();
  return cast<Instruction>(V).getParent();
}

void setInsertPointAfter(IRBuilderBase &B, Value &V) {
  BasicBlock *Block = definingBlock(V);
  auto *I = dyn_cast<Instruction>(&V);
  bool AtStart = !I || isa<PHINode, InvokeInst>(I);
  B.SetInsertPoint(Block, AtStart ? Block->getFirstInsertionPt() : std::next(I->getIterator()));
  B.SetCurrentDebugLocation(I ? I->getDebugLoc() : DebugLoc());
}

AllocaInst *createLocal(IRBuilderBase &B, Type *Ty, const Twine &Name) {
  BasicBlock &Entry = B.GetInsertBlock()->getParent()->getEntryBlock();
  return IRBuilder<>(&Entry, Entry.begin()).CreateAlloca(Ty, nullptr, Name);
}

AllocaInst *storeInLocal(IRBuilderBase &B, Value *V) {
  AllocaInst *Local = createLocal(B, V->getType());
  B.CreateStore(V, Local);
  return Local;
}

CallBase *createCallInPlaceOf(CallBase &Old, FunctionCallee Callee, ArrayRef<Value *> Arguments) {
  IRBuilder<> B(&Old);
  if (auto *Invoke = dyn_cast<InvokeInst>(&Old))
    return B.CreateInvoke(Callee, Invoke->getNormalDest(), Invoke->getUnwindDest(), Arguments);
  return B.CreateCall(Callee, Arguments);
}

CallInst *dropUnwindEdge(CallBase &Call) {
  auto *Invoke = dyn_cast<InvokeInst>(&Call);
  return Invoke ? changeToCall(Invoke) : cast<CallInst>(&Call);
}

bool reaches(const Function &F, function_ref<bool(const Instruction &)> Wanted,
             const Function *Except) {
  Worklist<const Function *> Reached(&F);
  for (const Function *Each : Reached)
    for (const Instruction &I : instructions(*Each)) {
      if (Wanted(I))
        return true;
      for (const Value *Operand : I.operands())
        if (const auto *Named = dyn_cast<Function>(Operand); Named && Named != Except)
          Reached.insert(Named);
    }
  return false;
}

bool mayWriteFloats(const Function &F) {
  return reaches(F, [](const Instruction &I) {
    return isa<MemIntrinsic>(I) ||
           (isa<StoreInst>(I) && I.getOperand(0)->getType()->isFPOrFPVectorTy());
  });
}

} // namespace kinase
