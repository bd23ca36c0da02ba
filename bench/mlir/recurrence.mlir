// A recurrence that updates one tensor in place, element by element: a[i] += a[i - 1] a[i] / 2.
// The benchmark gives the size.

func.func @recurrence(%x: tensor<SIZExf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %half = arith.constant 0.5 : f64
  %n = tensor.dim %x, %c0 : tensor<SIZExf64>
  %y = scf.for %i = %c1 to %n step %c1 iter_args(%a = %x) -> tensor<SIZExf64> {
    %before = arith.subi %i, %c1 : index
    %left = tensor.extract %a[%before] : tensor<SIZExf64>
    %here = tensor.extract %a[%i] : tensor<SIZExf64>
    %product = arith.mulf %left, %here : f64
    %gain = arith.mulf %product, %half : f64
    %new = arith.addf %here, %gain : f64
    %next = tensor.insert %new into %a[%i] : tensor<SIZExf64>
    scf.yield %next : tensor<SIZExf64>
  }
  %zero = arith.constant dense<0.0> : tensor<f64>
  %squares = linalg.dot ins(%y, %y : tensor<SIZExf64>, tensor<SIZExf64>)
                        outs(%zero : tensor<f64>) -> tensor<f64>
  %loss = tensor.extract %squares[] : tensor<f64>
  return %loss : f64
}
