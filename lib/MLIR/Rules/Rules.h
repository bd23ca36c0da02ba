// The rules for upstream operations, attached from outside as `Differentiable`.
#ifndef KINASE_MLIR_RULES_RULES_H
#define KINASE_MLIR_RULES_RULES_H

#include "MLIR/Differentiate/Sweep.h"

namespace mlir::kinase {

/// The base of a rule. Unless it says otherwise, each result varies with each operand.
template <class Derived> struct Rule : Differentiable::FallbackModel<Derived> {
  void describeFlow(Operation *Op, Flow &Graph) const { Graph.connectAll(Op); }

  static void attachTo(MLIRContext &Context, StringRef Name) {
    RegisteredOperationName::lookup(Name, &Context)->template attachInterface<Derived>();
  }
  template <class... Ops> static void attachTo(MLIRContext &Context) {
    (attachTo(Context, Ops::getOperationName()), ...);
  }

private:
  friend Derived;
  Rule() = default;
};

/// The rule for an operation that is linear in its differentiable operands taken together. Its
/// tangent is the same operation on tangents, and `Transpose` gets the adjoint of its result.
template <class OpT, void (*Transpose)(OpT, Value, Sweep &)>
struct LinearRule : Rule<LinearRule<OpT, Transpose>> {
  void emitTangent(Operation *Op, Sweep &S) const {
    if (none_of(Op->getOperands(), [&](Value V) { return S.change(V); }))
      return;
    SmallVector<Value> Operands;
    for (Value V : Op->getOperands())
      Operands.push_back(isDifferentiable(V.getType()) ? S.changeOrZero(V) : S.primal(V));
    Operation *Tangent = S.B.clone(*Op);
    Tangent->setOperands(Operands);
    S.setChange(Op->getResult(0), Tangent->getResult(0));
  }
  void emitAdjoint(Operation *Op, Sweep &S) const {
    Transpose(cast<OpT>(Op), S.change(Op->getResult(0)), S);
  }
};

template <class OpT, void (*Transpose)(OpT, Value, Sweep &)>
void attachLinear(MLIRContext &Context) {
  LinearRule<OpT, Transpose>::template attachTo<OpT>(Context);
}

/// The scalar operations of `arith`, `math` and `complex` that have a row in the table.
void attachTableRules(MLIRContext &Context);

void attachArithRules(MLIRContext &Context);
void attachComplexRules(MLIRContext &Context);
void attachFuncRules(MLIRContext &Context);
void attachLinalgRules(MLIRContext &Context);
void attachSCFRules(MLIRContext &Context);
void attachTensorRules(MLIRContext &Context);

} // namespace mlir::kinase

#endif
