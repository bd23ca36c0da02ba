#include "Lanes/Repeats.h"

#include "Core/CallRule.h"
#include "Rules/LibraryFunctions.h"
#include "Support/Diagnostics.h"
#include "Target/Target.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace kinase {

namespace {
/// Finds what a function does to all that one of its parameters leads to, in unoptimised code too.
class ParameterEffects {
public:
  explicit ParameterEffects(const Argument &Parameter);
  ModRefInfo result() const { return Found; }

private:
  void visit(const Use &U);
  void visitCall(const CallBase &Call, const Use &U);

  SmallSetVector<const Value *, 8> Pointers;
  ModRefInfo Found = ModRefInfo::NoModRef;
};
} // namespace

ParameterEffects::ParameterEffects(const Argument &Parameter) {
  if (Parameter.getParent()->isDeclaration())
    Found = Parameter.hasStructRetAttr() ? ModRefInfo::Mod
            : Parameter.hasByValAttr() || Parameter.onlyReadsMemory() ||
                    Parameter.getParent()->onlyReadsMemory()
                ? ModRefInfo::Ref
                : ModRefInfo::ModRef;
  Pointers.insert(&Parameter);
  for (size_t Next = 0; Next < Pointers.size(); Next++)
    for (const Use &U : Pointers[Next]->uses())
      visit(U);
}

void ParameterEffects::visit(const Use &U) {
  const auto &By = *cast<Instruction>(U.getUser());
  // A local that holds such a pointer is followed too, but what is done to it does not count.
  bool Counts = !isa<AllocaInst>(getUnderlyingObject(U));
  if (const auto *Call = dyn_cast<CallBase>(&By))
    return visitCall(*Call, U);
  if (isa<StoreInst>(By) && U.getOperandNo() == 0) {
    const Value *Holder = getUnderlyingObject(By.getOperand(1));
    if (isa<AllocaInst>(Holder))
      Pointers.insert(Holder);
    else
      Found = ModRefInfo::ModRef;
  } else if (By.getType()->isPointerTy() || isa<PtrToIntInst>(By) || !By.mayReadOrWriteMemory()) {
    if (!isa<CmpInst>(By))
      Pointers.insert(&By);
  } else if (Counts) {
    Found |= isa<LoadInst>(By)    ? ModRefInfo::Ref
             : isa<StoreInst>(By) ? ModRefInfo::Mod
                                  : ModRefInfo::ModRef;
  }
}

void ParameterEffects::visitCall(const CallBase &Call, const Use &U) {
  const Function *Callee = Call.getCalledFunction();
  const LibraryFunction *Known = findLibraryFunction(Call);
  if (Call.getType()->isPointerTy())
    Pointers.insert(&Call);
  if (Call.isLifetimeStartOrEnd() || !Call.isArgOperand(&U) || !U->getType()->isPointerTy())
    return;
  if (isa<MemIntrinsic>(Call))
    Found |= U.getOperandNo() == 0 ? ModRefInfo::Mod : ModRefInfo::Ref;
  else if (Callee && !Callee->isDeclaration() && U.getOperandNo() < Callee->arg_size())
    Pointers.insert(Callee->getArg(U.getOperandNo()));
  else if (Call.onlyReadsMemory() || (Known && Known->K == LibraryFunction::Observe))
    Found |= ModRefInfo::Ref;
  else
    Found = ModRefInfo::ModRef;
}

static ModRefInfo statedEffectsOn(const Argument &Parameter, const Effects &Stated) {
  if (Parameter.getArgNo() >= Stated.Operands.size())
    return ModRefInfo::NoModRef;
  const Effects::Operand &Done = Stated.Operands[Parameter.getArgNo()];
  return (Done.Reads ? ModRefInfo::Ref : ModRefInfo::NoModRef) |
         (Done.Writes ? ModRefInfo::Mod : ModRefInfo::NoModRef);
}

/// A variable that the function or its callees assign to by name, or null.
static const GlobalVariable *findWrittenGlobal(const Function &F) {
  SmallSetVector<const Function *, 8> Reached;
  Reached.insert(&F);
  for (size_t Next = 0; Next < Reached.size(); Next++)
    for (const Instruction &I : instructions(*Reached[Next])) {
      if (const auto *Call = dyn_cast<CallBase>(&I); Call && Call->getCalledFunction())
        Reached.insert(Call->getCalledFunction());
      if (const auto *Store = dyn_cast<StoreInst>(&I))
        if (const auto *Global =
                dyn_cast<GlobalVariable>(getUnderlyingObject(Store->getPointerOperand())))
          return Global;
    }
  return nullptr;
}

