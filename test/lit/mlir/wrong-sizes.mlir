// A seed or a tangent that has other sizes than its value stops the program.
// RUN: %mlir-opt --pass-pipeline='builtin.module(kinase-compile)' %s -o %t
// DEFINE: %{run} = not --crash mlir-runner %t -entry-point-result=f32
// RUN: %{run} -e reverse 2>&1 | FileCheck %s --check-prefix=SEED
// RUN: %{run} -e forward 2>&1 | FileCheck %s --check-prefix=TANGENT

!t = tensor<?xf32>

// SEED: wrong-sizes.mlir:[[@LINE+2]]:1: error: the seed of result 0 has the shape [2], but its value has [4]
// TANGENT: wrong-sizes.mlir:[[@LINE+1]]:1: error: the tangent of argument 0 has the shape [2], but its value has [4]
func.func private @squares(%x: !t) -> !t {
  %y = arith.mulf %x, %x : !t
  return %y : !t
}

func.func private @ones(%n: index) -> !t attributes {no_inline} {
  %one = arith.constant 1.0 : f32
  %t = tensor.splat %one[%n] : !t
  return %t : !t
}

func.func @reverse() -> f32 {
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %x = call @ones(%c4) : (index) -> !t
  %short = call @ones(%c2) : (index) -> !t
  %d = kinase.vjp @squares(%x, %short) wrt [0] : (!t, !t) -> !t
  %third = tensor.extract %d[%c2] : !t
  return %third : f32
}

func.func @forward() -> f32 {
  %c2 = arith.constant 2 : index
  %c4 = arith.constant 4 : index
  %x = call @ones(%c4) : (index) -> !t
  %short = call @ones(%c2) : (index) -> !t
  %d = kinase.jvp @squares(%x, %short) wrt [0] : (!t, !t) -> !t
  %third = tensor.extract %d[%c2] : !t
  return %third : f32
}
