#include "Loops/Segments.h"

#include "Loops/Outliner.h"
#include "Support/Calls.h"
#include "Support/Compat.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace kinase {

namespace {
/// A way out of the loop that leads to a return. The *stub* takes the values that leave by it, and
/// moves with the loop. `Rest` has a phi for each.
struct Way {
  BasicBlock *Stub, *Rest;
};

class SegmentOutliner {
public:
  SegmentOutliner(BasicBlock &Header, FunctionAnalysisManager &Analyses);
  Function &createSegment();
  void callSegment(Function &Segment, uint64_t MostKept);
  /// Sends the entries that lead into the loop on to the segment.
  void redirect(ValueToValueMapTy &Map);

private:
  void addInput(Value *V, unsigned Depth);
  BasicBlock *addPause(Value *Most, Value *&Steps, Value *&GoesOn);
  void addReturn(Function &Segment, BasicBlock *Paused, Value *Steps, Value *GoesOn);
  template <class T> T *copyOf(T *Old) { return cast<T>(MapValue(Old, Copies)); }

  BasicBlock &Header, *Preheader, *Latch;
  Function &F;
  /// Null unless the loop has one way out, after a count that is known.
  Value *Trips = nullptr;
  SmallVector<PHINode *> State;
  SmallVector<Way, 2> Ways;
  /// The loop, its stubs, and the paths on which it throws or stops, to their ends.
  IterationBlocks Region;
  SmallSetVector<Value *, 16> Inputs;
  /// Offsets and bounds are computed again in the segment, where their relations would be lost.
  SmallSetVector<Instruction *, 16> Recomputed;
  ValueToValueMapTy Copies;
};
} // namespace

static Way splitStub(BasicBlock &Exit) {
  BasicBlock *Rest =
      Exit.splitBasicBlock(find_if_not(Exit, IsaPred<PHINode, LandingPadInst, ExtractValueInst>));
  Values Leaving(make_pointer_range(drop_end(Exit)));
  BasicBlock *From = Exit.getSinglePredecessor();
  if (auto *Invoke = From ? dyn_cast<InvokeInst>(From->getTerminator()) : nullptr;
      Invoke && Invoke->getNormalDest() == &Exit)
    Leaving.push_back(Invoke);
  for (Value *V : Leaving) {
    if (V->getType()->isAggregateType() || V->use_empty())
      continue;
    PHINode *Phi = PHINode::Create(V->getType(), 2, V->getName(), Rest->begin());
    V->replaceUsesOutsideBlock(Phi, &Exit);
    Phi->addIncoming(V, &Exit);
  }
  return {&Exit, Rest};
}

SegmentOutliner::SegmentOutliner(BasicBlock &Header, FunctionAnalysisManager &Analyses)
    : Header(Header), F(*Header.getParent()), State(make_pointer_range(Header.phis())) {
  const Loop &L = *Analyses.getResult<LoopAnalysis>(F)[&Header];
  ScalarEvolution &SE = Analyses.getResult<ScalarEvolutionAnalysis>(F);
  LoopSummary Summary(L, SE);
  Preheader = L.getLoopPreheader();
  Latch = L.getLoopLatch();
  BlockSet Live = findLiveBlocks(F);
  SmallVector<BasicBlock *> Exits;
  L.getUniqueExitBlocks(Exits);
  erase_if(Exits, [&](BasicBlock *Exit) { return !Live.contains(Exit); });
  Type *Int64 = Type::getInt64Ty(F.getContext());
  if (Summary.isCounted() && Exits.size() == 1 && Exits[0]->getSinglePredecessor() == Latch)
    Trips = Summary.expand(
        SE.getAddExpr(SE.getTruncateOrZeroExtend(Summary.Last, Int64), SE.getOne(Int64)));
  insertAll(Region, L.blocks());
  for (BasicBlock *Block : Region)
    if (!is_contained(Exits, Block))
      insertAll(Region, successors(Block));
  for (BasicBlock *Exit : Exits)
    Ways.push_back(splitStub(*Exit));
  for (BasicBlock *Block : Region)
    for (Instruction &I : *Block)
      for (Use &Operand : I.operands())
        if (isUsedIn(Region, Operand))
          addInput(Operand, 0);
}

void SegmentOutliner::addInput(Value *V, unsigned Depth) {
  constexpr unsigned Deepest = 6;
  auto *I = dyn_cast<Instruction>(V);
  if (I ? Region.contains(I->getParent()) || Recomputed.contains(I) : !isa<Argument>(V))
    return;
  auto IsPlain = [](const Value *Each) { return Each->getType()->isIntOrPtrTy(); };
  bool IsCheap = isa_and_nonnull<GetElementPtrInst, CastInst, ICmpInst, BinaryOperator>(I) &&
                 !I->isIntDivRem() && IsPlain(I) && all_of(I->operand_values(), IsPlain);
  if (!IsCheap || Depth == Deepest || Inputs.contains(V)) {
    Inputs.insert(V);
    return;
  }
  for (Value *Operand : I->operands())
    addInput(Operand, Depth + 1);
  Recomputed.insert(I);
}

