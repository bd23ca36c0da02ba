#include "Requests/Hints.h"

#include "Core/Intrinsics.h"
#include "Requests/Replacement.h"
#include "Support/Calls.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"
#include "Support/Marks.h"
#include "Support/Records.h"

using namespace llvm;

namespace kinase {

static Error wrongType(const CallBase &Call, const Twine &Cure) {
  return refuse(inQuotes(*cast<Function>(Call.getCalledOperand())) +
                    " is declared or called with the wrong type",
                Cure);
}

static Error ignoreDerivatives(CallBase &Call) {
  IRBuilder<> B(&Call);
  Type *InMemory = typeReturnedInMemory(Call.getAttributes());
  SmallVector<Leaf, 2> Results = leavesOf(Call.getType());
  auto Fits = [](const Leaf &L, Value *V) {
    return L.Ty == V->getType() || (L.Ty->isFloatingPointTy() && V->getType()->isFloatingPointTy());
  };
  if (InMemory && Call.arg_size() == 2) {
    B.CreateMemCpy(Call.getArgOperand(0), Align(1), createDetach(B, Call.getArgOperand(1)),
                   Align(1), Call.getDataLayout().getTypeAllocSize(InMemory));
  } else if (!Results.empty() && Results.size() == Call.arg_size() &&
             std::equal(Results.begin(), Results.end(), Call.arg_begin(), Fits)) {
    Values Leaves;
    for (auto [L, V] : zip(Results, Call.args()))
      Leaves.push_back(createDetach(B, V->getType() == L.Ty ? V.get() : B.CreateFPCast(V, L.Ty)));
    Call.replaceAllUsesWith(pack(B, Call.getType(), Leaves));
  } else {
    return wrongType(Call, "let it return the type of its one argument");
  }
  return Error::success();
}

/// The analyses take an address that is computed from a struct as a declaration. This one is of
/// the struct's end, so that it does not fold away.
static Error declareType(CallBase &Call, Type *Element) {
  auto IsOf = [&](unsigned Index, Type::TypeID Kind) {
    return Call.getArgOperand(Index)->getType()->getTypeID() == Kind;
  };
  if (Call.arg_empty() || !IsOf(0, Type::PointerTyID) ||
      (Call.arg_size() > 1 && !IsOf(1, Type::IntegerTyID)))
    return wrongType(Call, "pass a pointer, and the number of bytes that it points to");
  IRBuilder<> B(&Call);
  uint64_t Size = Call.getDataLayout().getTypeAllocSize(Element);
  Value *Start = Call.getArgOperand(0);
  Value *Bytes = Call.arg_size() > 1 ? lookThroughCopies(Call.getArgOperand(1)) : B.getInt64(Size);
  auto *Known = dyn_cast<ConstantInt>(Bytes);
  uint64_t Count = Known ? Known->getZExtValue() / Size : 1;
  Type *Hinted = StructType::create({ArrayType::get(Element, Count)}, "struct.hinted");
  Value *Index = Known ? B.getInt64(0) : Call.getArgOperand(1);
  createPin(B, *B.CreateGEP(Hinted, Start, {Index, B.getInt32(0), B.getInt64(Count)}));
  return Error::success();
}

/// Replaces the call, unless it is refused.
static Error callInactive(CallBase &Call, const Target *Machine) {
  unsigned Position = targetOperand(Call);
  if (Position >= Call.arg_size() || !Call.getArgOperand(Position)->getType()->isPointerTy())
    return wrongType(Call, "pass a function, and then its arguments");
  Value *Callee = lookThroughCopies(Call.getArgOperand(Position));
  Values Arguments(Call.args());
  Arguments.erase(Arguments.begin() + Position);
  SmallVector<Type *> Given(map_range(Arguments, [](Value *V) { return V->getType(); }));
  auto *Known = dyn_cast<Function>(Callee);
  FunctionType *Ty =
      Known ? Known->getFunctionType() : FunctionType::get(Call.getType(), Given, false);
  if (Ty->isVarArg() && Given.size() > Ty->getNumParams())
    Given.resize(Ty->getNumParams());
  if (!std::equal(Given.begin(), Given.end(), Ty->param_begin(), Ty->param_end(), converts) ||
      (!Call.use_empty() && Ty->getReturnType() != Call.getType()))
    return wrongType(Call, "pass the arguments that the function takes, and return what it does");
  IRBuilder<> B(&Call);
  for (auto [V, Passed, Wanted] :
       zip(drop_begin(Arguments, Position), operandsOf(Call), drop_begin(Ty->params(), Position))) {
    if (auto O = objectToConverting(B, Passed, Wanted, "a parameter of this call"); O && Machine)
      if (Error E = enforce(*O, Call, *Machine))
        return E;
    V = convert(B, Passed, Wanted);
  }
  CallBase *New = createCallInPlaceOf(Call, {Ty, Callee}, Arguments);
  for (unsigned Index : seq<unsigned>(Arguments.size()))
    for (Attribute A : Call.getAttributes().getParamAttrs(Index + (Index >= Position)))
      if (A.isTypeAttribute() || (!Known && !A.isStringAttribute()))
        New->addParamAttr(Index, A);
  marks::Inactive.set(*New);
  if (!Call.use_empty())
    Call.replaceAllUsesWith(New);
  Call.eraseFromParent();
  return Error::success();
}

/// Code has no shadow, as Kinase finds the derivative of an indirect call from the primal pointer.
static Error shadowOfCode(CallBase &Call) {
  if (Call.arg_size() != 1 || Call.getArgOperand(0)->getType() != Call.getType())
    return wrongType(Call, "let it take a pointer, and return one");
  Call.replaceAllUsesWith(Call.getArgOperand(0));
  return Error::success();
}

static Error countIterations(CallBase &Call) {
  auto IsInteger = [](const Value *V) { return V->getType()->isIntegerTy(); };
  if (Call.arg_size() != 2 || !IsInteger(&Call) || !all_of(Call.args(), IsInteger))
    return wrongType(Call, "let it take two integers, and return one");
  IRBuilder<> B(&Call);
  Value *Count = convert(B, {Call.getArgOperand(0)}, B.getInt64Ty());
  Count = createIterationCount(B, Count, convert(B, {Call.getArgOperand(1)}, B.getInt64Ty()));
  Call.replaceAllUsesWith(convert(B, {Count}, Call.getType()));
  return Error::success();
}

/// Leaves the call in place, to be dropped.
static Error lowerHint(CallBase &Call, EntryPoint Kind) {
  IRBuilder<> B(&Call);
  switch (Kind) {
  case EntryPoint::None:
    return refuse(inQuotes(*cast<Function>(Call.getCalledOperand())) +
                      " is not an entry point that Kinase provides",
                  "check the name against docs/interface.md; if the function is the program's own, "
                  "give it a name without __enzyme_");
  case EntryPoint::HintDouble:
    return declareType(Call, B.getDoubleTy());
  case EntryPoint::HintFloat:
    return declareType(Call, B.getFloatTy());
  case EntryPoint::HintInteger:
    return declareType(Call, B.getInt8Ty());
  case EntryPoint::HintPointer:
    return declareType(Call, B.getPtrTy());
  case EntryPoint::ExtraIterations:
    return countIterations(Call);
  case EntryPoint::ShadowOfCode:
    return shadowOfCode(Call);
  default:
    return ignoreDerivatives(Call);
  }
}

static bool isUnknownEntryPoint(const Function &F) {
  return F.isDeclaration() && F.getName().contains("__enzyme_") &&
         entryPointOf(F) == EntryPoint::None && StringRef(readableName(F)).contains("__enzyme_");
}

void lowerHints(Module &M, const Target *Machine) {
  for (Function &F : M) {
    EntryPoint Kind = entryPointOf(F);
    if (Kind < EntryPoint::IgnoreDerivatives && !isUnknownEntryPoint(F))
      continue;
    for (CallBase *Call : callsTo(F)) {
      bool IsCall = Kind == EntryPoint::CallInactive;
      if (Error E = IsCall ? callInactive(*Call, Machine) : lowerHint(*Call, Kind))
        report(problemFrom(std::move(E), *Call), *Call);
      else if (IsCall)
        continue;
      dropRequest(*Call);
    }
  }
}

} // namespace kinase
