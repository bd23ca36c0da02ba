// A tangent has the type of its value, even where that is an integer that holds floats. A tangent
// that is known to be zero is null.
#include "Forward/Tangent.h"

#include "Canonicalize/ControlFlow.h"
#include "Core/Threads.h"
#include "Rules/BitOperations.h"
#include "Rules/ChainRule.h"
#include "Shadow/Sums.h"
#include "Support/Functions.h"

using namespace llvm;

namespace kinase {

namespace {
class TangentEmitter {
public:
  explicit TangentEmitter(const Emission &E)
      : E(E), Facts(*E.Key.Facts), Body(E), B(Facts.F->getContext()) {}
  void run();

private:
  Value *tangentOrZero(Value *Old) const;
  Values tangentsOrZeros(ArrayRef<Value *> Old) const;
  void bind(ArrayRef<Value *> Old, ArrayRef<Value *> New);
  Value *ofScalar(Instruction &Old, const ScalarRule &Rule);
  Value *ofBits(BinaryOperator &Old);
  Value *ofMove(Instruction &Old, ArrayRef<unsigned> Operands);
  Value *of(Instruction &Old);
  void visitAtomicSum(AtomicRMWInst &Old);
  void visit(Instruction &Old);

  const Emission &E;
  const FunctionFacts &Facts;
  ShadowedBody Body;
  IRBuilder<> B;
  DenseMap<const Value *, Value *> Tangents;
};
} // namespace

Value *TangentEmitter::tangentOrZero(Value *Old) const {
  Value *Known = Tangents.lookup(Old);
  return Known ? Known : Constant::getNullValue(Old->getType());
}

Values TangentEmitter::tangentsOrZeros(ArrayRef<Value *> Old) const {
  return Values(map_range(Old, [&](Value *V) { return tangentOrZero(V); }));
}

void TangentEmitter::bind(ArrayRef<Value *> Old, ArrayRef<Value *> New) {
  for (auto [V, Tangent] : zip(Old, New))
    if (V && Facts[V].Carried.hasFloat())
      Tangents[V] = Tangent;
}

Value *TangentEmitter::ofScalar(Instruction &Old, const ScalarRule &Rule) {
  Value *Sum = nullptr;
  for (const Use &Operand : Old.operands()) {
    Value *Change = Tangents.lookup(Operand);
    if (!Change || !dependsOn(Rule, Operand.getOperandNo()))
      continue;
    Partial P = emitPartial(B, Rule, *cast<Instruction>(Body.primal(&Old)), Operand.getOperandNo());
    Value *Term = applyPartial(B, Change, P, P.IsSingular || Facts.StrongZero);
    Sum = Sum ? createSum(B, Sum, Term) : Term;
  }
  return Sum;
}

Value *TangentEmitter::ofBits(BinaryOperator &Old) {
  Value *Result = nullptr;
  for (unsigned Operand : {0, 1}) {
    Value *Change = Tangents.lookup(Old.getOperand(Operand));
    Type *Lane = Facts[Old.getOperand(Operand)].Carried.Lane;
    BitEffect Effect = Change ? effectOnFloats(Old, Operand, Lane) : BitEffect::Drops;
    if (Effect == BitEffect::Moves) {
      Change = Old.isShift() ? B.CreateBinOp(Old.getOpcode(), Change, Old.getOperand(1))
                             : B.CreateAnd(Change, passingBits(Old, Operand));
      if (Result && isMerge(Old))
        return Summer(B, E.Machine, Old).add(Result, Change, Old.getType()->getScalarType());
      Result = Result ? B.CreateOr(Result, Change) : Change;
    } else if (Effect == BitEffect::Scales) {
      Type *Lanes = laneType(Old.getType(), Lane, Old.getDataLayout());
      Change = B.CreateBitCast(Change, Lanes);
      for (Partial P : emitScaling(B, *cast<BinaryOperator>(Body.primal(&Old)), Operand, Lane))
        Change = applyPartial(B, Change, P, /*Guard=*/true);
      Result = B.CreateBitCast(
          Result ? createSum(B, B.CreateBitCast(Result, Lanes), Change) : Change, Old.getType());
    }
  }
  return Result;
}

Value *TangentEmitter::ofMove(Instruction &Old, ArrayRef<unsigned> Operands) {
  Instruction *Copy = B.Insert(cast<Instruction>(Body.primal(&Old))->clone());
  Copy->dropPoisonGeneratingAnnotations();
  for (unsigned Index : Operands)
    Copy->setOperand(Index, tangentOrZero(Old.getOperand(Index)));
  return Copy;
}

Value *TangentEmitter::of(Instruction &Old) {
  setInsertPointAfter(B, *Body.primal(&Old));
  if (auto *Phi = dyn_cast<PHINode>(&Old))
    return Body.createPhi(*Phi, [this](Value *V) { return tangentOrZero(V); });
  if (isa<LoadInst>(Old))
    return Body.loadShadow(B, Old);
  if (const ScalarRule *Rule = findScalarRule(Old))
    return ofScalar(Old, *Rule);
  if (auto *Bits = dyn_cast<BinaryOperator>(&Old))
    return ofBits(*Bits);
  if (isa<FPExtInst, FPTruncInst>(Old))
    return ofMove(Old, 0);
  SmallVector<unsigned, 2> Operands = movedOperands(Old);
  return Operands.empty() ? nullptr : ofMove(Old, Operands);
}

void TangentEmitter::visitAtomicSum(AtomicRMWInst &Old) {
  Value *Change = Tangents.lookup(Old.getValOperand());
  if (!Change || !Facts[Old.getPointerOperand()].Carried.hasPointer())
    return;
  setInsertPointAfter(B, *Body.primal(&Old));
  if (Old.getOperation() == AtomicRMWInst::FSub)
    Change = B.CreateFNeg(Change);
  Summer(B, E.Machine, Old)
      .addAtomically(Body.writableShadow(B, Old), Change, Old.getType()->getScalarType());
}

void TangentEmitter::visit(Instruction &Old) {
  const ValueFacts &About = Facts[&Old];
  if (About.Callee) {
    Values Given = tangentsOrZeros(suppliedLeaves(cast<CallBase>(Old)));
    return bind(receivedLeaves(&Old), Body.emit(Old, Given).Tangents);
  }
  Body.emit(Old, isa<StoreInst>(Old) ? Tangents.lookup(Old.getOperand(0)) : nullptr);
  if (isAtomicSum(Old))
    return visitAtomicSum(cast<AtomicRMWInst>(Old));
  if (About.Carried.hasFloat() && !isa<ExtractValueInst>(Old))
    bind(&Old, of(Old));
}

void TangentEmitter::run() {
  bind(receivedLeaves(*Facts.F), Body.arguments().Floats);
  for (Instruction *Old : Body.order())
    visit(*Old);
  Body.finish();
  if (ReturnInst *Return = findReturn(*E.Functions.First)) {
    Bundle Results = Body.results();
    Results.Floats = tangentsOrZeros(returnedLeaves(*Facts.F));
    B.SetInsertPoint(Return);
    firstSignature(E.Key).createReturn(B, Results);
    Return->eraseFromParent();
  }
}

void emitTangent(const Emission &E) { TangentEmitter(E).run(); }

} // namespace kinase
