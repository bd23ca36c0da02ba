// A caller's buffer holds the tape, and each call gets null for the pointers that it has no use for.
#define OWN_DECLARATIONS
#include "check.h"

extern int enzyme_dup, enzyme_const, enzyme_allocated, enzyme_tape, enzyme_nofree;
int __enzyme_augmentsize(void *, ...);
void __enzyme_augmentfwd(void *, ...);
void __enzyme_reverse(void *, ...);

static void stress(double *s, const double *e, double mu) {
  s[0] = mu * e[0] * e[1];
  s[1] = mu * e[1] * e[1] * e[1];
}

int main(void) {
  double tape[32], e[2] = {2, 3}, s[2], *none = 0;
  int needed = __enzyme_augmentsize((void *)stress, enzyme_dup, enzyme_dup, enzyme_const);
  CHECK_EQ(needed > 0 && needed <= (int)sizeof tape, 1);
  __enzyme_augmentfwd((void *)stress, enzyme_allocated, sizeof tape, enzyme_tape, tape, s, none, e,
                      none, enzyme_const, 0.5);
  CHECK_EQ(s[0], 3), CHECK_EQ(s[1], 13.5);

  double ds[2] = {1, 0}, de[2] = {0, 0};
  __enzyme_reverse((void *)stress, enzyme_allocated, sizeof tape, enzyme_tape, tape, enzyme_nofree,
                   none, ds, none, de, enzyme_const, 0.5);
  CHECK_EQ(de[0], 1.5), CHECK_EQ(de[1], 1);
  ds[1] = 1, de[0] = de[1] = 0;
  __enzyme_reverse((void *)stress, enzyme_allocated, sizeof tape, enzyme_tape, tape, none, ds, none,
                   de, enzyme_const, 0.5);
  CHECK_EQ(de[0], 0), CHECK_EQ(de[1], 13.5);
  return check_done();
}
