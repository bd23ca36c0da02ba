// Rolls up a loop that was unrolled at run time (see Unrolled.h), so that the first copy of its
// body runs all iterations.
//
// 1. Guess what belongs to the first copy: its share of the effects, and a next value for each phi.
// 2. Prove the guess. For each length of the remainder, with and without the main loop, run the
//    code on terms beside as many iterations of the copy. One trip of the main loop from an unknown
//    state stands for all. So it does not matter whether the remainder is still a loop.
// 3. Cut the body down to the copy, and send all iterations there.
//
// No metadata is needed, and a loop whose copies differ is left alone.
#include "Restore/Execution.h"
#include "Restore/Steps.h"
#include "Restore/Unrolled.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace kinase {

namespace {

/// One way through the unrolled code.
struct RerollCase {
  unsigned Remainder;
  bool RunsMainLoop;
};

/// The code as it is, and as it would be, in one case.
struct TwoRuns {
  Execution Unrolled, Rolled;
  /// What the phis of the rolled loop are in its next iteration.
  std::vector<LaneTerms> State = {};
  /// The blocks of the unrolled code that have run, but for those that stay.
  SmallSetVector<BasicBlock *, 8> Others = {};
};

class Reroller {
public:
  Reroller(const UnrolledLoop &Shape, ScalarEvolution &SE)
      : Shape(Shape), Body(*Shape.Body), SE(SE) {}
  ~Reroller();

  bool findApproach();
  bool guessFirstCopy();
  bool prove();
  void rollUp();

private:
  Value *guessNext(PHINode &Phi);
  Instruction *createStep(PHINode &Phi, int64_t Step);

  bool proveCase(RerollCase Case);
  BasicBlock *runUnrolled(TwoRuns &Runs, RerollCase Case);
  bool runMainLoop(TwoRuns &Runs);
  void runRolled(TwoRuns &Runs, unsigned Iterations);
  void findTwins(TwoRuns &Runs);
  bool isClosed() const;

  void weakenPromises(Instruction &I);

  const UnrolledLoop &Shape;
  BasicBlock &Body;
  ScalarEvolution &SE;
  Atoms Known;
  /// The blocks after the entry, up to the body, when there is no remainder.
  SmallVector<BasicBlock *, 4> Approach;
  /// The first copy is among the instructions before this one. What it does not need is dead.
  Instruction *Cut = nullptr;
  SmallVector<Value *> Nexts;
  SmallVector<Instruction *> Steps;
  /// For each phi of the join, the values of the rolled loop that have given it in all cases.
  SmallMapVector<PHINode *, SmallVector<Value *>, 4> Results;
  /// For each instruction that stays, those of the remainder that do the same.
  DenseMap<Instruction *, SmallVector<Instruction *, 1>> Twins;
  SmallPtrSet<const BasicBlock *, 8> Region;
};

} // namespace

Reroller::~Reroller() {
  for (Instruction *Step : Steps)
    if (Step->use_empty())
      Step->eraseFromParent();
}

/// It will also run for short counts, so it must be harmless. A load dies unless the remainder has
/// it too.
bool Reroller::findApproach() {
  if (Shape.hasPrologue())
    Approach.push_back(Shape.Guard);
  for (BasicBlock *Block = Shape.ToBody; Block != &Body; Block = Block->getSingleSuccessor())
    Approach.push_back(Block);
  return all_of(Approach, [](BasicBlock *Block) { return none_of(*Block, Execution::hasEffect); });
}

/// `Phi + Step`, with the flags of the main loop's own step.
Instruction *Reroller::createStep(PHINode &Phi, int64_t Step) {
  IRBuilder<> B(&Body, Body.getFirstInsertionPt());
  Value *By = ConstantInt::getSigned(SE.getEffectiveSCEVType(Phi.getType()), Step);
  auto *Next = cast<Instruction>(Phi.getType()->isPointerTy() ? B.CreatePtrAdd(&Phi, By)
                                                              : B.CreateAdd(&Phi, By));
  Next->copyIRFlags(Phi.getIncomingValueForBlock(&Body));
  return Steps.emplace_back(Next);
}

