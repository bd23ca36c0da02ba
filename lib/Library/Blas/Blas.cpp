// The derivative of a call decodes its arguments into a `BlasCall`, and makes the call between the
// rules for the times before and after it. Those are C (Rules.c), and call the library in turn, so
// a second derivative meets only ordinary code and routines that have rules.
#include "Library/Blas/Blas.h"

#include "Library/Blas/Arguments.h"
#include "Library/Blas/Call.h"
#include "Library/Blas/Reads.h"
#include "Library/RuleBody.h"
#include "Support/Calls.h"
#include "Support/Diagnostics.h"
#include "Support/Functions.h"
#include "Target/Target.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

using namespace blas;

static constexpr size_t ValueOffset = offsetof(BlasScalar, Value),
                        ChangeOffset = offsetof(BlasScalar, Change),
                        ShadowOffset = offsetof(BlasArray, Shadow);

namespace {
/// Emits one function of the derivative of a call.
class CallEmitter : Decoder {
public:
  CallEmitter(const Emission &E, RuleBody &Body, const Routine &R, Convention C)
      : Decoder(Body.B, *Body.Facts.F, R, C), E(E), Body(Body) {}
  void emitFirst();
  void emitSecond();

private:
  void storeReal(size_t Offset, Value *V) { store(Offset, B.CreateFPCast(V, B.getDoubleTy())); }
  Value *loadReal(size_t Offset, Type *Ty) {
    return B.CreateFPCast(B.CreateLoad(B.getDoubleTy(), at(Offset)), Ty);
  }
  static size_t shadowSlotOf(const Parameter &Scalar) {
    return Scalar.Offset + offsetof(BlasScalar, Shadow);
  }
  size_t frameBytes() const {
    return R.hasWorkspace() ? sizeof(BlasCall) : offsetof(BlasCall, Room);
  }
  Value *orSpare(Value *Shadow);
  void supplyUnneededOutputs(Value *Arena);
  void describeScalar(unsigned Index);
  void describeReads();
  void describeArguments();

  const Emission &E;
  RuleBody &Body;
};
} // namespace

Value *CallEmitter::orSpare(Value *Shadow) {
  Value *Spare = storeInLocal(B, Constant::getNullValue(Real));
  return B.CreateSelect(B.CreateIsNull(Shadow), Spare, Shadow);
}

/// The rules read the outputs of a decomposition, so those that are null can't share spare memory.
void CallEmitter::supplyUnneededOutputs(Value *Arena) {
  if (none_of(Body.Facts.Operands, [](const OperandFacts &About) { return About.MayBeNull; }))
    return;
  for (auto [Argument, Given, About, Used] :
       zip(Body.Arguments, Body.Given.Primals, Body.Facts.Operands, measure(Body.Given.Primals))) {
    if (!About.MayBeNull)
      continue;
    Value *IsNull = B.CreateIsNull(Given),
          *Bytes = B.CreateSelect(IsNull, Used.Bytes, B.getInt64(0));
    Argument = B.CreateSelect(IsNull, E.Machine.allocate(B, Arena, Bytes, B.getInt64(8)), Given);
  }
}

void CallEmitter::describeScalar(unsigned Index) {
  const Parameter &P = Parameters[Index];
  Value *Shadow = C.IsFortran ? Body.shadow(Index) : nullptr;
  Value *IsActive =
      Shadow ? B.CreateIsNotNull(Shadow) : B.getInt1(Body.Facts.Parameters[Index].hasFloat());
  storeReal(P.Offset + ValueOffset, valueOf(Body.Arguments[Index], Real));
  store(P.Offset + offsetof(BlasScalar, IsActive), B.CreateZExt(IsActive, B.getInt64Ty()));
  if (IsActive == B.getFalse())
    return;
  if (E.Key.M == Mode::Forward)
    storeReal(P.Offset + ChangeOffset,
              Shadow ? B.CreateLoad(Real, orSpare(Shadow)) : Body.Given.Floats[Index]);
  else if (Shadow)
    store(shadowSlotOf(P), Shadow);
}

void CallEmitter::describeReads() {
  auto Named = [&](StringRef Name) {
    const auto *P = find_if(Parameters, [&](const Parameter &Each) { return Each.Name == Name; });
    return Body.Facts.Call->getArgOperand(P - Parameters.begin());
  };
  Reads Seen = findReads(*Body.Facts.Call, Named("a"), Named("values"), Real);
  store(offsetof(BlasCall, ReadsA), B.getInt8(Seen.Matrix));
  store(offsetof(BlasCall, ValuesRead), B.getInt64(Seen.Values));
}

