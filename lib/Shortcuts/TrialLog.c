/* The run-time support of trials that write memory: a log of the places that the two sides change.
 * A trial leaves the places as they were, and may return a *patch*, which gives them what the short
 * side would have written. See Trial.h.
 *
 * The blocks that the sides allocate and keep are paired off in order, and compared too. When the
 * general side really runs, its blocks lie elsewhere. A patch finds each by an *anchor*: a place or
 * an outcome that points into it.
 *
 * A program may have hundreds of trials, so the larger functions stay out of line. */
#include "TrialLog.h"
#include "../Target/RuntimeHelpers.h"

#include <float.h>

enum { WidestBytes = 16, FewestEntries = 8, MostEntries = 1 << 22, BlockAlignment = 64 };

/* More kinds of entry. The last two say where the places of the entries after them have gone. */
enum { Pointer = KinaseTrialBookkeeping + 1, AnchorPlace, AnchorOutcome };

struct Entry {
  char *Place;
  /* For an outcome, `Bytes` is its number. */
  uint32_t Bytes, Kind;
  /* The size of the terms that the value was computed from. */
  double Magnitude;
  char Old[WidestBytes], General[WidestBytes], Short[WidestBytes];
};

struct Range {
  struct Range *Next;
  char *Start;
  uint64_t Bytes;
};
_Static_assert(sizeof(struct Range) == KinaseTrialNoteWords * sizeof(void *), "a trial's local");

struct Block {
  struct Range Whole;
  /* Of the floats that were stored in it. */
  uint64_t FloatBytes;
  double Magnitude;
  /* `Old` has the pointer that the trial saw. */
  struct Entry Anchor;
};

struct Log {
  /* The frames of the sides lie below this. */
  const char *StackTop;
  /* Those of the general side come first. There is room for one more, which ends a patch. */
  struct Entry *Entries;
  uint64_t Count, Capacity, GeneralCount;
  /* The blocks of the side that ran last, and those of the general side once it is over. */
  struct Range *Blocks, *GeneralBlocks;
  /* Memory whose contents do not count. */
  struct Range *Scratch;
};
_Static_assert(sizeof(struct Log) == KinaseTrialLogWords * sizeof(void *), "a trial's local");

/* The end counts as inside. */
static int pointsInto(const struct Range *R, const char *Address) {
  return (uintptr_t)Address - (uintptr_t)R->Start <= R->Bytes;
}

static struct Range *findRange(struct Range *R, const char *Place) {
  while (R && !(pointsInto(R, Place) && Place != R->Start + R->Bytes))
    R = R->Next;
  return R;
}

static struct Entry *append(struct Log *L) {
  if (L->Count + 1 >= L->Capacity) {
    uint64_t Capacity = L->Capacity ? 2 * L->Capacity : FewestEntries;
    struct Entry *New = Capacity <= MostEntries ? malloc(Capacity * sizeof *New) : NULL;
    if (!New)
      return NULL;
    if (L->Entries)
      memcpy(New, L->Entries, L->Count * sizeof *New);
    free(L->Entries);
    L->Entries = New;
    L->Capacity = Capacity;
  }
  return &L->Entries[L->Count++];
}

static void undo(const struct Log *L, uint64_t First, uint64_t End) {
  while (End-- > First)
    memcpy(L->Entries[End].Place, L->Entries[End].Old, L->Entries[End].Bytes);
}

#define DEFINE_IS_CLOSE(Name, Real, Digits)                                                        \
  static int Name(const struct Entry *E) {                                                         \
    Real General = 0, Short = 0;                                                                   \
    memcpy(&General, E->Place, E->Bytes);                                                          \
    memcpy(&Short, E->Short, E->Bytes);                                                            \
    Real Size = (Short < 0 ? -Short : Short) + (Real)E->Magnitude;                                 \
    Real Gap = General < Short ? Short - General : General - Short;                                \
    return Gap * (Real)(UINT64_C(1) << KINASE_TRIAL_EQUAL_BITS(Digits)) < Size || Gap == 0;        \
  }
DEFINE_IS_CLOSE(isCloseFloat, float, FLT_MANT_DIG)
DEFINE_IS_CLOSE(isCloseDouble, double, DBL_MANT_DIG)
DEFINE_IS_CLOSE(isCloseLongDouble, long double, 64)

/* Bytes of no known type may hold zeros of either sign. */
static int isSameButForSigns(const struct Entry *E) {
  uint32_t General[WidestBytes / 4] = {0}, Short[WidestBytes / 4] = {0};
  memcpy(General, E->Place, E->Bytes);
  memcpy(Short, E->Short, E->Bytes);
  for (int Index = 0; Index < WidestBytes / 4; Index++)
    if (General[Index] != Short[Index] && (General[Index] | Short[Index]) << 1 != 0)
      return 0;
  return 1;
}

