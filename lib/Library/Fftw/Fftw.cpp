// A plan is opaque, and `fftw_execute` names no arrays. So:
//  1. Each planner that the module calls is wrapped, and notes the plan's *shape* and arrays in a
//     table (Plans.h). The plan itself stays the library's own.
//  2. In a normal form, an execution becomes a call to a linear map (Library/LinearMap.h) that
//     takes the shape and both arrays. A shape outlives its plans, and is all that a derivative
//     needs.
//  3. The arrays of `fftw_execute` have to be pointers that the analyses know. They are the
//     planner's arguments if that is in sight, and are else picked at run time (Arrays.h).
//  4. A plan whose shape or arrays are not found stops the program. But if no active data is in its
//     reach (Reach.h), it runs as an inactive call.
#include "Library/Fftw/Fftw.h"

#include "Analysis/Outside.h"
#include "Library/Fftw/Arrays.h"
#include "Library/Fftw/Reach.h"
#include "Library/LinearMap.h"
#include "Library/MapStep.h"
#include "NormalForm/ControlFlow.h"
#include "NormalForm/PrivateCopy.h"
#include "Rules/LibraryFunctions.h"
#include "Rules/OpenMPRoutines.h"
#include "Rules/ThreadRoutines.h"
#include "Support/Bitcode.h"
#include "Support/Calls.h"
#include "Support/Compat.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"
#include "Support/Marks.h"
#include "Support/NameTable.h"

using namespace llvm;

namespace kinase {

namespace {
struct Routine {
  /// Those that plan or destroy are wrapped.
  enum Kind : uint8_t { Plans, Destroys, Executes, KeepsBooks } K;
  /// The positions of a planner's arrays.
  unsigned In = 0, Out = 0;
};

struct Precision {
  StringLiteral Prefix, Bitcode;

