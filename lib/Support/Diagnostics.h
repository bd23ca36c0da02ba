// Errors and remarks, in the user's terms.
#ifndef KINASE_SUPPORT_DIAGNOSTICS_H
#define KINASE_SUPPORT_DIAGNOSTICS_H

#include "llvm/IR/InstrTypes.h"
#include "llvm/Support/Error.h"

namespace kinase {

/// The name that selects Kinase's remarks, as in `-Rpass=kinase`.
inline constexpr const char *RemarkName = "kinase";

/// Something that keeps a derivative from being right.
struct Problem {
  enum Kind : uint8_t {
    /// The code, or what is asked of it, has no derivative that Kinase can take.
    NotDifferentiable,
    /// A function has no body here, and may have one in another source file.
    MissingBody,
    UnsupportedTarget,
    /// A fault in Kinase.
    Internal,
  };

  /// Null if it lies in the request itself, whose place is not known yet.
  const llvm::Instruction *At;
  std::string Cause;
  std::string Cure;
  /// The calls that lead from the differentiated function to `At`, innermost first.
  llvm::SmallVector<const llvm::Instruction *, 4> Calls = {};
  Kind K = NotDifferentiable;
};

/// The one type of error that Kinase's functions return. It has at least one problem.
class DerivativeError : public llvm::ErrorInfo<DerivativeError> {
public:
  explicit DerivativeError(std::vector<Problem> Problems) : Problems(std::move(Problems)) {}

  void log(llvm::raw_ostream &OS) const override { OS << Problems.front().Cause; }
  std::error_code convertToErrorCode() const override { return llvm::inconvertibleErrorCode(); }

  static inline char ID;
  std::vector<Problem> Problems;
};

std::string withoutTemplateArguments(llvm::StringRef Name);

/// The name of a function or variable as its source spells it, without template arguments.
std::string readableName(llvm::StringRef Symbol);
std::string readableName(const llvm::GlobalValue &G);
std::string functionAt(const llvm::DILocation &Loc);
std::string inQuotes(const llvm::GlobalValue &G);

/// A type as a C programmer would call it, with an article.
std::string describeType(const llvm::Type &Ty);

/// As in `fit.c:7 in 'loss'`. The headers of the system give way to the code that uses them.
std::string placeInUsersCode(const llvm::Instruction &I);

/// Fails the compilation with a problem of `Request`.
void report(const Problem &P, const llvm::CallBase &Request);

/// What a program prints when it runs into the problem.
std::string runTimeMessage(const Problem &P);

/// An error that carries a cause and its cure to where the location is known.
llvm::Error refuse(const llvm::Twine &Cause, const llvm::Twine &Cure,
                   Problem::Kind K = Problem::NotDifferentiable);
llvm::Error refuse(std::vector<Problem> Problems);
/// Those that have no location get `At`.
std::vector<Problem> problemsFrom(llvm::Error Refusal, const llvm::Instruction &At);
inline Problem problemFrom(llvm::Error Refusal, const llvm::Instruction &At) {
  return problemsFrom(std::move(Refusal), At).front();
}

bool wantsRemarks(const llvm::LLVMContext &Context);
void remark(const llvm::Instruction &At, llvm::StringRef Kind, const llvm::Twine &Message);
void remark(const llvm::DebugLoc &At, const llvm::BasicBlock &In, llvm::StringRef Kind,
            const llvm::Twine &Message);

} // namespace kinase

#endif
