// What each clean-up pass achieves alone.
// DEFINE: %{opt} = %mlir-opt %s --mlir-print-local-scope
// RUN: %{opt} --pass-pipeline='builtin.module(kinase-fold-transposes)' | FileCheck %s --check-prefix=TRANSPOSES
// RUN: %{opt} --pass-pipeline='builtin.module(kinase-fold-conjugates)' | FileCheck %s --check-prefix=CONJUGATES
// RUN: %{opt} --pass-pipeline='builtin.module(kinase-remove-zeros)' | FileCheck %s --check-prefix=ZEROS
// RUN: %{opt} --pass-pipeline='builtin.module(kinase-share-contractions)' | FileCheck %s --check-prefix=SHARE
// RUN: %{opt} --pass-pipeline='builtin.module(kinase-fuse-elementwise)' | FileCheck %s --check-prefix=FUSE

!m = tensor<4x4xf64>
!c = tensor<4xcomplex<f64>>

// TRANSPOSES-LABEL: @transposes_around(
// TRANSPOSES:     linalg.generic {{.*}} -> (d2, d0)>, {{.*}} -> (d2, d1)>, {{.*}} -> (d1, d0)>
// TRANSPOSES-NOT: linalg.{{generic|transpose}}
func.func @transposes_around(%a: !m, %b: !m, %x: f64) -> !m {
  %init = tensor.splat %x : !m
  %t = linalg.transpose ins(%a : !m) outs(%init : !m) permutation = [1, 0]
  %p = linalg.matmul ins(%t, %b : !m, !m) outs(%init : !m) -> !m
  %r = linalg.transpose ins(%p : !m) outs(%init : !m) permutation = [1, 0]
  return %r : !m
}

// TRANSPOSES-LABEL: @transpose_pair(
// TRANSPOSES-NEXT: return %arg0
func.func @transpose_pair(%a: !m) -> !m {
  %t = linalg.transpose ins(%a : !m) outs(%a : !m) permutation = [1, 0]
  %r = linalg.transpose ins(%t : !m) outs(%a : !m) permutation = [1, 0]
  return %r : !m
}

// TRANSPOSES-LABEL: @behind_reshapes(
// TRANSPOSES:     linalg.generic {{.*}} "reduction"{{.*}} ins(%arg0, %arg1
// TRANSPOSES-NOT: linalg.{{generic|transpose}}
// TRANSPOSES:     return
func.func @behind_reshapes(%a: tensor<3x2x4xf64>, %b: tensor<2x5xf64>, %x: f64) -> tensor<3x5x4xf64> {
  %e = tensor.empty() : tensor<3x4x2xf64>
  %t = linalg.transpose ins(%a : tensor<3x2x4xf64>) outs(%e : tensor<3x4x2xf64>) permutation = [0, 2, 1]
  %m = tensor.collapse_shape %t [[0, 1], [2]] : tensor<3x4x2xf64> into tensor<12x2xf64>
  %init = tensor.splat %x : tensor<12x5xf64>
  %p = linalg.matmul ins(%m, %b : tensor<12x2xf64>, tensor<2x5xf64>) outs(%init : tensor<12x5xf64>) -> tensor<12x5xf64>
  %q = tensor.expand_shape %p [[0, 1], [2]] output_shape [3, 4, 5] : tensor<12x5xf64> into tensor<3x4x5xf64>
  %f = tensor.empty() : tensor<3x5x4xf64>
  %r = linalg.transpose ins(%q : tensor<3x4x5xf64>) outs(%f : tensor<3x5x4xf64>) permutation = [0, 2, 1]
  return %r : tensor<3x5x4xf64>
}

// CONJUGATES-LABEL: @conjugate_pair(
// CONJUGATES-NEXT: return %arg0
func.func @conjugate_pair(%a: !c) -> !c {
  %b = linalg.map { complex.conj } ins(%a : !c) outs(%a : !c)
  %r = linalg.map { complex.conj } ins(%b : !c) outs(%a : !c)
  return %r : !c
}

// ZEROS-LABEL: @zero_adjoint(
// ZEROS-NEXT: return %arg1
func.func @zero_adjoint(%a: !m, %b: !m) -> !m {
  %zeros = arith.constant dense<0.0> : !m
  %p = arith.negf %zeros : !m
  %q = arith.mulf %p, %a fastmath<nnan,nsz> : !m
  %r = arith.addf %q, %b fastmath<nsz> : !m
  return %r : !m
}

// The other factor may hold a NaN.
// ZEROS-LABEL: @zero_factor(
// ZEROS: arith.mulf
func.func @zero_factor(%a: !m) -> !m {
  %zeros = arith.constant dense<0.0> : !m
  %p = linalg.matmul ins(%zeros, %a : !m, !m) outs(%zeros : !m) -> !m
  return %p : !m
}

// A B + (B' A') needs one contraction.
// SHARE-LABEL: @common_contraction(
// SHARE:     "reduction"
// SHARE-NOT: "reduction"
// SHARE:     return
func.func @common_contraction(%a: !m, %b: !m) -> !m {
  %zeros = arith.constant dense<0.0> : !m
  %p = linalg.matmul ins(%a, %b : !m, !m) outs(%zeros : !m) -> !m
  %at = linalg.transpose ins(%a : !m) outs(%a : !m) permutation = [1, 0]
  %bt = linalg.transpose ins(%b : !m) outs(%a : !m) permutation = [1, 0]
  %q = linalg.matmul ins(%bt, %at : !m, !m) outs(%zeros : !m) -> !m
  %r = arith.addf %p, %q : !m
  return %r : !m
}

// The matmul would compute each element four times, so it stays apart.
// FUSE-LABEL: @elementwise(
// FUSE:      math.sin
// FUSE-NEXT: math.exp
// FUSE-NEXT: linalg.yield
// FUSE:      "reduction"
func.func @elementwise(%a: !m, %b: !m) -> !m {
  %s = math.sin %a : !m
  %e = math.exp %s : !m
  %r = linalg.matmul ins(%e, %b : !m, !m) outs(%b : !m) -> !m
  return %r : !m
}
