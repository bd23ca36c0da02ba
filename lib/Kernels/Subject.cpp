#include "Kernels/Subject.h"

#include "Core/Intrinsics.h"
#include "Differentiate/Primal.h"
#include "NormalForm/PrivateCopy.h"
#include "Support/Calls.h"
#include "Support/Functions.h"
#include "Support/Marks.h"
#include "Target/Nvptx/Parts.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/ReplaceConstant.h"

using namespace llvm;

namespace kinase::cuda {

static constexpr StringLiteral PassPointers =
    "pass each array as a parameter of the kernel, or as a member of one";

static Error refuseAt(const Instruction &At, const Twine &Cause, const Twine &Cure) {
  return refuse({Problem{&At, Cause.str(), Cure.str()}});
}

static SmallVector<Scalar> scalarsOf(const Function &Kernel) {
  SmallVector<Type *> Types;
  for (const Argument &A : Kernel.args())
    Types.push_back(A.hasByValAttr() ? A.getParamByValType() : A.getType());
  return scalarsOf(Types, Kernel.getDataLayout());
}

/// The kernel's promises that its pointers are apart are dropped, as the host checks that.
static Function &takingScalars(Function &Kernel) {
  Function &Body = *createFunctionLike(Kernel, Kernel.getFunctionType(), ".body");
  ValueToValueMapTy Map;
  copyBody(Kernel, Body, Map);
  SmallVector<Scalar> Scalars = scalarsOf(Kernel);
  SmallVector<Type *> Types(map_range(Scalars, std::mem_fn(&Scalar::Ty)));
  Function &F =
      *createFunctionLike(Kernel, FunctionType::get(Kernel.getReturnType(), Types, false), ".flat");
  IRBuilder<> B(BasicBlock::Create(F.getContext(), "", &F));
  Values Arguments;
  for (Argument &A : Kernel.args()) {
    AllocaInst *Local = B.CreateAlloca(A.hasByValAttr() ? A.getParamByValType() : A.getType());
    Local->setAlignment(std::max(Local->getAlign(), A.getParamAlign().valueOrOne()));
    for (auto [Each, Given] : zip(Scalars, F.args()))
      if (Each.Parameter == A.getArgNo())
        B.CreateAlignedStore(&Given, B.CreatePtrAdd(Local, B.getInt64(Each.Offset)), Align(1));
    Arguments.push_back(A.hasByValAttr() ? cast<Value>(Local) : B.CreateLoad(A.getType(), Local));
  }
  B.CreateCall(&Body, Arguments);
  B.CreateRetVoid();
  giveOwnScope(F, Body);
  locateCalls(F);
  return F;
}

static GlobalVariable *variableIn(Value *V) {
  auto *G =
      V->getType()->isPointerTy() ? dyn_cast<GlobalVariable>(getUnderlyingObject(V)) : nullptr;
  return G && !nvptx::isShared(G) && (!G->isConstant() || G->isExternallyInitialized()) ? G
                                                                                        : nullptr;
}

static void replaceVariable(GlobalVariable &G, Argument &Parameter) {
  Function &F = *Parameter.getParent();
  convertUsersOfConstantsToInstructions(&G, &F);
  IRBuilder<> B(&*F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  for (Use &U : make_early_inc_range(G.uses())) {
    auto *I = dyn_cast<Instruction>(U.getUser());
    if (!I || I->getFunction() != &F)
      continue;
    if (isa<AddrSpaceCastInst>(I) && I->getType() == Parameter.getType()) {
      I->replaceAllUsesWith(&Parameter);
      I->eraseFromParent();
    } else {
      U.set(B.CreateAddrSpaceCast(&Parameter, G.getType()));
    }
  }
}

/// Lists the operands of `Flat`, and makes a copy that has a parameter for each.
static Subject promoteOperands(Function &Flat) {
  Subject S = {nullptr, static_cast<unsigned>(Flat.arg_size())};
  DenseMap<Value *, int> Numbers;
  auto NumberOf = [&](const Operand &Wanted) {
    const Operand *Same = find_if(S.Operands, [&](const Operand &Each) {
      return std::tie(Each.Parameter, Each.Parent, Each.Offset, Each.Variable) ==
             std::tie(Wanted.Parameter, Wanted.Parent, Wanted.Offset, Wanted.Variable);
    });
    int Number = static_cast<int>(Same - S.Operands.begin());
    if (Same == S.Operands.end())
      S.Operands.push_back(Wanted);
    return Number;
  };
  for (Argument &A : Flat.args())
    if (!A.use_empty() && !A.getType()->isIntegerTy())
      Numbers[&A] = NumberOf({&A});
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&Flat))
    for (Instruction &I : *Block) {
      for (Value *Each : I.operands())
        if (GlobalVariable *G = variableIn(Each))
          Numbers[G] = NumberOf({nullptr, -1, 0, G});
      if (!isa<LoadInst>(I) || !I.getType()->isPointerTy())
        continue;
      int64_t Offset = 0;
      Value *Base = GetPointerBaseWithConstantOffset(I.getOperand(0), Offset, Flat.getDataLayout());
      if (auto Parent = Numbers.find(Base); Parent != Numbers.end()) {
        int Number = NumberOf({nullptr, Parent->second, Offset});
        Numbers[&I] = Number;
      }
    }

