/* Groups columns so that one direction gives the entries of a whole group. */
#ifndef KINASE_LIBRARY_SPARSE_COLOURING_H
#define KINASE_LIBRARY_SPARSE_COLOURING_H

#include "Patterns.h"

/* An empty column has none. */
typedef struct {
  Index Count, *Of;
} Colouring;

static Colouring uncoloured(Index Columns) {
  return (Colouring){0, memset(ZEROS(Index, Columns), -1, Columns * sizeof(Index))};
}

static void paint(Colouring *C, Index Column, Index Colour) {
  C->Of[Column] = Colour;
  C->Count = Colour < C->Count ? C->Count : Colour + 1;
}

static Index longestRowOf(Pattern P) {
  uint64_t Longest = 0;
  for (Index Row = 0; Row < P.Rows; Row++)
    Longest = larger(Longest, lengthOf(P, Row));
  return (Index)Longest;
}

/* Gives each column in turn the first colour that none of its rows has, trying 64 at a time. */
static Colouring colourInOrder(Pattern ByColumns) {
  Colouring C = uncoloured(ByColumns.Rows);
  for (Index First = 0; C.Count == First; First += 64) {
    uint64_t *Taken = ZEROS(uint64_t, ByColumns.Columns);
    for (Index Column = 0; Column < ByColumns.Rows; Column++) {
      if (C.Of[Column] != None || !lengthOf(ByColumns, Column))
        continue;
      uint64_t Free = UINT64_MAX;
      FOR_EACH_IN_ROW (Entry, ByColumns, Column)
        Free &= ~Taken[ByColumns.Indices[Entry]];
      if (Free)
        paint(&C, Column, First + __builtin_ctzll(Free));
      FOR_EACH_IN_ROW (Entry, ByColumns, Column)
        Taken[ByColumns.Indices[Entry]] |= Free & -Free;
    }
    free(Taken);
  }
  return C;
}

/* A column in the queue for its saturation: the number of colours among those that share a row with
 * it. The queues are rings, whose heads come after the columns. */
typedef struct {
  Index Before, After;
  uint64_t Near;
} Waiting;

static void unqueue(Waiting *All, Index Column) {
  All[All[Column].Before].After = All[Column].After;
  All[All[Column].After].Before = All[Column].Before;
}

static void enqueue(Waiting *All, Index Column, Index Head) {
  All[Column].Before = All[Head].Before;
  All[Column].After = Head;
  All[All[Column].Before].After = Column;
  All[Head].Before = Column;
}

/* A column with the most neighbours, counted once for each row that they share. */
static Index busiestColumnOf(Pattern P, Pattern ByColumns) {
  Index Best = 0;
  uint64_t Most = 0;
  for (Index Column = 0; Column < P.Columns; Column++) {
    uint64_t Neighbours = 0;
    FOR_EACH_IN_ROW (Own, ByColumns, Column)
      Neighbours += lengthOf(P, ByColumns.Indices[Own]);
    Best = Neighbours > Most ? Column : Best;
    Most = larger(Most, Neighbours);
  }
  return Best;
}

/* Brelaz's DSATUR takes the most saturated column next. It stops on reaching `Most` colours. */
static Colouring colourBySaturation(Pattern P, Pattern ByColumns, Index Most) {
  Colouring C = uncoloured(P.Columns);
  Index Heads = P.Columns, Level = 0;
  Waiting *All = ZEROS(Waiting, Heads + Most + 1);
  for (Index Head = Heads; Head <= Heads + Most; Head++)
    All[Head].Before = All[Head].After = Head;
  for (Index Step = 0, First = busiestColumnOf(P, ByColumns); Step < P.Columns; Step++)
    if (lengthOf(ByColumns, (First + Step) % P.Columns))
      enqueue(All, (First + Step) % P.Columns, Heads);
  while (C.Count < Most) {
    while (Level && All[Heads + Level].After >= Heads)
      Level--;
    Index Column = All[Heads + Level].After;
    if (Column >= Heads)
      break;
    unqueue(All, Column);
    paint(&C, Column, __builtin_ctzll(~All[Column].Near));
    uint64_t Bit = UINT64_C(1) << C.Of[Column];
    FOR_EACH_IN_ROW (Own, ByColumns, Column)
      FOR_EACH_IN_ROW (Entry, P, ByColumns.Indices[Own]) {
        Index Other = P.Indices[Entry];
        if (C.Of[Other] != None || (All[Other].Near & Bit))
          continue;
        Index Saturation = __builtin_popcountll(All[Other].Near |= Bit);
        unqueue(All, Other);
        enqueue(All, Other, Heads + Saturation);
        Level = Saturation > Level ? Saturation : Level;
      }
  }
  free(All);
  return C;
}

/* No two columns of a colour share a row. */
OUT_OF_LINE static Colouring colourColumns(Pattern P, Pattern ByColumns) {
  Colouring First = colourInOrder(ByColumns);
  if (First.Count == longestRowOf(P) || First.Count > 64)
    return First;
  Colouring Second = colourBySaturation(P, ByColumns, First.Count);
  free(Second.Count < First.Count ? First.Of : Second.Of);
  return Second.Count < First.Count ? Second : First;
}

