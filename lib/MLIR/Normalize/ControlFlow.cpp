// Upstream lowers affine loops and lifts branches. Its rewrites of parallel loops as sequential
// ones take neither shared tensors nor reductions, so those are here.

#include "MLIR/Normalize/Forms.h"
#include "MLIR/Support/Effects.h"
#include "MLIR/Support/Strands.h"
#include "MLIR/Support/Ties.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::kinase {

/// Copies a block here, and returns the copy of its terminator, which the caller must erase.
static Operation *copyBlock(Emitter &B, Block &Body, ValueRange Arguments) {
  IRMapping Copies;
  Copies.map(Body.getArguments(), Arguments);
  Operation *Last = nullptr;
  for (Operation &Op : Body)
    Last = B.clone(Op, Copies);
  return Last;
}

/// Copies a block here, and returns the operands of its terminator.
static SmallVector<Value> runBlock(Emitter &B, Block &Body, ValueRange Arguments) {
  OwningOpRef<Operation *> Last = copyBlock(B, Body, Arguments);
  return Last->getOperands();
}

static SmallVector<Value> expandForall(Emitter &B, scf::ForallOp Loop) {
  auto Body = [&](OpBuilder &, Location, ValueRange Counters, ValueRange Carried) {
    OwningOpRef<Operation *> Last = copyBlock(B, *Loop.getBody(), join(Counters, Carried));
    scf::ValueVector Next = Carried;
    for (Operation &Op : cast<scf::InParallelOp>(*Last).getYieldingOps()) {
      auto Insert = cast<tensor::ParallelInsertSliceOp>(Op);
      Value &Whole = Next[llvm::find(Carried, Insert.getDest()) - Carried.begin()];
      Whole = tensor::InsertSliceOp::create(B, Insert.getSource(), Whole, Insert.getMixedOffsets(),
                                            Insert.getMixedSizes(), Insert.getMixedStrides());
    }
    return Next;
  };
  return scf::buildLoopNest(B, B.getLoc(), Loop.getLowerBound(B), Loop.getUpperBound(B),
                            Loop.getStep(B), Loop.getOutputs(), Body)
      .results;
}

static SmallVector<Value> expandParallel(Emitter &B, scf::ParallelOp Loop) {
  auto Body = [&](OpBuilder &, Location, ValueRange Counters, ValueRange Totals) {
    OwningOpRef<Operation *> Reduce = copyBlock(B, *Loop.getBody(), Counters);
    scf::ValueVector Next;
    for (auto [Total, Term, Combine] :
         zip_equal(Totals, Reduce->getOperands(), Reduce->getRegions()))
      Next.push_back(runBlock(B, Combine.front(), {Total, Term}).front());
    return Next;
  };
  return scf::buildLoopNest(B, B.getLoc(), Loop.getLowerBound(), Loop.getUpperBound(),
                            Loop.getStep(), Loop.getInitVals(), Body)
      .results;
}

static SmallVector<Value> expandSwitch(Emitter &B, scf::IndexSwitchOp Switch, unsigned Case = 0) {
  if (Case == Switch.getNumCases())
    return runBlock(B, Switch.getDefaultBlock(), {});
  Value Matches = arith::CmpIOp::create(B, arith::CmpIPredicate::eq, Switch.getArg(),
                                        indexConstant(B, Switch.getCases()[Case]));
  auto Then = [&](OpBuilder &, Location) {
    scf::YieldOp::create(B, runBlock(B, Switch.getCaseBlock(Case), {}));
  };
  auto Else = [&](OpBuilder &, Location) {
    scf::YieldOp::create(B, expandSwitch(B, Switch, Case + 1));
  };
  return scf::IfOp::create(B, Matches, Then, Else).getResults();
}

