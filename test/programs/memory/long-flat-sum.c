// The tape of a flat sum whose adjoint is known only afterwards stops growing with its terms.
// THRIFTY: it bounds the size of the tape
#include "check.h"
#include <sys/resource.h>

static double logOfSum(double rate, int terms) {
  double sum = 0;
  for (int i = 0; i < terms; i++)
    sum += exp(-rate * (i % 4));
  return log(sum);
}

static double peakMegabytes(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss / 1024.0;
}

int main(void) {
  double rate = 0.5, before = peakMegabytes();
  const int terms[] = {4, 4000, 8000000};
  for (int i = 0; i < 3; i++)
    CHECK_FD(__enzyme_autodiff(logOfSum, 0.5, terms[i]), logOfSum(rate, 4), rate);
  // One number for each term would take 61.
  CHECK_NEAR(peakMegabytes() - before, 0, 16);
  return check_done();
}
