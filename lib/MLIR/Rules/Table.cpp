// The one rule for all scalar operations that have a row in the table.

#include "MLIR/Differentiate/Partials.h"
#include "MLIR/Rules/Rules.h"

namespace mlir::kinase {
namespace {

/// A guard there would slow a contraction's innermost loop.
bool isTermOfReduction(Operation *Op) {
  auto Generic = dyn_cast<linalg::LinalgOp>(Op->getParentOp());
  return Generic && Generic.getNumReductionLoops() > 0;
}

struct TableRule : Rule<TableRule> {
  void describeFlow(Operation *Op, Flow &Graph) const {
    for (auto [Index, Operand] : llvm::enumerate(Op->getOperands()))
      if (variesWith(pointOf(Op), Index))
        Graph.connect(Operand, Op->getResult(0));
  }

  void emitTangent(Operation *Op, Sweep &S) const {
    ScalarPoint At = pointOf(S.primal(Op->getResult(0)).getDefiningOp());
    for (auto [Index, Operand] : llvm::enumerate(Op->getOperands()))
      S.addChange(Op->getResult(0), applyPartial(S.B, At, Index, S.change(Operand), Mode::Forward));
  }

  void emitAdjoint(Operation *Op, Sweep &S) const {
    ScalarPoint At = pointOf(S.primal(Op->getResult(0)).getDefiningOp());
    At.MayBeDropped = S.mayBeDropped(Op->getResult(0)) && !isTermOfReduction(Op);
    Value Seed = S.change(Op->getResult(0));
    for (auto [Index, Operand] : llvm::enumerate(Op->getOperands()))
      if (S.isActive(Operand))
        S.addChange(Operand, applyPartial(S.B, At, Index, Seed, Mode::Reverse));
  }
};

} // namespace

void attachTableRules(MLIRContext &Context) {
  for (const TableOperation &Each : tableOperations())
    for (StringRef Name : {Each.Real, Each.Complex})
      if (!Name.empty())
        TableRule::attachTo(Context, Name);
}

} // namespace mlir::kinase
