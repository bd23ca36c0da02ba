// Turns formulas into LLVM IR.

#include "Rules/IRRules.h"

#include "Support/Marks.h"

#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace kinase {

using Handle = formula::Builder::Handle;

static Value *toValue(Handle H) { return static_cast<Value *>(H); }
static Handle toHandle(Value *V) { return V; }

IRFormulaBuilder::IRFormulaBuilder(IRBuilderBase &B, Type *RealTy)
    : B(B), Guard(B), RealTy(RealTy) {
  B.clearFastMathFlags();
}

Handle IRFormulaBuilder::constant(double Value) { return toHandle(ConstantFP::get(RealTy, Value)); }

Handle IRFormulaBuilder::constant(StringRef Digits) {
  return toHandle(ConstantFP::get(RealTy, Digits));
}

std::optional<double> IRFormulaBuilder::knownValue(Handle Real) {
  const APFloat *Known;
  if (!PatternMatch::match(toValue(Real), PatternMatch::m_APFloat(Known)))
    return std::nullopt;
  APFloat Converted = *Known;
  bool Inexact;
  Converted.convert(APFloat::IEEEdouble(), APFloat::rmNearestTiesToEven, &Inexact);
  return Inexact ? std::nullopt : std::optional(Converted.convertToDouble());
}

/// Null unless the reciprocal is sure to be as precise as a quotient: that of a tiny number would
/// overflow. Quotients by one value then share it, and loops hoist it.
static Value *createReciprocal(IRBuilderBase &B, Value *V) {
  using namespace PatternMatch;
  Type *Ty = V->getType();
  Value *Test = nullptr, *Inner = nullptr;
  const APFloat *Known = nullptr;
  if (Ty->getScalarSizeInBits() < 32)
    return nullptr;
  if (match(V, m_Select(m_Value(Test), m_Inf(), m_Value(Inner)))) {
    Value *Reciprocal = createReciprocal(B, Inner);
    return Reciprocal ? B.CreateSelect(Test, Constant::getNullValue(Ty), Reciprocal) : nullptr;
  }
  if (match(V, m_FAdd(m_Value(Inner), m_Deferred(Inner)))) {
    Value *Reciprocal = createReciprocal(B, Inner);
    return Reciprocal ? B.CreateFMul(Reciprocal, ConstantFP::get(Ty, 0.5)) : nullptr;
  }
  constexpr int LargestExponent = 100;
  bool IsModerate = match(V, m_APFloat(Known))
                        ? Known->isNormal() && std::abs(ilogb(*Known)) < LargestExponent
                        : isa<SIToFPInst, UIToFPInst>(V) ||
                              match(V, m_Intrinsic<Intrinsic::sqrt>()) || staysAboveZero(V);
  return IsModerate ? B.CreateFDiv(ConstantFP::get(Ty, 1), V) : nullptr;
}

Handle IRFormulaBuilder::apply(StringRef Operation, ArrayRef<Handle> Operands) {
  SmallVector<Value *, 3> Values(map_range(Operands, toValue));
  if (Value *Reciprocal = Operation == "fdiv" ? createReciprocal(B, Values[1]) : nullptr)
    return B.CreateFMul(Values[0], Reciprocal);
  return createOperation(B, scalarRule(Operation), Values);
}

static CmpInst::Predicate toPredicate(formula::Builder::Relation Test) {
  switch (Test) {
  case formula::Builder::Relation::Less:
    return CmpInst::FCMP_OLT;
  case formula::Builder::Relation::LessOrEqual:
    return CmpInst::FCMP_OLE;
  case formula::Builder::Relation::Equal:
    return CmpInst::FCMP_OEQ;
  case formula::Builder::Relation::Unordered:
    return CmpInst::FCMP_UNO;
  }
  llvm_unreachable("unknown relation");
}

Handle IRFormulaBuilder::compare(Relation Test, Handle Left, Handle Right) {
  Value *Result = B.CreateFCmp(toPredicate(Test), toValue(Left), toValue(Right));
  // A formula's special cases are no shortcuts: each has the derivative that it should.
  if (auto *Comparison = dyn_cast<Instruction>(Result); Comparison && Test == Relation::Equal)
    marks::Settled.set(*Comparison);
  return Result;
}

Handle IRFormulaBuilder::negate(Handle Condition) { return B.CreateNot(toValue(Condition)); }

Handle IRFormulaBuilder::either(Handle Left, Handle Right) {
  return B.CreateOr(toValue(Left), toValue(Right));
}

Handle IRFormulaBuilder::select(Handle Condition, Handle IfTrue, Handle IfFalse) {
  return B.CreateSelect(toValue(Condition), toValue(IfTrue), toValue(IfFalse));
}

Handle IRFormulaBuilder::integer(int Value) {
  return toHandle(ConstantInt::getSigned(B.getInt32Ty(), Value));
}

