// Reads scopes, template arguments and parameters from the symbols of C++ functions.
#ifndef KINASE_SUPPORT_SPELLING_H
#define KINASE_SUPPORT_SPELLING_H

#include "llvm/IR/Function.h"

namespace kinase {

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

/// The types of a C++ function's parameters, in full, less any `...`. Nothing if its symbol does
/// not tell them.
std::optional<llvm::SmallVector<std::string>> spellParameters(const llvm::Function &F);

} // namespace kinase

#endif
