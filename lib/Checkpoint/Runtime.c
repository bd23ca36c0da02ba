/* Runs a loop within the budget of its request.
 *
 * The loop is a *segment*, a function that runs some steps from a state. It is taped piece by piece
 * until its tape is too large, or is going to be. The remaining steps are a *session*:
 *
 * 1. Their *first run* keeps no tape. It logs what it accesses (Pages.h), records the results of
 *    calls with effects, and takes snapshots between *units*, runs of steps whose tape is short.
 * 2. The reverse sweep moves a *frontier* from the last unit to the first. It restores the newest
 *    snapshot, replays the units up to the one before the frontier with more snapshots on the way
 *    (Binomial.h), tapes that one, and reverses it. With a large state it takes several at once.
 * 3. The final contents of memory are put back.
 *
 * A unit is taped as the loop itself is, so one that turns out too large gets a session of its own,
 * and so does a loop inside a step. */
#define _GNU_SOURCE
#include "Binomial.h"
#include "Blocks.h"
#include "Limits.h"

enum {
  /* A shorter tape is not worth a session, nor a look at the system's limits. */
  ShortestTape = 1 << 18,
  AlwaysFits = 1 << 24,
  /* With no budget set, replaying is faster than touching more new pages than an arena keeps. */
  WorthReplaying = KinaseMostCachedBytes,
  WorthNesting = 1 << 30,
  UsualSnapshotBytes = 1 << 25,
};

static const uint64_t Unknown = UINT64_MAX;

/* Some steps that are taped in `Frame`, or a session. */
typedef struct Piece {
  struct Piece *Earlier;
  void *Frame;
  Session *Checkpointed;
} Piece;

static void dispose(struct KinaseCheckpoints *Head, struct KinaseArena *Root, int HasFailed);
static const void *record(struct KinaseBudget *Budget, const void *Start, uint64_t Bytes);

static void logWrite(struct KinaseBudget *Budget, const void *Start, uint64_t Bytes) {
  if (Budget->Logging)
    logSlowly(Budget->Logging, Start, Bytes, KinaseWrites);
}

OUT_OF_LINE static Request *requestOf(struct KinaseBudget *Budget) {
  if (!Budget->Checkpoints) {
    Request *New = allocateZeros(sizeof *New);
    *New = (Request){.Head = {dispose, record, logWrite}, .Budget = Budget};
    Budget->Checkpoints = &New->Head;
    Budget->Charge(Budget->Root, 0);
  }
  return (Request *)Budget->Checkpoints;
}

OUT_OF_LINE static void failIf(bool Condition, const Session *S, const char *Cause) {
  if (Condition)
    fprintf(stderr, "kinase: %s\n  in the checkpointed loop %s\n", Cause, S->Loop->Where);
  kinase_fail_if(Condition, "  cure: give the request a budget that holds its whole tape\n");
}

static const char OtherPath[] = "a replay has taken another path than the first run, as it may "
                                "under -ffast-math or with sums in a changing order";
static const char EffectThrew[] = "a call that can't be repeated has thrown an exception";

/* Markers. */

static Marker *mark(Session *S, uint64_t Unit) {
  Marker *New = take(S, sizeof *New + S->Loop->StateBytes);
  *New = (Marker){.Unit = Unit, .Clock = S->Of->Clock, .Cursor = S->Of->Cursor};
  memcpy(New->State, S->State, S->Loop->StateBytes);
  return New;
}

OUT_OF_LINE static void takeSnapshot(Session *S, uint64_t Unit) {
  Marker *New = mark(S, Unit);
  New->Number = ++S->Numbers;
  New->IsOfFirstRun = !S->End;
  New->Earlier = S->Top;
  if (S->Count == S->Room) {
    S->Room = 2 * S->Room + 1;
    S->Snapshots = (Marker **)expectMemory(realloc((void *)S->Snapshots, S->Room * sizeof(void *)));
  }
  S->Top = S->Snapshots[S->Count++] = New;
  raiseYoung(S, AdoptAndCopy);
  if (S->End)
    copyWhatChanges(S);
  S->Counts.Snapshots = larger(S->Counts.Snapshots, S->Count);
  S->Counts.Bytes = larger(S->Counts.Bytes, S->Spent);
}

