#include "Reverse/Split/Calls.h"

#include "Rules/OpenMPRoutines.h"
#include "Support/Calls.h"
#include "Support/Functions.h"
#include "Target/Target.h"

using namespace llvm;

namespace kinase {

Value *recordCall(CallBase &Call, const CallRule &Rule, Value *Log) {
  IRBuilder<> B(&Call);
  Effects Stated = Rule.effectsOf(Call).value_or(Effects());
  Type *Operand = StructType::get(B.getPtrTy(), B.getInt64Ty(), B.getInt64Ty());
  Value *Operands = createLocal(B, ArrayType::get(Operand, Stated.Operands.size()));
  Value *None = Constant::getNullValue(B.getPtrTy());
  SmallVector<CallRule::Extent> Extents = Rule.emitExtents(B, Call);
  for (auto [Index, Does] : enumerate(Stated.Operands)) {
    auto [Start, Bytes] = Extents[Index];
    B.CreateStore(
        pack(B, Operand,
             {Start ? Start : None, Start ? Bytes : B.getInt64(0), B.getInt64(Does.Reads)}),
        B.CreateConstGEP1_64(Operand, Operands, Index));
  }
  AllocaInst *Last = createLocal(B, B.getPtrTy());
  IRBuilder<>(Last->getNextNode()).CreateStore(None, Last);
  Value *Note = callRoutine(
      B, "kinase_log_call", B.getPtrTy(),
      {Log, B.CreateLoad(B.getPtrTy(), Last), Operands, B.getInt64(Stated.Operands.size())});
  B.CreateStore(Note, Last);
  return Note;
}

ReplayedCall::ReplayedCall(CallBase &Call, Value *Note, FunctionFacts &Caller)
    : OnCopies(*Caller[&Call].Callee), Own(OnCopies),
      Stated(OnCopies.Rule->effectsOf(Call).value_or(Effects())) {
  Values Arguments(Call.args());
  Arguments.push_back(Note);
  Own.F = createFunctionLike(*OnCopies.F, typeOfCall(Call.getType(), Arguments), ".replayed");
  Own.Rule = this;
  Own.Parameters.emplace_back();
  IRBuilder<>(BasicBlock::Create(Call.getContext(), "", Own.F)).CreateUnreachable();
  fill(OnCopies.Operands, OperandFacts());

  ValueFacts About = Caller[&Call];
  About.Callee = &Own;
  Caller.Values.erase(&Call);
  Own.Call = OnCopies.Call = &replaceCall(Call, Own.F, Arguments);
  Caller.Values[Own.Call] = std::move(About);
}

void ReplayedCall::defineFirst(const Emission &E, const DerivativeKey &Inner) const {
  Function &F = *E.Functions.First;
  IRBuilder<> B(BasicBlock::Create(F.getContext(), "", &F));
  Signature Outside = firstSignature(E.Key), Inside = firstSignature(Inner);
  Bundle Given = Outside.arguments(F);
  Value *Arena = Given.Arena ? Given.Arena : E.Machine.openArena(B), *Note = Given.Primals.back();
  for (auto [Index, Does] : enumerate(Stated.Operands)) {
    if (!Does.Reads && !Does.Writes)
      continue;
    // A library may write integers that are twice as wide as the rule can tell.
    Value *Room = B.getInt64(Does.mayHoldFloats() ? 1 : 2), *Which = B.getInt64(Index);
    Value *Copy =
        Does.Writes ? callRoutine(B, "kinase_log_output", B.getPtrTy(), {Note, Which, Arena, Room})
                    : callRoutine(B, "kinase_log_input", B.getPtrTy(), {Note, Which});
    if (Value *&Shadow = Given.Shadows[Index])
      Shadow = B.CreateSelect(B.CreateICmpEQ(Shadow, Given.Primals[Index]), Copy, Shadow);
    Given.Primals[Index] = Copy;
  }
  Bundle Results = Inside.results(
      B, B.CreateCall(E.Provider.derivativeOf(Inner).First, Inside.flattenArguments(Given)));
  if (!Given.Arena)
    E.Machine.closeArena(B, Arena);
  Outside.createReturn(B, Results);
}

void ReplayedCall::define(const Emission &E) const {
  DerivativeKey Inner = E.Key;
  Inner.Facts = &OnCopies;
  defineFirst(E, Inner);
  if (!E.Functions.Second)
    return;
  Function &F = *E.Functions.Second;
  IRBuilder<> B(BasicBlock::Create(F.getContext(), "", &F));
  Value *Call =
      B.CreateCall(E.Provider.derivativeOf(Inner).Second, Values(make_pointer_range(F.args())));
  createReturn(B, unpack(B, Call));
}

} // namespace kinase
