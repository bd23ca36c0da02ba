// Constrained floating-point operations keep their value and their effects, and take the derivative
// of the ordinary operation.

#include "Lowering/Families.h"
#include "Lowering/Rewrite.h"
#include "Support/Marks.h"

#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace kinase::lowering {

static Value *createInstruction(IRBuilderBase &B, unsigned Opcode, Type *Ty,
                                ArrayRef<Value *> Operands) {
  if (Instruction::isCast(Opcode))
    return B.CreateCast(static_cast<Instruction::CastOps>(Opcode), Operands[0], Ty);
  return B.CreateNAryOp(Opcode, Operands);
}

static Value *createUnconstrained(IRBuilderBase &B, const ConstrainedFPIntrinsic &Call) {
  SmallVector<Value *, 3> Operands(Call.args());
  Operands.truncate(Call.getNonMetadataArgCount());
  switch (Call.getIntrinsicID()) {
#define INSTRUCTION(Name, Arity, Rounds, Constrained)                                              \
  case Intrinsic::Constrained:                                                                     \
    return createInstruction(B, Instruction::Name, Call.getType(), Operands);
#define FUNCTION(Name, Arity, Rounds, Constrained)                                                 \
  case Intrinsic::Constrained:                                                                     \
    return B.CreateIntrinsic(Call.getType(), Intrinsic::Name, Operands);
#include "llvm/IR/ConstrainedOps.def"
  default:
    llvm_unreachable("not a constrained operation");
  }
}

bool lowerStrictFP(CallBase &Call) {
  const auto *Constrained = dyn_cast<ConstrainedFPIntrinsic>(&Call);
  if (!Constrained)
    return false;
  if (!Call.getType()->isFPOrFPVectorTy()) {
    marks::Inactive.set(Call);
    return true;
  }
  Rewrite R(Call);
  R.graft(createUnconstrained(R.B, *Constrained));
  return true;
}

} // namespace kinase::lowering
