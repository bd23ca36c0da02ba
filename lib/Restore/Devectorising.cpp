// Sends all iterations of a vectorised loop to the scalar loop that LLVM keeps beside it.
//
//     Entry:  if (n is small, or arrays overlap) goto Resume
//             vector loop, and perhaps a narrower one
//             if (no iteration is left) goto Join
//     Resume: scalar loop
//     Join:
//
// Only the vectoriser marks loops as vectorised, and it has shown that their lanes may run in any
// order. But the marks don't say which loops belong together, or what later passes have done to
// them. So this checks that each vector loop is made from this scalar loop: that it stores and
// computes in its first lane what the scalar loop would, and takes the same trip count.
#include "Restore/Counts.h"
#include "Restore/Execution.h"
#include "Restore/Steps.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

static constexpr StringLiteral VectorisedProperty = "llvm.loop.isvectorized";

static bool isVectorised(const Loop &L) { return getBooleanLoopAttribute(&L, VectorisedProperty); }

namespace {

/// What a loop does in one iteration.
struct Trip {
  std::vector<Execution::Effect> Effects;
  /// The lanes of the next values of all phis but the inductions.
  LaneTerms Carried = {};
  /// The lanes of all its values.
  LaneTerms Computed = {};
};

class Devectoriser {
public:
  Devectoriser(Loop &Scalar, FunctionAnalysisManager &Analyses);

  bool findVectorLoops();
  bool isMadeFromScalar(const Loop &Vector);
  void bypass() { forceBranch(*Entry, *Resume); }

  SmallVector<const Loop *, 2> VectorLoops;

private:
  bool hasSameCount(const CountedExit &Exit);
  Execution runUpTo(BasicBlock &Body);
  Trip runTrip(const Loop &L, const Term &Number);

  Loop &Scalar;
  Function &F;
  FunctionAnalysisManager &Analyses;
  LoopInfo &Loops;
  DominatorTree &Dominators;
  ScalarEvolution &SE;
  BasicBlock *Resume, *Entry = nullptr, *Join;
  /// The last step of a way from the entry to each block. It passes no loop if it need not.
  SmallMapVector<BasicBlock *, BasicBlock *, 16> CameFrom;
  Atoms Known;
};

} // namespace

Devectoriser::Devectoriser(Loop &Scalar, FunctionAnalysisManager &Analyses)
    : Scalar(Scalar), F(*Scalar.getHeader()->getParent()), Analyses(Analyses),
      Loops(Analyses.getResult<LoopAnalysis>(F)),
      Dominators(Analyses.getResult<DominatorTreeAnalysis>(F)),
      SE(Analyses.getResult<ScalarEvolutionAnalysis>(F)), Resume(&startOfApproach(Scalar)),
      Join(Scalar.getExitBlock()) {
  if (DomTreeNode *Above = Dominators[Resume]->getIDom())
    Entry = Above->getBlock();
  while (Join && Join->getSinglePredecessor() && Join->getSingleSuccessor() &&
         none_of(*Join, Execution::hasEffect))
    Join = Join->getSingleSuccessor();
}

/// Fails unless nothing else has an effect on the way round the scalar loop.
bool Devectoriser::findVectorLoops() {
  constexpr size_t MostBlocks = 24;
  if (!Entry || !Join || !isa<BranchInst>(Entry->getTerminator()) || succ_size(Entry) != 2 ||
      !is_contained(successors(Entry), Resume))
    return false;
  for (BasicBlock *Block = Resume; Block != Scalar.getHeader(); Block = Block->getSingleSuccessor())
    if (!Block->getSingleSuccessor())
      return false;
  CameFrom[Entry] = nullptr;
  for (size_t Next = 0; Next < CameFrom.size(); Next++) {
    BasicBlock *Block = CameFrom.begin()[Next].first;
    const Loop *L = Loops[Block];
    if (L != Scalar.getParentLoop()) {
      if (!L || L->getNumBlocks() > 1 || !isVectorised(*L) || !L->getLoopPredecessor())
        return false;
      VectorLoops.push_back(L);
    } else if (Block != Entry && any_of(*Block, Execution::hasEffect)) {
      return false;
    }
    if (Next > MostBlocks || !isa<BranchInst>(Block->getTerminator()) ||
        !Dominators.dominates(Entry, Block))
      return false;
    for (BasicBlock *To : successors(Block))
      if (To == Entry && To != Join)
        return false;
      else if (To != Resume && To != Join)
        CameFrom.insert({To, Block});
  }
  CameFrom[Resume] = Entry;
  for (BasicBlock *Block = Resume; Block != Scalar.getHeader(); Block = Block->getSingleSuccessor())
    CameFrom[Block->getSingleSuccessor()] = Block;
  return !VectorLoops.empty();
}

