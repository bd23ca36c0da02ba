// One walk over two values of the same shape, `zip`, serves all that the interface does with their
// floats: clearing, copying, counting and seeding. It follows containers and smart pointers, and
// stops at raw pointers and references.
#ifndef KINASE_DETAIL_ZIP_HPP
#define KINASE_DETAIL_ZIP_HPP

#include "fields.hpp"
#include "owners.hpp"

#include <algorithm>
#include <set>

namespace kinase::detail {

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

/// A visitor that has this member is shown each pair of wholes before their parts, and each pair
/// at which the walk stops.
template <class Visit>
using enters =
    decltype(std::declval<Visit &>().enter(std::declval<int &>(), std::declval<int &>()));

/// A visitor that has this member may be shown a float twice, or one that is not in use.
template <class Visit> using idempotent = typename Visit::is_idempotent;

/// Stands for a member that is a reference.
template <class T> struct reference_to {
  T *target;
};

/// Stands for an array of bytes in a class, which may be the storage for anything.
struct raw_storage {
  void *first = nullptr;
  std::size_t size = 0;
};

template <class T>
inline constexpr bool is_byte =
    std::is_same_v<T, char> || std::is_same_v<T, unsigned char> || std::is_same_v<T, std::byte>;

template <class T> raw_storage storage_in([[maybe_unused]] T &x) {
  if constexpr (std::is_array_v<T> && is_byte<std::remove_all_extents_t<T>>)
    return {&x, sizeof x};
  else
    return {};
}

template <class T, class A> raw_storage storage_in([[maybe_unused]] std::vector<T, A> &x) {
  if constexpr (is_byte<T>)
    return {x.data(), x.size()};
  else
    return {};
}

template <class T> raw_storage storage_in([[maybe_unused]] std::unique_ptr<T[]> &x) {
  if constexpr (is_byte<T>)
    if (x && room_in(x) != dynamic)
      return {x.get(), room_in(x)};
  return {};
}

/// A visitor, and the objects behind shared pointers that it has been shown.
template <class Visit> struct once_each {
  Visit &visit;
  std::set<identity> seen = {};
};

template <class Visit> inline constexpr bool is_once_each = false;
template <class Visit> inline constexpr bool is_once_each<once_each<Visit>> = true;

template <class Visit> Visit &visitor_in(Visit &visit) { return visit; }
template <class Visit> Visit &visitor_in(once_each<Visit> &walk) { return walk.visit; }
template <class Visit>
using visitor_t = std::remove_reference_t<decltype(detail::visitor_in(std::declval<Visit &>()))>;

template <class T, class Visit>
void show([[maybe_unused]] T &a, [[maybe_unused]] T &b, [[maybe_unused]] Visit &visit) {
  if constexpr (has<enters, visitor_t<Visit>>)
    detail::visitor_in(visit).enter(a, b);
}

template <class Visit> void expect_idempotent() {
  if (!has<idempotent, visitor_t<Visit>>)
    fail("the floats of a union, or behind a smart pointer to an array, can't be counted\n"
         "  cure: use std::variant or std::vector, or ask only for gradients and products");
}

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

template <class Owner, class Visit> void zip_owned(Owner &a, Owner &b, Visit &visit) {
  constexpr bool floats = may_hold_floats<typename Owner::element_type>();
  expect_same_shape(!a == !b || !floats);
  if (!a || !b)
    return;
  if constexpr (!owns_known_type<Owner>()) {
    return;
  } else if constexpr (!owns_array<Owner>) {
    with_dynamic_type(*a, [&](auto &ours) {
      expect_same_shape(have_same_type(*a, *b));
      if (!is_shared_owner<Owner> || visit.seen.insert(identity_of(ours)).second)
        detail::zip(ours, counterpart(ours, *a, *b), visit);
    });
  } else if constexpr (floats) {
    expect_idempotent<Visit>();
    std::size_t count = std::min(room_in(a), room_in(b));
    for (std::size_t index = 0; index < count; index++)
      detail::zip(writable(a.get()[index]), writable(b.get()[index]), visit);
  }
}

template <class T, class Visit> void zip_fields(T &a, T &b, Visit &visit) {
  auto own = [&](auto &field, bool in_union) {
    using Field = std::remove_reference_t<decltype(field)>;
    Field &other = counterpart(field, a, b);
    if (in_union && may_hold_floats<Field>())
      expect_idempotent<Visit>();
    detail::zip(field, other, visit);
    raw_storage ours = detail::storage_in(field), theirs = detail::storage_in(other);
    if (ours.size && theirs.size)
      detail::show(ours, theirs, visit);
  };
  for_each_member(a, own, [&](auto *target) {
    reference_to<std::remove_pointer_t<decltype(target)>> both = {target};
    detail::show(both, both, visit);
  });
}

template <class T, class Visit> void zip_parts(T &a, T &b, Visit &visit) {
  if constexpr (is_inert<T>() || is_weak<T> || is_callable_wrapper<T> || is_any_pointer<T>) {
    return;
  } else if constexpr (is_owner<T>) {
    zip_owned(a, b, visit);
  } else if constexpr (is_reflected<T>()) {
    zip_fields(a, b, visit);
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
                            "kinase::members for its class, or pass that as kinase::constant(x)");
  }
}

/// Calls `visit` on each float of `a`, with the one at the same place in `b`.
template <class T, class Visit> void zip(T &a, T &b, Visit &visit) {
  if constexpr (std::is_const_v<T>) {
    static_assert(is_inert<std::remove_const_t<T>>(),
                  "kinase: a const element can't hold a derivative; drop the const, or pass the "
                  "argument as kinase::constant(x)");
  } else if constexpr (std::is_floating_point_v<T>) {
    detail::visitor_in(visit)(a, b);
  } else if constexpr (!is_plain<T>() && !is_once_each<Visit>) {
    once_each<Visit> walk = {visit};
    detail::zip(a, b, walk);
  } else {
    detail::show(a, b, visit);
    detail::zip_parts(a, b, visit);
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

struct copy_each {
  using is_idempotent = void;
  template <class Real> void operator()(Real &source, Real &target) const { target = source; }
};

template <class T> void copy_floats(const T &from, T &to) { for_each_pair(from, to, copy_each()); }

} // namespace kinase::detail

#endif
