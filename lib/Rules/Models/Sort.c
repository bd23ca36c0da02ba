// qsort, qsort_r and bsearch.
//
// The sort is a stable merge sort, as glibc's is, so equal elements end in the same order. It
// orders indices and then moves each element twice: derivatives follow O(n) moves, not O(n log n).
// Everything is inlined, which makes the elements' size and the comparison known to the compiler.

#include <stdbool.h>
#include <stddef.h>

#define INLINE __attribute__((always_inline))

void *malloc(size_t);
void free(void *);
_Noreturn void abort(void);

typedef int Compare(const void *, const void *);
typedef int CompareWithContext(const void *, const void *, void *);

INLINE static void *allocate(size_t bytes) {
  void *block = malloc(bytes);
  if (!block)
    abort();
  return block;
}

INLINE static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

/// Fills `order` with the indices of the elements in sorted order. One comparison is null.
INLINE static void sort_indices(size_t *order, const char *base, size_t count, size_t size,
                                Compare *compare, CompareWithContext *compare_with, void *context) {
  size_t *runs = allocate(count * sizeof *runs);
  for (size_t i = 0; i < count; i++)
    order[i] = i;
  for (size_t width = 1; width < count; width *= 2) {
    for (size_t i = 0; i < count; i++)
      runs[i] = order[i];
    for (size_t start = 0; start + width < count; start += 2 * width) {
      size_t middle = start + width, end = smaller(middle + width, count);
      for (size_t out = start, left = start, right = middle; out < end; out++) {
        bool take_left = left < middle;
        if (take_left && right < end) {
          const char *a = base + runs[left] * size, *b = base + runs[right] * size;
          take_left = (compare ? compare(a, b) : compare_with(a, b, context)) <= 0;
        }
        order[out] = take_left ? runs[left++] : runs[right++];
      }
    }
  }
  free(runs);
}

INLINE static void sort(char *base, size_t count, size_t size, Compare *compare,
                        CompareWithContext *compare_with, void *context) {
  if (count < 2 || size == 0)
    return;
  size_t *order = allocate(count * sizeof *order);
  sort_indices(order, base, count, size, compare, compare_with, context);
  char *sorted = allocate(count * size);
  for (size_t i = 0; i < count; i++)
    __builtin_memcpy(sorted + i * size, base + order[i] * size, size);
  for (size_t i = 0; i < count; i++)
    __builtin_memcpy(base + i * size, sorted + i * size, size);
  free(sorted);
  free(order);
}

INLINE void array_sort(void *base, size_t count, size_t size, Compare *compare) {
  if (compare)
    sort(base, count, size, compare, NULL, NULL);
}

INLINE void array_sort_with_context(void *base, size_t count, size_t size,
                                    CompareWithContext *compare, void *context) {
  sort(base, count, size, NULL, compare, context);
}

INLINE void *array_search(const void *key, void *base, size_t count, size_t size,
                          Compare *compare) {
  for (size_t low = 0, high = count; low < high;) {
    size_t middle = low + (high - low) / 2;
    char *element = (char *)base + middle * size;
    int relation = compare(key, element);
    if (relation == 0)
      return element;
    if (relation < 0)
      high = middle;
    else
      low = middle + 1;
  }
  return NULL;
}
