// A loop over the elements of a mesh: gathers, a helper with local arrays, and scatters. Some
// elements have infinite partials, and nothing depends on those.
#include "check.h"

#include <string.h>

enum { Nodes = 12, Elements = 9 };

static void forces(const double *corner, double *force) {
  for (int i = 0; i < 4; i++) {
    double side = corner[i] - corner[(i + 1) % 4];
    force[i] = sqrt(side * side * corner[(i + 2) % 4]) * corner[(i + 3) % 4] / side;
  }
}

static double energy(double *x, double *f, const int *nodes, int elements) {
  const int corners = 4;
  for (int e = 0; e < elements; e++) {
    double corner[corners], force[corners];
    for (int i = 0; i < corners; i++)
      corner[i] = x[nodes[corners * e + i]];
    forces(corner, force);
    for (int i = 0; i < corners; i++)
      f[nodes[corners * e + i]] += force[i];
  }
  return f[0] * f[1] + f[2] + f[5];
}

static double fresh(const double *x, const int *nodes, int elements) {
  double copy[Nodes], f[Nodes] = {0};
  memcpy(copy, x, sizeof copy);
  return energy(copy, f, nodes, elements);
}

int main(void) {
  volatile int elements = Elements;
  int nodes[4 * Elements];
  for (int i = 0; i < 4 * Elements; i++)
    nodes[i] = i / 4 % 3 == 2 ? 8 + i % 4 : (i / 4 + i % 4 * 2) % 8;
  double x[Nodes] = {0}, dx[Nodes] = {0}, f[Nodes] = {0}, df[Nodes] = {0};
  for (int i = 0; i < 8; i++)
    x[i] = 1 + 0.3 * i;
  __enzyme_autodiff((void *)energy, x, dx, f, df, enzyme_const, nodes, elements);
  for (int i = 0; i < 8; i++)
    CHECK_FD(dx[i], fresh(x, nodes, elements), x[i]);
  for (int i = 8; i < Nodes; i++)
    CHECK_EQ(dx[i], 0);
  return check_done();
}
