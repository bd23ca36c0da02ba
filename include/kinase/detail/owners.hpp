// What a smart pointer owns: an object of which class, or an array of what length.
#ifndef KINASE_DETAIL_OWNERS_HPP
#define KINASE_DETAIL_OWNERS_HPP

#include "fields.hpp"

#include <typeinfo>

#ifdef __GLIBC__
#include <dlfcn.h>
#include <malloc.h>
#endif

namespace kinase::detail {

/// An object and its first member have one address.
using identity = std::pair<std::uintptr_t, std::size_t>;
template <class T> identity identity_of(T &x) { return {place_of(x), sizeof x}; }

template <class T>
inline constexpr bool may_be_subclass = std::is_polymorphic_v<T> && !std::is_final_v<T>;

template <class Wanted, class T> bool has_type([[maybe_unused]] T &x) {
#ifdef __cpp_rtti
  return typeid(x) == typeid(Wanted);
#else
  static_assert(!may_be_subclass<T>, "kinase: the class of this object is not known without RTTI; "
                                     "mark it final, or drop -fno-rtti");
  return true;
#endif
}

template <class T> bool have_same_type([[maybe_unused]] T &a, [[maybe_unused]] T &b) {
#ifdef __cpp_rtti
  return typeid(a) == typeid(b);
#else
  return true;
#endif
}

template <class Class, class T, class Visit> bool visit_as(T &x, Visit &visit) {
  if constexpr (!std::is_abstract_v<Class>)
    if (has_type<Class>(x)) {
      if constexpr (std::is_same_v<Class, T>)
        visit(x);
      else
        visit(dynamic_cast<Class &>(x));
      return true;
    }
  return false;
}

template <class T, class Visit, class... Class>
bool visit_as_any(T &x, Visit &visit, std::tuple<Class...> *) {
  return visit_as<T>(x, visit) || (visit_as<Class>(x, visit) || ...);
}

/// Calls `visit` with the whole object that `x` is a base of, without its `const`.
template <class T, class Visit> void with_dynamic_type(T &x, Visit visit) {
  using Classes = typename subclasses<std::remove_cv_t<T>>::type;
  if (!detail::visit_as_any(writable(x), visit, static_cast<Classes *>(nullptr)))
    fail("a smart pointer owns an object of a derived class, whose floats are not known\n"
         "  cure: name that class in kinase::subclasses of the pointer's");
}

template <class Owner> constexpr bool owns_known_type() {
  constexpr bool known = has<complete, typename Owner::element_type>;
  static_assert(known, "kinase: a smart pointer owns an incomplete type, whose floats are not "
                       "known; make the shadow where that type is defined");
  return known;
}

template <class Owner> inline constexpr bool owns_array = false;
template <class T> inline constexpr bool owns_array<std::unique_ptr<T[]>> = true;
template <class T> inline constexpr bool owns_array<std::shared_ptr<T>> = std::is_array_v<T>;

template <class T> using own_allocation = decltype(T::operator new[](1));

#ifdef __GLIBC__
inline void *library_at(void *address) {
  Dl_info found;
  return address && dladdr(address, &found) ? found.dli_fbase : nullptr;
}

inline void *library_of(const char *symbol) { return library_at(dlsym(RTLD_DEFAULT, symbol)); }

/// Whether `new[]` is the standard library's, which calls `malloc`, or comes with `malloc` itself.
inline bool new_is_malloc() {
  void *heap = library_of("malloc"), *arrays = library_of("_Znam");
  bool is_standard = arrays != library_at(reinterpret_cast<void *>(new_is_malloc)) &&
                     arrays == library_of("_ZSt15get_new_handlerv");
  return heap && arrays && heap == library_of("malloc_usable_size") &&
         arrays == library_of("_Znwm") && (is_standard || arrays == heap);
}
#endif

/// How many elements the block of an array has room for, which may be more than were asked for.
/// Only for an array without floats may that be `dynamic`, that is unknown.
template <class Owner> std::size_t room_in([[maybe_unused]] const Owner &array) {
  using Element = std::remove_const_t<typename Owner::element_type>;
#ifdef __GLIBC__
  // Other arrays are not at the start of their blocks, and a shared one may be anywhere.
  if constexpr (!is_shared_owner<Owner> && std::is_trivially_copyable_v<Element> &&
                is_plain<Element>() && !has<own_allocation, Element> &&
                alignof(Element) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__)
    if (static const bool known = new_is_malloc(); known)
      return malloc_usable_size(const_cast<Element *>(array.get())) / sizeof(Element);
#endif
  if (!is_inert<Element>())
    fail("the length of an array behind a smart pointer is not known\n"
         "  cure: keep the elements in a std::vector");
  return dynamic;
}

} // namespace kinase::detail

#endif
