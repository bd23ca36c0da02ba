//  1. Hints are lowered, and requests are brought to where their functions and markers can be seen.
//  2. Requests are taken from the inside out, so that each sees only ordinary code below it.
//  3. Each is read, its function is differentiated, and it becomes a call to the derivative.
#include "Requests/Requests.h"

#include "Differentiate/Differentiate.h"
#include "Differentiate/Stages.h"
#include "Kernels/Kernels.h"
#include "Library/Cuda/Cuda.h"
#include "Library/Cuda/Families.h"
#include "Lowering/IndirectFunctions.h"
#include "Requests/ChosenFunctions.h"
#include "Requests/Exposure.h"
#include "Requests/Hints.h"
#include "Requests/Replacement.h"
#include "Requests/SplitRequests.h"
#include "Requests/TypedInterface.h"
#include "Requests/UnneededOutputs.h"
#include "Requests/Watches.h"
#include "Support/Calls.h"
#include "Support/Compat.h"
#include "Support/EnzymeFlags.h"
#include "Support/Functions.h"
#include "Support/Marks.h"
#include "VectorMode/Strides.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace kinase {

bool usesInterface(Module &M) {
  auto IsOfInterface = [](const GlobalObject &G) {
    return G.getName().contains("__enzyme_") ||
           (G.isDeclaration() && G.getName().starts_with("kinase_sparse_"));
  };
  return flags::Enable && (any_of(M.global_objects(), IsOfInterface) ||
                           (isGpu(tripleOf(M)) && !cuda::findFamilies(M).empty()));
}

ModuleContext prepareModule(Module &M, FunctionAnalysisManager &Analyses, bool Pristine) {
  lowerIndirectFunctions(M, [](Use &U) {
    auto *Call = dyn_cast<CallBase>(U.getUser());
    return Call && (Call->isCallee(&U) || isRequest(*Call) || callsTypedInterface(*Call));
  });
  return ModuleContext(M, Analyses, Pristine, [&](const Target *Machine) {
    lowerHints(M, Machine);
    exposeRequests(M, Analyses, Machine);
  });
}

