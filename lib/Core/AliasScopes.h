// Tells LLVM which accesses of one derivative never overlap.
//
// Memory falls into parts: the primal and the shadow of each region (see `ValueFacts`), and the
// tape. An access is in the scope of its part and overlaps no other.
#ifndef KINASE_CORE_ALIASSCOPES_H
#define KINASE_CORE_ALIASSCOPES_H

#include "Core/Facts.h"

#include "llvm/IR/Metadata.h"

namespace kinase {

class AliasScopes {
public:
  explicit AliasScopes(const FunctionFacts &Facts);

  llvm::AAMDNodes primal(unsigned Region) const { return Parts[1 + 2 * Region]; }
  llvm::AAMDNodes shadow(unsigned Region) const { return Parts[2 + 2 * Region]; }
  llvm::AAMDNodes tape() const { return Parts[0]; }

  /// Scopes for that many new parts, none of which overlaps another.
  static std::vector<llvm::AAMDNodes> createDisjoint(llvm::LLVMContext &Context, size_t Count);

  /// Adds to the scopes that the access has.
  static void add(llvm::Instruction &Access, const llvm::AAMDNodes &Scopes);

private:
  std::vector<llvm::AAMDNodes> Parts;
};

} // namespace kinase

#endif
