/* Applies a transform, or its transpose, to any arrays. This is compiled once for each precision.
 *
 * A plan suits only arrays that are aligned as its own were, it may destroy its input, and it may
 * be gone by the reverse sweep. So a derivative packs its array, runs a plan of its own, and
 * unpacks.
 *
 * Along each dimension a transform is a kernel of sines and cosines, times a weight for each
 * element of its input. The transpose of that kernel is the kernel of another kind. So the
 * transpose of the transform divides by the weights of that other kind, runs it, and multiplies by
 * its own. */
#include "../MapStep.h"
#include "Plans.h"

static enum Kind transposedKind(enum Kind K) {
  static const enum Kind Pairs[][2] = {
      {ToHalfComplex, FromHalfComplex}, {Cosine2, Cosine3}, {Sine2, Sine3}, {ToHalf, FromHalf}};
  for (size_t I = 0; I < sizeof Pairs / sizeof *Pairs; I++)
    if (K == Pairs[I][0] || K == Pairs[I][1])
      return Pairs[I][K == Pairs[I][0]];
  return K;
}

static Real weight(enum Kind K, int64_t I, int64_t N) {
  if (K == FromHalf || K == FromHalfComplex)
    return I == 0 || 2 * I == N ? 1 : 2;
  bool IsFirst = I == 0 && (K == Cosine1 || K == Cosine3);
  return IsFirst || (I == N - 1 && (K == Cosine1 || K == Sine3)) ? 0.5 : 1;
}

static int64_t lengthOf(Dimension D, bool IsOutput) {
  return D.Kind == (IsOutput ? ToHalf : FromHalf) ? D.N / 2 + 1 : D.N;
}

enum Move { Gather, Take, Scatter, Add, AddAtomically };

/* A pass over the input or the output of a transform, and over a packed copy. */
typedef struct {
  const Shape *Is;
  bool IsOutput;
  enum Move Does;
  Real *Packed;
} Pass;

static inline void moveReal(enum Move Does, Real *Own, Real *Packed, Real Factor) {
  if (Does == Gather || Does == Take)
    *Packed = Factor * *Own;
  if (Does == Take || Does == Scatter)
    *Own = Does == Take ? 0 : *Packed;
  if (Does == Add)
    *Own += Factor * *Packed;
}

/* Only the ends of a dimension have weights of their own, and its middle if it is half-complex. */
static Real factorAt(const Pass *P, Dimension D, int64_t I) {
  if (P->Does == Take)
    return 1 / weight(transposedKind(D.Kind), I, D.N);
  return P->Does >= Add ? weight(D.Kind, I, D.N) : 1;
}

/* Moves `Count` elements that have one factor. */
static void moveRun(Pass *P, Real *Own, int64_t Stride, int64_t Count, Real Factor) {
  int Width = realsPerElement(P->Is->Family, P->IsOutput);
  if (P->Does == AddAtomically)
    lock(&Table.Lock);
  enum Move Does = P->Does == AddAtomically ? Add : P->Does;
  if (Stride == Width)
    for (int64_t I = 0; I < Count * Width; I++)
      moveReal(Does, Own + I, P->Packed + I, Factor);
  else
    for (int64_t I = 0; I < Count * Width; I++)
      moveReal(Does, Own + I / Width * Stride + I % Width, P->Packed + I, Factor);
  if (P->Does == AddAtomically)
    unlock(&Table.Lock);
  P->Packed += Count * Width;
}

static void walk(Pass *P, int64_t Depth, Real *Own, Real Factor) {
  if (P->Is->Count == 0)
    return moveRun(P, Own, 0, 1, Factor);
  Dimension D = P->Is->Dimensions[Depth];
  int64_t Length = lengthOf(D, P->IsOutput), Stride = D.Strides[P->IsOutput], Middle = D.N / 2;
  for (int64_t I = 0, End = 0; I < Length; I = End) {
    bool IsAlone = Depth < P->Is->Count - 1 || I == 0 || I == Middle || I == Length - 1;
    End = IsAlone ? I + 1 : I < Middle ? Middle : Length - 1;
    if (Depth < P->Is->Count - 1)
      walk(P, Depth + 1, Own + I * Stride, Factor * factorAt(P, D, I));
    else
      moveRun(P, Own + I * Stride, Stride, End - I, Factor * factorAt(P, D, I));
  }
}

static void move(const Shape *Is, bool IsOutput, enum Move Does, Real *Own, Real *Packed) {
  walk(&(Pass){Is, IsOutput, Does, Packed}, 0, Own, 1);
}

static int64_t familyOf(const Shape *Is, bool Transposed) {
  bool Halves = Is->Family == RealToComplex || Is->Family == ComplexToReal;
  return Transposed && Halves ? RealToComplex + ComplexToReal - Is->Family : Is->Family;
}

static Plan planPacked(const Shape *Is, bool Transposed, Real *In, Real *Out) {
  Guru64Dimension All[MostDimensions], Next = {0, 1, 1}, *Sizes = All + Is->Loops;
  int Kinds[MostDimensions], Loops = (int)Is->Loops, Rank = (int)Is->Count - Loops;
  for (int64_t I = Is->Count - 1; I >= 0; I--) {
    Dimension D = Is->Dimensions[I];
    All[I] = (Guru64Dimension){D.N, Next.In, Next.Out};
    Kinds[I] = Transposed ? transposedKind(D.Kind) : D.Kind;
    Next.In *= lengthOf(D, Transposed);
    Next.Out *= lengthOf(D, !Transposed);
  }
  int Sign = (int)(Transposed ? -Is->Sign : Is->Sign);
  switch (familyOf(Is, Transposed)) {
  case Complex:
    return FFTW(plan_guru64_dft)(Rank, Sizes, Loops, All, In, Out, Sign, Estimate);
  case RealToComplex:
    return FFTW(plan_guru64_dft_r2c)(Rank, Sizes, Loops, All, In, Out, Estimate);
  case ComplexToReal:
    return FFTW(plan_guru64_dft_c2r)(Rank, Sizes, Loops, All, In, Out, Estimate);
  default:
    return FFTW(plan_guru64_r2r)(Rank, Sizes, Loops, All, In, Out, Kinds + Loops, Estimate);
  }
}

