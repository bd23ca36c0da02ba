#include "Lowering/InlinePtx.h"

#include "Lowering/PtxSyntax.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase::lowering {
namespace {

/// A step that can't be taken notes that, and goes on with poison. All is erased in the end then.
class PtxTranslator {
public:
  PtxTranslator(CallBase &Call, const PtxClient &Client)
      : Call(Call), Client(Client),
        B(Call.getContext(), ConstantFolder(),
          IRBuilderCallbackInserter([this](Instruction *New) { Added.push_back(New); })) {}
  bool run();

private:
  Value *fail(Type *Ty) { return HasFailed = true, PoisonValue::get(Ty); }
  Type *typeAt(unsigned Index) const { return ptxType(Now->Types[Index], Call.getContext()); }
  bool isSigned(unsigned Index) const { return Now->Types[Index].starts_with("s"); }
  Value *callNvvm(const Twine &Name, Type *Result, ArrayRef<Value *> Arguments = {});

  Value *asBits(Value *V, Type *Ty, bool IsSigned = false);
  Value *readConstant(StringRef Text, Type *Ty);
  Value *read(StringRef Operand, Type *Ty);
  Value *operand(unsigned Index, Type *Ty) {
    return Index < Now->Operands.size() ? read(Now->Operands[Index], Ty) : fail(Ty);
  }
  void write(StringRef Operand, Value *V, bool IsSigned = false);
  Value *pointerFrom(Value *Address);
  Value *addressAt(unsigned Index);

  Value *widened(Value *V);
  Value *compare(Value *X, Value *Y);
  Value *computeFloats(ArrayRef<Value *> X);
  Value *computeIntegers(ArrayRef<Value *> X);
  Value *compute();
  Value *convertOne(Value *V, Type *To);
  Value *convert();
  void shuffle();
  void access();
  void addAtomically();
  void copyAsynchronously();
  void translate();
  SmallVector<Type *> bindOperands();

  CallBase &Call;
  const PtxClient &Client;
  SmallVector<Instruction *> Added;
  IRBuilder<ConstantFolder, IRBuilderCallbackInserter> B;
  StringMap<Value *> Registers;
  const PtxInstruction *Now = nullptr;
  bool HasFailed = false;
};

} // namespace

Value *PtxTranslator::callNvvm(const Twine &Name, Type *Result, ArrayRef<Value *> Arguments) {
  Intrinsic::ID Which = Intrinsic::lookupIntrinsicID(("llvm.nvvm." + Name).str());
  return Which && Intrinsic::getType(B.getContext(), Which)->getReturnType() == Result
             ? B.CreateIntrinsic(Result, Which, Arguments)
             : fail(Result);
}

/// An integer register may be wider than what it holds.
Value *PtxTranslator::asBits(Value *V, Type *Ty, bool IsSigned) {
  Value *Source = nullptr;
  while (match(V, m_BitCast(m_Value(Source))) && V->getType() != Ty)
    V = Source;
  if (V->getType()->isIntegerTy() && Ty->isIntegerTy())
    return B.CreateIntCast(V, Ty, IsSigned);
  return CastInst::isBitCastable(V->getType(), Ty) ? B.CreateBitCast(V, Ty) : fail(Ty);
}

Value *PtxTranslator::readConstant(StringRef Text, Type *Ty) {
  constexpr unsigned WarpSize = 32;
  int64_t Number = WarpSize;
  uint64_t Bits = 0;
  double Real = 0;
  if (Text.consume_front("%"))
    return asBits(callNvvm("read.ptx.sreg." +
                               join(split(Text, '_'), Text.starts_with("lanemask") ? "." : "_"),
                           B.getInt32Ty()),
                  Ty);
  if ((Text.consume_front_insensitive("0f") || Text.consume_front_insensitive("0d")) &&
      to_integer(Text, Bits, 16))
    return B.CreateBitCast(B.getIntN(Ty->getPrimitiveSizeInBits(), Bits), Ty);
  if (Ty->isFloatingPointTy() && Text.contains('.') && to_float(Text, Real))
    return ConstantFP::get(Ty, Real);
  if (!Ty->isIntegerTy() || (Text != "WARP_SZ" && !to_integer(Text.rtrim('U'), Number)))
    return fail(Ty);
  return B.CreateTrunc(B.getInt64(Number), Ty);
}

