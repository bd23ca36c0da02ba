#include "MLIR/Differentiate/Partials.h"

#include "Rules/ScalarRules.h"

namespace mlir::kinase {

namespace formula = ::kinase::formula;
using ::kinase::scalarRule;
using ::kinase::Slope;

// clang-format off
static constexpr TableOperation Operations[] = {
    {"fneg",      "arith.negf",     "complex.neg"},
    {"fadd",      "arith.addf",     "complex.add"},
    {"fsub",      "arith.subf",     "complex.sub"},
    {"fmul",      "arith.mulf",     "complex.mul"},
    {"fdiv",      "arith.divf",     "complex.div"},
    {"fmod",      "arith.remf",     ""},
    {"fmax",      "arith.maxnumf",  ""},
    {"fmin",      "arith.minnumf",  ""},
    {"fmaximum",  "arith.maximumf", ""},
    {"fminimum",  "arith.minimumf", ""},
    {"fma",       "math.fma",       ""},
    {"fabs",      "math.absf",      ""},
    {"copysign",  "math.copysign",  ""},
    {"sqrt",      "math.sqrt",      "complex.sqrt"},
    {"rsqrt",     "math.rsqrt",     "complex.rsqrt"},
    {"cbrt",      "math.cbrt",      ""},
    {"pow",       "math.powf",      "complex.pow"},
    {"powi",      "math.fpowi",     "complex.powi"},
    {"exp",       "math.exp",       "complex.exp"},
    {"exp2",      "math.exp2",      ""},
    {"expm1",     "math.expm1",     "complex.expm1"},
    {"log",       "math.log",       "complex.log"},
    {"log2",      "math.log2",      ""},
    {"log10",     "math.log10",     ""},
    {"log1p",     "math.log1p",     "complex.log1p"},
    {"sin",       "math.sin",       "complex.sin"},
    {"cos",       "math.cos",       "complex.cos"},
    {"tan",       "math.tan",       "complex.tan"},
    {"asin",      "math.asin",      ""},
    {"acos",      "math.acos",      ""},
    {"atan",      "math.atan",      ""},
    {"atan2",     "math.atan2",     "complex.atan2"},
    {"sinh",      "math.sinh",      ""},
    {"cosh",      "math.cosh",      ""},
    {"tanh",      "math.tanh",      "complex.tanh"},
    {"asinh",     "math.asinh",     ""},
    {"acosh",     "math.acosh",     ""},
    {"atanh",     "math.atanh",     ""},
    {"erf",       "math.erf",       ""},
    {"erfc",      "math.erfc",      ""},
    {"floor",     "math.floor",     ""},
    {"ceil",      "math.ceil",      ""},
    {"trunc",     "math.trunc",     ""},
    {"round",     "math.round",     ""},
    {"roundeven", "math.roundeven", ""},
    {"rint",      "math.roundeven", ""},
};
// clang-format on

ArrayRef<TableOperation> tableOperations() { return Operations; }

namespace {

/// Gives formulas a meaning for one real or complex type. The rows that have a complex operation
/// order their operands only to choose between equal formulas, so they hold for complex numbers.
class FormulaBuilder final : public formula::Builder {
public:
  FormulaBuilder(Emitter &B, Type Ty) : B(B), Ty(Ty), Complex(dyn_cast<ComplexType>(Ty)) {}

  static Handle handle(Value V) { return V.getAsOpaquePointer(); }
  static Value value(Handle H) { return Value::getFromOpaquePointer(H); }
  formula::Real real(Value V) { return {{this, handle(V)}}; }

  Slope slope(const ScalarPoint &At, unsigned Operand) {
    return buildSlope(*this, scalarRule(At.Row), Operand, map_to_vector(At.Operands, handle),
                      handle(At.Result));
  }

  Handle constant(double Number) override { return handle(kinase::constant(B, Ty, Number)); }
  Handle constant(StringRef Digits) override {
    APFloat Number(partType().getFloatSemantics(), Digits);
    return widen(arith::ConstantOp::create(B, B.getFloatAttr(partType(), Number)));
  }
  std::optional<double> knownValue(Handle Real) override {
    FloatAttr Known;
    if (matchPattern(value(Real), m_Constant(&Known)) && partType().getWidth() <= 64)
      return Known.getValueAsDouble();
    return std::nullopt;
  }

  Handle apply(StringRef Row, ArrayRef<Handle> Handles) override {
    SmallVector<Value> X = map_to_vector(Handles, value);
    if (Row == "hypot")
      return make<complex::AbsOp>(
          Ty, complex::CreateOp::create(B, ComplexType::get(Ty), X[0], X[1]).getResult());
    if (Row == "fabs" && Complex)
      return widen(complex::AbsOp::create(B, partType(), X[0]));
    const auto *Found = find_if(Operations, [&](const auto &Each) { return Each.Row == Row; });
    if (Found == std::end(Operations))
      llvm::report_fatal_error("a formula uses '" + Row + "', which has no MLIR operation");
    StringAttr Name = B.getStringAttr(Complex ? Found->Complex : Found->Real);
    return handle(B.OpBuilder::create(B.getLoc(), Name, X, Ty)->getResult(0));
  }

