// The roles that the arguments of a differentiated function can have.
#ifndef KINASE_DETAIL_ARGUMENTS_HPP
#define KINASE_DETAIL_ARGUMENTS_HPP

#include "views.hpp"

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

/// How the function takes an argument that it changes.
enum class use { input, output, state };

/// An argument that the function does not take as a constant of the argument's own type. `Given` is
/// the type that the user has: a view, or anything if it is changed. `Owned` is a value or a
/// `dual`.
template <class Given, use Use, class Owned = owner_t<Given>> struct adapted_argument {
  Owned owned;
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

template <class Given, use Use, class Owned> struct role<adapted_argument<Given, Use, Owned>> {
  static constexpr kind is = Use == use::output ? kind::constant : role<Owned>::is;
  using type = typename role<Owned>::type;
  KINASE_INLINE static type *address(const adapted_argument<Given, Use, Owned> &a) {
    return role<Owned>::address(a.owned);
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

template <class T> const T &tangent_in(const dual<T> &a) { return a.tangent; }
template <class Given, use Use, class T>
const T &tangent_in(const adapted_argument<Given, Use, dual<T>> &a) {
  return a.owned.tangent;
}

/// The user's tangents may be laid out otherwise than their values, as two equal maps can be.
template <class A> auto tangent_shadow(const A &a) {
  auto shadow = zero_shadow(a);
  if constexpr (role<A>::is == kind::dual)
    copy_floats(detail::tangent_in(a), detail::value_in(shadow));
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

/// What a call holds for an argument, and gives to the function. It changes a copy.
template <class A> struct passing {
  static constexpr bool is_changed = false;
  value_t<A> &held;
  value_t<A> &get() { return held; }
};

template <class Given, use Use, class Owned> struct passing<adapted_argument<Given, Use, Owned>> {
  static constexpr bool is_changed = Use != use::input;
  using owner = owner_t<Given>;
  std::conditional_t<is_changed, owner, const owner &> held;
  decltype(auto) get() { return detail::view_of<Given>(held); }
};

template <class A> using passed_t = decltype(std::declval<passing<A> &>().get()) &;

template <class A> auto unless_input([[maybe_unused]] passing<A> &argument) {
  if constexpr (passing<A>::is_changed)
    return std::make_tuple(std::move(argument.held));
  else
    return std::tuple<>();
}

/// The result of a function that returns nothing is what it has changed: one value, or a tuple.
template <class Call, class... A> decltype(auto) call_with(Call call, passing<A>... arguments) {
  if constexpr (std::is_void_v<decltype(call(arguments.get()...))> &&
                (passing<A>::is_changed || ...)) {
    call(arguments.get()...);
    auto changed = std::tuple_cat(detail::unless_input(arguments)...);
    if constexpr (std::tuple_size_v<decltype(changed)> == 1)
      return std::tuple_element_t<0, decltype(changed)>(std::get<0>(std::move(changed)));
    else
      return changed;
  } else {
    return std::decay_t<decltype(call(arguments.get()...))>(call(arguments.get()...));
  }
}

template <class A> inline constexpr bool is_adapted = false;
template <class Given, use Use, class Owned>
inline constexpr bool is_adapted<adapted_argument<Given, Use, Owned>> = true;

/// Whether it is a view, or a `dual` of views, that has yet to be adapted.
template <class A> inline constexpr bool needs_owner = has_owner<A>;
template <class T> inline constexpr bool needs_owner<dual<T>> = has_owner<T>;

template <use Use, class T> auto adapt(const T &x) {
  return adapted_argument<T, Use>{detail::owner_of(x)};
}
template <use Use, class T> auto adapt(const dual<T> &x) {
  return adapted_argument<T, Use, dual<owner_t<T>>>{
      {detail::owner_of(x.value), detail::owner_of(x.tangent)}};
}

template <class A> KINASE_INLINE decltype(auto) with_owner(const A &a) {
  if constexpr (needs_owner<A>)
    return detail::adapt<use::input>(a);
  else
    return a;
}

/// A pointer to the function, to the member function, or to the function object.
template <class F> KINASE_INLINE auto hold(F &f) {
  if constexpr (is_budgeted<std::remove_const_t<F>>)
    return detail::hold(f.f);
  else if constexpr (std::is_pointer_v<F> || std::is_member_pointer_v<F>)
    return f;
  else
    return std::addressof(f);
}

template <class Held, class... P> decltype(auto) invoke_held(Held f, P &...p) {
  if constexpr (std::is_member_pointer_v<Held>)
    return std::invoke(f, p...);
  else
    return (*f)(p...);
}

/// Calls the function with the values of arguments of the types `A`.
template <class... A, class Held> decltype(auto) call_held(Held f, value_t<A> *...p) {
  if constexpr ((is_adapted<A> || ...))
    return detail::call_with(
        [f](auto &&...each) -> decltype(auto) { return detail::invoke_held(f, each...); },
        passing<A>{*p}...);
  else
    return detail::invoke_held(f, *p...);
}

template <class F, class... A>
using result_t = std::decay_t<decltype(call_held<A...>(hold(std::declval<F &>()),
                                                       std::declval<value_t<A> *>()...))>;

/// These say what is wrong with a call. Its body is left out unless they hold, so that the compiler
/// says nothing more.
template <class F, class... A> constexpr bool is_callable() {
  constexpr bool callable = std::is_invocable_v<function_t<F>, passed_t<A>...>;
  static_assert(callable, "kinase: the function can't be called with these arguments; it has to "
                          "take those with a derivative by value or by const reference, unless "
                          "they are marked kinase::output or kinase::state");
  constexpr bool varies = count_of<kind::constant, A...> < sizeof...(A);
  static_assert(varies, "kinase: no argument has a derivative; integers are constant, so write "
                        "2.0 for 2");
  return callable && varies;
}

template <class F, class... A> constexpr bool has_floats() {
  if constexpr (is_callable<F, A...>()) {
    using R = result_t<F, A...>;
    constexpr bool useful = !std::is_void_v<R> && !is_discrete<R>;
    static_assert(useful, "kinase: the function has to return floats, or write them to an argument "
                          "that is marked kinase::output or kinase::state");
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

/// Marks an argument that the function writes. It gets a copy of `x`, which has no derivative.
template <class T> auto output(const T &x) { return detail::adapt<detail::use::output>(x); }

/// Marks an argument that the function reads and changes. It gets a copy of `x`, or of a `dual`.
template <class T> auto state(const T &x) { return detail::adapt<detail::use::state>(x); }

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