/* The rows longer than this are cheaper in reverse mode, going by the fewest colours possible. */
OUT_OF_LINE static Index longestForwardRow(Pattern P) {
  enum { ReverseCost = 3, ReverseOverhead = 8 };
  Index Limit = longestRowOf(P), Best = Limit, *InColumn = ZEROS(Index, P.Columns);
  uint64_t LeastCost = Limit, Crowd = 0;
  for (Index Above = Limit; Limit; Above = Limit) {
    Index Longest = 0;
    Limit /= 2;
    for (Index Row = 0; Row < P.Rows; Row++)
      if (lengthOf(P, Row) <= Limit)
        Longest = (Index)larger(Longest, lengthOf(P, Row));
      else if (lengthOf(P, Row) <= Above)
        FOR_EACH_IN_ROW (Entry, P, Row)
          Crowd = larger(Crowd, ++InColumn[P.Indices[Entry]]);
    Limit = Longest;
    if (Limit + ReverseCost * Crowd + ReverseOverhead < LeastCost) {
      LeastCost = Limit + ReverseCost * Crowd + ReverseOverhead;
      Best = Limit;
    }
  }
  free(InColumn);
  return Best;
}

/* A star colouring of a symmetric pattern, after Gebremedhin, Manne and Pothen: neighbours differ,
 * and no path of four has only two colours. Each entry is then alone in its row, or its mirror
 * image is. `IsShared` says which entries are not. */
typedef struct {
  Pattern P;
  const Index *Mirror;
  bool *IsShared;
  /* A longer row gets a colour of its own, as looking through it for each neighbour is slow. */
  Index LongestShared;
} Stars;

#define FOR_EACH_NEIGHBOUR(Entry, S, Row)                                                          \
  FOR_EACH_IN_ROW (Entry, (S).P, Row)                                                              \
    if ((S).P.Indices[Entry] != (Row) && lengthOf((S).P, (S).P.Indices[Entry]) <= (S).LongestShared)

/* `Barred` has the last column to which each colour was closed. */
static void paintStar(Stars S, Colouring *C, Index Own, Index *Barred) {
  FOR_EACH_NEIGHBOUR (Near, S, Own) {
    Index Middle = S.P.Indices[Near];
    if (C->Of[Middle] != None)
      Barred[C->Of[Middle]] = Own;
    FOR_EACH_NEIGHBOUR (Far, S, Middle) {
      Index Colour = C->Of[S.P.Indices[Far]];
      if (Colour != None && (C->Of[Middle] == None || S.IsShared[S.Mirror[Far]]))
        Barred[Colour] = Own;
    }
  }
  Index Colour = 0;
  while (Barred[Colour] == Own)
    Colour++;
  FOR_EACH_NEIGHBOUR (Near, S, Own) {
    FOR_EACH_NEIGHBOUR (Far, S, S.P.Indices[Near]) {
      if (C->Of[S.P.Indices[Far]] == Colour)
        S.IsShared[Far] = S.IsShared[S.Mirror[Near]] = true;
    }
  }
  paint(C, Own, Colour);
}

/* `Order` lists the rows, unless it is null. */
static Colouring colourStarsInOrder(Stars S, const Index *Order) {
  Colouring C = uncoloured(S.P.Rows);
  Index *Barred = uncoloured(S.P.Rows + 1).Of;
  for (Index Turn = 0; Turn < S.P.Rows; Turn++) {
    Index Row = Order ? Order[Turn] : Turn;
    if (lengthOf(S.P, Row) && lengthOf(S.P, Row) <= S.LongestShared)
      paintStar(S, &C, Row, Barred);
  }
  for (Index Row = 0; Row < S.P.Rows; Row++)
    if (lengthOf(S.P, Row) > S.LongestShared) {
      paint(&C, Row, C.Count);
      FOR_EACH_NEIGHBOUR (Entry, S, Row)
        S.IsShared[Entry] = true;
    }
  free(Barred);
  return C;
}

/* Bands do best in their own order, and most else with the longest rows first. */
OUT_OF_LINE static Colouring colourStars(Pattern P, const Index *Mirror, bool *IsShared) {
  Stars S = {P, Mirror, IsShared, 64};
  while ((uint64_t)S.LongestShared * S.LongestShared < 16 * (uint64_t)countOf(P))
    S.LongestShared *= 2;
  Colouring First = colourStarsInOrder(S, NULL);
  Index Longest = longestRowOf(P), *Keys = ZEROS(Index, P.Rows);
  for (Index Row = 0; Row < P.Rows; Row++)
    Keys[Row] = Longest - lengthOf(P, Row);
  Pattern ByLength = itemsByKey(Keys, P.Rows, Longest + 1);
  S.IsShared = ZEROS(bool, countOf(P));
  Colouring Second = colourStarsInOrder(S, ByLength.Indices);
  if (Second.Count < First.Count)
    memcpy(IsShared, S.IsShared, countOf(P) * sizeof *IsShared);
  free(Second.Count < First.Count ? First.Of : Second.Of);
  free(S.IsShared);
  free(Keys);
  freePattern(&ByLength);
  return Second.Count < First.Count ? Second : First;
}

#endif
