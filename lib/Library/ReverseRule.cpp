#include "Library/RuleBody.h"
#include "Library/RuleSignatures.h"
#include "Library/UserRules.h"
#include "Target/Target.h"
#include "VectorMode/Repeats.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

namespace {
class ReverseRule final : public CallRule {
public:
  ReverseRule(Function &Primal, Function &Forward, Function &Backward)
      : Primal(Primal), Forward(Forward), Backward(Backward),
        Doubled(doublingOf(Primal, this->Forward, false)) {}

  SmallVector<Function *, 2> functions() const override { return {&Forward.F, &Backward.F}; }
  Error verify() const override;
  bool changesValuesInReverse() const override;
  void define(const Emission &E) const override {
    defineForward(E);
    defineBackward(E);
  }

private:
  /// The parameters of the adjoint that come before its tape.
  Types fixedParameters() const;
  Types tapeTypes() const;
  Record tapeAndResult() const;
  bool forwardGivesResult() const { return Forward.returns(tapeAndResult()); }
  Record forwardResult() const;
  Record gradients() const;
  StructType *frameType() const;
  void defineForward(const Emission &E) const;
  void defineBackward(const Emission &E) const;

  Function &Primal;
  UserFunction Forward, Backward;
  Doubling Doubled;
};
} // namespace

Types ReverseRule::fixedParameters() const {
  Types Result = Doubled.of(Primal);
  for (const Leaf &L : leavesOf(Primal.getReturnType()))
    if (L.Ty->isFPOrFPVectorTy())
      Result.push_back(L.Ty);
  return Result;
}

Types ReverseRule::tapeTypes() const {
  Types Result;
  for (size_t Index = fixedParameters().size(); Index < Backward.parameters().size(); Index++) {
    Type *InMemory = Backward.typeInMemoryOf(Index);
    Result.push_back(InMemory ? InMemory : Backward.parameters()[Index]);
  }
  return Result;
}

Record ReverseRule::tapeAndResult() const {
  Types Members = tapeTypes();
  Type *Result = Primal.getReturnType();
  Members.append(1 + Result->isPointerTy(), Result);
  return recordOf(Primal, Members);
}

Record ReverseRule::forwardResult() const {
  return forwardGivesResult() ? tapeAndResult() : recordOf(Primal, tapeTypes());
}

Record ReverseRule::gradients() const {
  Types Floats(make_filter_range(Primal.getFunctionType()->params(),
                                 [](Type *Ty) { return Ty->isFPOrFPVectorTy(); }));
  return recordOf(Primal, Floats);
}

Error ReverseRule::verify() const {
  if (Error E = verifyPrimal(Primal))
    return E;
  if (ArrayRef(Doubled.of(Primal)) != Forward.parameters())
    return wrongSignature(Primal, Forward.F, "parameters",
                          "let it take each pointer and integer twice: " +
                              describe(Doubled.of(Primal)));
  Types Fixed = fixedParameters();
  if (ArrayRef(Fixed) != Backward.parameters().take_front(Fixed.size()))
    return wrongSignature(
        Primal, Backward.F, "parameters",
        "let it take those of the augmented primal, and a seed for a floating result: " +
            describe(Fixed) + "; then the tape, if there is one");
  if (!Forward.returns(forwardResult()))
    return wrongSignature(Primal, Forward.F, "result",
                          "return the tape that the adjoint takes, if any, and then the result");
  if (!Backward.returns(gradients()))
    return wrongSignature(
        Primal, Backward.F, "result",
        "return one gradient for each floating parameter, in a struct if there are several");
  return Error::success();
}

bool ReverseRule::changesValuesInReverse() const {
  unsigned Position = Backward.F.hasStructRetAttr();
  for (Type *Ty : Primal.getFunctionType()->params()) {
    if (Ty->isPointerTy() && mayChange(*Backward.F.getArg(Position)))
      return true;
    Position += 1 + Doubled.applies(Ty);
  }
  return false;
}

