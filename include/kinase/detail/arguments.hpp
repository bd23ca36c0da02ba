// The roles that the arguments of a differentiated function can have.
#ifndef KINASE_DETAIL_ARGUMENTS_HPP
#define KINASE_DETAIL_ARGUMENTS_HPP

#include "shadow.hpp"

#include <memory>

/// For the functions between the user's call and its request. The plugin inlines these first of
/// all, so that it sees which function is meant, and errors point at the user's line.
#define KINASE_INLINE [[gnu::always_inline, gnu::nodebug]] inline

namespace kinase {

/// A value and its tangent.
template <class T> struct dual {
  T value, tangent;
};
template <class T> dual(T, T) -> dual<T>;

namespace detail {

/// `T` is a reference, unless a temporary was given.
template <class T> struct constant_argument {
  T value;
};

template <class T, class Sum> struct summed_argument {
  T value;
  Sum sum;
};

/// Stands for the derivative of an argument that gets none of its own.
struct nothing {};

enum class kind { constant, variable, dual, summed };

template <class A> struct role {
  static constexpr kind is = is_discrete<A> ? kind::constant : kind::variable;
  using type = const A;
  KINASE_INLINE static type *address(const A &a) { return std::addressof(a); }
};

template <class T> struct role<constant_argument<T>> {
  static constexpr kind is = kind::constant;
  using type = std::remove_reference_t<std::conditional_t<std::is_reference_v<T>, T, const T>>;
  KINASE_INLINE static type *address(const constant_argument<T> &a) {
    return std::addressof(a.value);
  }
};

template <class T> struct role<dual<T>> {
  static constexpr kind is = kind::dual;
  using type = const T;
  KINASE_INLINE static type *address(const dual<T> &a) { return std::addressof(a.value); }
};

template <class T, class Sum> struct role<summed_argument<T, Sum>> {
  static constexpr kind is = kind::summed;
  using type = const std::remove_reference_t<T>;
  KINASE_INLINE static type *address(const summed_argument<T, Sum> &a) {
    return std::addressof(a.value);
  }
};

template <class A> using value_t = typename role<A>::type;
template <kind K, class... A>
inline constexpr std::size_t count_of = ((role<A>::is == K) + ... + 0);

/// Whether Kinase has to make a shadow for the argument.
template <class A>
inline constexpr bool needs_shadow = role<A>::is == kind::variable || role<A>::is == kind::dual;

template <class A> auto zero_shadow([[maybe_unused]] const A &a) {
  if constexpr (needs_shadow<A>)
    return detail::working_zeros(*role<A>::address(a));
  else
    return nothing();
}

/// The shadows of a list of arguments, with an entry for each.
template <class... A> using shadows_t = std::tuple<decltype(zero_shadow(std::declval<A &>()))...>;

template <class... A> shadows_t<A...> zero_shadows(const A &...a) { return {zero_shadow(a)...}; }

/// The user's tangents may be laid out otherwise than their values, as two equal maps can be.
template <class A> auto tangent_shadow(const A &a) {
  auto shadow = zero_shadow(a);
  if constexpr (role<A>::is == kind::dual)
    copy_floats(a.tangent, detail::value_in(shadow));
  return shadow;
}

template <class T> auto unless_nothing(T &x) {
  if constexpr (std::is_same_v<T, nothing>)
    return std::tuple<>();
  else
    return std::tuple<T &&>(std::move(x));
}

template <class... T> auto gather(std::tuple<T &&...> moved) {
  // Eigen would take a whole tuple of one as the argument of a constructor.
  return std::apply(
      [](T &...each) { return std::tuple<released_t<T>...>(detail::release(each)...); }, moved);
}

/// A tuple of the entries that are not `nothing`.
template <class... T> auto without_nothing(T &...each) {
  return gather(std::tuple_cat(unless_nothing(each)...));
}

/// The shadows as the user gets them: none, the only one, or a tuple.
template <class... T> auto hand_over(std::tuple<T...> &shadows) {
  auto all =
      std::apply([](T &...each) { return std::tuple_cat(unless_nothing(each)...); }, shadows);
  if constexpr (std::tuple_size_v<decltype(all)> == 1)
    return detail::take(std::get<0>(all));
  else if constexpr (std::tuple_size_v<decltype(all)> > 1)
    return gather(std::move(all));
}

/// What `kinase::with_budget` returns.
template <class F> struct budgeted {
  double bytes;
  F f;
};
template <class F> inline constexpr bool is_budgeted = false;
template <class F> inline constexpr bool is_budgeted<budgeted<F>> = true;

template <class F> auto &function_in(F &f) {
  if constexpr (is_budgeted<std::remove_const_t<F>>)
    return f.f;
  else
    return f;
}
template <class F> using function_t = decltype(detail::function_in(std::declval<F &>()));

template <class F, class... A>
using result_t = std::decay_t<std::invoke_result_t<function_t<F>, value_t<A> &...>>;

/// These say what is wrong with a call. Its body is left out unless they hold, so that the compiler
/// says nothing more.
template <class F, class... A> constexpr bool is_callable() {
  constexpr bool callable = std::is_invocable_v<function_t<F>, value_t<A> &...>;
  static_assert(callable, "kinase: the function can't be called with these arguments; it has to "
                          "take those with a derivative by value or by const reference");
  constexpr bool varies = count_of<kind::constant, A...> < sizeof...(A);
  static_assert(varies, "kinase: no argument has a derivative; integers are constant, so write "
                        "2.0 for 2");
  return callable && varies;
}

template <class F, class... A> constexpr bool has_floats() {
  if constexpr (is_callable<F, A...>()) {
    using R = result_t<F, A...>;
    constexpr bool useful = !std::is_void_v<R> && !is_discrete<R>;
    static_assert(useful, "kinase: the function has to return floats");
    return useful;
  }
  return false;
}

template <class F, class... A> constexpr bool is_scalar() {
  if constexpr (is_callable<F, A...>()) {
    constexpr bool scalar = std::is_floating_point_v<result_t<F, A...>>;
    static_assert(scalar, "kinase: the function has to return one float; for several, use "
                          "kinase::jacobian, kinase::vjp or kinase::jvp");
    return scalar;
  }
  return false;
}

template <class F> constexpr bool has_no_budget() {
  static_assert(!is_budgeted<std::decay_t<F>>,
                "kinase: only gradient, value_and_gradient, vjp and check_gradient take a budget");
  return !is_budgeted<std::decay_t<F>>;
}

template <class... A> constexpr bool takes_no_tangents() {
  static_assert(count_of<kind::dual, A...> == 0,
                "kinase: only jvp and hvp take a kinase::dual; pass the value alone");
  return count_of<kind::dual, A...> == 0;
}

template <class... A> constexpr bool takes_values() {
  static_assert(count_of<kind::summed, A...> == 0,
                "kinase: only gradient, value_and_gradient and vjp take kinase::accumulate");
  return count_of<kind::summed, A...> == 0 && takes_no_tangents<A...>();
}

template <class... A> constexpr bool takes_tangents() {
  constexpr bool all = count_of<kind::dual, A...> + count_of<kind::constant, A...> == sizeof...(A);
  static_assert(all, "kinase: pass each argument as kinase::dual{value, tangent}, or as "
                     "kinase::constant(value)");
  return all;
}

} // namespace detail

/// Marks an argument that has no derivative. It refers to `x`, unless that is a temporary.
template <class T> detail::constant_argument<T> constant(T &&x) { return {std::forward<T>(x)}; }

/// Marks an argument whose gradient is added to `sum`, instead of being returned.
template <class T> detail::summed_argument<const T &, T &> accumulate(const T &x, T &sum) {
  return {x, sum};
}

/// The same for an array of any length. A null `sum` makes it constant.
template <class T> detail::summed_argument<const T *, T *> accumulate(const T *x, T *sum) {
  return {x, sum};
}

} // namespace kinase

#endif
