#include "VectorMode/Repeats.h"

#include "Core/CallRule.h"
#include "Core/Intrinsics.h"
#include "Rules/LibraryFunctions.h"
#include "Support/Calls.h"
#include "Support/Diagnostics.h"
#include "Target/Target.h"
#include "VectorMode/Rehearsal.h"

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

  Worklist<const Value *> Pointers;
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
  for (const Value *Pointer : Pointers)
    for (const Use &U : Pointer->uses())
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

bool mayChange(const Argument &Parameter) { return isModSet(ParameterEffects(Parameter).result()); }

/// A variable that the function or its callees assign to by name, or null.
static const GlobalVariable *findWrittenGlobal(Function &F) {
  for (Function *Reached : calleesFrom(F, [](CallBase &) { return true; }))
    for (const Instruction &I : instructions(*Reached))
      if (const auto *Global = isa<StoreInst>(I)
                                   ? dyn_cast<GlobalVariable>(getUnderlyingObject(I.getOperand(1)))
                                   : nullptr)
        return Global;
  return nullptr;
}

namespace {
class Repeater {
public:
  explicit Repeater(const Emission &E);
  Error plan();
  void defineFirst() const;
  void defineSecond() const;

private:
  std::string cause(const Twine &But) const {
    return ("at a width the rule for " + inQuotes(*Facts.F) + " runs once for each lane, but " +
            But)
        .str();
  }
  std::string stopping(const Twine &But) const {
    return runTimeMessage({Facts.Call, cause(But), Cure});
  }
  Value *slot(IRBuilderBase &B, Value *Frames) const;
  Value *slotOfJournal(IRBuilderBase &B, Value *Frames) const;
  Bundle callInEachDirection(IRBuilderBase &B, Function &F, const Signature &Own,
                             const Bundle &Given, Value *Journal) const;

  static constexpr const char *Cure =
      "make one request for each direction: without enzyme_width, or with jvp, vjp or hvp";

  const Emission &E;
  const FunctionFacts &Facts;
  Derivative Single;
  /// The pointer parameters that the function only reads, and those that it writes.
  SmallVector<unsigned> Inputs, Outputs;
  Function *Rehearsal = nullptr;
};
} // namespace

Repeater::Repeater(const Emission &E) : E(E), Facts(*E.Key.Facts) {
  DerivativeKey SingleKey = E.Key;
  SingleKey.Width = 1;
  Single = E.Provider.derivativeOf(SingleKey);
}

/// A function that changes what it reads is rehearsed, or else refused.
Error Repeater::plan() {
  if (Facts.F->getReturnType()->isPointerTy())
    return refuse(cause("each run might return another pointer"), Cure);
  if (Facts.Rule->effectsOf(*Facts.Call))
    return refuse(cause("the function communicates"), Cure);
  bool Updates = false, Overlaps = false;
  for (const Argument &Parameter : Facts.F->args()) {
    ModRefInfo Done = Parameter.getType()->isPointerTy() ? ParameterEffects(Parameter).result()
                                                         : ModRefInfo::NoModRef;
    Updates |= isModAndRefSet(Done);
    if (isModOrRefSet(Done))
      (isModSet(Done) ? Outputs : Inputs).push_back(Parameter.getArgNo());
  }
  auto ObjectOf = [&](unsigned Index) {
    return getUnderlyingObject(Facts.Call->getArgOperand(Index));
  };
  for (unsigned Output : Outputs)
    Overlaps |= is_contained(map_range(Inputs, ObjectOf), ObjectOf(Output));
  const GlobalVariable *Global = findWrittenGlobal(*Facts.F);
  if ((Updates || Overlaps || Global) && !Facts.Catchable && !E.Machine.isGpu())
    Rehearsal = createRehearsal(*Facts.F, *Facts.Registered, E.Key.M,
                                stopping("the function frees memory of its caller's"));
  if (Rehearsal || !(Updates || Global))
    return Error::success();
  return refuse(cause(Global ? "the function changes " + inQuotes(*Global)
                             : "the function may change memory that it also reads") +
                    ", in a way that can't be undone",
                Twine("define it and its callees in this source file, or ") + Cure);
}

