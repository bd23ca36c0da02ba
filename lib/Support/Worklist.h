// The transitive closure of any relation, breadth first:
//
//     Worklist<const Value *> Reached(&Start);
//     for (const Value *V : Reached)
//       insertAll(Reached, V->users());
#ifndef KINASE_SUPPORT_WORKLIST_H
#define KINASE_SUPPORT_WORKLIST_H

#include "llvm/ADT/SetVector.h"

namespace kinase {

/// A set in the order of insertion. A loop over it also visits what the loop inserts.
template <class T> class Worklist : public llvm::SmallSetVector<T, 8> {
public:
  using llvm::SmallSetVector<T, 8>::SmallSetVector;
  explicit Worklist(T Start) { this->insert(Start); }

  struct Iterator
      : llvm::iterator_facade_base<Iterator, std::forward_iterator_tag, T, ptrdiff_t, T *, T> {
    Iterator(const Worklist &Set, size_t Index) : Set(&Set), Index(Index) {}
    T operator*() const { return (*Set)[Index]; }
    Iterator &operator++() { return *this = {*Set, Index + 1}; }
    bool operator==(const Iterator &Other) const {
      return std::min(Index, Set->size()) == std::min(Other.Index, Set->size());
    }

    const Worklist *Set;
    size_t Index;
  };
  Iterator begin() const { return {*this, 0}; }
  Iterator end() const { return {*this, SIZE_MAX}; }

  /// For a search that gives up after so many.
  llvm::iterator_range<Iterator> first(size_t Most) const { return {begin(), {*this, Most}}; }
};

} // namespace kinase

#endif
