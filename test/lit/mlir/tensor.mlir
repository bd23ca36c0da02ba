// RUN: %check-derivatives %s %t

func.func @elements(%t: tensor<2x3xf64>, %x: f64) -> (tensor<2x3xf64>, f64) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = tensor.extract %t[%c0, %c1] : tensor<2x3xf64>
  %b = tensor.extract %t[%c0, %c1] : tensor<2x3xf64>
  %p = arith.mulf %a, %x : f64
  %u = tensor.insert %p into %t[%c1, %c1] : tensor<2x3xf64>
  return %u, %b : tensor<2x3xf64>, f64
}

func.func @slices(%t: tensor<?x6xf64>, %s: tensor<3xf64>) -> (tensor<?x6xf64>, tensor<?x2xf64>) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %t, %c0 : tensor<?x6xf64>
  %row = tensor.extract_slice %t[2, 1] [1, 3] [1, 2] : tensor<?x6xf64> to tensor<3xf64>
  %p = arith.mulf %row, %s : tensor<3xf64>
  %u = tensor.insert_slice %p into %t[1, 4] [3, 1] [2, 1] : tensor<3xf64> into tensor<?x6xf64>
  %v = tensor.extract_slice %t[0, 1] [%n, 2] [1, 1] : tensor<?x6xf64> to tensor<?x2xf64>
  return %u, %v : tensor<?x6xf64>, tensor<?x2xf64>
}

func.func @reshapes(%t: tensor<?x6xf64>) -> tensor<?xf64> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %t, %c0 : tensor<?x6xf64>
  %e = tensor.expand_shape %t [[0], [1, 2]] output_shape [%n, 2, 3]
    : tensor<?x6xf64> into tensor<?x2x3xf64>
  %s = math.sin %e : tensor<?x2x3xf64>
  %c = tensor.collapse_shape %s [[0, 1, 2]] : tensor<?x2x3xf64> into tensor<?xf64>
  return %c : tensor<?xf64>
}

func.func @reshape_and_cast(%t: tensor<2x6xcomplex<f64>>) -> tensor<?x?xcomplex<f64>> {
  %shape = arith.constant dense<[4, 3]> : tensor<2xindex>
  %r = tensor.reshape %t(%shape)
    : (tensor<2x6xcomplex<f64>>, tensor<2xindex>) -> tensor<4x3xcomplex<f64>>
  %c = tensor.cast %r : tensor<4x3xcomplex<f64>> to tensor<?x?xcomplex<f64>>
  return %c : tensor<?x?xcomplex<f64>>
}

func.func @from_scalars(%x: f64, %y: f64) -> (tensor<2x2xf64>, tensor<5xf64>, tensor<f64>) {
  %p = arith.mulf %x, %y : f64
  %t = tensor.from_elements %x, %p, %y, %x : tensor<2x2xf64>
  %s = tensor.splat %p : tensor<5xf64>
  %u = tensor.from_elements %y : tensor<f64>
  return %t, %s, %u : tensor<2x2xf64>, tensor<5xf64>, tensor<f64>
}

func.func @generate(%t: tensor<4xf64>, %x: f64) -> tensor<4xf64> {
  %c3 = arith.constant 3 : index
  %r = tensor.generate {
  ^bb0(%i: index):
    %j = arith.subi %c3, %i : index
    %e = tensor.extract %t[%j] : tensor<4xf64>
    %p = arith.mulf %e, %x : f64
    tensor.yield %p : f64
  } : tensor<4xf64>
  return %r : tensor<4xf64>
}

func.func @pad_and_concat(%a: tensor<?xf64>, %b: tensor<3xf64>, %x: f64) -> tensor<?xf64> {
  %p = tensor.pad %b low[1] high[2] {
  ^bb0(%i: index):
    tensor.yield %x : f64
  } : tensor<3xf64> to tensor<6xf64>
  %r = tensor.concat dim(0) %a, %p, %a : (tensor<?xf64>, tensor<6xf64>, tensor<?xf64>) -> tensor<?xf64>
  return %r : tensor<?xf64>
}

func.func @select_tensor(%a: tensor<?xf64>, %b: tensor<?xf64>, %x: f64) -> (tensor<?xf64>, tensor<?xf64>) {
  %zero = arith.constant 0.0 : f64
  %c = arith.cmpf ogt, %x, %zero : f64
  %whole = arith.select %c, %a, %b : tensor<?xf64>
  %mask = arith.cmpf ogt, %a, %b : tensor<?xf64>
  %each = arith.select %mask, %a, %b : tensor<?xi1>, tensor<?xf64>
  return %whole, %each : tensor<?xf64>, tensor<?xf64>
}

func.func @same_twice(%a: tensor<3xf64>, %unused: tensor<?xf64>) -> (tensor<3xf64>, tensor<3xf64>, tensor<2xf64>) {
  %c = arith.constant dense<[1.0, 2.0]> : tensor<2xf64>
  return %a, %a, %c : tensor<3xf64>, tensor<3xf64>, tensor<2xf64>
}

func.func @through_integers_flat(%x: f64) -> f64 {
  %i = arith.fptosi %x : f64 to i32
  %r = arith.sitofp %i : i32 to f64
  return %r : f64
}

func.func @dynamic_reshape(%a_3x2: tensor<?x?xf64>) -> tensor<?x?xf64> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %a_3x2, %c0 : tensor<?x?xf64>
  %m = tensor.dim %a_3x2, %c1 : tensor<?x?xf64>
  %shape = tensor.from_elements %m, %n : tensor<2xindex>
  %t = tensor.reshape %a_3x2(%shape) : (tensor<?x?xf64>, tensor<2xindex>) -> tensor<?x?xf64>
  %r = math.sin %t : tensor<?x?xf64>
  return %r : tensor<?x?xf64>
}
