#include "Kernels/Kernels.h"

#include "Core/Intrinsics.h"
#include "Differentiate/Differentiate.h"
#include "Kernels/Survey.h"
#include "Kernels/Variants.h"
#include "Support/Calls.h"
#include "Support/EnzymeFlags.h"
#include "Support/Functions.h"
#include "Support/Marks.h"
#include "Target/Nvptx/Parts.h"

using namespace llvm;

namespace kinase::cuda {

/// Replaces an empty kernel by one with parameters and no body.
static void giveParameters(Function *&Kernel, ArrayRef<Type *> Types) {
  Function *New = Function::Create(FunctionType::get(Kernel->getReturnType(), Types, false),
                                   Kernel->getLinkage(), "", Kernel->getParent());
  New->copyAttributesFrom(Kernel);
  New->takeName(Kernel);
  Kernel->replaceAllUsesWith(New);
  std::exchange(Kernel, New)->eraseFromParent();
}

namespace {
/// The words of a `KinaseBinding`.
struct Binding {
  Value *Pointer, *Shadow, *Start, *Bytes, *Place;
};

/// Defines the tangent kernel or one of the gradient kernels.
class MemberEmitter {
public:
  MemberEmitter(Subject &S, KinaseKernel Kind, ModuleContext &Context)
      : S(S), Kind(Kind), Context(Context), B(Context.M.getContext()) {}
  Error define(Function *&Kernel, const Function &Primal);

private:
  bool isWidened(const Operand &Each) const {
    return Kind == KinaseFastGradient && (Each.Uses & KinaseWidened);
  }
  Type *sumTypeOf(const Operand &Each) {
    return Each.Elements == KinaseDouble ? B.getDoubleTy() : B.getFloatTy();
  }
  bool hasCopyInBlock(const Operand &Each) const;
  void declare(Function *&Kernel, const Function &Primal);
  Bundle bind(Function &Kernel, Config &Q);
  void addCopiesOfBlock();
  void dropOutputs(Function &Derivative, const Signature &Own);

