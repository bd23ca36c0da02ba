// Copies an object that has no copy constructor, or whose copy might share memory with it.
//
// No constructor of the user's classes runs. Each starts as a copy of the original's bytes, which
// covers numbers and virtual tables, and its other members are then built over theirs. The raw
// pointers of a *replica* are null, so it shares nothing that a destructor might free.
#ifndef KINASE_DETAIL_REPLICAS_HPP
#define KINASE_DETAIL_REPLICAS_HPP

#include "zip.hpp"

#include <map>
#include <new>

namespace kinase::detail {

/// Has the size of a `T`, and is returned in the caller's memory.
template <class T> struct slot {
  template <class Build> explicit slot(Build &build) { build(static_cast<void *>(bytes)); }
  slot(const slot &) = delete;

  alignas(T) unsigned char bytes[sizeof(T)];
};

template <class T, class Build> slot<T> fill_slot(Build &build) { return slot<T>(build); }

/// The object that `build` makes at an address. C++ returns no object without a constructor, but
/// the calling convention does: one that is not trivial to copy is built where the caller wants it.
template <class T, class Build> [[clang::no_sanitize("function")]] T built_by(Build build) {
  if constexpr (std::is_trivially_destructible_v<T> && std::is_trivially_move_constructible_v<T>) {
    slot<T> made(build);
    return std::move(*std::launder(reinterpret_cast<T *>(made.bytes)));
  } else {
    return reinterpret_cast<T (*)(Build &)>(reinterpret_cast<void *>(fill_slot<T, Build>))(build);
  }
}

/// An argument for a constructor of `T` that has `build` make the object instead.
template <class T, class Build> auto source_of(Build build) {
  struct source {
    Build build;
    operator T() const { return built_by<T>(build); }
  };
  if constexpr (is_reflected<T>())
    return source{build};
  else
    return built_by<T>(build);
}

template <class T> using appendable = decltype(std::declval<T &>().pop_back());
template <class T> using reservable = decltype(std::declval<T &>().capacity());

template <class T> void destroy(T &x) {
  if constexpr (std::is_array_v<T>)
    for (auto &element : x)
      detail::destroy(element);
  else if constexpr (std::is_destructible_v<T>)
    x.~T();
}

class replicator {
public:
  template <class T> void copy(void *place, T &x) {
    if constexpr (std::is_const_v<T>) {
      copy(place, writable(x));
    } else if constexpr (is_plain<T>() && !std::is_array_v<T> && std::is_copy_constructible_v<T>) {
      ::new (place) T(std::as_const(x));
    } else if constexpr (std::is_pointer_v<T> && !std::is_function_v<std::remove_pointer_t<T>>) {
      ::new (place) T(nullptr);
    } else if constexpr (is_weak<T> || is_callable_wrapper<T>) {
      ::new (std::memset(place, 0, sizeof x)) T();
    } else if constexpr (is_owner<T>) {
      copy_owned(*::new (place) T(), x);
    } else if constexpr (is_reflected<T>()) {
      copy_fields(bytes_of(place, x), x);
    } else if constexpr (is_optional<T>) {
      x ? ::new (place) T(std::in_place, source(*x)) : ::new (place) T();
    } else if constexpr (has<alternatives, T>) {
      copy_alternative<0>(place, x);
    } else if constexpr (has<allocator, T>) {
      copy_container(place, x);
    } else {
      copy_parts(bytes_of(place, x), x);
    }
  }

private:
  template <class T> static T &bytes_of(void *place, T &x) {
    if constexpr (!std::is_empty_v<T>)
      std::memcpy(place, static_cast<void *>(std::addressof(x)), sizeof x);
    return *static_cast<T *>(place);
  }

  /// `made` has the bytes of `x`, which is all that some parts need.
  template <class Part, class T> void copy_part(Part &part, T &made, T &x) {
    if constexpr (!std::is_empty_v<Part> &&
                  !(std::is_trivially_copyable_v<Part> && is_plain<std::remove_const_t<Part>>()))
      copy(std::addressof(writable(counterpart(part, x, made))), part);
  }

  template <class T> auto source(T &x) {
    return source_of<std::remove_const_t<T>>([this, &x](void *place) { copy(place, x); });
  }

  template <class T> void copy_fields(T &made, T &x) {
    auto own = [&](auto &field, bool in_union) {
      using Field = std::remove_reference_t<decltype(field)>;
      if (!in_union)
        copy_part(field, made, x);
      else if (!std::is_trivially_copyable_v<Field> || is_set(field))
        fail("it is not known which member of a union is in use\n  cure: use std::variant");
    };
    for_each_member(x, own, [](const volatile void *) {});
  }

