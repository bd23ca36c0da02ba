/* Hands seeds and gradients over when a function replaces a block of its caller's.
 *
 * `*y = f(*x)` frees the block of `y` and points `y` at a new one. The caller's seeds are in the
 * shadow of the old block, and the reverse sweep looks for them in that of the new one.
 *
 * 1. The forward sweep notes the shadows that it makes and frees, and the words that lead to them
 *    before it overwrites those. It releases no shadow before the request ends.
 * 2. At the turn between the sweeps, a word that led to a freed shadow and now leads to a new one
 *    pairs the two. The seeds move over by position, and pair the blocks that these two point to.
 *    So it is if the old block is not freed but moved, as into a history. Its shadow is then
 * vacant, and takes over the seeds of the place that it has come to.
 * 3. The reverse sweep leaves the gradient by the old contents in the old shadow. If the shape is
 *    as it was, that shadow takes the place of the new one. Otherwise the gradient moves over.
 * 4. A seed or a gradient that is left in a freed shadow stops the program. */
#include "Handover.h"
#include "AddressNotes.h"

enum {
  WordBytes = 8,
  /* `malloc` may give this much more than it is asked for, with any contents. */
  MostSlack = 16,
  WidestAlignment = 64,
  /* A length is looked for this close to the pointer that it belongs to. */
  Nearby = 32
};

typedef struct {
  Note At;
  /* What the shadow and the primal held, and whether the function had read that. */
  char *Old;
  uint64_t Primal;
  int WasRead;
} Overwritten;

typedef struct {
  Note At;
  /* For a block from `malloc` or a plain `operator new`. */
  KinaseRelease Release;
  const struct KinaseContents *Contents;
  int IsFreed, IsPaired, IsVacated;
  /* Of a vacated one, the bytes that `malloc` seems to have added to what it was asked for. */
  uint64_t Slack;
  /* The shadow that it replaces, if that is to take its place in the end. */
  struct Freed *Kept;
} Made;

typedef struct Freed {
  Note At;
  const struct KinaseContents *Contents;
  enum KinaseSize Size;
  int IsCallers, IsReplaced, WasEmpty;
  /* The bytes that are in use, if the words that lead here show that they are not all. */
  uint64_t Used;
  /* The block that replaces it, and where their data starts in each. */
  Made *Heir;
  char *Data, *HeirsData;
  struct Freed *NextPaired;
} Freed;

/* A word as the caller left it, and the one that stands for it now. They differ inside a block
 * that has been replaced. */
typedef struct {
  char *Was, *Is;
  const Freed *Within;
} Link;

/* An address that words lead to at the turn. */
typedef struct {
  Note At;
  uint64_t WordCount;
  /* For a block of the caller's: the word that it has come to, and itself as an heir. */
  Link Newcomer;
  Made Vacated;
} Reached;

typedef struct {
  struct KinaseHandover Head;
  Notes Words, Made, Freed;
  /* From the turn on: where the words lead by then, and the shadows that have lost their
   * place without being freed. */
  Notes Reached, Orphans;
  /* The shadows that have heirs. Each comes before the one whose heir it is. */
  Freed *FirstPaired, *LastPaired;
  int IsSorted;
} Journal;

static void expectNothingLeft(struct KinaseArena *Arena);

static Journal *journalOf(struct KinaseArena *Arena) {
  if (!Arena->Handover) {
    Journal *New = kinase_arena_allocate(Arena, sizeof *New, WordBytes);
    *New = (Journal){.Head = {expectNothingLeft}};
    Arena->Handover = &New->Head;
  }
  return (Journal *)Arena->Handover;
}

static uint64_t bytesFrom(const Note *Block, const char *Inside) {
  return Block->Bytes - distance(Block->Start, Inside);
}

/* Stale addresses and small integers look like subnormal doubles, which no seed is. */
static int holdsDerivative(const char *Float, uint64_t Width) {
  uint64_t Bits = 0;
  memcpy(&Bits, Float, smaller(Width, WordBytes));
  return Width == WordBytes  ? Bits << 1 >> 53 != 0
         : Width > WordBytes ? Bits != 0
                             : Bits << (65 - 8 * Width) != 0;
}

