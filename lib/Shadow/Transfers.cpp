// Note [Words that are floats or pointers]
// In reverse mode the shadow of such a word holds a shadow pointer during the forward sweep, and an
// adjoint during the reverse sweep. So the forward sweep clears it when a float is written, and the
// reverse sweep when it passes the write of a pointer. A move can then tell the two apart: only a
// pointer's shadow is non-zero on the way forward. In the caller's shadows floats may be non-zero
// too, but addresses have 16 leading zero bits, which of doubles only subnormals have. A `float`
// beside a small number has them too, so there an address must also be as high as those of
// position-independent programs are, or the program stops. Likewise a small integer in half a word
// of theirs is no seed: it would be a subnormal, or the last few bits of one.
//
// The caller follows the links of its shadows afterwards, so these are not cleared where the other
// type is `double`. As an adjoint, an address is less than 10^-308.
//
// A word that holds a `double` at one time and `float`s at another is treated alike. A typed store
// clears it to negative zeros of its own width, which add nothing but tell a move how to add.
#include "Shadow/Transfers.h"

#include "Core/Interleaving.h"
#include "Core/Intrinsics.h"
#include "Rules/BitOperations.h"
#include "Shadow/Sums.h"
#include "Support/Calls.h"
#include "Support/Compat.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace kinase {

static constexpr uint64_t ClearedDouble = 0x8000000000000000, ClearedFloats = 0x8000000080000000;

/// What the record of a move says about a word.
enum class Held : uint8_t { Unmarked, Pointer, Double, Floats };

/// For a write that involves an interleaved shadow, and so has floats of one type only.
static uint64_t bytesOfFloat(const Layout &Written) {
  return Written.Runs.front().FloatTy->getScalarSizeInBits() / 8;
}

namespace {
/// Writes the function for one transfer.
class TransferEmitter {
public:
  TransferEmitter(Function &F, const Target &Machine, const Instruction &Write,
                  const Layout &Written, Sweep In, const Transfer &T)
      : B(&F.front().back()), Machine(Machine), Write(Write), Written(Written), In(In), T(T) {}
  void run();

private:
  void branch(Value *Condition, function_ref<void(bool)> Arm);
  void repeat(Value *Count, function_ref<void(Value *)> Body);
  void forEachElement(Value *Offset, Value *Bytes, uint64_t Size, function_ref<void(Value *)> Body);
  void forEachPlace(const Run &R);
  void forward(const Run &R, Value *Offset, Value *Bytes);
  void reverse(const Run &R, Value *Offset, Value *Bytes);
  bool isSpaced() const { return T.ToSpacing != T.FromSpacing; }
  Value *at(Value *Base, Value *Offset);
  Value *load(Type *Ty, Value *Base, Value *Offset) {
    return B.CreateAlignedLoad(Ty, at(Base, Offset), Align(1));
  }
  void store(Value *V, Value *Offset) { B.CreateAlignedStore(V, at(T.To, Offset), Align(1)); }
  void storeEachFloat(Value *Source, Value *Offset, Value *Bytes);
  void clear(Value *Offset, Value *Bytes);
  void copy(Value *Source, Value *Offset, Value *Bytes);
  Value *smaller(Value *Left, uint64_t Right);
  Value *bytesFrom(Value *Offset);
  Value *looksLikeAddress(Value *Bits);
  void clearStalePointers(const Run &R, Value *Offset, Value *Bytes);
  void moveWord(const Run &R, Value *Offset);
  void pullBack(Type *Ty, Type *FloatTy, Value *Offset);
  void pullBackWord(const Run &R, Value *Offset);

  IRBuilder<> B;
  const Target &Machine;
  const Instruction &Write;
  const Layout &Written;
  Sweep In;
  Transfer T;
  bool HasSource = false, Downward = false;
};
} // namespace

void TransferEmitter::branch(Value *Condition, function_ref<void(bool)> Arm) {
  if (auto *Known = dyn_cast<ConstantInt>(Condition))
    return Arm(Known->isOne());
  Instruction *Next = &*B.GetInsertPoint(), *Then = nullptr, *Else = nullptr;
  SplitBlockAndInsertIfThenElse(Condition, Next->getIterator(), &Then, &Else);
  for (Instruction *End : {Then, Else}) {
    B.SetInsertPoint(End);
    Arm(End == Then);
  }
  B.SetInsertPoint(Next);
}