  template <class T> static bool is_set([[maybe_unused]] T &field) {
    if constexpr (std::is_pointer_v<T>)
      return field != nullptr;
    else
      return false;
  }

  template <class T> void copy_parts([[maybe_unused]] T &made, [[maybe_unused]] T &x) {
    if constexpr (has<own_members, T> || (is_inert<T>() && !std::is_empty_v<T>))
      fail("a stream can't have a shadow, nor a class with kinase::members that can't be copied "
           "or names more than values\n  cure: drop kinase::members, or hold a stream by pointer");
    else if constexpr (has<tuple_like, parts_t<T>>)
      std::apply([&](auto &...each) { (copy_part(each, made, x), ...); }, parts_of(x));
    else if constexpr (is_array<T>)
      for (auto &element : x)
        copy_part(element, made, x);
    else
      static_assert(std::is_void_v<parts_t<T>>,
                    "kinase: the elements of this type have to be numbers; use a std::vector");
  }

  template <std::size_t I, class T> void copy_alternative(void *place, T &x) {
    if constexpr (I == std::variant_size_v<T>)
      fail("a variant has no value\n  cure: give it one");
    else if (x.index() == I)
      ::new (place) T(std::in_place_index<I>, source(*std::get_if<I>(&x)));
    else
      copy_alternative<I + 1>(place, x);
  }

  template <class T> void copy_container(void *place, T &x) {
    if constexpr (has<mapped, T>) {
      copy_map(place, x);
    } else {
      static_assert(has<appendable, T> && !has<double_ended, T>,
                    "kinase: this container can't hold classes with private members or pointers; "
                    "use a std::vector, a std::list or a map");
      T &made = *::new (place) T(x.get_allocator());
      if constexpr (has<reservable, T>)
        made.reserve(x.capacity());
      for (auto &element : x)
        made.emplace_back(source(element));
    }
  }

  /// Only its own copy has a map's layout.
  template <class T> void copy_map(void *place, T &x) {
    static_assert(std::is_copy_constructible_v<typename T::mapped_type>,
                  "kinase: the values of a map have to be copyable; use std::shared_ptr");
    for (auto &[key, value] : *::new (place) T(std::as_const(x))) {
      if (x.count(key) > 1)
        fail("a map of objects has a key twice\n  cure: map each key to a std::vector");
      detail::destroy(value);
      copy(std::addressof(value), x.find(key)->second);
    }
  }

  template <class Owner> void copy_owned(Owner &made, Owner &x) {
    if (!x)
      return;
    if constexpr (!owns_known_type<Owner>()) {
      return;
    } else if constexpr (!owns_array<Owner>) {
      with_dynamic_type(*x, [&](auto &whole) { copy_object(made, whole); });
    } else if (std::size_t count = room_in(x); count != dynamic) {
      using Element = typename Owner::element_type;
      std::size_t bytes = count * sizeof(Element);
      made.reset(static_cast<Element *>(std::memcpy(::operator new[](bytes), x.get(), bytes)));
    }
  }

  template <class Base, class T> void copy_object(std::unique_ptr<Base> &made, T &x) {
    made.reset(new T(built_by<T>([&](void *place) { copy(place, x); })));
  }

  /// The block is noted before it is filled, as the object may lead back to itself.
  template <class Base, class T> void copy_object(std::shared_ptr<Base> &made, T &x) {
    std::shared_ptr<void> &block = shared[identity_of(x)];
    if (!block) {
      block.reset(static_cast<void *>(std::allocator<T>().allocate(1)), [](void *object) {
        detail::destroy(*static_cast<T *>(object));
        std::allocator<T>().deallocate(static_cast<T *>(object), 1);
      });
      copy(block.get(), x);
    }
    made = std::shared_ptr<Base>(block, static_cast<T *>(block.get()));
  }

  std::map<identity, std::shared_ptr<void>> shared;
};

/// Undoes `replicator::copy` without the destructor of the class, or of those that are its members.
template <class T> void dismantle(T &x) {
  if constexpr (is_array<T> && !is_plain<T>()) {
    for (auto &element : x)
      detail::dismantle(element);
  } else if constexpr (is_reflected<T>()) {
    for_each_member(
        x, [](auto &field, bool) { detail::dismantle(field); }, [](const volatile void *) {});
  } else {
    detail::destroy(x);
  }
}

} // namespace kinase::detail

#endif
