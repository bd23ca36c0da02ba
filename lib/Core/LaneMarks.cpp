#include "Core/LaneMarks.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

static constexpr StringLiteral PerLaneMetadata = "kinase.per-lane";
static constexpr StringLiteral ShadowOnlyAttribute = "kinase-shadow-only";
static constexpr StringLiteral SignatureAttribute = "kinase-lanes";
static constexpr StringLiteral JoinPrefix = "kinase.lanes.join.";
static constexpr StringLiteral SplitPrefix = "kinase.lanes.split.";
static constexpr StringLiteral FirstPrefix = "kinase.lanes.first.";

Value *markPerLane(Value *V, unsigned Width) {
  if (Width == 1)
    return V;
  MDNode *Mark = MDNode::get(V->getContext(), {});
  if (auto *Global = dyn_cast<GlobalVariable>(V))
    Global->setMetadata(PerLaneMetadata, Mark);
  else
    cast<Instruction>(V)->setMetadata(PerLaneMetadata, Mark);
  return V;
}

bool isMarkedPerLane(const Value &V) {
  if (const auto *Global = dyn_cast<GlobalVariable>(&V))
    return Global->hasMetadata(PerLaneMetadata);
  const auto *I = dyn_cast<Instruction>(&V);
  return I && I->hasMetadata(PerLaneMetadata);
}

void dropLaneMark(Instruction &I) { I.setMetadata(PerLaneMetadata, nullptr); }

void markShadowOnly(Function &F) { F.addFnAttr(ShadowOnlyAttribute); }

bool isMarkedShadowOnly(const Function &F) { return F.hasFnAttribute(ShadowOnlyAttribute); }

// The attribute spells a signature as in "uvv>v": uniform and varying parameters, then results.
void setLaneSignature(Function &F, const LaneSignature &Varying) {
  auto Spell = [](const SmallBitVector &Bits) {
    std::string Letters(Bits.size(), 'u');
    for (unsigned Index : Bits.set_bits())
      Letters[Index] = 'v';
    return Letters;
  };
  F.addFnAttr(SignatureAttribute, Spell(Varying.Parameters) + ">" + Spell(Varying.Results));
}

std::optional<LaneSignature> laneSignatureOf(const Function &F) {
  if (!F.hasFnAttribute(SignatureAttribute))
    return std::nullopt;
  auto Read = [](StringRef Letters) {
    SmallBitVector Bits;
    for (char Letter : Letters)
      Bits.push_back(Letter == 'v');
    return Bits;
  };
  auto [Parameters, Results] = F.getFnAttribute(SignatureAttribute).getValueAsString().split('>');
  return LaneSignature{Read(Parameters), Read(Results)};
}

LaneOperation laneOperationOf(const Value &V) {
  const auto *Call = dyn_cast<CallInst>(&V);
  StringRef Name = Call ? Call->getCalledOperand()->getName() : "";
  if (Name.starts_with(JoinPrefix))
    return LaneOperation::Join;
  if (Name.starts_with(SplitPrefix))
    return LaneOperation::Split;
  return Name.starts_with(FirstPrefix) ? LaneOperation::First : LaneOperation::None;
}

static Value *createOperation(IRBuilderBase &B, StringRef Prefix, Value *Operand, Type *Result) {
  auto *Ty = FunctionType::get(Result, Operand->getType(), false);
  std::string Name = Prefix.str();
  raw_string_ostream(Name) << *Ty;
  FunctionCallee Callee = B.GetInsertBlock()->getModule()->getOrInsertFunction(Name, Ty);
  auto *F = cast<Function>(Callee.getCallee());
  F->setDoesNotAccessMemory();
  F->setDoesNotThrow();
  F->setWillReturn();
  return B.CreateCall(Callee, Operand);
}

Value *createJoin(IRBuilderBase &B, Value *V, unsigned Width) {
  auto *Vector = dyn_cast<FixedVectorType>(V->getType());
  unsigned Elements = Width * (Vector ? Vector->getNumElements() : 1);
  return createOperation(B, JoinPrefix, V,
                         FixedVectorType::get(V->getType()->getScalarType(), Elements));
}

Value *createSplit(IRBuilderBase &B, Value *Joined, Type *Ty) {
  return createOperation(B, SplitPrefix, Joined, Ty);
}

Value *createFirstLane(IRBuilderBase &B, Value *V) {
  return createOperation(B, FirstPrefix, V, V->getType());
}

Value *createLaneNumber(IRBuilderBase &B, unsigned Width) {
  if (Width == 1)
    return B.getInt64(0);
  return createSplit(B, B.CreateStepVector(FixedVectorType::get(B.getInt64Ty(), Width)),
                     B.getInt64Ty());
}

} // namespace kinase
