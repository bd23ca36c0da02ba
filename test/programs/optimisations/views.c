// Nests that read arrays many times: apart from what they write and on top of it, overwritten later
// or not, and at the very edge of the memory that exists.
#include "check.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct Layer {
  double *a, *b, *out;
  int rows, columns;
};

static void product(struct Layer *l) {
  for (int i = 0; i < l->rows; i++)
    for (int j = 0; j < l->rows; j++) {
      double sum = 0;
      for (int k = 0; k < l->columns; k++)
        sum += l->a[i * l->columns + k] * l->b[k * l->rows + j];
      l->out[i * l->rows + j] = sum;
    }
}

static void triangle(struct Layer *l) {
  for (int i = 0; i < l->rows; i++) {
    l->out[i] = 0;
    for (int j = 0; j <= i; j++)
      l->out[i] += l->a[i - j] * l->b[l->rows - 1 - j];
  }
}

static void below(struct Layer *l) {
  for (int i = 0; i < l->rows; i++)
    for (int j = 0; j < i; j++)
      l->out[i] += l->a[i - 1 - j] * l->b[j];
}

static void padded(struct Layer *l) {
  for (int i = 0; i < l->rows; i++)
    for (int k = 0; k < l->columns; k++)
      if (i - k >= 0)
        l->out[i] += l->a[i - k] * l->b[k];
}

static void stepping(struct Layer *l) {
  double *out = l->out;
  const double *row = l->a;
  for (int i = 0; i < l->rows; i++) {
    double sum = 0;
    for (const double *weight = l->b; weight != l->b + l->columns; weight++)
      sum += *row++ * *weight;
    *out++ = sin(sum);
  }
}

static void wrapping(struct Layer *l) {
  unsigned rows = l->rows, columns = l->columns;
  for (unsigned i = 0; i < rows; i++)
    for (unsigned k = 0; k < columns; k++)
      l->out[i] += l->a[(unsigned char)(i * 128 + k) % 16] * l->b[k - i + i];
}

enum { Size = 40 };
static double *memory;
static size_t guardedAt;

// `Size` doubles that start or end at a page which can't be read.
static double *guarded(int atEnd) {
  size_t page = sysconf(_SC_PAGESIZE);
  char *start = mmap(NULL, 3 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(start + page, page, PROT_READ | PROT_WRITE);
  return atEnd ? (double *)(start + 2 * page) - Size : (double *)(start + page);
}

static struct Layer layerIn(double *block, int out, int rows, int columns) {
  int length = columns > 1 && rows ? rows * columns : 3;
  return (struct Layer){block, block + Size - length, block + out, rows, columns};
}

static double weighted(void (*kernel)(struct Layer *), const double *start, int out, int rows,
                       int columns) {
  memcpy(memory, start, Size * sizeof *start);
  struct Layer l = layerIn(memory, out, rows, columns);
  kernel(&l);
  double sum = 0;
  for (int i = 0; i < Size; i++)
    sum += (1 + i) * memory[i];
  return sum;
}

#define CHECK_WITH(kernel, rows, columns)                                                          \
  for (int out = 0; out + 9 <= Size; out += 3) {                                                   \
    double start[Size], shadow[Size], other[Size];                                                 \
    for (int i = 0; i < Size; i++) {                                                               \
      start[i] = memory[i] = 0.7 * cos(i * i);                                                     \
      other[i] = -2 * (shadow[i] = 1 + i);                                                         \
    }                                                                                              \
    struct Layer l = layerIn(memory, out, rows, columns), d = layerIn(shadow, out, rows, columns), \
                 e = layerIn(other, out, rows, columns);                                           \
    if (guardedAt)                                                                                 \
      __enzyme_autodiff((void *)kernel, enzyme_width, 2, enzyme_dup, &l, &d, &e);                  \
    else                                                                                           \
      __enzyme_autodiff((void *)kernel, &l, &d);                                                   \
    for (int i = 0; i < Size; i++) {                                                               \
      CHECK_FD(shadow[i], weighted(kernel, start, out, rows, columns), start[i]);                  \
      if (guardedAt)                                                                               \
        CHECK_EQ(other[i], -2 * shadow[i]);                                                        \
    }                                                                                              \
  }

#define CHECK_KERNEL(kernel)                                                                       \
  __attribute__((noinline)) static void kernel##Apart(struct Layer *l) { kernel(l); }              \
  static void kernel##Twice(struct Layer *l) {                                                     \
    kernel##Apart(l);                                                                              \
    l->a[1] = l->b[0] = l->out[2];                                                                 \
    kernel##Apart(l);                                                                              \
  }                                                                                                \
  static void kernel##Check(int rows, int columns) {                                               \
    CHECK_WITH(kernel, rows, columns)                                                              \
    CHECK_WITH(kernel##Twice, rows, columns)                                                       \
  }

CHECK_KERNEL(product)
CHECK_KERNEL(triangle)
CHECK_KERNEL(below)
CHECK_KERNEL(padded)
CHECK_KERNEL(stepping)
CHECK_KERNEL(wrapping)

static double loss(double *a, double *b, double *out, int n) {
  struct Layer l = {a, b, out, n, n};
  productTwice(&l);
  return out[1] * out[n];
}

static double slope(double *a, double *b, double *out, int n) {
  double da[9] = {0}, dout[9] = {0};
  __enzyme_autodiff((void *)loss, enzyme_dup, a, da, enzyme_dup, b, (double[9]){0}, enzyme_dup, out,
                    dout, n);
  return da[0] + 2 * da[4];
}

static double slopeAt(const double *start, int n) {
  double all[27];
  memcpy(all, start, sizeof all);
  return slope(all, all + 9, all + 18, n);
}

int main(void) {
  for (guardedAt = 0; guardedAt < 2; guardedAt++) {
    memory = guarded((int)guardedAt);
    for (volatile int rows = 0; rows <= 3; rows++)
      for (volatile int columns = 0; columns <= 3; columns += 1 + (columns == 1)) {
        productCheck(rows, columns);
        triangleCheck(rows, columns);
        belowCheck(rows, columns);
        paddedCheck(rows, columns);
        steppingCheck(rows, columns);
        wrappingCheck(rows, columns);
      }
  }

  volatile int n = 3;
  double start[27], second[27] = {0};
  for (int i = 0; i < 27; i++)
    start[i] = cos(i * i);
  __enzyme_autodiff((void *)slopeAt, start, second, n);
  for (int i = 0; i < 27; i++)
    CHECK_FD(second[i], slopeAt(start, n), start[i]);
  return check_done();
}