static constexpr const char *Cure =
    "make one request for each direction: without enzyme_width, or with jvp, vjp or hvp";

/// Refuses a function that changes what it reads, and stops the program where a call makes it so.
static Error checkRepeatable(IRBuilderBase &B, const FunctionFacts &Facts,
                             ArrayRef<Value *> Arguments, const Target &Machine) {
  const Function &Primal = *Facts.F;
  std::optional<Effects> Stated = Facts.Rule->effectsOf(*Facts.Call);
  std::string Cause =
      "at a width the rule for " + inQuotes(Primal) + " runs once for each lane, but ";
  if (Primal.getReturnType()->isPointerTy())
    return refuse(Cause + "each run might return another pointer", Cure);
  if (Stated && Stated->Collective)
    return refuse(Cause + "the function communicates", Cure);
  if (const GlobalVariable *Global = Stated ? nullptr : findWrittenGlobal(Primal))
    return refuse(Cause + "the function changes " + inQuotes(*Global), Cure);
  Values Inputs, Outputs;
  for (const Argument &Parameter : Primal.args()) {
    Value *Given = Arguments.front();
    Arguments = Arguments.drop_front(leavesOf(Parameter.getType()).size());
    if (!Parameter.getType()->isPointerTy())
      continue;
    ModRefInfo Done =
        Stated ? statedEffectsOn(Parameter, *Stated) : ParameterEffects(Parameter).result();
    if (isModAndRefSet(Done))
      return refuse(Cause + "the function may change memory that it also reads", Cure);
    if (isModOrRefSet(Done))
      (isModSet(Done) ? Outputs : Inputs).push_back(Given);
  }
  for (Value *Output : Outputs)
    for (Value *Input : Inputs)
      Machine.failIf(B, B.CreateAnd(B.CreateICmpEQ(Output, Input), B.CreateIsNotNull(Output)),
                     "kinase: " + Cause + "its output is also its input\n  cure: " + Cure + "\n");
  return Error::success();
}

/// The frame of the wide derivative is an array of the lanes' frames.
static Value *slotOfLane(IRBuilderBase &B, Value *Frames, unsigned Width) {
  return B.CreateGEP(B.getPtrTy(), Frames, createLaneNumber(B, Width));
}

static Bundle callInEachLane(IRBuilderBase &B, Function &F, const Signature &Own,
                             const Bundle &Given, unsigned Width) {
  return Own.results(B, markPerLane(B.CreateCall(&F, Own.flattenArguments(Given)), Width));
}

static Error repeatFirst(const DerivativeKey &Key, Function &F, Function &Single, bool HasFrame,
                         const Target &Machine) {
  IRBuilder<> B(BasicBlock::Create(F.getContext(), "", &F));
  Signature Own = firstSignature(Key);
  Bundle Given = Own.arguments(F);
  if (Error E = checkRepeatable(B, *Key.Facts, Given.Primals, Machine)) {
    B.CreateUnreachable();
    return E;
  }
  Value *Frames = nullptr, *Slot = nullptr;
  if (HasFrame) {
    Frames =
        Machine.allocate(B, Given.Arena, B.getInt64(sizeof(uint64_t) * Key.Width), B.getInt64(8));
    Slot = slotOfLane(B, Frames, Key.Width);
  }
  if (Given.Frame) {
    B.CreateStore(Constant::getNullValue(B.getPtrTy()), Slot);
    B.CreateStore(Frames, std::exchange(Given.Frame, Slot));
  }
  Bundle Results = callInEachLane(B, Single, Own, Given, Key.Width);
  if (Results.Frame)
    B.CreateStore(std::exchange(Results.Frame, Frames), Slot);
  for (Value *&Primal : Results.Primals)
    Primal = Primal ? createFirstLane(B, Primal) : nullptr;
  Own.createReturn(B, Results);
  return Error::success();
}

Error repeatRule(const Emission &E) {
  const DerivativeKey &Key = E.Key;
  const Derivative &D = E.Functions;
  DerivativeKey SingleKey = Key;
  SingleKey.Width = 1;
  Derivative Single = E.Provider.derivativeOf(SingleKey);
  if (D.Second) {
    IRBuilder<> B(BasicBlock::Create(D.Second->getContext(), "", D.Second));
    Signature Own(Key, Signature::ReverseHalf);
    Bundle Given = Own.arguments(*D.Second);
    Given.Frame = B.CreateLoad(B.getPtrTy(), slotOfLane(B, Given.Frame, Key.Width));
    Own.createReturn(B, callInEachLane(B, *Single.Second, Own, Given, Key.Width));
  }
  return repeatFirst(Key, *D.First, *Single.First, D.Second != nullptr, E.Machine);
}

} // namespace kinase