  SmallVector<Type *> Types(Flat.getFunctionType()->params());
  Types.append(count_if(S.Operands, [](const Operand &Each) { return !Each.Parameter; }),
               PointerType::getUnqual(Flat.getContext()));
  S.F = createFunctionLike(Flat, FunctionType::get(Flat.getReturnType(), Types, false), ".subject");
  ValueToValueMapTy Map;
  copyBody(Flat, *S.F, Map);
  unsigned Next = S.Scalars;
  for (Operand &Each : S.Operands) {
    Each.Parameter = S.F->getArg(Each.Parameter ? Each.Parameter->getArgNo() : Next++);
    if (Each.Variable)
      replaceVariable(*Each.Variable, *Each.Parameter);
  }
  for (auto [V, Number] : Numbers)
    if (isa<LoadInst>(V)) {
      auto *Load = cast<LoadInst>(Map[V]);
      Load->replaceAllUsesWith(S.Operands[Number].Parameter);
      Load->eraseFromParent();
    }
  return S;
}

namespace {
/// Gives each access to the operands that it may be to.
class AccessFinder {
public:
  explicit AccessFinder(Subject &S) : S(S) {}
  Error run();

private:
  Operand *operandOf(const Value *Object) const;
  Error add(Instruction &I, Value *Address, Value *Length, bool Writes);
  Error visitCall(CallBase &Call);
  Error visit(Instruction &I);

  Subject &S;
  /// The operands whose pointers are put in local or shared memory, and the accesses through
  /// pointers that come from there.
  SmallSetVector<Operand *, 4> Stashed;
  SmallVector<Operand::Access> Indirect;
  bool CopiesIntoLocals = false;
};
} // namespace

static SmallVector<const Value *, 2> objectsOf(const Value *Pointer) {
  SmallVector<const Value *, 2> Objects;
  getUnderlyingObjects(Pointer, Objects, nullptr, /*MaxLookup=*/0);
  return Objects;
}

/// Whether the host knows nothing of that memory.
static bool isKernelsOwn(const Value *Object) {
  return isa<AllocaInst, Constant>(Object) || calledSymbol(*Object) == "malloc";
}

Operand *AccessFinder::operandOf(const Value *Object) const {
  Operand *Found =
      find_if(S.Operands, [&](const Operand &Each) { return Each.Parameter == Object; });
  return Found == S.Operands.end() ? nullptr : Found;
}

Error AccessFinder::add(Instruction &I, Value *Address, Value *Length, bool Writes) {
  for (const Value *Object : objectsOf(Address)) {
    const auto *Load = dyn_cast<LoadInst>(Object);
    if (Operand *Target = operandOf(Object))
      Target->Accesses.push_back({&I, Length ? Address : nullptr, Length, Writes});
    else if (Load && all_of(objectsOf(Load->getPointerOperand()), isKernelsOwn))
      Indirect.push_back({&I, nullptr, nullptr, Writes});
    else if (!isKernelsOwn(Object))
      return refuseAt(I,
                      "the host can't tell which memory this access is to, as its pointer comes "
                      "from a table, an integer or a call",
                      PassPointers);
  }
  return Error::success();
}

