/* How a thread adds to shadows that others may add to as well.
 *
 * A *phase* lies between two barriers. In each, the forward sweep notes for every *site*, an
 * access to shared memory, the range of the thread's addresses. Before the phase is reversed, the
 * thread compares its ranges with those of the others, and plans how a site adds to its shadow:
 *  - plainly, in the longest stretch that no other thread touches, or everywhere if the threads'
 *    chunks interleave without meeting;
 *  - in a private copy, if the range is mostly contested, small for its use, and only read;
 *  - else atomically.
 * That needs no proof about indices, aliasing or the schedule. */
#include "Members.h"

enum { LargestCopy = 1 << 23 };

ALWAYS_INLINE void kinase_team_note(struct Member *Self, int Site, int64_t Low, int64_t High,
                                    uint64_t Count, uint32_t FloatBytes) {
  struct KinaseRange *Range = &Self->Head.Ranges[Site];
  Range->Low = Low < Range->Low ? Low : Range->Low;
  Range->High = High > Range->High ? High : Range->High;
  Range->Count += Count;
  Range->FloatBytes = FloatBytes;
}

/* The same for the accesses of one chunk. Runs that are too short to pay are left out. */
OUT_OF_LINE void kinase_team_note_run(struct Member *Self, int Site, int64_t Low, int64_t High,
                                      uint64_t Count, uint32_t FloatBytes) {
  enum { FewRuns = 8, ShortRun = 8 };
  kinase_team_note(Self, Site, Low, High, Count, FloatBytes);
  struct KinaseRange *Range = &Self->Head.Ranges[Site];
  uint64_t Used = Range->RunCount;
  if (Range->InRuns + Count != Range->Count || Used > FewRuns + Range->Count / ShortRun)
    return;
  Range->InRuns += Count;
  struct KinaseRun *Last = Used ? &Range->Runs[Used - 1] : NULL;
  if (Last && Low <= Last->High && High >= Last->Low) {
    *Last = (struct KinaseRun){Low < Last->Low ? Low : Last->Low,
                               High > Last->High ? High : Last->High};
    return;
  }
  /* The array is full at each power of two. */
  if (!(Used & (Used - 1))) {
    void *Larger = kinase_arena_allocate(&Self->Head.Arena, (2 * Used + 1) * sizeof *Last, 1);
    Range->Runs = Used ? memcpy(Larger, Range->Runs, Used * sizeof *Last) : Larger;
  }
  Range->Runs[Range->RunCount++] = (struct KinaseRun){Low, High};
}

static int byStart(const void *Left, const void *Right) {
  const struct KinaseRun *A = Left, *B = Right;
  return (A->Low > B->Low) - (A->Low < B->Low);
}

static void sortRuns(const struct KinaseRange *Range) {
  for (uint64_t At = 1; At < Range->RunCount; At++)
    if (Range->Runs[At].Low < Range->Runs[At - 1].Low) {
      qsort(Range->Runs, Range->RunCount, sizeof *Range->Runs, byStart);
      return;
    }
}

/* Whether the ranges may have an address in common. */
static int meet(const struct KinaseRange *A, const struct KinaseRange *B) {
  if (A->High <= B->Low || A->Low >= B->High)
    return 0;
  if (A->InRuns != A->Count || B->InRuns != B->Count)
    return 1;
  for (uint64_t AtA = 0, AtB = 0; AtA < A->RunCount && AtB < B->RunCount;)
    if (A->Runs[AtA].High <= B->Runs[AtB].Low)
      AtA++;
    else if (B->Runs[AtB].High <= A->Runs[AtA].Low)
      AtB++;
    else
      return 1;
  return 0;
}

OUT_OF_LINE void kinase_team_record_phase(struct Member *Self) {
  struct Team *Team = Self->Team;
  const struct KinaseRange *Ranges = Self->Head.Ranges;
  if (!Team->Sites)
    return;
  int Used = 0;
  for (int Site = 0; Site < Team->Sites; Site++)
    Used += Ranges[Site].Low < Ranges[Site].High;
  struct Phase *Phase =
      kinase_arena_allocate(&Self->Head.Arena, sizeof *Phase + Used * sizeof *Ranges, 1);
  *Phase = (struct Phase){Team->Phases[Self->Index], 0};
  for (int Site = 0; Site < Team->Sites; Site++)
    if (Ranges[Site].Low < Ranges[Site].High) {
      sortRuns(&Ranges[Site]);
      Phase->Ranges[Phase->Count++] = Ranges[Site];
    }
  Team->Phases[Self->Index] = Phase;
  clearRanges(Self);
}

