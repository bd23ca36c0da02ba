#include "MLIR/Support/Values.h"

#include "MLIR/Support/Generics.h"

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
  Value Zero = constant(B, getElementTypeOrSelf(V), 0);
  return isTensor(V) ? filled(B, emptyLike(B, V), Zero) : Zero;
}

bool isZero(Value V) {
  if (auto Fill = V.getDefiningOp<linalg::FillOp>())
    return isZero(Fill.value());
  if (auto Complex = V.getDefiningOp<complex::ConstantOp>())
    return all_of(Complex.getValue(),
                  [](Attribute A) { return matchPattern(A, m_AnyZeroFloat()); });
  if (auto Complex = V.getDefiningOp<complex::CreateOp>())
    return isZero(Complex.getReal()) && isZero(Complex.getImaginary());
  return matchPattern(V, m_AnyZeroFloat());
}

Value sum(Emitter &B, Value Left, Value Right) {
  if (!Left || !Right)
    return Left ? Left : Right;
  if (isTensor(Left))
    return buildMap(B, {Left, Right}, [&](ValueRange X) { return sum(B, X[0], X[1]); });
  if (isComplex(Left))
    return complex::AddOp::create(B, Left, Right);
  return arith::AddFOp::create(B, Left, Right);
}

void assertEqual(Emitter &B, Value Left, Value Right, const Twine &CauseAndCure) {
  std::string Place;
  if (auto Where = B.getLoc()->findInstanceOf<FileLineColLoc>())
    llvm::raw_string_ostream(Place) << Where.getFilename().getValue() << ':' << Where.getLine()
                                    << ':' << Where.getColumn() << ": ";
  cf::AssertOp::create(B, arith::CmpIOp::create(B, arith::CmpIPredicate::eq, Left, Right),
                       (Place + "error: " + CauseAndCure).str());
}

void eraseDeadCode(Block &Body) {
  for (Operation &Op : make_early_inc_range(llvm::reverse(Body))) {
    if (isOpTriviallyDead(&Op)) {
      Op.erase();
      continue;
    }
    for (Region &Nested : Op.getRegions())
      for (Block &Inner : Nested)
        eraseDeadCode(Inner);
  }
}

Value originOf(Value V, function_ref<bool(OpResult)> Follows) {
  auto Result = dyn_cast<OpResult>(V);
  if (auto Loop = V.getDefiningOp<scf::ForOp>(); Loop && Follows(Result))
    return originOf(Loop.getTiedLoopInit(Result)->get(), Follows);
  auto Update = V.getDefiningOp<DestinationStyleOpInterface>();
  return Update && Follows(Result) ? originOf(Update.getTiedOpOperand(Result)->get(), Follows) : V;
}

Value originOfShape(Value V) {
  return originOf(V, [](OpResult Result) {
    auto Loop = dyn_cast<scf::ForOp>(Result.getOwner());
    return !Loop || keepsShape(Loop, Result.getResultNumber());
  });
}

bool keepsShape(scf::ForOp Loop, unsigned Position) {
  Value Argument = Loop.getRegionIterArg(Position);
  return isTensor(Argument) && (cast<ShapedType>(Argument.getType()).hasStaticShape() ||
                                originOfShape(Loop.getYieldedValues()[Position]) == Argument);
}

SetVector<Value> capturedBy(Operation *Op) {
  SetVector<Value> Captured;
  getUsedValuesDefinedAbove(Op->getRegions(), Captured);
  return Captured;
}

} // namespace mlir::kinase
