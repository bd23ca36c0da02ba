/* Finds the entries that a point needs.
 *
 * One trace finds them all, even those that are zero there. Where the trace gives up, as at BLAS or
 * in threads, ordinary tangents *probe* random groups of columns. Each group gets two directions,
 * of which the second is the first times the number of the column. In a row that has one entry in
 * the group, the ratio of their results is that number. New groups part the other entries. */
#ifndef KINASE_LIBRARY_SPARSE_SEARCH_H
#define KINASE_LIBRARY_SPARSE_SEARCH_H

#include "Passes.h"
#include "Sets.h"

#include <math.h>

typedef struct {
  Sets *Traced;
  Places Found;
  /* For the results and gradients of its passes. */
  double *Memory;
  /* Counts the rounds of all probing so far, so that no two have the same groups. */
  uint64_t Round;
  Index Groups;
  /* By row: in how many groups of this round it has entries, or `None` if it is known in full. */
  Index *Crowds;
} Search;

static void freeSearch(Search *S) {
  free(S->Traced ? S->Traced->Pool : NULL);
  free(S->Traced);
  free(S->Found.All);
  free(S->Crowds);
  free(S->Memory);
  *S = (Search){.Round = S->Round};
}

/* The first run has no sets, so that a rule gets no nonsense for its tangents. */
OUT_OF_LINE static bool trace(const Passes *P, Search *S) {
  enum { WordsForEach = 4096, FewestWords = 1 << 26, MostWords = 1 << 30 };
  Sets *All = S->Traced = ZEROS(Sets, 0);
  All->Inputs = P->Columns;
  All->MostRoom =
      (Index)smaller(FewestWords + WordsForEach * ((uint64_t)P->Rows + P->Columns), MostWords);
  clearSeeds(P);
  for (int HasSets = 0; HasSets < 2 && !All->HasFailed; HasSets++) {
    for (uint64_t Set = 1; HasSets && Set <= P->Columns; Set++)
      memcpy(&P->Seeds[Set - 1], &Set, sizeof Set);
    clearTangents(P, 1);
    runPass(P, P->Function->trace, P->Seeds, All);
  }
  Index *Seen = ZEROS(Index, P->Columns);
  Places Waiting = {0};
  for (Index Row = 0, Set = 0; Row < P->Rows && !All->HasFailed; Row++) {
    memcpy(&Set, &P->Tangents[Row], sizeof Set);
    listMembers(All, Set, Row, Seen, &Waiting, &S->Found);
  }
  free(Waiting.All);
  free(Seen);
  return !All->HasFailed;
}

static bool addFound(const Passes *P, Search *S, Pattern *Known) {
  if (P->Function->is_hessian)
    mirror(&S->Found);
  return addToPattern(Known, &S->Found);
}

static Index groupOf(const Passes *P, const Search *S, Index Column) {
  return S->Groups >= P->Columns ? Column
                                 : (scramble(S->Round << 32 | Column) >> 32) * S->Groups >> 32;
}

/* Returns false if the row has entries in the group, but none of them is known. */
static bool identify(const Passes *P, Search *S, Pattern Known, Index Row, Index Group,
                     double Ratio) {
  double Number = S->Groups >= P->Columns ? Group + 1 : Ratio;
  Index Column = Number > 0.5 && Number < P->Columns + 0.5 ? (Index)(Number - 0.5) : None;
  if (Column != None && fabs(Number - Column - 1) < 1e-7 + 1e-13 * Number &&
      groupOf(P, S, Column) == Group) {
    addPlace(&S->Found, Row, Column);
    return true;
  }
  FOR_EACH_IN_ROW (Entry, Known, Row)
    if (groupOf(P, S, Known.Indices[Entry]) == Group)
      return true;
  return false;
}

