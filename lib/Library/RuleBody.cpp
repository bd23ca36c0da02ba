#include "Library/RuleBody.h"

#include "Core/Intrinsics.h"
#include "Target/Target.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

RuleBody::RuleBody(const Emission &E, bool IsSecond)
    : Facts(*E.Key.Facts), B(Facts.F->getContext()), E(E),
      Own(IsSecond ? Signature(E.Key, Signature::Adjoint) : firstSignature(E.Key)),
      IsSecond(IsSecond) {
  Function &F = IsSecond ? *E.Functions.Second : *E.Functions.First;
  auto NewBlock = [&] { return BasicBlock::Create(F.getContext(), "", &F); };
  Given = Own.arguments(F);
  B.SetInsertPoint(NewBlock());
  if (!IsSecond && Given.Frame)
    B.CreateStore(Constant::getNullValue(B.getPtrTy()), Given.Frame);
  Arguments = Given.Primals;
  for (auto [Argument, About] : zip(Arguments, Facts.Operands))
    if (About.MayBeNull && !IsSecond)
      Argument = E.Machine.spareIf(B, About.Unneeded ? B.getTrue() : B.CreateIsNull(Argument),
                                   Argument, /*Written=*/true);
  if (!IsSecond || !Facts.Catchable)
    return;
  BasicBlock *Threw = NewBlock(), *Ran = NewBlock();
  B.CreateCondBr(B.CreateIsNull(Given.Frame), Threw, Ran);
  B.SetInsertPoint(Threw);
  finish();
  B.SetInsertPoint(Ran);
}

Value *RuleBody::shadow(unsigned Argument) {
  Value *Shadow = Given.Shadows[Argument], *None = Constant::getNullValue(B.getPtrTy());
  if (!needsTest(Facts.Parameters[Argument].Pointer))
    return Shadow ? Shadow : None;
  return B.CreateSelect(B.CreateICmpEQ(Shadow, Given.Primals[Argument]), None, Shadow);
}

Value *RuleBody::callPrimal() {
  CallInst *Call = B.CreateCall(Facts.F, Arguments);
  Call->setAttributes(Facts.F->getAttributes().removeFnAttributes(B.getContext()));
  return Call->getType()->isVoidTy() ? nullptr : Call;
}

Value *RuleBody::arena() {
  if (!Given.Arena && !Scratch)
    Scratch = E.Machine.openArena(B);
  return Scratch ? Scratch : Given.Arena;
}

Value *RuleBody::frame(uint64_t Bytes) {
  unsigned Width = E.Key.Width;
  Frames = IsSecond ? Given.Frame
                    : E.Machine.allocate(B, arena(), B.getInt64(Bytes * Width), B.getInt64(8));
  return Width == 1 ? Frames
                    : B.CreateGEP(ArrayType::get(B.getInt8Ty(), Bytes), Frames,
                                  createDirectionNumber(B, Width));
}

void RuleBody::finish(Value *Result, ArrayRef<Value *> Floats) {
  Bundle Results;
  Results.Primals = Results.Shadows = {Result};
  SmallVector<Type *> Types(Facts.F->getFunctionType()->params());
  if (!IsSecond)
    Types.assign(Result ? 1 : 0, Facts.F->getReturnType());
  for (auto [Index, Ty] : enumerate(Types))
    Results.Floats.push_back(Index < Floats.size() && Floats[Index] ? Floats[Index]
                                                                    : Constant::getNullValue(Ty));
  finish(Results);
}

void RuleBody::finish(Bundle Results) {
  if (!Results.Frame)
    Results.Frame = Frames ? Frames : Constant::getNullValue(B.getPtrTy());
  if (Scratch)
    E.Machine.closeArena(B, Scratch);
  if (!IsSecond && Given.Frame)
    B.CreateStore(Results.Frame, Given.Frame);
  Own.createReturn(B, Results);
}

} // namespace kinase
