#include "Analysis/Obstacles.h"

#include "Analysis/DeviceCalls.h"
#include "Core/Intrinsics.h"
#include "NormalForm/NormalForm.h"
#include "NormalForm/PrivateCopy.h"
#include "Rules/BitOperations.h"
#include "Rules/ThreadRoutines.h"
#include "Support/Linking.h"
#include "Support/Marks.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace kinase {

static constexpr StringLiteral OrIgnore =
    ", or wrap its input in __enzyme_ignore_derivatives if no derivative should pass";

namespace {
class Inspector : ActivityClient {
public:
  Inspector(const ActivityAnalysis &Activity, const LostDerivatives &Lost, const Opacity &Opaque,
            Site S)
      : ActivityClient(Activity), Lost(Lost), Opaque(Opaque), S(S), I(S.instruction()) {}

  std::optional<Obstacle> inspectWrite(const Layout &Written) const;
  std::optional<Obstacle> inspectCall() const;
  std::optional<Obstacle> inspectOperation() const;
  std::optional<Obstacle> inspectStep() const;

private:
  Obstacle obstacle(const Twine &Cause, const Twine &Cure,
                    Obstacle::Timing When = Obstacle::Certain) const {
    return {Tree.problem(S, Cause, Cure), When};
  }
  std::optional<Obstacle> inspectRuledCall(const CallBase &Call) const;
  Obstacle lostDerivative(ArrayRef<unsigned> Destinations = {}) const;
  Obstacle unknownCall(const CallBase &Call) const;
  bool isGivenActiveData(const CallBase &Call) const;
  bool readsUnborrowedException() const;
  bool storesAmbiguousPieces(Address To) const;
  bool copiesPackedPiece(Address To) const;

  const LostDerivatives &Lost;
  const Opacity &Opaque;
  Site S;
  const Instruction &I;
};
} // namespace

bool Inspector::storesAmbiguousPieces(Address To) const {
  if (!isa<StoreInst>(I))
    return false;
  const DataLayout &DL = Types.dataLayout();
  uint64_t Size = DL.getTypeStoreSize(getLoadStoreType(&I));
  Carrier Stored = Activity.carrierOf(*S.In, I.getOperand(0));
  return Size < DL.getPointerSize() && Stored.hasFloat() && Stored.hasPointer() &&
         Types.declared().isWalk(To, Size);
}

/// Whether a store passes on active packed bytes as an integer, which has no derivative.
bool Inspector::copiesPackedPiece(Address To) const {
  const auto *Load = isa<StoreInst>(I) ? dyn_cast<LoadInst>(I.getOperand(0)) : nullptr;
  if (!Load || !Load->getType()->isIntOrIntVectorTy() || Activity.carrierOf(*S.In, Load).hasFloat())
    return false;
  Address From = Types.of(*S.In, Load->getPointerOperand()).Target;
  return From && To && Types.declared().mayBePacked(From) && Types.declared().mayBePacked(To) &&
         Activity.isVaried(Activity.bytesOf(From)) && Activity.isUseful(Activity.bytesOf(To));
}

std::optional<Obstacle> Inspector::inspectWrite(const Layout &Written) const {
  Slot Destination = Types.destinationAt(S);
  bool Seen =
      Written.Visible || (Destination.Target && (Graph.node(Destination.Target).Flags & Ruled));
  for (const Run &R : Written.Runs)
    if (R.K == Run::Unknown && R.Carries && Seen && Tree.config().M == Mode::Reverse)
      return obstacle("nothing shows the type of byte " + Twine(R.Offset) +
                          " of this copy of active memory, so its gradient can't be summed",
                      "copy the data through pointers of its real type, or assign it as a struct");
  if (Tree.config().M == Mode::Reverse && storesAmbiguousPieces(Destination.Target))
    return obstacle(
        "this loop copies active floats and pointers in pieces that can't be told apart",
        "copy them with memcpy, or assign them as a struct");
  if (copiesPackedPiece(Destination.Target))
    return obstacle("packed bytes that hold active floats are copied as integers",
                    "copy them with memcpy");
  if (!Lost.isLostIfConstant(S))
    return std::nullopt;
  return Destination.Origins & FromShadowed ? lostDerivative(isa<StoreInst>(I) ? 1U : 0U)
                                            : lostDerivative();
}