Value *Reroller::guessNext(PHINode &Phi) {
  auto *Last = dyn_cast<Instruction>(Phi.getIncomingValueForBlock(&Body));
  if (!Last || Last->getParent() != &Body || isa<PHINode>(Last))
    return nullptr;
  if (SE.isSCEVable(Phi.getType()) && isa<SCEVAddRecExpr>(SE.getSCEV(&Phi))) {
    auto StepTo = [&](Value &V) { return SE.getMinusSCEV(SE.getSCEV(&V), SE.getSCEV(&Phi)); };
    const SCEV *Whole = StepTo(*Last);
    if (const auto *Fixed = dyn_cast<SCEVConstant>(Whole);
        Fixed && Fixed->getAPInt().isSignedIntN(32))
      return createStep(Phi, Fixed->getAPInt().getSExtValue() / int64_t(Shape.Factor));
    for (Instruction &I : Body)
      if (const SCEV *Step = I.getType() == Phi.getType() ? StepTo(I) : SE.getCouldNotCompute();
          !isa<SCEVCouldNotCompute>(Step) &&
          SE.getMulExpr(Step, SE.getConstant(Step->getType(), Shape.Factor)) == Whole)
        return &I;
  }
  // It is as far from the end of the first copy as `Last` is from the end of the last.
  SmallVector<Instruction *> Alike;
  for (Instruction &I : Body)
    if (I.isSameOperationAs(Last, Instruction::CompareIgnoringAlignment) &&
        !(SE.isSCEVable(I.getType()) && isa<SCEVAddRecExpr>(SE.getSCEV(&I))))
      Alike.push_back(&I);
  size_t InEach = Alike.size() / Shape.Factor, FromEnd = Alike.end() - find(Alike, Last);
  return FromEnd && FromEnd <= InEach ? Alike[InEach - FromEnd] : nullptr;
}

bool Reroller::guessFirstCopy() {
  SmallVector<Instruction *> Effects;
  for (Instruction &I : Body)
    if (Execution::hasEffect(I))
      Effects.push_back(&I);
  if (Effects.size() % Shape.Factor)
    return false;
  Cut = Effects.empty() ? Body.getTerminator() : Effects[Effects.size() / Shape.Factor];
  for (PHINode &Phi : Body.phis()) {
    Value *Next = Nexts.emplace_back(guessNext(Phi));
    if (!Next || !cast<Instruction>(Next)->comesBefore(Cut))
      return false;
  }
  return true;
}

void Reroller::runRolled(TwoRuns &Runs, unsigned Iterations) {
  while (Iterations--) {
    for (auto [Phi, Lanes] : zip(Body.phis(), Runs.State))
      Runs.Rolled.set(&Phi, Lanes);
    for (Instruction &I : make_range(Body.begin(), Cut->getIterator()))
      Runs.Rolled.run(I);
    for (auto [Next, Lanes] : zip(Nexts, Runs.State))
      Lanes = Runs.Rolled.valueOf(Next);
  }
}

/// The proof by induction: both runs agree on entry, and a trip of the main loop keeps it so.
bool Reroller::runMainLoop(TwoRuns &Runs) {
  auto Agree = [&] {
    return Runs.Unrolled.effects() == Runs.Rolled.effects() &&
           all_of(zip(Body.phis(), Runs.State), [&](auto Pair) {
             return Runs.Unrolled.valueOf(&std::get<0>(Pair)) == std::get<1>(Pair);
           });
  };
  if (!Agree())
    return false;
  Runs.Unrolled.forgetMemory();
  Runs.Rolled.forgetMemory();
  for (auto [Phi, Lanes] : zip(Body.phis(), Runs.State))
    Runs.Unrolled.set(&Phi, Lanes = Runs.Rolled.unknown(Phi.getType()));
  Runs.Unrolled.run(Body);
  runRolled(Runs, Shape.Factor);
  return Runs.Unrolled.effects() == Runs.Rolled.effects() &&
         all_of(zip(Body.phis(), Runs.State), [&](auto Pair) {
           Value *Last = std::get<0>(Pair).getIncomingValueForBlock(&Body);
           return Runs.Unrolled.valueOf(Last) == std::get<1>(Pair);
         });
}