Value *PtxTranslator::read(StringRef Operand, Type *Ty) {
  if (Operand.consume_front("!"))
    return B.CreateNot(read(Operand, Ty));
  if (Value *Known = Registers.lookup(Operand))
    return asBits(Known, Ty);
  SmallVector<StringRef, 4> Parts = elementsOfOperand(Operand);
  if (!Operand.starts_with("{"))
    return readConstant(Operand, Ty);
  // A bfloat16 is the upper half of a float.
  if (Parts.size() == 2 && Parts[0] == "0" && Ty->isIntegerTy(32) &&
      (Call.getType()->isFloatTy() ||
       StringRef(cast<InlineAsm>(Call.getCalledOperand())->getAsmString()).contains(".f32")))
    return B.CreateBitCast(B.CreateFPExt(read(Parts[1], B.getBFloatTy()), B.getFloatTy()), Ty);
  Type *Element = Ty->isVectorTy() ? Ty->getScalarType()
                                   : B.getIntNTy(Ty->getPrimitiveSizeInBits() / Parts.size());
  Value *Whole = PoisonValue::get(FixedVectorType::get(Element, Parts.size()));
  for (auto [Index, Part] : enumerate(Parts))
    Whole = B.CreateInsertElement(Whole, read(Part, Element), Index);
  return asBits(Whole, Ty);
}

void PtxTranslator::write(StringRef Operand, Value *V, bool IsSigned) {
  if (Operand.starts_with("{")) {
    SmallVector<StringRef, 4> Parts = elementsOfOperand(Operand);
    if (!V->getType()->isVectorTy())
      V = asBits(
          V, FixedVectorType::get(
                 B.getIntNTy(V->getType()->getPrimitiveSizeInBits() / Parts.size()), Parts.size()));
    for (auto [Index, Part] : enumerate(Parts))
      write(Part, B.CreateExtractElement(V, Index), IsSigned);
    return;
  }
  if (Value *Old = Registers.lookup(Operand); Old && IsSigned && Old->getType()->isIntegerTy())
    V = asBits(V, Old->getType(), IsSigned);
  if (!Now->Guard.empty())
    V = B.CreateSelect(read(Now->Guard, B.getInt1Ty()), V, read(Operand, V->getType()));
  Registers[Operand] = V;
}

/// Null unless the integer is a pointer's, with some offsets added.
Value *PtxTranslator::pointerFrom(Value *Address) {
  Value *X = nullptr, *Y = nullptr;
  if (Address->getType()->isPointerTy())
    return isa<AddrSpaceCastOperator>(Address) ? pointerFrom(cast<User>(Address)->getOperand(0))
                                               : B.CreateAddrSpaceCast(Address, B.getPtrTy());
  if (match(Address, m_CombineOr(m_PtrToInt(m_Value(X)),
                                 m_CombineOr(m_Trunc(m_Value(X)), m_ZExt(m_Value(X))))))
    return pointerFrom(X);
  if (match(Address, m_Add(m_Value(X), m_Value(Y))))
    for (auto [Base, Offset] : {std::pair(X, Y), {Y, X}})
      if (Value *Start = pointerFrom(Base))
        return B.CreatePtrAdd(Start, B.CreateSExt(Offset, B.getInt64Ty()));
  return nullptr;
}

Value *PtxTranslator::addressAt(unsigned Index) {
  StringRef Text = Index < Now->Operands.size() && Now->Guard.empty() ? Now->Operands[Index] : "";
  auto [Base, Offset] = Text.trim("[] ").split('+');
  Value *Address = Registers.lookup(Base.trim()),
        *Pointer = Address ? pointerFrom(Address) : nullptr;
  bool IsShared =
      (Now->has("shared") || Now->has("shared::cta")) && (Now->Name != "cp" || Index == 0);
  if (Address && !Pointer)
    Pointer = Client.pointerFor(B, Address, IsShared);
  if (!Pointer)
    return fail(B.getPtrTy());
  return Offset.empty() ? Pointer : B.CreatePtrAdd(Pointer, read(Offset.trim(), B.getInt64Ty()));
}

