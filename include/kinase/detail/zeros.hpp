// Turns copies into shadows. A shadow is a copy whose floats are all zero, as a derivative would
// take any other for a tangent. And it has the layout of its primal, whose sizes and offsets are
// applied to it.
#ifndef KINASE_DETAIL_ZEROS_HPP
#define KINASE_DETAIL_ZEROS_HPP

#include "zip.hpp"

#include <cstring>
#include <string_view>

namespace kinase::detail {

/// How many places before a deque's first element are not in use.
template <class Deque> std::size_t front_gap([[maybe_unused]] const Deque &deque) {
#ifdef _LIBCPP_VERSION
  std::size_t gap = 0;
  for_each_field(deque, [&](const char *, std::string_view name, const auto &field) {
    if constexpr (std::is_same_v<decltype(field), const typename Deque::size_type &>)
      gap = name == "__start_" ? field : gap;
  });
  return gap;
#else
  return std::size_t(deque.begin()._M_cur - deque.begin()._M_first);
#endif
}

/// A deque's copy may be cut into blocks at other places.
template <class Deque> void copy_layout(const Deque &original, Deque &copy) {
  if (original.empty())
    return;
  std::size_t gap = front_gap(original);
  Deque padded(gap, original.front());
  padded.insert(padded.end(), original.begin(), original.end());
  for (; gap > 0; gap--)
    padded.pop_front();
  copy.swap(padded);
}

template <class T> using iterable = decltype(std::declval<T &>().begin());

/// Clears the floats of a class's copy that `members` does not name. Nothing is known of the types
/// on the way, so this passes over what `zip` would refuse.
template <class Class> struct clear_unnamed {
  const Class &original;
  Class &copy;

  template <class T> void clear(const T &x) const {
    if constexpr (std::is_floating_point_v<T>) {
      const_cast<T &>(x) = 0;
    } else if constexpr (std::is_pointer_v<T>) {
      if constexpr (std::is_floating_point_v<std::remove_pointer_t<T>>)
        expect_named(x);
    } else if constexpr (is_array<T>) {
      clear_each(x);
    } else if constexpr (!std::is_class_v<T> || is_inert<T>()) {
      return;
    } else if constexpr (is_optional<T>) {
      x ? clear(*x) : void();
    } else if constexpr (has<alternatives, T>) {
      std::visit([this](const auto &held) { clear(held); }, x);
    } else if constexpr (has<eigen_dense, T> || has<value_array, T> || has<complex_parts, T>) {
      clear_each(parts_of(const_cast<T &>(x)));
    } else if constexpr (has<allocator, T> && has<iterable, T>) {
      clear_each(x);
    } else {
      clear_fields(x);
    }
  }

  template <class Range> void clear_each(const Range &all) const {
    for (const auto &each : all)
      clear(each);
  }

  template <class T> void clear_fields(const T &x) const {
    for_each_field(x, [&](const char *, const char *, const auto &field) {
      if (!lies_in(field, x) || is_named(field, members<Class>::of(copy)))
        return;
      // Only `elements` can leave a union's float out for the time that it is not alive.
      if (!is_shared(field, x))
        clear(field);
      else if (std::is_floating_point_v<
                   std::remove_all_extents_t<std::remove_reference_t<decltype(field)>>> &&
               has<tuple_like, own_members<Class>>)
        fail("a class has a float in a union that kinase::members does not name\n"
             "  cure: name it, or use std::variant");
    });
  }

  template <class Field, class... T>
  static bool is_named([[maybe_unused]] const Field &field, std::tuple<T &...> named) {
    return std::apply([&](auto &...each) { return (lies_in(field, each) || ...); }, named);
  }

  template <class Field, class T, std::size_t N> static bool is_named(const Field &, run<T, N>) {
    return false;
  }

  /// Whether it is a member of a union, and so may not be alive.
  template <class Field, class T> static bool is_shared(const Field &field, const T &x) {
    int count = 0;
    for_each_field(x, [&](const char *, const char *, const auto &other) {
      count += lies_in(field, other) || lies_in(other, field);
    });
    return count > 1;
  }

  /// A pointer that both have leads to constant memory. One that the copy has changed leads to
  /// floats of its own, whose number only `members` can tell.
  template <class Real> void expect_named(Real *const &pointer) const {
    if (!lies_in(pointer, copy))
      return;
    auto offset = place_of(pointer) - place_of(copy);
    bool fine = pointer == *reinterpret_cast<Real *const *>(place_of(original) + offset) ||
                count_floats(copy) == 0 || (pointer && lies_in(*pointer, copy));
    if (!fine)
      for_each_float(copy, [&](auto &each) {
        fine |= reinterpret_cast<std::uintptr_t>(pointer) - place_of(each) <= sizeof each;
      });
    if (!fine)
      fail("a class owns floats that kinase::members does not name\n"
           "  cure: return kinase::elements for them, or keep them in a std::vector and name that");
  }
};

template <class T>
using capacity = decltype(std::declval<T &>().reserve(std::declval<T &>().capacity()));

/// Gives a fresh copy, the second value, the layout of the first.
struct match_layout {
  using is_idempotent = void;
  template <class Real> void operator()(Real &, Real &) const {}

  template <class T> void enter([[maybe_unused]] T &original, [[maybe_unused]] T &copy) const {
    if constexpr (has<allocator, T> && !has<own_members, T> && !extends_container<T>()) {
      if constexpr (has<double_ended, T>)
        copy_layout(original, copy);
      // What a function appends to a vector in place, its derivative appends to the shadow.
      else if constexpr (has<capacity, T>)
        if (copy.capacity() < original.capacity())
          copy.reserve(original.capacity());
#if defined(_LIBCPP_VERSION) && _LIBCPP_VERSION < 220000
      static_assert(is_inert<T>() || !has<keys, T>,
                    "kinase: this libc++ lays a map's copy out anew; use libc++ 22 or libstdc++");
#endif
    }
  }
};

/// The same, and makes its floats zero.
struct clear_copy : match_layout {
  template <class Real> void operator()(Real &, Real &copy) const { copy = 0; }

  void enter(raw_storage &, raw_storage &copy) const { std::memset(copy.first, 0, copy.size); }

  template <class T> void enter(T &original, T &copy) const {
    if constexpr (has<own_members, T>)
      clear_unnamed<T>{original, copy}.clear_fields(copy);
    match_layout::enter(original, copy);
  }
};

} // namespace kinase::detail

#endif
