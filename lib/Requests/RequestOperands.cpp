#include "Requests/RequestOperands.h"

#include "Loops/Temporaries.h"
#include "Rules/KokkosRoutines.h"
#include "Support/Calls.h"
#include "Support/Compat.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"
#include "Support/Marks.h"
#include "Target/Target.h"

#include "llvm/Analysis/ValueTracking.h"

using namespace llvm;

namespace kinase {

/// Some machines extend a 32-bit integer by its top bit whatever its type is.
static SourceType signInAttributes(const CallBase &Call, unsigned Index) {
  if (Call.getArgOperand(Index)->getType()->getScalarSizeInBits() >= 32)
    return SourceType::Unknown;
  return Call.paramHasAttr(Index, Attribute::ZExt)   ? SourceType::Unsigned
         : Call.paramHasAttr(Index, Attribute::SExt) ? SourceType::Signed
                                                     : SourceType::Unknown;
}

Operands operandsOf(const CallBase &Request) {
  const Function *Entry = Request.getCalledFunction();
  SmallVector<SourceParameter> Declared;
  if (Entry)
    Declared = recoverPrototype(*Entry);
  if (!Declared.empty() && Entry->isVarArg())
    Declared.pop_back();
  Operands Queue;
  for (unsigned Index = targetOperand(Request) + 1; Index < Request.arg_size(); Index++) {
    Operand &Given = Queue.emplace_back(
        Operand{Request.getArgOperand(Index), Request.getParamByValType(Index),
                marks::ContinuesStruct.isOn(Request, Index), signInAttributes(Request, Index)});
    if (Index < Declared.size() && Given.Type == SourceType::Unknown)
      Given.Type = Declared[Index].Type;
    if (Index + 1 < Declared.size())
      Given.Next = Declared[Index + 1];
  }
  return Queue;
}

bool startsWithValue(const Operands &Queue) {
  return !Queue.empty() && markerIn(Queue.front().V).first == Marker::None;
}

bool mayStartStruct(const Argument &A) {
  return !A.hasByValAttr() && !A.hasAttribute(Attribute::NoUndef) &&
         !A.getType()->isAggregateType();
}

bool mayHoldFloats(const Type &Ty) {
  const auto *Struct = dyn_cast<StructType>(&Ty);
  return Ty.isFloatingPointTy() ||
         (Struct && Struct->hasName() && Struct->getName().starts_with("union.") &&
          !kokkos::isOwner(Ty)) ||
         any_of(Ty.subtypes(), [](const Type *Part) { return mayHoldFloats(*Part); });
}

/// Whether it, or what it calls, allocates or has no body to show that it does not.
static bool mayAllocate(CallBase &Start) {
  Worklist<CallBase *> Calls(&Start);
  for (CallBase *Call : Calls) {
    auto *Callee = dyn_cast<Function>(resolveAliases(Call->getCalledOperand()));
    if (Call->doesNotReturn() ||
        (Callee && (Callee->isIntrinsic() || kokkos::isMemberOfOwner(Callee->getName()))))
      continue;
    if (!Callee || Callee->isDeclaration() || isHeapAllocation(*Call))
      return true;
    insertAll(Calls, callsIn(*Callee));
  }
  return false;
}

bool isTemporaryOwner(const Operand &Given) {
  if (Given.Type != SourceType::CopiedClass)
    return false;
  auto *Copy = dyn_cast<AllocaInst>(Given.V);
  return !Copy || mayHoldFloats(*Copy->getAllocatedType()) || any_of(Copy->users(), [](User *U) {
    // A destructor takes nothing else.
    auto *Call = dyn_cast<CallBase>(U);
    return Call && !isRequest(*Call) && Call->arg_size() > 1 && mayAllocate(*Call);
  });
}

static SmallVector<Operand, 2> loadPieces(const Operand &Struct, const Argument &First,
                                          IRBuilderBase &B) {
  constexpr uint64_t Register = 8;
  const DataLayout &DL = First.getParent()->getDataLayout();
  SmallVector<Operand, 2> Pieces;
  uint64_t Offset = 0;
  for (const Argument &Piece : drop_begin(First.getParent()->args(), First.getArgNo())) {
    if (Offset >= DL.getTypeAllocSize(Struct.InMemory))
      break;
    Pieces.push_back({B.CreateAlignedLoad(Piece.getType(),
                                          B.CreatePtrAdd(Struct.V, B.getInt64(Offset)), Align(1))});
    Offset += alignTo(DL.getTypeAllocSize(Piece.getType()), Register);
  }
  return Pieces;
}

SmallVector<Operand, 2> takeArgument(Operands &Queue, const Argument &First, IRBuilderBase &B) {
  SmallVector<Operand, 2> Pieces = {Queue.front()};
  Queue.pop_front();
  if (!mayStartStruct(First))
    return Pieces;
  if (Pieces.front().InMemory)
    return loadPieces(Pieces.front(), First, B);
  if (!Queue.empty() && Queue.front().ContinuesStruct &&
      First.getArgNo() + 1 < First.getParent()->arg_size()) {
    Pieces.push_back(Queue.front());
    Queue.pop_front();
  }
  return Pieces;
}

bool converts(Type *Given, Type *Wanted) {
  return Given == Wanted || (Given->isIntegerTy() && Wanted->isIntegerTy()) ||
         (Given->isPointerTy() && Wanted->isPointerTy()) ||
         (Given->isFloatingPointTy() && Wanted->isFloatingPointTy());
}

Value *convert(IRBuilderBase &B, const Operand &Given, Type *Ty) {
  Value *V = Given.V;
  if (V->getType() == Ty)
    return V;
  if (Ty->isIntegerTy(1))
    return B.CreateIsNotNull(V);
  if (Ty->isIntegerTy())
    return B.CreateIntCast(V, Ty,
                           Given.Type != SourceType::Unsigned && !V->getType()->isIntegerTy(1));
  return Ty->isPointerTy() ? B.CreateAddrSpaceCast(V, Ty) : B.CreateFPCast(V, Ty);
}

std::optional<Objection> objectToConverting(IRBuilderBase &B, const Operand &Given, Type *Ty,
                                            const Twine &What) {
  unsigned Bits = Given.V->getType()->getScalarSizeInBits();
  if (!Ty->isIntegerTy() || Bits == 1 || Bits >= Ty->getIntegerBitWidth() ||
      Given.Type != SourceType::Unknown ||
      isKnownNonNegative(lookThroughCopies(Given.V), B.GetInsertBlock()->getDataLayout()))
    return std::nullopt;
  return Objection{B.CreateIsNeg(Given.V),
                   (What + " is wider than the integer that is given, which has its top bit set "
                           "and may be signed or unsigned")
                       .str(),
                   "cast the argument to the type of the parameter, or compile with kinase-cc or "
                   "KinaseClang.so"};
}

Error enforce(const Objection &O, CallBase &Call, const Target &Machine) {
  IRBuilder<> B(&Call);
  if (O.Holds == B.getTrue())
    return refuse(O.Cause, O.Cure);
  Machine.failIf(B, O.Holds, runTimeMessage({&Call, O.Cause, O.Cure}));
  return Error::success();
}

} // namespace kinase
