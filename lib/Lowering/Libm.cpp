// Makes calls to libm pure, and splits the functions that have two results into operations that
// have one, with plain stores in place of their output parameters.

#include "Core/Intrinsics.h"
#include "Lowering/Families.h"
#include "Lowering/Rewrite.h"
#include "Rules/IROperations.h"
#include "Support/Functions.h"
#include "Support/Leaves.h"
#include "Support/Marks.h"

#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;

namespace kinase::lowering {

bool observesMathEffects(const Function &F) {
  static constexpr StringLiteral ErrnoAccessors[] = {"__errno_location", "__error"};
  return F.hasFnAttribute(Attribute::StrictFP) ||
         any_of(ErrnoAccessors, [&](StringRef Name) { return F.getParent()->getFunction(Name); });
}

using Results = std::array<Value *, 2>;

static Results splitSinCos(Rewrite &R, Value *X) {
  return {R.operation("sin", X), R.operation("cos", X)};
}

static Results splitSinCosPi(Rewrite &R, Value *X) {
  return {R.operation("sinpi", X), R.operation("cospi", X)};
}

static Results splitModf(Rewrite &R, Value *X) {
  Value *Whole = R.operation("trunc", X);
  Value *Fraction = R.B.CreateSelect(R.B.CreateFCmpOEQ(X, Whole), ConstantFP::getZero(X->getType()),
                                     R.B.CreateFSub(X, Whole));
  return {createGraft(R.B, R.operation("copysign", {Fraction, X}), X), Whole};
}

static Results splitFrexp(Rewrite &R, Value *X) {
  auto *PairTy = dyn_cast<StructType>(R.Call.getType());
  Type *ExponentTy = PairTy ? PairTy->getElementType(1) : R.B.getInt32Ty();
  CallInst *Exact = R.B.CreateIntrinsic(Intrinsic::frexp, {X->getType(), ExponentTy}, X);
  marks::Inactive.set(*Exact);
  Value *Exponent = R.B.CreateExtractValue(Exact, 1);
  Value *Model = R.operation("ldexp", {X, R.B.CreateNeg(Exponent)});
  return {createGraft(R.B, R.B.CreateExtractValue(Exact, 0), Model), Exponent};
}

namespace {

/// A function of one real with two results. The intrinsic returns both. The library's function
/// stores the last ones through its `Outputs` pointers, and returns the first if that is left.
struct TwoResultFunction {
  StringLiteral Name;
  Intrinsic::ID ID;
  unsigned Outputs;
  Results (*Split)(Rewrite &, Value *);

