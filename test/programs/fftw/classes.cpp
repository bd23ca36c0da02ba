// Plans that classes own, on vectors of complex numbers.
// FLAGS: -lfftw3
// LIBCXX: O0
#include "check.h"
#include <complex>
#include <fftw3.h>
#include <memory>
#include <vector>

using complex = std::complex<double>;

class Filter {
public:
  explicit Filter(int n)
      : in(n), out(n), plan(fftw_plan_dft_1d(n, raw(in), raw(out), FFTW_FORWARD, FFTW_ESTIMATE),
                            fftw_destroy_plan) {}

  double response(double x) {
    for (size_t i = 0; i < in.size(); i++)
      in[i] = std::polar(1 / (1 + x * i), x * i);
    fftw_execute(plan.get());
    double sum = 0;
    for (const complex &mode : out)
      sum += std::abs(mode);
    return sum;
  }

private:
  static fftw_complex *raw(std::vector<complex> &v) {
    return reinterpret_cast<fftw_complex *>(v.data());
  }

  std::vector<complex> in, out;
  std::unique_ptr<fftw_plan_s, void (*)(fftw_plan)> plan;
};

static double with_own(double x) { return Filter(12).response(x); }
static double with_given(Filter *filter, double x) { return filter->response(x); }

static double with_static(double x) {
  static Filter filter(10);
  return filter.response(x);
}

int main() {
  double x = 0.4;
  Filter filter(9);
  CHECK_FD(__enzyme_autodiff<double>((void *)with_own, x), with_own(x), x);
  CHECK_FD(__enzyme_fwddiff<double>((void *)with_own, x, 1.0), with_own(x), x);
  CHECK_FD(__enzyme_autodiff<double>((void *)with_given, enzyme_const, &filter, x),
           filter.response(x), x);
  CHECK_FD(__enzyme_fwddiff<double>((void *)with_given, enzyme_const, &filter, x, 1.0),
           filter.response(x), x);
  CHECK_FD(__enzyme_autodiff<double>((void *)with_static, x), with_static(x), x);
  CHECK_FD(__enzyme_fwddiff<double>((void *)with_static, x, 1.0), with_static(x), x);
  return check_done();
}
