/* Sets of entries of a matrix. */
#ifndef KINASE_LIBRARY_SPARSE_PATTERNS_H
#define KINASE_LIBRARY_SPARSE_PATTERNS_H

#include "../../Target/RuntimeHelpers.h"

#include <stdarg.h>
#include <stdio.h>

typedef uint32_t Index;
static const Index None = UINT32_MAX;
enum { MostRows = 1 << 26, MostEntries = INT32_MAX };

__attribute__((format(printf, 1, 2), noreturn, cold)) static void stop(const char *Format, ...) {
  va_list Arguments;
  va_start(Arguments, Format);
  fputs("kinase: ", stderr);
  vfprintf(stderr, Format, Arguments);
  va_end(Arguments);
  kinase_fail_if(1, "\n");
  __builtin_unreachable();
}

static void *expectRoom(void *Block) {
  if (!Block)
    stop("out of memory for a sparse matrix\n  cure: leave room for about 40 bytes for each entry");
  return Block;
}

#define ZEROS(Type, Count) ((Type *)expectRoom(calloc((size_t)(Count) + 1, sizeof(Type))))

/* Compressed rows, in rising order. */
typedef struct {
  Index Rows, Columns;
  Index *Starts, *Indices;
} Pattern;

#define FOR_EACH_IN_ROW(Entry, P, Row)                                                             \
  for (Index Entry = (P).Starts[Row]; Entry < (P).Starts[(Row) + 1]; Entry++)

static Index countOf(Pattern P) { return P.Starts ? P.Starts[P.Rows] : 0; }

static Index lengthOf(Pattern P, Index Row) { return P.Starts[Row + 1] - P.Starts[Row]; }

static Pattern emptyPattern(Index Rows, Index Columns, size_t Room) {
  return (Pattern){Rows, Columns, ZEROS(Index, Rows + 1), ZEROS(Index, Room)};
}

static void freePattern(Pattern *P) {
  free(P->Starts);
  free(P->Indices);
  P->Starts = P->Indices = NULL;
}

/* A counting sort counts row `r` in `Starts[r + 2]`, and then fills it from `Starts[r + 1]` on. */
static void sumCounts(Pattern P) {
  for (Index Row = 0; Row < P.Rows; Row++)
    P.Starts[Row + 2] += P.Starts[Row + 1];
}

/* If `From` is given, it gets the entry that each one comes from. */
OUT_OF_LINE static Pattern transposed(Pattern P, Index *From) {
  Pattern T = emptyPattern(P.Columns, P.Rows, countOf(P));
  for (Index Entry = 0; Entry < countOf(P); Entry++)
    T.Starts[P.Indices[Entry] + 2]++;
  sumCounts(T);
  for (Index Row = 0; Row < P.Rows; Row++)
    FOR_EACH_IN_ROW (Entry, P, Row) {
      Index Place = T.Starts[P.Indices[Entry] + 1]++;
      T.Indices[Place] = Row;
      if (From)
        From[Place] = Entry;
    }
  return T;
}

/* Lists, for each of some keys, the items that have it. */
OUT_OF_LINE static Pattern itemsByKey(const Index *Keys, Index Items, Index Count) {
  Pattern Lists = emptyPattern(Count, Items, Items);
  for (Index Item = 0; Item < Items; Item++)
    if (Keys[Item] < Count)
      Lists.Starts[Keys[Item] + 2]++;
  sumCounts(Lists);
  for (Index Item = 0; Item < Items; Item++)
    if (Keys[Item] < Count)
      Lists.Indices[Lists.Starts[Keys[Item] + 1]++] = Item;
  return Lists;
}

/* The entry's number, or `None`. */
static Index findEntry(Pattern P, Index Row, Index Column) {
  Index Low = P.Starts[Row];
  for (Index High = P.Starts[Row + 1]; Low < High;)
    if (P.Indices[Low + (High - Low) / 2] < Column)
      Low += (High - Low) / 2 + 1;
    else
      High = Low + (High - Low) / 2;
  return Low < P.Starts[Row + 1] && P.Indices[Low] == Column ? Low : None;
}

typedef struct {
  Index Row, Column;
} Place;

/* Entries in any order, some perhaps more than once. */
typedef struct {
  Place *All;
  size_t Count, Room;
} Places;

static void addPlace(Places *To, Index Row, Index Column) {
  if (To->Count == MostEntries)
    stop("a sparse matrix has over 2^31 entries\n  cure: split the function into parts");
  if (To->Count == To->Room)
    To->All = expectRoom(realloc(To->All, (To->Room += To->Room + 1) * sizeof *To->All));
  To->All[To->Count++] = (Place){Row, Column};
}

/* Adds the places to the pattern, and empties their list. Returns whether any was new. */
OUT_OF_LINE static bool addToPattern(Pattern *P, Places *New) {
  Index Before = countOf(*P);
  for (Index Row = 0; Row < P->Rows; Row++)
    FOR_EACH_IN_ROW (Entry, *P, Row)
      addPlace(New, Row, P->Indices[Entry]);
  Pattern ByColumns = emptyPattern(P->Columns, P->Rows, New->Count);
  for (size_t Each = 0; Each < New->Count; Each++)
    ByColumns.Starts[New->All[Each].Column + 2]++;
  sumCounts(ByColumns);
  for (size_t Each = 0; Each < New->Count; Each++)
    ByColumns.Indices[ByColumns.Starts[New->All[Each].Column + 1]++] = New->All[Each].Row;
  free(New->All);
  *New = (Places){0};
  freePattern(P);
  *P = transposed(ByColumns, NULL);
  freePattern(&ByColumns);
  for (Index Row = 0, Entry = 0, Kept = 0; Row < P->Rows; P->Starts[++Row] = Kept)
    for (; Entry < P->Starts[Row + 1]; Entry++)
      if (Kept == P->Starts[Row] || P->Indices[Kept - 1] != P->Indices[Entry])
        P->Indices[Kept++] = P->Indices[Entry];
  return countOf(*P) != Before;
}

/* Adds the mirror image of each place. */
static void mirror(Places *Some) {
  for (size_t Each = 0, Count = Some->Count; Each < Count; Each++)
    if (Some->All[Each].Row != Some->All[Each].Column)
      addPlace(Some, Some->All[Each].Column, Some->All[Each].Row);
}

#endif
