/* Lends large stacks. Their pages take memory only once they are used.
 *
 * An exception or a `longjmp` leaves a stack lent. It is taken back when its borrower's frame turns
 * out to be another's. */
#define _GNU_SOURCE
#include "RuntimeHelpers.h"
#include "SpinLock.h"

#include <sys/mman.h>
#include <sys/resource.h>

/* It stands at the top of its stack. */
typedef struct Stack {
  struct Stack *Next;
  /* An address in the borrower's frame, or null. */
  struct Stack **Borrower;
} Stack;

/* One for all modules. The name has a version, as the cache of chunks has. */
__attribute__((weak, visibility("hidden"))) struct {
  Stack *First;
  int Lock;
} KinaseStacks1;

static uint64_t limitOn(int Resource) {
  struct rlimit Limit = {RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(Resource, &Limit);
  return Limit.rlim_cur;
}

/* Null if the process can't spare a stack that is larger than its own. */
static Stack *map(void) {
  enum { Growth = 64, GuardBytes = 1 << 20 };
  const uint64_t Largest = UINT64_C(1) << 36;
  uint64_t Own = smaller(limitOn(RLIMIT_STACK), Largest / 2);
  uint64_t Spare = smaller(limitOn(RLIMIT_AS), limitOn(RLIMIT_DATA)) / 8;
  uint64_t Bytes = smaller(smaller(Growth * Own, Largest), Spare) / GuardBytes * GuardBytes;
  char *Start = Bytes < 2 * Own
                    ? MAP_FAILED
                    : mmap(NULL, GuardBytes + Bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (Start == MAP_FAILED)
    return NULL;
  mprotect(Start, GuardBytes, PROT_NONE);
  return (Stack *)(Start + GuardBytes + Bytes) - 1;
}

/* Returns how far the caller is to lower its stack pointer. */
OUT_OF_LINE uint64_t kinase_stack_borrow(Stack **Lent) {
  /* This frame starts a little below that pointer. */
  enum { Slack = 512 };
  lock(&KinaseStacks1.Lock);
  Stack *Found = *LINK_TO(KinaseStacks1.First, Borrower, Lent);
  if (!Found)
    Found = *LINK_TO(KinaseStacks1.First, Borrower, NULL);
  if (!Found && (Found = map())) {
    Found->Next = KinaseStacks1.First;
    KinaseStacks1.First = Found;
  }
  if (Found)
    Found->Borrower = Lent;
  unlock(&KinaseStacks1.Lock);
  *Lent = Found;
  return Found ? (uintptr_t)__builtin_frame_address(0) - (uintptr_t)Found + Slack : 0;
}

/* Keeps the local that has lowered it from being optimised away. */
ALWAYS_INLINE void kinase_stack_keep(void *Gap) { __asm__ volatile("" : : "r"(Gap) : "memory"); }

OUT_OF_LINE void kinase_stack_return(Stack **Lent) {
  if (*Lent)
    __atomic_store_n(&(*Lent)->Borrower, NULL, __ATOMIC_RELEASE);
}
