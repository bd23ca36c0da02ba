// Variable arguments of every alignment, in registers and on the stack.
#include "check.h"
#include <stdarg.h>

typedef struct __attribute__((aligned(16))) {
  double a, b;
} Pair;
typedef struct __attribute__((aligned(32))) {
  double v[4];
} Lanes;
typedef struct {
  float a, b;
} Floats;
typedef struct {
  const double *at;
  long power;
} Term;
typedef struct {
  int k;
  double v;
  const double *at;
} Record;
typedef double Vector __attribute__((vector_size(16)));

static double aligned(int lane, ...) {
  va_list list;
  va_start(list, lane);
  double factor = va_arg(list, double);
  Pair pair = va_arg(list, Pair);
  Record record = va_arg(list, Record);
  Lanes lanes = va_arg(list, Lanes);
  long double wide = va_arg(list, long double);
  long count = va_arg(list, __int128);
  Vector vector = va_arg(list, Vector);
  va_end(list);
  return factor * pair.a * lanes.v[lane] * wide * count * vector[1] +
         pair.b * record.v * *record.at;
}

static double each_alignment(double x) {
  return aligned(1, x, (Pair){x * x, 3 * x}, (Record){1, x, &x}, (Lanes){{1, x * x, 3, 4}},
                 (long double)x, (__int128)5, (Vector){1, x});
}

static double by_format(const char *format, ...) {
  va_list list;
  va_start(list, format);
  double product = 1;
  for (; *format; format++)
    if (*format == 'd') {
      product *= va_arg(list, double);
    } else if (*format == 'i') {
      product *= va_arg(list, int);
    } else if (*format == '*') {
      product *= *va_arg(list, double *);
    } else if (*format == 'p') {
      product *= va_arg(list, Pair).b;
    } else if (*format == 'f') {
      product *= va_arg(list, Floats).b;
    } else if (*format == 'r') {
      Record record = va_arg(list, Record);
      product *= record.k * record.v * *record.at;
    } else {
      Term term = va_arg(list, Term);
      product *= pow(*term.at, term.power);
    }
  va_end(list);
  return product;
}

static double beyond_registers(double x) {
  Pair p = {1, x};
  return by_format("dpi*tpppdpdi*ii", x, p, 2, &x, (Term){&x, 2}, p, p, p, x, p, x, 1, &x, 1, 3);
}

static double mixed_structs(double x) {
  return by_format("dfr*", x, (Floats){1, x}, (Record){2, x, &x}, &x);
}

int main(void) {
  double x = 1.5;
  CHECK_FD(__enzyme_autodiff(each_alignment, x), each_alignment(x), x);
  CHECK_FD(__enzyme_fwddiff(each_alignment, x, 1.0), each_alignment(x), x);
  CHECK_FD(__enzyme_autodiff(beyond_registers, x), beyond_registers(x), x);
  CHECK_FD(__enzyme_fwddiff(beyond_registers, x, 1.0), beyond_registers(x), x);
  CHECK_EQ(__enzyme_autodiff(mixed_structs, x), 10 * pow(x, 4));
  CHECK_EQ(__enzyme_fwddiff(mixed_structs, x, 1.0), 10 * pow(x, 4));
  return check_done();
}