Value *PtxTranslator::widened(Value *V) {
  Type *Ty = V->getType();
  return Ty->getScalarType()->is16bitFPTy() ? B.CreateFPExt(V, Ty->getWithNewType(B.getFloatTy()))
                                            : V;
}

Value *PtxTranslator::compare(Value *X, Value *Y) {
  static constexpr StringLiteral Names[] = {"eq",  "gt",  "ge",  "lt",  "le",  "ne",  "num",
                                            "nan", "equ", "gtu", "geu", "ltu", "leu", "neu"};
  const auto *Found = Now->Modifiers.size() == 1 ? find(Names, Now->Modifiers[0]) : std::end(Names);
  auto P = static_cast<CmpInst::Predicate>(CmpInst::FCMP_OEQ + (Found - Names));
  if (Found == std::end(Names) || (X->getType()->isIntegerTy() && P > CmpInst::FCMP_ONE))
    return fail(CmpInst::makeCmpResultType(X->getType()));
  if (!X->getType()->isIntegerTy())
    return B.CreateFCmp(P, widened(X), widened(Y));
  static constexpr CmpInst::Predicate OfIntegers[] = {CmpInst::ICMP_EQ,  CmpInst::ICMP_UGT,
                                                      CmpInst::ICMP_UGE, CmpInst::ICMP_ULT,
                                                      CmpInst::ICMP_ULE, CmpInst::ICMP_NE};
  P = OfIntegers[Found - Names];
  return B.CreateICmp(isSigned(Now->Types.size() - 1) ? ICmpInst::getSignedPredicate(P) : P, X, Y);
}

Value *PtxTranslator::computeFloats(ArrayRef<Value *> X) {
  StringRef Name = Now->Name;
  Value *One = ConstantFP::get(X[0]->getType(), 1);
  if (X.size() == 1 && (Name == "rcp" || Name == "rsqrt"))
    return B.CreateFDiv(One, Name == "rcp" ? X[0] : B.CreateUnaryIntrinsic(Intrinsic::sqrt, X[0]));
  if (X.size() == 1 && Name == "neg")
    return B.CreateFNeg(X[0]);
  if (X.size() == 1 && Name == "tanh") {
    Value *Power =
        B.CreateUnaryIntrinsic(Intrinsic::exp, B.CreateMinNum(B.CreateFAdd(X[0], X[0]),
                                                              ConstantFP::get(One->getType(), 40)));
    return B.CreateFSub(One, B.CreateFDiv(B.CreateFAdd(One, One), B.CreateFAdd(Power, One)));
  }
  if (unsigned Opcode = StringSwitch<unsigned>(Name)
                            .Case("add", Instruction::FAdd)
                            .Case("sub", Instruction::FSub)
                            .Case("mul", Instruction::FMul)
                            .Case("div", Instruction::FDiv)
                            .Default(0);
      Opcode && X.size() == 2)
    return B.CreateBinOp(static_cast<Instruction::BinaryOps>(Opcode), X[0], X[1]);
  using Operation = std::pair<Intrinsic::ID, size_t>;
  auto [Which, Count] =
      StringSwitch<Operation>(Name)
          .Case("abs", {Intrinsic::fabs, 1})
          .Case("sqrt", {Intrinsic::sqrt, 1})
          .Case("ex2", {Intrinsic::exp2, 1})
          .Case("lg2", {Intrinsic::log2, 1})
          .Case("sin", {Intrinsic::sin, 1})
          .Case("cos", {Intrinsic::cos, 1})
          .Case("min", {Now->has("NaN") ? Intrinsic::minimum : Intrinsic::minnum, 2})
          .Case("max", {Now->has("NaN") ? Intrinsic::maximum : Intrinsic::maxnum, 2})
          .Case("fma", {Intrinsic::fma, 3})
          .Default({Intrinsic::not_intrinsic, 0});
  return Count == X.size() ? B.CreateIntrinsic(One->getType(), Which, X) : fail(One->getType());
}

