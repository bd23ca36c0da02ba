// The operations of `vector` and `bufferization`.
// No pass of upstream lowers `vector.scan`, so a pass of Kinase applies its patterns for the reference.
// RUN: %check-derivatives --reference-passes=kinase-prepare-buffers %s %t

!t = tensor<2x3xf64>
!v = vector<2x3xf64>

func.func private @read(%t: !t) -> !v {
  %c0 = arith.constant 0 : index
  %pad = arith.constant 0.0 : f64
  %v = vector.transfer_read %t[%c0, %c0], %pad {in_bounds = [true, true]} : !t, !v
  return %v : !v
}

func.func private @write(%v: !v) -> !t {
  %c0 = arith.constant 0 : index
  %empty = tensor.empty() : !t
  %t = vector.transfer_write %v, %empty[%c0, %c0] {in_bounds = [true, true]} : !v, !t
  return %t : !t
}

func.func @products(%t: tensor<2x3xf64>, %x: f64) -> tensor<2x3xf64> {
  %v = call @read(%t) : (!t) -> !v
  %w = vector.transpose %v, [1, 0] : !v to vector<3x2xf64>
  %start = vector.broadcast %x : f64 to vector<2x2xf64>
  %p = vector.contract {
      indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>,
                       affine_map<(i, j, k) -> (i, j)>],
      iterator_types = ["parallel", "parallel", "reduction"]}
    %v, %w, %start : !v, vector<3x2xf64> into vector<2x2xf64>
  %left = vector.extract %p[1] : vector<2xf64> from vector<2x2xf64>
  %right = vector.extract %v[0] : vector<3xf64> from !v
  %o = vector.outerproduct %left, %right, %v : vector<2xf64>, vector<3xf64>
  %r = affine.for %i = 0 to 2 iter_args(%a = %o) -> !v {
    %s = math.sin %a : !v
    %f = vector.fma %s, %v, %a : !v
    affine.yield %f : !v
  }
  %y = call @write(%r) : (!v) -> !t
  return %y : !t
}

func.func @reductions(%t: tensor<2x3xf64>, %x: f64) -> (f64, f64) {
  %v = call @read(%t) : (!t) -> !v
  %row = vector.extract %v[1] : vector<3xf64> from !v
  %sums, %last = vector.scan <add>, %v, %row {inclusive = true, reduction_dim = 0} : !v, vector<3xf64>
  %m = vector.multi_reduction <mul>, %sums, %last [0] : !v to vector<3xf64>
  %largest = vector.reduction <maximumf>, %m : vector<3xf64> into f64
  %mask = vector.constant_mask [2] : vector<3xi1>
  %sum = vector.mask %mask { vector.reduction <add>, %m, %x : vector<3xf64> into f64 } : vector<3xi1> -> f64
  return %largest, %sum : f64, f64
}

func.func @moves(%t: tensor<2x3xf64>, %x: f64) -> tensor<2x3xf64> {
  %v = call @read(%t) : (!t) -> !v
  %flat = vector.shape_cast %v : !v to vector<6xf64>
  %even, %odd = vector.deinterleave %flat : vector<6xf64> -> vector<3xf64>
  %e:3 = vector.to_elements %odd : vector<3xf64>
  %made = vector.from_elements %e#2, %x, %e#0 : vector<3xf64>
  %mixed = vector.interleave %made, %even : vector<3xf64> -> vector<6xf64>
  %picked = vector.shuffle %mixed, %odd [7, 0, 2] : vector<6xf64>, vector<3xf64>
  %part = vector.extract_strided_slice %mixed {offsets = [3], sizes = [2], strides = [1]}
      : vector<6xf64> to vector<2xf64>
  %a = vector.insert %picked, %v[0] : vector<3xf64> into !v
  %b = vector.insert_strided_slice %part, %a {offsets = [1, 1], strides = [1]} : vector<2xf64> into !v
  %y = call @write(%b) : (!v) -> !t
  return %y : !t
}

