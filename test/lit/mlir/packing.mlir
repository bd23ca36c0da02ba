// Packing, with tiles of static and of dynamic size. Upstream has no pass that lowers it, so the
// reference takes Kinase's rewrite, and `@main` checks that.
// RUN: %check-derivatives --reference-passes=kinase-fold-conjugates %s %t
// RUN: %mlir-opt --pass-pipeline='builtin.module(kinase-lower)' %s | mlir-runner -e main \
// RUN:   -entry-point-result=void -shared-libs=%llvm-lib/libmlir_c_runner_utils.so | FileCheck %s

!plain = tensor<2x3xf64>

func.func @static_tiles(%t: tensor<2x3xf64>, %pad: f64) -> (tensor<2x2x2xf64>, tensor<2x3xf64>) {
  %room = tensor.empty() : tensor<2x2x2xf64>
  %p = linalg.pack %t padding_value(%pad : f64) outer_dims_perm = [1, 0] inner_dims_pos = [1]
      inner_tiles = [2] into %room : !plain -> tensor<2x2x2xf64>
  %s = arith.mulf %p, %p : tensor<2x2x2xf64>
  %u = linalg.unpack %s outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [2] into %t
      : tensor<2x2x2xf64> -> !plain
  return %p, %u : tensor<2x2x2xf64>, !plain
}

!pairs = tensor<2x2xcomplex<f64>>

func.func @complex(%t: tensor<4xcomplex<f64>>) -> tensor<2x2xcomplex<f64>> {
  %room = tensor.empty() : !pairs
  %p = linalg.pack %t inner_dims_pos = [0] inner_tiles = [2] into %room : tensor<4xcomplex<f64>> -> !pairs
  return %p : !pairs
}

func.func private @two() -> index attributes {no_inline} {
  %c2 = arith.constant 2 : index
  return %c2 : index
}

func.func @dynamic_tiles(%t: tensor<2x3xf64>, %pad: f64) -> (tensor<?x2x?xf64>, tensor<2x3xf64>) {
  %n = call @two() : () -> index
  %room = tensor.empty(%n, %n) : tensor<?x2x?xf64>
  %p = linalg.pack %t padding_value(%pad : f64) outer_dims_perm = [1, 0] inner_dims_pos = [1]
      inner_tiles = [%n] into %room : !plain -> tensor<?x2x?xf64>
  %s = arith.mulf %p, %p : tensor<?x2x?xf64>
  %u = linalg.unpack %s outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [%n] into %t
      : tensor<?x2x?xf64> -> !plain
  return %p, %u : tensor<?x2x?xf64>, !plain
}

// CHECK:      ( ( ( 1, 2 ), ( 4, 5 ) ), ( ( 3, 9 ), ( 6, 9 ) ) )
// CHECK-NEXT: ( ( 1, 4, 9 ), ( 16, 25, 36 ) )
func.func @main() {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 9.0 : f64
  %t = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : !plain
  %p, %u = call @dynamic_tiles(%t, %pad) : (!plain, f64) -> (tensor<?x2x?xf64>, !plain)
  %packed = vector.transfer_read %p[%c0, %c0, %c0], %pad : tensor<?x2x?xf64>, vector<2x2x2xf64>
  vector.print %packed : vector<2x2x2xf64>
  %unpacked = vector.transfer_read %u[%c0, %c0], %pad : !plain, vector<2x3xf64>
  vector.print %unpacked : vector<2x3xf64>
  return
}
