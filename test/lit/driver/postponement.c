// Under -flto a file waits for the linker if a request lacks a body, and for no other reason.
// DEFINE: %{compile} = %clang -flto -O1 -S -emit-llvm %s -o -
// RUN: %{compile} -DPLAIN | FileCheck %s --check-prefix=WAITS
// RUN: %{compile} -DSPLIT | FileCheck %s --check-prefix=WAITS
// RUN: %{compile} -DNESTED | FileCheck %s --check-prefix=WAITS
// RUN: %{compile} -DCONSTANT | FileCheck %s --check-prefix=DONE
// RUN: not %{compile} -DREFUSED 2>&1 | FileCheck %s --check-prefix=REFUSED

// WAITS: call {{.*}}(kinase: link with
// DONE: define {{.*}} @request
// DONE-NOT: __enzyme_
// REFUSED: error: kinase: this request gives nothing for parameter 1
// REFUSED-NOT: error:

double __enzyme_autodiff(void *, ...);
void *__enzyme_augmentfwd(void *, ...);
double elsewhere(double) __attribute__((const));

double square(double x) { return x * x; }
double outside(double x) { return x * elsewhere(x); }
double scaled(double x) { return x * elsewhere(2); }

#if defined(PLAIN)
double request(double x) { return __enzyme_autodiff((void *)outside, x); }
#elif defined(SPLIT)
void *request(double x) { return __enzyme_augmentfwd((void *)outside, x); }
#elif defined(NESTED)
// Only the inner derivative takes active data to the missing body.
double ofSlope(double x) { return elsewhere(__enzyme_autodiff((void *)square, x)); }
double request(double x) { return __enzyme_autodiff((void *)ofSlope, x); }
#elif defined(CONSTANT)
double request(double x) { return __enzyme_autodiff((void *)scaled, x); }
#else
double request(void) { return __enzyme_autodiff((void *)outside); }
#endif
