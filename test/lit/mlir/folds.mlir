// Values and derivatives that upstream's folds and canonicalizations would change.
// RUN: %mlir-opt --pass-pipeline='builtin.module(kinase-compile)' %s | mlir-runner -e main \
// RUN:   -entry-point-result=void -shared-libs=%llvm-lib/libmlir_c_runner_utils.so | FileCheck %s
// RUN: %mlir-opt --pass-pipeline='builtin.module(kinase-differentiate,kinase-lower)' %s \
// RUN:   | mlir-runner -e main -entry-point-result=void \
// RUN:       -shared-libs=%llvm-lib/libmlir_c_runner_utils.so | FileCheck %s

!t = tensor<4xf64>
!v = vector<4xf64>
!any = tensor<?xf64>
!one = tensor<1xf64>

func.func @show(%t: !t) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %pad = arith.constant -1.0 : f64
  %all = vector.transfer_read %t[%c0], %pad : !t, !v
  vector.print %all : !v
  return
}

func.func @growing(%t: !t) -> !t {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %first = tensor.extract_slice %t[0] [1] [1] : !t to !one
  %start = tensor.cast %first : !one to !any
  %r = scf.for %i = %c0 to %c2 step %c1 iter_args(%a = %start) -> !any {
    %twice = tensor.concat dim(0) %a, %a : (!any, !any) -> !any
    scf.yield %twice : !any
  }
  %four = tensor.extract_slice %r[0] [4] [1] : !any to !t
  return %four : !t
}

// The insertions are not in the order of the results.
func.func @crossed(%t: !t, %u: !t, %n: index) -> !t {
  %left = tensor.cast %t : !t to !any
  %right = tensor.cast %u : !t to !any
  %r:2 = scf.forall (%i) in (%n) shared_outs(%a = %left, %b = %right) -> (!any, !any) {
    %x = tensor.extract_slice %t[%i] [1] [1] : !t to !one
    %y = tensor.extract_slice %u[%i] [1] [1] : !t to !one
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %x into %b[%i] [1] [1] : !one into !any
      tensor.parallel_insert_slice %y into %a[%i] [1] [1] : !one into !any
    }
  }
  %difference = arith.subf %r#0, %r#1 : !any
  %four = tensor.cast %difference : !any to !t
  return %four : !t
}

func.func @strided_pad(%t: !t) -> !t {
  %zero = arith.constant 0.0 : f64
  %first = tensor.extract_slice %t[0] [1] [1] : !t to !one
  %padded = tensor.pad %first low[1] high[0] {
  ^bb0(%i: index):
    tensor.yield %zero : f64
  } : !one to tensor<2xf64>
  %zeros = linalg.fill ins(%zero : f64) outs(%t : !t) -> !t
  %r = tensor.insert_slice %padded into %zeros[0] [2] [3] : tensor<2xf64> into !t
  return %r : !t
}

func.func @packed_constant(%pad: f64) -> !t {
  %twos = arith.constant dense<2.0> : tensor<3xf64>
  %room = tensor.empty() : tensor<2x2xf64>
  %p = linalg.pack %twos padding_value(%pad : f64) inner_dims_pos = [0] inner_tiles = [2] into %room
      : tensor<3xf64> -> tensor<2x2xf64>
  %r = tensor.collapse_shape %p [[0, 1]] : tensor<2x2xf64> into !t
  return %r : !t
}

func.func @masked_copies(%t: !t, %u: !t, %pad: f64) -> (!t, !t, !t) {
  %c0 = arith.constant 0 : index
  %mask = vector.constant_mask [2] : vector<4xi1>
  %all = vector.transfer_read %t[%c0], %pad : !t, !v
  %a = vector.transfer_write %all, %u[%c0], %mask : !v, !t
  %some = vector.transfer_read %t[%c0], %pad, %mask : !t, !v
  %b = vector.transfer_write %some, %u[%c0] : !v, !t
  %squares = arith.mulf %all, %all : !v
  %under = vector.transfer_write %squares, %u[%c0] : !v, !t
  %sums = arith.addf %all, %all : !v
  %c = vector.mask %mask { vector.transfer_write %sums, %under[%c0] : !v, !t } : vector<4xi1> -> !t
  return %a, %b, %c : !t, !t, !t
}

