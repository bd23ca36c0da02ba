/* What each routine of BLAS and LAPACK computes, as the forms of Forms.h and the headers after it.
 * Its arguments are named as in Routines.cpp. This is compiled once for each precision. */
#include "Reflectors.h"
#include "Spectra.h"

enum Time { Before, After };

INLINE Operand view(struct BlasArray *Array, enum Time When, Matrix Shape, Int Start) {
  Operand X = {Shape, Shape, &Array->Kept[When], Array->Overwritten};
  X.Value.Data = Array->Value ? (Real *)Array->Value + Start : NULL;
  X.Shadow.Data = Array->Shadow ? (Real *)Array->Shadow + Start : NULL;
  if (*X.Kept)
    X.Value = packed(Shape, *X.Kept);
  Int Down = (Shape.Height - 1) * __builtin_llabs(Shape.Inc);
  Array->Span = isEmpty(Shape) ? 0 : Down + (Shape.Width - 1) * Shape.Lead + 1;
  return X;
}

INLINE Operand vector(struct BlasArray *Array, enum Time When, Int N) {
  Matrix Shape = {NULL, N, 1, Array->Step, 0, Full, true, false};
  return view(Array, When, Shape, Array->Step < 0 && N > 0 ? (1 - N) * Array->Step : 0);
}

/* `Rows` and `Columns` are those after the transposition. */
INLINE Operand matrix(struct BlasArray *Array, enum Time When, bool Trans, Int Rows, Int Columns) {
  Matrix Shape = {NULL, Trans ? Columns : Rows, Trans ? Rows : Columns, 1, Array->Step, Full, false,
                  Trans};
  return view(Array, When, Shape, 0);
}

/* Their span is in words of 32 bits. Only those that are given show whether they take two each. */
INLINE Pivots pivots(struct BlasArray *Array, Int Count, bool AreGiven) {
  bool AreWide = AreGiven && Count > 1 && !((int32_t *)Array->Value)[1];
  Array->Span = Count > 0 ? Count << AreWide : 0;
  return (Pivots){Array, Count};
}

#define ARG(Name) Call->Name
#define SCALAR(Name) (&Call->Name)
#define ONE (&(struct BlasScalar){.Value = 1})
#define VECTOR(Name, N) vector(&Call->Name, When, N)
/* Some routines do nothing unless the increment is positive. */
#define RISING(Name) VECTOR(Name, ARG(Name).Step > 0 ? ARG(N) : 0)
#define OP(Trans, Name, Rows, Columns)                                                             \
  matrix(&Call->Name, When, ARG(Trans) != ARG(RowMajor), Rows, Columns)
#define MATRIX(Name, Rows, Columns) matrix(&Call->Name, When, ARG(RowMajor), Rows, Columns)
#define HALF(Name, N)                                                                              \
  restricted((ARG(Lower) ? Lower : Upper) | (ARG(Unit) ? 0 : Diagonal), MATRIX(Name, N, N))

/* A routine for the right side is that for the left, on the transposes. */
#define ORDER (ARG(Right) ? ARG(N) : ARG(M))
#define SIDED(Name) flippedIf(ARG(Right), MATRIX(Name, ARG(M), ARG(N)))
#define TRIANGLE(N) flippedIf(ARG(TransA) != ARG(Right), HALF(A, N))

/* `gemv` leaves its result alone if the matrix is empty. */
#define INPUTS (ARG(TransA) ? ARG(M) : ARG(N))
#define OUTPUTS (INPUTS <= 0 ? 0 : ARG(TransA) ? ARG(N) : ARG(M))

#define CHOLESKY flippedIf(!ARG(Lower), HALF(A, ARG(N)))
#define FAILED (ARG(Info) != 0)
/* With no right-hand side, some libraries factorise the matrix and some do not. */
#define UNSOLVED (FAILED || ARG(K) <= 0)
#define PIVOTS(Count) pivots(&Call->Pivots, Count, /*AreGiven=*/false)
#define GIVEN_PIVOTS(Count) pivots(&Call->Pivots, Count, /*AreGiven=*/!Memory)
#define SHORTER_SIDE (ARG(M) < ARG(N) ? ARG(M) : ARG(N))

/* See Note [Unset operands]. */
#define OPTIONAL(X) under(Memory, SCALAR(Alpha), X)
#define DIVISOR(T) divisorUnder(Memory, SCALAR(Alpha), T)

