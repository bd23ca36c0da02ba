// The arguments and the results of a second half cross in memory, so all such functions have one
// type, and a tape of the wrong function is noticed before anything is read from it.
#include "Driver/SplitTape.h"

#include "Analysis/Obstacles.h"
#include "Driver/Replacement.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"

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
enum DescriptorPart : uint8_t { Null, Fingerprint, ReverseCode, TangentCode };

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

/// The types of the leaves that cross.
struct Crossing {
  SmallVector<Type *> Parameters, FloatsIn, FloatsOut;

  Crossing(const Request &R, Mode M) {
    for (const Request::Parameter &P : R.Parameters)
      Parameters.push_back(P.Ty);
    for (const Leaf &L : leavesOf(R.Target->getReturnType()))
      (M == Mode::Forward ? FloatsOut : FloatsIn).push_back(L.Ty);
    (M == Mode::Forward ? FloatsIn : FloatsOut) = Parameters;
  }
};
} // namespace

static StructType *descriptorType(LLVMContext &Context) {
  Type *Pointer = PointerType::getUnqual(Context);
  return StructType::get(Pointer, Type::getInt64Ty(Context), Pointer, Pointer);
}

/// Takes the record, whether it is kept, and the addresses of the arguments and of the results.
static FunctionType *typeOfSecondHalf(LLVMContext &Context) {
  Type *Pointer = PointerType::getUnqual(Context);
  return FunctionType::get(Type::getVoidTy(Context),
                           {Pointer, Type::getInt1Ty(Context), Pointer, Pointer}, false);
}

/// Is the same for requests that may be the halves of one.
static uint64_t fingerprintOf(const Request &R) {
  std::string Text = R.Target->getName().str() + ' ' + std::to_string(R.Width);
  for (const Request::Parameter &P : R.Parameters)
    Text += P.K == Request::Parameter::Constant ? 'c' : 'a';
  return xxh3_64bits(Text);
}

FirstHalf::FirstHalf(const Request &R) : R(R), B(R.Target->getContext()) {
  SmallVector<Type *> In = {B.getPtrTy(), B.getInt64Ty()}, Out;
  for (unsigned Copy = 0; Copy < 2; Copy++) {
    for (const Request::Parameter &P : R.Parameters)
      In.push_back(P.Ty);
    for (const Leaf &L : leavesOf(R.Target->getReturnType()))
      Out.push_back(L.Ty);
  }
  F = createFunctionLike(*R.Target, FunctionType::get(packedType(B.getContext(), Out), In, false),
                         ".first");
  B.SetInsertPoint(BasicBlock::Create(B.getContext(), "", F));
  for (Argument &A : drop_begin(F->args(), 2))
    (Given.Primals.size() < R.Parameters.size() ? Given.Primals : Given.Shadows).push_back(&A);
}

void FirstHalf::finish(const Bundle &Results, function_ref<void(IRBuilderBase &)> CleanUp) {
  Values Returned = Results.Primals;
  for (auto [Primal, Shadow] : zip(Results.Primals, Results.Shadows))
    Returned.push_back(Shadow ? Shadow : Primal);
  createReturn(B, Returned);
  if (R.Target->doesNotThrow())
    return F->setDoesNotThrow();
  EscapeEnumerator Exits(*F);
  while (IRBuilder<> *AtExit = Exits.Next())
    if (isa<ResumeInst>(AtExit->GetInsertPoint()))
      CleanUp(*AtExit);
}

void FirstHalf::replaceRequest() {
  Replacer Carry(R);
  IRBuilder<> &Outside = Carry.builder();
  Bundle First = Carry.arguments().front();
  Values Arguments = {R.Tape.Place ? R.Tape.Place : Carry.place(),
                      R.Tape.Bytes ? R.Tape.Bytes : Outside.getInt64(TapeWord)};
  Arguments.append(First.Primals);
  Arguments.append(First.Shadows);
  Values Returned = unpack(Outside, Carry.call(*F, Arguments));
  Bundle Results;
  Results.Primals = Values(ArrayRef(Returned).take_front(Returned.size() / 2));
  Results.Floats = Values(ArrayRef(Returned).drop_front(Returned.size() / 2));
  Carry.finish(Results);
}

SecondHalf::SecondHalf(const Request &First, Mode M, IRBuilderBase &B)
    : First(First), M(M),
      F(*createFunctionLike(*First.Target, typeOfSecondHalf(B.getContext()), ".second")) {
  F.setDoesNotThrow();
  B.SetInsertPoint(BasicBlock::Create(B.getContext(), "", &F));
  B.SetCurrentDebugLocation({});
  Crossing Types(First, M);
  Slots Given(B, F.getArg(2));
  Lanes.assign(First.Width,
               {Constant::getNullValue(B.getPtrTy()), nullptr, Given.get(Types.Parameters)});
  for (Bundle &Lane : Lanes) {
    Lane.Shadows = Given.get(Types.Parameters);
    Lane.Floats = Given.get(Types.FloatsIn);
  }
}

