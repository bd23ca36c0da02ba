// The operations that ask for derivatives, and that stop them.

include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Kinase_Dialect : Dialect {
  let name = "kinase";
  let summary = "Requests for derivatives";
  let cppNamespace = "::mlir::kinase";
  // All that derivatives are made of.
  let dependentDialects = [
    "affine::AffineDialect", "arith::ArithDialect", "cf::ControlFlowDialect",
    "complex::ComplexDialect", "func::FuncDialect", "linalg::LinalgDialect", "LLVM::LLVMDialect",
    "math::MathDialect", "scf::SCFDialect", "tensor::TensorDialect", "vector::VectorDialect"
  ];
  let hasOperationAttrVerify = 1;
}

class Request<string mnemonic>
    : Op<Kinase_Dialect, mnemonic, [DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let arguments = (ins FlatSymbolRefAttr:$callee, DenseI64ArrayAttr:$wrt, UnitAttr:$with_value,
                       Variadic<AnyType>:$inputs);
  let results = (outs Variadic<AnyType>:$derivatives);
  let assemblyFormat = [{
    $callee `(` $inputs `)` `wrt` $wrt (`with_value` $with_value^)? attr-dict
    `:` functional-type($inputs, $derivatives)
  }];
}

def VjpOp : Request<"vjp"> {
  let summary = "Reverse-mode derivative of a function";
  let description = [{
    Takes the callee's arguments and then one seed for each of its results. Returns one gradient
    for each index in `wrt`, after the callee's results if it is marked `with_value`. A memref in
    `wrt` has no result: its shadow follows the seeds.

    ```mlir
    %da = kinase.vjp @f(%a, %b, %seed) wrt [0] : (tensor<3xf64>, f64, f64) -> tensor<3xf64>
    ```
  }];
}

def JvpOp : Request<"jvp"> {
  let summary = "Forward-mode derivative of a function";
  let description = [{
    Takes the callee's arguments and then one tangent for each index in `wrt`. Returns the tangents
    of the callee's results, after those results if it is marked `with_value`.

    ```mlir
    %dy = kinase.jvp @f(%a, %b, %da) wrt [0] : (tensor<3xf64>, f64, tensor<3xf64>) -> f64
    ```
  }];
}

def StopGradientOp
    : Op<Kinase_Dialect, "stop_gradient", [Pure, AllTypesMatch<["input", "result"]>]> {
  let summary = "Its operand, as a constant";
  let arguments = (ins AnyType:$input);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$input attr-dict `:` type($input)";
  let hasVerifier = 1;
}
