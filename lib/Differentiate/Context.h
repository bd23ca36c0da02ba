// What all the derivatives of one module share.
#ifndef KINASE_DIFFERENTIATE_CONTEXT_H
#define KINASE_DIFFERENTIATE_CONTEXT_H

#include "Analysis/Config.h"
#include "NormalForm/NormalForm.h"
#include "Support/Diagnostics.h"
#include "Target/Target.h"

#include <list>

namespace kinase {

class Primal;

/// The stages whose results can be looked at.
enum class Stage : uint8_t { NormalForm, Analysis, Plan, Derivative };

class ModuleContext {
public:
  /// Reads the module's registrations, and adds the rules of the libraries that it calls.
  /// `Pristine` says that the module is as the front end made it. `Prepare` may change the
  /// program's own functions for the last time.
  ModuleContext(llvm::Module &M, llvm::FunctionAnalysisManager &Analyses, bool Pristine = false,
                llvm::function_ref<void(const Target *)> Prepare = nullptr);

  /// The private copy of `F` that its derivatives are made from.
  llvm::Function &normalFormOf(llvm::Function &F);
  /// Says that the body of `F` has changed.
  void invalidate(llvm::Function &F);
  /// Whether Kinase has added the function to the module.
  bool hasAdded(const llvm::Function &F) const {
    return !F.isDeclaration() && !UsersFunctions.contains(&F);
  }

  /// How to call a function that `differentiate` has returned. It ignores its arena.
  const Signature &signatureOf(const llvm::Function &Derivative) const {
    return Signatures.at(&Derivative);
  }

  /// Comes after the last derivative. Drops the internal functions that were added and that the
  /// program does not call, lowers the rest, and links in their run-time support.
  void finish();

  llvm::Module &M;
  llvm::FunctionAnalysisManager &Analyses;
  Registry Registered;
  /// Null if Kinase has no support for the module's machine.
  std::unique_ptr<Target> Machine;
  std::optional<Normalizer> Normal;
  /// If set, it is shown the function that each stage leaves, and the primal that this stands for.
  using Inspector = llvm::function_ref<void(Stage, llvm::Function &, Primal &)>;
  Inspector Inspect;
  /// Whether the last derivative has given twins to some memory.
  bool HasTwins = false;

private:
  friend llvm::Expected<llvm::Function *> differentiate(llvm::Function &, const Config &);

  /// A derivative, or the problems that there are in its place.
  struct Outcome {
    Config For;
    llvm::Function *Derivative;
    std::vector<Problem> Problems;
  };

  void dropTwins();
  void dropUnusedFunctions();

  llvm::SmallPtrSet<const llvm::Function *, 32> UsersFunctions;
  llvm::DenseMap<const llvm::Function *, llvm::Function *> NormalForms;
  /// By normal form.
  std::map<const llvm::Function *, std::list<Outcome>> Outcomes;
  std::map<const llvm::Function *, Signature> Signatures;
};

/// Whether calls to the function get a derivative that owes nothing to its body or to a registered
/// rule.
bool isKnownWithoutBody(const llvm::Function &F);

} // namespace kinase

#endif
