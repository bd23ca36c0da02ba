// All that passes between the two sides is put in *boxes*, which are memrefs, so that one form of
// request serves for every type:
//
//   __enzyme_autodiff(f.boxed, enzyme_const, boxes...,
//                     enzyme_dup, boxes..., enzyme_interleave, shadows...)
//
// `f.boxed` opens its boxes, calls `f`, and writes the results to further boxes. Their shadows hold
// the seeds in reverse mode, and get the tangents in forward mode. Lowering expands each memref to
// its pointers, sizes and strides, which all take the marker before them.

#include "MLIR/Differentiate/HandOver.h"

#include "MLIR/Normalize/Forms.h"
#include "MLIR/Support/Checks.h"
#include "MLIR/Support/Effects.h"
#include "MLIR/Support/Generics.h"

#include "mlir/Dialect/Tensor/Utils/Utils.h"

namespace mlir::kinase {

static Type boxFor(Type Ty) {
  if (auto Tensor = dyn_cast<RankedTensorType>(Ty))
    return MemRefType::get(Tensor.getShape(), Tensor.getElementType());
  return isa<BaseMemRefType>(Ty) || !BaseMemRefType::isValidElementType(Ty)
             ? Ty
             : MemRefType::get({}, Ty);
}

static void store(Emitter &B, Value V, Value Box) {
  if (isTensor(V))
    bufferization::MaterializeInDestinationOp::create(B, Type(), V, Box, /*restrict=*/false,
                                                      /*writable=*/true);
  else
    memref::StoreOp::create(B, V, Box);
}

static Value box(Emitter &B, Value V) {
  if (boxFor(V.getType()) == V.getType())
    return V;
  auto Ty = cast<MemRefType>(boxFor(V.getType()));
  Value Box =
      isTensor(V)
          ? Value(memref::AllocOp::create(B, Ty, tensor::createDynamicDimValues(B, B.getLoc(), V)))
          : memref::AllocaOp::create(B, Ty);
  store(B, V, Box);
  return Box;
}

static Value unbox(Emitter &B, Type Ty, Value Box) {
  if (Ty == Box.getType())
    return Box;
  if (isa<TensorType>(Ty))
    return bufferization::ToTensorOp::create(B, Ty, Box, /*restrict=*/true);
  return memref::LoadOp::create(B, Box);
}

static Value zeroFor(Emitter &B, Type Ty) { return zeroLike(B, blankOf(B, Ty)); }

static bool holdsFloats(Type Ty) { return !getElementTypeOrSelf(Ty).isIntOrIndex(); }

static LogicalResult checkForLLVM(func::FuncOp Primal) {
  for (Type Ty : Primal.getResultTypes())
    if (auto Shaped = dyn_cast<ShapedType>(Ty); Shaped && !Shaped.hasStaticShape())
      return emitError(Primal.getLoc())
             << "can't differentiate @" << Primal.getName()
             << ": it passes active values through memory, and returns a tensor of dynamic size; "
                "write that to a memref argument";
  auto UsesRule = [](Operation *Op) {
    func::FuncOp Callee = calleeOf(Op);
    if (!Callee || !hasRule(Callee))
      return false;
    emitError(Op->getLoc())
        << "a function that the LLVM plugin differentiates can't use the rule of @"
        << Callee.getName() << "; register it as in C, or keep the active values in tensors";
    return true;
  };
  return failure(anyUnder(Primal, UsesRule));
}

static func::FuncOp declare(Location Where, SymbolTable &Symbols, const Twine &Name,
                            TypeRange Inputs, TypeRange Results = {}) {
  auto New = func::FuncOp::create(Where, Name.str(),
                                  FunctionType::get(Where.getContext(), Inputs, Results));
  New.setPrivate();
  Symbols.insert(New);
  return New;
}

namespace {

/// The boxes are numbered: first those of the arguments, and then those of the results.
class BoxedRequest {
public:
  BoxedRequest(func::FuncOp Primal, const Request &Wanted, func::FuncOp Derivative)
      : Primal(Primal), Derivative(Derivative), Wanted(Wanted), Symbols(Derivative->getParentOp()),
        B(Emitter::atBlockEnd(Primal.getLoc(), &Derivative.front())) {}

  void emit();

private:
  Value shadowOfArgument(int64_t Index, ValueRange &Given);
  Value marker(StringRef Name);
  func::FuncOp defineBoxed(ArrayRef<unsigned> Order);
  void emitCall();