/// Returns the block from which the join is reached, or null if the proof has failed.
BasicBlock *Reroller::runUnrolled(TwoRuns &Runs, RerollCase Case) {
  constexpr unsigned MostBlocks = 64;
  BasicBlock *Block = Shape.Entry;
  unsigned Guards = 0;
  for (unsigned Count = 0; Count < MostBlocks; Count++) {
    BasicBlock *Next = nullptr;
    if (Block == Shape.Guard && !Guards++)
      Next = Case.RunsMainLoop ? Shape.ToBody : Shape.PastBody;
    else if (Block == &Body)
      Next = Body.getTerminator()->getSuccessor(Body.getTerminator()->getSuccessor(0) == &Body);
    else if (Block != Shape.Guard)
      Next = Runs.Unrolled.successorOf(*Block);
    if (!Next || Next == Shape.Entry || Next == Shape.Join)
      return Next == Shape.Join && Guards ? Block : nullptr;
    Runs.Unrolled.follow(*Block, *Next);
    Region.insert(Block = Next);
    if (Block != &Body)
      Runs.Unrolled.run(*Block);
    else if (!runMainLoop(Runs))
      return nullptr;
    if (Block != &Body && !is_contained(Approach, Block))
      Runs.Others.insert(Block);
  }
  return nullptr;
}

bool Reroller::proveCase(RerollCase Case) {
  const DataLayout &Layout = SE.getDataLayout();
  TwoRuns Runs = {{Known, Layout}, {Known, Layout}};
  Term Groups = Runs.Rolled.unknown(Shape.Count->getType())[0];
  for (Execution *Run : {&Runs.Unrolled, &Runs.Rolled})
    Run->set(Shape.Count, {Groups * Term(Shape.Factor) + Term(Case.Remainder - Shape.Excess)});

  BasicBlock *From = Shape.Entry;
  for (BasicBlock *Block : Approach) {
    Runs.Rolled.follow(*std::exchange(From, Block), *Block);
    Runs.Rolled.run(*Block);
  }
  for (PHINode &Phi : Body.phis())
    Runs.State.push_back(Runs.Rolled.valueOf(Phi.getIncomingValueForBlock(From)));
  runRolled(Runs, Shape.hasPrologue() ? Case.Remainder : 0);
  BasicBlock *Last = runUnrolled(Runs, Case);
  runRolled(Runs, Shape.hasPrologue() ? 0 : Case.Remainder);
  if (!Last || Runs.Unrolled.effects() != Runs.Rolled.effects())
    return false;

  // This case ends with one iteration of the remainder, from a state that is not a constant.
  if (Case.Remainder == 1 && Case.RunsMainLoop != Shape.hasPrologue())
    findTwins(Runs);
  for (PHINode &Phi : Shape.Join->phis()) {
    Value *Incoming = Phi.getIncomingValueForBlock(Last);
    auto [Entry, IsNew] = Results.insert({&Phi, {}});
    SmallVector<Value *> &Candidates = Entry->second;
    if (const auto *I = dyn_cast<Instruction>(Incoming);
        IsNew && (!I || !Region.contains(I->getParent())))
      Candidates.push_back(Incoming);
    else if (IsNew)
      append_range(Candidates, make_pointer_range(make_range(Body.begin(), Cut->getIterator())));
    LaneTerms Wanted = Runs.Unrolled.valueOf(Incoming);
    erase_if(Candidates, [&](Value *V) {
      return V->getType() != Phi.getType() || Runs.Rolled.valueOf(V) != Wanted;
    });
    if (Candidates.empty())
      return false;
  }
  return true;
}

void Reroller::findTwins(TwoRuns &Runs) {
  std::map<std::pair<unsigned, LaneTerms>, SmallVector<Instruction *, 1>> OfRemainder;
  for (BasicBlock *Block : Runs.Others)
    for (Instruction &I : *Block)
      OfRemainder[{I.getOpcode(), Runs.Unrolled.valueOf(&I)}].push_back(&I);
  auto Note = [&](Instruction &I) {
    Twins[&I] = OfRemainder[{I.getOpcode(), Runs.Rolled.valueOf(&I)}];
  };
  for (BasicBlock *Block : Approach)
    for_each(*Block, Note);
  for_each(make_range(Body.begin(), Cut->getIterator()), Note);
}

/// Whether values leave only through the phis of the join.
bool Reroller::isClosed() const {
  auto StaysInside = [&](const Use &U) {
    const auto *Phi = dyn_cast<PHINode>(U.getUser());
    const BasicBlock *Block = cast<Instruction>(U.getUser())->getParent();
    return Region.contains(Phi && Block == Shape.Join ? Phi->getIncomingBlock(U) : Block);
  };
  return all_of(Region, [&](const BasicBlock *Block) {
    return all_of(*Block, [&](const Instruction &I) { return all_of(I.uses(), StaysInside); });
  });
}

