#include "Support/Options.h"

using namespace llvm;

namespace kinase::options {

cl::opt<bool> CanonicalizeLoops("kinase-canonicalize-loops", cl::init(true),
                                cl::desc("Make broadcast loops countable"));
cl::opt<bool> Inline("kinase-inline", cl::init(true),
                     cl::desc("Inline small functions before differentiating"));
cl::opt<bool> Fuse("kinase-fuse", cl::init(true),
                   cl::desc("Use the elements of a temporary array where they are made"));
cl::opt<bool> Argmin("kinase-winners", cl::init(true),
                     cl::desc("Differentiate only what wins a minimum, maximum or select"));
cl::opt<bool> Early("kinase-early", cl::init(true),
                    cl::desc("Reverse iterations and calls at once if their adjoints are known"));
cl::opt<bool> Rerun("kinase-rerun", cl::init(true),
                    cl::desc("Run the iterations of a reduction again instead of taping them"));
cl::opt<bool> Batch("kinase-batch", cl::init(true),
                    cl::desc("Run the iterations of a loop around sums side by side"));
cl::opt<bool> CopyRows("kinase-copy-rows", cl::init(true),
                       cl::desc("Copy a row or an array once instead of saving each read"));
cl::opt<bool> Recompute("kinase-recompute", cl::init(true),
                        cl::desc("Recompute values where that makes the tape smaller"));
cl::opt<bool> ReorderSums("kinase-reorder-sums", cl::init(true),
                          cl::desc("Vectorise primal sums that only the derivative depends on"));
cl::opt<bool> Gather("kinase-gather", cl::init(true),
                     cl::desc("Shape the inner loops of a derivative for the vectoriser"));
cl::opt<bool> Checkpoint("kinase-checkpoint", cl::init(true),
                         cl::desc("Replay the steps of a loop whose tape would be too large"));
cl::opt<bool> CheckpointAll("kinase-checkpoint-all",
                            cl::desc("Checkpoint every loop that can be, with few snapshots"));
cl::opt<unsigned> TapeReport("kinase-tape-report", cl::value_desc("lines"),
                             cl::desc("Print at exit the source lines that took the most tape"));
cl::opt<bool> AssumeActive("kinase-assume-active",
                           cl::desc("Take all floats as active, and all memory as overwritten"));

} // namespace kinase::options
