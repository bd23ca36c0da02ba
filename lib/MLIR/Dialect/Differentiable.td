// The interface through which an operation gets its derivatives.

include "mlir/IR/OpBase.td"

def Differentiable : OpInterface<"Differentiable"> {
  let cppNamespace = "::mlir::kinase";
  let description = [{
    The rule for an operation. Each method is called on the original, of which the sweep has just
    made, or made earlier, a copy.
  }];
  let methods = [
    InterfaceMethod<"Says which values vary with which, or why this instance has no derivative.",
                    "void", "describeFlow", (ins "::mlir::kinase::Flow &":$flow)>,
    InterfaceMethod<"Sets the tangents of the results from those of the operands.",
                    "void", "emitTangent", (ins "::mlir::kinase::Sweep &":$sweep)>,
    InterfaceMethod<"Adds to the adjoints of the operands from those of the results.",
                    "void", "emitAdjoint", (ins "::mlir::kinase::Sweep &":$sweep)>,
  ];
}
