// A solver is an inactive call, so what it stores has no derivative. If the equation then reads
// that, the solution's derivative lacks a term, and no value shows it: the solver may only rewrite
// what its last run left. So, for each solve:
//  1. The solver and the equation are found in the `kinase_problem`.
//  2. Calls to both are added for the time being, so that the call tree holds their bodies.
//  3. A place is at fault if the solver writes a varied float there, and the equation reads it but
//     never writes it. What the equation writes is its own scratch.
#include "Analysis/Activity.h"
#include "Library/Implicit/Implicit.h"
#include "Library/Implicit/Places.h"
#include "Support/Compat.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

#include <kinase/solvers.h>

using namespace llvm;

namespace kinase {

using implicit::Place;
using implicit::Places;

static constexpr StringLiteral BeginOfSolve = "kinase_implicit_begin";

namespace {
/// The call that runs a solver, the solver, and the equation.
using Solve = std::tuple<CallBase *, Function *, Function *>;

struct FloatAccess {
  Site At;
  const Value *Pointer;
  Place Where;
  bool Writes;
};

/// One run of a solve, with the calls that were added before it.
class SolveSurvey {
public:
  SolveSurvey(const ActivityAnalysis &Activity, const Places &Found, Site Solver, Site Equation);
  std::optional<Site> findFault() const;

private:
  SmallVector<FloatAccess> accessesBelow(Site Call) const;
  bool isScratch(const FloatAccess &Read) const;
  bool writesVaried(Site Write) const;

