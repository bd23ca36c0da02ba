#include "NormalForm/PrivateCopy.h"

#include "Core/Intrinsics.h"
#include "Lowering/VariableArguments.h"
#include "NormalForm/TypeTags.h"
#include "Rules/KokkosRoutines.h"
#include "Support/Calls.h"
#include "Support/Compat.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/AttributeMask.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/TargetParser/Triple.h"

using namespace llvm;

namespace kinase {

bool isPrivateCopy(const Function &F) { return marks::PrivateCopy.isOn(F); }

StringRef originalSymbol(const Function &F) {
  return marks::PrivateCopy.get(F).value_or(F.getName());
}

bool isForwardingCall(const CallBase &Call) {
  const Function *Callee = Call.getCalledFunction();
  return Callee && Callee->isDeclaration() &&
         originalSymbol(*Call.getCaller()) == Callee->getName();
}

bool canCopy(const Function &F) {
  const Triple &Target = tripleOf(*F.getParent());
  if (F.isVarArg() && (Target.getArch() != Triple::x86_64 || Target.isOSWindows()))
    return false;
  return none_of(F, [](const BasicBlock &Block) { return Block.hasAddressTaken(); }) &&
         none_of(F.args(), [](const Argument &A) { return A.hasInAllocaAttr(); });
}

void forwardTo(Function &Callee, Function &Caller) {
  IRBuilder<> B(BasicBlock::Create(Caller.getContext(), "", &Caller));
  CallInst *Call = B.CreateCall(&Callee, Values(make_pointer_range(Caller.args())));
  Call->setAttributes(Callee.getAttributes().removeFnAttributes(Callee.getContext()));
  Call->setCallingConv(Callee.getCallingConv());
  createReturn(B, unpack(B, Call));
}

static void copyValueParameters(const Function &Source, Function &Copy) {
  IRBuilder<> B(&*Copy.getEntryBlock().begin());
  for (auto [Old, New] : zip(Source.args(), Copy.args())) {
    if (Old.hasNoAliasAttr())
      New.addAttr(Attribute::NoAlias);
    // These let loads from a reference out of loops.
    for (Attribute::AttrKind Kind :
         {Attribute::Dereferenceable, Attribute::Alignment, Attribute::NoUndef})
      if (Old.getType()->isPointerTy() && Old.getDereferenceableBytes() && Old.hasAttribute(Kind))
        New.addAttr(Old.getAttribute(Kind));
    if (Type *Ty = Old.getParamByValType()) {
      AllocaInst *Local = createLocal(B, Ty);
      Local->setAlignment(std::max(Local->getAlign(), Old.getParamAlign().valueOrOne()));
      New.replaceAllUsesWith(Local);
      B.CreateMemCpy(Local, Local->getAlign(), &New, MaybeAlign(),
                     Copy.getDataLayout().getTypeAllocSize(Ty));
    }
  }
}

CallBase &redirectToCopy(CallBase &Call, Function &Copy) {
  Values Arguments(Call.arg_begin(), Call.arg_begin() + Call.getFunctionType()->getNumParams());
  if (Call.getFunctionType()->isVarArg())
    Arguments.push_back(packVariableArguments(Call));
  AttributeSet Attributes = Call.getAttributes().getFnAttrs();
  CallBase &New = replaceCall(Call, &Copy, Arguments);
  for (Attribute A : Attributes)
    if (A.isStringAttribute() || A.getKindAsEnum() == Attribute::NoUnwind)
      New.addFnAttr(A);
  return New;
}

/// Removes what would be false of a derivative, or would make its masks and activity tests poison.
static void dropPromises(Function &Copy) {
  for (Instruction &I : make_early_inc_range(instructions(Copy))) {
    I.dropDbgRecords();
    I.setMetadata(LLVMContext::MD_DIAssignID, nullptr);
    I.setMetadata(LLVMContext::MD_invariant_load, nullptr);
    if (isa<FPMathOperator>(I)) {
      I.setHasNoNaNs(false);
      I.setHasNoInfs(false);
    }
    if (auto *Call = dyn_cast<CallInst>(&I)) {
      Call->setTailCall(false);
      AttributeMask Classes;
      Classes.addAttribute(Attribute::NoFPClass);
      Call->removeRetAttrs(Classes);
      for (unsigned Index = 0; Index < Call->arg_size(); Index++)
        Call->removeParamAttrs(Index, Classes);
    }
    if (I.isLifetimeStartOrEnd())
      I.eraseFromParent();
  }
}

/// Keeps the optimiser from carrying a derivative past a store to an inactive global.
static void detachStoresToInactiveGlobals(Function &Copy, const Registry &Registered) {
  for (Instruction &I : instructions(Copy))
    if (auto *Store = dyn_cast<StoreInst>(&I)) {
      const Value *Object = getUnderlyingObject(Store->getPointerOperand());
      IRBuilder<> B(Store);
      if (Store->getValueOperand()->getType()->isFPOrFPVectorTy() &&
          Registered.InactiveGlobals.contains(dyn_cast<GlobalVariable>(Object)))
        Store->setOperand(0, createDetach(B, Store->getValueOperand()));
    }
}

/// The union in a `std::optional` has only one member with any bytes.
static bool hasAlternatives(const Type *Ty) {
  return isUnion(Ty) && !Ty->getStructName().contains("_Optional_payload") && !kokkos::isOwner(*Ty);
}

static bool hasUnionMember(const Type *Ty) {
  return Ty->isAggregateType() && any_of(Ty->subtypes(), [](const Type *Member) {
           return hasAlternatives(Member) || hasUnionMember(Member);
         });
}

/// In a register, a tagged union would be cut up, packed and stepped along as if it always held an
/// integer. In memory each member keeps its type.
static void pinTaggedUnions(Function &Copy) {
  IRBuilder<> B(Copy.getContext());
  for (Instruction &I : Copy.getEntryBlock())
    if (auto *Local = dyn_cast<AllocaInst>(&I);
        Local && hasUnionMember(Local->getAllocatedType())) {
      B.SetInsertPoint(Copy.getEntryBlock().getTerminator());
      createPin(B, *Local);
    }
}

Function &duplicate(Function &F, ValueToValueMapTy &Map) {
  Function &Copy = createCopyLike(F, F.getFunctionType());
  Copy.setAttributes(F.getAttributes());
  copyBody(F, Copy, Map);
  return Copy;
}

Function &createPrivateCopy(Function &Source, const Registry &Registered, bool Pristine) {
  SmallVector<Type *> Parameters(Source.getFunctionType()->params());
  if (Source.isVarArg())
    Parameters.push_back(PointerType::getUnqual(Source.getContext()));
  auto *Ty = FunctionType::get(Source.getReturnType(), Parameters, false);
  Function &Copy = createCopyLike(Source, Ty);
  if (Source.doesNotReturn())
    Copy.setDoesNotReturn();
  if (Source.isDeclaration()) {
    forwardTo(Source, Copy);
  } else {
    ValueToValueMapTy Map;
    copyBody(Source, Copy, Map);
  }
  addNameOnlyLocations(Copy);
  dropPromises(Copy);
  bool FromFrontEnd = sourceSymbol(Source) == Source.getName();
  if (FromFrontEnd && (Pristine || Source.hasOptNone()))
    tagNonFloatAccesses(Copy);
  untagHalves(Copy);
  copyValueParameters(Source, Copy);
  if (FromFrontEnd)
    pinTaggedUnions(Copy);
  if (Source.isVarArg())
    lowerArgumentLists(Source, Copy);
  detachStoresToInactiveGlobals(Copy, Registered);
  return Copy;
}

SmallVector<Function *> duplicateWithCallees(Function &Root,
                                             function_ref<bool(const Function &)> Wanted) {
  SmallVector<Function *> Copies;
  DenseMap<Function *, Function *> Replacements;
  auto ReplacementOf = [&](Function &F) {
    ValueToValueMapTy Unused;
    auto [Entry, IsNew] = Replacements.try_emplace(&F, &F);
    if (IsNew && (&F == &Root || (isPrivateCopy(F) && !F.isDeclaration() && Wanted(F))))
      Entry->second = Copies.emplace_back(&duplicate(F, Unused));
    return Entry->second;
  };
  ReplacementOf(Root);
  for (size_t Next = 0; Next < Copies.size(); Next++)
    for (Instruction &I : instructions(*Copies[Next]))
      if (auto *Call = dyn_cast<CallBase>(&I); Call && Call->getCalledFunction())
        Call->setCalledFunction(ReplacementOf(*Call->getCalledFunction()));
  return Copies;
}

} // namespace kinase
