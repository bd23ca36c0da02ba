// The parts of Kokkos whose own code hides what a derivative has to follow.

#include <stdbool.h>
#include <stdint.h>

// See Note [Counted blocks]. Like the union that it stands for, an owner is no plain integer.
typedef uintptr_t __attribute__((may_alias)) Owner;
enum { UNCOUNTED = 1 };

void kinase_counted_retain(const Owner *owner) __attribute__((nothrow));
void *kinase_counted_drop(const Owner *owner) __attribute__((nothrow));
void kinase_counted_destroy(void *record) __attribute__((nothrow));
void kinase_counted_expect_none(const Owner *owner, const char *message) __attribute__((nothrow));

static void own(Owner *owner, Owner record) {
  *owner = record;
  if (!(record & UNCOUNTED))
    kinase_counted_retain(owner);
}

static void disown(const Owner *owner) {
  if (!(*owner & UNCOUNTED))
    kinase_counted_destroy(kinase_counted_drop(owner));
}

/// What a shadow owns is released only together with what its view does.
void prepare_assignment(const Owner *owner) {
  if (*owner & UNCOUNTED)
    kinase_counted_expect_none(owner, 0);
}

/// Passes the mark on to the shadow, which has not been counted either.
void finish_assignment(volatile Owner *owner) {
  Owner record = *(const Owner *)owner;
  if (record & UNCOUNTED)
    *owner = record | UNCOUNTED;
}

// A move changes no count of the program's. But only one of the two owners may have a shadow.
void move_owner(Owner *to, Owner *from) {
  own(to, *from);
  disown(from);
  *from = UNCOUNTED;
}

Owner *swap_owners(Owner *left, Owner *right) {
  if (left == right)
    return left;
  prepare_assignment(left);
  Owner kept = UNCOUNTED;
  own(&kept, *left);
  disown(left);
  own(left, *right);
  disown(right);
  own(right, kept);
  disown(&kept);
  return left;
}

// NOLINTBEGIN(bugprone-reserved-identifier)
int __kmpc_global_thread_num(void *location);
void __kmpc_barrier(void *location, int thread);
// NOLINTEND(bugprone-reserved-identifier)
int omp_get_thread_num(void);

static void barrier(void) { __kmpc_barrier(0, __kmpc_global_thread_num(0)); }

/// The first thread goes on when all have arrived, and the others when it has released them.
int meet_pool(const void *member) {
  (void)member;
  barrier();
  if (omp_get_thread_num() == 0)
    return true;
  barrier();
  return false;
}

void release_pool(const void *member) {
  (void)member;
  barrier();
}
