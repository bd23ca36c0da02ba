#include "MLIR/Support/Values.h"

#include "MLIR/Support/Generics.h"

#include "mlir/Dialect/UB/IR/UBOps.h"

namespace mlir::kinase {

Value constant(Emitter &B, Type Ty, double Number) {
  if (auto Complex = dyn_cast<ComplexType>(Ty)) {
    Type Part = Complex.getElementType();
    return complex::ConstantOp::create(
        B, Ty, B.getArrayAttr({B.getFloatAttr(Part, Number), B.getFloatAttr(Part, 0)}));
  }
  if (isa<FloatType>(Ty))
    return arith::ConstantOp::create(B, B.getFloatAttr(Ty, Number));
  return arith::ConstantOp::create(B, B.getIntegerAttr(Ty, static_cast<int64_t>(Number)));
}

Value indexConstant(Emitter &B, int64_t Number) {
  return arith::ConstantIndexOp::create(B, Number);
}

Value emptyLike(Emitter &B, Value Tensor, Type Element) {
  return tensor::EmptyOp::create(B, tensor::getMixedSizes(B, B.getLoc(), Tensor),
                                 Element ? Element : getElementTypeOrSelf(Tensor));
}

Value filled(Emitter &B, Value Tensor, Value Element) {
  return linalg::FillOp::create(B, Element, Tensor).getResult(0);
}

Value zeroLike(Emitter &B, Value V) {
  if (!isTensor(V))
    return blankOf(B, V.getType());
  Value Element = constant(B, getElementTypeOrSelf(V), 0);
  return filled(B, emptyLike(B, V), Element);
}

Value blankOf(Emitter &B, Type Ty) {
  if (auto Tensor = dyn_cast<RankedTensorType>(Ty))
    return tensor::EmptyOp::create(
        B, Tensor, SmallVector<Value>(Tensor.getNumDynamicDims(), indexConstant(B, 0)));
  if (Ty.isIntOrIndexOrFloat() || isa<ComplexType>(Ty))
    return constant(B, Ty, 0);
  if (isa<VectorType>(Ty))
    return arith::ConstantOp::create(B, B.getZeroAttr(Ty));
  return ub::PoisonOp::create(B, Ty);
}

Value sum(Emitter &B, Value Left, Value Right) {
  if (!Left || !Right)
    return Left ? Left : Right;
  if (isTensor(Left))
    return buildMap(B, {Left, Right}, [&](ValueRange X) { return sum(B, X[0], X[1]); });
  if (isComplex(Left))
    return complex::AddOp::create(B, Left, Right, arith::FastMathFlags::nsz);
  return arith::AddFOp::create(B, Left, Right, arith::FastMathFlags::nsz);
}

bool allows(Operation *Op, arith::FastMathFlags Flags) {
  auto Flagged = dyn_cast_if_present<arith::ArithFastMathInterface>(Op);
  return Flagged && bitEnumContainsAll(Flagged.getFastMathFlagsAttr().getValue(), Flags);
}

static Zero both(Zero Real, Zero Imaginary) { return Real == Imaginary ? Real : Zero::None; }

static Zero zeroIn(Attribute Number) {
  if (auto Splat = dyn_cast<SplatElementsAttr>(Number))
    return zeroIn(Splat.getSplatValue<Attribute>());
  if (auto Parts = dyn_cast<ArrayAttr>(Number))
    return both(zeroIn(Parts[0]), zeroIn(Parts[1]));
  auto Real = dyn_cast<FloatAttr>(Number);
  if (!Real || !Real.getValue().isZero())
    return Zero::None;
  return Real.getValue().isNegative() ? Zero::Negative : Zero::Positive;
}

Zero zeroIn(Value V) {
  if (auto Fill = V.getDefiningOp<linalg::FillOp>())
    return Fill.value().getType() == getElementTypeOrSelf(V) ? zeroIn(Fill.value()) : Zero::None;
  if (auto Complex = V.getDefiningOp<complex::CreateOp>())
    return both(zeroIn(Complex.getReal()), zeroIn(Complex.getImaginary()));
  Attribute Number;
  return matchPattern(V, m_Constant(&Number)) ? zeroIn(Number) : Zero::None;
}

SetVector<Value> capturedBy(Operation *Op) {
  SetVector<Value> Captured;
  getUsedValuesDefinedAbove(Op->getRegions(), Captured);
  return Captured;
}

SmallVector<Value> valuesUsedBy(Operation *Op) {
  return join(Op->getOperands(), capturedBy(Op).getArrayRef());
}

} // namespace mlir::kinase
