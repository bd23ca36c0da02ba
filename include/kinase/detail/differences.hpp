// Compares a gradient with finite differences.
#ifndef KINASE_DETAIL_DIFFERENCES_HPP
#define KINASE_DETAIL_DIFFERENCES_HPP

#include "requests.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace kinase::detail {

struct estimate {
  long double slope, error;
};

/// Central differences at two steps, extrapolated. The error is how far the two disagree, and what
/// rounding may have done to them.
template <class Real, class Evaluate> estimate estimate_slope(Real &x, Evaluate &evaluate) {
  long double epsilon = std::max<long double>(std::numeric_limits<Real>::epsilon(),
                                              std::numeric_limits<decltype(evaluate())>::epsilon());
  long double noise = 0;
  auto central = [&, at = x](long double step) {
    Real high = Real(at + step), low = Real(at - step);
    x = high;
    long double above = evaluate();
    x = low;
    long double below = evaluate(), span = static_cast<long double>(high) - low;
    x = at;
    noise = 16 * epsilon * (std::abs(above) + std::abs(below)) / span;
    return (above - below) / span;
  };
  auto with = [&](long double step) {
    long double coarse = central(step), fine = central(step / 2);
    return estimate{(4 * fine - coarse) / 3,
                    std::abs(fine - coarse) + noise + std::sqrt(epsilon) * std::abs(fine)};
  };
  // A small value may be small because all such values are, or by chance.
  long double size = std::abs(x), step = std::cbrt(epsilon);
  estimate wide = with(step * std::max(size, 1.0L));
  if (size == 0 || size >= 1)
    return wide;
  estimate narrow = with(step * size);
  return wide.error <= narrow.error ? wide : narrow;
}

/// A copy that can be changed, or else the address of a constant, or of an object that has to be
/// changed in place.
template <class A> auto probe_for(const A &a) {
  if constexpr (!needs_shadow<A>)
    return role<A>::address(a);
  else if constexpr (is_plain<A>() || std::is_trivially_copyable_v<A>)
    return a;
  else
    return std::addressof(writable(a));
}

template <class T> T *address_in(T &probe) { return std::addressof(probe); }
template <class T> T *address_in(T *&probe) { return probe; }

template <class Probe, class Gradient, class Evaluate>
std::size_t report_differences(std::size_t argument, Probe &probe, Gradient &gradient,
                               Evaluate &evaluate) {
  constexpr std::size_t most_reported = 10;
  std::size_t wrong = 0, element = 0;
  if constexpr (!std::is_same_v<Gradient, nothing>)
    for_each_pair(detail::value_in(gradient), *address_in(probe), [&](long double slope, auto &x) {
      auto [expected, error] = estimate_slope(x, evaluate);
      if (!(std::abs(slope - expected) <= error) && wrong++ < most_reported)
        std::fprintf(stderr,
                     "kinase: argument %zu, element %zu: the gradient is %.9Lg, but finite "
                     "differences give %.9Lg +- %.1Lg\n",
                     argument, element, slope, expected, error);
      element++;
    });
  if (wrong > most_reported)
    std::fprintf(stderr, "kinase: argument %zu: %zu more elements differ\n", argument,
                 wrong - most_reported);
  return wrong;
}

template <class Held, std::size_t... I, class... A>
bool agrees_with_differences(Held f, shadows_t<A...> &gradient, std::index_sequence<I...>,
                             const A &...a) {
  std::tuple<decltype(probe_for(a))...> probes(probe_for(a)...);
  auto evaluate = [&] { return call_held(f, address_in(std::get<I>(probes))...); };
  std::size_t wrong = 0;
  ((wrong += report_differences(I + 1, std::get<I>(probes), std::get<I>(gradient), evaluate)), ...);
  return wrong == 0;
}

} // namespace kinase::detail

#endif