  Handle compare(Relation Test, Handle Left, Handle Right) override {
    if (Complex && Test == Relation::Equal)
      return make<complex::EqualOp>(value(Left), value(Right));
    if (Complex) {
      Left = make<complex::ReOp>(partType(), value(Left));
      Right = make<complex::ReOp>(partType(), value(Right));
    }
    using P = arith::CmpFPredicate;
    static constexpr P Predicates[] = {P::OLT, P::OLE, P::OEQ, P::UNO};
    return make<arith::CmpFOp>(Predicates[llvm::to_underlying(Test)], value(Left), value(Right));
  }
  Handle negate(Handle Condition) override {
    return make<arith::XOrIOp>(value(Condition), kinase::constant(B, B.getI1Type(), 1));
  }
  Handle either(Handle Left, Handle Right) override {
    return make<arith::OrIOp>(value(Left), value(Right));
  }
  Handle select(Handle Condition, Handle IfTrue, Handle IfFalse) override {
    return make<arith::SelectOp>(value(Condition), value(IfTrue), value(IfFalse));
  }

  Handle integer(int Number) override {
    return handle(kinase::constant(B, B.getI32Type(), Number));
  }
  Handle offset(Handle Integer, int Amount) override {
    Value N = value(Integer);
    return make<arith::AddIOp>(N, kinase::constant(B, N.getType(), Amount));
  }
  Handle toReal(Handle Integer) override {
    return widen(B.createOrFold<arith::SIToFPOp>(partType(), value(Integer)));
  }

private:
  template <class OpT, class... Arguments> Handle make(Arguments... Operands) {
    return handle(OpT::create(B, Operands...));
  }
  FloatType partType() const { return cast<FloatType>(Complex ? Complex.getElementType() : Ty); }
  Handle widen(Value Real) {
    return Complex ? make<complex::CreateOp>(Ty, Real, zeroLike(B, Real)) : handle(Real);
  }

  Emitter &B;
  Type Ty;
  ComplexType Complex;
};

} // namespace

ScalarPoint pointOf(Value Result) {
  Operation *Op = Result.getDefiningOp();
  if (isa<math::SincosOp>(Op))
    return {Result == Op->getResult(0) ? "sin" : "cos", Op->getOperands(), Result};
  StringRef Name = Op->getName().getStringRef();
  const auto *Found = find_if(
      Operations, [&](const auto &Each) { return Each.Real == Name || Each.Complex == Name; });
  return {Found->Row, Op->getOperands(), Result};
}

bool variesWith(const ScalarPoint &At, unsigned Operand) {
  return dependsOn(scalarRule(At.Row), Operand);
}

/// Makes the partial harmless where it would turn a change of zero into a NaN. It stays elsewhere,
/// as a change that is zero may well have a derivative that is not.
static formula::Real guard(formula::Real Change, formula::Real Partial, Slope::Kind Kind) {
  auto IsFinite = [](formula::Real X) { return X * 0 == 0; };
  if (Kind == Slope::Times)
    return select(Change == 0 && !IsFinite(Partial), 0, Partial);
  return select(Change == 0 && (Partial == 0 || !IsFinite(Partial)), 1, Partial);
}

Value applyPartial(Emitter &B, const ScalarPoint &At, unsigned Operand, Value Change,
                   Mode Direction) {
  if (!Change || !variesWith(At, Operand))
    return {};
  FormulaBuilder Formulas(B, Change.getType());
  Slope S = Formulas.slope(At, Operand);
  formula::Real D = Formulas.real(Change);
  if (S.K == Slope::One)
    return Change;
  if (S.K == Slope::MinusOne)
    return FormulaBuilder::value((-D).H);
  if (S.K == Slope::Where)
    return FormulaBuilder::value(select(formula::Condition{S.V}, D, 0).H);

  formula::Real Partial{S.V};
  if (Direction == Mode::Reverse && isComplex(Change)) // See Note [Complex numbers].
    Partial = Formulas.real(complex::ConjOp::create(B, FormulaBuilder::value(S.V.H)));
  if (isSingular(scalarRule(At.Row)) || At.Row == "fdiv" || At.MayBeDropped)
    Partial = guard(D, Partial, S.K);
  return FormulaBuilder::value((S.K == Slope::Times ? D * Partial : D / Partial).H);
}

Value whereChosen(Emitter &B, const ScalarPoint &At, unsigned Operand) {
  return FormulaBuilder::value(FormulaBuilder(B, At.Result.getType()).slope(At, Operand).V.H);
}

} // namespace mlir::kinase