static void popSnapshot(Session *S) {
  Marker *Old = S->Snapshots[--S->Count];
  S->Top = Old->Earlier;
  dissolveLog(S, Old, NULL);
  dropMarker(S, Old);
}

/* Drops every other snapshot but the newest, whose log is still growing. */
OUT_OF_LINE static void thin(Session *S) {
  Marker *Dropped = NULL;
  uint64_t Kept = 0;
  for (uint64_t Index = 0; Index < S->Count; Index++) {
    Marker *Each = S->Snapshots[Index], *Before = Kept ? S->Snapshots[Kept - 1] : NULL;
    bool Goes = Index % 2 && Each != S->Top;
    Each->Earlier = Goes ? Dropped : Before;
    if (Goes)
      dissolveLog(S, Dropped = Each, Before);
    else
      S->Snapshots[Kept++] = Each;
  }
  S->Count = Kept;
  noteEntries(S->Top);
  for (Marker *Each = NULL; (Each = Dropped);) {
    Dropped = Each->Earlier;
    dropMarker(S, Each);
  }
}

/* The schedule. */

/* How many snapshots fit, if they are like those so far. The other images take room too. */
static uint64_t capacityFor(const Session *S, uint64_t Units) {
  uint64_t Images = S->Pages.Count * sizeof(Copy), Each = S->Spent / S->Count + 1;
  uint64_t Fitting = leftOf(S->Allowance, Images) / Each, Wanted = Unknown;
  if (S->Loop->IsForced) {
    Wanted = (68 - __builtin_clzll(Units)) / 4;
  } else if (!S->Of->Budget->Limit) {
    /* No unit is replayed twice with the root of twice their number. */
    for (Wanted = UsualSnapshotBytes / Each + 1; Wanted * Wanted < 2 * Units;)
      Wanted += Wanted / 8 + 1;
  }
  return larger(smaller(Fitting, Wanted), fewestSnapshots(Units));
}

static uint64_t unitsIn(const Session *S, uint64_t Steps) { return (Steps - 1) / S->UnitSteps + 1; }

/* Whether the first run is to take a snapshot before this unit. With an unknown count they stand at
 * an equal `Gap`, and half of the room is left for the replays. */
static bool isSnapshotDue(Session *S, uint64_t Unit, uint64_t Most, uint64_t *Gap) {
  uint64_t Units = Most == Unknown ? Unit : unitsIn(S, Most), Since = Unit - S->Top->Unit;
  uint64_t Capacity = capacityFor(S, Units);
  if (S->Count > (Most == Unknown ? Capacity / 2 + 2 : Capacity + Capacity / 8 + 2)) {
    thin(S);
    *Gap *= 2;
  }
  if (Most == Unknown)
    return Since >= *Gap;
  return S->Count < Capacity && Unit + 1 < Units &&
         Since >= bestAdvance(Units - S->Top->Unit, Capacity - S->Count + 1);
}

/* Running. */

static void runUntaped(Session *S, uint64_t Unit, uint64_t Steps) {
  S->Stamp = Unit + 1;
  S->Loop->RunUntaped(&S->Scratch, S->State, Steps);
  kinase_arena_clear(&S->Scratch);
  expectRoom(S->Owner);
}