void TransferEmitter::repeat(Value *Count, function_ref<void(Value *)> Body) {
  constexpr uint64_t MostUnrolled = 6;
  auto Visit = [&](Value *Index) {
    Body(Downward ? B.CreateSub(B.CreateSub(Count, B.getInt64(1)), Index) : Index);
  };
  if (auto *Known = dyn_cast<ConstantInt>(Count); Known && Known->getZExtValue() <= MostUnrolled) {
    for (uint64_t Index = 0; Index < Known->getZExtValue(); Index++)
      Visit(B.getInt64(Index));
    return;
  }
  Instruction *Next = &*B.GetInsertPoint();
  Instruction *Some =
      SplitBlockAndInsertIfThen(B.CreateIsNotNull(Count), Next->getIterator(), false);
  auto [Inside, Index] = SplitBlockAndInsertSimpleForLoop(Count, Some->getIterator());
  B.SetInsertPoint(Inside);
  Visit(Index);
  B.SetInsertPoint(Next);
}

void TransferEmitter::forEachElement(Value *Offset, Value *Bytes, uint64_t Size,
                                     function_ref<void(Value *)> Body) {
  repeat(B.CreateUDiv(Bytes, B.getInt64(Size)),
         [&](Value *Index) { Body(B.CreateAdd(Offset, B.CreateNSWMul(Index, B.getInt64(Size)))); });
}

Value *TransferEmitter::smaller(Value *Left, uint64_t Right) {
  if (Right == Run::Unbounded)
    return Left;
  return B.CreateSelect(B.CreateICmpULT(Left, B.getInt64(Right)), Left, B.getInt64(Right));
}

Value *TransferEmitter::bytesFrom(Value *Offset) {
  if (Offset == B.getInt64(0))
    return T.Bytes;
  return B.CreateSelect(B.CreateICmpUGT(T.Bytes, Offset), B.CreateSub(T.Bytes, Offset),
                        B.getInt64(0));
}

void TransferEmitter::forEachPlace(const Run &R) {
  auto Each = In == Sweep::Reverse ? &TransferEmitter::reverse : &TransferEmitter::forward;
  Value *Start = B.getInt64(R.Offset);
  if (R.Count == 1)
    return (this->*Each)(R, Start, smaller(bytesFrom(Start), R.Size));
  // The last place may be cut short, but not a float.
  uint64_t Whole = R.FloatTy && R.Size == R.FloatTy->getScalarSizeInBits() / 8 ? R.Size : 1;
  Value *Reach = B.CreateAdd(bytesFrom(Start), B.getInt64(R.Stride - Whole));
  repeat(smaller(B.CreateUDiv(Reach, B.getInt64(R.Stride)), R.Count), [&](Value *Index) {
    Value *Offset = B.CreateAdd(Start, B.CreateNSWMul(Index, B.getInt64(R.Stride)));
    bool Complete = Whole == R.Size || isa<Constant>(T.Bytes);
    (this->*Each)(R, Offset, Complete ? B.getInt64(R.Size) : smaller(bytesFrom(Offset), R.Size));
  });
}

/// Takes the places of all runs in an order that is safe if source and destination overlap:
/// downward when the one that is read starts before the one that is written.
void TransferEmitter::run() {
  bool ReadsDestination = In == Sweep::Reverse;
  auto AllRuns = [&](bool Down) {
    Downward = Down;
    ArrayRef<Run> Runs = Written.Runs;
    for (size_t Index = 0; Index < Runs.size(); Index++)
      forEachPlace(Runs[Down ? Runs.size() - 1 - Index : Index]);
  };
  auto FromSource = [&](bool IsActive) {
    HasSource = IsActive;
    if (!IsActive || !isa<MemMoveInst>(Write) || isSpaced())
      return AllRuns(false);
    Value *Gap = B.CreatePtrDiff(B.getInt8Ty(), ReadsDestination ? T.From : T.To,
                                 ReadsDestination ? T.To : T.From);
    branch(B.CreateICmpULT(Gap, T.Bytes), AllRuns);
  };
  branch(T.ToIsActive, [&](bool IsActive) {
    if (IsActive)
      branch(T.FromIsActive, FromSource);
  });
}

