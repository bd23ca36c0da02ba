// Each misuse of <kinase/kinase.hpp> gives one error, which says what to do.
//
// RUN: not %clangxx -std=c++17 -w -fsyntax-only -fno-caret-diagnostics %s 2>&1 | \
// RUN:   FileCheck %s --implicit-check-not=error:
#include <kinase/kinase.hpp>
#include <set>

double cube(double);
double bump(double &);
std::array<double, 2> both(double);
void nothing(double);
class Hidden {
  struct Secret;
  std::shared_ptr<Secret> secret;
};

// CHECK-DAG: error: {{.*}}kinase: the function can't be called with these arguments
void changes_its_argument() { kinase::gradient(bump, 1.0); }

// CHECK-DAG: error: {{.*}}kinase: no argument has a derivative; integers are constant
void integer() { kinase::gradient(cube, 2); }

// CHECK-DAG: error: {{.*}}kinase: the function has to return one float
void several_results() { kinase::gradient(both, 1.0); }

// CHECK-DAG: error: {{.*}}kinase: the function has to return floats
void no_result() { kinase::jacobian(nothing, 1.0); }

// CHECK-DAG: error: {{.*}}kinase: pass each argument as kinase::dual{value, tangent}
void no_tangent() { kinase::jvp(cube, 1.0); }

// CHECK-DAG: error: {{.*}}kinase: only jvp and hvp take a kinase::dual
void stray_tangent() { kinase::gradient(cube, kinase::dual{1.0, 1.0}); }

// CHECK-DAG: error: {{.*}}kinase: only gradient, value_and_gradient and vjp take kinase::accumulate
void stray_sum(double &sum) { kinase::hessian(cube, kinase::accumulate(1.0, sum)); }

// CHECK-DAG: error: {{.*}}kinase: vjp takes a seed of the function's result type
void wrong_seed() { kinase::vjp(both, 1.0, 1.0); }

// CHECK-DAG: error: {{.*}}kinase: a pointer, a view or an expression can't hold a derivative
void pointer(double *x) { kinase::zeros_like(x); }

// CHECK-DAG: error: {{.*}}kinase: a smart pointer owns an incomplete type
void opaque(Hidden x) { kinase::zeros_like(x); }

// CHECK-DAG: error: {{.*}}kinase: the keys of a set or map can't have derivatives
void keys(const std::set<double> &x) { kinase::zeros_like(x); }

// CHECK-DAG: error: {{.*}}kinase: a forward rule takes a kinase::dual for each float
KINASE_FORWARD_RULE(cube, cube);

// CHECK-DAG: error: {{.*}}kinase: partials are for a function of numbers
KINASE_PARTIALS(cube, both);

// CHECK-DAG: error: {{.*}}kinase: a pullback takes the seed of the result
auto cube_reverse(double x) {
  return std::pair(cube(x), [] {});
}
KINASE_REVERSE_RULE(cube, cube_reverse);

// CHECK-DAG: error: {{.*}}kinase: only gradient, value_and_gradient, vjp and check_gradient take a budget
void budget_without_tape() { kinase::hessian(kinase::with_budget(1e6, cube), 1.0); }