/* Returns whether all that it has seen can be accounted for. */
static bool probeGroups(const Passes *P, Search *S, Pattern Known) {
  enum { AtOnce = KINASE_WIDE / 2 };
  bool IsClear = true;
  for (Index First = 0; First < smaller(S->Groups, P->Columns); First += AtOnce) {
    clearSeeds(P);
    for (Index Column = 0; Column < P->Columns; Column++) {
      Index Pair = groupOf(P, S, Column) - First;
      for (int Lane = 0; Pair < AtOnce && Lane < 2; Lane++)
        P->Seeds[(2 * Pair + Lane) * P->InStride + Column] =
            weightOf(Column) * (Lane ? Column + 1 : 1);
    }
    pushForward(P, KINASE_WIDE);
    for (Index Pair = 0; Pair < AtOnce && First + Pair < smaller(S->Groups, P->Columns); Pair++)
      for (Index Row = 0; Row < P->Rows; Row++) {
        const double *Plain = &P->Tangents[2 * Pair * P->OutStride + Row];
        if (*Plain == 0 || S->Crowds[Row] == None)
          continue;
        S->Crowds[Row]++;
        IsClear &= identify(P, S, Known, Row, First + Pair, Plain[P->OutStride] / *Plain);
      }
  }
  return IsClear;
}

/* Takes a row from its gradient, or from the column that mirrors it. */
static void probeRow(Passes *P, Search *S, Index Row) {
  if (P->Function->is_hessian) {
    clearSeeds(P);
    P->Seeds[Row] = 1;
    pushForward(P, KINASE_NARROW);
  } else {
    clearTangents(P, KINASE_REVERSE_WIDTH);
    P->Tangents[Row] = 1;
    pullBack(P);
  }
  for (Index Column = 0; Column < P->Columns; Column++)
    if ((P->Function->is_hessian ? P->Tangents : P->Gradients)[Column] != 0)
      addPlace(&S->Found, Row, Column);
  S->Crowds[Row] = None;
}

/* Returns the most groups in which a row that is left may have entries. */
static Index probeCrowdedRows(Passes *P, Search *S, Pattern Known) {
  enum { FewGroups = 24 };
  Index Crowded = 0, Most = 0;
  for (Index Row = 0; Row < P->Rows; Row++) {
    S->Crowds[Row] = (Index)larger(S->Crowds[Row], lengthOf(Known, Row));
    Crowded += S->Crowds[Row] != None && S->Crowds[Row] > S->Groups / 2;
  }
  bool TakesRows = (P->Function->is_hessian || P->Function->reverse) && S->Groups >= FewGroups &&
                   Crowded <= S->Groups;
  for (Index Row = 0; Row < P->Rows; Row++)
    if (S->Crowds[Row] != None && TakesRows && S->Crowds[Row] > S->Groups / 2) {
      probeRow(P, S, Row);
    } else if (S->Crowds[Row] != None) {
      Most = (Index)larger(Most, S->Crowds[Row]);
      S->Crowds[Row] = 0;
    }
  return Most;
}

/* An entry hides for as long as it shares its group with a known one. So this goes on until that
 * is all but impossible, or until a group for each column costs no more. */
OUT_OF_LINE static bool probe(Passes *P, Search *S, Pattern *Known) {
  enum { UsualRounds = 16 };
  static const double Negligible = 0x1p-32;
  Index Before = countOf(*Known);
  S->Crowds = ZEROS(Index, P->Rows);
  S->Groups = KINASE_WIDE;
  for (double ChanceToHide = 1; ChanceToHide > Negligible; S->Round++) {
    if ((uint64_t)S->Groups * UsualRounds >= P->Columns)
      S->Groups = P->Columns;
    bool IsLast = S->Groups == P->Columns, IsClear = probeGroups(P, S, *Known);
    Index Crowd = IsLast ? 0 : probeCrowdedRows(P, S, *Known);
    bool IsCrowded = Crowd > S->Groups / 2, HasGrown = addFound(P, S, Known);
    ChanceToHide = IsLast                               ? 0
                   : IsClear && !IsCrowded && !HasGrown ? ChanceToHide * Crowd / S->Groups
                                                        : 1;
    if (IsCrowded || (!IsClear && !HasGrown))
      S->Groups *= 2;
  }
  return countOf(*Known) != Before;
}

/* Adds to the pattern, and returns whether it has grown. Leaves the seeds in disorder, and the
 * results as they are. */
static bool search(const Passes *Given, Search *S, Pattern *Known) {
  freeSearch(S);
  Passes Own = *Given, *P = &Own;
  Own.Results = S->Memory = ZEROS(double, P->Length + KINASE_REVERSE_WIDTH * P->InStride);
  Own.Gradients = Own.Results + P->Length;
  bool IsTraced = trace(P, S);
  free(S->Traced->Pool);
  S->Traced->Pool = NULL;
  bool HasGrown = IsTraced ? addFound(P, S, Known) : probe(P, S, Known);
  freeSearch(S);
  return HasGrown;
}

#endif
