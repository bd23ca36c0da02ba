// An active array is squared as a scalable vector.
// FLAGS: -g --target=aarch64-linux-gnu -march=armv8-a+sve -ffreestanding
// ERROR: scalable
double __enzyme_autodiff(void *, ...);

static double first_square(const double *x) {
  __SVFloat64_t v = *(const __SVFloat64_t *)x; // HERE
  return (v * v)[0];                           // HERE
}

void gradient(const double *x, double *dx) { __enzyme_autodiff((void *)first_square, x, dx); }
