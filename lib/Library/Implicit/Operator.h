/* Vectors, and square matrices that are known only by their products. */
#ifndef KINASE_LIBRARY_IMPLICIT_OPERATOR_H
#define KINASE_LIBRARY_IMPLICIT_OPERATOR_H

#include "../../Target/RuntimeHelpers.h"

#include <math.h>
#include <stdio.h>

typedef int64_t Int;

typedef struct {
  Int N;
  /* The relative rounding error of a product. */
  double Epsilon;
  void *Context;
  /* Y = A X */
  void (*Multiply)(void *Context, const double *X, double *Y);
  /* Y is about inverse(A) X. May be null. */
  void (*Precondition)(void *Context, const double *X, double *Y);
} Operator;

#define EACH(I, N) for (Int I = 0; I < (N); I++)

static inline Int least(Int A, Int B) { return A < B ? A : B; }
static inline Int most(Int A, Int B) { return A > B ? A : B; }

static inline double *zeros(Int N) { return allocateZeros(N * sizeof(double)); }
static inline void copy(Int N, const double *X, double *Y) { memcpy(Y, X, N * sizeof *X); }
static inline void clear(Int N, double *X) { memset(X, 0, N * sizeof *X); }

static double dot(Int N, const double *X, const double *Y) {
#pragma clang fp reassociate(on)
  double Sum = 0;
  EACH(I, N) Sum += X[I] * Y[I];
  return Sum;
}

static inline double length(Int N, const double *X) { return sqrt(dot(N, X, X)); }

/* The largest magnitude, or NaN if there is one. */
static double largest(Int N, const double *X) {
  double Most = 0;
  EACH(I, N) Most = fabs(X[I]) > Most || X[I] != X[I] ? fabs(X[I]) : Most;
  return Most;
}

/* Y += Alpha X */
static void addMultiple(Int N, double Alpha, const double *X, double *Y) {
  EACH(I, N) Y[I] += Alpha * X[I];
}

static void divide(Int N, double *X, double Divisor) { EACH(I, N) X[I] /= Divisor; }

/* Numbers from 0.5 to 1.5 with no pattern, the same each time. */
static void fillIrregularly(Int N, double *X) {
  uint64_t State = 1;
  EACH(I, N) {
    State = State * 6364136223846793005U + 1442695040888963407U;
    X[I] = 0.5 + (double)(State >> 11) * 0x1p-53;
  }
}

#endif