static void runFirst(Session *S, uint64_t Most) {
  takeSnapshot(S, 0);
  uint64_t Unit = 0;
  for (uint64_t Gap = 1;;) {
    runUntaped(S, Unit++, smaller(S->UnitSteps, Most - S->Steps));
    failIf(S->Of->IsInEffect, S, EffectThrew);
    failIf(S->Of->Budget->PendingReceives, S,
           "a step leaves a receive pending, and the first did not");
    S->Steps += S->State->Steps;
    if (S->State->Exit || S->Steps == Most)
      break;
    if (isSnapshotDue(S, Unit, Most, &Gap))
      takeSnapshot(S, Unit);
  }
  S->Capacity = capacityFor(S, Unit);
  raiseYoung(S, Adopt);
  S->End = S->Frontier = mark(S, Unit);
  for (int IsShadow = 0; IsShadow < 2; IsShadow++)
    for (Page *P = S->Lists[IsShadow]; P; P = P->NextOfKind)
      keepTracked(S, &P->Other, P);
  if (S->HandOver)
    S->HandOver(S);
  expectRoom(S->Owner);
}

/* What the loop's tape has taken so far, and could take. */
typedef struct {
  uint64_t Steps, Bytes, Room;
} Progress;

/* A unit's tape is to stay in a cache, and to outweigh the copying of a snapshot. It is made longer
 * if that leaves room for a snapshot before each, so that none is replayed. */
static uint64_t stepsOfUnit(uint64_t Most, uint64_t PerStep, uint64_t Room) {
  enum { NearBytes = 1 << 19, FarBytes = 1 << 21, MostBytes = 1 << 24, EnoughSteps = 32 };
  uint64_t Bytes = smaller(larger(NearBytes, EnoughSteps * PerStep), FarBytes);
  uint64_t Steps = larger(1, smaller(Bytes, Room / 24) / PerStep);
  uint64_t Unreplayed = Most == Unknown ? 0 : Most / (Room / 2 / PerStep + 1) + 1;
  return Unreplayed <= smaller(MostBytes, Room / 4) / PerStep ? larger(Steps, Unreplayed) : Steps;
}

OUT_OF_LINE static Session *checkpoint(struct KinaseArena *Arena, const struct KinaseLoop *Loop,
                                       struct KinaseOutcome *State, uint64_t Most, Progress Taped) {
  struct KinaseBudget *Budget = Arena->Budget;
  Request *R = requestOf(Budget);
  Session *S = allocateZeros(sizeof *S + Loop->StateBytes), *Outer = R->Running;
  S->Of = R;
  S->Loop = Loop;
  S->Owner = Arena;
  S->Earlier = R->Sessions;
  S->Around = Outer && Outer->Loop == Loop ? Outer : NULL;
  R->Sessions = R->Running = S;
  kinase_arena_open(&S->Scratch);
  kinase_arena_open(&S->Tape);
  S->Scratch.Budget = S->Tape.Budget = Budget;
  S->Scratch.Protected = S->Tape.Protected = Arena->Protected;
  memcpy(S->State, State, Loop->StateBytes);
  /* The table is never empty, which spares each logged access a test. */
  pageAt(S, 0, 0);

  uint64_t Room = leftOf(Taped.Room, Taped.Bytes), PerStep = Taped.Bytes / Taped.Steps + 1;
  S->UnitSteps = stepsOfUnit(Most, PerStep, Room);
  if (Loop->IsForced)
    S->UnitSteps = Most == Unknown ? 1 : larger(1, Most / 64);
  S->UnitBytes = S->UnitSteps * PerStep;
  Room = leftOf(Room, S->UnitBytes / 4 * 5);
  S->Allowance = Budget->Depth > 1 ? Room / 4 : Room / 4 * 3;

  int Mode = Budget->Mode;
  Budget->Mode |= KinaseUntaped;
  Budget->Logging = S;
  runFirst(S, Most);
  Budget->Logging = NULL;
  Budget->Mode = Mode;
  R->Running = Outer;
  memcpy(State, S->State, Loop->StateBytes);
  return S;
}

