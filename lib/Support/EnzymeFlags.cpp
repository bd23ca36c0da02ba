#include "Support/EnzymeFlags.h"

#include <deque>

using namespace llvm;

namespace kinase::flags {

cl::opt<bool> Enable("enzyme-enable", cl::init(true),
                     cl::desc("Replace requests with derivatives"));
cl::opt<bool> StrongZero("enzyme-strong-zero",
                         cl::desc("Let a zero derivative stay zero, whatever it is multiplied by"));
cl::opt<bool> RuntimeError("enzyme-runtime-error",
                           cl::desc("Stop the program where it meets code without a derivative, "
                                    "instead of refusing to compile it"));

static cl::opt<std::string> TruncateAll("enzyme-truncate-all", cl::Hidden, cl::ValueOptional,
                                        cl::desc("Is refused"));

void reportRefused(LLVMContext &Context) {
  if (!TruncateAll.empty())
    Context.emitError("kinase: -enzyme-truncate-all would lower the precision of the program's "
                      "floats, which Kinase does not provide\n  cure: remove the flag");
}

/// They tune or debug what Kinase decides for itself, or ask it to guess.
static constexpr StringLiteral IgnoredSwitches[] = {"enzyme-aggressive-aa",
                                                    "enzyme-always-inline",
                                                    "enzyme-assume-unknown-nofree",
                                                    "enzyme-attributor",
                                                    "enzyme-auto-sparsity",
                                                    "enzyme-blas-copy",
                                                    "enzyme-coalese",
                                                    "enzyme-disable-activity-analysis",
                                                    "enzyme-emptyfn-inactive",
                                                    "enzyme-enable-recursive-activity",
                                                    "enzyme-fast-math",
                                                    "enzyme-free-internal-allocations",
                                                    "enzyme-global-activity",
                                                    "enzyme-globals-default-inactive",
                                                    "enzyme-inactive-dynamic",
                                                    "enzyme-inline",
                                                    "enzyme-julia-addr-load",
                                                    "enzyme-lapack-copy",
                                                    "enzyme-loop-invariant-cache",
                                                    "enzyme-loose-types",
                                                    "enzyme-lower-globals",
                                                    "enzyme-max-cache",
                                                    "enzyme-memmove-warning",
                                                    "enzyme-mincut-cache",
                                                    "enzyme-name-instructions",
                                                    "enzyme-new-cache",
                                                    "enzyme-noalias",
                                                    "enzyme-non-power2-cache",
                                                    "enzyme-omp-opt",
                                                    "enzyme-phi-restructure",
                                                    "enzyme-postopt",
                                                    "enzyme-preopt",
                                                    "enzyme-print",
                                                    "enzyme-print-activity",
                                                    "enzyme-print-diffuse",
                                                    "enzyme-print-perf",
                                                    "enzyme-print-type",
                                                    "enzyme-print-unnecessary",
                                                    "enzyme-register-reduce",
                                                    "enzyme-rematerialize",
                                                    "enzyme-runtime-activity",
                                                    "enzyme-rust-type",
                                                    "enzyme-select-opt",
                                                    "enzyme-shared-forward",
                                                    "enzyme-smallbool",
                                                    "enzyme-speculate-phis",
                                                    "enzyme-strict-aliasing",
                                                    "enzyme-type-warning",
                                                    "enzyme-vector-split-phi",
                                                    "enzyme-zero-cache"};
static constexpr StringLiteral IgnoredNumbers[] = {
    "enzyme-inline-count", "enzyme-max-int-offset", "enzyme-max-type-depth",
    "enzyme-max-type-offset", "enzyme-post-opt-level"};

template <class T> static std::deque<cl::opt<T>> acceptAndIgnore(ArrayRef<StringLiteral> Names) {
  std::deque<cl::opt<T>> Options;
  for (StringRef Name : Names)
    Options.emplace_back(Name, cl::Hidden, cl::desc("Has no effect"));
  return Options;
}

static const auto Switches = acceptAndIgnore<bool>(IgnoredSwitches);
static const auto Numbers = acceptAndIgnore<int>(IgnoredNumbers);

} // namespace kinase::flags
