/* What the forward sweep calls where a replay has to differ from a first run. In a request that has
 * checkpointed nothing yet, each comes down to a test. This is the end of Runtime.c. */
#ifndef KINASE_CHECKPOINT_HOOKS_H
#define KINASE_CHECKPOINT_HOOKS_H

INLINE int modeOf(const struct KinaseArena *Arena) {
  return Arena->Budget ? Arena->Budget->Mode : 0;
}

INLINE Request *requestBehind(const struct KinaseArena *Arena) {
  return (Request *)Arena->Budget->Checkpoints;
}

/* Accesses. */

ALWAYS_INLINE void *kinase_checkpoint_logger(const struct KinaseArena *Arena) {
  return Arena->Budget->Logging;
}

ALWAYS_INLINE void kinase_checkpoint_log(Session *S, const char *Start, uint64_t Bytes, int Kind,
                                         int Counts) {
  if (S && Counts && !isLogged(S, (uintptr_t)Start, Bytes, Kind))
    logSlowly(S, Start, Bytes, Kind);
}

/* Effects. */

ALWAYS_INLINE int kinase_checkpoint_is_replay(const struct KinaseArena *Arena) {
  return modeOf(Arena) & KinaseReplaying;
}

/* The record of some bytes, to which a first run adds them. */
OUT_OF_LINE static const void *record(struct KinaseBudget *Budget, const void *Start,
                                      uint64_t Bytes) {
  Request *R = (Request *)Budget->Checkpoints;
  uint64_t Alignment = Bytes && Bytes < 16 ? Bytes & -Bytes : 16;
  uint64_t At = R->Cursor + (Bytes ? -R->Cursor & (Alignment - 1) : 0);
  R->Cursor = At + Bytes;
  if (R->Budget->Mode & KinaseReplaying) {
    failIf(R->Cursor > R->RecordBytes, R->Running, OtherPath);
    return R->Record + At;
  }
  if (R->Cursor > R->RecordBytes) {
    uint64_t More = R->Cursor + R->Cursor / 4 - R->RecordBytes;
    char *Larger = More < roomIn(R->Budget) ? realloc(R->Record, R->RecordBytes + More) : NULL;
    if (!Larger)
      R->Budget->Exceed(R->Budget->Root, More);
    R->Record = Larger;
    R->RecordBytes += More;
    R->Budget->Spent += More;
  }
  if (Bytes)
    memcpy(R->Record + At, Start, Bytes);
  __atomic_thread_fence(__ATOMIC_ACQUIRE);
  return R->Record + At;
}

/* Where to read bytes that a replay can't compute. */
ALWAYS_INLINE const void *kinase_checkpoint_input(const struct KinaseArena *Arena,
                                                  const void *Start, uint64_t Bytes) {
  return modeOf(Arena) ? record(Arena->Budget, Start, Bytes) : Start;
}

/* Stands before and after a call that replays skip, which shows if it has thrown. */
ALWAYS_INLINE void kinase_checkpoint_effect(const struct KinaseArena *Arena, int Begins) {
  if (!modeOf(Arena))
    return;
  Request *R = requestBehind(Arena);
  failIf(Begins && R->IsInEffect, R->Running, EffectThrew);
  R->IsInEffect = Begins;
}

/* Comes before a call that its rule records, for each of its outputs in turn. */
ALWAYS_INLINE void kinase_checkpoint_output(const struct KinaseArena *Arena, int Count,
                                            const void *Start, int Kind) {
  if (!modeOf(Arena))
    return;
  Arena->Budget->OutputCount = Count;
  Arena->Budget->Outputs[Count - 1].Start = Start;
  Arena->Budget->Outputs[Count - 1].Kind = Kind;
}

/* Blocks. */

