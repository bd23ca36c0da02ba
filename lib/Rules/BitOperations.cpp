// Note [Scaling by bits]
// `fabs`, `copysign`, blends, `ldexp` and `frexp` all come as integer operations that keep a
// float's mantissa. Call a float with its mantissa cleared its *unit*. The result is then the
// operand times `unit(result) / unit(operand)`, which is the partial. An exponent field of zero
// counts as 2^0, so that the partials of a chain of steps still multiply up to the right one when
// a step in the middle clears the exponent.
#include "Rules/BitOperations.h"

#include "Core/Intrinsics.h"
#include "Support/Marks.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

SmallVector<unsigned, 2> movedOperands(const Instruction &I) {
  switch (I.getOpcode()) {
  case Instruction::PHI:
    return to_vector<2>(seq(I.getNumOperands()));
  case Instruction::Select:
    return {1, 2};
  case Instruction::InsertElement:
  case Instruction::ShuffleVector:
    return {0, 1};
  case Instruction::ExtractElement:
  case Instruction::Freeze:
  case Instruction::BitCast:
  case Instruction::PtrToInt:
  case Instruction::IntToPtr:
  case Instruction::AddrSpaceCast:
  case Instruction::Trunc:
  case Instruction::ZExt:
    if (I.getType()->isIntOrIntVectorTy(1) || I.getOperand(0)->getType()->isIntOrIntVectorTy(1))
      return {};
    return {0};
  case Instruction::Call:
    if (isExchange(I))
      return {0};
    return {};
  default:
    return {};
  }
}

namespace {
/// How much an integer looks like an address, going by how it was computed.
enum class Look { Offset, Unclear, Address };
} // namespace

static Look lookOf(const Value *V, unsigned Depth = 6) {
  if (isa<PtrToIntOperator>(V))
    return Look::Address;
  if (isa<Constant, CastInst>(V))
    return Look::Offset;
  const auto *I = dyn_cast<BinaryOperator>(V);
  if (!I || Depth == 0)
    return Look::Unclear;
  Look Left = lookOf(I->getOperand(0), Depth - 1), Right = lookOf(I->getOperand(1), Depth - 1);
  const APInt *Mask = nullptr;
  if (match(I, m_And(m_Value(), m_APInt(Mask))) && Mask->getActiveBits() <= 32)
    return Look::Offset;
  if (I->getOpcode() == Instruction::Sub)
    return Right == Look::Address ? Look::Offset : Left;
  if (I->getOpcode() == Instruction::Add || I->isBitwiseLogicOp())
    return std::max(Left, Right);
  bool Rounds = !I->isIntDivRem() || I->getOpcode() == Instruction::UDiv;
  return Left == Look::Address && Rounds ? Left : Look::Offset;
}

std::optional<unsigned> addressOperand(const BinaryOperator &I) {
  if (!I.getType()->isIntOrIntVectorTy(I.getDataLayout().getPointerSizeInBits()) ||
      lookOf(&I) == Look::Offset)
    return std::nullopt;
  return I.isCommutative() && lookOf(I.getOperand(1)) > lookOf(I.getOperand(0));
}

static bool isWholeBytes(const APInt &Bits) {
  for (unsigned Bit = 0; Bit + 8 <= Bits.getBitWidth(); Bit += 8)
    if (!is_contained({0U, 255U}, Bits.extractBitsAsZExtValue(8, Bit)))
      return false;
  return Bits.getBitWidth() % 8 == 0;
}

static KnownBits knownBits(const BinaryOperator &I, unsigned Operand) {
  return computeKnownBits(I.getOperand(Operand), I.getDataLayout());
}

Value *createMerge(IRBuilderBase &B, Value *Left, Value *Right) {
  Instruction *Merge = B.Insert(BinaryOperator::CreateOr(Left, Right));
  marks::Merge.set(*Merge);
  return Merge;
}

