// What a request returns, and what it and the code around it say of the derivative that it needs.
#include "Requests/Request.h"

#include "Analysis/DeclaredTypes.h"
#include "Analysis/Escapes.h"
#include "Differentiate/Context.h"
#include "Library/Fftw/Fftw.h"
#include "NormalForm/PrivateCopy.h"
#include "Requests/UnneededOutputs.h"
#include "Rules/LibraryFunctions.h"
#include "Support/EnzymeFlags.h"
#include "Support/Functions.h"
#include "Support/Linking.h"
#include "Support/Marks.h"
#include "Support/Worklist.h"

#include "llvm/Analysis/MemoryBuiltins.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

using Parameter = Request::Parameter;

Type *Request::resultType() const {
  Type *InMemory = typeReturnedInMemory(Target->getAttributes());
  return InMemory ? InMemory : Target->getReturnType();
}

Type *Request::declaredType() const {
  Type *InMemory = typeReturnedInMemory(Call->getAttributes());
  return InMemory ? InMemory : Call->getType();
}

bool Request::returnsTangent() const {
  Type *Ty = resultType();
  if (ConstantResult || Ty->isVoidTy() || Kind == EntryPoint::Batch)
    return false;
  if (Kind == EntryPoint::AugmentedPrimal)
    return WantsResult && Ty->isPointerTy();
  // Only a word that is a whole struct may hold floats.
  return M == Mode::Forward &&
         (!Ty->isIntegerTy() ||
          (Ty->isIntegerTy(64) && !Target->hasRetAttribute(Attribute::NoUndef)));
}

Record Request::returned() const {
  Record R(Target->getDataLayout());
  auto Append = [&](Type *Ty, unsigned Count) {
    while (Count--)
      R.append(Ty);
  };
  LLVMContext &Context = Target->getContext();
  if (returnsTape() && Tape.Bytes)
    R.append(
        ArrayType::get(Type::getInt8Ty(Context), cast<ConstantInt>(Tape.Bytes)->getZExtValue()));
  else if (returnsTape())
    R.append(PointerType::getUnqual(Context));
  if (returnsPrimal())
    Append(resultType(), Kind == EntryPoint::Batch ? Width : 1);
  if (returnsTangent())
    Append(resultType(), Width);
  for (const Parameter &P : Parameters)
    if (P.K == Parameter::Returned && Kind != EntryPoint::AugmentedPrimal)
      Append(P.InMemory ? P.InMemory : P.Ty, Width);
  return R;
}

/// Declares all elements of an array alike, so that requests on different ones share a derivative.
static Declaration declareAround(int64_t Offset, uint64_t Stride, Type *Ty, const DataLayout &DL) {
  int64_t Period =
      Ty->isArrayTy() && !Stride ? DL.getTypeAllocSize(Ty->getArrayElementType()) : Stride;
  if (Period == 0 || Offset < Period)
    return {-Offset, Stride, Ty};
  return {-(Offset % Period), Stride ? Stride : DL.getTypeAllocSize(Ty), Ty};
}

/// Adds what the caller's declarations and accesses show of the memory around a pointer.
static void addCallersTypes(Value *Pointer, const DataLayout &DL,
                            SmallVectorImpl<Declaration> &Types, unsigned Depth = 3) {
  APInt Offset(DL.getIndexTypeSizeInBits(Pointer->getType()), 0);
  Value *Base = lookThroughCopies(Pointer)->stripAndAccumulateConstantOffsets(DL, Offset, true);
  Base = lookThroughCopies(Base);
  auto Add = [&](uint64_t Stride, Type *Ty) {
    if (!Ty->isSized())
      return;
    if (Declaration D = declareAround(Offset.getSExtValue(), Stride, Ty, DL);
        !is_contained(Types, D))
      Types.push_back(D);
  };
  if (auto *Local = dyn_cast<AllocaInst>(Base)) {
    Type *Ty = Local->getAllocatedType();
    return Add(Local->isArrayAllocation() ? DL.getTypeAllocSize(Ty).getFixedValue() : 0, Ty);
  }
  if (auto *Global = dyn_cast<GlobalVariable>(Base)) {
    if (!Global->getValueType()->isStructTy() || isTrustworthy(Global->getValueType()))
      Add(0, Global->getValueType());
    return;
  }
  auto *Given = dyn_cast<Argument>(Base);
  if (Given && Depth && Offset.isZero() && Given->getParent()->hasOneUse())
    if (auto *Call = dyn_cast<CallBase>(Given->getParent()->user_back());
        Call && Call->getCalledFunction() == Given->getParent())
      addCallersTypes(Call->getArgOperand(Given->getArgNo()), DL, Types, Depth - 1);
  // Each of thousands of requests on one pointer would otherwise look at the operands of all.
  size_t UsesLeft = 500;
  SmallVector<Value *> Names = {Base};
  for (size_t Next = 0; Next < Names.size() && !isa<Constant>(Base); Next++)
    for (User *U : Names[Next]->users()) {
      if (!Types.empty() && --UsesLeft == 0)
        return;
      auto *Local = isa<StoreInst>(U) ? dyn_cast<AllocaInst>(U->getOperand(1)) : nullptr;
      if (Local && onlyAssignmentOf(*Local) == U)
        copy_if(Local->users(), std::back_inserter(Names), IsaPred<LoadInst>);
      auto *Element = dyn_cast<GetElementPtrInst>(U);
      if (Element && !Element->getSourceElementType()->isIntegerTy(8))
        Add(DL.getTypeAllocSize(Element->getSourceElementType()), Element->getSourceElementType());
    }
}