/// The frame of the wide derivative is an array of the directions' frames, and then the journal.
Value *Repeater::slot(IRBuilderBase &B, Value *Frames) const {
  return B.CreateGEP(B.getPtrTy(), Frames, createDirectionNumber(B, E.Key.Width));
}

Value *Repeater::slotOfJournal(IRBuilderBase &B, Value *Frames) const {
  return B.CreateConstGEP1_64(B.getPtrTy(), Frames, E.Key.Width);
}

Bundle Repeater::callInEachDirection(IRBuilderBase &B, Function &F, const Signature &Own,
                                     const Bundle &Given, Value *Journal) const {
  Values Arguments = Own.flattenArguments(Given);
  Arguments.append(Journal != nullptr, Journal);
  return Own.results(
      B,
      markPerDirection(B.CreateCall(Journal ? &createRewinding(F) : &F, Arguments), E.Key.Width));
}

void Repeater::defineFirst() const {
  Function &F = *E.Functions.First;
  IRBuilder<> B(BasicBlock::Create(F.getContext(), "", &F));
  Signature Own = firstSignature(E.Key);
  Bundle Given = Own.arguments(F);
  Value *Scratch = Rehearsal && !Given.Arena ? E.Machine.openArena(B) : nullptr;
  Value *Journal =
      Rehearsal ? rehearse(B, *Rehearsal, Given.Primals, Scratch ? Scratch : Given.Arena) : nullptr;
  for (unsigned Output : Rehearsal ? ArrayRef<unsigned>() : Outputs)
    for (unsigned Input : Inputs)
      E.Machine.failIf(B,
                       B.CreateAnd(B.CreateICmpEQ(Given.Primals[Output], Given.Primals[Input]),
                                   B.CreateIsNotNull(Given.Primals[Output])),
                       stopping("its output is also its input"));
  Value *Frames = nullptr, *Slot = nullptr;
  if (Single.Second) {
    Frames = E.Machine.allocate(B, Given.Arena, B.getInt64(sizeof(uint64_t) * (E.Key.Width + 1)),
                                B.getInt64(8));
    Slot = slot(B, Frames);
    if (Journal)
      B.CreateStore(Journal, slotOfJournal(B, Frames));
  }
  if (Given.Frame) {
    B.CreateStore(Constant::getNullValue(B.getPtrTy()), Slot);
    B.CreateStore(Frames, std::exchange(Given.Frame, Slot));
  }
  Bundle Results = callInEachDirection(B, *Single.First, Own, Given, Journal);
  if (Scratch)
    E.Machine.closeArena(B, Scratch);
  if (Results.Frame)
    B.CreateStore(std::exchange(Results.Frame, Frames), Slot);
  for (Value *&Primal : Results.Primals)
    Primal = Primal ? createFirstDirection(B, Primal) : nullptr;
  Own.createReturn(B, Results);
}

/// An adjoint may undo what its augmented primal has done.
void Repeater::defineSecond() const {
  Function &F = *E.Functions.Second;
  IRBuilder<> B(BasicBlock::Create(F.getContext(), "", &F));
  Signature Own(E.Key, Signature::Adjoint);
  Bundle Given = Own.arguments(F);
  Value *Journal = nullptr;
  if (Rehearsal && Facts.Rule->changesValuesInReverse()) {
    Journal = B.CreateLoad(B.getPtrTy(), slotOfJournal(B, Given.Frame));
    refreshJournal(B, Journal);
  }
  Given.Frame = B.CreateLoad(B.getPtrTy(), slot(B, Given.Frame));
  Own.createReturn(B, callInEachDirection(B, *Single.Second, Own, Given, Journal));
}

Error repeatRule(const Emission &E) {
  Repeater Repeats(E);
  if (Error Wrong = Repeats.plan())
    return Wrong;
  Repeats.defineFirst();
  if (E.Functions.Second)
    Repeats.defineSecond();
  return Error::success();
}

} // namespace kinase
