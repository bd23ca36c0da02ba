#include "Lowering/Spawns.h"

#include "Rules/ThreadRoutines.h"
#include "Support/Calls.h"
#include "Support/Functions.h"
#include "Support/Leaves.h"
#include "Support/Marks.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace kinase {

static SmallVector<CallBase *> callsTo(Function &F, StringRef StartOfSymbol) {
  return callsIn(F, [&](CallBase &Call) { return calledSymbol(Call).starts_with(StartOfSymbol); });
}

/// The function that libstdc++'s trampoline calls on the closure that it finds in a thread-local.
static Function *findOnceCallback(const Function &Preparation) {
  auto LoadsClosure = [](const Value *V) {
    const auto *Address =
        isa<LoadInst>(V) ? dyn_cast<IntrinsicInst>(cast<User>(V)->getOperand(0)) : nullptr;
    return Address && Address->getOperand(0)->getName() == "_ZSt15__once_callable";
  };
  Function *Found = nullptr;
  reaches(Preparation, [&](const Instruction &I) {
    const auto *Call = dyn_cast<CallBase>(&I);
    if (Call && Call->arg_size() == 1 && LoadsClosure(Call->getArgOperand(0)))
      Found = Call->getCalledFunction();
    return Found != nullptr;
  });
  return Found;
}

/// Passes the closure of libstdc++'s `call_once` as an argument.
static void lowerCallOnce(Function &Copy) {
  constexpr StringLiteral Preparation = "_ZNSt9once_flag18_Prepare_execution";
  auto Uses = callsTo(Copy, Preparation), Onces = callsTo(Copy, "_ZL14__gthread_once");
  append_range(Onces, callsTo(Copy, "_Z14__gthread_once"));
  auto *Made = find_if(Uses, [](CallBase *Call) { return Call->arg_size() == 2; });
  Function *Callback = Made != Uses.end() && Onces.size() == 1
                           ? findOnceCallback(*(*Made)->getCalledFunction())
                           : nullptr;
  if (!Callback)
    return;
  CallBase &Once = *Onces.front();
  Values Arguments = {Once.getArgOperand(0), (*Made)->getArgOperand(1), Callback};
  FunctionType *Ty = typeOfCall(Once.getType(), Arguments);
  replaceCall(Once, Copy.getParent()->getOrInsertFunction("kinase_call_once", Ty), Arguments);
  for (CallBase *Call : Uses)
    eraseCall(*Call);
}

/// Whether none of the program's own calls may reach the function.
static bool isOnlyStartRoutine(const Function &F) {
  auto MayCall = [&](const Instruction &I) {
    const auto *Call = dyn_cast<CallBase>(&I);
    return Call && (Call->isIndirectCall() ? Call->getFunctionType() == F.getFunctionType()
                                           : Call->getCalledOperand() == &F);
  };
  return !F.doesNotReturn() && F.getReturnType()->isPointerTy() && F.hasAddressTaken() &&
         none_of(*F.getParent(), [&](const Function &Other) {
           return sourceSymbol(Other) == Other.getName() &&
                  !Other.getName().starts_with("run_routine") &&
                  any_of(instructions(Other), MayCall);
         });
}

/// Where it leaves nothing to clean up, an exit from the thread's own function is a return.
static void lowerExits(Function &Copy, const Function &Source) {
  for (CallBase *Exit : callsTo(Copy, "pthread_exit"))
    if (isa<CallInst>(Exit) && isa<UnreachableInst>(Exit->getNextNode()) &&
        isOnlyStartRoutine(Source)) {
      IRBuilder<>(Exit).CreateRet(Exit->getArgOperand(0));
      Exit->getNextNode()->eraseFromParent();
      Exit->eraseFromParent();
    }
}

/// libc++ detaches the thread of `std::async`, which ends as soon as its future is ready.
static void keepAsyncThread(Function &Copy) {
  for (CallBase *Detach : callsTo(Copy, "_ZNSt3__16thread6detachEv")) {
    IRBuilder<> B(Detach);
    Value *Thread = Detach->getArgOperand(0);
    callRoutine(B, JoinLaterName, B.getVoidTy(), B.CreateLoad(B.getInt64Ty(), Thread));
    B.CreateStore(B.getInt64(0), Thread);
    eraseCall(*Detach);
  }
}

