/* What emitted code knows of the run-time support of checkpointing. */
#ifndef KINASE_CHECKPOINT_RUNTIME_H
#define KINASE_CHECKPOINT_RUNTIME_H

#include "../Target/HostRuntime.h"

/* The state of a loop is a buffer with the arguments and results of its segment. It starts so. */
struct KinaseOutcome {
  /* Zero if the loop goes on, and otherwise the number of the exit that it has taken. */
  uint64_t Exit, Steps;
  /* Null unless that exit is a landing pad. */
  void *Exception;
};

/* Runs up to so many steps from a state, which it updates. Returns their frame if it has one. */
/* NOLINTNEXTLINE(modernize-use-using) */
typedef void *(*KinaseSteps)(struct KinaseArena *, struct KinaseOutcome *State, uint64_t Most);

struct KinaseLoop {
  const char *Where;
  uint64_t StateBytes;
  /* Whether each step takes the same few bytes of tape, and whether a test forces checkpoints. */
  uint64_t IsFlat, IsForced;
  KinaseSteps RunTaped, RunUntaped;
  /* Takes the adjoints of the state after some steps to those before them. */
  void (*Reverse)(void *Frame, void *Adjoints);
  /* These two may be null. */
  void (*DropException)(void *);
  void (*Report)(const char *Where, const struct KinaseReplays *);
};

/* What a block is to a replay. */
enum KinaseBlockKind {
  KinaseValues,       /* part of the state */
  KinaseShadows,      /* the shadow of such a block */
  KinaseOnlyAdjoints, /* a shadow that the forward sweep never accesses */
  KinaseStepLocal,    /* a block that no later step can reach */
};

/* The bits of the kind of a logged access. */
enum { KinaseOfShadow = 1, KinaseWrites = 2 };

#endif
