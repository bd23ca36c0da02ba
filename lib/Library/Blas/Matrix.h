/* The algebra that the rules are written in: views of matrices, and operations on them that pick
 * the library routine for their shapes. A vector is a matrix of one column. */
#ifndef KINASE_LIBRARY_BLAS_MATRIX_H
#define KINASE_LIBRARY_BLAS_MATRIX_H

#include "Outermost.h"

#include <float.h>

#ifdef SINGLE
typedef float Real;
static const Real Epsilon = FLT_EPSILON, SmallestNormal = FLT_MIN;
#else
typedef double Real;
static const Real Epsilon = DBL_EPSILON, SmallestNormal = DBL_MIN;
#endif
typedef int64_t Int;
typedef struct KinaseArena Arena;

/* The library in column-major order. Binding.cpp defines these in the convention of the program's
 * own call, from the signatures in Routines.cpp. */
Real kinase_library_dot(Int N, Real *X, Int IncX, Real *Y, Int IncY);
void kinase_library_axpy(Int N, Real Alpha, Real *X, Int IncX, Real *Y, Int IncY);
void kinase_library_gemv(Int Trans, Int M, Int N, Real Alpha, Real *A, Int LdA, Real *X, Int IncX,
                         Real Beta, Real *Y, Int IncY);
void kinase_library_ger(Int M, Int N, Real Alpha, Real *X, Int IncX, Real *Y, Int IncY, Real *A,
                        Int LdA);
void kinase_library_symv(Int Lower, Int N, Real Alpha, Real *A, Int LdA, Real *X, Int IncX,
                         Real Beta, Real *Y, Int IncY);
void kinase_library_syr2(Int Lower, Int N, Real Alpha, Real *X, Int IncX, Real *Y, Int IncY,
                         Real *A, Int LdA);
void kinase_library_trmv(Int Lower, Int Trans, Int Unit, Int N, Real *A, Int LdA, Real *X, Int Inc);
void kinase_library_trsv(Int Lower, Int Trans, Int Unit, Int N, Real *A, Int LdA, Real *X, Int Inc);
void kinase_library_gemm(Int TransA, Int TransB, Int M, Int N, Int K, Real Alpha, Real *A, Int LdA,
                         Real *B, Int LdB, Real Beta, Real *C, Int LdC);
void kinase_library_symm(Int Right, Int Lower, Int M, Int N, Real Alpha, Real *A, Int LdA, Real *B,
                         Int LdB, Real Beta, Real *C, Int LdC);
void kinase_library_syr2k(Int Lower, Int Trans, Int N, Int K, Real Alpha, Real *A, Int LdA, Real *B,
                          Int LdB, Real Beta, Real *C, Int LdC);
void kinase_library_trmm(Int Right, Int Lower, Int Trans, Int Unit, Int M, Int N, Real Alpha,
                         Real *A, Int LdA, Real *B, Int LdB);
void kinase_library_trsm(Int Right, Int Lower, Int Trans, Int Unit, Int M, Int N, Real Alpha,
                         Real *A, Int LdA, Real *B, Int LdB);

/* Its argument, with no derivative. */
Real kinase_library_constant(Real X);

/* The elements that count. In a product a triangle without its diagonal has ones there. */
enum Part { Upper = 1, Diagonal = 2, Lower = 4, Full = Upper | Diagonal | Lower };

/* All but `Transposed` describes the storage, where (I, J) lies at `I * Inc + J * Lead`. */
typedef struct {
  Real *Data;
  Int Height, Width, Inc, Lead;
  int Part;
  bool IsVector, Transposed;
} Matrix;

INLINE Int rows(Matrix A) { return A.Transposed ? A.Width : A.Height; }
INLINE Int columns(Matrix A) { return A.Transposed ? A.Height : A.Width; }
INLINE bool isEmpty(Matrix A) { return A.Height <= 0 || A.Width <= 0; }
INLINE bool isLower(Matrix A) { return A.Part & Lower; }
INLINE bool isUnit(Matrix A) { return !(A.Part & Diagonal); }
INLINE int mirrored(int Part) { return (Part & Diagonal) | (Part & Upper) << 2 | Part >> 2; }
INLINE int partOf(Matrix A) { return A.Transposed ? mirrored(A.Part) : A.Part; }

INLINE Real *at(Matrix A, Int I, Int J) {
  return A.Data + (A.Transposed ? J * A.Inc + I * A.Lead : I * A.Inc + J * A.Lead);
}

/* BLAS takes a vector by its lowest address, whichever way it runs. */
INLINE Real *lowest(Matrix X) { return X.Data + (X.Inc < 0 ? (X.Height - 1) * X.Inc : 0); }

INLINE Matrix transposedIf(bool Condition, Matrix A) {
  A.Transposed ^= Condition;
  return A;
}

INLINE Matrix transposed(Matrix A) { return transposedIf(true, A); }

INLINE Matrix only(int Part, Matrix A) {
  A.Part = A.Transposed ? mirrored(Part) : Part;
  return A;
}

