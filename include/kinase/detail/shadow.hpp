// Shadows of whole objects: `kinase::zeros_like` and `kinase::shadow`.
#ifndef KINASE_DETAIL_SHADOW_HPP
#define KINASE_DETAIL_SHADOW_HPP

#include "links.hpp"
#include "replicas.hpp"
#include "zeros.hpp"

namespace kinase {
namespace detail {

template <class T> using span_extent = decltype(T::extent);
template <class T> using eigen_view = std::enable_if_t<!std::is_same_v<T, typename T::PlainObject>>;

template <class T> constexpr bool can_have_shadow() {
  constexpr bool view = !has<own_members, T> && (std::is_pointer_v<T> || has<span_extent, T> ||
                                                 (has<eigen_view, T> && !is_plain<T>()));
  static_assert(
      !view, "kinase: a pointer, a view or an expression can't hold a derivative; use a container, "
             "or pass the argument as kinase::elements(pointer, length) or kinase::constant(x)");
  constexpr bool unnamed =
      !has<own_members, T> || (is_plain<T>() && std::is_copy_constructible_v<T>);
  static_assert(unnamed,
                "kinase: a class with kinase::members has to be copyable, and to name only "
                "values; drop the specialisation");
  return !view && unnamed;
}

/// `Finish` is `clear_copy`, or `match_layout` to keep the floats.
template <class Finish, class T> void make_shadow(void *place, const T &x, outside policy) {
  if constexpr (can_have_shadow<T>()) {
    if (!is_plain<T>() && !has_type<T>(x))
      fail("an object is given as its base, so its floats are not known\n"
           "  cure: pass it with its own class");
    replicator().copy(place, x);
    T &made = *std::launder(static_cast<T *>(place));
    for_each_pair(x, made, Finish());
    if constexpr (!is_plain<T>())
      detail::relink(x, made, policy);
  }
}

} // namespace detail

/// A shadow for an object of any class, with every float zero. What the object's raw pointers lead
/// to outside it is constant. The class's own destructor never runs on the shadow.
template <class T> class shadow {
public:
  explicit shadow(const T &x, detail::outside policy = detail::outside::constant) {
    detail::make_shadow<detail::clear_copy>(bytes, x, policy);
  }
  shadow(const shadow &other) {
    detail::make_shadow<detail::match_layout>(bytes, *other, detail::outside::constant);
  }
  shadow &operator=(const shadow &) = delete;
  ~shadow() { detail::dismantle(**this); }

  T *get() { return std::launder(reinterpret_cast<T *>(bytes)); }
  const T *get() const { return std::launder(reinterpret_cast<const T *>(bytes)); }
  T *operator->() { return get(); }
  const T *operator->() const { return get(); }
  T &operator*() { return *get(); }
  const T &operator*() const { return *get(); }

private:
  alignas(T) unsigned char bytes[sizeof(T)];
};

/// A copy of `x` in which every float is zero: a shadow for it, or the start of a tangent or seed.
template <class T> auto zeros_like(const T &x) {
  static_assert(!std::is_array_v<T>, "kinase: a C array can't be returned; use std::array, or "
                                     "pass the argument as kinase::constant(x)");
  if constexpr (detail::is_plain<T>() && std::is_copy_constructible_v<T>) {
    T zeros(x);
    detail::for_each_pair(x, zeros, detail::clear_copy());
    return zeros;
  } else {
    return detail::built_by<T>([&](void *place) {
      detail::make_shadow<detail::clear_copy>(place, x, detail::outside::refused);
    });
  }
}

namespace detail {

/// The same, in a type that can be copied and moved whatever `T` can.
template <class T> auto working_zeros(const T &x) {
  if constexpr (std::is_array_v<T> || (is_plain<T>() && std::is_copy_constructible_v<T>))
    return kinase::zeros_like(x);
  else
    return shadow<T>(x, outside::refused);
}

template <class T> T &value_in(T &x) { return x; }
template <class T> T &value_in(shadow<T> &x) { return *x; }
template <class T>
using released_t = std::remove_reference_t<decltype(detail::value_in(std::declval<T &>()))>;

template <class T> auto copier_of(shadow<T> &x) {
  return [&x](void *place) { make_shadow<match_layout>(place, *x, outside::constant); };
}

/// A working shadow as the user gets it, and the same as an argument for a constructor.
template <class T> T take(T &x) { return std::move(x); }
template <class T> T take(shadow<T> &x) { return built_by<T>(detail::copier_of(x)); }
template <class T> T &&release(T &x) { return std::move(x); }
template <class T> auto release(shadow<T> &x) { return source_of<T>(detail::copier_of(x)); }

} // namespace detail
} // namespace kinase

#endif
