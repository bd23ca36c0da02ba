// What a function's source says of its parameters, and the calling convention has erased.
#ifndef KINASE_REQUESTS_PROTOTYPES_H
#define KINASE_REQUESTS_PROTOTYPES_H

#include "llvm/IR/Function.h"

namespace kinase {

/// What a parameter of the IR stands for in the source.
enum class SourceType : uint8_t {
  Unknown,
  Signed,
  Unsigned,
  /// A class that is taken by value, and passed as the address of a copy.
  CopiedClass,
};

struct SourceParameter {
  SourceType Type = SourceType::Unknown;
  /// How many empty structs, which are not passed, may stand right before it.
  unsigned MostEmptyBefore = 0;
  bool SurelyFollowsEmpty = false;
};

/// One for each fixed parameter and one for the end of their list, or none if nothing is known.
llvm::SmallVector<SourceParameter> recoverPrototype(const llvm::Function &F);

} // namespace kinase

#endif
