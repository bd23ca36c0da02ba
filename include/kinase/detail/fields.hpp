// The fields of any class, private ones too. Clang's built-in for printing a struct finds them.
#ifndef KINASE_DETAIL_FIELDS_HPP
#define KINASE_DETAIL_FIELDS_HPP

#include <cstdint>
#include <memory>
#include <tuple>
#include <type_traits>

namespace kinase::detail {

template <class T> std::uintptr_t place_of(T &x) {
  return reinterpret_cast<std::uintptr_t>(std::addressof(x));
}

template <class Part, class Whole> bool lies_in(Part &part, Whole &whole) {
  return place_of(part) - place_of(whole) < sizeof whole;
}

/// Calls `visit` with the name of each field that is no bit-field, and a reference to it. Bases and
/// aggregates are taken apart. In the place of `printf` comes a function that gets a format, an
/// indentation, a type, a name, and the field, or its address if there is no format for it.
template <class T, class Visit> void for_each_field(const T &x, Visit visit) {
  [[maybe_unused]] auto take = [&](const char *, [[maybe_unused]] auto &&...rest) {
    if constexpr (sizeof...(rest) == 4) {
      auto [indentation, type, name, given] = std::forward_as_tuple(rest...);
      using Given = std::tuple_element_t<3, std::tuple<decltype(rest)...>>;
      if constexpr (std::is_lvalue_reference_v<Given>)
        visit(name, given);
      else if constexpr (std::is_pointer_v<std::remove_reference_t<Given>>)
        visit(name, *given);
    }
  };
  __builtin_dump_struct(std::addressof(x), take);
}

} // namespace kinase::detail

#endif
