#include "Library/Blas/Arguments.h"

#include "Library/Blas/Binding.h"
#include "Library/Blas/Call.h"
#include "Support/Functions.h"

using namespace llvm;

namespace kinase::blas {

Decoder::Decoder(IRBuilderBase &B, Function &Primal, const Routine &R, Convention C)
    : B(B), R(R), C(C), Parameters(C.parametersOf(R)), Real(C.realType(B.getContext())),
      Primal(Primal) {}

Value *Decoder::valueOf(Value *Argument, Type *InMemory) {
  return C.IsFortran ? B.CreateLoad(InMemory, Argument) : Argument;
}

/// To real numbers a conjugate transpose is a transpose, and OpenBLAS's mere conjugate is none.
Value *Decoder::decodeOption(const Parameter &P, Value *Argument) {
  constexpr unsigned LowerCase = 0x20, ConjugateOnly = 114;
  Value *V = valueOf(Argument, B.getInt8Ty());
  auto IsNot = [&](unsigned Code) {
    return B.CreateICmpNE(V, ConstantInt::get(V->getType(), Code));
  };
  if (!C.IsFortran)
    return B.CreateAnd(IsNot(P.Codes[0]), IsNot(ConjugateOnly));
  V = B.CreateOr(V, LowerCase);
  return P.isLetter() ? V : IsNot(P.Letters[0] | LowerCase);
}

void Decoder::describeShapes(ArrayRef<Value *> Arguments) {
  for (auto [P, Argument] : zip(Parameters, Arguments))
    if (P.K == Parameter::Option)
      store(P.Offset, B.CreateZExt(decodeOption(P, Argument), B.getInt8Ty()));
    else if (P.K == Parameter::Integer)
      store(P.Offset, B.CreateSExt(valueOf(Argument, B.getInt32Ty()), B.getInt64Ty()));
    else if (P.K >= Parameter::Array)
      store(P.Offset + offsetof(BlasArray, Value), Argument);
}

void Decoder::run(const Twine &Rule, Value *First, Value *Second) {
  auto *Dimension = find_if(Parameters, [](const Parameter &P) { return P.Name == "n"; });
  Type *Integer = Primal.getArg(Dimension - Parameters.begin())->getType();
  if (Function *F = findRule(*Primal.getParent(), C, Integer, Rule))
    B.CreateCall(F, {First, Second});
}

CallRule::Extent Decoder::extentOf(const Parameter &P, Value *Argument) {
  if (C.isByValue(P))
    return {};
  // An integer of 64 bits serves libraries of either width.
  if (P.K == Parameter::Integer)
    return {at(P.Offset), B.getInt64(sizeof(int64_t))};
  bool IsReal = P.K == Parameter::Scalar || P.K == Parameter::Array;
  Value *Size = B.getInt64(IsReal                     ? Real->getScalarSizeInBits() / 8
                           : P.K == Parameter::Option ? 1
                                                      : sizeof(int32_t));
  if (P.K < Parameter::Array)
    return {Argument, Size};
  return {
      Argument,
      B.CreateMul(B.CreateLoad(B.getInt64Ty(), at(P.Offset + offsetof(BlasArray, Span))), Size)};
}

SmallVector<CallRule::Extent> Decoder::measure(ArrayRef<Value *> Arguments) {
  Call = createLocal(B, ArrayType::get(B.getInt64Ty(), sizeof(BlasCall) / sizeof(int64_t)));
  B.CreateMemSet(Call, B.getInt8(0), sizeof(BlasCall), Align(alignof(BlasCall)));
  describeShapes(Arguments);
  if (R.hasWorkspace())
    run("clear_workspace", Call, Constant::getNullValue(B.getPtrTy()));
  for (StringRef Time : {"_Before", "_After"})
    run(R.Name + Time + "Measure", Call, Constant::getNullValue(B.getPtrTy()));
  SmallVector<CallRule::Extent> Extents(Arguments.size());
  for (auto [P, Argument, Extent] : zip(Parameters, Arguments, Extents))
    Extent = extentOf(P, Argument);
  return Extents;
}

} // namespace kinase::blas
