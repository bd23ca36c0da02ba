// A tangent has the type of its value, even where that is an integer that holds floats. A tangent
// that is known to be zero is null.
//
// Only the tangents that lead to a pole have flags (see Note [Two kinds of zero]), and products are
// seldom masked. Their partials are infinite or NaN only if their values are, and then a select or
// a tail drops value and tangent together, or the caller sees both.
#include "Forward/Tangent.h"

#include "Core/Intrinsics.h"
#include "Forward/Trace.h"
#include "NormalForm/ControlFlow.h"
#include "Rules/BitOperations.h"
#include "Rules/Poles.h"
#include "Shadow/Sums.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace kinase {

namespace {
class TangentEmitter {
public:
  explicit TangentEmitter(const Emission &E)
      : E(E), Facts(*E.Key.Facts), Body(E), B(Facts.F->getContext()),
        Extremes(Facts, [this](const Value *Old) { return Body.primal(Old); }),
        Dominators(*Facts.F) {}
  void run();

private:
  Value *tangentOrZero(Value *Old) const;
  Values tangentsOrZeros(ArrayRef<Value *> Old) const;
  Value *flagOf(Value *Old) const;
  void bind(Value *Old, Change Tangent);
  void bind(ArrayRef<Value *> Old, ArrayRef<Value *> New);
  Change pushForward(const Use &Operand, Partial P);
  Change ofScalar(Instruction &Old, const ScalarRule &Rule);
  Value *ofBits(BinaryOperator &Old);
  Value *ofMove(Instruction &Old, ArrayRef<unsigned> Operands);
  Value *flagOfMove(Instruction &Old);
  Change of(Instruction &Old);
  std::optional<Value *> setOf(Instruction &Old);
  void traceRule(CallBase &Old);
  void visitAtomicSum(AtomicRMWInst &Old);
  void visit(Instruction &Old);

  const Emission &E;
  const FunctionFacts &Facts;
  ShadowedBody Body;
  IRBuilder<> B;
  Poles Extremes;
  DominatorTree Dominators;
  DenseMap<const Value *, Change> Tangents;
};
} // namespace

Value *TangentEmitter::tangentOrZero(Value *Old) const {
  Value *Known = Tangents.lookup(Old).V;
  return Known ? Known : Constant::getNullValue(Old->getType());
}

Values TangentEmitter::tangentsOrZeros(ArrayRef<Value *> Old) const {
  return Values(map_range(Old, [&](Value *V) { return tangentOrZero(V); }));
}

/// For a value that leads to a pole.
Value *TangentEmitter::flagOf(Value *Old) const {
  Change Known = Tangents.lookup(Old);
  Type *Ty = flagTypeFor(Old->getType());
  return Known.Idle ? Known.Idle : ConstantInt::getBool(Ty, !Known);
}

void TangentEmitter::bind(Value *Old, Change Tangent) {
  if (!Old || !Tangent || !Facts[Old].Carried.hasFloat())
    return;
  IRBuilder<> After(Old->getContext());
  if (!isa<Constant>(Tangent.V))
    setInsertPointAfter(After, *Tangent.V);
  Tangents[Old] = Extremes.leadsToPole(Old) ? withFlag(After, Tangent) : Tangent.V;
}

void TangentEmitter::bind(ArrayRef<Value *> Old, ArrayRef<Value *> New) {
  for (auto [V, Tangent] : zip(Old, New))
    bind(V, Change(Tangent));
}

/// Whether the other factor of a product is infinite at some finite input, as in `w * log(x)`.
static bool hasSingularFactor(const Use &Operand) {
  auto &I = *cast<Instruction>(Operand.getUser());
  if (!isProduct(I) || Operand.getOperandNo() > 1)
    return false;
  const auto *Factor = dyn_cast<Instruction>(I.getOperand(1 - Operand.getOperandNo()));
  const ScalarRule *Rule = Factor ? findScalarRule(*Factor) : nullptr;
  return Rule && isSingular(*Rule) && Rule->Name != "sqrt";
}

