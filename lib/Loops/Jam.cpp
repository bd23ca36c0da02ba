#include "Loops/Jam.h"

#include "Core/Intrinsics.h"
#include "Loops/EntryTest.h"
#include "Loops/Lanes.h"
#include "Loops/Versioner.h"
#include "Rules/IROperations.h"
#include "Support/Functions.h"

#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Scalar/DCE.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

namespace kinase {

namespace {
/// The accesses of a loop. A *cell* is a float that one iteration has to itself, and writes.
struct Accesses {
  Accesses(const LoopSummary &Summary, ArrayRef<Instruction *> Unwritten);

  SmallMapVector<const SCEV *, SmallVector<Instruction *>, 2> Cells;
  /// The other loads, but for those that can't meet a cell, as one through a view can't.
  SmallVector<Instruction *> Reads;
};

struct Progression {
  Value *Start, *Step;
};
} // namespace

Accesses::Accesses(const LoopSummary &Summary, ArrayRef<Instruction *> Unwritten) {
  SmallVector<Instruction *> All;
  auto AddressOf = [&](Instruction *I) {
    return Summary.SE.getSCEV(getLoadStorePointerOperand(I));
  };
  for (BasicBlock *Block : Summary.L.blocks())
    for (Instruction &I : *Block) {
      if (isa<StoreInst>(I))
        Cells[AddressOf(&I)];
      if (isa<LoadInst, StoreInst>(I))
        All.push_back(&I);
    }
  for (Instruction *I : All)
    if (Cells.contains(AddressOf(I)))
      Cells[AddressOf(I)].push_back(I);
    else if (!viewOf(I->getOperand(0)) && !is_contained(Unwritten, I))
      Reads.push_back(I);
}

static bool isCell(const SCEV *Address, ArrayRef<Instruction *> Uses, const LoopSummary &Summary,
                   FunctionAnalysisManager &Analyses) {
  const SCEVAddRecExpr *Places = recurrenceOf(Address, Summary.L);
  Type *Ty = getLoadStoreType(Uses.front());
  return Places && Summary.isKnownOnEntry(Places->getStart()) &&
         Summary.isKnownOnEntry(Places->getOperand(1)) && Ty->isFloatingPointTy() &&
         all_of(Uses, [&](Instruction *I) { return getLoadStoreType(I) == Ty; }) &&
         any_of(Uses, [&](Instruction *I) {
           return isa<StoreInst>(I) && fixedGuardsOf(*I, Summary.L, Analyses);
         });
}

/// Whether an inner loop waits for a sum that differs between the iterations of the outer one.
static bool waitsForSum(const Loop &Inner, const Lanes &Across) {
  return Inner.isInnermost() && any_of(*Inner.getHeader(), [&](Instruction &I) {
           if (auto *Phi = dyn_cast<PHINode>(&I))
             return Across.varies(Phi) && !findReduction(*Phi, Inner).empty();
           return isa<StoreInst>(I) && Across.Summary.SE.isLoopInvariant(
                                           Across.Summary.SE.getSCEV(I.getOperand(1)), &Inner);
         });
}

WhyNot againstJam(const LoopSummary &Summary, ArrayRef<Instruction *> Unwritten,
                  FunctionAnalysisManager &Analyses) {
  constexpr size_t MostCells = 4;
  const Loop &L = Summary.L;
  if (!Summary.isCounted() || !runsToItsEnd(L))
    return "its trip count is not known when it starts";
  if (!Summary.Reductions.empty() || !Summary.Recurrences.empty() || !Summary.Exit->phis().empty())
    return "it carries a value";
  unsigned Most = Summary.SE.getSmallConstantMaxTripCount(&L);
  Lanes Across(Summary, {});
  if (!canCopy(L, LongestJammed) || (Most && Most < 2 * JammedIterations) ||
      none_of(L.getLoopsInPreorder(),
              [&](const Loop *Inner) { return waitsForSum(*Inner, Across); }))
    return "it is long, has few iterations, or waits for no inner sum";
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block) {
      if (I.isTerminator() && Across.varies(&I) && Block != L.getLoopLatch())
        return "its iterations may take different branches";
      if (isa<LoadInst, StoreInst>(I)
              ? I.isVolatile() || I.isAtomic()
              : I.mayReadOrWriteMemory() || isa<AllocaInst>(I) ||
                    (isa<CallBase>(I) && !findScalarRule(I) && !isa<IntrinsicInst>(I)))
        return "it has side effects";
    }
  Accesses All(Summary, Unwritten);
  auto IsBounded = [&](Instruction *I) { return extentOf(*I, L, Analyses).has_value(); };
  if (All.Cells.size() > MostCells || !all_of(All.Reads, IsBounded) ||
      !all_of(All.Cells, [&](const decltype(All.Cells)::value_type &Cell) {
        return isCell(Cell.first, Cell.second, Summary, Analyses) && all_of(Cell.second, IsBounded);
      }))
    return "an iteration may write what another accesses";
  return nullptr;
}