INLINE Matrix block(Matrix A, Int I, Int J, Int Rows, Int Columns) {
  A.Data = A.Data ? at(A, I, J) : NULL;
  A.Height = A.Transposed ? Columns : Rows;
  A.Width = A.Transposed ? Rows : Columns;
  return A;
}

/* The same shape without gaps, in other memory. */
INLINE Matrix packed(Matrix A, Real *Data) {
  A.Data = Data;
  A.Inc = 1;
  A.Lead = A.Height > 1 ? A.Height : 1;
  return A;
}

/* Loops over the stored columns J of `A`, and the rows from `First` to `End` that count in each. */
#define EACH_COLUMN(A)                                                                             \
  for (Int J = 0, First = 0, End = 0;                                                              \
       J < (A).Width && (First = (A).Part & Upper ? 0 : J + isUnit(A),                             \
                        End = isLower(A) || J >= (A).Height ? (A).Height : J + !isUnit(A), true);  \
       J++)
#define EACH(A) EACH_COLUMN(A) for (Int I = First; I < End; I++)
#define STORED(A) (A).Data[I * (A).Inc + J * (A).Lead]

/* `X`, with strides such that its elements are stored as those of `Y` are. */
INLINE Matrix alignedWith(Matrix Y, Matrix X) {
  bool Differs = X.Transposed != Y.Transposed;
  Y.Data = X.Data;
  Y.Inc = Differs ? X.Lead : X.Inc;
  Y.Lead = Differs ? X.Inc : X.Lead;
  return Y;
}

static void fill(Matrix Y, Real Value) { EACH(Y) STORED(Y) = Value; }

static bool isZero(Matrix X) {
  bool Zero = true;
  EACH(X) Zero &= STORED(X) == 0;
  return Zero;
}

INLINE Real magnitude(Real X) { return X < 0 ? -X : X; }

static Real largest(Matrix X) {
  Real Most = 0;
  EACH(X) Most = magnitude(STORED(X)) > Most ? magnitude(STORED(X)) : Most;
  return Most;
}

/* A bound on the rounding errors of a computed matrix. */
static Real noiseIn(Matrix X) { return (16 + 2 * rows(X)) * Epsilon * largest(X); }

/* Y = X */
static void copy(Matrix X, Matrix Y) {
  X = alignedWith(Y, X);
  EACH(Y) STORED(Y) = STORED(X);
}

/* Y = Beta Y, where zero wipes out even what is not finite. */
static void scale(Real Beta, Matrix Y) {
  if (Beta == 1 && kinase_blas_is_outermost())
    return;
  if (Beta == 0 && kinase_blas_is_outermost())
    fill(Y, 0);
  else
    EACH(Y) STORED(Y) = Beta * (Beta == 0 && !__builtin_isfinite(STORED(Y)) ? 0 : STORED(Y));
}

static void scaleDiagonal(Real Factor, Matrix Y) {
  for (Int I = 0; I < Y.Height; I++)
    *at(Y, I, I) *= Factor;
}

/* Y += Alpha X */
static void add(Real Alpha, Matrix X, Matrix Y) {
  if (Y.IsVector && X.Inc && Y.Inc) {
    kinase_library_axpy(Y.Height, Alpha, lowest(X), X.Inc, lowest(Y), Y.Inc);
    return;
  }
  X = alignedWith(Y, X);
  EACH(Y) STORED(Y) += Alpha * STORED(X);
}

/* The sum of the products of the elements that count in Y. */
static Real inner(Matrix X, Matrix Y) {
  if (Y.IsVector)
    return kinase_library_dot(Y.Height, lowest(X), X.Inc, lowest(Y), Y.Inc);
  Real Sum = 0;
  X = alignedWith(Y, X);
  EACH(Y) Sum += STORED(X) * STORED(Y);
  return Sum;
}

INLINE Matrix allocateLike(Arena *Memory, Matrix A) {
  enum { ShortestAligned = 256 };
  Int Bytes = isEmpty(A) ? 0 : A.Height * A.Width * (Int)sizeof(Real);
  return packed(A, kinase_arena_allocate(Memory, Bytes, Bytes < ShortestAligned ? 8 : CacheLine));
}

INLINE Matrix zerosLike(Arena *Memory, Matrix A) {
  Matrix Zeros = allocateLike(Memory, only(Full, A));
  fill(Zeros, 0);
  return Zeros;
}

/* A full copy, with zeros for the elements that do not count. */
INLINE Matrix dense(Arena *Memory, Matrix A) {
  Matrix Copy = zerosLike(Memory, A);
  copy(A, only(partOf(A), Copy));
  return Copy;
}

static Matrix zeros(Arena *Memory, Int Rows, Int Columns) {
  return zerosLike(Memory, (Matrix){.Height = Rows, .Width = Columns});
}

static Matrix ones(Arena *Memory, Int Rows, Int Columns) {
  Matrix Ones = zeros(Memory, Rows, Columns);
  fill(Ones, 1);
  return Ones;
}

