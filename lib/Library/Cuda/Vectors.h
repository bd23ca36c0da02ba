/* cuBLAS's routines for vectors. */
#ifndef KINASE_LIBRARY_CUDA_VECTORS_H
#define KINASE_LIBRARY_CUDA_VECTORS_H

#include "Cublas.h"

/* Y = Alpha op(A) X + Beta Y. `axpy` has no A and a Beta of 1, and `scal` has no X. */
typedef struct {
  Derivatives Own;
  Factor Alpha, Beta;
  Matrix A, X, Y;
  bool HasMatrix, Turns;
} Update;

/* Its adjoint would be an output with a step of zero, where cuBLAS's threads race. */
static void expectDistinct(Matrix V) {
  if (!isTangent() && V.Shadow && V.Step == 0 && V.Columns > 1)
    stopAt("an active vector has an increment of zero", "", "repeat the element in a kernel");
}

/* To += By op(A) X */
static void apply(const Update *U, double By, const char *A, bool Turns, const char *X, int Step,
                  char *To, Matrix Shape) {
  if (!U->HasMatrix)
    addVector(By, X, Step, To, Shape);
  else if (By != 0 && A && X && To)
    BLAS(gemv_v2, Turns, U->A.Rows, U->A.Columns, REAL(By), A, U->A.Step, X, Step, REAL(1), To,
         Shape.Step);
}

static void tangentOfUpdate(void *Data) {
  const Update *U = Data;
  Matrix X = U->X, Y = U->Y;
  scale(Y.Shadow, Y, U->Beta.Value);
  addVector(readReal(U->Beta.Shadow), Y.Value, Y.Step, Y.Shadow, Y);
  apply(U, U->Alpha.Value, U->A.Value, U->Turns, X.Shadow, X.Step, Y.Shadow, Y);
  apply(U, readReal(U->Alpha.Shadow), U->A.Value, U->Turns, X.Value, X.Step, Y.Shadow, Y);
  if (U->HasMatrix)
    apply(U, U->Alpha.Value, U->A.Shadow, U->Turns, X.Value, X.Step, Y.Shadow, Y);
}

static void adjointOfUpdate(void *Data) {
  const Update *U = Data;
  Matrix X = U->X, Y = U->Y, Plain = {.Columns = Y.Columns, .Step = 1};
  if (U->Alpha.Shadow) {
    Plain.Value = takeZeros(Y.Columns * realBytes());
    apply(U, 1, U->A.Value, U->Turns, X.Value, X.Step, Plain.Value, Plain);
    addReal(U->Alpha.Shadow, dot(Y.Columns, Y.Shadow, Y.Step, Plain.Value, 1));
  }
  if (U->Beta.Shadow)
    addReal(U->Beta.Shadow, dot(Y.Columns, Y.Shadow, Y.Step, Y.Value, Y.Step));
  if (U->A.Shadow)
    BLAS(ger_v2, U->A.Rows, U->A.Columns, REAL(U->Alpha.Value), U->Turns ? X.Value : Y.Shadow,
         U->Turns ? X.Step : Y.Step, U->Turns ? Y.Shadow : X.Value, U->Turns ? Y.Step : X.Step,
         U->A.Shadow, U->A.Step);
  apply(U, U->Alpha.Value, U->A.Value, !U->Turns, Y.Shadow, Y.Step, X.Shadow, X);
  scale(Y.Shadow, Y, U->Beta.Value);
}

static void differentiateUpdate(Update *U) {
  if (U->Y.Columns <= 0 || (U->HasMatrix && U->X.Columns <= 0))
    return;
  expectDistinct(U->X);
  bool HasSeeds =
      findOutput(&U->Y, U->A.Shadow || U->X.Shadow || U->Alpha.Shadow || U->Beta.Shadow);
  if (U->HasMatrix)
    needMatrix(U->A, 1, U->X.Shadow || U->Alpha.Shadow);
  if (U->X.Value)
    needMatrix(U->X, 1, U->A.Shadow || U->Alpha.Shadow);
  needMatrix(U->Y, 1, U->Beta.Shadow);
  noteWrite(U->Y.Memory, reachOfMatrix(U->Y, 1));
  if (HasSeeds)
    differentiateBlas(&U->Own, (Derivatives){tangentOfUpdate, adjointOfUpdate});
}

/* X . Y, or the norm of X, which is then Y too. */
typedef struct {
  Derivatives Own;
  Matrix X, Y, Result;
  bool IsNorm;
} Contraction;

/* A norm of zero has the slope zero. */
static double slopeOf(const Contraction *C) {
  Real Norm = toReal(0);
  if (!C->IsNorm)
    return 1;
  BLAS(nrm2_v2, C->X.Columns, C->X.Value, C->X.Step, &Norm);
  return fromReal(Norm) == 0 ? 0 : 0.5 / fromReal(Norm);
}

static void tangentOfContraction(void *Data) {
  const Contraction *C = Data;
  Matrix X = C->X, Y = C->Y;
  double Sum = (X.Shadow ? dot(X.Columns, X.Shadow, X.Step, Y.Value, Y.Step) : 0) +
               (Y.Shadow ? dot(X.Columns, X.Value, X.Step, Y.Shadow, Y.Step) : 0);
  writeReal(C->Result.Shadow, Sum * slopeOf(C));
}

static void adjointOfContraction(void *Data) {
  const Contraction *C = Data;
  double Seed = readReal(C->Result.Shadow);
  writeReal(C->Result.Shadow, 0);
  Seed *= C->X.Shadow || C->Y.Shadow ? slopeOf(C) : 0;
  addVector(Seed, C->Y.Value, C->Y.Step, C->X.Shadow, C->X);
  addVector(Seed, C->X.Value, C->X.Step, C->Y.Shadow, C->Y);
}

static void differentiateContraction(Contraction *C, int ResultAt) {
  expectDistinct(C->X);
  expectDistinct(C->Y);
  C->Result = matrixOf(arrayIn(ResultAt), 1, 1, 1, 0);
  bool HasSeed = findOutput(&C->Result, C->X.Shadow || C->Y.Shadow);
  needMatrix(C->X, 1, HasSeed && C->Y.Shadow);
  needMatrix(C->Y, 1, HasSeed && C->X.Shadow);
  noteWrite(C->Result.Memory, reachOfMatrix(C->Result, 1));
  if (HasSeed)
    differentiateBlas(&C->Own, (Derivatives){tangentOfContraction, adjointOfContraction});
}

#endif
