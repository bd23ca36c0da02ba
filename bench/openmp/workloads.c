#include "workloads.h"

#include <kinase/kinase.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { Features = 16, Side = 256, Steps = 8, Bodies = 1024, Width = 1024, Cells = 1 << 18 };

// All threads read a few parameters.
static double regression(const double *weights, const struct Data *data) {
  double loss = 0;
#pragma omp parallel for reduction(+ : loss)
  for (int i = 0; i < Samples / Features; i++) {
    double z = 0;
    for (int k = 0; k < Features; k++)
      z += weights[k] * data->samples[i * Features + k];
    loss += log1p(exp(-z));
  }
  return loss;
}

// Each element belongs to one iteration.
static double elementwise(const double *x, const struct Data *data) {
  double sum = 0;
#pragma omp parallel for reduction(+ : sum) schedule(guided, 256)
  for (int i = 0; i < Cells; i++)
    sum += exp(-x[i] * x[i]) * data->samples[i];
  return sum;
}

static void diffuse(const double *u, double *next) {
#pragma omp parallel for
  for (int i = 1; i < Side - 1; i++)
    for (int c = i * Side + 1; c < (i + 1) * Side - 1; c++)
      next[c] = u[c] + 0.2 * (u[c - 1] + u[c + 1] + u[c - Side] + u[c + Side] - 4 * u[c]) +
                0.1 * u[c] * (1 - u[c]);
}

// Neighbouring threads share a row, and there are many short regions.
static double stencil(const double *initial, const struct Data *data) {
  const size_t bytes = sizeof(double) * Side * Side;
  double *a = malloc(bytes), *b = malloc(bytes), misfit = 0;
  memcpy(a, initial, bytes);
  memcpy(b, initial, bytes);
  for (int step = 0; step < Steps; step++) {
    diffuse(a, b);
    diffuse(b, a);
  }
#pragma omp parallel for reduction(+ : misfit)
  for (int c = 0; c < Side * Side; c++)
    misfit += a[c] * data->samples[c];
  free(a);
  free(b);
  return misfit;
}

// Any thread may read any element.
static double neighbour_lists(const double *x, const struct Data *data) {
  double energy = 0;
#pragma omp parallel for reduction(+ : energy) schedule(dynamic, 64)
  for (int i = 0; i < Atoms; i++) {
    double density = 0.1;
    for (int k = i * Neighbours; k < (i + 1) * Neighbours; k++) {
      double r = x[i] - x[data->neighbours[k]];
      density += exp(-r * r);
    }
    energy -= sqrt(density);
  }
  return energy;
}

// Every thread reads every element.
static double all_pairs(const double *x, const struct Data *data) {
  double energy = 0;
#pragma omp parallel for reduction(+ : energy)
  for (int i = 0; i < Bodies; i++)
    for (int j = 0; j < Bodies; j++) {
      double dx = x[i] - x[j], dy = x[Bodies + i] - x[Bodies + j];
      energy += data->samples[j] / sqrt(dx * dx + dy * dy + 0.01);
    }
  return energy;
}

// The rows of the matrix are divided, and the vector after it is shared.
static double dense_layer(const double *x, const struct Data *data) {
  double loss = 0;
#pragma omp parallel for reduction(+ : loss)
  for (int i = 0; i < Width; i++) {
    double z = 0;
    for (int j = 0; j < Width; j++)
      z += x[i * Width + j] * x[Width * Width + j];
    loss += tanh(z / Width) * data->samples[i];
  }
  return loss;
}

#define WORKLOADS(EACH)                                                                            \
  EACH(regression, Features)                                                                       \
  EACH(elementwise, Cells)                                                                         \
  EACH(stencil, (Side * Side))                                                                     \
  EACH(neighbour_lists, Atoms)                                                                     \
  EACH(all_pairs, 2 * Bodies)                                                                      \
  EACH(dense_layer, (Width + 1) * Width)

#define GRADIENT(f, inputs)                                                                        \
  static void f##_gradient(const double *x, double *dx, const struct Data *data) {                 \
    __enzyme_autodiff(f, x, dx, enzyme_const, data);                                               \
  }
WORKLOADS(GRADIENT)

#define ROW(f, inputs) {#f, inputs, f, f##_gradient},
#ifdef _OPENMP
const struct Workload parallel_workloads[] = {WORKLOADS(ROW){0}};
#else
const struct Workload serial_workloads[] = {WORKLOADS(ROW){0}};
#endif
