// MPICH waits by spinning, which takes minutes when there are more ranks than free cores. Linked into
// a program, this gives up the core whenever MPICH's transport has found nothing to do.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sched.h>

unsigned ucp_worker_progress(void *worker) {
  static unsigned (*poll)(void *);
  if (!poll)
    poll = (unsigned (*)(void *))dlsym(RTLD_NEXT, "ucp_worker_progress");
  unsigned events = poll(worker);
  if (!events)
    sched_yield();
  return events;
}
