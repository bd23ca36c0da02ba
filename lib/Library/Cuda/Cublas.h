/* What the derivatives of cuBLAS's routines share. They call cuBLAS with the program's handle, in
 * the precision of the routine, and with their scalars on the host. */
#ifndef KINASE_LIBRARY_CUDA_CUBLAS_H
#define KINASE_LIBRARY_CUDA_CUBLAS_H

#include "Steps.h"

static bool isSingle(void) { return Now.Site->Routine[strlen("cublas")] == 'S'; }

static size_t realBytes(void) { return isSingle() ? sizeof(float) : sizeof(double); }

typedef union {
  float Single;
  double Double;
} Real;

static Real toReal(double X) {
  return isSingle() ? (Real){.Single = (float)X} : (Real){.Double = X};
}

static double fromReal(Real X) { return isSingle() ? X.Single : X.Double; }

static void expectBlas(int Status) {
  char Number[16];
  if (Status && snprintf(Number, sizeof Number, "%d", Status))
    stopAt("a call to cuBLAS has failed with the status ", Number, "check the call's arguments");
}

#define BLAS(Name, ...)                                                                            \
  expectBlas((isSingle() ? cublasS##Name : cublasD##Name)(pointerIn(0), __VA_ARGS__))
#define REAL(X) ((Real[]){toReal(X)})

/* A scalar that is passed by address, on either side. */
typedef struct {
  double Value;
  char *Shadow;
} Factor;

static double readReal(const char *Address) {
  Real X = toReal(0);
  if (Address && blockAt(Address))
    copyNow(&X, Address, realBytes());
  else if (Address)
    memcpy(&X, Address, realBytes());
  return fromReal(X);
}

static void writeReal(char *Address, double X) { copyNow(Address, REAL(X), realBytes()); }

static void addReal(char *Address, double X) { writeReal(Address, readReal(Address) + X); }

static Factor factorIn(int Number) {
  Array A = arrayIn(Number);
  return (Factor){readReal(A.Pointer), isVaried(A) ? shadowOf(A) : NULL};
}

/* A matrix by columns, or a batch of them. A vector is one row, which may run backwards. */
typedef struct {
  Array Memory;
  char *Value, *Shadow;
  int Rows, Columns, Step;
  long long Stride;
} Matrix;

static Matrix matrixOf(Array A, int Rows, int Columns, int Step, long long Stride) {
  if (A.In)
    A.In->Elements |= isSingle() ? KinaseSingle : KinaseDouble;
  return (Matrix){A, A.Pointer, isVaried(A) ? shadowOf(A) : NULL, Rows, Columns, Step, Stride};
}

static Matrix vectorIn(int Number, int Length) {
  return matrixOf(arrayIn(Number), 1, Length, integerIn(Number + 1), 0);
}

static Range reachOfMatrix(Matrix M, int Batch) {
  if (M.Rows <= 0 || M.Columns <= 0 || Batch <= 0)
    return (Range){0, 0};
  size_t Bytes = ((size_t)(M.Columns - 1) * abs(M.Step) + M.Rows) * realBytes();
  return hullOf(rangeAt(M.Value, Bytes),
                rangeAt(M.Value + (Batch - 1) * M.Stride * (long long)realBytes(), Bytes));
}

static void needMatrix(Matrix M, int Batch, bool IsNeeded) {
  noteNeed(M.Memory, IsNeeded ? reachOfMatrix(M, Batch) : (Range){0, 0});
}

/* Returns whether the output has a shadow. */
static bool findOutput(Matrix *M, bool IsVaried) {
  if (IsVaried)
    makeVaried(M->Memory);
  return (M->Shadow = shadowOf(M->Memory));
}

/* Zero leaves no NaN behind. */
static void scale(char *Start, Matrix Shape, double By) {
  int Step = abs(Shape.Step);
  if (By != 1)
    BLAS(geam, AsItIs, AsItIs, Shape.Rows, Shape.Columns, REAL(By), Start, Step, REAL(0), Start,
         Step, Start, Step);
}

static double dot(int Length, const char *X, int StepOfX, const char *Y, int StepOfY) {
  Real Result = toReal(0);
  BLAS(dot_v2, Length, X, StepOfX, Y, StepOfY, &Result);
  return fromReal(Result);
}

static void addVector(double By, const char *From, int Step, char *To, Matrix Shape) {
  if (By != 0 && From && To)
    BLAS(axpy_v2, Shape.Columns, REAL(By), From, Step, To, Shape.Step);
}

typedef struct {
  void (*Tangent)(void *), (*Adjoint)(void *);
} Derivatives;

static void runOnHandle(void (*Work)(void *), void *Data) {
  Stream Own = NULL;
  int Mode = 0;
  expectBlas(cublasGetStream_v2(pointerIn(0), &Own));
  expectBlas(cublasGetPointerMode_v2(pointerIn(0), &Mode));
  if (Own != Now.Current)
    expectBlas(cublasSetStream_v2(pointerIn(0), Now.Current));
  expectBlas(cublasSetPointerMode_v2(pointerIn(0), ScalarsOnHost));
  Work(Data);
  expectBlas(cublasSetPointerMode_v2(pointerIn(0), Mode));
  if (Own != Now.Current)
    expectBlas(cublasSetStream_v2(pointerIn(0), Own));
}

/* The data of each routine starts with its `Derivatives`. */
static void *beginBlas(KinaseCall *Call, size_t (*BytesOf)(void), size_t Bytes) {
  Stream On = NULL;
  enterCall(Call);
  expectBlas(cublasGetStream_v2(pointerIn(0), &On));
  return beginStep(On, Bytes + (BytesOf ? BytesOf() : 0));
}

static void reverseBlas(void *Data) { runOnHandle(((Derivatives *)Data)->Adjoint, Data); }

/* Comes before the routine itself. */
static void differentiateBlas(Derivatives *Data, Derivatives Own) {
  *Data = Own;
  if (isTangent())
    runOnHandle(Own.Tangent, Data);
  else
    currentStep()->Reverse = reverseBlas;
}

#endif
