// The way of a request:
//  1. Registrations are read, and requests are exposed.
//  2. Requests are served from the inside out, so that each sees only ordinary code below it.
//  3. Its function is brought to normal form, and analysed.
//  4. The derivatives are emitted, and the request becomes a call to them.
//  5. After the last one, the run-time support is linked in and the private copies are dropped.
// All this happens before the optimiser has run, which then treats derivatives as any other code.
#include "Driver/Server.h"

#include "Core/Intrinsics.h"
#include "Core/Twins.h"
#include "Driver/Bisections.h"
#include "Driver/ChosenFunctions.h"
#include "Driver/Derivatives.h"
#include "Driver/Exposure.h"
#include "Driver/Hints.h"
#include "Driver/Interface.h"
#include "Driver/Nesting.h"
#include "Driver/OptimisedInput.h"
#include "Driver/Ownership.h"
#include "Driver/Replacement.h"
#include "Driver/Split.h"
#include "Driver/TypedInterface.h"
#include "Driver/UnneededOutputs.h"
#include "Driver/Watches.h"
#include "Library/Blas/Blas.h"
#include "Library/Eigen/Eigen.h"
#include "Library/Fftw/Fftw.h"
#include "Library/Fftw/Reach.h"
#include "Library/Implicit/Implicit.h"
#include "Library/Mpi/Mpi.h"
#include "Library/Mpi/Session.h"
#include "Library/OpenMP/OpenMP.h"
#include "Library/Registrations.h"
#include "Library/Threads/Threads.h"
#include "Lowering/IndirectFunctions.h"
#include "NormalForm/NormalForm.h"
#include "NormalForm/PrivateCopy.h"
#include "Reverse/Gathering.h"
#include "Rewrites/BorrowedShadows.h"
#include "Rewrites/Reassembly.h"
#include "Rewrites/Restructure.h"
#include "Rules/IROperations.h"
#include "Rules/KokkosRoutines.h"
#include "Rules/Masks.h"
#include "Rules/Models.h"
#include "Rules/SpecialFunctions.h"
#include "Shortcuts/Shortcuts.h"
#include "Support/Compat.h"
#include "Support/EnzymeFlags.h"
#include "Support/Functions.h"
#include "Support/Linking.h"
#include "Support/Options.h"
#include "Target/Nvptx/Nvptx.h"
#include "VectorMode/Rehearsal.h"
#include "VectorMode/Strides.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

#include <list>
#include <map>

using namespace llvm;

namespace kinase {

bool usesInterface(const Module &M) {
  return flags::Enable && any_of(M.global_objects(), [](const GlobalObject &G) {
           return G.getName().contains("__enzyme_");
         });
}

namespace {
class Server {
public:
  Server(Module &M, FunctionAnalysisManager &Analyses, bool Pristine, Observer Observe);
  void serveAll();
  void analyzeAll();
  void cleanUp();

private:
  /// A derivative that has been made, for the next request that asks the same.
  struct Answer {
    Config Asked;
    ProgramFacts Program;
    DerivativeKey Key = {nullptr, Mode::Forward};
    Function *Entry = nullptr;
    /// Whether its problems have failed the compilation.
    bool Reported = false;
  };

  SmallVector<Function *> hostsInsideOut();
  Function &subjectOf(Function &Target);
  ProgramFacts analyze(const Config &Q, bool MayRestructure = false, bool MayBorrow = true,
                       const Request *ToWarn = nullptr);
  Error derive(Answer &A);
  void reportProblems(Answer &A, CallBase &Call);
  Expected<const Answer *> answer(const Request &R, Function &Subject);
  Error differentiate(const Request &R, const SecondHalves &Wanted);
  Error serve(CallBase &Call, const SecondHalves &Wanted);
  void serveVersions(CallBase &Call, const SecondHalves &Wanted);
  void keepDerivativesApart(Function &Host);