static void execute(int64_t Family, Plan P, Real *In, Real *Out) {
  static void (*const Executors[])(Plan, Real *, Real *) = {
      FFTW(execute_dft), FFTW(execute_dft_r2c), FFTW(execute_dft_c2r), FFTW(execute_r2r)};
  Executors[Family](P, In, Out);
}

static void executePacked(Transform *T, bool Transposed, Real *In, Real *Out) {
  lock(&Table.PlannerLock);
  if (!T->Packed[Transposed])
    T->Packed[Transposed] = expectMemory(planPacked(&T->Is, Transposed, In, Out));
  unlock(&Table.PlannerLock);
  execute(familyOf(&T->Is, Transposed), T->Packed[Transposed], In, Out);
}

static size_t packedBytes(const Shape *Is, bool IsOutput) {
  size_t Bytes = realsPerElement(Is->Family, IsOutput) * sizeof(Real);
  for (int64_t I = 0; I < Is->Count; I++)
    Bytes *= lengthOf(Is->Dimensions[I], IsOutput);
  return Bytes;
}

static bool isAlignedLike(const Real *Array, const Real *Other) {
  enum { Alignment = 16 };
  return (uintptr_t)Array % Alignment == (uintptr_t)Other % Alignment;
}

/* The program's plan gives the bits of a plain call. It can't serve a replay, or borrowed shadows.
 */
static bool canExecute(const Transform *T, Plan Own, const Real *In, const Real *Out) {
  lock(&Table.Lock);
  const Record *R = *linkTo(Own);
  bool Fits = R && R->Asked == T && (In == Out) == (R->Arrays[0] == R->Arrays[1]) &&
              ((R->Flags & Unaligned) ||
               (isAlignedLike(In, R->Arrays[0]) && isAlignedLike(Out, R->Arrays[1])));
  unlock(&Table.Lock);
  return Fits;
}

void SUPPORT(map)(Transform *T, int64_t Step, Real *In, Real *Out, Plan Own) {
  const Shape *Is = &T->Is;
  if (Step == MapOriginal && canExecute(T, Own, In, Out))
    return execute(Is->Family, Own, In, Out);
  size_t Bytes[] = {packedBytes(Is, false), packedBytes(Is, true)};
  if (!Out || !Bytes[0])
    return;
  Real *Input = expectMemory(FFTW(malloc)(Bytes[0])),
       *Output = expectMemory(FFTW(malloc)(Bytes[1]));
  if (!In || (Step & MapTranspose))
    move(Is, true, Take, Out, Output);
  if (In && (Step & MapTranspose)) {
    executePacked(T, true, Output, Input);
    move(Is, false, Step & MapAtomically ? AddAtomically : Add, In, Input);
  } else if (In) {
    move(Is, false, Gather, In, Input);
    executePacked(T, false, Input, Output);
    move(Is, true, Scatter, Out, Output);
  }
  FFTW(free)(Input);
  FFTW(free)(Output);
}

/* For a plan that is not in the table: stops with the message, or without one returns null. */
Transform *SUPPORT(shape)(Plan Own, const char *IfUnknown) {
  lock(&Table.Lock);
  Record *R = *linkTo(Own);
  kinase_fail_if(!R && IfUnknown, IfUnknown);
  if (!R) {
    unlock(&Table.Lock);
    return NULL;
  }
  for (Transform *T = Table.Transforms; T && !R->Asked; T = T->Next)
    R->Asked = memcmp(&T->Is, &R->Is, sizeof R->Is) ? NULL : T;
  if (!R->Asked) {
    R->Asked = expectMemory(malloc(sizeof(Transform)));
    *R->Asked = (Transform){Table.Transforms, {NULL, NULL}, R->Is};
    Table.Transforms = R->Asked;
  }
  unlock(&Table.Lock);
  return R->Asked;
}

Real *SUPPORT(array)(Plan Own, int64_t IsOutput) {
  lock(&Table.Lock);
  const Record *R = *linkTo(Own);
  Real *Array = R ? R->Arrays[IsOutput] : NULL;
  unlock(&Table.Lock);
  return Array;
}

int64_t SUPPORT(bytes)(const Transform *T, int64_t IsOutput) {
  int64_t Reals = realsPerElement(T->Is.Family, IsOutput);
  for (int64_t I = 0; I < T->Is.Count; I++) {
    Dimension D = T->Is.Dimensions[I];
    kinase_fail_if(
        D.N > 1 && D.Strides[IsOutput] < 0,
        "kinase: a transform of FFTW with a negative stride can't be logged, or borrow shadows\n"
        "  cure: pass shadows for its arrays, to a request that is not split\n");
    Reals += (lengthOf(D, IsOutput) - 1) * D.Strides[IsOutput];
  }
  return packedBytes(&T->Is, IsOutput) ? Reals * (int64_t)sizeof(Real) : 0;
}
