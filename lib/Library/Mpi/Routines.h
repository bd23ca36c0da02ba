// What is known of MPI's routines and predefined handles.
#ifndef KINASE_LIBRARY_MPI_ROUTINES_H
#define KINASE_LIBRARY_MPI_ROUTINES_H

#include "Core/CallRule.h"
#include "Library/Mpi/Call.h"

namespace kinase::mpi {

struct Parameter {
  enum Kind : uint8_t { Integer, Handle, Sent, Received, Packed, Numbers, Output };

  llvm::StringLiteral Name;
  Kind K;
  /// Of its place in an `MpiCall`.
  size_t Offset;

  bool isBuffer() const { return K == Sent || K == Received || K == Packed; }
};

/// What some datatypes hold. Those that are null do not count.
struct Cargo {
  Cargo(llvm::ArrayRef<llvm::Value *> Datatypes, bool PacksFloats);

  bool isIntegers() const { return Integers && !Floats && !Bytes && !Opaque; }

  /// Floats that have derivatives, also where other data lies beside them.
  bool Floats = false;
  bool Integers = false, Bytes = false;
  /// Any other predefined datatype, and one that only the run tells.
  bool Opaque = false, Unknown = false;
};

/// A routine that needs the run-time support in at least one mode.
struct Routine {
  /// Without `MPI_`, separated by spaces.
  llvm::StringLiteral Names;
  llvm::StringLiteral Signature;
  /// The support's functions, between `kinase_mpi_` and `_tangent`, `_forward` or `_reverse`. Empty
  /// where there is nothing to do.
  llvm::StringLiteral Tangent, Forward, Reverse;
  /// As in an `MpiCall`.
  int Kind = StandardSend;
  /// Each collective has a second form, with a request after the parameters of its signature.
  bool IsNonblocking = false;

  llvm::SmallVector<Parameter, 12> parameters() const;
  bool fits(const llvm::FunctionType &Ty) const;
  bool takes(llvm::StringRef Name) const;
  /// Whether it makes a persistent request.
  bool prepares() const { return Names.ends_with("_init"); }
  /// Null if the routine has no such parameter.
  llvm::Value *argument(const llvm::CallBase &Call, llvm::StringRef Name) const;
  Cargo cargoOf(const llvm::CallBase &Call, bool PacksFloats) const {
    return {{argument(Call, "sendtype"), argument(Call, "recvtype")}, PacksFloats};
  }
};

const Routine *findRoutine(llvm::StringRef Symbol);

/// The elements of a predefined datatype.
struct Elements {
  enum Kind : uint8_t { Floats, Integers, Bytes };

  Kind K;
  unsigned Width;
};
/// Nothing for any other datatype, such as a pair, and for one that only the run tells.
std::optional<Elements> elementsOf(const llvm::Value *Datatype);
/// What a call does to a buffer. Its count is that of one rank's block, or null if they differ.
Effects::Operand bufferOf(const llvm::Value *Datatype, const llvm::Value *Count, bool Reads,
                          bool Writes);
/// What it does to the handles, statuses and counts that MPI reads and updates.
Effects::Operand handlesOf(const llvm::CallBase &Call);
/// Whether it is a predefined datatype of any kind.
bool isDatatype(const llvm::Value *V);
bool isPackedDatatype(const llvm::Value *Datatype);
/// Whether the call reduces floats by a predefined operation that has no derivative.
bool hasUnsupportedOperation(const Routine &R, const llvm::CallBase &Call);

} // namespace kinase::mpi

#endif