// Both transfers run past the end.
func.func @transfers(%t: tensor<?xf64>, %x: f64) -> tensor<?xf64> {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %mask = arith.constant dense<[true, false, true, true]> : vector<4xi1>
  %v = vector.transfer_read %t[%c5], %x : tensor<?xf64>, vector<4xf64>
  %at = arith.constant dense<[2, 0, 2, 5]> : vector<4xi32>
  %g = vector.gather %t[%c1] [%at], %mask, %v
      : tensor<?xf64>, vector<4xi32>, vector<4xi1>, vector<4xf64> into vector<4xf64>
  %p = arith.mulf %g, %v : vector<4xf64>
  %w = vector.transfer_write %p, %t[%c4], %mask : vector<4xf64>, tensor<?xf64>
  %to = arith.constant dense<[2, 4, 0, 1]> : vector<4xi32>
  %r = vector.scatter %w[%c1] [%to], %mask, %g
      : tensor<?xf64>, vector<4xi32>, vector<4xi1>, vector<4xf64> -> tensor<?xf64>
  return %r : tensor<?xf64>
}

func.func @masked_gather(%t: tensor<4xf64>) -> f64 {
  %c0 = arith.constant 0 : index
  %all = arith.constant dense<true> : vector<3xi1>
  %mask = arith.constant dense<[true, false, true]> : vector<3xi1>
  %at = arith.constant dense<[3, 0, 1]> : vector<3xi32>
  %zeros = arith.constant dense<0.0> : vector<3xf64>
  %g = vector.mask %mask {
    vector.gather %t[%c0] [%at], %all, %zeros
        : tensor<4xf64>, vector<3xi32>, vector<3xi1>, vector<3xf64> into vector<3xf64>
  } : vector<3xi1> -> vector<3xf64>
  %s = math.cos %g : vector<3xf64>
  %chosen = vector.mask %mask, %s { vector.yield %g : vector<3xf64> } : vector<3xi1> -> vector<3xf64>
  %r = vector.reduction <mul>, %chosen : vector<3xf64> into f64
  return %r : f64
}

func.func @bufferization(%t: tensor<?xf64>) -> tensor<?xf64> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %t, %c0 : tensor<?xf64>
  %copy = bufferization.alloc_tensor() copy(%t) : tensor<?xf64>
  %buffer = bufferization.to_buffer %copy read_only : tensor<?xf64> to memref<?xf64>
  %clone = bufferization.clone %buffer : memref<?xf64> to memref<?xf64>
  %first = memref.load %clone[%c0] : memref<?xf64>
  %room = bufferization.alloc_tensor(%n) : tensor<?xf64>
  %all = linalg.fill ins(%first : f64) outs(%room : tensor<?xf64>) -> tensor<?xf64>
  %p = arith.mulf %all, %t : tensor<?xf64>
  %memory = memref.alloc(%n) : memref<?xf64>
  bufferization.materialize_in_destination %p in writable %memory : (tensor<?xf64>, memref<?xf64>) -> ()
  %back = bufferization.to_tensor %memory restrict : memref<?xf64> to tensor<?xf64>
  %s = math.sin %back : tensor<?xf64>
  %r = bufferization.materialize_in_destination %s in %room : (tensor<?xf64>, tensor<?xf64>) -> tensor<?xf64>
  return %r : tensor<?xf64>
}

// The reverse sweep needs the weights that the buffer held at the time.
func.func @reused_buffer(%t: tensor<3xf64>) -> tensor<3xf64> {
  %two = arith.constant 2.0 : f64
  %five = arith.constant 5.0 : f64
  %memory = memref.alloc() : memref<3xf64>
  linalg.fill ins(%two : f64) outs(%memory : memref<3xf64>)
  %w = bufferization.to_tensor %memory restrict : memref<3xf64> to tensor<3xf64>
  %r = arith.mulf %t, %w : tensor<3xf64>
  linalg.fill ins(%five : f64) outs(%memory : memref<3xf64>)
  return %r : tensor<3xf64>
}
