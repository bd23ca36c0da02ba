#include "Analysis/CallTree.h"

#include "Core/Intrinsics.h"
#include "Loops/Summary.h"
#include "NormalForm/PrivateCopy.h"
#include "Rules/IROperations.h"
#include "Rules/OpenMPRoutines.h"
#include "Rules/ThreadRoutines.h"
#include "Support/Compat.h"
#include "Support/Functions.h"
#include "Support/Marks.h"
#include "Support/Worklist.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace kinase {

bool Span::include(Span Other) {
  bool Grows = Other.First < First || Other.Last > Last;
  First = std::min(First, Other.First);
  Last = std::max(Last, Other.Last);
  return Grows;
}

static Role roleOfIntrinsic(const IntrinsicInst &Call) {
  switch (Call.getIntrinsicID()) {
  case Intrinsic::ptrmask:
  case Intrinsic::launder_invariant_group:
  case Intrinsic::strip_invariant_group:
  case Intrinsic::threadlocal_address:
  case Intrinsic::ptr_annotation:
    return Role::Alias;
  case Intrinsic::stacksave:
  case Intrinsic::stackrestore:
  case Intrinsic::prefetch:
  case Intrinsic::fake_use:
  case Intrinsic::trap:
  case Intrinsic::ubsantrap:
  case Intrinsic::eh_typeid_for:
    return Role::Harmless;
  default:
    break;
  }
  if (isa<MemTransferInst>(Call))
    return Role::Copy;
  if (isa<MemSetInst>(Call))
    return Role::Fill;
  return Call.isAssumeLikeIntrinsic() ? Role::Harmless : Role::Unknown;
}

static bool isNumericCode(const Value *V) {
  const auto *F = dyn_cast<Function>(V);
  return F && !findLibraryFunction(*F) && reaches(*F, [](const Instruction &I) {
           return isa<StoreInst>(I) && I.getOperand(0)->getType()->isFPOrFPVectorTy();
         });
}

/// Whether a call on a stream may run a manipulator or a stream buffer that stores floats.
static bool mayRunNumericCode(const CallBase &Call) {
  auto IsNumericBuffer = [](const User *Table) {
    return isa<ConstantArray>(Table) && any_of(Table->operands(), isNumericCode);
  };
  // A buffer's virtual table is known by the `imbue` that it inherits.
  auto IsInNumericBuffer = [&](StringRef Symbol) {
    const Function *Inherited = Call.getModule()->getFunction(Symbol);
    return Inherited && any_of(Inherited->users(), IsNumericBuffer);
  };
  return any_of(Call.args(), isNumericCode) ||
         IsInNumericBuffer("_ZNSt15basic_streambufIcSt11char_traitsIcEE5imbueERKSt6locale") ||
         IsInNumericBuffer("_ZNSt3__115basic_streambufIcNS_11char_traitsIcEEE5imbueERKNS_6localeE");
}

static Role roleOf(const Instruction &I, const Registry &Registered, Mode M) {
  const auto *Call = dyn_cast<CallBase>(&I);
  if (!Call)
    return findScalarRule(I) ? Role::Scalar : Role::Plain;
  const Function *Callee = Call->getCalledFunction();
  if (isDetach(I))
    return Role::Detach;
  if (isPin(I) || isShadowTest(I) || isTrial(I) || isDistance(I))
    return Role::Harmless;
  if (isView(I))
    return Role::Alias;
  if (isStandIn(I))
    return Role::StandIn;
  if (marks::Barrier.isOn(I) || isExchange(I))
    return Role::Together;
  if (marks::Inactive.isOn(*Call))
    return Role::Inactive;
  if (Callee && Registered.ruleFor(originalSymbol(*Callee), M) && !isForwardingCall(*Call))
    return Role::Ruled;
  if (Callee && isPrivateCopy(*Callee))
    return Role::Body;
  if (findScalarRule(I))
    return Role::Scalar;
  if (const auto *Intrinsic = dyn_cast<IntrinsicInst>(Call))
    return roleOfIntrinsic(*Intrinsic);
  const LibraryFunction *Known = findLibraryFunction(*Call);
  return Known && !(Known->usesStreams() && mayRunNumericCode(*Call)) ? Role::Library
                                                                      : Role::Unknown;
}

