// Kepler's equation solved in long double, with long double arguments, arrays and library functions.
#include "check.h"
#include <cmath>
#include <vector>

static long double eccentric_anomaly(long double mean, long double eccentricity) {
  long double anomaly = mean;
  for (int iteration = 0; iteration < 12; ++iteration)
    anomaly -= (anomaly - eccentricity * std::sin(anomaly) - mean) /
               (1 - eccentricity * std::cos(anomaly));
  return anomaly;
}

long double mean_log_distance(long double axis, long double eccentricity) {
  std::vector<long double> distances;
  for (int day = 1; day <= 5; ++day) {
    long double anomaly = eccentric_anomaly(day * std::pow(axis, -1.5L), eccentricity);
    long double minor = axis * std::sqrt(1 - eccentricity * eccentricity);
    distances.push_back(
        std::hypot(axis * (std::cos(anomaly) - eccentricity), minor * std::sin(anomaly)));
  }
  long double sum = 0, lost = 0;
  for (long double distance : distances) {
    long double term = std::log(distance) - lost, next = sum + term;
    lost = (next - sum) - term;
    sum = next;
  }
  return sum / distances.size();
}

void from_elements(const long double *elements, long double *result) {
  *result = mean_log_distance(elements[0], elements[1]);
}

int main() {
  double p[] = {1.5, 0.3};
  long double elements[] = {p[0], p[1]}, gradient[2] = {}, result, seed = 1;
  __enzyme_autodiff((void *)from_elements, enzyme_dup, elements, gradient, enzyme_dup, &result,
                    &seed);
  for (int i = 0; i < 2; ++i) {
    long double direction[] = {1.0L - i, 0.0L + i};
    long double slope = __enzyme_fwddiff<long double>((void *)mean_log_distance, elements[0],
                                                      direction[0], elements[1], direction[1]);
    CHECK_FD(gradient[i], mean_log_distance(p[0], p[1]), p[i]);
    CHECK_FD(slope, mean_log_distance(p[0], p[1]), p[i]);
  }
  return check_done();
}
