// Each derivative only fills in a `KinaseCall`. Runtime.c makes the call, and all that goes with
// it.
#include "Library/Cuda/Cuda.h"

#include "Library/Cuda/Launchers.h"
#include "Library/RuleBody.h"
#include "Support/Bitcode.h"
#include "Support/Calls.h"
#include "Support/Compat.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"
#include "Target/Target.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace kinase::cuda {

namespace {
struct Routine {
  /// A `?` stands for cuBLAS's `S` and `D`.
  StringLiteral Symbol, Handler;
  /// For each parameter: an integer, a pointer that is only read, or one that may be written.
  StringLiteral Signature;
};
} // namespace

static constexpr Routine Routines[] = {
    {"kinase_cuda_new_block", "allocate", "nnr"},
    {"cudaFree", "free", "w"},
    {"cudaFreeHost", "free", "w"},
    {"cudaFreeAsync", "free", "wr"},
    {"cudaStreamDestroy", "destroy_stream", "r"},
    {"cudaMemcpy", "copy", "wrnn"},
    {"cudaMemcpyAsync", "copy", "wrnnr"},
    {"cudaMemset", "fill", "wnn"},
    {"cudaMemsetAsync", "fill", "wnnr"},
    {"cublasDestroy_v2", "destroy_handle", "r"},
    {"cublas?gemm_v2", "gemm", "rnnnnnrrnrnrwn"},
    {"cublas?gemmBatched", "gemm", "rnnnnnrrnrnrwnn"},
    {"cublas?gemmStridedBatched", "gemm", "rnnnnnrrnnrnnrwnnn"},
    {"cublas?gemv_v2", "gemv", "rnnnrrnrnrwn"},
    {"cublas?axpy_v2", "axpy", "rnrrnwn"},
    {"cublas?scal_v2", "scal", "rnrwn"},
    {"cublas?dot_v2", "dot", "rnrnrnw"},
    {"cublas?nrm2_v2", "nrm2", "rnrnw"},
};

static Constant *createTable(Module &M, ArrayRef<Constant *> Words) {
  Constant *Contents = ConstantStruct::getAnon(M.getContext(), Words);
  return new GlobalVariable(M, Contents->getType(), /*isConstant=*/true,
                            GlobalValue::PrivateLinkage, Contents, "kinase.cuda");
}

/// On the host each of the device's variables has a stand-in with no contents.
static Constant *createVariables(IRBuilderBase &B, Module &M) {
  SmallVector<Constant *> Words;
  for (GlobalVariable &G : M.globals())
    if (G.hasInitializer() && isa<UndefValue>(G.getInitializer()) && !G.use_empty())
      Words.append({B.getInt64(hashOfName(G)), &G});
  Words.append(2, B.getInt64(0));
  return createTable(M, Words);
}

static uint64_t traitsOf(const OperandFacts &About) {
  return (About.ReadBack ? KinaseReadBack : 0) | (About.WrittenByHost ? KinaseWrittenByHost : 0) |
         (About.Overwritten ? KinaseWrittenUnseen : 0) | (About.HandedOver ? KinaseHandedOver : 0) |
         (About.Detached ? KinaseDetached : 0);
}

namespace {
class DeviceRule final : public CallRule {
public:
  DeviceRule(std::string Name, const Routine &R, const Family &Members)
      : Name(std::move(Name)), Handler(R.Handler), Signature(R.Signature), Members(Members) {}
  DeviceRule(Function &Stub, const Launcher &L, const Family &Members)
      : Name(StringRef(readableName(Stub)).rsplit("__device_stub__").second), Handler("launch"),
        Signature("nnnnnnnr"), Members(Members), Stub(&Stub), Scalars(L.Scalars) {}

  std::optional<DeviceEffects> deviceEffects() const override {
    DeviceEffects Stated = {0, Handler == "copy"};
    for (auto [Index, Letter] : enumerate(Signature))
      Stated.OnlyRead |= uint64_t{Letter == 'r'} << Index;
    return Stated;
  }

  Error verifyCall(const CallBase &Call) const override;
  void define(const Emission &E) const override;

private:
  Constant *createSite(const Emission &E, IRBuilderBase &B) const;

  std::string Name;
  StringRef Handler, Signature;
  Family Members;
  Function *Stub = nullptr;
  SmallVector<Scalar> Scalars;
};

/// For a call that puts work on the device which Kinase can't see.
class Refusal final : public CallRule {
public:
  Refusal(StringRef Cause, StringRef Cure) : Cause(Cause), Cure(Cure) {}
  std::optional<DeviceEffects> deviceEffects() const override { return DeviceEffects(); }
  Error verify() const override { return refuse(Cause, Cure); }
  void define(const Emission &E) const override {
    for (Function *F : {E.Functions.First, E.Functions.Second})
      if (F)
        IRBuilder<>(BasicBlock::Create(F->getContext(), "", F)).CreateUnreachable();
  }

private:
  StringRef Cause, Cure;
};
} // namespace