std::optional<Obstacle> Inspector::inspectRuledCall(const CallBase &Call) const {
  if (Lost.isLostUnderRule(S))
    return lostDerivative();
  StringRef Symbol = originalSymbol(*Call.getCalledFunction());
  const CallRule &Rule = *Tree.registry().ruleFor(Symbol, Tree.config().M);
  Error Wrong = Activity.needsRule(S) ? Rule.verifyCall(Call) : Error::success();
  if (!Wrong && S.device())
    Wrong = checkDeviceCall(Activity, S);
  if (Wrong) {
    Problem P = problemFrom(std::move(Wrong), I);
    return obstacle(P.Cause, P.Cure);
  }
  SmallVector<unsigned, 1> Destinations;
  for (const TypeAnalysis::Access &A : Types.accessesOf(S)) {
    if (!Lost.isLostIfConstant(S, A))
      continue;
    if (!(A.Pointer.Origins & FromShadowed))
      return lostDerivative();
    Destinations.push_back(A.Argument);
  }
  return Destinations.empty() ? std::nullopt : std::optional(lostDerivative(Destinations));
}

/// It is certain, unless it depends on some destinations.
Obstacle Inspector::lostDerivative(ArrayRef<unsigned> Destinations) const {
  bool Receives = S.effects() && S.effects()->Collective;
  Obstacle Found = obstacle(
      "active data is stored in constant memory and read back, which would lose its "
      "derivative",
      Receives
          ? "all floats that are received count as active: pass a shadow for that memory with "
            "enzyme_dup, or move the call into a function marked with __enzyme_inactivefn"
          : "pass a shadow for that memory with enzyme_dup, or make it a local variable, or store "
            "__enzyme_ignore_derivatives(value) if no derivative should pass",
      Destinations.empty() ? Obstacle::Certain : Obstacle::IfConstant);
  append_range(Found.Destinations, Destinations);
  return Found;
}

Obstacle Inspector::unknownCall(const CallBase &Call) const {
  if (Call.isInlineAsm())
    return obstacle("inline assembly in " + inQuotes(*I.getFunction()) + " works on active data",
                    "write it in C, or move it into a function and register a rule for that" +
                        OrIgnore);
  if (marks::ReplaysTape.isOn(Call))
    return obstacle("the second half of a split request can't be differentiated again",
                    "use __enzyme_autodiff or __enzyme_fwddiff for the inner derivative");
  const auto *Callee = dyn_cast<Function>(Call.getCalledOperand());
  if (!Callee)
    return obstacle("an indirect call with active data reaches a function that this source file "
                    "neither defines nor takes the address of",
                    "define the function in the file that makes the request", Obstacle::IfReached);
  if (Callee->getName().contains("__enzyme_autodiff") ||
      Callee->getName().contains("__enzyme_fwddiff"))
    return obstacle("a request is made from inside the function that it differentiates",
                    "move the request out of the recursion");
  if (Callee->isIntrinsic())
    return obstacle("the built-in operation '" + Callee->getName() + "' has no derivative",
                    (Callee->getName().contains("mma.")
                         ? "call cuBLAS in place of the tensor cores"
                         : "compute the value with ordinary arithmetic") +
                        OrIgnore);
  if (findThreadRoutine(Call) || (marks::Guess.isOn(Call) && isPrivateCopy(*Callee)))
    return {describeStranger(Tree, S)};
  if (findLibraryFunction(*Callee))
    return obstacle(inQuotes(*Callee) +
                        " may run a stream buffer or a manipulator that works on active data",
                    "call that code directly, and not through a stream");
  StringRef Why = Callee->isDeclaration()          ? " has no body in this source file"
                  : hasUsableBody(*Callee)         ? " is called with another type than it has"
                  : marks::LostMarks.isOn(*Callee) ? " lost its file's marks before it was linked"
                  : Callee->isInterposable()       ? " is weak, so the linker may replace its body"
                                                   : " uses computed gotos or is a coroutine";
  auto Counts = [&](const Value *V) {
    return V &&
           (V->getType()->isPointerTy() ? !V->use_empty() : !hasRawType(V) && Opaque.matters(S, V));
  };
  bool IsGiven = isGivenActiveData(Call);
  // Where its result is computed from active data, marking it would only hide the loss.
  bool Computes = (IsGiven && any_of(receivedLeaves(&S.instruction()), Counts)) ||
                  any_of(Call.args(), IsaPred<Function>);
  std::string Cure = "make its definition visible, or give it a rule with __enzyme_register_";
  Cure += Tree.config().M == Mode::Forward ? "derivative" : "gradient";
  Cure += adviceOnOtherFiles(*Callee);
  if (!Computes)
    Cure += "; if the result does not depend on what it does with active data, as for a logger, "
            "mark it with __enzyme_inactivefn";
  Obstacle Found =
      IsGiven ? obstacle("active data passes through " + inQuotes(*Callee) + ", which" + Why +
                             " and has no rule",
                         Cure)
              : obstacle("active data may pass through " + inQuotes(*Callee) + ", which" + Why +
                             " and can reach a global, a callback or other memory that holds some",
                         Cure);
  if (Callee->isDeclaration())
    Found.What.K = Problem::MissingBody;
  return Found;
}

