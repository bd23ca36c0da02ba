// Replaces a request by a call to its derivative.
#ifndef KINASE_REQUESTS_REPLACEMENT_H
#define KINASE_REQUESTS_REPLACEMENT_H

#include "Requests/Request.h"

namespace kinase {

/// Carries the operands of a request into a call, and the results of that out again.
class Replacer {
public:
  explicit Replacer(const Request &R);

  /// Stands at the request, and after `call` behind it.
  llvm::IRBuilder<> &builder() { return B; }
  /// Where the values that the request returns are laid out.
  llvm::Value *place() const { return Place; }

  /// For each direction. A constant pointer is its own shadow.
  llvm::SmallVector<Bundle, 1> arguments();
  /// An exception from `F` goes where one from the request would.
  llvm::Value *call(llvm::Function &F, llvm::ArrayRef<llvm::Value *> Arguments);
  /// Returns the results of each direction, and removes the request.
  void finish(llvm::ArrayRef<Bundle> Results);

private:
  size_t memberOfTangent(unsigned Direction) const;
  size_t memberOfGradient(const Request::Parameter &P, unsigned Direction) const;
  llvm::Value *resultInMemory(const Request::Parameter &P, bool IsReturned, size_t Member);
  llvm::Value *shadowOf(const Request::Parameter &P, unsigned Direction);
  Values seedsOf(unsigned Direction) const;
  void storeResults(const Bundle &Results, unsigned Direction);

  const Request &R;
  llvm::IRBuilder<> B;
  Record Returned;
  llvm::Value *Place;
};

/// `Derivative` needs no arena.
void replaceByCall(const Request &R, llvm::Function &Derivative, const Signature &Own);

/// Runs the lanes side by side if the function's normal form, which may be null, allows that, and
/// else one after the other.
void replaceBatch(const Request &R, const llvm::Function *Normal);

/// Removes a request that has been refused.
void dropRequest(llvm::CallBase &Call);

} // namespace kinase

#endif
