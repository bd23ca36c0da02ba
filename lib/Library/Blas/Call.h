/* One call to BLAS or LAPACK, as the plugin hands it to the rules: the same for CBLAS and Fortran,
 * and for both precisions. In reverse mode it is the frame. */
#ifndef KINASE_LIBRARY_BLAS_CALL_H
#define KINASE_LIBRARY_BLAS_CALL_H

#include <stdint.h>

struct BlasScalar {
  double Value;
  /* The tangent, or the adjoint. */
  double Change;
  int64_t IsActive;
  /* Where the adjoint of one of Fortran's scalars goes. */
  void *Shadow;
};

struct BlasArray {
  /* The shadow of a constant is null. */
  void *Value, *Shadow;
  /* The increment of a vector, or the leading dimension of a matrix. */
  int64_t Step;
  /* Whether the memory may change between the call's return and its reverse. */
  int64_t Overwritten;
  /* Set by the rules: packed copies from before and after the call, and the elements spanned. */
  void *Kept[2];
  int64_t Span;
};

struct BlasCall {
  /* Options are 0 or 1. */
  int8_t RowMajor, TransA, TransB, Right, Lower, Unit;
  /* Without one there is nothing to do. */
  int8_t HasActiveOutput;
  int64_t M, N, K, Info;
  struct BlasScalar Alpha, Beta, Result;
  /* Vectors take these places too. */
  struct BlasArray A, B, C;
  /* So does a workspace of integers. */
  struct BlasArray Pivots;

  /* Only the frames of routines that take a workspace go on from here. */
  int64_t Room, IntegerRoom;
  /* Letters, in lower case. */
  int8_t JobU, JobV;
  /* Whether the caller is seen to read what the routine leaves in A, and how many values. */
  int8_t ReadsA;
  int64_t ValuesRead;
  /* The first is for eigenvalues, singular values, or the factors of reflectors. */
  struct BlasArray Values, Work;
};

#endif
