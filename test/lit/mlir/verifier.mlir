// RUN: %mlir-opt %s --split-input-file --verify-diagnostics | FileCheck %s

func.func private @f(tensor<2x3xf64>, i32) -> f64

// The generic form and the custom one are the same operations.
// CHECK: kinase.vjp @f(%arg0, %arg1, %arg2) wrt [0] : (tensor<2x3xf64>, i32, f64) -> tensor<2x3xf64>
// CHECK: kinase.jvp @f(%arg0, %arg1, %0) wrt [0] : (tensor<2x3xf64>, i32, tensor<2x3xf64>) -> f64
func.func @forms(%a: tensor<2x3xf64>, %n: i32, %seed: f64) {
  %0 = "kinase.vjp"(%a, %n, %seed) {callee = @f, wrt = array<i64: 0>} : (tensor<2x3xf64>, i32, f64) -> tensor<2x3xf64>
  %1 = kinase.jvp @f(%a, %n, %0) wrt [0] : (tensor<2x3xf64>, i32, tensor<2x3xf64>) -> f64
  return
}

// -----

func.func @g(%x: f64) {
  // expected-error @+1 {{refers to @f, which is not a 'func.func'}}
  %0 = kinase.vjp @f(%x, %x) wrt [0] : (f64, f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @+1 {{needs at least one index in 'wrt'}}
  %0 = kinase.vjp @f(%x, %x) wrt [] : (f64, f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @+1 {{has index 1 in 'wrt', but the callee takes 1 argument(s)}}
  %0 = kinase.vjp @f(%x, %x) wrt [1] : (f64, f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f64
func.func @g(%x: f64) {
  // expected-error @+1 {{has index 0 in 'wrt' more than once}}
  %0 = kinase.jvp @f(%x, %x, %x) wrt [0, 0] : (f64, f64, f64) -> f64
  return
}

// -----

func.func private @f(i32) -> f64
func.func @g(%x: f64) {
  // expected-error @+1 {{can't differentiate by argument 0 of type 'i32'}}
  %0 = kinase.vjp @f(%x, %x) wrt [0] : (f64, f64) -> f64
  return
}

// -----

func.func private @f(f64) -> memref<f64>
func.func @g(%x: f64) {
  // expected-error @+1 {{can't differentiate a result of type 'memref<f64>'}}
  %0 = kinase.vjp @f(%x, %x) wrt [0] : (f64, f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f32
func.func @g(%x: f64) {
  // expected-error @+1 {{must have type '(f64, f32) -> f64'}}
  %0 = kinase.vjp @f(%x) wrt [0] : (f64) -> f64
  return
}

// -----

func.func private @f(f64) -> f32
func.func @g(%x: f64) {
  // expected-error @+1 {{must have type '(f64, f64) -> f32'}}
  %0 = kinase.jvp @f(%x, %x) wrt [0] : (f64, f64) -> f64
  return
}

// -----

// expected-error @+1 {{the rule @rule must have type '(f64, i32, f64) -> f64'}}
func.func private @f(f64, i32) -> f64 attributes {kinase.vjp = @rule}
func.func private @rule(f64, f64) -> f64

// -----

// expected-error @+1 {{inlining @f would lose its rule; give it the attribute 'no_inline'}}
func.func private @f(%x: f64) -> f64 attributes {kinase.jvp = @rule} {
  return %x : f64
}
func.func private @rule(f64, f64) -> f64

// -----

// expected-error @+1 {{a rule can't describe what @f does to memory}}
func.func private @f(f64, memref<f64>) attributes {kinase.vjp = @rule}
func.func private @rule(f64, memref<f64>) -> f64

// -----

func.func @f(%n: index) {
  // expected-error @+1 {{'kinase.snapshots' must be on an 'scf.for', and be a positive integer}}
  scf.for %i = %n to %n step %n {
  } {kinase.snapshots = 0}
  return
}
