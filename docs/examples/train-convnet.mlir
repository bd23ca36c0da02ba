// A convolutional network in TOSA learns to tell four directions of stripes in noisy pictures.
// train-convnet.sh runs it, and prints the loss of every twentieth step.

!images = tensor<32x12x12x1xf32>
!labels = tensor<32x4xf32>
!filters1 = tensor<8x3x3x1xf32>
!filters2 = tensor<8x3x3x8xf32>
!bias = tensor<8xf32>
!weights = tensor<1x8x4xf32>

// Two convolutions with pooling, a dense layer, and the mean cross-entropy.
func.func private @loss(%f1: !filters1, %b1: !bias, %f2: !filters2, %b2: !bias, %w: !weights,
                        %x: !images, %labels: !labels) -> tensor<1x1xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %shift = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>

  %c1 = tosa.conv2d %x, %f1, %b1, %zero, %zero
      {pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>,
       acc_type = f32}
      : (!images, !filters1, !bias, tensor<1xf32>, tensor<1xf32>) -> tensor<32x12x12x8xf32>
  %r1 = tosa.clamp %c1 {min_val = 0.0 : f32, max_val = 6.0 : f32}
      : (tensor<32x12x12x8xf32>) -> tensor<32x12x12x8xf32>
  %p1 = tosa.max_pool2d %r1
      {kernel = array<i64: 2, 2>, stride = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>}
      : (tensor<32x12x12x8xf32>) -> tensor<32x6x6x8xf32>

  %c2 = tosa.conv2d %p1, %f2, %b2, %zero, %zero
      {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>,
       acc_type = f32}
      : (tensor<32x6x6x8xf32>, !filters2, !bias, tensor<1xf32>, tensor<1xf32>) -> tensor<32x4x4x8xf32>
  %r2 = tosa.tanh %c2 : (tensor<32x4x4x8xf32>) -> tensor<32x4x4x8xf32>
  %p2 = tosa.avg_pool2d %r2, %zero, %zero
      {kernel = array<i64: 4, 4>, stride = array<i64: 1, 1>, pad = array<i64: 0, 0, 0, 0>,
       acc_type = f32}
      : (tensor<32x4x4x8xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<32x1x1x8xf32>

  %batch = tosa.const_shape {values = dense<[1, 32, 8]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %features = tosa.reshape %p2, %batch : (tensor<32x1x1x8xf32>, !tosa.shape<3>) -> tensor<1x32x8xf32>
  %product = tosa.matmul %features, %w, %zero, %zero
      : (tensor<1x32x8xf32>, !weights, tensor<1xf32>, tensor<1xf32>) -> tensor<1x32x4xf32>
  %rows = tosa.const_shape {values = dense<[32, 4]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %scores = tosa.reshape %product, %rows : (tensor<1x32x4xf32>, !tosa.shape<2>) -> !labels

  // The largest score only keeps the exponentials in range, so it needs no derivative.
  %largest = tosa.reduce_max %scores {axis = 1 : i32} : (!labels) -> tensor<32x1xf32>
  %offset = kinase.stop_gradient %largest : tensor<32x1xf32>
  %shifted = tosa.sub %scores, %offset : (!labels, tensor<32x1xf32>) -> !labels
  %exp = tosa.exp %shifted : (!labels) -> !labels
  %sum = tosa.reduce_sum %exp {axis = 1 : i32} : (!labels) -> tensor<32x1xf32>
  %log = tosa.log %sum : (tensor<32x1xf32>) -> tensor<32x1xf32>
  %surprise = tosa.sub %log, %shifted : (tensor<32x1xf32>, !labels) -> !labels
  %terms = tosa.mul %surprise, %labels, %shift : (!labels, !labels, tensor<1xi8>) -> !labels
  %each = tosa.reduce_sum %terms {axis = 1 : i32} : (!labels) -> tensor<32x1xf32>
  %total = tosa.reduce_sum %each {axis = 0 : i32} : (tensor<32x1xf32>) -> tensor<1x1xf32>
  %share = "tosa.const"() {values = dense<0.03125> : tensor<1x1xf32>} : () -> tensor<1x1xf32>
  %mean = tosa.mul %total, %share, %shift
      : (tensor<1x1xf32>, tensor<1x1xf32>, tensor<1xi8>) -> tensor<1x1xf32>
  return %mean : tensor<1x1xf32>
}

func.func private @drand48() -> f64

// Between -0.5 and 0.5.
func.func private @random() -> f32 {
  %half = arith.constant 0.5 : f32
  %wide = call @drand48() : () -> f64
  %narrow = arith.truncf %wide : f64 to f32
  %r = arith.subf %narrow, %half : f32
  return %r : f32
}

func.func private @noise(%size: index) -> tensor<?xf32> {
  %empty = tensor.empty(%size) : tensor<?xf32>
  %all = affine.for %i = 0 to %size iter_args(%t = %empty) -> tensor<?xf32> {
    %r = func.call @random() : () -> f32
    %next = tensor.insert %r into %t[%i] : tensor<?xf32>
    affine.yield %next : tensor<?xf32>
  }
  return %all : tensor<?xf32>
}

// Picture n has stripes of direction n mod 4, with a random phase and noise.
func.func private @pictures() -> !images {
  %c32 = arith.constant 32 : index
  %c4608 = arith.constant 4608 : index
  %phases = call @noise(%c32) : (index) -> tensor<?xf32>
  %noise = call @noise(%c4608) : (index) -> tensor<?xf32>
  %waves = arith.constant dense<[[1.5, 0.0], [0.0, 1.5], [1.1, 1.1], [1.1, -1.1]]> : tensor<4x2xf32>
  %turn = arith.constant 6.2831853 : f32
  %images = tensor.generate {
  ^bb0(%n: index, %i: index, %j: index, %channel: index):
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %class = affine.apply affine_map<(n) -> (n mod 4)>(%n)
    %down = tensor.extract %waves[%class, %c0] : tensor<4x2xf32>
    %across = tensor.extract %waves[%class, %c1] : tensor<4x2xf32>
    %row = arith.index_cast %i : index to i32
    %column = arith.index_cast %j : index to i32
    %y = arith.sitofp %row : i32 to f32
    %x = arith.sitofp %column : i32 to f32
    %phase = tensor.extract %phases[%n] : tensor<?xf32>
    %start = arith.mulf %phase, %turn : f32
    %left = math.fma %y, %down, %start : f32
    %angle = math.fma %x, %across, %left : f32
    %stripe = math.sin %angle : f32
    %at = affine.linearize_index [%n, %i, %j] by (32, 12, 12) : index
    %grain = tensor.extract %noise[%at] : tensor<?xf32>
    %pixel = arith.addf %stripe, %grain : f32
    tensor.yield %pixel : f32
  } : !images
  return %images : !images
}

// One step of gradient descent, on a fresh batch. It also returns the loss before the step.
func.func private @step(%f1: !filters1, %b1: !bias, %f2: !filters2, %b2: !bias, %w: !weights)
    -> (f32, !filters1, !bias, !filters2, !bias, !weights) {
  %x = call @pictures() : () -> !images
  %labels = tensor.generate {
  ^bb0(%n: index, %guess: index):
    %class = affine.apply affine_map<(n) -> (n mod 4)>(%n)
    %right = arith.cmpi eq, %class, %guess : index
    %label = arith.uitofp %right : i1 to f32
    tensor.yield %label : f32
  } : !labels

  // The seed scales the gradients, so it can be the learning rate.
  %rate = arith.constant dense<0.2> : tensor<1x1xf32>
  %loss, %d:5 = kinase.vjp @loss(%f1, %b1, %f2, %b2, %w, %x, %labels, %rate)
      wrt [0, 1, 2, 3, 4] with_value
      : (!filters1, !bias, !filters2, !bias, !weights, !images, !labels, tensor<1x1xf32>)
      -> (tensor<1x1xf32>, !filters1, !bias, !filters2, !bias, !weights)
  %0 = arith.subf %f1, %d#0 : !filters1
  %1 = arith.subf %b1, %d#1 : !bias
  %2 = arith.subf %f2, %d#2 : !filters2
  %3 = arith.subf %b2, %d#3 : !bias
  %4 = arith.subf %w, %d#4 : !weights
  %c0 = arith.constant 0 : index
  %value = tensor.extract %loss[%c0, %c0] : tensor<1x1xf32>
  return %value, %0, %1, %2, %3, %4 : f32, !filters1, !bias, !filters2, !bias, !weights
}

func.func @main() {
  %c32 = arith.constant 32 : index
  %c72 = arith.constant 72 : index
  %c576 = arith.constant 576 : index
  %n1 = call @noise(%c72) : (index) -> tensor<?xf32>
  %n2 = call @noise(%c576) : (index) -> tensor<?xf32>
  %n3 = call @noise(%c32) : (index) -> tensor<?xf32>
  %s1 = arith.constant dense<[8, 3, 3, 1]> : tensor<4xindex>
  %s2 = arith.constant dense<[8, 3, 3, 8]> : tensor<4xindex>
  %s3 = arith.constant dense<[1, 8, 4]> : tensor<3xindex>
  %first = tensor.reshape %n1(%s1) : (tensor<?xf32>, tensor<4xindex>) -> !filters1
  %second = tensor.reshape %n2(%s2) : (tensor<?xf32>, tensor<4xindex>) -> !filters2
  %dense = tensor.reshape %n3(%s3) : (tensor<?xf32>, tensor<3xindex>) -> !weights
  %zeros = arith.constant dense<0.0> : !bias

  %trained:5 = affine.for %i = 0 to 101
      iter_args(%f1 = %first, %b1 = %zeros, %f2 = %second, %b2 = %zeros, %w = %dense)
      -> (!filters1, !bias, !filters2, !bias, !weights) {
    %loss, %p:5 = func.call @step(%f1, %b1, %f2, %b2, %w)
        : (!filters1, !bias, !filters2, !bias, !weights)
        -> (f32, !filters1, !bias, !filters2, !bias, !weights)
    affine.if affine_set<(i) : (i mod 20 == 0)>(%i) {
      vector.print %loss : f32
    }
    affine.yield %p#0, %p#1, %p#2, %p#3, %p#4 : !filters1, !bias, !filters2, !bias, !weights
  }
  return
}
