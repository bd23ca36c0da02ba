#include "Loops/EntryTest.h"

#include "Core/Intrinsics.h"
#include "Support/Compat.h"

#include "llvm/Analysis/InstSimplifyFolder.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace kinase {

EntryTest::EntryTest(const Loop &Nest, FunctionAnalysisManager &Analyses)
    : Nest(Nest), Analyses(Analyses),
      SE(Analyses.getResult<ScalarEvolutionAnalysis>(*Nest.getHeader()->getParent())) {}

void EntryTest::require(const SCEV *Less, const SCEV *More) {
  if (!SE.isKnownPredicate(CmpInst::ICMP_SLE, Less, More))
    Orders.insert({Less, More});
}

void EntryTest::requireToRun(const Instruction &I) {
  for (Guard G : fixedGuardsOf(I, Nest, Analyses).value_or(SmallVector<Guard>()))
    Guards.insert(G);
}

void EntryTest::include(ByteRange &Range, const Extent &Covered) {
  for (auto [Less, More] : Covered.Premises)
    require(Less, More);
  auto Extreme = [&](const SCEV *Old, const SCEV *New, bool IsUpper) {
    if (const auto *Distance = dyn_cast<SCEVConstant>(SE.getMinusSCEV(New, Old)))
      return Distance->getAPInt().isNegative() == IsUpper ? Old : New;
    return IsUpper ? SE.getSMaxExpr(Old, New) : SE.getSMinExpr(Old, New);
  };
  Range = Range.Base ? ByteRange{Range.Base, Extreme(Range.First, Covered.First, false),
                                 Extreme(Range.End, Covered.End, true)}
                     : ByteRange{Covered.Base, Covered.First, Covered.End};
}

bool EntryTest::requireApart(const ByteRange &Range, ArrayRef<Instruction *> Accesses) {
  SmallVector<std::pair<AffineForm, ByteRange>, 2> Hulls;
  for (Instruction *Access : Accesses) {
    std::optional<Extent> Covered = extentOf(*Access, Nest, Analyses);
    if (!Covered)
      return false;
    auto *Same = find_if(Hulls, [&](const auto &Known) {
      return Known.second.Base == Covered->Base && Known.first.movesLike(Covered->Offset);
    });
    include((Same == Hulls.end() ? Hulls.emplace_back(Covered->Offset, ByteRange()) : *Same).second,
            *Covered);
  }
  for (const ByteRange &Other : make_second_range(Hulls))
    Apart.emplace_back(Range, Other);
  return true;
}

/// A bound may be poison, but only where a guard fails or its access never runs.
Value *EntryTest::emit() const {
  Instruction *Entry = Nest.getLoopPreheader()->getTerminator();
  IRBuilder<InstSimplifyFolder> B(Entry->getParent(), Entry->getIterator(),
                                  InstSimplifyFolder(Entry->getDataLayout()));
  SCEVExpander Expander(SE, "extent");
  auto Expand = [&](const SCEV *S) { return Expander.expandCodeFor(S, nullptr, Entry); };
  Value *All = B.getTrue();
  auto Require = [&](Value *Holds) { All = B.CreateAnd(B.CreateFreeze(Holds), All); };
  for (auto [Condition, Outcome] : Guards)
    Require(Outcome ? Condition : B.CreateNot(Condition));
  for (auto [Less, More] : Orders)
    Require(B.CreateICmpSLE(Expand(Less), Expand(More)));
  for (auto [One, Other] : Apart) {
    Value *Distance = createDistance(B, Other.Base, One.Base);
    Require(B.CreateOr(B.CreateICmpSLE(Expand(SE.getMinusSCEV(One.End, Other.First)), Distance),
                       B.CreateICmpSLE(Distance, Expand(SE.getMinusSCEV(One.First, Other.End)))));
  }
  return All;
}

} // namespace kinase
