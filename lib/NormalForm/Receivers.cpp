#include "NormalForm/Receivers.h"

#include "Support/Calls.h"
#include "Support/Marks.h"

#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace kinase {

static constexpr StringLiteral FutureStates = "^std::__future_base::_(State|Async|Deferred|Task)_";

/// Patterns for the demangled names of callers, and of their callees. Without the second, the
/// callees are members of the class that the first has matched in its last group.
static constexpr std::pair<StringLiteral, StringLiteral> Receivers[] = {
    {"^std::_Sp_counted_base<", "^std::_Sp_counted_"},
    {"^std::__future_base::_Result_base::_Deleter::", "^std::__future_base::_Result"},
    {"^(std::__future_base::_Result<.*>)::_M_destroy\\(\\)$", ""},
    {"^std::(__future_base::_State_baseV2::|packaged_task<)", FutureStates},
    {"^void std::(_Destroy|destroy_at)<(std::__future_base::_State_baseV2)>", ""},
    {"^void std::__invoke_impl<void, void \\((std::thread)::\\*\\)", ""},
    {"^void std::__invoke_impl<void, void \\((std::__future_base::.*)::\\*\\)\\(\\), std::__future",
     ""},
    {"^call_task", "^std::thread::_State_impl<.*::_M_run\\(\\)$"},
    {"^(delete_task|std::default_delete<std::thread::_State>::)",
     "^std::thread::_State_impl<.*::~"},
    {"__invoke[^<]*<void \\((std::__1::__async_assoc_state<.*>)::\\*\\)\\(\\), std::", ""},
    {"^\\(anonymous namespace\\)::AssocState::destroy", "^std::__1::__[a-z_]*assoc_.*::~"},
    {"^\\(anonymous namespace\\)::AssocState::wait", "^std::__1::__deferred_assoc_state<"},
    {"^(std::__1::__shared_count::__release_shared|\\(anonymous namespace\\)::AssocState::release)",
     "::__on_zero_shared(\\[.*\\])?\\(\\)$"},
};

/// Empty if nothing is known.
static std::string calleesOf(StringRef Caller) {
  for (auto [Callers, Callees] : Receivers)
    if (SmallVector<StringRef> Groups; Regex(Callers).match(Caller, &Groups))
      return Callees.empty() ? "^" + Regex::escape(Groups.back()) + "::" : Callees.str();
  return "";
}

void noteReceivers(Function &Copy, const Function &Source) {
  auto Indirect = callsIn(Copy, [](CallBase &Call) { return Call.isIndirectCall(); });
  std::string Callees = Indirect.empty() ? "" : calleesOf(demangle(Source.getName()));
  if (!Callees.empty())
    for (CallBase *Call : Indirect)
      marks::Callees.set(*Call, Callees);
}

bool fitsReceiver(const CallBase &Call, const Function &Callee) {
  std::optional<StringRef> Callees = marks::Callees.get(Call);
  return !Callees || Regex(*Callees).match(demangle(Callee.getName()));
}

} // namespace kinase
