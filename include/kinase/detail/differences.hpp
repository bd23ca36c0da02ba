// Compares a gradient with finite differences.
//
// Where they differ, the point may be the trouble. One-sided differences show a kink or a jump, and
// runs of a copy of the function that reports its decisions show which comparison makes it.
#ifndef KINASE_DETAIL_DIFFERENCES_HPP
#define KINASE_DETAIL_DIFFERENCES_HPP

#include "requests.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace kinase::detail {

/// The plugin replaces a call by a copy of the adapter that calls the last operand for each
/// decision.
void *watch_decisions(void *adapter, ...);

struct estimate {
  long double slope, error, step;
};

template <class Real, class Evaluate> long double precision_of() {
  return std::max<long double>(std::numeric_limits<Real>::epsilon(),
                               std::numeric_limits<std::invoke_result_t<Evaluate>>::epsilon());
}

/// Evaluates with `x` at another place, and gives the distance that it has really moved.
template <class Real, class Evaluate>
std::pair<long double, long double> evaluate_beside(Real &x, long double step, Evaluate &evaluate) {
  Real at = x, beside = Real(at + step);
  x = beside;
  long double value = evaluate();
  x = at;
  return {value, static_cast<long double>(beside) - at};
}

/// Central differences at two steps, extrapolated. The error is how far the two disagree, and what
/// rounding may have done to them.
template <class Real, class Evaluate> estimate estimate_slope(Real &x, Evaluate &evaluate) {
  long double epsilon = precision_of<Real, Evaluate>(), noise = 0;
  auto central = [&](long double step) {
    auto [above, high] = evaluate_beside(x, step, evaluate);
    auto [below, low] = evaluate_beside(x, -step, evaluate);
    noise = 16 * epsilon * (std::abs(above) + std::abs(below)) / (high - low);
    return (above - below) / (high - low);
  };
  auto with = [&](long double step) {
    long double coarse = central(step), fine = central(step / 2);
    return estimate{(4 * fine - coarse) / 3,
                    std::abs(fine - coarse) + noise + std::sqrt(epsilon) * std::abs(fine), step};
  };
  // A small value may be small because all such values are, or by chance.
  long double size = std::abs(x), step = std::cbrt(epsilon);
  estimate wide = with(step * std::max(size, 1.0L));
  if (size == 0 || size >= 1)
    return wide;
  estimate narrow = with(step * size);
  return wide.error <= narrow.error ? wide : narrow;
}

/// The same on one side: the right if the step is positive.
template <class Real, class Evaluate>
estimate estimate_side(Real &x, long double step, Evaluate &evaluate) {
  long double epsilon = precision_of<Real, Evaluate>(), here = evaluate();
  auto [far_value, far_step] = evaluate_beside(x, step, evaluate);
  auto [near_value, near_step] = evaluate_beside(x, step / 2, evaluate);
  long double coarse = (far_value - here) / far_step, fine = (near_value - here) / near_step;
  long double noise = 16 * epsilon * (std::abs(near_value) + std::abs(here)) / std::abs(near_step);
  return {2 * fine - coarse, std::abs(fine - coarse) + noise + std::sqrt(epsilon) * std::abs(fine),
          step};
}

/// A kink a little to one side blurs that side's estimate, and the other side's is then the judge.
inline bool sides_differ(estimate left, estimate right) {
  long double gap = std::abs(left.slope - right.slope);
  return std::isnan(left.slope) != std::isnan(right.slope) || gap > left.error + right.error ||
         gap > 16 * std::min(left.error, right.error);
}

/// How one comparison, or the like, has come out in one run.
struct decision {
  const char *place;
  std::size_t count, digest;
};

/// In the order in which they were first made.
inline thread_local std::vector<decision> *decisions_made = nullptr;

inline void note_decision(const char *place, double outcome) noexcept {
  if (!decisions_made)
    return;
  auto known = std::find_if(decisions_made->begin(), decisions_made->end(),
                            [&](const decision &d) { return d.place == place; });
  decision &d =
      known != decisions_made->end() ? *known : decisions_made->emplace_back(decision{place, 0, 0});
  d.count++;
  d.digest = 1000003 * d.digest + std::hash<double>()(outcome);
}

template <class Real, class Watched>
std::vector<decision> decisions_beside(Real &x, long double step, Watched &watched) {
  struct recording {
    std::vector<decision> made;
    recording() { decisions_made = &made; }
    ~recording() { decisions_made = nullptr; }
  } run;
  evaluate_beside(x, step, watched);
  return run.made;
}

