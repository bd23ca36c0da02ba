// Tells when two pointers of a call tree surely lead to the same place.
//
// The memory graph says what *may* be the same, which is too much to refuse a program by. This
// walks the tree once in order, and remembers which pointer each place was last given. All that it
// can't follow is an object of its own, so "different" is the safe answer.
#ifndef KINASE_LIBRARY_IMPLICIT_PLACES_H
#define KINASE_LIBRARY_IMPLICIT_PLACES_H

#include "Analysis/CallTree.h"

namespace kinase::implicit {

struct Place {
  /// The value that names the object, in its instance unless it is a constant. Null if unknown.
  const llvm::Value *Object = nullptr;
  const Instance *In = nullptr;
  /// For an array that is walked, the offset of its first element.
  int64_t Offset = 0;
  bool IsIndexed = false;

  auto key() const { return std::tuple(Object, In, Offset); }
  bool sharesObjectWith(const Place &Other) const {
    return Object && Object == Other.Object && In == Other.In;
  }
};

class Places {
public:
  explicit Places(const llvm::DataLayout &DL) : DL(DL) {}

  /// To be called for each site, in the order of their positions.
  void pass(Site S);

  /// Where a pointer leads whose definition has been passed.
  Place of(const Instance &In, const llvm::Value *Pointer) const;
  /// Where the pointer leads that is now stored at a place.
  Place storedAt(const Place &Holder) const;

private:
  Place compute(Site S);
  Place step(const Instance &In, const llvm::GEPOperator &GEP) const;
  void copy(Place From, Place To, uint64_t Bytes);

  const llvm::DataLayout &DL;
  llvm::DenseMap<std::pair<const Instance *, const llvm::Value *>, Place> Known;
  std::map<std::tuple<const llvm::Value *, const Instance *, int64_t>, Place> Contents;
};

} // namespace kinase::implicit

#endif
