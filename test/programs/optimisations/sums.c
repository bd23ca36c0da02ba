// Sums whose terms are reversed early, run again, or run side by side.
//
// FLAGS: -fno-math-errno
#include "sizes.h"

#include <stdlib.h>
#include <string.h>

// A serial inner loop, scaled by a factor that is computed after the sum.
static double paths(const double *x, const double *data, int d, int k, int n) {
  double spot = 1 + x[0], rate = x[1], payoffs = 0;
  for (int path = 0; path < n; path++) {
    double s = spot, sum = 0;
    for (int t = 0; t < d; t++) {
      s *= exp(rate - x[2 + t] * x[2 + t] / 2 + x[2 + t] * data[path * d + t]);
      sum += s;
    }
    payoffs += fmax(sum - k, 0.0);
  }
  return exp(-rate * x[9]) * payoffs / (n + 1);
}
CHECK_OBJECTIVE(paths)

// Scratch from outside the loop, a triangle, and a total that is needed for its own adjoint.
static double mixture(const double *x, const double *data, int d, int k, int n) {
  double *centred = malloc(d * sizeof(double)), sum = 0;
  for (int i = 0; i < n; i++) {
    double weight = 0;
    for (int c = 0; c < k; c++) {
      for (int j = 0; j < d; j++)
        centred[j] = data[i * d + j] - x[c * d + j];
      const double *lower = x + 12;
      double distance = 0;
      for (int row = 0; row < d; row++) {
        double y = centred[row];
        for (int j = 0; j < row; j++)
          y += *lower++ * centred[j];
        distance += y * y;
      }
      weight += exp(-distance);
    }
    sum += log(weight);
  }
  free(centred);
  return sin(sum / 50);
}
CHECK_OBJECTIVE(mixture)

// A row of the scratch that starts in its middle, and is read backwards.
static double mirrored(const double *x, const double *data, int d, int k, int n) {
  double *row = calloc(d, sizeof(double)), sum = 0;
  for (int i = 0; i < n; i++) {
    double term = data[i];
    for (int j = 0; j < d; j++)
      row[j] = term * x[j];
    for (int round = 0; round < k; round++)
      for (int j = 0; j < d; j++)
        term += 0.2 * row[j] * row[d - 1L - j];
    sum += term * term;
  }
  free(row);
  return sum;
}
CHECK_OBJECTIVE(mirrored)

// Two sums, one of which is added to in the inner loop, and a pointer that steps along.
static double twoSums(const double *x, const double *data, int d, int k, int n) {
  double first = x[20], second = 0;
  for (const double *p = data; p != data + 2 * n; p += 2) {
    double power = 1;
    for (int j = 0; j < d + k; j++) {
      power *= p[0] * x[j];
      first += power * p[1];
    }
    second -= power * power;
  }
  return first - 3 * second;
}
CHECK_OBJECTIVE(twoSums)

// Terms that draw random numbers can't be run again.
static double noisy(const double *x, const double *data, int d, int k, int n) {
  unsigned state = k;
  double sum = 0, sign = 1;
  for (int i = 0; i < n; i++, sign = -sign) {
    double s = data[i];
    for (int j = 0; j < d; j++)
      s = sin(s * x[j] + (state = state * 1664525 + 1013904223) * 0x1p-32);
    sum += sign * s;
  }
  return sum * x[9] + state % 7;
}
CHECK_OBJECTIVE(noisy)

// What the terms have read is overwritten afterwards, and what they write is read by the next.
static double overwritten(const double *x, const double *data, int d, int k, int n) {
  double *w = malloc((d + 1) * sizeof(double)), sum = 0;
  for (int j = 0; j <= d; j++)
    w[j] = x[j] * x[j + 1];
  for (int i = 0; i < n; i++)
    for (int j = 0; j <= d; j++)
      sum += sin(w[j] * data[i]);
  for (int i = 0; i < k; i++)
    for (int j = 0; j <= d; j++)
      sum += w[j] = cos(w[j] + x[i]);
  free(w);
  return sum;
}
CHECK_OBJECTIVE(overwritten)

