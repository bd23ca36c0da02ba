// The derivative of a primitive lays out its arguments in a *frame*, and hands that to a rule in C
// (Rules.c). A frame has a word for each argument, then one for the shadow of each array that may
// have one, and then a `struct Circumstances`. Each direction has its own.
#include "Library/Eigen/Eigen.h"

#include "Library/RuleBody.h"
#include "Lowering/Eigen/Primitives.h"
#include "Lowering/Eigen/Variants.h"
#include "Support/Diagnostics.h"
#include "Support/Marks.h"

using namespace llvm;

namespace kinase {

using namespace eigen;

namespace {
struct Primitive {
  StringLiteral Name;
  /// A letter for each parameter. `-` is a number or a text, `i` an array of indices and `c` one of
  /// constant floats. `r`, `w` and `u` are arrays of floats that are read, written and updated.
  StringLiteral Parameters;
  /// Changes the arguments with which the derivative repeats the call, for outer derivatives.
  void (*Adjust)(RuleBody &) = nullptr;
};
} // namespace

/// The derivative reads all of the decomposition. It divides by gaps once more if both the values
/// and the vectors are active.
static void raiseOrder(RuleBody &Body) {
  enum { Use, Order, Power, U = 10, V = 13, S = 16 };
  IRBuilder<> &B = Body.B;
  auto IsActive = [&](unsigned Index) { return Body.Facts.Parameters[Index].hasPointer(); };
  auto UseIs = [&](KinaseEigenUse Kind) {
    return B.CreateICmpEQ(Body.Arguments[Use], B.getInt64(Kind));
  };
  Value *HasPower = B.CreateFCmpONE(Body.Arguments[Power], ConstantFP::getZero(B.getDoubleTy()));
  Value *Combines =
      B.CreateOr(UseIs(VectorsInAnyWay), B.CreateAnd(UseIs(VectorsInPower), HasPower));
  Value *Divides = B.CreateAnd(Combines, B.getInt1(IsActive(S) && (IsActive(U) || IsActive(V))));
  Body.Arguments[Use] = B.getInt64(VectorsInAnyWay);
  Body.Arguments[Order] =
      B.CreateAdd(B.CreateBinaryIntrinsic(Intrinsic::smax, Body.Arguments[Order], B.getInt64(1)),
                  B.CreateZExt(Divides, B.getInt64Ty()));
}

static constexpr Primitive Primitives[] = {
    {"solved", "------iiiriiiiicciic----ir-u-"},
    {"decomposed", "-------r--w--w--w", raiseOrder},
    {"checked", "-u"},
};

static bool mayHaveShadow(char Parameter) { return StringRef("rwu").contains(Parameter); }

namespace {
class PrimitiveRule final : public CallRule {
public:
  PrimitiveRule(const Primitive &P, Variant Types) : P(P), Types(Types) {}

  bool knowsVectorMode() const override { return true; }

  std::optional<Effects> effectsOf(const CallBase &Call) const override {
    const Module &M = *Call.getModule();
    Effects Stated;
    for (char Parameter : P.Parameters)
      Stated.Operands.push_back(
          Parameter == '-'
              ? Effects::Operand()
              : Effects::Operand{Parameter != 'w', Parameter == 'w' || Parameter == 'u',
                                 Parameter == 'i' ? Types.indexType(M) : Types.realType(M)});
    return Stated;
  }

  void define(const Emission &E) const override {
    RuleBody First = RuleBody::first(E);
    Value *Frame = First.frame(frameBytes());
    fill(E, First, Frame);
    if (P.Adjust)
      P.Adjust(First);
    First.callPrimal();
    finishWith(First, E.Key.M == Mode::Forward ? "tangent" : "keep", Frame);
    if (E.Key.M == Mode::Forward)
      return;
    RuleBody Second = RuleBody::second(E);
    finishWith(Second, "reverse", Second.frame(frameBytes()));
  }

private:
  uint64_t frameBytes() const {
    constexpr size_t Circumstances = 3;
    return sizeof(uint64_t) *
           (P.Parameters.size() + count_if(P.Parameters, mayHaveShadow) + Circumstances);
  }

  void fill(const Emission &E, RuleBody &Body, Value *Frame) const {
    IRBuilder<> &B = Body.B;
    Values Words = Body.Arguments;
    uint64_t Overwritten = 0;
    for (auto [Index, Parameter] : enumerate(P.Parameters)) {
      if (mayHaveShadow(Parameter))
        Words.push_back(Body.shadow(Index));
      if (Parameter != '-' && Body.Facts.Operands[Index].Overwritten)
        Overwritten |= uint64_t(1) << Index;
    }
    Words.append(
        {B.getInt64(Overwritten), B.getInt64(E.Key.Team != TeamRole::None), B.getInt64(0)});
    for (auto [Index, Word] : enumerate(Words))
      B.CreateStore(Word, B.CreateConstGEP1_64(B.getInt64Ty(), Frame, Index));
  }

  void finishWith(RuleBody &Body, StringRef Phase, Value *Frame) const {
    IRBuilder<> &B = Body.B;
    auto *Ty = FunctionType::get(B.getVoidTy(), {B.getPtrTy(), B.getPtrTy()}, false);
    B.CreateCall(&Types.link(*Body.Facts.F->getParent(), "eigenRules", P.Name + "_" + Phase, Ty),
                 {Frame, Body.arena()});
    Body.finish();
  }

  const Primitive &P;
  Variant Types;
};

class RefusingRule final : public CallRule {
public:
  Error verifyCall(const CallBase &Call) const override {
    return refuse(marks::Cause.get(Call).value_or(""), marks::Cure.get(Call).value_or(""));
  }

  void define(const Emission &) const override { llvm_unreachable("every call is refused"); }
};
} // namespace

void addEigenRules(Registry &Registered) {
  for (Mode Each : {Mode::Forward, Mode::Reverse}) {
    Registered.Rules[{RefusedSymbol.str(), Each}] = std::make_unique<RefusingRule>();
    for (const Primitive &P : Primitives)
      for (Variant Types : {Variant{'f'}, {'d'}, {'e'}, {'f', 'l'}, {'d', 'l'}, {'e', 'l'}})
        Registered.Rules[{Types.symbol(P.Name), Each}] = std::make_unique<PrimitiveRule>(P, Types);
  }
}

void defineEigenPrimitives(Module &M) {
  for (Function &F : M)
    if (F.isDeclaration() && F.getName().starts_with(SymbolPrefix) && !F.use_empty()) {
      ReturnInst::Create(M.getContext(), BasicBlock::Create(M.getContext(), "", &F));
      // The calls have to stay, for derivatives that are taken in the linker.
      F.setLinkage(GlobalValue::WeakAnyLinkage);
    }
}

} // namespace kinase
