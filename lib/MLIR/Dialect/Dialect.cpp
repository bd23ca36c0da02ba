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
  addOperations<JvpOp, StopGradientOp, VjpOp>();
  addInterfaces<Inliner>();
}

bool isDifferentiable(Type Ty) {
  if (auto Tensor = dyn_cast<RankedTensorType>(Ty))
    return !Tensor.getEncoding() && isDifferentiable(Tensor.getElementType());
  if (auto Complex = dyn_cast<ComplexType>(Ty))
    Ty = Complex.getElementType();
  return isa<FloatType>(Ty);
}

FunctionType Request::typeFor(FunctionType Primal) const {
  SmallVector<Type> Given(Primal.getInputs()), Returned;
  if (WithValue)
    append_range(Returned, Primal.getResults());
  append_range(Direction == Mode::Forward ? Returned : Given, Primal.getResults());
  for (int64_t Index : Wrt) {
    Type Ty = Primal.getInput(Index);
    (Direction == Mode::Forward || isa<MemRefType>(Ty) ? Given : Returned).push_back(Ty);
  }
  return FunctionType::get(Primal.getContext(), Given, Returned);
}

Request requestOf(Operation *Op) {
  if (auto Jvp = dyn_cast<JvpOp>(Op))
    return {Mode::Forward, SmallVector<int64_t>(Jvp.getWrt()), Jvp.getWithValue()};
  auto Vjp = cast<VjpOp>(Op);
  return {Mode::Reverse, SmallVector<int64_t>(Vjp.getWrt()), Vjp.getWithValue()};
}

Request requestForRule(func::FuncOp Function, Mode Direction) {
  ArrayRef<Type> Inputs = Function.getArgumentTypes();
  return {Direction, filter_to_vector(llvm::seq<int64_t>(Inputs.size()),
                                      [&](int64_t I) { return isDifferentiable(Inputs[I]); })};
}

func::FuncOp ruleOf(func::FuncOp Function, Mode Direction) {
  auto Name = Function->getAttrOfType<FlatSymbolRefAttr>(ruleAttribute(Direction));
  return Name ? SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(Function, Name) : nullptr;
}

bool hasRule(func::FuncOp Function) {
  return Function->hasAttr(ruleAttribute(Mode::Forward)) ||
         Function->hasAttr(ruleAttribute(Mode::Reverse));
}

static bool isFloatValue(Type Ty) {
  auto Vector = dyn_cast<VectorType>(Ty);
  return isDifferentiable(Vector && !Vector.isScalable() ? Vector.getElementType() : Ty);
}

static bool isFloatBuffer(Type Ty) {
  auto Buffer = dyn_cast<MemRefType>(Ty);
  return Buffer && Buffer.isStrided() && isFloatValue(Buffer.getElementType());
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
    if (!isFloatValue(Primal.getInput(Index)) && !isFloatBuffer(Primal.getInput(Index)))
      return Request->emitOpError()
             << "can't differentiate by argument " << Index << " of type " << Primal.getInput(Index)
             << "; use a float, a complex number, or a ranked tensor, vector or memref of them";
  }
  return success();
}

/// Integers are allowed among the results. Their seeds are ignored, and their tangents are zero.
static bool isAllowedResult(Type Ty) {
  if (isFloatValue(Ty))
    return true;
  auto Tensor = dyn_cast<RankedTensorType>(Ty);
  return (Tensor ? Tensor.getElementType() : Ty).isSignlessIntOrIndex();
}

static LogicalResult verifyRequest(Operation *Op, FlatSymbolRefAttr Name,
                                   SymbolTableCollection &Symbols) {
  auto Callee = Symbols.lookupNearestSymbolFrom<func::FuncOp>(Op, Name);
  if (!Callee)
    return Op->emitOpError() << "refers to " << Name << ", which is not a 'func.func'";
  Request Wanted = requestOf(Op);
  if (failed(verifyIndices(Op, Callee.getFunctionType(), Wanted.Wrt)))
    return failure();
  for (Type Result : Callee.getResultTypes())
    if (!isAllowedResult(Result))
      return Op->emitOpError() << "can't differentiate a result of type " << Result
                               << "; return numbers or ranked tensors";

  FunctionType Expected = Wanted.typeFor(Callee.getFunctionType());
  if (llvm::equal(Op->getOperandTypes(), Expected.getInputs()) &&
      llvm::equal(Op->getResultTypes(), Expected.getResults()))
    return success();
  bool IsForward = Wanted.Direction == Mode::Forward;
  bool HasShadows =
      any_of(Wanted.Wrt, [&](int64_t I) { return isa<MemRefType>(Expected.getInput(I)); });
  return Op->emitOpError() << "must have type " << Expected << ": the arguments of " << Name
                           << (IsForward ? " and a tangent for each index"
                                         : " and a seed for each result")
                           << (HasShadows && !IsForward ? " and a shadow for each memref" : "")
                           << (Wanted.WithValue ? ", to the results and " : ", to ")
                           << (IsForward ? "the results' tangents" : "the gradients");
}

LogicalResult VjpOp::verifySymbolUses(SymbolTableCollection &Symbols) {
  return verifyRequest(*this, getCalleeAttr(), Symbols);
}

LogicalResult JvpOp::verifySymbolUses(SymbolTableCollection &Symbols) {
  return verifyRequest(*this, getCalleeAttr(), Symbols);
}

LogicalResult StopGradientOp::verify() {
  if (isAllowedResult(getType()))
    return success();
  return emitOpError() << "takes a number, a ranked tensor or a vector of floats, not "
                       << getType();
}

static LogicalResult verifyRule(Operation *Op, Mode Direction) {
  auto Function = dyn_cast<func::FuncOp>(Op);
  func::FuncOp Rule = Function ? ruleOf(Function, Direction) : nullptr;
  if (!Rule)
    return Op->emitError() << "'" << ruleAttribute(Direction)
                           << "' must be on a 'func.func', and name another";
  if (!Function.isExternal() && !Function.getNoInline())
    return Op->emitError() << "inlining @" << Function.getName()
                           << " would lose its rule; give it the attribute 'no_inline'";
  if (any_of(llvm::concat<const Type>(Function.getArgumentTypes(), Function.getResultTypes()),
             llvm::IsaPred<BaseMemRefType, LLVM::LLVMPointerType>))
    return Op->emitError()
           << "a rule can't describe what @" << Function.getName()
           << " does to memory; give the rule to a function on tensors that calls it";
  FunctionType Expected = requestForRule(Function, Direction).typeFor(Function.getFunctionType());
  if (Rule.getFunctionType() == Expected)
    return success();
  return Op->emitError() << "the rule @" << Rule.getName() << " must have type " << Expected
                         << ", that of a '" << ruleAttribute(Direction)
                         << "' by all arguments that hold floats";
}

LogicalResult KinaseDialect::verifyOperationAttribute(Operation *Op, NamedAttribute Given) {
  for (Mode Direction : {Mode::Forward, Mode::Reverse})
    if (Given.getName() == ruleAttribute(Direction))
      return verifyRule(Op, Direction);
  if (Given.getName() != SnapshotsAttribute)
    return Op->emitError() << "unknown attribute " << Given.getName()
                           << "; Kinase has 'kinase.jvp', 'kinase.vjp' and 'kinase.snapshots'";
  auto Count = dyn_cast<IntegerAttr>(Given.getValue());
  if (isa<scf::ForOp>(Op) && Count && Count.getValue().isStrictlyPositive())
    return success();
  return Op->emitError() << "'" << SnapshotsAttribute
                         << "' must be on an 'scf.for', and be a positive integer";
}

} // namespace mlir::kinase
