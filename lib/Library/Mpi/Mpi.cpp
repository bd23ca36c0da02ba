// Ranks must agree on which messages have derivatives, though each knows only its own activities.
// So the datatype alone decides: a call that moves floats is collective, in the sense of `Effects`.
// Its derivative packs the arguments into an `MpiCall`, and leaves the rest to Runtime.c.
#include "Library/Mpi/Mpi.h"

#include "Library/Mpi/Refusals.h"
#include "Library/Mpi/Routines.h"
#include "Library/Mpi/Session.h"
#include "Library/Mpi/Trails.h"
#include "Library/RuleBody.h"
#include "Support/Bitcode.h"
#include "Support/Calls.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

using namespace mpi;

static std::string supportFunction(StringRef Name, StringRef Phase) {
  return (SupportPrefix + Name + "_" + Phase).str();
}

static std::string nameOf(const CallBase &Call) { return inQuotes(*Call.getCalledFunction()); }

static bool mayBeInPlace(const Value *Buffer) {
  return !isa<AllocaInst, GlobalVariable>(getUnderlyingObject(Buffer));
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
  bool HasBlocks = IsCollective && (R.takes("sendtype") || R.Names.starts_with("Reduce_scatter"));
  bool MayReplace = IsCollective ? !Sent || mayBeInPlace(Sent) : R.Kind == ReceiveInPlace;
  Effects::Operand Done =
      bufferOf(argumentFor(R, Call, IsSent, "type"), Count, IsSent || MayReplace, !IsSent);
  Done.IsSingle = Done.Element && Done.Element->isFloatingPointTy() && !HasBlocks &&
                  isa<ConstantInt>(Count) && cast<ConstantInt>(Count)->isOne();
  Done.IsKept = R.prepares();
  Done.IsPacked = isPackedDatatype(argumentFor(R, Call, IsSent, "type"));
  return Done;
}

static Effects::Operand effectsOn(const Parameter &P, const Routine &R, const CallBase &Call) {
  switch (P.K) {
  case Parameter::Sent:
  case Parameter::Received:
    return effectsOnBuffer(R, Call, P.K == Parameter::Sent);
  case Parameter::Packed: {
    Effects::Operand Bytes = {R.takes("recvbuf"), R.takes("sendbuf")};
    Bytes.IsPacked = true;
    return Bytes;
  }
  case Parameter::Numbers:
    return {true, false, handlesOf(Call).Element};
  case Parameter::Output:
    return handlesOf(Call);
  default:
    return {};
  }
}

/// Whether the call may name a datatype that all ranks send derivatives for. Predefined ones of
/// other floats and of other pairs have none.
static bool mayCarryDerivatives(const Routine &R, const CallBase &Call, SideChannels Channels) {
  Cargo Moved = R.cargoOf(Call, Channels.PacksFloats);
  return (Moved.Floats || (Moved.Unknown && !Moved.Opaque)) && !hasUnsupportedOperation(R, Call);
}

/// The support's function for the tangent or the augmented primal. Empty if the source file needs
/// none.
static StringRef firstFunctionOf(const Routine &R, Mode M, SideChannels Channels) {
  std::optional<Conduct> Does = conductOf(("MPI_" + R.Names.split(' ').first).str());
  if (Does == Conduct::Starts && !Channels.StartsFloats)
    return "";
  if (M == Mode::Reverse)
    return R.Forward;
  return Does != Conduct::Completes || Channels.needsCompletions() ? StringRef(R.Tangent) : "";
}

namespace {
class MpiRule final : public CallRule {
public:
  MpiRule(const Routine &R, Mode M, SideChannels Channels)
      : R(R), M(M), First(firstFunctionOf(R, M, Channels)), Channels(Channels) {}

