/* Keeps one copy of a row that a loop tapes again and again, as in a product of matrices whose
 * bounds or overlaps are not known beforehand.
 *
 * The loop fills its column as ever. A hash table then finds the last column that came from the
 * same address. If the two are equal the new one goes back to the arena, so the next run of the
 * loop fills the same bytes, which are in the cache. */
#include "RuntimeHelpers.h"

struct Column {
  const void *Row;
  char *Start;
  uint64_t Bytes;
};

struct KinaseColumns {
  uint64_t Count;
  int Bits;
  struct Column Slots[];
};

enum { FewestBits = 6, ShortestShared = 192 };

static struct Column *slotOf(struct KinaseColumns *Table, const void *Row) {
  uint64_t Slot = (uintptr_t)Row * UINT64_C(0x9E3779B97F4A7C15) >> (64 - Table->Bits);
  while (Table->Slots[Slot].Row && Table->Slots[Slot].Row != Row)
    Slot = (Slot + 1) & ((UINT64_C(1) << Table->Bits) - 1);
  return &Table->Slots[Slot];
}

OUT_OF_LINE static void enlarge(struct KinaseArena *Arena) {
  struct KinaseColumns *Old = Arena->Columns;
  int Bits = Old ? Old->Bits + 1 : FewestBits;
  uint64_t Bytes = sizeof *Old + (sizeof(struct Column) << Bits);
  struct KinaseColumns *New = memset(kinase_arena_allocate(Arena, Bytes, sizeof(void *)), 0, Bytes);
  New->Count = Old ? Old->Count : 0;
  New->Bits = Bits;
  for (uint64_t Slot = 0; Old && Slot < UINT64_C(1) << Old->Bits; Slot++)
    if (Old->Slots[Slot].Row)
      *slotOf(New, Old->Slots[Slot].Row) = Old->Slots[Slot];
  Arena->Columns = New;
}

OUT_OF_LINE static char *share(struct Column New, struct KinaseArena *Arena) {
  if (!Arena->Columns)
    enlarge(Arena);
  struct Column *Known = slotOf(Arena->Columns, New.Row);
  if (Known->Bytes >= New.Bytes && memcmp(Known->Start, New.Start, New.Bytes) == 0) {
    if (Arena->Next == New.Start + New.Bytes + (-New.Bytes & 7))
      Arena->Next = New.Start;
    return Known->Start;
  }
  Arena->Columns->Count += !Known->Row;
  *Known = New;
  if (4 * Arena->Columns->Count > UINT64_C(3) << Arena->Columns->Bits)
    enlarge(Arena);
  return New.Start;
}

ALWAYS_INLINE void *kinase_share_column(char *Start, uint64_t Bytes, const void *Row,
                                        struct KinaseArena *Arena) {
  return Bytes < ShortestShared ? Start : share((struct Column){Row, Start, Bytes}, Arena);
}
