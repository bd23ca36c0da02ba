#include "Rules/Masks.h"

#include "Support/Marks.h"
#include "Support/Worklist.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

static Value *createTestForNaN(IRBuilderBase &B, Value *Condition, Value *Product) {
  return B.CreateAnd(Condition,
                     B.CreateFCmpUNO(Product, Constant::getNullValue(Product->getType())));
}

Value *createMask(IRBuilderBase &B, Value *Condition, Value *Product) {
  if (match(Condition, m_Zero()))
    return Product;
  SelectInst *Mask =
      B.Insert(SelectInst::Create(createTestForNaN(B, Condition, Product),
                                  Constant::getNullValue(Product->getType()), Product));
  marks::Mask.set(*Mask);
  return Mask;
}

/// Null unless the select is a mask. Its tangent has the same mark, but tests another product.
static Value *conditionOfMask(SelectInst &Select) {
  Value *Condition = nullptr;
  auto IsNaN = m_SpecificFCmp(CmpInst::FCMP_UNO, m_Specific(Select.getFalseValue()), m_AnyZeroFP());
  return marks::Mask.isOn(Select) && match(Select.getTrueValue(), m_PosZeroFP()) &&
                 match(Select.getCondition(), m_And(m_Value(Condition), IsNaN))
             ? Condition
             : nullptr;
}

static bool follows(Value *Conclusion, Value *Premise) {
  return Conclusion == Premise || match(Conclusion, m_c_Or(m_Specific(Premise), m_Value()));
}

/// Whether all that is computed from the mask ends in masks that act wherever it does.
static bool isCovered(SelectInst &Mask, const MaskSet &Masks) {
  constexpr size_t MostVisited = 256;
  SmallSetVector<Instruction *, 16> Reached;
  Reached.insert(&Mask);
  for (size_t Next = 0; Next < Reached.size(); Next++)
    for (User *U : Reached[Next]->users()) {
      if (auto *Later = dyn_cast<SelectInst>(U);
          Later && Masks.contains(Later) && follows(Later->getCondition(), Mask.getCondition()))
        continue;
      if (!isa<BinaryOperator, UnaryOperator, FPExtInst, FPTruncInst>(U) || Next == MostVisited)
        return false;
      Reached.insert(cast<Instruction>(U));
    }
  return true;
}

/// Returns the masks, which are then plain selects on their conditions.
static MaskSet dropTestsForNaN(Function &F) {
  MaskSet Masks;
  SmallVector<WeakTrackingVH> Tests;
  for (Instruction &I : instructions(F))
    if (auto *Mask = dyn_cast<SelectInst>(&I))
      if (Value *Condition = conditionOfMask(*Mask)) {
        Tests.emplace_back(Mask->getCondition());
        Mask->setCondition(Condition);
        Masks.insert(Mask);
      }
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(Tests);
  return Masks;
}

/// A mask that covers another is either kept, or is covered itself.
static MaskSet dropCovered(const MaskSet &Masks) {
  MaskSet Kept;
  for (SelectInst *Mask : Masks)
    if (!isCovered(*Mask, Masks))
      Kept.insert(Mask);
  for (SelectInst *Mask : Masks)
    if (!Kept.contains(Mask)) {
      Mask->replaceAllUsesWith(Mask->getFalseValue());
      Mask->eraseFromParent();
    }
  return Kept;
}

/// To add a zero is to add nothing if its sign does not matter. Where vector instructions take
/// masks, the product, the mask and the sum are then one instruction.
static void ignoreSignsOfZeros(const MaskSet &Masks) {
  Worklist<Instruction *> Reached(Masks.begin(), Masks.end());
  for (Instruction *Each : Reached)
    for (User *U : Each->users())
      if (auto *Sum = cast<Instruction>(U);
          Sum->getOpcode() == Instruction::FNeg ||
          (Sum->getOpcode() == Instruction::FAdd && Sum->hasAllowReassoc())) {
        Sum->setHasNoSignedZeros(true);
        Reached.insert(Sum);
      }
}

MaskSet simplifyMasks(Function &F) {
  MaskSet Masks = dropCovered(dropTestsForNaN(F));
  ignoreSignsOfZeros(Masks);
  return Masks;
}

void restoreTestsForNaN(const MaskSet &Masks) {
  for (SelectInst *Mask : Masks) {
    IRBuilder<> B(Mask);
    Mask->setCondition(createTestForNaN(B, Mask->getCondition(), Mask->getFalseValue()));
  }
}

} // namespace kinase
