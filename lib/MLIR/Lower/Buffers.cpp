// The passes just before and just after bufferization.
//
// A gradient keeps many temporaries alive and frees them together, upon which malloc hands their
// pages back to the system, and the next call faults them in again. One block is kept by malloc,
// and lets a temporary take the place, still in the cache, of one that has just died.

#include "MLIR/Normalize/Forms.h"
#include "MLIR/Passes.h"
#include "MLIR/Support/DeadCode.h"
#include "MLIR/Support/Effects.h"
#include "MLIR/Support/Generics.h"
#include "MLIR/Support/Ties.h"

#include "mlir/Dialect/Bufferization/Transforms/BufferViewFlowAnalysis.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"

namespace mlir::kinase {

/// Marks a function whose buffers are all the program's own business.
static constexpr StringLiteral FreesByHand = "frees_by_hand";
static constexpr StringLiteral ManualDeallocation =
    bufferization::BufferizationDialect::kManualDeallocation;

/// After CSE many operations start from one tensor of zeros, which bufferization would copy.
static Value freshCopy(Emitter &B, Value Init) {
  if (auto Fill = Init.getDefiningOp<linalg::FillOp>())
    return filled(B, freshCopy(B, Fill.output()), Fill.value());
  if (SplatElementsAttr Splat; matchPattern(Init, m_Constant(&Splat)) && isTensor(Init)) {
    Attribute Element = Splat.getSplatValue<Attribute>();
    auto Parts = dyn_cast<ArrayAttr>(Element);
    return filled(B, emptyLike(B, Init),
                  Parts ? Value(complex::ConstantOp::create(B, Splat.getElementType(), Parts))
                        : arith::ConstantOp::create(B, cast<TypedAttr>(Element)));
  }
  auto Empty = Init.getDefiningOp<tensor::EmptyOp>();
  return Empty ? B.clone(*Empty)->getResult(0) : Init;
}

static void prepare(func::FuncOp Function) {
  Function.walk([](tensor::ExpandShapeOp Op) {
    Emitter B(Op.getLoc(), Op);
    IRRewriter(Op).replaceOp(Op, buildExpansion(B, Op.getSrc(), Op.getResultType(),
                                                Op.getReassociationIndices(),
                                                Op.getMixedOutputShape()));
  });
  Function.walk([](DestinationStyleOpInterface Op) {
    Emitter B(Op.getLoc(), Op);
    for (OpOperand &Init : Op.getDpsInitsMutable())
      Init.set(freshCopy(B, Init.get()));
  });
  for (Block &Body : Function.getBody())
    eraseDeadCode(Body);

  // A caller in another language does not expect its arguments to be overwritten.
  constexpr StringLiteral Writable = "bufferization.writable";
  if (Function.isPublic() && !Function.isExternal())
    for (auto [Index, Argument] : llvm::enumerate(Function.getArguments()))
      if (isTensor(Argument) && !Function.getArgAttr(Index, Writable))
        Function.setArgAttr(Index, Writable, BoolAttr::get(Function.getContext(), false));
}

namespace {

constexpr int64_t CacheLine = 64;

/// A buffer that does not outlive its block, and the first and last operations there that use it.
struct Temporary {
  memref::AllocOp Alloc;
  Operation *First = nullptr, *Last = nullptr;
  int64_t Bytes = 0, Offset = 0;
};

} // namespace

/// Whether the operation can't keep hold of a buffer, other than in its results.
static bool onlyBorrows(OpOperand &Use) {
  Operation *Op = Use.getOwner();
  if (auto Store = dyn_cast<memref::StoreOp>(Op))
    return Store.getValue() != Use.get();
  return isa<linalg::LinalgOp, ViewLikeOpInterface, memref::LoadOp, memref::CopyOp, memref::DimOp,
             memref::CastOp, memref::ReshapeOp, arith::SelectOp, func::CallOp, scf::ForOp,
             scf::YieldOp, vector::TransferReadOp, vector::TransferWriteOp>(Op);
}

static std::optional<Temporary> temporaryOf(memref::AllocOp Alloc,
                                            const BufferViewFlowAnalysis &Aliases) {
  MemRefType Ty = Alloc.getType();
  Type Element = Ty.getElementType();
  if (!Ty.hasStaticShape() || !Ty.getLayout().isIdentity() || Ty.getMemorySpace() ||
      !(Element.isIntOrIndexOrFloat() || isa<ComplexType>(Element)) || Alloc->use_empty() ||
      Alloc->hasAttr(ManualDeallocation) || Alloc.getAlignment().value_or(0) > CacheLine)
    return std::nullopt;

  Temporary Found{Alloc};
  uint64_t ElementBytes = llvm::PowerOf2Ceil(DataLayout::closest(Alloc).getTypeSize(Element));
  Found.Bytes = llvm::alignTo(Ty.getNumElements() * ElementBytes, CacheLine);
  for (Value Alias : Aliases.resolve(Alloc)) {
    if (!isa<BaseMemRefType>(Alias.getType()))
      continue;
    for (OpOperand &Use : Alias.getUses()) {
      Operation *User = Alloc->getBlock()->findAncestorOpInBlock(*Use.getOwner());
      if (!User || User->hasTrait<OpTrait::IsTerminator>() || !onlyBorrows(Use))
        return std::nullopt;
      if (!Found.First || User->isBeforeInBlock(Found.First))
        Found.First = User;
      if (!Found.Last || Found.Last->isBeforeInBlock(User))
        Found.Last = User;
    }
  }
  return Found;
}

/// Gives each temporary the lowest place that is free when it is born. Returns the total size.
static int64_t place(MutableArrayRef<Temporary> Temporaries) {
  llvm::sort(Temporaries, [](const Temporary &A, const Temporary &B) {
    return A.First->isBeforeInBlock(B.First);
  });
  SmallVector<Temporary *> Live; // By offset.
  int64_t Total = 0;
  for (Temporary &New : Temporaries) {
    erase_if(Live, [&](Temporary *Old) { return Old->Last->isBeforeInBlock(New.First); });
    auto *Next = Live.begin();
    for (; Next != Live.end() && New.Offset + New.Bytes > (*Next)->Offset; ++Next)
      New.Offset = (*Next)->Offset + (*Next)->Bytes;
    Live.insert(Next, &New);
    Total = std::max(Total, New.Offset + New.Bytes);
  }
  return Total;
}

static void pack(Block *Body, const BufferViewFlowAnalysis &Aliases) {
  SmallVector<Temporary> Temporaries;
  for (memref::AllocOp Alloc : Body->getOps<memref::AllocOp>())
    if (std::optional<Temporary> Found = temporaryOf(Alloc, Aliases))
      Temporaries.push_back(*Found);
  if (Temporaries.size() < 2)
    return;

  Emitter B(Temporaries.front().Alloc.getLoc(), Temporaries.front().Alloc);
  Value Whole = memref::AllocOp::create(B, MemRefType::get({place(Temporaries)}, B.getI8Type()),
                                        B.getI64IntegerAttr(CacheLine));
  for (Temporary &Each : Temporaries) {
    B.setInsertionPoint(Each.Alloc);
    IRRewriter(Each.Alloc)
        .replaceOpWithNewOp<memref::ViewOp>(Each.Alloc, Each.Alloc.getType(), Whole,
                                            indexConstant(B, Each.Offset), ValueRange());
  }
}

/// Two gradients are often one value, and the caller frees each.
static void copySharedResults(func::ReturnOp Return) {
  Emitter B(Return.getLoc(), Return);
  SmallVector<Value> Earlier;
  for (OpOperand &Result : Return->getOpOperands()) {
    Value Buffer = Result.get();
    if (!isa<MemRefType>(Buffer.getType()))
      continue;
    Value Start = memref::ExtractAlignedPointerAsIndexOp::create(B, Buffer);
    Value IsShared = constant(B, B.getI1Type(), 0);
    for (Value Other : Earlier)
      IsShared = arith::OrIOp::create(
          B, IsShared, arith::CmpIOp::create(B, arith::CmpIPredicate::eq, Start, Other));
    auto Copy = [&](OpBuilder &, Location) {
      scf::YieldOp::create(B, bufferization::CloneOp::create(B, Buffer).getResult());
    };
    auto Keep = [&](OpBuilder &, Location) { scf::YieldOp::create(B, Buffer); };
    if (!Earlier.empty())
      Result.set(scf::IfOp::create(B, IsShared, Copy, Keep).getResult(0));
    Earlier.push_back(Start);
  }
}

template <class Kind> static bool hasType(TypeRange Types) {
  return any_of(Types, llvm::IsaPred<Kind>);
}

static bool hasTensors(func::FuncOp Function) {
  return hasType<TensorType>(Function.getArgumentTypes()) ||
         holds(Function, [](Operation *Op) { return hasType<TensorType>(Op->getResultTypes()); });
}

/// Whether it may come to own a buffer, or has to hand one to its caller.
static bool tradesBuffers(func::FuncOp Function) {
  return hasType<BaseMemRefType>(Function.getResultTypes()) || holds(Function, [](Operation *Op) {
           return isa<memref::AllocOp, bufferization::CloneOp, CallOpInterface>(Op) &&
                  hasType<BaseMemRefType>(Op->getResultTypes());
         });
}

/// Bufferization frees what the program allocates, unless the program frees anything itself.
static void markManualBuffers(ModuleOp Module) {
  auto IsFree = llvm::IsaPred<memref::DeallocOp>;
  bool ProgramFrees = anyUnder(Module, IsFree);
  Module.walk([&](func::FuncOp Function) {
    UnitAttr Set = UnitAttr::get(Module.getContext());
    if (!hasTensors(Function) && (ProgramFrees || !tradesBuffers(Function)))
      Function->setAttr(FreesByHand, Set);
    if (Function->hasAttr(FreesByHand) || anyUnder(Function, IsFree))
      Function.walk([&](Operation *Op) {
        if (isa<memref::AllocOp, memref::DeallocOp, bufferization::CloneOp>(Op))
          Op->setAttr(ManualDeallocation, Set);
      });
  });
}

LogicalResult prepareBuffers(ModuleOp Module) {
  removeAnnotations(Module);
  // The buffers of tensors are always freed for the program.
  Module.walk([](bufferization::DeallocTensorOp Op) { Op.erase(); });
  markManualBuffers(Module);
  // Freeing needs structured loops, and bufferization a region that has one exit. Upstream lowers a
  // switch by the low 32 bits of its index.
  auto Structure = [](func::FuncOp Function) {
    bool IsFine = Function->hasAttr(FreesByHand) &&
                  !holds(Function, llvm::IsaPred<scf::ExecuteRegionOp, scf::IndexSwitchOp>);
    return WalkResult(IsFine ? success() : structure(Function));
  };
  if (Module.walk(Structure).wasInterrupted())
    return failure();
  RewritePatternSet Patterns(Module.getContext());
  vector::populateVectorScanLoweringPatterns(Patterns);
  walkAndApplyPatterns(Module, std::move(Patterns));
  generalize(Module);
  if (failed(resolveSizes(Module)))
    return failure();
  Module.walk(prepare);
  protectPartialWrites(Module);
  return success();
}

LogicalResult packBuffers(ModuleOp Module) {
  BufferViewFlowAnalysis Aliases(Module);
  Module.walk([&](Block *Body) { pack(Body, Aliases); });
  return success();
}

LogicalResult freeBuffers(ModuleOp Module) {
  auto Free = [](func::FuncOp Function) {
    return WalkResult(
        runUpstream(Function, Function->hasAttr(FreesByHand)
                                  ? "expand-realloc"
                                  : "expand-realloc{emit-deallocs=false}, canonicalize, "
                                    "ownership-based-buffer-deallocation"));
  };
  if (Module.walk(Free).wasInterrupted())
    return failure();
  return runUpstream(Module, "canonicalize, buffer-deallocation-simplification,"
                             "bufferization-lower-deallocations, cse, canonicalize");
}

LogicalResult separateResults(ModuleOp Module) {
  Module.walk([](func::FuncOp Function) {
    if (!Function->removeAttr(FreesByHand) && Function.isPublic())
      Function.walk(copySharedResults);
  });
  return success();
}

} // namespace mlir::kinase
