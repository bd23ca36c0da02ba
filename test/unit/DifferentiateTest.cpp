// Differentiates parsed functions with no request, and runs their derivatives.

#include "Jit.h"

#include "Differentiate/Differentiate.h"
#include "VectorMode/Calls.h"

#include "llvm/Passes/PassBuilder.h"
#include "gtest/gtest.h"

#include <array>
#include <cmath>

using namespace llvm;
using namespace kinase;

namespace {

/// `f` is the sum of sin(a * x[i]) * x[i] over three elements.
constexpr const char *Source = R"(
  declare double @llvm.sin.f64(double)
  declare double @elsewhere(double)

  define double @f(ptr %x, double %a) {
  entry:
    br label %loop
  loop:
    %i = phi i64 [0, %entry], [%next, %loop]
    %sum = phi double [0.0, %entry], [%total, %loop]
    %place = getelementptr double, ptr %x, i64 %i
    %element = load double, ptr %place
    %angle = fmul double %a, %element
    %sine = call double @llvm.sin.f64(double %angle)
    %product = fmul double %sine, %element
    %total = fadd double %sum, %product
    %next = add i64 %i, 1
    %done = icmp eq i64 %next, 3
    br i1 %done, label %exit, label %loop
  exit:
    ret double %total
  }

  define double @callsElsewhere(double %x) {
    %y = call double @elsewhere(double %x)
    ret double %y
  }

  define double @multipliesBits(double %x) {
    %bits = bitcast double %x to i64
    %product = mul i64 %bits, 3
    %y = bitcast i64 %product to double
    ret double %y
  }
)";

using Vector = std::array<double, 4>;

/// The three elements, and then `a`.
constexpr Vector Point = {0.5, -1.25, 2, 0.7};

Vector gradientAt(const Vector &P) {
  Vector Gradient = {};
  for (size_t I = 0; I < 3; I++) {
    Gradient[I] = std::sin(P[3] * P[I]) + P[3] * P[I] * std::cos(P[3] * P[I]);
    Gradient[3] += P[I] * P[I] * std::cos(P[3] * P[I]);
  }
  return Gradient;
}

class DifferentiateTest : public testing::Test {
protected:
  DifferentiateTest() {
    Builder.registerModuleAnalyses(OfModules);
    Builder.registerFunctionAnalyses(Analyses);
    Builder.registerLoopAnalyses(OfLoops);
    Builder.crossRegisterProxies(OfLoops, Analyses, OfComponents, OfModules);
  }

  Function &function(StringRef Name) { return *Program.module().getFunction(Name); }
  Config configure(StringRef Name, Mode M) { return defaultConfig(function(Name), Context, M); }

  /// Takes the point, a shadow of it for each direction, and for each direction the seed or the tangent of
  /// the result.
  using Compiled = void(const Vector *, Vector *, double *);
  Compiled *compile(const Config &Q);

  std::vector<Problem> problemsOf(Error E) {
    std::vector<Problem> Found;
    handleAllErrors(std::move(E), [&](const DerivativeError &Each) { Found = Each.Problems; });
    return Found;
  }

  Problem::Kind refusalOf(StringRef Name, Mode M) {
    return problemsOf(differentiate(function(Name), configure(Name, M)).takeError()).at(0).K;
  }

  Jit Program{Source};
  PassBuilder Builder;
  LoopAnalysisManager OfLoops;
  FunctionAnalysisManager Analyses;
  CGSCCAnalysisManager OfComponents;
  ModuleAnalysisManager OfModules;
  ModuleContext Context{Program.module(), Analyses};
};

DifferentiateTest::Compiled *DifferentiateTest::compile(const Config &Q) {
  Function &Derivative = *cantFail(differentiate(function("f"), Q));
  const Signature &Own = Context.signatureOf(Derivative);
  IRBuilder<> B(Derivative.getContext());
  auto *Ty = FunctionType::get(B.getVoidTy(), {B.getPtrTy(), B.getPtrTy(), B.getPtrTy()}, false);
  Function *Run = Function::Create(Ty, GlobalValue::ExternalLinkage, "run", Program.module());
  B.SetInsertPoint(BasicBlock::Create(B.getContext(), "", Run));
  auto At = [&](unsigned Parameter, unsigned Index) {
    return B.CreateConstGEP1_32(B.getDoubleTy(), Run->getArg(Parameter), Index);
  };
  auto Load = [&](Value *Address) { return B.CreateLoad(B.getDoubleTy(), Address); };
  bool IsForward = Q.M == Mode::Forward;
  SmallVector<Bundle> Directions;
  for (unsigned Direction : seq(Q.Width))
    Directions.push_back({Constant::getNullValue(B.getPtrTy()),
                          nullptr,
                          {At(0, 0), Load(At(0, 3))},
                          {At(1, 4 * Direction), nullptr},
                          IsForward ? Values{nullptr, Load(At(1, 4 * Direction + 3))}
                                    : Values{Load(At(2, Direction))}});
  Value *Call = B.CreateCall(&Derivative, flattenDirections(Own, Directions));
  SmallVector<Bundle, 1> Results = resultsOfDirections(B, Own, Call, Q.Width);
  for (unsigned Direction : seq(Q.Width))
    if (Value *Float = Results[Direction].Floats.back())
      B.CreateStore(Float, IsForward ? At(2, Direction) : At(1, 4 * Direction + 3));
  B.CreateRetVoid();
  Context.finish();
  Analyses.clear();
  function("callsElsewhere").eraseFromParent();
  return Program.lookup<Compiled>("run");
}

