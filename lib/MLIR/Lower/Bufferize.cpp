// Upstream's bufferization, kept from two mistakes that would change values.

#include "MLIR/Passes.h"
#include "MLIR/Support/Generics.h"
#include "MLIR/Support/Ties.h"

#include "mlir/Dialect/MemRef/Utils/MemRefUtils.h"

namespace mlir::kinase {

static void keepElements(OpOperand &Destination) {
  Emitter B(Destination.getOwner()->getLoc(), Destination.getOwner());
  Destination.set(bufferization::AllocTensorOp::create(
      B, cast<RankedTensorType>(Destination.get().getType()), ValueRange(), Destination.get()));
}

/// Upstream looks only at the sizes of the vector, and not at its mask or its map.
static bool onlySeemsToCover(vector::TransferWriteOp Op) {
  auto Ty = dyn_cast<RankedTensorType>(Op.getShapedType());
  auto Covers = [&](ArrayRef<int64_t> Sizes) {
    return all_of(zip(Sizes, Ty.getShape()),
                  [](auto Pair) { return std::get<0>(Pair) >= std::get<1>(Pair); });
  };
  return Ty && Ty.hasStaticShape() && !Op.isMasked() && all_of(Op.getIndices(), isZeroInteger) &&
         Covers(Op.getVectorType().getShape()) &&
         (Op.getMask() || !Covers(Op.getTransferChunkAccessed()));
}

/// The first mistake is to take a destination that is written in part to be overwritten everywhere.
void protectPartialWrites(ModuleOp Module) {
  Module.walk([](linalg::GenericOp Op) {
    for (OpOperand &Init : Op.getDpsInitsMutable())
      if (isTensor(Init.get()) && !Op.payloadUsesValueFromOperand(&Init) &&
          !indexed(Op, Init).Map.isProjectedPermutation())
        keepElements(Init);
  });
  Module.walk([](vector::TransferWriteOp Op) {
    if (onlySeemsToCover(Op))
      keepElements(Op.getBaseMutable());
  });
}

/// The second is to cast a slice to a dense buffer whose rows have a dynamic length, though the
/// slice may have gaps between its rows.
static void copyIfGapped(memref::CastOp Op) {
  auto From = dyn_cast<MemRefType>(Op.getSource().getType()),
       To = dyn_cast<MemRefType>(Op.getType());
  if (!From || !To || From.getLayout().isIdentity() || !To.getLayout().isIdentity() ||
      ShapedType::isStaticShape(To.getStridesAndOffset().first) ||
      memref::isStaticShapeAndContiguousRowMajor(From))
    return;
  Emitter B(Op.getLoc(), Op);
  Value Dense = memref::AllocOp::create(B, memref::getMixedSizes(B, B.getLoc(), Op.getSource()),
                                        To.getElementType(), To.getMemorySpace());
  memref::CopyOp::create(B, Op.getSource(), Dense);
  Op.getSourceMutable().set(Dense);
}

LogicalResult bufferize(ModuleOp Module) {
  constexpr StringLiteral ProgramsOwn = "programs_own";
  Module.walk([&](memref::CastOp Op) { Op->setAttr(ProgramsOwn, UnitAttr::get(Op.getContext())); });
  if (failed(runUpstream(Module, "one-shot-bufferize{bufferize-function-boundaries "
                                 "allow-return-allocs-from-loops "
                                 "function-boundary-type-conversion=identity-layout-map}")))
    return failure();
  Module.walk([&](memref::CastOp Op) {
    if (!Op->removeAttr(ProgramsOwn))
      copyIfGapped(Op);
  });
  return success();
}

} // namespace mlir::kinase
