// The routines of cuBLAS that have derivatives, and those that these call, as plain loops.
#include "Memory.h"
#include "Streams.h"

#include <cmath>
#include <cstddef>

namespace simt {
namespace {

constexpr int Done = 0, Refused = 7;

struct Handle {
  void *On = nullptr;
  int ScalarsOnDevice = 0;
};

/// One on the host is read at the call.
template <class T> class Scalar {
public:
  Scalar(const Handle &H, const T *Given)
      : Address(H.ScalarsOnDevice ? Given : nullptr), Copy(Address ? 0 : *Given) {}
  /// A factor of zero leaves no NaN.
  template <class Term> T times(Term Other) const { return get() == 0 ? 0 : get() * Other(); }
  T get() const { return Address ? *Address : Copy; }

private:
  const T *Address;
  T Copy;
};

template <class T> struct Matrix {
  T *Start;
  ptrdiff_t Step;
  int IsTurned = 0;

  T &operator()(int Row, int Column) const {
    return IsTurned ? Start[Row * Step + Column] : Start[Column * Step + Row];
  }
  bool fits(int Rows, int Columns) const {
    return Rows >= 0 && Columns >= 0 && Step >= std::max(1, IsTurned ? Columns : Rows);
  }
};

/// As a column. With a negative step it starts at the far end.
template <class T> Matrix<T> vectorOf(T *Start, int Length, int Step) {
  return {Step < 0 ? Start - ptrdiff_t(Length - 1) * Step : Start, Step, 1};
}

template <class T> Matrix<T> turned(Matrix<T> M) { return {M.Start, M.Step, !M.IsTurned}; }

template <class T>
void multiply(int Rows, int Columns, int Inner, Scalar<T> Alpha, Matrix<const T> A,
              Matrix<const T> B, Scalar<T> Beta, Matrix<T> C) {
  for (int Column = 0; Column < Columns; Column++)
    for (int Row = 0; Row < Rows; Row++)
      C(Row, Column) = Beta.times([&] { return C(Row, Column); }) + Alpha.times([&] {
        double Sum = 0;
        for (int K = 0; K < Inner; K++)
          Sum += double(A(Row, K)) * B(K, Column);
        return T(Sum);
      });
}

int run(Handle *H, bool IsValid, std::function<void()> Work) {
  if (IsValid)
    enqueue(streamOf(H->On), std::move(Work));
  return IsValid ? Done : Refused;
}

/// `Pick` gives the three matrices of an entry of the batch.
template <class T, class Picker>
int gemm(Handle *H, int TurnA, int TurnB, int M, int N, int K, const T *Alpha, int Lda, int Ldb,
         const T *Beta, int Ldc, int Batch, Picker Pick) {
  bool Fits = Matrix<T>{nullptr, Lda, TurnA}.fits(M, K) &&
              Matrix<T>{nullptr, Ldb, TurnB}.fits(K, N) && Matrix<T>{nullptr, Ldc}.fits(M, N);
  return run(H, Fits, [=, A = Scalar(*H, Alpha), B = Scalar(*H, Beta)] {
    for (int Entry = 0; Entry < Batch; Entry++) {
      auto [X, Y, Z] = Pick(Entry);
      multiply<T>(M, N, K, A, {X, Lda, TurnA}, {Y, Ldb, TurnB}, B, {Z, Ldc});
    }
  });
}

template <class T>
int dot(Handle *H, int N, const T *X, int IncX, const T *Y, int IncY, T *Result, bool IsNorm) {
  run(H, true, [=] {
    double Sum = 0;
    for (int I = 0; I < N; I++)
      Sum += double(vectorOf(X, N, IncX)(I, 0)) * vectorOf(Y, N, IncY)(I, 0);
    *Result = T(IsNorm ? std::sqrt(Sum) : Sum);
  });
  if (!H->ScalarsOnDevice)
    waitFor(streamOf(H->On).Next);
  return Done;
}

template <class T> Scalar<T> one() {
  T One = 1;
  return {Handle(), &One};
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming, bugprone-macro-parentheses)
#define ROUTINES(P, T)                                                                             \
  int cublas##P##gemmStridedBatched(Handle *H, int TurnA, int TurnB, int M, int N, int K,          \
                                    const T *Alpha, const T *A, int Lda, long long StrideA,        \
                                    const T *B, int Ldb, long long StrideB, const T *Beta, T *C,   \
                                    int Ldc, long long StrideC, int Batch) {                       \
    return gemm(H, TurnA, TurnB, M, N, K, Alpha, Lda, Ldb, Beta, Ldc, Batch, [=](int I) {          \
      return std::tuple(A + I * StrideA, B + I * StrideB, C + I * StrideC);                        \
    });                                                                                            \
  }                                                                                                \
  int cublas##P##gemmBatched(Handle *H, int TurnA, int TurnB, int M, int N, int K, const T *Alpha, \
                             const T **A, int Lda, const T **B, int Ldb, const T *Beta, T **C,     \
                             int Ldc, int Batch) {                                                 \
    return gemm(H, TurnA, TurnB, M, N, K, Alpha, Lda, Ldb, Beta, Ldc, Batch,                       \
                [=](int I) { return std::tuple(A[I], B[I], C[I]); });                              \
  }                                                                                                \
  int cublas##P##gemm_v2(Handle *H, int TurnA, int TurnB, int M, int N, int K, const T *Alpha,     \
                         const T *A, int Lda, const T *B, int Ldb, const T *Beta, T *C, int Ldc) { \
    return gemm(H, TurnA, TurnB, M, N, K, Alpha, Lda, Ldb, Beta, Ldc, 1,                           \
                [=](int) { return std::tuple(A, B, C); });                                         \
  }                                                                                                \
  int cublas##P##geam(Handle *H, int TurnA, int TurnB, int M, int N, const T *Alpha, const T *A,   \
                      int Lda, const T *Beta, const T *B, int Ldb, T *C, int Ldc) {                \
    Matrix<const T> X = {A, Lda, TurnA}, Y = {B, Ldb, TurnB};                                      \
    return run(H, X.fits(M, N) && Y.fits(M, N) && Ldc >= M,                                        \
               [=, OfX = Scalar(*H, Alpha), OfY = Scalar(*H, Beta)] {                              \
                 for (int J = 0; J < N; J++)                                                       \
                   for (int I = 0; I < M; I++)                                                     \
                     Matrix<T>{C, Ldc}(I, J) =                                                     \
                         OfX.times([&] { return X(I, J); }) + OfY.times([&] { return Y(I, J); });  \
               });                                                                                 \
  }                                                                                                \
  int cublas##P##gemv_v2(Handle *H, int Turn, int M, int N, const T *Alpha, const T *A, int Lda,   \
                         const T *X, int IncX, const T *Beta, T *Y, int IncY) {                    \
    int Rows = Turn ? N : M, Inner = Turn ? M : N;                                                 \
    return run(H, Lda >= std::max(M, 1) && IncX && IncY,                                           \
               [=, OfA = Scalar(*H, Alpha), OfY = Scalar(*H, Beta)] {                              \
                 multiply<T>(Inner ? Rows : 0, 1, Inner, OfA, {A, Lda, Turn},                      \
                             vectorOf(X, Inner, IncX), OfY, vectorOf(Y, Rows, IncY));              \
               });                                                                                 \
  }                                                                                                \
  int cublas##P##ger_v2(Handle *H, int M, int N, const T *Alpha, const T *X, int IncX, const T *Y, \
                        int IncY, T *A, int Lda) {                                                 \
    return run(H, Lda >= std::max(M, 1) && IncX && IncY, [=, By = Scalar(*H, Alpha)] {             \
      multiply<T>(M, N, 1, By, vectorOf(X, M, IncX), turned(vectorOf(Y, N, IncY)), one<T>(),       \
                  {A, Lda});                                                                       \
    });                                                                                            \
  }                                                                                                \
  int cublas##P##axpy_v2(Handle *H, int N, const T *Alpha, const T *X, int IncX, T *Y, int IncY) { \
    return run(H, true, [=, By = Scalar(*H, Alpha)] {                                              \
      for (int I = 0; I < N; I++)                                                                  \
        vectorOf(Y, N, IncY)(I, 0) += By.times([&] { return vectorOf(X, N, IncX)(I, 0); });        \
    });                                                                                            \
  }                                                                                                \
  int cublas##P##scal_v2(Handle *H, int N, const T *Alpha, T *X, int Inc) {                        \
    return run(H, true, [=, By = Scalar(*H, Alpha)] {                                              \
      for (int I = 0; Inc > 0 && I < N; I++)                                                       \
        vectorOf(X, N, Inc)(I, 0) *= By.get();                                                     \
    });                                                                                            \
  }                                                                                                \
  int cublas##P##dot_v2(Handle *H, int N, const T *X, int IncX, const T *Y, int IncY, T *Result) { \
    return dot(H, N, X, IncX, Y, IncY, Result, /*IsNorm=*/false);                                  \
  }                                                                                                \
  int cublas##P##nrm2_v2(Handle *H, int N, const T *X, int Inc, T *Result) {                       \
    return dot(H, Inc > 0 ? N : 0, X, Inc, X, Inc, Result, /*IsNorm=*/true);                       \
  }

extern "C" {

ROUTINES(S, float)
ROUTINES(D, double)

int cublasCreate_v2(Handle **New) { return *New = new Handle, Done; }
int cublasDestroy_v2(Handle *H) { return waitForAll(), delete H, Done; }
int cublasSetStream_v2(Handle *H, void *On) { return H->On = On, Done; }
int cublasGetStream_v2(Handle *H, void **On) { return *On = H->On, Done; }
int cublasSetPointerMode_v2(Handle *H, int Mode) { return H->ScalarsOnDevice = Mode, Done; }
int cublasGetPointerMode_v2(Handle *H, int *Mode) { return *Mode = H->ScalarsOnDevice, Done; }
int cublasSetMathMode() { return Done; }

} // extern "C"
// NOLINTEND(readability-identifier-naming, bugprone-macro-parentheses)

} // namespace simt