Error DeviceRule::verifyCall(const CallBase &Call) const {
  auto Fits = [](auto Pair) {
    auto [Letter, Argument] = Pair;
    return Letter == 'n' ? Argument->getType()->isIntegerTy() : Argument->getType()->isPointerTy();
  };
  if (Stub ||
      (Call.arg_size() == Signature.size() && all_of(zip(Signature, Call.operand_values()), Fits)))
    return Error::success();
  return refuse("'" + Name + "' is declared with other parameters than CUDA's routine has",
                "include CUDA's header for it");
}

Constant *DeviceRule::createSite(const Emission &E, IRBuilderBase &B) const {
  Module &M = *E.Functions.First->getParent();
  const DataLayout &DL = M.getDataLayout();
  SmallVector<Constant *> Parts;
  auto AddPart = [&](uint64_t Offset, uint64_t Bytes, uint64_t Stride, uint64_t Kind) {
    Parts.append({B.getInt64(Offset), B.getInt64(Bytes), B.getInt64(Stride), B.getInt64(Kind)});
  };
  for (const Scalar &Each : Scalars)
    AddPart(Each.Offset, DL.getTypeStoreSize(Each.Ty), 0, Each.Parameter);
  for (const Run &R : E.Key.Facts->Copied)
    if (R.K == Run::Pointer || elementOf(R.FloatTy))
      AddPart(R.Offset, R.Size, R.Stride, R.FloatTy ? elementOf(R.FloatTy) : 0);
  AddPart(0, 0, 0, 0);
  auto OrNull = [&](Constant *C) { return C ? C : Constant::getNullValue(B.getPtrTy()); };
  SmallVector<Constant *> Words = {E.Machine.text(B, placeInUsersCode(*E.Key.Facts->Call)),
                                   E.Machine.text(B, Name), B.getInt64(E.Key.M == Mode::Forward),
                                   B.getInt64(E.Key.Facts->Call->arg_size()), OrNull(Stub)};
  append_range(Words, map_range(Members, OrNull));
  Words.append({createTable(M, Parts), OrNull(Stub ? createVariables(B, M) : nullptr)});
  return createTable(M, Words);
}

/// The member of an argument, or with no number that of the result.
static Value *memberOf(IRBuilderBase &B, Value *Call, std::optional<size_t> Number, size_t Member) {
  size_t Start =
      Number ? sizeof(KinaseCall) + *Number * sizeof(KinaseArgument) : offsetof(KinaseCall, Result);
  return B.CreatePtrAdd(Call, B.getInt64(Start + Member));
}

static void emitAdjoint(const Emission &E, uint64_t Bytes) {
  RuleBody Body = RuleBody::second(E);
  IRBuilderBase &B = Body.B;
  Value *Call = Body.frame(Bytes);
  callRoutine(B, "kinase_cuda_reverse", B.getVoidTy(), Call);
  Values Gradients(Body.Facts.Parameters.size());
  for (auto [Index, Carried] : enumerate(Body.Facts.Parameters))
    if (Type *Ty = Carried.FloatTy; Ty && Ty == Body.Facts.F->getArg(Index)->getType()) {
      Value *Change = memberOf(B, Call, Index, offsetof(KinaseArgument, Change));
      Gradients[Index] =
          B.CreateFPCast(B.CreateLoad(Ty->isDoubleTy() ? Ty : B.getFloatTy(), Change), Ty);
    }
  Body.finish(nullptr, Gradients);
}

