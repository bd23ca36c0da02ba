/* One buffer of a collective, which has a block for this rank, or for each, or is not used. */
#ifndef KINASE_LIBRARY_MPI_BLOCKS_H
#define KINASE_LIBRARY_MPI_BLOCKS_H

#include "Buffers.h"

typedef struct {
  /* That of the first block, if all are alike. */
  View Shadow;
  int Count;
  /* Otherwise these, in elements. Without starts, each block follows the one before. */
  const int *Lengths, *Starts;
} Blocks;

/* The blocks' derivatives, one after the other. The lengths and starts are in floats. */
typedef struct {
  Flat All;
  int *Lengths, *Starts;
} Bundle;

static const int *keptCopyOf(const Call *C, const int *Numbers, int Count) {
  size_t Bytes = Count * sizeof *Numbers;
  return Numbers && C->Arena ? memcpy(record(C, Bytes), Numbers, Bytes) : Numbers;
}

/* There are none if the buffer carries no derivative. */
static Blocks blocksOf(const Call *C, const Buffer *B, int Count) {
  const Layout *Each = layoutOf(C, B);
  if (!Each)
    return (Blocks){0};
  return (Blocks){shadowOf(C, B, Each), Count, keptCopyOf(C, B->Counts, Count),
                  keptCopyOf(C, B->Displacements, Count)};
}

/* Blocks that follow each other are all taken to start where the first does. */
static View blockAt(Blocks X, int Index) {
  View V = X.Shadow;
  intptr_t Start = X.Starts    ? X.Starts[Index]
                   : X.Lengths ? 0
                               : (intptr_t)(Index * (V.Bytes / V.Each->Bytes));
  V.Data = V.Data ? V.Data + Start * V.Each->Extent : NULL;
  V.Bytes = X.Lengths ? X.Lengths[Index] * V.Each->Bytes : V.Bytes;
  return V;
}

static Blocks onlyBlock(Blocks X, int Index) {
  return X.Count ? (Blocks){blockAt(X, Index), 1, NULL, NULL} : X;
}

/* It holds zeros. */
static Bundle createBundle(Blocks X, size_t Width) {
  int *Numbers = allocateZeros(2 * (X.Count + 1) * sizeof *Numbers);
  Bundle New = {{NULL, 0, Width}, Numbers, Numbers + X.Count + 1};
  for (int I = 0; I < X.Count; I++) {
    // Only uneven collectives use the starts, so only for those must they fit.
    New.Starts[I] = X.Lengths ? countOf(New.All) : (int)New.All.Count;
    New.Lengths[I] = countOf(flatFormOf(blockAt(X, I)));
    New.All.Count += New.Lengths[I];
  }
  New.All.Data = allocateZeros(New.All.Count * Width);
  return New;
}

static void freeBundle(Bundle Old) {
  free(Old.All.Data);
  free(Old.Lengths);
}

INLINE void moveBlocks(enum Move How, Blocks X, Bundle Y) {
  for (int I = 0; I < X.Count; I++) {
    View Block = blockAt(X, I);
    move(How, Block, Y.All);
    if (Block.Data && X.Lengths && !X.Starts)
      X.Shadow.Data += X.Lengths[I] * Block.Each->Extent;
    Y.All.Data = (char *)Y.All.Data + Y.Lengths[I] * Y.All.Width;
  }
}

#endif
