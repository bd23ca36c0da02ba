// The sums of `accumulate`. A derivative adds to one through the sizes and offsets of the argument,
// so it has to fit that argument exactly.
#ifndef KINASE_DETAIL_SUMS_HPP
#define KINASE_DETAIL_SUMS_HPP

#include "arguments.hpp"

namespace kinase::detail {

/// Equal maps and deques can be laid out differently, according to their pasts.
struct find_free_layouts {
  using is_idempotent = void;
  bool found = false;

  template <class Real> void operator()(Real &, Real &) const {}
  template <class T> void enter(T &, T &) {
    found |= has<allocator, T> && !is_inert<T>() && (has<keys, T> || has<double_ended, T>);
  }
};

/// Stops the program unless the two have one shape. Returns whether they have one layout too.
template <class T> bool fits_as_shadow(const T &x, T &sum) {
  find_free_layouts search;
  if constexpr (has<eigen_strides, T> && !has<eigen_dense, T>) {
    expect_same_shape(x.rows() == sum.rows() && x.cols() == sum.cols());
    if ((x.innerSize() > 1 && x.innerStride() != sum.innerStride()) ||
        (x.outerSize() > 1 && x.outerStride() != sum.outerStride()))
      fail("a sum has other strides than the view that it belongs to\n"
           "  cure: take both views from matrices of one size, or copy them to plain matrices");
  } else if constexpr (has<span_extent, T>) {
    expect_same_shape(x.size() == sum.size());
  } else {
    for_each_pair(x, sum, search);
  }
  return !search.found;
}

/// The shadow for a sum: itself, or else a stand-in that is added to it in the end.
template <class T> class sum_shadow {
public:
  sum_shadow(const T &x, T &sum) : sum(sum) {
    if (!fits_as_shadow(x, sum))
      stand_in.emplace(detail::working_zeros(x));
  }
  sum_shadow(const sum_shadow &) = delete;
  ~sum_shadow() {
    if (stand_in)
      for_each_pair(get(), sum, [](auto &part, auto &total) { total += part; });
  }

  T &get() { return stand_in ? detail::value_in(*stand_in) : sum; }

private:
  T &sum;
  std::optional<decltype(detail::working_zeros(std::declval<T &>()))> stand_in;
};

/// The shadow that is known to serve as it is.
template <class T> struct direct_shadow {
  T &shadow;
  T &get() const { return shadow; }
};

template <class T> constexpr bool may_need_stand_in() {
  if constexpr (std::is_pointer_v<T> || has<eigen_strides, T> || has<span_extent, T>)
    return false;
  else
    return static_count<T>() == dynamic && !std::is_array_v<T> &&
           (!is_plain<T>() || std::is_copy_constructible_v<T>);
}

/// Where the gradient of an argument is added. `own` serves unless the caller gave a sum.
template <class A, class Shadow> KINASE_INLINE auto destination(const A &, Shadow &own) {
  return direct_shadow<Shadow>{own};
}

template <class Value, class Sum>
KINASE_INLINE auto destination(const summed_argument<Value, Sum> &a, nothing &) {
  using T = std::remove_reference_t<decltype((a.sum))>;
  if constexpr (may_need_stand_in<T>()) {
    return sum_shadow<T>(a.value, a.sum);
  } else {
    if constexpr (!std::is_pointer_v<T>)
      if (!fits_as_shadow(a.value, a.sum))
        fail("a sum that can't be copied holds a map or a deque\n"
             "  cure: use std::array for an array");
    return direct_shadow<T>{a.sum};
  }
}

} // namespace kinase::detail

#endif
