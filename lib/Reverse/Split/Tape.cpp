// The arguments and the results of an adjoint or a tangent cross in memory, so all such functions
// have one type, and a tape of the wrong function is noticed before anything is read from it.
#include "Reverse/Split/Tape.h"

#include "Analysis/Obstacles.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"
#include "Support/Marks.h"
#include "VectorMode/Calls.h"

#include "llvm/IR/Module.h"
#include "llvm/Support/xxhash.h"
#include "llvm/Transforms/Utils/EscapeEnumerator.h"

using namespace llvm;

namespace kinase {

Value *createHeapBlock(IRBuilderBase &B, Value *Bytes, const Target &Machine) {
  CallInst *Block = B.CreateMalloc(B.getInt64Ty(), B.getInt8Ty(), Bytes, nullptr);
  Block->setDoesNotThrow();
  Machine.failIf(B, B.CreateIsNull(Block),
                 "kinase: out of memory for a tape\n  cure: record fewer steps at a time\n");
  return Block;
}

namespace {
enum DescriptorPart : uint8_t { Null, Fingerprint, AdjointCode, TangentCode };

/// Values that lie one after another in memory, each in a slot of its own.
class Slots {
public:
  Slots(IRBuilderBase &B, Value *Start) : B(B), Start(Start) {}

  uint64_t bytes() const { return Bytes; }
  void put(ArrayRef<Value *> List) {
    for (Value *V : List)
      B.CreateAlignedStore(V, next(V->getType()), Align(TapeWord));
  }
  Values get(ArrayRef<Type *> Types) {
    Values List;
    for (Type *Ty : Types)
      List.push_back(B.CreateAlignedLoad(Ty, next(Ty), Align(TapeWord)));
    return List;
  }

private:
  Value *next(Type *Ty) {
    uint64_t Size = B.GetInsertBlock()->getDataLayout().getTypeAllocSize(Ty);
    return B.CreatePtrAdd(Start, B.getInt64(std::exchange(Bytes, Bytes + alignTo(Size, TapeWord))));
  }

  IRBuilderBase &B;
  Value *Start;
  uint64_t Bytes = 0;
};

/// The types of the floats that cross.
struct Crossing {
  SmallVector<Type *> FloatsIn, FloatsOut;

