// The arguments and the results of an adjoint or a tangent cross in memory, so all such functions
// have one type, and a tape of the wrong function is noticed before anything is read from it.
#include "Reverse/Split/Tape.h"

#include "Support/Diagnostics.h"
#include "Support/Functions.h"
#include "Support/Marks.h"
#include "Support/Records.h"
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

/// The layout of what crosses. The arguments are the primals, and then for each direction the
/// shadows and the floats. The results are floats for each direction.
struct Crossing {
  Record Arguments, Results;
  SmallVector<Type *> FloatsOut;

  Crossing(const SplitSignature &Split, Mode M)
      : Arguments(Split.Primal.getDataLayout(), Align(TapeWord)), Results(Arguments) {
    SmallVector<Type *> FloatsIn = Split.Parameters;
    for (const Leaf &L : leavesOf(Split.Primal.getReturnType()))
      FloatsOut.push_back(L.Ty);
    if (M == Mode::Reverse)
      std::swap(FloatsIn, FloatsOut);
    LLVMContext &Context = Split.Primal.getContext();
    Arguments.append(StructType::get(Context, Split.Parameters));
    while (Results.count() < Split.Width) {
      Arguments.append(StructType::get(Context, Split.Parameters));
      Arguments.append(StructType::get(Context, FloatsIn));
      Results.append(StructType::get(Context, FloatsOut));
    }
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
  Record Given = Crossing(Split, M).Arguments;
  Values Primals = Given.load(B, F.getArg(2), 0);
  for (size_t Member = 1; Member < Given.count(); Member += 2)
    Directions.push_back({Constant::getNullValue(B.getPtrTy()), nullptr, Primals,
                          Given.load(B, F.getArg(2), Member),
                          Given.load(B, F.getArg(2), Member + 1)});
}

Function &TapeUserBuilder::finish(IRBuilderBase &B, ArrayRef<Bundle> Results) {
  Crossing Layout(Split, M);
  for (auto [Member, Each] : enumerate(Results)) {
    Values Floats;
    for (auto [Index, Ty] : enumerate(Layout.FloatsOut)) {
      Value *V = M == Mode::Forward ? tangentOfResult(Each, Index, Ty) : Each.Floats[Index];
      Floats.push_back(V ? V : Constant::getNullValue(Ty));
    }
    Layout.Results.store(B, F.getArg(3), Member, Floats);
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
                                    IRBuilderBase &B, ArrayRef<Bundle> Directions,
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
         "give both calls the same function and the same markers");
  Value *Code = Field(Use.M == Mode::Forward ? TangentCode : AdjointCode);
  FailIf(B.CreateIsNull(Code), "this tape of " + Name + " was recorded for the other mode",
         "make both requests in one source file");

  Crossing Layout(Split, Use.M);
  auto Words = [&](const Record &R) {
    return createLocal(B, ArrayType::get(B.getInt64Ty(), divideCeil(R.size(), TapeWord)));
  };
  Value *In = Words(Layout.Arguments), *Out = Words(Layout.Results);
  Layout.Arguments.store(B, In, 0, Directions.front().Primals);
  for (auto [Index, Each] : enumerate(Directions)) {
    Layout.Arguments.store(B, In, 2 * Index + 1, Each.Shadows);
    Layout.Arguments.store(B, In, 2 * Index + 2, Each.Floats);
  }
  Value *Record = B.CreateSelect(IsInPlace, Use.Place, Word);
  CallInst *Call =
      B.CreateCall(typeOfTapeUser(B.getContext()), Code, {Record, B.getInt1(Use.Kept), In, Out});
  Call->setDoesNotThrow();
  marks::ReplaysTape.set(*Call);
  if (!Use.Kept)
    B.CreateFree(B.CreateSelect(IsInPlace, Constant::getNullValue(B.getPtrTy()), Word));
  SmallVector<Bundle, 1> Results(Split.Width);
  for (auto [Member, Each] : enumerate(Results))
    Each.Floats = Layout.Results.load(B, Out, Member);
  return Results;
}

} // namespace kinase
