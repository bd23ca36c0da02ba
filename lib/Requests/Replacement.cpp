#include "Requests/Replacement.h"

#include "Core/Intrinsics.h"
#include "Support/Calls.h"
#include "Support/Functions.h"
#include "VectorMode/Batch.h"
#include "VectorMode/Calls.h"

#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace kinase {

using Parameter = Request::Parameter;

Replacer::Replacer(const Request &R) : R(R), B(R.Call), Returned(R.returned()) {
  CallBase &Call = *R.Call;
  if (auto *Invoke = dyn_cast<InvokeInst>(&Call)) {
    SplitCriticalEdge(Invoke, 0);
    FoldSingleEntryPHINodes(Invoke->getNormalDest());
  }
  if (typeReturnedInMemory(Call.getAttributes())) {
    Place = Call.getArgOperand(0);
    return;
  }
  uint64_t Declared = Call.getType()->isVoidTy()
                          ? 0
                          : Call.getDataLayout().getTypeAllocSize(Call.getType()).getFixedValue();
  uint64_t Bytes = std::max(Declared, Returned.size());
  AllocaInst *Local = createLocal(B, ArrayType::get(B.getInt8Ty(), Bytes), "results");
  Local->setAlignment(Align(64));
  B.CreateMemSet(Local, B.getInt8(0), Bytes, Align(1));
  Place = Local;
}

size_t Replacer::memberOfTangent(unsigned Direction) const {
  return R.returnsTape() + R.returnsPrimal() + Direction;
}

size_t Replacer::memberOfGradient(const Parameter &P, unsigned Direction) const {
  size_t Earlier = std::count_if(R.Parameters.begin(), &P, [](const Parameter &Other) {
    return Other.K == Parameter::Returned;
  });
  return R.returnsPrimal() + (Earlier * R.Width) + Direction;
}

/// The function builds such a result, and its tangent, right where the request returns them.
Value *Replacer::resultInMemory(const Parameter &P, bool IsReturned, size_t Member) {
  if (IsReturned)
    return Returned.addressOf(B, Place, Member);
  AllocaInst *Local = createLocal(B, P.InMemory);
  Local->setAlignment(std::max(Local->getAlign(), R.Target->getParamAlign(0).valueOrOne()));
  return Local;
}

Value *Replacer::shadowOf(const Parameter &P, unsigned Direction) {
  Value *Given = P.Shadows.empty() ? nullptr : P.Shadows[Direction];
  bool GivesGradient = P.K == Parameter::Returned && R.Kind != EntryPoint::AugmentedPrimal;
  if (P.InMemory && !Given && (P.isResult() || GivesGradient)) {
    Given = GivesGradient ? Returned.addressOf(B, Place, memberOfGradient(P, Direction))
                          : resultInMemory(P, R.returnsTangent(), memberOfTangent(Direction));
    B.CreateMemSet(Given, B.getInt8(0), R.Target->getDataLayout().getTypeAllocSize(P.InMemory),
                   Align(1));
    return Given;
  }
  if (P.isResult() || P.Strided)
    return Given;
  if (!Given || P.Ty->isFPOrFPVectorTy())
    return P.Primals[0];
  return P.Ty->isPointerTy()
             ? B.CreateSelect(B.CreateIsNull(Given), createStandIn(B, P.Primals[0]), Given)
             : Given;
}

Values Replacer::seedsOf(unsigned Direction) const {
  ArrayRef<Value *> Given = ArrayRef(R.Seeds).drop_front(Direction * R.Seeds.size() / R.Width);
  Values Seeds;
  for (const Leaf &L : leavesOf(R.Target->getReturnType())) {
    if (!L.Ty->isFPOrFPVectorTy() || R.ConstantResult) {
      Seeds.push_back(Constant::getNullValue(L.Ty));
    } else if (Given.empty()) {
      Seeds.push_back(ConstantFP::get(L.Ty, 1));
    } else {
      Seeds.push_back(Given.front());
      Given = Given.drop_front();
    }
  }
  return Seeds;
}

SmallVector<Bundle, 1> Replacer::arguments() {
  Bundle Shared = {B.CreateIntToPtr(R.Budget ? R.Budget : B.getInt64(0), B.getPtrTy())};
  for (const Parameter &P : R.Parameters)
    Shared.Primals.push_back(P.isResult() ? resultInMemory(P, R.returnsPrimal(), R.returnsTape())
                                          : P.Primals[0]);
  SmallVector<Bundle, 1> Directions(R.Width, Shared);
  for (auto [Direction, Given] : enumerate(Directions)) {
    for (const Parameter &P : R.Parameters) {
      Given.Shadows.push_back(shadowOf(P, Direction));
      Given.Floats.push_back(P.Shadows.empty() ? Constant::getNullValue(P.Ty)
                                               : P.Shadows[Direction]);
    }
    if (R.M == Mode::Reverse)
      Given.Floats = seedsOf(Direction);
  }
  return Directions;
}

