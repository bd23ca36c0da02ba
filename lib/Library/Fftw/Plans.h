/* The table of what the program's plans do, and the wrappers of the library that keep it. */
#ifndef KINASE_LIBRARY_FFTW_PLANS_H
#define KINASE_LIBRARY_FFTW_PLANS_H

#include "../../Target/RuntimeHelpers.h"
#include "../../Target/SpinLock.h"
#include "Api.h"

enum Family { Complex, RealToComplex, ComplexToReal, RealToReal };
enum { MostDimensions = 32, Buckets = 256 };

/* The strides are in reals, for the input and for the output. */
typedef struct {
  int64_t N, Strides[2], Kind;
} Dimension;

/* The dimensions that count transforms come first. There is no padding, so shapes compare as bytes.
 */
typedef struct {
  int64_t Family, Sign, Loops, Count;
  Dimension Dimensions[MostDimensions];
} Shape;

/* A shape that a derivative has asked for. It stays for good. */
typedef struct Transform {
  struct Transform *Next;
  /* For packed arrays: the transform, and that of its transpose. Null until they are needed. */
  Plan Packed[2];
  Shape Is;
} Transform;

typedef struct Record {
  struct Record *Next;
  Plan Key;
  Real *Arrays[2];
  unsigned Flags;
  Transform *Asked;
  Shape Is;
} Record;

/* The name has a version, as modules built by different releases may share it. The library's
 * planner serves one thread at a time, and the program does not know when a derivative calls it. */
#define Table SUPPORT(table1)
__attribute__((weak)) struct {
  int Lock, PlannerLock;
  Transform *Transforms;
  Record *Records[Buckets];
} Table;

/* The link to the plan's record, or the end of a list. The table has to be locked. */
static Record **linkTo(Plan Key) {
  return LINK_TO(Table.Records[(uintptr_t)Key / 16 % Buckets], Key, Key);
}

static void forget(Plan Key) {
  lock(&Table.Lock);
  Record **Link = linkTo(Key), *Old = *Link;
  if (Old)
    *Link = Old->Next;
  unlock(&Table.Lock);
  free(Old);
}

static int realsPerElement(int64_t Family, bool IsOutput) {
  return Family == Complex || Family == (IsOutput ? RealToComplex : ComplexToReal) ? 2 : 1;
}

/* What a planner was given besides its arrays. */
typedef struct {
  enum Family Family;
  int Sign;
  const int *Kinds;
  unsigned Flags;
} Task;

static enum Kind kindOf(Task T, int Index, int Rank) {
  if (Index < 0)
    return Repeated;
  if (T.Family == RealToReal)
    return T.Kinds[Index];
  return T.Family == Complex || Index < Rank - 1 ? Fourier
         : T.Family == RealToComplex             ? ToHalf
                                                 : FromHalf;
}

static void noteGuru64(Plan Made, Task T, GURU_PARAMETERS(Guru64Dimension)) {
  forget(Made);
  Record *New = Rank + Loops <= MostDimensions ? calloc(1, sizeof *New) : NULL;
  if (!New)
    return;
  *New =
      (Record){NULL, Made, {In, Out}, T.Flags, NULL, {T.Family, T.Sign, Loops, Rank + Loops, {}}};
  for (int I = -Loops; I < Rank; I++) {
    Guru64Dimension D = I < 0 ? Counts[Loops + I] : Sizes[I];
    New->Is.Dimensions[Loops + I] = (Dimension){
        D.N,
        {D.In * realsPerElement(T.Family, false), D.Out * realsPerElement(T.Family, true)},
        kindOf(T, I, Rank)};
  }
  lock(&Table.Lock);
  *linkTo(Made) = New;
  unlock(&Table.Lock);
}

static void noteGuru(Plan Made, Task T, GURU_PARAMETERS(GuruDimension)) {
  Guru64Dimension Wide[Rank + Loops + 1];
  for (int I = 0; I < Rank + Loops; I++) {
    GuruDimension D = I < Rank ? Sizes[I] : Counts[I - Rank];
    Wide[I] = (Guru64Dimension){D.N, D.In, D.Out};
  }
  noteGuru64(Made, T, Rank, Wide, Loops, Wide + Rank, In, Out);
}

/* The length that a dimension has in memory, where the program gives none. */
static ptrdiff_t storedLength(Task T, bool IsOutput, bool IsInPlace, bool IsLast, ptrdiff_t N) {
  if (!IsLast || T.Family == Complex || T.Family == RealToReal)
    return N;
  return realsPerElement(T.Family, IsOutput) == 2 ? N / 2 + 1 : IsInPlace ? N / 2 * 2 + 2 : N;
}

#define MANY_PARAMETERS                                                                            \
  int Rank, const int *N, int Count, Real *In, const int *InLengths, int InStride, int InDistance, \
      Real *Out, const int *OutLengths, int OutStride, int OutDistance
#define MANY_ARGUMENTS                                                                             \
  Rank, N, Count, In, InLengths, InStride, InDistance, Out, OutLengths, OutStride, OutDistance
#define GURU_ARGUMENTS Rank, Sizes, Loops, Counts, In, Out

static void noteMany(Plan Made, Task T, MANY_PARAMETERS) {
  Guru64Dimension Sizes[Rank + 1], Next = {0, InStride, OutStride};
  for (int I = Rank - 1; I >= 0; I--) {
    Sizes[I] = (Guru64Dimension){N[I], Next.In, Next.Out};
    Next.In *= InLengths ? InLengths[I] : storedLength(T, false, In == Out, I == Rank - 1, N[I]);
    Next.Out *= OutLengths ? OutLengths[I] : storedLength(T, true, In == Out, I == Rank - 1, N[I]);
  }
  noteGuru64(Made, T, Rank, Sizes, 1, &(Guru64Dimension){Count, InDistance, OutDistance}, In, Out);
}

