#include "NormalForm/IndirectCalls.h"

#include "NormalForm/Receivers.h"
#include "NormalForm/TypeTags.h"
#include "Support/Calls.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/CallPromotionUtils.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace kinase {

static bool isVirtualTable(const GlobalValue &G) {
  return G.getName().starts_with("_ZTV") || G.getName().starts_with("_ZTC");
}

/// Whether the program can get hold of the address, other than through a virtual table.
static bool isUsedAsPointer(const Constant &Address) {
  return any_of(Address.uses(), [](const Use &U) {
    if (const auto *Call = dyn_cast<CallBase>(U.getUser()))
      return !Call->isCallee(&U) &&
             !(U.getOperandNo() == 0 && Call->getCalledOperand()->getName().contains("__enzyme_"));
    if (const auto *G = dyn_cast<GlobalObject>(U.getUser()))
      return !isa<Function>(G) && !isVirtualTable(*G) && !G->getName().starts_with("llvm.");
    const auto *Holder = dyn_cast<Constant>(U.getUser());
    return !Holder || isUsedAsPointer(*Holder);
  });
}

bool mayBeCalledIndirectly(const Function &F) {
  return isUsedAsPointer(F) || any_of(F.users(), [](const User *Table) {
           return isa<ConstantArray>(Table) && !Table->user_empty();
         });
}

/// Slots count from the entry after the type information.
void CallTargets::addVirtualTable(Constant &Table) {
  std::optional<int64_t> First;
  for (auto [Index, Entry] : enumerate(Table.operands())) {
    if (Entry->getName().starts_with("_ZTI"))
      First = Index + 1;
    if (auto *F = dyn_cast<Function>(resolveAliases(Entry))) {
      First = First.value_or(Index);
      ByType[F->getFunctionType()][F].VirtualSlots.push_back(static_cast<int64_t>(Index) - *First);
    }
  }
}

CallTargets::CallTargets(Module &M) {
  for (Function &F : M)
    if (!F.isIntrinsic() && isUsedAsPointer(F))
      ByType[F.getFunctionType()][&F].AsPointer = true;
  for (GlobalVariable &G : M.globals())
    if (isVirtualTable(G) && G.hasInitializer())
      for (Value *Table : G.getInitializer()->operands())
        addVirtualTable(*cast<Constant>(Table));
}

SmallVector<Function *> CallTargets::candidates(const CallBase &Call) const {
  const DataLayout &DL = Call.getDataLayout();
  const Value *Callee = Call.getCalledOperand();
  APInt Offset(DL.getIndexTypeSizeInBits(Callee->getType()), 0);
  const Value *Table = nullptr;
  if (const auto *Load = dyn_cast<LoadInst>(Callee))
    Table = Load->getPointerOperand()->stripAndAccumulateConstantOffsets(DL, Offset, true);
  const auto *TableLoad = dyn_cast_or_null<LoadInst>(Table);
  bool SurelyVirtual = TableLoad && isVTableLoad(*TableLoad);
  bool KnownSlot = Table && !isa<GEPOperator>(Table);
  int64_t Slot = Offset.getSExtValue() / DL.getPointerSize();

  SmallVector<Function *> Result;
  auto Fitting = ByType.find(Call.getFunctionType());
  if (Fitting != ByType.end())
    for (const auto &[F, Used] : Fitting->second)
      if ((Used.AsPointer && !SurelyVirtual) ||
          (KnownSlot ? is_contained(Used.VirtualSlots, Slot)
                     : !Used.VirtualSlots.empty() &&
                           (!isa<Argument>(Callee) || marks::Callees.isOn(Call))))
        Result.push_back(F);
  erase_if(Result, [&](const Function *F) { return !fitsReceiver(Call, *F); });
  return Result;
}

/// The attributes of `Caller` that its calls have to be compiled with.
static AttributeSet targetOf(const Function &Caller) {
  AttrBuilder Target(Caller.getContext());
  for (StringRef Name : {"target-cpu", "target-features", "tune-cpu", "min-legal-vector-width"})
    if (Caller.hasFnAttribute(Name))
      Target.addAttribute(Caller.getFnAttribute(Name));
  return AttributeSet::get(Caller.getContext(), Target);
}

static Function &createHelper(CallBase &Call, Type *Result, ArrayRef<Type *> Parameters) {
  Function &F = *Function::Create(FunctionType::get(Result, Parameters, false),
                                  GlobalValue::InternalLinkage, "indirect_call", Call.getModule());
  F.addFnAttrs(AttrBuilder(F.getContext(), targetOf(*Call.getCaller())));
  BasicBlock::Create(F.getContext(), "", &F);
  return F;
}