void CallEmitter::describeArguments() {
  Value *HasActiveOutput = B.getInt1(R.HasResult);
  describeShapes(Body.Arguments);
  if (Parameters.front().isLetter() && E.Key.M == Mode::Reverse)
    describeReads();
  for (auto [Index, P] : enumerate(Parameters)) {
    if (P.K == Parameter::Scalar) {
      describeScalar(Index);
    } else if (P.K >= Parameter::Array) {
      Value *Shadow = Body.shadow(Index);
      store(P.Offset + ShadowOffset, Shadow);
      store(P.Offset + offsetof(BlasArray, Overwritten),
            B.getInt64(Body.Facts.Operands[Index].Overwritten));
      if (P.Writes && P.Name != "work")
        HasActiveOutput = B.CreateOr(B.CreateIsNotNull(Shadow), HasActiveOutput);
    }
  }
  store(offsetof(BlasCall, HasActiveOutput), B.CreateZExt(HasActiveOutput, B.getInt8Ty()));
}

/// Each direction has a frame, on which it runs the rules. The call itself is made once.
void CallEmitter::emitFirst() {
  constexpr size_t ResultOffset = offsetof(BlasCall, Result);
  bool IsTangent = E.Key.M == Mode::Forward;
  StringRef Phase = IsTangent ? "Tangent" : "Keep";
  Value *Arena = Body.arena();
  if (R.hasWorkspace())
    supplyUnneededOutputs(Arena);
  Call = Body.frame(frameBytes());
  B.CreateMemSet(Call, B.getInt8(0), frameBytes(), Align(alignof(BlasCall)));
  describeArguments();
  run(R.Name + "_Before" + Phase, Call, Arena);
  Value *Result = Body.callPrimal();
  if (R.HasResult)
    storeReal(ResultOffset + ValueOffset, Result);
  if (const Parameter &Last = Parameters.back(); Last.K == Parameter::Info)
    store(Last.Offset, B.CreateSExt(valueOf(Body.Arguments[Parameters.size() - 1], B.getInt32Ty()),
                                    B.getInt64Ty()));
  run(R.Name + "_After" + Phase, Call, Arena);
  if (!IsTangent)
    return Body.finish(Result);
  if (R.hasWorkspace())
    run("clear_workspace", Call, Arena);
  Body.finish(Result,
              R.HasResult ? loadReal(ResultOffset + ChangeOffset, Result->getType()) : nullptr);
}

void CallEmitter::emitSecond() {
  Call = Body.frame(frameBytes());
  Value *Scratch = Body.arena();
  if (R.HasResult && Body.Given.Floats.front())
    storeReal(offsetof(BlasCall, Result) + ChangeOffset, Body.Given.Floats.front());
  Concurrency Threads = E.Key.Team == TeamRole::Member ? Concurrency::Threads : Concurrency::Serial;
  SmallVector<std::pair<Value *, Value *>, 2> Shared;
  for (const Parameter &P : Parameters)
    if (Threads != Concurrency::Serial && P.K == Parameter::Array && !P.Writes) {
      Shared.emplace_back(at(P.Offset), B.CreateLoad(B.getPtrTy(), at(P.Offset + ShadowOffset)));
      run("detach", at(P.Offset), Scratch);
    }
  if (R.hasWorkspace())
    run("clear_workspace", Call, Scratch);
  run(R.Name + "_AfterReverse", Call, Scratch);
  run(R.Name + "_BeforeReverse", Call, Scratch);
  for (auto [Input, Shadow] : Shared)
    run("publish", Input, Shadow);

  Values Gradients(Parameters.size());
  for (auto [P, Carried, Gradient] : zip(Parameters, Body.Facts.Parameters, Gradients)) {
    if (P.K != Parameter::Scalar || Carried == Carrier())
      continue;
    Value *Adjoint = loadReal(P.Offset + ChangeOffset, Real);
    storeReal(P.Offset + ChangeOffset, Constant::getNullValue(Real)); // A tape may serve again.
    if (C.IsFortran)
      E.Machine.accumulate(B, orSpare(B.CreateLoad(B.getPtrTy(), at(shadowSlotOf(P)))),
                           Align(C.IsSingle ? 4 : 8), Adjoint, AAMDNodes(), Threads);
    else
      Gradient = Adjoint;
  }
  Body.finish(nullptr, Gradients);
}

static bool isConstantZero(const Value *Scalar) {
  const auto *Global = dyn_cast<GlobalVariable>(Scalar);
  if (Global && Global->isConstant() && Global->hasDefinitiveInitializer())
    Scalar = Global->getInitializer();
  return isa<Constant>(Scalar) && cast<Constant>(Scalar)->isNullValue();
}

namespace {
class BlasRule final : public CallRule {
public:
  BlasRule(const Routine &R, Convention C) : R(R), C(C) {}

