// Calls. The normal form leaves only recursive ones, and those of functions that can't be inlined.
// The derivative of a call is a call of the callee's derivative, which runs the callee again.

#include "MLIR/Differentiate/Derivatives.h"
#include "MLIR/Differentiate/Effects.h"
#include "MLIR/Rules/Rules.h"

namespace mlir::kinase {
namespace {

struct CallRule : Rule<CallRule> {
  void describeFlow(Operation *Op, Flow &Graph) const {
    if (!definedCallee(Op))
      return Graph.refuse(Op, "@" + cast<func::CallOp>(Op).getCallee() +
                                  " has no body; define it in this module");
    if (Effects Own = effectsOf(Op); Own.Reads || Own.Writes)
      return Graph.refuse(Op,
                          "the callee can't be inlined, and uses memory or calls a function "
                          "without a body; use scf.for and scf.if, or pass the data as tensors");
    if (mayDisguise(Op) && !all_of(Op->getResultTypes(), isDifferentiable))
      return Graph.refuse(Op, "the callee can't be inlined, and may return a float's bits in an "
                              "integer; return the float");
    Graph.connectAll(Op);
  }

  static SmallVector<Value> activeOperands(Operation *Op, Sweep &S) {
    return filter_to_vector(ValueRange(Op->getOperands()), [&](Value V) { return S.isActive(V); });
  }

  static ValueRange callDerivative(Operation *Op, Sweep &S, Mode Direction, ValueRange Changed) {
    SmallVector<int64_t> Wrt;
    for (auto [Index, Operand] : llvm::enumerate(Op->getOperands()))
      if (S.isActive(Operand))
        Wrt.push_back(Index);
    SmallVector<Value> Operands = S.primals(Op->getOperands());
    append_range(Operands, S.changesOrZeros(Changed));
    return func::CallOp::create(S.B, S.Callees.get(definedCallee(Op), Direction, Wrt), Operands)
        .getResults();
  }

  void emitTangent(Operation *Op, Sweep &S) const {
    S.setChanges(Op->getResults(), callDerivative(Op, S, Mode::Forward, activeOperands(Op, S)));
  }

  void emitAdjoint(Operation *Op, Sweep &S) const {
    ValueRange Gradients = callDerivative(Op, S, Mode::Reverse, Op->getResults());
    for (auto [Operand, Gradient] : zip_equal(activeOperands(Op, S), Gradients))
      S.addChange(Operand, Gradient);
  }
};

} // namespace

void attachFuncRules(MLIRContext &Context) { CallRule::attachTo<func::CallOp>(Context); }

} // namespace mlir::kinase
