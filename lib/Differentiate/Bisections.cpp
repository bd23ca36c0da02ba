#include "Differentiate/Bisections.h"

#include "Rules/IROperations.h"
#include "Rules/IRRules.h"
#include "Support/Functions.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace kinase {

namespace {
/// Finds the floats whose values one comparison chooses.
class Steering {
public:
  Steering(Site Comparison, const ActivityAnalysis &Activity, FunctionAnalysisManager &Analyses);

  /// Those that may be what a search closes in with.
  SmallVector<ActivityAnalysis::Vertex> findEstimates() const;

private:
  void follow(Instruction &User);
  void choose(Instruction &I);
  bool keepsOldValue(const Instruction &I) const;
  bool isEndOfBracket(const Instruction &I) const;

  const Instance &In;
  const ActivityAnalysis &Activity;
  const LoopInfo &Loops;
  const DominatorTree &Dominators;
  /// What is computed from the comparison's outcome, and has no derivative.
  SmallSetVector<Instruction *, 8> Outcomes;
  /// The phis and stores that take outcomes into the next iteration.
  SmallSetVector<Instruction *, 4> Kept;
  /// The selects, phis and stores that either take a new value or leave the old one.
  SmallSetVector<Instruction *, 4> Choices;
};
} // namespace

Steering::Steering(Site Comparison, const ActivityAnalysis &Activity,
                   FunctionAnalysisManager &Analyses)
    : In(*Comparison.In), Activity(Activity), Loops(Analyses.getResult<LoopAnalysis>(In.Code.F)),
      Dominators(Analyses.getResult<DominatorTreeAnalysis>(In.Code.F)) {
  constexpr size_t MostOutcomes = 32;
  Outcomes.insert(&Comparison.instruction());
  for (size_t Next = 0; Next < std::min(Outcomes.size(), MostOutcomes); Next++)
    for (User *U : Outcomes[Next]->users())
      follow(*cast<Instruction>(U));
}

void Steering::choose(Instruction &I) {
  if (keepsOldValue(I) || isa<StoreInst>(I))
    Choices.insert(&I);
  if (!Activity.isVaried(Activity.vertexOf(In, &I)))
    Outcomes.insert(&I);
}

void Steering::follow(Instruction &User) {
  BasicBlock *Block = User.getParent();
  const Loop *L = Loops[Block];
  if (!L)
    return;
  if (isa<StoreInst>(User) || (isa<PHINode>(User) && Loops.isLoopHeader(Block)))
    return void(Kept.insert(&User));
  if (!isa<BranchInst>(User))
    return choose(User);
  if (L->isLoopExiting(Block))
    return;
  for (const DomTreeNode *Below : Dominators.getNode(Block)->children())
    for (Instruction &I : *Below->getBlock())
      if (Below->getBlock()->getSinglePredecessor() ? isa<StoreInst>(I) : isa<PHINode>(I))
        choose(I);
}

bool Steering::keepsOldValue(const Instruction &I) const {
  return isa<SelectInst, PHINode>(I) && I.getType()->isFPOrFPVectorTy() &&
         any_of(I.operand_values(), [&](const Value *V) {
           return isa<PHINode>(V) && Loops.isLoopHeader(cast<PHINode>(V)->getParent());
         });
}

/// Whether a new value goes either here or to another place.
bool Steering::isEndOfBracket(const Instruction &I) const {
  auto IsOtherEnd = [&](const Instruction *Other) {
    if (Other == &I || Other->getOpcode() != I.getOpcode())
      return false;
    if (isa<StoreInst>(I))
      return Other->getParent() != I.getParent() && Other->getOperand(0) == I.getOperand(0);
    return any_of(I.operands(), [&](const Use &Mine) {
      return isa<Instruction>(Mine) && !isa<PHINode>(Mine) &&
             any_of(Other->operands(), [&](const Use &Theirs) {
               return Mine.get() == Theirs.get() && Mine.getOperandNo() != Theirs.getOperandNo();
             });
    });
  };
  return any_of(Choices, IsOtherEnd);
}

SmallVector<ActivityAnalysis::Vertex> Steering::findEstimates() const {
  SmallVector<ActivityAnalysis::Vertex> Found;
  auto VertexOf = [&](const Instruction *I) {
    return Activity.vertexOf(In, isa<StoreInst>(I) ? I->getOperand(0) : I);
  };
  for (const Instruction *I : Kept)
    if (!Activity.isVaried(VertexOf(I)))
      Found.push_back(VertexOf(I));
  for (const Instruction *I : Choices)
    if (isEndOfBracket(*I))
      Found.push_back(VertexOf(I));
  erase_if(Found, [&](ActivityAnalysis::Vertex V) { return !Activity.isUseful(V); });
  return Found;
}

