// Reads template arguments from the names of functions.
#ifndef KINASE_LOWERING_EIGEN_SPELLING_H
#define KINASE_LOWERING_EIGEN_SPELLING_H

#include "llvm/IR/Function.h"

namespace kinase::eigen {

/// A type, a constant or the name of a function, as the demangler prints it, less any `const` and
/// `&` at its end. Parts that do not exist are empty.
class Spelling {
public:
  Spelling() = default;
  explicit Spelling(llvm::StringRef Text);
  explicit Spelling(const llvm::Function &F);

  /// For `A<B>::C<D, E>`, these are `A<B>`, `C` and, with 0 and 1, `D` and `E`.
  Spelling scope() const;
  llvm::StringRef name() const;
  Spelling operator[](unsigned Index) const;

  /// The value of a constant, or 0.
  int64_t number() const;

  const std::string &text() const { return Text; }
  bool operator==(const Spelling &Other) const { return Text == Other.Text; }

private:
  std::string Text;
};

/// The functions of Eigen that are called `Name`, in any class.
llvm::SmallVector<llvm::Function *> functionsNamed(llvm::Module &M, llvm::StringRef Name);

/// Whether the function is in the namespace `Eigen`.
bool isOfEigen(const llvm::Function &F);

} // namespace kinase::eigen

#endif
