#include "Core/Facts.h"

#include "Core/Intrinsics.h"
#include "Support/Marks.h"

#include "llvm/Support/raw_ostream.h"

using namespace llvm;

namespace kinase {

bool Run::isReversed() const {
  return K == Pointer ? Shared && !FloatTy : K != Plain && !(K == Unknown && Carries);
}

bool Run::isLike(const Run &Other) const {
  return K == Other.K && FloatTy == Other.FloatTy && Carries == Other.Carries &&
         Shared == Other.Shared;
}

bool Layout::has(Run::Kind K) const {
  return any_of(Runs, [K](const Run &R) { return R.K == K; });
}

const ValueFacts &FunctionFacts::operator[](const Value *V) const {
  static const ValueFacts Nothing;
  auto Found = Values.find(V);
  return Found == Values.end() ? Nothing : Found->second;
}

bool FunctionFacts::hasReverse(const Instruction &I) const {
  const ValueFacts &About = (*this)[&I];
  if (About.Team.Orders != Sync::None)
    return true;
  if (isAtomicSum(I))
    return (*this)[I.getOperand(0)].Carried.hasPointer() &&
           (*this)[I.getOperand(1)].Carried.hasFloat();
  return About.Carried.hasFloat() || marks::Barrier.isOn(I) || About.Undone ||
         any_of(About.Written.Runs, std::mem_fn(&Run::isReversed)) ||
         (About.Callee && About.Callee->HasFloats);
}

unsigned FunctionFacts::reductionsOf(const Instruction &I) const {
  const FunctionFacts *Callee = (*this)[&I].Callee;
  return Callee ? Callee->Reductions : 0;
}

bool FunctionFacts::operator==(const FunctionFacts &Other) const {
  auto Members = [](const FunctionFacts &V) {
    return std::tie(V.F, V.Rule, V.Call, V.Operands, V.Parameters, V.Results, V.HasFloats,
                    V.HandsOver, V.Catchable, V.StrongZero, V.Traces, V.TakesTurns, V.Sites,
                    V.Unjoined);
  };
  return Members(*this) == Members(Other) && Values.size() == Other.Values.size() &&
         all_of(Values, [&](const auto &Entry) { return Entry.second == Other[Entry.first]; });
}

raw_ostream &operator<<(raw_ostream &OS, Activity A) {
  static constexpr const char *Names[] = {"constant", "active", "supplied", "mixed"};
  return OS << Names[static_cast<int>(A)];
}

raw_ostream &operator<<(raw_ostream &OS, const Carrier &C) {
  if (C.hasFloat())
    OS << "active " << *C.FloatTy << (C.hasPointer() ? " or " : "");
  if (C.hasPointer())
    OS << C.Pointer << " pointer";
  return C.hasFloat() || C.hasPointer() ? OS : OS << "constant";
}

raw_ostream &operator<<(raw_ostream &OS, const Run &R) {
  static constexpr const char *Names[] = {"float", "pointer", "either", "plain", "unknown"};
  OS << R.Offset;
  if (R.Count != 1)
    OS << "+" << R.Stride << "n";
  if (R.Size == Run::Unbounded)
    OS << "..";
  else
    OS << "[" << R.Size << "]";
  return R.K == Run::Float ? OS << ": " << *R.FloatTy : OS << ": " << Names[R.K];
}

} // namespace kinase