Error AccessFinder::visitCall(CallBase &Call) {
  auto Strays = [](const Instruction &I) {
    return (isa<LoadInst>(I) && I.getType()->isPointerTy()) ||
           any_of(I.operands(), [](const Use &U) { return variableIn(U.get()); });
  };
  const Function *Callee = Call.getCalledFunction();
  if (Call.isIndirectCall() || (Callee && isPrivateCopy(*Callee) && reaches(*Callee, Strays)))
    return refuseAt(Call,
                    "the host can't tell which memory this call reaches, as it is indirect or "
                    "recursive, or has a rule",
                    "call the function by name, and pass it each array that it uses");
  if (Call.doesNotAccessMemory() || calledSymbol(Call) == "vprintf")
    return Error::success();
  for (Value *Argument : Call.args())
    for (bool Writes : {false, true})
      if (Argument->getType()->isPointerTy() && (!Writes || !Call.onlyReadsMemory()))
        if (Error E = add(Call, Argument, nullptr, Writes))
          return E;
  return Error::success();
}

Error AccessFinder::visit(Instruction &I) {
  auto BytesOf = [&](Type *Ty) {
    return ConstantInt::get(Type::getInt64Ty(I.getContext()),
                            I.getDataLayout().getTypeStoreSize(Ty));
  };
  if (auto *Load = dyn_cast<LoadInst>(&I))
    return add(I, Load->getPointerOperand(), BytesOf(I.getType()), /*Writes=*/false);
  if (auto *Bulk = dyn_cast<MemIntrinsic>(&I)) {
    auto *Copy = dyn_cast<MemTransferInst>(Bulk);
    CopiesIntoLocals |= Copy && any_of(objectsOf(Copy->getRawDest()), isKernelsOwn) &&
                        !all_of(objectsOf(Copy->getRawSource()), isKernelsOwn);
    return joinErrors(Copy ? add(I, Copy->getRawSource(), Copy->getLength(), false)
                           : Error::success(),
                      add(I, Bulk->getRawDest(), Bulk->getLength(), /*Writes=*/true));
  }
  if (!isa<StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(I))
    return isa<CallBase>(I) ? visitCall(cast<CallBase>(I)) : Error::success();
  Value *Address = I.getOperand(isa<StoreInst>(I)), *Stored = I.getOperand(!isa<StoreInst>(I));
  if (Stored->getType()->isPointerTy()) {
    if (!all_of(objectsOf(Address), isKernelsOwn))
      return refuseAt(I, "a kernel that the host differentiates stores a pointer",
                      "store an index, or fill the table on the host and copy it");
    for (const Value *Object : objectsOf(Stored))
      if (Operand *Target = operandOf(Object))
        Stashed.insert(Target);
  }
  bool Reads = !isa<StoreInst>(I) && !(isAtomicSum(I) && I.use_empty());
  return joinErrors(Reads ? add(I, Address, BytesOf(Stored->getType()), false) : Error::success(),
                    add(I, Address, BytesOf(Stored->getType()), /*Writes=*/true));
}

Error AccessFinder::run() {
  for (Instruction &I : instructions(*S.F))
    if (Error E = visit(I))
      return E;
  if (CopiesIntoLocals && !Indirect.empty())
    return refuseAt(*Indirect.front().At,
                    "the host can't tell which memory this access is to, as its pointer may have "
                    "been copied from a table",
                    PassPointers);
  for (Operand *Each : Stashed)
    Each->Accesses.append(Indirect);
  return Error::success();
}

