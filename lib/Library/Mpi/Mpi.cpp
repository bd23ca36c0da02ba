// Ranks must agree on which messages have derivatives, though each knows only its own activities.
// So the datatype alone decides: a call that moves floats is collective, in the sense of `Effects`.
// Its derivative packs the arguments into an `MpiCall`, and leaves the rest to Runtime.c.
#include "Library/Mpi/Mpi.h"

#include "Library/Mpi/Call.h"
#include "Library/Mpi/Routines.h"
#include "Library/RuleBody.h"
#include "Support/Bitcode.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

using namespace mpi;

namespace bitcode {
StringRef mpich();
StringRef mpichStart();
StringRef openMpi();
StringRef openMpiStart();
} // namespace bitcode

static constexpr StringLiteral SupportPrefix = "kinase_mpi_";
static constexpr StringLiteral OrInactive = ", or move the call into a function marked with "
                                            "__enzyme_inactivefn if no derivative should pass";

static std::string supportFunction(StringRef Name, StringRef Phase) {
  return (SupportPrefix + Name + "_" + Phase).str();
}

static std::string nameOf(const CallBase &Call) { return inQuotes(*Call.getCalledFunction()); }

/// The handles, statuses and counts that MPI reads and updates.
static Effects::Operand integers(const CallBase &Call) {
  return {true, true, Type::getInt8Ty(Call.getContext())};
}

static bool mayBeInPlace(const Value *Buffer) {
  return !isa<AllocaInst, GlobalVariable>(getUnderlyingObject(Buffer));
}

static Effects::Operand bufferOf(const Routine &R, const CallBase &Call, bool IsSent) {
  bool HasOwnType = IsSent && R.argument(Call, "sendtype");
  const Value *Count = R.argument(Call, HasOwnType ? "sendcount" : "recvcount");
  const Value *Sent = R.argument(Call, "sendbuf");
  bool IsCollective = R.Reverse == "collective";
  bool HasBlocks = IsCollective && R.argument(Call, "sendcount");
  Type *Element = elementOf(R.argument(Call, HasOwnType ? "sendtype" : "recvtype"));
  return {IsSent || (IsCollective && (!Sent || mayBeInPlace(Sent))), !IsSent, Element,
          Element && Element->isFloatingPointTy() && !HasBlocks && isa<ConstantInt>(Count) &&
              cast<ConstantInt>(Count)->isOne()};
}

/// A predefined datatype of bytes, pairs or other floats, which no rank sends derivatives for.
static bool hasOpaqueDatatype(const Routine &R, const CallBase &Call) {
  return any_of(ArrayRef<StringRef>{"sendtype", "recvtype"}, [&](StringRef Name) {
    const Value *Datatype = R.argument(Call, Name);
    return Datatype && isDatatype(Datatype) && !elementOf(Datatype);
  });
}

namespace {
class MpiRule final : public CallRule {
public:
  MpiRule(const Routine &R, Mode M) : R(R), First(M == Mode::Forward ? R.Tangent : R.Forward) {}

  SmallVector<Function *, 2> functions() const override { return {}; }
  Error verify() const override { return Error::success(); }
  Error verifyCall(const CallBase &Call) const override;
  std::optional<Effects> effectsOf(const CallBase &Call) const override;
  void define(const Emission &E) const override;

private:
  Value *describe(RuleBody &Body) const;

  const Routine &R;
  StringRef First;
};

/// For a routine that has no derivative.
class RefusingRule final : public CallRule {
public:
  RefusingRule(Conduct Does, Mode M) : Does(Does), M(M) {}

  SmallVector<Function *, 2> functions() const override { return {}; }
  Error verify() const override { return Error::success(); }
  Error verifyCall(const CallBase &Call) const override;
  std::optional<Effects> effectsOf(const CallBase &Call) const override;
  void define(const Emission &) const override { llvm_unreachable("every call is refused"); }

private:
  Conduct Does;
  Mode M;
};
} // namespace

std::optional<Effects> MpiRule::effectsOf(const CallBase &Call) const {
  Effects Stated;
  bool HasBuffer = false, MayMoveFloats = false;
  for (const Parameter &P : R.parameters()) {
    Effects::Operand &Operand = Stated.Operands.emplace_back();
    if (P.K == Parameter::Output)
      Operand = integers(Call);
    if (P.K != Parameter::Sent && P.K != Parameter::Received)
      continue;
    Operand = bufferOf(R, Call, P.K == Parameter::Sent);
    HasBuffer = true;
    MayMoveFloats |= Operand.mayHoldFloats();
  }
  Stated.Exports = HasBuffer && hasOpaqueDatatype(R, Call);
  bool HasFloats = any_of(Stated.Operands, [](const Effects::Operand &Operand) {
    return Operand.Element && Operand.Element->isFloatingPointTy();
  });
  Stated.Collective = HasBuffer ? HasFloats || (MayMoveFloats && !Stated.Exports) : !First.empty();
  return Stated;
}