  bool knowsVectorMode() const override { return true; }

  Error verifyCall(const CallBase &Call) const override {
    if (fits(Call))
      return Error::success();
    return refuse(inQuotes(*Call.getCalledFunction()) +
                      " is declared with other parameters than the library's routine has",
                  "declare it as the library does, or register a rule for it");
  }

  std::optional<Effects> effectsOf(const CallBase &Call) const override {
    if (!fits(Call))
      return std::nullopt;
    Effects Stated;
    bool Replaces = false;
    for (auto [P, Argument] : zip(C.parametersOf(R), Call.args())) {
      Replaces |= P.Name == "beta" && isConstantZero(Argument);
      Type *Element = P.K == Parameter::Scalar || P.K == Parameter::Array
                          ? C.realType(Call.getContext())
                          : Type::getIntNTy(Call.getContext(), P.K == Parameter::Option ? 8 : 32);
      Stated.Operands.push_back(C.isByValue(P) ? Effects::Operand()
                                               : Effects::Operand{P.Reads && !Replaces, P.Writes,
                                                                  Element, P.K < Parameter::Array});
    }
    return Stated;
  }

  bool knowsExtents(const CallBase &Call) const override { return fits(Call); }

  SmallVector<Extent> emitExtents(IRBuilderBase &B, CallBase &Call) const override {
    return Decoder(B, *Call.getCalledFunction(), R, C).measure(Values(Call.args()));
  }

  void define(const Emission &E) const override {
    RuleBody First = RuleBody::first(E);
    CallEmitter(E, First, R, C).emitFirst();
    if (E.Key.M == Mode::Forward)
      return;
    RuleBody Second = RuleBody::second(E);
    CallEmitter(E, Second, R, C).emitSecond();
  }

private:
  bool fits(const CallBase &Call) const {
    return C.fits(R, *Call.getFunctionType()) &&
           Call.arg_size() == Call.getFunctionType()->getNumParams();
  }

  const Routine &R;
  Convention C;
};

/// Gives a function of Outermost.h its answer in a derivative. Only a collective is sure to get
/// one.
class ShortcutRule final : public CallRule {
public:
  /// Without an answer, or for a yes where an argument is constant, the next derivative is asked.
  explicit ShortcutRule(std::optional<bool> Answer) : Answer(Answer) {}

  bool knowsVectorMode() const override { return true; }
  std::optional<Effects> effectsOf(const CallBase &) const override { return Effects{{}, true}; }

  void define(const Emission &E) const override {
    RuleBody First = RuleBody::first(E);
    bool Knows =
        Answer && (!*Answer || all_of(First.Facts.Parameters, std::mem_fn(&Carrier::hasFloat)));
    First.finish(Knows ? First.B.getInt32(*Answer) : First.callPrimal());
    if (E.Key.M == Mode::Reverse)
      RuleBody::second(E).finish();
  }

private:
  std::optional<bool> Answer;
};
} // namespace

/// A declaration without a prototype takes the type of its first call.
static void givePrototype(Function &F) {
  SmallVector<CallBase *> Calls = callsTo(F);
  if (!F.isVarArg() || F.arg_size() != 0 || Calls.empty())
    return;
  Function *Typed =
      Function::Create(Calls[0]->getFunctionType(), F.getLinkage(), "", F.getParent());
  Typed->takeName(&F);
  F.replaceAllUsesWith(Typed);
  F.eraseFromParent();
}

void addBlasRules(Module &M, Registry &Registered) {
  for (Mode Each : {Mode::Forward, Mode::Reverse})
    for (const char *Symbol : {"kinase_blas_is_outermost", "kinase_blas_share_copy"})
      Registered.Rules[{Symbol, Each}] = std::make_unique<ShortcutRule>(false);
  Registered.Rules[{"kinase_blas_is_reversed", Mode::Forward}] =
      std::make_unique<ShortcutRule>(std::nullopt);
  Registered.Rules[{"kinase_blas_is_reversed", Mode::Reverse}] =
      std::make_unique<ShortcutRule>(true);
  for (const Routine &R : routines())
    for (Convention C : {Convention{true, true}, {true, false}, {false, true}, {false, false}}) {
      std::string Symbol = C.symbolOf(R);
      Function *F = M.getFunction(Symbol);
      if ((F && !F->isDeclaration()) || (!C.IsFortran && R.Signature.ends_with("info")))
        continue;
      if (F && !Registered.hasAnyRule(Symbol))
        givePrototype(*F);
      for (Mode Each : {Mode::Forward, Mode::Reverse})
        Registered.Rules.try_emplace({Symbol, Each}, std::make_unique<BlasRule>(R, C));
    }
}

} // namespace kinase
