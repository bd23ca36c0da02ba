#include "Loops/Views.h"

#include "Core/Intrinsics.h"
#include "Loops/Versioner.h"
#include "Support/Blocks.h"
#include "Support/Compat.h"

#include "llvm/Analysis/InstSimplifyFolder.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace kinase {

std::optional<Extent> exactExtentOf(LoadInst &Load, const Loop &Nest,
                                    FunctionAnalysisManager &Analyses) {
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(*Load.getFunction());
  if (!Load.isSimple() || !Load.getType()->isIEEELikeFPTy())
    return std::nullopt;
  std::optional<SmallVector<Guard>> Guards = guardsOf(*Load.getParent(), Nest, Analyses);
  if (!Guards || !all_of(*Guards, [&](Guard G) { return Nest.isLoopInvariant(G.first); }))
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

namespace {

/// Bytes from a pointer.
struct ByteRange {
  Value *Base;
  const SCEV *First, *End;
};

/// Collects the conditions on which a nest may have its views.
class EntryTest {
public:
  EntryTest(const Loop &Nest, FunctionAnalysisManager &Analyses)
      : Nest(Nest), Analyses(Analyses),
        SE(Analyses.getResult<ScalarEvolutionAnalysis>(*Nest.getHeader()->getParent())),
        Expander(SE, "extent") {}

  /// Nothing if an access has no bounds any more.
  std::optional<ByteRange> add(const ArrayRead &Array);
  Value *emit();
  Value *expand(const SCEV *S) { return Expander.expandCodeFor(S, nullptr, entry()); }
  Instruction *entry() const { return Nest.getLoopPreheader()->getTerminator(); }
  void finish() { Expander.clear(); }

private:
  void require(const SCEV *Less, const SCEV *More);
  void requirePremises(const Extent &Covered);
  void widen(ByteRange &Range, const Extent &Covered) const;

  const Loop &Nest;
  FunctionAnalysisManager &Analyses;
  ScalarEvolution &SE;
  SCEVExpander Expander;
  SmallSetVector<std::pair<Value *, unsigned>, 4> Guards;
  SmallSetVector<std::pair<const SCEV *, const SCEV *>, 4> Orders;
  SmallVector<std::pair<ByteRange, ByteRange>> Apart;
};

} // namespace

void EntryTest::require(const SCEV *Less, const SCEV *More) {
  if (!SE.isKnownPredicate(CmpInst::ICMP_SLE, Less, More))
    Orders.insert({Less, More});
}

void EntryTest::requirePremises(const Extent &Covered) {
  for (auto [Less, More] : Covered.Premises)
    require(Less, More);
}

void EntryTest::widen(ByteRange &Range, const Extent &Covered) const {
  auto Extreme = [&](const SCEV *Old, const SCEV *New, bool IsUpper) {
    if (const auto *Distance = dyn_cast<SCEVConstant>(SE.getMinusSCEV(New, Old)))
      return Distance->getAPInt().isNegative() == IsUpper ? Old : New;
    return IsUpper ? SE.getSMaxExpr(Old, New) : SE.getSMinExpr(Old, New);
  };
  Range = Range.Base ? ByteRange{Range.Base, Extreme(Range.First, Covered.First, false),
                                 Extreme(Range.End, Covered.End, true)}
                     : ByteRange{Covered.Base, Covered.First, Covered.End};
}

std::optional<ByteRange> EntryTest::add(const ArrayRead &Array) {
  ByteRange Read = {};
  const SCEV *Taped = SE.getZero(Type::getInt64Ty(SE.getContext()));
  for (LoadInst *Load : Array.Loads) {
    std::optional<Extent> Covered = exactExtentOf(*Load, Nest, Analyses);
    if (!Covered || (Read.Base && Read.Base != Covered->Base))
      return std::nullopt;
    for (Guard G : guardsOf(*Load->getParent(), Nest, Analyses).value_or(SmallVector<Guard>()))
      Guards.insert(G);
    requirePremises(*Covered);
    widen(Read, *Covered);
    Taped = SE.getAddExpr(
        Taped, SE.getMulExpr(Covered->Count, SE.getSizeOfExpr(Taped->getType(), Load->getType())));
  }
  // The hull of a few columns of a wide matrix is larger than their tape.
  if (Array.IsSaved)
    require(SE.getMinusSCEV(Read.End, Read.First),
            SE.getMulExpr(Taped, SE.getConstant(Taped->getType(), 2)));

  SmallVector<std::pair<AffineForm, ByteRange>> Written;
  for (Instruction *Write : Array.Rivals) {
    std::optional<Extent> Covered = extentOf(*Write, Nest, Analyses);
    if (!Covered)
      return std::nullopt;
    requirePremises(*Covered);
    auto *Same = find_if(Written, [&](const auto &Known) {
      return Known.second.Base == Covered->Base && Known.first.movesLike(Covered->Offset);
    });
    widen(
        (Same == Written.end() ? Written.emplace_back(Covered->Offset, ByteRange()) : *Same).second,
        *Covered);
  }
  for (const ByteRange &Range : make_second_range(Written))
    Apart.emplace_back(Read, Range);
  return Read;
}

/// A bound may be poison, but only where a guard fails or its access never runs.
Value *EntryTest::emit() {
  IRBuilder<InstSimplifyFolder> B(entry()->getParent(), entry()->getIterator(),
                                  InstSimplifyFolder(entry()->getDataLayout()));
  Value *All = B.getTrue();
  auto Require = [&](Value *Holds) { All = B.CreateAnd(B.CreateFreeze(Holds), All); };
  for (auto [Condition, Outcome] : Guards)
    Require(Outcome ? Condition : B.CreateNot(Condition));
  for (auto [Less, More] : Orders)
    Require(B.CreateICmpSLE(expand(Less), expand(More)));
  for (auto [One, Other] : Apart) {
    Value *Distance = createDistance(B, Other.Base, One.Base);
    Require(B.CreateOr(B.CreateICmpSLE(expand(SE.getMinusSCEV(One.End, Other.First)), Distance),
                       B.CreateICmpSLE(Distance, expand(SE.getMinusSCEV(One.First, Other.End)))));
  }
  return All;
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
    if (std::optional<ByteRange> Read = Test.add(Array))
      Ranges.push_back(*Read);
    else
      return false;
  Value *Holds = Test.emit();
  SmallVector<std::pair<Value *, Value *>> Bounds;
  for (const ByteRange &Read : Ranges)
    Bounds.emplace_back(Test.expand(Read.First), Test.expand(Read.End));
  Test.finish();
  if (!isa<ConstantInt>(Holds) || cast<ConstantInt>(Holds)->isZero())
    markAsRare(versionLoop(Nest, Holds, A));

  IRBuilder<> B(Test.entry());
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
