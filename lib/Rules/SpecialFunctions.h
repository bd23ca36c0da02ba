// The special functions of C++17, Boost.Math and GSL.
//
// Their code is full of shortcuts at whole numbers and zeros, or is out of sight. So a call keeps
// the library's value, and takes the derivative of a *model*: a formula over libm and over the
// kernels in `Models/Special`. A kernel is one scalar operation, so no mode needs to know of it.
#ifndef KINASE_RULES_SPECIALFUNCTIONS_H
#define KINASE_RULES_SPECIALFUNCTIONS_H

#include "Rules/Formula.h"

#include "llvm/IR/Function.h"

namespace kinase {

/// A row of a library's table.
struct SpecialRule {
  /// The arguments in order, with integers converted, and the library's result as a constant.
  struct Point {
    formula::Real A, B, C, D, R;
  };

  llvm::StringLiteral Name;
  /// How many numbers the model takes. It tells overloads apart.
  unsigned Arity;
  /// It may differ from the function by a constant.
  formula::Real (*Model)(const Point &);
};

llvm::ArrayRef<SpecialRule> standardSpecialRules();
llvm::ArrayRef<SpecialRule> boostSpecialRules();
llvm::ArrayRef<SpecialRule> gslSpecialRules();

/// A function of a module that has a row, and how it is called.
struct SpecialFunction {
  /// How one of the leading parameters passes its number.
  struct Parameter {
    llvm::Type *Referenced = nullptr; ///< Null if it is passed by value.
    bool IsUnsigned = false;
  };
  enum Output {
    Returned,
    WithComplement, ///< The next parameter is null, or takes 1 less the result.
    WithError,      ///< The last parameter takes the result and an estimate of its error.
  };

  const SpecialRule *Rule = nullptr;
  llvm::SmallVector<Parameter, 4> Parameters;
  Output Result = Returned;
};

std::optional<SpecialFunction> findSpecialFunction(const llvm::Function &F);

/// The name of a function that a mangled symbol places directly in the namespace with this mangled
/// prefix. Empty for other symbols.
llvm::StringRef nameInNamespace(llvm::StringRef Symbol, llvm::StringRef Prefix);

/// Sends each operation `special` to the kernel that it selects, and links those.
void linkSpecialKernels(llvm::Module &M);

} // namespace kinase

#endif
