// The cross-entropy of a perceptron with layers of 196, 128, 64 and 10 units, on a batch of 64.
// A layer is relu(x W' + b), with the transpose and the broadcast written out as front ends do.

func.func @mlp(%w1: tensor<128x196xf64>, %b1: tensor<128xf64>,
               %w2: tensor<64x128xf64>, %b2: tensor<64xf64>,
               %w3: tensor<10x64xf64>, %b3: tensor<10xf64>,
               %x0: tensor<64x196xf64>, %labels: tensor<64x10xf64>) -> f64 {
  %zero = arith.constant 0.0 : f64

  %t1 = tensor.empty() : tensor<196x128xf64>
  %wt1 = linalg.transpose ins(%w1 : tensor<128x196xf64>) outs(%t1 : tensor<196x128xf64>)
           permutation = [1, 0]
  %zeros1 = tensor.splat %zero : tensor<64x128xf64>
  %p1 = linalg.matmul ins(%x0, %wt1 : tensor<64x196xf64>, tensor<196x128xf64>)
                      outs(%zeros1 : tensor<64x128xf64>) -> tensor<64x128xf64>
  %bias1 = linalg.broadcast ins(%b1 : tensor<128xf64>) outs(%zeros1 : tensor<64x128xf64>)
             dimensions = [0]
  %z1 = arith.addf %p1, %bias1 : tensor<64x128xf64>
  %x1 = arith.maximumf %z1, %zeros1 : tensor<64x128xf64>

  %t2 = tensor.empty() : tensor<128x64xf64>
  %wt2 = linalg.transpose ins(%w2 : tensor<64x128xf64>) outs(%t2 : tensor<128x64xf64>)
           permutation = [1, 0]
  %zeros2 = tensor.splat %zero : tensor<64x64xf64>
  %p2 = linalg.matmul ins(%x1, %wt2 : tensor<64x128xf64>, tensor<128x64xf64>)
                      outs(%zeros2 : tensor<64x64xf64>) -> tensor<64x64xf64>
  %bias2 = linalg.broadcast ins(%b2 : tensor<64xf64>) outs(%zeros2 : tensor<64x64xf64>)
             dimensions = [0]
  %z2 = arith.addf %p2, %bias2 : tensor<64x64xf64>
  %x2 = arith.maximumf %z2, %zeros2 : tensor<64x64xf64>

  %t3 = tensor.empty() : tensor<64x10xf64>
  %wt3 = linalg.transpose ins(%w3 : tensor<10x64xf64>) outs(%t3 : tensor<64x10xf64>)
           permutation = [1, 0]
  %zeros3 = tensor.splat %zero : tensor<64x10xf64>
  %p3 = linalg.matmul ins(%x2, %wt3 : tensor<64x64xf64>, tensor<64x10xf64>)
                      outs(%zeros3 : tensor<64x10xf64>) -> tensor<64x10xf64>
  %bias3 = linalg.broadcast ins(%b3 : tensor<10xf64>) outs(%zeros3 : tensor<64x10xf64>)
             dimensions = [0]
  %z3 = arith.addf %p3, %bias3 : tensor<64x10xf64>

  %lowest = arith.constant dense<0xFFF0000000000000> : tensor<64xf64>
  %row = tensor.splat %zero : tensor<64xf64>
  %max = linalg.reduce { arith.maximumf } ins(%z3 : tensor<64x10xf64>) outs(%lowest : tensor<64xf64>)
           dimensions = [1]
  %maxes = linalg.broadcast ins(%max : tensor<64xf64>) outs(%zeros3 : tensor<64x10xf64>)
             dimensions = [1]
  %shifted = arith.subf %z3, %maxes : tensor<64x10xf64>
  %exp = math.exp %shifted : tensor<64x10xf64>
  %sum = linalg.reduce { arith.addf } ins(%exp : tensor<64x10xf64>) outs(%row : tensor<64xf64>)
           dimensions = [1]
  %log = math.log %sum : tensor<64xf64>
  %logs = linalg.broadcast ins(%log : tensor<64xf64>) outs(%zeros3 : tensor<64x10xf64>)
            dimensions = [1]
  %surprise = arith.subf %logs, %shifted : tensor<64x10xf64>
  %terms = arith.mulf %labels, %surprise : tensor<64x10xf64>
  %none = tensor.splat %zero : tensor<f64>
  %total = linalg.reduce { arith.addf } ins(%terms : tensor<64x10xf64>) outs(%none : tensor<f64>)
             dimensions = [0, 1]
  %loss = tensor.extract %total[] : tensor<f64>
  return %loss : f64
}
