#include "Library/Mpi/Session.h"

#include "Library/Mpi/Refusals.h"
#include "Library/Mpi/Routines.h"
#include "Library/Mpi/Shapes.h"
#include "Library/Mpi/Trails.h"
#include "Library/RuleBody.h"
#include "NormalForm/Aggregates.h"
#include "NormalForm/PrivateCopy.h"
#include "Support/Calls.h"
#include "Support/Functions.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/GlobalStatus.h"

using namespace llvm;

namespace kinase::mpi {

namespace {
/// A function that exists only as its derivative, which calls the support.
struct Marker {
  StringLiteral Name, Support;
  /// What it does with the memory at its first argument. If it reads, it passes the shadow on.
  Effects::Operand Does = {};
};

class MarkerRule final : public CallRule {
public:
  explicit MarkerRule(const Marker &Own) : Own(Own) {}

  std::optional<Effects> effectsOf(const CallBase &) const override;
  void define(const Emission &E) const override;

private:
  const Marker &Own;
};
} // namespace

static const Marker Open = {"kinase.mpi.open", "kinase_mpi_open"};
static const Marker Close = {"kinase.mpi.close", "kinase_mpi_close"};
static const Marker OfferConstant = {"kinase.mpi.offer.constant", "kinase_mpi_offer_constant"};
static const Marker OfferArgument = {"kinase.mpi.offer", "kinase_mpi_offer", {true, false}};
/// A global has a shadow only if active data may get there.
static const Marker OfferGlobal = {"kinase.mpi.offer.global", "kinase_mpi_offer", {true, true}};
/// This is the support's own function, and needs no derivative.
static const Marker Trail = {TrailFunction, ""};

std::optional<Effects> MarkerRule::effectsOf(const CallBase &) const {
  Effects Stated;
  if (Own.Does.Reads)
    Stated.Operands.push_back(Own.Does);
  Stated.Collective = !Own.Support.empty();
  return Stated;
}

void MarkerRule::define(const Emission &E) const {
  RuleBody Body = RuleBody::first(E);
  Values Arguments = Body.Arguments;
  if (Own.Does.Reads)
    Arguments.push_back(Body.shadow(0));
  callRoutine(Body.B, Own.Support, Body.B.getVoidTy(), Arguments);
  Body.finish();
  if (E.Key.M == Mode::Reverse)
    RuleBody::second(E).finish();
}

void addSessionRules(function_ref<void(StringRef, std::unique_ptr<CallRule>)> Add) {
  for (const Marker *Each : {&Open, &Close, &OfferConstant, &OfferArgument, &OfferGlobal, &Trail})
    Add(Each->Name, std::make_unique<MarkerRule>(*Each));
}

/// The rest of the caller's array of floats that a parameter points into, if that is known.
static uint64_t extentOf(const Config::Parameter &P, const DataLayout &DL) {
  for (const Declaration &D : P.Types) {
    Type *Element = D.Ty;
    while (Element->isArrayTy())
      Element = Element->getArrayElementType();
    uint64_t Size = DL.getTypeAllocSize(D.Ty), Before = -D.Offset;
    if (!D.Stride && Element->isFloatingPointTy() && Before < Size)
      return Size - Before;
  }
  return 0;
}

static void offerArguments(IRBuilderBase &B, const TypeAnalysis &Types, ShapeTable &Shapes) {
  const Instance &Root = Types.tree().root();
  Values Leaves;
  for (Argument &Given : B.GetInsertBlock()->getParent()->args())
    append_range(Leaves, unpack(B, &Given));
  for (auto [Leaf, Old, P] : zip(Leaves, Root.Code.Parameters, Types.tree().config().Parameters))
    if (Leaf->getType()->isPointerTy()) {
      Address A = Old ? Types.of(Root, Old).Target : Address();
      callRoutine(B, (P.Active ? OfferArgument : OfferConstant).Name, B.getVoidTy(),
                  {Leaf, B.getInt64(Shapes.add(A, extentOf(P, Types.dataLayout())))});
    }
}

static bool mayBeBuffer(const GlobalVariable &Global, const Node &N) {
  Type *Ty = Global.getValueType();
  GlobalStatus Status;
  return !Global.isConstant() &&
         (hasFloatCells(N) || (Ty->isArrayTy() && Ty->getArrayElementType()->isIntegerTy(8))) &&
         (!Global.hasLocalLinkage() || GlobalStatus::analyzeGlobal(&Global, Status));
}

static void offerGlobals(IRBuilderBase &B, const ActivityAnalysis &Activity, ShapeTable &Shapes) {
  const TypeAnalysis &Types = Activity.types();
  for (auto [Global, A] : Types.globals()) {
    bool IsBuffer = mayBeBuffer(*Global, Types.graph().node(A));
    bool LeadsToConstants = !Activity.isShadowed(A) && Shapes.leadsToFloats(A);
    if (!(IsBuffer || LeadsToConstants) || !Global->getValueType()->isSized() ||
        Types.tree().registry().InactiveGlobals.contains(Global))
      continue;
    uint64_t Size = Types.dataLayout().getTypeAllocSize(Global->getValueType());
    Value *Start = Global;
    if (Global->isThreadLocal())
      Start = B.CreateThreadLocalAddress(Global);
    callRoutine(B, (IsBuffer ? OfferGlobal : OfferConstant).Name, B.getVoidTy(),
                {Start, B.getInt64(Shapes.add(A, Size))});
  }
}

static bool storesActiveDataInConstants(const ActivityAnalysis &Activity) {
  return any_of(Activity.types().tree().sites(), [&](Site S) {
    return destinationOf(S.instruction()) &&
           !(Activity.types().destinationAt(S).Origins & FromShadowed) && Activity.movesVaried(S);
  });
}

static Function &frameRoot(const ActivityAnalysis &Activity, bool Offers) {
  ValueToValueMapTy Map;
  Function &Root = duplicate(Activity.types().tree().root().Code.F, Map);
  IRBuilder<> B(&*Root.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  CallInst *Opening = callRoutine(
      B, Open.Name, B.getVoidTy(),
      {PoisonValue::get(B.getPtrTy()), B.getInt32(storesActiveDataInConstants(Activity))});
  ShapeTable Shapes(Activity);
  if (Offers) {
    offerArguments(B, Activity.types(), Shapes);
    offerGlobals(B, Activity, Shapes);
  }
  Opening->setArgOperand(0, Shapes.finish(*Root.getParent()));
  if (ReturnInst *Return = findReturn(Root)) {
    B.SetInsertPoint(Return);
    callRoutine(B, Close.Name, B.getVoidTy());
  }
  locateCalls(Root);
  splitAggregates(Root);
  return Root;
}

Function *openSession(const ActivityAnalysis &Activity, FunctionAnalysisManager &Analyses) {
  const CallTree &Tree = Activity.types().tree();
  if (!Tree.registry().hasAnyRule(Open.Name))
    return nullptr;
  SmallSetVector<Function *, 4> Callers;
  bool NeedsFrame = false, StartsAny = false;
  for (Site S : Tree.sites()) {
    const auto *Call = S.effects() ? cast<CallBase>(&S.instruction()) : nullptr;
    if (!Call || S.In->UnderRule)
      continue;
    if (Call->getCalledFunction()->getName() == Open.Name)
      return nullptr;
    Callers.insert(&S.In->Code.F);
    const Routine *R = findRoutine(Call->getCalledFunction()->getName());
    NeedsFrame |=
        S.effects()->Collective &&
        (S.effects()->WritesUnnamed || (R && R->IsNonblocking && Tree.config().M == Mode::Forward));
    StartsAny |= S.effects()->WritesUnnamed && !startsOwnRequests(*Call);
  }
  // The analyses do not know the calls that this adds, so they run again before the root is framed.
  bool HasChanged = false;
  for (Function *F : Callers)
    if (leaveTrails(*F)) {
      HasChanged = true;
      locateCalls(*F);
      Analyses.invalidate(*F, PreservedAnalyses::none());
      closeLoops(*F, Analyses);
    }
  return HasChanged ? &Tree.root().Code.F : NeedsFrame ? &frameRoot(Activity, StartsAny) : nullptr;
}

} // namespace kinase::mpi
