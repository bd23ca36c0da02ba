#include "Loops/Ragged.h"

#include "Loops/EntryTest.h"
#include "Loops/Versioner.h"
#include "Support/Blocks.h"
#include "Support/Compat.h"

#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase {

namespace {
/// Two neighbouring pointers that each iteration loads from a table.
struct RowBounds {
  LoadInst *Begin, *End;
  /// Where the first row's `Begin` is, and the bytes to the next row's.
  Value *Table = nullptr, *Stride = nullptr;
  /// The length of the first row.
  Value *Bytes = nullptr;
};
} // namespace

static bool isOnlyCompared(const LoadInst &Load) {
  return all_of(Load.users(), IsaPred<PtrToIntInst, ICmpInst>);
}

static SmallVector<RowBounds, 2> findRowBounds(const LoopSummary &Summary,
                                               FunctionAnalysisManager &Analyses) {
  const Loop &L = Summary.L;
  AAResults &Aliases = Analyses.getResult<AAManager>(*L.getHeader()->getParent());
  SmallVector<Instruction *> Pointers, Writes;
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block)
      if (I.mayWriteToMemory())
        Writes.push_back(&I);
      else if (isa<LoadInst>(I) && I.getType()->isPointerTy() && fixedGuardsOf(I, L, Analyses))
        Pointers.push_back(&I);
  erase_if(Pointers, [&](Instruction *Load) {
    // Of a load's tags, only its type holds across iterations.
    AAMDNodes Tags;
    Tags.TBAA = Load->getAAMetadata().TBAA;
    auto Table = MemoryLocation::getBeforeOrAfter(Load->getOperand(0), Tags);
    return any_of(Writes,
                  [&](Instruction *I) { return isModSet(Aliases.getModRefInfo(I, Table)); });
  });
  SmallVector<RowBounds, 2> Found;
  for (const Stream &S : Summary.streamsOf(Pointers))
    for (auto [Begin, BeginOffset] : S.Accesses)
      for (auto [End, EndOffset] : S.Accesses)
        if (S.Step && EndOffset - BeginOffset == Begin->getDataLayout().getPointerSize() &&
            !isOnlyCompared(*cast<LoadInst>(Begin)) && isOnlyCompared(*cast<LoadInst>(End)))
          Found.push_back({cast<LoadInst>(Begin), cast<LoadInst>(End)});
  return Found;
}

static Value *loadLength(IRBuilderBase &B, const RowBounds &Row, Value *Number) {
  Value *Place = advance(B, Row.Table, Row.Stride, Number);
  auto Load = [&](LoadInst *Model, uint64_t Offset) {
    LoadInst *Pointer = B.CreateAlignedLoad(
        Model->getType(), B.CreatePtrAdd(Place, B.getInt64(Offset)), Model->getAlign());
    Pointer->setMetadata(LLVMContext::MD_tbaa, Model->getMetadata(LLVMContext::MD_tbaa));
    return B.CreatePtrToInt(Pointer, B.getInt64Ty());
  };
  Value *Begin = Load(Row.Begin, 0);
  return B.CreateSub(Load(Row.End, Row.End->getDataLayout().getPointerSize()), Begin);
}

/// Emits a loop that compares each length with the first, and leaves the builder after it.
static Value *compareLengths(IRBuilderBase &B, MutableArrayRef<RowBounds> Rows, Value *Trips) {
  for (RowBounds &Row : Rows)
    Row.Bytes = loadLength(B, Row, B.getInt64(0));
  BasicBlock *Before = B.GetInsertBlock();
  Instruction *Next = &*B.GetInsertPoint();
  auto [Body, Number] = SplitBlockAndInsertSimpleForLoop(Trips, Next->getIterator());
  PHINode *SoFar = PHINode::Create(B.getInt1Ty(), 2, "", Body->getParent()->begin());
  B.SetInsertPoint(Body);
  Value *AreEqual = SoFar;
  for (const RowBounds &Row : Rows)
    AreEqual = B.CreateAnd(AreEqual, B.CreateICmpEQ(loadLength(B, Row, Number), Row.Bytes));
  SoFar->addIncoming(B.getTrue(), Before);
  SoFar->addIncoming(AreEqual, SoFar->getParent());
  B.SetInsertPoint(Next);
  return AreEqual;
}

/// The test fails without a look at the table if the loop would not read that.
static Value *createLengthTest(const LoopSummary &Summary, MutableArrayRef<RowBounds> Rows,
                               FunctionAnalysisManager &Analyses) {
  Instruction *Entry = Summary.entry();
  IRBuilder<> B(Entry);
  Value *Trips =
      B.CreateAdd(Summary.expand(Summary.SE.getTruncateOrZeroExtend(Summary.Last, B.getInt64Ty())),
                  B.getInt64(1));
  EntryTest Reads(Summary.L, Analyses);
  for (RowBounds &Row : Rows) {
    AffineAddress Places = *Summary.addressOf(*Row.Begin);
    Row.Table = Summary.expand(Places.Start);
    Row.Stride = Summary.expand(Places.Step);
    Reads.requireToRun(*Row.Begin);
    Reads.requireToRun(*Row.End);
  }
  BasicBlock *Fork = Entry->getParent();
  B.SetInsertPoint(SplitBlockAndInsertIfThen(Reads.emit(), Entry, /*Unreachable=*/false));
  Value *AreEqual = compareLengths(B, Rows, Trips);
  auto OrZero = [&](Value *V) {
    PHINode *Joined = PHINode::Create(V->getType(), 2, "", Entry->getIterator());
    Joined->addIncoming(V, B.GetInsertBlock());
    Joined->addIncoming(Constant::getNullValue(V->getType()), Fork);
    return Joined;
  };
  for (RowBounds &Row : Rows)
    Row.Bytes = OrZero(Row.Bytes);
  return OrZero(AreEqual);
}