/// The frame holds the arguments of the user's augmented primal, and then its result.
StructType *ReverseRule::frameType() const {
  Types Members = Doubled.of(Primal);
  if (!Forward.resultType()->isVoidTy())
    Members.push_back(Forward.resultType());
  return StructType::get(Primal.getContext(), Members);
}

void ReverseRule::defineForward(const Emission &E) const {
  RuleBody Body = RuleBody::first(E);
  IRBuilder<> &B = Body.B;
  const DataLayout &DL = Primal.getDataLayout();
  Bundle Given = Body.Given, Results;
  Values Arguments = Doubled.of(Given);
  size_t Tapes = tapeTypes().size();
  bool HasResult = !Primal.getReturnType()->isVoidTy();
  if (HasResult && !forwardGivesResult()) {
    CallInst *Call = B.CreateCall(&Primal, Given.Primals);
    Call->setAttributes(Primal.getAttributes().removeFnAttributes(B.getContext()));
    Results.Primals = Results.Shadows = unpack(B, Call);
  }
  Value *Returned = Forward.call(B, Arguments);
  if (Record R = forwardResult(); HasResult && forwardGivesResult()) {
    Results.Primals = R.load(B, Returned, Tapes);
    Results.Shadows = R.load(B, Returned, R.count() - 1);
  }
  StructType *Frame = frameType();
  Results.Frame = E.Machine.allocate(B, Given.Arena, B.getInt64(DL.getTypeAllocSize(Frame)),
                                     B.getInt64(DL.getABITypeAlign(Frame).value()));
  for (auto [Index, V] : enumerate(Arguments))
    B.CreateStore(V, B.CreateStructGEP(Frame, Results.Frame, Index));
  if (Tapes)
    B.CreateMemCpy(B.CreateStructGEP(Frame, Results.Frame, Arguments.size()), Align(1), Returned,
                   Align(1), DL.getTypeStoreSize(Forward.resultType()));
  Body.finish(Results);
}

void ReverseRule::defineBackward(const Emission &E) const {
  RuleBody Body = RuleBody::second(E);
  IRBuilder<> &B = Body.B;
  const Bundle &Given = Body.Given;
  StructType *Frame = frameType();
  Values Arguments;
  auto Load = [&](Type *Ty) {
    return B.CreateLoad(Ty, B.CreateStructGEP(Frame, Given.Frame, Arguments.size()));
  };
  for (auto [Ty, Carried] : zip(Primal.getFunctionType()->params(), Body.Facts.Parameters)) {
    Arguments.push_back(Load(Ty));
    // An outer derivative has to see that a constant pointer is its own shadow.
    if (Doubled.applies(Ty))
      Arguments.push_back(Ty->isPointerTy() && !Carried.hasPointer() ? Arguments.back() : Load(Ty));
  }
  size_t TapeField = Arguments.size();
  for (auto [L, Seed] : zip(leavesOf(Primal.getReturnType()), Given.Floats))
    if (L.Ty->isFPOrFPVectorTy())
      Arguments.push_back(Seed ? Seed : Constant::getNullValue(L.Ty));
  Record Recorded = forwardResult();
  for (size_t Tape : seq(tapeTypes().size())) {
    Value *Start = B.CreateStructGEP(Frame, Given.Frame, TapeField);
    Arguments.push_back(Backward.typeInMemoryOf(Arguments.size())
                            ? Recorded.addressOf(B, Start, Tape)
                            : Recorded.load(B, Start, Tape).front());
  }
  Value *Returned = Backward.call(B, Arguments);
  size_t Next = 0;
  Values Gradients;
  for (Type *Ty : Primal.getFunctionType()->params())
    Gradients.push_back(Ty->isFPOrFPVectorTy() ? gradients().load(B, Returned, Next++).front()
                                               : nullptr);
  Body.finish(nullptr, Gradients);
}

std::unique_ptr<CallRule> createReverseRule(Function &Primal, Function &Forward,
                                            Function &Backward) {
  return std::make_unique<ReverseRule>(Primal, Forward, Backward);
}

} // namespace kinase
