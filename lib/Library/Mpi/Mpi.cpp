// Ranks must agree on which messages have derivatives, though each knows only its own activities.
// So the datatype alone decides: a call that moves floats is collective, in the sense of `Effects`.
// Its derivative packs the arguments into an `MpiCall`, and leaves the rest to Runtime.c.
#include "Library/Mpi/Mpi.h"

#include "Library/Mpi/Refusals.h"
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

static std::string supportFunction(StringRef Name, StringRef Phase) {
  return (SupportPrefix + Name + "_" + Phase).str();
}

static std::string nameOf(const CallBase &Call) { return inQuotes(*Call.getCalledFunction()); }

static bool mayBeInPlace(const Value *Buffer) {
  return !isa<AllocaInst, GlobalVariable>(getUnderlyingObject(Buffer));
}

/// Whether the buffer lies in a variable that is a scalar or an array of those.
static bool holdsNoRecords(const Value *Buffer) {
  const Value *Object = getUnderlyingObject(Buffer);
  Type *Ty = isa<AllocaInst>(Object)       ? cast<AllocaInst>(Object)->getAllocatedType()
             : isa<GlobalVariable>(Object) ? cast<GlobalVariable>(Object)->getValueType()
                                           : nullptr;
  while (Ty && Ty->isArrayTy())
    Ty = Ty->getArrayElementType();
  return Ty && !Ty->isStructTy();
}

/// The argument that gives the `type` or the `count` of a buffer. A reduction has one for both.
static const Value *argumentFor(const Routine &R, const CallBase &Call, bool IsSent,
                                StringRef What) {
  return R.argument(Call,
                    ((IsSent && R.argument(Call, "sendtype") ? "send" : "recv") + What).str());
}

static Effects::Operand effectsOnBuffer(const Routine &R, const CallBase &Call, bool IsSent) {
  const Value *Count = argumentFor(R, Call, IsSent, "count"), *Sent = R.argument(Call, "sendbuf");
  bool IsCollective = R.Reverse == "collective";
  bool HasBlocks = IsCollective && R.argument(Call, "sendtype");
  Effects::Operand Done =
      bufferOf(argumentFor(R, Call, IsSent, "type"), Count,
               IsSent || (IsCollective && (!Sent || mayBeInPlace(Sent))), !IsSent);
  Done.IsSingle = Done.Element && Done.Element->isFloatingPointTy() && !HasBlocks &&
                  isa<ConstantInt>(Count) && cast<ConstantInt>(Count)->isOne();
  return Done;
}

/// A predefined datatype of pairs or other floats, which no rank sends derivatives for.
static bool hasOpaqueDatatype(const Routine &R, const CallBase &Call) {
  return any_of(ArrayRef<StringRef>{"sendtype", "recvtype"}, [&](StringRef Name) {
    const Value *Datatype = R.argument(Call, Name);
    return Datatype && isDatatype(Datatype) && !elementsOf(Datatype);
  });
}

namespace {
class MpiRule final : public CallRule {
public:
  MpiRule(const Routine &R, Mode M, SideChannels Channels)
      : R(R), First(M == Mode::Forward ? R.Tangent : R.Forward), Channels(Channels) {}

  SmallVector<Function *, 2> functions() const override { return {}; }
  Error verify() const override { return Error::success(); }
  Error verifyCall(const CallBase &Call) const override;
  std::optional<Effects> effectsOf(const CallBase &Call) const override;
  void define(const Emission &E) const override;

private:
  Value *describe(RuleBody &Body) const;

  const Routine &R;
  StringRef First;
  SideChannels Channels;
};
} // namespace