Value *TransferEmitter::at(Value *Base, Value *Offset) {
  unsigned Spacing = Base == T.To ? T.ToSpacing : Base == T.From ? T.FromSpacing : 1;
  if (Spacing == 1)
    return B.CreatePtrAdd(Base, Offset);
  // An outer derivative reads the stride from the type.
  Type *FloatTy = Written.Runs.front().FloatTy;
  return B.CreateGEP(ArrayType::get(FloatTy, Spacing), Base,
                     B.CreateExactSDiv(Offset, B.getInt64(bytesOfFloat(Written))));
}

/// Stores zeros if there is no source.
void TransferEmitter::storeEachFloat(Value *Source, Value *Offset, Value *Bytes) {
  Type *FloatTy = Written.Runs.front().FloatTy;
  forEachElement(Offset, Bytes, bytesOfFloat(Written), [&](Value *Element) {
    store(Source ? load(FloatTy, Source, Element) : Constant::getNullValue(FloatTy), Element);
  });
}

void TransferEmitter::clear(Value *Offset, Value *Bytes) {
  if (T.ToSpacing > 1)
    storeEachFloat(nullptr, Offset, Bytes);
  else
    B.CreateMemSet(at(T.To, Offset), B.getInt8(0), Bytes, Align(1));
}

void TransferEmitter::copy(Value *Source, Value *Offset, Value *Bytes) {
  if (isSpaced())
    storeEachFloat(Source, Offset, Bytes);
  else if (Source == T.From && isa<MemMoveInst>(Write))
    B.CreateMemMove(at(T.To, Offset), Align(1), at(Source, Offset), Align(1), Bytes);
  else
    B.CreateMemCpy(at(T.To, Offset), Align(1), at(Source, Offset), Align(1), Bytes);
}

Value *TransferEmitter::looksLikeAddress(Value *Bits) {
  constexpr uint64_t EndOfAddresses = uint64_t(1) << 48;
  return B.CreateICmpULT(B.CreateSub(Bits, B.getInt64(1)), B.getInt64(EndOfAddresses - 1));
}

// See Note [Words that are floats or pointers].
void TransferEmitter::clearStalePointers(const Run &R, Value *Offset, Value *Bytes) {
  if (!Written.Visible) {
    if (R.FloatTy->getScalarSizeInBits() < 8 * Word) {
      Value *Slack = B.CreateAnd(B.CreatePtrToInt(at(T.To, Offset), B.getInt64Ty()), Word - 1);
      Offset = B.CreateSub(Offset, Slack);
      Bytes = B.CreateAdd(B.CreateAdd(Bytes, Slack), B.getInt64(Word - 1));
    }
    bool IsTyped =
        isa<StoreInst>(Write) && Write.getOperand(0)->getType()->getScalarType() == R.FloatTy;
    uint64_t Cleared = IsTyped && R.FloatTy->isDoubleTy()  ? ClearedDouble
                       : IsTyped && R.FloatTy->isFloatTy() ? ClearedFloats
                                                           : 0;
    return forEachElement(Offset, Bytes, Word,
                          [&](Value *Element) { store(B.getInt64(Cleared), Element); });
  }
  // A seed is not written back: an outer derivative would take it for an integer.
  auto ClearIf = [&](Value *Condition, Value *Old, Value *Element) {
    branch(B.CreateFreeze(Condition), [&](bool IsStale) {
      if (IsStale)
        store(Constant::getNullValue(Old->getType()), Element);
    });
  };
  if (R.FloatTy->isIntegerTy(32) && R.Size == 4) {
    constexpr uint32_t SmallestNormalHalf = 1 << 20;
    Value *Old = load(R.FloatTy, T.To, Offset);
    // A zero stays, as an outer derivative may find a change there.
    ClearIf(B.CreateICmpULT(B.CreateSub(Old, B.getInt32(1)), B.getInt32(SmallestNormalHalf - 1)),
            Old, Offset);
  }
  if (R.FloatTy->isDoubleTy())
    forEachElement(Offset, Bytes, Word, [&](Value *Element) {
      Value *Old = load(B.getInt64Ty(), T.To, Element);
      ClearIf(looksLikeAddress(Old), Old, Element);
    });
}