#define ADD(Type, To, From)                                                                        \
  do {                                                                                             \
    Type Sum = 0, Term = 0;                                                                        \
    memcpy(&Sum, To, sizeof Sum);                                                                  \
    memcpy(&Term, From, sizeof Term);                                                              \
    Sum += Term;                                                                                   \
    memcpy(To, &Sum, sizeof Sum);                                                                  \
  } while (0)

static void addFloat(char *To, const char *From, const struct KinaseFloats *Run, const Freed *Old) {
  if (!holdsDerivative(To, Run->Width))
    memcpy(To, From, Run->Width);
  else if (Run->IsTyped && Run->Width == sizeof(float))
    ADD(float, To, From);
  else if (Run->IsTyped && Run->Width == sizeof(double))
    ADD(double, To, From);
  else
    kinase_fail_if(1, Old->Contents->Message);
}

enum Action { Find, Drop, Move };

/* Says if any float between two offsets of a freed shadow has a derivative, and drops it or moves
 * it to the heir. */
static int visitFloats(const Freed *Old, uint64_t From, uint64_t To, enum Action Action) {
  int Found = 0;
  for (uint64_t Index = 0; Index < Old->Contents->RunCount; Index++) {
    const struct KinaseFloats *Run = &Old->Contents->Runs[Index];
    for (uint64_t Place = 0, Start = Run->Offset; Place < Run->Count && Start < To;
         Place++, Start += Run->Stride)
      for (uint64_t At = Start; At - Start < Run->Size && At + Run->Width <= To; At += Run->Width) {
        char *Float = Old->At.Start + At;
        if (At < From || !holdsDerivative(Float, Run->Width))
          continue;
        Found = 1;
        if (Action == Move)
          addFloat(Old->HeirsData + (Float - Old->Data), Float, Run, Old);
        if (Action != Find)
          memset(Float, 0, Run->Width);
      }
  }
  return Found;
}

/* The offset from which the bytes of a freed shadow may never have been given to the caller. An
 * aligned array inside a block leaves as much unused as it is aligned to. */
static uint64_t startOfSlack(const Freed *Old) {
  uint64_t Slack = MostSlack + (Old->Data > Old->At.Start ? WidestAlignment : 0);
  return Old->Used                      ? Old->Used
         : Old->Size != KinaseAskMalloc ? Old->At.Bytes
                                        : Old->At.Bytes - smaller(Old->At.Bytes, Slack);
}

/* Sorts the notes, and finds which freed blocks were the caller's and how large they are. */
static void classify(struct KinaseArena *Arena) {
  Journal *J = journalOf(Arena);
  if (J->IsSorted)
    return;
  J->IsSorted = 1;
  sortNotes(Arena, &J->Words);
  sortNotes(Arena, &J->Made);
  sortNotes(Arena, &J->Freed);
  for (uint64_t Index = 0; Index < J->Freed.Count; Index++) {
    Freed *Old = (Freed *)J->Freed.Sorted[Index];
    Made *Own = findNote(&J->Made, Old->At.Start);
    if (Own)
      Own->IsFreed = 1;
    Old->IsCallers = !Own && !*LINK_TO(Arena->Protected, Block, Old->At.Start);
    kinase_fail_if(Old->IsCallers && Old->Size == KinaseUnknown && Old->Contents->RunCount,
                   Old->Contents->Message);
    if (Old->IsCallers && Old->Size == KinaseAskMalloc)
      Old->At.Bytes = kinase_block_size(Old->At.Start);
  }
}

static Link beside(Link L, int64_t Bytes) { return (Link){L.Was + Bytes, L.Is + Bytes, L.Within}; }

/* Whether the word is known to exist. Its old contents are zeros otherwise. */
static int recall(const Journal *J, Link L, Overwritten *Word) {
  const Overwritten *Noted = findNote(&J->Words, L.Was);
  *Word = (Overwritten){0};
  if (L.Within && (distance(L.Within->Data, L.Was) >= bytesFrom(&L.Within->At, L.Within->Data) ||
                   distance(L.Within->HeirsData, L.Is) + WordBytes >
                       bytesFrom(&L.Within->Heir->At, L.Within->HeirsData)))
    return 0;
  if (Noted)
    *Word = *Noted;
  else if (L.Within)
    Word->Old = pointerAt(L.Was);
  return Noted || L.Within;
}

