// An entry point that Kinase does not have is not left to the linker.
// FLAGS: -g
// ERROR: '__enzyme_error_estimate' is not an entry point that Kinase provides
double __enzyme_error_estimate(void *, ...);

static double square(double x) { return x * x; }

double error(double x) {
  return __enzyme_error_estimate(square, x, 0.0); // HERE
}
