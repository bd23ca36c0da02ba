#include "Shortcuts/Plan.h"

#include "Analysis/Borrowing.h"
#include "Core/Intrinsics.h"
#include "Loops/Summary.h"
#include "Rules/IROperations.h"
#include "Shortcuts/Folding.h"
#include "Shortcuts/Kinks.h"
#include "Shortcuts/Substitutes.h"
#include "Support/Compat.h"
#include "Support/Worklist.h"

#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase::shortcuts {

/// The analysis follows no float through memory that is yet to borrow a shadow.
static BitVector findVaried(const ActivityAnalysis &Activity) {
  if (planBorrowing(Activity).empty())
    return Activity.varied();
  EdgeList Edges = Activity.edges();
  for (Site S : Activity.types().tree().sites())
    Activity.forEachMove(S, [&](ActivityAnalysis::Vertex From, ActivityAnalysis::Vertex To) {
      if (From != NoId && To != NoId)
        Edges.emplace_back(From, To);
    });
  return reachable(Activity.varied(), Edges);
}

Dependence::Dependence(const ActivityAnalysis &Activity, bool IsNested) : IsNested(IsNested) {
  BitVector Found = findVaried(Activity);
  for (const Instance &In : Activity.types().tree().instances())
    for (const Value *V : make_first_range(In.Code.Numbers))
      if (ActivityAnalysis::Vertex Own = Activity.vertexOf(In, V); Own != NoId && Found[Own]) {
        Varied.insert(V);
        if (Activity.isUseful(Own))
          Active.insert(V);
      }
  for (Site S : Activity.types().tree().sites())
    if (any_of(placesComparedBy(S, Activity), [&](unsigned Place) { return Found[Place]; }))
      Varied.insert(&S.instruction());
}

std::vector<Instruction *> Shortcut::instructions() const {
  Region Both = Short.Blocks;
  insertAll(Both, General.Blocks);
  std::vector<Instruction *> All = instructionsOf(Both);
  All.erase(All.begin(), All.begin() + std::ptrdiff_t(Output.size()));
  return All;
}

Values Shortcut::valuesOf(const Outcome &O, const Side &S) const {
  if (!Join)
    return {Choice->getOperand((&S == &Short) == When.Special ? 1 : 2)};
  auto &Phi = *cast<PHINode>(O.Result);
  Values Incoming;
  for (auto [From, V] : zip(Phi.blocks(), Phi.incoming_values()))
    if (S.Blocks.empty() ? From == Choice->getParent() : S.Blocks.contains(From))
      Incoming.push_back(V);
  return Incoming;
}

static bool stepsFrom(const Value *V, const Value *Count) {
  return match(V, m_c_Add(m_Specific(Count), m_Value()));
}

/// A counter that says where to append is none: there may be no room for what was to be skipped.
static bool isCounter(const Value *V) {
  auto IsPassedOn = IsaPred<PHINode, StoreInst>;
  return !isa<Constant>(V) && all_of(V->users(), [&](const User *U) {
    return IsPassedOn(U) || (stepsFrom(U, V) && all_of(U->users(), IsPassedOn));
  });
}

bool isBookkeeping(const StoreInst &Store) {
  const Value *V = Store.getValueOperand();
  if (isa<ConstantInt>(V))
    return V->getType()->isIntegerTy(8);
  return isa<Instruction>(V) && any_of(cast<User>(V)->operand_values(), [&](const Value *Old) {
           return stepsFrom(V, Old) && isCounter(Old) &&
                  (isa<PHINode>(Old) ||
                   getLoadStorePointerOperand(Old) == Store.getPointerOperand());
         });
}

std::optional<Condition> conditionOf(Instruction &I, const Dependence &Depends) {
  bool Chooses = isa<BranchInst>(I) ? cast<BranchInst>(I).isConditional()
                                    : isa<SelectInst, UIToFPInst, SIToFPInst>(I) &&
                                          I.getType()->isFPOrFPVectorTy();
  auto Varies = [&](const Value *V) { return Depends.varies(V); };
  auto MayVary = [&](const Value *V) { return Depends.mayVary(V); };
  return Chooses ? findCondition(*I.getOperand(0), Varies, MayVary) : std::nullopt;
}

