#include "MLIR/Lower/Lanes.h"

#include "MLIR/Support/Generics.h"

namespace mlir::kinase {

static Type partOf(Type Ty) {
  auto Complex = dyn_cast<ComplexType>(Ty);
  return Complex ? Complex.getElementType() : Ty;
}

static bool isScalar(Type Ty) { return partOf(Ty).isIntOrIndexOrFloat(); }

static bool canEmit(Operation &Op) {
  if (!all_of(Op.getOperandTypes(), isScalar) || !all_of(Op.getResultTypes(), isScalar))
    return false;
  if (isa<linalg::YieldOp, linalg::IndexOp, arith::ConstantOp, complex::ConstantOp, complex::AddOp,
          complex::SubOp, complex::MulOp, complex::NegOp, complex::ConjOp, complex::CreateOp,
          complex::ReOp, complex::ImOp, complex::EqualOp>(Op))
    return true;
  // LLVM's powi takes one exponent for all lanes.
  return Op.getNumResults() == 1 && OpTrait::hasElementwiseMappableTraits(&Op) &&
         !isa<math::FPowIOp>(Op);
}

std::optional<unsigned> widestPartBits(linalg::LinalgOp Op) {
  unsigned Widest = 0;
  for (Type Element : Op.getBlock()->getArgumentTypes()) {
    Type Part = partOf(Element);
    if (!Part.isIntOrFloat() || !is_contained({8U, 16U, 32U, 64U}, Part.getIntOrFloatBitWidth()))
      return std::nullopt;
    Widest = std::max(Widest, Part.getIntOrFloatBitWidth());
  }
  return all_of(*Op.getBlock(), canEmit) ? std::optional(Widest) : std::nullopt;
}

/// Shuffles are cheap only within 128 bits. Complex numbers therefore take the order that such
/// shuffles leave them in: blocks of 128 bits from each half of the strip in turn.
LaneEmitter::LaneEmitter(Emitter &B, linalg::LinalgOp Op, unsigned Lanes)
    : B(B), Generic(Op), Lanes(Lanes), Order(llvm::to_vector(llvm::seq<int64_t>(Lanes))) {
  Block::BlockArgListType Elements = Op.getBlock()->getArguments();
  const auto *Complex = find_if(Elements, isComplex);
  if (Complex == Elements.end())
    return;
  int64_t PerBlock = 64 / partOf(Complex->getType()).getIntOrFloatBitWidth();
  if (PerBlock < Lanes)
    for (int64_t &I : Order)
      I = I / PerBlock % 2 * Lanes / 2 + I / PerBlock / 2 * PerBlock + I % PerBlock;
}

Parts LaneEmitter::broadcast(Value Scalar) {
  Parts Result = {Scalar};
  if (isComplex(Scalar))
    Result = {B.createOrFold<complex::ReOp>(Scalar), B.createOrFold<complex::ImOp>(Scalar)};
  for (Value &Part : Result)
    Part = vector::BroadcastOp::create(B, vectorOf(Part.getType()), Part);
  return Result;
}

Value LaneEmitter::address(const Strip &In, int64_t Lane) {
  Value Offset = In.Offset;
  if (Lane != 0)
    Offset = arith::AddIOp::create(
        B, Offset, B.createOrFold<arith::MulIOp>(In.Stride, indexConstant(B, Lane)));
  return LLVM::GEPOp::create(
      B, In.Base.getType(), LLVM::LLVMArrayType::get(partOf(In.Element), numParts(In.Element)),
      In.Base, ValueRange(arith::IndexCastOp::create(B, B.getI64Type(), Offset)));
}

static Value shuffle(Emitter &B, Value Left, Value Right, int64_t Length,
                     function_ref<int64_t(int64_t)> Source) {
  return vector::ShuffleOp::create(B, Left, Right, map_to_vector(llvm::seq(Length), Source));
}

static Value concatenate(Emitter &B, ArrayRef<Value> Pieces) {
  if (Pieces.size() == 1)
    return Pieces.front();
  Value Low = concatenate(B, Pieces.take_front(Pieces.size() / 2));
  Value High = concatenate(B, Pieces.drop_front(Pieces.size() / 2));
  return shuffle(B, Low, High, 2 * cast<VectorType>(Low.getType()).getNumElements(),
                 [](int64_t I) { return I; });
}

Parts LaneEmitter::load(const Strip &From) {
  Type Part = partOf(From.Element);
  int64_t Width = numParts(From.Element), Run = isOneInteger(From.Stride) ? Lanes : 1;
  bool Uniform = isZeroInteger(From.Stride);
  SmallVector<Value> Runs;
  for (int64_t Lane = 0; Lane < (Uniform ? 1 : Lanes); Lane += Run)
    Runs.push_back(LLVM::LoadOp::create(B, VectorType::get(Run * Width, Part), address(From, Lane),
                                        Part.getIntOrFloatBitWidth() / 8));
  Value Whole = concatenate(B, Runs);
  Parts Result;
  for (int64_t P = 0; P < Width; ++P)
    Result.push_back(shuffle(B, Whole, Whole, Lanes,
                             [&](int64_t Lane) { return Uniform ? P : Order[Lane] * Width + P; }));
  return Result;
}

void LaneEmitter::store(const Parts &Values, const Strip &To) {
  int64_t Width = numParts(To.Element), Run = isOneInteger(To.Stride) ? Lanes : 1;
  SmallVector<int64_t> LaneOf = invertPermutationVector(Order);
  for (int64_t First = 0; First < Lanes; First += Run) {
    Value Piece = shuffle(B, Values.front(), Values.back(), Run * Width,
                          [&](int64_t I) { return I % Width * Lanes + LaneOf[First + I / Width]; });
    LLVM::StoreOp::create(B, Piece, address(To, First),
                          partOf(To.Element).getIntOrFloatBitWidth() / 8);
  }
}

Parts LaneEmitter::emitComplex(Operation &Op, ArrayRef<Parts> X) {
  auto Add = [&](Value L, Value R) -> Value { return arith::AddFOp::create(B, L, R); };
  auto Sub = [&](Value L, Value R) -> Value { return arith::SubFOp::create(B, L, R); };
  auto Mul = [&](Value L, Value R) -> Value { return arith::MulFOp::create(B, L, R); };
  auto Neg = [&](Value V) -> Value { return arith::NegFOp::create(B, V); };
  if (isa<complex::CreateOp>(Op))
    return {X[0][0], X[1][0]};
  Value A = X.front()[0], Ai = X.front()[1], C = X.back()[0], Ci = X.back()[1];
  if (isa<complex::AddOp>(Op))
    return {Add(A, C), Add(Ai, Ci)};
  if (isa<complex::SubOp>(Op))
    return {Sub(A, C), Sub(Ai, Ci)};
  auto Equal = [&](Value L, Value R) -> Value {
    return arith::CmpFOp::create(B, arith::CmpFPredicate::OEQ, L, R);
  };
  if (isa<complex::EqualOp>(Op))
    return {arith::AndIOp::create(B, Equal(A, C), Equal(Ai, Ci))};
  if (isa<complex::NegOp>(Op))
    return {Neg(A), Neg(Ai)};
  if (isa<complex::ConjOp>(Op))
    return {A, Neg(Ai)};
  if (isa<complex::ReOp, complex::ImOp>(Op))
    return {isa<complex::ReOp>(Op) ? A : Ai};
  Parts Products = {Mul(A, C), Mul(Neg(Ai), Ci), Mul(A, Ci), Mul(Ai, C)};
  return {Add(Products[0], Products[1]), Add(Products[2], Products[3])};
}

Parts LaneEmitter::emit(Operation &Op, ArrayRef<Parts> Operands) {
  if (Operands.empty())
    return broadcast(B.clone(Op)->getResult(0));
  if (isa<complex::ComplexDialect>(Op.getDialect()))
    return emitComplex(Op, Operands);
  // A select between complex numbers is one for each part, on the same condition.
  Type Ty = Op.getResult(0).getType();
  Parts Result;
  for (int64_t P = 0; P < numParts(Ty); ++P) {
    Operation *Wide = B.clone(Op);
    Wide->setOperands(map_to_vector(Operands, [&](const Parts &X) { return P ? X.back() : X[0]; }));
    Wide->getResult(0).setType(vectorOf(partOf(Ty)));
    Result.push_back(Wide->getResult(0));
  }
  return Result;
}

/// Rewrites `total + a b`, or `total + (a b + c d)`, as a chain that LLVM may fuse.
static Value fused(Emitter &B, Value Total) {
  auto Add = Total.getDefiningOp<arith::AddFOp>();
  if (!Add)
    return Total;
  Value Sum = Add.getLhs(), Term = Add.getRhs();
  if (isa_and_present<arith::AddFOp, arith::MulFOp>(Sum.getDefiningOp()))
    std::swap(Sum, Term);
  auto Pair = Term.getDefiningOp<arith::AddFOp>();
  for (Value Each : Pair ? ValueRange(Pair->getOperands()) : ValueRange(Term)) {
    if (auto Product = Each.getDefiningOp<arith::MulFOp>())
      Product.setFastmath(arith::FastMathFlags::contract);
    Sum = arith::AddFOp::create(B, Sum, Each, arith::FastMathFlags::contract);
  }
  return Sum;
}

SmallVector<Parts> LaneEmitter::emitBody(ArrayRef<Parts> Arguments,
                                         function_ref<Value(unsigned)> Counter) {
  DenseMap<Value, Parts> Known;
  auto OperandsOf = [&](Operation &Inner) {
    SmallVector<Parts> Found;
    for (Value V : Inner.getOperands())
      Found.push_back(Known.contains(V) ? Known[V] : broadcast(V));
    return Found;
  };
  for (auto [Argument, Given] : zip_equal(Generic.getBlock()->getArguments(), Arguments))
    Known[Argument] = Given;
  for (Operation &Inner : Generic.getBlock()->without_terminator()) {
    auto Index = dyn_cast<linalg::IndexOp>(Inner);
    Parts Result = Index ? Parts{Counter(Index.getDim())} : emit(Inner, OperandsOf(Inner));
    Known[Inner.getResult(0)] = Result;
  }
  SmallVector<Parts> Yielded = OperandsOf(*Generic.getBlock()->getTerminator());
  if (isContraction(Generic))
    for (Value &Total : Yielded.front())
      Total = fused(B, Total);
  return Yielded;
}

} // namespace mlir::kinase