Change TangentEmitter::pushForward(const Use &Operand, Partial P) {
  Change Tangent = Tangents.lookup(Operand);
  Type *Ty = Tangent.V->getType();
  if (hasTail(Operand) && P.V) {
    Value *HasOverflowed = B.CreateFCmpUEQ(B.CreateUnaryIntrinsic(Intrinsic::fabs, Tangent.V),
                                           ConstantFP::getInfinity(Ty));
    Tangent.V = B.CreateSelect(B.CreateAnd(HasOverflowed, Extremes.isLevel(B, Operand, P)),
                               Constant::getNullValue(Ty), Tangent.V);
  }
  return Extremes.apply(B, Tangent, Operand, P,
                        P.IsSingular || Facts.StrongZero || hasSingularFactor(Operand));
}

Change TangentEmitter::ofScalar(Instruction &Old, const ScalarRule &Rule) {
  Partials All = emitPartials(B, Rule, *cast<Instruction>(Body.primal(&Old)), [&](unsigned Index) {
    return Tangents.contains(Old.getOperand(Index));
  });
  Change Sum;
  for (auto [Index, P] : All.ByOperand) {
    Change Term = pushForward(Old.getOperandUse(Index), P);
    Sum = Sum ? Change{createSum(B, Sum.V, Term.V), flagOfSum(B, Sum, Term)} : Term;
  }
  return Sum ? applyPartial(B, Sum, All.Common, All.Common.IsSingular || Facts.StrongZero) : Sum;
}

