// The manual's example.
// RUN: %mlir-opt --pass-pipeline='builtin.module(kinase-compile)' %s -o %t.mlir
// RUN: mlir-runner -O3 -e main -entry-point-result=void \
// RUN:   -shared-libs=%llvm-lib/libmlir_c_runner_utils.so %t.mlir | FileCheck %s

func.func private @loss(%w: tensor<2x3xf64>, %x: tensor<3xf64>) -> tensor<f64> {
  %zeros = arith.constant dense<0.0> : tensor<2xf64>
  %y = linalg.matvec ins(%w, %x : tensor<2x3xf64>, tensor<3xf64>)
                     outs(%zeros : tensor<2xf64>) -> tensor<2xf64>
  %zero = arith.constant dense<0.0> : tensor<f64>
  %sum = linalg.dot ins(%y, %y : tensor<2xf64>, tensor<2xf64>)
                    outs(%zero : tensor<f64>) -> tensor<f64>
  return %sum : tensor<f64>
}

func.func @main() {
  %w = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : tensor<2x3xf64>
  %x = arith.constant dense<[1.0, 0.5, -1.0]> : tensor<3xf64>
  %seed = arith.constant dense<1.0> : tensor<f64>
  %dx = kinase.vjp @loss(%w, %x, %seed) wrt [1]
      : (tensor<2x3xf64>, tensor<3xf64>, tensor<f64>) -> tensor<3xf64>

  %c0 = arith.constant 0 : index
  %pad = arith.constant 0.0 : f64
  %all = vector.transfer_read %dx[%c0], %pad : tensor<3xf64>, vector<3xf64>
  // CHECK: ( 2, 1, 0 )
  vector.print %all : vector<3xf64>
  return
}
