/* The floats in the buffers of calls, and how their derivatives get into messages and out of them.
 */
#ifndef KINASE_LIBRARY_MPI_BUFFERS_H
#define KINASE_LIBRARY_MPI_BUFFERS_H

#include "Datatypes.h"
#include "PackedBytes.h"

#include <limits.h>

typedef struct MpiCall Call;
typedef struct MpiBuffer Buffer;

static struct KinaseArena *arenaOfRequest(const Call *C) {
  struct KinaseArena *Own = C->Arena;
  return Own && Own->Crew ? Own->Crew->Leader : Own;
}

/* In reverse mode: whether the call is made in a parallel region. */
static bool isInTeam(const Call *C) { return arenaOfRequest(C) != C->Arena; }

/* For a predefined datatype of integers. */
static bool reachesFloats(const Buffer *B) {
  int Size = 0;
  MPI_Type_size((Handle)B->Type, &Size);
  return (B->Count > 0 ? B->Count : 1) * Size > B->BeforeFloats;
}

static bool picksFirstFloat(const Buffer *B, const Layout *L) {
  intptr_t Element = L->Extent > 0 ? B->BeforeFloats / L->Extent : 0;
  intptr_t Offset = B->BeforeFloats - Element * L->Extent;
  for (const Stretch *S = L->Stretches; S < L->Stretches + L->Count; S++)
    if (S->Offset <= Offset && Offset < S->Offset + (intptr_t)S->Count)
      return !Element || Element < B->Count;
  return false;
}

/* Null if the buffer carries no derivative. All ranks agree on that, as it depends on the datatype
 * alone. Each float has to lie in the buffer's own object, as far from its shadow as the start
 * does. */
static const Layout *layoutOf(const Call *C, const Buffer *B) {
  Handle Type = (Handle)B->Type;
  bool IsUsed = B->Count > 0 || B->Counts, IsActive = IsUsed && B->Shadow;
  if (isFloatType(Type))
    return layoutOfFloat(Type);
  if (isPairType(Type))
    return layoutOfPair(Type);
  if (Type == PACKED && C->PacksFloats)
    return layoutOfPacked();
  if (isIntegerType(Type) || isNamed(Type)) {
    kinase_fail_if(IsActive && (!isIntegerType(Type) || reachesFloats(B)), C->Unsupported);
    return NULL;
  }
  const Layout *L = layoutOfDerived(Type, C->Arena);
  bool MayHide = (L->Traits & HasOpaqueData) || ((L->Traits & HasText) && !L->Floats);
  kinase_fail_if(IsActive && !L->Floats && picksFirstFloat(B, L), C->Unsupported);
  bool MayLeave = (L->Traits & HasByteOffsets) && (C->SpansObjects || (!B->Data && B->Count > 0));
  kinase_fail_if((MayHide && IsActive) || (MayLeave && (MayHide || L->Floats)) ||
                     (L->Traits & IsBeyondReach),
                 C->Unsupported);
  return L->Floats ? L : NULL;
}

/* The shadow of some elements. */
typedef struct {
  /* Null for a constant. */
  char *Data;
  const Layout *Each;
  /* What they take in a message, which may end inside one. */
  size_t Bytes;
  /* Whether other threads may add to it at the same time. */
  bool IsShared;
  /* In reverse mode, for packed bytes. */
  Marks *Marked;
} View;

static View shadowOf(const Call *C, const Buffer *B, const Layout *Each) {
  return (View){B->Shadow, Each, B->Count * Each->Bytes, isInTeam(C), NULL};
}

/* The derivatives of floats, one after the other. They are doubles unless all of those are narrow.
 * For packed bytes they are a `MarkedByte` each. */
typedef struct {
  void *Data;
  size_t Count, Width;
} Flat;

static bool isWide(Flat P) { return P.Width == sizeof(double); }

static Handle typeOf(Flat P) {
  return P.Width == sizeof(MarkedByte) ? SHORT : isWide(P) ? DOUBLE : FLOAT;
}

static size_t widthOf(const Layout *L) {
  return isPacked(L) ? sizeof(MarkedByte) : L->Traits & HasDoubles ? sizeof(double) : sizeof(float);
}

static int countOf(Flat P) {
  kinase_fail_if(
      P.Count > INT_MAX,
      "kinase: a message has too many floats for its derivative\n  cure: send it in parts\n");
  return (int)P.Count;
}

