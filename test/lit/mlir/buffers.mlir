// A function whose active values pass through memory goes to the LLVM plugin.
// RUN: %check-derivatives --llvm-plugin=%plugin --flags=-O1 %s %t

func.func @scratch(%t: tensor<5xf64>, %x: f64) -> (tensor<5xf64>, f64) {
  %cells = memref.alloc() : memref<5xf64>
  %last = affine.for %i = 0 to 5 iter_args(%a = %x) -> f64 {
    %e = tensor.extract %t[%i] : tensor<5xf64>
    %p = math.fma %e, %a, %x : f64
    affine.store %p, %cells[4 - %i] : memref<5xf64>
    affine.yield %p : f64
  }
  %back = bufferization.to_tensor %cells restrict : memref<5xf64> to tensor<5xf64>
  %r = arith.mulf %back, %t : tensor<5xf64>
  return %r, %last : tensor<5xf64>, f64
}

func.func @dynamic_size(%t: tensor<?xf64>, %z: complex<f64>) -> complex<f64> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %t, %c0 : tensor<?xf64>
  %cell = memref.alloc() : memref<complex<f64>>
  memref.store %z, %cell[] : memref<complex<f64>>
  affine.for %i = 0 to %n {
    %e = tensor.extract %t[%i] : tensor<?xf64>
    %w = complex.create %e, %e : complex<f64>
    %old = memref.load %cell[] : memref<complex<f64>>
    %new = complex.mul %old, %w : complex<f64>
    memref.store %new, %cell[] : memref<complex<f64>>
  }
  %r = memref.load %cell[] : memref<complex<f64>>
  return %r : complex<f64>
}
