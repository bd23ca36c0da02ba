/* The rules of Eigen's primitives. Each primitive has three functions, which take its frame (see
 * Eigen.cpp) and an arena: `_tangent` for forward mode, and `_keep` and `_reverse` for the
 * augmented primal and the adjoint. Only what `_keep` takes from its arena lasts. */
#include "Solves.h"
#include "Spectra.h"

struct Check {

  const char *Message;
  Real *Data, *Shadow;
};

void EXPORTED(checked_tangent)(struct Check *G, struct KinaseArena *Scratch) {
  (void)Scratch;
  kinase_fail_if(G->Shadow != NULL, G->Message);
}

void EXPORTED(checked_keep)(struct Check *G, struct KinaseArena *Tape) {
  EXPORTED(checked_tangent)(G, Tape);
}

void EXPORTED(checked_reverse)(struct Check *G, struct KinaseArena *Scratch) {
  (void)G, (void)Scratch;
}
