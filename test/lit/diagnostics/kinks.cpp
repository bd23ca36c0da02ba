// check_gradient tells a kink or a tie from a wrong gradient, and names its line.
//
// RUN: %clangxx -std=c++17 -g %s -o %t && %t 2>&1 | FileCheck %s --implicit-check-not=kinks.cpp
// RUN: %clangxx -std=c++17 -g -O2 %s -o %t && %t 2>&1 | FileCheck %s --implicit-check-not=kinks.cpp
#include <kinase/kinase.hpp>

// CHECK: argument 1, element 0: the function has a kink {{.*}} 0 on the left and 3 on the right; the gradient is 3{{$}}
// CHECK-NEXT: fmax in 'hinge' at {{.*}}kinks.cpp:[[@LINE+3]] changes its outcome here
// CHECK-NEXT: agrees: 0
// CHECK-NEXT: agrees: 1
static double hinge(double x, double y) { return 3 * std::fmax(x, 0) + std::fabs(y); }

// The kink is a little to the side, and in a function of the library.
// CHECK-NEXT: argument 1, element 1: the function has a kink
// CHECK-NEXT: the comparison in 'Model::peak' at {{.*}}kinks.cpp:[[@LINE+3]] changes
// CHECK-NEXT: agrees: 0
struct Model {
  double peak() const { return smooth * smooth + std::max(height, 2.0); }
  double smooth, height;
};

// CHECK-NEXT: argument 1, element 0: the function has a kink or a jump
// CHECK-NEXT: floor in 'sawtooth' at {{.*}}kinks.cpp:[[@LINE+2]] changes
// CHECK-NEXT: agrees: 0
[[gnu::noinline]] static float sawtooth(float x) { return x - std::floor(x); }

// CHECK-NEXT: argument 1, element 0: the gradient is 2, but finite differences give {{1|0.9999}}
// CHECK-NEXT: fmax in 'identity' at {{.*}}kinks.cpp:[[@LINE+2]] is at a tie here
// CHECK-NEXT: agrees: 0
static double identity(double x) { return std::fmax(x, 0) - std::fmax(-x, 0); }

static double square(double x) { return x * x; }
static double wrong_slope(double x) { return 7 * x; }
KINASE_PARTIALS(square, wrong_slope);

// CHECK-NEXT: argument 1, element 0: the gradient is 15, but finite differences give {{5|4.9999}}
// CHECK-NEXT: agrees: 0
// CHECK-NEXT: kink {{.*}} 1 on the left and 3 on the right; the gradient is 8, which fits neither
// CHECK-NEXT: fabs in 'faulty' at {{.*}}kinks.cpp:[[@LINE+2]] changes
// CHECK-NEXT: agrees: 0
static double faulty(double x) { return square(x) + std::fabs(x - 1); }

static void say(bool agrees) { std::fprintf(stderr, "agrees: %d\n", agrees); }

int main() {
  say(kinase::check_gradient(hinge, 0.0, 1.0));
  say(kinase::check_gradient(hinge, 0.5, 1.0));
  say(kinase::check_gradient(&Model::peak, Model{1, 2 + 1e-6}));
  say(kinase::check_gradient([](float x) { return 2 * sawtooth(x); }, 3.0F));
  say(kinase::check_gradient(identity, 0.0));
  say(kinase::check_gradient(faulty, 2.0));
  say(kinase::check_gradient(faulty, 1.0));
}