Function &SecondHalf::finish(IRBuilderBase &B, ArrayRef<Bundle> Results) {
  Crossing Types(First, M);
  Slots Returned(B, F.getArg(3));
  for (const Bundle &Lane : Results)
    for (auto [Index, Ty] : enumerate(Types.FloatsOut)) {
      Value *V = M == Mode::Forward ? tangentOfResult(Lane, Index, Ty) : Lane.Floats[Index];
      Returned.put(V ? V : Constant::getNullValue(Ty));
    }
  B.CreateRetVoid();
  return F;
}

Constant *createDescriptor(const Request &First, Function *Reverse, Function *Tangent) {
  Module &M = *First.Target->getParent();
  StructType *Ty = descriptorType(M.getContext());
  auto *Descriptor = new GlobalVariable(M, Ty, /*isConstant=*/true, GlobalValue::InternalLinkage,
                                        nullptr, "kinase.descriptor");
  auto OrNull = [&](Constant *Code) {
    return Code ? Code : Constant::getNullValue(Ty->getElementType(ReverseCode));
  };
  Descriptor->setInitializer(ConstantStruct::get(
      Ty, OrNull(nullptr), ConstantInt::get(Ty->getElementType(Fingerprint), fingerprintOf(First)),
      OrNull(Reverse), OrNull(Tangent)));
  return Descriptor;
}

SmallVector<Bundle, 1> callSecondHalf(const Request &Second, IRBuilderBase &B,
                                      ArrayRef<Bundle> Lanes, const Target &Machine) {
  auto FailIf = [&](Value *Condition, const Twine &Cause, const Twine &Cure) {
    Machine.failIf(B, Condition, runTimeMessage({Second.Call, Cause.str(), Cure.str()}));
  };
  std::string Name = inQuotes(*Second.Target);
  Value *Word = B.CreateAlignedLoad(B.getPtrTy(), Second.Tape.Place, Align(1));
  FailIf(B.CreateIsNull(Word), "the tape for " + Name + " is null",
         "pass the tape that __enzyme_augmentfwd made");
  Value *Head = B.CreateLoad(B.getPtrTy(), Word), *IsInPlace = B.CreateIsNull(Head);
  Value *Descriptor = B.CreateSelect(IsInPlace, Word, Head);
  auto Field = [&](DescriptorPart Which) {
    StructType *Ty = descriptorType(B.getContext());
    return B.CreateLoad(Ty->getElementType(Which), B.CreateStructGEP(Ty, Descriptor, Which));
  };
  FailIf(B.CreateICmpNE(Field(Fingerprint), B.getInt64(fingerprintOf(Second))),
         "this tape was not recorded for " + Name + " with these activities and this width",
         "give both halves the same function and the same markers");
  Value *Code = Field(Second.M == Mode::Forward ? TangentCode : ReverseCode);
  FailIf(B.CreateIsNull(Code), "this tape of " + Name + " was recorded for the other mode",
         "make the requests for both halves in one source file");

  AllocaInst *In = createLocal(B, B.getInt8Ty()), *Out = createLocal(B, B.getInt8Ty());
  Slots Given(B, In), Returned(B, Out);
  Given.put(Lanes.front().Primals);
  for (const Bundle &Lane : Lanes) {
    Given.put(Lane.Shadows);
    Given.put(Lane.Floats);
  }
  Value *Record = B.CreateSelect(IsInPlace, Second.Tape.Place, Word);
  CallInst *Call = B.CreateCall(typeOfSecondHalf(B.getContext()), Code,
                                {Record, B.getInt1(Second.Tape.Kept), In, Out});
  Call->setDoesNotThrow();
  Call->addFnAttr(Attribute::get(B.getContext(), ReplaysTapeAttribute));
  if (!Second.Tape.Kept)
    B.CreateFree(B.CreateSelect(IsInPlace, Constant::getNullValue(B.getPtrTy()), Word));
  SmallVector<Bundle, 1> Results(Second.Width);
  for (Bundle &Lane : Results)
    Lane.Floats = Returned.get(Crossing(Second, Second.M).FloatsOut);
  for (auto [Local, Bytes] : {std::pair(In, Given.bytes()), std::pair(Out, Returned.bytes())}) {
    Local->setAllocatedType(ArrayType::get(B.getInt8Ty(), Bytes));
    Local->setAlignment(Align(TapeWord));
  }
  return Results;
}

} // namespace kinase
