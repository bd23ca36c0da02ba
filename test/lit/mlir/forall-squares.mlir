// Squares four numbers in two tiles of an scf.forall.
// RUN: %mlir-opt --pass-pipeline='builtin.module(kinase-compile)' %s | mlir-runner -e main \
// RUN:   -entry-point-result=void -shared-libs=%llvm-lib/libmlir_c_runner_utils.so | FileCheck %s
// CHECK-COUNT-2: ( 2, 4, 6, 8 )

func.func private @squares(%x: tensor<4xf64>) -> tensor<4xf64> {
  %empty = tensor.empty() : tensor<4xf64>
  %y = scf.forall (%i) = (0) to (4) step (2) shared_outs(%out = %empty) -> tensor<4xf64> {
    %tile = tensor.extract_slice %x[%i] [2] [1] : tensor<4xf64> to tensor<2xf64>
    %square = arith.mulf %tile, %tile : tensor<2xf64>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %square into %out[%i] [2] [1] : tensor<2xf64> into tensor<4xf64>
    }
  }
  return %y : tensor<4xf64>
}

func.func private @show(%t: tensor<4xf64>) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0.0 : f64
  %all = vector.transfer_read %t[%c0], %pad : tensor<4xf64>, vector<4xf64>
  vector.print %all : vector<4xf64>
  return
}

func.func @main() {
  %x = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf64>
  %ones = arith.constant dense<1.0> : tensor<4xf64>
  %dx = kinase.vjp @squares(%x, %ones) wrt [0] : (tensor<4xf64>, tensor<4xf64>) -> tensor<4xf64>
  call @show(%dx) : (tensor<4xf64>) -> ()
  %dy = kinase.jvp @squares(%x, %ones) wrt [0] : (tensor<4xf64>, tensor<4xf64>) -> tensor<4xf64>
  call @show(%dy) : (tensor<4xf64>) -> ()
  return
}