/* Whether three words were a vector's: its start, the end of its elements, and that of its room. */
static int recallVector(const Journal *J, Link L, uint64_t *Used, uint64_t *Room) {
  Overwritten Start, End, Limit;
  if (!recall(J, L, &Start) || !recall(J, beside(L, WordBytes), &End) ||
      !recall(J, beside(L, 2 * (int64_t)WordBytes), &Limit))
    return 0;
  *Used = distance(Start.Old, End.Old);
  *Room = distance(Start.Old, Limit.Old);
  return Start.Old && *Used <= *Room && (int64_t)*Room > 0;
}

/* Whether a number near the pointer has grown to what may be the length of the new block. */
static int hasLengthGrown(const Journal *J, Link L, const Freed *Old) {
  uint64_t Bytes = bytesFrom(&Old->Heir->At, Old->HeirsData) - Old->Heir->Slack;
  for (int64_t Offset = -Nearby; Offset <= Nearby; Offset += WordBytes) {
    Overwritten Word;
    if (Offset == 0 || !recall(J, beside(L, Offset), &Word))
      continue;
    uint64_t Was = Word.Primal ? Word.Primal : (uintptr_t)Word.Old;
    uint64_t Is = (uintptr_t)pointerAt(L.Is + Offset);
    for (int Half = 0; Half < 64; Half += 32) {
      uint32_t Before = (uint32_t)(Was >> Half), After = (uint32_t)(Is >> Half);
      if (Before && After > Before && After <= Bytes / sizeof(float) &&
          (Bytes % (After * sizeof(float)) == 0 || Old->HeirsData != Old->Heir->At.Start))
        return 1;
    }
  }
  return 0;
}

/* The offset in a freed shadow at which its heir ends, or it does itself. */
static uint64_t endOfOverlap(const Freed *Old) {
  return smaller(Old->At.Bytes,
                 distance(Old->At.Start, Old->Data) + bytesFrom(&Old->Heir->At, Old->HeirsData));
}

static void follow(struct KinaseArena *Arena, Link L);

static void inherit(struct KinaseArena *Arena, Link L, Freed *Old, Made *Heir) {
  Journal *J = journalOf(Arena);
  *(J->LastPaired ? &J->LastPaired->NextPaired : &J->FirstPaired) = Old;
  J->LastPaired = Old;
  Heir->IsPaired = 1;
  Old->Heir = Heir;
  Old->HeirsData = pointerAt(L.Is);
  uint64_t First = distance(Old->At.Start, Old->Data), End = endOfOverlap(Old);
  int HasGrown =
      bytesFrom(&Heir->At, Old->HeirsData) > bytesFrom(&Old->At, Old->Data) + WidestAlignment ||
      (Old->Data == Old->At.Start && Heir->At.Bytes - Heir->Slack > Old->At.Bytes) ||
      hasLengthGrown(J, L, Old);
  int IsSameVector = Old->Used && Heir->At.Bytes == Old->At.Bytes &&
                     distance(Old->HeirsData, pointerAt(L.Is + WordBytes)) == Old->Used;
  if (Old->Used && !IsSameVector)
    End = smaller(End, Old->Used);
  else if (!Old->Used && HasGrown)
    kinase_fail_if(visitFloats(Old, startOfSlack(Old), End, Find), Old->Contents->Message);
  visitFloats(Old, First, End, Move);
  visitFloats(Old, First, Old->At.Bytes, Drop);
  for (uint64_t At = First; Old->Contents->HasPointers && At + WordBytes <= End; At += WordBytes)
    follow(Arena, (Link){Old->At.Start + At, Old->HeirsData + (At - First), Old});
}

/* The start of the block of an array that was aligned by hand, which is kept just before it. */
static char *blockBefore(const char *Data) {
  char *Start = pointerAt(Data - WordBytes);
  return distance(Start, Data) <= WidestAlignment ? Start : NULL;
}

/* Whether a block is a new head of a list or a tree, and does not just point into itself. */
static int isNewHead(const Journal *J, const Made *Heir, const char *OldHead) {
  for (uint64_t At = 0; Heir->Contents->IsLinked && At + WordBytes <= Heir->At.Bytes;
       At += WordBytes) {
    const char *Target = pointerAt(Heir->At.Start + At);
    const Made *Next = findNote(&J->Made, Target);
    if (Target == OldHead || (Next && Next != Heir && Next->Contents->IsLinked))
      return 1;
  }
  return 0;
}

