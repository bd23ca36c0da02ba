// The names and the calling convention of derivatives.
#ifndef KINASE_CORE_DERIVATIVE_H
#define KINASE_CORE_DERIVATIVE_H

#include "Core/Facts.h"

#include "Support/Leaves.h"

#include "llvm/ADT/SmallBitVector.h"
#include "llvm/IR/IRBuilder.h"

namespace kinase {

/// Which of a function's parameters, and of the leaves of its result, vary in vector mode.
struct VaryingSignature {
  llvm::SmallBitVector Parameters, Results;
};
void setVaryingSignature(llvm::Function &F, const VaryingSignature &Varying);
std::optional<VaryingSignature> varyingSignatureOf(const llvm::Function &F);

enum class Mode : uint8_t { Forward, Reverse };

/// Who else may touch the same shadows at the same time.
enum class Concurrency : uint8_t { Serial, Threads };

/// What the forward sweep of an augmented primal keeps for the reverse sweep.
enum class Taping : uint8_t {
  Whole,
  /// Nothing, so it has no adjoint. It serves the steps that are checkpointed.
  None,
  /// For a segment: what the budget allows.
  Budgeted,
};

/// Everything that makes one derivative differ from another.
struct DerivativeKey {
  /// The function, with its activities, type context and memory overwritten after it returns.
  const FunctionFacts *Facts;
  Mode M;
  /// In reverse mode: an augmented primal and an adjoint that meet in a frame, not one function.
  bool Split = true;
  bool NeedsResult = true;
  unsigned Width = 1;
  TeamRole Team = TeamRole::None;
  Taping Tapes = Taping::Whole;

  bool isUntaped() const { return Tapes == Taping::None; }
  /// The key of the callee of one of this function's calls.
  DerivativeKey forCall(const llvm::Instruction &Call) const;
  auto members() const { return std::tie(Facts, M, Split, NeedsResult, Width, Team, Tapes); }
  bool operator<(const DerivativeKey &Other) const { return members() < Other.members(); }
};

/// The arguments or results of a derivative. The lists have an entry for each leaf of the primal's
/// parameters or result, which is null where the leaf has no such part.
struct Bundle {
  /// Going in, reverse mode's tape memory.
  llvm::Value *Arena = nullptr;
  /// What the augmented primal leaves for the adjoint. A catchable function has to leave it when
  /// it unwinds too, so it takes the place to store it in.
  llvm::Value *Frame = nullptr;
  Values Primals = {};
  Values Shadows = {};
  /// Tangents, seeds or gradients.
  Values Floats = {};
};

/// Says which parts of a `Bundle` one function of a derivative takes and gives, and in what order.
class Signature {
public:
  enum Part { Tangent, Whole, AugmentedPrimal, Adjoint };

  Signature(const DerivativeKey &Key, Part P);

  llvm::Function *declare() const;
  Values flattenArguments(const Bundle &Arguments) const { return flatten(Arguments, In); }
  Bundle arguments(llvm::Function &F) const;
  llvm::ReturnInst *createReturn(llvm::IRBuilderBase &B, const Bundle &Results) const;
  Bundle results(llvm::IRBuilderBase &B, llvm::Value *Call) const;
  Bundle gatherResults(llvm::ArrayRef<llvm::Value *> Flat) const { return gather(Flat, Out); }
  /// Poison of each part's type.
  const Bundle &shapeOfResults() const { return Out; }
  /// Each direction has its own shadows and floats.
  VaryingSignature varying() const;

private:
  static Values flatten(Bundle Parts, const Bundle &Shape);
  static Bundle gather(llvm::ArrayRef<llvm::Value *> Flat, const Bundle &Shape);

  const llvm::Function &Primal;
  Part P;
  bool IsWide;
  Taping Tapes;
  /// What travels each way, as poison of its type.
  Bundle In, Out;
};

/// The functions of a derivative: one, or the augmented primal and the adjoint. A function in
/// which no float is active has no adjoint.
struct Derivative {
  llvm::Function *First = nullptr;
  llvm::Function *Second = nullptr;
};

/// The signature of `Derivative::First`.
Signature firstSignature(const DerivativeKey &Key);

/// Where emitters get what lies outside the function that they work on.
class DerivativeProvider {
public:
  virtual ~DerivativeProvider() = default;

  /// The declarations of a derivative. Their bodies may come later.
  virtual Derivative derivativeOf(const DerivativeKey &Key) = 0;
  virtual llvm::GlobalVariable &shadowOf(llvm::GlobalVariable &Global) = 0;
};

class Target;

/// What every emitter works with.
struct Emission {
  const DerivativeKey &Key;
  Derivative Functions;
  DerivativeProvider &Provider;
  const Target &Machine;
};

} // namespace kinase

#endif
