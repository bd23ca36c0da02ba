// RUN: %check-derivatives %s %t

#i = affine_map<(i) -> (i)>
#ij = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

func.func @matmul(%a: tensor<9x6xf64>, %b: tensor<6x13xf64>, %c: tensor<9x13xf64>) -> tensor<9x13xf64> {
  %r = linalg.matmul ins(%a, %b : tensor<9x6xf64>, tensor<6x13xf64>) outs(%c : tensor<9x13xf64>) -> tensor<9x13xf64>
  return %r : tensor<9x13xf64>
}

func.func @dynamic_square(%a_13x13: tensor<?x?xf64>) -> tensor<?x?xf64> {
  %r = linalg.matmul ins(%a_13x13, %a_13x13 : tensor<?x?xf64>, tensor<?x?xf64>)
                     outs(%a_13x13 : tensor<?x?xf64>) -> tensor<?x?xf64>
  return %r : tensor<?x?xf64>
}

func.func @batch_matmul(%a: tensor<2x2x3xcomplex<f64>>, %b: tensor<2x3x4xcomplex<f64>>) -> tensor<2x2x4xcomplex<f64>> {
  %one = complex.constant [1.0, 2.0] : complex<f64>
  %e = tensor.empty() : tensor<2x2x4xcomplex<f64>>
  %c = linalg.fill ins(%one : complex<f64>) outs(%e : tensor<2x2x4xcomplex<f64>>) -> tensor<2x2x4xcomplex<f64>>
  %r = linalg.batch_matmul ins(%a, %b : tensor<2x2x3xcomplex<f64>>, tensor<2x3x4xcomplex<f64>>)
                           outs(%c : tensor<2x2x4xcomplex<f64>>) -> tensor<2x2x4xcomplex<f64>>
  return %r : tensor<2x2x4xcomplex<f64>>
}

func.func @matvec_and_dot(%a: tensor<5x5xf64>, %x: tensor<5xf64>, %s: tensor<f64>) -> tensor<f64> {
  %y = linalg.matvec ins(%a, %x : tensor<5x5xf64>, tensor<5xf64>) outs(%x : tensor<5xf64>) -> tensor<5xf64>
  %z = linalg.vecmat ins(%y, %a : tensor<5xf64>, tensor<5x5xf64>) outs(%y : tensor<5xf64>) -> tensor<5xf64>
  %r = linalg.dot ins(%x, %z : tensor<5xf64>, tensor<5xf64>) outs(%s : tensor<f64>) -> tensor<f64>
  return %r : tensor<f64>
}

func.func @transposed_result(%a: tensor<2x3xf64>, %b: tensor<3x4xf64>, %c: tensor<2x4xf64>) -> tensor<4x2xf64> {
  %p = linalg.matmul ins(%a, %b : tensor<2x3xf64>, tensor<3x4xf64>) outs(%c : tensor<2x4xf64>) -> tensor<2x4xf64>
  %e = tensor.empty() : tensor<4x2xf64>
  %r = linalg.transpose ins(%p : tensor<2x4xf64>) outs(%e : tensor<4x2xf64>) permutation = [1, 0]
  return %r : tensor<4x2xf64>
}

func.func @tensordot(%a: tensor<3x2x4xf64>, %b: tensor<2x5xf64>) -> tensor<3x5x4xf64> {
  %e = tensor.empty() : tensor<3x4x2xf64>
  %t = linalg.transpose ins(%a : tensor<3x2x4xf64>) outs(%e : tensor<3x4x2xf64>) permutation = [0, 2, 1]
  %m = tensor.collapse_shape %t [[0, 1], [2]] : tensor<3x4x2xf64> into tensor<12x2xf64>
  %zero = arith.constant dense<0.0> : tensor<12x5xf64>
  %p = linalg.matmul ins(%m, %b : tensor<12x2xf64>, tensor<2x5xf64>) outs(%zero : tensor<12x5xf64>) -> tensor<12x5xf64>
  %x = tensor.expand_shape %p [[0, 1], [2]] output_shape [3, 4, 5] : tensor<12x5xf64> into tensor<3x4x5xf64>
  %f = tensor.empty() : tensor<3x5x4xf64>
  %r = linalg.transpose ins(%x : tensor<3x4x5xf64>) outs(%f : tensor<3x5x4xf64>) permutation = [0, 2, 1]
  return %r : tensor<3x5x4xf64>
}

