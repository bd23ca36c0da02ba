// Ties, unused NaNs and signed zeros come out the same with and without the clean-up.
// DEFINE: %{check} = mlir-runner -e main -entry-point-result=void \
// DEFINE:   -shared-libs=%llvm-lib/libmlir_c_runner_utils.so | FileCheck %s --match-full-lines
// RUN: %mlir-opt --pass-pipeline='builtin.module(kinase-compile)' %s | %{check}
// RUN: %mlir-opt --pass-pipeline='builtin.module(kinase-differentiate,kinase-lower)' %s | %{check}

!t = tensor<4xf64>
!m = tensor<2x2xf64>

func.func private @show(%t: !t) attributes {no_inline} {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0.0 : f64
  %all = vector.transfer_read %t[%c0], %pad : !t, vector<4xf64>
  vector.print %all : vector<4xf64>
  return
}

func.func private @rectify(%x: !t) -> !t {
  %zeros = arith.constant dense<0.0> : !t
  %y = arith.maximumf %zeros, %x : !t
  return %y : !t
}

// Equal values whose slopes differ, so they must not be merged.
func.func private @both_orders(%x: !t) -> !t {
  %zeros = arith.constant dense<0.0> : !t
  %a = arith.minnumf %zeros, %x : !t
  %b = arith.minnumf %x, %zeros : !t
  %y = arith.subf %a, %b : !t
  return %y : !t
}

func.func private @entropy(%x: !t) -> !t {
  %zeros = arith.constant dense<0.0> : !t
  %positive = arith.cmpf ogt, %x, %zeros : !t
  %log = math.log %x : !t
  %term = arith.mulf %x, %log : !t
  %y = arith.select %positive, %term, %zeros : tensor<4xi1>, !t
  return %y : !t
}

// Where x is not positive, the result is x, and all the complex numbers are NaN.
func.func private @polar(%x: f64) -> f64 {
  %zero = arith.constant 0.0 : f64
  %log = math.log %x : f64
  %z = complex.create %log, %x : complex<f64>
  %sign = complex.sign %z : complex<f64>
  %product = complex.mul %sign, %z : complex<f64>
  %abs = complex.abs %product : complex<f64>
  %angle = complex.angle %z : complex<f64>
  %term = arith.mulf %abs, %angle : f64
  %positive = arith.cmpf ogt, %x, %zero : f64
  %y = arith.select %positive, %term, %x : f64
  return %y : f64
}

// The first row of the matrix is NaN, and only the second reaches the result.
func.func private @masked_product(%x: !t) -> !t {
  %zeros = arith.constant dense<0.0> : !m
  %a = tensor.expand_shape %x [[0, 1]] output_shape [2, 2] : !t into !m
  %w = arith.constant dense<[[0x7FF8000000000000, 0x7FF8000000000000], [2.0, 3.0]]> : !m
  %p = linalg.matmul ins(%w, %a : !m, !m) outs(%zeros : !m) -> !m
  %mask = arith.constant dense<[[false, false], [true, true]]> : tensor<2x2xi1>
  %kept = arith.select %mask, %p, %zeros : tensor<2x2xi1>, !m
  %y = tensor.collapse_shape %kept [[0, 1]] : !m into !t
  return %y : !t
}

// The infinite weight meets only the first 31 elements.
func.func private @filter(%x: tensor<38xf64>, %w: tensor<8xf64>) -> tensor<31xf64> {
  %zeros = arith.constant dense<0.0> : tensor<31xf64>
  %y = linalg.conv_1d ins(%x, %w : tensor<38xf64>, tensor<8xf64>)
                      outs(%zeros : tensor<31xf64>) -> tensor<31xf64>
  return %y : tensor<31xf64>
}

func.func private @times_zeros(%x: !t) -> !t attributes {no_inline} {
  %w = arith.constant dense<0.0> : tensor<4x4xf64>
  %zeros = arith.constant dense<0.0> : !t
  %y = linalg.matvec ins(%w, %x : tensor<4x4xf64>, !t) outs(%zeros : !t) -> !t
  return %y : !t
}

func.func private @plus_zeros(%x: !t) -> !t attributes {no_inline} {
  %zeros = arith.constant dense<0.0> : !t
  %y = arith.addf %x, %zeros : !t
  return %y : !t
}

func.func @main() {
  %x = arith.constant dense<[-1.0, 0.0, 1.0, 2.0]> : !t
  %ones = arith.constant dense<1.0> : !t

  // A maximum gives a tie to its first operand, and a minimum to its second.
  // CHECK: ( 0, 0, 1, 1 )
  // CHECK-NEXT: ( 0, 0, 1, 1 )
  // CHECK-NEXT: ( 0, 1, 0, 0 )
  %0 = kinase.vjp @rectify(%x, %ones) wrt [0] : (!t, !t) -> !t
  call @show(%0) : (!t) -> ()
  %1 = kinase.jvp @rectify(%x, %ones) wrt [0] : (!t, !t) -> !t
  call @show(%1) : (!t) -> ()
  %2 = kinase.vjp @both_orders(%x, %ones) wrt [0] : (!t, !t) -> !t
  call @show(%2) : (!t) -> ()

  // CHECK-NEXT: ( 0, 0, 1, 1.69315 )
  // CHECK-NEXT: ( 0, 0, 1, 1.69315 )
  // CHECK-NEXT: ( 2, 2, 3, 3 )
  %3 = kinase.vjp @entropy(%x, %ones) wrt [0] : (!t, !t) -> !t
  call @show(%3) : (!t) -> ()
  %4 = kinase.jvp @entropy(%x, %ones) wrt [0] : (!t, !t) -> !t
  call @show(%4) : (!t) -> ()
  %5 = kinase.vjp @masked_product(%x, %ones) wrt [0] : (!t, !t) -> !t
  call @show(%5) : (!t) -> ()

  // CHECK-NEXT: -1
  %minus = arith.constant -1.0 : f64
  %slope = kinase.vjp @polar(%minus, %minus) wrt [0] : (f64, f64) -> f64
  vector.print %slope : f64

  // CHECK-NEXT: ( inf, inf, 7, 6 )
  %signal = arith.constant dense<1.0> : tensor<38xf64>
  %seed = arith.constant dense<1.0> : tensor<31xf64>
  %w = arith.constant dense<[0x7FF0000000000000, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]> : tensor<8xf64>
  %slopes = kinase.vjp @filter(%signal, %w, %seed) wrt [0]
      : (tensor<38xf64>, tensor<8xf64>, tensor<31xf64>) -> tensor<38xf64>
  %edge = tensor.extract_slice %slopes[29] [4] [1] : tensor<38xf64> to !t
  call @show(%edge) : (!t) -> ()

  // Values that have nothing to do with a request.
  // CHECK-NEXT: ( nan, nan, nan, nan )
  // CHECK-NEXT: ( 1, nan, 0, 4 )
  %odd = arith.constant dense<[1.0, 0x7FF8000000000000, -0.0, 4.0]> : !t
  %6 = call @times_zeros(%odd) : (!t) -> !t
  call @show(%6) : (!t) -> ()
  %7 = call @plus_zeros(%odd) : (!t) -> !t
  call @show(%7) : (!t) -> ()
  return
}
