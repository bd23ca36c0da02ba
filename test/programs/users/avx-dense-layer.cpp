// A dense layer written with AVX2 intrinsics: fused products, blends, gathers and masked tails.
// FLAGS: -mavx2 -mfma
#include "check.h"
#include <immintrin.h>

constexpr int inputs = 7;

static double horizontal_sum(__m256d v) {
  __m256d pairs = _mm256_hadd_pd(v, v);
  return _mm_cvtsd_f64(_mm_add_pd(_mm256_castpd256_pd128(pairs), _mm256_extractf128_pd(pairs, 1)));
}

double activation(const double *x) {
  const __m256i first_three = _mm256_set_epi64x(0, -1, -1, -1);
  alignas(32) double padded[8] = {};
  _mm256_store_pd(padded, _mm256_loadu_pd(x));
  _mm256_maskstore_pd(padded + 4, first_three, _mm256_maskload_pd(x + 4, first_three));

  __m256d sums = _mm256_i32gather_pd(x, _mm_set_epi32(6, 1, 1, 3), sizeof(double));
  __m256d weights = _mm256_set_pd(0.4, -0.9, 0.3, -0.6);
  for (int i = 0; i < inputs; ++i) {
    sums = _mm256_fmadd_pd(_mm256_broadcast_sd(padded + i), weights, sums);
    weights = _mm256_permute4x64_pd(weights, _MM_SHUFFLE(0, 3, 2, 1));
  }
  __m256d negative = _mm256_cmp_pd(sums, _mm256_setzero_pd(), _CMP_LT_OQ);
  __m256d leaky = _mm256_blendv_pd(sums, _mm256_mul_pd(sums, _mm256_set1_pd(0.1)), negative);
  __m256d mixed = _mm256_addsub_pd(leaky, _mm256_permute_pd(leaky, 0b0101));
  __m256d clipped = _mm256_max_pd(mixed, _mm256_set1_pd(-1));
  return horizontal_sum(_mm256_sqrt_pd(_mm256_fmadd_pd(clipped, clipped, _mm256_set1_pd(1))));
}

int main() {
  double x[] = {0.3, -0.8, 0.5, 1.1, -0.2, 0.7, -1.3}, gradient[7] = {};
  __enzyme_autodiff((void *)activation, enzyme_dup, x, gradient);
  for (int i = 0; i < 7; ++i) {
    double direction[7] = {};
    direction[i] = 1;
    double slope = __enzyme_fwddiff<double>((void *)activation, enzyme_dup, x, direction);
    CHECK_FD(gradient[i], activation(x), x[i]);
    CHECK_FD(slope, activation(x), x[i]);
  }
  return check_done();
}