Constant *passingBits(const BinaryOperator &I, unsigned Operand) {
  if (marks::Merge.isOn(I))
    return Constant::getAllOnesValue(I.getType());
  KnownBits Other = knownBits(I, 1 - Operand);
  APInt Bits = I.getOpcode() == Instruction::And ? Other.One : Other.Zero;
  // A known sign beside them is left out, so that an outer derivative sees a move of bytes too.
  for (unsigned Bit = 0; Bit + 8 <= Bits.getBitWidth(); Bit += 8)
    if (!Bits.extractBits(8, Bit).isAllOnes())
      Bits.insertBits(0, Bit, 8);
  return ConstantInt::get(I.getType(), Bits);
}

static bool movesBytes(const BinaryOperator &I, unsigned Operand) {
  const APInt *Amount = nullptr;
  if (I.isLogicalShift())
    return match(I.getOperand(1), m_APInt(Amount)) && Amount->getZExtValue() % 8 == 0;
  KnownBits Other = knownBits(I, 1 - Operand);
  if (I.getOpcode() == Instruction::And)
    return Other.isConstant() && isWholeBytes(Other.One);
  if (I.getOpcode() != Instruction::Or)
    return false;
  if (marks::Merge.isOn(I))
    return true;
  KnownBits Own = knownBits(I, Operand);
  for (unsigned Bit = 0; Bit + 8 <= Own.getBitWidth(); Bit += 8)
    if (!Own.Zero.extractBits(8, Bit).isAllOnes() && !Other.Zero.extractBits(8, Bit).isAllOnes())
      return false;
  return true;
}

namespace {
/// The fields of an IEEE float.
struct Fields {
  unsigned Width;
  APInt Mantissa, Leading, Sign, Exponent;

  explicit Fields(Type *FloatTy) : Width(FloatTy->getScalarSizeInBits()) {
    unsigned Bits = APFloat::semanticsPrecision(FloatTy->getFltSemantics()) - 1;
    Mantissa = APInt::getLowBitsSet(Width, Bits);
    Leading = APInt::getOneBitSet(Width, Bits - 1);
    Sign = APInt::getSignMask(Width);
    Exponent = ~(Mantissa | Sign);
  }

  /// Whether `Bits` has all of `Field` in each float that it spans.
  bool covers(const APInt &Bits, const APInt &Field) const {
    return Bits.getBitWidth() % Width == 0 &&
           APInt::getSplat(Bits.getBitWidth(), Field).isSubsetOf(Bits);
  }
};
} // namespace

static BitEffect effectOfShift(const BinaryOperator &I, Type *FloatTy) {
  const APInt *Amount = nullptr;
  if (FloatTy->isIEEELikeFPTy() && match(I.getOperand(1), m_APInt(Amount))) {
    Fields F(FloatTy);
    bool IsOneFloat = I.getType()->getScalarSizeInBits() == F.Width;
    unsigned Lost = (I.getOpcode() == Instruction::Shl ? ~F.Mantissa : F.Mantissa).popcount();
    if (IsOneFloat && Amount->uge(Lost) && !movesBytes(I, 0))
      return BitEffect::Drops;
  }
  return movesBytes(I, 0) ? BitEffect::Moves : BitEffect::Garbles;
}

BitEffect effectOnFloats(const BinaryOperator &I, unsigned Operand, Type *FloatTy) {
  if (I.isShift())
    return Operand == 0 ? effectOfShift(I, FloatTy) : BitEffect::Drops;
  if (movesBytes(I, Operand))
    return BitEffect::Moves;
  if (!FloatTy->isIEEELikeFPTy())
    return BitEffect::Garbles;
  Fields F(FloatTy);
  KnownBits Other = knownBits(I, 1 - Operand);
  if (F.covers(knownBits(I, Operand).Zero, F.Mantissa))
    return BitEffect::Drops;
  bool KeepsMantissa = F.covers(Other.Zero, F.Mantissa);
  switch (I.getOpcode()) {
  case Instruction::And:
    return F.covers(Other.Zero, F.Leading) ? BitEffect::Drops : BitEffect::Scales;
  case Instruction::Or:
    return BitEffect::Scales;
  case Instruction::Xor:
    if (const auto *Mask = dyn_cast<Constant>(I.getOperand(1 - Operand))) {
      Type *Lanes =
          floatsIn(I.getType(), Type::getIntNTy(I.getContext(), F.Width), I.getDataLayout());
      Value *PerFloat = ConstantExpr::getBitCast(const_cast<Constant *>(Mask), Lanes);
      KeepsMantissa |= F.covers(computeKnownBits(PerFloat, I.getDataLayout()).Zero, F.Mantissa);
    }
    return KeepsMantissa ? BitEffect::Scales : BitEffect::Garbles;
  case Instruction::Add:
  case Instruction::Sub:
    // A step of a few units in the last place, or of half of one before rounding, is no change.
    KeepsMantissa |= Other.countMaxSignificantBits() < F.Mantissa.popcount() * 3 / 4;
    return KeepsMantissa && (I.isCommutative() || Operand == 0) ? BitEffect::Scales
                                                                : BitEffect::Garbles;
  default:
    return BitEffect::Garbles;
  }
}