/// The functions that make requests, each after those that it may reach. Where one reaches itself,
/// the analysis finds a request that is still there and says so.
static SmallVector<Function *> hostsInsideOut(Module &M, const Registry &Registered) {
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

/// LLVM would inline them all, into one function that takes quadratic time to optimise. Formulas of
/// a few operations would be slower as calls, so some hundreds of them are left to it.
static void keepDerivativesApart(Function &Host, const ModuleContext &Context) {
  constexpr size_t LongestFormula = 24, MostFormulas = 512;
  auto AddedCallee = [&](Instruction &I) {
    Function *Callee = calledFunction(I);
    return Callee && Context.hasAdded(*Callee) ? Callee : nullptr;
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

namespace {
class RequestReplacer {
public:
  explicit RequestReplacer(ModuleContext &Context) : Context(Context), Modes(Context.M) {}
  void run();

  /// Whether requests are only checked, and then dropped.
  bool OnlyChecks = false;
  /// Whether one has failed the compilation for a missing body.
  bool LacksBody = false;

private:
  Error check(const Request &R);
  Error replaceByDerivative(const Request &R);
  Error replace(CallBase &Call);
  void replaceVersions(CallBase &Call);

  ModuleContext &Context;
  TapeModes Modes;
  /// The derivatives whose problems have been reported, which is done once for each.
  SmallVector<std::pair<const Function *, Config>, 0> Reported;
};
} // namespace

Error RequestReplacer::check(const Request &R) {
  if (R.Kind == EntryPoint::Forward || R.Kind == EntryPoint::Reverse)
    return checkDifferentiable(*R.Target, R.configure(Context));
  if (R.Kind == EntryPoint::AugmentedPrimal)
    for (const Config &Use : Modes.usesOf(R, Context))
      if (Error E = checkDifferentiable(*R.Target, Use))
        return E;
  return Error::success();
}

Error RequestReplacer::replaceByDerivative(const Request &R) {
  std::pair<const Function *, Config> Wanted = {R.Target, R.configure(Context)};
  bool IsGuess = marks::GuessedRequest.isOn(*R.Call);
  if (!IsGuess && is_contained(Reported, Wanted)) {
    dropRequest(*R.Call);
    return Error::success();
  }
  Expected<Function *> Derivative = differentiate(*R.Target, Wanted.second);
  if (!Derivative) {
    if (!IsGuess)
      Reported.push_back(Wanted);
    return Derivative.takeError();
  }
  for (const Request::Parameter &P : R.Parameters)
    if (P.Strided && !P.isResult())
      expectStridedShadowsApart(*R.Call, P.Primals[0], P.Shadows, *Context.Machine);
  replaceByCall(R, **Derivative, Context.signatureOf(**Derivative));
  return Error::success();
}

/// After an error the request is still there.
Error RequestReplacer::replace(CallBase &Call) {
  if (Error E = checkTarget(Context))
    return E;
  Expected<Request> R = readRequest(Call);
  if (!R)
    return R.takeError();
  for (const Objection &O : R->Objections)
    if (Error E = enforce(O, Call, *Context.Machine))
      return E;
  if (OnlyChecks) {
    if (Error E = check(*R))
      return E;
    dropRequest(Call);
    return Error::success();
  }
  switch (R->Kind) {
  case EntryPoint::Batch: {
    Function *Normal = hasUsableBody(*R->Target) ? &Context.Normal->normalize(*R->Target) : nullptr;
    replaceBatch(*R, Normal && !findScalableVector(*Normal) && !cuda::needsDerivative(*Normal)
                         ? Normal
                         : nullptr);
    return Error::success();
  }
  case EntryPoint::AugmentedPrimal:
    return replaceAugmentedPrimal(*R, Modes.usesOf(*R, Context));
  case EntryPoint::TapeSize:
    return replaceTapeSize(*R, Modes.usesOf(*R, Context));
  case EntryPoint::SplitAdjoint:
  case EntryPoint::SplitTangent:
    replaceUseOfTape(*R, *Context.Machine);
    return Error::success();
  default:
    return replaceByDerivative(*R);
  }
}

/// The versions have the same faults, so only the first that is refused reports them. Each
/// guess has to stop the program itself.
void RequestReplacer::replaceVersions(CallBase &Call) {
  const Target *Machine = Context.Machine.get();
  bool HasFailed = false;
  for (CallBase *Version :
       Machine ? splitByNullOutputs(Call, *Machine) : SmallVector<CallBase *, 1>{&Call}) {
    if (HasFailed) {
      dropRequest(*Version);
    } else if (Error E = replace(*Version)) {
      std::vector<Problem> Problems = problemsFrom(std::move(E), *Version);
      reportForRequest(Problems, *Version, Machine);
      HasFailed = !marks::GuessedRequest.isOn(*Version);
      for (const Problem &P : Problems)
        LacksBody |= HasFailed && P.K == Problem::MissingBody;
      dropRequest(*Version);
    }
  }
}

void RequestReplacer::run() {
  constexpr size_t MostInlinedRequests = 32;
  for (Function *Host : hostsInsideOut(Context.M, Context.Registered)) {
    SmallVector<CallBase *> Requests = requestsIn(*Host);
    for (CallBase *Call : Requests) {
      replaceVersions(*Call);
      Context.invalidate(*Host);
    }
    if (!Requests.empty())
      locateCalls(*Host);
    if (Requests.size() > MostInlinedRequests)
      keepDerivativesApart(*Host, Context);
  }
}

void replaceRequests(Module &M, FunctionAnalysisManager &Analyses, bool Pristine,
                     ModuleContext::Inspector Inspect) {
  ModuleContext Context = prepareModule(M, Analyses, Pristine);
  Context.Inspect = Inspect;
  RequestReplacer(Context).run();
  if (Pristine && Context.Machine && Context.Machine->isGpu())
    cuda::defineFamilies(Context);
  replaceWatches(M, *Context.Normal);
  Context.finish();
  removeInterface(M);
}

bool lacksBodies(const Module &M, FunctionAnalysisManager &Analyses) {
  struct Silence : DiagnosticHandler {
    bool handleDiagnostics(const DiagnosticInfo &) override { return true; }
  };
  std::unique_ptr<DiagnosticHandler> Original = M.getContext().getDiagnosticHandler();
  M.getContext().setDiagnosticHandler(std::make_unique<Silence>());
  std::unique_ptr<Module> Copy = CloneModule(M);
  ModuleContext Context = prepareModule(*Copy, Analyses, /*Pristine=*/true);
  RequestReplacer Trial(Context);
  // The analysis of an outer request needs the code of the inner derivative.
  Trial.OnlyChecks = none_of(*Copy, [](Function &F) {
    SmallVector<CallBase *> Requests = requestsIn(F);
    return !Requests.empty() && mayBeNested(*Requests.front());
  });
  Trial.run();
  M.getContext().setDiagnosticHandler(std::move(Original));
  Analyses.clear();
  return Trial.LacksBody;
}

} // namespace kinase