void TransferEmitter::moveWord(const Run &R, Value *Offset) {
  Value *Zero = B.getInt64(0);
  Value *Moved = HasSource ? load(B.getInt64Ty(), T.From, Offset) : Zero;
  Value *IsPointer = B.CreateAnd(looksLikeAddress(Moved),
                                 looksLikeAddress(load(B.getInt64Ty(), T.Primal, Offset)));
  Value *Seed = Written.Visible ? load(B.getInt64Ty(), T.To, Offset) : Zero;
  IsPointer = B.CreateFreeze(IsPointer);
  if (!R.FloatTy->isDoubleTy() && (Written.Visible || Written.SourceVisible)) {
    constexpr uint64_t HighAddress = uint64_t(1) << 46;
    auto IsDoubtful = [&](Value *Bits, Value *Looks) {
      return B.CreateAnd(Looks, B.CreateICmpULT(Bits, B.getInt64(HighAddress)));
    };
    Value *Doubt =
        B.CreateOr(IsDoubtful(Moved, IsPointer), IsDoubtful(Seed, looksLikeAddress(Seed)));
    Machine.failIf(B, B.CreateFreeze(Doubt),
                   runTimeMessage({&Write, "it is unclear whether this copies a float or a pointer",
                                   "copy the members one by one"}));
  }
  Value *Kind = B.CreateZExt(IsPointer, B.getInt8Ty());
  if (!Written.Visible && !Written.SourceVisible)
    for (auto [Bits, Width] :
         {std::pair(ClearedDouble, Held::Double), {ClearedFloats, Held::Floats}})
      Kind =
          B.CreateSelect(B.CreateICmpEQ(Moved, B.getInt64(Bits)), B.getInt8(uint8_t(Width)), Kind);
  Seed = B.CreateSelect(looksLikeAddress(Seed), Zero, Seed);
  store(B.CreateSelect(B.CreateIsNull(Kind), Seed, Moved), Offset);
  B.CreateStore(Kind, at(T.Record, B.CreateUDiv(Offset, B.getInt64(Word))));
}

void TransferEmitter::forward(const Run &R, Value *Offset, Value *Bytes) {
  bool Carries = R.Carries && HasSource;
  if (R.K == Run::Plain || R.K == Run::Pointer) {
    if (Carries || T.Primal)
      copy(Carries ? T.From : T.Primal, Offset, Bytes);
  } else if (In == Sweep::Tangent) {
    Carries ? copy(T.From, Offset, Bytes) : clear(Offset, Bytes);
  } else if (R.K == Run::Either) {
    forEachElement(Offset, Bytes, Word, [&](Value *Element) { moveWord(R, Element); });
  } else if (R.Shared) {
    clearStalePointers(R, Offset, Bytes);
  }
}

/// Moves the adjoint of one element from the destination to the source.
void TransferEmitter::pullBack(Type *Ty, Type *FloatTy, Value *Offset) {
  bool Takes = Machine.isGpu() && Ty->isFloatingPointTy();
  Value *Adjoint =
      Takes ? Machine.take(B, at(T.To, Offset), Ty, AAMDNodes()) : load(Ty, T.To, Offset);
  if (!Takes)
    store(Constant::getNullValue(Ty), Offset);
  if (!HasSource)
    return;
  Summer Sum(B, Machine, Write);
  if (T.Contended)
    return Sum.addAtomically(at(T.From, Offset), Adjoint, FloatTy);
  Value *Old = load(Ty, T.From, Offset);
  B.CreateAlignedStore(Ty == FloatTy ? Sum.add(Old, Adjoint, FloatTy)
                                     : Sum.addWhereNonZero(Old, Adjoint, FloatTy),
                       at(T.From, Offset), Align(1));
}

void TransferEmitter::pullBackWord(const Run &R, Value *Offset) {
  Value *Kind = load(B.getInt8Ty(), T.Record, B.CreateUDiv(Offset, B.getInt64(Word)));
  auto Was = [&](Held H) { return B.CreateICmpEQ(Kind, B.getInt8(uint8_t(H))); };
  auto As = [&](Type *FloatTy) { pullBack(B.getInt64Ty(), FloatTy, Offset); };
  branch(Was(Held::Pointer), [&](bool WasPointer) {
    if (WasPointer)
      return store(B.getInt64(0), Offset);
    if (R.FloatTy->isFloatingPointTy())
      return As(R.FloatTy);
    branch(Was(Held::Unmarked), [&](bool Unmarked) {
      if (Unmarked)
        return As(R.FloatTy);
      branch(Was(Held::Double), [&](bool Wide) { As(Wide ? B.getDoubleTy() : B.getFloatTy()); });
    });
  });
}

