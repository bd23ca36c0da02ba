// Rewrites x86's floating-point intrinsics, from SSE to AVX-512, as generic IR.
//
// A row gives the operation on whole vectors. The forms that one operation comes in are handled
// once, in `buildModel`: a scalar form works on the first lane and copies the others, and a masked
// form takes its disabled lanes from a fallback vector. Where generic IR cannot give the same bits
// (approximations, explicit rounding), the intrinsic is kept for its value.

#include "Lowering/Families.h"
#include "Lowering/Rewrite.h"

using namespace llvm;

namespace kinase::lowering {

using Operands = ArrayRef<Value *>;

static unsigned countLanes(const Value *V) {
  return cast<FixedVectorType>(V->getType())->getNumElements();
}

/// Most instructions treat each 128 bits of a register on their own.
static unsigned lanesPerBlock(const Value *V) { return 128 / V->getType()->getScalarSizeInBits(); }

static uint64_t immediate(const Value *V) { return cast<ConstantInt>(V)->getZExtValue(); }
static Constant *zeroLike(const Value *V) { return Constant::getNullValue(V->getType()); }

/// A vector whose lanes are those that `Source` names in the concatenation of `X` and `Y`.
static Value *shuffle(IRBuilderBase &B, Value *X, Value *Y, unsigned Lanes,
                      function_ref<unsigned(unsigned)> Source) {
  return B.CreateShuffleVector(X, Y, to_vector_of<int>(map_range(seq(Lanes), Source)));
}

/// Drops the last lanes of `V`, or adds zeros.
static Value *resize(IRBuilderBase &B, Value *V, unsigned Lanes) {
  unsigned Have = countLanes(V);
  if (Have == Lanes)
    return V;
  return shuffle(B, V, zeroLike(V), Lanes, [&](unsigned I) { return std::min(I, Have); });
}

/// A condition for each lane, from the bits of an integer or the signs of a vector's lanes.
static Value *toConditions(IRBuilderBase &B, Value *Mask, unsigned Lanes) {
  Type *Ty = Mask->getType();
  if (Ty->isIntegerTy())
    Mask = B.CreateBitCast(Mask, FixedVectorType::get(B.getInt1Ty(), Ty->getIntegerBitWidth()));
  else if (!Ty->isIntOrIntVectorTy(1))
    Mask = B.CreateIsNeg(B.CreateBitCast(Mask, VectorType::getInteger(cast<VectorType>(Ty))));
  return resize(B, Mask, Lanes);
}

// Arithmetic.

static Value *add(Rewrite &R, Operands X) { return R.B.CreateFAdd(X[0], X[1]); }
static Value *subtract(Rewrite &R, Operands X) { return R.B.CreateFSub(X[0], X[1]); }
static Value *multiply(Rewrite &R, Operands X) { return R.B.CreateFMul(X[0], X[1]); }
static Value *divide(Rewrite &R, Operands X) { return R.B.CreateFDiv(X[0], X[1]); }
static Value *multiplyAdd(Rewrite &R, Operands X) { return R.operation("fma", X.take_front(3)); }
static Value *root(Rewrite &R, Operands X) { return R.operation("sqrt", X[0]); }
static Value *step(Rewrite &, Operands X) { return zeroLike(X[0]); }
static Value *sawtooth(Rewrite &, Operands X) { return X[0]; }

static Value *reciprocal(Rewrite &R, Operands X) {
  return R.B.CreateFDiv(ConstantFP::get(X[0]->getType(), 1), X[0]);
}
static Value *reciprocalRoot(Rewrite &R, Operands X) { return reciprocal(R, root(R, X)); }

static Value *scale(Rewrite &R, Operands X) {
  return R.B.CreateFMul(X[0], R.operation("exp2", R.operation("floor", X[1])));
}

static Value *minimum(Rewrite &R, Operands X) {
  return R.B.CreateSelect(R.B.CreateFCmpOLT(X[0], X[1]), X[0], X[1]);
}
static Value *maximum(Rewrite &R, Operands X) {
  return R.B.CreateSelect(R.B.CreateFCmpOGT(X[0], X[1]), X[0], X[1]);
}

static Value *convert(Rewrite &R, Operands X) {
  return R.B.CreateFPCast(X[0], X[0]->getType()->getWithNewType(R.Call.getType()->getScalarType()));
}

static Value *negateEvenLanes(IRBuilderBase &B, Value *V) {
  unsigned Lanes = countLanes(V);
  return shuffle(B, B.CreateFNeg(V), V, Lanes, [&](unsigned I) { return I + I % 2 * Lanes; });
}
static Value *addSubtract(Rewrite &R, Operands X) {
  return R.B.CreateFAdd(X[0], negateEvenLanes(R.B, X[1]));
}
static Value *multiplyAddSubtract(Rewrite &R, Operands X) {
  return R.operation("fma", {X[0], X[1], negateEvenLanes(R.B, X[2])});
}

/// One member of each pair of neighbours: in every block, those of `X[0]` and then those of `X[1]`.
static Value *pairMembers(IRBuilderBase &B, Operands X, unsigned Member) {
  unsigned Lanes = countLanes(X[0]), Block = lanesPerBlock(X[0]);
  return shuffle(B, X[0], X[1], Lanes, [&](unsigned I) {
    unsigned Position = 2 * (I % Block) + Member;
    return Position / Block * Lanes + I / Block * Block + Position % Block;
  });
}
static Value *addPairs(Rewrite &R, Operands X) {
  return add(R, {pairMembers(R.B, X, 0), pairMembers(R.B, X, 1)});
}
static Value *subtractPairs(Rewrite &R, Operands X) {
  return subtract(R, {pairMembers(R.B, X, 0), pairMembers(R.B, X, 1)});
}

/// Zeroes the lanes whose bit is clear. The same bits serve every block.
static Value *keepLanes(IRBuilderBase &B, Value *V, uint64_t Bits) {
  unsigned Lanes = countLanes(V), Block = lanesPerBlock(V);
  return shuffle(B, V, zeroLike(V), Lanes,
                 [&](unsigned I) { return (Bits >> (I % Block)) & 1 ? I : Lanes; });
}

static Value *dotProduct(Rewrite &R, Operands X) {
  uint64_t Control = immediate(X[2]);
  Value *Sum =
      multiply(R, {keepLanes(R.B, X[0], Control >> 4), keepLanes(R.B, X[1], Control >> 4)});
  for (unsigned Distance = 1; Distance < lanesPerBlock(Sum); Distance *= 2)
    Sum = add(R, {Sum, shuffle(R.B, Sum, Sum, countLanes(Sum),
                               [&](unsigned I) { return I ^ Distance; })});
  return keepLanes(R.B, Sum, Control);
}

// Moves between lanes.

static Value *blend(Rewrite &R, Operands X) {
  return R.B.CreateSelect(toConditions(R.B, X[2], countLanes(X[0])), X[1], X[0]);
}

static Value *insertLane(Rewrite &R, Operands X) {
  uint64_t Control = immediate(X[2]);
  Value *Lane = R.B.CreateExtractElement(X[1], (Control >> 6) & 3);
  return keepLanes(R.B, R.B.CreateInsertElement(X[0], Lane, (Control >> 4) & 3), ~Control);
}

/// Each lane takes the one that its index names, within its own group of `Group` lanes.
static Value *permuteInGroups(Rewrite &R, Value *Source, Value *Indices, unsigned Group) {
  SmallVector<Value *, 16> Lanes;
  for (unsigned I : seq(countLanes(Indices))) {
    Value *Index = R.B.CreateAnd(R.B.CreateExtractElement(Indices, I), Group - 1);
    Lanes.push_back(R.B.CreateExtractElement(Source, R.B.CreateOr(Index, I / Group * Group)));
  }
  return R.assemble(Lanes);
}
static Value *permute(Rewrite &R, Operands X) {
  return permuteInGroups(R, X[0], X[1], countLanes(X[0]));
}
static Value *permuteInBlocks(Rewrite &R, Operands X) {
  unsigned Block = lanesPerBlock(X[0]);
  return permuteInGroups(R, X[0], Block == 2 ? R.B.CreateLShr(X[1], 1) : X[1], Block);
}
static Value *permuteTwo(Rewrite &R, Operands X) {
  unsigned Lanes = 2 * countLanes(X[0]);
  Value *Both = shuffle(R.B, X[0], X[2], Lanes, [](unsigned I) { return I; });
  return permuteInGroups(R, Both, X[1], Lanes);
}

template <Instruction::BinaryOps Direction> static Value *shift(Rewrite &R, Operands X) {
  auto *Lane = cast<IntegerType>(X[0]->getType()->getScalarType());
  Value *Fits = R.B.CreateICmpULT(X[1], R.B.getInt32(Lane->getBitWidth()));
  Value *Amounts = R.B.CreateVectorSplat(countLanes(X[0]), R.B.CreateZExtOrTrunc(X[1], Lane));
  return R.B.CreateSelect(Fits, R.B.CreateBinOp(Direction, X[0], Amounts), zeroLike(X[0]));
}

// Memory.

static Value *maskedLoad(Rewrite &R, Operands X) {
  Value *Enabled = toConditions(R.B, X[1], countLanes(X[1]));
  return R.B.CreateMaskedLoad(R.Call.getType(), X[0], Align(1), Enabled, zeroLike(&R.Call));
}

static Value *maskedStore(Rewrite &R, Operands X) {
  R.B.CreateMaskedStore(X[2], X[0], Align(1), toConditions(R.B, X[1], countLanes(X[1])));
  return nullptr;
}

static Value *createAddresses(IRBuilderBase &B, Value *Base, Value *Indices, Value *Scale,
                              Value *Data) {
  Type *Stride = Data->getType()->getScalarType();
  if (Stride->getScalarSizeInBits() != 8 * immediate(Scale))
    Stride = ArrayType::get(B.getInt8Ty(), immediate(Scale));
  return B.CreateGEP(Stride, Base, resize(B, Indices, countLanes(Data)));
}

static Value *gather(Rewrite &R, Operands X) {
  unsigned Lanes = std::min(countLanes(X[0]), countLanes(X[2]));
  Value *Fallback = resize(R.B, X[0], Lanes);
  Value *Addresses = createAddresses(R.B, X[1], X[2], X[4], Fallback);
  return R.B.CreateMaskedGather(Fallback->getType(), Addresses, Align(1),
                                toConditions(R.B, X[3], Lanes), Fallback);
}

static Value *scatter(Rewrite &R, Operands X) {
  unsigned Lanes = std::min(countLanes(X[2]), countLanes(X[3]));
  Value *Data = resize(R.B, X[3], Lanes);
  Value *Addresses = createAddresses(R.B, X[0], X[2], X[4], Data);
  R.B.CreateMaskedScatter(Data, Addresses, Align(1), toConditions(R.B, X[1], Lanes));
  return nullptr;
}

namespace {

enum Form : unsigned {
  Exact = 0,
  Inexact = 1, ///< The generic IR gives only the derivative.
  Masked = 2,  ///< The last vector operand is a fallback, and a mask follows it.
  Unary = 4,   ///< If a scalar form has a second vector operand, that is its only input.
};

struct X86Operation {
  /// How the names start, after `llvm.x86.`. Without an instruction set, the row is for all.
  StringLiteral Prefix;
  Value *(*Build)(Rewrite &, Operands);
  unsigned Form;
};

constexpr X86Operation X86Operations[] = {
    {"addsub.", addSubtract, Exact},
    {"blendv", blend, Exact},
    {"dp", dotProduct, Inexact},
    {"hadd.", addPairs, Exact},
    {"hsub.", subtractPairs, Exact},
    {"maskload.", maskedLoad, Exact},
    {"maskstore.", maskedStore, Exact},
    {"max.", maximum, Exact},
    {"min.", minimum, Exact},
    {"pslli.", shift<Instruction::Shl>, Exact},
    {"psrli.", shift<Instruction::LShr>, Exact},
    {"rcp.", reciprocal, Inexact},
    {"round.", step, Inexact | Unary},
    {"rsqrt.", reciprocalRoot, Inexact},
    {"vpermilvar.", permuteInBlocks, Exact},
    {"sse2.cvtpd2ps", convert, Exact},
    {"sse2.cvtsd2ss", convert, Unary},
    {"sse41.insertps", insertLane, Exact},
    {"avx.cvt.pd2.ps.", convert, Exact},
    {"avx2.gather.", gather, Exact},
    {"avx2.permd", permute, Exact},
    {"avx2.permps", permute, Exact},
    {"fma.vfmaddsub.", multiplyAddSubtract, Exact},
    {"avx512.add.", add, Inexact},
    {"avx512.div.", divide, Inexact},
    {"avx512.mul.", multiply, Inexact},
    {"avx512.permvar.df.", permute, Exact},
    {"avx512.permvar.sf.", permute, Exact},
    {"avx512.rcp14.", reciprocal, Inexact | Masked | Unary},
    {"avx512.rsqrt14.", reciprocalRoot, Inexact | Masked | Unary},
    {"avx512.sqrt.", root, Inexact},
    {"avx512.sub.", subtract, Inexact},
    {"avx512.vfmadd.", multiplyAdd, Inexact},
    {"avx512.vfmaddsub.", multiplyAddSubtract, Inexact},
    {"avx512.vpermi2var.p", permuteTwo, Exact},
    {"avx512.mask.add.", add, Inexact | Masked},
    {"avx512.mask.cvtpd2ps", convert, Inexact | Masked},
    {"avx512.mask.cvtps2pd", convert, Inexact | Masked},
    {"avx512.mask.cvtsd2ss", convert, Inexact | Masked | Unary},
    {"avx512.mask.cvtss2sd", convert, Inexact | Masked | Unary},
    {"avx512.mask.div.", divide, Inexact | Masked},
    {"avx512.mask.gather", gather, Exact},
    {"avx512.mask.getexp.", step, Inexact | Masked | Unary},
    {"avx512.mask.max.", maximum, Masked},
    {"avx512.mask.min.", minimum, Masked},
    {"avx512.mask.mul.", multiply, Inexact | Masked},
    {"avx512.mask.reduce.", sawtooth, Inexact | Masked | Unary},
    {"avx512.mask.rndscale.", step, Inexact | Masked | Unary},
    {"avx512.mask.scalef.", scale, Inexact | Masked},
    {"avx512.mask.scatter", scatter, Exact},
    {"avx512.mask.sqrt.", root, Inexact | Masked | Unary},
    {"avx512.mask.sub.", subtract, Inexact | Masked},
};

} // namespace

static bool isScalarForm(StringRef Name) {
  Name.consume_back(".round");
  return Name.ends_with("ss") || Name.ends_with("sd");
}

static bool isVector(const Value *V) { return V->getType()->isVectorTy(); }

static Value *applyMask(Rewrite &R, Value *Result) {
  unsigned Last = R.Call.arg_size() - 1;
  while (!isVector(R.operand(Last)))
    --Last;
  unsigned Lanes = countLanes(Result);
  Value *Enabled = toConditions(R.B, R.operand(Last + 1), Lanes);
  return R.B.CreateSelect(Enabled, Result, resize(R.B, R.operand(Last), Lanes));
}

static Value *buildModel(Rewrite &R, const X86Operation &Operation, bool IsScalar) {
  SmallVector<Value *, 6> Inputs(R.Call.args());
  if (IsScalar) {
    if (Operation.Form & Unary)
      Inputs.erase(Inputs.begin());
    for (Value *&Input : Inputs)
      Input = isVector(Input) ? resize(R.B, Input, 1) : Input;
  }
  Value *Result = Operation.Build(R, Inputs);
  if (!Result || !isVector(Result))
    return Result;
  if (Operation.Form & Masked)
    Result = applyMask(R, Result);
  unsigned Lanes = countLanes(&R.Call);
  Result = resize(R.B, Result, Lanes);
  if (!IsScalar)
    return Result;
  return shuffle(R.B, R.operand(0), Result, Lanes, [&](unsigned I) { return I ? I : Lanes; });
}

bool lowerX86(CallBase &Call) {
  StringRef Name = Call.getCalledOperand()->getName();
  if (!Name.consume_front("llvm.x86.") ||
      !is_contained({"sse", "sse2", "sse3", "sse41", "fma", "avx", "avx2", "avx512"},
                    Name.split('.').first))
    return false;
  const X86Operation *Operation = find_if(X86Operations, [&](const X86Operation &Row) {
    return Name.starts_with(Row.Prefix) || Name.split('.').second.starts_with(Row.Prefix);
  });
  if (Operation == std::end(X86Operations))
    return false;
  Rewrite R(Call);
  Value *Model = buildModel(R, *Operation, isScalarForm(Name));
  if (Operation->Form & Inexact)
    R.graft(Model);
  else
    R.replaceWith(Model);
  return true;
}

} // namespace kinase::lowering
