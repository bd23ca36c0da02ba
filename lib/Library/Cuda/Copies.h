/* The derivatives of copies and fills. */
#ifndef KINASE_LIBRARY_CUDA_COPIES_H
#define KINASE_LIBRARY_CUDA_COPIES_H

#include "Steps.h"

static size_t bytesOfElement(int64_t Element) {
  return Element == KinaseDouble ? 8 : Element == KinaseSingle ? 4 : 2;
}

static bool isOneType(int64_t Elements) { return Elements && !(Elements & (Elements - 1)); }

/* The terms have the same type, or else are floats. */
static void sumOnDevice(char *To, const char *From, size_t Count, int64_t Element,
                        int64_t OfFloats) {
  enum { Threads = 256 };
  void *Arguments[] = {(void *)&To, (void *)&From, &Count, &Element, &OfFloats};
  if (Count)
    expectSuccess(cudaLaunchKernel(Now.Site->Kernels[KinaseSumKernel],
                                   (Dim3){(unsigned)((Count + Threads - 1) / Threads), 1, 1},
                                   (Dim3){Threads, 1, 1}, Arguments, 0, Now.Current));
}

#define MOVE_AS(Type)                                                                              \
  {                                                                                                \
    Type Sum, Term;                                                                                \
    memcpy(&Sum, To, sizeof Sum);                                                                  \
    memcpy(&Term, From, sizeof Term);                                                              \
    Sum = Term == 0 ? Sum : Sum + Term;                                                            \
    memcpy(To, &Sum, sizeof Sum);                                                                  \
  }

/* Adds a float to another on the host, and clears it. */
static void moveFloat(char *To, char *From, int64_t Element) {
  if (Element == KinaseDouble)
    MOVE_AS(double)
  else
    MOVE_AS(float)
  memset(From, 0, bytesOfElement(Element));
}

#define FOR_EACH_PLACE(At, Part, Length)                                                           \
  for (size_t At = (Part)->Offset; At + (Part)->Bytes <= (Length);                                 \
       At += (Part)->Stride ? (size_t)(Part)->Stride : (Length))

typedef struct {
  Array To, From;
  char *ToShadow, *FromShadow;
  size_t Bytes;
} Copy;

static bool copiesPointers(void) {
  const KinasePart *Part = Now.Site->Parts;
  while (Part->Bytes && Part->Kind)
    Part++;
  return Part->Bytes;
}

static int elementsOf(const Copy *C) {
  int Elements = (C->To.In ? C->To.In->Elements : 0) | (C->From.In ? C->From.In->Elements : 0);
  for (const KinasePart *Part = Now.Site->Parts; Part->Bytes; Part++)
    Elements |= (int)Part->Kind;
  return Elements;
}

static char *fetch(const char *Memory, size_t Bytes) {
  char *OnHost = allocateZeros(Bytes);
  if (Memory)
    copyNow(OnHost, Memory, Bytes);
  return OnHost;
}

static void putBack(char *Memory, char *OnHost, size_t Bytes) {
  if (Memory)
    copyNow(Memory, OnHost, Bytes);
  free(OnHost);
}

/* A constant pointer is its own shadow. */
static void copyShadowPointers(const Copy *C) {
  char *To = fetch(C->ToShadow, C->Bytes);
  char *From = fetch(C->FromShadow ? C->FromShadow : C->From.Pointer, C->Bytes);
  for (const KinasePart *Part = Now.Site->Parts; Part->Bytes; Part++)
    FOR_EACH_PLACE (At, Part, Part->Kind ? 0 : C->Bytes)
      memcpy(To + At, From + At, Part->Bytes);
  putBack(C->ToShadow, To, C->Bytes);
  free(From);
}

