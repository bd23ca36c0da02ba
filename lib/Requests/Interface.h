// The names by which programs speak to Kinase.
#ifndef KINASE_REQUESTS_INTERFACE_H
#define KINASE_REQUESTS_INTERFACE_H

#include "Core/Derivative.h"

namespace kinase {

enum class EntryPoint : uint8_t {
  None,
  // The requests, which name a function.
  Reverse,
  Forward,
  Batch,
  AugmentedPrimal,
  SplitAdjoint,
  SplitTangent,
  TapeSize,
  // The hints, which mean something without one.
  IgnoreDerivatives,
  HintDouble,
  HintFloat,
  HintInteger,
  HintPointer,
  CallInactive,
  ExtraIterations,
  ShadowOfCode,
  Solve,
};

EntryPoint entryPointCalled(llvm::StringRef Symbol);
EntryPoint entryPointOf(const llvm::Function &F);

inline bool makesRequests(EntryPoint Kind) {
  return Kind >= EntryPoint::Reverse && Kind <= EntryPoint::TapeSize;
}

inline bool usesTape(EntryPoint Kind) {
  return Kind == EntryPoint::SplitAdjoint || Kind == EntryPoint::SplitTangent;
}

bool isRequest(const llvm::Value &V);
llvm::SmallVector<llvm::CallBase *> requestsIn(llvm::Function &F);

/// The functions that the constants name, in order, without looking into other variables.
llvm::SmallVector<llvm::Function *> functionsIn(llvm::ArrayRef<llvm::Constant *> Tables);

/// The position of the operand that names the function to differentiate.
unsigned targetOperand(const llvm::CallBase &Request);
/// That operand. Null if it is missing.
llvm::Value *targetOf(const llvm::CallBase &Request);

/// Makes a copy of the request that is made in its place when an operand has the value, and that
/// passes the value itself.
llvm::CallBase &versionRequest(llvm::CallBase &Request, unsigned Operand, llvm::Constant &Value);

/// Notes which operands are the second registers of structs that are passed in two, while the front
/// end's loads still show that.
void noteStructsInRegisters(llvm::CallBase &Request);

enum class Marker : uint8_t {
  None,
  Unknown,
  // For the next parameter.
  Const,
  Dup,
  DupNoNeed,
  Out,
  DupStrided,
  DupNoNeedStrided,
  ByReference,
  Scalar,
  Vector,
  Buffer,
  // For the whole request.
  PrimalReturn,
  ConstReturn,
  NoReturn,
  Width,
  Interleave,
  StrongZero,
  /// For <kinase/sparse.h> alone.
  Trace,
  Allocated,
  Tape,
  NoFree,
  Budget,
  /// It says what Kinase does anyway.
  Redundant,
};

/// The marker that a variable is, with its name.
std::pair<Marker, std::string> markerOf(const llvm::GlobalVariable &G);

/// The marker that an operand passes, as a variable's value or address.
std::pair<Marker, std::string> markerIn(llvm::Value *Operand);

/// Looks through casts, constants in memory, and locals that are assigned once.
llvm::Value *lookThroughCopies(llvm::Value *V);

/// The only store to a local that is otherwise just loaded, or null.
llvm::StoreInst *onlyAssignmentOf(llvm::AllocaInst &Local);

} // namespace kinase

#endif