static void expand(Operation *Op) {
  Emitter B(Op->getLoc(), Op);
  auto Replace = [&](ValueRange New) { IRRewriter(Op).replaceOp(Op, New); };
  llvm::TypeSwitch<Operation *>(Op)
      .Case([&](scf::ForallOp Loop) { Replace(expandForall(B, Loop)); })
      .Case([&](scf::ParallelOp Loop) { Replace(expandParallel(B, Loop)); })
      .Case([&](scf::IndexSwitchOp Switch) { Replace(expandSwitch(B, Switch)); })
      .Case([&](ub::PoisonOp Poison) { Replace(blankOf(B, Poison.getType())); })
      .Case([&](scf::ExecuteRegionOp Inner) {
        if (Inner.getRegion().hasOneBlock())
          Replace(runBlock(B, Inner.getRegion().front(), {}));
      });
}

/// Lifting keeps one exit of each kind, so a block that is never left must seem to return.
static void returnInstead(Operation *Op) {
  Operation *Parent = Op->getParentOp();
  if (!isa<ub::UnreachableOp, LLVM::UnreachableOp>(Op) ||
      !isa<func::FuncOp, scf::ExecuteRegionOp>(Parent))
    return;
  Emitter B(Op->getLoc(), Op);
  auto Blank = [&](Type Ty) { return blankOf(B, Ty); };
  if (auto Function = dyn_cast<func::FuncOp>(Parent))
    func::ReturnOp::create(B, map_to_vector(Function.getResultTypes(), Blank));
  else
    scf::YieldOp::create(B, map_to_vector(Parent->getResultTypes(), Blank));
  Op->erase();
}

LogicalResult structure(func::FuncOp Function) {
  lowerBeforeFolding(Function);
  bool HasAffineRegions = false, HasBranches = false;
  Function.walk([&](Operation *Op) {
    HasAffineRegions |=
        isa<affine::AffineYieldOp, affine::AffineReadOpInterface, affine::AffineWriteOpInterface>(
            Op);
    HasBranches |= Op->getNumSuccessors() > 0;
  });
  if (HasAffineRegions && failed(runUpstream(Function, "lower-affine")))
    return failure();
  // Lifting tests each loop at its end. The canonicalizer moves the test back to where it was.
  if (HasBranches) {
    Function.walk(returnInstead);
    if (failed(runUpstream(Function, "lift-cf-to-scf, canonicalize")))
      return failure();
  }
  IRRewriter Rewriter(Function.getContext());
  (void)eraseUnreachableBlocks(Rewriter, Function.getBody());
  Function.walk(expand);
  return success();
}

/// Makes the loop count how often its condition holds, in a last result.
static scf::WhileOp addCounter(Emitter &B, scf::WhileOp Loop) {
  OpBuilder::InsertionGuard Guard(B);
  Type Index = B.getIndexType();
  appendOperands(Loop, indexConstant(B, 0));
  appendOperands(Loop.getConditionOp(), Loop.getBeforeBody()->addArgument(Index, B.getLoc()));
  B.setInsertionPoint(Loop.getYieldOp());
  Value Done = Loop.getAfterBody()->addArgument(Index, B.getLoc());
  appendOperands(Loop.getYieldOp(), {arith::AddIOp::create(B, Done, indexConstant(B, 1))});
  return cast<scf::WhileOp>(appendResults(Loop, Index));
}

void rewriteAsCounted(scf::WhileOp Loop) {
  Emitter B(Loop.getLoc(), Loop);
  auto Counting = cast<scf::WhileOp>(B.clone(*Loop));
  B.setInsertionPoint(Counting);
  Value Count = addCounter(B, Counting).getResults().back();
  B.setInsertionPoint(Loop);

  markAsRepeated(Loop);
  auto Test = [&](ValueRange Carried) {
    return llvm::to_vector(drop_begin(runBlock(B, *Loop.getBeforeBody(), Carried)));
  };
  auto Body = [&](OpBuilder &, Location, Value, ValueRange Carried) {
    scf::YieldOp::create(B, runBlock(B, *Loop.getAfterBody(), Test(Carried)));
  };
  Value Begin = indexConstant(B, 0), Step = indexConstant(B, 1);
  auto Counted = scf::ForOp::create(B, Begin, Count, Step, Loop.getInits(), Body);
  IRRewriter(Loop).replaceOp(Loop, Test(Counted.getResults()));
}

} // namespace mlir::kinase
