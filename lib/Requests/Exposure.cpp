#include "Requests/Exposure.h"

#include "NormalForm/NormalForm.h"
#include "Requests/ChosenFunctions.h"
#include "Requests/Interface.h"
#include "Requests/TypedInterface.h"
#include "Support/Calls.h"
#include "Support/Compat.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"
#include "Support/Records.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/InstSimplifyPass.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace kinase {

using Calls = SmallSetVector<CallBase *, 8>;

static void addIfInlinable(Value *V, Calls &Result) {
  auto *Call = dyn_cast<CallBase>(V);
  Function *Callee = Call ? Call->getCalledFunction() : nullptr;
  if (Callee && Callee != Call->getCaller() && hasUsableBody(*Callee))
    Result.insert(Call);
}

/// Adds the calls that hide where a value comes from: its own, or those to the function around it.
static void findHidingCalls(Value *Unknown, Function &Host, Calls &Result) {
  Worklist<Value *> Slice(Unknown);
  for (Value *V : Slice) {
    addIfInlinable(V, Result);
    if (isa<Argument>(V))
      for (CallBase *Call : callsTo(Host))
        addIfInlinable(Call, Result);
    if (isa<LoadInst, GetElementPtrInst, CastInst, PHINode, SelectInst, ExtractValueInst,
            InsertValueInst, StoreInst, MemTransferInst>(V))
      insertAll(Slice, make_filter_range(cast<User>(V)->operand_values(), [](Value *Operand) {
                  return !isa<Constant>(Operand) && !Operand->getType()->isIntegerTy(1);
                }));
    if (isa<AllocaInst>(V) ||
        (isa<GetElementPtrInst>(V) && isa<AllocaInst>(getUnderlyingObject(V))))
      insertAll(Slice, V->users());
  }
}

/// Adds the calls that are handed a marker, directly or inside a local.
static void findCallsWithMarkers(Function &F, Calls &Result) {
  auto IsMarker = [](Value *V) { return markerIn(V).first > Marker::Unknown; };
  for (CallBase *Call : callsIn(F))
    if (!isRequest(*Call) && any_of(Call->args(), IsMarker))
      addIfInlinable(Call, Result);
}

void promoteLocals(Function &F, FunctionAnalysisManager &Analyses) {
  Analyses.invalidate(F, PreservedAnalyses::none());
  // These are run one by one, as a pass manager would skip a function of an unoptimised build.
  Analyses.invalidate(F, SROAPass(SROAOptions::PreserveCFG).run(F, Analyses));
  Analyses.invalidate(F, EarlyCSEPass().run(F, Analyses));
  Analyses.invalidate(F, InstSimplifyPass().run(F, Analyses));
}

/// The operands that have to be known at compile time, and are not yet.
static Values unknownOperands(CallBase *Request) {
  Values Unknown;
  if (targetOf(*Request) && possibleTargets(*Request).empty())
    Unknown.push_back(targetOf(*Request));
  for (auto [Before, V] : zip(Request->args(), drop_begin(Request->args(), !Request->arg_empty())))
    if (markerIn(Before).first == Marker::Width && !isa<Constant>(lookThroughCopies(V)))
      Unknown.push_back(V);
  return Unknown;
}

/// Whether the function, or one that it calls, uses the global by its name.
static bool isNamedIn(const GlobalVariable &G, Function &Target) {
  return reaches(Target, [&](const Instruction &I) {
    return any_of(I.operand_values(), [&](const Value *Operand) {
      return isa<Constant>(Operand) && Operand->stripInBoundsConstantOffsets() == &G;
    });
  });
}

/// Adds the calls that hand an operand the address of a global which `Target` uses by its name, and
/// says if the operand may be one. The request has to see that the two are one.
static bool findCallsWithGlobals(Value *Operand, Function &Target, Calls &Result,
                                 unsigned Depth = 0) {
  constexpr unsigned MostCallers = 4;
  Value *Base = lookThroughCopies(lookThroughCopies(Operand)->stripInBoundsConstantOffsets());
  if (const auto *G = dyn_cast<GlobalVariable>(Base))
    return !G->isConstant() && Depth > 0 && isNamedIn(*G, Target);
  auto *Given = dyn_cast<Argument>(Base);
  if (!Given || Depth == MostCallers || !Given->getType()->isPointerTy())
    return false;
  bool Found = false;
  for (CallBase *Call : callsTo(*Given->getParent()))
    if (Given->getArgNo() < Call->arg_size() &&
        findCallsWithGlobals(Call->getArgOperand(Given->getArgNo()), Target, Result, Depth + 1)) {
      Found = true;
      if (Depth == 0)
        addIfInlinable(Call, Result);
    }
  return Found;
}