/* Bytes of unknown type can be added where one of the two words is zero. */
static void moveRest(char *To, char *From, size_t Bytes, int Elements, uintptr_t Address) {
  static const char Zeros[sizeof(double)];
  size_t Size = isOneType(Elements) ? bytesOfElement(Elements) : sizeof(double);
  for (size_t At = 0, Length = 0; At < Bytes; At += Length) {
    Length = smaller(Size - (Address + At) % Size, Bytes - At);
    if (!memcmp(From + At, Zeros, Length))
      continue;
    if (!memcmp(To + At, Zeros, Length))
      memcpy(To + At, From + At, Length);
    else if (isOneType(Elements) && Length == Size && Size >= sizeof(float))
      moveFloat(To + At, From + At, Elements);
    else
      stopAt("two gradients meet in bytes whose floating-point type is unclear", "",
             "copy each array by a call of its own, in the source file of its kernels");
  }
}

static void moveOnHost(const Copy *C, int Elements) {
  char *Seeds = fetch(C->ToShadow, C->Bytes), *Sums = fetch(C->FromShadow, C->Bytes);
  char *Kept = fetch(NULL, C->Bytes);
  for (const KinasePart *Part = Now.Site->Parts; Part->Bytes; Part++)
    FOR_EACH_PLACE (At, Part, C->Bytes)
      if (Part->Kind >= KinaseSingle) {
        moveFloat(Sums + At, Seeds + At, Part->Kind);
      } else if (!Part->Kind && memcmp(Seeds + At, Kept + At, Part->Bytes)) {
        memcpy(Kept + At, Seeds + At, Part->Bytes);
        memset(Seeds + At, 0, Part->Bytes);
      }
  moveRest(Sums, Seeds, C->Bytes, Elements, (uintptr_t)C->To.Pointer);
  putBack(C->FromShadow, Sums, C->Bytes);
  putBack(C->ToShadow, Kept, C->Bytes);
  free(Seeds);
}

/* The host has no sums of halves, so those go through the device too. */
static void moveOnDevice(const Copy *C, int Element) {
  char *Seeds = C->To.In ? C->ToShadow : take(&Now.Scratch, C->Bytes);
  char *Sums = C->From.In ? C->FromShadow : take(&Now.Scratch, C->Bytes);
  if (Seeds != C->ToShadow)
    copyInTurn(Seeds, C->ToShadow, C->Bytes);
  if (Sums != C->FromShadow)
    copyInTurn(Sums, C->FromShadow, C->Bytes);
  sumOnDevice(Sums, Seeds, C->Bytes / bytesOfElement(Element), Element, false);
  if (Sums != C->FromShadow)
    copyInTurn(C->FromShadow, Sums, C->Bytes);
  clearMemory(C->ToShadow, C->Bytes);
}

static void reverseCopy(void *Data) {
  const Copy *C = Data;
  int Elements = elementsOf(C);
  bool IsUniform = isOneType(Elements) && !copiesPointers() &&
                   !(((uintptr_t)C->To.Pointer | (uintptr_t)C->From.Pointer | C->Bytes) %
                     bytesOfElement(Elements));
  if (!C->FromShadow && !copiesPointers())
    clearMemory(C->ToShadow, C->Bytes);
  else if (IsUniform && Now.Site->Kernels[KinaseSumKernel] && (C->To.In || C->From.In))
    moveOnDevice(C, Elements);
  else
    moveOnHost(C, Elements);
}

/* A fill is a copy from nowhere. */
static void differentiateCopy(Copy *C) {
  if (!C->Bytes || C->To.Pointer == C->From.Pointer)
    return;
  if (isVaried(C->From))
    makeVaried(C->To);
  C->ToShadow = shadowOf(C->To);
  C->FromShadow = shadowOf(C->From);
  if (C->To.In && C->FromShadow) {
    C->To.In->Elements = elementsOf(C);
    C->To.In->HidesPointers |= !isTangent() && !copiesPointers();
  }
  if (C->From.Pointer)
    noteUse(C->From);
  noteWrite(C->To, rangeAt(C->To.Pointer, C->Bytes));
  if (!C->ToShadow)
    return;
  if (!isTangent())
    currentStep()->Reverse = reverseCopy;
  else if (C->FromShadow)
    copyInTurn(C->ToShadow, C->FromShadow, C->Bytes);
  else
    clearMemory(C->ToShadow, C->Bytes);
  if (copiesPointers())
    copyShadowPointers(C);
}

#endif