OUT_OF_LINE static void *allocateOwn(struct KinaseArena *Arena, uint64_t Bytes, uint64_t Alignment,
                                     int Kind) {
  Request *R = requestBehind(Arena);
  Block *B = findEarlierLife(R);
  if (!B && !(R->Budget->Mode & KinaseUntaped))
    return NULL;
  if (!B) {
    void *Start = kinase_memalign(larger(Alignment, sizeof(void *)), larger(Bytes, 1));
    if (!Start)
      R->Budget->Exceed(Arena, Bytes);
    B = addRecord(R, Start, R->Clock);
    B->Bytes = Bytes;
    B->Kind = Kind;
    B->IsOwn = B->IsLasting = true;
    B->NeedsClearing = Kind == KinaseOnlyAdjoints;
  }
  failIf(B->Bytes != Bytes || (int)B->Kind != Kind, R->Running, OtherPath);
  welcome(R, B);
  return Kind == KinaseShadows ? memset(addressOf(B), 0, Bytes) : addressOf(B);
}

/* A block that would stay in the arena until the request ends. A shadow is cleared. */
ALWAYS_INLINE void *kinase_checkpoint_allocate(struct KinaseArena *Arena, uint64_t Bytes,
                                               uint64_t Alignment, int Kind) {
  void *Start = modeOf(Arena) ? allocateOwn(Arena, Bytes, Alignment, Kind) : NULL;
  if (Start)
    return Start;
  Start = kinase_arena_allocate(Arena, Bytes, Alignment);
  return Kind == KinaseShadows || Kind == KinaseOnlyAdjoints ? memset(Start, 0, Bytes) : Start;
}

/* Comes before a call to the program's allocator, and returns the block that takes its place. */
OUT_OF_LINE void *kinase_checkpoint_reuse(struct KinaseArena *Arena, uint64_t Bytes, int Clears) {
  if (!Arena->Budget)
    return NULL;
  Request *R = requestOf(Arena->Budget);
  Block *B = findEarlierLife(R);
  if (!B)
    return NULL;
  failIf(B->Bytes != Bytes, R->Running, OtherPath);
  welcome(R, B);
  return Clears ? memset(addressOf(B), 0, Bytes) : addressOf(B);
}

/* Comes after that call. `Release` is null unless the block is the request's own. */
OUT_OF_LINE void kinase_checkpoint_born(struct KinaseArena *Arena, void *Start, uint64_t Bytes,
                                        int Kind, KinaseRelease Release) {
  if (!Arena->Budget || !Start)
    return;
  Request *R = requestBehind(Arena);
  Block *B = addRecord(R, Start, R->Clock);
  B->Bytes = Bytes;
  B->Kind = Kind;
  B->Release = Release;
  B->Tape = R->Budget->Mode & KinaseUntaped ? NULL : Arena;
  welcome(R, B);
}

/* `Release` is null for a block of the arena's. A lasting one waits for the reverse sweep. */
ALWAYS_INLINE void kinase_checkpoint_release(struct KinaseArena *Arena, KinaseRelease Release,
                                             void *Start, uint64_t Second, uint64_t Third,
                                             int IsLasting) {
  if (Arena->Budget && Arena->Budget->Checkpoints && Start)
    die(requestBehind(Arena), Start, Release, Second, Third, IsLasting);
  else if (Release && IsLasting && Start)
    kinase_arena_defer(Arena, Release, Start, Second, Third);
  else if (Release && Start)
    Release(Start, Second, Third);
}

/* The allocator may round a block up by another amount in each replay. */
OUT_OF_LINE uint64_t kinase_checkpoint_size(struct KinaseArena *Arena, void *Start, uint64_t Told) {
  const Block *B =
      modeOf(Arena) ? findEntry(&requestBehind(Arena)->ByAddress, (uintptr_t)Start) : NULL;
  return B && B->BySerial.Key ? B->Bytes : Told;
}

static void forgetLocal(void *Start, uint64_t Bytes, uint64_t Logger) {
  Session *S = (Session *)Logger; /* NOLINT(performance-no-int-to-ptr) */
  for (int IsShadow = 0; IsShadow < 2; IsShadow++)
    track(S, Start, Bytes, IsShadow, Forget);
  forgetWords(S, Start, Bytes);
}