/* Brings `Room` up to date once that matters. */
static bool isTooLong(const struct KinaseBudget *Budget, Progress *Taped, uint64_t Most) {
  enum { FewSteps = 32, FewestSeen = 4 };
  double Whole = (double)Taped->Bytes * (Most == Unknown ? 2 : (double)Most / (double)Taped->Steps);
  if (Whole < (Budget->Limit ? ShortestTape : AlwaysFits))
    return false;
  if (Taped->Room == Unknown)
    Taped->Room = smaller(roomInSystem(), INT64_MAX) + Taped->Bytes;
  bool IsLong = Most == Unknown ? Taped->Steps >= FewestSeen : Most >= FewSteps;
  return Whole > (double)Taped->Room / 2 ||
         (!Budget->Limit && IsLong && Whole > (Budget->Depth > 1 ? WorthNesting : WorthReplaying));
}

/* A step that is not flat may take far more than those before it, so few are taken on trust. */
static uint64_t stepsOfNextPiece(const struct KinaseLoop *Loop, Progress Taped, uint64_t Most) {
  enum { FewSteps = 16, FlatBytes = 1 << 22 };
  uint64_t PerStep = Taped.Bytes / Taped.Steps + 1;
  uint64_t Wanted = Loop->IsFlat      ? FlatBytes / PerStep
                    : Most == Unknown ? smaller(Taped.Steps, FewSteps)
                                      : FewSteps;
  return larger(1, smaller(Wanted, Taped.Room / 16 / PerStep));
}

static uint64_t spentBy(const struct KinaseArena *Arena) {
  return Arena->Budget->Spent + sizeof Arena->Initial - (uint64_t)(Arena->End - Arena->Next);
}

static Piece *addPiece(struct KinaseArena *Arena, Piece Contents) {
  return memcpy(kinase_arena_allocate(Arena, sizeof Contents, sizeof(void *)), &Contents,
                sizeof Contents);
}

/* Runs the loop to its end, or for `Most` steps. `State->Steps` is then their number. */
OUT_OF_LINE void *kinase_checkpoint_run(struct KinaseArena *Arena, const struct KinaseLoop *Loop,
                                        struct KinaseOutcome *State, uint64_t Most) {
  enum { FirstFlatSteps = 256 };
  struct KinaseBudget *Budget = Arena->Budget;
  if (!Budget)
    return addPiece(Arena, (Piece){.Frame = Loop->RunTaped(Arena, State, Most)});
  const char *Outer = Budget->Where;
  Budget->Where = Loop->Where;
  Budget->Depth++;
  Piece *Last = NULL;
  Progress Taped = {.Room = roomIn(Budget)};
  uint64_t Start = spentBy(Arena), Steps = Loop->IsFlat && !Loop->IsForced ? FirstFlatSteps : 1;
  for (;; Steps = stepsOfNextPiece(Loop, Taped, Most)) {
    void *Frame = Loop->RunTaped(Arena, State, smaller(Steps, Most - Taped.Steps));
    Last = addPiece(Arena, (Piece){Last, Frame, NULL});
    expectRoom(Arena);
    Taped.Steps += State->Steps;
    Taped.Bytes = leftOf(spentBy(Arena), Start);
    if (State->Exit || Taped.Steps == Most)
      break;
    if (!Budget->PendingReceives && (Loop->IsForced || isTooLong(Budget, &Taped, Most))) {
      Session *S =
          checkpoint(Arena, Loop, State, Most == Unknown ? Most : Most - Taped.Steps, Taped);
      Last = addPiece(Arena, (Piece){Last, NULL, S});
      Taped.Steps += S->Steps;
      break;
    }
  }
  State->Steps = Taped.Steps;
  Budget->Depth--;
  Budget->Where = Outer;
  return Last;
}

/* Reversing. */

/* How many units to reverse at once. Each move of the frontier copies all that the loop accesses,
 * which only the first run has shown, and their tape is to outweigh that. */