/* A routine that is only asked for the size of its workspace touches no other array. */
#define IS_QUERY (ARG(Room) == -1 || ARG(IntegerRoom) == -1)
#define SIZE(Name) (IS_QUERY || ARG(Name) < 0 ? 0 : ARG(Name))
#define VALUES(N) column(&Call->Values, When, N)

/* The factors of an LQ factorisation are stored as the transposes of those of QR. */
#define IS_WIDE (ARG(M) < ARG(N))
#define TALL flippedIf(IS_WIDE, MATRIX(A, SIZE(M), SIZE(N)))

INLINE Operand column(struct BlasArray *Array, enum Time When, Int N) {
  return view(Array, When, (Matrix){NULL, N, 1, 1, N, Full, false, false}, 0);
}

INLINE Operand noColumns(Operand X) { return (Operand){.Value.Height = rows(X.Value)}; }

static Spectrum eigenproblem(struct BlasCall *Call, enum Time When) {
  Int N = SIZE(N);
  Operand A = matrix(&Call->A, Before, false, N, N);
  Spectrum X = {restricted((ARG(Lower) ? Lower : Upper) | Diagonal, A), VALUES(N),
                .U = ARG(JobU) == 'v' ? matrix(&Call->A, After, false, N, N) : noColumns(A),
                .IsSymmetric = true, .Failed = FAILED};
  X.ReadsVectors = ARG(JobU) == 'v' && ARG(ReadsA);
  X.ValuesRead = ARG(ValuesRead);
  ARG(Pivots).Span = IS_QUERY ? 1 : ARG(IntegerRoom);
  return X;
}

/* All vectors of one side, the leading ones, those in the place of A, or none. */
static Operand singularVectors(struct BlasCall *Call, char Job, struct BlasArray *Own, bool Trans) {
  Int Length = Trans ? SIZE(N) : SIZE(M), Count = Job == 'a' || IS_QUERY ? Length : SHORTER_SIDE;
  if (Job == 'n')
    return (Operand){.Value.Height = Length};
  return matrix(Job == 'o' ? &Call->A : Own, After, Trans, Length, Count);
}

static Spectrum singularValues(struct BlasCall *Call, enum Time When, char JobU, char JobV) {
  Operand U = singularVectors(Call, JobU, &Call->B, false);
  Operand V = singularVectors(Call, JobV, &Call->C, true), Long = IS_WIDE ? V : U;
  Operand A = flippedIf(IS_WIDE, matrix(&Call->A, Before, false, SIZE(M), SIZE(N)));
  Int M = rows(A.Value), K = columns(A.Value);
  Spectrum X = {A, VALUES(K), Long, IS_WIDE ? U : V, .Failed = FAILED};
  if (columns(Long.Value) > K)
    X.U = part(Long, 0, 0, M, K), X.Rest = part(Long, 0, K, M, M - K);
  X.ReadsVectors =
      (JobU == 'o' ? ARG(ReadsA) : isActive(U)) || (JobV == 'o' ? ARG(ReadsA) : isActive(V));
  X.ValuesRead = ARG(ValuesRead);
  ARG(Pivots).Span = 8 * K;
  return X;
}

#define EIGENPROBLEM eigenproblem(Call, When)
#define SVD singularValues(Call, When, ARG(JobU), ARG(JobV))
/* `gesdd` overwrites A with the longer vectors, and returns all of the others. */
#define SHARED_JOB(IsShorter) (ARG(JobU) == 'o' && (IsShorter) ? 'a' : ARG(JobU))
#define DIVIDED_SVD singularValues(Call, When, SHARED_JOB(IS_WIDE), SHARED_JOB(!IS_WIDE))

INLINE bool needsKeep(struct BlasCall *Call) { return Call->HasActiveOutput; }
INLINE bool needsReverse(struct BlasCall *Call) { return Call->HasActiveOutput; }

INLINE bool needsTangent(struct BlasCall *Call) {
  dropZeroTangent(&Call->Alpha);
  dropZeroTangent(&Call->Beta);
  return Call->HasActiveOutput;
}

