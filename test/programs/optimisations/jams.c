// Nests whose outer iterations are jammed together, with every remainder, and with outputs that lie
// apart from the inputs, on top of them and on top of each other.
#include "check.h"

#include <string.h>

static void inRegister(const double *a, const double *x, double *y, int rows, int columns,
                       int step) {
  for (int i = 0; i < rows; i++) {
    double sum = x[0], other = 0;
    for (int j = 0; j < columns; j++)
      sum += a[i * columns + j] * x[j];
    for (int j = 1; j < columns; j++)
      other += a[i + j] * a[j];
    y[i * step] = sin(sum) * other;
  }
}

static void inMemory(const double *a, const double *x, double *y, int rows, int columns, int step) {
  for (int i = rows - 1; i >= 0; i--)
    for (int j = 0; j < columns; j++) {
      y[i] += 0.3 * a[j * rows + i] * x[j];
      y[i + 9 * step] -= 0.2 * a[i] * x[j];
    }
}

enum { Size = 60, Vector = 27 };
typedef void Kernel(const double *, const double *, double *, int, int, int);
static int output, rows, columns, step;

static double weighted(Kernel *kernel, const double *start, double *memory) {
  memcpy(memory, start, Size * sizeof *start);
  kernel(memory, memory + Vector, memory + output, rows, columns, step);
  double sum = 0;
  for (int i = 0; i < Size; i++)
    sum += cos(i) * memory[i];
  return sum;
}

#define CHECK_KERNEL(kernel)                                                                       \
  {                                                                                                \
    double start[Size], memory[Size], shadow[Size], plain[Size], slope = 0;                        \
    for (int i = 0; i < Size; i++) {                                                               \
      start[i] = memory[i] = 0.8 * cos(i * i);                                                     \
      shadow[i] = cos(i);                                                                          \
    }                                                                                              \
    __enzyme_autodiff((void *)kernel, memory, shadow, memory + Vector, shadow + Vector,            \
                      memory + output, shadow + output, rows, columns, step);                      \
    for (int i = 0; i < Size; i++) {                                                               \
      CHECK_FD(shadow[i], weighted(kernel, start, plain), start[i]);                               \
      slope += shadow[i] * sin(i);                                                                 \
    }                                                                                              \
    weighted(kernel, start, plain);                                                                \
    for (int i = 0; i < Size; i++) {                                                               \
      CHECK_NEAR(memory[i], plain[i], 0);                                                          \
      memory[i] = start[i], shadow[i] = sin(i);                                                    \
    }                                                                                              \
    __enzyme_fwddiff((void *)kernel, memory, shadow, memory + Vector, shadow + Vector,             \
                     memory + output, shadow + output, rows, columns, step);                       \
    for (int i = 0; i < Size; i++)                                                                 \
      slope -= cos(i) * shadow[i];                                                                 \
    CHECK_NEAR(slope, 0, 1e-10);                                                                   \
  }

static void guarded(const double *a, const double *x, double *y, int rows, int columns) {
  for (int i = 0; i < rows; i++)
    if (columns > 0) {
      double sum = 0;
      for (int j = 0; j < columns; j++)
        sum += a[i * columns + j] * x[j];
      y[i] = sum;
    }
}

// An output that is only written need not exist.
static void checkNullOutput(void) {
  volatile int height = 9, width = 3;
  double *volatile none = NULL;
  double a[27], x[3] = {1, 2, 3}, dx[3] = {1, 1, 1}, dy[9];
  for (int i = 0; i < 27; i++)
    a[i] = i;
  __enzyme_fwddiff((void *)guarded, enzyme_const, a, x, dx, enzyme_dupnoneed, none, dy, height,
                   width);
  double expected = 1;
  for (int i = 0; i < 9; i++) {
    CHECK_NEAR(dy[i], 9 * i + 3, 0);
    expected += dy[i] * a[3 * i + 1];
  }
  __enzyme_autodiff((void *)guarded, enzyme_const, a, x, dx, enzyme_dupnoneed, none, dy, height,
                    width);
  CHECK_NEAR(dx[1], expected, 0);
}

int main(void) {
  checkNullOutput();
  for (rows = 0; rows <= 9; rows++)
    for (columns = 0; columns <= 3; columns += 3)
      for (step = 0; step <= 1; step++)
        for (output = 2; output <= 42; output += 8) {
          CHECK_KERNEL(inRegister)
          CHECK_KERNEL(inMemory)
        }
  return check_done();
}