/// Whether the vector loop runs up to the trip count that the scalar loop has from the start, less
/// a remainder.
bool Devectoriser::hasSameCount(const CountedExit &Exit) {
  Instruction &Place = *Entry->getTerminator();
  Value *Count = beforeRounding(Exit.End, Exit.Step, Place, Analyses);
  // If the last lane would read too far, a remainder of zero becomes a whole group.
  if (!Count && !match(Exit.End, m_Sub(m_Value(Count),
                                       m_Select(m_Value(), m_SpecificInt(Exit.Step), m_Value()))))
    return false;
  const SCEV *Last = SE.getBackedgeTakenCount(&Scalar);
  if (isa<SCEVCouldNotCompute>(Last))
    return false;
  ValueToSCEVMapTy Starts;
  for (PHINode &Phi : Resume->phis())
    if (SE.isSCEVable(Phi.getType()))
      Starts[&Phi] = SE.getSCEV(Phi.getIncomingValueForBlock(Entry));
  Last = knownAt(SCEVParameterRewriter::rewrite(Last, SE, Starts), Place, Analyses);
  Type *Ty = Count->getType();
  const SCEV *Trips = knownAt(SE.getSCEV(Count), Place, Analyses);
  return Trips == SE.getAddExpr(SE.getTruncateOrZeroExtend(Last, Ty), SE.getOne(Ty)) ||
         Trips == SE.getTruncateOrZeroExtend(SE.getAddExpr(Last, SE.getOne(Last->getType())), Ty);
}

/// Goes from the entry to the start of a loop.
Execution Devectoriser::runUpTo(BasicBlock &Body) {
  SmallVector<BasicBlock *> Way;
  for (BasicBlock *Block = &Body; Block != Entry; Block = CameFrom.lookup(Block))
    Way.push_back(Block);
  Execution Run(Known, SE.getDataLayout(), Execution::Loads::IgnoreEffects);
  for (BasicBlock *Block : reverse(Way)) {
    Run.follow(*CameFrom.lookup(Block), *Block);
    // Arithmetic is left to be looked up, as it is where LICM has taken it further out.
    for (Instruction &I : *Block)
      if (Block != &Body && isa<LoadInst>(I))
        Run.run(I);
  }
  return Run;
}

/// How far each phi of the body moves in one iteration from an unknown state.
static std::vector<LaneTerms> movesOfPhis(Execution Run, BasicBlock &Body) {
  for (PHINode &Phi : Body.phis())
    Run.set(&Phi, Run.unknown(Phi.getType()));
  Run.run(Body);
  std::vector<LaneTerms> Moves;
  for (PHINode &Phi : Body.phis()) {
    LaneTerms &Move = Moves.emplace_back(Run.valueOf(Phi.getIncomingValueForBlock(&Body)));
    for (auto [Lane, Before] : zip(Move, Run.valueOf(&Phi)))
      Lane = Lane - Before;
  }
  return Moves;
}

/// Runs the iteration with this number. All that the loop carries, but for its inductions, is one
/// unknown, as a vector loop keeps partial results in place of it.
Trip Devectoriser::runTrip(const Loop &L, const Term &Number) {
  BasicBlock &Body = *L.getHeader();
  Execution Run = runUpTo(Body);
  std::vector<LaneTerms> Moves = movesOfPhis(Run, Body), Again = movesOfPhis(Run, Body);
  SmallVector<Value *> Nexts;
  for (auto [Phi, Move, OtherMove] : zip(Body.phis(), Moves, Again)) {
    LaneTerms Lanes = Run.valueOf(&Phi);
    for (auto [Lane, Step] : zip(Lanes, Move))
      Lane = Move == OtherMove ? Lane + Step * Number : Known.get({}, {}, Lane.bits());
    Run.set(&Phi, Lanes);
    if (Move != OtherMove)
      Nexts.push_back(Phi.getIncomingValueForBlock(&Body));
  }
  Run.run(Body);
  Trip Done = {Run.effects()};
  for (Value *Next : Nexts)
    append_range(Done.Carried, Run.valueOf(Next));
  for (Instruction &I : make_range(Body.getFirstInsertionPt(), Body.end()))
    append_range(Done.Computed, Run.valueOf(&I));
  return Done;
}

bool Devectoriser::isMadeFromScalar(const Loop &Vector) {
  std::optional<CountedExit> Exit = findCountedExit(Vector, SE);
  if (!Exit || Exit->Step < 2 || Exit->Offset != Exit->Step || !hasSameCount(*Exit))
    return false;
  Term Number = Known.unknown(Term::MostBits);
  Trip Wide = runTrip(Vector, Number), Narrow = runTrip(Scalar, Number * Term(Exit->Step));
  auto IsStoredToo = [&](const Execution::Effect &E) {
    return E.Stored && is_contained(Wide.Effects, E);
  };
  auto IsComputedToo = [&](const Term &Next) { return is_contained(Wide.Computed, Next); };
  return Wide.Effects.size() == Narrow.Effects.size() * Exit->Step &&
         Wide.Carried.empty() == Narrow.Carried.empty() && all_of(Narrow.Effects, IsStoredToo) &&
         all_of(Narrow.Carried, IsComputedToo);
}

bool devectorise(Loop &L, FunctionAnalysisManager &Analyses) {
  if (!isVectorised(L))
    return false;
  Devectoriser Undoing(L, Analyses);
  if (!Undoing.findVectorLoops() || !all_of(Undoing.VectorLoops, [&](const Loop *Vector) {
        return Undoing.isMadeFromScalar(*Vector);
      }))
    return false;
  Undoing.bypass();
  dropLoopProperties(L, {VectorisedProperty, "llvm.loop.unroll.runtime.disable"});
  return true;
}

} // namespace kinase
