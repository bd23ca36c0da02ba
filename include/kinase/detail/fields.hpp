// The fields of any class, private ones too. Clang's built-in for printing a struct finds them.
#ifndef KINASE_DETAIL_FIELDS_HPP
#define KINASE_DETAIL_FIELDS_HPP

#include "structure.hpp"

#include <cstdint>
#include <cstring>
#include <vector>

namespace kinase::detail {

template <class T> std::uintptr_t place_of(T &x) {
  return reinterpret_cast<std::uintptr_t>(std::addressof(x));
}

template <class Part, class Whole> bool lies_in(Part &part, Whole &whole) {
  return place_of(part) - place_of(whole) < sizeof whole;
}

/// Calls `visit` with the type and name of each field that is no bit-field, and a reference to it.
/// Bases and aggregates are taken apart. In the place of `printf` comes a function that gets a
/// format, an indentation, a type, a name, and the field, or its address if there is no format for
/// it.
template <class T, class Visit> void for_each_field(const T &x, Visit visit) {
  [[maybe_unused]] auto take = [&](const char *, [[maybe_unused]] auto &&...rest) {
    if constexpr (sizeof...(rest) == 4) {
      auto [indentation, type, name, given] = std::forward_as_tuple(rest...);
      using Given = std::tuple_element_t<3, std::tuple<decltype(rest)...>>;
      if constexpr (std::is_lvalue_reference_v<Given>)
        visit(type, name, given);
      else if constexpr (std::is_pointer_v<std::remove_reference_t<Given>>)
        visit(type, name, *given);
    }
  };
  __builtin_dump_struct(std::addressof(x), take);
}

template <class T> std::remove_cv_t<T> &writable(T &x) {
  return const_cast<std::remove_cv_t<T> &>(x);
}

/// What is to `other` as `part` is to `whole`.
template <class Part, class Whole> Part &counterpart(Part &part, Whole &whole, Whole &other) {
  auto bytes = [](auto &x) { return reinterpret_cast<char *>(std::addressof(writable(x))); };
  return *reinterpret_cast<Part *>(bytes(other) + (bytes(part) - bytes(whole)));
}

template <class T> using complete = decltype(sizeof(T));

template <class T> constexpr bool may_hold_floats() {
  using Element = std::remove_cv_t<std::remove_all_extents_t<T>>;
  if constexpr (has<complete, Element>)
    return !is_inert<Element>() && !is_any_pointer<Element>;
  else
    return !std::is_function_v<T>;
}

struct field_record {
  enum kind { own, in_union, reference, skipped } is;
  std::uintptr_t first, end;
  const char *name;
};

/// A field shows twice if it is of a virtual base, and shares its bytes if it is of a union.
inline void find_overlaps(std::vector<field_record> &fields) {
  auto is_member = [](const field_record &field) { return field.is <= field_record::in_union; };
  for (auto later = fields.begin(); later != fields.end(); ++later)
    for (auto earlier = fields.begin(); earlier != later && is_member(*later); ++earlier) {
      if (!is_member(*earlier) || earlier->end <= later->first || later->end <= earlier->first)
        continue;
      if (earlier->first == later->first && earlier->end == later->end &&
          std::strcmp(earlier->name, later->name) == 0)
        later->is = field_record::skipped;
      else
        earlier->is = later->is = field_record::in_union;
    }
}

template <class Field, class T>
field_record record_field(const char *type, const char *name, Field &field, const T &x) {
  field_record record = {field_record::reference, place_of(field), 0, name};
  if constexpr (has<complete, Field>) {
    record.end = record.first + sizeof field;
    if (std::is_empty_v<Field>)
      record.is = field_record::skipped;
    else if (lies_in(field, x) && type[std::strlen(type) - 1] != '&')
      record.is = field_record::own;
  }
  if constexpr (extends_container<T>())
    if (record.is == field_record::own && lies_in(field, static_cast<const container_in<T> &>(x)))
      record.is = field_record::skipped;
  return record;
}

template <class T> std::vector<field_record> record_fields(const T &x) {
  std::vector<field_record> fields;
  for_each_field(x, [&](const char *type, const char *name, auto &field) {
    fields.push_back(detail::record_field(type, name, field, x));
  });
  find_overlaps(fields);
  return fields;
}

/// Calls `own` once with each member, without its `const`, and whether it is in a union. Calls
/// `refer` with the target of each reference. A container that is a base counts as a member.
template <class T, class Own, class Refer> void for_each_member(const T &x, Own own, Refer refer) {
  static const auto &fields = *new std::vector<field_record>(record_fields(x));
  if constexpr (extends_container<T>())
    own(static_cast<container_in<T> &>(writable(x)), false);
  auto next = fields.begin();
  for_each_field(x, [&](const char *, const char *, auto &field) {
    field_record::kind is = next++->is;
    if (is == field_record::reference)
      refer(std::addressof(field));
    else if constexpr (has<complete, std::remove_reference_t<decltype(field)>>)
      if (is != field_record::skipped)
        own(writable(field), is == field_record::in_union);
  });
}

} // namespace kinase::detail

#endif
