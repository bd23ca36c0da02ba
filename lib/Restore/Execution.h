// Runs a path through the code on terms, lane by lane. Two paths that have the same effects and end
// with the same terms do the same.
//
// The caller chooses the path. Values from before it are unknowns, or arithmetic on unknowns.
#ifndef KINASE_RESTORE_EXECUTION_H
#define KINASE_RESTORE_EXECUTION_H

#include "Restore/Terms.h"

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/Instructions.h"

namespace kinase {

/// A scalar has one.
using LaneTerms = std::vector<Term>;

class Execution {
public:
  /// What a load depends on besides its address.
  enum class Loads : uint8_t { SeeEffects, IgnoreEffects };

  /// The store of one lane, or any other instruction that has an effect.
  struct Effect {
    Term What, Address = Term();
    /// Null unless it is a store.
    llvm::Type *Stored = nullptr;

    bool operator==(const Effect &Other) const {
      return Stored == Other.Stored && What == Other.What && Address == Other.Address;
    }
  };

  Execution(Atoms &Known, const llvm::DataLayout &Layout, Loads Reading = Loads::SeeEffects)
      : Known(Known), Layout(Layout), Reading(Reading) {}

  LaneTerms valueOf(llvm::Value *V) { return valueOf(V, /*Depth=*/0); }
  void set(const llvm::Value *V, LaneTerms To) { Values[V] = std::move(To); }
  /// A value that equals no other.
  LaneTerms unknown(llvm::Type *Ty);

  /// Gives the phis of `To` their values.
  void follow(const llvm::BasicBlock &From, llvm::BasicBlock &To);
  /// Phis and terminators are passed over.
  void run(llvm::Instruction &I);
  void run(llvm::BasicBlock &Block);
  /// Null unless the terms decide it.
  llvm::BasicBlock *successorOf(llvm::BasicBlock &Block);

  const std::vector<Effect> &effects() const { return Effects; }
  /// Stands for any effects at all.
  void forgetMemory() { Effects.push_back({Term()}); }

  static bool hasEffect(const llvm::Instruction &I);

private:
  LaneTerms valueOf(llvm::Value *V, unsigned Depth);
  LaneTerms constantOrLeaf(llvm::Value *V);
  LaneTerms compute(llvm::Instruction &I, unsigned Depth);
  LaneTerms opaque(const llvm::Instruction &I, const std::vector<LaneTerms> &Operands);
  Term computeLane(const llvm::Instruction &I, std::vector<Term> Operands);
  std::optional<Term> addressOf(const llvm::GetElementPtrInst &Step,
                                const std::vector<Term> &Operands);
  Term load(const Term &Address, llvm::Type *Ty);
  unsigned bitsOf(llvm::Type *Ty) const;

  Atoms &Known;
  const llvm::DataLayout &Layout;
  Loads Reading;
  llvm::DenseMap<const llvm::Value *, LaneTerms> Values;
  std::vector<Effect> Effects;
};

} // namespace kinase

#endif
