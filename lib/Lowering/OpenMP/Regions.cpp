// Clang moves the statements of a parallel region into a function, and passes it to libomp with the
// addresses of the variables that it uses:
//
//     __kmpc_push_num_threads(4); __kmpc_fork_call(outlined, &n, &sum);
//
// That becomes the fork `region(4, n, &sum)`. The region calls the outlined function, which is then
// inlined. A variable that can't change meanwhile is passed by value, and so ends up in a register.
#include "Lowering/OpenMP/OpenMP.h"
#include "Rules/OpenMPRoutines.h"
#include "Support/Functions.h"
#include "Support/Leaves.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

using openmp::isOutlinedRegion;

/// An outlined function takes two pointers before the variables, and libomp one argument more.
static constexpr unsigned FirstVariable = 2, OutlinedOperand = 2;

namespace {
/// A call that starts a region, with or without threads.
struct Start {
  CallBase *Call;
  Function *Outlined;
  bool IsSerial;

  iterator_range<Use *> variables() const {
    return drop_begin(Call->args(), IsSerial ? FirstVariable : OutlinedOperand + 1);
  }
};

/// What becomes of the address of a variable, in unoptimised code and in the regions below it.
struct Usage {
  bool Escapes = false, Written = false;

  explicit Usage(const Value &Address) { follow(Address); }
  void follow(const Value &Address);
  void followStore(const StoreInst &Store);
};

/// How a region takes a variable: a `Ty` that is loaded from its address, or that its bits hold.
struct Passing {
  Type *Ty;
  enum { AsItIs, ByValue, AsFloat } How;
};
} // namespace

/// A parameter is first stored in a local of its own.
void Usage::followStore(const StoreInst &Store) {
  const auto *Home = dyn_cast<AllocaInst>(Store.getPointerOperand());
  if (!Home || !isa<Argument>(Store.getValueOperand())) {
    Escapes = true;
    return;
  }
  for (const User *U : Home->users())
    if (isa<LoadInst>(U))
      follow(*U);
    else
      Escapes |= U != &Store;
}

void Usage::follow(const Value &Address) {
  for (const Use &U : Address.uses()) {
    const auto *I = cast<Instruction>(U.getUser());
    bool Forks = calledSymbol(*I) == "__kmpc_fork_call";
    const auto *Callee =
        Forks ? dyn_cast<Function>(I->getOperand(OutlinedOperand)) : calledFunction(*I);
    if (Callee && !Callee->isDeclaration() && isOutlinedRegion(*Callee) &&
        U.getOperandNo() - Forks < Callee->arg_size())
      follow(*Callee->getArg(U.getOperandNo() - Forks));
    else if (isa<StoreInst>(I) && U.getOperandNo() == 0)
      followStore(*cast<StoreInst>(I));
    else if (isa<StoreInst>(I) || (isa<AtomicRMWInst, AtomicCmpXchgInst>(I) && !U.getOperandNo()))
      Written = true;
    else
      Escapes |= !isa<LoadInst>(I) || I->isVolatile();
  }
}

static Passing passingOf(Value &Variable, const Argument &Parameter) {
  if (const auto *Local = dyn_cast<AllocaInst>(&Variable)) {
    Usage Inside(Parameter);
    if (Local->getAllocatedType()->isSingleValueType() && !Local->isArrayAllocation() &&
        !Inside.Written && !Inside.Escapes && !Usage(*Local).Escapes)
      return {Local->getAllocatedType(), Passing::ByValue};
  }
  if (const auto *Bits = dyn_cast<LoadInst>(&Variable);
      Bits && Bits->getType()->isIntegerTy() && isa<AllocaInst>(Bits->getPointerOperand()))
    for (const User *U : Bits->getPointerOperand()->users())
      if (Type *Ty = isa<StoreInst>(U) ? U->getOperand(0)->getType() : Bits->getType();
          Ty->isFloatingPointTy() && Ty->getScalarSizeInBits() <= 64)
        return {Ty, Passing::AsFloat};
  return {Variable.getType(), Passing::AsItIs};
}

/// Whether the region has a `copyprivate` clause.
static bool needsMailbox(const Function &Outlined) {
  return any_of(instructions(Outlined), [](const Instruction &I) {
    const Function *Callee = calledFunction(I);
    return Callee && (Callee->getName() == "__kmpc_copyprivate" ||
                      (isOutlinedRegion(*Callee) && needsMailbox(*Callee)));
  });
}

