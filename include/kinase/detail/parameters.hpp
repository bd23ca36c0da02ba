// Calls a function of vectors, whatever types it takes them as, on plain arrays.
//
// A view, such as a pointer, a span or a map, is made for the array itself. A container is one that
// is kept from call to call, so that no call allocates, and is copied to or from the array.
#ifndef KINASE_DETAIL_PARAMETERS_HPP
#define KINASE_DETAIL_PARAMETERS_HPP

#include "views.hpp"

namespace kinase::detail {

template <class P> constexpr bool is_writable() {
  using T = std::decay_t<P>;
  if constexpr (std::is_pointer_v<T>)
    return !std::is_const_v<std::remove_pointer_t<T>>;
  else if constexpr (is_view<T>)
    return !std::is_const_v<std::remove_pointer_t<decltype(std::declval<T &>().data())>>;
  else
    return !is_discrete<T> && std::is_same_v<P, T &>;
}

template <class R, class... P> struct parameters_in {
  using result = std::decay_t<R>;
  using list = std::tuple<std::decay_t<P>...>;
  static constexpr bool has_output = (is_writable<P>() || ...);
  static constexpr bool has_flag =
      ((std::is_same_v<std::decay_t<P>, bool> || std::is_enum_v<std::decay_t<P>>) || ...);
};

template <class R, class... P> parameters_in<R, P...> parameters_of(R (*)(P...));
template <class R, class C, class... P> parameters_in<R, P...> parameters_of(R (C::*)(P...));
template <class R, class C, class... P> parameters_in<R, P...> parameters_of(R (C::*)(P...) const);
template <class F> auto parameters_of(const F &) -> decltype(detail::parameters_of(&F::operator()));

/// For a function that is no template, and has no overloads.
template <class F> using parameters_t = decltype(detail::parameters_of(std::declval<F &>()));

/// Any other takes vectors of the type that the caller has.
template <class F, class Vector> constexpr auto find_parameters() {
  using V = owner_t<Vector>;
  if constexpr (has<parameters_t, F>)
    return parameters_t<F>();
  else if constexpr (std::is_invocable_v<F &, const V &>)
    return parameters_in<std::invoke_result_t<F &, const V &>, V>();
  else
    return parameters_in<void, V, V &>();
}

template <class T> using resizable = decltype(std::declval<T &>().resize(1));
template <class T>
using contiguous = decltype(std::data(std::declval<T &>()), std::size(std::declval<T &>()));

inline void expect_size(std::size_t size, std::size_t wanted, const char *what) {
  if (size == wanted)
    return;
  std::fprintf(stderr, "kinase: %s has %zu elements, but the sparse matrix needs %zu\n", what, size,
               wanted);
  fail("sizes disagree\n  cure: make a matrix for each size");
}

/// An Eigen vector's elements may lie apart.
template <class Vector>
void expect_no_gaps([[maybe_unused]] const Vector &x, [[maybe_unused]] const char *what) {
  if constexpr (has<eigen_strides, Vector>)
    if (x.size() > 1 &&
        (x.innerStride() != 1 || (x.outerSize() > 1 && x.outerStride() != x.innerSize()))) {
      std::fprintf(stderr, "kinase: %s has gaps between its elements\n", what);
      fail("a sparse matrix takes only plain vectors\n  cure: use a copy that is one");
    }
}

/// The container that is kept for a parameter, if it needs one.
template <class P> using kept_t = std::conditional_t<is_view<P> || is_discrete<P>, char, P>;

/// For a parameter of the type `P`.
template <class P>
void fit([[maybe_unused]] kept_t<P> &kept, [[maybe_unused]] std::size_t size,
         [[maybe_unused]] const char *what) {
  if constexpr (has<resizable, kept_t<P>>)
    kept.resize(size);
  else if constexpr (!std::is_same_v<kept_t<P>, char>)
    expect_size(std::size(kept), size, what);
  else if constexpr (is_eigen_view<P>())
    expect_size(P::SizeAtCompileTime < 0 ? size : P::SizeAtCompileTime, size, what);
  else if constexpr (has<span_extent, P>)
    expect_size(P::extent == dynamic ? size : P::extent, size, what);
}

template <class T> void fill_with_zeros([[maybe_unused]] T &kept) {
  if constexpr (!std::is_same_v<T, char>)
    std::fill_n(std::data(kept), std::size(kept), 0.0);
}

template <class From, class To> void copy_elements(const From *from, std::size_t size, To *to) {
  for (std::size_t i = 0; i < size; i++)
    to[i] = from[i];
}

/// A function from the vector `x` to the vector `y`, or to one number. Its first integer parameter
/// gets the length of `x`, and a second that of `y`.
template <class F, class Vector, bool IsObjective> class vector_function {
  using parameters = decltype(find_parameters<F, Vector>());
  using list = typename parameters::list;
  using result = typename parameters::result;
  using indices = std::make_index_sequence<std::tuple_size_v<list>>;

  /// How many parameters before the one at `End` are of its kind.
  template <std::size_t End, std::size_t... I>
  static constexpr std::size_t rank_of(bool discrete, std::index_sequence<I...>) {
    return ((I < End && is_discrete<std::tuple_element_t<I, list>> == discrete) + ... + 0);
  }
  static constexpr std::size_t vectors = rank_of<dynamic>(false, indices());

  template <std::size_t... I>
  static auto kept_for(std::index_sequence<I...>)
      -> std::tuple<kept_t<std::tuple_element_t<I, list>>...>;

  template <std::size_t I> static constexpr bool is_first() {
    return rank_of<I>(is_discrete<std::tuple_element_t<I, list>>, indices()) == 0;
  }

public:
  static constexpr bool is_valid =
      rank_of<dynamic>(true, indices()) <= 2 && !parameters::has_flag &&
      (IsObjective ? vectors == 1 && std::is_floating_point_v<result>
                   : (vectors == 2 && parameters::has_output && !has<contiguous, result>) ||
                         (vectors == 1 && has<contiguous, result>));
  using containers = decltype(kept_for(indices()));

  static void fit_all(containers &kept, std::size_t n, std::size_t m) {
    fit_all(kept, n, m, indices());
  }

  static void clear(containers &kept) {
    std::apply([](auto &...each) { (fill_with_zeros(each), ...); }, kept);
  }

  static void call(F &f, const double *x, std::size_t n, double *y, std::size_t m,
                   containers &kept) {
    call(f, x, n, y, m, kept, indices());
  }

private:
  template <std::size_t... I>
  static void fit_all(containers &kept, std::size_t n, std::size_t m, std::index_sequence<I...>) {
    (fit<std::tuple_element_t<I, list>>(std::get<I>(kept), is_first<I>() ? n : m,
                                        is_first<I>() ? "the function's input"
                                                      : "the function's output"),
     ...);
  }

  template <std::size_t I, class Real, class Kept>
  static decltype(auto) argument([[maybe_unused]] Real *first, std::size_t size,
                                 [[maybe_unused]] Kept &kept) {
    using P = std::tuple_element_t<I, list>;
    if constexpr (is_discrete<P>) {
      return static_cast<P>(size);
    } else if constexpr (is_view<P>) {
      return view_on<P>(first, size);
    } else if constexpr (is_first<I>()) {
      copy_elements(first, size, std::data(kept));
      return std::as_const(kept);
    } else {
      fill_with_zeros(kept);
      return kept;
    }
  }

  template <std::size_t I>
  static decltype(auto) argument(const double *x, std::size_t n, double *y, std::size_t m,
                                 containers &kept) {
    if constexpr (is_first<I>())
      return argument<I>(x, n, std::get<I>(kept));
    else
      return argument<I>(y, m, std::get<I>(kept));
  }

  template <class Output> static void take(const Output &output, double *y, std::size_t m) {
    if constexpr (has<contiguous, Output>) {
      expect_size(std::size(output), m, "the function's output");
      expect_no_gaps(output, "the function's output");
      copy_elements(std::data(output), m, y);
    }
  }

  template <std::size_t... I>
  static void call(F &f, const double *x, std::size_t n, double *y, std::size_t m, containers &kept,
                   std::index_sequence<I...>) {
    auto run = [&](auto &&...each) { return f(each...); };
    if constexpr (IsObjective) {
      *y = run(argument<I>(x, n, y, m, kept)...);
    } else if constexpr (vectors == 1) {
      take(run(argument<I>(x, n, y, m, kept)...), y, m);
    } else {
      run(argument<I>(x, n, y, m, kept)...);
      ((is_first<I>() ? void() : take(std::get<I>(kept), y, m)), ...);
    }
  }
};

} // namespace kinase::detail

#endif