Value *PtxTranslator::computeIntegers(ArrayRef<Value *> X) {
  if (Now->Name == "not" && X.size() == 1)
    return B.CreateNot(X[0]);
  unsigned Opcode = StringSwitch<unsigned>(Now->Name)
                        .Case("add", Instruction::Add)
                        .Case("sub", Instruction::Sub)
                        .Case("and", Instruction::And)
                        .Case("or", Instruction::Or)
                        .Case("xor", Instruction::Xor)
                        .Case("shl", Instruction::Shl)
                        .Case("shr", isSigned(0) ? 0 : Instruction::LShr)
                        .Default(0);
  Type *Ty = X[0]->getType();
  if (!Opcode || X.size() != 2 || !Now->Modifiers.empty())
    return fail(Ty);
  Value *Result = B.CreateBinOp(static_cast<Instruction::BinaryOps>(Opcode), X[0], X[1]);
  Value *Fits = B.CreateICmpULT(X[1], ConstantInt::get(Ty, Ty->getIntegerBitWidth()));
  return Instruction::isShift(Opcode) && !match(Fits, m_One())
             ? B.CreateSelect(Fits, Result, Constant::getNullValue(Ty))
             : Result;
}

Value *PtxTranslator::compute() {
  Type *Ty = typeAt(0);
  SmallVector<Value *, 3> Given, Wide;
  for (StringRef Operand : drop_begin(Now->Operands))
    Wide.push_back(widened(Given.emplace_back(read(Operand, Ty))));
  if (Ty->isIntegerTy())
    return computeIntegers(Given);
  if (!Now->hasOnly("rn rz rm rp approx full ftz sat relu NaN"))
    return fail(Ty);
  Value *Model = computeFloats(Wide);
  if (Now->has("sat") || Now->has("relu"))
    Model = B.CreateMaxNum(Model, Constant::getNullValue(Model->getType()));
  if (Now->has("sat"))
    Model = B.CreateMinNum(ConstantFP::get(Model->getType(), 1), Model);
  if (Now->Modifiers.empty() && Ty == Model->getType())
    return Model;
  Value *Result = Client.rounded(B, Now->Opcode, Given, B.CreateFPTrunc(Model, Ty));
  return Result ? Result : fail(Ty);
}

Value *PtxTranslator::convertOne(Value *V, Type *To) {
  V = widened(V);
  if (V->getType()->isIntegerTy())
    return To->isIntegerTy() ? B.CreateIntCast(V, To, isSigned(1))
           : isSigned(1)     ? B.CreateSIToFP(V, To)
                             : B.CreateUIToFP(V, To);
  for (auto [Word, Rounding] : {std::pair("rni", Intrinsic::rint),
                                {"rzi", Intrinsic::trunc},
                                {"rmi", Intrinsic::floor},
                                {"rpi", Intrinsic::ceil}})
    if (Now->has(Word))
      V = B.CreateUnaryIntrinsic(Rounding, V);
  if (!To->isIntegerTy())
    return B.CreateFPCast(V, To);
  return B.CreateIntrinsic(To, isSigned(0) ? Intrinsic::fptosi_sat : Intrinsic::fptoui_sat, V);
}

/// A pair is made of two operands, the upper one first.
Value *PtxTranslator::convert() {
  Type *To = typeAt(0);
  Value *First = operand(1, typeAt(1));
  if (!Now->hasOnly("rn rz rm rp rni rzi rmi rpi") || First->getType()->isVectorTy())
    return fail(To);
  if (To->isVectorTy()) {
    Value *Pair = B.CreateInsertElement(To, convertOne(First, To->getScalarType()), 1);
    Pair = B.CreateInsertElement(Pair, convertOne(operand(2, typeAt(1)), To->getScalarType()),
                                 uint64_t{0});
    return Now->has("rn") ? Pair : fail(To);
  }
  Value *Result = convertOne(First, To);
  if (Now->has("rz") || Now->has("rm") || Now->has("rp"))
    Result = Client.rounded(B, Now->Opcode, First, Result);
  return Result ? Result : fail(To);
}

