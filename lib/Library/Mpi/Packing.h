/* MPI_Pack and MPI_Unpack copy floats, and so their derivatives. See PackedBytes.h. */
#ifndef KINASE_LIBRARY_MPI_PACKING_H
#define KINASE_LIBRARY_MPI_PACKING_H

#include "Conversation.h"

/* The shadows of one call. It is the frame too. */
typedef struct {
  /* Its layout is null if the datatype has no floats. */
  View Typed;
  /* That of the bytes from the old position to the new one. Null for a constant. */
  char *Packed;
  size_t Bytes;
  bool Unpacks;
} Packing;

/* Makes the call, and says what it has copied. */
static int pack(const Call *C, Packing *P) {
  P->Unpacks = C->Kind == PlainReceive;
  const Buffer *Typed = P->Unpacks ? &C->Received : &C->Sent, *Bytes = &C->Packed;
  int *Position = C->Outcome, Start = *Position, Count = (int)Typed->Count;
  Handle Type = (Handle)Typed->Type, Comm = (Handle)C->Comm;
  int Error =
      P->Unpacks
          ? MPI_Unpack(Bytes->Data, (int)Bytes->Count, Position, Typed->Data, Count, Type, Comm)
          : MPI_Pack(Typed->Data, Count, Type, Bytes->Data, (int)Bytes->Count, Position, Comm);
  if (Error)
    return Error;
  const Layout *Each = layoutOf(C, Typed);
  P->Packed = C->Packed.Shadow ? (char *)C->Packed.Shadow + Start : NULL;
  P->Bytes = *Position - Start;
  if (Each)
    P->Typed = shadowOf(C, Typed, Each);
  // Among unlike machines a library may pack in a format of its own.
  kinase_fail_if(Each && (isPacked(Each) || P->Typed.Bytes != P->Bytes), C->Unsupported);
  return Error;
}

/* Moves between derivatives that are flat and the packed shadow. Adding marks the floats. */
static void movePacked(enum Move How, const Packing *P, Flat Floats) {
  const Layout *Each = P->Typed.Each;
  size_t Next = 0;
  for (char *At = P->Packed; At && At < P->Packed + P->Bytes;)
    for (const Stretch *S = Each->Stretches; S < Each->Stretches + Each->Count; S++)
      for (size_t I = 0; I < S->Count; I++, At += S->Width) {
        if (S->Width == 1)
          continue;
        if (How == Read)
          setFloat(Floats.Data, isWide(Floats), Next++, floatAt(At, S->Width == sizeof(double), 0));
        else if (How == Assign)
          setFloat(At, S->Width == sizeof(double), 0, floatAt(Floats.Data, isWide(Floats), Next++));
        else
          addMarked(P->Typed.Marked, At, S->Width, floatAt(Floats.Data, isWide(Floats), Next++));
      }
}

/* Takes the derivatives from the typed shadow or the packed one, and gives them to the other. */
static void copyDerivatives(const Packing *P, bool ToTyped, enum Move Taking, enum Move Giving) {
  if (!P->Typed.Each)
    return;
  Flat Floats = flatFormOf(P->Typed);
  Floats.Data = allocateZeros(Floats.Count * Floats.Width);
  ToTyped ? movePacked(Taking, P, Floats) : move(Taking, P->Typed, Floats);
  ToTyped ? move(Giving, P->Typed, Floats) : movePacked(Giving, P, Floats);
  free(Floats.Data);
}

int kinase_mpi_pack_tangent(Call *C) {
  Packing P = {0};
  int Error = pack(C, &P);
  if (P.Packed && !P.Unpacks)
    memset(P.Packed, 0, P.Bytes);
  copyDerivatives(&P, /*ToTyped=*/P.Unpacks, Read, Assign);
  return Error;
}

int kinase_mpi_pack_forward(Call *C) {
  Packing *P = C->Frame = record(C, sizeof *P);
  int Error = pack(C, P);
  Conversation *Own = enter(C);
  P->Typed.Marked = marksOf(Own, C);
  leave(Own);
  return Error;
}

void kinase_mpi_packing_reverse(Packing *P) {
  Marks *All = P->Typed.Marked;
  lock(&All->Lock);
  copyDerivatives(P, /*ToTyped=*/!P->Unpacks, P->Unpacks ? Take : Read, Add);
  for (size_t I = 0; P->Packed && !P->Unpacks && I < P->Bytes; I++) {
    P->Packed[I] = 0;
    *markAt(All, P->Packed + I) = 0;
  }
  unlock(&All->Lock);
}

#endif
