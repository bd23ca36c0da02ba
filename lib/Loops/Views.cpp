#include "Loops/Views.h"

#include "Core/Intrinsics.h"
#include "Loops/EntryTest.h"
#include "Loops/Versioner.h"
#include "Support/Blocks.h"

using namespace llvm;

namespace kinase {

std::optional<Extent> exactExtentOf(LoadInst &Load, const Loop &Nest,
                                    FunctionAnalysisManager &Analyses) {
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(*Load.getFunction());
  if (!Load.isSimple() || !Load.getType()->isIEEELikeFPTy() || !fixedGuardsOf(Load, Nest, Analyses))
    return std::nullopt;
  std::optional<Extent> Found = extentOf(Load, Nest, Analyses);
  // A view starts a whole number of elements from its base.
  unsigned Zeros = Log2_64(Load.getDataLayout().getTypeStoreSize(Load.getType()));
  auto IsWhole = [&](const SCEV *Bytes) { return SE.getMinTrailingZeros(Bytes) >= Zeros; };
  return Found && IsWhole(Found->Offset.Start) &&
                 all_of(make_second_range(Found->Offset.Steps), IsWhole)
             ? Found
             : std::nullopt;
}

/// Nothing if an access has no bounds any more.
static std::optional<ByteRange> requireView(const ArrayRead &Array, const Loop &Nest,
                                            EntryTest &Test, FunctionAnalysisManager &Analyses) {
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(*Nest.getHeader()->getParent());
  ByteRange Read = {};
  const SCEV *Taped = SE.getZero(Type::getInt64Ty(SE.getContext()));
  for (LoadInst *Load : Array.Loads) {
    std::optional<Extent> Covered = exactExtentOf(*Load, Nest, Analyses);
    if (!Covered || (Read.Base && Read.Base != Covered->Base))
      return std::nullopt;
    Test.requireToRun(*Load);
    Test.include(Read, *Covered);
    Taped = SE.getAddExpr(
        Taped, SE.getMulExpr(Covered->Count, SE.getSizeOfExpr(Taped->getType(), Load->getType())));
  }
  // The hull of a few columns of a wide matrix is larger than their tape.
  if (Array.IsSaved)
    Test.require(SE.getMinusSCEV(Read.End, Read.First),
                 SE.getMulExpr(Taped, SE.getConstant(Taped->getType(), 2)));
  return Test.requireApart(Read, Array.Rivals) ? std::optional(Read) : std::nullopt;
}

/// The address as it is computed from the view. That is not in bounds of a copy.
static Value *rebase(Value *Address, DenseMap<Value *, Value *> &Rebased) {
  if (Value *Known = Rebased.lookup(Address))
    return Known;
  auto &Old = *cast<Instruction>(Address);
  Instruction *New = Old.clone();
  New->insertBefore(Old.getIterator());
  New->dropPoisonGeneratingFlags();
  Rebased[Address] = New;
  for (Use &Operand : New->operands())
    if (Operand->getType()->isPointerTy())
      Operand.set(rebase(Operand, Rebased));
  return New;
}

bool readThroughViews(BasicBlock &Header, ArrayRef<ArrayRead> Arrays,
                      FunctionAnalysisManager &Analyses) {
  Function &F = *Header.getParent();
  LoopAnalyses A = loopAnalysesOf(F, Analyses);
  Loop &Nest = *A.LI.getLoopFor(&Header);
  EntryTest Test(Nest, Analyses);
  SmallVector<ByteRange> Ranges;
  for (const ArrayRead &Array : Arrays)
    if (std::optional<ByteRange> Read = requireView(Array, Nest, Test, Analyses))
      Ranges.push_back(*Read);
    else
      return false;
  Value *Holds = Test.emit();
  SmallVector<std::pair<Value *, Value *>> Bounds;
  for (const ByteRange &Read : Ranges)
    Bounds.emplace_back(expandOnEntry(Read.First, Nest, A.SE), expandOnEntry(Read.End, Nest, A.SE));
  if (!isa<ConstantInt>(Holds) || cast<ConstantInt>(Holds)->isZero())
    markAsRare(versionLoop(Nest, Holds, A));

  IRBuilder<> B(Nest.getLoopPreheader()->getTerminator());
  for (auto [Array, Read, Bound] : zip(Arrays, Ranges, Bounds)) {
    B.SetCurrentDebugLocation(Array.Loads.front()->getDebugLoc());
    DenseMap<Value *, Value *> Rebased = {
        {Read.Base,
         createView(B, Read.Base, Array.Loads.front()->getType(), Bound.first, Bound.second)}};
    for (LoadInst *Load : Array.Loads) {
      Value *Old = Load->getPointerOperand();
      Load->setOperand(0, rebase(Old, Rebased));
      Load->setAlignment(
          std::min(Load->getAlign(), F.getDataLayout().getABITypeAlign(Load->getType())));
    }
  }
  Analyses.invalidate(F, PreservedAnalyses::none());
  closeLoops(F, Analyses);
  return true;
}

} // namespace kinase