  bool matches(const CallBase &Call) const;
};

constexpr TwoResultFunction TwoResultFunctions[] = {
    {"sincos", Intrinsic::sincos, 2, splitSinCos},
    {"sincospi", Intrinsic::sincospi, 2, splitSinCosPi},
    {"modf", Intrinsic::modf, 1, splitModf},
    {"frexp", Intrinsic::frexp, 1, splitFrexp},
};

} // namespace

bool TwoResultFunction::matches(const CallBase &Call) const {
  if (Call.getIntrinsicID() == ID)
    return true;
  StringRef Suffix = Call.getCalledOperand()->getName();
  if (!Suffix.consume_front(Name) || !is_contained({"", "f", "l", "f128"}, Suffix) ||
      Call.arg_size() != 1 + Outputs)
    return false;
  Type *Ty = Call.getArgOperand(0)->getType();
  return Ty->isFloatingPointTy() &&
         (Outputs == 2 ? Call.getType()->isVoidTy() : Call.getType() == Ty) &&
         all_of(drop_begin(Call.args()), [](Value *V) { return V->getType()->isPointerTy(); });
}

static void splitResults(CallBase &Call, const TwoResultFunction &Function) {
  Rewrite R(Call);
  Results Parts = Function.Split(R, R.operand(0));
  if (R.Call.getType()->isStructTy())
    return R.replaceWith(R.assemble(Parts));
  for (auto [Part, Pointer] :
       zip_equal(ArrayRef(Parts).take_back(Function.Outputs), drop_begin(R.Call.args())))
    R.B.CreateStore(Part, Pointer);
  R.replaceWith(Function.Outputs == 1 ? Parts[0] : nullptr);
}

/// Functions that also store an `int`, with the function that only returns the same value.
static constexpr std::pair<StringLiteral, StringLiteral> IntOutputFunctions[] = {
    {"remquo", "remainder"},
    {"lgamma_r", "lgamma"},
};

/// Lets the call write to a slot of its own, so that the user's memory sees an ordinary store.
static void separateIntOutput(CallBase &Call, StringRef PureName) {
  Rewrite R(Call);
  Value *Slot = createLocal(R.B, R.B.getInt32Ty());
  SmallVector<Value *, 3> Operands(R.Call.args());
  Value *Output = Operands.pop_back_val();
  R.Call.setArgOperand(Operands.size(), Slot);
  R.Call.setTailCall(false);
  R.Call.setAttributes(
      R.Call.getAttributes().removeParamAttributes(R.B.getContext(), Operands.size()));
  if (!observesMathEffects(*R.Call.getFunction()))
    R.Call.setOnlyAccessesArgMemory();
  R.B.CreateStore(R.B.CreateLoad(R.B.getInt32Ty(), Slot), Output);
  R.graft(R.operation(PureName, Operands));
}

/// Replaces x^0, x^1, x^2 and x^-1 by the arithmetic that rounds the same exact value.
static bool foldPower(CallBase &Call) {
  using namespace PatternMatch;
  auto HasExponent = [Exponent = Call.getArgOperand(1)](int N) {
    const auto *Whole = dyn_cast<ConstantInt>(Exponent);
    return Whole ? Whole->getSExtValue() == N : match(Exponent, m_SpecificFP(N));
  };
  static constexpr int Exponents[] = {-1, 0, 1, 2};
  const int *N = find_if(Exponents, HasExponent);
  if (N == std::end(Exponents))
    return false;
  Rewrite R(Call);
  R.B.setFastMathFlags(R.Call.getFastMathFlags());
  Value *X = R.operand(0), *One = ConstantFP::get(X->getType(), 1);
  if (*N == -1)
    R.replaceWith(R.B.CreateFDiv(One, X));
  else if (*N == 2)
    R.replaceWith(R.B.CreateFMul(X, X));
  else
    R.replaceWith(*N == 0 ? One : X);
  return true;
}

/// The slope 2^n of a scaling may be out of range where its product with a change is not. So the
/// derivative is that of three scalings, each by a third of the exponent.
static bool splitScaling(CallBase &Call, const ScalarRule &Rule) {
  using namespace PatternMatch;
  Value *X = Call.getArgOperand(0), *N = Call.getArgOperand(1);
  const fltSemantics &Format = X->getType()->getScalarType()->getFltSemantics();
  const APInt *Known;
  if (isa<Constant>(X) ||
      (match(N, m_APInt(Known)) && Known->abs().ult(APFloat::semanticsMaxExponent(Format))))
    return false;
  Rewrite R(Call);
  Value *One = ConstantFP::get(X->getType(), 1);
  Value *Third = R.B.CreateSDiv(N, ConstantInt::get(N->getType(), 3));
  Value *Step = R.operation(Rule.Name, {One, Third});
  Value *Rest = R.operation(Rule.Name, {One, R.B.CreateSub(N, R.B.CreateAdd(Third, Third))});
  if (!observesMathEffects(*R.Call.getFunction()))
    markPure(R.Call);
  R.graft(R.B.CreateFMul(R.B.CreateFMul(R.B.CreateFMul(X, Step), Step), Rest));
  return true;
}

static bool makePure(CallBase &Call, const ScalarRule &Rule) {
  // For wider types, the backend may choose another function than the one called, or have none.
  Type *Ty = Call.getArgOperand(Rule.operands().find('f'))->getType();
  Intrinsic::ID ID = getIntrinsicFor(Rule);
  if (ID && (Ty->isFloatTy() || Ty->isDoubleTy())) {
    Rewrite R(Call);
    SmallVector<Value *, 3> Operands(R.Call.args());
    R.replaceWith(R.B.CreateIntrinsic(R.Call.getType(), ID, Operands,
                                      isa<FPMathOperator>(R.Call) ? &R.Call : nullptr));
    return true;
  }
  if (isa<CallInst>(Call) && Call.doesNotAccessMemory() && Call.doesNotThrow() && Call.willReturn())
    return false;
  markPure(Rewrite(Call).Call);
  return true;
}

/// The vectoriser calls glibc's functions for vectors by names such as `_ZGVdN4v_sin`.
static bool lowerVectorVariant(CallBase &Call) {
  StringRef Name = Call.getCalledOperand()->getName();
  auto IsLikeResult = [&](const Value *V) { return V->getType() == Call.getType(); };
  if (!Name.consume_front("_ZGV") || !Name.drop_front().starts_with("N") ||
      !isa<FixedVectorType>(Call.getType()) || !all_of(Call.args(), IsLikeResult))
    return false;
  const ScalarRule *Rule = findScalarRule(Name.split('_').second);
  if (!Rule || Rule->operands() != std::string(Call.arg_size(), 'f'))
    return false;
  Rewrite R(Call);
  R.replaceWith(R.operation(Rule->Name, Values(R.Call.args())));
  return true;
}

bool lowerLibm(CallBase &Call) {
  if (lowerVectorVariant(Call))
    return true;
  for (const TwoResultFunction &Function : TwoResultFunctions)
    if (Function.matches(Call)) {
      splitResults(Call, Function);
      return true;
    }

  const ScalarRule *Rule = findOperation(Call);
  if (!Rule)
    return false;
  for (auto [Name, PureName] : IntOutputFunctions)
    if (Rule->Name == Name) {
      separateIntOutput(Call, PureName);
      return true;
    }

  if ((Rule->Name == "ldexp" || Rule->Name == "scalbln") && splitScaling(Call, *Rule))
    return true;

  bool IsIntrinsic = Call.getIntrinsicID() != Intrinsic::not_intrinsic;
  bool SetsSign = Rule->Name == "lgamma" && Call.getModule()->getNamedValue("signgam");
  if (Rule->operands().contains('p') || SetsSign ||
      (!IsIntrinsic && observesMathEffects(*Call.getFunction())))
    return false;
  if ((Rule->Name == "pow" || Rule->Name == "powi") && foldPower(Call))
    return true;
  return !IsIntrinsic && makePure(Call, *Rule);
}

} // namespace kinase::lowering
