// Loops, branches, calls and nested requests.
// RUN: %check-derivatives %s %t

func.func @branch(%a: tensor<?xf64>, %x: f64) -> (tensor<?xf64>, tensor<?xf64>) {
  %zero = arith.constant 0.0 : f64
  %p = arith.cmpf ogt, %x, %zero : f64
  %n = arith.cmpf olt, %x, %zero : f64
  %r = func.call @either(%p, %a, %x) : (i1, tensor<?xf64>, f64) -> tensor<?xf64>
  %s = func.call @either(%n, %r, %x) : (i1, tensor<?xf64>, f64) -> tensor<?xf64>
  return %r, %s : tensor<?xf64>, tensor<?xf64>
}

func.func private @either(%c: i1, %a: tensor<?xf64>, %x: f64) -> tensor<?xf64> {
  %r = scf.if %c -> tensor<?xf64> {
    %s = math.sin %a : tensor<?xf64>
    scf.yield %s : tensor<?xf64>
  } else {
    %c1 = arith.constant 1 : index
    %s = tensor.insert %x into %a[%c1] : tensor<?xf64>
    scf.yield %s : tensor<?xf64>
  }
  return %r : tensor<?xf64>
}

// The second value becomes active only in the second iteration, and the two change places.
func.func @scalar_loop(%x: f64, %y: f64) -> f64 {
  %begin = arith.constant -3 : i32
  %end = arith.constant 8 : i32
  %step = arith.constant 3 : i32
  %one = arith.constant 1.0 : f64
  %r:3 = scf.for %i = %begin to %end step %step iter_args(%a = %x, %b = %one, %n = %step) -> (f64, f64, i32) : i32 {
    %m = arith.addi %n, %i : i32
    %w = arith.sitofp %m : i32 to f64
    %p = arith.mulf %a, %w : f64
    %s = math.sin %p : f64
    %t = math.fma %s, %y, %b : f64
    scf.yield %t, %a, %m : f64, f64, i32
  }
  return %r#1 : f64
}

func.func @no_iterations(%x: f64) -> f64 {
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %r = scf.for %i = %c5 to %c1 step %c1 iter_args(%a = %x) -> f64 {
    %p = arith.mulf %a, %x : f64
    scf.yield %p : f64
  }
  return %r : f64
}

func.func @recurrent(%w: tensor<?x?xf64>, %h: tensor<?xf64>) -> tensor<?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%s = %h) -> tensor<?xf64> {
    %y = linalg.matvec ins(%w, %s : tensor<?x?xf64>, tensor<?xf64>) outs(%h : tensor<?xf64>) -> tensor<?xf64>
    %t = math.tanh %y : tensor<?xf64>
    scf.yield %t : tensor<?xf64>
  }
  return %r : tensor<?xf64>
}

func.func @triangle(%t: tensor<?xf64>) -> tensor<?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %t, %c0 : tensor<?xf64>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%u = %t) -> tensor<?xf64> {
    %v = scf.for %j = %c0 to %i step %c1 iter_args(%w = %u) -> tensor<?xf64> {
      %a = tensor.extract %w[%i] : tensor<?xf64>
      %b = tensor.extract %t[%j] : tensor<?xf64>
      %c = arith.cmpf olt, %a, %b : f64
      %next = scf.if %c -> tensor<?xf64> {
        %p = math.fma %a, %b, %b : f64
        %x = tensor.insert %p into %w[%i] : tensor<?xf64>
        scf.yield %x : tensor<?xf64>
      } else {
        scf.yield %w : tensor<?xf64>
      }
      scf.yield %next : tensor<?xf64>
    }
    scf.yield %v : tensor<?xf64>
  }
  return %r : tensor<?xf64>
}

func.func @complex_loop(%z: complex<f64>, %c: complex<f64>) -> complex<f64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%w = %z) -> complex<f64> {
    %s = complex.mul %w, %w : complex<f64>
    %t = complex.add %s, %c : complex<f64>
    scf.yield %t : complex<f64>
  }
  return %r : complex<f64>
}

func.func private @iterate(%n: i32, %x: f64, %k: f64) -> (f64, i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %done = arith.cmpi eq, %n, %c0 : i32
  %r = scf.if %done -> f64 {
    scf.yield %x : f64
  } else {
    %m = arith.subi %n, %c1 : i32
    %y:2 = func.call @iterate(%m, %k, %x) : (i32, f64, f64) -> (f64, i32)
    %p = arith.mulf %y#0, %x : f64
    %s = math.cos %p : f64
    scf.yield %s : f64
  }
  return %r, %n : f64, i32
}

