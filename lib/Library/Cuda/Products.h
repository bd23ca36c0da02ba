/* cuBLAS's products of matrices: C = alpha op(A) op(B) + beta C. */
#ifndef KINASE_LIBRARY_CUDA_PRODUCTS_H
#define KINASE_LIBRARY_CUDA_PRODUCTS_H

#include "Cublas.h"

/* The routines differ in how many parameters they have. */
enum { WithPointers = 15, WithStrides = 18 };
enum { TurnA = 1, TurnB, RowsOfC, ColumnsOfC, Depth, AlphaAt, FirstMatrix };

typedef struct {
  Matrix A, B, C;
} Product;

/* Each product is of `Batch` strided matrices. */
typedef struct {
  Derivatives Own;
  Factor Alpha, Beta;
  int Count, Batch;
  Product All[];
} Products;

static int batchGiven(void) {
  int Last = integerIn((int)Now.Site->Count - 1);
  return Now.Site->Count < WithPointers ? 1 : Last < 0 ? 0 : Last;
}

static size_t bytesOfProducts(void) {
  return (Now.Site->Count == WithPointers ? batchGiven() : 1) * sizeof(Product);
}

static Matrix inShadow(Matrix M) {
  M.Value = M.Shadow;
  return M;
}

static Matrix entryOf(Matrix Batch, int Number) {
  long long Offset = Number * Batch.Stride * (long long)realBytes();
  Batch.Value += Offset;
  Batch.Shadow = Batch.Shadow ? Batch.Shadow + Offset : NULL;
  return Batch;
}

/* Whether no two matrices of a batch share an element, as when they follow each other, or lie side
 * by side like the heads of an attention layer. */
static bool areDistinct(Matrix M, int Batch) {
  return M.Stride >= (long long)M.Step * M.Columns ||
         (M.Stride >= M.Rows && M.Stride * Batch <= M.Step);
}

/* Z = By op(X) op(Y) + Keeps Z. Does nothing if any is missing. */
static void multiply(int Batch, double By, Matrix X, bool TurnsX, Matrix Y, bool TurnsY,
                     double Keeps, Matrix Z) {
  int Inner = TurnsX ? X.Rows : X.Columns, Together = areDistinct(Z, Batch) ? Batch : 1;
  for (int Number = 0; X.Value && Y.Value && Z.Value && By != 0 && Number < Batch;
       Number += Together)
    BLAS(gemmStridedBatched, TurnsX, TurnsY, Z.Rows, Z.Columns, Inner, REAL(By),
         entryOf(X, Number).Value, X.Step, X.Stride, entryOf(Y, Number).Value, Y.Step, Y.Stride,
         REAL(Keeps), entryOf(Z, Number).Value, Z.Step, Z.Stride, Together);
}

static double innerProduct(Matrix X, Matrix Y) {
  bool IsDense = X.Step == X.Rows && Y.Step == Y.Rows && (long long)X.Rows * X.Columns <= INT32_MAX;
  double Sum = IsDense ? dot(X.Rows * X.Columns, X.Value, 1, Y.Value, 1) : 0;
  for (size_t Column = 0; !IsDense && Column < (size_t)X.Columns; Column++)
    Sum += dot(X.Rows, X.Value + Column * X.Step * realBytes(), 1,
               Y.Value + Column * Y.Step * realBytes(), 1);
  return Sum;
}

/* Scales the shadows of a batch, and adds a multiple of its values. */
static void scaleBatch(Matrix C, int Batch, double By, double OfValues) {
  if (C.Stride == (long long)C.Step * C.Columns && (long long)C.Columns * Batch <= INT32_MAX)
    C.Columns *= Batch, Batch = 1;
  for (int Number = 0; Number < Batch && (By != 1 || OfValues != 0); Number++) {
    Matrix M = entryOf(C, Number);
    BLAS(geam, AsItIs, AsItIs, M.Rows, M.Columns, REAL(By), M.Shadow, M.Step, REAL(OfValues),
         M.Value, M.Step, M.Shadow, M.Step);
  }
}

#define FOR_EACH_PRODUCT(Each, P)                                                                  \
  for (Product *Each = (P)->All; Each < (P)->All + (P)->Count; Each++)                             \
    if (Each->C.Shadow)

static void tangentOfProducts(void *Data) {
  Products *P = Data;
  bool TurnsA = integerIn(TurnA), TurnsB = integerIn(TurnB);
  double OfAlpha = readReal(P->Alpha.Shadow), OfBeta = readReal(P->Beta.Shadow);
  FOR_EACH_PRODUCT (Each, P) {
    scaleBatch(Each->C, P->Batch, P->Beta.Value, OfBeta);
    multiply(P->Batch, P->Alpha.Value, inShadow(Each->A), TurnsA, Each->B, TurnsB, 1,
             inShadow(Each->C));
    multiply(P->Batch, P->Alpha.Value, Each->A, TurnsA, inShadow(Each->B), TurnsB, 1,
             inShadow(Each->C));
    multiply(P->Batch, OfAlpha, Each->A, TurnsA, Each->B, TurnsB, 1, inShadow(Each->C));
  }
}