// The weight of the next iteration scales each term, and the last term is scaled by none.
static double lagged(const double *x, const double *data, int d, int k, int n) {
  double sum = 0, previous = 0;
  for (int i = 0; i < n; i++) {
    sum += data[i] * previous;
    previous = 0;
    for (int j = 0; j < d * k; j++)
      previous += exp(x[j] * data[i + j]);
  }
  return sum + previous;
}
CHECK_OBJECTIVE(lagged)

// On one path the total is dropped.
static double sometimes(const double *x, const double *data, int d, int k, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < d; j++)
      sum += exp(x[j] * data[i]);
  return k > 3 ? x[0] : k > 1 ? 2 * sum : sum;
}
CHECK_OBJECTIVE(sometimes)

// A recursion whose adjoints are known on the way down.
static double expand(const double *x, int *used, int row, int n) {
  if (row == n)
    return 1;
  double sum = 0;
  for (int column = 0; column < n; column++)
    if (!used[column]) {
      used[column] = 1;
      sum += x[row * n + column] * expand(x, used, row + 1, n);
      used[column] = 0;
    }
  return sum;
}

static double permanent(const double *x, const double *data, int d, int k, int n) {
  int used[4] = {0};
  return data[k + n] * expand(x, used, 0, d);
}
CHECK_OBJECTIVE(permanent)

// A word that the terms have read is then copied as one that may hold a pointer.
static double tagged(const double *x, const double *data, int d, int k, int n) {
  union Slot {
    double value;
    const double *address;
  } slots[2], copies[2];
  slots[d % 2].value = x[0] * x[1];
  slots[1 - d % 2].address = x + k;
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += sin(slots[d % 2].value * data[i]);
  memcpy(copies, slots, (1 + (k > 0)) * sizeof *slots);
  return sum + copies[d % 2].value * *copies[1 - d % 2].address;
}
CHECK_OBJECTIVE(tagged)

// The output is one of the inputs.
static void squaresInto(const double *x, int n, double *out) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++)
      sum += x[i] * x[j];
  out[1] = sum;
  out[0] = 2 * x[2];
}

static void slopes(const double *x, double *dx, const double *data, int n) {
  __enzyme_autodiff((void *)mixture, x, dx, enzyme_const, data, 3, 2, n);
  __enzyme_autodiff((void *)paths, x, dx, enzyme_const, data, 3, 1, n);
}

static double weighted(const double *x, const double *data, int n) {
  double dx[Parameters] = {0}, sum = 0;
  slopes(x, dx, data, n);
  for (int i = 0; i < Parameters; i++)
    sum += dx[i] * data[i];
  return sum;
}

static void checkSecondDerivatives(void) {
  double x[Parameters], data[Samples], reverse[Parameters] = {0};
  for (int i = 0; i < Samples; i++)
    x[i % Parameters] = 0.5 * (data[i] = cos(i * i));
  __enzyme_autodiff((void *)weighted, x, reverse, enzyme_const, data, 43);
  for (int i = 0; i < Parameters; i++) {
    double direction[Parameters] = {0};
    direction[i] = 1;
    CHECK_FD(reverse[i], weighted(x, data, 43), x[i]);
    CHECK_NEAR(__enzyme_fwddiff((void *)weighted, x, direction, enzyme_const, data, 43), reverse[i],
               1e-9);
  }
}

int main(void) {
  checkSecondDerivatives();
  double x[3] = {1, 2, 4}, dx[3] = {5, 1, 0};
  __enzyme_autodiff((void *)squaresInto, x, dx, 3, x, dx);
  CHECK_EQ(x[0], 8);
  CHECK_EQ(x[1], 49);
  CHECK_EQ(dx[0], 14);
  CHECK_EQ(dx[1], 14);
  CHECK_EQ(dx[2], 24);
  return check_done();
}
