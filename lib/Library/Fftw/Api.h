/* The part of FFTW's interface that the run-time support calls. A complex number is two reals. */
#ifndef KINASE_LIBRARY_FFTW_API_H
#define KINASE_LIBRARY_FFTW_API_H

#include <stddef.h>

#if defined(SINGLE)
typedef float Real;
#define PREFIX fftwf_
#elif defined(LONG)
typedef long double Real;
#define PREFIX fftwl_
#else
typedef double Real;
#define PREFIX fftw_
#endif

#define JOIN_TOKENS(A, B) A##B
#define JOIN(A, B) JOIN_TOKENS(A, B)
#define FFTW(Name) JOIN(PREFIX, Name)
#define SUPPORT(Name) JOIN(kinase_, FFTW(Name))

typedef struct LibraryPlan *Plan;

typedef struct {
  int N, In, Out;
} GuruDimension;

typedef struct {
  ptrdiff_t N, In, Out;
} Guru64Dimension;

enum { Unaligned = 1 << 1, Estimate = 1 << 6 };

/* What is done along one dimension. The first are the library's kinds of real transforms. */
enum Kind {
  ToHalfComplex,
  FromHalfComplex,
  Hartley,
  Cosine1,
  Cosine3,
  Cosine2,
  Cosine4,
  Sine1,
  Sine3,
  Sine2,
  Sine4,
  Fourier,
  /* The last dimension of a real Fourier transform, of which only half the spectrum is stored. */
  ToHalf,
  FromHalf,
  /* Nothing: it counts the transforms. */
  Repeated,
};

#define GURU_PARAMETERS(Dimension)                                                                 \
  int Rank, const Dimension *Sizes, int Loops, const Dimension *Counts, Real *In, Real *Out

Plan FFTW(plan_guru64_dft)(GURU_PARAMETERS(Guru64Dimension), int Sign, unsigned Flags);
Plan FFTW(plan_guru64_dft_r2c)(GURU_PARAMETERS(Guru64Dimension), unsigned Flags);
Plan FFTW(plan_guru64_dft_c2r)(GURU_PARAMETERS(Guru64Dimension), unsigned Flags);
Plan FFTW(plan_guru64_r2r)(GURU_PARAMETERS(Guru64Dimension), const int *Kinds, unsigned Flags);
void FFTW(execute_dft)(Plan P, Real *In, Real *Out);
void FFTW(execute_dft_r2c)(Plan P, Real *In, Real *Out);
void FFTW(execute_dft_c2r)(Plan P, Real *In, Real *Out);
void FFTW(execute_r2r)(Plan P, Real *In, Real *Out);
void FFTW(destroy_plan)(Plan P);
void FFTW(cleanup)(void);
void FFTW(cleanup_threads)(void);
void *FFTW(malloc)(size_t Bytes);
void FFTW(free)(void *Block);

#endif
