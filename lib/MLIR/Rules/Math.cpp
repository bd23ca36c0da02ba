// The one operation of `math` that is two rows of the table.

#include "MLIR/Differentiate/Partials.h"
#include "MLIR/Rules/Rules.h"

namespace mlir::kinase {
namespace {

struct SincosRule : Rule<SincosRule> {
  static ScalarPoint point(OpResult Result, Sweep &S) {
    return {Result.getResultNumber() == 0 ? "sin" : "cos",
            {S.primal(Result.getOwner()->getOperand(0))},
            S.primal(Result)};
  }

  void emitTangent(Operation *Op, Sweep &S) const {
    for (OpResult Result : Op->getResults())
      S.setChange(Result, applyPartial(S.B, point(Result, S), 0, S.change(Op->getOperand(0)),
                                       Mode::Forward));
  }

  void emitAdjoint(Operation *Op, Sweep &S) const {
    for (OpResult Result : Op->getResults())
      S.addChange(Op->getOperand(0),
                  applyPartial(S.B, point(Result, S), 0, S.change(Result), Mode::Reverse));
  }
};

} // namespace

void attachMathRules(MLIRContext &Context) { SincosRule::attachTo<math::SincosOp>(Context); }

} // namespace mlir::kinase