Body::Body(Function &F, const Registry &Registered, Mode M, const ThreadUse &Threads)
    : F(F), Parameters(receivedLeaves(F)), Results(returnedLeaves(F)), Live(findLiveBlocks(F)),
      Bits(F) {
  DominatorTree Dominators(F);
  LoopInfo Nest(Dominators);
  HasLoops = !Nest.empty();
  auto Outermost = [&](const Instruction &I) {
    const Loop *L = Nest.getLoopFor(I.getParent());
    return L ? L->getOutermostLoop() : nullptr;
  };
  DenseMap<const Loop *, Span> Extents;
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F))
    for (Instruction &I : *Block) {
      unsigned Index = Numbers[&I] = Instructions.size();
      Instructions.push_back(&I);
      Roles.push_back(roleOf(I, Registered, M));
      if (is_contained({Role::Library, Role::Body}, Roles.back()) && Threads.meetsStranger(I))
        Roles.back() = Role::Unknown;
      if (Roles.back() == Role::Ruled) {
        auto &Call = cast<CallBase>(I);
        const CallRule &Rule = *Registered.ruleFor(originalSymbol(*Call.getCalledFunction()), M);
        if (std::optional<Effects> Known = Rule.effectsOf(Call))
          Stated[Index] = std::move(*Known);
        if (std::optional<DeviceEffects> Known = Rule.deviceEffects())
          OnDevice[Index] = *Known;
      }
      if (const Loop *L = Outermost(I))
        Extents[L].include({Index, Index});
    }
  for (Instruction *I : Instructions)
    Loops.push_back(Extents.lookup(Outermost(*I)));
  for (Loop *L : Nest.getLoopsInPreorder())
    for (PHINode &Phi : L->getHeader()->phis())
      if (L->isInnermost())
        insertAll(Sums, findReduction(Phi, *L));
  for (Argument &A : F.args())
    Numbers[&A] = Instructions.size() + A.getArgNo();
}

Instruction &Site::instruction() const { return *In->Code.Instructions[Index]; }

Role Site::role() const { return In->Code.Roles[Index]; }

const LibraryFunction *Site::library() const {
  return role() == Role::Library ? findLibraryFunction(cast<CallBase>(instruction())) : nullptr;
}

const DeviceEffects *Site::device() const {
  auto Found = In->Code.OnDevice.find(Index);
  return Found == In->Code.OnDevice.end() ? nullptr : &Found->second;
}

const Effects *Site::effects() const {
  auto Found = In->Code.Stated.find(Index);
  return Found == In->Code.Stated.end() ? nullptr : &Found->second;
}

const Instance *Site::callee() const { return In->Callees.lookup(Index); }

OutlinedIteration Site::iteration() const {
  return callee() ? callee()->Code.Iteration : OutlinedIteration();
}

static bool isInLoop(Site S) { return S.In->Code.Loops[S.Index].Last != 0; }

uint64_t Site::position() const { return In->Positions[Index]; }

Span Site::span() const {
  Span Indices = isInLoop(*this) ? In->Code.Loops[Index] : Span{Index, Index};
  Span Result = {In->Positions[Indices.First], In->Positions[Indices.Last + 1] - 1};
  Result.include(In->Repeated);
  return Result;
}

SmallVector<const Instance *> instancesFrom(const Instance &Top, function_ref<bool(Site)> Follows) {
  Worklist<const Instance *> Reached(&Top);
  for (const Instance *In : Reached)
    for (Site S : sitesOf(*In))
      if (S.role() == Role::Body && (!Follows || Follows(S)))
        Reached.insert(S.callee());
  return SmallVector<const Instance *>(Reached.getArrayRef());
}

const Body &CallTree::bodyOf(Function &F) {
  std::unique_ptr<Body> &Known = Bodies[&F];
  if (!Known) {
    Known = std::make_unique<Body>(F, Registered, Q.M, Threads);
    Known->Iteration = Outlined.lookup(&F);
    CodeSize += Known->Numbers.size();
  }
  return *Known;
}

Instance &CallTree::create(Function &F, bool Guessed, bool UnderRule) {
  Instances.emplace_back(bodyOf(F), Instances.size(), ValueCount, Guessed, UnderRule);
  ValueCount += Instances.back().Code.Numbers.size();
  return Instances.back();
}

/// The instance for the same guess in an ancestor. Without this, functions that may all call each
/// other would be unfolded in every order.
static Instance *findEarlierGuess(const Instance &Caller, const Function &F, bool UnderRule) {
  for (const Instance *Above = &Caller; Above->Guessed;) {
    Above = Above->Callers.front().In;
    for (auto [Index, Callee] : Above->Callees)
      if (&Callee->Code.F == &F && Callee->UnderRule == UnderRule &&
          marks::Guess.isOn(*cast<CallBase>(Above->Code.Instructions[Index])))
        return Callee;
  }
  return nullptr;
}

