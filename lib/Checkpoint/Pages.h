/* Finds the state of a loop, and takes it back to a snapshot.
 *
 * Only the first run logs its accesses. They mark the tracked bytes of each page, and the units in
 * which it is written. The first write to a page after a snapshot copies it. A replay writes the
 * same bytes, so a snapshot there copies the pages that the units up to the frontier will write.
 *
 * No byte is ever restored that the loop did not access, as its neighbours may be adjoints, or
 * belong to the allocator or to another thread. */
#ifndef KINASE_CHECKPOINT_PAGES_H
#define KINASE_CHECKPOINT_PAGES_H

#include "../Target/SpinLock.h"
#include "Session.h"

INLINE uint64_t keyOf(uintptr_t Address, int IsShadow) {
  return Address / PageBytes * 2 + IsShadow;
}

static char *startOf(const Page *P) {
  return (char *)(P->ByNumber.Key / 2 * PageBytes); /* NOLINT(performance-no-int-to-ptr) */
}

/* The bits of one word of a mask for the bytes from `Begin` to `End`, of which it has some. */
static uint64_t bitsOf(uint64_t Word, uint64_t Begin, uint64_t End) {
  uint64_t Bits = Begin > 64 * Word ? UINT64_MAX << Begin % 64 : UINT64_MAX;
  return End < 64 * (Word + 1) ? Bits & ~(UINT64_MAX << End % 64) : Bits;
}

/* The first byte from `At` on whose bit is not `Value`. */
static uint64_t skipBits(const uint64_t *Mask, uint64_t At, bool Value) {
  for (; At < PageBytes; At += 64 - At % 64) {
    uint64_t Others = (Value ? ~Mask[At / 64] : Mask[At / 64]) >> At % 64;
    if (Others)
      return At + __builtin_ctzll(Others);
  }
  return PageBytes;
}

/* With `Compares`, bytes that are equal are not written, as they may be read-only. */
OUT_OF_LINE static void copyBytes(char *To, const char *From, const uint64_t *Mask, bool Compares) {
  for (uint64_t Begin = 0, End = 0; (Begin = skipBits(Mask, End, false)) < PageBytes;) {
    End = skipBits(Mask, Begin, true);
    if (!Compares || memcmp(To + Begin, From + Begin, End - Begin) != 0)
      memcpy(To + Begin, From + Begin, End - Begin);
  }
}

/* Adds the bytes of `Mask` that a copy lacks, and makes the copy if there are any. */
OUT_OF_LINE static void extend(Session *S, Copy **Own, const char *Data, const uint64_t *Mask) {
  static const uint64_t Nothing[MaskWords];
  const uint64_t *Held = *Own ? (*Own)->Mask : Nothing;
  uint64_t New[MaskWords], Any = 0;
  for (int Word = 0; Word < MaskWords; Word++)
    Any |= New[Word] = Mask[Word] & ~Held[Word];
  if (!Any)
    return;
  if (!*Own)
    *Own = memset(take(S, sizeof **Own), 0, sizeof New);
  copyBytes((*Own)->Data, Data, New, false);
  for (int Word = 0; Word < MaskWords; Word++)
    (*Own)->Mask[Word] |= New[Word];
}

static void keepTracked(Session *S, Copy **Own, const Page *P) {
  if (P->TrackedWords)
    extend(S, Own, startOf(P), P->Tracked);
}

/* Leaves out the bytes of blocks that have been released since. */
OUT_OF_LINE static void putBack(const Page *P, const Copy *Old) {
  uint64_t Mask[MaskWords];
  if (!Old || !P->TrackedWords)
    return;
  for (int Word = 0; Word < MaskWords; Word++)
    Mask[Word] = Old->Mask[Word] & P->Tracked[Word];
  copyBytes(startOf(P), Old->Data, Mask, !P->End);
}

/* Exchanges all values or all shadows with their other image.
 *
 * At the end of the first run the other image is what the loop has left. For values it is in place
 * from the start of the loop's reverse to its end, and the final values wait aside. Shadows hold
 * adjoints, which a replay would clear, so they are exchanged around each replay. */
