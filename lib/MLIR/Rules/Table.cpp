// The one rule for all scalar operations that have a row in the table.

#include "MLIR/Differentiate/Partials.h"
#include "MLIR/Rules/Rules.h"

namespace mlir::kinase {
namespace {

struct TableRule : Rule<TableRule> {
  void describeFlow(Operation *Op, Flow &Graph) const {
    for (Value Result : Op->getResults())
      for (auto [Index, Operand] : llvm::enumerate(Op->getOperands()))
        if (variesWith(pointOf(Result), Index))
          Graph.connect(Operand, Result);
  }

  void emitTangent(Operation *Op, Sweep &S) const {
    for (Value Result : Op->getResults())
      for (auto [Index, Operand] : llvm::enumerate(Op->getOperands()))
        S.addChange(Result, applyPartial(S.B, pointOf(S.primal(Result)), Index, S.change(Operand),
                                         Mode::Forward));
  }

  void emitAdjoint(Operation *Op, Sweep &S) const {
    for (Value Result : Op->getResults()) {
      ScalarPoint At = pointOf(S.primal(Result));
      At.MayBeDropped = S.GuardsProducts;
      for (auto [Index, Operand] : llvm::enumerate(Op->getOperands()))
        if (S.isActive(Operand))
          S.addChange(Operand, applyPartial(S.B, At, Index, S.change(Result), Mode::Reverse));
    }
  }
};

} // namespace

void attachTableRules(MLIRContext &Context) {
  TableRule::attachTo<math::SincosOp>(Context);
  for (const TableOperation &Each : tableOperations())
    for (StringRef Name : {Each.Real, Each.Complex})
      if (!Name.empty())
        TableRule::attachTo(Context, Name);
}

} // namespace mlir::kinase
