// Rules, snapshots, and the value beside the gradient, against finite differences.
// RUN: %check-derivatives --flags=%S/Inputs/outside.c %s %t

// Only one mode has a rule, and the other is its transpose.
func.func private @outside(f64) -> f64 attributes {kinase.jvp = @outside_tangent}
func.func private @outside_tangent(%x: f64, %dx: f64) -> f64 {
  %scale = arith.constant 1.1283791670955126 : f64
  %square = arith.mulf %x, %x : f64
  %e = math.exp %square : f64
  %slope = arith.divf %scale, %e : f64
  %dy = arith.mulf %slope, %dx : f64
  return %dy : f64
}

func.func @external(%t: tensor<3xf64>) -> tensor<3xf64> {
  %r = linalg.map ins(%t : tensor<3xf64>) outs(%t : tensor<3xf64>) (%x: f64, %unused: f64) {
    %y = func.call @outside(%x) : (f64) -> f64
    linalg.yield %y : f64
  }
  return %r : tensor<3xf64>
}

func.func @second_derivative_of_rule(%x: f64) -> f64 {
  %d = kinase.vjp @outside(%x, %x) wrt [0] : (f64, f64) -> f64
  return %d : f64
}

// The rule gives a NaN on the side that is not taken.
func.func private @root(%x: f64) -> f64 attributes {no_inline, kinase.vjp = @root_adjoint} {
  %y = math.sqrt %x : f64
  return %y : f64
}
func.func private @root_adjoint(%x: f64, %seed: f64) -> f64 {
  %y = math.sqrt %x : f64
  %twice = arith.addf %y, %y : f64
  %dx = arith.divf %seed, %twice : f64
  return %dx : f64
}

func.func @guarded_rule(%x: f64) -> f64 {
  %minus = arith.negf %x : f64
  %a = call @root(%x) : (f64) -> f64
  %b = call @root(%minus) : (f64) -> f64
  %positive = arith.cmpf ogt, %x, %minus : f64
  %y = arith.select %positive, %a, %b : f64
  return %y : f64
}

// Its body has no derivative, so only the rule can give the right one.
func.func private @scaled(%t: tensor<?xf64>, %n: i32, %k: f64) -> tensor<?xf64>
    attributes {no_inline, kinase.vjp = @scaled_adjoint} {
  %hidden = kinase.stop_gradient %t : tensor<?xf64>
  %r = linalg.map ins(%hidden : tensor<?xf64>) outs(%t : tensor<?xf64>) (%x: f64, %unused: f64) {
    %y = arith.mulf %x, %k : f64
    linalg.yield %y : f64
  }
  return %r : tensor<?xf64>
}
func.func private @scaled_adjoint(%t: tensor<?xf64>, %n: i32, %k: f64, %seed: tensor<?xf64>)
    -> (tensor<?xf64>, f64) {
  %dt = linalg.map ins(%seed : tensor<?xf64>) outs(%t : tensor<?xf64>) (%s: f64, %unused: f64) {
    %y = arith.mulf %s, %k : f64
    linalg.yield %y : f64
  }
  %zero = arith.constant dense<0.0> : tensor<f64>
  %sum = linalg.dot ins(%t, %seed : tensor<?xf64>, tensor<?xf64>) outs(%zero : tensor<f64>) -> tensor<f64>
  %dk = tensor.extract %sum[] : tensor<f64>
  return %dt, %dk : tensor<?xf64>, f64
}

func.func @with_rule(%t: tensor<?xf64>, %k: f64) -> tensor<?xf64> {
  %n = arith.constant 3 : i32
  %r = call @scaled(%t, %n, %k) : (tensor<?xf64>, i32, f64) -> tensor<?xf64>
  %s = math.sin %r : tensor<?xf64>
  return %s : tensor<?xf64>
}

func.func @snapshots(%t: tensor<?xf64>, %x: f64) -> (tensor<?xf64>, f64) {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %c70 = arith.constant 70 : index
  %r:2 = scf.for %i = %c3 to %c70 step %c3 iter_args(%a = %t, %b = %x) -> (tensor<?xf64>, f64) {
    %s = math.sin %a : tensor<?xf64>
    %next = arith.addf %s, %t : tensor<?xf64>
    %e = tensor.extract %a[%c0] : tensor<?xf64>
    %n = arith.index_cast %i : index to i32
    %w = arith.sitofp %n : i32 to f64
    %angle = math.fma %e, %b, %w : f64
    %c = math.cos %angle : f64
    scf.yield %next, %c : tensor<?xf64>, f64
  } {kinase.snapshots = 3}
  return %r#0, %r#1 : tensor<?xf64>, f64
}

func.func private @cube(%x: f64) -> f64 {
  %one = arith.constant 1.0 : f64
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %one) -> f64 {
    %p = arith.mulf %a, %x : f64
    scf.yield %p : f64
  } {kinase.snapshots = 1}
  return %r : f64
}

func.func @with_value(%x: f64, %seed: f64) -> (f64, f64) {
  %y, %dx = kinase.vjp @cube(%x, %seed) wrt [0] with_value : (f64, f64) -> (f64, f64)
  return %y, %dx : f64, f64
}
