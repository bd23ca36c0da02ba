/* Computes the entries of a pattern from a direction for each colour.
 *
 * An entry outside the pattern would be added to another of its colour. So one more direction, with
 * a random weight in each column, *checks* the result: it has to give the matrix times the weights.
 */
#ifndef KINASE_LIBRARY_SPARSE_RECOVERY_H
#define KINASE_LIBRARY_SPARSE_RECOVERY_H

#include "Colouring.h"
#include "Passes.h"

#include <math.h>

/* The requests of one mode. */
typedef struct {
  Index Colours, Width;
  /* A row for each colour, with its columns, or in reverse mode its rows. */
  Pattern Members;
  /* A row for each request, with the entries that it gives. */
  Pattern Entries;
} Mode;

typedef struct {
  Mode Forward, Reverse;
  /* Where each entry's request leaves it. The forward tangents and the values are one array, and an
   * entry that the last request does not give is its own source in `Last`. */
  Index *Sources, *Last;
  double *Values, *Weights;
  /* The forward request whose seeds are in place, or `None`. */
  Index Seeded;
} Recovery;

static void freeRecovery(Recovery *R) {
  for (Mode *Each = &R->Forward; Each <= &R->Reverse; Each++) {
    freePattern(&Each->Members);
    freePattern(&Each->Entries);
  }
  free(R->Sources);
  free(R->Last);
  free(R->Weights);
  *R = (Recovery){0};
}

/* Colours the columns of the rows up to some length, or else the longer rows. */
static Colouring colourPart(Pattern P, Index Longest, bool IsReverse) {
  Pattern Part = emptyPattern(P.Rows, P.Columns, countOf(P));
  for (Index Row = 0; Row < P.Rows; Row++) {
    Index Length = (lengthOf(P, Row) > Longest) == IsReverse ? lengthOf(P, Row) : 0;
    memcpy(Part.Indices + Part.Starts[Row], P.Indices + P.Starts[Row], Length * sizeof(Index));
    Part.Starts[Row + 1] = Part.Starts[Row] + Length;
  }
  Pattern ByColumns = transposed(Part, NULL);
  Colouring C = IsReverse ? colourColumns(ByColumns, Part) : colourColumns(Part, ByColumns);
  freePattern(&Part);
  freePattern(&ByColumns);
  return C;
}

static Index lastRequestOf(const Recovery *R) { return R->Forward.Colours / KINASE_WIDE; }

/* `IsMirrored` is null but for a Hessian. */
static void placeEntries(Recovery *R, const Passes *P, Pattern Known, Colouring Columns,
                         Colouring Rows, const bool *IsMirrored) {
  Index Count = countOf(Known), *Forward = uncoloured(Count).Of, *Reverse = uncoloured(Count).Of;
  R->Sources = ZEROS(Index, Count);
  R->Last = ZEROS(Index, Count);
  for (Index Row = 0; Row < Known.Rows; Row++)
    FOR_EACH_IN_ROW (Entry, Known, Row) {
      Index Column = Known.Indices[Entry];
      if (Rows.Count && Rows.Of[Row] != None) {
        Reverse[Entry] = Rows.Of[Row] / KINASE_REVERSE_WIDTH;
        R->Sources[Entry] = Rows.Of[Row] % KINASE_REVERSE_WIDTH * P->InStride + Column;
      } else {
        bool Turns = IsMirrored && IsMirrored[Entry];
        Index Colour = Columns.Of[Turns ? Row : Column];
        Forward[Entry] = Colour / KINASE_WIDE;
        R->Sources[Entry] = Colour % KINASE_WIDE * P->OutStride + (Turns ? Column : Row);
      }
      R->Last[Entry] = Forward[Entry] == lastRequestOf(R) ? R->Sources[Entry]
                                                          : KINASE_WIDE * P->OutStride + Entry;
    }
  R->Forward.Entries = itemsByKey(Forward, Count, lastRequestOf(R));
  R->Reverse.Entries = itemsByKey(Reverse, Rows.Count ? Count : 0,
                                  (Rows.Count + KINASE_REVERSE_WIDTH - 1) / KINASE_REVERSE_WIDTH);
  free(Forward);
  free(Reverse);
}

