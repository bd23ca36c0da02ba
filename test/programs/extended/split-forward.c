// __enzyme_fwdsplit pushes several tangents through one recorded evaluation without its primal pointers.
#define OWN_DECLARATIONS
#include "check.h"

extern int enzyme_const, enzyme_allocated, enzyme_tape, enzyme_nofree;
void __enzyme_augmentfwd(void *, ...);
void __enzyme_fwdsplit(void *, ...);

static void stress(double *s, const double *e, double mu) {
  s[0] = mu * e[0] * e[1];
  s[1] = mu * e[1] * e[1] * e[1];
}

int main(void) {
  double tape[32], e[2] = {2, 3}, s[2], *none = 0;
  __enzyme_augmentfwd((void *)stress, enzyme_allocated, sizeof tape, enzyme_tape, tape,
                      enzyme_nofree, s, none, e, none, enzyme_const, 0.5);
  CHECK_EQ(s[1], 13.5);
  e[0] = e[1] = -99;

  double de[2] = {1, 0}, ds[2] = {7, 7};
  __enzyme_fwdsplit((void *)stress, enzyme_allocated, sizeof tape, enzyme_tape, tape, enzyme_nofree,
                    none, ds, none, de, enzyme_const, 0.5);
  CHECK_EQ(ds[0], 1.5), CHECK_EQ(ds[1], 0);
  de[0] = 0, de[1] = 1;
  __enzyme_fwdsplit((void *)stress, enzyme_allocated, sizeof tape, enzyme_tape, tape, none, ds,
                    none, de, enzyme_const, 0.5);
  CHECK_EQ(ds[0], 1), CHECK_EQ(ds[1], 13.5);
  return check_done();
}