#define HOOK(Routine, At, Phase, Condition, Form, ...)                                             \
  void kinase_blas_##Routine##_##At##Phase(struct BlasCall *Call, Arena *Memory) {                 \
    const enum Time When = At;                                                                     \
    if (needs##Phase(Call) && (Condition))                                                         \
      Form##Phase(Memory, __VA_ARGS__);                                                            \
  }
/* Viewing the operands notes their spans. This gets no memory. */
#pragma clang diagnostic ignored "-Wunused-value"
#define MEASURE(Routine, At, Condition, Form, ...)                                                 \
  void kinase_blas_##Routine##_##At##Measure(struct BlasCall *Call, Arena *Memory) {               \
    const enum Time When = At;                                                                     \
    (void)(__VA_ARGS__);                                                                           \
  }
#define HOOKS(Routine, At, ...)                                                                    \
  MEASURE(Routine, At, __VA_ARGS__)                                                                \
  HOOK(Routine, At, Tangent, __VA_ARGS__)                                                          \
  HOOK(Routine, At, Keep, __VA_ARGS__)                                                             \
  HOOK(Routine, At, Reverse, __VA_ARGS__)
#define RULE(Routine, At, ...) HOOKS(Routine, At, true, __VA_ARGS__)
/* One of a routine that takes a workspace. */
#define WORK(Routine, At, ...) HOOKS(Routine, At, !IS_QUERY, __VA_ARGS__)
/* A step that is left out where alpha is zero. */
#define TERM(Routine, At, ...) HOOKS(Routine, At, !vanishes(SCALAR(Alpha)), __VA_ARGS__)

/* clang-format off */
RULE(dot,   After,  dot,        VECTOR(A, ARG(N)), VECTOR(B, ARG(N)), SCALAR(Result))
RULE(nrm2,  After,  norm,       VECTOR(A, ARG(N)), SCALAR(Result))
RULE(asum,  After,  magnitudes, RISING(A), SCALAR(Result))
TERM(axpy,  Before, sum,        SCALAR(Alpha), OPTIONAL(VECTOR(A, ARG(N))), VECTOR(C, ARG(N)))
RULE(scal,  Before, scaling,    SCALAR(Alpha), RISING(C))
RULE(copy,  Before, assignment, VECTOR(A, ARG(N)), VECTOR(C, ARG(N)))

RULE(gemv,  Before, scaling,    SCALAR(Beta), VECTOR(C, OUTPUTS))
TERM(gemv,  After,  product,    SCALAR(Alpha), OPTIONAL(OP(TransA, A, OUTPUTS, INPUTS)),
                                OPTIONAL(VECTOR(B, INPUTS)), VECTOR(C, OUTPUTS))
TERM(ger,   After,  product,    SCALAR(Alpha), OPTIONAL(VECTOR(A, ARG(M))),
                                OPTIONAL(flipped(VECTOR(B, ARG(N)))), MATRIX(C, ARG(M), ARG(N)))
RULE(gemm,  Before, scaling,    SCALAR(Beta), MATRIX(C, ARG(M), ARG(N)))
TERM(gemm,  After,  product,    SCALAR(Alpha), OPTIONAL(OP(TransA, A, ARG(M), ARG(K))),
                                OPTIONAL(OP(TransB, B, ARG(K), ARG(N))), MATRIX(C, ARG(M), ARG(N)))

RULE(symv,  Before, scaling,          SCALAR(Beta), VECTOR(C, ARG(N)))
TERM(symv,  After,  symmetricProduct, SCALAR(Alpha), OPTIONAL(HALF(A, ARG(N))),
                                      OPTIONAL(VECTOR(B, ARG(N))), VECTOR(C, ARG(N)))
RULE(symm,  Before, scaling,          SCALAR(Beta), SIDED(C))
TERM(symm,  After,  symmetricProduct, SCALAR(Alpha), OPTIONAL(HALF(A, ORDER)), OPTIONAL(SIDED(B)),
                                      SIDED(C))

TERM(syr2,  After,  rankUpdate, SCALAR(Alpha), OPTIONAL(VECTOR(A, ARG(N))),
                                OPTIONAL(VECTOR(B, ARG(N))), HALF(C, ARG(N)))
RULE(syr2k, Before, scaling,    SCALAR(Beta), HALF(C, ARG(N)))
TERM(syr2k, After,  rankUpdate, SCALAR(Alpha), OPTIONAL(OP(TransA, A, ARG(N), ARG(K))),
                                OPTIONAL(OP(TransA, B, ARG(N), ARG(K))), HALF(C, ARG(N)))
