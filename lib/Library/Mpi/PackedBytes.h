/* The shadow of packed bytes has each float's derivative where the bytes have the float.
 *
 * Only MPI_Pack and MPI_Unpack know where that is. Tangents are just copied, so a message needs no
 * more. But adjoints are added, where a buffer was sent twice. So the reverse of MPI_Unpack *marks*
 * the start of each float with its width, and the marks travel back with the bytes. */
#ifndef KINASE_LIBRARY_MPI_PACKEDBYTES_H
#define KINASE_LIBRARY_MPI_PACKEDBYTES_H

#include "World.h"

typedef struct {
  char Byte;
  unsigned char Mark;
} MarkedByte;

/* All bytes of a tangent have this mark, which tells them from the tangents of other datatypes. */
enum { TangentMark = 0xA5 };

static void readBytes(const char *Shadow, MarkedByte *To, size_t Count) {
  for (size_t I = 0; I < Count; I++)
    To[I] = (MarkedByte){Shadow ? Shadow[I] : (char)0, TangentMark};
}

static void assignBytes(char *Shadow, const MarkedByte *From, size_t Count) {
  for (size_t I = 0; I < Count; I++) {
    kinase_fail_if(From[I].Mark != TangentMark,
                   "kinase: a collective has MPI_PACKED on one rank and another datatype on "
                   "another\n  cure: name MPI_PACKED on all ranks\n");
    if (Shadow)
      Shadow[I] = From[I].Byte;
  }
}

enum { MarksOnPage = 4096, MarkBuckets = 256 };

typedef struct MarkPage {
  struct MarkPage *Next;
  uintptr_t Number;
  unsigned char Marks[MarksOnPage];
} MarkPage;

/* A hash table of the marks of one request, by the addresses of the shadows. */
typedef struct {
  int Lock;
  MarkPage **Buckets;
} Marks;

static void freeMarks(void *Buckets, uint64_t Second, uint64_t Third) {
  for (int I = 0; I < MarkBuckets; I++)
    freeList(((MarkPage **)Buckets)[I]);
}

static unsigned char *markAt(Marks *All, const char *Shadow) {
  uintptr_t Number = (uintptr_t)Shadow / MarksOnPage;
  MarkPage **Place = LINK_TO(All->Buckets[Number % MarkBuckets], Number, Number);
  if (!*Place) {
    *Place = allocateZeros(sizeof(MarkPage));
    (*Place)->Number = Number;
  }
  return &(*Place)->Marks[(uintptr_t)Shadow % MarksOnPage];
}

/* An element of an array of floats or doubles, which need not be aligned, as packed ones are not.
 */
typedef double __attribute__((aligned(1), may_alias)) AnyDouble;
typedef float __attribute__((aligned(1), may_alias)) AnyFloat;
INLINE double floatAt(const void *Data, bool IsWide, size_t I) {
  return IsWide ? ((const AnyDouble *)Data)[I] : ((const AnyFloat *)Data)[I];
}
INLINE void setFloat(void *Data, bool IsWide, size_t I, double Value) {
  IsWide ? (void)(((AnyDouble *)Data)[I] = Value) : (void)(((AnyFloat *)Data)[I] = (float)Value);
}

/* The caller holds the lock. Marks that overlap the float are left from an older use of the bytes.
 */
static void addMarked(Marks *All, char *Shadow, size_t Width, double Value) {
  bool IsWide = Width == sizeof(double);
  setFloat(Shadow, IsWide, 0, floatAt(Shadow, IsWide, 0) + Value);
  for (size_t Back = 1; Back < sizeof(double); Back++)
    if (*markAt(All, Shadow - Back) > Back)
      *markAt(All, Shadow - Back) = 0;
  for (size_t I = 0; I < Width; I++)
    *markAt(All, Shadow + I) = I ? 0 : Width;
}

static void takeBytes(Marks *All, char *Shadow, MarkedByte *To, size_t Count) {
  lock(&All->Lock);
  for (size_t I = 0; I < Count; I++) {
    unsigned char *Mark = markAt(All, Shadow + I);
    To[I] = (MarkedByte){Shadow[I], *Mark};
    Shadow[I] = 0;
    *Mark = 0;
  }
  unlock(&All->Lock);
}

/* A copy of the bytes, as by `memcpy`, leaves their marks behind. Then they can only fill zeros. */
static void addBytes(Marks *All, char *Shadow, MarkedByte *From, size_t Count) {
  lock(&All->Lock);
  for (size_t I = 0, Width; I < Count; I += Width ? Width : 1) {
    char Float[sizeof(double)];
    Width = From[I].Mark <= sizeof Float && I + From[I].Mark <= Count ? From[I].Mark : 0;
    for (size_t Byte = 0; Byte < Width; Byte++)
      Float[Byte] = From[I + Byte].Byte;
    if (Width) {
      addMarked(All, Shadow + I, Width, floatAt(Float, Width == sizeof(double), 0));
    } else if (From[I].Byte) {
      kinase_fail_if(Shadow[I] != 0,
                     "kinase: two gradients meet in packed bytes whose floating-point type is "
                     "unclear\n  cure: call MPI_Unpack on the buffer that has received them\n");
      Shadow[I] = From[I].Byte;
    }
  }
  unlock(&All->Lock);
}

#endif
