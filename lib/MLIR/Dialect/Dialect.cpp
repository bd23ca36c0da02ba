#include "MLIR/Dialect/Dialect.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Transforms/InliningUtils.h"

#include "KinaseDialect.cpp.inc"
#include "KinaseInterface.cpp.inc"
#define GET_OP_CLASSES
#include "KinaseOps.cpp.inc"

namespace mlir::kinase {
namespace {

struct Inliner : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const override { return true; }
};

} // namespace

void KinaseDialect::initialize() {
  addOperations<JvpOp, VjpOp>();
  addInterfaces<Inliner>();
}

bool isDifferentiable(Type Ty) {
  if (auto Tensor = dyn_cast<RankedTensorType>(Ty))
    return !Tensor.getEncoding() && isDifferentiable(Tensor.getElementType());
  if (auto Complex = dyn_cast<ComplexType>(Ty))
    Ty = Complex.getElementType();
  return isa<FloatType>(Ty);
}

FunctionType derivativeType(FunctionType Primal, Mode Direction, ArrayRef<int64_t> Wrt) {
  SmallVector<Type> Given = map_to_vector(Wrt, [&](int64_t I) { return Primal.getInput(I); });
  SmallVector<Type> Returned(Primal.getResults());
  if (Direction == Mode::Reverse)
    std::swap(Given, Returned);
  Given.insert(Given.begin(), Primal.getInputs().begin(), Primal.getInputs().end());
  return FunctionType::get(Primal.getContext(), Given, Returned);
}

static LogicalResult verifyIndices(Operation *Request, FunctionType Primal, ArrayRef<int64_t> Wrt) {
  if (Wrt.empty())
    return Request->emitOpError("needs at least one index in 'wrt'");
  for (int64_t Index : Wrt) {
    if (Index < 0 || Index >= Primal.getNumInputs())
      return Request->emitOpError() << "has index " << Index << " in 'wrt', but the callee takes "
                                    << Primal.getNumInputs() << " argument(s)";
    if (llvm::count(Wrt, Index) > 1)
      return Request->emitOpError() << "has index " << Index << " in 'wrt' more than once";
    if (!isDifferentiable(Primal.getInput(Index)))
      return Request->emitOpError()
             << "can't differentiate by argument " << Index << " of type " << Primal.getInput(Index)
             << "; use a float, a complex number or a ranked tensor of either";
  }
  return success();
}

/// Integers are allowed among the results. Their seeds are ignored, and their tangents are zero.
static bool isAllowedResult(Type Ty) {
  if (isDifferentiable(Ty))
    return true;
  auto Tensor = dyn_cast<RankedTensorType>(Ty);
  return (Tensor ? Tensor.getElementType() : Ty).isSignlessIntOrIndex();
}

static LogicalResult verifyRequest(Operation *Request, FlatSymbolRefAttr Name, Mode Direction,
                                   ArrayRef<int64_t> Wrt, SymbolTableCollection &Symbols) {
  auto Callee = Symbols.lookupNearestSymbolFrom<func::FuncOp>(Request, Name);
  if (!Callee)
    return Request->emitOpError() << "refers to " << Name << ", which is not a 'func.func'";
  if (failed(verifyIndices(Request, Callee.getFunctionType(), Wrt)))
    return failure();
  for (Type Result : Callee.getResultTypes())
    if (!isAllowedResult(Result))
      return Request->emitOpError() << "can't differentiate a result of type " << Result
                                    << "; return numbers or ranked tensors";

  FunctionType Expected = derivativeType(Callee.getFunctionType(), Direction, Wrt);
  if (llvm::equal(Request->getOperandTypes(), Expected.getInputs()) &&
      llvm::equal(Request->getResultTypes(), Expected.getResults()))
    return success();
  return Request->emitOpError()
         << "must have type " << Expected << ": the arguments of " << Name
         << (Direction == Mode::Reverse
                 ? " and a seed for each result, to the gradients"
                 : " and a tangent for each index, to the results' tangents");
}

LogicalResult VjpOp::verifySymbolUses(SymbolTableCollection &Symbols) {
  return verifyRequest(*this, getCalleeAttr(), Mode::Reverse, getWrt(), Symbols);
}

LogicalResult JvpOp::verifySymbolUses(SymbolTableCollection &Symbols) {
  return verifyRequest(*this, getCalleeAttr(), Mode::Forward, getWrt(), Symbols);
}

} // namespace mlir::kinase
