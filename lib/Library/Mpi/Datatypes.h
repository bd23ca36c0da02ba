/* Where the floats of a datatype lie. MPI tells how a derived one was made, and that is done again.
 */
#ifndef KINASE_LIBRARY_MPI_DATATYPES_H
#define KINASE_LIBRARY_MPI_DATATYPES_H

#include "World.h"

/* Floats of one width that follow each other in memory, or else other bytes, whose width is 1. */
typedef struct {
  intptr_t Offset;
  size_t Count;
  int Width;
} Stretch;

enum Trait {
  HasDoubles = 1,
  HasText = 2,
  /* Raw bytes, or floats of a kind that has no derivative. */
  HasOpaqueData = 4,
  HasByteOffsets = 8,
  /* It reaches before its start, or was made in a way that is not known here. */
  IsBeyondReach = 16,
  /* It is MPI_PACKED, so any byte may be part of a float. */
  IsPacked = 32,
};

/* One element of a datatype. */
typedef struct {
  /* In the order in which they are sent. */
  Stretch *Stretches;
  size_t Count;
  intptr_t Extent;
  /* What it takes in a message, how much of that is floats, and their number. */
  size_t Bytes, FloatBytes, Floats;
  int Traits;
  /* Zero for a predefined datatype. */
  int References;
} Layout;

static bool isDense(const Layout *L) {
  return L->Count == 1 && !L->Stretches->Offset && (intptr_t)L->Bytes == L->Extent;
}

static void append(Layout *To, Stretch S) {
  if (!S.Count)
    return;
  To->Bytes += S.Count * S.Width;
  To->FloatBytes += S.Width > 1 ? S.Count * S.Width : 0;
  To->Floats += S.Width > 1 ? S.Count : 0;
  To->Traits |= (S.Width == sizeof(double) ? HasDoubles : 0) | (S.Offset < 0 ? IsBeyondReach : 0);
  Stretch *Last = To->Count ? &To->Stretches[To->Count - 1] : NULL;
  if (Last && Last->Width == S.Width &&
      Last->Offset + (intptr_t)(Last->Count * S.Width) == S.Offset) {
    Last->Count += S.Count;
    return;
  }
  To->Stretches = withRoom(To->Stretches, To->Count, sizeof S);
  To->Stretches[To->Count++] = S;
}

static void appendBlock(Layout *To, const Layout *Part, intptr_t Offset, intptr_t Length) {
  To->Traits |= Length ? Part->Traits : 0;
  if (isDense(Part)) {
    append(To, (Stretch){Offset, Length * Part->Stretches->Count, Part->Stretches->Width});
    return;
  }
  for (; Length--; Offset += Part->Extent)
    for (const Stretch *S = Part->Stretches; S < Part->Stretches + Part->Count; S++)
      append(To, (Stretch){Offset + S->Offset, S->Count, S->Width});
}

/* The numbers are the rank, the sizes of the array, those of the part, its starts, and the order.
 */
static void appendSubarray(Layout *To, const Layout *Part, const int *Numbers, int Depth,
                           intptr_t Index) {
  ptrdiff_t Rank = Numbers[0];
  const int *Axis = Numbers + 1 + (Numbers[1 + 3 * Rank] == RowMajor ? Depth : Rank - 1 - Depth);
  intptr_t First = Index * Axis[0] + Axis[2 * Rank];
  if (Depth == Rank - 1)
    appendBlock(To, Part, First * Part->Extent, Axis[Rank]);
  else
    for (int I = 0; I < Axis[Rank]; I++)
      appendSubarray(To, Part, Numbers, Depth + 1, First + I);
}

/* The arguments of the call that has made a datatype. */
typedef struct {
  int How, *Numbers;
  intptr_t *Offsets;
  Layout *Parts;
} Recipe;

/* For the combiners whose first number counts their blocks. */
static void appendNthBlock(Layout *To, Recipe R, int I) {
  const int *N = R.Numbers;
  intptr_t Step = R.Parts->Extent;
  switch (R.How) {
  case Vector:
    appendBlock(To, R.Parts, Step * I * N[2], N[1]);
    break;
  case Hvector:
    appendBlock(To, R.Parts, I * R.Offsets[0], N[1]);
    break;
  case Indexed:
    appendBlock(To, R.Parts, Step * N[1 + N[0] + I], N[1 + I]);
    break;
  case Hindexed:
    appendBlock(To, R.Parts, R.Offsets[I], N[1 + I]);
    break;
  case IndexedBlock:
    appendBlock(To, R.Parts, Step * N[2 + I], N[1]);
    break;
  case HindexedBlock:
    appendBlock(To, R.Parts, R.Offsets[I], N[1]);
    break;
  case Struct:
    appendBlock(To, &R.Parts[I], R.Offsets[I], N[1 + I]);
    break;
  default:
    To->Traits |= IsBeyondReach;
  }
}

static void follow(Layout *To, Recipe R) {
  if (R.How == Dup || R.How == Resized || R.How == Contiguous)
    appendBlock(To, R.Parts, 0, R.How == Contiguous ? R.Numbers[0] : 1);
  else if (R.How == Subarray)
    appendSubarray(To, R.Parts, R.Numbers, 0, 0);
  else
    for (int I = 0; I < R.Numbers[0]; I++)
      appendNthBlock(To, R, I);
}