/* Whether a lone pointer owned a heap block. It does so now, and has passed the old one on or is an
 * element of a vector. */
static int wasOwner(const Journal *J, Link L, const Overwritten *Word, const Made *Heir) {
  const Reached *Now = findNote(&J->Reached, pointerAt(L.Is));
  return Heir->Release && !isNewHead(J, Heir, Word->Old) && Now &&
         (Now->WordCount == 1 || Heir->IsVacated) &&
         (L.Within ? L.Within->Used != 0 : findNote(&J->Reached, Word->Old) != NULL);
}

/* A shadow that its container has let go of, and that is not freed. The container was empty, or
 * has given its block away. */
static Freed *adoptOrphan(struct KinaseArena *Arena, Link L, const Overwritten *Word,
                          const Made *Heir) {
  Journal *J = journalOf(Arena);
  if (!Heir || Heir->IsPaired || !Word->Old || !(Word->WasRead || L.Within))
    return NULL;
  int WasEmpty = Heir->Release && !findNote(&J->Reached, Word->Old) &&
                 (L.Within ? L.Within->WasEmpty : !Word->Primal);
  char *Start = Word->Old, *Data = pointerAt(L.Is);
  uint64_t Used = 0, Bytes = 0;
  int IsInside = Data != Heir->At.Start;
  int IsVector = !IsInside && recallVector(J, L, &Used, &Bytes) &&
                 pointerAt(L.Is + 2 * (int64_t)WordBytes) == Data + Heir->At.Bytes;
  if (IsInside && blockBefore(Data) != Heir->At.Start)
    return NULL;
  if (!IsVector && !(IsInside && WasEmpty) && !wasOwner(J, L, Word, Heir))
    return NULL;
  if (!IsVector) {
    Start = IsInside ? blockBefore(Word->Old) : Start;
    Bytes = kinase_block_size(Start);
  }
  Freed *Old = addNote(Arena, &J->Orphans, sizeof *Old, Start, Bytes);
  *Old = (Freed){.At = Old->At,
                 .Contents = Heir->Contents,
                 .Size = IsVector ? KinaseCapacity : KinaseAskMalloc,
                 .IsCallers = Start != NULL,
                 .WasEmpty = WasEmpty};
  if (WasEmpty && (IsVector || IsInside))
    kinase_arena_defer(Arena, Heir->Release, Start, 0, 0);
  return Old;
}

/* The nodes of two lists or trees need not match by position. */
static int isLinkedToOthers(const Journal *J, const Freed *Old) {
  for (uint64_t At = distance(Old->At.Start, Old->Data);
       Old->Contents->IsLinked && At + WordBytes <= Old->At.Bytes; At += WordBytes) {
    const Overwritten *Word = findNote(&J->Words, Old->At.Start + At);
    const Freed *Next = findNote(&J->Freed, Word ? Word->Old : pointerAt(Old->At.Start + At));
    if (Next && Next != Old && Next->IsCallers)
      return 1;
  }
  return 0;
}

/* A block of the caller's is an heir only once it is vacant. The word waits until then. */
static Made *findHeir(const Journal *J, Link L, const Overwritten *Word) {
  Made *Heir = findNote(&J->Made, pointerAt(L.Is));
  Reached *Moved = findNote(&J->Reached, pointerAt(L.Is));
  if (Heir || !Moved || Moved->At.Start == Word->Old || !(Word->WasRead || L.Within))
    return Heir;
  Moved->Newcomer = L;
  return Moved->Vacated.IsVacated ? &Moved->Vacated : NULL;
}