/// The places of the decisions that change within a step of `x`. One that is only made more often
/// may be the effect of another, and counts only if there is no other.
template <class Real, class Watched>
std::vector<const char *> changing_decisions(Real &x, long double step, Watched &watched) {
  std::vector<decision> sides[] = {decisions_beside(x, -step, watched),
                                   decisions_beside(x, step, watched)};
  std::vector<const char *> turned, repeated;
  for (const decision &here : decisions_beside(x, 0, watched)) {
    bool turns = false, repeats = false;
    for (const std::vector<decision> &side : sides)
      for (const decision &there : side)
        if (there.place == here.place) {
          turns |= there.count == here.count && there.digest != here.digest;
          repeats |= there.count != here.count;
        }
    if (turns || repeats)
      (turns ? turned : repeated).push_back(here.place);
  }
  return turned.empty() ? repeated : turned;
}

template <class Real, class Watched>
void name_decisions(const char *verdict, Real &x, long double step, Watched &watched) {
  constexpr std::size_t most_named = 3;
  std::vector<const char *> places = changing_decisions(x, step, watched);
  places.resize(std::min(places.size(), most_named));
  for (const char *place : places)
    std::fprintf(stderr, "  %s %s\n", place, verdict);
}

/// Says why a gradient differs from central differences.
template <class Real, class Evaluate, class Watched>
void explain_difference(long double slope, estimate central, Real &x, Evaluate &evaluate,
                        Watched &watched) {
  estimate left = estimate_side(x, -central.step, evaluate);
  estimate right = estimate_side(x, central.step, evaluate);
  if (!sides_differ(left, right)) {
    std::fprintf(stderr, "the gradient is %.9Lg, but finite differences give %.9Lg +- %.1Lg\n",
                 slope, central.slope, central.error);
    long double rounding =
        4 * precision_of<Real, Evaluate>() * std::max<long double>(std::abs(x), 1);
    return name_decisions("is at a tie here, and the gradient follows only one side of it", x,
                          rounding, watched);
  }
  bool is_between = slope >= std::fmin(left.slope - left.error, right.slope - right.error) &&
                    slope <= std::fmax(left.slope + left.error, right.slope + right.error);
  std::fprintf(stderr,
               "the function has a kink or a jump here, with the slope %.6Lg on the left and %.6Lg "
               "on the right; the gradient is %.9Lg%s\n",
               left.slope, right.slope, slope, is_between ? "" : ", which fits neither");
  name_decisions("changes its outcome here", x, central.step, watched);
}

/// A copy that can be changed, or else the address of a constant, or of an object that has to be
/// changed in place.
template <class A> auto probe_for(const A &a) {
  if constexpr (!needs_shadow<A>)
    return role<A>::address(a);
  else if constexpr (is_adapted<A>)
    return detail::probe_for(a.owned);
  else if constexpr (is_plain<A>() || std::is_trivially_copyable_v<A>)
    return a;
  else
    return std::addressof(writable(a));
}

template <class T> T *address_in(T &probe) { return std::addressof(probe); }
template <class T> T *address_in(T *&probe) { return probe; }

template <class Probe, class Gradient, class Evaluate, class Watched>
std::size_t report_differences(std::size_t argument, Probe &probe, Gradient &gradient,
                               Evaluate &evaluate, Watched &watched) {
  constexpr std::size_t most_reported = 10;
  std::size_t wrong = 0, element = 0;
  if constexpr (!std::is_same_v<Gradient, nothing>)
    for_each_pair(detail::value_in(gradient), *address_in(probe), [&](long double slope, auto &x) {
      estimate central = estimate_slope(x, evaluate);
      if (!(std::abs(slope - central.slope) <= central.error) && wrong++ < most_reported) {
        std::fprintf(stderr, "kinase: argument %zu, element %zu: ", argument, element);
        explain_difference(slope, central, x, evaluate, watched);
      }
      element++;
    });
  if (wrong > most_reported)
    std::fprintf(stderr, "kinase: argument %zu: %zu more elements differ\n", argument,
                 wrong - most_reported);
  return wrong;
}

template <class Adapter, class Held> KINASE_INLINE Adapter *watch(Adapter *adapter, Held f) {
  return reinterpret_cast<Adapter *>(watch_decisions(
      reinterpret_cast<void *>(adapter), &enzyme_const, f, &enzyme_const, note_decision));
}

template <class Held, class Adapter, std::size_t... I, class... A>
bool agrees_with_differences(Held f, Adapter *watched_copy, shadows_t<A...> &gradient,
                             std::index_sequence<I...>, const A &...a) {
  std::tuple<decltype(probe_for(a))...> probes(probe_for(a)...);
  auto evaluate = [&] { return call_held<A...>(f, address_in(std::get<I>(probes))...); };
  auto watched = [&] { return watched_copy(f, address_in(std::get<I>(probes))...); };
  std::size_t wrong = 0;
  ((wrong +=
    report_differences(I + 1, std::get<I>(probes), std::get<I>(gradient), evaluate, watched)),
   ...);
  return wrong == 0;
}

} // namespace kinase::detail

#endif
