// A loop that copies a struct in bytes or words moves all its members, whatever the first one is.
// FLAGS: -fno-strict-aliasing
#include "check.h"
#include <stdint.h>

static volatile int one = 1;

#define COPY(Piece, to, from)                                                                      \
  for (unsigned i = 0; i < one * sizeof(to) / sizeof(Piece); i++)                                  \
  ((Piece *)&(to))[i] = ((const Piece *)&(from))[i]

#define WITH_HEAD(name, Piece, head)                                                               \
  static double name(double x) {                                                                   \
    struct {                                                                                       \
      head;                                                                                        \
      double a, b;                                                                                 \
    } from = {.a = x, .b = 2 * x}, to;                                                             \
    COPY(Piece, to, from);                                                                         \
    return sin(to.a) * cos(to.b) + exp(from.a) * from.b;                                           \
  }
WITH_HEAD(after_a_character, char, char tag)
WITH_HEAD(after_an_integer, char, int count)
WITH_HEAD(after_integers, char, int counts[2])
WITH_HEAD(in_words, uint64_t, int count)
WITH_HEAD(in_half_words, uint32_t, int count)

static double with_a_pointer(double x) {
  double square = x * x;
  struct {
    double weight, *value;
  } from = {x, &square}, to;
  COPY(char, to, from);
  return to.weight * *to.value;
}

#define CHECK_BOTH(f)                                                                              \
  CHECK_FD(__enzyme_autodiff((void *)f, x), f(x), x);                                              \
  CHECK_FD(__enzyme_fwddiff((void *)f, x, 1.0), f(x), x)

int main(void) {
  double x = 1.5;
  CHECK_BOTH(after_a_character);
  CHECK_BOTH(after_an_integer);
  CHECK_BOTH(after_integers);
  CHECK_BOTH(in_words);
  CHECK_BOTH(in_half_words);
  CHECK_FD(__enzyme_fwddiff((void *)with_a_pointer, x, 1.0), with_a_pointer(x), x);
  return check_done();
}