static void follow(struct KinaseArena *Arena, Link L) {
  const Journal *J = journalOf(Arena);
  Overwritten Word;
  recall(J, L, &Word);
  Made *Heir = findHeir(J, L, &Word);
  Freed *Old = findNote(&J->Freed, Word.Old);
  if (Old && Old->Size == KinaseCapacity && Word.Old != Old->At.Start)
    Old = NULL;
  Old = Old ? Old : adoptOrphan(Arena, L, &Word, Heir);
  if (!Old || !Old->IsCallers || Old->Heir)
    return;
  uint64_t Used = 0, Room = 0;
  if (Word.Old == Old->At.Start && recallVector(J, L, &Used, &Room) &&
      (Old->Size == KinaseCapacity || Old->At.Bytes - Room < 2 * (uint64_t)MostSlack)) {
    Old->Used = Used ? Used : 1;
    Old->At.Bytes = Room;
  }
  Old->IsReplaced |= pointerAt(L.Is) && pointerAt(L.Is) != Word.Old;
  if (!Heir || Heir->IsFreed || Heir->IsPaired)
    return;
  Old->Data = Word.Old;
  if (!isLinkedToOthers(J, Old))
    inherit(Arena, L, Old, Heir);
}

static void noteReached(struct KinaseArena *Arena) {
  Journal *J = journalOf(Arena);
  for (uint64_t Index = 0; Index < J->Words.Count; Index++) {
    const char *Word = J->Words.Sorted[Index]->Start;
    const Made *Holder = findNote(&J->Made, Word);
    if (pointerAt(Word) && !(Holder && Holder->IsFreed))
      addNote(Arena, &J->Reached, sizeof(Reached), pointerAt(Word), 0);
  }
  sortNotes(Arena, &J->Reached);
  for (const Note *Each = J->Reached.Latest; Each; Each = Each->Earlier)
    ((Reached *)findNote(&J->Reached, Each->Start))->WordCount++;
}

/* Makes a shadow whose seeds have left the heir of the place that it has moved to, if any. */
static void vacate(struct KinaseArena *Arena, const Freed *Old) {
  const Journal *J = journalOf(Arena);
  Reached *Moved = findNote(&J->Reached, Old->Data);
  if (!Moved || Moved->Vacated.IsVacated || findNote(&J->Freed, Old->Data) == Old)
    return;
  Moved->Vacated = (Made){Old->At, Old->Heir->Release, Old->Contents, .IsVacated = 1};
  uint64_t Excess = Old->At.Bytes - (Old->Heir->At.Bytes - Old->Heir->Slack);
  if (Old->Size == KinaseAskMalloc && Excess <= 2 * (uint64_t)MostSlack)
    Moved->Vacated.Slack = Excess;
  if (Moved->Newcomer.Was)
    follow(Arena, Moved->Newcomer);
}

void kinase_handover_turn(struct KinaseArena *Arena) {
  Journal *J = journalOf(Arena);
  classify(Arena);
  noteReached(Arena);
  for (uint64_t Index = 0; Index < J->Words.Count; Index++) {
    char *Word = J->Words.Sorted[Index]->Start;
    if (!findNote(&J->Made, Word))
      follow(Arena, (Link){Word, Word, NULL});
  }
  for (const Freed *Old = J->FirstPaired; Old; Old = Old->NextPaired)
    vacate(Arena, Old);
  for (uint64_t Index = 0; Index < J->Freed.Count; Index++) {
    const Freed *Old = (Freed *)J->Freed.Sorted[Index];
    if (!Old->IsCallers || Old->Heir)
      continue;
    uint64_t End = Old->IsReplaced && !Old->Used ? Old->At.Bytes : startOfSlack(Old);
    kinase_fail_if(visitFloats(Old, 0, End, Find), Old->Contents->Message);
    visitFloats(Old, End, Old->At.Bytes, Drop);
  }
}

static int hasRoomOfHeir(const Freed *Old) {
  return Old->Size != KinaseAskMalloc
             ? Old->At.Bytes == Old->Heir->At.Bytes
             : bytesFrom(&Old->At, Old->Data) >= bytesFrom(&Old->Heir->At, Old->HeirsData);
}

/* The freed shadow that a pointer's block is heir to, if that is to be kept. */
static Freed *keptFor(const Journal *J, const char *Pointer) {
  const Made *Heir = findNote(&J->Made, Pointer);
  Heir = Heir ? Heir : findNote(&J->Made, Pointer - 1);
  return Heir ? Heir->Kept : NULL;
}