/// Whether the same addresses are likely to come up in many blocks.
static bool isCommon(const Operand::Access &A) {
  auto IsOfBlock = [](const Value *V) {
    return nvptx::coordinateOf(*V) >= nvptx::Coordinate::BlockX;
  };
  return A.Address && !nvptx::isComputedFrom(A.Address, IsOfBlock,
                                             {Instruction::Load, Instruction::SRem,
                                              Instruction::URem, Instruction::And});
}

static bool onlyCopies(const Operand::Access &A) {
  if (A.Writes || !isa<LoadInst>(A.At))
    return A.Writes || isa<MemTransferInst>(A.At);
  Worklist<const Value *> Moved(A.At);
  for (const Value *V : Moved)
    for (const User *U : V->users())
      if (isa<PHINode, SelectInst, ExtractElementInst, InsertElementInst, BitCastInst>(U))
        Moved.insert(U);
      else if (!isa<StoreInst>(U))
        return false;
  return true;
}

Config configFor(const Subject &S, ModuleContext &Context, Mode M) {
  Config Q = {&Context, M, SmallVector<Config::Parameter, 4>(S.F->arg_size()), false};
  Q.NeedsResult = false;
  Q.Threads = Concurrency::Threads;
  for (const Operand &Each : S.Operands) {
    Config::Parameter &P = Q.Parameters[Each.Parameter->getArgNo()];
    P.Active = Each.isActive();
    if (Each.Declared)
      P.Types.push_back({0, S.F->getDataLayout().getTypeAllocSize(Each.Declared), Each.Declared});
  }
  return Q;
}

static void findUses(Subject &S, ModuleContext &Context) {
  for (Operand &Each : S.Operands) {
    for (const Operand::Access &A : Each.Accesses)
      Each.Uses |= A.Writes ? KinaseWrites : KinaseReads;
    if (Each.Uses == KinaseReads && all_of(Each.Accesses, isCommon))
      Each.Uses |= KinaseCommon;
    if (Type *Ty = Each.Parameter->getType(); Ty->isFloatingPointTy())
      Each.Uses = KinaseReads | KinaseScalar | KinaseCommon;
  }
  Primal P(Context.normalFormOf(*S.F), configFor(S, Context, Mode::Forward));
  const TypeAnalysis &Types = P.activity().types();
  const Instance &Root = Types.tree().root();
  for (Operand &Each : S.Operands) {
    Address A = Types.of(Root, Root.Code.Parameters[Each.Parameter->getArgNo()]).Target;
    Each.Elements = elementOf(Each.Declared ? Each.Declared : Each.Parameter->getType());
    for (const Cell &C : A ? Types.graph().cellsOf(A, AnyFloat) : SmallVector<Cell, 4>())
      Each.Elements |= elementOf(typeOf(C.F, S.F->getContext()));
    if (A && !Each.Elements && !Types.graph().cellsOf(A, only(IntegerFacet)).empty())
      Each.Uses |= KinaseOnlyIntegers | (all_of(Each.Accesses, onlyCopies) ? KinaseCopies : 0);
    if (Context.Registered.InactiveGlobals.contains(Each.Variable))
      Each.Uses |= KinaseOnlyIntegers;
    if (!Each.isActive() || !has_single_bit<unsigned>(Each.Elements))
      Each.Uses &= ~KinaseCommon;
  }
}

Expected<Subject> createSubject(Function &Kernel, const Family &Members, ModuleContext &Context) {
  Subject S = promoteOperands(Context.Normal->flatten(takingScalars(Kernel)));
  if (S.Operands.size() > KinaseMostOperands)
    return refuse("the kernel " + inQuotes(Kernel) + " has more than " + Twine(KinaseMostOperands) +
                      " arrays and floats among its parameters",
                  "pass the floats in one array");
  if (Error E = AccessFinder(S).run())
    return E;
  SmallVector<Scalar> Scalars = scalarsOf(Kernel);
  for (Operand &Each : S.Operands) {
    unsigned Number = Each.Parameter->getArgNo();
    if (Number < S.Scalars)
      Each.Declared = Members.pointeeOf(Scalars[Number].Parameter, Kernel.getContext());
  }
  findUses(S, Context);
  return S;
}

} // namespace kinase::cuda