bool Reroller::prove() {
  for (unsigned Remainder = 0; Remainder < Shape.Factor; Remainder++)
    if (!proveCase({Remainder, true}) || (Remainder && !proveCase({Remainder, false})))
      return false;
  return isClosed();
}

/// The first copy may have been given flags and alignments that hold only at the start of a whole
/// group. It keeps those that the remainder has too.
void Reroller::weakenPromises(Instruction &I) {
  ArrayRef<Instruction *> Same = Twins[&I];
  if (auto *Or = dyn_cast<PossiblyDisjointInst>(&I); Or && Or->isDisjoint()) {
    IRBuilder<> B(Or);
    return Or->replaceAllUsesWith(B.CreateAdd(Or->getOperand(0), Or->getOperand(1)));
  }
  if (Same.empty() && !isa<FPMathOperator>(I))
    I.dropPoisonGeneratingFlags();
  for (Instruction *Twin : Same)
    I.andIRFlags(Twin);
  if (auto *Bulk = dyn_cast<MemIntrinsic>(&I))
    for (unsigned Index = 0; Index < Bulk->arg_size(); Index++)
      if (Same.empty() ||
          cast<CallInst>(Same[0])->getParamAlign(Index) != Bulk->getParamAlign(Index))
        Bulk->removeParamAttr(Index, Attribute::Alignment);
  if (!isa<LoadInst, StoreInst>(I))
    return;
  Align Least = Same.empty() ? Align() : getLoadStoreAlignment(&I);
  for (Instruction *Twin : Same)
    Least = std::min(Least, getLoadStoreAlignment(Twin));
  isa<LoadInst>(I) ? cast<LoadInst>(I).setAlignment(Least) : cast<StoreInst>(I).setAlignment(Least);
}

void Reroller::rollUp() {
  auto *Latch = cast<BranchInst>(Body.getTerminator());
  bool LeavesIfTrue = Latch->getSuccessor(0) != &Body;
  BasicBlock *After = Latch->getSuccessor(!LeavesIfTrue);
  After->removePredecessor(&Body, /*KeepOneInputPHIs=*/true);
  Latch->setSuccessor(!LeavesIfTrue, Shape.Join);
  for (auto &[Phi, Candidates] : Results)
    Phi->addIncoming(Candidates.front(), &Body);

  const CountedExit &Exit = Shape.Exit;
  Value *Tested = nullptr;
  for (auto [Phi, Next] : zip(Body.phis(), Nexts)) {
    if (&Phi == Exit.Counter)
      Tested = Exit.Offset == Exit.Step ? Next : createStep(Phi, Exit.Offset);
    Phi.setIncomingValueForBlock(&Body, Next);
  }
  for (Instruction &I :
       make_early_inc_range(make_range(Cut->getIterator(), Latch->getIterator()))) {
    I.replaceAllUsesWith(PoisonValue::get(I.getType()));
    I.eraseFromParent();
  }
  Latch->setCondition(IRBuilder<>(Latch).CreateICmp(
      LeavesIfTrue ? CmpInst::ICMP_EQ : CmpInst::ICMP_NE, Tested, Exit.End));

  Approach.push_back(&Body);
  for (BasicBlock *Block : Approach)
    for (Instruction &I : make_early_inc_range(*Block))
      isa<AssumeInst>(I) ? void(I.eraseFromParent()) : weakenPromises(I);
  forceBranch(*Shape.Guard, *Shape.ToBody);
  if (Shape.hasPrologue())
    forceBranch(*Shape.Entry, *Shape.Guard);
}

bool reroll(Loop &L, FunctionAnalysisManager &Analyses) {
  std::optional<UnrolledLoop> Shape = findUnrolled(L, Analyses);
  if (!Shape)
    return false;
  Reroller Rolling(*Shape,
                   Analyses.getResult<ScalarEvolutionAnalysis>(*L.getHeader()->getParent()));
  if (!Rolling.findApproach() || !Rolling.guessFirstCopy() || !Rolling.prove())
    return false;
  dropLoopProperties(L, {"llvm.loop.unroll.disable"});
  Rolling.rollUp();
  return true;
}

} // namespace kinase
