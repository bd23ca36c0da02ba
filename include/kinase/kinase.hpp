// Kinase's interface for C++17. docs/cpp.md is the reference.
//
//   double energy(const Spring &spring, double length);
//   Spring slope = kinase::gradient(energy, spring, kinase::constant(2.0));
//
// `f` is a function, a function object, or a pointer to a member function, whose object is then the
// first argument. What a function object holds or captures is constant. Each argument is
//
//   x                    a value with a derivative; an integer or an enum has none
//   constant(x)          a value without one
//   dual{x, dx}          a value with its tangent, for `jvp` and `hvp`
//   output(x), state(x)  a value that the function writes, or reads and changes
//   accumulate(x, sum)   a value whose gradient is added to `sum`
//
// A *gradient* has the type of the one argument with a derivative, or is a `std::tuple` of several.
#ifndef KINASE_KINASE_HPP
#define KINASE_KINASE_HPP

#include "detail/differences.hpp"
#include "detail/matrices.hpp"
#include "detail/rules.hpp"

namespace kinase {

/// Stands for `f` in a gradient that is to take at most so many bytes more than `f` itself.
template <class F> KINASE_INLINE detail::budgeted<F> with_budget(double bytes, F &&f) {
  return {bytes, std::forward<F>(f)};
}

/// The gradient of a function that returns one float.
template <class F, class... A> KINASE_INLINE auto gradient(F &&f, const A &...a) {
  if constexpr ((detail::needs_owner<A> || ...)) {
    return kinase::gradient(f, detail::with_owner(a)...);
  } else if constexpr (detail::takes_no_tangents<A...>() && detail::is_scalar<F, A...>()) {
    auto shadows = detail::zero_shadows(a...);
    detail::requests<F, A...>::template pull<void>(detail::hold(f), detail::budget_of(f), shadows,
                                                   a...);
    return detail::hand_over(shadows);
  }
}

/// A tuple of the function's value and the gradient of each argument, from one run.
template <class F, class... A> KINASE_INLINE auto value_and_gradient(F &&f, const A &...a) {
  if constexpr ((detail::needs_owner<A> || ...)) {
    return kinase::value_and_gradient(f, detail::with_owner(a)...);
  } else if constexpr (detail::takes_no_tangents<A...>() && detail::is_scalar<F, A...>()) {
    auto shadows = detail::zero_shadows(a...);
    auto value = detail::requests<F, A...>::template pull<detail::result_t<F, A...>>(
        detail::hold(f), detail::budget_of(f), shadows, a...);
    return std::apply([&](auto &...each) { return detail::without_nothing(value, each...); },
                      shadows);
  }
}

/// The function's value and its tangent, as a `dual`.
template <class F, class... A> KINASE_INLINE auto jvp(F &&f, const A &...a) {
  if constexpr ((detail::needs_owner<A> || ...)) {
    return kinase::jvp(f, detail::with_owner(a)...);
  } else if constexpr (detail::has_no_budget<F>() && detail::takes_tangents<A...>() &&
                       detail::has_floats<F, A...>()) {
    using requests = detail::requests<F, A...>;
    detail::shadows_t<A...> tangents{detail::tangent_shadow(a)...};
    auto value = requests::shape(detail::hold(f), a...);
    auto tangent = kinase::zeros_like(value);
    requests::template push<1>(requests::call_into, detail::hold(f), value, &tangent, &tangents,
                               a...);
    return dual<decltype(value)>{std::move(value), std::move(tangent)};
  }
}

/// The gradient of the sum of the function's results, each times its float in `seed`.
template <class F, class Seed, class... A>
KINASE_INLINE auto vjp(F &&f, const Seed &seed, const A &...a) {
  if constexpr (detail::has_owner<Seed> || (detail::needs_owner<A> || ...)) {
    return kinase::vjp(f, detail::owner_of(seed), detail::with_owner(a)...);
  } else if constexpr (detail::takes_no_tangents<A...>() && detail::has_floats<F, A...>()) {
    constexpr bool fits = std::is_convertible_v<const Seed &, detail::result_t<F, A...>>;
    static_assert(fits,
                  "kinase: vjp takes a seed of the function's result type before the arguments");
    if constexpr (fits) {
      auto shadows = detail::zero_shadows(a...);
      detail::requests<F, A...>::pull_weighted(detail::hold(f), detail::budget_of(f), seed, shadows,
                                               a...);
      return detail::hand_over(shadows);
    }
  }
}

/// The gradient of each float in the result: a `std::array` if their number is fixed and small,
/// else a `std::vector`. For a function that returns one float it is just the gradient.
template <class F, class... A> KINASE_INLINE auto jacobian(F &&f, const A &...a) {
  if constexpr ((detail::needs_owner<A> || ...)) {
    return kinase::jacobian(f, detail::with_owner(a)...);
  } else if constexpr (detail::has_no_budget<F>() && detail::takes_values<A...>() &&
                       detail::has_floats<F, A...>()) {
    using requests = detail::requests<F, A...>;
    using result = typename requests::result;
    if constexpr (detail::has_few_rows<result, detail::shadows_t<A...>>)
      return detail::hand_over_rows<result>(
          detail::rows_one_by_one<requests>(detail::hold(f), a...));
    else
      return detail::hand_over_rows<result>(detail::rows_by_columns<requests>(
          requests::call_into, detail::hold(f), requests::shape(detail::hold(f), a...), a...));
  }
}

/// The Jacobian of the gradient.
template <class F, class... A> KINASE_INLINE auto hessian(F &&f, const A &...a) {
  if constexpr ((detail::needs_owner<A> || ...)) {
    return kinase::hessian(f, detail::with_owner(a)...);
  } else if constexpr (detail::has_no_budget<F>() && detail::takes_values<A...>() &&
                       detail::is_scalar<F, A...>()) {
    using requests = detail::requests<F, A...>;
    using slope = decltype(detail::hand_over(std::declval<detail::shadows_t<A...> &>()));
    return detail::hand_over_rows<slope>(detail::rows_of_hessian<requests>(detail::hold(f), a...));
  }
}

/// The Hessian times the tangents, at a few times the cost of a gradient.
template <class F, class... A> KINASE_INLINE auto hvp(F &&f, const A &...a) {
  if constexpr ((detail::needs_owner<A> || ...)) {
    return kinase::hvp(f, detail::with_owner(a)...);
  } else if constexpr (detail::has_no_budget<F>() && detail::takes_tangents<A...>() &&
                       detail::is_scalar<F, A...>()) {
    using requests = detail::requests<F, A...>;
    detail::shadows_t<A...> tangents{detail::tangent_shadow(a)...};
    auto slope = detail::zero_shadows(a...), product = detail::zero_shadows(a...);
    requests::template push<1>(requests::add_gradient, detail::hold(f), slope, &product, &tangents,
                               a...);
    return detail::hand_over(product);
  }
}

/// Whether the gradient agrees with finite differences. Where it does not, and why, is printed to
/// `stderr`.
template <class F, class... A> KINASE_INLINE bool check_gradient(F &&f, const A &...a) {
  if constexpr ((detail::needs_owner<A> || ...)) {
    return kinase::check_gradient(f, detail::with_owner(a)...);
  } else if constexpr (detail::takes_values<A...>() && detail::is_scalar<F, A...>()) {
    auto shadows = detail::zero_shadows(a...);
    detail::requests<F, A...>::template pull<void>(detail::hold(f), detail::budget_of(f), shadows,
                                                   a...);
    auto *watched = detail::watch(detail::requests<F, A...>::call, detail::hold(f));
    return detail::agrees_with_differences(detail::hold(f), watched, shadows,
                                           std::index_sequence_for<A...>(), a...);
  }
  return false;
}

} // namespace kinase

/// Both modes take the slopes of `f`, a function of numbers, from `partials`.
#define KINASE_PARTIALS(f, partials)                                                               \
  KINASE_FORWARD_RULE(f, (::kinase::detail::partials_for<f, partials>::tangent));                  \
  KINASE_REGISTER_HALVES(f, ::kinase::detail::partials_for<f, partials>::entry)

/// Forward mode calls `rule` in place of `f`.
#define KINASE_FORWARD_RULE(f, rule)                                                               \
  KINASE_REGISTER(__enzyme_register_derivative_) = {                                               \
      (void *)f, (void *)::kinase::detail::forward_entry<f, rule>::tangent}

/// Reverse mode calls `rule` in place of `f`, and later the pullback that it returns.
#define KINASE_REVERSE_RULE(f, rule)                                                               \
  KINASE_REGISTER_HALVES(f, ::kinase::detail::reverse_entry<f, rule>)

#endif
