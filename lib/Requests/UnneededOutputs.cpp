#include "Requests/UnneededOutputs.h"

#include "Support/Diagnostics.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace kinase {

/// How many uses hand on the address, or one that is computed from it.
static unsigned countExposures(const Value &Address) {
  unsigned Count = 0;
  for (const Use &U : Address.uses()) {
    const auto &I = *cast<Instruction>(U.getUser());
    bool IsAccess = isa<LoadInst, MemIntrinsic>(I) || I.isLifetimeStartOrEnd() ||
                    (isa<StoreInst>(I) && U.getOperandNo() == StoreInst::getPointerOperandIndex());
    Count += isa<GetElementPtrInst>(I) ? countExposures(I) : !IsAccess;
  }
  return Count;
}

bool mayStayUnwritten(const Request::Parameter &Output, const CallBase &Call) {
  Value *Pointer = Output.Primals[0];
  const Value *Object = getUnderlyingObject(Pointer);
  return isa<ConstantPointerNull>(lookThroughCopies(Pointer)) ||
         (isa<AllocaInst>(Object) && is_contained(Call.args(), Pointer) &&
          countExposures(*Object) == 1);
}

static SmallVector<unsigned> operandsThatMayBeNull(CallBase &Call) {
  auto IsMark = [](Value *V) {
    return is_contained({Marker::DupNoNeed, Marker::DupNoNeedStrided}, markerIn(V).first);
  };
  std::optional<Request> R =
      any_of(Call.args(), IsMark) ? expectedToOptional(readRequest(Call)) : std::nullopt;
  if (!R || usesTape(R->Kind))
    return {};
  SmallVector<unsigned> Positions;
  for (const Request::Parameter &P : R->Parameters) {
    if (P.K != Request::Parameter::Unneeded || !P.Ty->isPointerTy())
      continue;
    Value *Pointer = lookThroughCopies(P.Primals[0]);
    const auto *Operand = find(Call.args(), P.Primals[0]);
    if (Operand != Call.arg_end() && !isa<Constant, AllocaInst>(getUnderlyingObject(Pointer)) &&
        !isKnownNonZero(Pointer, Call.getDataLayout()))
      Positions.push_back(Operand->getOperandNo());
  }
  return Positions;
}

SmallVector<CallBase *, 1> splitByNullOutputs(CallBase &Call, const Target &Machine) {
  constexpr size_t MostSplits = 3;
  SmallVector<unsigned> Positions = operandsThatMayBeNull(Call);
  while (Positions.size() > MostSplits)
    cantFail(enforce({IRBuilder<>(&Call).CreateIsNull(Call.getArgOperand(Positions.pop_back_val())),
                      "an output is null, and only the first " + std::to_string(MostSplits) +
                          " that are marked enzyme_dupnoneed may turn out so at run time",
                      "write the null pointer in the request itself"},
                     Call, Machine));
  SmallVector<CallBase *, 1> Versions = {&Call};
  for (unsigned Position : Positions)
    for (CallBase *Version : to_vector(Versions))
      Versions.push_back(&versionRequest(
          *Version, Position, *Constant::getNullValue(Call.getArgOperand(Position)->getType())));
  return Versions;
}

} // namespace kinase
