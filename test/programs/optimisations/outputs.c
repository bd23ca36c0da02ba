// Outputs that are written in loops, apart from the inputs and on top of them.
#include "check.h"

#include <string.h>

static void layer(const double *w, const double *x, double *y, int rows, int columns) {
  for (int i = 0; i < rows; i++) {
    double z = 0;
    for (int j = 0; j <= i && j < columns; j++)
      z += w[i * columns + j] * x[columns - 1 - j];
    y[i] = sin(z);
  }
}

static void total(const double *w, const double *x, double *y, int rows, int columns) {
  *y = 0;
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++)
      *y += 0.3 * w[i * columns + j] * x[j];
  *y /= 2;
}

enum { Size = 24, Rows = 4, Columns = 3, Inputs = 14 };
typedef void Kernel(const double *, const double *, double *, int, int);

static double weighted(Kernel *kernel, const double *start, int output) {
  double memory[Size], sum = 0;
  memcpy(memory, start, sizeof memory);
  kernel(memory + 1, memory + Inputs, memory + output, Rows, Columns);
  for (int i = 0; i < Size; i++)
    sum += (1 + i) * memory[i];
  return sum;
}

// Slides the output over both inputs.
#define CHECK_KERNEL(kernel)                                                                       \
  for (int output = 0; output + Rows <= Size; output++) {                                          \
    double start[Size], memory[Size], shadow[Size];                                                \
    for (int i = 0; i < Size; i++) {                                                               \
      start[i] = memory[i] = cos(i * i);                                                           \
      shadow[i] = 1 + i;                                                                           \
    }                                                                                              \
    __enzyme_autodiff((void *)kernel, memory + 1, shadow + 1, memory + Inputs, shadow + Inputs,    \
                      memory + output, shadow + output, Rows, Columns);                            \
    for (int i = 0; i < Size; i++)                                                                 \
      CHECK_FD(shadow[i], weighted(kernel, start, output), start[i]);                              \
    kernel(start + 1, start + Inputs, start + output, Rows, Columns);                              \
    for (int i = 0; i < Size; i++)                                                                 \
      CHECK_EQ(memory[i], start[i]);                                                               \
  }

static void squares(const double *x, double *y, int n) {
  for (int i = 0; i < n; i++)
    y[i] = x[i + 1] * x[i + 1];
}

// The arrays are apart, and one shadow serves both.
static void checkSharedShadow(void) {
  double x[Size], y[Size], shadow[Size];
  for (int i = 0; i < Size; i++)
    x[i] = shadow[i] = 1 + i;
  __enzyme_autodiff((void *)squares, x, shadow, y, shadow, Size - 2);
  CHECK_EQ(shadow[0], 0);
  for (int i = 1; i < Size - 2; i++)
    CHECK_EQ(shadow[i], 2 * x[i] * i);
}

int main(void) {
  checkSharedShadow();
  CHECK_KERNEL(layer)
  CHECK_KERNEL(total)
  return check_done();
}
