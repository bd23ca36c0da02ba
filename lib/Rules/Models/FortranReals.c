// The functions of Flang's run-time library that compute with reals, for one kind of them.

#include "Fortran.h"

#ifdef SINGLE
typedef float Real;
#define MATH(name) __builtin_##name##f
enum { TYPE_REAL = TYPE_FLOAT };
#else
typedef double Real;
#define MATH(name) __builtin_##name
enum { TYPE_REAL = TYPE_DOUBLE };
#endif

INLINE static Real real_at(const Array *array, long number) {
  return *(const Real *)element(array, number);
}

/// A logical of any size is true if its lowest byte is not zero.
#define FOR_SELECTED(i, array, mask)                                                               \
  for (long i = 0, count = count_of(array); i < count; i++)                                        \
    if (!(mask) || *element(mask, i))

#define REDUCTION(name)                                                                            \
  INLINE Real name(const Array *x, __attribute__((unused)) const char *file,                       \
                   __attribute__((unused)) int line, __attribute__((unused)) int dimension,        \
                   const Array *mask)

REDUCTION(sum) {
  double result = 0;
  FOR_SELECTED(i, x, mask)
  result += real_at(x, i);
  return (Real)result;
}

REDUCTION(product) {
  Real result = 1;
  FOR_SELECTED(i, x, mask)
  result *= real_at(x, i);
  return result;
}

/// The first of the greatest elements, or with a sign of -1 of the least. It is NaN only if all
/// are.
INLINE static Real extreme(const Array *x, const Array *mask, Real sign) {
  Real result = -sign * (sizeof(Real) == sizeof(float) ? __FLT_MAX__ : (Real)__DBL_MAX__);
  bool any = false;
  FOR_SELECTED(i, x, mask) {
    Real value = real_at(x, i);
    if (!any || result != result || sign * value > sign * result)
      result = value;
    any = true;
  }
  return result;
}

REDUCTION(maxval) { return extreme(x, mask, 1); }
REDUCTION(minval) { return extreme(x, mask, -1); }

/// The squares are scaled by a power of two, which has no derivative, so that they can't overflow.
INLINE Real norm2(const Array *x, const char *file, int line, int dimension) {
  (void)file, (void)line, (void)dimension;
  long count = count_of(x);
  double largest = 0, squares = 0;
  for (long i = 0; i < count; i++)
    largest = __builtin_fmax(largest, __builtin_fabs(real_at(x, i)));
  double scale = largest > 0x1p+400 ? 0x1p-600 : largest < 0x1p-400 ? 0x1p+600 : 1;
  for (long i = 0; i < count; i++) {
    double scaled = real_at(x, i) * scale;
    squares += scaled * scaled;
  }
  return (Real)(__builtin_sqrt(squares) / scale);
}

INLINE Real dot_product(const Array *x, const Array *y, const char *file, int line) {
  require(x->type == TYPE_REAL && y->type == TYPE_REAL && count_of(x) == count_of(y),
          "the arguments of dot_product must have one type, kind and size", file, line);
  double result = 0;
  for (long i = 0, count = count_of(x); i < count; i++)
    result += (double)real_at(x, i) * real_at(y, i);
  return (Real)result;
}

/// A vector is a row on the left and a column on the right.
INLINE void matmul(Array *result, const Array *x, const Array *y, const char *file, int line) {
  long rows = x->rank == 2 ? x->dimensions[0].extent : 1, inner = y->dimensions[0].extent;
  long columns = y->rank == 2 ? y->dimensions[1].extent : 1;
  require(count_of(x) == rows * inner, "the shapes in matmul do not conform", file, line);
  establish(result, x, x->rank + y->rank - 2);
  result->dimensions[0].extent = x->rank == 2 ? rows : columns;
  if (result->rank == 2)
    result->dimensions[1].extent = columns;
  allocate(result);
  for (long j = 0; j < columns; j++)
    for (long i = 0; i < rows; i++) {
      Real entry = 0;
      for (long n = 0; n < inner; n++)
        entry += real_at(x, i + n * rows) * real_at(y, n + j * inner);
      ((Real *)result->base)[i + j * rows] = entry;
    }
}

INLINE Real mod(Real a, Real p, const char *file, int line) {
  require(p != 0, "the second argument of mod or modulo is zero", file, line);
  return MATH(fmod)(a, p);
}

INLINE Real modulo(Real a, Real p, const char *file, int line) {
  Real rest = mod(a, p, file, line);
  return rest != 0 && (rest < 0) != (p < 0) ? rest + p : rest;
}
