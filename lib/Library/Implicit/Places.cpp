#include "Library/Implicit/Places.h"

#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace kinase::implicit {

/// Whether an index runs from the start of its array, unlike `n + i` in a shared workspace.
static bool runsFromStart(const Value *Index, unsigned Depth = 6) {
  const auto *I = dyn_cast<Instruction>(Index);
  if (!I || !Depth)
    return false;
  auto Runs = [&](const Value *V) { return runsFromStart(V, Depth - 1); };
  if (isa<PHINode>(I))
    return any_of(I->operand_values(), [&](const Value *First) {
      return match(First, m_CombineOr(m_Zero(), m_One())) || Runs(First);
    });
  if (isa<LoadInst>(I)) {
    const auto *Entry = dyn_cast<GEPOperator>(I->getOperand(0));
    return Entry && any_of(Entry->indices(), Runs);
  }
  if (I->getOpcode() == Instruction::Add)
    return Runs(I->getOperand(0)) &&
           (match(I->getOperand(1), m_Negative()) || Runs(I->getOperand(1)));
  return (isa<CastInst>(I) || is_contained({Instruction::Mul, Instruction::Shl}, I->getOpcode())) &&
         any_of(I->operand_values(), Runs);
}

Place Places::step(const Instance &In, const GEPOperator &GEP) const {
  Place P = of(In, GEP.getPointerOperand());
  APInt Offset(DL.getIndexTypeSizeInBits(GEP.getType()), 0);
  auto CountsAsZero = [&](Value &Index, APInt &) { return P.IsIndexed = runsFromStart(&Index); };
  if (!GEP.accumulateConstantOffset(DL, Offset, CountsAsZero))
    return {};
  P.Offset += Offset.getSExtValue();
  return P;
}

Place Places::of(const Instance &In, const Value *Pointer) const {
  if (isa<Constant>(Pointer)) {
    const auto *GEP = dyn_cast<GEPOperator>(Pointer);
    return GEP ? step(In, *GEP) : Place{dyn_cast<GlobalValue>(Pointer)};
  }
  if (const auto *Parameter = dyn_cast<Argument>(Pointer)) {
    if (In.Id == 0 || In.Callers.size() != 1)
      return {Pointer, &In};
    Site Call = In.Callers.front();
    return of(*Call.In, Call.instruction().getOperand(Parameter->getArgNo()));
  }
  const Instance *Callee = In.Callees.lookup(In.Code.Numbers.lookup(Pointer));
  if (Callee && Callee->IsClosed && Callee->Code.Results.size() == 1)
    return of(*Callee, Callee->Code.Results.front());
  return Known.lookup({&In, Pointer});
}

Place Places::storedAt(const Place &Holder) const {
  auto Found = Contents.find(Holder.key());
  return Found == Contents.end() ? Place() : Found->second;
}

Place Places::compute(Site S) {
  const Instruction &I = S.instruction();
  Place Own = {&I, S.In};
  if (const auto *GEP = dyn_cast<GEPOperator>(&I))
    return step(*S.In, *GEP);
  if (S.role() == Role::Alias)
    return of(*S.In, I.getOperand(0));
  if (isa<LoadInst>(I)) {
    Place Holder = of(*S.In, I.getOperand(0));
    return Holder.Object ? Contents.try_emplace(Holder.key(), Own).first->second : Own;
  }
  if (!isa<PHINode, SelectInst>(I))
    return Own;
  // Null is left out, and so is what comes round a loop, as it has not been passed yet.
  std::optional<Place> Common;
  for (const Value *Each : drop_begin(I.operand_values(), isa<SelectInst>(I))) {
    Place P = of(*S.In, Each);
    if (P.Object && Common && P.key() != Common->key())
      return Own;
    if (P.Object)
      Common = P;
  }
  return Common.value_or(Place());
}

void Places::copy(Place From, Place To, uint64_t Bytes) {
  for (uint64_t Done = 0; To.Object && Done < Bytes; Done += DL.getPointerSize()) {
    if (Place Held = storedAt(From); Held.Object)
      Contents[To.key()] = Held;
    else
      Contents.erase(To.key());
    From.Offset += DL.getPointerSize();
    To.Offset += DL.getPointerSize();
  }
}

void Places::pass(Site S) {
  constexpr uint64_t LargestRecord = 1024;
  const Instruction &I = S.instruction();
  auto Operand = [&](unsigned Index) { return of(*S.In, I.getOperand(Index)); };
  if (I.getType()->isPointerTy()) {
    Place P = compute(S);
    Known[{S.In, &I}] = P;
  } else if (isa<StoreInst>(I) && I.getOperand(0)->getType()->isPointerTy()) {
    if (Place Holder = Operand(1); Holder.Object)
      Contents[Holder.key()] = Operand(0);
  } else if (const auto *Copy = dyn_cast<MemTransferInst>(&I)) {
    if (const auto *Bytes = dyn_cast<ConstantInt>(Copy->getLength()))
      copy(Operand(1), Operand(0), Bytes->getLimitedValue(LargestRecord));
  }
}

} // namespace kinase::implicit
