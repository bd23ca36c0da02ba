/* Binomial checkpointing, after Griewank and Walther's Algorithm 799.
 *
 * With `s` snapshots, counting the one at the start, and no unit run more than `r` times without a
 * tape, at most C(s + r, s) units can be reversed. */
#ifndef KINASE_CHECKPOINT_BINOMIAL_H
#define KINASE_CHECKPOINT_BINOMIAL_H

#include "../Target/RuntimeHelpers.h"

/* Fewer snapshots would repeat a unit so often that the gradient seems to hang. */
static inline uint64_t fewestSnapshots(uint64_t Units) {
  enum { MostRepeats = 32 };
  uint64_t Count = 1;
  for (double Reach = MostRepeats + 1; Reach < (double)Units; Count++)
    Reach = Reach * (double)(MostRepeats + Count + 1) / (double)(Count + 1);
  return Count;
}

/* How many of these units to run before the next snapshot, for the fewest replays in all. */
static inline uint64_t bestAdvance(uint64_t Units, uint64_t Snapshots) {
  double Count = (double)Snapshots, Repeats = 0, Reach = 1;
  for (double Next = 0; (Next = Reach * (Count + Repeats + 1) / (Repeats + 1)) < (double)Units;) {
    Reach = Next;
    Repeats++;
  }
  /* What one snapshot fewer reverses with these repeats has to be left for it. */
  double Rest = Reach * Count / (Count + Repeats);
  return larger(1, smaller((uint64_t)Reach, Units - smaller(Units, (uint64_t)Rest)));
}

#endif