// A B, and B' A', which is its transpose, and B A, which is something else.
func.func @shared(%a: tensor<3x3xf64>, %b: tensor<3x3xf64>) -> (tensor<3x3xf64>, tensor<3x3xf64>, tensor<3x3xf64>) {
  %z = arith.constant dense<0.0> : tensor<3x3xf64>
  %p = linalg.matmul ins(%a, %b : tensor<3x3xf64>, tensor<3x3xf64>) outs(%z : tensor<3x3xf64>) -> tensor<3x3xf64>
  %q = linalg.contract indexing_maps = [affine_map<(i, j, k) -> (k, i)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>]
    ins(%b, %a : tensor<3x3xf64>, tensor<3x3xf64>) outs(%z : tensor<3x3xf64>) -> tensor<3x3xf64>
  %r = linalg.matmul ins(%b, %a : tensor<3x3xf64>, tensor<3x3xf64>) outs(%z : tensor<3x3xf64>) -> tensor<3x3xf64>
  return %p, %q, %r : tensor<3x3xf64>, tensor<3x3xf64>, tensor<3x3xf64>
}

func.func @broadcast_and_fill(%v: tensor<?xf64>, %x: f64, %like: tensor<3x?xf64>) -> tensor<3x?xf64> {
  %b = linalg.broadcast ins(%v : tensor<?xf64>) outs(%like : tensor<3x?xf64>) dimensions = [0]
  %f = linalg.fill ins(%x : f64) outs(%like : tensor<3x?xf64>) -> tensor<3x?xf64>
  %r = linalg.mul ins(%b, %f : tensor<3x?xf64>, tensor<3x?xf64>) outs(%like : tensor<3x?xf64>) -> tensor<3x?xf64>
  return %r : tensor<3x?xf64>
}

// Only the broadcast says how many terms there are.
func.func @sum_of_broadcast(%v: tensor<5xf64>) -> tensor<5xf64> {
  %e = tensor.empty() : tensor<5x3xf64>
  %b = linalg.broadcast ins(%v : tensor<5xf64>) outs(%e : tensor<5x3xf64>) dimensions = [1]
  %r = linalg.reduce { arith.addf } ins(%b : tensor<5x3xf64>) outs(%v : tensor<5xf64>) dimensions = [1]
  return %r : tensor<5xf64>
}

func.func @unit_broadcast(%a: tensor<3x1xf64>, %b: tensor<3x5xf64>) -> tensor<3x5xf64> {
  %r = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, 0)>, #ij], iterator_types = ["parallel", "parallel"]}
      ins(%a : tensor<3x1xf64>) outs(%b : tensor<3x5xf64>) {
  ^bb0(%x: f64, %old: f64):
    %p = arith.mulf %x, %old : f64
    linalg.yield %p : f64
  } -> tensor<3x5xf64>
  return %r : tensor<3x5xf64>
}

func.func @extrema(%a: tensor<9x?x2xf64>, %init: tensor<9xf64>) -> (tensor<9xf64>, tensor<9xf64>) {
  %twice = arith.addf %init, %init : tensor<9xf64>
  %max = linalg.reduce { arith.maximumf } ins(%a : tensor<9x?x2xf64>) outs(%twice : tensor<9xf64>) dimensions = [1, 2]
  %min = linalg.reduce ins(%a : tensor<9x?x2xf64>) outs(%init : tensor<9xf64>) dimensions = [1, 2]
    (%x: f64, %least: f64) {
      %s = math.sin %x : f64
      %m = arith.minnumf %s, %least : f64
      linalg.yield %m : f64
    }
  return %max, %min : tensor<9xf64>, tensor<9xf64>
}

// All terms tie, and the slope must be counted once.
func.func @tied_maximum(%x: tensor<f64>) -> tensor<f64> {
  %e = tensor.empty() : tensor<6xf64>
  %b = linalg.broadcast ins(%x : tensor<f64>) outs(%e : tensor<6xf64>) dimensions = [0]
  %r = linalg.reduce { arith.maximumf } ins(%b : tensor<6xf64>) outs(%x : tensor<f64>) dimensions = [0]
  return %r : tensor<f64>
}

func.func @product(%a: tensor<3x?xf64>, %init: tensor<3xf64>) -> tensor<3xf64> {
  %r = linalg.reduce { arith.mulf } ins(%a : tensor<3x?xf64>) outs(%init : tensor<3xf64>) dimensions = [1]
  return %r : tensor<3xf64>
}