/// The predicate says whether the source lies within the lane's segment.
void PtxTranslator::shuffle() {
  constexpr unsigned LastLane = 31;
  auto [Target, InRange] = Now->Operands[0].split('|');
  StringRef Mode = Now->Modifiers.back();
  Type *Word = B.getInt32Ty();
  Value *Given = Registers.lookup(Now->Operands[1]), *Step = operand(2, Word),
        *Control = operand(3, Word);
  Type *Ty = Given && Given->getType()->isFloatTy() ? B.getFloatTy() : Word;
  write(Target.trim(), callNvvm("shfl.sync." + Mode + (Ty == Word ? ".i32" : ".f32"), Ty,
                                {operand(4, Word), operand(1, Ty), Step, Control}));
  if (InRange.empty())
    return;
  Value *Lane = callNvvm("read.ptx.sreg.laneid", Word),
        *Segment = B.CreateAnd(B.CreateLShr(Control, 8), LastLane);
  Value *Limit = B.CreateOr(B.CreateAnd(Lane, Segment),
                            B.CreateAnd(B.CreateAnd(Control, LastLane), B.CreateNot(Segment)));
  Step = B.CreateAnd(Step, LastLane);
  write(InRange.trim(), Mode == "up"     ? B.CreateICmpSGE(B.CreateSub(Lane, Step), Limit)
                        : Mode == "down" ? B.CreateICmpSLE(B.CreateAdd(Lane, Step), Limit)
                        : Mode == "bfly" ? B.CreateICmpSLE(B.CreateXor(Lane, Step), Limit)
                                         : fail(B.getInt1Ty()));
}

/// A vector stays whole, since two of its integers may be the halves of one double.
void PtxTranslator::access() {
  HasFailed |=
      !Now->hasOnly(
          "global shared shared::cta weak nc ca cg cs lu cv wb wt v2 v4 v8 L1::evict_normal "
          "L1::evict_unchanged L1::evict_first L1::evict_last L1::no_allocate L2::64B L2::128B "
          "L2::256B") ||
      Now->Operands.size() != 2;
  bool IsLoad = Now->Name == "ld";
  SmallVector<StringRef, 4> Parts = elementsOfOperand(Now->Operands[!IsLoad]);
  Type *Ty = typeAt(0);
  if (Value *Register = Registers.lookup(Parts.front());
      Register && Register->getType()->isFloatingPointTy() &&
      CastInst::isBitCastable(Register->getType(), Ty))
    Ty = Register->getType();
  Ty = Parts.size() == 1 || Ty->isVectorTy() ? Ty : FixedVectorType::get(Ty, Parts.size());
  Align Alignment(bit_ceil(Ty->getPrimitiveSizeInBits().getFixedValue() / 8));
  if (IsLoad)
    write(Parts.size() == 1 ? Parts.front() : Now->Operands[0],
          B.CreateAlignedLoad(Ty, addressAt(1), Alignment), isSigned(0));
  else
    B.CreateAlignedStore(read(Parts.size() == 1 ? Parts.front() : Now->Operands[1], Ty),
                         addressAt(0), Alignment);
}

/// Each element of a pair is atomic by itself.
void PtxTranslator::addAtomically() {
  unsigned First = Now->Name == "atom";
  Type *Ty = typeAt(0);
  if (!Now->has("add") || !Now->hasOnly("add noftz global shared relaxed gpu") || Ty->isIntegerTy())
    return void(fail(Ty));
  Value *Address = addressAt(First), *Terms = operand(First + 1, Ty), *Old = PoisonValue::get(Ty);
  for (unsigned Index : seq(Ty->isVectorTy() ? 2U : 1U)) {
    Value *Sum = B.CreateAtomicRMW(AtomicRMWInst::FAdd,
                                   B.CreateConstGEP1_32(Ty->getScalarType(), Address, Index),
                                   Ty->isVectorTy() ? B.CreateExtractElement(Terms, Index) : Terms,
                                   MaybeAlign(), AtomicOrdering::Monotonic);
    Old = Ty->isVectorTy() ? B.CreateInsertElement(Old, Sum, Index) : Sum;
  }
  if (First)
    write(Now->Operands[0], Old);
}