static uint64_t strideOf(const Session *S) {
  if (S->Loop->IsForced)
    return 1 + S->Steps % 3;
  uint64_t Bytes = smaller(2 * S->Pages.Count * PageBytes, smaller(S->Allowance, WorthNesting) / 6);
  return larger(1, Bytes / S->UnitBytes);
}

/* Takes memory and the state to the start of the last stride before the frontier. */
static void replayUpToLastStride(Session *S, uint64_t Stride) {
  Request *R = S->Of;
  uint64_t Start = leftOf(S->Frontier->Unit, Stride);
  for (; S->Top->Unit > Start; popSnapshot(S)) {
    if (S->Top->IsOfFirstRun)
      undo(S->Top);
    /* The stride will write these pages again, so the snapshot below has to cover them. */
    if (S->Top->IsOfFirstRun && S->Top->Unit < S->Frontier->Unit)
      dissolveLog(S, S->Top, S->Top->Earlier);
  }
  undo(S->Top);
  memcpy(S->State, S->Top->State, S->Loop->StateBytes);
  R->Clock = S->Top->Clock;
  R->Cursor = S->Top->Cursor;
  for (uint64_t Unit = S->Top->Unit; Unit < Start;) {
    /* Later snapshots may be larger than those that the capacity was judged by. */
    uint64_t Fitting = leftOf(S->Allowance, S->Spent) / (S->Spent / S->Count + 1) + 1;
    uint64_t Free = S->Spent < S->Allowance ? smaller(Fitting, leftOf(S->Capacity, S->Count)) : 0;
    uint64_t Left = (Start - Unit - 1) / Stride + 2,
             Usable = larger(Free + 1, fewestSnapshots(Left));
    for (uint64_t Target = Start - (Left - 1 - bestAdvance(Left, Usable)) * Stride; Unit < Target;
         Unit++) {
      runUntaped(S, Unit, S->UnitSteps);
      failIf(S->State->Exit, S, OtherPath);
      S->Counts.Replayed += S->UnitSteps;
    }
    if (Unit < Start)
      takeSnapshot(S, Unit);
  }
  raiseYoung(S, Adopt);
  S->NextFrontier = mark(S, Start);
}

static void *tapeLastStride(Session *S) {
  const Marker *After = S->Frontier;
  uint64_t Steps =
      smaller(After->Unit * S->UnitSteps, S->Steps) - S->NextFrontier->Unit * S->UnitSteps;
  void *Last = kinase_checkpoint_run(&S->Tape, S->Loop, S->State, Steps);
  failIf(S->State->Steps != Steps || S->State->Exit != After->State->Exit ||
             S->Of->Clock != After->Clock || S->Of->Cursor != After->Cursor,
         S, OtherPath);
  if (S->State->Exit && S->State->Exception)
    S->Loop->DropException(S->State->Exception);
  return Last;
}

/* A loop logs no reads of what only its own steps write. So a session needs the shadows of those
 * around it too, which later steps have changed. */
static void exchangeShadows(Session *S) {
  bool Enters = !S->IsExchanged[1];
  if (Enters && S->Around)
    exchangeShadows(S->Around);
  exchange(S, 1);
  if (!Enters && S->Around)
    exchangeShadows(S->Around);
}

/* Frees all but the dead blocks, and puts the final values back unless their memory may be gone. */
OUT_OF_LINE static void closeSession(Session *S, bool Restores) {
  for (int IsShadow = 0; Restores && IsShadow < 2; IsShadow++)
    for (Page *P = S->IsExchanged[IsShadow] ? S->Lists[IsShadow] : NULL; P; P = P->NextOfKind)
      putBack(P, P->Other);
  S->Scratch.Budget = S->Tape.Budget = S->Of->Budget;
  kinase_arena_close(&S->Scratch);
  kinase_arena_close(&S->Tape);
  for (Marker *Each = S->Top; Each; Each = Each->Earlier)
    dissolveLog(S, Each, NULL);
  FOR_EACH_ENTRY (Each, &S->Pages) {
    giveBack(S, ((Page *)Each)->Other, sizeof(Copy));
    giveBack(S, Each, sizeof(Page));
  }
  FOR_EACH_ENTRY (Each, &S->Words)
    giveBack(S, Each, sizeof(OldWord));
  freeList(S->Pages.Array);
  freeList(S->Words.Array);
  S->Of->Sessions = S->Earlier;
}

