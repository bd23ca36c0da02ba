// The front end has expanded `va_arg` for the calling convention, so the memory follows that
// exactly: the saved registers, and right after them the stack. It would not do to put everything
// on the stack, since a struct that was cut up for registers no longer shows its alignment.
#include "Lowering/VariableArguments.h"

#include "Support/Functions.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace kinase {

static constexpr int64_t EndOfIntegerRegisters = 48, EndOfVectorRegisters = 176;

namespace {
/// The offsets at which the next free registers are saved.
struct Registers {
  int64_t Integer = 0, Vector = EndOfIntegerRegisters;

  /// The offset for an argument, unless it goes to the stack.
  std::optional<int64_t> take(Type *Ty, bool InMemory, const DataLayout &DL) {
    constexpr int64_t VectorBytes = 16;
    int64_t Bytes = alignTo(DL.getTypeAllocSize(Ty), 8);
    if (InMemory || Ty->isX86_FP80Ty())
      return std::nullopt;
    if (Ty->isIntOrPtrTy())
      return Integer + Bytes <= EndOfIntegerRegisters
                 ? std::optional(std::exchange(Integer, Integer + Bytes))
                 : std::nullopt;
    return Vector < EndOfVectorRegisters
               ? std::optional(std::exchange(Vector, Vector + VectorBytes))
               : std::nullopt;
  }
};
} // namespace

static void startArgumentList(VAStartInst &Start, Registers Free, Value *Stack) {
  IRBuilder<> B(&Start);
  auto Field = [&](unsigned Offset) {
    return B.CreatePtrAdd(Start.getArgList(), B.getInt64(Offset));
  };
  B.CreateStore(B.getInt32(Free.Integer), Field(0));
  B.CreateStore(B.getInt32(Free.Vector), Field(4));
  B.CreateStore(Stack, Field(8));
  B.CreateStore(B.CreatePtrAdd(Stack, B.getInt64(-EndOfVectorRegisters)), Field(16));
}

void lowerArgumentLists(const Function &Source, Function &Copy) {
  constexpr unsigned ListBytes = 24;
  Registers Free;
  for (const Argument &Fixed : Source.args())
    Free.take(Fixed.getType(), Fixed.hasByValAttr(), Source.getDataLayout());
  for (Instruction &I : make_early_inc_range(instructions(Copy))) {
    if (auto *Start = dyn_cast<VAStartInst>(&I))
      startArgumentList(*Start, Free, Copy.getArg(Copy.arg_size() - 1));
    else if (auto *Duplicate = dyn_cast<VACopyInst>(&I))
      IRBuilder<>(&I).CreateMemCpy(Duplicate->getDest(), Align(8), Duplicate->getSrc(), Align(8),
                                   ListBytes);
    else if (!isa<VAEndInst>(I))
      continue;
    I.eraseFromParent();
  }
}

static Align alignmentOnStack(const CallBase &Call, unsigned Index) {
  Type *InMemory = Call.getParamByValType(Index);
  Type *Ty = InMemory ? InMemory : Call.getArgOperand(Index)->getType();
  return std::max({Align(8), Call.getDataLayout().getABITypeAlign(Ty),
                   InMemory ? Call.getParamAlign(Index).valueOrOne() : Align()});
}

Value *packVariableArguments(CallBase &Call) {
  IRBuilder<> B(&Call);
  const DataLayout &DL = Call.getDataLayout();
  Align Widest(16);
  for (unsigned Index : seq(Call.arg_size()))
    Widest = std::max(Widest, alignmentOnStack(Call, Index));
  AllocaInst *Area = createLocal(B, B.getInt8Ty());
  const int64_t Stack = alignTo(EndOfVectorRegisters, Widest);
  int64_t End = Stack;
  Registers Free;
  for (auto [Index, Operand] : enumerate(Call.args())) {
    Type *InMemory = Call.getParamByValType(Index);
    std::optional<int64_t> Register = Free.take(Operand->getType(), InMemory, DL);
    if (Index < Call.getFunctionType()->getNumParams())
      continue;
    int64_t Offset = Register ? Stack - EndOfVectorRegisters + *Register
                              : alignTo(End, alignmentOnStack(Call, Index));
    uint64_t Bytes = DL.getTypeAllocSize(InMemory ? InMemory : Operand->getType());
    Value *Slot = B.CreatePtrAdd(Area, B.getInt64(Offset));
    if (InMemory)
      B.CreateMemCpy(Slot, Align(8), Operand, MaybeAlign(), Bytes);
    else
      B.CreateAlignedStore(Operand, Slot, Align(8));
    End = Register ? End : Offset + Bytes;
  }
  Area->setAllocatedType(ArrayType::get(B.getInt8Ty(), alignTo(End, 8)));
  Area->setAlignment(Widest);
  return B.CreatePtrAdd(Area, B.getInt64(Stack));
}

} // namespace kinase