static void addToFactors(const Products *P, Product One) {
  if (P->Beta.Shadow)
    addReal(P->Beta.Shadow, innerProduct(inShadow(One.C), One.C));
  if (!P->Alpha.Shadow)
    return;
  Matrix Plain = {.Rows = One.C.Rows, .Columns = One.C.Columns, .Step = (int)larger(One.C.Rows, 1)};
  Now.Scratch.Used = 0;
  Plain.Value = takeZeros(larger((size_t)Plain.Rows * Plain.Columns, 1) * realBytes());
  multiply(1, 1, One.A, integerIn(TurnA), One.B, integerIn(TurnB), 0, Plain);
  addReal(P->Alpha.Shadow, innerProduct(inShadow(One.C), Plain));
}

static void adjointOfProducts(void *Data) {
  Products *P = Data;
  bool TurnsA = integerIn(TurnA), TurnsB = integerIn(TurnB);
  double By = P->Alpha.Value;
  FOR_EACH_PRODUCT (Each, P) {
    Matrix Seeds = inShadow(Each->C);
    if (TurnsA)
      multiply(P->Batch, By, Each->B, TurnsB, Seeds, true, 1, inShadow(Each->A));
    else
      multiply(P->Batch, By, Seeds, false, Each->B, !TurnsB, 1, inShadow(Each->A));
    if (TurnsB)
      multiply(P->Batch, By, Seeds, true, Each->A, TurnsA, 1, inShadow(Each->B));
    else
      multiply(P->Batch, By, Each->A, !TurnsA, Seeds, false, 1, inShadow(Each->B));
    for (int Number = 0; Number < P->Batch; Number++)
      addToFactors(P, (Product){entryOf(Each->A, Number), entryOf(Each->B, Number),
                                entryOf(Each->C, Number)});
    scaleBatch(Each->C, P->Batch, P->Beta.Value, 0);
  }
}

static Matrix operandIn(int Number, int Entry, bool Turns, int Rows, int Columns) {
  Array A = arrayIn(Number);
  if (Now.Site->Count == WithPointers)
    A = arrayBehind(A, Entry * (int64_t)sizeof(char *));
  return matrixOf(A, Turns ? Columns : Rows, Turns ? Rows : Columns, integerIn(Number + 1),
                  Now.Site->Count == WithStrides ? (long long)argument(Number + 2)->Value : 0);
}

static void differentiateProducts(Products *P) {
  int Width = Now.Site->Count == WithStrides ? 3 : 2, BetaAt = FirstMatrix + 2 * Width;
  int Rows = integerIn(RowsOfC), Columns = integerIn(ColumnsOfC), Inner = integerIn(Depth);
  P->Alpha = factorIn(AlphaAt);
  P->Beta = factorIn(BetaAt);
  P->Count = Now.Site->Count == WithPointers ? batchGiven() : 1;
  P->Batch = Now.Site->Count == WithPointers ? 1 : batchGiven();
  for (int Entry = 0; Entry < P->Count; Entry++) {
    Product *Each = &P->All[Entry];
    *Each = (Product){operandIn(FirstMatrix, Entry, integerIn(TurnA), Rows, Inner),
                      operandIn(FirstMatrix + Width, Entry, integerIn(TurnB), Inner, Columns),
                      operandIn(BetaAt + 1, Entry, false, Rows, Columns)};
    findOutput(&Each->C, Each->A.Shadow || Each->B.Shadow || P->Alpha.Shadow || P->Beta.Shadow);
    needMatrix(Each->A, P->Batch, Each->B.Shadow || P->Alpha.Shadow);
    needMatrix(Each->B, P->Batch, Each->A.Shadow || P->Alpha.Shadow);
    needMatrix(Each->C, P->Batch, P->Beta.Shadow);
    noteWrite(Each->C.Memory, reachOfMatrix(Each->C, P->Batch));
  }
  differentiateBlas(&P->Own, (Derivatives){tangentOfProducts, adjointOfProducts});
}

static void callProducts(void) {
#define LEADING                                                                                    \
  integerIn(1), integerIn(2), integerIn(3), integerIn(4), integerIn(5), pointerIn(6),              \
      pointerIn(7), integerIn(8)
#define UNSTRIDED pointerIn(9), integerIn(10), pointerIn(11), pointerIn(12), integerIn(13)
  if (Now.Site->Count == WithStrides)
    BLAS(gemmStridedBatched, LEADING, argument(9)->Value, pointerIn(10), integerIn(11),
         argument(12)->Value, pointerIn(13), pointerIn(14), integerIn(15), argument(16)->Value,
         integerIn(17));
  else if (Now.Site->Count == WithPointers)
    BLAS(gemmBatched, LEADING, UNSTRIDED, integerIn(14));
  else
    BLAS(gemm_v2, LEADING, UNSTRIDED);
}

#endif
