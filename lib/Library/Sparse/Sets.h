/* Sets of inputs, which a *trace* computes in the place of tangents (see Forward/Trace.h).
 *
 * A set is known by a number: zero for none, one more than an input's for that alone, and above
 * those a place in a pool. A small set is a count and its sorted members. A larger one is the union
 * of two others, and is only listed for an output, so a long sum takes linear time. */
#ifndef KINASE_LIBRARY_SPARSE_SETS_H
#define KINASE_LIBRARY_SPARSE_SETS_H

#include "Patterns.h"

enum { MostMembers = 32, RecentBits = 14 };

typedef struct {
  Index Inputs, Size, Room, MostRoom;
  /* A union is a count of zero, two sets, and the last output that has come to it. */
  Index *Pool;
  /* Set if the trace has met what it can't follow, or has run out of room. */
  bool HasFailed;
  /* Small sets by their hashes, as most are made again and again. */
  Index Recent[1 << RecentBits];
} Sets;

static _Thread_local Sets *CurrentSets;

void kinase_sparse_use_sets(void *Own) { CurrentSets = Own; }

/* Other threads have no sets, but the request's own gives up when it starts them. */
void kinase_sparse_give_up(void) {
  if (CurrentSets)
    __atomic_store_n(&CurrentSets->HasFailed, true, __ATOMIC_RELAXED);
}

static Index *placeOf(const Sets *All, Index Set) { return &All->Pool[Set - All->Inputs - 1]; }

static Index addSet(Sets *All, const Index *Words, Index Count) {
  if (All->Size + Count > All->Room) {
    All->Room = 2 * All->Room + Count;
    Index *Larger =
        All->Size < All->MostRoom ? realloc(All->Pool, All->Room * sizeof *Words) : NULL;
    if ((All->HasFailed = !Larger))
      return 0;
    All->Pool = Larger;
  }
  memcpy(All->Pool + All->Size, Words, Count * sizeof *Words);
  All->Size += Count;
  return All->Inputs + 1 + All->Size - Count;
}

OUT_OF_LINE static Index unite(Index A, Index B) {
  Sets *All = CurrentSets;
  /* Lanes that the program does not use may hold anything. */
  if (!All || All->HasFailed || larger(A, B) > All->Inputs + All->Size)
    return 0;
  Index OnlyA[] = {1, A}, OnlyB[] = {1, B}, Merged[2 * MostMembers + 1], Count = 0, Hash = 0;
  const Index *Left = A > All->Inputs ? placeOf(All, A) : OnlyA;
  const Index *Right = B > All->Inputs ? placeOf(All, B) : OnlyB;
  if (!*Left && (Left[1] == B || Left[2] == B))
    return A;
  if (!*Right && (Right[1] == A || Right[2] == A))
    return B;
  for (Index I = 1, J = 1; *Left && *Right && (I <= *Left || J <= *Right);) {
    Index X = I <= *Left ? Left[I] : None, Y = J <= *Right ? Right[J] : None;
    Merged[++Count] = X < Y ? X : Y;
    Hash = (Hash + Merged[Count]) * 0x9E3779B1U;
    I += X <= Y;
    J += Y <= X;
  }
  if (!Count || Count > MostMembers)
    return addSet(All, (Index[]){0, A, B, None}, 4);
  if (Count == *Left || Count == *Right)
    return Count == *Left ? A : B;
  Merged[0] = Count;
  Index *Known = &All->Recent[Hash >> (32 - RecentBits)];
  if (!*Known || *placeOf(All, *Known) != Count ||
      memcmp(placeOf(All, *Known), Merged, (Count + 1) * sizeof Count) != 0)
    *Known = addSet(All, Merged, Count + 1);
  return *Known;
}

OUT_OF_LINE Index kinase_sparse_union(Index A, Index B) {
  return !A ? B : !B || A == B ? A : unite(A, B);
}

/* Lists the members of an output's set. `Seen` has the last output that had each input. */
static void listMembers(const Sets *All, Index Set, Index Output, Index *Seen, Places *Waiting,
                        Places *Found) {
  for (addPlace(Waiting, 0, Set); Waiting->Count;) {
    Set = Waiting->All[--Waiting->Count].Column;
    Index Only[] = {Set != 0, Set, 0, Output};
    Index *Words = Set > All->Inputs ? placeOf(All, Set) : Only;
    for (Index Each = 1; Each <= *Words; Each++)
      if (Seen[Words[Each]] != Output + 1) {
        Seen[Words[Each]] = Output + 1;
        addPlace(Found, Output, Words[Each] - 1);
      }
    if (!*Words && Words[3] != Output) {
      Words[3] = Output;
      addPlace(Waiting, 0, Words[1]);
      addPlace(Waiting, 0, Words[2]);
    }
  }
}

#endif