/* The check sees a missing entry times the difference of two weights. So each weight has a slot of
 * its own between 1 and 2, and the slots are in a scrambled order. */
static void spreadWeights(double *Weights, Index Count) {
  int Bits = 64 - __builtin_clzll(Count | 1);
  Index Mask = (1U << Bits) - 1;
  for (Index Column = 0; Column < Count; Column++) {
    Index Slot = Column;
    for (int Round = 0; Round < 3; Round++) {
      Slot = (Slot * 0x9E3779B1U + 0x7F4A7C15U) & Mask;
      Slot ^= Slot >> (Bits + 1) / 2;
    }
    Weights[Column] = 1 + (Slot + (weightOf(Column) - 1) / 2) / (Mask + 1.0);
  }
}

OUT_OF_LINE static void prepare(Recovery *R, Passes *P, Pattern Known) {
  freeRecovery(R);
  Colouring Columns, Rows = {0};
  bool *IsMirrored = NULL;
  if (P->Function->is_hessian) {
    Index *Mirror = ZEROS(Index, countOf(Known));
    Pattern Same = transposed(Known, Mirror);
    freePattern(&Same);
    Columns = colourStars(Known, Mirror, IsMirrored = ZEROS(bool, countOf(Known)));
    free(Mirror);
  } else {
    Index Longest = P->Function->reverse ? longestForwardRow(Known) : None;
    Columns = colourPart(Known, Longest, false);
    if (Longest < longestRowOf(Known))
      Rows = colourPart(Known, Longest, true);
  }
  R->Forward = (Mode){Columns.Count, KINASE_WIDE,
                      .Members = itemsByKey(Columns.Of, P->Columns, Columns.Count)};
  R->Reverse = (Mode){Rows.Count, KINASE_REVERSE_WIDTH,
                      .Members = itemsByKey(Rows.Of, Rows.Count ? P->Rows : 0, Rows.Count)};
  placeEntries(R, P, Known, Columns, Rows, IsMirrored);
  free(IsMirrored);
  free(Columns.Of);
  free(Rows.Of);
  free(P->Tangents);
  P->Tangents = ZEROS(double, KINASE_WIDE * P->OutStride + countOf(Known));
  R->Values = P->Tangents + KINASE_WIDE * P->OutStride;
  R->Weights = ZEROS(double, P->Columns);
  spreadWeights(R->Weights, P->Columns);
  R->Seeded = None;
}

static void fillSeeds(const Mode *M, Index Request, double *Seeds, size_t Stride, double Value) {
  for (Index Lane = 0; Lane < M->Width && Request * M->Width + Lane < M->Colours; Lane++)
    FOR_EACH_IN_ROW (Member, M->Members, Request * M->Width + Lane)
      Seeds[Lane * Stride + M->Members.Indices[Member]] = Value;
}

static void seedForward(Recovery *R, const Passes *P, Index Request) {
  double *Check = P->Seeds + R->Forward.Colours % KINASE_WIDE * P->InStride;
  if (R->Seeded == Request)
    return;
  if (R->Seeded == None)
    clearSeeds(P);
  else
    fillSeeds(&R->Forward, R->Seeded, P->Seeds, P->InStride, 0);
  if (R->Seeded == lastRequestOf(R))
    memset(Check, 0, P->Columns * sizeof *Check);
  fillSeeds(&R->Forward, R->Seeded = Request, P->Seeds, P->InStride, 1);
  if (Request == lastRequestOf(R))
    memcpy(Check, R->Weights, P->Columns * sizeof *Check);
}

