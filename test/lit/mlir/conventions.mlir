// Exact values where finite differences say nothing: kinks, conventions, effects and f32.
// RUN: %mlir-opt --pass-pipeline='builtin.module(kinase-compile)' %s \
// RUN:   | mlir-runner -e main -entry-point-result=void \
// RUN:       -shared-libs=%llvm-lib/libmlir_c_runner_utils.so | FileCheck %s --match-full-lines

func.func private @square(%z: complex<f32>) -> complex<f32> {
  %r = complex.mul %z, %z : complex<f32>
  return %r : complex<f32>
}

func.func private @largest(%a: tensor<3xf32>) -> f32 {
  %lowest = arith.constant dense<0xFF800000> : tensor<f32>
  %m = linalg.reduce ins(%a : tensor<3xf32>) outs(%lowest : tensor<f32>) dimensions = [0]
    (%x: f32, %best: f32) {
      %r = arith.maximumf %best, %x : f32
      linalg.yield %r : f32
    }
  %r = tensor.extract %m[] : tensor<f32>
  return %r : f32
}

func.func private @noisy_power(%x: f32, %n: index) -> (f32, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x) -> f32 {
    vector.print %i : index
    %p = arith.mulf %a, %x : f32
    scf.yield %p : f32
  }
  return %r, %n : f32, index
}

// x² as a value, but x as a slope.
func.func private @half_stopped(%x: f32) -> f32 {
  %fixed = kinase.stop_gradient %x : f32
  %y = arith.mulf %x, %fixed : f32
  return %y : f32
}

// Rounding with the slope 1, whatever its body says.
func.func private @straight_through(%x: f32) -> f32 attributes {no_inline, kinase.vjp = @pass_on} {
  %y = math.floor %x : f32
  return %y : f32
}
func.func private @pass_on(%x: f32, %seed: f32) -> f32 {
  return %seed : f32
}

func.func @main() {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1.0 : f32
  %three = arith.constant 3.0 : f32

  // With a seed of 1, the gradient of z^2 at 1 + 2i is conj(2z).
  // CHECK: -4
  %z = complex.constant [1.0 : f32, 2.0 : f32] : complex<f32>
  %seed = complex.constant [1.0 : f32, 0.0 : f32] : complex<f32>
  %dz = kinase.vjp @square(%z, %seed) wrt [0] : (complex<f32>, complex<f32>) -> complex<f32>
  %im = complex.im %dz : complex<f32>
  vector.print %im : f32

  // A tie goes to the first operand of the maximum, which here is the earlier element.
  // CHECK-NEXT: ( 0, 1, 0 )
  %a = arith.constant dense<[1.0, 5.0, 5.0]> : tensor<3xf32>
  %da = kinase.vjp @largest(%a, %one) wrt [0] : (tensor<3xf32>, f32) -> tensor<3xf32>
  %all = vector.transfer_read %da[%c0], %one : tensor<3xf32>, vector<3xf32>
  vector.print %all : vector<3xf32>

  // The body runs twice in reverse mode, but prints once.
  // CHECK-NEXT: 0
  // CHECK-NEXT: 1
  // CHECK-NEXT: 27
  %dx = kinase.vjp @noisy_power(%three, %c2, %one, %c2) wrt [0] : (f32, index, f32, index) -> f32
  vector.print %dx : f32

  // CHECK-NEXT: 9
  // CHECK-NEXT: 3
  // CHECK-NEXT: 9
  // CHECK-NEXT: 3
  %reverse:2 = kinase.vjp @half_stopped(%three, %one) wrt [0] with_value : (f32, f32) -> (f32, f32)
  vector.print %reverse#0 : f32
  vector.print %reverse#1 : f32
  %forward:2 = kinase.jvp @half_stopped(%three, %one) wrt [0] with_value : (f32, f32) -> (f32, f32)
  vector.print %forward#0 : f32
  vector.print %forward#1 : f32

  // CHECK-NEXT: 3
  %passed = kinase.vjp @straight_through(%one, %three) wrt [0] : (f32, f32) -> f32
  vector.print %passed : f32
  return
}
