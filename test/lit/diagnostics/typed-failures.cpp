// What <kinase/kinase.hpp> reports from the plugin, and at run time.
//
// RUN: not %clangxx -std=c++17 -g -DNO_BODY -fno-caret-diagnostics -c %s -o %t.o 2>&1 | \
// RUN:   FileCheck %s --check-prefix=BODY --implicit-check-not=error:
// RUN: %clangxx -std=c++17 %s -o %t
// RUN: not --crash %t 2>&1 | FileCheck %s --implicit-check-not=argument
#include <kinase/kinase.hpp>

using Vector = std::vector<double>;

#ifdef NO_BODY
double elsewhere(double);
// BODY: error: {{.*}}'elsewhere'
// BODY: requested in 'slope' at {{.*}}typed-failures.cpp:[[@LINE+1]]
double slope(double x) { return kinase::gradient(elsewhere, x); }
// BODY-NEXT: cure: {{.*}}KINASE_REVERSE_RULE{{.*}}Kinase::LTO

static double total(double x, Vector &work) {
  // Input is read into it, so it can't borrow a shadow.
  std::sscanf("1", "%lf", &work[2]);
  for (double &each : work)
    each = x;
  return work[0] * work[1];
}

// BODY: error: {{.*}}constant memory
// BODY: cure: {{.*}}not as kinase::constant(x)
double lost(Vector &work) { return kinase::gradient(total, 1.0, kinase::constant(work)); }
#endif

static double square(double x) { return x * x; }
static double wrong_slope(double x) { return x; }
KINASE_PARTIALS(square, wrong_slope);

static double f(int n, const Vector &v) { return n * v[0] + square(v[1]) + std::log(v[2]); }

int main() {
  // CHECK: kinase: argument 2, element 1: the gradient is 3, but finite differences give {{6|5.9999}}
  // CHECK-NEXT: agrees: 0
  std::fprintf(stderr, "agrees: %d\n", kinase::check_gradient(f, 2, Vector{0, 3, 1e-7}));
  // CHECK: kinase: a tangent, seed or sum differs in shape from the value
  kinase::jvp(f, 2, kinase::dual{Vector{1, 2, 3}, Vector{1}});
}