/// The bytes that a pointer to a place in a `Ty` stands for: the rest of an array, or one member.
/// Zero where that is open, as at the start of a struct.
static uint64_t extentAt(Type *Ty, uint64_t Offset, const DataLayout &DL) {
  auto *Struct = dyn_cast<StructType>(Ty);
  if (!Struct)
    return DL.getTypeAllocSize(Ty) - Offset;
  if (Offset == 0 && Struct->getNumElements() > 1)
    return 0;
  const StructLayout &Members = *DL.getStructLayout(Struct);
  unsigned Index = Members.getElementContainingOffset(Offset);
  return extentAt(Struct->getElementType(Index), Offset - Members.getElementOffset(Index), DL);
}

/// Whether the function takes a parameter for a whole `Ty`, and not for its first member.
static bool isUsedAs(const Value *Pointer, Type *Ty, const DataLayout &DL) {
  const auto *Own = dyn_cast_or_null<Argument>(Pointer);
  return Own && (Own->getDereferenceableBytes() == DL.getTypeAllocSize(Ty) ||
                 any_of(Own->users(), [&](const User *U) {
                   return isa<GetElementPtrInst>(U) &&
                          cast<GetElementPtrInst>(U)->getSourceElementType() == Ty;
                 }));
}

/// Notes the global that an active pointer leads into, if it is known how far its shadows reach.
static void findGlobal(const Request::Parameter &P, const Value *Received, const DataLayout &DL,
                       Config::Parameter &Known) {
  int64_t Offset = 0;
  Value *Primal = lookThroughCopies(P.Primals[0]);
  auto *Global = dyn_cast<GlobalVariable>(GetPointerBaseWithConstantOffset(Primal, Offset, DL));
  if (!Global || Global->isConstant() || !Global->getValueType()->isSized() || Offset < 0)
    return;
  uint64_t Size = DL.getTypeAllocSize(Global->getValueType());
  uint64_t Bytes = static_cast<uint64_t>(Offset) < Size ? Size - Offset : 0;
  for (Value *Shadow : P.Shadows) {
    uint64_t Covered = 0;
    Value *Source = lookThroughCopies(Shadow);
    if (isa<ConstantPointerNull>(Source) || Source == Primal)
      return;
    if (Bytes && !getObjectSize(Source, Covered, DL, nullptr))
      Covered = Offset == 0 && isUsedAs(Received, Global->getValueType(), DL)
                    ? Size
                    : extentAt(Global->getValueType(), Offset, DL);
    Bytes = std::min(Bytes, Covered);
  }
  Known.Global = Bytes ? Global : nullptr;
  Known.Offset = Offset;
  Known.Bytes = Bytes;
}

/// Whether the pointer leads to a variable or a new block of this file's, which has not been given
/// to code without a body on the way. False is the safe answer.
static bool isOwnMemory(Value *Pointer, const Function &Subject, unsigned CallersLeft = 4) {
  Value *Object = getUnderlyingObject(lookThroughCopies(Pointer));
  if (isHandedOut(*Object, Subject))
    return false;
  if (auto *Parameter = dyn_cast<Argument>(Object)) {
    Function &F = *Parameter->getParent();
    return CallersLeft && F.hasLocalLinkage() && all_of(F.uses(), [&](Use &U) {
             auto *Call = dyn_cast<CallBase>(U.getUser());
             return Call && Call->isCallee(&U) && Parameter->getArgNo() < Call->arg_size() &&
                    isOwnMemory(Call->getArgOperand(Parameter->getArgNo()), Subject,
                                CallersLeft - 1);
           });
  }
  if (auto *Call = dyn_cast<CallBase>(Object)) {
    const LibraryFunction *Known = findLibraryFunction(*Call);
    return Known && Known->allocates();
  }
  return isa<AllocaInst>(Object) ||
         (isa<GlobalVariable>(Object) && cast<GlobalVariable>(Object)->hasLocalLinkage());
}