  /// The name of a function of Runtime.c.
  std::string support(StringRef Name) const { return ("kinase_" + Prefix + Name).str(); }
  Function *find(const Module &M, StringRef Name) const {
    Function *F = M.getFunction((Prefix + Name).str());
    return F && F->isDeclaration() ? F : nullptr;
  }
  /// Null unless the function is a declaration of one of the library's routines.
  const Routine *routineOf(const Function *F) const;
  Type *real(const Module &M) const;
};
} // namespace

static constexpr Precision Precisions[] = {
    {"fftw_", "fftwDouble"}, {"fftwf_", "fftwSingle"}, {"fftwl_", "fftwLong"}};

static constexpr StringLiteral Transforms = "dft dft_r2c dft_c2r r2r";

static constexpr Family<Routine> Routines[] = {
    {{Routine::Plans, 1, 2}, Transforms, "plan_", "_1d"},
    {{Routine::Plans, 2, 3}, Transforms, "plan_", "_2d"},
    {{Routine::Plans, 3, 4}, Transforms, "plan_", "_3d"},
    {{Routine::Plans, 2, 3}, Transforms, "plan_"},
    {{Routine::Plans, 3, 7}, Transforms, "plan_many_"},
    {{Routine::Plans, 4, 5}, Transforms, "plan_guru_"},
    {{Routine::Plans, 4, 5}, Transforms, "plan_guru64_"},
    {{Routine::Destroys}, "destroy_plan cleanup cleanup_threads"},
    {{Routine::Executes}, "execute"},
    {{Routine::Executes}, Transforms, "execute_"},
    {{Routine::KeepsBooks},
     "alignment_of set_timelimit init_threads plan_with_nthreads planner_nthreads "
     "make_planner_thread_safe forget_wisdom import_system_wisdom import_wisdom_from_filename "
     "import_wisdom_from_file import_wisdom_from_string export_wisdom_to_filename "
     "export_wisdom_to_file export_wisdom_to_string print_plan fprint_plan sprint_plan flops cost "
     "estimate_cost"}};

static constexpr StringLiteral CureIfConstant =
    "; if the transform has no active data, make the call through __enzyme_call_inactive";

const Routine *Precision::routineOf(const Function *F) const {
  static const NameTable<Routine> ByName(Routines);
  StringRef Name = F && F->isDeclaration() ? F->getName() : "";
  return Name.consume_front(Prefix) ? ByName.find(Name) : nullptr;
}

Type *Precision::real(const Module &M) const {
  if (Prefix != "fftwl_")
    return Prefix == "fftw_" ? Type::getDoubleTy(M.getContext()) : Type::getFloatTy(M.getContext());
  return tripleOf(M).isX86() ? Type::getX86_FP80Ty(M.getContext())
                             : Type::getFP128Ty(M.getContext());
}

/// Sends the calls of `fftw_alloc_real` and the like to `fftw_malloc`.
static void allocateByBytes(Module &M, const Precision &P, StringRef Name, uint64_t Reals) {
  Function *Counted = P.find(M, Name);
  if (!Counted || Counted->arg_size() != 1 || findLibraryFunction(*Counted))
    return;
  FunctionCallee Malloc =
      M.getOrInsertFunction((P.Prefix + "malloc").str(), Counted->getFunctionType());
  Function *Body = createFunctionLike(*Counted, Counted->getFunctionType(), ".by_bytes");
  IRBuilder<> B(BasicBlock::Create(M.getContext(), "", Body));
  uint64_t Bytes = Reals * M.getDataLayout().getTypeAllocSize(P.real(M));
  B.CreateRet(B.CreateCall(Malloc, B.CreateMul(Body->getArg(0), B.getInt64(Bytes))));
  Counted->replaceAllUsesWith(Body);
}

static void describeAllocators(Module &M, const Precision &P) {
  allocateByBytes(M, P, "alloc_real", 1);
  allocateByBytes(M, P, "alloc_complex", 2);
  if (Function *F = P.find(M, "malloc"); F && F->arg_size() == 1 && !findLibraryFunction(*F))
    markAllocator(*F, 0);
  if (Function *F = P.find(M, "free"); F && F->arg_size() == 1)
    markDeallocator(*F);
}

void addFftwRules(Module &M, Registry &Registered) {
  for (const Precision &P : Precisions) {
    for (Function &F : M) {
      const Routine *R = P.routineOf(&F);
      if (R && R->K == Routine::Executes)
        F.setDoesNotThrow();
      else if (R && !Registered.hasAnyRule(F.getName()))
        marks::Inactive.set(F);
      // A function without a body may execute the plan.
      if (R && R->K == Routine::Plans)
        marks::HandsOut.set(F);
    }
    describeAllocators(M, P);
    addLinearMap(Registered, P.support("map"),
                 {P.real(M), /*DestroysInput=*/true, /*Bytes=*/P.support("bytes")});
  }
}

/// The precision of the plans that the function executes, or null.
static const Precision *executedBy(const Function *F) {
  for (const Precision &P : Precisions)
    if (const Routine *R = P.routineOf(F); R && R->K == Routine::Executes)
      return &P;
  return nullptr;
}

static bool isExecution(const CallBase &Call, const Registry &Registered) {
  StringRef Symbol = calledSymbol(Call);
  return executedBy(Call.getCalledFunction()) && !marks::Inactive.isOn(Call) &&
         Call.arg_size() == (Symbol.ends_with("execute") ? 1 : 3) && !Registered.hasAnyRule(Symbol);
}

/// The copy that a call is differentiated through, or null.
static Function *tracedCallee(const Instruction &I, const Registry &Registered) {
  Function *Callee = calledFunction(I);
  return Callee && isPrivateCopy(*Callee) && !Registered.hasAnyRule(originalSymbol(*Callee))
             ? Callee
             : nullptr;
}

static SmallVector<CallBase *> executionsBelow(Function &Root, const Registry &Registered) {
  SmallVector<CallBase *> Executions;
  for (Function *F :
       calleesFrom(Root, [&](CallBase &Call) { return tracedCallee(Call, Registered); }))
    append_range(Executions,
                 callsIn(*F, [&](CallBase &Call) { return isExecution(Call, Registered); }));
  return Executions;
}

/// A copy in which each `fftw_execute` sees the pointers that its callers have, or with `All`,
/// that has each execution to itself.
static Function &withExecutionsInlined(Function &Root, const Registry &Registered, bool All) {
  constexpr unsigned MostInlined = 64;
  ValueToValueMapTy Map;
  Function &Copy = duplicate(Root, Map);
  SmallVector<CallBase *> Waiting =
      callsIn(Copy, [&](CallBase &Call) { return tracedCallee(Call, Registered); });
  for (unsigned Next = 0, Inlined = 0; Next < Waiting.size() && Inlined < MostInlined; Next++) {
    CallBase &Call = *Waiting[Next];
    Function *Callee = tracedCallee(Call, Registered);
    if (!Callee || isFork(Call) || isSpawn(Call) || marks::OutOfLine.isOn(*Callee) ||
        none_of(executionsBelow(*Callee, Registered),
                [&](CallBase *Each) { return All || Each->arg_size() == 1; }))
      continue;
    Inlined += inlineCall(Call, &Waiting);
  }
  return Copy;
}

/// The arrays of the call to a planner that made this plan, if that is in sight.
static Values plannedArrays(Value *Plan, const Precision &P) {
  while (isa<PHINode>(Plan) && cast<PHINode>(Plan)->getNumIncomingValues() == 1)
    Plan = cast<PHINode>(Plan)->getIncomingValue(0);
  const Routine *R = P.routineOf(calledFunction(*Plan));
  if (auto *Call = dyn_cast<CallBase>(Plan);
      R && R->K == Routine::Plans && R->Out < Call->arg_size())
    return {Call->getArgOperand(R->In), Call->getArgOperand(R->Out)};
  return {};
}

static Value *askRuntime(IRBuilderBase &B, StringRef Symbol, Type *Result,
                         ArrayRef<Value *> Arguments) {
  CallInst *Call = callRoutine(B, Symbol, Result, Arguments);
  marks::Inactive.set(*Call->getCalledFunction());
  Call->getCalledFunction()->setOnlyAccessesInaccessibleMemory();
  return Call;
}

static Constant *messageAt(IRBuilderBase &B, const CallBase &Call, StringRef Cause,
                           const Twine &Cure) {
  return B.CreateGlobalString(
      runTimeMessage({&Call, inQuotes(*Call.getCalledFunction()) + Cause.str(), Cure.str()}));
}

/// The plan's arrays: those given to the call or to the planner, or else any that may be them.
static std::array<fftw::ArraysInReach::Choice, 2> findArrays(IRBuilderBase &B, CallBase &Call,
                                                             const Precision &P) {
  Value *Plan = Call.getArgOperand(0);
  Values Given = Call.arg_size() > 1 ? Values(drop_begin(Call.args())) : plannedArrays(Plan, P);
  if (!Given.empty())
    return {{{{Given[0]}, B.getInt32(0)}, {{Given[1]}, B.getInt32(0)}}};
  fftw::ArraysInReach Known(B, Call, P.real(*Call.getModule()));
  auto Find = [&](bool IsOutput) {
    return Known.find(
        askRuntime(B, P.support("array"), B.getPtrTy(), {Plan, B.getInt64(IsOutput)}));
  };
  return {Find(false), Find(true)};
}

static void executeUnseen(IRBuilderBase &B, CallBase &Call, const Precision &P, bool IsConstant) {
  if (IsConstant)
    return marks::Inactive.set(*B.CreateCall(Call.getCalledFunction(), Values(Call.args())));
  callRoutine(B, "kinase_fail_if", B.getVoidTy(),
              {B.getInt32(1),
               messageAt(B, Call,
                         " works on an array that the code around it has no pointer to, so its "
                         "shadow is unknown",
                         "pass the arrays along with the plan, to " + P.Prefix +
                             "execute_dft or its kin for real data" + CureIfConstant)});
}

/// Branches to a transform for each pair of pointers that may be the plan's arrays.
static void exposeTransform(CallBase &Call, const Precision &P, bool IsConstantIfUnseen) {
  IRBuilder<> B(&Call);
  Value *Plan = Call.getArgOperand(0);
  Value *IfUnknown =
      IsConstantIfUnseen
          ? Constant::getNullValue(B.getPtrTy())
          : messageAt(B, Call, " is given a plan that Kinase has not seen made",
                      "make the plan in this source file, for arrays that are not split" +
                          CureIfConstant);
  Value *Shape = askRuntime(B, P.support("shape"), B.getPtrTy(), {Plan, IfUnknown});
  auto [In, Out] = findArrays(B, Call, P);
  size_t Base = In.Pointers.size() + 1;
  Value *Pair = B.CreateAdd(B.CreateMul(In.Index, B.getInt32(Base)), Out.Index);
  if (IsConstantIfUnseen)
    Pair = B.CreateSelect(B.CreateIsNull(Shape), B.getInt32(Base * Base), Pair);
  auto Transform = [&](Value *From, Value *To) {
    callRoutine(B, P.support("map"), B.getVoidTy(),
                {Shape, B.getInt64(MapOriginal), From, To, Plan});
  };
  if (isa<Constant>(Pair) && !In.Pointers.empty())
    return Transform(In.Pointers.front(), Out.Pointers.front());
  BasicBlock *Head = Call.getParent(), *Tail = Head->splitBasicBlock(&Call);
  auto StartCase = [&] {
    auto *Case = BasicBlock::Create(B.getContext(), "", Head->getParent(), Tail);
    B.SetInsertPoint(Case, BranchInst::Create(Tail, Case)->getIterator());
    B.SetCurrentDebugLocation(Call.getDebugLoc());
    return Case;
  };
  Head->getTerminator()->eraseFromParent();
  SwitchInst *Switch = SwitchInst::Create(Pair, StartCase(), Base * Base, Head);
  executeUnseen(B, Call, P, IsConstantIfUnseen);
  for (auto [I, From] : enumerate(In.Pointers))
    for (auto [J, To] : enumerate(Out.Pointers)) {
      Switch->addCase(B.getInt32(I * Base + J), StartCase());
      Transform(From, To);
    }
}

bool executesPlans(Module &M) { return any_of(make_pointer_range(M), executedBy); }

Function *exposeTransforms(Function &Root, const Config &Q, const Registry &Registered,
                           Normalizer &Normal, FunctionAnalysisManager &Analyses) {
  if (!executesPlans(*Root.getParent()) || executionsBelow(Root, Registered).empty())
    return nullptr;
  bool Hidden = !Q.Nested && Q.OwnsMemory && isHiddenFromPlans(Root, Q, Registered);
  Function &Flat = Normal.normalize(withExecutionsInlined(Root, Registered, Hidden));
  SmallSetVector<Function *, 4> Changed;
  for (CallBase *Call : executionsBelow(Flat, Registered)) {
    Changed.insert(Call->getFunction());
    // Other requests share the callees.
    exposeTransform(*Call, *executedBy(Call->getCalledFunction()),
                    Hidden && Call->getFunction() == &Flat);
    dropUnwindEdge(*Call)->eraseFromParent();
  }
  for (Function *F : Changed) {
    Analyses.invalidate(*F, PreservedAnalyses::none());
    normalizeControlFlow(*F, Analyses);
    closeLoops(*F, Analyses);
  }
  return &Flat;
}

void linkFftwRuntime(Module &M) {
  for (const Precision &P : Precisions) {
    if (Function *Map = M.getFunction(P.support("map")); !Map || !Map->isDeclaration())
      continue;
    SmallVector<std::pair<Function *, Function *>> Wrappers;
    for (Function *F : to_vector(make_pointer_range(M)))
      if (const Routine *R = P.routineOf(F); R && R->K <= Routine::Destroys) {
        Wrappers.emplace_back(F, Function::Create(F->getFunctionType(), F->getLinkage(),
                                                  "kinase_" + F->getName(), M));
        F->replaceAllUsesWith(Wrappers.back().second);
      }
    for (Function &F : M)
      if (F.getName().starts_with(P.support("")))
        F.setMemoryEffects(MemoryEffects::unknown());
    linkBitcode(M, P.Bitcode);
    for (auto [F, Wrapper] : Wrappers)
      if (Wrapper->isDeclaration()) // The program declares it with another type.
        Wrapper->replaceAllUsesWith(F);
  }
}

} // namespace kinase
