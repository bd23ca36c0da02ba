// RUN: %mlir-opt %s --split-input-file --verify-diagnostics \
// RUN:   --pass-pipeline='builtin.module(kinase-differentiate)' -o /dev/null

func.func private @elsewhere(f64) -> f64
func.func @f(%x: f64) -> f64 {
  // expected-error @+1 {{can't differentiate 'func.call': @elsewhere has no body}}
  %y = func.call @elsewhere(%x) : (f64) -> f64
  return %y : f64
}
func.func @g(%x: f64) -> f64 {
  // expected-remark @+1 {{requested here}}
  %0 = kinase.vjp @f(%x, %x) wrt [0] : (f64, f64) -> f64
  return %0 : f64
}

// -----

func.func @f(%x: f64) -> f64 {
  %cell = memref.alloc() : memref<f64>
  // expected-error @+1 {{'memref.store': it passes active values through memory; use the pipeline 'kinase-compile-buffers'}}
  memref.store %x, %cell[] : memref<f64>
  %y = memref.load %cell[] : memref<f64>
  return %y : f64
}
func.func @g(%x: f64) -> f64 {
  // expected-remark @+1 {{requested here}}
  %0 = kinase.vjp @f(%x, %x) wrt [0] : (f64, f64) -> f64
  return %0 : f64
}

// -----

func.func @f(%x: f64) -> f64 {
  // expected-error @+1 {{can't differentiate 'arith.bitcast'}}
  %bits = arith.bitcast %x : f64 to i64
  %y = arith.bitcast %bits : i64 to f64
  return %y : f64
}
func.func @g(%x: f64) -> f64 {
  // expected-remark @+1 {{requested here}}
  %0 = kinase.vjp @f(%x, %x) wrt [0] : (f64, f64) -> f64
  return %0 : f64
}

// -----

func.func private @draw() -> f64
func.func @f(%x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %y = scf.for %i = %c0 to %c4 step %c1 iter_args(%a = %x) -> f64 {
    // expected-error @+1 {{the derivative would run 'func.call' a second time}}
    %r = func.call @draw() : () -> f64
    %p = arith.mulf %a, %r : f64
    scf.yield %p : f64
  } {kinase.snapshots = 2}
  return %y : f64
}
func.func @g(%x: f64) -> f64 {
  // expected-remark @+1 {{requested here}}
  %0 = kinase.vjp @f(%x, %x) wrt [0] : (f64, f64) -> f64
  return %0 : f64
}

// -----

// expected-error @+1 {{@f has no body; define it in this module, or name its rule}}
func.func private @f(f64) -> f64
func.func @g(%x: f64) -> f64 {
  // expected-remark @+1 {{requested here}}
  %0 = kinase.vjp @f(%x, %x) wrt [0] : (f64, f64) -> f64
  return %0 : f64
}

// -----

func.func @f(%x: f64) -> f64 {
  %y = func.call @g(%x) : (f64) -> f64
  return %y : f64
}
func.func @g(%x: f64) -> f64 {
  // expected-error @+1 {{the derivative of @f would need itself}}
  %0 = kinase.vjp @f(%x, %x) wrt [0] : (f64, f64) -> f64
  return %0 : f64
}

// -----

func.func @f(%x: f64) -> tensor<2xf64> {
  %cells = memref.alloc() : memref<2xf64>
  affine.for %i = 0 to 2 {
    // expected-error @+1 {{it passes active values through memory}}
    affine.store %x, %cells[%i] : memref<2xf64>
  }
  %y = bufferization.to_tensor %cells restrict : memref<2xf64> to tensor<2xf64>
  return %y : tensor<2xf64>
}
func.func @g(%x: f64) -> tensor<2xf64> {
  // expected-remark @+1 {{requested here}}
  %0 = kinase.jvp @f(%x, %x) wrt [0] : (f64, f64) -> tensor<2xf64>
  return %0 : tensor<2xf64>
}