OUT_OF_LINE static void exchange(Session *S, int IsShadow) {
  for (Page **Link = &S->Lists[IsShadow], *P; (P = *Link);) {
    Copy *Present = NULL;
    keepTracked(S, &Present, P);
    putBack(P, P->Other);
    giveBack(S, P->Other, sizeof *P->Other);
    P->Other = Present;
    P->IsListed = Present;
    if (Present)
      Link = &P->NextOfKind;
    else
      *Link = P->NextOfKind;
  }
  S->IsExchanged[IsShadow] = !S->IsExchanged[IsShadow];
}

static Page *pageAt(Session *S, uintptr_t Address, int IsShadow) {
  Page *P = findEntry(&S->Pages, keyOf(Address, IsShadow));
  if (!P) {
    P = takeZeros(S, sizeof *P);
    P->First = UINT64_MAX;
    addEntry(&S->Pages, &P->ByNumber, keyOf(Address, IsShadow));
  }
  if (!P->IsListed) {
    P->NextOfKind = S->Lists[IsShadow];
    S->Lists[IsShadow] = P;
    P->IsListed = true;
  }
  return P;
}

/* Enters a page in the log of the newest snapshot, with its tracked bytes as they are now. */
OUT_OF_LINE static void enter(Session *S, Page *P) {
  if (P->NewestNumber == S->Top->Number)
    return;
  Undo *Entry = take(S, sizeof *Entry);
  *Entry = (Undo){S->Top->Log, P, NULL};
  S->Top->Log = P->Newest = Entry;
  P->NewestNumber = S->Top->Number;
  keepTracked(S, &Entry->Old, P);
}

enum Tracking {
  Read,
  Write,
  /* Of a new block in the first run, whose old contents mean nothing. */
  Birth,
  /* Of a block that a replay has made, and that may be written at any time: with its contents for
   * a snapshot that has just been taken, or without. */
  AdoptAndCopy,
  Adopt,
  Forget
};

static void trackInPage(Session *S, Page *P, uint64_t Begin, uint64_t End, enum Tracking How) {
  if (How == Write || How == Birth || How == AdoptAndCopy)
    enter(S, P);
  uint64_t FirstWord = Begin / 64, EndWord = (End + 63) / 64, Missing = 0;
  for (uint64_t Word = FirstWord; Word < EndWord; Word++)
    Missing |= bitsOf(Word, Begin, End) & ~P->Tracked[Word];
  if (Missing && (How <= Write || How == AdoptAndCopy) && P->NewestNumber == S->Top->Number) {
    uint64_t Mask[MaskWords] = {0};
    for (uint64_t Word = FirstWord; Word < EndWord; Word++)
      Mask[Word] = bitsOf(Word, Begin, End) & ~P->Tracked[Word];
    extend(S, &P->Newest->Old, startOf(P), Mask);
  }
  for (uint64_t Word = FirstWord; (Missing || How == Forget) && Word < EndWord; Word++) {
    uint64_t Bits = bitsOf(Word, Begin, End), Old = P->Tracked[Word];
    uint64_t New = How == Forget ? Old & ~Bits : Old | Bits;
    P->TrackedWords += (New != 0) - (Old != 0);
    __atomic_store_n(&P->Tracked[Word], New, __ATOMIC_RELEASE);
    __atomic_store_n(&P->FullWords, P->FullWords + !~New - !~Old, __ATOMIC_RELEASE);
  }
  if (How == Read || How == Forget)
    return;
  P->First = smaller(P->First, S->Stamp - 1);
  __atomic_store_n(&P->End, How >= AdoptAndCopy ? UINT64_MAX : S->Stamp, __ATOMIC_RELEASE);
}