  Crossing(const SplitSignature &Split, Mode M) {
    for (const Leaf &L : leavesOf(Split.Primal.getReturnType()))
      (M == Mode::Forward ? FloatsOut : FloatsIn).push_back(L.Ty);
    (M == Mode::Forward ? FloatsIn : FloatsOut) = Split.Parameters;
  }
};
} // namespace

static StructType *descriptorType(LLVMContext &Context) {
  Type *Pointer = PointerType::getUnqual(Context);
  return StructType::get(Pointer, Type::getInt64Ty(Context), Pointer, Pointer);
}

/// Takes the record, whether it is kept, and the addresses of the arguments and of the results.
static FunctionType *typeOfTapeUser(LLVMContext &Context) {
  Type *Pointer = PointerType::getUnqual(Context);
  return FunctionType::get(Type::getVoidTy(Context),
                           {Pointer, Type::getInt1Ty(Context), Pointer, Pointer}, false);
}

/// Is the same for requests that may share a tape.
static uint64_t fingerprintOf(const SplitSignature &Split) {
  std::string Text = Split.Primal.getName().str() + ' ' + std::to_string(Split.Width);
  for (bool IsActive : Split.Active)
    Text += IsActive ? 'a' : 'c';
  return xxh3_64bits(Text);
}

AugmentedPrimalBuilder::AugmentedPrimalBuilder(const SplitSignature &Split)
    : Primal(Split.Primal), B(Primal.getContext()) {
  SmallVector<Type *> In = {B.getPtrTy(), B.getInt64Ty()}, Out;
  for (unsigned Copy = 0; Copy < 2; Copy++) {
    In.append(Split.Parameters);
    for (const Leaf &L : leavesOf(Split.Primal.getReturnType()))
      Out.push_back(L.Ty);
  }
  F = createFunctionLike(Primal, FunctionType::get(packedType(B.getContext(), Out), In, false),
                         ".first");
  B.SetInsertPoint(BasicBlock::Create(B.getContext(), "", F));
  for (Argument &A : drop_begin(F->args(), 2))
    (Given.Primals.size() < Split.Parameters.size() ? Given.Primals : Given.Shadows).push_back(&A);
}

Function &AugmentedPrimalBuilder::finish(const Bundle &Results,
                                         function_ref<void(IRBuilderBase &)> CleanUp) {
  Values Returned = Results.Primals;
  for (auto [Primal, Shadow] : zip(Results.Primals, Results.Shadows))
    Returned.push_back(Shadow ? Shadow : Primal);
  createReturn(B, Returned);
  if (Primal.doesNotThrow())
    F->setDoesNotThrow();
  EscapeEnumerator Exits(*F, "cleanup", /*HandleExceptions=*/!F->doesNotThrow());
  while (IRBuilder<> *AtExit = Exits.Next())
    if (isa<ResumeInst>(AtExit->GetInsertPoint()))
      CleanUp(*AtExit);
  return *F;
}

TapeUserBuilder::TapeUserBuilder(const SplitSignature &Split, Mode M, IRBuilderBase &B)
    : Split(Split), M(M),
      F(*createFunctionLike(Split.Primal, typeOfTapeUser(B.getContext()), ".second")) {
  F.setDoesNotThrow();
  B.SetInsertPoint(BasicBlock::Create(B.getContext(), "", &F));
  B.SetCurrentDebugLocation({});
  Crossing Types(Split, M);
  Slots Given(B, F.getArg(2));
  Lanes.assign(Split.Width,
               {Constant::getNullValue(B.getPtrTy()), nullptr, Given.get(Split.Parameters)});
  for (Bundle &Lane : Lanes) {
    Lane.Shadows = Given.get(Split.Parameters);
    Lane.Floats = Given.get(Types.FloatsIn);
  }
}

Function &TapeUserBuilder::finish(IRBuilderBase &B, ArrayRef<Bundle> Results) {
  Crossing Types(Split, M);
  Slots Returned(B, F.getArg(3));
  for (const Bundle &Lane : Results)
    for (auto [Index, Ty] : enumerate(Types.FloatsOut)) {
      Value *V = M == Mode::Forward ? tangentOfResult(Lane, Index, Ty) : Lane.Floats[Index];
      Returned.put(V ? V : Constant::getNullValue(Ty));
    }
  B.CreateRetVoid();
  return F;
}

Constant *createDescriptor(const SplitSignature &Split, Function *Adjoint, Function *Tangent) {
  Module &M = *(Adjoint ? Adjoint : Tangent)->getParent();
  StructType *Ty = descriptorType(M.getContext());
  auto *Descriptor = new GlobalVariable(M, Ty, /*isConstant=*/true, GlobalValue::InternalLinkage,
                                        nullptr, "kinase.descriptor");
  auto OrNull = [&](Constant *Code) {
    return Code ? Code : Constant::getNullValue(Ty->getElementType(AdjointCode));
  };
  Descriptor->setInitializer(ConstantStruct::get(
      Ty, OrNull(nullptr), ConstantInt::get(Ty->getElementType(Fingerprint), fingerprintOf(Split)),
      OrNull(Adjoint), OrNull(Tangent)));
  return Descriptor;
}

SmallVector<Bundle, 1> callTapeUser(const SplitSignature &Split, const TapeUse &Use,
                                    IRBuilderBase &B, ArrayRef<Bundle> Lanes,
                                    const Target &Machine) {
  auto FailIf = [&](Value *Condition, const Twine &Cause, const Twine &Cure) {
    Machine.failIf(B, Condition, runTimeMessage({&Use.Request, Cause.str(), Cure.str()}));
  };
  std::string Name = inQuotes(Split.Primal);
  Value *Word = B.CreateAlignedLoad(B.getPtrTy(), Use.Place, Align(1));
  FailIf(B.CreateIsNull(Word), "the tape for " + Name + " is null",
         "pass the tape that __enzyme_augmentfwd made");
  Value *Head = B.CreateLoad(B.getPtrTy(), Word), *IsInPlace = B.CreateIsNull(Head);
  Value *Descriptor = B.CreateSelect(IsInPlace, Word, Head);
  auto Field = [&](DescriptorPart Which) {
    StructType *Ty = descriptorType(B.getContext());
    return B.CreateLoad(Ty->getElementType(Which), B.CreateStructGEP(Ty, Descriptor, Which));
  };
  FailIf(B.CreateICmpNE(Field(Fingerprint), B.getInt64(fingerprintOf(Split))),
         "this tape was not recorded for " + Name + " with these activities and this width",
         "give both halves the same function and the same markers");
  Value *Code = Field(Use.M == Mode::Forward ? TangentCode : AdjointCode);
  FailIf(B.CreateIsNull(Code), "this tape of " + Name + " was recorded for the other mode",
         "make the requests for both halves in one source file");

  AllocaInst *In = createLocal(B, B.getInt8Ty()), *Out = createLocal(B, B.getInt8Ty());
  Slots Given(B, In), Returned(B, Out);
  Given.put(Lanes.front().Primals);
  for (const Bundle &Lane : Lanes) {
    Given.put(Lane.Shadows);
    Given.put(Lane.Floats);
  }
  Value *Record = B.CreateSelect(IsInPlace, Use.Place, Word);
  CallInst *Call =
      B.CreateCall(typeOfTapeUser(B.getContext()), Code, {Record, B.getInt1(Use.Kept), In, Out});
  Call->setDoesNotThrow();
  marks::ReplaysTape.set(*Call);
  if (!Use.Kept)
    B.CreateFree(B.CreateSelect(IsInPlace, Constant::getNullValue(B.getPtrTy()), Word));
  SmallVector<Bundle, 1> Results(Split.Width);
  for (Bundle &Lane : Results)
    Lane.Floats = Returned.get(Crossing(Split, Use.M).FloatsOut);
  for (auto [Local, Bytes] : {std::pair(In, Given.bytes()), std::pair(Out, Returned.bytes())}) {
    Local->setAllocatedType(ArrayType::get(B.getInt8Ty(), Bytes));
    Local->setAlignment(Align(TapeWord));
  }
  return Results;
}

} // namespace kinase
