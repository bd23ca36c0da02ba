// The kinds of control flow that become `scf.for` and `scf.if`, and what their reverses must save.
// RUN: %check-derivatives --reference-passes=lift-cf-to-scf %s %t

func.func @newton(%x: f64) -> f64 {
  %one = arith.constant 1.0 : f64
  %half = arith.constant 0.5 : f64
  %close = arith.constant 1.0e-3 : f64
  %a = math.exp %x : f64
  %r:2 = scf.while (%y = %one) : (f64) -> (f64, f64) {
    %q = arith.divf %a, %y : f64
    %gap = arith.subf %q, %y : f64
    %size = math.absf %gap : f64
    %far = arith.cmpf ogt, %size, %close : f64
    scf.condition(%far) %gap, %y : f64, f64
  } do {
  ^bb0(%gap: f64, %y: f64):
    %next = math.fma %gap, %half, %y : f64
    scf.yield %next : f64
  }
  return %r#1 : f64
}

func.func @while_on_tensor(%t: tensor<?xf64>) -> tensor<?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r:2 = scf.while (%i = %c0, %a = %t) : (index, tensor<?xf64>) -> (index, tensor<?xf64>) {
    %more = arith.cmpi slt, %i, %c3 : index
    %b = math.cos %a : tensor<?xf64>
    scf.condition(%more) %i, %b : index, tensor<?xf64>
  } do {
  ^bb0(%i: index, %b: tensor<?xf64>):
    %j = arith.addi %i, %c1 : index
    %c = arith.mulf %b, %t : tensor<?xf64>
    scf.yield %j, %c : index, tensor<?xf64>
  }
  return %r#1 : tensor<?xf64>
}

// The last tile is shorter.
func.func @forall(%x: tensor<7xf64>, %y: tensor<7xf64>) -> tensor<7xf64> {
  %r = scf.forall (%i) = (0) to (7) step (3) shared_outs(%out = %y) -> tensor<7xf64> {
    %n = affine.min affine_map<(i) -> (3, 7 - i)>(%i)
    %a = tensor.extract_slice %x[%i] [%n] [1] : tensor<7xf64> to tensor<?xf64>
    %b = tensor.extract_slice %out[%i] [%n] [1] : tensor<7xf64> to tensor<?xf64>
    %p = arith.mulf %a, %b : tensor<?xf64>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %p into %out[%i] [%n] [1] : tensor<?xf64> into tensor<7xf64>
    }
  }
  return %r : tensor<7xf64>
}

func.func @parallel(%t: tensor<2x3xf64>, %x: f64) -> (f64, f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %r:2 = scf.parallel (%i, %j) = (%c0, %c0) to (%c2, %c3) step (%c1, %c1) init (%x, %x) -> (f64, f64) {
    %e = tensor.extract %t[%i, %j] : tensor<2x3xf64>
    %s = math.exp %e : f64
    scf.reduce(%s, %s : f64, f64) {
    ^bb0(%a: f64, %b: f64):
      %p = arith.mulf %a, %b : f64
      scf.reduce.return %p : f64
    }, {
    ^bb0(%a: f64, %b: f64):
      %m = arith.maximumf %a, %b : f64
      scf.reduce.return %m : f64
    }
  }
  return %r#0, %r#1 : f64, f64
}

func.func @switch_and_region(%x: f64) -> f64 {
  %r = affine.for %i = 0 to 4 iter_args(%a = %x) -> f64 {
    %b = scf.index_switch %i -> f64
    case 2 {
      %s = math.sin %a : f64
      scf.yield %s : f64
    }
    case 0 {
      %p = arith.mulf %a, %x : f64
      scf.yield %p : f64
    }
    default {
      %e = scf.execute_region -> f64 {
        %less = arith.cmpf olt, %a, %x : f64
        cf.cond_br %less, ^done(%a : f64), ^other
      ^other:
        %c = math.cos %a : f64
        scf.yield %c : f64
      ^done(%same: f64):
        scf.yield %same : f64
      }
      scf.yield %e : f64
    }
    affine.yield %b : f64
  }
  return %r : f64
}

// A loop with two exits, as a compiler writes `break` and `switch`.
func.func @branches(%t: tensor<3xf64>, %x: f64) -> f64 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %limit = arith.constant 100.0 : f64
  cf.br ^head(%c0, %x : i32, f64)
^head(%i: i32, %a: f64):
  %more = arith.cmpi slt, %i, %c3 : i32
  cf.cond_br %more, ^body, ^end
^body:
  %at = arith.index_cast %i : i32 to index
  %e = tensor.extract %t[%at] : tensor<3xf64>
  %p = arith.mulf %a, %e : f64
  %j = arith.addi %i, %c1 : i32
  cf.switch %i : i32, [default: ^test, 1: ^head(%j, %p : i32, f64)]
^test:
  %q = math.exp %p : f64
  %large = arith.cmpf ogt, %q, %limit : f64
  cf.cond_br %large, ^early, ^head(%j, %q : i32, f64)
^early:
  return %q : f64
^end:
  return %a : f64
}

func.func @affine(%t: tensor<6xf64>) -> f64 {
  %r = affine.parallel (%i) = (0) to (3) reduce ("addf") -> f64 {
    %j = affine.apply affine_map<(i) -> (2 * i + 1)>(%i)
    %e = tensor.extract %t[%j] : tensor<6xf64>
    %v = affine.if affine_set<(i) : (i - 1 >= 0)>(%i) -> f64 {
      %s = math.sin %e : f64
      affine.yield %s : f64
    } else {
      affine.yield %e : f64
    }
    affine.yield %v : f64
  }
  return %r : f64
}

// Only what is read of the tensor is saved, also through an inner loop and a branch.
func.func @sweeps(%t: tensor<?xf64>) -> tensor<?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %n = tensor.dim %t, %c0 : tensor<?xf64>
  %r = scf.for %k = %c0 to %c2 step %c1 iter_args(%u = %t) -> tensor<?xf64> {
    %s = scf.for %i = %c1 to %n step %c1 iter_args(%v = %u) -> tensor<?xf64> {
      %h = arith.subi %i, %c1 : index
      %a = tensor.extract %v[%h] : tensor<?xf64>
      %skip = arith.cmpi eq, %h, %k : index
      %w = scf.if %skip -> tensor<?xf64> {
        scf.yield %v : tensor<?xf64>
      } else {
        %b = tensor.extract %v[%i] : tensor<?xf64>
        %c = math.fma %a, %b, %a : f64
        %new = tensor.insert %c into %v[%i] : tensor<?xf64>
        scf.yield %new : tensor<?xf64>
      }
      scf.yield %w : tensor<?xf64>
    }
    scf.yield %s : tensor<?xf64>
  }
  return %r : tensor<?xf64>
}

func.func @shrinking(%t: tensor<?xf64>) -> tensor<?xf64> {
  %c2 = arith.constant 2 : index
  %c5 = arith.constant 5 : index
  %c7 = arith.constant 7 : index
  %c1 = arith.constant 1 : index
  %r = scf.for %i = %c2 to %c5 step %c1 iter_args(%a = %t) -> tensor<?xf64> {
    %size = arith.subi %c7, %i : index
    %part = tensor.extract_slice %a[1] [%size] [1] : tensor<?xf64> to tensor<?xf64>
    %s = math.sin %part : tensor<?xf64>
    scf.yield %s : tensor<?xf64>
  }
  return %r : tensor<?xf64>
}
