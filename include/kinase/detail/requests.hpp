// Turns typed arguments into requests.
//
// A request is never made for the user's function itself, but for an *adapter*, which takes every
// argument by address, so that no calling convention comes between arguments and their shadows. An
// adapter's first parameter is the function. Where that is a constant pointer, the plugin puts it
// in.
#ifndef KINASE_DETAIL_REQUESTS_HPP
#define KINASE_DETAIL_REQUESTS_HPP

#include "sums.hpp"

#include <functional>

namespace kinase::detail {

extern int enzyme_const, enzyme_dup, enzyme_dupv, enzyme_width, enzyme_primal_return, enzyme_budget;
template <class Result> Result __enzyme_autodiff(void *adapter, ...);
void __enzyme_fwddiff(void *adapter, ...);

/// The operands for a request's budget.
struct usual_budget {};
struct given_budget {
  double bytes;
};

template <class F> KINASE_INLINE auto budget_of([[maybe_unused]] const F &f) {
  if constexpr (is_budgeted<F>)
    return given_budget{f.bytes};
  else
    return usual_budget();
}

/// The operands for one of an adapter's parameters. Directions are `stride` bytes apart.
struct fixed {
  const void *value;
};
struct moving {
  const void *value, *shadow;
  std::size_t stride;
};

/// For a shadow made here. A derivative tests whether a pointer is its own shadow, and this is not.
KINASE_INLINE moving fresh(const void *value, const void *shadow, std::size_t stride = 0) {
  __builtin_assume(value != shadow);
  return {value, shadow, stride};
}

template <class A, class Shadow>
KINASE_INLINE auto operands(const A &a, [[maybe_unused]] Shadow &shadow, std::size_t stride = 0) {
  if constexpr (role<A>::is == kind::constant)
    return fixed{role<A>::address(a)};
  else if constexpr (role<A>::is == kind::summed)
    return moving{role<A>::address(a), std::addressof(shadow), stride};
  else
    return fresh(role<A>::address(a), std::addressof(shadow), stride);
}

template <class Result> struct reverse_mode {
  static constexpr std::size_t width = 1;
  template <class... Operands> KINASE_INLINE static Result request(Operands... all) {
    if constexpr (std::is_void_v<Result>)
      return detail::__enzyme_autodiff<Result>(all...);
    else
      return detail::__enzyme_autodiff<Result>(all..., &enzyme_primal_return);
  }
};

template <std::size_t Width> struct forward_mode {
  static constexpr std::size_t width = Width;
  template <class... Operands> KINASE_INLINE static void request(Operands... all) {
    detail::__enzyme_fwddiff(all..., &enzyme_width, Width);
  }
};

/// Moves the first `Left` arguments to the end of the list, each as a marker and its operands.
template <class Mode, std::size_t Left, class First, class... Rest>
KINASE_INLINE auto spell(First first, Rest... rest) {
  if constexpr (Left == 0)
    return Mode::request(first, rest...);
  else if constexpr (std::is_same_v<First, usual_budget>)
    return spell<Mode, Left - 1>(rest...);
  else if constexpr (std::is_same_v<First, given_budget>)
    return spell<Mode, Left - 1>(rest..., &enzyme_budget, first.bytes);
  else if constexpr (std::is_same_v<First, fixed>)
    return spell<Mode, Left - 1>(rest..., &enzyme_const, first.value);
  else if constexpr (Mode::width == 1)
    return spell<Mode, Left - 1>(rest..., &enzyme_dup, first.value, first.shadow);
  else
    return spell<Mode, Left - 1>(rest..., &enzyme_dupv, first.stride, first.value, first.shadow);
}

template <class Mode, class Adapter, class Held, class... Operands>
KINASE_INLINE auto request(Adapter *adapter, Held f, Operands... each) {
  return spell<Mode, sizeof...(each)>(each..., reinterpret_cast<void *>(adapter), &enzyme_const, f);
}

/// Whether a result can be assigned to a value that has a shadow. Others own memory, and have their
/// floats copied into a value of the right shape.
template <class R>
inline constexpr bool is_flat =
    static_count<R>() != dynamic && std::is_trivially_destructible_v<R> &&
    std::is_default_constructible_v<R>;

/// The requests for one function and list of arguments.
template <class Held, class Indices, class... A> struct requests_for;

template <class Held, std::size_t... I, class... A>
struct requests_for<Held, std::index_sequence<I...>, A...> {
  using result = std::decay_t<decltype(call_held<A...>(Held(), std::declval<value_t<A> *>()...))>;
  using shadows = shadows_t<A...>;

  static result call(Held f, value_t<A> *...p) { return call_held<A...>(f, p...); }

  static void call_into(Held f, result *out, value_t<A> *...p) {
    if constexpr (is_flat<result>)
      *out = call_held<A...>(f, p...);
    else
      copy_floats<result>(call_held<A...>(f, p...), *out);
  }

  static void add_gradient(Held f, shadows *sum, value_t<A> *...p) {
    request<reverse_mode<void>>(call, f, operands_at<A>(p, std::get<I>(*sum))...);
  }

  template <class Argument, class Shadow>
  KINASE_INLINE static auto operands_at(value_t<Argument> *p, [[maybe_unused]] Shadow &shadow) {
    if constexpr (needs_shadow<Argument>)
      return moving{p, std::addressof(shadow), 0};
    else
      return fixed{p};
  }

  /// Adds the gradient to `sum`. `Result` is `result` or `void`.
  template <class Result, class Budget>
  KINASE_INLINE static Result pull(Held f, Budget budget, shadows &sum, const A &...a) {
    return request<reverse_mode<Result>>(
        call, f, operands(a, destination(a, std::get<I>(sum)).get())..., budget);
  }

  /// The same, for the results weighted by `seed`.
  template <class Budget>
  KINASE_INLINE static void pull_weighted(Held f, Budget budget, const result &seed, shadows &sum,
                                          const A &...a) {
    result out = kinase::zeros_like(seed), weights = kinase::zeros_like(out);
    copy_floats(seed, weights);
    request<reverse_mode<void>>(call_into, f,
                                moving{std::addressof(out), std::addressof(weights), 0},
                                operands(a, destination(a, std::get<I>(sum)).get())..., budget);
  }

  /// Forward mode for an adapter that writes to `out`, with arrays of `Width` tangents.
  template <std::size_t Width, class Out>
  KINASE_INLINE static void push(void (*adapter)(Held, Out *, value_t<A> *...), Held f, Out &out,
                                 Out *out_tangents, shadows *tangents, const A &...a) {
    request<forward_mode<Width>>(adapter, f, moving{std::addressof(out), out_tangents, sizeof(Out)},
                                 operands(a, std::get<I>(*tangents), sizeof(shadows))...);
  }

  /// A value in the shape of the result.
  KINASE_INLINE static result shape([[maybe_unused]] Held f, [[maybe_unused]] const A &...a) {
    if constexpr (is_flat<result>)
      return zeros<result>();
    else
      return call(f, role<A>::address(a)...);
  }

  template <class T> static T zeros() {
    T x{};
    for_each_float(x, [](auto &each) { each = 0; });
    return x;
  }
};

template <class F, class... A>
using requests =
    requests_for<decltype(hold(std::declval<F &>())), std::index_sequence_for<A...>, A...>;

} // namespace kinase::detail

#endif
