// Convolutions and pooling, whose gradients add into windows or gather from them.
// RUN: %check-derivatives %s %t

func.func @strided_and_dilated(%x: tensor<1x7x6x3xf64>, %k: tensor<4x3x2x3xf64>,
                               %o: tensor<1x3x4x4xf64>) -> tensor<1x3x4x4xf64> {
  %y = linalg.conv_2d_nhwc_fhwc {strides = dense<[2, 1]> : tensor<2xi64>,
                                 dilations = dense<[1, 2]> : tensor<2xi64>}
      ins(%x, %k : tensor<1x7x6x3xf64>, tensor<4x3x2x3xf64>)
      outs(%o : tensor<1x3x4x4xf64>) -> tensor<1x3x4x4xf64>
  return %y : tensor<1x3x4x4xf64>
}

// The last elements of the signal are in no window.
func.func @gathered(%x_1x40x1: tensor<1x?x1xf64>, %k: tensor<9x1x1xf64>) -> tensor<1x11x1xf64> {
  %zeros = arith.constant dense<0.0> : tensor<1x11x1xf64>
  %y = linalg.conv_1d_nwc_wcf {strides = dense<2> : tensor<1xi64>, dilations = dense<2> : tensor<1xi64>}
      ins(%x_1x40x1, %k : tensor<1x?x1xf64>, tensor<9x1x1xf64>)
      outs(%zeros : tensor<1x11x1xf64>) -> tensor<1x11x1xf64>
  return %y : tensor<1x11x1xf64>
}

func.func @pooled(%x: tensor<9x11xf64>, %k: tensor<3x3xf64>) -> tensor<1x1x3x4xf64> {
  %zeros = arith.constant dense<0.0> : tensor<7x9xf64>
  %y = linalg.conv_2d ins(%x, %k : tensor<9x11xf64>, tensor<3x3xf64>)
                      outs(%zeros : tensor<7x9xf64>) -> tensor<7x9xf64>
  %image = tensor.expand_shape %y [[0, 1, 2], [3]] output_shape [1, 1, 7, 9]
      : tensor<7x9xf64> into tensor<1x1x7x9xf64>
  %lowest = arith.constant dense<-1.0e9> : tensor<1x1x3x4xf64>
  %r = linalg.pooling_nchw_max {strides = dense<2> : tensor<2xi64>}
      ins(%image, %k : tensor<1x1x7x9xf64>, tensor<3x3xf64>)
      outs(%lowest : tensor<1x1x3x4xf64>) -> tensor<1x1x3x4xf64>
  return %r : tensor<1x1x3x4xf64>
}

// Large enough for the filter to be copied in another order, and for tensors to be delayed.
func.func @repacked(%x: tensor<1x16x17x2xf64>, %k: tensor<4x1x2x2xf64>) -> tensor<1x16x16x4xf64> {
  %zeros = arith.constant dense<0.0> : tensor<1x16x16x4xf64>
  %s = math.sin %x : tensor<1x16x17x2xf64>
  %y = linalg.conv_2d_nhwc_fhwc ins(%s, %k : tensor<1x16x17x2xf64>, tensor<4x1x2x2xf64>)
      outs(%zeros : tensor<1x16x16x4xf64>) -> tensor<1x16x16x4xf64>
  %r = arith.mulf %y, %y : tensor<1x16x16x4xf64>
  return %r : tensor<1x16x16x4xf64>
}