/// The vertices of all that the comparison depends on, if it steers a search.
static std::optional<BitVector> findInputsOfSearch(Site S, const ActivityAnalysis &Activity,
                                                   FunctionAnalysisManager &Analyses) {
  if (!isa<FCmpInst>(S.instruction()) || S.In->UnderRule || S.In->Guessed ||
      S.span().First == S.span().Last)
    return std::nullopt;
  SmallVector<ActivityAnalysis::Vertex, 2> Compared;
  for (const Value *Operand : S.instruction().operand_values())
    if (ActivityAnalysis::Vertex V = Activity.vertexOf(*S.In, Operand); V != NoId)
      Compared.push_back(V);
  if (none_of(Compared, [&](ActivityAnalysis::Vertex V) { return Activity.isVaried(V); }))
    return std::nullopt;
  SmallVector<ActivityAnalysis::Vertex> Estimates = Steering(S, Activity, Analyses).findEstimates();
  if (Estimates.empty())
    return std::nullopt;
  BitVector Inputs(Activity.vertexCount());
  for (ActivityAnalysis::Vertex V : Compared)
    Inputs.set(V);
  Inputs = reaching(std::move(Inputs), Activity.edges());
  if (none_of(Estimates, [&](ActivityAnalysis::Vertex V) { return Inputs[V]; }))
    return std::nullopt;
  return Inputs;
}

/// The vertices of a parameter's floats, or of those that it leads to.
static BitVector floatsOf(const Value &Parameter, const ActivityAnalysis &Activity) {
  const TypeAnalysis &Types = Activity.types();
  const Instance &Root = Types.tree().root();
  BitVector Found(Activity.vertexCount());
  if (!Parameter.getType()->isPointerTy())
    return Found.set(Activity.vertexOf(Root, &Parameter));
  const MemoryGraph &Graph = Types.graph();
  BitVector Nodes = Graph.reachableFrom(Types.of(Root, &Parameter).Target.Node);
  for (unsigned Id : Nodes.set_bits())
    for (const Cell &C : Graph.cellsOf({Id}, AnyFloat))
      Found.set(Activity.vertexOf(C));
  return Found;
}

/// The caller's memory is an output too, but only where something is written to it.
static bool reachesOutput(const BitVector &Floats, const ActivityAnalysis &Activity) {
  EdgeList Edges = Activity.edges();
  append_range(Edges, Activity.constantEdges());
  BitVector Reached = reachable(Floats, Edges);
  return any_of(Edges,
                [&](auto Edge) { return Reached[Edge.first] && Activity.outputs()[Edge.second]; });
}

/// As the user counts them. An adapter of <kinase/kinase.hpp> first takes the function, in one word
/// or two, and the place for its result unless it returns that.
static std::string describeArgument(const Function &Target, unsigned Index) {
  if (!sourceSymbol(Target).starts_with("_ZN6kinase6detail"))
    return "argument " + std::to_string(Index + 1 - Target.hasStructRetAttr()) + " of " +
           inQuotes(Target);
  unsigned Leading = 1 + Target.getArg(Target.hasStructRetAttr())->getType()->isIntegerTy() +
                     Target.getReturnType()->isVoidTy();
  return "argument " + std::to_string(Index + 1 - Leading);
}

static bool isInLibrary(const DILocation &Loc) {
  return Loc.getFilename().starts_with("/usr/") || StringRef(functionAt(Loc)).starts_with("std::");
}

std::string describeDecision(const Instruction &I) {
  const ScalarRule *Rule = findScalarRule(I);
  std::string What = Rule ? Rule->Name.str() : isa<FCmpInst>(I) ? "the comparison" : "the rounding";
  const DILocation *Loc = I.getDebugLoc();
  if (!Loc)
    return What + " in " + inQuotes(*I.getFunction());
  while (Loc->getInlinedAt() && isInLibrary(*Loc))
    Loc = Loc->getInlinedAt();
  return What + " in '" + functionAt(*Loc) + "' " +
         (Loc->getLine() ? ("at " + Loc->getFilename() + ":" + Twine(Loc->getLine())).str()
                         : "(compile with -g for the line)");
}

static void warn(const Function &Source, const Instruction &Request, unsigned Index,
                 const Instruction &Comparison) {
  std::string Message =
      "kinase: " + describeArgument(Source, Index) +
      " reaches the result only through comparisons, as in bisection, so the derivative by it is "
      "0\n  " +
      describeDecision(Comparison) +
      " steers the search\n  cure: state the equation that the search solves with kinase_root or "
      "kinase::root (see docs/solvers.md); if 0 is meant, pass the argument as a constant";
  Request.getContext().diagnose(DiagnosticInfoUnsupported(*Request.getFunction(), Message,
                                                          Request.getDebugLoc(), DS_Warning));
}

void warnOfBisections(const Function &Source, const ActivityAnalysis &Activity,
                      FunctionAnalysisManager &Analyses) {
  const CallTree &Tree = Activity.types().tree();
  SmallVector<std::pair<Site, BitVector>, 1> Searches;
  for (Site S : Tree.sites())
    if (std::optional<BitVector> Inputs = findInputsOfSearch(S, Activity, Analyses))
      Searches.emplace_back(S, std::move(*Inputs));
  if (Searches.empty())
    return;
  for (auto [Leaf, Given] : zip(Tree.root().Code.Parameters, Tree.config().Parameters)) {
    const auto *Parameter = dyn_cast_or_null<Argument>(Leaf);
    if (!Parameter || !Given.Active)
      continue;
    BitVector Floats = floatsOf(*Parameter, Activity);
    auto *Steered = find_if(Searches, [&](auto &Each) { return Each.second.anyCommon(Floats); });
    if (Steered != Searches.end() && !reachesOutput(Floats, Activity))
      warn(Source, *Tree.config().Request, Parameter->getArgNo(), Steered->first.instruction());
  }
}

} // namespace kinase
