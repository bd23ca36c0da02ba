// An active state is spilled to a temporary file in binary, and read back into the result.
// FLAGS: -g
// ERROR: active data passes through 'fwrite'
#include "check.h"

static double spilled(double x) {
  double state[2] = {x, x * x}, restored[2];
  FILE *file = tmpfile();
  fwrite(state, sizeof *state, 2, file); // HERE
  rewind(file);
  size_t count = fread(restored, sizeof *restored, 2, file);
  fclose(file);
  return count == 2 ? x + restored[1] : 0;
}

int main(void) {
  CHECK_EQ(__enzyme_autodiff((void *)spilled, 1.5), 4);
  return check_done();
}