/// Whether the general side can't agree or is not finite, whichever of the tests holds.
static bool isHopeless(const Shortcut &S, const Equality &E) {
  Folder At(E);
  auto IsSingular = [&](Value *V) { return At.isSingular(*V); };
  if (!S.General.Blocks.empty() &&
      any_of(make_pointer_range(*S.General.Entry),
             [&](Instruction *I) { return isa<StoreInst>(I) && IsSingular(I->getOperand(0)); }))
    return true;
  return any_of(S.Outcomes, [&](const Outcome &O) {
    return all_of(S.valuesOf(O, S.General), [&](Value *General) {
      return IsSingular(General) || all_of(S.valuesOf(O, S.Short), [&](Value *Short) {
               return At.areApart(*Short, *General);
             });
    });
  });
}

/// Whether the tests speak of the values that the sides use, and not of an earlier iteration's.
static bool canFold(const Condition &C) {
  return none_of(C.Logic, IsaPred<PHINode>) &&
         all_of(C.Tests, [](const Equality &E) { return E.Left; });
}

bool isArithmetic(const Value &V) {
  const auto *I = dyn_cast<Instruction>(&V);
  return I && I->getType()->isFPOrFPVectorTy() && !I->mayReadOrWriteMemory() &&
         !I->isTerminator() &&
         (findScalarRule(*I) || isa<FPExtInst, FPTruncInst, SelectInst, InsertElementInst,
                                    ExtractElementInst, ShuffleVectorInst>(I));
}

static bool writesStream(const Instruction &I) {
  const LibraryFunction *Known = isa<CallInst>(I) ? findLibraryFunction(I) : nullptr;
  return Known &&
         (Known->K == LibraryFunction::Observe || Known->Uses.contains(LibraryFunction::Out));
}

/// The instructions that lead up to the output at the start of the block, if they do nothing else.
static SmallVector<Instruction *, 0> findOutput(BasicBlock &Block) {
  SmallVector<Instruction *, 0> Output;
  for (Instruction &I : Block) {
    if (isa<PHINode>(I) || I.isTerminator() || (I.mayHaveSideEffects() && !writesStream(I)))
      break;
    Output.push_back(&I);
  }
  while (!Output.empty() && !writesStream(*Output.back()))
    Output.pop_back();
  auto IsUsedLater = [&](Instruction *I) {
    return any_of(I->users(), [&](User *U) { return !is_contained(Output, U); });
  };
  return any_of(Output, IsUsedLater) ? decltype(Output)() : Output;
}

namespace {
class Planner : Survey {
public:
  explicit Planner(const Survey &Given) : Survey(Given) {}

  std::optional<Shortcut> plan(Instruction &Choice, Condition When);

  /// See `FunctionPlan`.
  SmallVector<Instruction *, 0> Modes;

private:
  /// A side holds all the choices nested in it, so a chain of early returns would be copied over
  /// and over. Sides that are not small share room for a few copies of their function.
  static constexpr size_t SmallSide = 128, MostCopies = 4, FreeRoom = 8192;

  bool findSides(Shortcut &S);
  bool isSum(Value &V) const;
  Value *findSkippedSum(const Shortcut &S, const Outcome &O) const;
  void findOutcomes(Shortcut &S) const;
  Values usedBy(const Shortcut &S, const Side &Own) const;
  void findInputs(Shortcut &S, const Relations &Tested) const;
  bool isProven(const Shortcut &S) const;
  SmallVector<Instruction *> findExactTests(const Shortcut &S) const;

  const LoopInfo &Loops = Known.loopsOf(In.Code.F);
  size_t Room = MostCopies * In.Code.Instructions.size() + FreeRoom;
  /// How many trials so far repeat an instruction in their preludes.
  DenseMap<const Value *, unsigned> Repetitions;
};
} // namespace

