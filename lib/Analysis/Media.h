// Where a stream keeps what is written to it.
#ifndef KINASE_ANALYSIS_MEDIA_H
#define KINASE_ANALYSIS_MEDIA_H

#include "Analysis/CallTree.h"

namespace kinase {

/// "Anywhere, under any name" is the safe answer, and the default.
struct Medium {
  bool MayBeMemory = true, MayBeFile = true;
  /// The name of the file, if that is a constant.
  llvm::StringRef Path = "";
};

/// `Stream` is a `FILE *`, a file descriptor or a C++ stream.
Medium mediumOf(const Instance &In, const llvm::Value *Stream);

} // namespace kinase

#endif
