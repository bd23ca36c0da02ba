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
  const llvm::Instruction *At;
  std::string Cause;
  std::string Cure;
  /// The calls that lead from the differentiated function to `At`, innermost first.
  llvm::SmallVector<const llvm::Instruction *, 4> Calls = {};
};

std::string withoutTemplateArguments(llvm::StringRef Name);

/// The name of a function or variable as its source spells it, without template arguments.
std::string readableName(llvm::StringRef Symbol);
std::string readableName(const llvm::GlobalValue &G);
std::string inQuotes(const llvm::GlobalValue &G);

/// A type as a C programmer would call it, with an article.
std::string describeType(const llvm::Type &Ty);

/// Fails the compilation with a problem met while serving `Request`.
void report(const Problem &P, const llvm::CallBase &Request);

/// What a program prints when it runs into the problem.
std::string runTimeMessage(const Problem &P);

/// An error that carries a cause and its cure to where the location is known.
llvm::Error refuse(const llvm::Twine &Cause, const llvm::Twine &Cure);
Problem problemFrom(llvm::Error Refusal, const llvm::Instruction &At);

bool wantsRemarks(const llvm::LLVMContext &Context);
void remark(const llvm::Instruction &At, llvm::StringRef Kind, const llvm::Twine &Message);

} // namespace kinase

#endif