#define OR_IS(Name, InMpich) || Type == HANDLE(Name, InMpich)
static bool isFloatType(Handle Type) { return false KINASE_MPI_FLOATS(OR_IS); }
static bool isPairType(Handle Type) { return false KINASE_MPI_PAIRS(OR_IS); }
static bool isIntegerType(Handle Type) { return false KINASE_MPI_INTEGERS(OR_IS); }
static bool isTextType(Handle Type) { return Type != BYTE && (false KINASE_MPI_BYTES(OR_IS)); }

static void appendNamed(Layout *To, Handle Type) {
  int Size = 0;
  MPI_Type_size(Type, &Size);
  append(To, isFloatType(Type) ? (Stretch){0, 1, Size} : (Stretch){0, Size, 1});
  if (!isFloatType(Type) && !isIntegerType(Type))
    To->Traits |= isTextType(Type) ? HasText : HasOpaqueData;
}

static Layout decode(Handle Type) {
  Layout L = {0};
  Recipe R;
  int Numbers, Offsets, Parts;
  MPI_Type_get_extent(Type, &(intptr_t){0}, &L.Extent);
  MPI_Type_get_envelope(Type, &Numbers, &Offsets, &Parts, &R.How);
  if (R.How == Named) {
    appendNamed(&L, Type);
    return L;
  }
  Handle *Types = (Handle *)allocateZeros(Parts * sizeof(Handle));
  R.Numbers = allocateZeros(Numbers * sizeof(int));
  R.Offsets = allocateZeros(Offsets * sizeof(intptr_t));
  R.Parts = allocateZeros((Parts + 1) * sizeof(Layout));
  MPI_Type_get_contents(Type, Numbers, Offsets, Parts, R.Numbers, R.Offsets, Types);
  for (int I = 0; I < Parts; I++) {
    R.Parts[I] = decode(Types[I]);
    /* A pair with padding. */
    L.Traits |= isNamed(Types[I]) && !isDense(&R.Parts[I]) ? IsBeyondReach : 0;
    if (!isNamed(Types[I]))
      MPI_Type_free(&Types[I]);
  }
  follow(&L, R);
  L.Traits |=
      (Offsets && R.How != Resized ? HasByteOffsets : 0) | (L.Extent < 0 ? IsBeyondReach : 0);
  for (int I = 0; I < Parts; I++)
    free(R.Parts[I].Stretches);
  free(R.Parts);
  free(R.Offsets);
  free(R.Numbers);
  free((void *)Types);
  return L;
}

/* A derived datatype keeps its layout as an attribute. A tape may need that for longer. */

static void retainLayout(const Layout *L) {
  __atomic_add_fetch(&((Layout *)L)->References, 1, __ATOMIC_RELAXED);
}

static void releaseLayout(void *Kept, uint64_t Second, uint64_t Third) {
  Layout *L = Kept;
  if (__atomic_sub_fetch(&L->References, 1, __ATOMIC_ACQ_REL))
    return;
  free(L->Stretches);
  free(L);
}

static int deleteLayout(Handle Type, int Key, void *Kept, void *Extra) {
  releaseLayout(Kept, 0, 0);
  return 0;
}

/* It lasts as long as the datatype does, and the arena if there is one. */
static const Layout *layoutOfDerived(Handle Type, struct KinaseArena *Arena) {
  static int Lock, Key;
  static bool HasKey;
  Layout *L = NULL;
  int Found = 0;
  lock(&Lock);
  if (!HasKey)
    HasKey = !MPI_Type_create_keyval(declineAttribute, deleteLayout, &Key, NULL);
  MPI_Type_get_attr(Type, Key, (void *)&L, &Found);
  if (!Found) {
    L = allocateZeros(sizeof *L);
    *L = decode(Type);
    L->References = 1;
    MPI_Type_set_attr(Type, Key, L);
  }
  unlock(&Lock);
  if (Arena) {
    retainLayout(L);
    kinase_arena_defer(Arena, releaseLayout, L, 0, 0);
  }
  return L;
}

/* Null unless it is a predefined datatype of floats. */
static const Layout *layoutOfFloat(Handle Type) {
  static Stretch Narrow = {0, 1, sizeof(float)}, Wide = {0, 1, sizeof(double)};
  static const Layout OfFloat = {&Narrow, 1, sizeof(float), sizeof(float), sizeof(float), 1, 0, 0},
                      OfDouble = {&Wide,          1, sizeof(double), sizeof(double),
                                  sizeof(double), 1, HasDoubles,     0};
#define MATCH(Name, InMpich)                                                                       \
  if (Type == HANDLE(Name, InMpich))                                                               \
    return KINASE_MPI_WIDTH(InMpich) == sizeof(float) ? &OfFloat : &OfDouble;
  KINASE_MPI_FLOATS(MATCH)
  return NULL;
}

static const Layout *layoutOfPair(Handle Type) {
  static Stretch Narrow[] = {{0, 1, 4}, {4, 4, 1}}, Wide[] = {{0, 1, 8}, {8, 4, 1}};
  static const Layout OfFloat = {Narrow, 2, 8, 8, 4, 1, 0, 0},
                      OfDouble = {Wide, 2, 16, 12, 8, 1, HasDoubles, 0};
  return Type == DOUBLE_INT ? &OfDouble : &OfFloat;
}

static const Layout *layoutOfPacked(void) {
  static Stretch Byte = {0, 1, 1};
  static const Layout OfPacked = {&Byte, 1, 1, 1, 1, 1, IsPacked, 0};
  return &OfPacked;
}

static bool isPacked(const Layout *L) { return L && (L->Traits & IsPacked); }

#endif
