// The operations of `complex` that are not holomorphic. See Note [Complex numbers].

#include "MLIR/Differentiate/Partials.h"
#include "MLIR/Rules/Rules.h"

namespace mlir::kinase {

static Value re(Emitter &B, Value Z) { return B.createOrFold<complex::ReOp>(Z); }
static Value im(Emitter &B, Value Z) { return B.createOrFold<complex::ImOp>(Z); }
static Value pair(Emitter &B, Value Re, Value Im) {
  return complex::CreateOp::create(B, ComplexType::get(Re.getType()), Re, Im);
}

static void transposeCreate(complex::CreateOp Op, Value Seed, Sweep &S) {
  S.addChange(Op.getReal(), re(S.B, Seed));
  S.addChange(Op.getImaginary(), im(S.B, Seed));
}

static void transposeRe(complex::ReOp Op, Value Seed, Sweep &S) {
  S.addChange(Op.getComplex(), pair(S.B, Seed, zeroLike(S.B, Seed)));
}

static void transposeIm(complex::ImOp Op, Value Seed, Sweep &S) {
  S.addChange(Op.getComplex(), pair(S.B, zeroLike(S.B, Seed), Seed));
}

static void transposeConj(complex::ConjOp Op, Value Seed, Sweep &S) {
  S.addChange(Op.getComplex(), complex::ConjOp::create(S.B, Seed));
}

/// Re(conj(Z) Seed), the inner product of two pairs. A seed of zero gives zero, whatever Z is.
static Value inner(Emitter &B, Value Z, Value Seed) {
  Value Total;
  for (auto Part : {re, im}) {
    Value Change = Part(B, Seed), Factor = Part(B, Z);
    ScalarPoint Product{"fmul", {Change, Factor}, arith::MulFOp::create(B, Change, Factor), true};
    Total = sum(B, Total, applyPartial(B, Product, 0, Change, Mode::Reverse));
  }
  return Total;
}

static Value scale(Emitter &B, Value Z, Value Real) {
  Value Re = arith::MulFOp::create(B, re(B, Z), Real);
  return pair(B, Re, arith::MulFOp::create(B, im(B, Z), Real));
}

namespace {

/// abs is hypot(re, im), and angle is atan2(im, re). sign is exp(i angle), so it moves along
/// i sign by as much as the angle does.
struct PolarRule : Rule<PolarRule> {
  struct Point {
    ScalarPoint At;
    unsigned Re, Im;
    Value Along; ///< Null where the result is real.
  };

  static Point point(Operation *Op, Sweep &S) {
    Emitter &B = S.B;
    Value Z = S.primal(Op->getOperand(0)), Result = S.primal(Op->getResult(0));
    Value X = re(B, Z), Y = im(B, Z);
    if (isa<complex::AbsOp>(Op))
      return {{"hypot", {X, Y}, Result}, 0, 1, {}};
    if (isa<complex::AngleOp>(Op))
      return {{"atan2", {Y, X}, Result}, 1, 0, {}};
    Value MinusIm = arith::NegFOp::create(B, im(B, Result));
    return {
        {"atan2", {Y, X}, complex::AngleOp::create(B, Z)}, 1, 0, pair(B, MinusIm, re(B, Result))};
  }

  void emitTangent(Operation *Op, Sweep &S) const {
    Value D = S.change(Op->getOperand(0));
    if (!D)
      return;
    Point P = point(Op, S);
    Value Real = applyPartial(S.B, P.At, P.Re, re(S.B, D), Mode::Forward);
    Real = sum(S.B, Real, applyPartial(S.B, P.At, P.Im, im(S.B, D), Mode::Forward));
    S.setChange(Op->getResult(0), P.Along ? scale(S.B, P.Along, Real) : Real);
  }

  void emitAdjoint(Operation *Op, Sweep &S) const {
    Point P = point(Op, S);
    P.At.MayBeDropped = S.GuardsProducts;
    Value Seed = S.change(Op->getResult(0));
    if (P.Along)
      Seed = inner(S.B, P.Along, Seed);
    Value Re = applyPartial(S.B, P.At, P.Re, Seed, Mode::Reverse);
    S.addChange(Op->getOperand(0),
                pair(S.B, Re, applyPartial(S.B, P.At, P.Im, Seed, Mode::Reverse)));
  }
};

} // namespace

void attachComplexRules(MLIRContext &Context) {
  attachLinear<complex::CreateOp, transposeCreate>(Context);
  attachLinear<complex::ReOp, transposeRe>(Context);
  attachLinear<complex::ImOp, transposeIm>(Context);
  attachLinear<complex::ConjOp, transposeConj>(Context);
  PolarRule::attachTo<complex::AbsOp, complex::AngleOp, complex::SignOp>(Context);
}

} // namespace mlir::kinase
