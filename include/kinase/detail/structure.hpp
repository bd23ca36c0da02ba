// What kind of value a type is, and what lies directly in it.
#ifndef KINASE_DETAIL_STRUCTURE_HPP
#define KINASE_DETAIL_STRUCTURE_HPP

#include "aggregates.hpp"

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <iterator>
#include <memory>
#include <optional>
#include <utility>
#include <variant>

namespace kinase {

/// Specialise this with `static auto of(T &x)` to say which floats of a class have derivatives.
/// Return `std::tie` of the members that hold them, or `kinase::elements`.
template <class T, class = void> struct members {};

/// Specialise this with `using type = std::tuple<A, B>` to name the classes that a smart pointer to
/// `Base` may own.
template <class Base> struct subclasses {
  using type = std::tuple<>;
};

template <class T> class shadow;

namespace detail {
inline constexpr std::size_t dynamic = std::size_t(-1);

template <class T, std::size_t Extent = dynamic> struct run {
  T *first;
  std::size_t count;

  T *begin() const { return first; }
  T *end() const { return first + count; }
  T *data() const { return first; }
  std::size_t size() const { return count; }
  T &operator[](std::size_t index) const { return first[index]; }
};
} // namespace detail

/// A pointer with a length: an argument, or for `members` an array that a class owns.
template <class T> detail::run<T> elements(T *first, std::size_t count) { return {first, count}; }

namespace detail {

template <class> inline constexpr bool never = false;

template <template <class> class Probe, class T, class = void> inline constexpr bool has = false;
template <template <class> class Probe, class T>
inline constexpr bool has<Probe, T, std::void_t<Probe<T>>> = true;

template <class T> using own_members = decltype(members<T>::of(std::declval<T &>()));
template <class T>
using allocator = std::void_t<typename T::allocator_type, typename T::value_type>;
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

template <class T> inline constexpr bool is_shadow = false;
template <class T> inline constexpr bool is_shadow<shadow<T>> = true;
template <class T> inline constexpr bool is_atomic = false;
template <class T> inline constexpr bool is_atomic<std::atomic<T>> = true;
template <class T> inline constexpr bool is_shared_owner = false;
template <class T> inline constexpr bool is_shared_owner<std::shared_ptr<T>> = true;
template <class T> inline constexpr bool is_owner = is_shared_owner<T>;
template <class T> inline constexpr bool is_owner<std::unique_ptr<T>> = true;
template <class T> inline constexpr bool is_weak = false;
template <class T> inline constexpr bool is_weak<std::weak_ptr<T>> = true;
template <class T> inline constexpr bool is_callable_wrapper = false;
template <class T> inline constexpr bool is_callable_wrapper<std::function<T>> = true;

template <class Class> Class &declarer_of(bool (Class::*)() const);
/// The class itself, or the container that it is derived from.
template <class T>
using container_in = std::remove_reference_t<decltype(detail::declarer_of(&T::empty))>;

template <class T> constexpr bool extends_container() {
  if constexpr (has<allocator, T> && has<container_in, T>)
    return sizeof(T) > sizeof(container_in<T>) && std::is_convertible_v<T *, container_in<T> *>;
  else
    return false;
}

template <class T> inline constexpr bool is_discrete = std::is_integral_v<T> || std::is_enum_v<T>;

template <class T>
inline constexpr bool is_any_pointer =
    std::is_pointer_v<T> || std::is_member_pointer_v<T> || std::is_null_pointer_v<T>;

/// Whether the type plainly holds no floats. Those of `std::vector<bool>` can't even be referred
/// to.
template <class T> constexpr bool is_inert() {
  if constexpr (has<own_members, T> || extends_container<T>())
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
  } else if constexpr (is_shadow<T>) {
    return std::tie(*x);
  } else if constexpr (is_atomic<T>) {
    return std::tie(reinterpret_cast<typename T::value_type &>(x));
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
  } else if constexpr (std::is_aggregate_v<T> && !std::is_union_v<T> && !has<first_base, T>) {
    if constexpr (are_mutable<decltype(fields_of(x))>)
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

/// Whether the class is known only by the fields that it declares.
template <class T> constexpr bool is_reflected() {
  if constexpr (!(std::is_class_v<T> || std::is_union_v<T>) || has<own_members, T> || is_owner<T> ||
                is_weak<T> || is_callable_wrapper<T>)
    return false;
  else if constexpr (extends_container<T>())
    return true;
  else
    return !is_inert<T>() && std::is_void_v<parts_t<T>> && !has<alternatives, T> &&
           !has<allocator, T>;
}

template <class T, class... Outer> constexpr bool is_plain();

template <class... Outer, class... T> constexpr bool are_plain(std::tuple<T &...> *) {
  return (is_plain<std::remove_const_t<T>, Outer...>() && ...);
}
template <class... Outer, class T, std::size_t N> constexpr bool are_plain(run<T, N> *) {
  return is_plain<std::remove_const_t<T>, Outer...>();
}
template <class... Outer, class... T> constexpr bool are_plain(std::variant<T...> *) {
  return (is_plain<std::remove_const_t<T>, Outer...>() && ...);
}

/// Whether the type's own copy constructor is known to give a value that shares nothing with the
/// original. `Outer` are the types that it lies in, which it may hold again.
template <class T, class... Outer> constexpr bool is_plain() {
  if constexpr ((std::is_same_v<T, Outer> || ...) || std::is_floating_point_v<T> || is_inert<T>() ||
                is_shadow<T>)
    return true;
  else if constexpr (is_reflected<T>())
    return false;
  else if constexpr (!std::is_void_v<parts_t<T>>)
    return are_plain<T, Outer...>(static_cast<parts_t<T> *>(nullptr));
  else if constexpr (has<alternatives, T>)
    return are_plain<T, Outer...>(static_cast<T *>(nullptr));
  else if constexpr (has<allocator, T>)
    return is_plain<typename T::value_type, T, Outer...>();
  else
    return false;
}

} // namespace detail
} // namespace kinase

#endif
