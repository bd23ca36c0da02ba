// The operations of `arith` that have no row in the table.

#include "MLIR/Rules/Rules.h"

namespace mlir::kinase {

static void transposeSelect(arith::SelectOp Op, Value Seed, Sweep &S) {
  Value Condition = S.primal(Op.getCondition()), Zero = zeroLike(S.B, Seed);
  S.addChange(Op.getTrueValue(), arith::SelectOp::create(S.B, Condition, Seed, Zero));
  S.addChange(Op.getFalseValue(), arith::SelectOp::create(S.B, Condition, Zero, Seed));
}

static void transposeExtend(arith::ExtFOp Op, Value Seed, Sweep &S) {
  S.addChange(Op.getIn(), arith::TruncFOp::create(S.B, Op.getIn().getType(), Seed));
}

static void transposeTruncate(arith::TruncFOp Op, Value Seed, Sweep &S) {
  S.addChange(Op.getIn(), arith::ExtFOp::create(S.B, Op.getIn().getType(), Seed));
}

void attachArithRules(MLIRContext &Context) {
  attachLinear<arith::SelectOp, transposeSelect>(Context);
  attachLinear<arith::ExtFOp, transposeExtend>(Context);
  attachLinear<arith::TruncFOp, transposeTruncate>(Context);
}

} // namespace mlir::kinase