  Error verifyCall(const CallBase &Call) const override;
  std::optional<Effects> effectsOf(const CallBase &Call) const override;
  Replay replayOf(const CallBase &Call) const override;
  void define(const Emission &E) const override;

private:
  bool isCollective(const CallBase &Call) const;
  Value *describe(RuleBody &Body) const;
  SmallVector<std::pair<size_t, Problem>, 4> failuresOf(const CallBase &Call) const;

  const Routine &R;
  Mode M;
  StringRef First;
  SideChannels Channels;
};
} // namespace

bool MpiRule::isCollective(const CallBase &Call) const {
  if (R.takes("packedbuf"))
    return Channels.mayLeaveBuffer(Call);
  if (!R.takes("sendbuf") && !R.takes("recvbuf"))
    return !First.empty();
  // A receive of integers has to notice if it meets packed bytes, which come with tangents.
  std::optional<Elements> Received =
      R.takes("source") && !R.prepares() ? elementsOf(R.argument(Call, "recvtype")) : std::nullopt;
  return mayCarryDerivatives(R, Call, Channels) || (M == Mode::Forward && Channels.PacksFloats &&
                                                    Received && Received->K == Elements::Integers);
}

std::optional<Effects> MpiRule::effectsOf(const CallBase &Call) const {
  Effects Stated;
  for (const Parameter &P : R.parameters())
    Stated.Operands.push_back(effectsOn(P, R, Call));
  Stated.Collective = isCollective(Call);
  Stated.Exports = R.takes("comm") && !R.takes("packedbuf");
  Stated.Publishes = Channels.SharesMemory && !R.takes("packedbuf");
  Stated.WritesUnnamed = R.Forward == "startall";
  return Stated;
}

/// Replays.h has the method.
CallRule::Replay MpiRule::replayOf(const CallBase &Call) const {
  if (!isCollective(Call))
    return Replay::Skipped;
  bool IsPlain =
      is_contained({"send", "receive", "post", "exchange", "complete", "collective"}, R.Forward) &&
      !R.IsNonblocking && !Channels.PacksFloats &&
      none_of(R.parameters(), [](const Parameter &P) { return P.K == Parameter::Numbers; });
  return IsPlain ? Replay::Recorded : Replay::Impossible;
}

Error MpiRule::verifyCall(const CallBase &Call) const {
  if (hasUnsupportedOperation(R, Call))
    return refuse(nameOf(Call) + " has no derivative for this operation",
                  "use MPI_SUM or, other than in a scan, a minimum or maximum; or gather the terms "
                  "with MPI_Allgather and combine them in a loop" +
                      OrInactive);
  if (R.takes("packedbuf") ? !Channels.PacksFloats : !isCollective(Call))
    return refuse(nameOf(Call) + " moves active data with a datatype that has no derivative",
                  "send floats as MPI_DOUBLE or MPI_FLOAT, and integers that lie beside them with "
                  "a constant count" +
                      OrInactive);
  return Error::success();
}

