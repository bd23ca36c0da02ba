// Residuals are stored for all observations, and a second loop skips those whose data is missing, as NaN.
#include "check.h"

static double misfit(double slope, const double *data, int n) {
  double squares[8], sum = 0;
  for (int i = 0; i < n; i++)
    squares[i] = (slope * i - data[i]) * (slope * i - data[i]);
  for (int i = 0; i < n; i++)
    if (!isnan(data[i]))
      sum += squares[i];
  return sum;
}

int main(void) {
  double slope = 1.5, data[3] = {1, NAN, 2};
  volatile int n = 3;
  CHECK_FD(__enzyme_fwddiff((void *)misfit, slope, 1.0, enzyme_const, data, n),
           misfit(slope, data, 3), slope);
  CHECK_FD(__enzyme_autodiff((void *)misfit, slope, enzyme_const, data, n), misfit(slope, data, 3),
           slope);
  return check_done();
}