static Value *createTest(const LoopSummary &Summary, const Accesses &All,
                         FunctionAnalysisManager &Analyses) {
  ScalarEvolution &SE = Summary.SE;
  EntryTest Test(Summary.L, Analyses);
  SmallVector<Instruction *> Others = All.Reads;
  for (const auto &[Address, Uses] : All.Cells) {
    Instruction *Store = *find_if(Uses, [&](Instruction *I) {
      return isa<StoreInst>(I) && fixedGuardsOf(*I, Summary.L, Analyses);
    });
    const SCEV *Step = cast<SCEVAddRecExpr>(Address)->getOperand(1);
    Test.requireToRun(*Store);
    Test.require(SE.getStoreSizeOfExpr(Step->getType(), getLoadStoreType(Store)),
                 SE.getAbsExpr(Step, /*IsNSW=*/false));
    ByteRange Written = {};
    Test.include(Written, *extentOf(*Store, Summary.L, Analyses));
    Test.requireApart(Written, Others);
    Others.push_back(Store);
  }
  return Test.emit();
}

/// Each iteration loads its cells first, and stores them last. `Places` are their starts and steps.
static void promoteCells(const Loop &L, const Accesses &All, ArrayRef<Progression> Places,
                         Instruction &Number, DominatorTree &Dominators) {
  SmallVector<AllocaInst *> Locals;
  IRBuilder<> First(Number.getNextNode()), Last(L.getLoopLatch()->getTerminator());
  for (auto [Uses, Where] : zip(make_second_range(All.Cells), Places)) {
    Type *Ty = getLoadStoreType(Uses.front());
    First.SetCurrentDebugLocation(Uses.front()->getDebugLoc());
    Last.SetCurrentDebugLocation(Uses.back()->getDebugLoc());
    Value *Place = advance(First, Where.Start, Where.Step, &Number);
    Align Alignment =
        std::min(getLoadStoreAlignment(Uses.front()), Number.getDataLayout().getABITypeAlign(Ty));
    AllocaInst *Local = Locals.emplace_back(createLocal(First, Ty));
    // An output that is only written may be null. The test on entry shows that a store runs.
    Value *Initial = Constant::getNullValue(Ty);
    if (any_of(Uses, IsaPred<LoadInst>))
      Initial = First.CreateAlignedLoad(Ty, Place, Alignment);
    First.CreateStore(Initial, Local);
    Last.CreateAlignedStore(Last.CreateLoad(Ty, Local), Place, Alignment);
    for (Instruction *I : Uses)
      I->setOperand(isa<StoreInst>(I), Local);
  }
  PromoteMemToReg(Locals, Dominators);
}

/// Repeats all that depends on `Counter` for the iterations after its own.
static void repeatInPlace(Instruction &Counter) {
  Worklist<Instruction *> Varying(&Counter);
  for (Instruction *I : Varying)
    for (User *U : I->users())
      if (!cast<Instruction>(U)->isTerminator())
        Varying.insert(cast<Instruction>(U));
  for (unsigned Lane = JammedIterations - 1; Lane > 0; Lane--) {
    ValueToValueMapTy Map;
    for (Instruction *I : Varying) {
      Instruction *Copy =
          I == &Counter ? BinaryOperator::CreateNSWAdd(I, ConstantInt::get(I->getType(), Lane))
                        : I->clone();
      Copy->insertInto(I->getParent(), std::next(I->getIterator()));
      Map[I] = Copy;
    }
    for (Instruction *I : drop_begin(Varying))
      RemapInstruction(cast<Instruction>(Map[I]), Map,
                       RF_NoModuleLevelChanges | RF_IgnoreMissingLocals);
  }
}

