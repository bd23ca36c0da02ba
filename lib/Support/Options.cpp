#include "Support/Options.h"

using namespace llvm;

namespace kinase::options {

cl::opt<bool> CanonicalizeLoops("kinase-canonicalize-loops", cl::init(true),
                                cl::desc("Make broadcast loops countable"));
cl::opt<bool> Inline("kinase-inline", cl::init(true),
                     cl::desc("Inline small functions before differentiating"));
cl::opt<bool> Fuse("kinase-fuse", cl::init(true),
                   cl::desc("Use the elements of a temporary array where they are made"));
cl::opt<bool> Recompute("kinase-recompute", cl::init(true),
                        cl::desc("Recompute values where that makes the tape smaller"));
cl::opt<bool> VersionMixed("kinase-version-mixed", cl::init(true),
                           cl::desc("Test the activity of pointers once, outside loops"));
cl::opt<bool> AliasScopes("kinase-alias-scopes", cl::init(true),
                          cl::desc("Tell LLVM that primals, shadows and tapes do not overlap"));
cl::opt<bool> Upward("kinase-upward", cl::init(true),
                     cl::desc("Reverse independent iterations from first to last"));
cl::opt<bool> SkipLosers("kinase-skip-losers", cl::init(true),
                         cl::desc("Do not reverse a loop whose result is not selected"));
cl::opt<bool> ReorderSums("kinase-reorder-sums", cl::init(true),
                          cl::desc("Vectorise primal sums that only the derivative depends on"));
cl::opt<bool> Rerun("kinase-rerun", cl::init(true),
                    cl::desc("Run the terms of a sum again instead of taping them"));
cl::opt<bool> Early("kinase-early", cl::init(true),
                    cl::desc("Reverse terms and calls at once if their adjoints are known"));
cl::opt<bool> Batch("kinase-batch", cl::init(true),
                    cl::desc("Run the terms of a sum side by side, in vector lanes"));
cl::opt<bool> CopyRows("kinase-copy-rows", cl::init(true),
                       cl::desc("Copy a row once instead of saving each read of it"));
cl::opt<bool> Winners("kinase-winners", cl::init(true),
                      cl::desc("Differentiate only the winner of a search for the best"));
cl::opt<bool> LateStores("kinase-late-stores", cl::init(true),
                         cl::desc("Store the last outputs after the reverse sweep"));
cl::opt<bool> Gather("kinase-gather", cl::init(true),
                     cl::desc("Test adjoint loops for overlap, and gather their scattered sums"));
cl::opt<bool>
    Reciprocals("kinase-reciprocals", cl::init(true),
                cl::desc("Share one reciprocal among the derivatives that divide by a value"));
cl::opt<bool> DropResults("kinase-drop-results", cl::init(true),
                          cl::desc("Do not compute results of calls that no derivative needs"));
cl::opt<bool>
    WideMath("kinase-wide-math", cl::init(true),
             cl::desc("Use the 512-bit functions of libmvec where its narrower ones are allowed"));
cl::opt<bool>
    ShortRows("kinase-short-rows", cl::init(true),
              cl::desc("Do not interleave the vector code of inner loops that carry no sum"));
cl::opt<bool> AssumeActive("kinase-assume-active",
                           cl::desc("Take all floats as active, and all memory as overwritten"));

} // namespace kinase::options
