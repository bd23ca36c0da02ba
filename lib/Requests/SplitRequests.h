// The requests for an augmented primal, for the size of its tape, and for the uses of that.
#ifndef KINASE_REQUESTS_SPLITREQUESTS_H
#define KINASE_REQUESTS_SPLITREQUESTS_H

#include "Requests/Request.h"

namespace kinase {

/// The modes in which a module uses each function's tapes. They must be taken before any request is
/// replaced.
class TapeModes {
public:
  explicit TapeModes(llvm::Module &M);

  /// The derivatives that the request's tape is for. Reverse mode is assumed if none is seen.
  llvm::SmallVector<Config, 2> usesOf(Request R, ModuleContext &Context) const;

private:
  llvm::DenseMap<const llvm::Value *, llvm::SmallVector<Mode, 2>> Modes;
};

llvm::Error replaceAugmentedPrimal(const Request &R, llvm::ArrayRef<Config> Uses);
llvm::Error replaceTapeSize(const Request &R, llvm::ArrayRef<Config> Uses);
void replaceUseOfTape(Request R, const Target &Machine);

} // namespace kinase

#endif
