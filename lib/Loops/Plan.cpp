#include "Loops/Plan.h"

#include "Support/Diagnostics.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace kinase {

static StringRef nameOf(Choice What) {
  static constexpr StringLiteral Names[] = {"Fuse",       "Ragged", "Split", "Argmin", "Early",
                                            "Rerun",      "Batch",  "Copy",  "Save",   "Jam",
                                            "Checkpoint", "Tape",   "Share", "Upward", "Gate"};
  return Names[static_cast<size_t>(What)];
}

LoopPlan::LoopPlan(const Loop &L, unsigned InstanceId)
    : InstanceId(InstanceId), Header(L.getHeader()) {
  if (const BasicBlock *Latch = L.getLoopLatch())
    At = Latch->getTerminator()->getDebugLoc();
  if (At && At.getLine())
    Name = formatv("at {0}:{1}:{2}", sys::path::filename(At->getFilename()), At.getLine(),
                   At.getCol());
  else
    Name = formatv("%{0} in {1}", Header->getName(), inQuotes(*Header->getParent()));
}

void LoopPlan::choose(Choice What, const Twine &Effect, const Instruction *Place) {
  Decisions.push_back({What, true, Effect.str(), Place ? Place->getDebugLoc() : At});
}

bool LoopPlan::rulesOut(Choice What, WhyNot Why) {
  if (Why && (Decisions.empty() || Decisions.back().What != What || Decisions.back().Text != Why))
    Decisions.push_back({What, false, Why, At});
  return Why;
}

void LoopPlan::withdraw(Choice What, WhyNot Why) {
  for (Decision &D : Decisions)
    if (D.What == What && D.Taken)
      D = {What, false, Why, At};
}

void printPlans(ArrayRef<LoopPlan> Plans, raw_ostream &OS) {
  SmallVector<const LoopPlan *> Sorted(make_pointer_range(Plans));
  auto LineOf = [](const LoopPlan *Plan) { return Plan->At ? Plan->At.getLine() : 0; };
  sort(Sorted, [&](auto *One, auto *Other) {
    return std::pair(LineOf(One), One) < std::pair(LineOf(Other), Other);
  });
  // By loop and then by text, the choices.
  MapVector<StringRef, MapVector<StringRef, SmallVector<std::string>>> Lines;
  for (const LoopPlan *Plan : Sorted)
    for (const Decision &D : Plan->Decisions) {
      std::string Verdict = (D.Taken ? "" : "not ") + nameOf(D.What).lower();
      if (auto &Verdicts = Lines[Plan->Name][D.Text]; !is_contained(Verdicts, Verdict))
        Verdicts.push_back(Verdict);
    }
  for (const auto &[Name, ByText] : Lines) {
    OS << "loop " << Name << ":\n";
    auto IsContradicted = [&All = ByText](StringRef Verdict) {
      std::string Opposite = Verdict.consume_front("not ") ? Verdict.str() : "not " + Verdict.str();
      return any_of(All, [&](const auto &Line) { return is_contained(Line.second, Opposite); });
    };
    for (const auto &[Text, Verdicts] : ByText)
      OS << "  " << join(Verdicts, ", ")
         << (any_of(Verdicts, IsContradicted) ? " (in some copies): " : ": ") << Text << "\n";
  }
}

void remarkOnPlans(ArrayRef<LoopPlan> Plans, const Function &F) {
  if (!wantsRemarks(F.getContext()))
    return;
  for (const LoopPlan &Plan : Plans)
    for (const Decision &D : Plan.Decisions)
      if (D.Taken && D.What <= Choice::Save && D.What != Choice::CopyRow)
        remark(D.At, F.getEntryBlock(), nameOf(D.What), D.Text);
}

} // namespace kinase