/// Makes the loop run `Trips` times, through every `Stride`th of its iterations from `First` on.
/// Returns the number of the iteration.
static Instruction &recount(const Loop &L, ArrayRef<Progression> Inductions, Value *First,
                            unsigned Stride, Value *Trips) {
  SmallVector<PHINode *> Phis(make_pointer_range(L.getHeader()->phis()));
  PHINode *Counter = createCounter(L, Trips->getType(), "round", /*NoSignedWrap=*/true);
  auto &Back = *cast<BranchInst>(L.getLoopLatch()->getTerminator());
  IRBuilder<> B(&Back);
  Back.setCondition(
      B.CreateICmp(L.contains(Back.getSuccessor(0)) ? CmpInst::ICMP_NE : CmpInst::ICMP_EQ,
                   nextValue(*Counter, L), Trips));
  B.SetInsertPoint(L.getHeader(), L.getHeader()->getFirstInsertionPt());
  Instruction &Number =
      *B.Insert(BinaryOperator::CreateNSWAdd(B.CreateNSWMul(Counter, B.getInt64(Stride)), First));
  for (auto [Phi, Each] : zip_equal(Phis, Inductions)) {
    Phi->replaceAllUsesWith(advance(B, Each.Start, Each.Step, &Number));
    Phi->eraseFromParent();
  }
  return Number;
}

bool unrollAndJam(BasicBlock &Header, ArrayRef<Instruction *> Unwritten,
                  FunctionAnalysisManager &Analyses) {
  Function &F = *Header.getParent();
  LoopAnalyses A = loopAnalysesOf(F, Analyses);
  Loop &L = *A.LI.getLoopFor(&Header);
  LoopSummary Summary(L, A.SE);
  if (againstJam(Summary, Unwritten, Analyses))
    return false;
  Accesses All(Summary, Unwritten);
  SmallVector<Progression> Inductions, Places;
  for (auto [Phi, Step] : Summary.Inductions)
    Inductions.push_back({Summary.firstOf(Phi), Summary.expand(Step)});
  for (const SCEV *Address : make_first_range(All.Cells))
    Places.push_back(
        {Summary.expand(Address->operands()[0]), Summary.expand(Address->operands()[1])});
  Value *Apart = createTest(Summary, All, Analyses);
  IRBuilder<> B(Summary.entry());
  Value *Size = B.getInt64(JammedIterations);
  Value *Trips = B.CreateAdd(
      Summary.expand(A.SE.getTruncateOrZeroExtend(Summary.Last, B.getInt64Ty())), B.getInt64(1));
  Value *Rounds = B.CreateSelect(Apart, B.CreateUDiv(Trips, Size), B.getInt64(0));
  Value *Jammed = B.CreateMul(Rounds, Size), *Left = B.CreateSub(Trips, Jammed);

  Loop &Rest = versionLoop(L, B.CreateIsNotNull(Rounds), A);
  recount(Rest, Inductions, Jammed, 1, Left);
  Instruction &Number = recount(L, Inductions, B.getInt64(0), JammedIterations, Rounds);
  promoteCells(L, All, Places, Number, A.DT);
  repeatInPlace(Number);
  Instruction *Leaves = L.getExitBlock()->getTerminator();
  B.SetInsertPoint(Leaves);
  B.CreateCondBr(B.CreateIsNull(Left), Leaves->getSuccessor(0), Rest.getLoopPreheader());
  Leaves->eraseFromParent();
  Analyses.invalidate(F, PreservedAnalyses::none());
  DCEPass().run(F, Analyses);
  closeLoops(F, Analyses);
  return true;
}

} // namespace kinase