/// Its parameters are the number of threads, the mailbox, and the variables.
static Function &createRegion(Function &Outlined, ArrayRef<Passing> Variables) {
  IRBuilder<> B(Outlined.getContext());
  SmallVector<Type *> Types = {B.getInt32Ty(), B.getPtrTy()};
  for (const Passing &P : Variables)
    Types.push_back(P.Ty);
  Function &Region =
      *createFunctionLike(Outlined, FunctionType::get(B.getVoidTy(), Types, false), ".region");
  B.SetInsertPoint(BasicBlock::Create(B.getContext(), "", &Region));
  Value *Nowhere = Constant::getNullValue(B.getPtrTy());
  Values Arguments = {
      storeInLocal(B, callRoutine(B, "__kmpc_global_thread_num", B.getInt32Ty(), Nowhere)),
      Region.getArg(1)};
  if (!needsMailbox(Outlined))
    Arguments.back() = storeInLocal(B, B.getInt32(0));
  for (const Passing &P : Variables) {
    Type *Wanted = Outlined.getArg(Arguments.size())->getType();
    Value *V = Region.getArg(Arguments.size());
    if (P.How == Passing::AsFloat)
      V = B.CreateZExt(B.CreateBitCast(V, B.getIntNTy(P.Ty->getScalarSizeInBits())), Wanted);
    Arguments.push_back(P.How == Passing::ByValue ? storeInLocal(B, V) : V);
  }
  B.CreateCall(&Outlined, Arguments)->setDoesNotThrow();
  B.CreateRetVoid();
  giveOwnScope(Region, Outlined);
  if (DISubprogram *Scope = Region.getSubprogram())
    for (Instruction &I : instructions(Region))
      I.setDebugLoc(DILocation::get(B.getContext(), Scope->getLine(), 0, Scope));
  return Region;
}

static bool fits(const Start &S) {
  return S.Outlined && !S.Outlined->isDeclaration() && S.Outlined->arg_size() >= FirstVariable &&
         S.Call->arg_size() >= FirstVariable &&
         equal(S.variables(), drop_begin(S.Outlined->args(), FirstVariable),
               [](const Use &U, const Argument &A) { return U->getType() == A.getType(); });
}

static std::optional<Start> matchStart(Instruction &I) {
  if (calledSymbol(I) == "__kmpc_fork_call")
    return Start{cast<CallBase>(&I), dyn_cast<Function>(I.getOperand(OutlinedOperand)), false};
  if (calledSymbol(I) != "__kmpc_serialized_parallel")
    return std::nullopt;
  for (Instruction &Next : make_range(std::next(I.getIterator()), I.getParent()->end()))
    if (auto *Call = dyn_cast<CallInst>(&Next);
        Call && Call->getCalledFunction() && isOutlinedRegion(*Call->getCalledFunction()))
      return Start{Call, Call->getCalledFunction(), true};
  return Start{cast<CallBase>(&I), nullptr, true};
}

static void replaceByFork(const Start &S, ArrayRef<Passing> Variables, Function &Region,
                          Value *Threads) {
  IRBuilder<> B(S.Call);
  Values Arguments = {S.IsSerial ? B.getInt32(1)
                                 : cast<Value>(B.CreateLoad(B.getInt32Ty(), Threads)),
                      needsMailbox(*S.Outlined) ? cast<Value>(createLocal(B, B.getPtrTy()))
                                                : Constant::getNullValue(B.getPtrTy())};
  B.CreateStore(B.getInt32(0), Threads);
  for (auto [V, P] : zip(S.variables(), Variables))
    if (P.How == Passing::AsFloat)
      Arguments.push_back(
          B.CreateBitCast(B.CreateTrunc(V, B.getIntNTy(P.Ty->getScalarSizeInBits())), P.Ty));
    else
      Arguments.push_back(P.How == Passing::ByValue ? B.CreateLoad(P.Ty, V) : V.get());
  markFork(*B.CreateCall(&Region, Arguments));
  S.Call->eraseFromParent();
}

/// The number of threads goes to a local, and a region without threads needs no brackets.
static void removePreparations(Function &Copy, Value *Threads) {
  for (Instruction &I : make_early_inc_range(instructions(Copy)))
    if (calledSymbol(I) == "__kmpc_push_num_threads") {
      IRBuilder<>(&I).CreateStore(I.getOperand(2), Threads);
      I.eraseFromParent();
    } else if (is_contained({"__kmpc_serialized_parallel", "__kmpc_end_serialized_parallel"},
                            calledSymbol(I))) {
      I.eraseFromParent();
    }
}

void openmp::lowerRegions(Function &Copy) {
  SmallVector<Start> Starts;
  for (Instruction &I : instructions(Copy))
    if (std::optional<Start> S = matchStart(I))
      Starts.push_back(*S);
  if (Starts.empty() || !all_of(Starts, fits))
    return;
  // All are planned first, as a fork would count as an escape.
  SmallVector<SmallVector<Passing>> Plans;
  for (const Start &S : Starts) {
    SmallVector<Passing> &Plan = Plans.emplace_back();
    for (auto [V, Parameter] : zip(S.variables(), drop_begin(S.Outlined->args(), FirstVariable)))
      Plan.push_back(passingOf(*V, Parameter));
  }
  IRBuilder<> B(&Copy.getEntryBlock(), Copy.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  Value *Threads = createLocal(B, B.getInt32Ty(), "threads");
  B.CreateStore(B.getInt32(0), Threads);
  removePreparations(Copy, Threads);
  for (auto [S, Plan] : zip(Starts, Plans))
    replaceByFork(S, Plan, createRegion(*S.Outlined, Plan), Threads);
}

} // namespace kinase
