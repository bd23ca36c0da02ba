// Input and output overlap in one array, and their shadows overlap in the same way.
#include "check.h"
#include <string.h>

enum { N = 7 };

void blend(double *out, const double *in, int n) {
  for (int i = 0; i < n; i++)
    out[i] = out[i] * sin(in[i]) + in[i] * in[i];
}

static double weighted_result(const double *start, int to, int from) {
  double v[N], sum = 0;
  memcpy(v, start, sizeof v);
  blend(v + to, v + from, N - 1);
  for (int i = 0; i < N; i++)
    sum += (i + 1) * v[i];
  return sum;
}

int main(void) {
  for (int to = 0; to < 2; to++)
    for (int from = 0; from < 2; from++) {
      double start[N], v[N], dv[N];
      for (int i = 0; i < N; i++) {
        start[i] = v[i] = 0.6 - 0.07 * i;
        dv[i] = i + 1;
      }
      __enzyme_autodiff((void *)blend, enzyme_dup, v + to, dv + to, enzyme_dup, v + from, dv + from,
                        enzyme_const, N - 1);
      for (int i = 0; i < N; i++)
        CHECK_FD(dv[i], weighted_result(start, to, from), start[i]);
    }
  return check_done();
}
