/* What gradients call when their function may replace a block of the caller's (see Handover.c). */
#ifndef KINASE_TARGET_HANDOVER_H
#define KINASE_TARGET_HANDOVER_H

#include "HostRuntime.h"

#ifdef __cplusplus
extern "C" {
#endif

/* `Size` bytes of floats at each of `Count` places. */
struct KinaseFloats {
  uint64_t Offset, Size, Stride, Count, Width, IsTyped;
};

/* What a block holds. A linked one is a node of a list or a tree. */
struct KinaseContents {
  uint64_t HasPointers, IsLinked, RunCount;
  const struct KinaseFloats *Runs;
  /* For when one of its floats is left with a seed or a gradient. */
  const char *Message;
};

/* A capacity is that of the primal's vector, and the shadow's own may differ. The size of a
 * counted block is exact, but its shadow belongs to a record and can't be kept. */
enum KinaseSize { KinaseExact, KinaseCounted, KinaseCapacity, KinaseAskMalloc, KinaseUnknown };

/* These three do nothing for a null shadow. */
void kinase_handover_made(struct KinaseArena *Arena, void *Shadow, uint64_t Bytes,
                          const struct KinaseContents *Contents, KinaseRelease Release);
void kinase_handover_freed(struct KinaseArena *Arena, void *Shadow, uint64_t Bytes, int Size,
                           const struct KinaseContents *Contents);
void kinase_handover_overwrite(struct KinaseArena *Arena, char *Shadow, const char *Primal,
                               uint64_t Bytes, int WasRead);

/* The note about one word of a shadow that has held `Old`, beside a primal's that has held
 * `Primal`. */
void kinase_handover_word(struct KinaseArena *Arena, char *Place, char *Old, uint64_t Primal,
                          int WasRead);

/* Without a turn nothing is handed over, and only the last check is made. */
void kinase_handover_turn(struct KinaseArena *Arena);
void kinase_handover_finish(struct KinaseArena *Arena, int MayKeep);

#ifdef __cplusplus
}
#endif

#endif
