// With enzyme_allocated and no enzyme_tape, the tape is returned and passed as a struct of that size.
#define OWN_DECLARATIONS
#include "check.h"

extern int enzyme_dup, enzyme_allocated;
struct Tape {
  char bytes[128];
};
struct Tape __enzyme_augmentfwd(void *, ...);
void __enzyme_reverse(void *, ...);

static void step(double *x) { *x = *x * sin(*x); }

int main(void) {
  double x = 1.25, dx = 0, want = 1;
  struct Tape tapes[3];
  for (int i = 0; i < 3; i++) {
    want *= sin(x) + x * cos(x);
    tapes[i] = __enzyme_augmentfwd((void *)step, enzyme_allocated, sizeof(struct Tape), enzyme_dup,
                                   &x, &dx);
  }
  dx = 1;
  for (int i = 2; i >= 0; i--)
    __enzyme_reverse((void *)step, enzyme_allocated, sizeof(struct Tape), enzyme_dup, &x, &dx,
                     tapes[i]);
  CHECK_EQ(dx, want);
  return check_done();
}
