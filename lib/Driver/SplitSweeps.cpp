#include "Driver/SplitSweeps.h"

#include "Driver/Derivatives.h"
#include "Driver/SplitTape.h"
#include "Rules/IROperations.h"
#include "Shadow/Handover.h"
#include "Support/Functions.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace kinase {

/// The record of a forward sweep. The shadows that it was given follow it.
enum SweepField : uint8_t { DescriptorField, ArenaField, FrameField, FirstShadowField };

static Value *field(IRBuilderBase &B, Value *Record, size_t Index) {
  return B.CreatePtrAdd(Record, B.getInt64(Index * TapeWord));
}

static Value *shadowOrNull(IRBuilderBase &B, const Bundle &Given, size_t Index) {
  Value *Shadow = Given.Shadows[Index];
  return B.CreateSelect(B.CreateICmpEQ(Shadow, Given.Primals[Index]),
                        Constant::getNullValue(Shadow->getType()), Shadow);
}

/// Whether the program's function may free memory, for all that is seen of it.
static bool mayFree(const Function &F, SmallPtrSetImpl<const Function *> &Seen) {
  if (F.isIntrinsic() || findScalarRule(F.getName()) || !Seen.insert(&F).second)
    return false;
  if (const LibraryFunction *Known = findLibraryFunction(F))
    return Known->K != LibraryFunction::Observe;
  return F.isDeclaration() || any_of(instructions(F), [&](const Instruction &I) {
           const auto *Call = dyn_cast<CallBase>(&I);
           return Call && (!Call->getCalledFunction() || mayFree(*Call->getCalledFunction(), Seen));
         });
}

/// The reverse sweep leaves gradients in the shadows of the function's own memory. To run again it
/// needs those as they were, which can be arranged where they are in the arena.
static bool canSweepAgain(const ProgramFacts &Program, const Target &Machine) {
  auto IsBeyondRepair = [&](const auto &Entry) {
    Placement Place = Entry.second.Place;
    return Place == Placement::Beside || (Place != Placement::None && Machine.isGpu());
  };
  return none_of(Program.Facts, [&](const FunctionFacts &Facts) {
    SmallPtrSet<const Function *, 8> Seen;
    auto Rules = Facts.Rule ? Facts.Rule->functions() : SmallVector<Function *, 2>();
    return (!Rules.empty() && mayFree(*Rules.back(), Seen)) || any_of(Facts.Values, IsBeyondRepair);
  });
}

static Function &createSweepingHalf(const Request &R, const DerivativeKey &Key,
                                    const ProgramFacts &Program, Derivatives &Maker,
                                    const SplitContext &C) {
  IRBuilder<> B(R.Target->getContext());
  SecondHalf Half(R, Mode::Reverse, B);
  auto Field = [&](size_t Index) {
    return B.CreateLoad(B.getPtrTy(), field(B, Half.record(), Index));
  };
  auto FailIf = [&](Value *Condition, const Twine &Cause, const Twine &Cure) {
    C.Machine.failIf(B, Condition, runTimeMessage({R.Call, Cause.str(), Cure.str()}));
  };
  Bundle Given = Half.arguments().front(), Results;
  for (auto [Index, P] : enumerate(R.Parameters))
    if (P.Ty->isPointerTy() && P.K != Request::Parameter::Constant)
      FailIf(B.CreateICmpNE(shadowOrNull(B, Given, Index), Field(FirstShadowField + Index)),
             "the halves of " + inQuotes(*R.Target) + " are given different shadows",
             "pass the same shadows to both, as this function needs them while it runs");
  if (!canSweepAgain(Program, C.Machine))
    FailIf(Half.isKept(), "the tape of " + inQuotes(*R.Target) + " can be reversed only once",
           "remove enzyme_nofree, and record the function again for each reverse half");
  Value *Arena = Field(ArenaField);
  Maker.resetGlobals(B);
  Results.Floats.resize(R.Parameters.size());
  if (Function *Sweep = Maker.derivativeOf(Key).Second) {
    Signature Own(Key, Signature::Adjoint);
    Given.Frame = Field(FrameField);
    Value *Copy = C.Machine.isGpu() ? nullptr : C.Machine.saveArena(B, Arena, Half.isKept());
    Results = Own.results(B, B.CreateCall(Sweep, Own.flattenArguments(Given)));
    if (Copy)
      C.Machine.restoreArena(B, Arena, Copy);
  }
  if (Key.Facts->HandsOver)
    HandoverEmitter(B, C.Machine, Arena).finish(/*MayKeep=*/false);
  Function &F = Half.finish(B, Results);
  B.SetInsertPoint(SplitBlockAndInsertIfElse(Half.isKept(), std::prev(B.GetInsertPoint()), false));
  C.Machine.closeArena(B, Arena);
  B.CreateFree(Arena);
  return F;
}

Error replaceByForwardSweep(const Request &R, const Config &Q, const ProgramFacts &Program,
                            const SplitContext &C) {
  for (const Config::Parameter &P : Q.Parameters)
    if (is_contained(Program.Globals, P.Global))
      return refuse(inQuotes(*P.Global) + " is an argument of this first half, and " +
                        inQuotes(*R.Target) + " also uses it by name",
                    "use it through the parameter only");
  DerivativeKey Key = {Program.Root, Mode::Reverse};
  Derivatives Maker(C.Machine, C.Analyses, R.Width);
  for (GlobalVariable *Global : Program.Globals)
    Maker.shadowOf(*Global);
  Expected<Derivative> Sweeps = Maker.make(Key);
  if (!Sweeps)
    return Sweeps.takeError();
  Constant *Descriptor =
      createDescriptor(R, &createSweepingHalf(R, Key, Program, Maker, C), nullptr);

  FirstHalf Half(R);
  IRBuilder<> &In = Half.builder();
  Bundle Given = Half.arguments();
  Given.Arena =
      C.Machine.openArena(In, createHeapBlock(In, In.getInt64(C.Machine.arenaBytes()), C.Machine));
  Given.Frame = Key.Facts->Catchable ? createLocal(In, In.getPtrTy()) : nullptr;
  Maker.resetGlobals(In);
  Maker.protectShadows(In, Given);
  Signature Own = firstSignature(Key);
  Bundle Results = Own.results(In, In.CreateCall(Sweeps->First, Own.flattenArguments(Given)));
  if (Key.Facts->HandsOver)
    HandoverEmitter(In, C.Machine, Given.Arena).turn();
  Values Fields = {Descriptor, Given.Arena,
                   Given.Frame ? In.CreateLoad(In.getPtrTy(), Given.Frame) : Results.Frame};
  for (auto [Index, P] : enumerate(R.Parameters))
    Fields.push_back(P.Ty->isPointerTy() ? shadowOrNull(In, Given, Index) : nullptr);
  Value *Record = createHeapBlock(In, In.getInt64(Fields.size() * TapeWord), C.Machine);
  for (auto [Index, V] : enumerate(Fields))
    if (V)
      In.CreateStore(V, field(In, Record, Index));
  In.CreateAlignedStore(Record, Half.place(), Align(1));
  Half.finish(Results, [&](IRBuilderBase &Exit) {
    C.Machine.closeArena(Exit, Given.Arena);
    Exit.CreateFree(Given.Arena);
  });
  Half.replaceRequest();
  return Error::success();
}

} // namespace kinase