static Matrix identity(Arena *Memory, Int Rows, Int Columns) {
  Matrix Axes = zeros(Memory, Rows, Columns);
  for (Int I = 0; I < Columns; I++)
    *at(Axes, I, I) = 1;
  return Axes;
}

/* Ones where A has no zeros. */
static Matrix pattern(Arena *Memory, Matrix A) {
  A = dense(Memory, A);
  EACH(A) STORED(A) = STORED(A) != 0;
  return A;
}

/* A copy that is constant to an outer derivative. */
static Matrix frozen(Arena *Memory, Matrix A) {
  Matrix Copy = zerosLike(Memory, A);
  EACH(A) STORED(Copy) = kinase_library_constant(STORED(A));
  return Copy;
}

/* Room for integers of either width. */
INLINE Int *integers(Arena *Memory, Int Count) {
  return kinase_arena_allocate(Memory, Count * sizeof(Int), sizeof(Int));
}

static void multiplyStored(Real Alpha, Matrix A, Matrix B, Matrix C) {
  if (C.IsVector)
    kinase_library_gemv(A.Transposed, A.Height, A.Width, Alpha, A.Data, A.Lead, lowest(B), B.Inc, 1,
                        lowest(C), C.Inc);
  else if (A.IsVector)
    kinase_library_ger(C.Height, C.Width, Alpha, lowest(A), A.Inc, lowest(B), B.Inc, C.Data,
                       C.Lead);
  else
    kinase_library_gemm(A.Transposed, B.Transposed, C.Height, C.Width, columns(A), Alpha, A.Data,
                        A.Lead, B.Data, B.Lead, 1, C.Data, C.Lead);
}

/* C += Alpha A B */
INLINE void multiply(Real Alpha, Matrix A, Matrix B, Matrix C) {
  if (isEmpty(A) || isEmpty(B))
    return;
  if (C.Transposed)
    multiplyStored(Alpha, transposed(B), transposed(A), C);
  else
    multiplyStored(Alpha, A, B, C);
}

static Matrix product(Arena *Memory, Matrix A, Matrix B) {
  Matrix C = zeros(Memory, rows(A), columns(B));
  multiply(1, A, B, C);
  return C;
}

/* C += Alpha S B, for a symmetric S. B and C are both transposed, or neither is. */
static void multiplySymmetric(Real Alpha, Matrix S, Matrix B, Matrix C) {
  if (isEmpty(C))
    return;
  if (C.IsVector)
    kinase_library_symv(isLower(S), C.Height, Alpha, S.Data, S.Lead, lowest(B), B.Inc, 1, lowest(C),
                        C.Inc);
  else
    kinase_library_symm(C.Transposed, isLower(S), C.Height, C.Width, Alpha, S.Data, S.Lead, B.Data,
                        B.Lead, 1, C.Data, C.Lead);
}

/* S += Alpha (A B' + B A'), for a symmetric S. A and B are both transposed, or neither is. */
static void addSymmetrised(Real Alpha, Matrix A, Matrix B, Matrix S) {
  if (isEmpty(A))
    return;
  if (A.IsVector)
    kinase_library_syr2(isLower(S), S.Height, Alpha, lowest(A), A.Inc, lowest(B), B.Inc, S.Data,
                        S.Lead);
  else
    kinase_library_syr2k(isLower(S), A.Transposed, S.Height, columns(A), Alpha, A.Data, A.Lead,
                         B.Data, B.Lead, 1, S.Data, S.Lead);
}

/* X = T X, for a triangular T. */
static void multiplyTriangular(Matrix T, Matrix X) {
  if (isEmpty(X))
    return;
  if (X.IsVector)
    kinase_library_trmv(isLower(T), T.Transposed, isUnit(T), X.Height, T.Data, T.Lead, lowest(X),
                        X.Inc);
  else
    kinase_library_trmm(X.Transposed, isLower(T), T.Transposed != X.Transposed, isUnit(T), X.Height,
                        X.Width, 1, T.Data, T.Lead, X.Data, X.Lead);
}

/* X = inverse(T) X, for a triangular T. */
static void divideTriangular(Matrix T, Matrix X) {
  if (isEmpty(X))
    return;
  if (X.IsVector)
    kinase_library_trsv(isLower(T), T.Transposed, isUnit(T), X.Height, T.Data, T.Lead, lowest(X),
                        X.Inc);
  else
    kinase_library_trsm(X.Transposed, isLower(T), T.Transposed != X.Transposed, isUnit(T), X.Height,
                        X.Width, 1, T.Data, T.Lead, X.Data, X.Lead);
}

/* T += Alpha A B', in the elements that count. */
static void addToTriangle(Arena *Memory, Real Alpha, Matrix A, Matrix B, Matrix T) {
  if (columns(A) != 1) {
    Matrix Product = zerosLike(Memory, T);
    multiply(Alpha, A, transposed(B), Product);
    add(1, Product, T);
    return;
  }
  if (T.Transposed)
    EACH(T) STORED(T) += Alpha * *at(A, J, 0) * *at(B, I, 0);
  else
    EACH(T) STORED(T) += Alpha * *at(B, J, 0) * *at(A, I, 0);
}

#endif