/// A fourth operand is the number of bytes to read. The rest become zero.
void PtxTranslator::copyAsynchronously() {
  if (Now->hasOnly("async commit_group wait_group wait_all"))
    return;
  auto *Bytes = dyn_cast<ConstantInt>(operand(2, B.getInt64Ty()));
  Value *Given = Now->Operands.size() > 3 ? Registers.lookup(Now->Operands[3]) : nullptr;
  if (!Bytes || !is_contained({4U, 8U, 16U}, Bytes->getZExtValue()) ||
      (Given && Given->getType()->isIntegerTy(1)) ||
      !Now->hasOnly("async ca cg shared shared::cta global L2::64B L2::128B L2::256B"))
    return void(fail(B.getInt1Ty()));
  Value *To = addressAt(0), *Read = Now->Operands.size() > 3 ? operand(3, B.getInt64Ty()) : Bytes;
  Align Alignment(Bytes->getZExtValue());
  B.CreateMemCpy(To, Alignment, addressAt(1), Alignment, Read);
  if (Read != Bytes)
    B.CreateMemSet(B.CreatePtrAdd(To, Read), B.getInt8(0), B.CreateSub(Bytes, Read), Align(1));
}

void PtxTranslator::translate() {
  StringRef Name = Now->Name;
  if (Name == "cp")
    return copyAsynchronously();
  if (Now->Operands.size() < 2 || Now->Types.size() != (Name == "cvt" || Name == "set" ? 2 : 1))
    return void(fail(B.getInt1Ty()));
  Type *Ty = typeAt(0), *Last = typeAt(Now->Types.size() - 1);
  StringRef Target = Now->Operands[0];
  if (Name == "ld" || Name == "st")
    return access();
  if (Name == "atom" || Name == "red")
    return addAtomically();
  if (Name == "shfl" && Now->has("sync") && Now->Guard.empty())
    return shuffle();
  if (Name == "mov")
    return write(Target, operand(1, Ty));
  if (Name == "selp")
    return write(Target, B.CreateSelect(operand(3, B.getInt1Ty()), operand(1, Ty), operand(2, Ty)));
  if (Name != "set" && Name != "setp")
    return write(Target, Name == "cvt" ? convert() : compute(), Name == "cvt" && isSigned(0));
  Value *Holds = compare(operand(1, Last), operand(2, Last));
  if (Name == "setp")
    return write(Target, Target.contains('|') ? fail(B.getInt1Ty()) : Holds);
  Type *Mask = Last->isVectorTy() ? Last->getWithNewType(B.getInt16Ty()) : Ty;
  write(Target, Ty->isIntegerTy() ? B.CreateSExt(Holds, Mask) : B.CreateUIToFP(Holds, Ty));
}

/// Returns the types of the outputs, which are numbered first.
SmallVector<Type *> PtxTranslator::bindOperands() {
  Type *Result = Call.getType();
  SmallVector<Type *> Outputs(
      Result->isStructTy() ? Result->subtypes() : ArrayRef(Result).take_front(!Result->isVoidTy()));
  for (auto [Number, Ty] : enumerate(Outputs))
    Registers["$" + utostr(Number)] = UndefValue::get(Ty);
  for (auto [Number, Given] : enumerate(Call.args()))
    Registers["$" + utostr(Outputs.size() + Number)] = Given;
  for (auto [Number, Each] :
       enumerate(cast<InlineAsm>(Call.getCalledOperand())->ParseConstraints())) {
    HasFailed |= Each.isIndirect;
    if (Each.Type == InlineAsm::isOutput && Each.hasMatchingInput())
      Registers["$" + utostr(Number)] = Registers.lookup("$" + itostr(Each.MatchingInput));
  }
  return Outputs;
}

bool PtxTranslator::run() {
  B.SetInsertPoint(&Call);
  SmallVector<Type *> Outputs = bindOperands();
  for (const PtxInstruction &Each :
       parsePtx(cast<InlineAsm>(Call.getCalledOperand())->getAsmString()))
    if (Now = &Each; !HasFailed)
      translate();
  Value *Result = Outputs.empty() ? nullptr : PoisonValue::get(Call.getType());
  for (auto [Number, Ty] : enumerate(Outputs)) {
    Value *Output = read("$" + utostr(Number), Ty);
    Result = Call.getType()->isStructTy() ? B.CreateInsertValue(Result, Output, Number) : Output;
  }
  if (HasFailed || !Now) {
    for (Instruction *I : reverse(Added))
      I->eraseFromParent();
    return false;
  }
  if (Result)
    Call.replaceAllUsesWith(Result);
  Call.eraseFromParent();
  return true;
}

bool translatePtx(CallBase &Call, const PtxClient &Client) {
  return isa<CallInst>(Call) && PtxTranslator(Call, Client).run();
}

} // namespace kinase::lowering
