// Steps that draw random numbers, print and read do so once, however often they are replayed.
#include "budget.h"

#include <stdlib.h>
#include <string.h>

static FILE *journal, *forcing;

static double noisy(double x, int count) {
  double u[CELLS], next[CELLS];
  srand(1);
  rewind(journal);
  rewind(forcing);
  start(u, x);
  for (int step = 0; step < count; step++) {
    advance(u, next, x, cells);
    memcpy(u, next, sizeof u);
    u[rand() % CELLS] *= 1 - 0.01 * rand() / RAND_MAX;
    int force = 0;
    if (step % 100 == 0 && fscanf(forcing, "%d", &force) == 1)
      fprintf(journal, "%d: %d, %.3f\n", step, force, u[0]);
    u[1] += 0.001 * force;
  }
  return total(u);
}

struct Traces {
  long read;
  int next_draw;
  char written[2048];
};

static struct Traces traces(void) {
  struct Traces left = {ftell(forcing), rand(), ""};
  size_t length = (size_t)ftell(journal);
  rewind(journal);
  CHECK_EQ(length > 0 && fread(left.written, 1, sizeof left.written - 1, journal) == length, 1);
  return left;
}

int main(void) {
  journal = tmpfile(), forcing = tmpfile();
  for (int i = 0; i < 100; i++)
    fprintf(forcing, "%d ", i * i % 17);
  double x = 0.7, slope = SLOPE(noisy, x);
  struct Traces request = traces();
  noisy(x, steps);
  struct Traces plain = traces();
  CHECK_EQ(request.read, plain.read);
  CHECK_EQ(request.next_draw, plain.next_draw);
  CHECK_EQ(strcmp(request.written, plain.written), 0);
  CHECK_FD(slope, noisy(x, steps), x);
  return check_done();
}
