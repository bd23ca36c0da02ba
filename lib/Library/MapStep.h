/* What a call to a linear map is to do. See LinearMap.h. */
#ifndef KINASE_LIBRARY_MAPSTEP_H
#define KINASE_LIBRARY_MAPSTEP_H

enum MapStep {
  /* Out = M In. A null `In` is zeros. */
  MapApply = 0,
  /* In += M' Out, and Out = 0. A null `In` gets nothing. */
  MapTranspose = 1,
  /* With that: other threads may add to `In` at the same time. */
  MapAtomically = 2,
  /* The program's own call, whose derivative is that of `MapApply`. */
  MapOriginal = 4,
};

#endif
