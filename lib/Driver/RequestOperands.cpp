#include "Driver/RequestOperands.h"

using namespace llvm;

namespace kinase {

Operands operandsOf(const CallBase &Request) {
  Operands Queue;
  for (unsigned Index : seq(targetOperand(Request) + 1, Request.arg_size()))
    Queue.push_back({Request.getArgOperand(Index), Request.getParamByValType(Index),
                     continuesStruct(Request, Index)});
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
         (Struct && Struct->hasName() && Struct->getName().starts_with("union.")) ||
         any_of(Ty.subtypes(), [](const Type *Part) { return mayHoldFloats(*Part); });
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
  if (!Queue.empty() && Queue.front().IsSecondHalf &&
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

Value *convert(IRBuilderBase &B, Value *V, Type *Ty) {
  if (V->getType() == Ty)
    return V;
  if (Ty->isIntegerTy(1))
    return B.CreateIsNotNull(V);
  if (Ty->isIntegerTy())
    return B.CreateIntCast(V, Ty, /*isSigned=*/!V->getType()->isIntegerTy(1));
  return Ty->isPointerTy() ? B.CreateAddrSpaceCast(V, Ty) : B.CreateFPCast(V, Ty);
}

} // namespace kinase