/// A function that gives the index of a candidate, and their number for any other address.
static Function &createIndexOf(CallBase &Call, ArrayRef<Function *> Candidates) {
  Type *Address = Call.getCalledOperand()->getType();
  auto *TableTy = ArrayType::get(Address, Candidates.size());
  auto *Table = new GlobalVariable(
      *Call.getModule(), TableTy, /*isConstant=*/true, GlobalValue::PrivateLinkage,
      ConstantArray::get(TableTy, SmallVector<Constant *>(Candidates)), "candidates");
  IRBuilder<> B(Call.getContext());
  Function &F = createHelper(Call, B.getInt32Ty(), Address);
  B.SetInsertPoint(&F.front());
  Value *Count = B.getInt32(Candidates.size());
  auto [Body, Index] = SplitBlockAndInsertSimpleForLoop(Count, B.CreateRet(Count)->getIterator());
  B.SetInsertPoint(Body);
  Value *Entry = B.CreateLoad(Address, B.CreateInBoundsGEP(Address, Table, Index));
  Instruction *Found =
      SplitBlockAndInsertIfThen(B.CreateICmpEQ(Entry, F.getArg(0)), Body, /*Unreachable=*/true);
  ReplaceInstWithInst(Found, ReturnInst::Create(B.getContext(), Index));
  return F;
}

/// A function that takes the call's arguments and an index, and calls that candidate.
static Function &createDispatch(CallBase &Call, ArrayRef<Function *> Candidates) {
  IRBuilder<> B(Call.getContext());
  SmallVector<Type *> Parameters(Call.getFunctionType()->params());
  Parameters.push_back(B.getInt32Ty());
  Function &F = createHelper(Call, Call.getType(), Parameters);
  if (Call.doesNotThrow())
    F.setDoesNotThrow();
  SmallVector<Value *> Arguments(make_pointer_range(F.args()));
  Value *Index = Arguments.pop_back_val();
  SwitchInst *Choice = nullptr;
  for (auto [Number, Candidate] : enumerate(Candidates)) {
    auto *Arm = BasicBlock::Create(B.getContext(), "", &F);
    if (Choice)
      Choice->addCase(B.getInt32(Number), Arm);
    else
      Choice = IRBuilder<>(&F.front()).CreateSwitch(Index, Arm);
    B.SetInsertPoint(Arm);
    CallInst *Guess = B.CreateCall(Candidate, Arguments);
    Guess->setAttributes(Call.getAttributes());
    Guess->setCallingConv(Call.getCallingConv());
    marks::Guess.set(*Guess);
    Guess->getType()->isVoidTy() ? B.CreateRetVoid() : B.CreateRet(Guess);
  }
  return F;
}

void CallTargets::guessThroughDispatcher(CallBase &Call, ArrayRef<Function *> Candidates) {
  AttributeList Target = AttributeList::get(Call.getContext(), targetOf(*Call.getCaller()), {}, {});
  std::vector<const void *> Key = {Call.getAttributes().getRawPointer(), Target.getRawPointer()};
  append_range(Key, Candidates);
  Dispatcher &Shared = Dispatchers[Key];
  if (!Shared.IndexOf)
    Shared = {&createIndexOf(Call, Candidates), &createDispatch(Call, Candidates)};

  // LLVM makes the two arms, and then the test and the call in the first are replaced.
  BasicBlock &Before = *Call.getParent();
  CallBase &Arm = versionCallSite(Call, Shared.Dispatch, nullptr);
  auto &Fork = *cast<BranchInst>(Before.getTerminator());
  IRBuilder<> B(&Fork);
  B.SetCurrentDebugLocation(Call.getDebugLoc());
  Value *Index = B.CreateCall(Shared.IndexOf, Call.getCalledOperand());
  Value *OldTest = Fork.getCondition();
  Fork.setCondition(B.CreateICmpULT(Index, B.getInt32(Candidates.size())));
  RecursivelyDeleteTriviallyDeadInstructions(OldTest);
  SmallVector<Value *> Arguments(Call.args());
  Arguments.push_back(Index);
  marks::Guess.set(replaceCall(Arm, Shared.Dispatch, Arguments));
}

static bool canShareGuesses(const CallBase &Call) {
  return !Call.getFunctionType()->isVarArg() && !Call.isConvergent() && !Call.hasOperandBundles() &&
         !Call.isMustTailCall() && Call.getCallingConv() == CallingConv::C;
}

bool CallTargets::guessCallees(Function &F) {
  constexpr size_t MostGuessesInPlace = 8;
  SmallVector<CallBase *> Indirect = callsIn(
      F, [](CallBase &Call) { return Call.isIndirectCall() && !marks::LastArm.isOn(Call); });
  // From the last call to the first, so that splitting a block moves few instructions.
  for (CallBase *Call : reverse(Indirect)) {
    SmallVector<Function *> Candidates = candidates(*Call);
    if (Candidates.size() > MostGuessesInPlace && canShareGuesses(*Call))
      guessThroughDispatcher(*Call, Candidates);
    else
      for (Function *Candidate : Candidates)
        marks::Guess.set(promoteCallWithIfThenElse(*Call, Candidate));
    marks::LastArm.set(*Call);
  }
  return !Indirect.empty();
}

} // namespace kinase
