#include "Shortcuts/Folding.h"

#include "Rules/IROperations.h"

#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/IR/PatternMatch.h"

#include <cmath>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase::shortcuts {

/// An operand that is null stands for any finite number.
static Value *foldArithmetic(unsigned Opcode, Value *Left, Value *Right, const DataLayout &DL) {
  auto IsZero = [](Value *V) { return V && match(V, m_AnyZeroFP()); };
  if (Opcode == Instruction::FDiv && IsZero(Right))
    return PoisonValue::get(Right->getType());
  if (Opcode == Instruction::FMul && (IsZero(Left) || IsZero(Right)))
    return IsZero(Left) ? Left : Right;
  FastMathFlags Algebra;
  Algebra.setNoNaNs();
  Algebra.setNoSignedZeros();
  return Left && Right ? simplifyBinOp(Opcode, Left, Right, Algebra, DL) : nullptr;
}

static Value *foldOperation(Instruction &I, const ScalarRule &Rule, ArrayRef<Value *> Operands) {
  const DataLayout &DL = I.getDataLayout();
  if (I.isBinaryOp())
    return foldArithmetic(I.getOpcode(), Operands[0], Operands[1], DL);
  if (isProduct(I))
    return foldArithmetic(Instruction::FAdd,
                          foldArithmetic(Instruction::FMul, Operands[0], Operands[1], DL),
                          Operands[2], DL);
  if (is_contained(Operands, nullptr))
    return nullptr;
  if (is_contained({"log", "log2", "log10"}, Rule.Name) && match(Operands[0], m_AnyZeroFP()))
    return PoisonValue::get(I.getType());
  return simplifyInstructionWithOperands(&I, Operands, DL);
}

static bool isTiny(Value *V) {
  constexpr int LargestExponent = -19;
  const APFloat *Number = nullptr;
  return V && match(V, m_APFloat(Number)) && ilogb(*Number) <= LargestExponent;
}

bool Folder::isTestedZero(Value &V, unsigned Depth) {
  auto *I = dyn_cast<Instruction>(&V);
  if (!I || !choosesOperand(*I))
    return I && isTiny(fold(V, Depth));
  return all_of(I->operand_values(), [&](Value *Operand) {
    return !Operand->getType()->isFPOrFPVectorTy() || isTiny(fold(*Operand, Depth));
  });
}

bool Folder::jumpsNearby(SelectInst &Choice, unsigned Depth) {
  auto *Test = dyn_cast<FCmpInst>(Choice.getCondition());
  auto IsNearZero = [&](Value *V) { return isTiny(fold(*V, Depth)); };
  return Test && all_of(Test->operand_values(), IsNearZero) &&
         areApart(*Choice.getTrueValue(), *Choice.getFalseValue(), Depth) &&
         !(isa<Constant>(Choice.getTrueValue()) && isa<Constant>(Choice.getFalseValue()));
}

Value *Folder::fold(Value &V, unsigned Depth) {
  constexpr unsigned Deepest = 12;
  if (auto Known = Folded.find(&V); Known != Folded.end())
    return Known->second;
  auto *I = dyn_cast<Instruction>(&V);
  if (I && Depth < Deepest) {
    Folded[&V] = &V;
    if (isa<SelectInst>(I)
            ? jumpsNearby(*cast<SelectInst>(I), Depth + 1)
            : I->getOpcode() == Instruction::FDiv && isTestedZero(*I->getOperand(1), Depth + 1))
      return Folded[&V] = PoisonValue::get(V.getType());
  }
  const ScalarRule *Rule = I && Depth < Deepest ? findScalarRule(*I) : nullptr;
  if (!Rule || choosesOperand(*I))
    return &V;
  SmallVector<Value *, 4> Operands;
  for (Value *Operand : I->operands())
    Operands.push_back(fold(*Operand, Depth + 1));
  Value *Result = &V;
  if (any_of(Operands, [](Value *Operand) { return isa_and_present<PoisonValue>(Operand); }))
    Result = PoisonValue::get(V.getType());
  else if (!equal(Operands, I->operand_values()))
    Result = foldOperation(*I, *Rule, Operands);
  return Folded[&V] = Result;
}

bool Folder::isSingular(Value &V) {
  return !isa<Constant>(V) && isa_and_present<PoisonValue>(fold(V));
}

bool Folder::areEqual(Value &A, Value &B) {
  Value *Left = fold(A), *Right = fold(B);
  return Left && Right && !isa<UndefValue>(Left) &&
         (Left == Right || (match(Left, m_AnyZeroFP()) && match(Right, m_AnyZeroFP())));
}

bool Folder::areNear(Value &A, Value &B) {
  return areEqual(A, B) || (isTiny(fold(A)) && isTiny(fold(B)));
}

bool Folder::areApart(Value &A, Value &B, unsigned Depth) {
  constexpr double FarBeyondRounding = 1e-3;
  auto NumberOf = [&](Value &V) -> std::optional<double> {
    const auto *Number = dyn_cast_or_null<ConstantFP>(fold(V, Depth));
    if (!Number || Number->getType()->getScalarSizeInBits() > 64)
      return std::nullopt;
    return Number->getValue().convertToDouble();
  };
  std::optional<double> Left = NumberOf(A), Right = NumberOf(B);
  return Left && Right && std::abs(*Left - *Right) > FarBeyondRounding * (1 + std::abs(*Left));
}

} // namespace kinase::shortcuts