bool mayBeNested(const CallBase &Request) {
  Worklist<const Value *> Callers(Request.getFunction());
  bool Escapes = false;
  for (const Value *Caller : Callers)
    for (const Use &U : Caller->uses()) {
      const User *By = U.getUser();
      if (isRequest(*By))
        return true;
      if (isa<GlobalAlias>(By))
        Callers.insert(By);
      else if (const auto *I = dyn_cast<Instruction>(By); I && !isPrivateCopy(*I->getFunction()))
        Callers.insert(I->getFunction());
      Escapes |= !isa<CallBase>(By) || !cast<CallBase>(By)->isCallee(&U);
    }
  auto CallsIndirectly = [](const Instruction &I) {
    return isa<CallBase>(I) && cast<CallBase>(I).isIndirectCall();
  };
  return Escapes && any_of(*Request.getModule(), [&](const Function &F) {
           return any_of(make_pointee_range(F.users()), isRequest) && reaches(F, CallsIndirectly);
         });
}

/// Whether another file may call the request, and differentiate that call when the two are linked.
static bool mayBeNestedByLinker(const CallBase &Request) {
  Worklist<const Function *> Callers(Request.getFunction());
  for (const Function *Caller : Callers) {
    if (!awaitsLinker(*Request.getModule()))
      return false;
    if (Caller->getName() != "main" && (!Caller->hasLocalLinkage() || Caller->hasAddressTaken()))
      return true;
    for (const User *U : Caller->users())
      if (const auto *Call = dyn_cast<CallBase>(U))
        Callers.insert(Call->getFunction());
  }
  return false;
}

/// Whether an exception may leave the request. Only a mangled name tells C++ from Fortran.
static bool isInCxx(const CallBase &Request) {
  return !Request.doesNotThrow() &&
         (isa<InvokeInst>(Request) || !Request.getFunction()->doesNotThrow()) &&
         any_of(*Request.getModule(),
                [](const Function &F) { return F.getName().starts_with("_Z"); });
}

static bool isActive(const Parameter &P, const Request &R) {
  if (P.K == Parameter::Constant)
    return false;
  // The shadows that a tape is used with are not known when its code is made.
  if (P.isResult() || P.Shadows.empty() || usesTape(R.Kind))
    return true;
  // In reverse mode a float's shadow has nowhere to leave its gradient.
  if (P.Ty->isFPOrFPVectorTy())
    return R.M == Mode::Forward || P.addsGradientToMemory();
  return !P.Ty->isPointerTy() || any_of(P.Shadows, [&](Value *Shadow) {
    return !isa<ConstantPointerNull>(Shadow) &&
           lookThroughCopies(P.Primals[0]) != lookThroughCopies(Shadow);
  });
}

Config Request::configure(ModuleContext &Context) const {
  Function &Normal = Context.normalFormOf(*Target);
  Config Q = {&Context, M, {}, !ConstantResult};
  Q.NeedsResult = WantsResult || (returnsTangent() && !resultType()->isFPOrFPVectorTy());
  Q.StrongZero = StrongZero || flags::StrongZero;
  Q.Traces = Traces;
  Q.Width = Width;
  Q.Split = usesTape(Kind);
  Q.Nested = mayBeNested(*Call);
  if (Kind == EntryPoint::Reverse && Width == 1 && !Q.Nested && !Context.Machine->isGpu() &&
      (Budget || !mayBeNestedByLinker(*Call))) {
    Q.Budget = Budget ? BudgetKind::Given : BudgetKind::Usual;
    Q.MayThrow = isInCxx(*Call);
  }
  // Requests that differ in this share no derivative, and only plans have any use for it.
  Q.OwnsMemory = executesPlans(Context.M);
  Q.Request = Call;
  Q.Warns = !marks::GuessedRequest.isOn(*Call);
  Values Received = receivedLeaves(Normal);
  for (const Parameter &P : Parameters) {
    Config::Parameter &Known = Q.Parameters.emplace_back();
    Known.Active = isActive(P, *this);
    Known.Unneeded = P.K == Parameter::Unneeded && mayStayUnwritten(P, *Call);
    if (Q.OwnsMemory && P.K != Parameter::Constant && P.Ty->isPointerTy() && !P.isResult())
      Q.OwnsMemory = isOwnMemory(P.Primals[0], *Target);
    if (P.InMemory) {
      Known.Types.push_back({0, 0, P.InMemory});
    } else if (P.Ty->isPointerTy() && Known.Active) {
      findGlobal(P, Received[Q.Parameters.size() - 1], Normal.getDataLayout(), Known);
      Known.HandedOut = isHandedOut(*lookThroughCopies(P.Primals[0]), Normal);
      for (Value *Pointer : {P.Primals[0], P.Shadows[0]})
        addCallersTypes(Pointer, Normal.getDataLayout(), Known.Types);
    }
  }
  Context.Machine->configure(Q, Normal, *Call, *Target);
  return Q;
}

} // namespace kinase