// Neither looks like a sum: one scales the accumulator, and the other uses its neighbour's.
func.func @recurrences(%a: tensor<3x5xf64>, %init: tensor<3xf64>) -> (tensor<3xf64>, tensor<3xf64>) {
  %r:2 = linalg.generic {indexing_maps = [#ij, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%a : tensor<3x5xf64>) outs(%init, %init : tensor<3xf64>, tensor<3xf64>) {
  ^bb0(%x: f64, %p: f64, %q: f64):
    %s = arith.subf %x, %p : f64
    %t = math.fma %x, %p, %q : f64
    linalg.yield %s, %t : f64, f64
  } -> (tensor<3xf64>, tensor<3xf64>)
  return %r#0, %r#1 : tensor<3xf64>, tensor<3xf64>
}

func.func @two_sums(%a: tensor<3x9xf64>, %init: tensor<3xf64>, %k: f64) -> (tensor<3xf64>, tensor<3xf64>) {
  %r:2 = linalg.generic {indexing_maps = [#ij, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%a : tensor<3x9xf64>) outs(%init, %init : tensor<3xf64>, tensor<3xf64>) {
  ^bb0(%x: f64, %p: f64, %q: f64):
    %j = linalg.index 1 : index
    %n = arith.index_cast %j : index to i64
    %w = arith.sitofp %n : i64 to f64
    %s = math.fma %x, %w, %p : f64
    %u = arith.mulf %x, %k : f64
    %t = arith.subf %q, %u : f64
    linalg.yield %s, %t : f64, f64
  } -> (tensor<3xf64>, tensor<3xf64>)
  return %r#0, %r#1 : tensor<3xf64>, tensor<3xf64>
}

func.func @two_results(%a: tensor<?xf64>, %k: f64) -> (tensor<?xf64>, tensor<?xf64>, tensor<?xf64>) {
  %r:3 = linalg.generic {indexing_maps = [#i, #i, #i, #i], iterator_types = ["parallel"]}
      ins(%a : tensor<?xf64>) outs(%a, %a, %a : tensor<?xf64>, tensor<?xf64>, tensor<?xf64>) {
  ^bb0(%x: f64, %p: f64, %q: f64, %u: f64):
    %e = math.exp %x : f64
    %c = arith.cmpf olt, %x, %k : f64
    %t = scf.if %c -> f64 {
      %m = arith.mulf %e, %k : f64
      scf.yield %m : f64
    } else {
      scf.yield %q : f64
    }
    linalg.yield %e, %t, %k : f64, f64, f64
  } -> (tensor<?xf64>, tensor<?xf64>, tensor<?xf64>)
  return %r#0, %r#1, %r#2 : tensor<?xf64>, tensor<?xf64>, tensor<?xf64>
}

func.func @convolution(%a: tensor<6x7xf64>, %k: tensor<2x3xf64>, %init: tensor<5x5xf64>) -> tensor<5x5xf64> {
  %r = linalg.conv_2d ins(%a, %k : tensor<6x7xf64>, tensor<2x3xf64>) outs(%init : tensor<5x5xf64>) -> tensor<5x5xf64>
  return %r : tensor<5x5xf64>
}

func.func @trace(%a: tensor<4x4xf64>, %init: tensor<f64>) -> tensor<f64> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i, i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
      ins(%a : tensor<4x4xf64>) outs(%init : tensor<f64>) {
  ^bb0(%x: f64, %sum: f64):
    %s = arith.addf %sum, %x : f64
    linalg.yield %s : f64
  } -> tensor<f64>
  return %r : tensor<f64>
}

func.func @empty_sum(%a_3x0: tensor<3x?xf64>, %x: f64) -> tensor<3xf64> {
  %init = tensor.splat %x : tensor<3xf64>
  %r = linalg.reduce { arith.addf } ins(%a_3x0 : tensor<3x?xf64>) outs(%init : tensor<3xf64>) dimensions = [1]
  return %r : tensor<3xf64>
}

func.func @map_and_sum(%x: tensor<4x3xf64>, %s: tensor<4xf64>) -> (tensor<4x3xf64>, tensor<4xf64>) {
  %e = tensor.empty() : tensor<4x3xf64>
  %y:2 = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>,
                       affine_map<(i, j) -> (i)>],
      iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<4x3xf64>) outs(%e, %s : tensor<4x3xf64>, tensor<4xf64>) {
  ^bb0(%a: f64, %unused: f64, %sum: f64):
    %r = math.exp %a : f64
    %t = arith.addf %r, %sum : f64
    linalg.yield %r, %t : f64, f64
  } -> (tensor<4x3xf64>, tensor<4xf64>)
  return %y#0, %y#1 : tensor<4x3xf64>, tensor<4xf64>
}

func.func @scale_diagonal(%x: tensor<4xf64>, %m: tensor<4x4xf64>) -> tensor<4x4xf64> {
  %y = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i, i)>],
      iterator_types = ["parallel"]} ins(%x : tensor<4xf64>) outs(%m : tensor<4x4xf64>) {
  ^bb0(%a: f64, %old: f64):
    %r = arith.mulf %a, %old : f64
    linalg.yield %r : f64
  } -> tensor<4x4xf64>
  return %y : tensor<4x4xf64>
}

func.func @replace_column(%x: tensor<4xf64>, %m: tensor<4x3xf64>) -> tensor<4x3xf64> {
  %y = linalg.generic {
      indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i, 1)>],
      iterator_types = ["parallel"]} ins(%x : tensor<4xf64>) outs(%m : tensor<4x3xf64>) {
  ^bb0(%a: f64, %old: f64):
    %r = math.sin %a : f64
    linalg.yield %r : f64
  } -> tensor<4x3xf64>
  return %y : tensor<4x3xf64>
}
