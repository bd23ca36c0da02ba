// The functions of Flang's run-time library that move the elements of arrays.

#include "Fortran.h"

INLINE static void require_plain(const Array *array, const char *file, int line) {
  require(array->type < TYPE_STRUCT && array->type > 0,
          "only arrays of numbers and text can be copied as a whole; assign each component", file,
          line);
}

INLINE static void copy_elements(const Array *to, const Array *from) {
  for (long i = 0, count = count_of(to); i < count; i++)
    __builtin_memcpy(element(to, i), element(from, i), from->element_bytes);
}

INLINE static bool needs_new_memory(const Array *to, const Array *from) {
  bool differs = !to->base;
  FOR_DIMENSIONS(from, differs |= to->dimensions[k].extent != from->dimensions[k].extent);
  return differs || (to->type == TYPE_CHARACTER && to->element_bytes != from->element_bytes);
}

/// The two sides may overlap, so the elements go through a buffer.
INLINE void assign(Array *to, const Array *from, const char *file, int line) {
  require_plain(from, file, line);
  size_t bytes = from->element_bytes;
  long given = count_of(from);
  bool is_scalar = from->rank == 0;
  char *buffer = malloc(given * bytes + 1);
  for (long i = 0; i < given; i++)
    __builtin_memcpy(buffer + i * bytes, element(from, i), bytes);

  if (to->attribute == ALLOCATABLE && needs_new_memory(to, from)) {
    free(to->base);
    to->element_bytes = bytes;
    FOR_DIMENSIONS(from, to->dimensions[k].lower = from->dimensions[k].lower,
                   to->dimensions[k].extent = from->dimensions[k].extent);
    allocate(to);
  }
  long count = count_of(to);
  require(is_scalar || count == given, "the sides of an assignment differ in size", file, line);
  require(to->element_bytes == bytes, "arrays of text must have one length", file, line);
  for (long i = 0; i < count; i++)
    __builtin_memcpy(element(to, i), buffer + (is_scalar ? 0 : i * bytes), bytes);
  free(buffer);
}

/// Makes the contiguous copy of an argument that is not.
INLINE void copy_in(Array *copy, const Array *argument, const char *file, int line) {
  require_plain(argument, file, line);
  establish(copy, argument, argument->rank);
  FOR_DIMENSIONS(argument, copy->dimensions[k].lower = argument->dimensions[k].lower,
                 copy->dimensions[k].extent = argument->dimensions[k].extent);
  allocate(copy);
  copy_elements(copy, argument);
}

INLINE void copy_out(const Array *argument, Array *copy, const char *file, int line) {
  (void)file, (void)line;
  if (argument)
    copy_elements(argument, copy);
  free(copy->base);
  copy->base = NULL;
}

INLINE void transpose(Array *result, const Array *matrix, const char *file, int line) {
  require_plain(matrix, file, line);
  const Dimension *down = &matrix->dimensions[0], *across = &matrix->dimensions[1];
  size_t bytes = matrix->element_bytes;
  establish(result, matrix, 2);
  result->dimensions[0].extent = across->extent;
  result->dimensions[1].extent = down->extent;
  allocate(result);
  for (long i = 0; i < down->extent; i++)
    for (long j = 0; j < across->extent; j++)
      __builtin_memcpy(result->base + (i * across->extent + j) * bytes,
                       matrix->base + i * down->stride + j * across->stride, bytes);
}