/// Returns the block that the copy comes to when it has run `Most` steps. That is the stub of the
/// latch where it can be, so that the loop stays counted. `GoesOn` then tells the two cases apart.
BasicBlock *SegmentOutliner::addPause(Value *Most, Value *&Steps, Value *&GoesOn) {
  BasicBlock *Top = copyOf(&Header), *Bottom = copyOf(Latch);
  auto *Own = find_if(Ways, [&](Way W) { return W.Stub->getSinglePredecessor() == Latch; });
  bool SharesStub = Own != Ways.end() && isa<BranchInst>(Latch->getTerminator());
  if (!SharesStub)
    Bottom = SplitBlockPredecessors(Top, Bottom, ".latch");
  IRBuilder<> B(Top, Top->getFirstInsertionPt());
  PHINode *Counter = PHINode::Create(B.getInt64Ty(), 2, "step", Top->begin());
  Steps = B.CreateNUWAdd(Counter, B.getInt64(1));
  for (BasicBlock *From : predecessors(Top))
    Counter->addIncoming(From == Bottom ? Steps : B.getInt64(0), From);
  auto *Back = cast<BranchInst>(Bottom->getTerminator());
  B.SetInsertPoint(Back);
  Value *More = B.CreateICmpNE(Steps, Most);
  if (SharesStub) {
    GoesOn =
        Back->getSuccessor(0) == Top ? Back->getCondition() : B.CreateNot(Back->getCondition());
    More = B.CreateAnd(GoesOn, More);
  }
  BasicBlock *Paused = SharesStub ? copyOf(Own->Stub)
                                  : BasicBlock::Create(F.getContext(), "paused", Top->getParent());
  B.CreateCondBr(More, Top, Paused)->copyMetadata(*Back, {LLVMContext::MD_loop});
  Back->eraseFromParent();
  return Paused;
}

void SegmentOutliner::addReturn(Function &Segment, BasicBlock *Paused, Value *Steps,
                                Value *GoesOn) {
  auto *End = BasicBlock::Create(F.getContext(), "", &Segment);
  IRBuilder<> B(End);
  Values Results;
  for (const Leaf &L : leavesOf(Segment.getReturnType()))
    Results.push_back(B.CreatePHI(L.Ty, Ways.size() + 1));
  createReturn(B, Results);
  auto Leave = [&](BasicBlock *From, const Way *By) {
    if (By)
      From->getTerminator()->eraseFromParent();
    B.SetInsertPoint(From);
    Value *Exit = B.getInt64(By ? By - Ways.begin() + 1 : 0);
    Values Given = {By && From == Paused ? B.CreateSelect(GoesOn, B.getInt64(0), Exit) : Exit,
                    Steps,
                    From->isLandingPad() ? B.CreateExtractValue(From->getLandingPadInst(), 0)
                                         : Constant::getNullValue(B.getPtrTy())};
    for (PHINode *Phi : State)
      Given.push_back(From == Paused ? copyOf(Phi->getIncomingValueForBlock(Latch)) : copyOf(Phi));
    for (const Way &Each : Ways)
      for (PHINode &Phi : Each.Rest->phis())
        Given.push_back(&Each == By ? copyOf(Phi.getIncomingValue(0))
                                    : Constant::getNullValue(Phi.getType()));
    for (auto [Result, V] : zip(Results, Given))
      cast<PHINode>(Result)->addIncoming(V, From);
    B.CreateBr(End);
  };
  for (const Way &Each : Ways)
    Leave(copyOf(Each.Stub), &Each);
  if (!GoesOn)
    Leave(Paused, nullptr);
}

