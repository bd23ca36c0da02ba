#include "Kernels/Survey.h"

#include "Target/Nvptx/Intervals.h"
#include "Target/Nvptx/Parts.h"

#include <cmath>

using namespace llvm;

namespace kinase::cuda {

using nvptx::Interval;

namespace {
class Surveyor {
public:
  Surveyor(const Subject &S, Function &Survey, FunctionAnalysisManager &Analyses)
      : S(S), B(BasicBlock::Create(Survey.getContext(), "", &Survey)),
        Arguments(make_pointer_range(Survey.args())), Report(Arguments.pop_back_val()),
        Bounds(*S.F, Analyses, B, ArrayRef(Arguments).take_front(S.Scalars),
               ArrayRef(Arguments).drop_front(S.Scalars)) {}
  void run(const Family &Members);

private:
  void store(size_t Offset, Value *V) {
    B.CreateStore(V, B.CreatePtrAdd(Report, B.getInt64(Offset)));
  }
  void store(size_t Offset, int64_t Number) { store(Offset, B.getInt64(Number)); }
  void storeExtent(size_t Offset, const Operand &Each, bool Writes);
  void describe(size_t Offset, const Operand &Each);

  const Subject &S;
  IRBuilder<> B;
  Values Arguments;
  Value *Report;
  nvptx::Intervals Bounds;
};
} // namespace

void Surveyor::storeExtent(size_t Offset, const Operand &Each, bool Writes) {
  Interval Bytes = {Bounds.number(INFINITY), Bounds.number(-INFINITY)};
  for (const Operand::Access &A : Each.Accesses) {
    if (A.Writes != Writes)
      continue;
    Interval Own = {Bounds.number(-INFINITY), Bounds.number(INFINITY)};
    if (BasicBlock *At = A.At->getParent(); A.Address)
      Own = Bounds.sum(Bounds.of(A.Address, At), {Bounds.number(0), Bounds.of(A.Length, At).High});
    Bytes = Bounds.hull(Bytes, Own);
  }
  store(Offset + offsetof(KinaseExtent, Start), Bounds.toInteger(Bytes.Low));
  store(Offset + offsetof(KinaseExtent, End), Bounds.toInteger(Bytes.High));
}

void Surveyor::describe(size_t Offset, const Operand &Each) {
  constexpr unsigned ConstantSpace = 4;
  unsigned Number = Each.Parameter->getArgNo();
  bool IsNamed = Each.Variable && Each.Variable->getAddressSpace() == ConstantSpace;
  store(Offset + offsetof(KinaseOperand, Uses), Each.Uses);
  store(Offset + offsetof(KinaseOperand, Elements), Each.Elements);
  store(Offset + offsetof(KinaseOperand, Scalar), Number < S.Scalars ? int64_t{Number} : -1);
  store(Offset + offsetof(KinaseOperand, Parent), Each.Parent);
  store(Offset + offsetof(KinaseOperand, Offset), Each.Offset);
  store(Offset + offsetof(KinaseOperand, Name), IsNamed ? hashOfName(*Each.Variable) : 0);
  store(Offset + offsetof(KinaseOperand, Variable),
        Each.Variable && !IsNamed ? B.CreateAddrSpaceCast(Each.Variable, B.getPtrTy())
                                  : Constant::getNullValue(B.getPtrTy()));
  storeExtent(Offset + offsetof(KinaseOperand, Read), Each, /*Writes=*/false);
  storeExtent(Offset + offsetof(KinaseOperand, Written), Each, /*Writes=*/true);
}

void Surveyor::run(const Family &Members) {
  store(offsetof(KinaseSurvey, Count), static_cast<int64_t>(S.Operands.size()));
  store(offsetof(KinaseSurvey, ShadowsDynamicMemory), nvptx::usesDynamicShared(*S.F));
  for (auto [Index, Member] : enumerate(std::array{KinaseFastGradient, KinaseGeneralGradient}))
    store(offsetof(KinaseSurvey, TapeBytes) + Index * sizeof(int64_t),
          Members[Member] ? nvptx::createTapeBytes(B, *Members[Member], Arguments) : B.getInt64(0));
  for (auto [Index, Each] : enumerate(S.Operands))
    describe(offsetof(KinaseSurvey, Operands) + Index * sizeof(KinaseOperand), Each);
  B.CreateRetVoid();
}

void defineSurvey(const Subject &S, const Family &Members, FunctionAnalysisManager &Analyses) {
  Surveyor(S, *Members[KinaseSurveyKernel], Analyses).run(Members);
}

} // namespace kinase::cuda