class AtWidth : public DifferentiateTest, public testing::WithParamInterface<unsigned> {};

TEST_P(AtWidth, ForwardModeGivesDirectionalDerivatives) {
  Config Q = configure("f", Mode::Forward);
  Q.Width = GetParam();
  Vector Directions[] = {{1, 2, 3, 4}, {0, 1, 0, 0}, {-0.5, 0, 0, 2}};
  double Tangents[3] = {};
  compile(Q)(&Point, Directions, Tangents);
  for (unsigned Direction : seq(Q.Width)) {
    double Wanted = 0;
    for (size_t I : seq(4))
      Wanted += gradientAt(Point)[I] * Directions[Direction][I];
    EXPECT_GT(std::abs(Wanted), 0.1);
    EXPECT_NEAR(Tangents[Direction], Wanted, 1e-13);
  }
}

TEST_P(AtWidth, ReverseModeGivesSeededGradients) {
  Config Q = configure("f", Mode::Reverse);
  Q.Width = GetParam();
  Vector Shadows[3] = {};
  double Seeds[] = {1, -2, 0.25};
  compile(Q)(&Point, Shadows, Seeds);
  for (unsigned Direction : seq(Q.Width))
    for (size_t I : seq(4)) {
      EXPECT_GT(std::abs(gradientAt(Point)[I]), 0.1);
      EXPECT_NEAR(Shadows[Direction][I], Seeds[Direction] * gradientAt(Point)[I], 1e-13);
    }
}

INSTANTIATE_TEST_SUITE_P(Differentiate, AtWidth, testing::Values(1, 3));

TEST_F(DifferentiateTest, LeavesTheShadowOfAConstantAlone) {
  Config Q = configure("f", Mode::Reverse);
  Q.Parameters[0].Active = false;
  Vector Shadow = {};
  double Seed = 1;
  compile(Q)(&Point, &Shadow, &Seed);
  EXPECT_EQ(Shadow[0], 0);
  EXPECT_NEAR(Shadow[3], gradientAt(Point)[3], 1e-13);
}

TEST_F(DifferentiateTest, SharesADerivativeAmongEqualConfigurations) {
  auto Derive = [&](Mode M) { return cantFail(differentiate(function("f"), configure("f", M))); };
  EXPECT_EQ(Derive(Mode::Reverse), Derive(Mode::Reverse));
  EXPECT_NE(Derive(Mode::Reverse), Derive(Mode::Forward));
}

TEST_F(DifferentiateTest, GoesThroughEachStageOnce) {
  std::vector<Stage> Seen;
  auto Note = [&](Stage Done, Function &, Primal &) { Seen.push_back(Done); };
  Context.Inspect = Note;
  cantFail(differentiate(function("f"), configure("f", Mode::Reverse)));
  EXPECT_EQ(Seen,
            std::vector({Stage::NormalForm, Stage::Analysis, Stage::Plan, Stage::Derivative}));
  Seen.clear();
  cantFail(checkDifferentiable(function("f"), configure("f", Mode::Forward)));
  EXPECT_EQ(Seen, std::vector({Stage::NormalForm, Stage::Analysis}));
}

TEST_F(DifferentiateTest, SaysThatABodyIsMissing) {
  for (Mode M : {Mode::Forward, Mode::Reverse}) {
    EXPECT_EQ(refusalOf("elsewhere", M), Problem::MissingBody);
    EXPECT_EQ(refusalOf("callsElsewhere", M), Problem::MissingBody);
  }
  std::vector<Problem> Found = problemsOf(
      checkDifferentiable(function("callsElsewhere"), configure("callsElsewhere", Mode::Reverse)));
  ASSERT_EQ(Found.size(), 1U);
  EXPECT_EQ(cast<CallBase>(Found[0].At)->getCalledFunction(), &function("elsewhere"));
}

TEST_F(DifferentiateTest, RefusesWhatHasNoDerivativeEachTime) {
  for (Mode M : {Mode::Forward, Mode::Reverse, Mode::Reverse})
    EXPECT_EQ(refusalOf("multipliesBits", M), Problem::NotDifferentiable);
}

TEST_F(DifferentiateTest, RefusesAMachineWithShortPointers) {
  Program.module().setDataLayout("e-p:32:32");
  ModuleContext Narrow(Program.module(), Analyses);
  Function &F = function("f");
  Error E = differentiate(F, defaultConfig(F, Narrow, Mode::Reverse)).takeError();
  EXPECT_EQ(problemsOf(std::move(E)).at(0).K, Problem::UnsupportedTarget);
}

/// Leaves a block without a terminator.
class BrokenRule final : public CallRule {
  Error verify() const override { return Error::success(); }
  SmallVector<Function *, 2> functions() const override { return {}; }
  void define(const Emission &E) const override {
    BasicBlock::Create(E.Functions.First->getContext(), "", E.Functions.First);
  }
};

TEST_F(DifferentiateTest, TakesInvalidCodeForItsOwnFault) {
  Context.Registered.Rules[{"elsewhere", Mode::Forward}] = std::make_unique<BrokenRule>();
  EXPECT_EQ(refusalOf("callsElsewhere", Mode::Forward), Problem::Internal);
}

} // namespace
