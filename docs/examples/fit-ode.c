// Fits the four rates of a predator-prey model to noisy counts by gradient descent.
//
//   prey'      =  birth * prey - predation * prey * predators
//   predators' = -death * predators + growth * prey * predators
//
// Kinase differentiates the misfit through the whole Runge-Kutta integration.
#include <kinase/kinase.h>
#include <math.h>
#include <stdio.h>

enum { BIRTH, PREDATION, DEATH, GROWTH, RATES };
enum { SAMPLES = 40, STEPS_PER_SAMPLE = 10, MAX_ITERATIONS = 5000 };

typedef struct {
  double prey, predators;
} State;

static const State start = {2.0, 1.0};
static const double time_step = 0.02;

static State slope(const double *rate, State s) {
  double meetings = s.prey * s.predators;
  return (State){rate[BIRTH] * s.prey - rate[PREDATION] * meetings,
                 rate[GROWTH] * meetings - rate[DEATH] * s.predators};
}

static State moved(State s, double time, State slope) {
  return (State){s.prey + time * slope.prey, s.predators + time * slope.predators};
}

static State next_sample(const double *rate, State s) {
  double h = time_step;
  for (int step = 0; step < STEPS_PER_SAMPLE; step++) {
    State k1 = slope(rate, s);
    State k2 = slope(rate, moved(s, h / 2, k1));
    State k3 = slope(rate, moved(s, h / 2, k2));
    State k4 = slope(rate, moved(s, h, k3));
    s = moved(moved(moved(moved(s, h / 6, k1), h / 3, k2), h / 3, k3), h / 6, k4);
  }
  return s;
}

// The mean squared error of the model's populations, on a log scale.
static double misfit(const double *rate, const State *counts) {
  State s = start;
  double sum = 0;
  for (int i = 0; i < SAMPLES; i++) {
    s = next_sample(rate, s);
    double prey = log(s.prey / counts[i].prey), predators = log(s.predators / counts[i].predators);
    sum += prey * prey + predators * predators;
  }
  return sum / SAMPLES;
}

// Descends with momentum from `rate`. Returns whether the gradient vanished.
static int fit(double *rate, const State *counts) {
  double velocity[RATES] = {0};
  for (int iteration = 0; iteration < MAX_ITERATIONS; iteration++) {
    double gradient[RATES] = {0};
    __enzyme_autodiff((void *)misfit, enzyme_dup, rate, gradient, enzyme_const, counts);

    double norm = 0;
    for (int r = 0; r < RATES; r++)
      norm = hypot(norm, gradient[r]);
    int converged = norm < 1e-6;
    if (iteration % 50 == 0 || converged)
      printf("iteration %4d   misfit %.3e   |gradient| %.1e\n", iteration, misfit(rate, counts),
             norm);
    if (converged)
      return 1;

    for (int r = 0; r < RATES; r++) {
      velocity[r] = 0.9 * velocity[r] - 0.03 * gradient[r];
      rate[r] += velocity[r];
    }
  }
  return 0;
}

// Samples the model's populations, with up to 2% of noise.
static void simulate_counts(const double *rate, State *counts) {
  State s = start;
  for (int i = 0; i < SAMPLES; i++) {
    s = next_sample(rate, s);
    counts[i] = (State){s.prey * (1 + 0.02 * sin(i * i)), s.predators * (1 + 0.02 * cos(i * i))};
  }
}

int main(void) {
  const char *name[RATES] = {"birth", "predation", "death", "growth"};
  const double truth[RATES] = {1.1, 0.7, 0.9, 0.4};
  State counts[SAMPLES];
  simulate_counts(truth, counts);

  double rate[RATES] = {1.0, 1.0, 1.0, 0.7};
  int success = fit(rate, counts);

  printf("\n%-10s %7s %7s\n", "rate", "fitted", "true");
  for (int r = 0; r < RATES; r++) {
    printf("%-10s %7.3f %7.3f\n", name[r], rate[r], truth[r]);
    success &= fabs(rate[r] / truth[r] - 1) < 0.02;
  }
  puts(success ? "The fit converged." : "The fit did not converge.");
  return !success;
}
