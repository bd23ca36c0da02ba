// Several values as one C struct. A function returns such a struct in registers or in memory, under
// a type of the calling convention's choosing, so Kinase goes through its bytes.
#ifndef KINASE_SUPPORT_RECORDS_H
#define KINASE_SUPPORT_RECORDS_H

#include "Support/Leaves.h"

namespace kinase {

class Record {
public:
  /// `Place` is the alignment of the memory that holds the record.
  explicit Record(const llvm::DataLayout &DL, llvm::Align Place = {}) : DL(DL), Place(Place) {}

  /// Adds a member, given by the type in which it would be returned alone.
  void append(llvm::Type *Member);

  size_t count() const { return Members.size(); }
  uint64_t size() const { return llvm::alignTo(End, Alignment); }

  /// Whether a result of this type has the record's size, and its floats where the record has them.
  /// One in memory may be longer.
  bool isReturnedAs(llvm::Type *Ty, bool InMemory) const;

  /// Whether the first member is a scalar of this type.
  bool startsWith(llvm::Type *Ty) const { return !Members.empty() && Members.front().first == Ty; }

  llvm::Value *addressOf(llvm::IRBuilderBase &B, llvm::Value *Start, size_t Member) const;
  Values load(llvm::IRBuilderBase &B, llvm::Value *Start, size_t Member) const;
  void store(llvm::IRBuilderBase &B, llvm::Value *Start, size_t Member,
             llvm::ArrayRef<llvm::Value *> Leaves) const;

private:
  const llvm::DataLayout &DL;
  llvm::Align Place;
  llvm::SmallVector<std::pair<llvm::Type *, uint64_t>> Members;
  uint64_t End = 0;
  llvm::Align Alignment;
};

/// The type of the struct that is returned in memory, or null.
llvm::Type *typeReturnedInMemory(const llvm::AttributeList &Attributes);

} // namespace kinase

#endif