static void noteBasic(Plan Made, Task T, int Rank, const int *N, Real *In, Real *Out) {
  noteMany(Made, T, Rank, N, 1, In, NULL, 1, 0, Out, NULL, 1, 0);
}

/* Parameters and arguments come in parentheses. */
#define PLANNER(Name, Parameters, Arguments, Note, ...)                                            \
  Plan FFTW(Name) Parameters;                                                                      \
  Plan SUPPORT(Name) Parameters {                                                                  \
    lock(&Table.PlannerLock);                                                                      \
    Plan Made = FFTW(Name) Arguments;                                                              \
    unlock(&Table.PlannerLock);                                                                    \
    if (Made)                                                                                      \
      Note(Made, __VA_ARGS__);                                                                     \
    return Made;                                                                                   \
  }
#define LIST(...) ((const int[]){__VA_ARGS__})
#define ARRAYS Real *In, Real *Out
#define UNPACK(...) __VA_ARGS__

/* The planners for any rank. `Last` are the parameters after the arrays, and `Passed` their names.
 */
#define OF_ANY_RANK(Name, Does, Last, Passed)                                                      \
  PLANNER(plan_##Name, (int Rank, const int *N, ARRAYS, UNPACK Last),                              \
          (Rank, N, In, Out, UNPACK Passed), noteBasic, Does, Rank, N, In, Out)                    \
  PLANNER(plan_many_##Name, (MANY_PARAMETERS, UNPACK Last), (MANY_ARGUMENTS, UNPACK Passed),       \
          noteMany, Does, MANY_ARGUMENTS)                                                          \
  PLANNER(plan_guru_##Name, (GURU_PARAMETERS(GuruDimension), UNPACK Last),                         \
          (GURU_ARGUMENTS, UNPACK Passed), noteGuru, Does, GURU_ARGUMENTS)                         \
  PLANNER(plan_guru64_##Name, (GURU_PARAMETERS(Guru64Dimension), UNPACK Last),                     \
          (GURU_ARGUMENTS, UNPACK Passed), noteGuru64, Does, GURU_ARGUMENTS)

#define FOURIER(Name, Does, Last, Passed)                                                          \
  OF_ANY_RANK(Name, Does, Last, Passed)                                                            \
  PLANNER(plan_##Name##_1d, (int A, ARRAYS, UNPACK Last), (A, In, Out, UNPACK Passed), noteBasic,  \
          Does, 1, LIST(A), In, Out)                                                               \
  PLANNER(plan_##Name##_2d, (int A, int B, ARRAYS, UNPACK Last), (A, B, In, Out, UNPACK Passed),   \
          noteBasic, Does, 2, LIST(A, B), In, Out)                                                 \
  PLANNER(plan_##Name##_3d, (int A, int B, int C, ARRAYS, UNPACK Last),                            \
          (A, B, C, In, Out, UNPACK Passed), noteBasic, Does, 3, LIST(A, B, C), In, Out)

#define TASK(Family, Sign, Kinds) ((Task){Family, Sign, Kinds, Flags})

FOURIER(dft, TASK(Complex, Sign, NULL), (int Sign, unsigned Flags), (Sign, Flags))
FOURIER(dft_r2c, TASK(RealToComplex, 0, NULL), (unsigned Flags), (Flags))
FOURIER(dft_c2r, TASK(ComplexToReal, 0, NULL), (unsigned Flags), (Flags))
OF_ANY_RANK(r2r, TASK(RealToReal, 0, Kinds), (const int *Kinds, unsigned Flags), (Kinds, Flags))
PLANNER(plan_r2r_1d, (int A, ARRAYS, int I, unsigned Flags), (A, In, Out, I, Flags), noteBasic,
        TASK(RealToReal, 0, LIST(I)), 1, LIST(A), In, Out)
PLANNER(plan_r2r_2d, (int A, int B, ARRAYS, int I, int J, unsigned Flags),
        (A, B, In, Out, I, J, Flags), noteBasic, TASK(RealToReal, 0, LIST(I, J)), 2, LIST(A, B), In,
        Out)
PLANNER(plan_r2r_3d, (int A, int B, int C, ARRAYS, int I, int J, int K, unsigned Flags),
        (A, B, C, In, Out, I, J, K, Flags), noteBasic, TASK(RealToReal, 0, LIST(I, J, K)), 3,
        LIST(A, B, C), In, Out)

void SUPPORT(destroy_plan)(Plan Old) {
  forget(Old);
  lock(&Table.PlannerLock);
  FFTW(destroy_plan)(Old);
  unlock(&Table.PlannerLock);
}

/* No plan may be used after the library has cleaned up. */
static void dropPackedPlans(void) {
  for (Transform *T = Table.Transforms; T; T = T->Next)
    for (int I = 0; I < 2; I++) {
      FFTW(destroy_plan)(T->Packed[I]);
      T->Packed[I] = NULL;
    }
}

void SUPPORT(cleanup)(void) {
  dropPackedPlans();
  FFTW(cleanup)();
}

void SUPPORT(cleanup_threads)(void) {
  dropPackedPlans();
  FFTW(cleanup_threads)();
}

#endif
