// Leapfrog integration of gravitating bodies kept in an array of structs with mixed field types.
#include "check.h"
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  double x, y, z;
} Vec;

typedef struct {
  int id;
  bool pinned;
  double mass;
  Vec position, velocity;
} Body;

static Vec add_scaled(Vec a, double s, Vec b) {
  return (Vec){a.x + s * b.x, a.y + s * b.y, a.z + s * b.z};
}
static double squared(Vec a) { return a.x * a.x + a.y * a.y + a.z * a.z; }

static void kick(Body *b, int n, double dt) {
  for (int i = 0; i < n; ++i)
    for (int j = i + 1; j < n; ++j) {
      Vec r = add_scaled(b[j].position, -1, b[i].position);
      double pull = dt * pow(squared(r) + 1e-4, -1.5);
      b[i].velocity = add_scaled(b[i].velocity, pull * b[j].mass, r);
      b[j].velocity = add_scaled(b[j].velocity, -pull * b[i].mass, r);
    }
}

double miss_distance(const Body *start, int n, int steps) {
  const double dt = 0.02;
  Body *b = malloc(n * sizeof *b);
  memcpy(b, start, n * sizeof *b);
  for (int step = 0; step < steps; ++step) {
    kick(b, n, dt / 2);
    for (int i = 0; i < n; ++i)
      if (!b[i].pinned)
        b[i].position = add_scaled(b[i].position, dt, b[i].velocity);
    kick(b, n, dt / 2);
  }
  double miss = sqrt(squared(add_scaled(b[n - 1].position, -1, b[1].position)));
  free(b);
  return miss;
}

int main(void) {
  Body b[] = {{0, true, 1, {0, 0, 0}, {0, 0, 0}},
              {1, false, 0.05, {1, 0, 0}, {0, 1, 0.1}},
              {2, false, 0.01, {0, 1.6, 0.2}, {-0.8, 0, 0}}};
  Body db[3] = {0}, direction[3] = {[2].velocity.x = 1};
  __enzyme_autodiff((void *)miss_distance, enzyme_dup, b, db, enzyme_const, 3, enzyme_const, 50);
  for (int i = 0; i < 3; ++i) {
    CHECK_FD(db[i].mass, miss_distance(b, 3, 50), b[i].mass);
    CHECK_FD(db[i].position.y, miss_distance(b, 3, 50), b[i].position.y);
    CHECK_FD(db[i].velocity.z, miss_distance(b, 3, 50), b[i].velocity.z);
  }
  double slope = __enzyme_fwddiff((void *)miss_distance, enzyme_dup, b, direction, enzyme_const, 3,
                                  enzyme_const, 50);
  CHECK_FD(slope, miss_distance(b, 3, 50), b[2].velocity.x);
  return check_done();
}
