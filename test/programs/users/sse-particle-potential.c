// A pair potential written with SSE intrinsics, on packed doubles and on packed floats.
#include "check.h"
#include <emmintrin.h>

enum { POINTS = 4 };

// Each point is one __m128d.
double potential(const double *xy) {
  const __m128d sign = _mm_set1_pd(-0.0), softening = _mm_set_sd(0.1);
  __m128d total = _mm_setzero_pd();
  for (int i = 0; i < POINTS; i++)
    for (int j = 0; j < i; j++) {
      __m128d gap = _mm_sub_pd(_mm_loadu_pd(xy + 2 * i), _mm_loadu_pd(xy + 2 * j));
      gap = _mm_min_pd(_mm_andnot_pd(sign, gap), _mm_set1_pd(1.5));
      __m128d squares = _mm_mul_pd(gap, gap);
      __m128d r2 = _mm_add_sd(_mm_add_sd(squares, _mm_unpackhi_pd(squares, squares)), softening);
      __m128d energy = _mm_div_sd(_mm_set_sd(1), _mm_sqrt_sd(r2, r2));
      __m128d near = _mm_cmplt_sd(r2, _mm_set_sd(3));
      total = _mm_add_sd(total, _mm_and_pd(near, energy));
    }
  return _mm_cvtsd_f64(total);
}

// The length of the positive part of four floats.
double rectified_norm(const float *v) {
  __m128 positive = _mm_max_ps(_mm_loadu_ps(v), _mm_setzero_ps());
  __m128 sums = _mm_mul_ps(positive, positive);
  sums = _mm_add_ps(sums, _mm_movehl_ps(sums, sums));
  sums = _mm_add_ss(sums, _mm_shuffle_ps(sums, sums, _MM_SHUFFLE(1, 1, 1, 1)));
  return _mm_cvtsd_f64(_mm_cvtps_pd(_mm_sqrt_ss(sums)));
}

int main(void) {
  double xy[] = {0, 0.1, 0.9, -0.3, -0.4, 0.7, 1.7, 0.5}, gradient[2 * POINTS] = {0};
  __enzyme_autodiff((void *)potential, enzyme_dup, xy, gradient);
  for (int i = 0; i < 2 * POINTS; i++) {
    double direction[2 * POINTS] = {0};
    direction[i] = 1;
    CHECK_FD(gradient[i], potential(xy), xy[i]);
    CHECK_FD(__enzyme_fwddiff((void *)potential, enzyme_dup, xy, direction), potential(xy), xy[i]);
  }

  float v[] = {2, -1, 3, 6}, dv[4] = {0}, ones[] = {1, 1, 1, 1};
  __enzyme_autodiff((void *)rectified_norm, enzyme_dup, v, dv);
  for (int i = 0; i < 4; i++)
    CHECK_NEAR(dv[i], fmax(v[i], 0) / 7, 1e-6);
  CHECK_NEAR(__enzyme_fwddiff((void *)rectified_norm, enzyme_dup, v, ones), 11.0 / 7, 1e-6);
  return check_done();
}
