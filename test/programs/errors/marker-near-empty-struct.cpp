// Through `...`, nothing shows whether a marker came before or after an empty struct.
// FLAGS: -g
// ERROR: may be for an empty struct
extern "C" int enzyme_const;
extern "C" double __enzyme_autodiff(void *, ...);

struct Policy {};
extern "C" double product(Policy, double x, double y) { return x * y * y; }

double slope() {
  return __enzyme_autodiff((void *)product, enzyme_const, Policy(), 2.0, 3.0); // HERE
}