void Replacer::storeResults(const Bundle &Results, unsigned Direction) {
  SmallVector<Leaf, 2> Leaves = leavesOf(R.Target->getReturnType());
  if (R.returnsPrimal() && !Leaves.empty() && Direction == 0)
    Returned.store(B, Place, R.returnsTape(), Results.Primals);
  if (R.returnsTangent() && !Leaves.empty()) {
    Values Tangents;
    for (auto [Index, L] : enumerate(Leaves))
      Tangents.push_back(tangentOfResult(Results, Index, L.Ty));
    Returned.store(B, Place, memberOfTangent(Direction), Tangents);
  }
  if (R.M == Mode::Forward || R.Kind == EntryPoint::AugmentedPrimal)
    return;
  for (auto [P, Gradient] : zip(R.Parameters, Results.Floats)) {
    if (P.K == Parameter::Returned && !P.InMemory) {
      // Adding zero makes a gradient that nothing was added to +0.
      Value *Zero = Constant::getNullValue(P.Ty);
      Returned.store(B, Place, memberOfGradient(P, Direction),
                     Gradient ? B.CreateFAdd(Gradient, Zero) : Zero);
    } else if (Gradient && P.addsGradientToMemory()) {
      Value *Old = B.CreateAlignedLoad(P.Ty, P.Shadows[Direction], Align(1));
      B.CreateAlignedStore(B.CreateFAdd(Old, Gradient), P.Shadows[Direction], Align(1));
    }
  }
}

Value *Replacer::call(Function &F, ArrayRef<Value *> Arguments) {
  CallBase *New = createCallInPlaceOf(*R.Call, &F, Arguments);
  setInsertPointAfter(B, *New);
  return New;
}

/// Loads from a local. If that is only cleared and given the value, it goes: LLVM takes quadratic
/// time to promote the locals of many requests in one block.
static Value *readResult(IRBuilderBase &B, Type *Ty, Value &Local) {
  auto *Address = dyn_cast<GetElementPtrInst>(Local.user_back());
  auto *Store = Address && Address->hasAllZeroIndices() && Address->hasOneUse()
                    ? dyn_cast<StoreInst>(Address->user_back())
                    : nullptr;
  if (!Store || Store->getValueOperand()->getType() != Ty || !Local.hasNUses(2))
    return B.CreateLoad(Ty, &Local);
  Value *Result = Store->getValueOperand();
  Store->eraseFromParent();
  while (!Local.use_empty())
    cast<Instruction>(Local.user_back())->eraseFromParent();
  cast<Instruction>(Local).eraseFromParent();
  return Result;
}

void Replacer::finish(ArrayRef<Bundle> Results) {
  for (auto [Direction, OfDirection] : enumerate(Results))
    storeResults(OfDirection, Direction);
  if (!R.Call->getType()->isVoidTy())
    R.Call->replaceAllUsesWith(readResult(B, R.Call->getType(), *Place));
  R.Call->eraseFromParent();
}

void replaceByCall(const Request &R, Function &Derivative, const Signature &Own) {
  Replacer Carry(R);
  Value *Call = Carry.call(Derivative, flattenDirections(Own, Carry.arguments()));
  Carry.finish(resultsOfDirections(Carry.builder(), Own, Call, R.Width));
}

static bool replaceByWideCall(const Request &R, const Function &Normal) {
  SmallBitVector Varying;
  Values Given;
  for (const Parameter &P : R.Parameters) {
    if (P.InMemory)
      return false;
    Varying.push_back(P.Primals.size() > 1);
    Given.append(P.Primals);
  }
  Function *Wide = widenForBatch(Normal, Varying, R.Width);
  if (!Wide)
    return false;
  Replacer Carry(R);
  Values Results = unpack(Carry.builder(), Carry.call(*Wide, Given));
  for (unsigned Lane : seq(Results.empty() ? 0 : R.Width)) {
    Values Leaves;
    for (size_t Index = Lane; Index < Results.size(); Index += R.Width)
      Leaves.push_back(Results[Index]);
    R.returned().store(Carry.builder(), Carry.place(), Lane, Leaves);
  }
  Carry.finish({});
  return true;
}

void replaceBatch(const Request &R, const Function *Normal) {
  if (Normal && replaceByWideCall(R, *Normal))
    return;
  Replacer Carry(R);
  IRBuilder<> &B = Carry.builder();
  Values Given = {Carry.place()};
  for (const Parameter &P : R.Parameters)
    Given.append(P.Primals);
  Function &Batch =
      *createFunctionLike(*R.Call->getCaller(), typeOfCall(B.getVoidTy(), Given), ".batch");
  IRBuilder<> Inside(BasicBlock::Create(B.getContext(), "", &Batch));
  Record Returned = R.returned();
  for (unsigned Lane : seq(R.Width)) {
    Values Leaves;
    unsigned First = 1;
    for (const Parameter &P : R.Parameters) {
      Leaves.push_back(P.isResult() ? Returned.addressOf(Inside, Batch.getArg(0), Lane)
                                    : Batch.getArg(First + Lane % P.Primals.size()));
      First += P.Primals.size();
    }
    CallInst *Call =
        Inside.CreateCall(R.Target, packArguments(Inside, *R.Target->getFunctionType(), Leaves));
    Call->setAttributes(R.Target->getAttributes().removeFnAttributes(B.getContext()));
    Call->setCallingConv(R.Target->getCallingConv());
    if (!Call->getType()->isVoidTy())
      Returned.store(Inside, Batch.getArg(0), Lane, unpack(Inside, Call));
  }
  Inside.CreateRetVoid();
  Carry.call(Batch, Given);
  Carry.finish({});
}

void dropRequest(CallBase &Call) {
  eraseCall(Call, Call.use_empty() ? nullptr : Constant::getNullValue(Call.getType()));
}

} // namespace kinase