Error MpiRule::verifyCall(const CallBase &Call) const {
  if (!effectsOf(Call)->Collective)
    return refuse(nameOf(Call) + " moves active data with a datatype that has no derivative",
                  "send it as MPI_DOUBLE or MPI_FLOAT" + OrInactive);
  const Value *Op = R.argument(Call, "op");
  if (Op && isUnsupportedOperation(Op) && elementOf(R.argument(Call, "recvtype")))
    return refuse(nameOf(Call) + " has derivatives only for MPI_SUM, MPI_MIN and MPI_MAX",
                  "gather the terms with MPI_Allgather and combine them in a loop" + OrInactive);
  return Error::success();
}

/// Returns the `MpiCall`.
Value *MpiRule::describe(RuleBody &Body) const {
  IRBuilder<> &B = Body.B;
  const CallBase &Old = *Body.Facts.Call;
  AllocaInst *Call = createLocal(B, ArrayType::get(B.getInt64Ty(), sizeof(MpiCall) / 8));
  auto Store = [&](size_t Offset, Value *V) {
    B.CreateStore(V->getType()->isIntegerTy() ? B.CreateSExt(V, B.getInt64Ty()) : V,
                  B.CreatePtrAdd(Call, B.getInt64(Offset)));
  };
  auto Message = [&](size_t Offset, const Twine &Cause, const Twine &Cure) {
    Store(Offset, B.CreateGlobalString(runTimeMessage({&Old, Cause.str(), Cure.str()})));
  };
  B.CreateMemSet(Call, B.getInt8(0), sizeof(MpiCall), Call->getAlign());
  for (auto [Index, P] : enumerate(R.parameters())) {
    Store(P.Offset, Body.Arguments[Index]);
    if (P.K == Parameter::Sent || P.K == Parameter::Received)
      Store(P.Offset + offsetof(MpiBuffer, Shadow), Body.shadow(Index));
  }
  Store(offsetof(MpiCall, Routine), Body.Facts.F);
  if (Body.Given.Arena)
    Store(offsetof(MpiCall, Arena), Body.Given.Arena);
  if (R.argument(Old, "comm"))
    Message(
        offsetof(MpiCall, Unsupported),
        nameOf(Old) + " has no derivative for this datatype, operation or communicator",
        "use MPI_DOUBLE or MPI_FLOAT, with MPI_SUM, MPI_MIN or MPI_MAX, on an intracommunicator "
        "whose ranks no other in this request has (duplicates of MPI_COMM_WORLD may)");
  if (First == "start")
    Message(offsetof(MpiCall, Unmatched),
            "a receive that the differentiated function starts is not complete when it returns",
            "wait for each MPI_Irecv inside the function");
  return Call;
}

void MpiRule::define(const Emission &E) const {
  RuleBody Body = RuleBody::first(E);
  IRBuilder<> &B = Body.B;
  bool IsTangent = E.Key.M == Mode::Forward;
  Value *Call = describe(Body);
  Value *Code =
      Body.call(supportFunction(First, IsTangent ? "tangent" : "forward"), B.getInt32Ty(), Call);
  Value *Frame = B.CreatePtrAdd(Call, B.getInt64(offsetof(MpiCall, Frame)));
  Body.finish(Code, {}, B.CreateLoad(B.getPtrTy(), Frame));
  if (IsTangent)
    return;
  RuleBody Second = RuleBody::second(E);
  if (!R.Reverse.empty())
    Second.call(supportFunction(R.Reverse, "reverse"), B.getVoidTy(), Second.Given.Frame);
  Second.finish();
}

std::optional<Effects> RefusingRule::effectsOf(const CallBase &Call) const {
  bool NamesIntegers = false, NamesFloats = false, NamesOthers = false;
  for (const Value *Argument : make_filter_range(Call.args(), isDatatype)) {
    Type *Element = elementOf(Argument);
    (!Element ? NamesOthers : Element->isIntegerTy() ? NamesIntegers : NamesFloats) = true;
  }
  bool Moves = (Does == Conduct::Closed || Does == Conduct::Open) &&
               (NamesFloats || NamesOthers || !NamesIntegers);
  Effects Stated;
  for (const Value *Argument : Call.args())
    Stated.Operands.push_back(!Argument->getType()->isPointerTy() ? Effects::Operand()
                              : Moves                             ? Effects::Operand{true, true}
                                                                  : integers(Call));
  Stated.Exports = Moves;
  Stated.Collective = Does == Conduct::Completes
                          ? M == Mode::Reverse
                          : Does == Conduct::Open && Moves && (NamesFloats || !NamesOthers);
  return Stated;
}