/// What may stop the program at the call, each with the place of its message in an `MpiCall`.
SmallVector<std::pair<size_t, Problem>, 4> MpiRule::failuresOf(const CallBase &Call) const {
  SmallVector<std::pair<size_t, Problem>, 4> Failures;
  auto Add = [&](size_t Offset, const Twine &Cause, const Twine &Cure) {
    Failures.push_back({Offset, {&Call, Cause.str(), Cure.str()}});
  };
  bool Starts = First == "startall";
  if (R.takes("comm") || R.takes("recvtype") || Starts)
    Add(offsetof(MpiCall, Unsupported),
        nameOf(Call) + " has no derivative for this datatype, operation or communicator",
        "use MPI_DOUBLE, MPI_FLOAT, or a datatype that picks those and integers from the buffer's "
        "own object (take its displacements from offsetof); MPI_SUM or, other than in a scan, a "
        "minimum or maximum; and an intracommunicator whose ranks no other in this request has "
        "(duplicates of MPI_COMM_WORLD may)");
  if (First == "post" || Starts || R.IsNonblocking)
    Add(offsetof(MpiCall, Unmatched),
        Twine(Starts            ? "a persistent request"
              : R.IsNonblocking ? "a collective"
                                : "a receive") +
            " that the differentiated function starts is not complete when it returns",
        "wait for it inside the function");
  if (Starts)
    Add(offsetof(MpiCall, Unshadowed),
        nameOf(Call) + " finds no shadow for the buffer of a persistent request",
        "pass a pointer to the start of that buffer with a shadow, or make the request inside the "
        "differentiated function" +
            OrInactive);
  if (Channels.PacksFloats && (R.takes("comm") || Starts))
    Add(offsetof(MpiCall, Mistyped),
        "a message of " + nameOf(Call) + " is MPI_PACKED at one end and not at the other",
        "name MPI_PACKED at both ends, and make both calls inside differentiated functions");
  return Failures;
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
  B.CreateMemSet(Call, B.getInt8(0), sizeof(MpiCall), Call->getAlign());
  for (auto [Index, P] : enumerate(R.parameters())) {
    Store(P.Offset, Body.Arguments[Index]);
    if (!P.isBuffer())
      continue;
    Store(P.Offset + offsetof(MpiBuffer, Shadow), Body.shadow(Index));
    // With integers that are named as such, a shadow means that there are floats among them.
    if (!effectsOn(P, R, Old).Copies)
      Store(P.Offset + offsetof(MpiBuffer, BeforeFloats),
            B.getInt64(Body.Facts.Operands[Index].BeforeFloats));
  }
  if (!R.takes("requests")) {
    Store(offsetof(MpiCall, RequestCount), B.getInt32(1));
    Store(offsetof(MpiCall, IsForOneRequest), B.getInt32(true));
  }
  if (First == "startall")
    Store(offsetof(MpiCall, StartsOwnRequests), B.getInt32(startsOwnRequests(Old)));
  Store(offsetof(MpiCall, PacksFloats), B.getInt32(Channels.PacksFloats));
  Store(offsetof(MpiCall, Kind), B.getInt32(R.Kind));
  Store(offsetof(MpiCall, SpansObjects), B.getInt32(Channels.SpansObjects));
  Store(offsetof(MpiCall, Routine), Body.Facts.F);
  if (Body.Given.Arena)
    Store(offsetof(MpiCall, Arena), Body.Given.Arena);
  for (const auto &[Offset, Failure] : failuresOf(Old))
    Store(Offset, B.CreateGlobalString(runTimeMessage(Failure)));
  return Call;
}

void MpiRule::define(const Emission &E) const {
  RuleBody Body = RuleBody::first(E);
  IRBuilder<> &B = Body.B;
  bool IsTangent = E.Key.M == Mode::Forward;
  Value *Call = describe(Body);
  Value *Code = callRoutine(B, supportFunction(First, IsTangent ? "tangent" : "forward"),
                            B.getInt32Ty(), Call);
  Value *Frame = B.CreatePtrAdd(Call, B.getInt64(offsetof(MpiCall, Frame)));
  Body.finish({nullptr, B.CreateLoad(B.getPtrTy(), Frame), {Code}, {Code}, {B.getInt32(0)}});
  if (IsTangent)
    return;
  RuleBody Second = RuleBody::second(E);
  if (!R.Reverse.empty())
    callRoutine(Second.B, supportFunction(R.Reverse, "reverse"), B.getVoidTy(), Second.Given.Frame);
  Second.finish();
}

