#include "Shortcuts/Trial.h"

#include "Shortcuts/TrialLog.h"
#include "Support/Calls.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include <cmath>

using namespace llvm;

namespace kinase::shortcuts {

namespace {
class TrialMaker {
public:
  TrialMaker(const Shortcut &S, Speculator &Callees);
  Function &createTrial();

  bool Logs;

private:
  /// What one run of both sides has shown.
  struct Comparison {
    Value *Completed, *Agree;
    Values Exact;
  };

  Function &createSide(const Side &Own, const Twine &Suffix);
  void returnOutcomes(Speculation &Body, const Side &Own, BasicBlock *From) const;
  void openLog();
  Value *closeLog(Value *WantsPatch);
  Comparison compareSides(bool Probing);

  const Shortcut &S;
  Speculator &Callees;
  Function &Source;
  IRBuilder<> B;
  SmallVector<Type *> InputTypes, OutcomeTypes;
  Function *General, *Short;
  Values Inputs;
  Value *Fuel = nullptr, *Log = nullptr;
};
} // namespace

TrialMaker::TrialMaker(const Shortcut &S, Speculator &Callees)
    : S(S), Callees(Callees), Source(*S.Choice->getFunction()), B(Source.getContext()),
      InputTypes(map_range(S.Inputs, [](Value *V) { return V->getType(); })),
      OutcomeTypes(map_range(S.Outcomes, [](const Outcome &O) { return O.Result->getType(); })) {
  General = &createSide(S.General, ".general");
  Short = &createSide(S.Short, ".short");
  Callees.finish();
  Logs = usesLog(*General) || usesLog(*Short);
  if (Logs && !S.Nudged.empty())
    General->addFnAttr(Attribute::NoInline);
}

/// Each outcome, and after it its magnitude.
void TrialMaker::returnOutcomes(Speculation &Body, const Side &Own, BasicBlock *From) const {
  Values Results;
  for (const Outcome &O : S.Outcomes) {
    Value *Old =
        From ? cast<PHINode>(O.Result)->getIncomingValueForBlock(From) : S.valuesOf(O, Own).front();
    if (&Own == &S.General)
      Body.giveUpIfNaN(Old);
    Value *New = Body.copyOf(Old);
    Results.append({New, O.K == Outcome::Close ? emitMagnitude(Body.builder(), New) : New});
  }
  createReturn(Body.builder(), Results);
}

/// It takes the inputs, and whether to nudge.
Function &TrialMaker::createSide(const Side &Own, const Twine &Suffix) {
  SmallVector<Type *> Parameters = InputTypes, Results;
  Parameters.push_back(B.getInt1Ty());
  for (Type *Ty : OutcomeTypes)
    Results.append(2, Ty);
  Function &F = createSpeculative(Source, packedType(B.getContext(), Results), Parameters, Suffix);
  Speculation Body(Callees, F);
  Body.nudgeLoads(S.Nudged, F.getArg(S.Inputs.size()));
  for (auto [Old, New] : zip(S.Inputs, F.args()))
    Body.bind(Old, S.Nudged.contains(Old) ? Body.nudge(&New) : &New);
  for (const Outcome &O : S.Outcomes)
    if (O.Sum)
      Body.bind(O.Sum, Constant::getNullValue(O.Sum->getType()));
  bool IsGeneral = &Own == &S.General;
  // A local that brings something from the last iteration is no scratch, and then spoils the
  // result.
  if (IsGeneral && Callees.Known.loopsOf(Source)[S.Choice->getParent()])
    for (AllocaInst *Local : S.Scratch)
      Body.erase(Body.copyOf(Local), *Local->getAllocationSize(Source.getDataLayout()));
  for (Instruction *I : S.Prelude)
    if (IsGeneral || S.Shared.contains(I))
      Body.copy(*I, /*ChecksPartials=*/!S.Shared.contains(I));
  if (!S.Join)
    returnOutcomes(Body, Own, nullptr);
  else
    Body.copy({Own.Blocks, S.Choice->getParent(), Own.Entry, S.Join, S.Output, IsGeneral,
               [&](BasicBlock &From) { returnOutcomes(Body, Own, &From); }});
  return F;
}

static Value *emitAgreement(IRBuilderBase &B, const Outcome &O, Value *General, Value *Short,
                            Value *Magnitude) {
  Type *Ty = General->getType();
  Value *Agree =
      B.CreateCmp(Ty->isFPOrFPVectorTy() ? CmpInst::FCMP_OEQ : CmpInst::ICMP_EQ, General, Short);
  if (O.K == Outcome::Close) {
    int Digits = int(APFloat::semanticsPrecision(Ty->getScalarType()->getFltSemantics()));
    Value *Gap = B.CreateUnaryIntrinsic(Intrinsic::fabs, B.CreateFSub(General, Short));
    Value *Scaled =
        B.CreateFMul(Gap, ConstantFP::get(Ty, std::ldexp(1, KINASE_TRIAL_EQUAL_BITS(Digits))));
    Agree = B.CreateOr(Agree, B.CreateFCmpOLT(Scaled, Magnitude));
  }
  return Ty->isVectorTy() ? B.CreateAndReduce(Agree) : Agree;
}

void TrialMaker::openLog() {
  callRoutine(B, "kinase_trial_open", B.getVoidTy(), {Log, B.CreateStackSave()});
  for (AllocaInst *Local : S.Scratch)
    callRoutine(B, "kinase_trial_ignore", B.getVoidTy(),
                {Log, createLocal(B, ArrayType::get(B.getPtrTy(), KinaseTrialNoteWords)),
                 Inputs[find(S.Inputs, Local) - S.Inputs.begin()],
                 B.getInt64(*Local->getAllocationSize(Source.getDataLayout()))});
}

Value *TrialMaker::closeLog(Value *WantsPatch) {
  return B.CreatePtrToInt(callRoutine(B, "kinase_trial_close", B.getPtrTy(),
                                      {Log, B.CreateZExt(WantsPatch, B.getInt32Ty())}),
                          B.getInt64Ty());
}

/// Leaves the log open.
TrialMaker::Comparison TrialMaker::compareSides(bool Probing) {
  Comparison C = {B.getTrue(), B.getTrue(), {}};
  Values Arguments = Inputs;
  Arguments.append({B.getInt1(Probing), Fuel, Log});
  auto Run = [&](Function *Side) {
    B.CreateStore(B.getInt64(FullFuel), Fuel);
    Values Results = unpack(B, B.CreateCall(Side, Arguments));
    C.Completed = B.CreateAnd(B.CreateIsNotNeg(B.CreateLoad(B.getInt64Ty(), Fuel)), C.Completed);
    return Values(map_range(Results, [&](Value *V) { return B.CreateFreeze(V); }));
  };
  auto Require = [&](Value *Holds) { C.Agree = B.CreateAnd(Holds, C.Agree); };
  if (Logs)
    openLog();
  Values OfGeneral = Run(General);
  if (Logs)
    callRoutine(B, "kinase_trial_turn", B.getVoidTy(), Log);
  Values OfShort = Run(Short);
  for (auto [Index, O] : enumerate(S.Outcomes)) {
    Value *Given = OfGeneral[2 * Index], *Exact = C.Exact.emplace_back(OfShort[2 * Index]);
    if (Logs && Given->getType()->isPointerTy())
      Require(B.CreateIsNotNull(callRoutine(B, "kinase_trial_match", B.getInt32Ty(),
                                            {Log, B.getInt32(Index), Given, Exact})));
    else if (O.K != Outcome::Free)
      Require(emitAgreement(B, O, Given, Exact, OfGeneral[2 * Index + 1]));
  }
  if (Logs)
    Require(B.CreateIsNotNull(callRoutine(B, "kinase_trial_compare", B.getInt32Ty(), Log)));
  return C;
}

/// It returns the members of a ruling.
Function &TrialMaker::createTrial() {
  SmallVector<Type *> Results = {B.getInt1Ty(), B.getInt64Ty()};
  append_range(Results, OutcomeTypes);
  Function &F = *createFunctionLike(
      *General, FunctionType::get(packedType(B.getContext(), Results), InputTypes, false),
      ".trial");
  F.setDoesNotThrow();
  B.SetInsertPoint(BasicBlock::Create(B.getContext(), "", &F));
  Inputs = Values(make_pointer_range(F.args()));
  Fuel = B.CreateAlloca(B.getInt64Ty());
  Log = B.CreateAlloca(ArrayType::get(B.getPtrTy(), KinaseTrialLogWords));

  Value *Accepted = B.getTrue();
  if (!S.Nudged.empty()) {
    // A probe that has left the domain of the sides says nothing.
    Comparison Probe = compareSides(/*Probing=*/true);
    Accepted = B.CreateOr(Probe.Agree, B.CreateNot(Probe.Completed));
    if (Logs)
      closeLog(B.getFalse());
  }
  Comparison C = compareSides(/*Probing=*/false);
  Accepted = B.CreateAnd({C.Completed, C.Agree, Accepted});
  Values Returned = {Accepted, Logs ? closeLog(Accepted) : B.getInt64(0)};
  append_range(Returned, C.Exact);
  createReturn(B, Returned);
  if (Logs)
    F.addFnAttr(Attribute::NoInline);
  return F;
}

/// The declaration that stands for a function of a trial.
static Function &declareTrial(Function &Body) {
  Function &Declaration = *Function::Create(Body.getFunctionType(), GlobalValue::ExternalLinkage,
                                            "kinase.trial", Body.getParent());
  marks::Trial.set(Declaration, Body.getName());
  Declaration.setDoesNotThrow();
  Declaration.setWillReturn();
  return Declaration;
}

Ruling emitTrial(IRBuilderBase &B, const Shortcut &S, ArrayRef<Value *> Inputs,
                 Speculator &Callees) {
  TrialMaker Maker(S, Callees);
  Function &Body = Maker.createTrial(), &Trial = declareTrial(Body);
  if (none_of(S.instructions(), [](Instruction *I) { return I->mayReadOrWriteMemory(); }) &&
      !Maker.Logs)
    Trial.setDoesNotAccessMemory();
  else if (!Maker.Logs)
    Trial.setOnlyReadsMemory();
  Values Results = unpack(B, B.CreateCall(&Trial, Inputs));
  return {Results[0], Maker.Logs ? Results[1] : nullptr, Values(drop_begin(Results, 2)),
          keepsBooks(Body)};
}

void emitPatch(IRBuilderBase &B, Value *Patch, bool Shows, ArrayRef<Value *> Outcomes) {
  auto Call = [&](StringRef Routine, ArrayRef<Value *> Arguments) {
    CallInst *New = callRoutine(B, Routine, B.getVoidTy(), Arguments);
    New->setCalledFunction(&declareTrial(*New->getCalledFunction()));
    return New;
  };
  for (auto [Index, V] : enumerate(Outcomes))
    if (V->getType()->isPointerTy())
      Call("kinase_trial_locate", {Patch, B.getInt32(Index), V});
  if (CallInst *Last = Call("kinase_trial_patch", Patch); Shows)
    marks::Inactive.set(*Last);
}

} // namespace kinase::shortcuts
