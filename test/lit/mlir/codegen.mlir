// RUN: %mlir-opt %s --pass-pipeline='builtin.module(kinase-differentiate,symbol-dce)' \
// RUN:   --mlir-print-local-scope | FileCheck %s
// RUN: %mlir-opt %s --pass-pipeline='builtin.module(kinase-compile{vector-bits=512})' \
// RUN:   | FileCheck %s --check-prefix=LOWERED

!m = tensor<16x16xcomplex<f64>>

// The gradient of a contraction by one factor is one contraction, with the other conjugated.
// CHECK-LABEL: func private @product.vjp(
// CHECK-NOT:  linalg.generic
// CHECK:      linalg.generic {{.*}} ["parallel", "reduction", "parallel"]} ins(%arg3, %arg1 :
// CHECK-NEXT: ^bb0
// CHECK-NEXT:   complex.conj
// CHECK-NEXT:   complex.mul
// CHECK-NEXT:   complex.add
// CHECK-NOT:  linalg.generic
func.func private @product(%a: !m, %b: !m, %c: !m) -> !m {
  %r = linalg.matmul ins(%a, %b : !m, !m) outs(%c : !m) -> !m
  return %r : !m
}

// A loop whose adjoint needs none of the values that it carries has no tape, and does not run
// forward at all.
// CHECK-LABEL: func private @squares.vjp(
// CHECK:     scf.for
// CHECK-NOT: scf.for
// CHECK:     return
func.func private @squares(%t: tensor<?xf64>, %n: index) -> tensor<?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%u = %t) -> tensor<?xf64> {
    %x = tensor.extract %t[%i] : tensor<?xf64>
    %p = arith.mulf %x, %x : f64
    %v = tensor.insert %p into %u[%i] : tensor<?xf64>
    scf.yield %v : tensor<?xf64>
  }
  return %r : tensor<?xf64>
}

// A loop that updates a tensor saves the element that it reads, and copies no tensor.
// CHECK-LABEL: func private @recurrence.vjp(
// CHECK-NOT: {{linalg|x1000xf64}}
// CHECK:     return
func.func private @recurrence(%t: tensor<1000xf64>) -> tensor<1000xf64> {
  %r = affine.for %i = 1 to 1000 iter_args(%u = %t) -> tensor<1000xf64> {
    %h = affine.apply affine_map<(i) -> (i - 1)>(%i)
    %x = tensor.extract %u[%h] : tensor<1000xf64>
    %s = math.sin %x : f64
    %v = tensor.insert %s into %u[%i] : tensor<1000xf64>
    affine.yield %v : tensor<1000xf64>
  }
  return %r : tensor<1000xf64>
}

// There is room for five snapshots and the state at hand, and no tape.
// CHECK-LABEL: func private @steps.vjp(
// CHECK-NOT: tensor<{{100|\?}}x1000xf64>
// CHECK:     tensor.empty() : tensor<6x1000xf64>
// CHECK-NOT: tensor<{{100|\?}}x1000xf64>
// CHECK:     return
func.func private @steps(%t: tensor<1000xf64>) -> tensor<1000xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c100 = arith.constant 100 : index
  %r = scf.for %i = %c0 to %c100 step %c1 iter_args(%u = %t) -> tensor<1000xf64> {
    %s = math.sin %u : tensor<1000xf64>
    scf.yield %s : tensor<1000xf64>
  } {kinase.snapshots = 5}
  return %r : tensor<1000xf64>
}

func.func @loops(%t: tensor<1000xf64>) -> tensor<1000xf64> {
  %a = kinase.vjp @recurrence(%t, %t) wrt [0] : (tensor<1000xf64>, tensor<1000xf64>) -> tensor<1000xf64>
  %b = kinase.vjp @steps(%t, %a) wrt [0] : (tensor<1000xf64>, tensor<1000xf64>) -> tensor<1000xf64>
  return %b : tensor<1000xf64>
}

// LOWERED-LABEL: llvm.func @gradients(
// LOWERED: llvm.fmul {{.*}}contract{{.*}} : vector<8xf64>
func.func @gradients(%a: !m, %b: !m, %seed: !m, %t: tensor<?xf64>, %n: index) -> (!m, tensor<?xf64>) {
  %da = kinase.vjp @product(%a, %b, %a, %seed) wrt [0] : (!m, !m, !m, !m) -> !m
  %dt = kinase.vjp @squares(%t, %n, %t) wrt [0] : (tensor<?xf64>, index, tensor<?xf64>) -> tensor<?xf64>
  return %da, %dt : !m, tensor<?xf64>
}
