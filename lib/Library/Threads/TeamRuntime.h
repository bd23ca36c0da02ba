/* What emitted code knows of the run-time support of teams. */
#ifndef KINASE_LIBRARY_THREADS_TEAMRUNTIME_H
#define KINASE_LIBRARY_THREADS_TEAMRUNTIME_H

#include "../../Target/HostRuntime.h"

struct KinaseRun {
  int64_t Low, High;
};

/* The addresses that one thread has accessed at one site, in one phase. */
struct KinaseRange {
  int64_t Low, High;
  uint64_t Count;
  /* The size of the floats that the reverse sweep adds by plan, or else zero. */
  uint32_t FloatBytes;
  uint32_t Site;
  /* Where threads get many chunks, the parts of the range, and the accesses that those stand for.
   */
  struct KinaseRun *Runs;
  uint64_t RunCount, InRuns;
};

/* An addition to one of the `Length` bytes from `Start` is a plain one, as far from `To`. */
struct KinasePlan {
  int64_t Start;
  uint64_t Length;
  char *To;
};

/* The start of what a thread keeps. It has a range and a plan for each site. */
struct KinaseMemberHead {
  struct KinaseArena Arena;
  struct KinaseRange *Ranges;
  struct KinasePlan *Plans;
};

#endif
