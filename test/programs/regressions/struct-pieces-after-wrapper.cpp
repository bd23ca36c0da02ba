// A small struct and its tangent are paired rightly in a function that also uses a request wrapper.
#include "check.h"
struct Point {
  double a, b;
};
static double area(Point p) { return p.a * p.b * p.b; }
static double square(double x) { return x * x; }
static double slope(double (*f)(double), double x) {
  return __enzyme_autodiff<double>((void *)f, x);
}
int main() {
  CHECK_EQ(slope(square, 3), 6);
  CHECK_EQ(__enzyme_fwddiff<double>((void *)area, Point{2, 3}, Point{5, 7}), 129);
  return check_done();
}
