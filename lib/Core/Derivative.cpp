#include "Core/Derivative.h"

#include "Support/Calls.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

using namespace llvm;

namespace kinase {

DerivativeKey DerivativeKey::forCall(const Instruction &Call) const {
  const ValueFacts &About = (*Facts)[&Call];
  bool ResultMatters = About.When != Timing::Rerun;
  bool Checkpoints = About.Replay.Does == ReplayFacts::Checkpoints && About.Callee->HasFloats;
  return {About.Callee,
          M,
          About.When == Timing::Taped,
          ResultMatters,
          Width,
          About.Team.Callee != TeamRole::None ? About.Team.Callee : Team,
          isUntaped() && About.Replay.Does != ReplayFacts::Recorded ? Taping::None
          : Checkpoints                                             ? Taping::Budgeted
                                                                    : Taping::Whole};
}

/// Poison for the leaves of the primal's parameters or result, and for their derivative parts.
static Bundle shapeOf(ArrayRef<Type *> Types, ArrayRef<Carrier> Carriers) {
  Bundle Shape;
  for (Type *Ty : Types)
    for (const Leaf &L : leavesOf(Ty)) {
      const Carrier &C = Carriers[Shape.Primals.size()];
      Value *Poison = Shape.Primals.emplace_back(PoisonValue::get(L.Ty));
      Shape.Shadows.push_back(C.hasPointer() ? Poison : nullptr);
      Shape.Floats.push_back(C.hasFloat() ? Poison : nullptr);
    }
  return Shape;
}

Signature::Signature(const DerivativeKey &Key, Part P)
    : Primal(*Key.Facts->F), P(P), IsWide(Key.Width > 1), Tapes(Key.Tapes),
      In(shapeOf(Primal.getFunctionType()->params(), Key.Facts->Parameters)),
      Out(shapeOf(Primal.getReturnType(), Key.Facts->Results)) {
  Value *Pointer = PoisonValue::get(PointerType::getUnqual(Primal.getContext()));
  if (!Key.NeedsResult)
    fill(Out.Primals, nullptr);
  if (P != Tangent)
    std::swap(In.Floats, Out.Floats);
  if (P == AugmentedPrimal)
    In.Floats = Out.Floats = Values();
  if (P == AugmentedPrimal && Key.Facts->HasFloats && !Key.isUntaped())
    (Key.Facts->Catchable ? In : Out).Frame = Pointer;
  if (P == Adjoint) {
    In.Primals = In.Shadows = Out.Primals = Out.Shadows = Values();
    In.Frame = Pointer;
  } else if (P != Tangent) {
    In.Arena = Pointer;
  }
}

Signature firstSignature(const DerivativeKey &Key) {
  if (Key.M == Mode::Forward)
    return {Key, Signature::Tangent};
  return {Key, Key.Split ? Signature::AugmentedPrimal : Signature::Whole};
}

/// Where a bundle keeps the parts that `Shape` has, in the order in which they travel.
static SmallVector<Value **> placesIn(Bundle &Parts, const Bundle &Shape) {
  SmallVector<Value **> Places;
  for (auto List : {&Bundle::Primals, &Bundle::Shadows, &Bundle::Floats})
    for (auto [Index, Present] : enumerate(Shape.*List))
      if (Present)
        Places.push_back(&(Parts.*List)[Index]);
  for (auto Single : {&Bundle::Arena, &Bundle::Frame})
    if (Shape.*Single)
      Places.push_back(&(Parts.*Single));
  return Places;
}

Values Signature::flatten(Bundle Parts, const Bundle &Shape) {
  SmallVector<Value **> Places = placesIn(Parts, Shape);
  return Values(make_pointee_range(Places));
}

Bundle Signature::gather(ArrayRef<Value *> Flat, const Bundle &Shape) {
  Bundle Parts = Shape;
  for (auto [Place, V] : zip(placesIn(Parts, Shape), Flat))
    *Place = V;
  return Parts;
}

VaryingSignature Signature::varying() const {
  auto Of = [](const Bundle &Shape) {
    auto Count = [](ArrayRef<Value *> List) { return List.size() - count(List, nullptr); };
    SmallBitVector Bits(flatten(Shape, Shape).size());
    size_t First = Count(Shape.Primals);
    return Bits.set(First, First + Count(Shape.Shadows) + Count(Shape.Floats));
  };
  return {Of(In), Of(Out)};
}

Function *Signature::declare() const {
  static constexpr const char *Suffixes[] = {".tangent", ".gradient", ".forward", ".reverse"};
  SmallVector<Type *> Results(map_range(flatten(Out, Out), std::mem_fn(&Value::getType)));
  Function *F = createFunctionLike(
      Primal, typeOfCall(packedType(Primal.getContext(), Results), flatten(In, In)),
      Twine(Tapes == Taping::Budgeted ? ".budgeted" : "") +
          (Tapes == Taping::None ? ".untaped" : Suffixes[P]));
  if (Value *Arena = arguments(*F).Arena)
    Arena->setName("arena");
  if (IsWide)
    setVaryingSignature(*F, varying());
  return F;
}

Bundle Signature::arguments(Function &F) const {
  return gather(Values(make_pointer_range(F.args())), In);
}

ReturnInst *Signature::createReturn(IRBuilderBase &B, const Bundle &Results) const {
  return kinase::createReturn(B, flatten(Results, Out));
}

Bundle Signature::results(IRBuilderBase &B, Value *Call) const {
  return gather(unpack(B, Call), Out);
}

void setVaryingSignature(Function &F, const VaryingSignature &Varying) {
  auto Spell = [](const SmallBitVector &Bits) {
    std::string Letters(Bits.size(), 'u');
    for (unsigned Index : Bits.set_bits())
      Letters[Index] = 'v';
    return Letters;
  };
  marks::Varying.set(F, Spell(Varying.Parameters) + ">" + Spell(Varying.Results));
}

std::optional<VaryingSignature> varyingSignatureOf(const Function &F) {
  std::optional<StringRef> Spelled = marks::Varying.get(F);
  if (!Spelled)
    return std::nullopt;
  auto Read = [](StringRef Letters) {
    SmallBitVector Bits;
    for (char Letter : Letters)
      Bits.push_back(Letter == 'v');
    return Bits;
  };
  auto [Parameters, Results] = Spelled->split('>');
  return VaryingSignature{Read(Parameters), Read(Results)};
}

} // namespace kinase
