// If one undefined element would leave all results of the fold undefined, it does not matter
// whether the fill of a new block skips any. It is enough that none is stored twice. Any other
// block has to be seen to be filled.
#include "Loops/Fusion.h"

#include "Loops/Coverage.h"
#include "Loops/Summary.h"
#include "Loops/Temporaries.h"
#include "Rules/LibraryFunctions.h"
#include "Support/Blocks.h"
#include "Support/Compat.h"
#include "Support/Functions.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/ScalarEvolutionExpander.h"

using namespace llvm;

namespace kinase {

namespace {

class Fuser {
public:
  Fuser(CallBase &Allocation, BlockUses Uses, FunctionAnalysisManager &Analyses)
      : Allocation(Allocation), F(*Allocation.getFunction()), Uses(std::move(Uses)),
        Analyses(Analyses), Loops(Analyses.getResult<LoopAnalysis>(F)),
        Dominators(Analyses.getResult<DominatorTreeAnalysis>(F)),
        SE(Analyses.getResult<ScalarEvolutionAnalysis>(F)) {}

  WhyNot plan();
  void run();

private:
  std::optional<Traversal> traversalOf(Instruction &Access) const;
  bool excludeEachOther(Instruction &One, Instruction &Other) const;
  bool findFold();
  bool spoilsAllStates(ArrayRef<Instruction *> Undefined) const;
  bool dependsOnEachElement() const;
  bool findFills();
  bool leadsToFold() const;
  bool canRepeat(Value *V);
  bool findWork();
  const SCEV *atFill(const SCEVAddRecExpr &Index, const Traversal &Fill) const;
  void foldAt(StoreInst &Store, const Traversal &Fill, ArrayRef<AllocaInst *> Locals);

  CallBase &Allocation;
  Function &F;
  BlockUses Uses;
  FunctionAnalysisManager &Analyses;
  const LoopInfo &Loops;
  const DominatorTree &Dominators;
  ScalarEvolution &SE;

