// Flang's array descriptors, as its run-time library receives them.
//
// Everything is inlined, and no index into a descriptor is a variable. The ranks and sizes that the
// caller has just stored there then become constants, and a model becomes a plain loop.
#ifndef KINASE_RULES_MODELS_FORTRAN_H
#define KINASE_RULES_MODELS_FORTRAN_H

#include <stdbool.h>
#include <stddef.h>

#define INLINE __attribute__((always_inline))

void *malloc(size_t);
void free(void *);
int dprintf(int, const char *, ...);
_Noreturn void abort(void);

typedef struct {
  long lower, extent, stride;
} Dimension;

/// `CFI_cdesc_t` of ISO_Fortran_binding.h.
typedef struct {
  char *base;
  size_t element_bytes;
  int version;
  unsigned char rank;
  signed char type;
  unsigned char attribute, extra;
  Dimension dimensions[];
} Array;

enum { ALLOCATABLE = 2, HAS_ADDENDUM = 1 };
enum { TYPE_FLOAT = 27, TYPE_DOUBLE = 28, TYPE_CHARACTER = 40, TYPE_STRUCT = 42 };

/// Runs the statement for each dimension `k` of the array.
#define FOR_DIMENSIONS(array, ...)                                                                 \
  do {                                                                                             \
    FIVE_DIMENSIONS(array, 0, __VA_ARGS__)                                                         \
    FIVE_DIMENSIONS(array, 5, __VA_ARGS__)                                                         \
    FIVE_DIMENSIONS(array, 10, __VA_ARGS__)                                                        \
  } while (0)
#define FIVE_DIMENSIONS(array, first, ...)                                                         \
  DIMENSION(array, (first) + 0, __VA_ARGS__)                                                       \
  DIMENSION(array, (first) + 1, __VA_ARGS__)                                                       \
  DIMENSION(array, (first) + 2, __VA_ARGS__)                                                       \
  DIMENSION(array, (first) + 3, __VA_ARGS__)                                                       \
  DIMENSION(array, (first) + 4, __VA_ARGS__)
#define DIMENSION(array, number, ...)                                                              \
  {                                                                                                \
    enum { k = (number) };                                                                         \
    if (k >= (array)->rank)                                                                        \
      break;                                                                                       \
    __VA_ARGS__;                                                                                   \
  }

INLINE static inline void require(bool holds, const char *what, const char *file, int line) {
  if (!holds) {
    dprintf(2, "%s:%d: kinase: in a derivative, %s\n", file ? file : "", line, what);
    abort();
  }
}

INLINE static inline long count_of(const Array *array) {
  long count = 1;
  FOR_DIMENSIONS(array, count *= array->dimensions[k].extent);
  return count;
}

/// An element by its number in Fortran's order. All elements of a scalar are the scalar.
INLINE static inline char *element(const Array *array, long number) {
  long offset = 0;
  FOR_DIMENSIONS(array, {
    long extent = array->dimensions[k].extent;
    offset += (k + 1 == array->rank ? number : number % extent) * array->dimensions[k].stride;
    number /= extent;
  });
  return array->base + offset;
}

/// Gives memory and strides to an array whose extents are set.
INLINE static inline void allocate(Array *array) {
  long bytes = (long)array->element_bytes;
  FOR_DIMENSIONS(array, array->dimensions[k].stride = bytes, bytes *= array->dimensions[k].extent);
  array->base = malloc(bytes > 0 ? bytes : 1);
}

/// Starts a new array with the elements' type of another.
INLINE static inline void establish(Array *array, const Array *like, int rank) {
  array->element_bytes = like->element_bytes;
  array->version = like->version;
  array->rank = rank;
  array->type = like->type;
  array->attribute = ALLOCATABLE;
  array->extra = 0;
  FOR_DIMENSIONS(array, array->dimensions[k].lower = 1);
}

#endif
