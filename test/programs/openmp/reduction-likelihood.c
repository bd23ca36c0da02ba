// An OpenMP parallel for with a sum reduction in which every thread reads the same parameters.
// FLAGS: -fopenmp
// LEVELS: O2
#include "check.h"
#include "passive.h"

enum { SAMPLES = 2000 };

double logistic_loss(const double *beta, const double *dose, const int *responded, int n) {
  double loss = 0;
#pragma omp parallel for reduction(+ : loss) num_threads(4)
  for (int i = 0; i < n; ++i) {
    double z = beta[0] + beta[1] * dose[i] + beta[2] * dose[i] * dose[i];
    loss += log1p(exp(responded[i] ? -z : z));
  }
  return loss / n;
}

int main(void) {
  static double dose[SAMPLES];
  static int responded[SAMPLES];
  for (int i = 0; i < SAMPLES; ++i) {
    dose[i] = 3.0 * i / SAMPLES;
    responded[i] = dose[i] + sin(i) > 1.5;
  }
  double beta[] = {-1, 0.7, 0.1}, gradient[3] = {0}, direction[] = {0, 1, 0};
  __enzyme_autodiff((void *)logistic_loss, enzyme_dup, beta, gradient, enzyme_const, dose,
                    enzyme_const, responded, enzyme_const, SAMPLES);
  for (int i = 0; i < 3; ++i)
    CHECK_FD(gradient[i], logistic_loss(beta, dose, responded, SAMPLES), beta[i]);

  double slope = __enzyme_fwddiff((void *)logistic_loss, enzyme_dup, beta, direction, enzyme_const,
                                  dose, enzyme_const, responded, enzyme_const, SAMPLES);
  CHECK_FD(slope, logistic_loss(beta, dose, responded, SAMPLES), beta[1]);
  return check_done();
}