void DeviceRule::define(const Emission &E) const {
  RuleBody Body = RuleBody::first(E);
  IRBuilderBase &B = Body.B;
  const FunctionFacts &Facts = Body.Facts;
  uint64_t Bytes = sizeof(KinaseCall) + Body.Arguments.size() * sizeof(KinaseArgument);
  Value *Call = Body.frame(Bytes);
  B.CreateMemSet(Call, B.getInt8(0), Bytes, Align(alignof(KinaseCall)));
  B.CreateStore(createSite(E, B), Call);
  for (auto [Index, Given] : enumerate(Body.Arguments)) {
    auto Store = [&, Index = Index](Value *V, size_t Member) {
      B.CreateStore(V, memberOf(B, Call, Index, Member));
    };
    bool IsActive = Facts.Parameters[Index].FloatTy == Given->getType();
    Store(Given, offsetof(KinaseArgument, Value));
    Store(B.getInt64(traitsOf(Facts.Operands[Index]) | (IsActive ? KinaseActive : 0)),
          offsetof(KinaseArgument, Traits));
    if (IsActive && E.Key.M == Mode::Forward)
      Store(Body.Given.Floats[Index], offsetof(KinaseArgument, Change));
    if (Given->getType()->isPointerTy() && Facts.Operands[Index].Varied)
      Store(Body.shadow(Index), offsetof(KinaseArgument, Shadow));
  }
  auto OfResult = [&](size_t Member) { return memberOf(B, Call, std::nullopt, Member); };
  B.CreateStore(B.getInt64(traitsOf(Facts.Operands.back())),
                OfResult(offsetof(KinaseArgument, Traits)));
  callRoutine(B, ("kinase_cuda_" + Handler).str(), B.getVoidTy(), Call);
  Type *Ty = Facts.F->getReturnType();
  Body.finish(Bundle{nullptr,
                     nullptr,
                     {B.CreateLoad(Ty, OfResult(offsetof(KinaseArgument, Value)))},
                     {B.CreateLoad(Ty, OfResult(offsetof(KinaseArgument, Shadow)))},
                     {Constant::getNullValue(Ty)}});
  if (E.Key.M == Mode::Reverse)
    emitAdjoint(E, Bytes);
}

template <class Rule, class... Arguments>
static void add(Module &M, Registry &Registered, StringRef Symbol, Arguments &&...Given) {
  if (const Function *F = M.getFunction(Symbol); !F || F->isDeclaration())
    for (Mode Each : {Mode::Forward, Mode::Reverse})
      Registered.Rules.try_emplace({Symbol.str(), Each}, std::make_unique<Rule>(Given...));
}

void addRules(Module &M, Registry &Registered) {
  if (isGpu(tripleOf(M)) || none_of(M, [](const Function &F) {
        return F.getName().starts_with("cuda") || F.getName().starts_with("cublas");
      }))
    return;
  MapVector<Function *, Family> Families = findFamilies(M);
  for (const Routine &R : Routines)
    for (char Precision : {'S', 'D'}) {
      std::string Symbol = R.Symbol.str();
      std::replace(Symbol.begin(), Symbol.end(), '?', Precision);
      add<DeviceRule>(M, Registered, Symbol, R.Handler == "allocate" ? "cudaMalloc" : Symbol, R,
                      Families.lookup(nullptr));
    }
  for (auto &[Stub, Members] : Families)
    if (std::optional<Launcher> L = Stub ? createLauncher(*Stub) : std::nullopt)
      add<DeviceRule>(M, Registered, L->Ruled->getName(), *Stub, *L, Members);
  add<Refusal>(
      M, Registered, "cudaLaunchKernel",
      "the derivatives of this kernel were not compiled, or it is chosen at run time",
      "launch it by its name; if the request is in another source file, or reaches the "
      "launch through a pointer, give the kernel __attribute__((annotate(\"enzyme_launched\")))");
  add<Refusal>(M, Registered, "cudaDeviceReset", "this would free the shadows and the tape",
               "reset the device after the request");
  for (StringRef Symbol :
       {"cudaGraphLaunch", "cudaStreamBeginCapture", "cudaLaunchCooperativeKernel",
        "cudaLaunchKernelExC", "cudaLaunchKernel_ptsz", "cuLaunchKernel"})
    add<Refusal>(
        M, Registered, Symbol, "this way of launching kernels has no derivative",
        "launch them with <<<>>> or cudaLaunchKernel, and without -fgpu-default-stream=per-thread");
}

void beginRequest(IRBuilderBase &B, const Target &Machine, Value *Arena) {
  FunctionCallee End = B.GetInsertBlock()->getModule()->getOrInsertFunction(
      "kinase_cuda_end", B.getVoidTy(), B.getPtrTy());
  Machine.releaseOnClose(B, Arena, End.getCallee(),
                         callRoutine(B, "kinase_cuda_begin", B.getPtrTy()));
}

static bool isOfRuntime(StringRef Symbol) { return Symbol.starts_with("kinase_cuda_"); }

bool needsDerivative(const Function &Normal) {
  return reaches(Normal, [](const Instruction &I) { return isOfRuntime(calledSymbol(I)); });
}

void linkRuntime(Module &M) {
  eraseLaunchers(M);
  if (any_of(M, [](const Function &F) { return isOfRuntime(F.getName()) && !F.use_empty(); }))
    linkBitcode(M, "cudaRuntime");
}

} // namespace kinase::cuda