  const Loop *Fold = nullptr;
  const SCEV *Count = nullptr;
  /// One for each of `Uses.Fills`.
  SmallVector<Traversal, 1> Fills;
  /// Comes before the fills and the fold.
  Instruction *Entry = nullptr;
  /// The fold's phis: those that advance by fixed steps, and those that it computes.
  SmallVector<std::pair<PHINode *, const SCEVAddRecExpr *>, 2> Indices;
  SmallVector<PHINode *, 2> States;
  /// What each fill has to repeat, operands first.
  SmallSetVector<Instruction *, 16> Work;
  size_t Visited = 0;
};

} // namespace

/// Nothing unless the access has at most one turn at each element in the life of the block.
std::optional<Traversal> Fuser::traversalOf(Instruction &Access) const {
  std::optional<Traversal> Found = findTraversal(Access, bytesOf(Allocation, SE), SE);
  if (!Found || !Uses.Starts.contains(Found->Start) ||
      Found->Loops.front() != Loops[Access.getParent()] ||
      Found->Loops.back()->getParentLoop() != Loops[Allocation.getParent()] ||
      getLoadStoreType(&Access) != Uses.Reads.front()->getType())
    return std::nullopt;
  return Found;
}

bool Fuser::findFold() {
  Fold = Loops[Uses.Reads.front()->getParent()];
  for (Instruction *Read : Uses.Reads) {
    std::optional<Traversal> Found = traversalOf(*Read);
    if (!Found || !Found->isOneWholeLoop() || Found->Loops.front() != Fold)
      return false;
    Count = Found->Extents.front();
  }
  return Fold->getNumBlocks() == 1 && none_of(*Fold->getHeader(), [](const Instruction &I) {
           return I.mayHaveSideEffects() && !isAssumeLikeIntrinsic(&I);
         });
}

/// Whether at most one of two stores runs in an iteration of the loop that holds both.
bool Fuser::excludeEachOther(Instruction &One, Instruction &Other) const {
  const Loop *Around = Loops[One.getParent()];
  while (Around && !Around->contains(&Other))
    Around = Around->getParentLoop();
  SmallPtrSet<BasicBlock *, 1> NextIteration;
  if (Around)
    NextIteration.insert(Around->getLoopLatch());
  return One.getParent() != Other.getParent() &&
         !isPotentiallyReachable(One.getParent(), Other.getParent(), &NextIteration) &&
         !isPotentiallyReachable(Other.getParent(), One.getParent(), &NextIteration);
}

/// Whether all that the fold hands to its next iteration is undefined if these are.
bool Fuser::spoilsAllStates(ArrayRef<Instruction *> Undefined) const {
  BasicBlock *Body = Fold->getHeader();
  SmallPtrSet<const Value *, 16> Spoilt(Undefined.begin(), Undefined.end());
  auto IsSpoilt = [&](const Value *V) { return Spoilt.contains(V); };
  for (const Instruction &I : make_range(Body->getFirstNonPHIIt(), Body->end())) {
    // These may ignore an operand.
    bool Chooses =
        isa<SelectInst>(I) || (I.isBitwiseLogicOp() && I.getOpcode() != Instruction::Xor);
    if (Chooses ? all_of(drop_begin(I.operands(), isa<SelectInst>(I)), IsSpoilt) ||
                      (isa<SelectInst>(I) && IsSpoilt(I.getOperand(0)))
                : any_of(I.operands(), IsSpoilt))
      Spoilt.insert(&I);
  }
  return all_of(Body->phis(), [&](PHINode &Phi) {
    return recurrenceOf(&Phi, *Fold, SE) || IsSpoilt(Phi.getIncomingValueForBlock(Body));
  });
}

/// An undefined element has to spoil every state, and they have to stay so.
bool Fuser::dependsOnEachElement() const {
  SmallVector<Instruction *> Carried;
  for (PHINode &Phi : Fold->getHeader()->phis())
    if (!recurrenceOf(&Phi, *Fold, SE))
      Carried.push_back(&Phi);
  return spoilsAllStates(Uses.Reads) && spoilsAllStates(Carried);
}

/// There are several where loops have versions.
bool Fuser::findFills() {
  constexpr size_t MostFills = 16;
  if (Uses.Fills.empty() || Uses.Fills.size() > MostFills)
    return false;
  BasicBlock *Before = Fold->getLoopPreheader();
  for (Instruction *Store : Uses.Fills) {
    std::optional<Traversal> Found = traversalOf(*Store);
    if (!Found || any_of(ArrayRef(Uses.Fills).take_front(Fills.size()),
                         [&](Instruction *Other) { return !excludeEachOther(*Store, *Other); }))
      return false;
    Before = Dominators.findNearestCommonDominator(Before, Found->Loops.back()->getLoopPreheader());
    Fills.push_back(std::move(*Found));
  }
  Entry = Before->getTerminator();
  bool StartsUndefined =
      Uses.Clears.empty() && findLibraryFunction(Allocation)->Second == LibraryFunction::None;
  return Loops[Before] == Loops[Allocation.getParent()] &&
         ((StartsUndefined && dependsOnEachElement()) ||
          isFilledBeforeReads(
              Allocation, Loops[Before], [&](const Value *V) { return Uses.Starts.contains(V); },
              Uses.Fills, Uses.Reads, Analyses));
}

static bool allocatesOrReleases(const Instruction &I) {
  const LibraryFunction *Known =
      isa<CallBase>(I) ? findLibraryFunction(cast<CallBase>(I)) : nullptr;
  return Known && (Known->K == LibraryFunction::Allocate || Known->K == LibraryFunction::Release);
}

/// Whether the fold is sure to follow a fill, and to find all other memory as it was then.
bool Fuser::leadsToFold() const {
  constexpr size_t MostBlocks = 200;
  SmallSetVector<const BasicBlock *, 16> Between;
  for (Instruction *Store : Uses.Fills)
    Between.insert(Store->getParent());
  for (size_t Next = 0; Next < Between.size(); Next++) {
    const BasicBlock &Block = *Between[Next];
    if (Next == MostBlocks || succ_empty(&Block) || &Block == Entry->getParent() ||
        any_of(Block, [&](const Instruction &I) {
          return I.mayHaveSideEffects() && !is_contained(Uses.Fills, &I) &&
                 !allocatesOrReleases(I) && !isAssumeLikeIntrinsic(&I);
        }))
      return false;
    for (const BasicBlock *To : successors(&Block))
      if (To != Fold->getHeader() && !To->isEHPad() && !skipsEmpty(Block, *To, Count, SE))
        Between.insert(To);
  }
  return true;
}

/// Adds what it takes to compute the value at a fill to `Work`.
bool Fuser::canRepeat(Value *V) {
  constexpr size_t MostInstructions = 100;
  auto *I = dyn_cast<Instruction>(V);
  if (!I || Work.contains(I) || is_contained(Uses.Reads, I) ||
      (isa<PHINode>(I) && Fold->contains(I)) || all_of(Uses.Fills, [&](Instruction *Store) {
        return Dominators.dominates(I, Store) &&
               (!Loops[I->getParent()] || Loops[I->getParent()]->contains(Fold));
      }))
    return true;
  const auto *Call = dyn_cast<CallBase>(I);
  if (isa<PHINode, AllocaInst>(I) || I->mayHaveSideEffects() || (Call && Call->isConvergent()) ||
      ++Visited > MostInstructions ||
      !all_of(I->operands(), [&](Value *Operand) { return canRepeat(Operand); }))
    return false;
  Work.insert(I);
  return true;
}

bool Fuser::findWork() {
  BasicBlock *Body = Fold->getHeader();
  SmallPtrSet<Value *, 4> Results;
  for (PHINode &Phi : Body->phis()) {
    if (const SCEVAddRecExpr *Index = recurrenceOf(&Phi, *Fold, SE)) {
      Indices.emplace_back(&Phi, Index);
      continue;
    }
    States.push_back(&Phi);
    Results.insert(Phi.getIncomingValueForBlock(Body));
    if (!Dominators.dominates(Phi.getIncomingValueForBlock(Fold->getLoopPreheader()), Entry) ||
        !canRepeat(Phi.getIncomingValueForBlock(Body)))
      return false;
  }
  // Those that only lead to the block's own elements are not needed.
  erase_if(Indices, [&](const auto &Index) {
    return none_of(Index.first->users(), [&](User *U) {
      return Work.contains(cast<Instruction>(U)) ||
             (isa<PHINode>(U) && Fold->contains(cast<PHINode>(U)));
    });
  });
  for (auto [Store, Fill] : zip(Uses.Fills, Fills))
    for (auto [Phi, Index] : Indices)
      if (const SCEV *Value = atFill(*Index, Fill);
          !Value || !SCEVExpander(SE, "").isSafeToExpandAt(Value, Store))
        return false;
  return !States.empty() && all_of(Fold->getExitBlock()->phis(), [&](PHINode &Result) {
    return Results.contains(Result.getIncomingValue(0));
  });
}

/// What an index of the fold is for the element that a fill stores. Null if that is not known then.
const SCEV *Fuser::atFill(const SCEVAddRecExpr &Index, const Traversal &Fill) const {
  const SCEV *Value = Index.getStart(), *Step = Index.getStepRecurrence(SE);
  if (!SE.isAvailableAtLoopEntry(Value, Fill.Loops.back()))
    return nullptr;
  for (auto [L, Extent] : zip(Fill.Loops, Fill.Extents)) {
    if (!SE.isAvailableAtLoopEntry(Step, L))
      return nullptr;
    Value = SE.getAddExpr(
        Value, SE.getAddRecExpr(SE.getZero(Step->getType()), Step, L, SCEV::FlagAnyWrap));
    Step = SE.getMulExpr(Step, SE.getTruncateOrZeroExtend(Extent, Step->getType()));
  }
  return Value;
}

void Fuser::foldAt(StoreInst &Store, const Traversal &Fill, ArrayRef<AllocaInst *> Locals) {
  ValueToValueMapTy Map;
  IRBuilder<> B(&Store);
  for (Instruction *Read : Uses.Reads)
    Map[Read] = Store.getValueOperand();
  for (auto [Phi, Index] : Indices)
    Map[Phi] = SCEVExpander(SE, "element").expandCodeFor(atFill(*Index, Fill), nullptr, &Store);
  for (auto [Phi, Local] : zip(States, Locals))
    Map[Phi] = B.CreateLoad(Phi->getType(), Local);
  for (Instruction *I : Work) {
    Instruction *Copy = I->clone();
    Copy->insertBefore(Store.getIterator());
    Copy->setMetadata(LLVMContext::MD_alias_scope, nullptr);
    Copy->setMetadata(LLVMContext::MD_noalias, nullptr);
    RemapInstruction(Copy, Map, RF_NoModuleLevelChanges | RF_IgnoreMissingLocals);
    Map[I] = Copy;
  }
  for (auto [Phi, Local] : zip(States, Locals)) {
    Value *Next = Phi->getIncomingValueForBlock(Fold->getHeader());
    B.CreateStore(Map.count(Next) ? &*Map[Next] : Next, Local);
  }
}

WhyNot Fuser::plan() {
  if (!findFold())
    return "it is no plain pass over the whole of its temporary array";
  if (!findFills())
    return "no nest is seen to fill its temporary array in order";
  if (!leadsToFold())
    return "something else happens after its temporary array is filled";
  return findWork() ? nullptr : "it needs values that are not known where its array is filled";
}

/// Leaves the fold and the allocation with nothing to do.
void Fuser::run() {
  IRBuilder<> B(Entry), After(Fold->getExitBlock(), Fold->getExitBlock()->getFirstInsertionPt());
  SmallVector<AllocaInst *> Locals;
  for (PHINode *Phi : States) {
    Locals.push_back(createLocal(B, Phi->getType()));
    B.CreateStore(Phi->getIncomingValueForBlock(Fold->getLoopPreheader()), Locals.back());
    for (PHINode &Result : Fold->getExitBlock()->phis())
      if (Result.getIncomingValue(0) == Phi->getIncomingValueForBlock(Fold->getHeader()))
        Result.replaceAllUsesWith(After.CreateLoad(Phi->getType(), Locals.back()));
  }
  for (auto [Store, Fill] : zip(Uses.Fills, Fills))
    foldAt(*cast<StoreInst>(Store), Fill, Locals);
  for (Instruction *Write : concat<Instruction *>(Uses.Fills, Uses.Clears))
    Write->eraseFromParent();
}

bool fuseTemporary(Function &F, FunctionAnalysisManager &Analyses, LoopPlans &Plans) {
  if (none_of(instructions(F), isHeapAllocation))
    return false;
  closeLoops(F, Analyses);
  const LoopInfo &Loops = Analyses.getResult<LoopAnalysis>(F);
  LoopPlans Refused;
  for (Instruction &I : instructions(F)) {
    auto Uses = isHeapAllocation(I) ? findBlockUses(cast<CallBase>(I), Loops) : std::nullopt;
    Instruction *Read = Uses && !Uses->Reads.empty() ? Uses->Reads.front() : nullptr;
    if (!Read || !Read->getType()->isFloatingPointTy() || !Loops[Read->getParent()])
      continue;
    Fuser Array(cast<CallBase>(I), *Uses, Analyses);
    if (Refused.emplace_back(*Loops[Read->getParent()]).rulesOut(Choice::Fuse, Array.plan()))
      continue;
    Plans.emplace_back(Refused.back())
        .choose(Choice::Fuse,
                "each element of this temporary array is used at once, so it needs no shadow",
                Uses->Fills.front());
    Array.run();
    return true;
  }
  append_range(Plans, Refused);
  return false;
}

bool mayHandleTemporary(const CallBase &Call) {
  auto IsFresh = [](const Value *V) {
    SmallVector<const Value *> Objects;
    if (V->getType()->isPointerTy())
      getUnderlyingObjects(V, Objects);
    return any_of(Objects, [](const Value *Object) {
      return isa<CallBase>(Object) && !isa<IntrinsicInst>(Object);
    });
  };
  return any_of(Call.args(), IsFresh) ||
         any_of(instructions(*Call.getCalledFunction()), isHeapAllocation);
}

} // namespace kinase
