// Where upstream's passes lower a function with their default options, they lower its derivatives.
// RUN: %check-derivatives --stock %s %t

func.func @iteration(%v: tensor<?xf64>) -> tensor<?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%x = %v) -> tensor<?xf64> {
    %n = linalg.map { math.sin } ins(%x : tensor<?xf64>) outs(%x : tensor<?xf64>)
    scf.yield %n : tensor<?xf64>
  }
  return %r : tensor<?xf64>
}

func.func @leapfrog(%k: tensor<3x3xf64>, %x0: tensor<3xf64>, %v0: tensor<3xf64>) -> tensor<3xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %r:2 = scf.for %i = %c0 to %c3 step %c1 iter_args(%x = %x0, %v = %v0)
      -> (tensor<3xf64>, tensor<3xf64>) {
    %w = linalg.matvec ins(%k, %x : tensor<3x3xf64>, tensor<3xf64>)
                       outs(%v : tensor<3xf64>) -> tensor<3xf64>
    %y = linalg.add ins(%x, %w : tensor<3xf64>, tensor<3xf64>)
                    outs(%x : tensor<3xf64>) -> tensor<3xf64>
    scf.yield %y, %w : tensor<3xf64>, tensor<3xf64>
  }
  return %r#0 : tensor<3xf64>
}

func.func @flatten(%a_3x2: tensor<?x?xf64>) -> tensor<?xf64> {
  %v = tensor.collapse_shape %a_3x2 [[0, 1]] : tensor<?x?xf64> into tensor<?xf64>
  %r = math.sin %v : tensor<?xf64>
  return %r : tensor<?xf64>
}