func.func @recursion(%x: f64, %k: f64) -> f64 {
  %n = arith.constant 3 : i32
  %r:2 = func.call @iterate(%n, %x, %k) : (i32, f64, f64) -> (f64, i32)
  return %r#0 : f64
}

memref.global "private" constant @weights : memref<3xf64> = dense<[0.5, 2.0, -3.0]>

func.func @constant_memory(%x: f64) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %weights = memref.get_global @weights : memref<3xf64>
  %r = scf.for %i = %c0 to %c3 step %c1 iter_args(%a = %x) -> f64 {
    %w = memref.load %weights[%i] : memref<3xf64>
    %p = math.fma %a, %x, %w : f64
    scf.yield %p : f64
  }
  return %r : f64
}

// The derivatives of these are second and third derivatives, in each order of the modes.
func.func @gradient_of_loop(%w: tensor<?x?xf64>, %h: tensor<?xf64>) -> tensor<?xf64> {
  %r = kinase.vjp @recurrent(%w, %h, %h) wrt [1] : (tensor<?x?xf64>, tensor<?xf64>, tensor<?xf64>) -> tensor<?xf64>
  return %r : tensor<?xf64>
}

func.func @tangent_of_loop(%z: complex<f64>, %d: complex<f64>) -> complex<f64> {
  %r = kinase.jvp @complex_loop(%z, %d, %d) wrt [0] : (complex<f64>, complex<f64>, complex<f64>) -> complex<f64>
  return %r : complex<f64>
}

func.func @gradient_of_recursion(%x: f64) -> f64 {
  %r = kinase.vjp @recursion(%x, %x, %x) wrt [0] : (f64, f64, f64) -> f64
  return %r : f64
}

// The inner derivative must not see the outer one's change of its second argument.
func.func @second_derivative(%x: f64) -> f64 {
  %one = arith.constant 1.0 : f64
  %r = kinase.jvp @gradient_of_recursion(%x, %one) wrt [0] : (f64, f64) -> f64
  %p = arith.mulf %r, %x : f64
  return %p : f64
}

func.func private @softmax(%a: tensor<2x5xf64>) -> tensor<2x5xf64> {
  %r = linalg.softmax dimension(1) ins(%a : tensor<2x5xf64>) outs(%a : tensor<2x5xf64>) -> tensor<2x5xf64>
  return %r : tensor<2x5xf64>
}

func.func @gradient_of_softmax(%a: tensor<2x5xf64>, %seed: tensor<2x5xf64>) -> tensor<2x5xf64> {
  %r = kinase.vjp @softmax(%a, %seed) wrt [0] : (tensor<2x5xf64>, tensor<2x5xf64>) -> tensor<2x5xf64>
  return %r : tensor<2x5xf64>
}

// A loop that has no rule is fine if active data only steers it.
func.func @steered(%x: f64) -> f64 {
  %step = arith.constant 0.125 : f64
  %bound = scf.while (%a = %step) : (f64) -> f64 {
    %below = arith.cmpf olt, %a, %x : f64
    scf.condition(%below) %a : f64
  } do {
  ^bb0(%a: f64):
    %next = arith.addf %a, %step : f64
    scf.yield %next : f64
  }
  %r = arith.mulf %bound, %x : f64
  return %r : f64
}

// Rounding, counting and testing give constants, though they have no rules.
func.func @constants_of_active_values(%x: f64) -> f64 {
  %c0 = arith.constant 0 : i64
  %c1 = arith.constant 1 : i64
  %one = arith.constant 1.0 : f64
  %three = arith.constant 3.0 : f64
  %square = arith.mulf %x, %x : f64
  %trips:2 = scf.while (%n = %c0, %a = %square) : (i64, f64) -> (i64, f64) {
    %small = arith.cmpf olt, %a, %one : f64
    scf.condition(%small) %n, %a : i64, f64
  } do {
  ^bb0(%n: i64, %a: f64):
    %next = arith.addi %n, %c1 : i64
    %grown = arith.mulf %a, %three : f64
    scf.yield %next, %grown : i64, f64
  }
  %shifted = arith.addf %x, %three : f64
  %whole = arith.fptosi %shifted : f64 to i64
  %count = arith.addi %trips#0, %whole : i64
  %scale = arith.sitofp %count : i64 to f64
  %bits = arith.bitcast %x : f64 to i64
  %negative = arith.cmpi slt, %bits, %c0 : i64
  %side = arith.select %negative, %x, %square : f64
  %y = arith.mulf %side, %scale : f64
  return %y : f64
}
