// Jacobians and Hessians, as lists of rows that have the type of a gradient.
#ifndef KINASE_DETAIL_MATRICES_HPP
#define KINASE_DETAIL_MATRICES_HPP

#include "requests.hpp"

#include <algorithm>
#include <vector>

namespace kinase::detail {

inline constexpr std::size_t most_directions = 8;
/// Longer lists of rows are kept off the stack.
inline constexpr std::size_t most_rows_in_array = 64;

/// Each entry is made from the original, as a copy of a shadow need not have its layout.
template <class Make, std::size_t... I> auto array_of(Make make, std::index_sequence<I...>) {
  return std::array<decltype(make()), sizeof...(I)>{(void(I), make())...};
}

/// One row for each float of `out`.
template <class Out, class Make> auto rows_for([[maybe_unused]] const Out &out, Make make) {
  if constexpr (static_count<Out>() <= most_rows_in_array) {
    return array_of(make, std::make_index_sequence<static_count<Out>()>());
  } else {
    std::vector<decltype(make())> rows;
    rows.reserve(count_floats(out));
    std::generate_n(std::back_inserter(rows), count_floats(out), make);
    return rows;
  }
}

/// Sets the float at `index` to one, and the others to zero.
template <class T> void make_unit(T &x, std::size_t index) {
  std::size_t at = 0;
  for_each_float(x, [&](auto &each) { each = at++ == index; });
}

/// Room for a matrix, in a type that holds every other float exactly.
template <std::size_t Height, std::size_t Length>
auto entries_for([[maybe_unused]] std::size_t count) {
  if constexpr (Height <= most_rows_in_array && Length <= most_rows_in_array)
    return std::array<long double, Height * Length>();
  else
    return std::vector<long double>(count);
}

/// The Jacobian of an adapter that writes to `out`, several columns at a time.
template <class Requests, class Adapter, class Held, class Out, class... A>
KINASE_INLINE auto rows_by_columns(Adapter adapter, Held f, Out out, const A &...a) {
  constexpr std::size_t known = static_count<shadows_t<A...>>();
  constexpr std::size_t width = known == 0 ? 1 : known < most_directions ? known : most_directions;
  auto inputs = array_of([&] { return zero_shadows(a...); }, std::make_index_sequence<width>());
  std::size_t height = count_floats(out), length = count_floats(inputs[0]), stored = 0;
  auto by_columns = entries_for<static_count<Out>(), known>(height * length);
  for (std::size_t first = 0; first < length; first += width) {
    auto outputs =
        array_of([&] { return kinase::zeros_like(out); }, std::make_index_sequence<width>());
    for (std::size_t direction = 0; direction < width; direction++)
      make_unit(inputs[direction], first + direction);
    Requests::template push<width>(adapter, f, out, outputs.data(), inputs.data(), a...);
    for_each_float(outputs, [&](auto &slope) {
      if (stored < by_columns.size())
        by_columns[stored++] = slope;
    });
  }
  auto rows = rows_for(out, [&] { return inputs[0]; });
  for (std::size_t row = 0; row < height; row++) {
    std::size_t column = 0;
    for_each_float(rows[row], [&](auto &entry) {
      entry = static_cast<std::decay_t<decltype(entry)>>(by_columns[column++ * height + row]);
    });
  }
  return rows;
}

/// The same for a gradient. Its Jacobian is symmetric, so each column is a row as it is.
template <class Requests, class Held, class... A>
KINASE_INLINE auto rows_of_hessian(Held f, const A &...a) {
  constexpr std::size_t known = static_count<shadows_t<A...>>();
  constexpr std::size_t width = known == 0 ? 1 : known < most_directions ? known : most_directions;
  auto make = [&] { return zero_shadows(a...); };
  auto slope = make();
  auto rows = rows_for(slope, make);
  auto inputs = array_of(make, std::make_index_sequence<width>());
  auto outputs = array_of(make, std::make_index_sequence<width>());
  for (std::size_t first = 0; first < rows.size(); first += width) {
    for (std::size_t direction = 0; direction < width; direction++) {
      make_unit(inputs[direction], first + direction);
      make_unit(outputs[direction], dynamic);
    }
    Requests::template push<width>(Requests::add_gradient, f, slope, outputs.data(), inputs.data(),
                                   a...);
    for (std::size_t row = first; row < std::min(first + width, rows.size()); row++)
      copy_floats(outputs[row - first], rows[row]);
  }
  return rows;
}

/// Whether reverse mode for each row is likely to be faster than forward mode for the columns.
template <class Out, class In>
inline constexpr bool has_few_rows =
    static_count<Out>() <= most_directions / 2 && static_count<Out>() * 4 <= static_count<In>();

template <class Requests, class Held, class... A>
KINASE_INLINE auto rows_one_by_one(Held f, const A &...a) {
  auto seed = Requests::shape(f, a...);
  auto rows = rows_for(seed, [&] { return zero_shadows(a...); });
  for (std::size_t row = 0; row < rows.size(); row++) {
    make_unit(seed, row);
    Requests::pull_weighted(f, usual_budget(), seed, rows[row], a...);
  }
  return rows;
}

/// The rows as the user gets them. The only one of a scalar comes by itself.
template <class Out, class Rows> auto hand_over_rows(Rows rows) {
  auto row = rows.begin();
  auto next = [&] { return hand_over(*row++); };
  if constexpr (std::is_floating_point_v<Out>) {
    return next();
  } else if constexpr (has<tuple_like, Rows>) {
    return array_of(next, std::make_index_sequence<std::tuple_size_v<Rows>>());
  } else {
    std::vector<decltype(next())> result;
    result.reserve(rows.size());
    while (row != rows.end())
      result.push_back(next());
    return result;
  }
}

} // namespace kinase::detail

#endif