Value *TangentEmitter::ofBits(BinaryOperator &Old) {
  Value *Result = nullptr;
  for (unsigned Operand : {0, 1}) {
    Value *Tangent = Tangents.lookup(Old.getOperand(Operand)).V;
    Type *FloatTy = Facts[Old.getOperand(Operand)].Carried.FloatTy;
    BitEffect Effect = Tangent ? effectOnFloats(Old, Operand, FloatTy) : BitEffect::Drops;
    if (Effect == BitEffect::Moves) {
      Tangent = Old.isShift() ? B.CreateBinOp(Old.getOpcode(), Tangent, Old.getOperand(1))
                              : B.CreateAnd(Tangent, passingBits(Old, Operand));
      if (Result && marks::Merge.isOn(Old))
        return Summer(B, E.Machine, Old).add(Result, Tangent, Old.getType()->getScalarType());
      Result = Result ? B.CreateOr(Result, Tangent) : Tangent;
    } else if (Effect == BitEffect::Scales) {
      Type *FloatsTy = floatsIn(Old.getType(), FloatTy, Old.getDataLayout());
      Tangent = B.CreateBitCast(Tangent, FloatsTy);
      for (Partial P : emitScaling(B, *cast<BinaryOperator>(Body.primal(&Old)), Operand, FloatTy))
        Tangent = applyPartial(B, Tangent, P, /*Masked=*/true).V;
      Result = B.CreateBitCast(Result ? createSum(B, B.CreateBitCast(Result, FloatsTy), Tangent)
                                      : Tangent,
                               Old.getType());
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

/// A flag goes round a loop only for a cusp, since it would slow down sums. At other poles the
/// value shows that something is amiss.
Value *TangentEmitter::flagOfMove(Instruction &Old) {
  if (!Extremes.leadsToPole(&Old) || !passesFlags(Facts, Old))
    return nullptr;
  if (isa<SelectInst>(Old))
    return B.CreateSelect(Body.primal(Old.getOperand(0)), flagOf(Old.getOperand(1)),
                          flagOf(Old.getOperand(2)));
  auto *Phi = dyn_cast<PHINode>(&Old);
  if (!Phi)
    return flagOf(Old.getOperand(0));
  auto ClosesLoop = [&](BasicBlock *From) { return Dominators.dominates(Phi->getParent(), From); };
  if (any_of(Phi->blocks(), ClosesLoop) && !Extremes.leadsToCusp(Phi))
    return nullptr;
  return Body.createPhi(*Phi, flagTypeFor(Phi->getType()), [this](Value *V) { return flagOf(V); });
}

/// In a trace. Nothing if the instruction only moves its operands.
std::optional<Value *> TangentEmitter::setOf(Instruction &Old) {
  const ScalarRule *Rule = findScalarRule(Old);
  if (!Old.getType()->isFPOrFPVectorTy() || !(Rule || isa<SelectInst, FPExtInst, FPTruncInst>(Old)))
    return std::nullopt;
  Values Sets;
  for (Use &Operand : Old.operands())
    if (Value *Set = Tangents.lookup(Operand).V;
        Set && (!Rule || dependsOn(*Rule, Operand.getOperandNo())) && !is_contained(Sets, Set))
      Sets.push_back(Set);
  return createUnion(B, Old.getType(), Sets);
}

void TangentEmitter::traceRule(CallBase &Old) {
  Values Sets, Zeros;
  for (Value *Leaf : suppliedLeaves(Old)) {
    Zeros.push_back(Constant::getNullValue(Leaf->getType()));
    if (Value *Set = Tangents.lookup(Leaf).V)
      Sets.push_back(Set);
  }
  B.SetInsertPoint(cast<Instruction>(Body.primal(&Old)));
  for (Value *Leaf : receivedLeaves(&Old))
    bind(Leaf, Change(Leaf ? createUnion(B, Leaf->getType(), Sets) : nullptr));
  Body.emit(Old, Zeros);
}

Change TangentEmitter::of(Instruction &Old) {
  setInsertPointAfter(B, *Body.primal(&Old));
  if (std::optional<Value *> Set = Facts.Traces ? setOf(Old) : std::nullopt)
    return *Set;
  if (auto *Phi = dyn_cast<PHINode>(&Old))
    return {Body.createPhi(*Phi, Phi->getType(), [this](Value *V) { return tangentOrZero(V); }),
            flagOfMove(Old)};
  if (isa<LoadInst>(Old))
    return Body.loadShadow(B, Old);
  if (const ScalarRule *Rule = findScalarRule(Old))
    return ofScalar(Old, *Rule);
  if (auto *Bits = dyn_cast<BinaryOperator>(&Old))
    return ofBits(*Bits);
  if (isa<FPExtInst, FPTruncInst>(Old))
    return {ofMove(Old, 0), flagOfMove(Old)};
  SmallVector<unsigned, 2> Operands = movedOperands(Old);
  return Operands.empty() ? Change() : Change{ofMove(Old, Operands), flagOfMove(Old)};
}

void TangentEmitter::visitAtomicSum(AtomicRMWInst &Old) {
  Value *Tangent = Tangents.lookup(Old.getValOperand()).V;
  if (!Tangent || !Facts[Old.getPointerOperand()].Carried.hasPointer())
    return;
  setInsertPointAfter(B, *Body.primal(&Old));
  if (Old.getOperation() == AtomicRMWInst::FSub)
    Tangent = B.CreateFNeg(Tangent);
  Summer(B, E.Machine, Old)
      .addAtomically(Body.writableShadow(B, Old), Tangent, Old.getType()->getScalarType());
}

void TangentEmitter::visit(Instruction &Old) {
  const ValueFacts &About = Facts[&Old];
  if (Facts.Traces && defeatsTrace(Old, Facts)) {
    BasicBlock *Block = cast<Instruction>(Body.primal(&Old))->getParent();
    B.SetInsertPoint(Block, Block->getFirstInsertionPt());
    createGiveUp(B);
  }
  if (Facts.Traces && callsRuleOfNumbers(Old, About))
    return traceRule(cast<CallBase>(Old));
  if (About.Callee) {
    Values Given = tangentsOrZeros(suppliedLeaves(cast<CallBase>(Old)));
    return bind(receivedLeaves(&Old), Body.emit(Old, Given).Tangents);
  }
  Body.emit(Old, isa<StoreInst>(Old) ? Tangents.lookup(Old.getOperand(0)).V : nullptr);
  if (isAtomicSum(Old))
    return visitAtomicSum(cast<AtomicRMWInst>(Old));
  if (About.Carried.hasFloat() && isTake(Old)) {
    setInsertPointAfter(B, *Body.primal(&Old));
    return bind(&Old, Body.takeShadow(B, Old, Old.getType()));
  }
  if (About.Carried.hasFloat() && !isa<ExtractValueInst>(Old))
    bind(&Old, of(Old));
}

void TangentEmitter::run() {
  bind(receivedLeaves(*Facts.F), Body.arguments().Floats);
  for (Instruction *Old : Body.order())
    visit(*Old);
  Body.finish();
  if (ReturnInst *Return = findReturn(*E.Functions.First))
    Body.returnAt(*Return, tangentsOrZeros(returnedLeaves(*Facts.F)));
}

void emitTangent(const Emission &E) { TangentEmitter(E).run(); }

} // namespace kinase
