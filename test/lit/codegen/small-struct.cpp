// The gradient of straight-line code on small structs is straight-line code.
//
// RUN: %clangxx -O2 -Rpass=kinase -fno-caret-diagnostics -S -emit-llvm %s -o %t.ll 2>&1 | \
// RUN:   FileCheck %s --check-prefix=REMARK --implicit-check-not=remark:
// RUN: llvm-extract -func=gradient -S %t.ll -o - | FileCheck %s --implicit-check-not=alloca \
// RUN:   --implicit-check-not='call {{.*}}@{{[^l]}}'
#include <kinase/kinase.h>

struct Layer {
  double opacity, depth, front, back;
};

// REMARK: remark: the gradient of 'blend' needs no tape
static double blend(const Layer &a, const Layer &b, double gain, double bias) {
  double cover = a.opacity * b.opacity;
  double near = a.front + cover * (a.back - a.front);
  double far = b.front + cover * (b.back - b.front);
  double mean = 0.25 * (a.depth * far + b.depth * near);
  double shift = 0.75 * (a.depth * (near - a.front) - b.depth * (far - b.front));
  return gain * shift + bias * mean;
}

// The only calls are to LLVM's arithmetic. Each shadow is visibly not its primal, so the call to the
// version for constant arguments is gone.
// CHECK-LABEL: define {{.*}}@gradient(
// CHECK: fmul
// CHECK: store
// CHECK: ret void
Layer first, second, d_first, d_second;
extern "C" void gradient(double gain, double bias) {
  __enzyme_autodiff((void *)blend, &first, &d_first, &second, &d_second, enzyme_const, gain,
                    enzyme_const, bias);
}