/* With no memory yet. */
static Flat flatFormOf(View V) {
  size_t Whole = V.Bytes / V.Each->Bytes, Rest = V.Bytes % V.Each->Bytes;
  Flat P = {NULL, Whole * V.Each->Floats, Whole ? widthOf(V.Each) : sizeof(float)};
  for (const Stretch *S = V.Each->Stretches; Rest && Rest >= (size_t)S->Width; S++) {
    size_t Count = Rest / S->Width < S->Count ? Rest / S->Width : S->Count;
    P.Count += S->Width > 1 ? Count : 0;
    P.Width = S->Width == sizeof(double) ? sizeof(double) : P.Width;
    Rest -= Count * S->Width;
  }
  return P;
}

INLINE double takeAtomically(void *Data, bool IsWide, size_t I) {
  double Wide = 0;
  float Narrow = 0;
  IsWide ? __atomic_exchange((double *)Data + I, &Wide, &Wide, __ATOMIC_RELAXED)
         : __atomic_exchange((float *)Data + I, &Narrow, &Narrow, __ATOMIC_RELAXED);
  return IsWide ? Wide : Narrow;
}

INLINE void addAtomically(void *Data, bool IsWide, size_t I, double Value) {
  IsWide ? (void)__atomic_fetch_add((double *)Data + I, Value, __ATOMIC_RELAXED)
         : (void)__atomic_fetch_add((float *)Data + I, (float)Value, __ATOMIC_RELAXED);
}

/* What is done to a shadow. Taking leaves zeros there. */
enum Move { Read, Take, Add, Assign };

INLINE void moveFloats(enum Move How, bool IsShared, void *Shadow, bool IsWide, Flat P) {
  for (size_t I = 0; I < P.Count; I++)
    if (How == Take && IsShared) {
      setFloat(P.Data, isWide(P), I, takeAtomically(Shadow, IsWide, I));
    } else if (How == Add && IsShared) {
      addAtomically(Shadow, IsWide, I, floatAt(P.Data, isWide(P), I));
    } else if (How == Add) {
      setFloat(Shadow, IsWide, I, floatAt(Shadow, IsWide, I) + floatAt(P.Data, isWide(P), I));
    } else if (How == Assign) {
      setFloat(Shadow, IsWide, I, floatAt(P.Data, isWide(P), I));
    } else {
      setFloat(P.Data, isWide(P), I, floatAt(Shadow, IsWide, I));
      if (How == Take)
        setFloat(Shadow, IsWide, I, 0);
    }
}

static void moveBytes(enum Move How, View V, MarkedByte *Bytes) {
  if (How == Read)
    readBytes(V.Data, Bytes, V.Bytes);
  else if (How == Assign)
    assignBytes(V.Data, Bytes, V.Bytes);
  else if (V.Data)
    (How == Take ? takeBytes : addBytes)(V.Marked, V.Data, Bytes, V.Bytes);
}

/* Moves derivatives between a shadow and the start of `P`. A constant leaves that as it is. */
INLINE void move(enum Move How, View V, Flat P) {
  if (isPacked(V.Each)) {
    moveBytes(How, V, P.Data);
    return;
  }
  for (char *Element = V.Data; Element && V.Bytes; Element += V.Each->Extent)
    for (const Stretch *S = V.Each->Stretches; S < V.Each->Stretches + V.Each->Count; S++) {
      size_t Bytes =
          isDense(V.Each) || V.Bytes < S->Count * S->Width ? V.Bytes : S->Count * S->Width;
      V.Bytes -= Bytes;
      P.Count = S->Width > 1 ? Bytes / S->Width : 0;
      moveFloats(How, V.IsShared, Element + S->Offset, S->Width == sizeof(double), P);
      P.Data = (char *)P.Data + P.Count * P.Width;
    }
}

static void *record(const Call *C, size_t Bytes) {
  return memset(kinase_arena_allocate(C->Arena, Bytes, sizeof(void *)), 0, Bytes);
}

static size_t bytesIn(const Status *Outcome) {
  long long Bytes = 0;
  MPI_Get_elements_x(Outcome, BYTE, &Bytes);
  return Bytes > 0 ? Bytes : 0;
}

static int rankIn(Handle Comm) {
  int Rank = 0;
  MPI_Comm_rank(Comm, &Rank);
  return Rank;
}

static bool isIntercommunicator(Handle Comm) {
  int IsInter = 0;
  MPI_Comm_test_inter(Comm, &IsInter);
  return IsInter;
}

#endif
