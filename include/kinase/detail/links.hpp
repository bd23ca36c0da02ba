// The raw pointers of a replica.
//
// One that leads into the original, or into what that owns, gets the same place in the replica: the
// floats there have one derivative, by whichever way they are read. Any other stays null, which to
// a derivative means constant memory. No pointer is followed, so it may well be uninitialised.
#ifndef KINASE_DETAIL_LINKS_HPP
#define KINASE_DETAIL_LINKS_HPP

#include "zip.hpp"

namespace kinase::detail {

/// Whether a pointer that leads out of the object, to floats that are not const, is allowed.
enum class outside { refused, constant };

/// A way from the original to other memory.
struct link {
  std::uintptr_t target;
  /// The replica's pointer, or null for a way that can't be redirected.
  void *pointer;
  /// Whether the target may be, or lead to, floats that the user wants a derivative by.
  bool may_vary;
  bool to_floats;
};

template <class T> link link_to(T *target, void *pointer) {
  using Plain = std::remove_cv_t<T>;
  return {reinterpret_cast<std::uintptr_t>(target), pointer,
          !std::is_const_v<T> && (may_hold_floats<T>() || std::is_pointer_v<Plain>),
          may_hold_floats<T>()};
}

struct find_links {
  using is_idempotent = void;
  std::vector<link> found;
  bool shares = false;

  template <class Real> void operator()(Real &, Real &) const {}

  template <class T> void enter(reference_to<T> &ours, reference_to<T> &) {
    found.push_back(link_to(ours.target, nullptr));
  }

  template <class T> void enter([[maybe_unused]] T &ours, [[maybe_unused]] T &theirs) {
    shares |= is_shared_owner<T>;
    if constexpr (std::is_pointer_v<T> && !std::is_function_v<std::remove_pointer_t<T>>) {
      if (ours)
        found.push_back(link_to(ours, static_cast<void *>(&theirs)));
    } else if constexpr (is_weak<T>) {
      // The standard libraries keep the address first. The replica's is expired, but has one.
      std::uintptr_t target;
      std::memcpy(&target, static_cast<void *>(&ours), sizeof target);
      found.push_back({target, &theirs, false, false});
    } else if constexpr (is_callable_wrapper<T>) {
      add_captures(ours);
    }
  }

private:
  /// Any word of what a `std::function` holds may be a pointer. Two copies differ only in
  /// pointers to themselves, unless they keep that on the heap.
  template <class Function> void add_captures(const Function &f) {
    constexpr std::size_t count = sizeof f / sizeof(std::uintptr_t);
    alignas(Function) std::uintptr_t copies[2][count] = {};
    std::uintptr_t words[2][count];
    Function *made[] = {::new (copies[0]) Function(f), ::new (copies[1]) Function(f)};
    std::memcpy(words, copies, sizeof words);
    for (std::size_t at = 0; at < count; at++)
      if (words[0][at] == words[1][at])
        found.push_back({words[0][at], nullptr, false, false});
      else if (words[0][at] - place_of(copies[0]) >= sizeof f)
        fail("what a std::function in this object has captured can't be seen\n"
             "  cure: capture at most two numbers or pointers, or pass the function apart");
    for (Function *each : made)
      each->~Function();
  }
};

/// The memory that the original is and owns, and where each block of it is in the replica.
class block_map {
public:
  using is_idempotent = void;

  template <class Real> void operator()(Real &ours, Real &theirs) { add(ours, theirs); }

  template <class T> void enter(reference_to<T> &, reference_to<T> &) {}
  void enter(raw_storage &ours, raw_storage &theirs) {
    add(*static_cast<char *>(ours.first), *static_cast<char *>(theirs.first), ours.size);
  }
  template <class T> void enter(T &ours, T &theirs) {
    if constexpr (!std::is_empty_v<T> && !is_discrete<T>)
      add(ours, theirs);
    if constexpr (is_array<T> && may_hold_floats<T>())
      array_ends.push_back(place_of(ours) + sizeof ours);
  }

  /// Leaves the outermost blocks, in order.
  void finish() {
    root_end = blocks.front().end;
    std::sort(blocks.begin(), blocks.end(), [](const block &a, const block &b) {
      return a.first != b.first ? a.first < b.first : a.end > b.end;
    });
    std::vector<block> all = std::exchange(blocks, {});
    for (const block &next : all)
      if (blocks.empty() || next.first >= blocks.back().end)
        blocks.push_back(next);
      else if (next.shift == blocks.back().shift)
        blocks.back().end = std::max(blocks.back().end, next.end);
      else
        fail("a shared_ptr leads into another part of the object\n  cure: use a raw pointer");
  }

  /// Zero for an address outside.
  std::uintptr_t translate(std::uintptr_t address) const {
    const block *found = last_from(address);
    return found && address < found->end ? address + found->shift : 0;
  }

  /// Whether an address outside may as well be the end of an array inside.
  bool is_end(std::uintptr_t address) const {
    const block *found = last_from(address);
    return found && address == found->end &&
           (address != root_end || std::count(array_ends.begin(), array_ends.end(), address));
  }

private:
  struct block {
    std::uintptr_t first, end, shift;
  };

  template <class T> void add(T &ours, T &theirs, std::size_t size = sizeof(T)) {
    block next = {place_of(ours), place_of(ours) + size, place_of(theirs) - place_of(ours)};
    if (!blocks.empty() && blocks.back().shift == next.shift && blocks.back().first <= next.first &&
        next.first <= blocks.back().end)
      blocks.back().end = std::max(blocks.back().end, next.end);
    else
      blocks.push_back(next);
  }

  const block *last_from(std::uintptr_t address) const {
    auto after = std::partition_point(blocks.begin(), blocks.end(),
                                      [&](const block &each) { return each.first <= address; });
    return after == blocks.begin() ? nullptr : &after[-1];
  }

  std::vector<block> blocks;
  std::vector<std::uintptr_t> array_ends;
  std::uintptr_t root_end = 0;
};

inline void redirect(const link &way, const block_map &blocks, outside policy) {
  std::uintptr_t target = blocks.translate(way.target);
  if (target && way.pointer)
    std::memcpy(way.pointer, &target, sizeof target);
  else if (target)
    fail("a reference or a std::function in this object leads back into it\n"
         "  cure: use a pointer or a member function");
  else if (way.to_floats && blocks.is_end(way.target))
    fail("a pointer in this object is just past one of its arrays, where another may start\n"
         "  cure: keep a count instead");
  else if (way.may_vary && policy == outside::refused)
    fail("a raw pointer or reference leads out of this object, to floats whose number is not "
         "known\n  cure: name them in kinase::members; if they are constant or scratch, point to "
         "const, or make a kinase::shadow and pass kinase::accumulate(x, *shadow)");
}

template <class T> void relink(const T &original, T &replica, outside policy) {
  find_links links;
  for_each_pair(original, replica, links);
  if (links.found.empty() && !links.shares)
    return;
  block_map blocks;
  for_each_pair(original, replica, blocks);
  blocks.finish();
  for (const link &way : links.found)
    redirect(way, blocks, policy);
}

} // namespace kinase::detail

#endif