Handle IRFormulaBuilder::offset(Handle Integer, int Amount) {
  Value *N = toValue(Integer);
  return B.CreateAdd(N, ConstantInt::getSigned(N->getType(), Amount));
}

Handle IRFormulaBuilder::toReal(Handle Integer) {
  Value *N = toValue(Integer);
  if (auto *VectorTy = dyn_cast<VectorType>(RealTy); VectorTy && !N->getType()->isVectorTy())
    N = B.CreateVectorSplat(VectorTy->getElementCount(), N);
  return B.CreateSIToFP(N, RealTy);
}

namespace {
enum class Sign { Unknown, NotNegative, Positive };
} // namespace

static Sign signOf(Value *V, unsigned Budget) {
  using namespace PatternMatch;
  Value *X, *Y;
  if (const APFloat *Known; match(V, m_APFloat(Known)))
    return Known->isNegative() ? Sign::Unknown
           : Known->isNormal() ? Sign::Positive
                               : Sign::NotNegative;
  if (match(V, m_FMul(m_Value(X), m_Deferred(X))) || match(V, m_FAbs(m_Value())) ||
      match(V, m_Intrinsic<Intrinsic::exp>()))
    return Sign::NotNegative;
  if (Budget-- == 0)
    return Sign::Unknown;
  if (match(V, m_Sqrt(m_Value(X))) ||
      match(V, m_Intrinsic<Intrinsic::fmuladd>(m_Value(Y), m_Deferred(Y), m_Value(X))))
    return signOf(X, Budget);
  if (!match(V, m_FAdd(m_Value(X), m_Value(Y))))
    return Sign::Unknown;
  auto [Weaker, Stronger] = std::minmax({signOf(X, Budget), signOf(Y, Budget)});
  return Weaker == Sign::Unknown ? Weaker : Stronger;
}

bool staysAboveZero(Value *V) { return signOf(V, /*Budget=*/6) == Sign::Positive; }

static_assert(int(Partial::Where) == Slope::Where && int(Partial::Times) == Slope::Times);

Partial emitPartial(IRBuilderBase &B, const ScalarRule &Rule, Instruction &I, unsigned Operand) {
  IRFormulaBuilder Formulas(B, I.getType());
  SmallVector<Handle, 3> Operands;
  for (unsigned Index : seq(Rule.operands().size()))
    Operands.push_back(I.getOperand(Index));

  // A function that is only like the operation has a result of its own, which formulas cannot use.
  bool IsLookalike = findOperation(I) != &Rule && !Rule.operands().contains('p');
  Handle Result = IsLookalike ? Formulas.apply(Rule.Name, Operands) : toHandle(&I);

  Slope S = buildSlope(Formulas, Rule, Operand, Operands, Result);
  if (Value *Reciprocal =
          S.K == Slope::Over ? createReciprocal(B, IRFormulaBuilder::unwrap(S.V)) : nullptr)
    return {Partial::Times, Reciprocal, isSingular(Rule) && Rule.Name != "sqrt"};
  return {Partial::Kind(S.K), IRFormulaBuilder::unwrap(S.V), isSingular(Rule)};
}

/// r = x / y changes by (dx - r dy) / y. That takes one division, and r / y is never formed: it
/// underflows in a logistic's tail long before the slope of the logistic's logarithm does.
static Partials emitPartialsOfQuotient(IRBuilderBase &B, const ScalarRule &Rule, Instruction &I,
                                       function_ref<bool(unsigned)> Wanted) {
  Partials Result = {{}, emitPartial(B, Rule, I, 0)};
  bool IsSingular = Result.Common.IsSingular = !staysAboveZero(I.getOperand(1));
  if (Wanted(0))
    Result.ByOperand.push_back({0, {Partial::One, nullptr}});
  if (Wanted(1)) {
    bool HasReciprocal = Result.Common.K == Partial::Times;
    Value *Quotient = HasReciprocal ? B.CreateFMul(I.getOperand(0), Result.Common.V) : &I;
    Result.ByOperand.push_back({1, {Partial::Times, B.CreateFNeg(Quotient), IsSingular}});
  }
  return Result;
}

Partials emitPartials(IRBuilderBase &B, const ScalarRule &Rule, Instruction &I,
                      function_ref<bool(unsigned)> Wanted) {
  if (I.getOpcode() == Instruction::FDiv)
    return emitPartialsOfQuotient(B, Rule, I, Wanted);
  Partials Result;
  for (unsigned Operand : seq<unsigned>(Rule.operands().size()))
    if (dependsOn(Rule, Operand) && Wanted(Operand))
      Result.ByOperand.emplace_back(Operand, emitPartial(B, Rule, I, Operand));
  return Result;
}

} // namespace kinase
