#include "Reverse/Split/Sweeps.h"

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

static Function &createSweepingAdjoint(const SplitSignature &Split, const SplitGradient &Gradient,
                                       const Instruction &Request, const Target &Machine) {
  DerivativeKey Key = {Gradient.Program.Root, Mode::Reverse};
  IRBuilder<> B(Request.getContext());
  TapeUserBuilder Adjoint(Split, Mode::Reverse, B);
  auto Field = [&](size_t Index) {
    return B.CreateLoad(B.getPtrTy(), field(B, Adjoint.record(), Index));
  };
  auto FailIf = [&](Value *Condition, const Twine &Cause, const Twine &Cure) {
    Machine.failIf(B, Condition, runTimeMessage({&Request, Cause.str(), Cure.str()}));
  };
  Bundle Given = Adjoint.arguments().front(), Results;
  for (auto [Index, Ty] : enumerate(Split.Parameters))
    if (Ty->isPointerTy() && Split.Active[Index])
      FailIf(B.CreateICmpNE(shadowOrNull(B, Given, Index), Field(FirstShadowField + Index)),
             "the augmented primal and the adjoint of " + inQuotes(Split.Primal) +
                 " are given different shadows",
             "pass the same shadows to both, as this function needs them while it runs");
  if (!canSweepAgain(Gradient.Program, Machine))
    FailIf(Adjoint.isKept(), "the tape of " + inQuotes(Split.Primal) + " can be reversed only once",
           "remove enzyme_nofree, and record the function again for each adjoint");
  Value *Arena = Field(ArenaField);
  Gradient.Globals.emitReset(B, Machine);
  Results.Floats.resize(Split.Parameters.size());
  if (Function *Sweep = Gradient.Functions.Second) {
    Signature Own(Key, Signature::Adjoint);
    Given.Frame = Field(FrameField);
    Value *Copy = Machine.isGpu() ? nullptr : Machine.saveArena(B, Arena, Adjoint.isKept());
    Results = Own.results(B, B.CreateCall(Sweep, Own.flattenArguments(Given)));
    if (Copy)
      Machine.restoreArena(B, Arena, Copy);
  }
  if (Key.Facts->HandsOver)
    HandoverEmitter(B, Machine, Arena).finish(/*MayKeep=*/false);
  Function &F = Adjoint.finish(B, Results);
  B.SetInsertPoint(
      SplitBlockAndInsertIfElse(Adjoint.isKept(), std::prev(B.GetInsertPoint()), false));
  Machine.closeArena(B, Arena);
  B.CreateFree(Arena);
  return F;
}

Function &createSweepingPrimal(const SplitSignature &Split, const SplitGradient &Gradient,
                               const Instruction &Request, const Target &Machine) {
  DerivativeKey Key = {Gradient.Program.Root, Mode::Reverse};
  Constant *Descriptor =
      createDescriptor(Split, &createSweepingAdjoint(Split, Gradient, Request, Machine), nullptr);
  AugmentedPrimalBuilder Augmented(Split);
  IRBuilder<> &In = Augmented.builder();
  Bundle Given = Augmented.arguments();
  Given.Arena =
      Machine.openArena(In, createHeapBlock(In, In.getInt64(Machine.arenaBytes()), Machine));
  Given.Frame = Key.Facts->Catchable ? createLocal(In, In.getPtrTy()) : nullptr;
  Gradient.Globals.emitReset(In, Machine);
  Machine.protectShadows(In, Given);
  Signature Own = firstSignature(Key);
  Bundle Results =
      Own.results(In, In.CreateCall(Gradient.Functions.First, Own.flattenArguments(Given)));
  if (Key.Facts->HandsOver)
    HandoverEmitter(In, Machine, Given.Arena).turn();
  Values Fields = {Descriptor, Given.Arena,
                   Given.Frame ? In.CreateLoad(In.getPtrTy(), Given.Frame) : Results.Frame};
  for (auto [Index, Ty] : enumerate(Split.Parameters))
    Fields.push_back(Ty->isPointerTy() ? shadowOrNull(In, Given, Index) : nullptr);
  Value *Record = createHeapBlock(In, In.getInt64(Fields.size() * TapeWord), Machine);
  for (auto [Index, V] : enumerate(Fields))
    if (V)
      In.CreateStore(V, field(In, Record, Index));
  In.CreateAlignedStore(Record, Augmented.place(), Align(1));
  return Augmented.finish(Results, [&](IRBuilderBase &Exit) {
    Machine.closeArena(Exit, Given.Arena);
    Exit.CreateFree(Given.Arena);
  });
}

} // namespace kinase
