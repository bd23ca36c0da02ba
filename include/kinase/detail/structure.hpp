// Where the floats of a value are. One walk over two values of the same shape, `zip`, serves all
// that the interface does with them: clearing, copying, counting and seeding.
#ifndef KINASE_DETAIL_STRUCTURE_HPP
#define KINASE_DETAIL_STRUCTURE_HPP

#include "aggregates.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <iterator>
#include <optional>
#include <utility>
#include <variant>

namespace kinase {

/// Specialise this with `static auto of(T &x)` to tell Kinase where the floats of a class are.
/// Return `std::tie` of all members that hold any, or `kinase::elements`.
template <class T, class = void> struct members {};

namespace detail {
inline constexpr std::size_t dynamic = std::size_t(-1);

template <class T, std::size_t Extent = dynamic> struct run {
  T *first;
  std::size_t count;

  T *begin() const { return first; }
  T *end() const { return first + count; }
};
} // namespace detail

/// An array that a class owns, for `members`.
template <class T> detail::run<T> elements(T *first, std::size_t count) { return {first, count}; }

namespace detail {

template <class> inline constexpr bool never = false;

template <template <class> class Probe, class T, class = void> inline constexpr bool has = false;
template <template <class> class Probe, class T>
inline constexpr bool has<Probe, T, std::void_t<Probe<T>>> = true;

template <class T> using own_members = decltype(members<T>::of(std::declval<T &>()));
template <class T> using allocator = typename T::allocator_type;
template <class T> using characters = typename T::traits_type;
template <class T> using keys = typename T::key_type;
template <class T> using mapped = typename T::mapped_type;
template <class T>
using double_ended = decltype(std::declval<T &>().pop_front(), std::declval<T &>()[0]);
template <class T> using tuple_like = decltype(std::tuple_size<T>::value);
template <class T> using alternatives = decltype(std::variant_size<T>::value);
// The rest of the standard library, and Eigen, are known by their members, to spare their headers.
template <class T>
using complex_parts = decltype(std::declval<T &>().imag(typename T::value_type()));
template <class T> using value_array = decltype(std::declval<T &>().cshift(0));
template <class T>
using eigen_dense = std::enable_if_t<std::is_same_v<T, typename T::PlainObject>,
                                     decltype(*std::declval<T &>().data())>;
template <class T>
using eigen_sparse = std::enable_if_t<std::is_same_v<T, typename T::PlainObject>,
                                      decltype(std::declval<T &>().valuePtr())>;
template <class T>
using eigen_quaternion =
    eigen_dense<std::remove_reference_t<decltype(std::declval<T &>().coeffs())>>;
template <class T> using eigen_transform = typename T::AffinePart;

template <class T> inline constexpr bool is_optional = false;
template <class T> inline constexpr bool is_optional<std::optional<T>> = true;
template <class T> inline constexpr bool is_array = std::is_array_v<T>;
template <class T, std::size_t N> inline constexpr bool is_array<std::array<T, N>> = true;

template <class T> inline constexpr bool is_discrete = std::is_integral_v<T> || std::is_enum_v<T>;

/// Whether the type plainly holds no floats. Those of `std::vector<bool>` can't even be referred
/// to.
template <class T> constexpr bool is_inert() {
  if constexpr (has<own_members, T>)
    return false;
  else if constexpr (has<allocator, T>)
    return is_discrete<typename T::value_type> || has<characters, typename T::value_type>;
  else
    return is_discrete<T> || std::is_empty_v<T> || has<characters, T>;
}

[[noreturn]] inline void fail(const char *message) {
  std::fprintf(stderr, "kinase: %s\n", message);
  std::abort();
}

inline void expect_same_shape(bool same) {
  if (!same)
    fail("a tangent, seed or sum differs in shape from the value that it belongs to\n"
         "  cure: start from kinase::zeros_like of that value");
}

/// What lies directly in `x`: a tuple of references, or a `run`. `void` for other containers, and
/// for what is not known.
template <class T> auto parts_of(T &x) {
  if constexpr (has<own_members, T>) {
    return members<T>::of(x);
  } else if constexpr (is_array<T>) {
    using Element = std::remove_reference_t<decltype(x[0])>;
    return run<Element, sizeof(T) / sizeof(Element)>{std::data(x), std::size(x)};
  } else if constexpr (is_optional<T>) {
    return kinase::elements(x ? &*x : nullptr, x.has_value());
  } else if constexpr (has<eigen_dense, T>) {
    return run<typename T::Scalar, std::size_t(T::SizeAtCompileTime)>{x.data(),
                                                                      std::size_t(x.size())};
  } else if constexpr (has<eigen_sparse, T>) {
    if (!x.isCompressed())
      fail("a copy of this sparse matrix would have another layout\n  cure: call makeCompressed()");
    return kinase::elements(x.valuePtr(), std::size_t(x.data().size()));
  } else if constexpr (has<eigen_quaternion, T>) {
    return std::tie(x.coeffs());
  } else if constexpr (has<eigen_transform, T>) {
    return std::tie(x.matrix());
  } else if constexpr (has<complex_parts, T>) {
    return run<typename T::value_type, 2>{reinterpret_cast<typename T::value_type *>(&x), 2};
  } else if constexpr (has<value_array, T>) {
    return kinase::elements(x.size() ? &x[0] : nullptr, x.size());
  } else if constexpr (has<tuple_like, T>) {
    return std::apply([](auto &...each) { return std::tie(each...); }, x);
  } else if constexpr (std::is_aggregate_v<T> && !std::is_union_v<T>) {
    return fields_of(x);
  }
}

template <class T> using parts_t = decltype(parts_of(std::declval<T &>()));

template <class T> constexpr std::size_t static_count();

template <class... T> constexpr std::size_t static_count_of(std::tuple<T &...> *) {
  return ((static_count<T>() == dynamic) || ...) ? dynamic : (static_count<T>() + ... + 0);
}

template <class T, std::size_t Extent> constexpr std::size_t static_count_of(run<T, Extent> *) {
  if constexpr (Extent == dynamic)
    return dynamic;
  else
    return static_count<T>() == dynamic ? dynamic : Extent * static_count<T>();
}

constexpr std::size_t static_count_of(void *) { return dynamic; }

/// How many floats each value of the type holds, or `dynamic`.
template <class T> constexpr std::size_t static_count() {
  if constexpr (std::is_floating_point_v<T> || is_inert<T>())
    return std::is_floating_point_v<T>;
  else
    return static_count_of(static_cast<parts_t<T> *>(nullptr));
}

/// Whether two values have their floats at the same rows and columns. Others have just a number.
template <class T> bool have_same_places([[maybe_unused]] T &a, [[maybe_unused]] T &b) {
  if constexpr (has<eigen_dense, T>)
    return a.rows() == b.rows() && a.cols() == b.cols();
  else if constexpr (has<eigen_sparse, T>)
    return a.rows() == b.rows() && a.cols() == b.cols() && a.data().size() == b.data().size() &&
           std::equal(a.outerIndexPtr(), a.outerIndexPtr() + a.outerSize(), b.outerIndexPtr()) &&
           std::equal(a.innerIndexPtr(), a.innerIndexPtr() + a.data().size(), b.innerIndexPtr());
  else
    return true;
}

/// A visitor that has this member is shown each pair of wholes before their parts.
template <class Visit>
using enters =
    decltype(std::declval<Visit &>().enter(std::declval<int &>(), std::declval<int &>()));

template <class T, class Visit> void zip(T &a, T &b, Visit &visit);

template <class Range, class Visit> void zip_elements(Range &&a, Range &&b, Visit &visit) {
  expect_same_shape(std::distance(a.begin(), a.end()) == std::distance(b.begin(), b.end()));
  auto other = b.begin();
  for (auto &element : a)
    detail::zip(element, *other++, visit);
}

template <class Tuple, class Visit, std::size_t... I>
void zip_members([[maybe_unused]] Tuple a, [[maybe_unused]] Tuple b, Visit &visit,
                 std::index_sequence<I...>) {
  (detail::zip(std::get<I>(a), std::get<I>(b), visit), ...);
}

template <class Variant, class Visit, std::size_t... I>
void zip_alternatives(Variant &a, Variant &b, Visit &visit, std::index_sequence<I...>) {
  expect_same_shape(a.index() == b.index());
  ((a.index() == I ? detail::zip(*std::get_if<I>(&a), *std::get_if<I>(&b), visit) : void()), ...);
}

/// Equal hash tables need not be in the same order.
template <class Map, class Visit> void zip_by_key(Map &a, Map &b, Visit &visit) {
  expect_same_shape(a.size() == b.size());
  for (auto own = a.begin(); own != a.end();) {
    auto [other, end] = b.equal_range(own->first);
    expect_same_shape(std::size_t(std::distance(other, end)) == a.count(own->first));
    for (; other != end; ++own, ++other)
      detail::zip(own->second, other->second, visit);
  }
}

template <class Container, class Visit>
void zip_container(Container &a, Container &b, Visit &visit) {
  if constexpr (has<keys, Container>) {
    static_assert(static_count<typename Container::key_type>() == 0,
                  "kinase: the keys of a set or map can't have derivatives; keep the floats in "
                  "a vector, or as the values of a map");
    if constexpr (has<mapped, Container>)
      zip_by_key(a, b, visit);
  } else {
    zip_elements(a, b, visit);
  }
}

/// Calls `visit` on each float of `a`, with the one at the same place in `b`.
template <class T, class Visit> void zip(T &a, T &b, Visit &visit) {
  if constexpr (has<enters, Visit> && std::is_class_v<T> && !std::is_const_v<T> && !is_inert<T>())
    visit.enter(a, b);
  if constexpr (is_inert<std::remove_const_t<T>>()) {
    return;
  } else if constexpr (std::is_const_v<T> || std::is_pointer_v<T>) {
    static_assert(never<T>, "kinase: a pointer or a const member can't hold a derivative; use a "
                            "container, or pass the argument as kinase::constant(x)");
  } else if constexpr (std::is_floating_point_v<T>) {
    visit(a, b);
  } else if constexpr (has<tuple_like, parts_t<T>>) {
    zip_members(parts_of(a), parts_of(b), visit,
                std::make_index_sequence<std::tuple_size_v<parts_t<T>>>());
  } else if constexpr (!std::is_void_v<parts_t<T>>) {
    parts_t<T> ours = parts_of(a), theirs = parts_of(b);
    expect_same_shape(have_same_places(a, b));
    zip_elements(ours, theirs, visit);
  } else if constexpr (has<alternatives, T>) {
    zip_alternatives(a, b, visit, std::make_index_sequence<std::variant_size_v<T>>());
  } else if constexpr (has<allocator, T>) {
    zip_container(a, b, visit);
  } else {
    static_assert(never<T>, "kinase: it is not known where this type keeps its floats; specialise "
                            "kinase::members for it, or pass the argument as kinase::constant(x)");
  }
}

/// The same, where `a` is only read.
template <class T, class Visit> void for_each_pair(const T &a, T &b, Visit &&visit) {
  detail::zip(const_cast<T &>(a), b, visit);
}

template <class T, class Visit> void for_each_float(T &x, Visit visit) {
  for_each_pair(x, x, [&](auto &each, auto &) { visit(each); });
}

template <class T> std::size_t count_floats(const T &x) {
  std::size_t count = 0;
  for_each_float(const_cast<T &>(x), [&](auto &) { count++; });
  return count;
}

template <class T> void copy_floats(const T &from, T &to) {
  for_each_pair(from, to, [](auto &source, auto &target) { target = source; });
}

} // namespace detail
} // namespace kinase

#endif
