// A copy of the primal in which every pointer to active memory has its shadow beside it.
//
// This is what the two modes have in common: shadows of addresses and allocations, mirrored stores,
// and calls sent to their derivatives. Forward mode adds tangents; to reverse mode it is the whole
// forward sweep. *Old* values are those of the primal, which the facts are about.
#ifndef KINASE_SHADOW_SHADOWEDBODY_H
#define KINASE_SHADOW_SHADOWEDBODY_H

#include "Core/AliasScopes.h"
#include "Core/Interleaving.h"
#include "Shadow/ReplayHooks.h"
#include "Shadow/Transfers.h"

#include "llvm/Transforms/Utils/ValueMapper.h"

namespace kinase {

class ShadowedBody {
public:
  /// Copies the primal into the first function of the derivative.
  explicit ShadowedBody(const Emission &E);

  const Bundle &arguments() const { return Arguments; }
  const AliasScopes &scopes() const { return Scopes; }
  /// The old instructions, each after those that it uses, phis aside.
  llvm::ArrayRef<llvm::Instruction *> order() const { return Order; }

  llvm::Value *primal(const llvm::Value *Old) const;
  llvm::BasicBlock *block(const llvm::BasicBlock *Old) const;
  llvm::DebugLoc locationOf(const llvm::Instruction &Old) const;
  /// The primal itself for a constant.
  llvm::Value *shadow(const llvm::Value *Old) const;
  /// The same, for a use that may mix it with real shadows.
  llvm::Value *shadowToPass(const llvm::Value *Old) const;
  /// An `i1` that says if the pointer has a shadow of its own. It is computed once for each base.
  llvm::Value *isActive(const llvm::Value *Old);

  /// Loads from the shadow of what an old load or store accesses; zero if it has none.
  llvm::Value *loadShadow(llvm::IRBuilderBase &B, const llvm::Instruction &Access);
  llvm::Value *takeShadow(llvm::IRBuilderBase &B, const llvm::Instruction &Access,
                          llvm::Type *FloatTy);
  void storeShadow(llvm::IRBuilderBase &B, const llvm::Instruction &Access, llvm::Value *V);
  /// Whether that shadow is interleaved, and so is reached only by the two above.
  bool isInterleaved(const llvm::Instruction &Access) const;
  /// A plain shadow, or a spare local in its place.
  llvm::Value *writableShadow(llvm::IRBuilderBase &B, const llvm::Instruction &Access);

  /// Computes the shadow of an argument plus constant offsets where `B` stands.
  void hoistAddress(llvm::IRBuilderBase &B, llvm::Value &Old);

  llvm::Value *bytesOf(llvm::IRBuilderBase &B, const llvm::Instruction &Access) const;
  /// The parts of the transfer of an old write that are the same in both sweeps.
  Transfer transferOf(llvm::IRBuilderBase &B, const llvm::Instruction &Write);

  /// What is left of an instruction for later: a callee's tangents and frame, a transfer's record.
  struct Outcome {
    Values Tangents = {};
    llvm::Value *ForReverse = nullptr;
  };
  /// `Tangents` are those of a call's argument leaves or of a stored value, and may be null. An
  /// early call takes the adjoints of its results there, and gives those of its arguments.
  Outcome emit(llvm::Instruction &Old, llvm::ArrayRef<llvm::Value *> Tangents = {});

  /// A phi like an old one, whose incoming values `Incoming` gives when the body is finished.
  llvm::PHINode *createPhi(llvm::PHINode &Old, llvm::Type *Ty,
                           std::function<llvm::Value *(llvm::Value *)> Incoming);
  void finish();

  /// Puts a `ret` in the place of `End`. It gives the primals and shadows of what the function
  /// returns, and these other parts.
  llvm::ReturnInst *returnAt(llvm::Instruction &End, llvm::ArrayRef<llvm::Value *> Floats,
                             llvm::Value *Frame = nullptr) const;

  /// The loads, old and added, that give the same value at any later time.
  const llvm::DenseSet<const llvm::Value *> &repeatableLoads() const { return Repeatable; }

private:
  void bindLeaves(llvm::ArrayRef<llvm::Value *> Old, const Bundle &New);
  LanePlace interleavedShadow(llvm::IRBuilderBase &B, const llvm::Instruction &Access) const;
  llvm::Value *emitShadow(llvm::IRBuilderBase &B, llvm::Instruction &Old);
  llvm::Value *emitShadowLoad(llvm::IRBuilderBase &B, llvm::LoadInst &Old);
  llvm::Value *emitAllocation(llvm::IRBuilderBase &B, llvm::Instruction &Old);
  void emitView(llvm::CallInst &Old);
  llvm::Value *shadowOrNull(llvm::IRBuilderBase &B, const llvm::Value *Old);
  void noteWrite(llvm::IRBuilderBase &B, const llvm::Instruction &Old);
  void logAccesses(llvm::IRBuilderBase &B, llvm::Instruction &Old);
  Outcome emitCall(llvm::CallBase &Old, llvm::ArrayRef<llvm::Value *> Tangents);
  void expectNoOtherName(const llvm::Value &Old);
  void emitFailures(llvm::IRBuilderBase &B, const llvm::Instruction &Old);
  llvm::Value *shadowToStore(llvm::IRBuilderBase &B, llvm::Value *Old, const Layout &Written);
  llvm::Value *emitWrite(llvm::Instruction &Old, llvm::Value *Tangent);
  llvm::Value *wordsToStore(llvm::IRBuilderBase &B, llvm::Value *Old, llvm::Value *Tangent);

  const Emission &E;
  const FunctionFacts &Facts;
  Bundle Arguments;
  AliasScopes Scopes;
  ReplayHooks Hooks;
  std::vector<llvm::Instruction *> Order;
  llvm::ValueToValueMapTy Primals;
  llvm::DenseMap<const llvm::Value *, llvm::Value *> Shadows, Tests;
  llvm::DenseMap<const llvm::Value *, llvm::DebugLoc> Locations;
  llvm::DenseSet<const llvm::Value *> Repeatable;
  std::vector<std::function<void()>> Unfinished;
};

/// Whether a store writes one run of one kind, which needs no transfer.
bool isUniformStore(const llvm::Instruction &Write, const Layout &Written);

/// Shadows are only as aligned as their elements: a caller's need not match its primal's.
llvm::Align shadowAlignment(const llvm::Instruction &Access);

} // namespace kinase

#endif