RULE(syrk,  Before, scaling,    SCALAR(Beta), HALF(C, ARG(N)))
TERM(syrk,  After,  gram,       SCALAR(Alpha), OPTIONAL(OP(TransA, A, ARG(N), ARG(K))),
                                HALF(C, ARG(N)))

RULE(trmv,  Before, triangularProduct, ONE, TRIANGLE(ARG(N)), VECTOR(C, ARG(N)))
RULE(trmm,  Before, triangularProduct, SCALAR(Alpha), OPTIONAL(TRIANGLE(ORDER)), OPTIONAL(SIDED(C)))
RULE(trsv,  After,  solution,          TRIANGLE(ARG(N)), VECTOR(C, ARG(N)))
RULE(trsm,  Before, scaling,           SCALAR(Alpha), SIDED(C))
TERM(trsm,  After,  solution,          DIVISOR(TRIANGLE(ORDER)), SIDED(C))

RULE(getrf, After,  lu,               FAILED, PIVOTS(SHORTER_SIDE), MATRIX(A, ARG(M), ARG(N)))
RULE(getrs, After,  luSolution,       ARG(TransA), GIVEN_PIVOTS(ARG(N)),
                                      MATRIX(A, ARG(N), ARG(N)), MATRIX(C, ARG(N), ARG(K)))
RULE(gesv,  After,  system,           UNSOLVED, PIVOTS(ARG(N)), MATRIX(A, ARG(N), ARG(N)),
                                      MATRIX(C, ARG(N), ARG(K)))
RULE(potrf, After,  cholesky,         FAILED, CHOLESKY)
RULE(potrs, After,  choleskySolution, CHOLESKY, MATRIX(C, ARG(N), ARG(K)))

WORK(syev,  Before, input,    EIGENPROBLEM)
WORK(syev,  After,  spectrum, EIGENPROBLEM)
WORK(syevd, Before, input,    EIGENPROBLEM)
WORK(syevd, After,  spectrum, EIGENPROBLEM)
WORK(gesvd, Before, input,    SVD)
WORK(gesvd, After,  spectrum, SVD)
WORK(gesdd, Before, input,    DIVIDED_SVD)
WORK(gesdd, After,  spectrum, DIVIDED_SVD)

WORK(geqrf, After,  qr,           FAILED, MATRIX(A, SIZE(M), SIZE(N)),
                                  VALUES(IS_WIDE ? SIZE(M) : SIZE(N)))
WORK(orgqr, Before, basis,        MATRIX(A, SIZE(M), SIZE(N)), VALUES(SIZE(K)))
WORK(ormqr, Before, reflection,   MATRIX(A, ARG(Right) ? SIZE(N) : SIZE(M), SIZE(K)),
                                  VALUES(SIZE(K)), ARG(TransA) != ARG(Right),
                                  flippedIf(ARG(Right), MATRIX(C, SIZE(M), SIZE(N))))
WORK(gels,  After,  leastSquares, FAILED, ARG(TransA) == IS_WIDE, TALL,
                                  MATRIX(C, IS_WIDE ? SIZE(N) : SIZE(M), SIZE(K)))
/* clang-format on */

/* What a routine leaves in its workspace is constant. */
void kinase_blas_clear_workspace(struct BlasCall *Call, Arena *Memory) {
  fillShadow(column(&Call->Work, After, IS_QUERY || ARG(Room) < 1 ? 1 : ARG(Room)), 0);
}

/* Threads may share an input. Each then sums its adjoint apart, and adds that atomically. */

void kinase_blas_detach(struct BlasArray *Input, Arena *Memory) {
  Matrix All = {NULL, Input->Span, 1, 1, 0, Full, true, false};
  Input->Shadow = Input->Shadow ? zerosLike(Memory, All).Data : NULL;
}

void kinase_blas_publish(struct BlasArray *Input, Real *Shared) {
  const Real *Own = Input->Shadow;
  for (Int I = 0; Own && I < Input->Span; I++)
    if (Own[I] != 0)
      __atomic_fetch_add(&Shared[I], Own[I], __ATOMIC_RELAXED);
  Input->Shadow = Shared;
}