Error RefusingRule::verifyCall(const CallBase &Call) const {
  if (Call.getCalledFunction()->getName().starts_with(SupportPrefix))
    return refuse("a derivative that communicates through MPI can't be differentiated again",
                  "communicate outside the outer request, and nest only the local work");
  if (Does == Conduct::Completes)
    return refuse("reverse mode can't follow the requests that " + nameOf(Call) + " completes",
                  "use MPI_Wait, MPI_Waitall, MPI_Waitany or MPI_Test of the C interface");
  return refuse(nameOf(Call) + " may move active data, and has no rule",
                "use the sends, receives and collectives of the C interface that have rules" +
                    OrInactive);
}

/// Nothing if no routine shows what a communicator is, so that no floats can be sent either.
static std::optional<bool> isOpenMpi(const Module &M) {
  for (const Function &F : M)
    if (const Routine *R = findRoutine(F.getName()); R && R->fits(*F.getFunctionType()))
      for (auto [P, Argument] : zip(R->parameters(), F.args()))
        if (P.Name == "comm")
          return Argument.getType()->isPointerTy();
  return std::nullopt;
}

void addMpiRules(Module &M, Registry &Registered) {
  bool SendsFloats = isOpenMpi(M).has_value();
  for (Mode Each : {Mode::Forward, Mode::Reverse}) {
    auto Add = [&](StringRef Symbol, std::unique_ptr<CallRule> Rule) {
      Registered.Rules.try_emplace({Symbol.str(), Each}, std::move(Rule));
    };
    for (const Function &F : M) {
      std::optional<Conduct> Does = conductOf(F.getName());
      const Routine *R = findRoutine(F.getName());
      // The program may define a routine to profile it, or to do without MPI.
      bool IsOwn = !F.isDeclaration() && !M.getFunction(("P" + F.getName()).str());
      if (!Does || IsOwn)
        continue;
      if (!R || !R->fits(*F.getFunctionType())) {
        Add(F.getName(), std::make_unique<RefusingRule>(*Does, Each));
      } else if (!SendsFloats) {
        Add(F.getName(), std::make_unique<RefusingRule>(Conduct::Harmless, Each));
      } else {
        Add(F.getName(), std::make_unique<MpiRule>(*R, Each));
        for (const std::string &Support :
             {supportFunction(R->Tangent, "tangent"), supportFunction(R->Forward, "forward")})
          Add(Support, std::make_unique<RefusingRule>(Conduct::Open, Each));
      }
    }
  }
}

/// Takes the place of MPI_Init, to make the communicator for adjoint messages: see Channels.h.
static void linkStart(Module &M, StringRef Bitcode) {
  Type *Int = Type::getInt32Ty(M.getContext()), *Pointer = PointerType::getUnqual(M.getContext());
  SmallVector<Function *, 3> Exported;
  auto Export = [&](StringRef Name, Type *Result, ArrayRef<Type *> Parameters) {
    auto *F = dyn_cast<Function>(
        M.getOrInsertFunction(Name, FunctionType::get(Result, Parameters, false)).getCallee());
    if (F && F->isDeclaration())
      Exported.push_back(F);
  };
  Export("MPI_Init", Int, {Pointer, Pointer});
  Export("MPI_Init_thread", Int, {Pointer, Pointer, Int, Pointer});
  Export("kinase_mpi_init", Type::getVoidTy(M.getContext()), {});
  linkBitcode(M, Bitcode);
  for (Function *F : Exported)
    if (!F->isDeclaration()) {
      F->setLinkage(GlobalValue::WeakAnyLinkage);
      F->setDSOLocal(false);
    }
}

void linkMpiRuntime(Module &M) {
  auto IsWanted = [](const Function &F) {
    return F.isDeclaration() && F.getName().starts_with(SupportPrefix) && !F.use_empty();
  };
  std::optional<bool> IsOpenMpi = isOpenMpi(M);
  if (!IsOpenMpi || none_of(M, IsWanted))
    return;
  const Function *Messages = M.getFunction(supportFunction("message", "reverse"));
  if (Messages && IsWanted(*Messages))
    linkStart(M, *IsOpenMpi ? bitcode::openMpiStart() : bitcode::mpichStart());
  linkBitcode(M, *IsOpenMpi ? bitcode::openMpi() : bitcode::mpich());
}

} // namespace kinase
