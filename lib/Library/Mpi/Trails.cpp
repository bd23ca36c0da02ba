#include "Library/Mpi/Trails.h"

#include "Library/Mpi/Routines.h"
#include "NormalForm/NormalForm.h"
#include "Support/Calls.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/InlineCost.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;

namespace kinase::mpi {

static bool preparesRequest(const Function *F) {
  const Routine *R = F ? findRoutine(F->getName()) : nullptr;
  return R && R->prepares() && R->fits(*F->getFunctionType());
}

static SmallVector<CallBase *> preparationsIn(Function &F) {
  return callsIn(F, [](CallBase &Call) {
    return preparesRequest(Call.getCalledFunction()) && !marks::HasTrail.isOn(Call);
  });
}

/// An earlier pointer into the same object, or null.
static Value *earlierPointer(Value *Pointer, const DominatorTree &Dominators) {
  if (auto *Element = dyn_cast<GEPOperator>(Pointer))
    return Element->getPointerOperand();
  auto *Phi = dyn_cast<PHINode>(Pointer);
  SmallVector<const Value *, 2> Objects;
  if (Phi)
    getUnderlyingObjects(Phi, Objects);
  if (Objects.size() != 1)
    return nullptr;
  for (Value *Incoming : Phi->incoming_values())
    if (Incoming != Phi && Dominators.dominates(Incoming, Phi))
      return Incoming;
  return nullptr;
}

static bool selectsMember(const Value *Pointer) {
  const auto *Element = dyn_cast<GEPOperator>(Pointer);
  if (!Element)
    return false;
  for (auto Index = gep_type_begin(Element); Index != gep_type_end(Element); ++Index)
    if (Index.isStruct())
      return true;
  return false;
}

static void leaveTrail(CallBase &Call, const DominatorTree &Dominators) {
  IRBuilder<> B(Call.getContext());
  setInsertPointAfter(B, Call);
  Value *Handle = Call.getArgOperand(Call.arg_size() - 1), *Next = Call.getArgOperand(0);
  for (int Step = WithinObject; Next && Step < TrailLength; Step++) {
    Value *Last = nullptr;
    for (bool IsInArray = Step == WithinObject; Next;
         Next = earlierPointer(Last = Next, Dominators)) {
      callRoutine(B, TrailFunction, B.getVoidTy(), {Handle, B.getInt32(Step), Next});
      if (IsInArray)
        callRoutine(B, TrailFunction, B.getVoidTy(), {Handle, B.getInt32(WithinArray), Next});
      IsInArray &= !selectsMember(Next);
    }
    if (auto *Load = dyn_cast<LoadInst>(Last))
      Next = Load->getPointerOperand();
  }
}

bool leaveTrails(Function &F) {
  SmallVector<CallBase *> Calls = preparationsIn(F);
  if (Calls.empty())
    return false;
  for (CallBase *Call : Calls)
    if (auto *Invoke = dyn_cast<InvokeInst>(Call);
        Invoke && !Invoke->getNormalDest()->getSinglePredecessor())
      SplitEdge(Invoke->getParent(), Invoke->getNormalDest());
  DominatorTree Dominators(F);
  for (CallBase *Call : Calls) {
    marks::HasTrail.set(*Call);
    if (Dominators.isReachableFromEntry(Call->getParent()))
      leaveTrail(*Call, Dominators);
  }
  return true;
}

static bool inlineIfSmall(CallBase &Call, unsigned MostInstructions) {
  Function *Callee = Call.getCalledFunction(), &Caller = *Call.getCaller();
  InlineFunctionInfo Info;
  return Callee && Callee != &Caller && hasUsableBody(*Callee) &&
         Callee->getInstructionCount() <= MostInstructions &&
         (Callee->hasOptNone() || !Callee->hasFnAttribute(Attribute::NoInline)) &&
         Callee->getFnAttribute("target-features") == Caller.getFnAttribute("target-features") &&
         isInlineViable(*Callee).isSuccess() && InlineFunction(Call, Info).isSuccess();
}

/// Looks through locals, and through accessors such as those of containers and their iterators.
static void simplifySetUp(Function &F, FunctionAnalysisManager &Analyses) {
  constexpr unsigned MostRounds = 8, LargestAccessor = 40;
  for (unsigned Round = 0, Inlined = 1; Round < MostRounds && Inlined; Round++)
    Inlined =
        count_if(callsIn(F), [](CallBase *Call) { return inlineIfSmall(*Call, LargestAccessor); });
  Analyses.invalidate(F, PreservedAnalyses::none());
  // A pass manager would skip a function of an unoptimised build.
  Analyses.invalidate(F, SROAPass(SROAOptions::PreserveCFG).run(F, Analyses));
}

/// Whether the function is told the buffer, so that the trail goes on in its callers.
static bool isGivenBuffer(Function &F) {
  return any_of(preparationsIn(F), [](const CallBase *Call) {
    return isa<Argument>(getUnderlyingObject(Call->getArgOperand(0)));
  });
}

void leaveTrailsInSetUp(Module &M, FunctionAnalysisManager &Analyses) {
  constexpr unsigned MostLevels = 4, LargestWrapper = 400;
  SmallSetVector<Function *, 8> Level, All;
  for (Function &Routine : M)
    if (preparesRequest(&Routine))
      for (CallBase *Call : callsTo(Routine))
        if (Call->getCalledFunction() && !marks::HasTrail.isOn(*Call))
          Level.insert(Call->getCaller());
  for (unsigned Depth = 1; !Level.empty(); Depth++)
    for (Function *F : Level.takeVector()) {
      All.insert(F);
      simplifySetUp(*F, Analyses);
      if (Depth == MostLevels || !isGivenBuffer(*F))
        continue;
      for (CallBase *Call : callsTo(*F))
        if (Function *Caller = Call->getCaller(); inlineIfSmall(*Call, LargestWrapper))
          Level.insert(Caller);
    }
  for (Function *F : All) {
    leaveTrails(*F);
    locateCalls(*F);
    Analyses.invalidate(*F, PreservedAnalyses::none());
  }
}

} // namespace kinase::mpi
