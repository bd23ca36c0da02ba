// SSE intrinsics, in both modes and in second order.
// FLAGS: -msse4.1
#include "orders.h"

#include <immintrin.h>

static double kernel(const double *p) {
  __m128d a = _mm_loadu_pd(p), b = _mm_set_pd(p[0] * p[2], p[2]);
  __m128d pairs = _mm_hadd_pd(_mm_mul_pd(a, b), _mm_addsub_pd(a, b));
  __m128d chosen = _mm_blendv_pd(_mm_max_pd(a, pairs), _mm_min_sd(b, a), _mm_set_pd(1, -1));
  __m128d scaled = _mm_mul_pd(_mm_sqrt_sd(chosen, a), _mm_floor_sd(b, a));
  return _mm_cvtsd_f64(_mm_dp_pd(scaled, chosen, 0x31));
}
DIFFERENTIATE(kernel)

// An approximation has the derivative of what it approximates.
static double approximate(const double *p) {
  __m128 x = _mm_cvtpd_ps(_mm_loadu_pd(p));
  return _mm_rcp_ss(x)[0] + _mm_rsqrt_ps(_mm_add_ps(x, _mm_set1_ps(1)))[1];
}
DIFFERENTIATE(approximate)

static double exact(const double *p) { return 1 / p[0] + 1 / sqrt(p[1] + 1); }

int main(void) {
  check_orders(&kernel_derivatives, kernel, 1.5, 2.25, -0.75, 1e-9);
  check_orders(&approximate_derivatives, exact, 1.5, 2.25, -0.75, 1e-5);
  return check_done();
}
