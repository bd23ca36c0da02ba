/* The blocks of memory that CUDA has allocated, and their shadows.
 *
 * The host's compilation can't see what a kernel writes. So a constant block *borrows* a shadow
 * when active data is first written to it. Until then a block of the request's own counts as
 * constant too, which spares the kernels that only read it. */
#ifndef KINASE_LIBRARY_CUDA_BLOCKS_H
#define KINASE_LIBRARY_CUDA_BLOCKS_H

#include "Session.h"

typedef struct {
  Range Span;
  int Type, Elements;
  /* The shadow that the request has allocated, if any. */
  char *Shadow;
  bool IsOwn, IsVaried, KeepsShadow;
  /* Whether the host may change it behind the borrowed shadow's back. */
  bool IsUnguarded;
  /* Whether pointers may have been put there with no shadows beside them. */
  bool HidesPointers;
} Block;

/* Memory that a call reaches through one pointer. */
typedef struct {
  char *Pointer, *Given;
  uint64_t Traits;
  /* Null for the host's own memory. */
  Block *In;
} Array;

static Block *addBlock(Block New) {
  Block *Copy = memcpy(allocateZeros(sizeof New), &New, sizeof New);
  /* Any that it overlaps was freed out of sight. */
  for (Block *Old; (Old = findOverlap(&Now.Blocks, New.Span)); releaseAtEnd(NULL, Old))
    tdelete(Old, &Now.Blocks, compareRanges);
  expectMemory(tsearch(Copy, &Now.Blocks, compareRanges));
  return Copy;
}

static int typeOfMemory(const void *Pointer) {
  PointerAttributes About = {0};
  expectSuccess(cudaPointerGetAttributes(&About, Pointer));
  return About.Type;
}

static Block *blockAt(const char *Pointer) {
  Block *Known = findOverlap(&Now.Blocks, rangeAt(Pointer, 1));
  int Type = Known || !Pointer ? PageableMemory : typeOfMemory(Pointer);
  if (Type == PageableMemory)
    return Known;
  int (*FindRange)(char **, size_t *, const void *) = NULL;
  char *Start = NULL;
  size_t Bytes = 0;
  expectSuccess(cudaGetDriverEntryPointByVersion("cuMemGetAddressRange", (void **)&FindRange,
                                                 DriverVersion, 0, NULL));
  if (!FindRange || FindRange(&Start, &Bytes, Pointer))
    stopAt("CUDA does not tell which block a pointer is in", "", "take the memory from cudaMalloc");
  return addBlock((Block){.Span = rangeAt(Start, Bytes), .Type = Type});
}

static Array arrayIn(int Number) {
  return (Array){pointerIn(Number), argument(Number)->Shadow, argument(Number)->Traits,
                 blockAt(pointerIn(Number))};
}

static bool isOnDevice(Array A) { return A.In && A.In->Type == DeviceMemory; }

static bool hasShadowInBlock(Array A) {
  return A.In && (A.In->IsOwn || !A.Given) && !(A.Traits & KinaseDetached);
}

/* Null if the memory is constant so far. */
static char *shadowOf(Array A) {
  if (!hasShadowInBlock(A))
    return A.Given;
  return A.In->IsVaried ? A.In->Shadow + (A.Pointer - startOf(A.In->Span)) : NULL;
}

static const char PassShadow[] = "pass a shadow for that memory with enzyme_dup";

static bool isVaried(Array A) {
  if (!A.Given && shadowOf(A) && A.In->IsUnguarded)
    stopAt("active data is kept in constant memory that the host may have changed", "", PassShadow);
  return shadowOf(A);
}

/* It is over when the host next uses that memory. */
static void clearMemory(char *Start, size_t Bytes) {
  int Type = typeOfMemory(Start);
  if (Type >= DeviceMemory)
    expectSuccess(cudaMemsetAsync(Start, 0, Bytes, Now.Current));
  if (Type != DeviceMemory)
    waitForDevice();
  if (Type < DeviceMemory)
    memset(Start, 0, Bytes);
}

/* Active data is about to be written there. */
static void makeVaried(Array A) {
  if (!A.Given && (A.Traits & KinaseReadBack) && !(A.Traits & KinaseDetached))
    stopAt(
        "active data is stored in constant memory and read back, which would lose its derivative",
        "", PassShadow);
  if (!hasShadowInBlock(A))
    return;
  if (!A.In->Shadow) {
    expectSuccess(cudaMalloc((void **)&A.In->Shadow, bytesIn(A.In->Span)));
    clearMemory(A.In->Shadow, bytesIn(A.In->Span));
  }
  A.In->IsVaried = true;
  A.In->IsUnguarded |= !A.Given && !isOnDevice(A) && (A.Traits & KinaseWrittenByHost);
}

/* The pointer that is stored at some bytes from another. */
static Array arrayBehind(Array Holder, int64_t Offset) {
  Array A = {.Traits = Holder.Traits};
  if (!Holder.In && !Holder.Pointer)
    return A;
  copyInTurn((void *)&A.Pointer, Holder.Pointer + Offset, sizeof A.Pointer);
  if (shadowOf(Holder))
    copyInTurn((void *)&A.Given, shadowOf(Holder) + Offset, sizeof A.Given);
  waitForDevice();
  A.Given = A.Given == A.Pointer ? NULL : A.Given;
  A.In = blockAt(A.Pointer);
  if (A.In && !A.Given && Holder.In && Holder.In->HidesPointers)
    stopAt(
        "a pointer on the device may have lost its shadow, as a kernel or a copy of unknown type "
        "has written beside it",
        "", "pass the pointer as a parameter of the kernel");
  return A;
}

static int releaseOf(int Type, void *Start) {
  return Type == PinnedMemory ? cudaFreeHost(Start) : cudaFree(Start);
}

static void dropBlock(Block *B) {
  if (B->Shadow && !B->KeepsShadow)
    expectSuccess(releaseOf(B->IsOwn ? B->Type : DeviceMemory, B->Shadow));
  tdelete(B, &Now.Blocks, compareRanges);
  free(B);
}

#endif
