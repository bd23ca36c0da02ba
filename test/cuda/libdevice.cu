// The mathematics of CUDA's own headers, against central differences of the device's values.
//
// REQUIRES: cuda-toolkit
// RUN: %simt %s -I%S/Inputs --assemble --schedules 1
#include "harness.h"

// clang-format off
#define IN_BOTH(F)                                                                                 \
  F(sin(x)) F(cos(x)) F(tan(x)) F(asin(x)) F(atan2(x, z)) F(sinh(x)) F(tanh(x)) F(asinh(x))        \
  F(exp(x)) F(exp2(x)) F(expm1(x)) F(log(x)) F(log10(x)) F(log1p(x)) F(pow(x, z)) F(pow(x, 3))     \
  F(sqrt(x)) F(rsqrt(x)) F(cbrt(x)) F(rcbrt(x)) F(hypot(x, z)) F(erf(x)) F(normcdf(x)) F(sinpi(x)) \
  F(fma(x, z, x)) F(fmax(x, z) * fabs(-x)) F(ldexp(x, 3)) F(fmod(z, x)) F(floor(z) * x)            \
  F(lgamma(x)) F(sine_and_cosine(x)) F(x * __shfl_xor_sync(1, x * z, 0))                        \
  F(x * llround(3 * z)) F(x * (isnan(z) + isfinite(z) + signbit(-z))) F(x * ilogb(8 * z))
#define SPECIAL(F)                                                                                 \
  F(erfinv(x)) F(erfcinv(x)) F(erfcx(x)) F(normcdfinv(x)) F(cyl_bessel_i0(x)) F(cyl_bessel_i1(z))  \
  F(lengths(x, z))
#define IN_FLOAT(F)                                                                                \
  F(__sinf(x)) F(__cosf(x)) F(__tanf(x)) F(__expf(x)) F(__logf(x)) F(__powf(x, z))                 \
  F(__fdividef(x, z)) F(__saturatef(x)) F(__fmul_rz(x, z)) F(__fmaf_rn(x, x, z)) F(__frcp_rn(x))   \
  F(__fsqrt_rn(x)) F(norm3df(x, z, x)) F(rhypotf(x, z)) F(x * __float2int_ru(z))                 \
  F(__int_as_float(__float_as_int(x)) * z)
#define IN_DOUBLE(F)                                                                               \
  F(__dadd_rn(x, z)) F(__ddiv_rn(x, z)) F(__drcp_rn(x)) F(rnorm3d(x, z, z))                        \
  F(__hiloint2double(__double2hiint(x), __double2loint(x)) * z) F(x * __double2ll_rn(z))
// clang-format on

template <class T> __device__ T sine_and_cosine(T x) {
  T sine, cosine;
  sincos(x, &sine, &cosine);
  return sine + 2 * cosine;
}

__device__ float lengths(float x, float z) {
  float all[] = {x, z, x * z};
  return normf(3, all) + rnormf(2, all);
}

__device__ double lengths(double x, double z) {
  double all[] = {x, z, x * z};
  return norm(3, all) + rnorm(2, all);
}

#define CASE(value)                                                                                \
  if (which-- == 0)                                                                                \
    return value;
#define NAME(value) #value,

__device__ float of_floats(float x, float z, int which) {
  IN_BOTH(CASE) SPECIAL(CASE) IN_FLOAT(CASE) return 0;
}
__device__ double of_doubles(double x, double z, int which) {
  IN_BOTH(CASE) SPECIAL(CASE) IN_DOUBLE(CASE) return 0;
}

template <class T> struct Slopes {
  T x, z;
};

template <class T, T f(T, T, int)> __device__ __noinline__ T value(T x, T z, int which) {
  return f(x, z, which);
}

/// The reverse, forward and numerical slopes along (1, 2).
template <class T, T f(T, T, int)> __global__ void slopes(T *out, T x, T z, T step) {
  int which = blockIdx.x;
  auto gradient = __enzyme_autodiff<Slopes<T>>((void *)f, x, z, which);
  out[3 * which] = gradient.x + 2 * gradient.z;
  out[3 * which + 1] = __enzyme_fwddiff<T>((void *)f, x, T(1), z, T(2), which);
  out[3 * which + 2] =
      (value<T, f>(x + step, z + 2 * step, which) - value<T, f>(x - step, z - 2 * step, which)) /
      (2 * step);
}

template <class T, T f(T, T, int), int count>
void check_all(const char *const (&names)[count], T step, double tolerance) {
  Array<T> out(3 * count);
  slopes<T, f><<<count, 1>>>(out, 0.625, 1.375, step);
  wait_for_kernel();
  for (int i = 0; i < count; i++)
    for (int mode : {0, 1})
      expect(out[3 * i + mode], out[3 * i + 2], tolerance, names[i], mode);
}

int main() {
  check_all<float, of_floats>({IN_BOTH(NAME) SPECIAL(NAME) IN_FLOAT(NAME)}, 1.0F / 256, 1e-3);
  check_all<double, of_doubles>({IN_BOTH(NAME) SPECIAL(NAME) IN_DOUBLE(NAME)}, 1e-6, 1e-8);
  return check_done();
}
