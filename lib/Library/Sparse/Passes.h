/* The memory in which the requests of a sparse matrix work. */
#ifndef KINASE_LIBRARY_SPARSE_PASSES_H
#define KINASE_LIBRARY_SPARSE_PASSES_H

#include "Patterns.h"

#include <kinase/sparse.h>

typedef void Request(const struct kinase_sparse_pass *);

typedef struct {
  const struct kinase_sparse_function *Function;
  struct kinase_sparse_context Context;
  /* The function writes `Length` doubles, of which the first have rows in the matrix. */
  Index Rows, Columns, Length;
  /* How far apart the directions lie: at the inputs, and at the outputs. */
  size_t InStride, OutStride;
  const double *Point;
  double *Results;
  /* Forward mode's directions, and reverse mode's results. */
  double *Seeds, *Gradients;
  /* Forward mode's results, and reverse mode's seeds. */
  double *Tangents;
} Passes;

/* Directions that were a multiple of a page apart would compete for one place in the cache. */
static size_t strideFor(size_t Length) {
  return Length < 256 ? Length : (Length + 447) / 512 * 512 + 72;
}

static void clearTangents(const Passes *P, int Width) {
  memset(P->Tangents, 0, Width * P->OutStride * sizeof(double));
}

/* The function may add to its outputs, or leave some out. */
static void runPass(const Passes *P, Request *Run, double *Inputs, void *Sets) {
  memset(P->Results, 0, P->Length * sizeof(double));
  Run(&(struct kinase_sparse_pass){&P->Context, P->Point, P->Results, Inputs, P->Tangents,
                                   P->InStride * sizeof(double), P->OutStride * sizeof(double),
                                   Sets});
}

static void pushForward(const Passes *P, int Width) {
  clearTangents(P, Width);
  runPass(P, Width == KINASE_WIDE ? P->Function->wide : P->Function->narrow, P->Seeds, NULL);
}

static void clearSeeds(const Passes *P) {
  memset(P->Seeds, 0, KINASE_WIDE * P->InStride * sizeof(double));
}

/* The caller has put the seeds among the tangents. */
static void pullBack(Passes *P) {
  if (!P->Gradients)
    P->Gradients = ZEROS(double, KINASE_REVERSE_WIDTH * P->InStride);
  memset(P->Gradients, 0, KINASE_REVERSE_WIDTH * P->InStride * sizeof(double));
  runPass(P, P->Function->reverse, P->Gradients, NULL);
}

static uint64_t scramble(uint64_t Key) {
  Key = (Key ^ Key >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
  Key = (Key ^ Key >> 27) * UINT64_C(0x94D049BB133111EB);
  return Key ^ Key >> 31;
}

/* A number from 1 to 2 that is as good as random. */
static double weightOf(uint64_t Key) { return 1 + (double)(scramble(Key + 1) >> 11) * 0x1p-53; }

#endif
