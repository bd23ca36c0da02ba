// An energy that is least at the identity, where its slopes give the vectors no seeds. Its second
// derivative there must not be a wrong number, in any order of the modes.
// FLAGS: -lopenblas
// LEVELS: O0
#include "check.h"

void dsyev_(const char *, const char *, const int *, double *, const int *, double *, double *,
            const int *, int *);

static double energy(double stretch, double shear) {
  const int n = 2, room = 16;
  double a[4] = {stretch, shear, shear, 1}, w[2], work[16];
  int info;
  dsyev_("N", "L", &n, a, &n, w, work, &room, &info);
  return (w[0] - 1) * (w[0] - 1) + (w[1] - 1) * (w[1] - 1);
}

static double tangent(double stretch, double shear) {
  return __enzyme_fwddiff((void *)energy, enzyme_const, stretch, shear, 1.0);
}

static double gradient(double stretch, double shear) {
  return __enzyme_autodiff((void *)energy, enzyme_const, stretch, shear);
}

int main(void) {
  for (int stretch = 1; stretch <= 2; stretch++) {
    double at = stretch;
    double all[] = {__enzyme_fwddiff((void *)tangent, enzyme_const, at, 0.0, 1.0),
                    __enzyme_fwddiff((void *)gradient, enzyme_const, at, 0.0, 1.0),
                    __enzyme_autodiff((void *)tangent, enzyme_const, at, 0.0),
                    __enzyme_autodiff((void *)gradient, enzyme_const, at, 0.0)};
    for (int i = 0; i < 4; i++)
      if (stretch != 1 || !isnan(all[i]))
        CHECK_EQ(all[i], 4);
  }
  return check_done();
}
