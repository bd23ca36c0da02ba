/* The memory that one gradient may take, beside what its function does. */
#ifndef KINASE_TARGET_BUDGET_H
#define KINASE_TARGET_BUDGET_H

#include "HostRuntime.h"

#include <setjmp.h>

#ifdef __cplusplus
extern "C" {
#endif

struct KinaseClaim;
struct KinaseSession;

/* What a budget knows of Checkpoint/Runtime.c. `Root` is null if the request was abandoned. */
struct KinaseCheckpoints {
  void (*Dispose)(struct KinaseCheckpoints *, struct KinaseArena *Root, int HasFailed);
  /* For rules that record what their calls give. A replay gets the bytes that the first run had. */
  const void *(*Record)(struct KinaseBudget *, const void *Start, uint64_t Bytes);
  void (*LogWrite)(struct KinaseBudget *, const void *Start, uint64_t Bytes);
};

/* What the memory that such a call writes is to a replay: see Analysis/Replays.h. */
enum KinaseOutputKind { KinaseLocalOutput, KinaseStateOutput, KinaseExposedOutput };
enum { KinaseMostOutputs = 4 };

/* How the code that is running came to run. */
enum { KinaseUntaped = 1, KinaseReplaying = 2 };

struct KinaseBudget {
  /* Where a request that may throw goes on when it has run out. */
  jmp_buf Exit;
  int MayThrow, Mode;
  /* How many loops that may be checkpointed are running. */
  int Depth;
  /* No snapshot can be taken while a message is on its way into memory. */
  int PendingReceives;
  /* Those of the next call that its rule records. */
  int OutputCount;
  struct {
    const void *Start;
    enum KinaseOutputKind Kind;
  } Outputs[KinaseMostOutputs];
  /* The limit is zero unless the user has set one. */
  uint64_t Spent, Limit;
  struct KinaseArena *Root;
  /* The loop to name if it runs out, or null. */
  const char *Where;
  struct KinaseClaim *Claim;
  /* Null until a loop is checkpointed, or a block is noted for that. */
  struct KinaseCheckpoints *Checkpoints;
  /* The checkpointed loop whose accesses are being logged, or null. */
  struct KinaseSession *Logging;
  /* Counts bytes that an arena or its checkpoints have taken. */
  void (*Charge)(struct KinaseArena *, uint64_t Bytes);
  /* Ends the request, which lacks so many more. */
  void (*Exceed)(struct KinaseArena *, uint64_t Bytes) __attribute__((noreturn));
  char Message[640];
};

static inline uint64_t roomIn(const struct KinaseBudget *Budget) {
  if (!Budget || !Budget->Limit)
    return UINT64_MAX;
  uint64_t Spent = __atomic_load_n(&Budget->Spent, __ATOMIC_RELAXED);
  return Spent < Budget->Limit ? Budget->Limit - Spent : 0;
}

/* The thread of such an arena can't leave the request. */
static inline int isOfWorker(const struct KinaseArena *Arena) {
  return Arena->Crew && Arena->Crew->Leader != Arena;
}

#ifdef __cplusplus
}
#endif

#endif
