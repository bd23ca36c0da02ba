// A buffer that gets its contents at once, and is then only read, is a tensor by another name.

#include "MLIR/Normalize/Forms.h"
#include "MLIR/Support/Effects.h"
#include "MLIR/Support/Origins.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::kinase {

static bool isOnlyRead(Value Buffer, Operation *Writer) {
  return all_of(Buffer.getUsers(), [&](Operation *User) {
    if (User == Writer)
      return true;
    Operation *Beside = Writer->getBlock()->findAncestorOpInBlock(*User);
    if (!Beside || Beside->isBeforeInBlock(Writer))
      return false;
    if (isa<bufferization::CloneOp, memref::CastOp>(User))
      return isa<MemRefType>(User->getResult(0).getType()) && isOnlyRead(User->getResult(0), User);
    return isa<bufferization::ToTensorOp, memref::DeallocOp, memref::DimOp, memref::LoadOp,
               vector::TransferReadOp>(User);
  });
}

/// Makes all that read the buffer read the tensor, and erases them.
static void readInstead(Value Buffer, Value Tensor) {
  for (Operation *User : llvm::to_vector(Buffer.getUsers())) {
    Emitter B(User->getLoc(), User);
    auto Replace = [&](ValueRange New) { IRRewriter(User).replaceOp(User, New); };
    llvm::TypeSwitch<Operation *>(User)
        .Case([&](bufferization::ToTensorOp Op) {
          Replace(B.createOrFold<tensor::CastOp>(Op.getType(), Tensor));
        })
        .Case([&](memref::LoadOp Op) {
          Replace({tensor::ExtractOp::create(B, Tensor, Op.getIndices())});
        })
        .Case([&](memref::DimOp Op) { Replace({tensor::DimOp::create(B, Tensor, Op.getIndex())}); })
        .Case([&](vector::TransferReadOp Op) { Op.getBaseMutable().set(Tensor); })
        .Default([&](Operation *) {
          for (Value Copy : User->getResults())
            readInstead(Copy, Tensor);
          User->erase();
        });
  }
}

static void removeBuffer(Operation *Writer) {
  Value Tensor = Writer->getOperand(0);
  auto Store = dyn_cast<bufferization::MaterializeInDestinationOp>(Writer);
  Value Buffer = Store ? Value(Store.getDest()) : Writer->getResult(0);
  Operation *Maker = Buffer.getDefiningOp();
  if (!isTensor(Tensor) || (Store && !isa_and_present<memref::AllocOp, memref::AllocaOp>(Maker)) ||
      !isOnlyRead(Buffer, Writer))
    return;
  readInstead(Buffer, Tensor);
  Maker->erase();
}

/// A derivative may read the tensor after the function has overwritten or freed its buffer.
static void copyAtOnce(bufferization::ToTensorOp Op) {
  auto Ty = dyn_cast<RankedTensorType>(Op.getType());
  if (!Ty)
    return;
  Emitter B(Op.getLoc(), Op->getNextNode());
  auto Copy = bufferization::AllocTensorOp::create(B, Ty, ValueRange(), Op.getResult());
  Op.getResult().replaceAllUsesExcept(Copy, Copy);
}

/// The memory of the program in which the tensor lies and may be written, or null.
static Value bufferBehind(Emitter &B, Value Tensor) {
  Value Place = originOfPlace(Tensor);
  if (auto View = Place.getDefiningOp<bufferization::ToTensorOp>())
    return View.getWritable() ? View.getBuffer() : Value();
  auto Slice = Place.getDefiningOp<tensor::ExtractSliceOp>();
  Value Whole = Slice ? bufferBehind(B, Slice.getSource()) : Value();
  if (!Whole)
    return {};
  SmallVector<OpFoldResult> Offsets = Slice.getMixedOffsets(), Sizes = Slice.getMixedSizes(),
                            Strides = Slice.getMixedStrides();
  MemRefType Ty = memref::SubViewOp::inferRankReducedResultType(
      Slice.getType().getShape(), cast<MemRefType>(Whole.getType()), Offsets, Sizes, Strides);
  return memref::SubViewOp::create(B, Ty, Whole, Offsets, Sizes, Strides);
}

/// A destination that is a view of memory makes it a store, which later loads see.
static void keepStore(bufferization::MaterializeInDestinationOp Store) {
  Emitter B(Store.getLoc(), Store);
  if (Value Buffer = bufferBehind(B, Store.getDest()))
    bufferization::MaterializeInDestinationOp::create(B, Type(), Store.getSource(), Buffer,
                                                      /*restrict=*/false, /*writable=*/true);
}

void removeBuffers(func::FuncOp Function) {
  Function.walk(keepStore);
  SmallVector<Operation *> Writers;
  Function.walk([&](Operation *Op) {
    IRRewriter B(Op);
    llvm::TypeSwitch<Operation *>(Op)
        .Case([&](bufferization::AllocTensorOp Alloc) {
          if (Value Source = Alloc.getCopy())
            B.replaceOp(Op, Source);
          else
            B.replaceOpWithNewOp<tensor::EmptyOp>(Op, Alloc.getType(), Alloc.getDynamicSizes());
        })
        .Case([&](bufferization::DeallocTensorOp) { Op->erase(); })
        .Case([&](bufferization::ToBufferOp) { Writers.push_back(Op); })
        .Case([&](bufferization::MaterializeInDestinationOp Store) {
          if (isTensor(Store.getDest()))
            B.replaceOp(Op, B.createOrFold<tensor::CastOp>(Op->getLoc(), Store.getDest().getType(),
                                                           Store.getSource()));
          else
            Writers.push_back(Op);
        });
  });
  for_each(Writers, removeBuffer);
  if (holds(Function, llvm::IsaPred<bufferization::ToTensorOp>) && effectsOf(Function).Writes)
    Function.walk(copyAtOnce);
}

} // namespace mlir::kinase
