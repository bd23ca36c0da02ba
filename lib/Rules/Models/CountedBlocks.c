// The operations of Note [Counted blocks], as they run. The owner may be null, or a shadow of
// zeros.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  const void *virtuals;
  char *block;
  uint64_t bytes;
  void *deallocate;
  union {
    int count;
    struct {
      void *root, *previous, *next;
      int count;
    } listed;
  };
} Record;

void kinase_fail_if(int condition, const char *message);
void decrement(Record *) __asm__("_ZN6Kokkos4Impl22SharedAllocationRecordIvvE9decrementEPS2_");

// A build of Kokkos for debugging keeps its records in a list, whose root has one of these names.
extern __attribute__((weak))
Record old_root __asm__("_ZN6Kokkos4Impl22SharedAllocationRecordINS_9HostSpaceEvE13s_root_recordE");
extern __attribute__((weak)) Record new_root __asm__(
    "_ZN6Kokkos4Impl28SharedAllocationRecordCommonINS_9HostSpaceEE13s_root_recordE");

static int *count_of(Record *record) {
  return &old_root || &new_root ? &record->listed.count : &record->count;
}

static bool counts(Record *const *owner) { return owner && *owner && !((uintptr_t)*owner & 1); }

void kinase_counted_retain(Record *const *owner) {
  if (counts(owner))
    __atomic_fetch_add(count_of(*owner), 1, __ATOMIC_RELAXED);
}

Record *kinase_counted_drop(Record *const *owner) {
  if (!counts(owner))
    return NULL;
  int *count = count_of(*owner);
  for (int seen = __atomic_load_n(count, __ATOMIC_ACQUIRE); seen > 1;)
    if (__atomic_compare_exchange_n(count, &seen, seen - 1, true, __ATOMIC_ACQ_REL,
                                    __ATOMIC_ACQUIRE))
      return NULL;
  return *owner;
}

void kinase_counted_destroy(Record *record) {
  if (record)
    decrement(record);
}

void kinase_counted_expect_none(Record *const *owner, const char *message) {
  kinase_fail_if(counts(owner), message);
}
