#include "Support/EnzymeFlags.h"

#include <deque>

using namespace llvm;

namespace kinase::flags {

cl::opt<bool> Enable("enzyme-enable", cl::init(true), cl::desc("Serve requests for derivatives"));
cl::opt<bool> StrongZero("enzyme-strong-zero",
                         cl::desc("Let a zero derivative stay zero, whatever it is multiplied by"));
cl::opt<bool> RuntimeError("enzyme-runtime-error",
                           cl::desc("Stop the program where it meets code without a derivative, "
                                    "instead of refusing to compile it"));

/// They tune or debug what Kinase decides for itself, or ask it to guess.
static constexpr StringLiteral IgnoredSwitches[] = {
    "enzyme-aggressive-aa",    "enzyme-assume-unknown-nofree",
    "enzyme-attributor",       "enzyme-coalese",
    "enzyme-emptyfn-inactive", "enzyme-fast-math",
    "enzyme-global-activity",  "enzyme-globals-default-inactive",
    "enzyme-inactive-dynamic", "enzyme-inline",
    "enzyme-lapack-copy",      "enzyme-loop-invariant-cache",
    "enzyme-loose-types",      "enzyme-max-cache",
    "enzyme-mincut-cache",     "enzyme-new-cache",
    "enzyme-phi-restructure",  "enzyme-postopt",
    "enzyme-preopt",           "enzyme-print",
    "enzyme-print-activity",   "enzyme-print-perf",
    "enzyme-print-type",       "enzyme-runtime-activity",
    "enzyme-select-opt",       "enzyme-speculate-phis",
    "enzyme-strict-aliasing"};
static constexpr StringLiteral IgnoredNumbers[] = {"enzyme-inline-count", "enzyme-max-type-depth",
                                                   "enzyme-max-type-offset"};

template <class T> static std::deque<cl::opt<T>> acceptAndIgnore(ArrayRef<StringLiteral> Names) {
  std::deque<cl::opt<T>> Options;
  for (StringRef Name : Names)
    Options.emplace_back(Name, cl::Hidden, cl::desc("Has no effect"));
  return Options;
}

static const auto Switches = acceptAndIgnore<bool>(IgnoredSwitches);
static const auto Numbers = acceptAndIgnore<int>(IgnoredNumbers);

} // namespace kinase::flags
