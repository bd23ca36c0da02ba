// Says what is on the tape and why, in the user's terms.
#ifndef KINASE_TAPE_REMARKS_H
#define KINASE_TAPE_REMARKS_H

#include "Tape/Plan.h"

namespace kinase {

struct Explanation {
  llvm::StringRef Cause, Cure;
};

Explanation explain(Reason Why);

/// With an article.
std::string describeSaved(const Sweeps &S, llvm::Value &V);

/// Phis and arguments often have no line, but their users and neighbours do.
const llvm::Instruction &nearestWithLine(llvm::Value &V, llvm::Function &F);

/// One remark for each value.
void remarkOnTape(const Sweeps &S, const TapePlan &Plan);

} // namespace kinase

#endif