  const ActivityAnalysis &Activity;
  const Places &Found;
  SmallVector<FloatAccess> OfSolver, OfEquation;
  /// What depends on an input or on the unknown, even by way of constant memory.
  BitVector Varied;
};
} // namespace

SolveSurvey::SolveSurvey(const ActivityAnalysis &Activity, const Places &Found, Site Solver,
                         Site Equation)
    : Activity(Activity), Found(Found), OfSolver(accessesBelow(Solver)),
      OfEquation(accessesBelow(Equation)), Varied(Activity.vertexCount()) {
  for (unsigned V : seq(Activity.vertexCount()))
    Varied[V] = Activity.isVaried(V);
  auto &Call = cast<CallBase>(Solver.instruction());
  Place Unknown = Found.of(*Solver.In, Call.getArgOperand(Call.arg_size() - 2));
  for (const FloatAccess &A : OfSolver)
    if (!A.Writes && A.Where.sharesObjectWith(Unknown))
      Varied.set(Activity.vertexOf(*A.At.In, &A.At.instruction()));
  EdgeList Edges = Activity.edges();
  append_range(Edges, Activity.constantEdges());
  Varied = reachable(std::move(Varied), Edges);
}

SmallVector<FloatAccess> SolveSurvey::accessesBelow(Site Call) const {
  SmallVector<FloatAccess> Accesses;
  auto Add = [&](Site S, const Value *Pointer, bool Writes) {
    if (Pointer)
      Accesses.push_back({S, Pointer, Found.of(*S.In, Pointer), Writes});
  };
  for (const Instance *In : instancesFrom(*Call.callee()))
    for (Site S : sitesOf(*In)) {
      const Instruction &I = S.instruction();
      if (const Effects *Stated = S.effects()) {
        for (auto [Does, Argument] : zip(Stated->Operands, I.operand_values()))
          for (bool Writes : {false, true})
            if (Does.mayHoldFloats() && (Writes ? Does.Writes : Does.Reads))
              Add(S, Argument, Writes);
      } else if (isa<MemIntrinsic>(I) ||
                 (isa<LoadInst, StoreInst>(I) && getLoadStoreType(&I)->isFPOrFPVectorTy())) {
        Add(S, sourceOf(I), false);
        Add(S, destinationOf(I), true);
      }
    }
  return Accesses;
}

bool SolveSurvey::isScratch(const FloatAccess &Read) const {
  auto NodeOf = [&](const FloatAccess &A) {
    Address Target = Activity.types().of(*A.At.In, A.Pointer).Target;
    return Target ? Activity.types().graph().resolve(Target).Node : NoId;
  };
  return any_of(OfEquation, [&](const FloatAccess &Write) {
    if (!Write.Writes)
      return false;
    if (!Write.Where.sharesObjectWith(Read.Where))
      return NodeOf(Write) == NodeOf(Read);
    bool IsArray = Write.Where.IsIndexed || !isa<StoreInst>(Write.At.instruction());
    bool IsElement = !Read.Where.IsIndexed && isa<LoadInst>(Read.At.instruction());
    return Write.Where.Offset == Read.Where.Offset ||
           (IsArray && IsElement && Write.Where.Offset < Read.Where.Offset);
  });
}

bool SolveSurvey::writesVaried(Site Write) const {
  if (Write.effects())
    return Varied[Activity.vertexOf(*Write.In, &Write.instruction())];
  bool IsCopy = isa<MemTransferInst>(Write.instruction()), Result = false;
  Activity.forEachMove(Write, [&](unsigned From, unsigned) {
    Result |= From != NoId && (Varied[From] || (IsCopy && Varied[ActivityAnalysis::ghostOf(From)]));
  });
  return Result;
}

std::optional<Site> SolveSurvey::findFault() const {
  DenseSet<decltype(Place().key())> Inputs;
  for (const FloatAccess &A : OfEquation)
    if (!A.Writes && A.Where.Object && !isScratch(A))
      Inputs.insert(A.Where.key());
  for (const FloatAccess &A : OfSolver)
    if (A.Writes && !A.At.In->Guessed && Inputs.contains(A.Where.key()) && writesVaried(A.At))
      return A.At;
  return std::nullopt;
}

/// Nothing unless the site begins a solve whose two functions are known and have bodies.
static std::optional<Solve> solveAt(Site S, const Places &Found) {
  auto *Begin = dyn_cast<CallBase>(&S.instruction());
  Function *Callee = Begin ? Begin->getCalledFunction() : nullptr;
  if (!Callee || Callee->getName() != BeginOfSolve || S.In->UnderRule)
    return std::nullopt;
  auto BodyAt = [](const Place &P, size_t Parameters) {
    auto *F = dyn_cast_or_null<Function>(const_cast<Value *>(P.Object));
    return F && hasUsableBody(*F) && F->arg_size() == Parameters ? F : nullptr;
  };
  auto Member = [&](size_t Offset) {
    Place Problem = Found.of(*S.In, Begin->getArgOperand(0));
    Problem.Offset += Offset;
    return Found.storedAt(Problem);
  };
  Function *Equation = BodyAt(Found.of(*S.In, Begin->getArgOperand(1)), 4);
  Function *Solver = BodyAt(Member(offsetof(kinase_problem, solver)), 3);
  if (!Solver)
    Solver = BodyAt(Member(offsetof(kinase_problem, linear_solver)), 4);
  return Equation && Solver ? std::optional(Solve(Begin, Solver, Equation)) : std::nullopt;
}

/// Calls the solver and then the equation just before `Begin`. Returns all that is added.
static SmallVector<Instruction *> addCalls(CallBase &Begin, Function &Solver, Function &Equation) {
  SmallVector<Instruction *> Added;
  IRBuilder<ConstantFolder, IRBuilderCallbackInserter> B(
      Begin.getContext(), ConstantFolder(),
      IRBuilderCallbackInserter([&](Instruction *I) { Added.push_back(I); }));
  B.SetInsertPoint(&Begin);
  auto Member = [&](size_t Offset) {
    return B.CreateLoad(B.getPtrTy(), B.CreatePtrAdd(Begin.getArgOperand(0), B.getInt64(Offset)));
  };
  Value *Data = Member(offsetof(kinase_problem, data)), *Size = B.getInt32(1);
  Value *X = Member(offsetof(kinase_problem, solution));
  Value *Null = Constant::getNullValue(B.getPtrTy());
  if (Solver.arg_size() == 3)
    B.CreateCall(&Solver, {Size, X, Data});
  else
    B.CreateCall(&Solver, {Size, Member(offsetof(kinase_problem, right_side)), X, Data});
  B.CreateCall(&Equation, {Size, Null, Null, Data});
  return Added;
}

static std::optional<Problem> survey(Function &Root, const Config &Q, const Registry &Registered,
                                     const Solve &Wanted) {
  CallTree Tree(Root, Q, Registered);
  Places Found(Root.getDataLayout());
  SmallVector<Site> Runs;
  for (Site S : Tree.sites()) {
    if (solveAt(S, Found) == Wanted)
      Runs.push_back(S);
    Found.pass(S);
  }
  SiteSet NoPuns;
  TypeAnalysis Types(Tree, NoPuns);
  ActivityAnalysis Activity(Types);
  for (Site Begin : Runs) {
    Site Solver = {Begin.In, Begin.Index - 2}, Equation = {Begin.In, Begin.Index - 1};
    if (Solver.role() != Role::Body || Equation.role() != Role::Body)
      continue;
    if (std::optional<Site> Write = SolveSurvey(Activity, Found, Solver, Equation).findFault())
      return Tree.problem(*Write,
                          "a solver writes active data that its equation reads, and what a solver "
                          "writes has no derivative",
                          "compute that data before the solve or in the equation, and let the "
                          "solver work on a copy");
  }
  return std::nullopt;
}

Error checkSolvers(Function &Root, const Config &Q, const Registry &Registered,
                   Normalizer &Normal) {
  if (!Root.getParent()->getFunction(BeginOfSolve))
    return Error::success();
  SmallSetVector<Solve, 2> Solves;
  CallTree Tree(Root, Q, Registered);
  Places Found(Root.getDataLayout());
  for (Site S : Tree.sites()) {
    if (std::optional<Solve> Here = solveAt(S, Found))
      Solves.insert(*Here);
    Found.pass(S);
  }
  for (const Solve &Each : Solves) {
    auto [Begin, Solver, Equation] = Each;
    SmallVector<Instruction *> Added =
        addCalls(*Begin, Normal.normalize(*Solver), Normal.normalize(*Equation));
    std::optional<Problem> Fault = survey(Root, Q, Registered, Each);
    for (Instruction *I : reverse(Added)) {
      if (Fault)
        std::replace(Fault->Calls.begin(), Fault->Calls.end(), I, cast<Instruction>(Begin));
      I->eraseFromParent();
    }
    if (Fault)
      return refuse({*Fault});
  }
  return Error::success();
}

} // namespace kinase