Instance &CallTree::calleeFor(Site S) {
  constexpr unsigned LeastBudget = 20000, BudgetPerInstruction = 6;
  auto &Call = cast<CallBase>(S.instruction());
  Function &F = *Call.getCalledFunction();
  if (Bodies.contains(&F))
    for (const Instance *Above = S.In;; Above = Above->Callers.front().In) {
      if (&Above->Code.F == &F)
        return Instances[Above->Id];
      if (Above->Id == 0)
        break;
    }
  bool Guessed = S.In->Guessed || marks::Guess.isOn(Call);
  bool UnderRule = S.In->UnderRule || S.role() == Role::Ruled;
  if (Instance *Earlier = marks::Guess.isOn(Call) ? findEarlierGuess(*S.In, F, UnderRule) : nullptr)
    return *Earlier;
  if (ValueCount < LeastBudget + BudgetPerInstruction * CodeSize)
    return create(F, Guessed, UnderRule);
  Instance *&Known = Shared[{&F, Guessed, UnderRule}];
  if (!Known)
    Known = &create(F, Guessed, UnderRule);
  return *Known;
}

static bool isParent(Site S, const Instance &Callee) {
  return Callee.Id != 0 && Callee.Callers.front().In == S.In &&
         Callee.Callers.front().Index == S.Index;
}

void CallTree::number() {
  SmallVector<Instance *> Stack = {&Instances.front()};
  while (!Stack.empty()) {
    Instance &Top = *Stack.back();
    Site Next = {&Top, static_cast<unsigned>(Top.Positions.size())};
    Top.Positions.push_back(Sites.size() + 1);
    if (Next.Index == Top.Code.Instructions.size()) {
      Stack.pop_back();
      continue;
    }
    Sites.push_back(Next);
    if (Instance *Callee = Top.Callees.lookup(Next.Index); Callee && isParent(Next, *Callee))
      Stack.push_back(Callee);
  }
}

void CallTree::findRepetitions() {
  SmallVector<Instance *> Worklist(make_pointer_range(reverse(Instances)));
  while (!Worklist.empty()) {
    const Instance &Caller = *Worklist.pop_back_val();
    for (auto [Index, Callee] : Caller.Callees) {
      Site Call = {&Caller, Index};
      bool Once = Callee->Id != 0 && Callee->Callers.size() == 1 && !isFork(Call.instruction()) &&
                  !isSpawn(Call.instruction());
      // An outlined iteration is reversed as soon as it has run, so its other runs can't get in the
      // way.
      if ((Callee->IsClosed && Call.iteration()) ||
          (Once && !isInLoop(Call) && Caller.Repeated.Last == 0))
        continue;
      Span Wanted = Call.span();
      Wanted.include({Callee->Positions.front(), Callee->Positions.back() - 1});
      // A thread may run until the request ends.
      if (isSpawn(Call.instruction()))
        Wanted.Last = Sites.size();
      bool Joins =
          (Caller.InTeam || isFork(Call.instruction())) && !std::exchange(Callee->InTeam, true);
      if (Callee->Repeated.include(Wanted) || Joins)
        Worklist.push_back(Callee);
    }
  }
}

void CallTree::findCompanyOfSpawns() {
  Span All;
  for (Site S : Sites)
    if (isSpawn(S.instruction()))
      All.include(S.span());
  for (Instance &In : Instances)
    In.InTeam |= std::max(In.Positions.back() - 1, In.Repeated.Last) >= All.First;
}

CallTree::CallTree(Function &Root, const Config &Q, const Registry &Registered,
                   OutlinedIterations Outlined)
    : Q(Q), Registered(Registered), Outlined(std::move(Outlined)), Threads(Root) {
  create(Root, false, false);
  for (size_t Next = 0; Next < Instances.size(); Next++) {
    Instance &Caller = Instances[Next];
    for (auto [Index, R] : enumerate(Caller.Code.Roles)) {
      Site S = {&Caller, static_cast<unsigned>(Index)};
      if ((R == Role::Body || R == Role::Ruled) &&
          isPrivateCopy(*cast<CallBase>(S.instruction()).getCalledFunction())) {
        Instance &Callee = calleeFor(S);
        Callee.Callers.push_back(S);
        Caller.Callees[Index] = &Callee;
      }
    }
  }
  number();
  for (Instance &In : Instances)
    In.IsClosed = In.Id != 0 && In.Callers.size() == 1;
  for (Instance &In : reverse(Instances))
    for (const auto &Entry : In.Callees)
      In.IsClosed &= Entry.second->IsClosed;
  findRepetitions();
  if (Threads.spawns())
    findCompanyOfSpawns();
}

Problem CallTree::problem(Site S, const Twine &Cause, const Twine &Cure) const {
  Problem P = {&S.instruction(), Cause.str(), Cure.str()};
  for (const Instance *In = S.In; In->Id != 0; In = In->Callers.front().In)
    P.Calls.push_back(&In->Callers.front().instruction());
  return P;
}

} // namespace kinase
