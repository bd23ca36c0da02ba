#include "Core/Derivative.h"

#include "Support/Functions.h"
#include "Support/Marks.h"

using namespace llvm;

namespace kinase {

DerivativeKey DerivativeKey::forCall(const Instruction &Call) const {
  const ValueFacts &About = (*Facts)[&Call];
  bool ResultMatters = About.When != Timing::Rerun;
  return {About.Callee,  M,     About.When == Timing::Taped,
          ResultMatters, Width, About.Team.Callee != TeamRole::None ? About.Team.Callee : Team};
}

namespace {
/// The types of the primal's parameters or result, and of their derivative parts.
struct LeafTypes {
  SmallVector<Type *, 4> Primals, Shadows, Floats;

  LeafTypes(ArrayRef<Type *> Types, ArrayRef<Carrier> Carriers) {
    for (Type *Ty : Types)
      for (const Leaf &L : leavesOf(Ty)) {
        const Carrier &C = Carriers[Primals.size()];
        Primals.push_back(L.Ty);
        Shadows.push_back(C.hasPointer() ? L.Ty : nullptr);
        Floats.push_back(C.hasFloat() ? L.Ty : nullptr);
      }
  }
};
} // namespace

Signature::Signature(const DerivativeKey &Key, Part P)
    : Primal(*Key.Facts->F), P(P), IsWide(Key.Width > 1) {
  LeafTypes Parameters(Primal.getFunctionType()->params(), Key.Facts->Parameters);
  LeafTypes Results(Primal.getReturnType(), Key.Facts->Results);
  if (P != Adjoint) {
    In.Arena = P != Tangent;
    In.Primals = Parameters.Primals;
    In.Shadows = Parameters.Shadows;
    Out.Primals = Results.Primals;
    Out.Shadows = Results.Shadows;
    if (!Key.NeedsResult)
      fill(Out.Primals, nullptr);
  }
  if (P != AugmentedPrimal) {
    In.Floats = P == Tangent ? Parameters.Floats : Results.Floats;
    Out.Floats = P == Tangent ? Results.Floats : Parameters.Floats;
  }
  bool LeavesFrame = P == AugmentedPrimal && Key.Facts->HasFloats;
  In.Frame = P == Adjoint || (LeavesFrame && Key.Facts->Catchable);
  Out.Frame = LeavesFrame && !Key.Facts->Catchable;
}

Signature firstSignature(const DerivativeKey &Key) {
  if (Key.M == Mode::Forward)
    return {Key, Signature::Tangent};
  return {Key, Key.Split ? Signature::AugmentedPrimal : Signature::Whole};
}

SmallVector<Type *> Signature::Shape::types(LLVMContext &Context) const {
  SmallVector<Type *> Result;
  for (Type *Ty : concat<Type *const>(Primals, Shadows, Floats))
    if (Ty)
      Result.push_back(Ty);
  Result.append(Arena + Frame, PointerType::getUnqual(Context));
  return Result;
}

SmallBitVector Signature::Shape::varying() const {
  auto Count = [](ArrayRef<Type *> Types) { return Types.size() - count(Types, nullptr); };
  SmallBitVector Result(Count(Primals));
  Result.resize(Result.size() + Count(Shadows) + Count(Floats), true);
  Result.resize(Result.size() + Arena + Frame);
  return Result;
}

Values Signature::Shape::flatten(const Bundle &Parts) const {
  Values Flat;
  auto Add = [&](ArrayRef<Type *> Types, ArrayRef<Value *> List) {
    for (auto [Index, Ty] : enumerate(Types))
      if (Ty)
        Flat.push_back(List[Index]);
  };
  Add(Primals, Parts.Primals);
  Add(Shadows, Parts.Shadows);
  Add(Floats, Parts.Floats);
  Flat.append(Arena, Parts.Arena);
  Flat.append(Frame, Parts.Frame);
  return Flat;
}

Bundle Signature::Shape::gather(ArrayRef<Value *> Flat) const {
  const auto *Next = Flat.begin();
  auto Take = [&](bool Present) { return Present ? *Next++ : nullptr; };
  auto TakeAll = [&](ArrayRef<Type *> Types) {
    Values List;
    for (Type *Ty : Types)
      List.push_back(Take(Ty));
    return List;
  };
  Bundle Parts;
  Parts.Primals = TakeAll(Primals);
  Parts.Shadows = TakeAll(Shadows);
  Parts.Floats = TakeAll(Floats);
  Parts.Arena = Take(Arena);
  Parts.Frame = Take(Frame);
  return Parts;
}

Function *Signature::declare() const {
  static constexpr const char *Suffixes[] = {".tangent", ".gradient", ".forward", ".reverse"};
  LLVMContext &Context = Primal.getContext();
  auto *Ty = FunctionType::get(packedType(Context, Out.types(Context)), In.types(Context), false);
  Function *F = createFunctionLike(Primal, Ty, Suffixes[P]);
  if (Value *Arena = arguments(*F).Arena)
    Arena->setName("arena");
  if (IsWide)
    setVaryingSignature(*F, varying());
  return F;
}

Bundle Signature::arguments(Function &F) const {
  return In.gather(Values(make_pointer_range(F.args())));
}

ReturnInst *Signature::createReturn(IRBuilderBase &B, const Bundle &Results) const {
  return kinase::createReturn(B, Out.flatten(Results));
}

Bundle Signature::results(IRBuilderBase &B, Value *Call) const {
  return Out.gather(unpack(B, Call));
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
