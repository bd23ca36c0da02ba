/* `pthread_once` and libc++'s `call_once`, cut in two so that the call between is in sight. They
 * keep to the libraries' own protocols, as other code may use the same flag at the same time. */
#define _GNU_SOURCE
#include "../../Target/RuntimeHelpers.h"
#include "../../Target/SpinLock.h"

#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The values of a flag depend on the C library and on sanitizers, so a spare flag shows them. */
struct Values {
  int Busy, Done;
};

static _Thread_local pthread_once_t Spare = PTHREAD_ONCE_INIT;
static _Thread_local int WhileBusy;

static void noteBusy(void) { WhileBusy = Spare; }

static struct Values flagValues(void) {
  pthread_once(&Spare, noteBusy);
  return (struct Values){WhileBusy, Spare};
}

OUT_OF_LINE int kinase_once_enter(int *Flag) {
  struct Values Is = flagValues();
  for (unsigned Tries = 0;; relax(&Tries)) {
    int Found = PTHREAD_ONCE_INIT;
    if (__atomic_compare_exchange_n(Flag, &Found, Is.Busy, 0, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE))
      return 1;
    if (Found == Is.Done)
      return 0;
  }
}

OUT_OF_LINE void kinase_once_leave(int *Flag, int IsDone) {
  __atomic_store_n(Flag, IsDone ? flagValues().Done : PTHREAD_ONCE_INIT, __ATOMIC_RELEASE);
  syscall(SYS_futex, Flag, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static const unsigned long Unset = 0, Pending = 1, Complete = ULONG_MAX;

OUT_OF_LINE int kinase_once_enter_libcxx(unsigned long *Flag) {
  for (unsigned Tries = 0;; relax(&Tries)) {
    unsigned long Found = Unset;
    if (__atomic_compare_exchange_n(Flag, &Found, Pending, 0, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE))
      return 1;
    if (Found == Complete)
      return 0;
  }
}

void libcxxOnce(unsigned long *, void *,
                void (*)(void *)) __asm__("_ZNSt3__111__call_onceERVmPvPFvS2_E");

static void doNothing(void *Closure) { (void)Closure; }

/* All who wait in libc++ share a condition variable, which a call on any flag wakes. */
OUT_OF_LINE void kinase_once_leave_libcxx(unsigned long *Flag, int IsDone) {
  __atomic_store_n(Flag, IsDone ? Complete : Unset, __ATOMIC_RELEASE);
  unsigned long Other = Unset;
  libcxxOnce(&Other, NULL, doNothing);
}