  Subject &S;
  KinaseKernel Kind;
  ModuleContext &Context;
  IRBuilder<> B;
  SmallVector<Binding> Bindings;
  /// Where the sums of each operand go first.
  Values Sums;
};
} // namespace

bool MemberEmitter::hasCopyInBlock(const Operand &Each) const {
  return Kind == KinaseFastGradient && (Each.Uses & KinaseCommon) &&
         (Each.Elements >= KinaseSingle || (Each.Uses & (KinaseScalar | KinaseWidened)));
}

void MemberEmitter::declare(Function *&Kernel, const Function &Primal) {
  constexpr unsigned Words = sizeof(KinaseBinding) / sizeof(int64_t);
  SmallVector<Type *> Types(S.F->getFunctionType()->params().take_front(S.Scalars));
  for (const Operand &Each : S.Operands) {
    Types.append(
        {B.getPtrTy(), Kind == KinaseTangentKernel ? Each.Parameter->getType() : B.getPtrTy()});
    Types.append(Words - 2, B.getInt64Ty());
  }
  Types.append({B.getPtrTy(), B.getInt64Ty()});
  giveParameters(Kernel, Types);
  for (auto *First = Kernel->arg_begin() + S.Scalars; Bindings.size() < S.Operands.size();
       First += Words)
    Bindings.push_back({First, First + 1, First + 2, First + 3, First + 4});
  for (Argument &A : Kernel->args())
    if (Kind == KinaseFastGradient && A.getType()->isPointerTy())
      A.addAttr(Attribute::NoAlias);
  marks::HostLaunched.set(*Kernel);
  // The fast gradient may need more registers than a large block has. The others always fit.
  Attribute Bound = Primal.getFnAttribute("nvvm.maxntid");
  if (Bound.isValid() || Kind != KinaseFastGradient)
    Kernel->addFnAttr("nvvm.maxntid", Bound.isValid() ? Bound.getValueAsString() : "1024");
  B.SetInsertPoint(BasicBlock::Create(B.getContext(), "", Kernel));
}

Bundle MemberEmitter::bind(Function &Kernel, Config &Q) {
  Bundle Given = {Constant::getNullValue(B.getPtrTy())};
  for (Argument &A : S.F->args()) {
    Given.Primals.push_back(A.getArgNo() < S.Scalars ? Kernel.getArg(A.getArgNo()) : nullptr);
    Given.Floats.push_back(Constant::getNullValue(A.getType()));
  }
  Given.Shadows = Given.Primals;
  for (auto [Each, Words] : zip(S.Operands, Bindings)) {
    unsigned Number = Each.Parameter->getArgNo();
    Value *Shadow = Sums.emplace_back(Words.Shadow);
    if (hasCopyInBlock(Each))
      Shadow = Sums.back() = callRoutine(
          B, "kinase_block_open_copy", B.getPtrTy(),
          {Words.Shadow, Words.Start, Words.Bytes, nvptx::createDynamicAddress(B, Words.Place)});
    if (Each.Uses & KinaseScalar) {
      Given.Floats[Number] = Kind == KinaseTangentKernel ? Shadow : Given.Floats[Number];
      continue;
    }
    Value *Pointer =
        Each.Variable ? B.CreateAddrSpaceCast(Each.Variable, B.getPtrTy()) : Words.Pointer;
    Given.Primals[Number] = Pointer;
    if (Each.Uses & KinaseClears) {
      Q.Parameters.push_back({/*Active=*/false});
      Given.Primals.push_back(Words.Shadow);
      Given.Shadows.emplace_back();
    }
    if (isWidened(Each)) {
      Q.Parameters[Number].Active = false;
      Q.Parameters.push_back({/*Active=*/true});
      Number = Given.Primals.size();
      Given.Primals.push_back(Pointer);
      Given.Shadows.emplace_back();
    }
    Given.Shadows[Number] =
        B.CreateSelect(B.CreateIsNull(Words.Shadow), createStandIn(B, Pointer), Shadow);
  }
  if (any_of(S.Operands, [&](const Operand &Each) { return hasCopyInBlock(Each); }))
    callRoutine(B, "kinase_block_wait", B.getVoidTy());
  return Given;
}

void MemberEmitter::addCopiesOfBlock() {
  bool HasWaited = false;
  for (auto [Each, Words] : zip(S.Operands, Bindings)) {
    if (!hasCopyInBlock(Each))
      continue;
    if (!std::exchange(HasWaited, true))
      callRoutine(B, "kinase_block_wait", B.getVoidTy());
    callRoutine(
        B, sumTypeOf(Each)->isFloatTy() ? "kinase_block_add_floats" : "kinase_block_add_doubles",
        B.getVoidTy(),
        {Words.Shadow, Words.Start, Words.Bytes, nvptx::createDynamicAddress(B, Words.Place)});
  }
}

void MemberEmitter::dropOutputs(Function &Derivative, const Signature &Own) {
  Values Parameters = Own.arguments(Derivative).Primals;
  for (Operand &Each : S.Operands)
    if ((Each.Uses & KinaseWrites) &&
        ((Each.Uses & KinaseReads) ||
         !dropWrites(*cast<Argument>(Parameters[Each.Parameter->getArgNo()]))))
      Each.Uses |= KinaseRewrites;
  for (Function *F : calleesFrom(
           Derivative, [](CallBase &Call) { return Call.getCalledFunction()->hasOneUse(); }))
    dropUnreadFills(*F, Context.Analyses);
}

Error MemberEmitter::define(Function *&Kernel, const Function &Primal) {
  Function &F = createVariant(S, Kind);
  Config Q = configFor(S, Context, Kind == KinaseTangentKernel ? Mode::Forward : Mode::Reverse);
  Q.StrongZero = flags::StrongZero;
  declare(Kernel, Primal);
  Bundle Given = bind(*Kernel, Q);
  CallInst *Request = B.CreateCall(&F, Given.Primals);
  B.SetInsertPoint(B.CreateRetVoid());
  Context.Machine->configure(Q, Context.normalFormOf(F), *Request, F);
  Request->eraseFromParent();
  Expected<Function *> Derivative = differentiate(F, Q);
  if (!Derivative)
    return Derivative.takeError();
  const Signature &Own = Context.signatureOf(**Derivative);
  if (Kind == KinaseFastGradient)
    dropOutputs(**Derivative, Own);
  Bundle Results = Own.results(B, B.CreateCall(*Derivative, Own.flattenArguments(Given)));
  for (auto [Each, Words, Sum] : zip(S.Operands, Bindings, Sums))
    if (Value *Gradient =
            Q.M == Mode::Reverse ? Results.Floats[Each.Parameter->getArgNo()] : nullptr)
      nvptx::addIf(B, B.CreateIsNotNull(Words.Shadow), Sum,
                   B.CreateFPExt(Gradient, sumTypeOf(Each)));
  addCopiesOfBlock();
  giveOwnScope(*Kernel, **Derivative);
  locateCalls(*Kernel);
  return Error::success();
}

static Error defineFamily(Function &Primal, Family &Members, ModuleContext &Context) {
  Expected<Subject> S = createSubject(Primal, Members, Context);
  if (!S)
    return S.takeError();
  if (Error E = chooseVariants(*S, Members[KinaseFastGradient]))
    return E;
  for (KinaseKernel Kind : {KinaseTangentKernel, KinaseGeneralGradient, KinaseFastGradient})
    if (Error E = Members[Kind] ? MemberEmitter(*S, Kind, Context).define(Members[Kind], Primal)
                                : Error::success())
      return E;
  SmallVector<Type *> Types(S->F->getFunctionType()->params().take_front(S->Scalars));
  Types.append(nvptx::CoordinateCount, Type::getInt32Ty(Primal.getContext()));
  Types.push_back(PointerType::getUnqual(Primal.getContext()));
  giveParameters(Members[KinaseSurveyKernel], Types);
  defineSurvey(*S, Members, Context.Analyses);
  return Error::success();
}

static void defineSum(Function *Kernel) {
  IRBuilder<> B(Kernel->getContext());
  giveParameters(Kernel,
                 {B.getPtrTy(), B.getPtrTy(), B.getInt64Ty(), B.getInt64Ty(), B.getInt64Ty()});
  B.SetInsertPoint(BasicBlock::Create(B.getContext(), "", Kernel));
  callRoutine(B, "kinase_block_sum", B.getVoidTy(), Values(make_pointer_range(Kernel->args())));
  B.CreateRetVoid();
}

void defineFamilies(ModuleContext &Context) {
  for (auto &[Primal, Members] : findFamilies(Context.M)) {
    if (!Primal) {
      defineSum(Members[KinaseSumKernel]);
    } else if (Error E = defineFamily(*Primal, Members, Context)) {
      // The request is on the host, so a call in the kernel stands for it.
      IRBuilder<> B(&Primal->getEntryBlock().back());
      CallInst *Request = B.CreateIntrinsic(B.getVoidTy(), Intrinsic::donothing, {});
      for (const Problem &P : problemsFrom(std::move(E), *Request))
        report(P, *Request);
    }
  }
}

} // namespace kinase::cuda