// -----

// A float's bits as an estimate of its logarithm.
func.func @f(%x: f64) -> f64 {
  %c52 = arith.constant 52 : i64
  // expected-error @+1 {{can't differentiate 'builtin.unrealized_conversion_cast'}}
  %bits = builtin.unrealized_conversion_cast %x : f64 to i64
  %high = arith.shrui %bits, %c52 : i64
  %y = arith.sitofp %high : i64 to f64
  return %y : f64
}
func.func @g(%x: f64) -> f64 {
  // expected-remark @+1 {{requested here}}
  %0 = kinase.vjp @f(%x, %x) wrt [0] : (f64, f64) -> f64
  return %0 : f64
}

// -----

func.func private @pack(f64) -> i64
func.func @f(%x: f64) -> f64 {
  // expected-error @+1 {{can't differentiate 'func.call': @pack has no body}}
  %bits = func.call @pack(%x) : (f64) -> i64
  %y = arith.uitofp %bits : i64 to f64
  return %y : f64
}
func.func @g(%x: f64) -> f64 {
  // expected-remark @+1 {{requested here}}
  %0 = kinase.vjp @f(%x, %x) wrt [0] : (f64, f64) -> f64
  return %0 : f64
}

// -----

func.func private @pack(%x: f64) -> i64 {
  %one = arith.constant 1.0 : f64
  %large = arith.cmpf ogt, %x, %one : f64
  %bits = scf.if %large -> i64 {
    %less = arith.subf %x, %one : f64
    %rest = func.call @pack(%less) : (f64) -> i64
    scf.yield %rest : i64
  } else {
    %own = arith.bitcast %x : f64 to i64
    scf.yield %own : i64
  }
  return %bits : i64
}
func.func @f(%x: f64) -> f64 {
  // expected-error @+1 {{may return a float's bits in an integer}}
  %bits = func.call @pack(%x) : (f64) -> i64
  %y = arith.bitcast %bits : i64 to f64
  return %y : f64
}
func.func @g(%x: f64) -> f64 {
  // expected-remark @+1 {{requested here}}
  %0 = kinase.vjp @f(%x, %x) wrt [0] : (f64, f64) -> f64
  return %0 : f64
}

// -----

func.func @f(%x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-error @+1 {{'tosa.tanh': it has no rule; lower it first with 'tosa-to-scf', 'tosa-to-linalg-named'}}
  %y = tosa.tanh %x : (tensor<2xf32>) -> tensor<2xf32>
  return %y : tensor<2xf32>
}
func.func @g(%x: tensor<2xf32>) -> tensor<2xf32> {
  // expected-remark @+1 {{requested here}}
  %0 = kinase.vjp @f(%x, %x) wrt [0] : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----

// expected-error @+1 {{can't differentiate @f by a memref; use the pipeline 'kinase-compile-buffers'}}
func.func @f(%x: memref<f64>) -> f64 {
  %y = memref.load %x[] : memref<f64>
  return %y : f64
}
func.func @g(%x: memref<f64>, %dx: memref<f64>) -> f64 {
  // expected-remark @+1 {{requested here}}
  %0 = kinase.jvp @f(%x, %dx) wrt [0] : (memref<f64>, memref<f64>) -> f64
  return %0 : f64
}

// -----

// Operations without a rule are fine where they are not active.
func.func private @elsewhere(f64) -> f64
func.func @f(%x: f64) -> f64 {
  %one = arith.constant 1.0 : f64
  %k = func.call @elsewhere(%one) : (f64) -> f64
  %v = vector.broadcast %x : f64 to vector<2xf64>
  vector.print %v : vector<2xf64>
  %y = arith.mulf %x, %k : f64
  return %y : f64
}
func.func @g(%x: f64) -> f64 {
  %0 = kinase.vjp @f(%x, %x) wrt [0] : (f64, f64) -> f64
  return %0 : f64
}