  func::FuncOp Primal, Derivative;
  const Request &Wanted;
  SymbolTable Symbols;
  Emitter B;
  SmallVector<Value> Boxes, Shadows; ///< A constant has a null shadow.
};

} // namespace

Value BoxedRequest::marker(StringRef Name) {
  if (!Symbols.lookup(Name)) {
    Emitter Detached(B.getLoc(), B.getContext());
    Symbols.insert(LLVM::GlobalOp::create(Detached, B.getI32Type(), /*isConstant=*/false,
                                          LLVM::Linkage::External, Name, Attribute()));
  }
  return LLVM::AddressOfOp::create(B, LLVM::LLVMPointerType::get(B.getContext()), Name);
}

func::FuncOp BoxedRequest::defineBoxed(ArrayRef<unsigned> Order) {
  func::FuncOp Boxed =
      declare(B.getLoc(), Symbols, Primal.getName() + ".boxed",
              map_to_vector(Order, [&](unsigned I) { return Boxes[I].getType(); }));
  Emitter In = Emitter::atBlockEnd(B.getLoc(), Boxed.addEntryBlock());
  auto Box = [&](unsigned I) { return Boxed.getArgument(llvm::find(Order, I) - Order.begin()); };
  SmallVector<Value> Arguments;
  for (auto [I, Ty] : llvm::enumerate(Primal.getArgumentTypes()))
    Arguments.push_back(unbox(In, Ty, Box(I)));
  for (auto [I, Result] : llvm::enumerate(func::CallOp::create(In, Primal, Arguments).getResults()))
    store(In, Result, Box(Arguments.size() + I));
  func::ReturnOp::create(In);
  return Boxed;
}

void BoxedRequest::emitCall() {
  SmallVector<unsigned> Order;
  SmallVector<Value> Operands;
  for (bool IsActive : {false, true}) {
    auto Group = filter_to_vector(llvm::seq<unsigned>(Boxes.size()),
                                  [&](unsigned I) { return IsActive == bool(Shadows[I]); });
    if (!Group.empty())
      Operands.push_back(marker(IsActive ? "enzyme_dup" : "enzyme_const"));
    for (unsigned I : Group)
      Operands.push_back(Boxes[I]);
    append_range(Order, Group);
  }
  Operands.push_back(marker("enzyme_interleave"));
  append_range(Operands, filter_to_vector(Shadows, [](Value V) { return bool(V); }));
  func::FuncOp Boxed = defineBoxed(Order);
  Operands.insert(Operands.begin(),
                  func::ConstantOp::create(B, Boxed.getFunctionType(), Boxed.getName()));
  StringRef Entry = Wanted.Direction == Mode::Forward ? "__enzyme_fwddiff." : "__enzyme_autodiff.";
  func::CallOp::create(
      B, declare(B.getLoc(), Symbols, Entry + Primal.getName(), ValueRange(Operands).getTypes()),
      Operands);
}

/// The shadow of a memref is reached through the offset and the strides of the memref.
static void requireLayout(Emitter &B, Value Shadow, Value Buffer, const Twine &What) {
  auto Ty = dyn_cast<MemRefType>(Buffer.getType());
  if (!Ty || Ty.getLayout().isIdentity())
    return;
  auto Layout = [&](Value V) {
    auto Metadata = memref::ExtractStridedMetadataOp::create(B, V);
    return getAsOpFoldResult(join({Metadata.getOffset()}, Metadata.getStrides()));
  };
  SmallVector<OpFoldResult> Got = Layout(Shadow);
  requireEqual(B, Got, Layout(Buffer),
               What +
                   " has the offset and strides {0}, but its value has {1}; give both one layout");
}

/// The LLVM plugin takes memory that is its own shadow to be constant.
static void requireApart(Emitter &B, Value Shadow, Value Buffer, const Twine &What) {
  if (!isa<MemRefType>(Buffer.getType()))
    return;
  Value Start = memref::ExtractAlignedPointerAsIndexOp::create(B, Buffer);
  Value Same = arith::CmpIOp::create(B, arith::CmpIPredicate::eq, Start,
                                     memref::ExtractAlignedPointerAsIndexOp::create(B, Shadow));
  Value Exists = arith::CmpIOp::create(B, arith::CmpIPredicate::ne, Start, indexConstant(B, 0));
  forbid(B, arith::AndIOp::create(B, Same, Exists),
         What + " is the argument itself; give it memory of its own");
}

Value BoxedRequest::shadowOfArgument(int64_t Index, ValueRange &Given) {
  Value Argument = Derivative.getArgument(Index);
  if (Wanted.Direction == Mode::Reverse && !isa<MemRefType>(Argument.getType()))
    return box(B, zeroLike(B, Argument));
  Value Shadow = std::exchange(Given, Given.drop_front()).front();
  std::string What = "the shadow of argument " + std::to_string(Index);
  requireShape(B, Shadow, Argument, What);
  requireLayout(B, Shadow, Argument, What);
  requireApart(B, Shadow, Argument, What);
  return box(B, Shadow);
}

void BoxedRequest::emit() {
  bool IsReverse = Wanted.Direction == Mode::Reverse;
  unsigned NumArguments = Primal.getNumArguments();
  ValueRange Given = Derivative.getArguments().drop_front(NumArguments);
  for (Value Argument : Derivative.getArguments().take_front(NumArguments))
    Boxes.push_back(box(B, Argument));
  Shadows.resize(NumArguments);
  for (Type Ty : Primal.getResultTypes()) {
    Boxes.push_back(box(B, zeroFor(B, Ty)));
    Value Seed = IsReverse ? std::exchange(Given, Given.drop_front()).front() : zeroFor(B, Ty);
    Shadows.push_back(holdsFloats(Ty) ? box(B, Seed) : Value());
  }
  for (int64_t Index : Wanted.Wrt)
    Shadows[Index] = shadowOfArgument(Index, Given);

  emitCall();

  SmallVector<Value> Values, Changes;
  for (auto [Ty, Box, Shadow] : zip_equal(Primal.getResultTypes(), drop_begin(Boxes, NumArguments),
                                          drop_begin(Shadows, NumArguments))) {
    if (Wanted.WithValue)
      Values.push_back(unbox(B, Ty, Box));
    if (!IsReverse)
      Changes.push_back(Shadow ? unbox(B, Ty, Shadow) : zeroFor(B, Ty));
  }
  for (int64_t Index : Wanted.Wrt)
    if (Type Ty = Primal.getArgumentTypes()[Index]; IsReverse && !isa<MemRefType>(Ty))
      Changes.push_back(unbox(B, Ty, Shadows[Index]));
  func::ReturnOp::create(B, join(Values, Changes));
  Derivative.setNoInline(true); // Its boxes are on the stack, and its caller may be a loop.
}

LogicalResult handOver(func::FuncOp Primal, const Request &Wanted, func::FuncOp Derivative) {
  if (failed(checkForLLVM(Primal)))
    return failure();
  BoxedRequest(Primal, Wanted, Derivative).emit();
  return success();
}

template <class From, class To> static void replaceAll(Operation *Root) {
  Root->walk([](From Op) {
    if (LLVM::isCompatibleType(Op.getType()))
      IRRewriter(Op).replaceOpWithNewOp<To>(Op, Op.getLhs(), Op.getRhs());
  });
}

static Value ignoreDerivatives(Emitter &B, SymbolTable &Symbols, Value V) {
  if (isTensor(V))
    return buildMap(B, V, [&](ValueRange X) { return ignoreDerivatives(B, Symbols, X[0]); });
  if (isComplex(V)) {
    Value Real = ignoreDerivatives(B, Symbols, complex::ReOp::create(B, V));
    Value Imaginary = ignoreDerivatives(B, Symbols, complex::ImOp::create(B, V));
    return complex::CreateOp::create(B, V.getType(), Real, Imaginary);
  }
  func::FuncOp Callee =
      declare(B.getLoc(), Symbols, "__enzyme_ignore_derivatives.stop", V.getType(), V.getType());
  return func::CallOp::create(B, Callee, V).getResult(0);
}

void prepareForLLVM(func::FuncOp Primal) {
  SetVector<func::FuncOp> Functions = reachableFrom(Primal);
  Functions.insert(Primal);
  for (func::FuncOp Each : Functions) {
    Each.walk([&](StopGradientOp Op) {
      Emitter B(Op.getLoc(), Op);
      SymbolTable Symbols(Each->getParentOp());
      IRRewriter(Op).replaceOp(Op, ignoreDerivatives(B, Symbols, Op.getInput()));
    });
    generalize(Each);
    replaceAll<arith::MaximumFOp, LLVM::MaximumOp>(Each);
    replaceAll<arith::MinimumFOp, LLVM::MinimumOp>(Each);
    replaceAll<arith::MaxNumFOp, LLVM::MaxNumOp>(Each);
    replaceAll<arith::MinNumFOp, LLVM::MinNumOp>(Each);
  }
}

} // namespace mlir::kinase