/* Whether the place, as the general side left it, agrees with the short side. */
static int agrees(const struct Entry *E) {
  if (E->Kind == KinaseTrialBookkeeping || memcmp(E->Place, E->Short, E->Bytes) == 0)
    return 1;
  if (E->Kind != KinaseTrialFloats)
    return E->Kind == KinaseTrialBytes && isSameButForSigns(E);
  return E->Bytes == sizeof(float)    ? isCloseFloat(E)
         : E->Bytes == sizeof(double) ? isCloseDouble(E)
                                      : isCloseLongDouble(E);
}

/* If a word of the short side's points into one of its blocks, makes it point into the general
 * side's, and returns that. */
static struct Block *translate(const struct Log *L, char *Word) {
  char *Address = pointerAt(Word);
  for (struct Range *Short = L->Blocks, *General = L->GeneralBlocks; Short && General;
       Short = Short->Next, General = General->Next)
    if (pointsInto(Short, Address)) {
      Address = General->Start + (Address - Short->Start);
      memcpy(Word, (const void *)&Address, sizeof Address);
      return (struct Block *)General;
    }
  return NULL;
}

static void anchor(struct Block *B, struct Entry Anchor, const char *Word) {
  B->Anchor = Anchor;
  memcpy(B->Anchor.Old, Word, sizeof(void *));
}

/* A place may have several entries, and the one that knows most of it decides: the last of the
 * general side's, unless that has no type. */
static int comparePlaces(const struct Log *L) {
  for (int Untyped = 0; Untyped < 2; Untyped++)
    for (uint64_t Step = 0; Step < L->Count; Step++) {
      struct Entry *E = &L->Entries[Step < L->GeneralCount ? L->GeneralCount - 1 - Step : Step];
      if ((E->Kind == KinaseTrialBytes) != Untyped || findRange(L->Scratch, E->Place))
        continue;
      struct Block *Target = E->Bytes == sizeof(void *) ? translate(L, E->Short) : NULL;
      if (Target) {
        E->Kind = Pointer;
        anchor(Target, (struct Entry){.Place = E->Place, .Kind = AnchorPlace}, E->Short);
      }
      if (!agrees(E))
        return 0;
      memcpy(E->Place, E->Short, E->Bytes);
    }
  return 1;
}

static int appendCopy(struct Log *L, const struct Entry *E) {
  struct Entry *New = append(L);
  if (New)
    *New = *E;
  return New != NULL;
}

/* Adds entries for where the two differ. */
static int compareBlocks(struct Log *L, const struct Block *General, const struct Block *Short) {
  uint64_t Bytes = General->Whole.Bytes, Before = L->Count;
  uint64_t Floats = General->FloatBytes ? General->FloatBytes : Short->FloatBytes;
  if (Bytes != Short->Whole.Bytes)
    return 0;
  for (uint64_t At = 0; At + sizeof(void *) <= Bytes; At += sizeof(void *))
    translate(L, Short->Whole.Start + At);
  for (uint64_t At = 0, Each = Floats ? Floats : sizeof(void *); At < Bytes; At += Each) {
    int IsFloat = Floats && Each <= Bytes - At;
    struct Entry E = {.Place = General->Whole.Start + At,
                      .Bytes = Each <= Bytes - At ? Each : Bytes - At,
                      .Kind = IsFloat ? KinaseTrialFloats : KinaseTrialBytes,
                      .Magnitude = General->Magnitude};
    memcpy(E.Short, Short->Whole.Start + At, E.Bytes);
    if (memcmp(E.Place, E.Short, E.Bytes) == 0)
      continue;
    if (!agrees(&E) || !General->Anchor.Place ||
        (L->Count == Before && !appendCopy(L, &General->Anchor)) || !appendCopy(L, &E))
      return 0;
  }
  return 1;
}

void kinase_trial_open(struct Log *L, const char *StackTop) {
  *L = (struct Log){.StackTop = StackTop};
}

/* `Note` lasts as long as the log. */
void kinase_trial_ignore(struct Log *L, struct Range *Note, char *Start, uint64_t Bytes) {
  *Note = (struct Range){L->Scratch, Start, Bytes};
  L->Scratch = Note;
}

/* Comes before a write of elements of `Each` bytes. It returns 0 if the write must not be made. */
OUT_OF_LINE int kinase_trial_save(struct Log *L, char *Start, uint64_t Bytes, uint64_t Each,
                                  int Kind, double Magnitude) {
  if (Start < L->StackTop && Start >= (char *)__builtin_frame_address(0))
    return 1;
  struct Block *Own = (struct Block *)findRange(L->Blocks, Start);
  if (Own && Kind == KinaseTrialFloats) {
    Own->FloatBytes = Each > sizeof(double) ? 0 : Each;
    Own->Magnitude = Own->Magnitude < Magnitude ? Magnitude : Own->Magnitude;
  }
  for (uint64_t Done = 0; !Own && Done < Bytes; Done += Each) {
    struct Entry *E = append(L);
    if (!E)
      return 0;
    E->Place = Start + Done;
    E->Bytes = Each < Bytes - Done ? Each : Bytes - Done;
    E->Kind = Kind;
    E->Magnitude = Magnitude;
    memcpy(E->Old, E->Place, E->Bytes);
  }
  return 1;
}

