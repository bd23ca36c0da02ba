// Boost.Math's distributions, at whole-number parameters and at their centres.
// SLOW: the library takes long to optimise
#include <boost/math/distributions/beta.hpp>
#include <boost/math/distributions/binomial.hpp>
#include <boost/math/distributions/chi_squared.hpp>
#include <boost/math/distributions/fisher_f.hpp>
#include <boost/math/distributions/gamma.hpp>
#include <boost/math/distributions/negative_binomial.hpp>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/poisson.hpp>
#include <boost/math/distributions/students_t.hpp>

namespace bm = boost::math;

template <class Distribution> static double at(const Distribution &d, double x) {
  return pdf(d, x) + 2 * cdf(d, x) + 5 * cdf(complement(d, x));
}

#define ROWS(ROW)                                                                                  \
  ROW(at(bm::gamma_distribution<>(a, b), c), {1, 1, 1}, {3, 2, 4})                                 \
  ROW(at(bm::chi_squared(a), b), {1, 1}, {2, 2}, {5, 9})                                           \
  ROW(at(bm::beta_distribution<>(a, b), c), {1, 1, 0.5}, {2, 5, 0.25})                             \
  ROW(at(bm::students_t(a), b), {1, 1}, {2, 0}, {5, -3}, {30, 2})                                  \
  ROW(at(bm::fisher_f(a, b), c), {2, 2, 1}, {4, 6, 3})                                             \
  ROW(at(bm::normal(a, b), c), {0, 1, 0}, {1, 2, 4})                                               \
  ROW(at(bm::poisson(a), 0) + at(bm::poisson(b), 3), {1, 3})                                       \
  ROW(at(bm::binomial(5, a), 2) + at(bm::negative_binomial(b, a), 3), {0.5, 2})                    \
  ROW(quantile(bm::normal(a, b), c), {0, 1, 0.5}, {1, 2, 0.25})                                    \
  ROW(quantile(bm::gamma_distribution<>(a, b), c), {1, 1, 0.5}, {3, 2, 0.25})                      \
  ROW(quantile(bm::fisher_f(a, b), c), {2, 4, 0.5})                                                \
  ROW(quantile(bm::students_t(a), b), {1, 0.75}, {2, 0.25}, {4, 0.875}, {3, 0.5})

#include "rows.h"

int main() {
  check_rows();
  return check_done();
}