/* A shadow is kept if the words that lead to its heir can all be put back as they were. */
static void chooseKept(const Journal *J) {
  for (uint64_t Index = 0; Index < J->Freed.Count; Index++) {
    Freed *Old = (Freed *)J->Freed.Sorted[Index];
    if (Old->Heir && !Old->Heir->IsVacated && Old->Size != KinaseCounted && hasRoomOfHeir(Old))
      Old->Heir->Kept = Old;
  }
  for (int Restores = 0; Restores < 2; Restores++)
    for (uint64_t Index = 0; Index < J->Words.Count; Index++) {
      const Overwritten *Word = (Overwritten *)J->Words.Sorted[Index];
      char *Now = pointerAt(Word->At.Start);
      Freed *Old = Now ? keptFor(J, Now) : NULL;
      if (!Old || (Now == Old->Heir->At.Start && Now != Old->HeirsData))
        continue;
      if (Restores)
        memcpy(Word->At.Start, (const void *)&Word->Old, WordBytes);
      else if (distance(Old->Data, Word->Old) != distance(Old->HeirsData, Now))
        Old->Heir->Kept = NULL;
    }
}

void kinase_handover_finish(struct KinaseArena *Arena, int MayKeep) {
  const Journal *J = journalOf(Arena);
  if (!J->IsSorted)
    return;
  if (MayKeep)
    chooseKept(J);
  for (const Freed *Old = J->FirstPaired; Old; Old = Old->NextPaired) {
    uint64_t First = distance(Old->At.Start, Old->Data);
    visitFloats(Old, First, endOfOverlap(Old), Move);
    /* The slack of a vacated shadow may have taken over that of another. */
    const Reached *Moved = findNote(&J->Reached, Old->Data);
    uint64_t End = Moved && Moved->Vacated.IsPaired ? startOfSlack(Old) : Old->At.Bytes;
    if (Old->Heir->Kept)
      memcpy(Old->Data, Old->HeirsData, bytesFrom(&Old->Heir->At, Old->HeirsData));
    else
      kinase_fail_if(visitFloats(Old, First, End, Find), Old->Contents->Message);
    visitFloats(Old, End, Old->At.Bytes, Drop);
  }
  for (struct KinaseDeferred *Entry = Arena->Deferred; Entry; Entry = Entry->Next) {
    const Freed *Old = findNote(&J->Freed, Entry->Block);
    if (Old && Old->Heir && Old->Heir->Kept)
      Entry->Block = Old->Heir->At.Start;
  }
}

static void expectNothingLeft(struct KinaseArena *Arena) {
  classify(Arena);
  const Notes *List = &journalOf(Arena)->Freed;
  for (uint64_t Index = 0; Index < List->Count; Index++) {
    const Freed *Old = (Freed *)List->Sorted[Index];
    if (Old->IsCallers && !(Old->Heir && Old->Heir->Kept))
      kinase_fail_if(visitFloats(Old, 0, Old->At.Bytes, Find), Old->Contents->Message);
  }
}

void kinase_handover_made(struct KinaseArena *Arena, void *Shadow, uint64_t Bytes,
                          const struct KinaseContents *Contents, KinaseRelease Release) {
  if (!Shadow)
    return;
  Made *New = addNote(Arena, &journalOf(Arena)->Made, sizeof *New, Shadow, Bytes);
  New->Contents = Contents;
  New->Release = Release;
}

void kinase_handover_freed(struct KinaseArena *Arena, void *Shadow, uint64_t Bytes, int Size,
                           const struct KinaseContents *Contents) {
  if (!Shadow)
    return;
  Freed *Old = addNote(Arena, &journalOf(Arena)->Freed, sizeof *Old, Shadow, Bytes);
  *Old = (Freed){.At = Old->At, .Contents = Contents, .Size = Size};
}

void kinase_handover_word(struct KinaseArena *Arena, char *Place, char *Old, uint64_t Primal,
                          int WasRead) {
  Overwritten *Word = addNote(Arena, &journalOf(Arena)->Words, sizeof *Word, Place, 1);
  *Word = (Overwritten){Word->At, Old, Primal, WasRead};
}

void kinase_handover_overwrite(struct KinaseArena *Arena, char *Shadow, const char *Primal,
                               uint64_t Bytes, int WasRead) {
  int64_t First = -(int64_t)((uintptr_t)Shadow % WordBytes);
  for (int64_t At = First; Shadow && At < (int64_t)Bytes; At += WordBytes)
    kinase_handover_word(Arena, Shadow + At, pointerAt(Shadow + At),
                         Primal ? (uintptr_t)pointerAt(Primal + At) : 0, WasRead);
}
