// The out-of-line parts of libc++ that move floats or pointers.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void qsort(void *, size_t, size_t, int (*)(const void *, const void *));

// `std::sort` leaves the order of equal elements open, so the model of `qsort` may stand in.
#define SORT(name, Element)                                                                        \
  static int compare_##name(const void *left, const void *right) {                                 \
    return *(const Element *)right < *(const Element *)left;                                       \
  }                                                                                                \
  void sort_##name(Element first[], Element last[], void *less) {                                  \
    (void)less;                                                                                    \
    qsort(first, last - first, sizeof *first, compare_##name);                                     \
  }

SORT(float, float)
SORT(double, double)
SORT(long_double, long double)
SORT(int, int)
SORT(unsigned, unsigned)
SORT(long, long)
SORT(unsigned_long, unsigned long)

/// The control block of a `std::shared_ptr`. Both counts are one less than the number of owners.
typedef struct SharedCount {
  void (*const *virtuals)(struct SharedCount *);
  long shared, weak;
} SharedCount;

enum { ON_ZERO_SHARED_WEAK = 4 };

void release_weak(SharedCount *count) {
  if (__atomic_fetch_sub(&count->weak, 1, __ATOMIC_ACQ_REL) == 0)
    count->virtuals[ON_ZERO_SHARED_WEAK](count);
}

SharedCount *lock_shared(SharedCount *count) {
  long owners = __atomic_load_n(&count->shared, __ATOMIC_SEQ_CST);
  while (owners != -1)
    if (__atomic_compare_exchange_n(&count->shared, &owners, owners + 1, true, __ATOMIC_SEQ_CST,
                                    __ATOMIC_SEQ_CST))
      return count;
  return NULL;
}

void *align_pointer(size_t alignment, size_t size, char **pointer, size_t *space) {
  size_t padding = -(uintptr_t)*pointer % alignment;
  if (size > *space || padding > *space - size)
    return NULL;
  *space -= padding;
  return *pointer += padding;
}