void TransferEmitter::reverse(const Run &R, Value *Offset, Value *Bytes) {
  if (!R.isReversed())
    return;
  if (R.K == Run::Either)
    return forEachElement(Offset, Bytes, Word, [&](Value *Element) { pullBackWord(R, Element); });
  if (R.K != Run::Float || !R.Carries || !HasSource)
    return clear(Offset, Bytes);
  const DataLayout &DL = Write.getDataLayout();
  uint64_t Size = DL.getTypeAllocSize(R.FloatTy), Padding = Size - DL.getTypeStoreSize(R.FloatTy);
  forEachElement(Offset, B.CreateAdd(Bytes, B.getInt64(Padding)), Size,
                 [&](Value *Element) { pullBack(R.FloatTy, R.FloatTy, Element); });
}

void expectNoSeed(IRBuilderBase &B, const Target &Machine, const Instruction &Write, Value *Bits) {
  Value *Magnitude = B.CreateAnd(B.CreateFreeze(Bits), ~ClearedDouble);
  Machine.failIf(
      B, B.CreateICmpUGE(Magnitude, B.getInt64(uint64_t(1) << 52)),
      runTimeMessage({&Write, "a pointer is stored where the shadow holds a seed for a float",
                      "keep the pointers in a block of their own"}));
}

bool needsTransfer(const Layout &Written, Sweep In) {
  return any_of(Written.Runs, [&](const Run &R) {
    if (In == Sweep::Reverse)
      return R.isReversed();
    return In == Sweep::Tangent || R.Shared || (R.K != Run::Float && R.K != Run::Unknown);
  });
}

/// Makes a transfer among interleaved shadows a plain one that no direction has to repeat.
static void joinDirections(IRBuilderBase &B, Layout &Written, Transfer &T) {
  unsigned Width = std::exchange(T.ToSpacing, 1);
  T.To = createFirstDirection(B, T.To);
  T.From = std::exchange(T.FromSpacing, 1) > 1 ? createFirstDirection(B, T.From) : nullptr;
  T.Bytes = createScaledSize(B, B.CreateAnd(T.Bytes, ~(bytesOfFloat(Written) - 1)), Width);
  for (Run &R : Written.Runs) {
    R.Offset *= Width;
    R.Stride *= Width;
    R.Size = std::min(SaturatingMultiply<uint64_t>(R.Size, Width), Run::Unbounded);
  }
}

/// Moves an interleaved shadow on to the direction's own first float.
static void separateDirections(IRBuilderBase &B, const Layout &Written, Transfer &T) {
  Value *&Shadow = T.ToSpacing > 1 ? T.To : T.From;
  Value *Direction = createDirectionNumber(B, std::max(T.ToSpacing, T.FromSpacing));
  Shadow = B.CreateGEP(Written.Runs.front().FloatTy, createFirstDirection(B, Shadow), Direction);
}

void emitTransfer(IRBuilderBase &B, const Target &Machine, const Instruction &Write, Layout Written,
                  Sweep In, Transfer T) {
  if (T.ToSpacing > 1 && (T.FromSpacing > 1 || T.FromIsActive == B.getFalse()))
    joinDirections(B, Written, T);
  else if (T.ToSpacing != T.FromSpacing)
    separateDirections(B, Written, T);
  SmallVector<Value **> Passed;
  for (Value **V : {&T.Primal, &T.To, &T.ToIsActive, &T.From, &T.FromIsActive, &T.Bytes, &T.Record})
    if (*V && !isa<ConstantData>(*V))
      Passed.push_back(V);
  Values Arguments(make_pointee_range(Passed));
  Function &F =
      *createFunctionLike(*Write.getFunction(), typeOfCall(B.getVoidTy(), Arguments), ".transfer");
  F.removeFnAttr(Attribute::NoInline);
  F.addFnAttr(Attribute::AlwaysInline);
  F.setDoesNotThrow();
  marks::ShadowOnly.set(F);
  B.CreateCall(&F, Arguments);
  for (auto [V, Parameter] : zip(Passed, F.args()))
    *V = &Parameter;
  IRBuilder<>(BasicBlock::Create(B.getContext(), "", &F)).CreateRetVoid();
  TransferEmitter(F, Machine, Write, Written, In, T).run();
}

} // namespace kinase