/* Memory of an untaped step, which the log may not tell from the state. */
OUT_OF_LINE void *kinase_checkpoint_local(struct KinaseArena *Arena, uint64_t Bytes,
                                          uint64_t Alignment) {
  void *Start = kinase_arena_allocate(Arena, Bytes, Alignment);
  Session *S = Arena->Budget->Logging;
  for (int IsShadow = 0; S && IsShadow < 2; IsShadow++)
    track(S, Start, Bytes, IsShadow, Birth);
  if (S)
    kinase_arena_defer(Arena, forgetLocal, Start, Bytes, (uintptr_t)S);
  return Start;
}

/* Notes for Handover.c. It gets those of a session at the end of the first run, and none about a
 * block that is born and dies there. */

static void handOver(Session *S) {
  struct KinaseArena *Root = S->Of->Budget->Root;
  FOR_EACH_ENTRY (Each, &S->Words) {
    const OldWord *Word = (OldWord *)Each;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    kinase_handover_word(Root, (char *)Each->Key, Word->Old, Word->Primal, Word->WasRead);
  }
  FOR_EACH_ENTRY (Each, &S->Of->ByAddress) {
    Block *B = (Block *)Each;
    if (B->Contents && !B->Death)
      kinase_handover_made(Root, addressOf(B), B->Bytes, B->Contents, B->HeirsRelease);
    B->Contents = NULL;
  }
}

/* The record of a shadow whose note has been held back, or is to be. */
static Block *heldBack(const struct KinaseArena *Arena, void *Shadow) {
  Block *B = findEntry(&requestBehind(Arena)->ByAddress, (uintptr_t)Shadow);
  return B && B->BySerial.Key > Arena->Budget->Logging->Snapshots[0]->Clock ? B : NULL;
}

OUT_OF_LINE void kinase_checkpoint_made(struct KinaseArena *Arena, void *Shadow, uint64_t Bytes,
                                        const struct KinaseContents *Contents,
                                        KinaseRelease Release) {
  Block *B = modeOf(Arena) == KinaseUntaped ? heldBack(Arena, Shadow) : NULL;
  if (!modeOf(Arena))
    kinase_handover_made(Arena, Shadow, Bytes, Contents, Release);
  if (!B)
    return;
  B->Contents = Contents;
  B->HeirsRelease = Release;
  Arena->Budget->Logging->HandOver = handOver;
}

OUT_OF_LINE void kinase_checkpoint_freed(struct KinaseArena *Arena, void *Shadow, uint64_t Bytes,
                                         int Size, const struct KinaseContents *Contents) {
  if (!modeOf(Arena) || (modeOf(Arena) == KinaseUntaped && !heldBack(Arena, Shadow)))
    kinase_handover_freed(modeOf(Arena) ? Arena->Budget->Root : Arena, Shadow, Bytes, Size,
                          Contents);
}

OUT_OF_LINE void kinase_checkpoint_overwrite(struct KinaseArena *Arena, char *Shadow,
                                             const char *Primal, uint64_t Bytes, int WasRead) {
  if (!modeOf(Arena))
    kinase_handover_overwrite(Arena, Shadow, Primal, Bytes, WasRead);
  Session *S = modeOf(Arena) == KinaseUntaped && Shadow ? Arena->Budget->Logging : NULL;
  for (int64_t At = -(int64_t)((uintptr_t)Shadow % sizeof(void *)); S && At < (int64_t)Bytes;
       At += sizeof(void *)) {
    if (findEntry(&S->Words, (uintptr_t)(Shadow + At)))
      continue;
    OldWord *Word = take(S, sizeof *Word);
    *Word = (OldWord){.Old = pointerAt(Shadow + At),
                      .Primal = Primal ? (uintptr_t)pointerAt(Primal + At) : 0,
                      .WasRead = WasRead};
    addEntry(&S->Words, &Word->ByAddress, (uintptr_t)(Shadow + At));
    S->HandOver = handOver;
  }
}

#endif
