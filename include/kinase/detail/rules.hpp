// Typed rules. For each, a template here has the signature that the plugin expects of a registered
// rule, checks the user's against the function's, and converts between the two.
#ifndef KINASE_DETAIL_RULES_HPP
#define KINASE_DETAIL_RULES_HPP

#include "arguments.hpp"

namespace kinase {

/// How a rule sees a pointer or a reference. The shadow is null if the memory is constant.
template <class T> struct shadowed {
  T *value;
  std::remove_const_t<T> *shadow;
};

namespace detail {

template <class... T> struct list {
  template <class... U> list<T..., U...> operator+(list<U...>) const;
};

template <class P>
inline constexpr bool is_address = std::is_pointer_v<P> || std::is_reference_v<P>;
template <class P>
using pointee = std::conditional_t<std::is_reference_v<P>, std::remove_reference_t<P>,
                                   std::remove_pointer_t<P>>;

/// A parameter as the plugin passes it, and as reverse and forward rules take it.
template <class P> using raw = std::conditional_t<is_address<P>, pointee<P> *, P>;
template <class P> using reverse_view = std::conditional_t<is_address<P>, shadowed<pointee<P>>, P>;
template <class P>
using forward_view = std::conditional_t<std::is_floating_point_v<P>, dual<P>, reverse_view<P>>;

template <class View, class Raw> KINASE_INLINE View view(Raw value, [[maybe_unused]] Raw second) {
  if constexpr (std::is_pointer_v<Raw>)
    return {value, second == value ? nullptr : const_cast<decltype(View::shadow)>(second)};
  else if constexpr (std::is_same_v<View, Raw>)
    return value;
  else
    return {value, second};
}

template <class R, class... P> struct signature {
  static_assert(((is_address<P> || std::is_arithmetic_v<P> || std::is_enum_v<P>) && ...),
                "kinase: a function with a rule takes numbers, pointers and references; pass "
                "structs by reference");
  static_assert(std::is_void_v<R> || std::is_floating_point_v<R>,
                "kinase: a function with a rule returns a float or nothing");
};
template <class R, class... P> signature<R, P...> signature_of(R (*)(P...));

/// How many of the first `End` parameters are floats.
template <class... P> constexpr std::size_t floats_before(std::size_t end) {
  std::size_t at = 0, count = 0;
  ((count += at++ < end && std::is_floating_point_v<P>), ...);
  return count;
}

template <class P> using twice = list<raw<P>, raw<P>>;
template <class P>
using twice_unless_float = std::conditional_t<std::is_floating_point_v<P>, list<P>, twice<P>>;

template <std::size_t I, class First, class... Rest>
KINASE_INLINE auto nth(First first, Rest... rest) {
  if constexpr (I == 0)
    return first;
  else
    return nth<I - 1>(rest...);
}

template <class Rule, class Signature> struct forward_rule;

template <class Rule, class R, class... P>
struct forward_rule<Rule, signature<R, P...>> : signature<R, P...> {
  using result = std::conditional_t<std::is_void_v<R>, void, dual<R>>;
  static constexpr bool fits = Rule::template gives<result, forward_view<P>...>();
  static_assert(fits,
                "kinase: a forward rule takes a kinase::dual for each float and a kinase::shadowed "
                "for each pointer or reference, and returns a kinase::dual or nothing");

  template <class Flat, class Indices> struct flattened;
  template <class... Flat, std::size_t... I>
  struct flattened<list<Flat...>, std::index_sequence<I...>> {
    static result tangent([[maybe_unused]] Flat... flat) {
      if constexpr (fits)
        return Rule::call(view<forward_view<P>>(nth<2 * I>(flat...), nth<2 * I + 1>(flat...))...);
      else
        std::abort();
    }
  };
  using entry = flattened<decltype((list<>() + ... + twice<P>())), std::index_sequence_for<P...>>;
};

/// The type of all floats among the parameters.
template <class... P> struct float_type {
  using type = void;
};
template <class First, class... P> struct float_type<First, P...> {
  using type =
      std::conditional_t<std::is_floating_point_v<First>, First, typename float_type<P...>::type>;
  static_assert(((!std::is_floating_point_v<First> || !std::is_floating_point_v<P> ||
                  std::is_same_v<First, P>) &&
                 ...),
                "kinase: the floats that a function with a reverse rule takes by value have to be "
                "of one type");
};

/// One number for each float among the parameters: none, one, or an array.
template <class... P> struct slopes {
  static constexpr std::size_t count = floats_before<P...>(sizeof...(P));
  using real = typename float_type<P...>::type;
  using type = std::conditional_t<count <= 1, real, std::array<real, count>>;
};

template <class Gradients, class Pullback, class... Seed>
Gradients pull_back(void *tape, Seed... seed) {
  constexpr bool fits = std::is_invocable_r_v<Gradients, Pullback &, Seed...>;
  static_assert(fits,
                "kinase: a pullback takes the seed of the result, if there is one, and returns the "
                "gradient of each float passed by value: nothing, one, or a std::array");
  std::unique_ptr<Pullback> pullback(static_cast<Pullback *>(tape));
  if constexpr (fits)
    return static_cast<Gradients>((*pullback)(seed...));
  else
    std::abort();
}

template <class R> struct taped {
  void *tape;
  R value;
};

template <class Rule, class Signature> struct reverse_rule;

template <class Rule, class R, class... P>
struct reverse_rule<Rule, signature<R, P...>> : signature<R, P...> {
  static_assert(
      Rule::template takes<reverse_view<P>...>(),
      "kinase: a reverse rule takes the parameters of its function, with a kinase::shadowed "
      "for each pointer or reference");
  using returned = decltype(Rule::call(std::declval<reverse_view<P>>()...));
  static_assert(std::is_void_v<R> || has<tuple_like, returned>,
                "kinase: a reverse rule returns a std::pair of the result and the pullback");
  using gradients = typename slopes<P...>::type;