static void findCallsThatHideOperands(CallBase &Request, Calls &Result) {
  for (Value *Unknown : unknownOperands(&Request))
    findHidingCalls(Unknown, *Request.getFunction(), Result);
  for (Function *Target : possibleTargets(Request))
    for (Value *Operand : Request.args())
      findCallsWithGlobals(Operand, *Target, Result);
}

static constexpr unsigned ManyRequests = 100;

/// Replaces the loads of a local that is assigned once and read very often. Otherwise each request
/// that names it would look at all of them.
static void forwardBusyLocals(Function &Host) {
  for (Instruction &I : Host.getEntryBlock()) {
    auto *Local = dyn_cast<AllocaInst>(&I);
    StoreInst *Only = Local && I.hasNUsesOrMore(ManyRequests) ? onlyAssignmentOf(*Local) : nullptr;
    if (!Only || Only->getParent() != I.getParent())
      continue;
    SmallVector<LoadInst *> Loads;
    for (User *U : I.users())
      if (auto *Load = dyn_cast<LoadInst>(U);
          Load && Load->isSimple() && Load->getType() == getLoadStoreType(Only) &&
          (Load->getParent() != Only->getParent() || Only->comesBefore(Load)))
        Loads.push_back(Load);
    for (LoadInst *Load : Loads) {
      Load->replaceAllUsesWith(Only->getValueOperand());
      Load->eraseFromParent();
    }
  }
}

void dropUnusedWrappers(Module &M, FunctionAnalysisManager &Analyses,
                        function_ref<bool(Function &)> IsWrapper) {
  for (bool Again = true; std::exchange(Again, false);)
    for (Function &F : M)
      if (!F.isDeclaration() && F.isDiscardableIfUnused() && F.use_empty() && IsWrapper(F)) {
        Analyses.clear(F, F.getName());
        F.deleteBody();
        F.setComdat(nullptr);
        F.setVisibility(GlobalValue::DefaultVisibility);
        Again = true;
      }
}

void exposeRequests(Module &M, FunctionAnalysisManager &Analyses, const Target *Machine) {
  constexpr unsigned MostRounds = 16;
  SmallSetVector<Function *, 8> Inlined, Changed;
  for (Function &F : M) {
    SmallVector<CallBase *> Requests = requestsIn(F);
    for (CallBase *Request : Requests)
      noteStructsInRegisters(*Request);
    if (Requests.size() > ManyRequests)
      forwardBusyLocals(F);
  }
  unwrapTypedRequests(M, Analyses);
  SmallVector<Function *> Choosable = choosableFunctions(M);
  for (unsigned Round = 0; Round < MostRounds; Round++) {
    Calls Hiding;
    for (Function &F : M) {
      if (Changed.contains(&F) || any_of(requestsIn(F), [](CallBase *Request) {
            return !unknownOperands(Request).empty();
          }))
        promoteLocals(F, Analyses);
      findCallsWithMarkers(F, Hiding);
      for (CallBase *Request : requestsIn(F))
        findCallsThatHideOperands(*Request, Hiding);
    }
    Changed.clear();
    for (CallBase *Call : Hiding) {
      Function *Caller = Call->getCaller(), *Callee = Call->getCalledFunction();
      InlineFunctionInfo Info;
      if (InlineFunction(*Call, Info).isSuccess()) {
        Inlined.insert(Callee);
        Changed.insert(Caller);
      }
    }
    if (Changed.empty())
      break;
  }
  dropUnusedWrappers(M, Analyses, [&](Function &F) { return Inlined.contains(&F); });
  for (Function &F : M)
    for (CallBase *Request : requestsIn(F)) {
      splitByTarget(*Request, Choosable, Machine);
      Analyses.invalidate(F, PreservedAnalyses::none());
    }
}

void removeInterface(Module &M) {
  for (GlobalVariable &G : M.globals())
    if (G.isDeclaration() && markerOf(G).first > Marker::Unknown) {
      G.setInitializer(Constant::getNullValue(G.getValueType()));
      G.setLinkage(GlobalValue::PrivateLinkage);
    }
  for (Function &F : make_early_inc_range(M))
    if (entryPointOf(F) != EntryPoint::None && F.use_empty())
      F.eraseFromParent();
}

} // namespace kinase