/// Rewrites the row's size, its test for being empty, and the loops that run from end to end.
static void assumeLength(const RowBounds &Row, const Loop &L, ScalarEvolution &SE) {
  ValueToSCEVMapTy Assumed = {
      {Row.End, SE.getAddExpr(SE.getSCEV(Row.Begin), SE.getUnknown(Row.Bytes))}};
  for (const Loop *Inner : L.getLoopsInPreorder()) {
    Instruction &Back = *Inner->getLoopLatch()->getTerminator();
    const SCEV *Last = LoopSummary(*Inner, SE).Last;
    if (!Last || !is_contained(Row.End->users(), Back.getOperand(0)) ||
        !isKnownOnEntry(Last = SCEVParameterRewriter::rewrite(Last, SE, Assumed), L, SE))
      continue;
    Back.setOperand(
        0, IRBuilder<>(&Back).CreateICmp(
               Inner->contains(Back.getSuccessor(0)) ? CmpInst::ICMP_NE : CmpInst::ICMP_EQ,
               createCounter(*Inner, Last->getType(), "element"), expandOnEntry(Last, L, SE)));
  }
  auto Begin = m_Specific(Row.Begin), End = m_Specific(Row.End);
  IRBuilder<> B(L.getLoopPreheader()->getTerminator());
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block)
      if (auto *Compare = dyn_cast<ICmpInst>(&I); Compare && Compare->isEquality() &&
                                                  is_contained(I.operands(), Row.Begin) &&
                                                  is_contained(I.operands(), Row.End))
        I.replaceAllUsesWith(B.CreateICmp(Compare->getPredicate(), Row.Bytes, B.getInt64(0)));
      else if (I.getType() == B.getInt64Ty() &&
               match(&I, m_Sub(m_PtrToInt(End), m_PtrToInt(Begin))))
        I.replaceAllUsesWith(Row.Bytes);
}

/// A guess at whether equal rows would run in batches, or be jammed.
static WhyNot againstVersion(const LoopSummary &Summary) {
  auto IsFlat = [&](const Loop *Inner) {
    return Inner->isInnermost() && LoopSummary(*Inner, Summary.SE).Recurrences.empty();
  };
  if (!Summary.isCounted())
    return "its trip count is not known when it starts";
  if (!Summary.Recurrences.empty())
    return "it carries a value that is no reduction";
  return !Summary.Reductions.empty() && all_of(Summary.L, IsFlat)
             ? "each row is read once, and is left to LLVM's vectoriser"
             : nullptr;
}

static bool versionRaggedLoop(BasicBlock &Header, FunctionAnalysisManager &Analyses,
                              LoopPlans &Plans) {
  constexpr unsigned MostInstructions = 300;
  Function &F = *Header.getParent();
  const Loop &L = *Analyses.getResult<LoopAnalysis>(F)[&Header];
  if (!canCopy(L, MostInstructions) || !runsToItsEnd(L))
    return false;
  LoopSummary Summary(L, Analyses.getResult<ScalarEvolutionAnalysis>(F));
  SmallVector<RowBounds, 2> Rows = findRowBounds(Summary, Analyses);
  if (Rows.empty() || Plans.emplace_back(L).rulesOut(Choice::Ragged, againstVersion(Summary)))
    return false;
  Plans.back().choose(Choice::Ragged, "it has a version for rows that are all equally long");
  Value *AreEqual = createLengthTest(Summary, Rows, Analyses);
  Analyses.invalidate(F, PreservedAnalyses::none());
  LoopAnalyses A = loopAnalysesOf(F, Analyses);
  Loop &Even = *A.LI.getLoopFor(&Header);
  versionLoop(Even, AreEqual, A);
  for (const RowBounds &Row : Rows)
    assumeLength(Row, Even, A.SE);
  Analyses.invalidate(F, PreservedAnalyses::none());
  closeLoops(F, Analyses);
  return true;
}

bool versionRaggedLoops(Function &F, FunctionAnalysisManager &Analyses, LoopPlans &Plans) {
  constexpr unsigned MostLoops = 8;
  SmallVector<BasicBlock *> Headers;
  for (const Loop *L : Analyses.getResult<LoopAnalysis>(F).getLoopsInPreorder())
    if (!L->isInnermost())
      Headers.push_back(L->getHeader());
  unsigned Done = 0;
  for (BasicBlock *Header : Headers)
    Done += Done < MostLoops && versionRaggedLoop(*Header, Analyses, Plans);
  return Done;
}

} // namespace kinase