/* A plan whose `To` is null stands for a private copy that has no memory yet. */
static struct KinasePlan plan(const struct Member *Self, const struct KinaseRange *Own) {
  int64_t Low = Own->Low, High = Own->High;
  int OnlyRead = 1;
  for (int Index = 0; Index < Self->Team->Size && !Self->Team->TakesTurns; Index++) {
    const struct Phase *Phase = Self->Phases[Index];
    for (const struct KinaseRange *R = Phase->Ranges; R < Phase->Ranges + Phase->Count; R++) {
      OnlyRead &= R->FloatBytes || R->High <= Own->Low || R->Low >= Own->High;
      if (Index == Self->Index || R->High <= Low || R->Low >= High || !meet(Own, R))
        continue;
      if (R->Low - Low > High - R->High)
        High = R->Low;
      else
        Low = R->High;
    }
  }
  uint64_t Bytes = Own->High - Own->Low;
  /* A float that starts in the stretch has to end there. */
  uint64_t Length = High - Low >= Own->FloatBytes ? High - Low - Own->FloatBytes + 1 : 0;
  /* Each element of a copy costs one atomic addition in the end. */
  if (OnlyRead && 2 * Length < Bytes - Own->FloatBytes + 1 && Bytes <= LargestCopy &&
      2 * Bytes <= Own->Count * Own->FloatBytes)
    return (struct KinasePlan){Own->Low, Bytes, NULL};
  return (struct KinasePlan){Low, Length, (char *)Low}; // NOLINT(performance-no-int-to-ptr)
}

static uint64_t wholeLines(uint64_t Bytes) { return Bytes + (-Bytes & (CacheLine - 1)); }

static void planPhase(struct Member *Self) {
  const struct Phase *Own = Self->Phases[Self->Index];
  struct KinasePlan *Plans = Self->Head.Plans;
  memset(Plans, 0, Self->Team->Sites * sizeof *Plans);
  uint64_t Copied = 0;
  for (const struct KinaseRange *R = Own->Ranges; R < Own->Ranges + Own->Count; R++) {
    if (R->FloatBytes)
      Plans[R->Site] = plan(Self, R);
    Copied += Plans[R->Site].To ? 0 : wholeLines(Plans[R->Site].Length);
  }
  if (!Copied)
    return;
  char *Next = memset(reserve(Self, &Self->ForCopies, Copied), 0, Copied);
  for (struct KinasePlan *Plan = Plans; Plan < Plans + Self->Team->Sites; Plan++)
    if (!Plan->To) {
      Plan->To = Next;
      Next += wholeLines(Plan->Length);
    }
}

OUT_OF_LINE void kinase_team_start_phase(struct Member *Self) {
  if (Self->Team->Sites)
    planPhase(Self);
  if (Self->Team->TakesTurns)
    lock(&Self->Team->Turn);
}

#define HAND_IN(Float, Plan)                                                                       \
  for (uint64_t At = 0; At < (Plan)->Length; At += sizeof(Float))                                  \
    if (*(Float *)((Plan)->To + At) != 0)                                                          \
  __atomic_fetch_add((Float *)((Plan)->Start + At), *(Float *)((Plan)->To + At), __ATOMIC_RELAXED)

/* NOLINTBEGIN(performance-no-int-to-ptr) */
static void handInCopies(const struct Member *Self) {
  const struct Phase *Own = Self->Phases[Self->Index];
  for (const struct KinaseRange *R = Own->Ranges; R < Own->Ranges + Own->Count; R++) {
    const struct KinasePlan *Plan = &Self->Head.Plans[R->Site];
    if (Plan->To == (char *)Plan->Start)
      continue;
    if (R->FloatBytes == sizeof(double)) {
      HAND_IN(double, Plan);
    } else {
      HAND_IN(float, Plan);
    }
  }
}
/* NOLINTEND(performance-no-int-to-ptr) */

OUT_OF_LINE void kinase_team_finish_phase(struct Member *Self) {
  if (Self->Team->TakesTurns)
    unlock(&Self->Team->Turn);
  if (!Self->Team->Sites)
    return;
  handInCopies(Self);
  for (int Index = 0; Index < Self->Team->Size; Index++)
    Self->Phases[Index] = Self->Phases[Index]->Earlier;
}