static void takeEntries(const Recovery *R, const Mode *M, Index Request, const double *From) {
  FOR_EACH_IN_ROW (Each, M->Entries, Request)
    R->Values[M->Entries.Indices[Each]] = From[R->Sources[M->Entries.Indices[Each]]];
}

/* Of a row: the size of its terms, and by how much they miss the check. */
typedef struct {
  double Size, Gap;
} Check;

/* What rounding does to a row of a function that loses no digits. */
static const double LeastNoise = 0x1p-44;

/* The gap that rounding may leave in a row. `Noise` is null, or has for each row a check that
 * failed though no entry was missing. That allows no more where the row is larger, and less where
 * it is smaller. */
INLINE double allowanceFor(double Size, const Check *Noise, Index Row) {
  enum { Margin = 16 };
  double Most = Noise ? Margin * Noise[Row].Gap : 0;
  if (Most && Size + Most < Noise[Row].Size)
    Most *= (Size + Most) / Noise[Row].Size;
  return LeastNoise * Size + Most;
}

/* Takes the last entries of a row on the way. */
INLINE Check checkRow(const Recovery *R, const Passes *P, Pattern Known, Index Row) {
  double Size = 0, Sum = 0;
  FOR_EACH_IN_ROW (Entry, Known, Row) {
    double Term =
        (R->Values[Entry] = P->Tangents[R->Last[Entry]]) * R->Weights[Known.Indices[Entry]];
    Sum += Term;
    Size += fabs(Term);
  }
  return (Check){Size,
                 fabs(Sum - P->Tangents[R->Forward.Colours % KINASE_WIDE * P->OutStride + Row])};
}

/* Returns the largest size of a row, and the largest gap beyond its allowance. That is infinite if
 * any is no number. */
OUT_OF_LINE static Check recover(Recovery *R, Passes *P, Pattern Known, const Check *Noise) {
  for (Index Request = 0; Request < R->Reverse.Entries.Rows; Request++) {
    clearTangents(P, KINASE_REVERSE_WIDTH);
    fillSeeds(&R->Reverse, Request, P->Tangents, P->OutStride, 1);
    pullBack(P);
    takeEntries(R, &R->Reverse, Request, P->Gradients);
  }
  for (Index Request = 0; Request < lastRequestOf(R); Request++) {
    seedForward(R, P, Request);
    pushForward(P, KINASE_WIDE);
    takeEntries(R, &R->Forward, Request, P->Tangents);
  }
  seedForward(R, P, lastRequestOf(R));
  pushForward(P, R->Forward.Colours % KINASE_WIDE < KINASE_NARROW ? KINASE_NARROW : KINASE_WIDE);
  Check Worst = {0, 0};
  const Recovery Own = *R;
  const Passes Memory = *P;
  for (Index Row = 0; Row < Known.Rows; Row++) {
    Check C = checkRow(&Own, &Memory, Known, Row);
    Worst.Size = C.Size > Worst.Size && C.Size < INFINITY ? C.Size : Worst.Size;
    if (__builtin_expect(C.Gap - LeastNoise * C.Size <= 0, 1))
      continue;
    double Beyond = C.Gap - allowanceFor(C.Size, Noise, Row);
    if (!(Beyond <= Worst.Gap))
      Worst.Gap = isnan(Beyond) ? INFINITY : Beyond;
  }
  return Worst;
}

/* The check has failed though no entry is missing. So the function loses digits, as one that works
 * in `float` does, and later checks of the same rows allow for as much. */
OUT_OF_LINE static void noteNoise(const Recovery *R, const Passes *P, Pattern Known, Check *Noise) {
  for (Index Row = 0; Row < Known.Rows; Row++) {
    Check C = checkRow(R, P, Known, Row);
    if (C.Gap < INFINITY && C.Gap > LeastNoise * C.Size &&
        (C.Gap > Noise[Row].Gap || C.Gap > allowanceFor(C.Size, Noise, Row)))
      Noise[Row] = C;
  }
}

#endif
