/* The calls that stand for Eigen's algorithms in the normal form.
 *
 * The algorithm itself runs as an inactive call, and gives the values. A *primitive* follows it,
 * does nothing, and has a rule (Library/Eigen) that gives those values their derivatives. The rules
 * use the primitives again, so they can be differentiated in turn.
 *
 * The C code exists in *variants*, which are named by the Itanium codes of a floating type and of
 * the type of sparse indices: `kinase_eigen_solved_di` is for `double` and `int`. */
#ifndef KINASE_LOWERING_EIGEN_PRIMITIVES_H
#define KINASE_LOWERING_EIGEN_PRIMITIVES_H

#include <stdint.h>

enum KinaseEigenMethod {
  ByConjugateGradients,
  ByBiconjugateGradients,
  /* The system's matrix is A^T A. */
  ByNormalEquations,
  /* The rest have a factor.  */
  BySparseCholesky,
  ByLlt,
  ByLdlt,
  ByLu,
  /* The factors are those of the transposed matrix. */
  ByTransposedLu,
};

/* The stored entries that count. Those of a triangle stand for their mirror images too. */
enum KinaseEigenPart { AllEntries, InnerFromOuter, InnerUpToOuter };

/* What becomes of a derivative if the solver has failed. */
enum KinaseEigenFailure { HasNotFailed, FailureGivesNan, FailureStops };

/* How the program may use the vectors of a decomposition. */
enum KinaseEigenUse {
  VectorsUnwanted,
  /* It calls no function that hands them out. */
  VectorsUnread,
  /* Only as in V S^p U^T, for a known p. If that is 0, it does not read the values. */
  VectorsInPower,
  VectorsInAnyWay,
};

#ifndef __cplusplus
#include <float.h>
#include <stdbool.h>
#include <stddef.h>

#ifndef VARIANT
#define REAL double
#define INDEX int32_t
#define VARIANT di
#endif

typedef REAL Real;
typedef INDEX Index;

#define EPSILON _Generic((Real)0, float: FLT_EPSILON, double: DBL_EPSILON, default: LDBL_EPSILON)
#define SMALLEST _Generic((Real)0, float: FLT_MIN, double: DBL_MIN, default: LDBL_MIN)
#define JOIN(Name, Variant) kinase_eigen_##Name##_##Variant
#define EXPAND(Name, Variant) JOIN(Name, Variant)
#define EXPORTED(Name) EXPAND(Name, VARIANT)

/* Where the entries of a matrix are. A dense one has a `Stride`, and no arrays. */
struct Pattern {
  int64_t Outer, Inner, IsRowMajor, Part, Stride;
  /* `Counts` is null if the matrix is compressed. */
  const Index *Starts, *Counts, *Indices;
};

#define PATTERN_PARAMETERS                                                                         \
  int64_t Outer, int64_t Inner, int64_t IsRowMajor, int64_t Part, int64_t Stride,                  \
      const Index *Starts, const Index *Counts, const Index *Indices
#define GIVEN_PATTERN {Outer, Inner, IsRowMajor, Part, Stride, Starts, Counts, Indices}
#define PATTERN_ARGUMENTS(P)                                                                       \
  (P).Outer, (P).Inner, (P).IsRowMajor, (P).Part, (P).Stride, (P).Starts, (P).Counts, (P).Indices

/* The factors of a direct method. Dense ones are all in `Values`, laid out as the matrix is. */
struct Factor {
  /* Where each row and each column of the matrix has gone, unless it has stayed. */
  const Index *RowOrder, *ColumnOrder;
  /* A sparse L, by columns. One of Cholesky's starts with its diagonal element unless there is a D.
   * Those of a supernode of LU's share the indices of the first, and have a part of U on top. */
  const Index *Starts, *IndexStarts, *Indices;
  const Real *Values, *Diagonal;
  /* The rest of a sparse U, by columns. */
  const Index *UpperStarts, *UpperIndices;
  const Real *UpperValues;
};

#define FACTOR_ARGUMENTS(F)                                                                        \
  (F).RowOrder, (F).ColumnOrder, (F).Starts, (F).IndexStarts, (F).Indices, (F).Values,             \
      (F).Diagonal, (F).UpperStarts, (F).UpperIndices, (F).UpperValues

/* `X` holds the solution of A X = B. Only the derivative of `B` is read: it may lie in the place of
 * X's, and `LoadOrder` may say where each element is. With a factor, that is so for `Values` too.
 */
void EXPORTED(solved)(int64_t Method, PATTERN_PARAMETERS, const Real *Values, /* The factor: */
                      const Index *, const Index *, const Index *, const Index *, const Index *,
                      const Real *, const Real *, const Index *, const Index *, const Real *,
                      double Tolerance, int64_t MostIterations, int64_t Failure,
                      const char *Message, const Index *LoadOrder, const Real *B, int64_t BStep,
                      Real *X, int64_t XStep);

/* A = U diag(S) V^T, where A has no more columns than rows, and U has `LeftColumns`. If `U` is
 * null, then A is symmetric, its lower triangle counts, and U = V. Only the derivative of A is
 * read, and it may lie in the place of V's. `Order` is 0 in the program's own calls: see Spectra.h.
 */
void EXPORTED(decomposed)(int64_t Use, int64_t Order, double Power, const char *Message,
                          int64_t Rows, int64_t Columns, int64_t LeftColumns, const Real *A,
                          int64_t ADown, int64_t AAcross, Real *U, int64_t UDown, int64_t UAcross,
                          Real *V, int64_t VDown, int64_t VAcross, Real *S);

/* Stops the program if the memory is active. */
void EXPORTED(checked)(const char *Message, Real *Data);
#endif

#endif