  template <class Flat, class Seed, class Indices> struct flattened;
  template <class... Flat, class... Seed, std::size_t... I>
  struct flattened<list<Flat...>, list<Seed...>, std::index_sequence<I...>> {
    static auto forward(Flat... flat) {
      returned given = Rule::call(
          view<reverse_view<P>>(nth<2 * I - floats_before<P...>(I)>(flat...),
                                nth<2 * I + 1 - floats_before<P...>(I + 1)>(flat...))...);
      if constexpr (std::is_void_v<R>)
        return static_cast<void *>(new returned(std::move(given)));
      else
        return taped<R>{new auto(std::get<1>(std::move(given))), R(std::get<0>(given))};
    }

    static gradients reverse(Flat..., Seed... seed, void *tape) {
      if constexpr (std::is_void_v<R>)
        return pull_back<gradients, returned>(tape);
      else
        return pull_back<gradients, std::tuple_element_t<1, returned>>(tape, seed...);
    }
  };
  using entry = flattened<decltype((list<>() + ... + twice_unless_float<P>())),
                          std::conditional_t<std::is_void_v<R>, list<>, list<R>>,
                          std::index_sequence_for<P...>>;
};

/// A user's function as a type, which says what it can be called with.
template <auto F> struct function {
  template <class... A> static constexpr bool takes() {
    return std::is_invocable_v<decltype(F), A...>;
  }
  template <class R, class... A> static constexpr bool gives() {
    if constexpr (takes<A...>())
      return std::is_same_v<std::invoke_result_t<decltype(F), A...>, R>;
    return false;
  }
  template <class... A> static auto call(A... a) { return F(a...); }
};

template <auto F, auto Partials, class Signature> struct partials_rule;

template <auto F, auto Partials, class R, class... P>
struct partials_rule<F, Partials, signature<R, P...>> {
  using gradients = typename slopes<P...>::type;
  static constexpr bool fits = !std::is_void_v<R> && !(is_address<P> || ...) &&
                               function<Partials>::template gives<gradients, P...>();

  static auto partials([[maybe_unused]] P... p) {
    static_assert(fits,
                  "kinase: partials are for a function of numbers; they take its parameters, and "
                  "return the slope by its float, or a std::array of the slopes by each");
    std::array<typename slopes<P...>::real, slopes<P...>::count> all{};
    if constexpr (fits)
      all = {Partials(p...)};
    return all;
  }

  /// A zero adds nothing, even where the slope is infinite.
  template <class Change, class Slope> static Slope times(Change change, Slope slope) {
    return Slope(change * (change == 0 && slope - slope != 0 ? 0 : slope));
  }

  template <class T> static T value_of(T x) { return x; }
  template <class T> static T value_of(dual<T> x) { return x.value; }

  static dual<R> tangent(forward_view<P>... p) {
    auto all = partials(value_of(p)...);
    dual<R> result = {F(value_of(p)...), 0};
    auto add = [&, next = all.begin()](auto each) mutable {
      if constexpr (role<decltype(each)>::is == kind::dual)
        result.tangent += times(each.tangent, *next++);
    };
    (add(p), ...);
    return result;
  }

  template <class Flat, class Indices> struct flattened;
  template <class... Flat, std::size_t... I>
  struct flattened<list<Flat...>, std::index_sequence<I...>> {
    static R forward(Flat... flat) { return F(nth<2 * I - floats_before<P...>(I)>(flat...)...); }

    static gradients reverse(Flat... flat, R seed) {
      auto all = partials(nth<2 * I - floats_before<P...>(I)>(flat...)...);
      for (auto &each : all)
        each = times(seed, each);
      if constexpr (slopes<P...>::count == 1)
        return all[0];
      else
        return all;
    }
  };
  using entry = flattened<decltype((list<>() + ... + twice_unless_float<P>())),
                          std::index_sequence_for<P...>>;
};

template <auto F> using signature_t = decltype(signature_of(F));
template <auto F, auto Rule>
using forward_entry = typename forward_rule<function<Rule>, signature_t<F>>::entry;
template <auto F, auto Rule>
using reverse_entry = typename reverse_rule<function<Rule>, signature_t<F>>::entry;
template <auto F, auto Partials> using partials_for = partials_rule<F, Partials, signature_t<F>>;

} // namespace detail
} // namespace kinase

#define KINASE_JOIN_TOKENS(a, b) a##b
#define KINASE_JOIN(a, b) KINASE_JOIN_TOKENS(a, b)
#define KINASE_REGISTER(name) [[gnu::used]] static void *const KINASE_JOIN(name, __COUNTER__)[]
#define KINASE_REGISTER_HALVES(f, ...)                                                             \
  KINASE_REGISTER(__enzyme_register_gradient_) = {(void *)f, (void *)__VA_ARGS__::forward,         \
                                                  (void *)__VA_ARGS__::reverse}

#endif