/// The bits of a `std::launch`, or zero if only the run tells.
static uint64_t policyOf(const Value &V) {
  if (const auto *Bits = dyn_cast<ConstantInt>(&V))
    return Bits->getZExtValue();
  if (!calledSymbol(V).starts_with("_ZStorSt6launch"))
    return 0;
  uint64_t Left = policyOf(*cast<User>(V).getOperand(0)),
           Right = policyOf(*cast<User>(V).getOperand(1));
  return Left && Right ? Left | Right : 0;
}

/// libstdc++'s `async` makes a state of one of two classes, whose members the analyses would mix
/// up. A derivative never falls back on the deferred one, so a constant policy decides.
static void specializeAsync(Function &Copy) {
  constexpr uint64_t AsyncBit = 1;
  for (CallBase *Call : callsTo(Copy, "_ZSt5async")) {
    Function &General = *Call->getCalledFunction();
    uint64_t Policy =
        General.getName().contains("St6launch") ? policyOf(*Call->getArgOperand(1)) : 0;
    if (!Policy || General.isDeclaration())
      continue;
    ValueToValueMapTy Map;
    Function &Special = *CloneFunction(&General, Map);
    Special.setLinkage(GlobalValue::InternalLinkage);
    StringRef Other = Policy & AsyncBit ? "15_Deferred_state" : "17_Async_state_impl";
    for (CallBase *Make : callsTo(Special, "_ZSt11make_shared"))
      if (calledSymbol(*Make).contains(Other))
        changeToUnreachable(Make);
    removeUnreachableBlocks(Special);
    Call->setCalledFunction(&Special);
  }
}

static void redirect(Function &Copy, StringRef From, StringRef To) {
  for (CallBase *Call : callsTo(Copy, From))
    Call->setCalledFunction(Copy.getParent()->getOrInsertFunction(To, Call->getFunctionType()));
}

void lowerThreadIdioms(Function &Copy, const Function &Source) {
  // The model sees which function makes the result, where libstdc++'s own code hides that.
  redirect(Copy, "_ZNSt13__future_base13_State_baseV213_M_set_resultE", "kinase_set_result");
  specializeAsync(Copy);
  StringRef Symbol = Source.getName();
  if (Symbol.starts_with("_ZSt9call_once"))
    lowerCallOnce(Copy);
  else if (Symbol.starts_with("_ZNSt3__124__make_async_assoc_state"))
    keepAsyncThread(Copy);
  else if (Symbol.starts_with("_ZNSt3__113__assoc_state"))
    redirect(Copy, "_ZNSt3__118condition_variable10notify_allEv", "kinase_thread_wake_future");
  else if (Symbol.starts_with("_ZNSt3__121__thread_specific_ptr"))
    for (CallBase *Call : callsTo(Copy, "_ZNSt3__116__libcpp_tls_set"))
      marks::Inactive.set(*Call);
  else
    lowerExits(Copy, Source);
}

/// The function of one thread, with the constants of `kinase_spawn(handle, attributes, body, ...)`
/// built in. Its first call tells the analyses that the handle is written.
static Function &createThread(CallBase &Start, Values &Passed) {
  constexpr unsigned BodyOperand = 2;
  auto IsPassed = [](const Use &U) { return U.getOperandNo() < BodyOperand || !isa<Constant>(U); };
  append_range(Passed, make_filter_range(Start.args(), IsPassed));
  IRBuilder<> B(Start.getContext());
  SmallVector<Type *> Types(Passed.size(), B.getPtrTy());
  Function &Thread = *createFunctionLike(*Start.getCaller(),
                                         FunctionType::get(B.getVoidTy(), Types, false), ".thread");
  B.SetInsertPoint(BasicBlock::Create(B.getContext(), "", &Thread));
  callRoutine(B, "kinase_thread_begin", B.getVoidTy(), {Thread.getArg(0), Thread.getArg(1)});
  Values Arguments;
  Argument *Next = Thread.arg_begin() + BodyOperand;
  for (Use &U : drop_begin(Start.args(), BodyOperand + 1))
    Arguments.push_back(IsPassed(U) ? Next++ : U.get());
  B.CreateCall(cast<Function>(Start.getArgOperand(BodyOperand)), Arguments);
  B.CreateRetVoid();
  giveOwnScope(Thread, *Start.getCaller());
  locateCalls(Thread);
  return Thread;
}

void createSpawns(Function &Copy) {
  for (CallBase *Start : callsTo(Copy, "kinase_spawn")) {
    Values Passed;
    Function &Thread = createThread(*Start, Passed);
    markSpawn(*IRBuilder<>(Start).CreateCall(&Thread, Passed), Launch::AtOnce);
    eraseCall(*Start);
  }
}

} // namespace kinase