  Module &M;
  FunctionAnalysisManager &Analyses;
  Observer Observe;
  SmallPtrSet<const Function *, 32> UsersFunctions;
  Registry Registered;
  std::unique_ptr<Target> Machine;
  std::optional<Normalizer> Normal;
  std::optional<ShortcutRewriter> Shortcuts;
  std::map<const Function *, std::list<Answer>> Answers;
  /// Whether the request that is being served has been refused, and is still to be removed.
  bool Refused = false;
  /// Whether it has given twins to some memory.
  bool HasTwins = false;
};
} // namespace

Server::Server(Module &M, FunctionAnalysisManager &Analyses, bool Pristine, Observer Observe)
    : M(M), Analyses(Analyses), Observe(Observe), Registered(readRegistrations(M)),
      Machine(tripleOf(M).getArch() == Triple::nvptx64 ? createNvptxTarget(M) : Target::create(M)) {
  if (Machine)
    Machine->prepareModule();
  lowerIndirectFunctions(M, [](Use &U) {
    auto *Call = dyn_cast<CallBase>(U.getUser());
    return Call && (Call->isCallee(&U) || isRequest(*Call) || callsTypedInterface(*Call));
  });
  expandSolves(M, Registered);
  lowerHints(M, Machine.get());
  addBlasRules(M, Registered);
  addEigenRules(Registered);
  addFftwRules(M, Registered);
  addMpiRules(M, Registered);
  exposeRequests(M, Analyses, Machine.get());
  insertAll(UsersFunctions, make_pointer_range(M));
  Normal.emplace(M, Analyses, Registered, Pristine);
  Shortcuts.emplace(Registered, /*HasHeap=*/Machine && !Machine->isGpu(), Analyses);
}

/// The functions that make requests, each after those that it may reach. Where one reaches itself,
/// the analysis finds a request that is still there and says so.
SmallVector<Function *> Server::hostsInsideOut() {
  CallTargets Targets(M);
  auto Reached = [&](Function &F) {
    SmallSetVector<Function *, 8> Result;
    for (Instruction &I : instructions(F)) {
      for (Value *Operand : I.operands())
        if (auto *Named = dyn_cast<Function>(Operand->stripPointerCastsAndAliases()))
          Result.insert(Named);
      if (auto *Call = dyn_cast<CallBase>(&I); Call && Call->isIndirectCall())
        insertAll(Result, Targets.candidates(*Call));
    }
    for (Mode Each : {Mode::Forward, Mode::Reverse})
      if (const CallRule *Rule = Registered.ruleFor(F.getName(), Each))
        insertAll(Result, Rule->functions());
    return Result.takeVector();
  };
  SmallVector<Function *> Hosts;
  SmallPtrSet<Function *, 32> Seen;
  SmallVector<std::pair<Function *, SmallVector<Function *, 8>>> Stack(1);
  for (Function &F : reverse(M))
    if (!requestsIn(F).empty())
      Stack.front().second.push_back(&F);
  while (Stack.size() > 1 || !Stack.front().second.empty()) {
    auto &[Current, Waiting] = Stack.back();
    if (Waiting.empty()) {
      Hosts.push_back(Current);
      Stack.pop_back();
    } else if (Function *Next = Waiting.pop_back_val(); Seen.insert(Next).second) {
      Stack.emplace_back(Next, Reached(*Next));
    }
  }
  return Hosts;
}

/// Whether calls to the function get a derivative that owes nothing to its body or to a registered
/// rule.
static bool isKnownWithoutBody(const Function &F) {
  return isMarkedInactive(F) || F.hasFnAttribute(LikeAttribute) || findSpecialFunction(F);
}

/// The function itself, or one that calls it where it is calls that have the derivative.
Function &Server::subjectOf(Function &Target) {
  if (hasUsableBody(Target) && !Registered.hasAnyRule(Target.getName()) &&
      !isKnownWithoutBody(Target))
    return Target;
  Function &Caller = *createFunctionLike(Target, Target.getFunctionType(), ".caller");
  forwardTo(Target, Caller);
  return Caller;
}

/// The analyses need the size of every value.
static std::optional<Problem> findScalableVector(Function &Root) {
  auto IsScalable = [](const Value *V) { return V->getType()->isScalableTy(); };
  SmallSetVector<Function *, 16> Reached;
  Reached.insert(&Root);
  for (size_t Next = 0; Next < Reached.size(); Next++)
    for (Instruction &I : instructions(*Reached[Next])) {
      if (IsScalable(&I) || any_of(I.operand_values(), IsScalable))
        return Problem{&I, "a scalable vector, whose length is not known, can't be differentiated",
                       "write a plain loop, use vectors of a fixed length, or move the code into a "
                       "function of another source file and register a rule for that"};
      if (auto *Call = dyn_cast<CallBase>(&I); Call && Call->getCalledFunction())
        if (isPrivateCopy(*Call->getCalledFunction()))
          Reached.insert(Call->getCalledFunction());
    }
  return std::nullopt;
}

ProgramFacts Server::analyze(const Config &Q, bool MayRestructure, bool MayBorrow,
                             const Request *ToWarn) {
  CallTree Tree(Q, Registered);
  Analyzed Results(Tree);
  const ActivityAnalysis &Activity = Results.activity();
  if (ToWarn && !isGuessedRequest(*ToWarn->Call))
    warnOfBisections(*ToWarn, Activity, Analyses);
  if ((Machine && checkLostSlopes(Activity, *Machine)) || reassemblePieces(Activity, Analyses))
    return analyze(Q, MayRestructure, MayBorrow);
  if (Config Framed = Q; (Framed.F = mpi::openSession(Activity, Analyses)))
    return analyze(Framed, MayRestructure, MayBorrow);
  ProgramFacts Program = Results.collectFacts(Analyses);
  if (Config Twinned = Q; MayBorrow && !Observe && Machine && !Machine->isGpu() &&
                          (Twinned.F = borrowShadows(Activity, *Normal, Analyses))) {
    HasTwins = true;
    ProgramFacts Revised = analyze(Twinned, MayRestructure, /*MayBorrow=*/false);
    if (Revised.Problems.empty() || !Program.Problems.empty())
      return Revised;
  }
  if (Machine)
    Machine->inspect(Activity, Program);
  if (Observe)
    Observe(Activity, Program);
  if (!MayRestructure || Q.Split || !Program.Problems.empty())
    return Program;
  Config Cheaper = Q;
  Cheaper.F = restructure(Activity, Analyses);
  if (!Cheaper.F)
    return Program;
  ProgramFacts Revised = analyze(Cheaper, /*MayRestructure=*/false, /*MayBorrow=*/false);
  return std::move(Revised.SuitsTerms && Revised.Problems.empty() ? Revised : Program);
}

Error Server::derive(Answer &A) {
  const Config &Q = A.Asked;
  A.Key = {A.Program.Root, Q.M, /*Split=*/Q.M == Mode::Forward, Q.NeedsResult, Q.Width};
  Derivatives Maker(*Machine, Analyses, Q.Width);
  for (GlobalVariable *Global : A.Program.Globals)
    Maker.shadowOf(*Global);
  return Maker.createEntry(A.Key, Q.Parameters).moveInto(A.Entry);
}

void Server::reportProblems(Answer &A, CallBase &Call) {
  if (!A.Reported && !A.Program.Problems.empty())
    reportForRequest(A.Program.Problems, Call, Machine.get());
  A.Reported |= !isGuessedRequest(Call);
}

/// Null if problems have been reported.
Expected<const Server::Answer *> Server::answer(const Request &R, Function &Subject) {
  Config Q = R.ask(Subject);
  if (Error E = Machine->adapt(Q, *R.Call, *R.Target))
    return E;
  Analyses.invalidate(*Q.F, PreservedAnalyses::none());
  for (Answer &Known : Answers[Q.F])
    if (Known.Asked == Q && (Known.Entry || !Known.Program.Problems.empty())) {
      reportProblems(Known, *R.Call);
      return Known.Entry ? &Known : nullptr;
    }
  Answer &A = Answers[Q.F].emplace_back(
      Answer{Q, analyze(Q, /*MayRestructure=*/!Observe, /*MayBorrow=*/true, &R)});
  reportProblems(A, *R.Call);
  if (!A.Program.Problems.empty())
    return nullptr;
  if (Error E = derive(A))
    return E;
  return &A;
}

Error Server::differentiate(const Request &R, const SecondHalves &Wanted) {
  Function &Target = *R.Target;
  if (Target.isDeclaration() && !Registered.ruleFor(Target.getName(), R.M) &&
      !findScalarRule(Target.getName()) && !isKnownWithoutBody(Target))
    return refuse(inQuotes(Target) +
                      " has no body in this source file, so it can't be differentiated",
                  "make the request in the file that defines it, or register a rule for it" +
                      adviceOnOtherFiles(Target));
  auto IsHidden = [&](Function &Root) {
    return !mayBeNested(*R.Call) && ownsActiveMemory(R) &&
           isHiddenFromPlans(R.ask(Root), Registered);
  };
  Function &Copy = exposeTransforms(Normal->normalize(subjectOf(Target)), Registered, *Normal,
                                    Analyses, IsHidden);
  Function &Plain = addExtraIterations(Copy, Registered, R.M);
  auto Refuse = [&](const Problem &P) {
    reportForRequest(P, *R.Call, Machine.get());
    Refused = true;
  };
  if (std::optional<Problem> P = findScalableVector(Plain))
    Refuse(*P);
  else
    checkSolvers(R.ask(Plain), Registered, *Normal, Refuse);
  if (Refused)
    return Error::success();
  Function &Subject = Shortcuts->rewrite(R.ask(Plain), mayBeNested(*R.Call));
  if (R.Kind == EntryPoint::AugmentedPrimal || R.Kind == EntryPoint::TapeSize)
    return serveFirstHalf(
        R, Subject,
        {*Machine, Registered, Wanted, Analyses, [&](const Config &Q) { return analyze(Q); }});
  for (const Request::Parameter &P : R.Parameters)
    if (P.Strided && !P.isResult())
      expectStridedShadowsApart(*R.Call, P.Primals[0], P.Shadows, *Machine);
  Expected<const Answer *> A = answer(R, Subject);
  if (!A)
    return A.takeError();
  Refused = !*A;
  if (*A)
    replaceRequest(R, (*A)->Key, *(*A)->Entry);
  return Error::success();
}

Error Server::serve(CallBase &Call, const SecondHalves &Wanted) {
  if (!Machine)
    return refuse("derivatives for the target '" + tripleOf(M).str() + "' are not supported",
                  "compile for a 64-bit little-endian CPU, or for CUDA");
  Expected<Request> R = readRequest(Call);
  if (!R)
    return R.takeError();
  for (const Objection &O : R->Objections)
    if (Error E = enforce(O, Call, *Machine))
      return E;
  if (R->Kind == EntryPoint::Batch) {
    Function *Subject = hasUsableBody(*R->Target) ? &Normal->normalize(*R->Target) : nullptr;
    replaceBatch(*R, Subject && !findScalableVector(*Subject) ? Subject : nullptr);
    return Error::success();
  }
  if (isSecondHalf(R->Kind)) {
    serveSecondHalf(*R, *Machine);
    return Error::success();
  }
  return differentiate(*R, Wanted);
}

/// The versions have the same faults, so only the first that is refused reports them. Each
/// guess has to stop the program itself.
void Server::serveVersions(CallBase &Call, const SecondHalves &Wanted) {
  Refused = false;
  for (CallBase *Version :
       Machine ? splitByNullOutputs(Call, *Machine) : SmallVector<CallBase *, 1>{&Call}) {
    Refused &= !isGuessedRequest(*Version);
    if (Error E = Refused ? Error::success() : serve(*Version, Wanted)) {
      reportForRequest(problemFrom(std::move(E), *Version), *Version, Machine.get());
      Refused = true;
    }
    if (Refused)
      dropRequest(*Version);
  }
}

/// LLVM would inline them all, into one function that takes quadratic time to optimise. Formulas of
/// a few operations would be slower as calls, so some hundreds of them are left to it.
void Server::keepDerivativesApart(Function &Host) {
  constexpr size_t LongestFormula = 24, MostFormulas = 512;
  auto AddedCallee = [&](Instruction &I) {
    Function *Callee = isa<CallBase>(I) ? cast<CallBase>(I).getCalledFunction() : nullptr;
    return Callee && !Callee->isDeclaration() && !UsersFunctions.contains(Callee) ? Callee
                                                                                  : nullptr;
  };
  auto IsFormula = [&](Function &F) {
    return F.size() == 1 && F.front().size() <= LongestFormula && none_of(F.front(), AddedCallee);
  };
  size_t Formulas = 0;
  for (Instruction &I : instructions(Host))
    if (Function *Callee = AddedCallee(I);
        Callee && (!IsFormula(*Callee) || ++Formulas > MostFormulas))
      cast<CallBase>(I).setIsNoInline();
}

void Server::serveAll() {
  constexpr size_t MostInlinedRequests = 32;
  SecondHalves Wanted(M);
  for (Function *Host : hostsInsideOut()) {
    SmallVector<CallBase *> Requests = requestsIn(*Host);
    for (CallBase *Call : Requests) {
      serveVersions(*Call, Wanted);
      if (std::exchange(HasTwins, false))
        removeTwins(M);
      Normal->invalidate(*Host);
      Analyses.invalidate(*Host, PreservedAnalyses::none());
    }
    if (!Requests.empty())
      locateCalls(*Host);
    if (Requests.size() > MostInlinedRequests)
      keepDerivativesApart(*Host);
  }
  serveWatches(M, *Normal);
}

void Server::analyzeAll() {
  for (Function *F : SmallVector<Function *>(make_pointer_range(M)))
    if (hasUsableBody(*F))
      analyze(defaultConfig(Normal->normalize(*F)));
}

void Server::cleanUp() {
  linkTrials(M);
  SmallSetVector<Function *, 32> Needed;
  for (Function &F : M)
    if (UsersFunctions.contains(&F) || F.isDeclaration() ||
        any_of(F.users(), IsaPred<ConstantAggregate>))
      Needed.insert(&F);
  for (size_t Next = 0; Next < Needed.size(); Next++)
    for (Instruction &I : instructions(*Needed[Next]))
      for (Value *Operand : I.operands())
        if (auto *Named = dyn_cast<Function>(Operand))
          Needed.insert(Named);
  SmallVector<Function *> Unneeded;
  for (Function &F : M) {
    Analyses.clear(F, F.getName());
    if (!Needed.contains(&F))
      Unneeded.push_back(&F);
    else if (!UsersFunctions.contains(&F))
      stripNameOnlyLocations(F);
  }
  for (Function *F : Unneeded)
    F->dropAllReferences();
  for (Function *F : Unneeded) {
    F->replaceAllUsesWith(PoisonValue::get(F->getType()));
    F->eraseFromParent();
  }
  lowerIntrinsics(M);
  // These come last, as an outer derivative needs whole masks, and would gain nothing from the
  // second versions of loops.
  for (Function &F : M) {
    if (UsersFunctions.contains(&F) || F.isDeclaration() || !Machine)
      continue;
    if (options::Gather && !Machine->isGpu())
      gatherSums(F, Analyses);
    settleMasks(F, Analyses, /*MayBranch=*/!Machine->isGpu());
  }
  removeInterface(M);
  expandSpawns(M);
  expandOpenMP(M, Analyses);
  defineEigenPrimitives(M);
  linkMathRuntime(M);
  kokkos::linkRuntime(M);
  linkFftwRuntime(M);
  linkImplicitRuntime(M);
  linkMpiRuntime(M, Analyses);
  linkJournal(M);
  if (Machine)
    Machine->linkRuntime();
}

void serveRequests(Module &M, FunctionAnalysisManager &Analyses, bool Pristine, Observer Observe) {
  Server S(M, Analyses, Pristine, Observe);
  S.serveAll();
  S.cleanUp();
}

void analyzeWithDefaults(Module &M, FunctionAnalysisManager &Analyses, Observer Observe) {
  Server S(M, Analyses, false, Observe);
  S.analyzeAll();
  S.cleanUp();
}

} // namespace kinase