bool Planner::findSides(Shortcut &S) {
  auto &Branch = cast<BranchInst>(*S.Choice);
  S.Join = Known.joinOf(Branch);
  if (!S.Join)
    return false;
  S.Short.Entry = Branch.getSuccessor(!S.When.Special);
  S.General.Entry = Branch.getSuccessor(S.When.Special);
  if (S.Short.Entry != S.Join)
    S.Output = findOutput(*S.Short.Entry);
  const Loop *Around = Loops[Branch.getParent()];
  return all_of(ArrayRef({&S.Short, &S.General}), [&](Side *Own) {
    auto IsSafe = [&](Instruction &I) {
      return Own == &S.Short ? Known.isReversible(I) || is_contained(S.Output, &I)
                             : Known.isReversible(I) && !Known.mayStray(I, &Branch, S.Short.Entry);
    };
    size_t Size = 0, Largest = std::max(Room, SmallSide);
    std::optional<Region> Found = findRegion(*Own->Entry, S.Join, [&](BasicBlock &Block) {
      Size += Block.size();
      return Size <= Largest &&
             (!Around || (Around->contains(&Block) && &Block != Around->getHeader())) &&
             &Block != Branch.getParent() && all_of(Block, IsSafe);
    });
    Own->Blocks = Found.value_or(Region());
    if (Size > SmallSide)
      Room -= std::min(Room, Size);
    return Found && Size <= Largest;
  });
}

/// Whether the value is a running sum that started at +0, and so is never -0.
bool Planner::isSum(Value &V) const {
  auto *I = dyn_cast<Instruction>(&V);
  const Loop *L = I ? Loops[I->getParent()] : nullptr;
  return L && any_of(L->getHeader()->phis(), [&](PHINode &Phi) {
           Value *Start = Phi.getIncomingValueForBlock(L->getLoopPreheader());
           return findReduction(Phi, *L).contains(I) &&
                  (isa<ConstantFP>(Start) ? !match(Start, m_NegZeroFP()) : isSum(*Start));
         });
}

Value *Planner::findSkippedSum(const Shortcut &S, const Outcome &O) const {
  Values Kept = S.valuesOf(O, S.Short), Added = S.valuesOf(O, S.General);
  auto AddsOneTerm = [&](Value *V) {
    return V == Kept[0] || (isArithmetic(*V) && !isa<SelectInst>(V) &&
                            is_contained(cast<User>(V)->operands(), Kept[0]));
  };
  auto IsOwn = [&](User *U) { return U == O.Result || is_contained(Added, U); };
  return all_equal(Kept) && isSum(*Kept[0]) && all_of(Added, AddsOneTerm) &&
                 all_of(Kept[0]->users(), IsOwn)
             ? Kept[0]
             : nullptr;
}

static bool isCounterOrFlag(const Shortcut &S, const Outcome &O) {
  Values Given = S.valuesOf(O, S.Short);
  append_range(Given, S.valuesOf(O, S.General));
  auto IsTruth = [](Value *V) { return match(V, m_CombineOr(m_ZeroInt(), m_One())); };
  auto IsOldFlag = [](Value *V) {
    return isa<PHINode>(V) && all_of(V->users(), IsaPred<PHINode, ICmpInst, TruncInst, BranchInst>);
  };
  if (O.Result->getType()->isIntegerTy() &&
      all_of(Given, [&](Value *V) { return IsTruth(V) || IsOldFlag(V); }))
    return any_of(Given, IsTruth);
  return any_of(Given, [&](Value *Count) {
    return all_of(Given, [&](Value *V) { return V == Count || stepsFrom(V, Count); }) &&
           isCounter(Count);
  });
}

void Planner::findOutcomes(Shortcut &S) const {
  SmallVector<Instruction *> Results = {S.Choice};
  if (S.Join)
    Results = to_vector_of<Instruction *, 6>(make_pointer_range(S.Join->phis()));
  for (Instruction *Result : Results) {
    Outcome O = {Result, Outcome::Equal};
    if (Result->getType()->isFPOrFPVectorTy() && !(O.Sum = findSkippedSum(S, O)))
      O.K = Outcome::Close;
    else if (!O.Sum && isCounterOrFlag(S, O))
      O.K = Outcome::Free;
    if (!all_of(S.valuesOf(O, S.Short), IsaPred<UndefValue>))
      S.Outcomes.push_back(O);
  }
}

