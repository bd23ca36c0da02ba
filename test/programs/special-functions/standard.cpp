// Every special function of C++17, by every real argument.
// SLOW: it links most kernels, for two orders
#include <cmath>

// Where the library takes no negative argument, a row continues it by its symmetry.
#define ODD(f, x) ((x) < 0 ? -f(1, -(x)) : f(1, x))
#define EVEN(f, n, x) f(n, (x) < 0 ? -(x) : (x))

#define ROWS(ROW)                                                                                  \
  ROW(std::assoc_laguerre(4, 2, a), {0.5}, {3})                                                    \
  ROW(std::assoc_legendre(4, 1, a) + std::assoc_legendre(3, 2, b), {0, 0}, {0.5, -0.25})           \
  ROW(std::beta(a, b), {1, 1}, {2, 3}, {0.5, 40})                                                  \
  ROW(std::comp_ellint_1(a) + 2 * std::comp_ellint_2(b), {0, 0}, {0.5, -0.75})                     \
  ROW(std::comp_ellint_3(a, b), {0, 0}, {0.5, 0.25}, {0.25, -2})                                   \
  ROW(std::cyl_bessel_i(a, b), {1, 1}, {0.5, 2}, {2.25, 7})                                        \
  ROW(std::cyl_bessel_j(a, b), {1, 1}, {2, 2}, {0.5, 9}, {12, 10}, {3, 50})                        \
  ROW(std::cyl_bessel_k(a, b), {1, 1}, {0.5, 2}, {2.25, 7})                                        \
  ROW(std::cyl_neumann(a, b), {1, 1}, {2, 2}, {0.5, 9}, {3.25, 50})                                \
  ROW(ODD(std::cyl_bessel_j, a) + 2 * ODD(std::cyl_bessel_i, b) + 3 * ODD(std::sph_bessel, c),     \
      {0, 0, 0})                                                                                   \
  ROW(EVEN(std::cyl_bessel_j, 0, a) + EVEN(std::cyl_bessel_i, 2, b) + EVEN(std::sph_bessel, 0, c), \
      {0, 0, 0}, {1, 2, 3})                                                                        \
  ROW(std::ellint_1(a, b), {0, 0}, {0.5, 1}, {0.75, M_PI / 2}, {0.5, -7})                          \
  ROW(std::ellint_2(a, b), {0, 0}, {0.5, 1}, {0.75, M_PI / 2}, {0.5, -7})                          \
  ROW(std::ellint_3(a, b, c), {0, 0, 1}, {0.5, 0.25, M_PI / 2}, {0.5, -1, 4})                      \
  ROW(std::expint(a), {1}, {-2})                                                                   \
  ROW(std::hermite(5, a) + std::laguerre(3, b), {0, 1}, {1, 0.5})                                  \
  ROW(std::legendre(5, a), {0}, {1}, {-1}, {0.5})                                                  \
  ROW(std::riemann_zeta(a), {2}, {0.5}, {-2}, {-3.5})                                              \
  ROW(std::sph_bessel(3, a) + std::sph_neumann(2, b), {1, 2}, {8, 9})                              \
  ROW(std::sph_legendre(3, 1, a) + std::sph_legendre(4, 2, b) + std::sph_legendre(2, 0, c),        \
      {1, 2, 0}, {M_PI / 2, 0.5, M_PI})

#include "rows.h"

int main() {
  check_rows();
  return check_done();
}
