/* The LU factors of a matrix that is small or narrow, which is assembled from a few products:
 * columns that are further apart than the band is wide share no row, so one product gives them all.
 */
#ifndef KINASE_LIBRARY_IMPLICIT_BAND_H
#define KINASE_LIBRARY_IMPLICIT_BAND_H

#include "Operator.h"

typedef struct {
  /* `Half` diagonals lie on each side of the main one. A row has room for as many more, which
   * pivoting fills. There are no elements if there is no band. */
  Int N, Half;
  double *Elements, *RowScales, *ColumnScales;
  Int *Pivots;
} Band;

#define ELEMENT(B, I, J) (B)->Elements[(I) * 3 * (B)->Half + (B)->Half + (J)]

/* Loops over the indices from `Before` below `Middle` to `After` above it. */
#define AROUND(I, B, Middle, Before, After)                                                        \
  for (Int I = most((Middle) - (Before), 0); I <= least((Middle) + (After), (B)->N - 1); I++)

/* Whether the band is the whole matrix, as far as one more product shows. */
static bool isComplete(const Band *B, const Operator *A, double *X, double *Y) {
  fillIrregularly(B->N, X);
  A->Multiply(A->Context, X, Y);
  EACH(I, B->N) {
    double Size = 0;
    AROUND(J, B, I, B->Half, B->Half) {
      Y[I] -= ELEMENT(B, I, J) * X[J];
      Size += fabs(ELEMENT(B, I, J));
    }
    if (fabs(Y[I]) > 64 * A->Epsilon * Size)
      return false;
  }
  return true;
}

/* `X` and `Y` are scratch. */
static Band assemble(const Operator *A, Int Half, double *X, double *Y) {
  Int N = A->N, Groups = least(N, 2 * Half + 1), Count = N * (3 * Half + 1);
  double *All = zeros(Count + 3 * N);
  Band B = {N, Half, All, All + Count, All + Count + N, (Int *)(All + Count + 2 * N)};
  EACH(Group, Groups) {
    EACH(J, N) X[J] = J % Groups == Group;
    A->Multiply(A->Context, X, Y);
    for (Int J = Group; J < N; J += Groups)
      AROUND(I, &B, J, Half, Half) ELEMENT(&B, I, J) = Y[I];
  }
  if (Half >= N - 1 || isComplete(&B, A, X, Y))
    return B;
  free(All);
  return (Band){0};
}

/* Tries the width of the middle column, and then the widest that pays. */
static Band findBand(const Operator *A, double *X, double *Y) {
  enum { Widest = 32 };
  Int N = A->N, Half = 0;
  if (N <= 2 * Widest + 1)
    return assemble(A, N - 1, X, Y);
  EACH(J, N) X[J] = J == N / 2;
  A->Multiply(A->Context, X, Y);
  EACH(I, N) Half = Y[I] != 0 ? most(Half, llabs(I - N / 2)) : Half;
  if (Half > Widest)
    return (Band){0};
  Band B = assemble(A, Half, X, Y);
  return B.Elements || Half == Widest ? B : assemble(A, Widest, X, Y);
}

/* Makes the largest element of each row and column 1, so that units do not decide what is singular.
 */
static void equilibrate(const Band *B) {
  EACH(I, B->N) {
    B->RowScales[I] = largest(2 * B->Half + 1, &ELEMENT(B, I, I - B->Half));
    AROUND(J, B, I, B->Half, B->Half) {
      ELEMENT(B, I, J) /= B->RowScales[I];
      B->ColumnScales[J] = fmax(B->ColumnScales[J], fabs(ELEMENT(B, I, J)));
    }
  }
  EACH(I, B->N) AROUND(J, B, I, B->Half, B->Half) ELEMENT(B, I, J) /= B->ColumnScales[J];
}

static inline void swap(double *A, double *B) {
  double Old = *A;
  *A = *B;
  *B = Old;
}

/* Fails if a pivot is no more than rounding, or is not finite. */
static bool factorise(const Band *B, double Epsilon) {
  equilibrate(B);
  EACH(K, B->N) {
    Int Best = K;
    AROUND(I, B, K, 0, B->Half) {
      if (fabs(ELEMENT(B, I, K)) > fabs(ELEMENT(B, Best, K)))
        Best = I;
    }
    B->Pivots[K] = Best;
    AROUND(J, B, K, 0, 2 * B->Half) swap(&ELEMENT(B, K, J), &ELEMENT(B, Best, J));
    if (!(fabs(ELEMENT(B, K, K)) > 8 * sqrt((double)B->N) * Epsilon))
      return false;
    AROUND(I, B, K, -1, B->Half) {
      double Factor = ELEMENT(B, I, K) /= ELEMENT(B, K, K);
      AROUND(J, B, K, -1, 2 * B->Half) ELEMENT(B, I, J) -= Factor * ELEMENT(B, K, J);
    }
  }
  return true;
}

/* X = inverse(B) X */
static void solveBand(const Band *B, double *X) {
  EACH(I, B->N) X[I] /= B->RowScales[I];
  EACH(K, B->N) {
    swap(&X[K], &X[B->Pivots[K]]);
    AROUND(I, B, K, -1, B->Half) X[I] -= ELEMENT(B, I, K) * X[K];
  }
  for (Int K = B->N - 1; K >= 0; K--) {
    AROUND(J, B, K, -1, 2 * B->Half) X[K] -= ELEMENT(B, K, J) * X[J];
    X[K] /= ELEMENT(B, K, K);
  }
  EACH(I, B->N) X[I] /= B->ColumnScales[I];
}

/* X = inverse(B') X */
static void solveTransposedBand(const Band *B, double *X) {
  EACH(I, B->N) X[I] /= B->ColumnScales[I];
  EACH(K, B->N) {
    X[K] /= ELEMENT(B, K, K);
    AROUND(J, B, K, -1, 2 * B->Half) X[J] -= ELEMENT(B, K, J) * X[K];
  }
  for (Int K = B->N - 1; K >= 0; K--) {
    AROUND(I, B, K, -1, B->Half) X[K] -= ELEMENT(B, I, K) * X[I];
    swap(&X[K], &X[B->Pivots[K]]);
  }
  EACH(I, B->N) X[I] /= B->RowScales[I];
}

#endif