/// What a source file shows that only starts requests and waits for them.
static std::optional<bool> isOpenMpiByRequests(Module &M) {
  if (!M.getFunction("MPI_Start") && !M.getFunction("MPI_Startall"))
    return std::nullopt;
  for (StringRef Name : {"MPI_Comm_rank", "MPI_Comm_size", "MPI_Barrier"})
    if (const Function *F = M.getFunction(Name); F && !F->arg_empty())
      return F->getArg(0)->getType()->isPointerTy();
  for (Function &F : M)
    if (const Routine *R = findRoutine(F.getName()); R && R->fits(*F.getFunctionType()))
      for (const CallBase *Call : callsTo(F))
        if (const Value *Status =
                Call->getCalledFunction() ? R->argument(*Call, "status") : nullptr;
            isa_and_nonnull<ConstantPointerNull>(Status) ||
            (Status && Operator::getOpcode(Status) == Instruction::IntToPtr))
          return isa<ConstantPointerNull>(Status);
  for (auto [Name, IsOpenMpi] :
       {std::pair("struct.ompi_status_public_t", true), {"struct.MPI_Status", false}})
    if (StructType::getTypeByName(M.getContext(), Name))
      return IsOpenMpi;
  return std::nullopt;
}

/// Nothing if no routine shows which library it is, so that no floats can be sent either.
static std::optional<bool> isOpenMpi(Module &M) {
  for (const Function &F : M)
    if (const Routine *R = findRoutine(F.getName()); R && R->fits(*F.getFunctionType()))
      for (auto [P, Argument] : zip(R->parameters(), F.args()))
        if (P.Name == "comm")
          return Argument.getType()->isPointerTy();
  return isOpenMpiByRequests(M);
}

void addMpiRules(Module &M, Registry &Registered) {
  bool SendsFloats = isOpenMpi(M).has_value();
  SideChannels Channels(M);
  for (Mode Each : {Mode::Forward, Mode::Reverse}) {
    auto Add = [&](StringRef Symbol, std::unique_ptr<CallRule> Rule) {
      Registered.Rules.try_emplace({Symbol.str(), Each}, std::move(Rule));
    };
    if (Channels.StartsFloats || Channels.HasNonblockingCollectives)
      addSessionRules(Add);
    for (const Function &F : M) {
      std::optional<Conduct> Does = conductOf(F.getName());
      const Routine *R = findRoutine(F.getName());
      // The program may define a routine to profile it, or to do without MPI.
      bool IsOwn = !F.isDeclaration() && !M.getFunction(("P" + F.getName()).str());
      if (!Does || Does == Conduct::Keeps || Does == Conduct::WritesFile || IsOwn)
        continue;
      bool IsFollowed =
          R && (Each == Mode::Forward || Does != Conduct::Completes || !R->Forward.empty());
      if (!IsFollowed || !R->fits(*F.getFunctionType())) {
        Add(F.getName(), createRefusingRule(*Does, Each, Channels));
      } else if (!SendsFloats) {
        Add(F.getName(), createRefusingRule(Does == Conduct::Starts ? *Does : Conduct::Synchronizes,
                                            Each, Channels));
      } else {
        Add(F.getName(), std::make_unique<MpiRule>(*R, Each, Channels));
        for (const std::string &Support :
             {supportFunction(R->Tangent, "tangent"), supportFunction(R->Forward, "forward")})
          Add(Support, createRefusingRule(Conduct::Open, Each, Channels));
      }
    }
  }
}

void linkMpiRuntime(Module &M, FunctionAnalysisManager &Analyses) {
  auto IsWanted = [](const Function *F) {
    return F && F->isDeclaration() && F->getName().starts_with(SupportPrefix) && !F->use_empty();
  };
  std::optional<bool> IsOpenMpi = isOpenMpi(M);
  if (!IsOpenMpi || none_of(make_pointer_range(M), IsWanted))
    return;
  StringRef Library = *IsOpenMpi ? "openMpi" : "mpich";
  if (IsWanted(M.getFunction(supportFunction("message", "reverse"))))
    interposeBitcode(M, Library + "Start");
  if (IsWanted(M.getFunction(supportFunction("startall", "forward"))) ||
      IsWanted(M.getFunction(supportFunction("startall", "tangent")))) {
    leaveTrailsInSetUp(M, Analyses);
    interposeBitcode(M, Library + "Preparations");
  }
  linkBitcode(M, Library);
}

} // namespace kinase
