// A call to an entry point, matched against the parameters of the function that it names.
#ifndef KINASE_REQUESTS_REQUEST_H
#define KINASE_REQUESTS_REQUEST_H

#include "Analysis/Config.h"
#include "Requests/RequestOperands.h"
#include "Support/Records.h"

namespace kinase {

struct Request {
  /// What is given for one leaf of the function's parameters.
  struct Parameter {
    enum Kind : uint8_t { Constant, Duplicated, Unneeded, Returned };

    Kind K;
    llvm::Type *Ty;
    /// One, or in a batch one for each lane. None for a result in memory.
    Values Primals = {};
    /// None, or one for each direction. For a result in memory they are reverse mode's seeds. For a
    /// float whose gradient goes to memory they are the addresses that it is added to.
    Values Shadows = {};
    /// The type of a struct that is passed or returned in memory.
    llvm::Type *InMemory = nullptr;
    /// Whether the shadows lie at a stride from the first, so that none is null.
    bool Strided = false;

    bool isResult() const { return Primals.empty(); }
    bool addsGradientToMemory() const {
      return Ty->isFPOrFPVectorTy() && !Shadows.empty() && Shadows[0]->getType()->isPointerTy();
    }
  };

  /// How an augmented primal hands on its tape.
  struct TapeOptions {
    /// The caller's memory that the tape is kept in. An augmented primal without any returns the
    /// tape.
    llvm::Value *Place = nullptr;
    /// The size of that memory or of what is returned, unless it is one pointer.
    llvm::Value *Bytes = nullptr;
    /// Whether an adjoint or a tangent leaves the tape for another.
    bool Kept = false;
  };

  llvm::CallBase *Call;
  llvm::Function *Target;
  EntryPoint Kind;
  Mode M;
  unsigned Width = 1;
  llvm::SmallVector<Parameter, 4> Parameters = {};
  /// For each float of the result, direction after direction. If there are none, each is 1.
  Values Seeds = {};
  TapeOptions Tape = {};
  /// The bytes that follow `enzyme_budget`, or null.
  llvm::Value *Budget = nullptr;
  bool WantsResult = false, ConstantResult = false, StrongZero = false, Traces = false;
  llvm::SmallVector<Objection, 0> Objections = {};

  /// The type of the function's result, wherever it is returned.
  llvm::Type *resultType() const;
  /// The same, of the request's own.
  llvm::Type *declaredType() const;
  bool returnsTape() const { return Kind == EntryPoint::AugmentedPrimal && !Tape.Place; }
  bool returnsPrimal() const { return WantsResult && !resultType()->isVoidTy(); }
  /// Whether the tangent of the result, or its shadow, is returned.
  bool returnsTangent() const;
  /// All that the request returns, in order: the tape, the result, its tangents, the gradients.
  Record returned() const;

  /// Which derivative it is for. The module must have a target.
  Config configure(ModuleContext &Context) const;
};

/// Whether a request that is still to be replaced may reach this one.
bool mayBeNested(const llvm::CallBase &Request);

/// An error has the form of `refuse`.
llvm::Expected<Request> readRequest(llvm::CallBase &Call);

} // namespace kinase

#endif
