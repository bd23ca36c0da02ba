// <kinase/kinase.hpp> leaves nothing of itself: no call, no test of a pointer to a function or a
// member, and no memory.
//
// RUN: %clangxx -std=c++17 -O2 -S -emit-llvm %s -o %t.ll
// RUN: llvm-extract -rfunc=by_ -S %t.ll -o - | FileCheck %s --implicit-check-not=alloca \
// RUN:   --implicit-check-not='call {{.*}}@{{[^l]}}' --implicit-check-not='br i1'
#include <kinase/kinase.hpp>

struct Layer {
  double opacity, depth, front;

  double shade(double gain) const { return gain * opacity * (depth - front); }
};

static double shade(Layer layer, double gain) { return layer.shade(gain); }

Layer layer;

// CHECK-LABEL: define {{.*}}by_function
// CHECK: fmul
Layer by_function(double gain) { return kinase::gradient(shade, layer, kinase::constant(gain)); }

// CHECK-LABEL: define {{.*}}by_member
// CHECK: fmul
Layer by_member(double gain) {
  return kinase::gradient(&Layer::shade, layer, kinase::constant(gain));
}

// CHECK-LABEL: define {{.*}}by_lambda
// CHECK: fmul
Layer by_lambda(double gain) {
  return kinase::gradient([&](const Layer &l) { return l.shade(gain); }, layer);
}