OUT_OF_LINE static void track(Session *S, const void *Start, uint64_t Bytes, int IsShadow,
                              enum Tracking How) {
  lock(&S->Lock);
  for (uintptr_t At = (uintptr_t)Start, End = At + Bytes; At < End;) {
    uint64_t Offset = At % PageBytes, Length = smaller(End - At, PageBytes - Offset);
    trackInPage(S, pageAt(S, At, IsShadow), Offset, Offset + Length, How);
    At += Length;
  }
  unlock(&S->Lock);
}

/* Whether a few bytes are tracked, and for a write whether this unit has written their page. */
INLINE bool isLogged(const Session *S, uintptr_t Address, uint64_t Bytes, int Kind) {
  enum { MostBytes = 56 };
  uint64_t Key = keyOf(Address, Kind & KinaseOfShadow), Offset = Address % PageBytes, Bits = 0;
  const Page *P = (Page *)__atomic_load_n(
      headOf(__atomic_load_n(&S->Pages.Array, __ATOMIC_ACQUIRE), Key), __ATOMIC_ACQUIRE);
  if (Bytes > MostBytes || !P || P->ByNumber.Key != Key ||
      ((Kind & KinaseWrites) && __atomic_load_n(&P->End, __ATOMIC_ACQUIRE) != S->Stamp))
    return false;
  memcpy(&Bits, (const char *)P->Tracked + Offset / 8, sizeof Bits);
  return (~Bits >> Offset % 8 & ((UINT64_C(1) << Bytes) - 1)) == 0;
}

/* The same for any bytes, and with no lock, which threads would wait for. */
OUT_OF_LINE static void logSlowly(Session *S, const char *Start, uint64_t Bytes, int Kind) {
  for (uintptr_t At = (uintptr_t)Start, End = At + Bytes; At < End;) {
    uint64_t Offset = At % PageBytes, Length = smaller(End - At, PageBytes - Offset);
    const Page *P = findEntry(&S->Pages, keyOf(At, Kind & KinaseOfShadow));
    if (!P || ((Kind & KinaseWrites) && __atomic_load_n(&P->End, __ATOMIC_ACQUIRE) != S->Stamp) ||
        (__atomic_load_n(&P->FullWords, __ATOMIC_ACQUIRE) < MaskWords &&
         skipBits(P->Tracked, Offset, true) < Offset + Length))
      track(S, Start + (At - (uintptr_t)Start), Length, Kind & KinaseOfShadow,
            Kind & KinaseWrites ? Write : Read);
    At += Length;
  }
}

/* Gives a snapshot of a replay the pages of the one below that are written from it to the frontier.
 */
static void copyWhatChanges(Session *S) {
  for (const Undo *Each = S->Top->Earlier->Log; Each; Each = Each->Next)
    if (Each->Of->End > S->Top->Unit && Each->Of->First < S->Frontier->Unit &&
        Each->Of->TrackedWords)
      enter(S, Each->Of);
}

static void undo(const Marker *Snapshot) {
  for (const Undo *Each = Snapshot->Log; Each; Each = Each->Next)
    putBack(Each->Of, Each->Old);
}

static void noteEntries(const Marker *Snapshot) {
  for (Undo *Each = Snapshot->Log; Each; Each = Each->Next) {
    Each->Of->Newest = Each;
    Each->Of->NewestNumber = Snapshot->Number;
  }
}

/* Empties the log of a snapshot. If `Into` is given, that earlier one takes over what it lacks. */
OUT_OF_LINE static void dissolveLog(Session *S, Marker *Snapshot, Marker *Into) {
  if (Into)
    noteEntries(Into);
  for (Undo *Each = NULL; (Each = Snapshot->Log);) {
    Page *P = Each->Of;
    if (Into && P->NewestNumber == Into->Number && Each->Old)
      extend(S, &P->Newest->Old, Each->Old->Data, Each->Old->Mask);
    Snapshot->Log = Each->Next;
    if (Into && P->NewestNumber != Into->Number) {
      Each->Next = Into->Log;
      Into->Log = Each;
    } else {
      giveBack(S, Each->Old, sizeof *Each->Old);
      giveBack(S, Each, sizeof *Each);
    }
  }
}

#endif
