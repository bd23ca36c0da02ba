// The operands of a request, as a queue that undoes what the calling convention did to structs.
#ifndef KINASE_REQUESTS_REQUESTOPERANDS_H
#define KINASE_REQUESTS_REQUESTOPERANDS_H

#include "Requests/Interface.h"
#include "Requests/Prototypes.h"

#include <deque>

namespace kinase {

class Target;

struct Operand {
  llvm::Value *V;
  /// The struct that is passed, if that is done in memory.
  llvm::Type *InMemory = nullptr;
  /// Whether it is the rest of a struct that is passed in two registers.
  bool ContinuesStruct = false;
  SourceType Type = SourceType::Unknown;
  /// What comes next in the source, unless the entry point's prototype does not show it.
  std::optional<SourceParameter> Next = std::nullopt;
};

using Operands = std::deque<Operand>;

/// Those after the function.
Operands operandsOf(const llvm::CallBase &Request);

/// Whether there is an operand, and it is no marker.
bool startsWithValue(const Operands &Queue);

/// Whether the parameter may be the first register of a struct.
bool mayStartStruct(const llvm::Argument &A);

/// Whether the type has a float in it, or a union.
bool mayHoldFloats(const llvm::Type &Ty);

/// Whether the operand is a copy of a class, made for the call, that holds or owns floats. What is
/// added to those is gone after the call.
bool isTemporaryOwner(const Operand &Given);

/// Takes one argument of the source: one operand, or the two registers of a struct.
///
/// Markers and shadows may use up the registers, so that the request passes a struct in memory
/// which the function takes in pieces from `First` on. Those pieces are then loaded with `B`.
llvm::SmallVector<Operand, 2> takeArgument(Operands &Queue, const llvm::Argument &First,
                                           llvm::IRBuilderBase &B);

/// Whether C would convert the one to the other, or has promoted the other to the one.
bool converts(llvm::Type *Given, llvm::Type *Wanted);

/// An integer is extended by its sign unless it is known to be unsigned.
llvm::Value *convert(llvm::IRBuilderBase &B, const Operand &Given, llvm::Type *Ty);

/// A reason to refuse a call, which may show only when the program runs.
struct Objection {
  llvm::Value *Holds;
  std::string Cause, Cure;
};

/// The objection to `convert`, if it has to guess whether an integer has a sign.
std::optional<Objection> objectToConverting(llvm::IRBuilderBase &B, const Operand &Given,
                                            llvm::Type *Ty, const llvm::Twine &What);

/// Refuses the call if the objection is sure to hold, and else has the program stop when it does.
llvm::Error enforce(const Objection &O, llvm::CallBase &Call, const Target &Machine);

} // namespace kinase

#endif