/// Copies the whole function, and cuts off all but the region.
Function &SegmentOutliner::createSegment() {
  IRBuilder<> B(F.getContext());
  Values Parameters = {B.getInt64(0)};
  Values Results = {B.getInt64(0), B.getInt64(0), Constant::getNullValue(B.getPtrTy())};
  append_range(Parameters, State);
  append_range(Parameters, Inputs);
  append_range(Results, State);
  for (const Way &Each : Ways)
    append_range(Results, make_pointer_range(Each.Rest->phis()));
  Function &Segment = createCopyLike(
      F, typeOfCall(packedType(F.getContext(), typeOfCall(B.getVoidTy(), Results)->params()),
                    Parameters));
  marks::Segment.set(Segment, State.size());
  auto Fixed = zip(Inputs, drop_begin(Segment.args(), FirstStateParameter + State.size()));
  for (Argument &A : F.args())
    Copies[&A] = PoisonValue::get(A.getType());
  for (auto [Input, Parameter] : Fixed)
    if (isa<Argument>(Input))
      Copies[Input] = &Parameter;
  copyBody(F, Segment, Copies);
  for (auto [Input, Parameter] : Fixed)
    if (isa<Instruction>(Input))
      Copies[Input]->replaceAllUsesWith(&Parameter);

  auto *Entry = BasicBlock::Create(F.getContext(), "", &Segment, &Segment.front());
  for (Instruction *I : Recomputed)
    copyOf(I)->moveBefore(*Entry, Entry->end());
  BranchInst::Create(copyOf(&Header), Entry);
  copyOf(Preheader)->getTerminator()->eraseFromParent();
  new UnreachableInst(F.getContext(), copyOf(Preheader));
  for (auto [Phi, Start] : zip(State, drop_begin(Segment.args(), FirstStateParameter))) {
    int Index = Phi->getBasicBlockIndex(Preheader);
    copyOf(Phi)->setIncomingBlock(Index, Entry);
    copyOf(Phi)->setIncomingValue(Index, &Start);
  }
  Value *Steps = nullptr, *GoesOn = nullptr;
  BasicBlock *Paused = addPause(Segment.getArg(0), Steps, GoesOn);
  addReturn(Segment, Paused, Steps, GoesOn);
  EliminateUnreachableBlocks(Segment);
  return Segment;
}

void SegmentOutliner::redirect(ValueToValueMapTy &Map) {
  for (auto Entry : Map) {
    Value *Old = Entry.second;
    auto *I = dyn_cast_or_null<Instruction>(Old);
    if (Region.contains(I ? I->getParent() : dyn_cast_or_null<BasicBlock>(Old)))
      Entry.second = Copies.lookup(Old);
  }
}

void SegmentOutliner::callSegment(Function &Segment, uint64_t MostKept) {
  auto *Calls = BasicBlock::Create(F.getContext(), "segments", &F, &Header);
  auto *After = BasicBlock::Create(F.getContext(), "", &F, &Header);
  IRBuilder<> B(Calls);
  B.SetCurrentDebugLocation(Latch->getTerminator()->getDebugLoc());
  Values Arguments = {Trips ? Trips : B.getInt64(UINT64_MAX)};
  for (PHINode *Phi : State) {
    PHINode *Start = B.CreatePHI(Phi->getType(), 2);
    Start->addIncoming(Phi->getIncomingValueForBlock(Preheader), Preheader);
    Arguments.push_back(Start);
  }
  append_range(Arguments, Inputs);
  Values Results = unpack(B, B.CreateCall(&Segment, Arguments));
  B.CreateCondBr(B.CreateIsNull(Results.front()), Calls, After);
  auto *Next = Results.begin() + FirstStateResult;
  for (PHINode &Phi : Calls->phis())
    Phi.addIncoming(*Next++, Calls);
  B.SetInsertPoint(After);
  if (Ways.size() == 1) {
    B.CreateBr(Ways.front().Rest);
  } else {
    SwitchInst *Choice = B.CreateSwitch(Results.front(), Ways.front().Rest);
    for (unsigned Index : seq<unsigned>(1, Ways.size()))
      Choice->addCase(B.getInt64(Index + 1), Ways[Index].Rest);
  }
  for (const Way &Each : Ways)
    for (PHINode &Phi : Each.Rest->phis())
      Phi.addIncoming(*Next++, After);

  Instruction *Entry = Preheader->getTerminator();
  B.SetInsertPoint(Entry);
  if (MostKept && Trips) {
    B.CreateCondBr(B.CreateICmpULE(Trips, B.getInt64(MostKept)), &Header, Calls);
  } else {
    Header.removePredecessor(Preheader, /*KeepOneInputPHIs=*/true);
    B.CreateBr(Calls);
  }
  Entry->eraseFromParent();
  EliminateUnreachableBlocks(F, nullptr, /*KeepOneInputPHIs=*/true);
}

Function &outlineSegment(BasicBlock &Header, uint64_t MostKept, ValueToValueMapTy &Map,
                         FunctionAnalysisManager &Analyses) {
  Function &F = *Header.getParent();
  SegmentOutliner Outline(Header, Analyses);
  Function &Segment = Outline.createSegment();
  if (!MostKept)
    Outline.redirect(Map);
  Outline.callSegment(Segment, MostKept);
  closeLoops(F, Analyses);
  closeLoops(Segment, Analyses);
  return Segment;
}

} // namespace kinase