std::optional<Effects> MpiRule::effectsOf(const CallBase &Call) const {
  Effects Stated;
  bool HasBuffer = false, MayMoveFloats = false;
  for (const Parameter &P : R.parameters()) {
    Effects::Operand &Operand = Stated.Operands.emplace_back();
    if (P.K == Parameter::Output)
      Operand = handlesOf(Call);
    if (P.K == Parameter::Numbers)
      Operand = {true, false, handlesOf(Call).Element};
    if (P.K != Parameter::Sent && P.K != Parameter::Received)
      continue;
    Operand = effectsOnBuffer(R, Call, P.K == Parameter::Sent);
    HasBuffer = true;
    MayMoveFloats |= Operand.mayHoldFloats();
  }
  bool IsOpaque = hasOpaqueDatatype(R, Call);
  Stated.Exports = HasBuffer;
  Stated.Publishes = Channels.SharesMemory;
  bool HasFloats = any_of(Stated.Operands, [](const Effects::Operand &Operand) {
    return Operand.Element && Operand.Element->isFloatingPointTy();
  });
  Stated.Collective = HasBuffer ? HasFloats || (MayMoveFloats && !IsOpaque) : !First.empty();
  return Stated;
}

Error MpiRule::verifyCall(const CallBase &Call) const {
  if (!effectsOf(Call)->Collective)
    return refuse(nameOf(Call) + " moves active data with a datatype that has no derivative",
                  "send floats as MPI_DOUBLE or MPI_FLOAT, and integers that lie beside them with "
                  "a constant count" +
                      OrInactive);
  const Value *Op = R.argument(Call, "op");
  if (Op && isUnsupportedOperation(Op) && elementsOf(R.argument(Call, "recvtype")))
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
    if (P.K != Parameter::Sent && P.K != Parameter::Received)
      continue;
    Store(P.Offset + offsetof(MpiBuffer, Shadow), Body.shadow(Index));
    bool IsUnmixed = effectsOnBuffer(R, Old, P.K == Parameter::Sent).Copies ||
                     holdsNoRecords(Old.getArgOperand(Index));
    Store(P.Offset + offsetof(MpiBuffer, IsUnmixed), B.getInt32(IsUnmixed));
  }
  Store(offsetof(MpiCall, SendMode), B.getInt32(R.SendMode));
  Store(offsetof(MpiCall, SpansObjects), B.getInt32(Channels.SpansObjects));
  Store(offsetof(MpiCall, Routine), Body.Facts.F);
  if (Body.Given.Arena)
    Store(offsetof(MpiCall, Arena), Body.Given.Arena);
  if (R.argument(Old, "comm") || R.argument(Old, "recvtype"))
    Message(offsetof(MpiCall, Unsupported),
            nameOf(Old) + " has no derivative for this datatype, operation or communicator",
            "use MPI_DOUBLE, MPI_FLOAT, or a datatype that picks those and integers from the "
            "buffer's own "
            "object (take its displacements from offsetof); MPI_SUM, MPI_MIN or MPI_MAX; and an "
            "intracommunicator "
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
  SideChannels Channels(M);
  for (Mode Each : {Mode::Forward, Mode::Reverse}) {
    auto Add = [&](StringRef Symbol, std::unique_ptr<CallRule> Rule) {
      Registered.Rules.try_emplace({Symbol.str(), Each}, std::move(Rule));
    };
    for (const Function &F : M) {
      std::optional<Conduct> Does = conductOf(F.getName());
      const Routine *R = findRoutine(F.getName());
      // The program may define a routine to profile it, or to do without MPI.
      bool IsOwn = !F.isDeclaration() && !M.getFunction(("P" + F.getName()).str());
      if (!Does || Does == Conduct::Keeps || Does == Conduct::WritesFile || IsOwn)
        continue;
      if (!R || !R->fits(*F.getFunctionType())) {
        Add(F.getName(), createRefusingRule(*Does, Each, Channels));
      } else if (!SendsFloats) {
        Add(F.getName(), createRefusingRule(Conduct::Synchronizes, Each, Channels));
      } else {
        Add(F.getName(), std::make_unique<MpiRule>(*R, Each, Channels));
        for (const std::string &Support :
             {supportFunction(R->Tangent, "tangent"), supportFunction(R->Forward, "forward")})
          Add(Support, createRefusingRule(Conduct::Open, Each, Channels));
      }
    }
  }
}

/// Takes the place of MPI_Init, to name the world: see Start.c.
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
