// Switches that turn single optimisations off, to measure what each gains. None changes a result.
#ifndef KINASE_SUPPORT_OPTIONS_H
#define KINASE_SUPPORT_OPTIONS_H

#include "llvm/Support/CommandLine.h"

namespace kinase::options {

extern llvm::cl::opt<bool> CanonicalizeLoops;
extern llvm::cl::opt<bool> Inline;
extern llvm::cl::opt<bool> Fuse;
extern llvm::cl::opt<bool> Argmin;
extern llvm::cl::opt<bool> Early;
extern llvm::cl::opt<bool> Rerun;
extern llvm::cl::opt<bool> Batch;
extern llvm::cl::opt<bool> CopyRows;
extern llvm::cl::opt<bool> Recompute;
extern llvm::cl::opt<bool> ReorderSums;
extern llvm::cl::opt<bool> Gather;
extern llvm::cl::opt<bool> Checkpoint;

/// The opposite of a switch: it makes the analyses give their safe answers, as a check on them.
extern llvm::cl::opt<bool> AssumeActive;

/// Another such check: every loop that can be is checkpointed from its second step on.
extern llvm::cl::opt<bool> CheckpointAll;

/// How many lines the report on the tape has. Zero for no report.
extern llvm::cl::opt<unsigned> TapeReport;

} // namespace kinase::options

#endif