bool Inspector::isGivenActiveData(const CallBase &Call) const {
  return any_of(suppliedLeaves(Call), [&](const Value *V) { return Opaque.isExposed(S, V); });
}

Problem describeStranger(const CallTree &Tree, Site Signal) {
  return Tree.problem(
      Signal, "active data may pass through a thread that the request has not started",
      "start and join the threads inside the differentiated function; if they get "
      "no active data, make this call in a function marked with __enzyme_inactivefn");
}

Problem describeDoubt(const CallTree &Tree, Site Step) {
  if (isa<LoadInst>(Step.instruction()))
    return Tree.problem(Step,
                        "an active float is moved as an integer where its derivative can't follow",
                        "copy it as a float, or with memcpy");
  return Tree.problem(Step, "integer arithmetic on the bits of an active float has no derivative",
                      "use floating-point operations, or register a rule for the function" +
                          OrIgnore);
}

/// The first step on a way from an input to an output that no derivative can take.
std::optional<Obstacle> Inspector::inspectStep() const {
  if (Opaque.followsDisguisedAddress(S))
    return obstacle("a pointer to active memory is rebuilt from an integer that has no shadow",
                    "keep it as a pointer, or as an index into one array");
  if (!Opaque.losesDerivative(S))
    return std::nullopt;
  const auto *Call = dyn_cast<CallBase>(&I);
  if (S.role() == Role::Library)
    return obstacle("active data passes through " + inQuotes(*Call->getCalledFunction()) +
                        " as text or bytes, and comes back into the result",
                    "keep the number in a floating-point variable; if it is only logged, write "
                    "__enzyme_ignore_derivatives(value), or mark a logger that has no body with "
                    "__enzyme_inactivefn");
  if (S.role() == Role::Unknown && !isIntegerOperation(I)) {
    Obstacle Found = unknownCall(*Call);
    Found.Indirect = !isGivenActiveData(*Call);
    return Found;
  }
  if (!Opaque.sharesMemory(S))
    return Obstacle{describeDoubt(Tree, S)};
  Obstacle Found = obstacle("active data may pass through memory that a function without a body "
                            "handed out, and that other pointers may lead to as well",
                            "make that function's definition visible, or use memory of your own");
  Found.Indirect = true;
  return Found;
}

std::optional<Obstacle> Inspector::inspectCall() const {
  const auto &Call = cast<CallBase>(I);
  if (S.role() == Role::Ruled)
    return inspectRuledCall(Call);
  if (Type *FloatTy = isExchange(I) ? Activity.carrierOf(*S.In, &I).FloatTy : nullptr;
      FloatTy && !FloatTy->isFloatingPointTy() && Tree.config().M == Mode::Reverse)
    return obstacle("threads exchange a piece of an active float, so its gradient can't be summed",
                    "exchange the whole value, as a float or a double");
  const LibraryFunction *Known = S.library();
  for (unsigned Index : seq(Known && Known->K == LibraryFunction::Input ? Call.arg_size() : 0))
    if (is_contained({LibraryFunction::Parses, LibraryFunction::WritesBytes},
                     Known->useOf(Call, Index)) &&
        Lost.overwritesActiveFloat(S, Call.getArgOperand(Index),
                                   Known->bytesAt(Call, Index).value_or(UnknownSize)))
      return obstacle(inQuotes(*Call.getCalledFunction()) + " reads input over active data",
                      "read into a variable of its own, and assign from that");
  return std::nullopt;
}

