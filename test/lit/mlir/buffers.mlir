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

// The loop counts in memory, so it can't be run twice.
func.func @counter(%x: f64) -> f64 {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %cell = memref.alloc() : memref<i32>
  memref.store %c0, %cell[] : memref<i32>
  %r = scf.while (%a = %x) : (f64) -> f64 {
    %i = memref.load %cell[] : memref<i32>
    %j = arith.addi %i, %c1 : i32
    memref.store %j, %cell[] : memref<i32>
    %more = arith.cmpi slt, %i, %c3 : i32
    scf.condition(%more) %a : f64
  } do {
  ^bb0(%a: f64):
    %i = memref.load %cell[] : memref<i32>
    %k = arith.sitofp %i : i32 to f64
    %p = arith.mulf %k, %a : f64
    %s = math.sin %p : f64
    scf.yield %s : f64
  }
  return %r : f64
}

// The destination is a view of the memory, so the load sees what is put there.
func.func @view_as_destination(%t: tensor<2xf64>) -> f64 {
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f64
  %cells = memref.alloc() : memref<3xf64>
  linalg.fill ins(%one : f64) outs(%cells : memref<3xf64>)
  %view = bufferization.to_tensor %cells restrict writable : memref<3xf64> to tensor<3xf64>
  %part = tensor.extract_slice %view[1] [2] [1] : tensor<3xf64> to tensor<2xf64>
  %put = bufferization.materialize_in_destination %t in %part : (tensor<2xf64>, tensor<2xf64>) -> tensor<2xf64>
  %a = tensor.extract %put[%c1] : tensor<2xf64>
  %b = memref.load %cells[%c1] : memref<3xf64>
  %r = arith.mulf %a, %b : f64
  return %r : f64
}