/// The values from before the choice that the trial of a side needs.
Values Planner::usedBy(const Shortcut &S, const Side &Own) const {
  Values Used;
  for (Instruction *I : instructionsOf(Own.Blocks)) {
    if (&Own == &S.Short && is_contained(S.Output, I))
      continue;
    append_range(Used, Known.mustBeValidFor(*I));
    for (Use &Operand : I->operands()) {
      BasicBlock *From = isa<PHINode>(I) ? cast<PHINode>(I)->getIncomingBlock(Operand) : nullptr;
      if (!From || Own.Blocks.contains(From) || From == S.Choice->getParent())
        Used.push_back(Operand);
    }
  }
  for (const Outcome &O : S.Outcomes)
    append_range(Used, S.valuesOf(O, Own));
  erase_if(Used, [&](Value *V) {
    return isa<Instruction>(V) ? Own.Blocks.contains(cast<Instruction>(V)->getParent())
                               : !isa<Argument>(V);
  });
  return Used;
}

static bool isOnlyUsedIn(const AllocaInst &Local, const Shortcut &S,
                         const DominatorTree &Dominators) {
  auto IsIn = [&](BasicBlock *Block, const Side &Own) {
    return Own.Blocks.contains(Block) ||
           (Own.Entry != S.Join && Dominators.dominates({S.Choice->getParent(), Own.Entry}, Block));
  };
  Worklist<const Value *> Addresses(&Local);
  for (const Value *Address : Addresses)
    for (const User *U : Address->users()) {
      auto *Block = const_cast<BasicBlock *>(cast<Instruction>(U)->getParent());
      if (IsIn(Block, S.Short) || IsIn(Block, S.General))
        continue;
      if (isa<GetElementPtrInst>(U))
        Addresses.insert(U);
      else if (isPotentiallyReachable(Block, S.Join))
        return false;
    }
  return true;
}

void Planner::findInputs(Shortcut &S, const Relations &Tested) const {
  constexpr size_t ShortPrelude = 6, LongestPrelude = 48, MostRepetitions = 3;
  auto HasRoomFor = [&](Value *V) {
    return S.Prelude.size() <
           (Repetitions.lookup(V) < MostRepetitions ? LongestPrelude : ShortPrelude);
  };
  Values ByShort = usedBy(S, S.Short);
  Worklist<Value *> Used(ByShort.begin(), ByShort.end());
  insertAll(Used, usedBy(S, S.General));
  for (Value *V : Used) {
    if (any_of(S.Outcomes, [&](const Outcome &O) { return O.Sum == V; }))
      continue;
    if (!isArithmetic(*V) || !HasRoomFor(V) || Tested.endAt(V)) {
      S.Inputs.insert(V);
      continue;
    }
    S.Prelude.push_back(cast<Instruction>(V));
    insertAll(Used, make_filter_range(S.Prelude.back()->operand_values(),
                                      IsaPred<Instruction, Argument>));
  }
  sort(S.Prelude, [&](const Value *A, const Value *B) {
    return In.Code.Numbers.lookup(A) < In.Code.Numbers.lookup(B);
  });
  insertAll(S.Shared, ByShort);
  for (Instruction *I : reverse(S.Prelude))
    if (S.Shared.contains(I))
      insertAll(S.Shared, I->operand_values());
  for (Value *Input : S.Inputs)
    if (auto *Local = dyn_cast<AllocaInst>(getUnderlyingObject(Input));
        S.Join && Local && Local->isStaticAlloca() &&
        isOnlyUsedIn(*Local, S, Known.dominatorsOf(In.Code.F)))
      S.Scratch.insert(Local);
  insertAll(S.Inputs, S.Scratch);
}

bool Planner::isProven(const Shortcut &S) const {
  auto HidesInfinity = [&](Instruction *I) {
    const ScalarRule *Rule = findScalarRule(*I);
    return Rule && isSingular(*Rule) && Depends.mayVary(I) && !S.Shared.contains(I);
  };
  return !S.Join && S.Choice->getType()->isFloatingPointTy() && none_of(S.Prelude, HidesInfinity) &&
         canFold(S.When) && all_of(S.When.Tests, [&](const Equality &E) {
           return Folder(E).areEqual(*S.Choice->getOperand(1), *S.Choice->getOperand(2));
         });
}