unsigned widthOfPiece(const Use &U, Type *FloatTy) {
  unsigned Whole = FloatTy->getScalarSizeInBits(), Width = Whole;
  const auto &I = *cast<Instruction>(U.getUser());
  const APInt *Mask = nullptr;
  const auto *Shuffle = dyn_cast<ShuffleVectorInst>(&I);
  SmallVector<int> OfLanes;
  if (isa<TruncInst, ExtractElementInst>(I) ||
      (Shuffle && I.getType()->getScalarSizeInBits() < Whole &&
       !widenShuffleMaskElts(Whole / I.getType()->getScalarSizeInBits(), Shuffle->getShuffleMask(),
                             OfLanes)))
    Width = I.getType()->getScalarSizeInBits();
  else if (match(&I, m_And(m_Value(), m_APInt(Mask))) && isWholeBytes(*Mask) &&
           Mask->getActiveBits() < Whole)
    Width = 8;
  return Width < Whole ? MinAlign(Width, Whole) : 0;
}

Type *floatsIn(Type *Ty, Type *FloatTy, const DataLayout &DL) {
  if (Ty->getScalarType() == FloatTy)
    return Ty;
  uint64_t Count = DL.getTypeSizeInBits(Ty) / DL.getTypeSizeInBits(FloatTy);
  return Count == 1 ? FloatTy : FixedVectorType::get(FloatTy, Count);
}

Value *reinterpret(IRBuilderBase &B, Value *V, Type *Ty) {
  if (V->getType() == Ty)
    return V;
  const DataLayout &DL = B.GetInsertBlock()->getDataLayout();
  if (V->getType()->isPtrOrPtrVectorTy())
    V = B.CreatePtrToInt(V, DL.getIntPtrType(V->getType()));
  if (Ty->isPtrOrPtrVectorTy())
    return B.CreateIntToPtr(B.CreateBitCast(V, DL.getIntPtrType(Ty)), Ty);
  return B.CreateBitCast(V, Ty);
}

// See Note [Scaling by bits].
SmallVector<Partial, 2> emitScaling(IRBuilderBase &B, BinaryOperator &I, unsigned Operand,
                                    Type *FloatTy) {
  Fields F(FloatTy);
  Type *Floats = floatsIn(I.getType(), FloatTy, I.getDataLayout());
  Type *Words = Floats->getWithNewType(B.getIntNTy(F.Width));
  auto Field = [&](Value *V, const APInt &Bits) {
    return B.CreateAnd(B.CreateBitCast(V, Words), Bits);
  };
  auto Unit = [&](Value *V) {
    Value *Exponent = Field(V, F.Exponent);
    Value *Special = B.CreateOr(B.CreateIsNull(Exponent),
                                B.CreateICmpEQ(Exponent, ConstantInt::get(Words, F.Exponent)));
    Value *One = B.CreateBitCast(ConstantFP::get(Floats, 1), Words);
    return B.CreateBitCast(B.CreateOr(Field(V, F.Sign), B.CreateSelect(Special, One, Exponent)),
                           Floats);
  };
  SmallVector<Partial, 2> Steps = {
      {Partial::Times, B.CreateFDiv(Unit(&I), Unit(I.getOperand(Operand)))}};
  if (I.getOpcode() == Instruction::And)
    Steps.push_back(
        {Partial::Where, B.CreateIsNotNull(Field(I.getOperand(1 - Operand), F.Leading))});
  return Steps;
}

} // namespace kinase
