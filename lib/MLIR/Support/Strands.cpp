#include "MLIR/Support/Strands.h"

namespace mlir::kinase {

SmallVector<Strand> strandsOf(Operation *Op) {
  SmallVector<Strand> Found;
  if (auto Loop = dyn_cast<scf::ForOp>(Op)) {
    for (auto [Init, Yielded, Argument, Result] :
         zip_equal(Loop.getInitArgsMutable(), *Loop.getYieldedValuesMutable(),
                   Loop.getRegionIterArgs(), Loop.getResults()))
      Found.push_back({{&Init, &Yielded}, {Argument, Result}});
  } else if (auto If = dyn_cast<scf::IfOp>(Op)) {
    for (auto [I, Result] : llvm::enumerate(If.getResults()))
      Found.push_back(
          {{&If.thenYield()->getOpOperand(I), &If.elseYield()->getOpOperand(I)}, {Result}});
  } else if (auto While = dyn_cast<scf::WhileOp>(Op)) {
    for (auto [Init, Yielded, Argument] :
         zip_equal(While->getOpOperands(), While.getYieldOp()->getOpOperands(),
                   While.getBeforeArguments()))
      Found.push_back({{&Init, &Yielded}, {Argument}});
    for (auto [Passed, Argument, Result] : zip_equal(While.getConditionOp().getArgsMutable(),
                                                     While.getAfterArguments(), While.getResults()))
      Found.push_back({{&Passed}, {Argument, Result}});
  }
  return Found;
}

Operation *appendResults(Operation *Op, TypeRange More) {
  OperationState State(Op->getLoc(), Op->getName(), Op->getOperands(), Op->getResultTypes(),
                       Op->getAttrDictionary().getValue());
  State.addTypes(More);
  for (Region &Nested : Op->getRegions())
    State.addRegion()->takeBody(Nested);
  Operation *New = OpBuilder(Op).create(State);
  IRRewriter(Op).replaceOp(Op, New->getResults().drop_back(More.size()));
  return New;
}

} // namespace mlir::kinase