/// The other tests that may hold where the shortcut is taken, and would not after a nudge.
SmallVector<Instruction *> Planner::findExactTests(const Shortcut &S) const {
  constexpr unsigned FarthestBack = 8;
  SmallVector<Instruction *> Tests;
  for (Instruction *I : S.instructions())
    if (isa<FPToSIInst, FPToUIInst>(I) ||
        matchEquality(*I, [&](const Value *V) { return Depends.mayVary(V); }))
      Tests.push_back(I);
  const DomTreeNode *Before = Known.dominatorsOf(In.Code.F)[S.Choice->getParent()]->getIDom();
  for (unsigned Step = 0; Before && Step < FarthestBack; Before = Before->getIDom(), Step++)
    if (std::optional<Condition> Earlier =
            conditionOf(*Before->getBlock()->getTerminator(), Depends))
      for (const Equality &E : Earlier->Tests)
        Tests.push_back(E.Test);
  return Tests;
}

std::optional<Shortcut> Planner::plan(Instruction &Choice, Condition When) {
  Shortcut S = {&Choice, std::move(When)};
  if (isa<CastInst>(Choice) || all_of(S.When.Tests, [&](const Equality &E) {
        return Saturated.testsBound(E) || Saturated.testsExtremum(E);
      }))
    return std::nullopt;
  if (isa<BranchInst>(Choice) && !findSides(S))
    return std::nullopt;
  findOutcomes(S);
  auto Matters = [&](const Outcome &O) {
    return O.Result->getType()->isFPOrFPVectorTy() && Depends.mayMatter(O.Result);
  };
  if (none_of(S.Outcomes, Matters) &&
      none_of(S.instructions(), [](Instruction *I) { return I->mayWriteToMemory(); }))
    return std::nullopt;
  if (canFold(S.When) && all_of(S.When.Tests, [&](const Equality &E) { return isHopeless(S, E); }))
    return std::nullopt;
  SmallVector<Instruction *> Own(map_range(S.When.Tests, [](const Equality &E) { return E.Test; }));
  Relations Tested(S, Own, *this);
  if (Tested.leaveChanceUnprobed())
    return std::nullopt;
  findInputs(S, Tested);
  Tested.spread();
  S.IsProven = isProven(S);
  if (!S.IsProven && !Tested.reachSides()) {
    if (all_of(S.When.Tests, [](const Equality &E) { return E.IsForOuter; }))
      Modes.push_back(&Choice);
    return std::nullopt;
  }
  append_range(Own, findExactTests(S));
  Relations Exact(S, Own, *this);
  bool HasOwnSlope = Exact.shortSideUsesSource();
  Exact.spread();
  if (HasOwnSlope && mayMeetKink(S, Own, Tested, Exact, Known))
    return std::nullopt;
  if (!S.IsProven)
    S.Nudged = Exact.findNudged();
  for (Instruction *I : S.Prelude)
    Repetitions[I]++;
  return S;
}

Plan planShortcuts(const ActivityAnalysis &Activity, const Dependence &Depends,
                   const Hazards &Known) {
  Plan Found;
  if (none_of(Activity.types().tree().sites(), [&](Site S) {
        return isOuterTest(S.instruction()) || conditionOf(S.instruction(), Depends);
      }))
    return Found;
  Copies Flow(Activity);
  Saturation Saturated(Flow, Known);
  SmallPtrSet<const Body *, 16> Planned;
  for (const Instance &In : Activity.types().tree().instances()) {
    if (In.UnderRule || !Planned.insert(&In.Code).second)
      continue;
    Planner Own({In, Activity, Depends, Known, Saturated});
    for (Instruction *I : In.Code.Instructions) {
      if (isOuterTest(*I) && Depends.varies(I->getOperand(0)))
        Found[&In.Code.F].Confirmed.push_back(I);
      std::optional<Condition> When = conditionOf(*I, Depends);
      if (!When || !In.Code.Live.contains(I->getParent()))
        continue;
      if (std::optional<Shortcut> S = Own.plan(*I, *When))
        Found[&In.Code.F].Shortcuts.push_back(std::move(*S));
    }
    if (!Own.Modes.empty())
      Found[&In.Code.F].Modes = std::move(Own.Modes);
  }
  dropUsersOfSubstitutes(Found, Flow, Depends, Known);
  return Found;
}

} // namespace kinase::shortcuts
