// __enzyme_virtualreverse makes the shadow of a function pointer, passed directly or inside a struct.
#define OWN_DECLARATIONS
#include "check.h"

extern int enzyme_dup;
double __enzyme_autodiff(void *, ...);
void *__enzyme_virtualreverse(void *);

typedef double (*Law)(double);
struct Model {
  Law law;
  double gain;
};
static double square(double x) { return x * x; }
static double inverse(double x) { return 1 / x; }
static double twice(Law law, double x) { return law(law(x)); }
static double respond(const struct Model *m, double x) { return m->gain * m->law(x); }

int main(void) {
  CHECK_EQ(__enzyme_autodiff((void *)twice, enzyme_dup, square,
                             __enzyme_virtualreverse((void *)square), 2.0),
           32);
  struct Model m = {inverse, 3}, dm = {(Law)__enzyme_virtualreverse((void *)inverse), 0};
  CHECK_EQ(__enzyme_autodiff((void *)respond, &m, &dm, 2.0), -0.75);
  CHECK_EQ(dm.gain, 0.5);
  return check_done();
}
