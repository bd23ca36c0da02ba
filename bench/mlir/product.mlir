// One matrix product or convolution, weighted by %g. The benchmark gives the operation and the
// shapes. Each gradient takes as many multiplications as the operation itself.

func.func @product(%a: tensor<A_SHAPExf64>, %b: tensor<B_SHAPExf64>, %g: tensor<C_SHAPExf64>) -> f64 {
  %zeros = arith.constant dense<0.0> : tensor<C_SHAPExf64>
  %c = OPERATION ins(%a, %b : tensor<A_SHAPExf64>, tensor<B_SHAPExf64>)
                 outs(%zeros : tensor<C_SHAPExf64>) -> tensor<C_SHAPExf64>
  %terms = arith.mulf %c, %g : tensor<C_SHAPExf64>
  %zero = arith.constant dense<0.0> : tensor<f64>
  %sum = linalg.reduce { arith.addf } ins(%terms : tensor<C_SHAPExf64>) outs(%zero : tensor<f64>)
           dimensions = C_DIMENSIONS
  %total = tensor.extract %sum[] : tensor<f64>
  return %total : f64
}
