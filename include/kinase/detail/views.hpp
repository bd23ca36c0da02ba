// Types that refer to floats which they do not own: pointers, spans, and Eigen's maps, references
// and blocks. A derivative by one is taken at a copy that owns them, and has that copy's type.
#ifndef KINASE_DETAIL_VIEWS_HPP
#define KINASE_DETAIL_VIEWS_HPP

#include "shadow.hpp"

#include <algorithm>
#include <vector>

namespace kinase::detail {

template <class T> using eigen_strides = decltype(std::declval<T &>().innerStride());

template <class T> inline constexpr bool is_run = false;
template <class T> inline constexpr bool is_run<run<T>> = true;

template <class T> constexpr bool is_eigen_view() {
  if constexpr (has<eigen_view, T>)
    return !std::is_base_of_v<typename T::PlainObject, T> && !has<own_members, T>;
  else
    return false;
}

/// Whether it is a view that knows its size.
template <class T>
inline constexpr bool has_owner =
    is_run<T> || is_eigen_view<T>() || (has<span_extent, T> && !has<own_members, T>);
template <class T> inline constexpr bool is_view = std::is_pointer_v<T> || has_owner<T>;

/// A copy that owns the floats.
template <class T> auto owner_of(const T &x) {
  if constexpr (is_eigen_view<T>())
    return typename T::PlainObject(x);
  else if constexpr (has_owner<T>)
    return std::vector<std::remove_cv_t<std::remove_reference_t<decltype(*x.begin())>>>(x.begin(),
                                                                                        x.end());
  else
    return x;
}
template <class T> using owner_t = decltype(detail::owner_of(std::declval<T &>()));

template <class T> using eigen_map = decltype(T(std::declval<T &>().data(), 0, 0));

/// What a function that takes a `View` is given for the elements of a matrix.
template <class View, class Real>
auto view_on(Real *first, [[maybe_unused]] std::size_t rows, [[maybe_unused]] std::size_t columns) {
  using Plain = typename View::PlainObject;
  using Size = typename Plain::Index;
  auto map = Plain::Map(first, Size(rows), Size(columns));
  if constexpr (has<eigen_map, View> && std::is_same_v<View, decltype(map)>)
    return map;
  else if constexpr (has<eigen_map, View> && !std::is_constructible_v<View, decltype(map) &>)
    return View(const_cast<std::remove_const_t<Real> *>(first), Size(rows), Size(columns));
  else
    return map;
}

/// The same for those of a vector. A `run` is given as a pointer.
template <class View, class Real> auto view_on(Real *first, [[maybe_unused]] std::size_t size) {
  if constexpr (std::is_pointer_v<View> || is_run<View>)
    return first;
  else if constexpr (!is_eigen_view<View>())
    return View(const_cast<std::remove_const_t<Real> *>(first), size);
  else if constexpr (View::RowsAtCompileTime == 1)
    return view_on<View>(first, 1, size);
  else
    return view_on<View>(first, size, 1);
}

/// The same for a copy from `owner_of`.
template <class View, class Owner> decltype(auto) view_of(Owner &owner) {
  if constexpr (is_eigen_view<View>())
    return view_on<View>(owner.data(), std::size_t(owner.rows()), std::size_t(owner.cols()));
  else if constexpr (has_owner<View>)
    return view_on<View>(owner.data(), owner.size());
  else
    return owner;
}

} // namespace kinase::detail

#endif
