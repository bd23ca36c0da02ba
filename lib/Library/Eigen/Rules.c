/* The rules of Eigen's primitives. Each primitive has three functions, which take its frame (see
 * Eigen.cpp) and an arena: `_tangent` for forward mode, and `_keep` and `_reverse` for the halves
 * of reverse mode. Only what `_keep` takes from its arena lasts. */
#include "Solves.h"
#include "Spectra.h"

struct Guard {

  const char *Message;
  Real *Data, *Shadow;
};

void EXPORTED(guarded_tangent)(struct Guard *G, struct KinaseArena *Scratch) {
  (void)Scratch;
  kinase_fail_if(G->Shadow != NULL, G->Message);
}

void EXPORTED(guarded_keep)(struct Guard *G, struct KinaseArena *Tape) {
  EXPORTED(guarded_tangent)(G, Tape);
}

void EXPORTED(guarded_reverse)(struct Guard *G, struct KinaseArena *Scratch) {
  (void)G, (void)Scratch;
}