void kinase_checkpoint_reverse(void *Last, const struct KinaseLoop *Loop, void *Adjoints);

OUT_OF_LINE static void reverseSession(Session *S, void *Adjoints) {
  Request *R = S->Of;
  struct KinaseBudget *Budget = R->Budget;
  Session *Outer = R->Running;
  const char *Where = Budget->Where;
  uint64_t Clock = R->Clock, Cursor = R->Cursor;
  Budget->Where = S->Loop->Where;
  Budget->Depth++;
  R->Running = S;
  exchange(S, 0);
  while (S->Frontier->Unit) {
    exchangeShadows(S);
    Budget->Mode = KinaseReplaying | KinaseUntaped;
    replayUpToLastStride(S, strideOf(S));
    Budget->Mode = KinaseReplaying;
    void *Last = tapeLastStride(S);
    Budget->Mode = 0;
    R->Clock = Clock;
    R->Cursor = Cursor;
    exchangeShadows(S);
    kinase_checkpoint_reverse(Last, S->Loop, Adjoints);
    kinase_arena_clear(&S->Tape);
    S->Tape.Protected = S->Owner->Protected;
    Marker *Passed = S->Frontier;
    S->Frontier = S->NextFrontier;
    S->NextFrontier = NULL;
    if (Passed != S->End)
      dropMarker(S, Passed);
  }
  Budget->Depth--;
  Budget->Where = Where;
  S->Counts.Steps = S->Steps;
  if (S->Loop->Report)
    S->Loop->Report(S->Loop->Where, &S->Counts);

  closeSession(S, true);
  R->Running = NULL;
  for (Block *B = S->End->Dead; B; B = B->Next)
    B->Tape = B->Tape || B->BySerial.Key <= S->Frontier->Clock ? B->Tape : S->Owner;
  while (S->Count)
    popSnapshot(S);
  dropMarker(S, S->Frontier);
  dropMarker(S, S->End);
  R->Running = Outer;
  free((void *)S->Snapshots);
  free(S);
}

OUT_OF_LINE void kinase_checkpoint_reverse(void *Last, const struct KinaseLoop *Loop,
                                           void *Adjoints) {
  for (const Piece *Each = Last; Each; Each = Each->Earlier)
    if (Each->Checkpointed)
      reverseSession(Each->Checkpointed, Adjoints);
    else
      Loop->Reverse(Each->Frame, Adjoints);
}

/* A session is left only if the request has not come to its reverse, or has failed in it. */
static void dispose(struct KinaseCheckpoints *Head, struct KinaseArena *Root, int HasFailed) {
  Request *R = (Request *)Head;
  R->Budget = Root ? R->Budget : NULL;
  for (Session *S = NULL; (S = R->Sessions); free(S)) {
    while (S->Young)
      unlinkYoung(S->Young);
    closeSession(S, Root != NULL);
    while (S->Count)
      free(S->Snapshots[--S->Count]);
    free(S->Frontier != S->End ? S->Frontier : NULL);
    free(S->NextFrontier);
    free(S->End);
    free((void *)S->Snapshots);
  }
  FOR_EACH_ENTRY (Each, &R->ByAddress) {
    Block *B = (Block *)Each;
    B->Release = B->Death || HasFailed ? B->Release : NULL;
    release(R, B, Root);
  }
  freeList(R->ByAddress.Array);
  freeList(R->BySerial.Array);
  free(R->Record);
  free(R);
}

#include "Hooks.h"
