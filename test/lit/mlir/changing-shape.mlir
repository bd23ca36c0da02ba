// A tape has one shape for all iterations, and the program stops if that is not enough.
// RUN: %mlir-opt --pass-pipeline='builtin.module(kinase-differentiate)' %s | FileCheck %s

func.func @shrink(%t: tensor<?xf64>, %n: index) -> tensor<?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  // CHECK: cf.assert {{.*}}changing-shape.mlir:[[@LINE+1]]:8: error: reverse mode must save a tensor whose shape changes
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %t) -> tensor<?xf64> {
    %size = arith.subi %n, %i : index
    %part = tensor.extract_slice %a[0] [%size] [1] : tensor<?xf64> to tensor<?xf64>
    %s = math.sin %part : tensor<?xf64>
    scf.yield %s : tensor<?xf64>
  }
  return %r : tensor<?xf64>
}

func.func @gradient(%t: tensor<?xf64>, %n: index, %seed: tensor<?xf64>) -> tensor<?xf64> {
  %r = kinase.vjp @shrink(%t, %n, %seed) wrt [0] : (tensor<?xf64>, index, tensor<?xf64>) -> tensor<?xf64>
  return %r : tensor<?xf64>
}
