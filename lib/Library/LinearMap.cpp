#include "Library/LinearMap.h"

#include "Core/Intrinsics.h"
#include "Library/MapStep.h"
#include "Library/RuleBody.h"
#include "Rules/OpenMPRoutines.h"
#include "Support/Marks.h"
#include "Target/Target.h"

#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase {

namespace {
class LinearMapRule final : public CallRule {
public:
  explicit LinearMapRule(LinearMap Map) : Map(std::move(Map)) {}

  bool knowsVectorMode() const override { return true; }
  bool knowsExtents(const CallBase &) const override { return !Map.Bytes.empty(); }
  std::optional<Effects> effectsOf(const CallBase &Call) const override;
  SmallVector<Extent> emitExtents(IRBuilderBase &B, CallBase &Call) const override;
  void define(const Emission &E) const override;

private:
  enum Operand : uint8_t { Matrix, Step, In, Out };

  static uint64_t stepOf(const CallBase &Call) {
    return cast<ConstantInt>(Call.getArgOperand(Step))->getZExtValue();
  }
  static void apply(const Emission &E, IRBuilderBase &B, uint64_t How, ArrayRef<Value *> Pointers);
  void keepMatrix(const Emission &E, RuleBody &Body) const;

  LinearMap Map;
};
} // namespace

std::optional<Effects> LinearMapRule::effectsOf(const CallBase &Call) const {
  bool Transposes = stepOf(Call) & MapTranspose;
  bool Destroys = stepOf(Call) == MapOriginal && Map.DestroysInput;
  return Effects{{{}, {}, {true, Transposes || Destroys, Map.Real}, {Transposes, true, Map.Real}}};
}

SmallVector<CallRule::Extent> LinearMapRule::emitExtents(IRBuilderBase &B, CallBase &Call) const {
  SmallVector<Extent> Extents(Call.arg_size());
  for (unsigned Index : {In, Out})
    Extents[Index] = {Call.getArgOperand(Index),
                      callRoutine(B, Map.Bytes, B.getInt64Ty(),
                                  {Call.getArgOperand(Matrix), B.getInt64(Index == Out)})};
  return Extents;
}

/// The pointers are the matrix and the two shadows.
void LinearMapRule::apply(const Emission &E, IRBuilderBase &B, uint64_t How,
                          ArrayRef<Value *> Pointers) {
  Function &F = *E.Key.Facts->F;
  Values Arguments = {Pointers[0], B.getInt64(How), Pointers[1], Pointers[2]};
  Arguments.resize(F.arg_size(), Constant::getNullValue(B.getPtrTy()));
  markPerDirection(B.CreateCall(&F, Arguments), E.Key.Width);
}

void LinearMapRule::keepMatrix(const Emission &E, RuleBody &Body) const {
  Module &M = *Body.Facts.F->getParent();
  Value *Kept = Body.Arguments[Matrix];
  auto Declare = [&](StringRef Name) {
    return M.getOrInsertFunction(Name, Body.B.getVoidTy(), Kept->getType());
  };
  marks::Inactive.set(*Body.B.CreateCall(Declare(Map.Keep), Kept));
  E.Machine.releaseOnClose(Body.B, Body.arena(), Declare(Map.Release).getCallee(), Kept);
}

void LinearMapRule::define(const Emission &E) const {
  RuleBody First = RuleBody::first(E);
  IRBuilder<> &B = First.B;
  uint64_t How = stepOf(*First.Facts.Call);
  Values Pointers = {First.Arguments[Matrix], First.shadow(In), First.shadow(Out)};
  First.Arguments[Step] = B.getInt64(How);
  First.callPrimal();
  if (E.Key.M == Mode::Forward) {
    apply(E, B, How & ~MapOriginal, Pointers);
    return First.finish();
  }
  if (!Map.Keep.empty())
    keepMatrix(E, First);
  uint64_t Bytes = sizeof(void *) * Pointers.size();
  Value *Frame = First.frame(Bytes);
  for (auto [Index, Pointer] : enumerate(Pointers))
    B.CreateStore(Pointer, B.CreateConstGEP1_64(B.getPtrTy(), Frame, Index));
  First.finish();

  RuleBody Second = RuleBody::second(E);
  Frame = Second.frame(Bytes);
  for (auto [Index, Pointer] : enumerate(Pointers))
    Pointer =
        Second.B.CreateLoad(B.getPtrTy(), Second.B.CreateConstGEP1_64(B.getPtrTy(), Frame, Index));
  uint64_t Adds = E.Key.Team == TeamRole::Member ? MapTranspose | MapAtomically : MapTranspose;
  apply(E, Second.B, How & MapTranspose ? uint64_t(MapApply) : Adds, Pointers);
  Second.finish();
}

void addLinearMap(Registry &Registered, StringRef Symbol, const LinearMap &Map) {
  for (Mode Each : {Mode::Forward, Mode::Reverse})
    Registered.Rules[{Symbol.str(), Each}] = std::make_unique<LinearMapRule>(Map);
}

} // namespace kinase
