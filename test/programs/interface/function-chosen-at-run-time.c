// The function of a request comes from a table, a struct or a parameter, in each kind of request.
#include "check.h"

typedef double Curve(double);
struct Pair {
  double first, second;
};
struct Recorded {
  void *tape;
  double value;
};
struct Pair __enzyme_fwddiff_pair(void *, ...);
struct Recorded __enzyme_augmentfwd(void *, ...);
double __enzyme_reverse(void *, ...);

static double square(double x) { return x * x; }
static double growth(double x) { return exp(2 * x); }
/// It has no derivative, and is never chosen.
static double through_text(double x) {
  char text[32];
  snprintf(text, sizeof text, "%.17g", x);
  sscanf(text, "%lf", &x);
  return x;
}
static double product(const double *v, int n) { return v[0] * v[n - 1]; }
static double norm(const double *v, int n) { return hypot(v[0], v[n - 1]); }

static Curve *const curves[] = {square, sin, growth, through_text};
struct {
  const char *name;
  double (*cost)(const double *, int);
} models[] = {{"product", product}, {"norm", norm}};
static int chosen;

double slope_of(Curve *f, double x) { return __enzyme_autodiff((void *)f, x); }
static double slope(double x) { return __enzyme_autodiff((void *)curves[chosen], x); }
static Curve *const slopes[] = {slope, cos};

int main(int argc, char **argv) {
  double (*volatile unseen)(Curve *, double) = slope_of;
  double x = 0.7;
  for (chosen = 0; chosen < 3; chosen++) {
    Curve *f = curves[chosen];
    CHECK_FD(unseen(f, x), f(x), x);
    CHECK_FD(__enzyme_fwddiff((void *)f, x, 1.0), f(x), x);
    CHECK_FD(__enzyme_fwddiff_pair((void *)f, enzyme_width, 2, x, 1.0, 3.0).second, 3 * f(x), x);
    CHECK_FD(__enzyme_fwddiff((void *)slopes[argc - 1], x, 1.0), slope(x), x);
    struct Recorded run = __enzyme_augmentfwd((void *)f, x);
    CHECK_FD(__enzyme_reverse((void *)f, x, 2.0, run.tape), 2 * f(x), x);
  }
  for (int i = 0; i < 2; i++) {
    double v[] = {2, 3}, dv[] = {0, 0};
    __enzyme_autodiff((void *)models[i].cost, v, dv, 2);
    CHECK_FD(dv[1], models[i].cost(v, 2), v[1]);
  }
  return check_done();
}