/* A block that lasts as long as the log, or null. Unless it is to be cleared, it holds NaNs. */
void *kinase_trial_allocate(struct Log *L, uint64_t Bytes, uint64_t Alignment, int Clears) {
  Alignment = Alignment < BlockAlignment ? BlockAlignment : Alignment;
  struct Block *B = Bytes < INT64_MAX ? malloc(sizeof *B + Alignment + Bytes) : NULL;
  if (!B)
    return NULL;
  char *Room = (char *)(B + 1);
  *B = (struct Block){.Whole = {L->Blocks, Room + -(uintptr_t)Room % Alignment, Bytes}};
  L->Blocks = &B->Whole;
  return memset(B->Whole.Start, Clears ? 0 : UINT8_MAX, Bytes);
}

/* It returns 0 if the block is the program's. */
int kinase_trial_release(struct Log *L, const char *Start) {
  struct Range **Link = LINK_TO(L->Blocks, Start, Start);
  if (!*Link)
    return !Start;
  struct Range *Own = *Link;
  *Link = Own->Next;
  free(Own);
  return 1;
}

/* Comes between the general side and the short one. */
OUT_OF_LINE void kinase_trial_turn(struct Log *L) {
  L->GeneralCount = L->Count;
  L->GeneralBlocks = L->Blocks;
  L->Blocks = NULL;
  for (uint64_t Index = 0; Index < L->Count; Index++)
    memcpy(L->Entries[Index].General, L->Entries[Index].Place, L->Entries[Index].Bytes);
  undo(L, 0, L->Count);
}

/* Comes after the short side, and says whether the two give the same pointer for an outcome. */
int kinase_trial_match(const struct Log *L, uint32_t Outcome, char *General, char *Short) {
  struct Block *Target = translate(L, (char *)&Short);
  if (Target)
    anchor(Target, (struct Entry){.Place = Short, .Bytes = Outcome, .Kind = AnchorOutcome},
           (char *)&Short);
  return General == Short;
}

/* Comes after that, and says whether the two have left the same in memory. */
OUT_OF_LINE int kinase_trial_compare(struct Log *L) {
  for (uint64_t Index = 0; Index < L->Count; Index++)
    memcpy(L->Entries[Index].Short, L->Entries[Index].Place, L->Entries[Index].Bytes);
  undo(L, L->GeneralCount, L->Count);
  for (uint64_t Index = 0; Index < L->GeneralCount; Index++)
    memcpy(L->Entries[Index].Place, L->Entries[Index].General, L->Entries[Index].Bytes);
  int Agree = comparePlaces(L);
  undo(L, L->GeneralCount, L->Count);
  undo(L, 0, L->GeneralCount);

  const struct Range *General = L->GeneralBlocks, *Short = L->Blocks;
  for (; Agree && General && Short; General = General->Next, Short = Short->Next)
    Agree = compareBlocks(L, (const struct Block *)General, (const struct Block *)Short);
  return Agree && !General && !Short;
}

/* Returns the patch if one is wanted and there is anything to patch. */
OUT_OF_LINE struct Entry *kinase_trial_close(struct Log *L, int IsWanted) {
  freeList(L->Blocks);
  freeList(L->GeneralBlocks);
  if (!L->Entries)
    return NULL;
  uint64_t Kept = 0;
  for (const struct Entry *E = L->Entries; IsWanted && E < L->Entries + L->Count; E++)
    if (E->Kind != Pointer && !findRange(L->Scratch, E->Place))
      L->Entries[Kept++] = *E;
  L->Entries[Kept].Place = NULL;
  if (Kept)
    return L->Entries;
  free(L->Entries);
  return NULL;
}

/* Comes after the general side has really run, for each outcome that is a pointer. */
void kinase_trial_locate(uintptr_t Patch, uint32_t Outcome, char *Value) {
  for (struct Entry *E = (struct Entry *)Patch; E->Place; E++)
    if (E->Kind == AnchorOutcome && E->Bytes == Outcome)
      memcpy(E->Short, (const void *)&Value, sizeof Value);
}

/* Comes last. The analyses would look for derivatives behind a pointer, so a patch is an integer.
 */
OUT_OF_LINE void kinase_trial_patch(uintptr_t Patch) {
  struct Entry *Entries = (struct Entry *)Patch;
  const struct Entry *Anchor = NULL;
  for (const struct Entry *E = Entries; E->Place; E++) {
    if (E->Kind == AnchorPlace || E->Kind == AnchorOutcome) {
      Anchor = E;
      continue;
    }
    char *Place = E->Place;
    if (Anchor)
      Place = pointerAt(Anchor->Kind == AnchorPlace ? Anchor->Place : Anchor->Short) +
              (Place - pointerAt(Anchor->Old));
    memcpy(Place, E->Short, E->Bytes);
  }
  free(Entries);
}