bool Inspector::readsUnborrowedException() const {
  Address From = isa<LoadInst>(I) ? Types.sourceAt(S).Target : Address();
  return From && From.Node == Types.caught().Node && I.getType()->isFPOrFPVectorTy() &&
         Activity.isActive(S) &&
         none_of(I.users(), [](const User *U) { return marks::TwinRead.isOn(*U); }) &&
         !marks::FallsBackOnTwins.isOn(I);
}

std::optional<Obstacle> Inspector::inspectOperation() const {
  if (isAtomicSum(I) && !I.use_empty() && Activity.isActive(S))
    return obstacle("the result of an atomic sum is used, but depends on the order of the threads",
                    "read the sum when all threads have added to it");
  if (isAtomicSum(I))
    return inspectWrite({});
  if (readsUnborrowedException()) {
    Obstacle Found = obstacle("this exception is not among the last 8 that the function threw, and "
                              "its memory can't borrow a shadow",
                              "keep the active data outside the exception", Obstacle::IfConstant);
    Found.Destinations = {0};
    return Found;
  }
  if (isa<AtomicRMWInst, AtomicCmpXchgInst>(I) && !marks::Echoed.isOn(I) && !isTake(I)) {
    Address Place = Types.of(*S.In, I.getOperand(0)).Target;
    const Value *Stored = I.getOperand(I.getNumOperands() - 1);
    bool Garbles =
        Activity.carrierOf(*S.In, Stored).hasPointer() || S.In->Code.Bits.isEvident(Stored);
    // A pointer to floats does not move by a byte, as a count of references does.
    const auto *Step = dyn_cast<ConstantInt>(Stored);
    bool IsCount = Step && Step->getValue().abs().isOne();
    for (const PlacedCell &C : Graph.cellsAt(Place, 1, PointerFacet))
      Garbles |= !C.Period && !IsCount && Activity.isShadowed(Graph.targetOf(C)) &&
                 !(Types.declared().at(Place).Says & only(IntegerFacet));
    if ((Activity.isActive(S) && I.getType()->isFPOrFPVectorTy()) ||
        (Garbles && Activity.carrierOf(*S.In, I.getOperand(0)).hasPointer()))
      return obstacle("an atomic update works on active data",
                      (isGpu(tripleOf(*I.getModule()))
                           ? "use atomicAdd, or take a maximum in shared memory"
                           : "use a plain update") +
                          OrIgnore);
  }
  return std::nullopt;
}

std::optional<Obstacle> findObstacle(const ActivityAnalysis &Activity, const LostDerivatives &Lost,
                                     const Opacity &Opaque, Site S, const Layout &Written) {
  if (Lost.isLostToOtherRanks(S))
    return Obstacle{Activity.types().tree().problem(
        S,
        "active data is stored where other ranks may read it, as this source file uses shared "
        "memory",
        "exchange it in messages, and keep it in memory that the function allocates until its last "
        "call to MPI")};
  Inspector Inspect(Activity, Lost, Opaque, S);
  if (std::optional<Obstacle> Found = Inspect.inspectStep())
    return Found;
  if (isa<StoreInst, MemIntrinsic>(S.instruction()))
    return Inspect.inspectWrite(Written);
  return isa<CallBase>(S.instruction()) ? Inspect.inspectCall() : Inspect.inspectOperation();
}

std::optional<Problem> findIrreversibleFlow(const CallTree &Tree, const Instance &In) {
  for (auto [Index, I] : enumerate(In.Code.Instructions)) {
    const auto *Call = dyn_cast<CallBase>(I);
    if (isa<CallBrInst>(I) || (Call && (Call->hasFnAttr(Attribute::ReturnsTwice) ||
                                        Call->getIntrinsicID() == Intrinsic::eh_sjlj_setjmp)))
      return Tree.problem({&In, static_cast<unsigned>(Index)},
                          "reverse mode can't retrace the jumps of setjmp or asm goto",
                          "use return values or exceptions");
  }
  DominatorTree Dominators(In.Code.F);
  LoopInfo Loops(Dominators);
  ReversePostOrderTraversal<Function *> Order(&In.Code.F);
  if (!containsIrreducibleCFG<BasicBlock *>(Order, Loops) &&
      all_of(Loops.getLoopsInPreorder(), [](const Loop *L) { return L->isLoopSimplifyForm(); }))
    return std::nullopt;
  return Tree.problem({&In, 0}, "reverse mode can't retrace a loop of this shape",
                      "give the loop a single entry");
}

} // namespace kinase
