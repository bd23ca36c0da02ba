/* A lock for run-time support, which may use no library of threads. It is a word that starts as 0.
 */
#ifndef KINASE_TARGET_SPINLOCK_H
#define KINASE_TARGET_SPINLOCK_H

#include <sched.h>

static inline void relax(unsigned *Tries) {
  enum { MostSpins = 200 };
  if (++*Tries > MostSpins)
    sched_yield();
}

static inline void lock(int *Word) {
  for (unsigned Tries = 0;
       __atomic_load_n(Word, __ATOMIC_RELAXED) || __atomic_exchange_n(Word, 1, __ATOMIC_ACQUIRE);)
    relax(&Tries);
}

static inline void unlock(int *Word) { __atomic_store_n(Word, 0, __ATOMIC_RELEASE); }

#endif