func.func @single_maximum(%x: f64) -> f64 {
  %one = arith.constant 1.0 : f64
  %v = vector.broadcast %x : f64 to vector<1xf64>
  %r = vector.reduction <maximumf>, %v, %one : vector<1xf64> into f64
  return %r : f64
}

// Two iterations, over a distance that is no `i8`.
func.func @cube(%x: f64) -> f64 {
  %begin = arith.constant -100 : i8
  %end = arith.constant 90 : i8
  %step = arith.constant 100 : i8
  %r = scf.for %i = %begin to %end step %step iter_args(%a = %x) -> f64 : i8 {
    %p = arith.mulf %a, %x : f64
    scf.yield %p : f64
  }
  return %r : f64
}

func.func @wide_switch(%i: index) -> index attributes {no_inline} {
  %c1 = arith.constant 1 : index
  %r = scf.index_switch %i -> index
  case 0 { scf.yield %c1 : index }
  default { scf.yield %i : index }
  return %r : index
}

// Upstream counts the remainder as pure.
func.func @never_divides(%t: !t, %n: index) -> !t attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %t) -> !t {
    %size = arith.remui %c3, %n : index
    %part = tensor.extract_slice %a[0] [%size] [1] : !t to !any
    %new = math.sin %part : !any
    %next = tensor.insert_slice %new into %a[0] [%size] [1] : !any into !t
    scf.yield %next : !t
  }
  return %r : !t
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f64
  %t = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : !t
  %u = arith.constant dense<[10.0, 20.0, 30.0, 40.0]> : !t

  // CHECK: ( 100, 0, 0, 0 )
  %0 = kinase.vjp @growing(%t, %u) wrt [0] : (!t, !t) -> !t
  call @show(%0) : (!t) -> ()
  // CHECK-NEXT: ( 9, -18, -27, -36 )
  %1 = call @crossed(%t, %u, %c1) : (!t, !t, index) -> !t
  call @show(%1) : (!t) -> ()
  // CHECK-NEXT: ( -1, -2, 3, 4 )
  %2 = kinase.vjp @crossed(%t, %u, %c2, %t) wrt [0] : (!t, !t, index, !t) -> !t
  call @show(%2) : (!t) -> ()
  // CHECK-NEXT: ( 40, 0, 0, 0 )
  %3 = kinase.vjp @strided_pad(%t, %u) wrt [0] : (!t, !t) -> !t
  call @show(%3) : (!t) -> ()
  // CHECK-NEXT: ( 2, 2, 2, 1 )
  %4 = call @packed_constant(%one) : (f64) -> !t
  call @show(%4) : (!t) -> ()
  // CHECK-NEXT: ( 1, 2, 30, 40 )
  // CHECK-NEXT: ( 1, 2, 1, 1 )
  // CHECK-NEXT: ( 2, 4, 9, 16 )
  %5:3 = call @masked_copies(%t, %u, %one) : (!t, !t, f64) -> (!t, !t, !t)
  call @show(%5#0) : (!t) -> ()
  call @show(%5#1) : (!t) -> ()
  call @show(%5#2) : (!t) -> ()
  // CHECK-NEXT: {{^0$}}
  %6 = kinase.vjp @single_maximum(%one, %one) wrt [0] : (f64, f64) -> f64
  vector.print %6 : f64
  // CHECK-NEXT: {{^3$}}
  %slope = kinase.vjp @cube(%one, %one) wrt [0] : (f64, f64) -> f64
  vector.print %slope : f64
  // CHECK-NEXT: 4294967296
  %wide = arith.constant 4294967296 : index
  %7 = call @wide_switch(%wide) : (index) -> index
  vector.print %7 : index
  // CHECK-NEXT: ( 10, 20, 30, 40 )
  %8 = kinase.vjp @never_divides(%t, %c0, %u) wrt [0] : (!t, index, !t) -> !t
  call @show(%8) : (!t) -> ()
  bufferization.dealloc_tensor %8 : !t
  return
}
