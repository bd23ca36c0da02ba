// Values that upstream's bufferization alone would get wrong.
// RUN: %mlir-opt --pass-pipeline='builtin.module(kinase-lower)' %s | mlir-runner -e main \
// RUN:   -entry-point-result=void -shared-libs=%llvm-lib/libmlir_c_runner_utils.so | FileCheck %s

!t = tensor<2x3xf64>
!any = tensor<?x?xf64>

func.func @show(%t: !any) {
  %c0 = arith.constant 0 : index
  %pad = arith.constant -1.0 : f64
  %flat = tensor.collapse_shape %t [[0, 1]] : !any into tensor<?xf64>
  %all = vector.transfer_read %flat[%c0], %pad : tensor<?xf64>, vector<6xf64>
  vector.print %all : vector<6xf64>
  return
}

func.func @corner(%t: !t, %n: index) -> !any {
  %own = math.absf %t : !t
  %part = tensor.extract_slice %own[0, 0] [%n, %n] [1, 1] : !t to !any
  return %part : !any
}

func.func @first_row(%t: !t) -> !any {
  %c0 = arith.constant 0 : index
  %nines = arith.constant dense<9.0> : vector<3xf64>
  %r = vector.transfer_write %nines, %t[%c0, %c0] : vector<3xf64>, !t
  %any = tensor.cast %r : !t to !any
  return %any : !any
}

func.func @masked(%t: !t) -> !any {
  %c0 = arith.constant 0 : index
  %nines = arith.constant dense<9.0> : vector<2x3xf64>
  %mask = vector.constant_mask [1, 2] : vector<2x3xi1>
  %r = vector.transfer_write %nines, %t[%c0, %c0], %mask : vector<2x3xf64>, !t
  %any = tensor.cast %r : !t to !any
  return %any : !any
}

func.func @main() {
  %c2 = arith.constant 2 : index
  %t = arith.constant dense<[[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]> : !t
  // CHECK: ( 1, 2, 4, 5, -1, -1 )
  %0 = call @corner(%t, %c2) : (!t, index) -> !any
  call @show(%0) : (!any) -> ()
  // CHECK-NEXT: ( 9, 9, 9, 4, 5, 6 )
  %1 = call @first_row(%t) : (!t) -> !any
  call @show(%1) : (!any) -> ()
  // CHECK-NEXT: ( 9, 9, 3, 4, 5, 6 )
  %2 = call @masked(%t) : (!t) -> !any
  call @show(%2) : (!any) -> ()
  return
}
