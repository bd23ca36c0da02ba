// Checks that lowering keeps values, and that the model which it grafts onto a call computes what
// the call does, so that the model's derivative is the call's.

#include "Jit.h"

#include "Core/Intrinsics.h"
#include "Lowering/Lowering.h"
#include "Rules/IROperations.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Regex.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "gtest/gtest.h"

#include <complex>
#include <random>

using namespace llvm;
using namespace kinase;

namespace {

bool lower(Function &F) {
  bool Changed = lowerLibraryCalls(F);
  EXPECT_FALSE(verifyFunction(F, &errs()));
  EXPECT_FALSE(lowerLibraryCalls(F)) << "lowering is not idempotent";
  return Changed;
}

/// Makes each graft take the value of its model, unless that is a constant, which only has the
/// right slope.
void useModels(Function &F) {
  for (Instruction &I : instructions(F))
    if (isGraft(I) && !isa<Constant>(I.getOperand(1)))
      I.setOperand(0, I.getOperand(1));
}

/// Adds a lowered copy of `F`, named `<name>.model`, in which models replace exact values.
bool addModel(Function &F) {
  ValueToValueMapTy Map;
  Function *Copy = CloneFunction(&F, Map);
  Copy->setName(F.getName() + ".model");
  bool Changed = lower(*Copy);
  useModels(*Copy);
  return Changed;
}

/// The lowered text of `@f`.
std::string lowered(StringRef Source) {
  Jit Program(Source);
  Function &F = *Program.module().getFunction("f");
  lower(F);
  std::string Text;
  raw_string_ostream(Text) << F;
  return Text;
}

#define EXPECT_HAS(Text, Part) EXPECT_TRUE(StringRef(Text).contains(Part)) << (Text)
#define EXPECT_LACKS(Text, Part) EXPECT_FALSE(StringRef(Text).contains(Part)) << (Text)

TEST(Lowering, LibmBecomesPureUnlessErrnoIsRead) {
  std::string Source = R"(
    declare double @sin(double)
    declare double @erf(double)
    declare double @pow(double, double)
    declare i32 @personality(...)
    define double @f(double %x) personality ptr @personality {
      %s = invoke double @sin(double %x) to label %next unwind label %pad
    next:
      %e = invoke double @erf(double %s) to label %last unwind label %pad
    last:
      %p = call double @pow(double %e, double 2.0)
      ret double %p
    pad:
      %l = landingpad { ptr, i32 } cleanup
      resume { ptr, i32 } %l
    })";
  std::string Text = lowered(Source);
  EXPECT_HAS(Text, "@llvm.sin.f64");
  EXPECT_HAS(Text, "fmul double %e, %e");
  EXPECT_LACKS(Text, "invoke");
  EXPECT_HAS(lowered(Source + "declare ptr @__errno_location()"), "invoke double @sin");
}

TEST(Lowering, OnlyMagicNumbersRound) {
  auto RoundTrip = [](StringRef Amount, StringRef Back) {
    return lowered(formatv(R"(
      define <2 x double> @f(<2 x double> %x) {{
        %slot = alloca <2 x double>
        %sum = fadd <2 x double> %x, splat (double {0})
        call void asm "", "=*imr|x,0,~{{flags}"(ptr elementtype(<2 x double>) %slot, <2 x double> %sum)
        %hidden = load <2 x double>, ptr %slot
        %r = {1} <2 x double> %hidden, splat (double {0})
        ret <2 x double> %r
      })",
                           Amount, Back)
                       .str());
  };
  EXPECT_HAS(RoundTrip("0x4330000000000000", "fsub"), "kinase.detach");
  EXPECT_HAS(RoundTrip("0xC338000000000000", "fsub"), "kinase.detach");
  EXPECT_LACKS(RoundTrip("0x4330000000000000", "fadd"), "kinase.detach");
  EXPECT_LACKS(RoundTrip("8388608.0", "fsub"), "kinase.detach");
  EXPECT_LACKS(RoundTrip("1.0", "fsub"), "asm");
}

TEST(Lowering, DynamicCastIsAnOffset) {
  std::string Source = R"(
    declare ptr @__dynamic_cast(ptr, ptr, ptr, i64)
    define ptr @f(ptr %p) {
      %r = call ptr @__dynamic_cast(ptr %p, ptr null, ptr null, i64 16)
      ret ptr %r
    })";
  EXPECT_HAS(lowered(Source), "getelementptr i8, ptr %p, i64 -16");
  EXPECT_HAS(lowered(Source + "@_ZTVN10__cxxabiv121__vmi_class_type_infoE = external global ptr"),
             "getelementptr i8, ptr %p, i64 %");
}

/// Runs code that turns `%x`, `%y`, `%v` and `%m` into `%r` and may write to `%p`, before and after.
void expectSameResults(StringRef Body, StringRef Declarations = "") {
  SCOPED_TRACE(Body.str());
  Jit Program(formatv(R"({0}
    define double @f(ptr %p, double %x, double %y, i8 %bits) {{
      %v = load <4 x double>, ptr %p, align 8
      %low = trunc i8 %bits to i4
      %m = bitcast i4 %low to <4 x i1>
      %q = getelementptr double, ptr %p, i64 4
      %each = getelementptr double, ptr %q, <4 x i32> <i32 3, i32 0, i32 0, i32 1>
      {1}
      ret double %r
    })",
                      Declarations, Body)
                  .str());
  EXPECT_TRUE(addModel(*Program.module().getFunction("f")));
  lowerIntrinsics(Program.module());
  using Signature = double(double *, double, double, char);
  for (char Bits = 0; Bits < 16; ++Bits) {
    std::array<double, 8> Want{1.5, -2.25, 3, 0.125, 5, 6, 7, 8}, Got = Want;
    double X = 0.75 * Bits - 6.125;
    EXPECT_DOUBLE_EQ(Program.lookup<Signature>("f.model")(Got.data(), X, 1.75, Bits),
                     Program.lookup<Signature>("f")(Want.data(), X, 1.75, Bits));
    EXPECT_EQ(Got, Want);
  }
}

TEST(Lowering, TwoResults) {
  expectSameResults("call void @sincos(double %x, ptr %p, ptr %q)  %r = fneg double %x",
                    "declare void @sincos(double, ptr, ptr)");
  expectSameResults("%r = call double @frexp(double %x, ptr %p)",
                    "declare double @frexp(double, ptr)");
  expectSameResults("%r = call double @lgamma_r(double %x, ptr %p)",
                    "declare double @lgamma_r(double, ptr)");
  expectSameResults("%r = call double @remquo(double %x, double %y, ptr %p)",
                    "declare double @remquo(double, double, ptr)");
  if (LLVM_VERSION_MAJOR >= 22)
    expectSameResults("%s = call {double, double} @llvm.modf(double %x)"
                      "%r = extractvalue {double, double} %s, 1");
}

TEST(Lowering, StrictOperations) {
  expectSameResults("%r = call double @llvm.experimental.constrained.fdiv(double %x, double %y, "
                    R"(metadata !"round.dynamic", metadata !"fpexcept.strict"))");
}

TEST(Lowering, Reductions) {
  expectSameResults("%r = call double @llvm.vector.reduce.fadd(double %x, <4 x double> %v)");
  expectSameResults(
      "%r = call reassoc double @llvm.vector.reduce.fmul(double %x, <4 x double> %v)");
  expectSameResults("%r = call double @llvm.vector.reduce.fmin(<4 x double> %v)");
}

TEST(Lowering, MaskedMemory) {
  std::string Align = LLVM_VERSION_MAJOR >= 22 ? "" : ", i32 8", Expand = "expandload(ptr %q";
  for (const std::string &Load : {"load(ptr %q" + Align, Expand, "gather(<4 x ptr> %each" + Align})
    expectSameResults(
        formatv("%w = call <4 x double> @llvm.masked.{0}, <4 x i1> %m, <4 x double> %v)"
                "store <4 x double> %w, ptr %p, align 8  %r = fneg double %x",
                Load)
            .str());
  std::string Compress = "compressstore(<4 x double> %v, ptr %q";
  for (const std::string &Store : {"store(<4 x double> %v, ptr %q" + Align, Compress,
                                   "scatter(<4 x double> %v, <4 x ptr> %each" + Align})
    expectSameResults(
        formatv("call void @llvm.masked.{0}, <4 x i1> %m)  %r = fneg double %x", Store).str());
}

#if defined(__x86_64__)

TEST(Lowering, SingleInstructionsInAssembly) {
  for (StringRef Mnemonic : {"minpd", "maxpd"})
    expectSameResults(formatv(R"(
      %a = load <2 x double>, ptr %p, align 8
      %b = insertelement <2 x double> zeroinitializer, double %x, i32 0
      %w = call <2 x double> asm "{0} $1, $0", "=x,x,0"(<2 x double> %a, <2 x double> %b)
      store <2 x double> %w, ptr %p, align 8
      %r = fneg double %x)",
                              Mnemonic)
                          .str());
}

using Complex = std::complex<double>;

void checkComplexModel(StringRef Name, bool IsBinary) {
  Jit Program(formatv(R"(
    declare {{double, double} @{0}(double, double{1})
    define {{double, double} @f(double %a, double %b, double %c, double %d) {{
      %r = call {{double, double} @{0}(double %a, double %b{1})
      ret {{double, double} %r
    })",
                      Name, IsBinary ? ", double %c, double %d" : "")
                  .str());
  EXPECT_TRUE(addModel(*Program.module().getFunction("f")));
  lowerIntrinsics(Program.module());
  // Both sides of every branch cut are among these points.
  for (double X : {-2.5, -0.5, -0.0, 0.0, 0.75, 3.0})
    for (double Y : {-1.5, -0.25, -0.0, 0.0, 0.5, 2.0}) {
      using Signature = Complex(Complex, Complex);
      Complex Want = Program.lookup<Signature>("f")({X, Y}, {1.5, -0.5});
      Complex Got = Program.lookup<Signature>("f.model")({X, Y}, {1.5, -0.5});
      EXPECT_TRUE(std::isinf(Want.real()) || abs(Got - Want) <= 1e-14 * (1 + abs(Want)))
          << Name.str() << Complex(X, Y) << " gives " << Got << " for " << Want;
    }
}

TEST(Lowering, ComplexModels) {
  for (StringRef Name : split("cacos cacosh casin casinh catan catanh ccos ccosh cexp clog clog10 "
                              "conj cproj csin csinh csqrt ctan ctanh",
                              ' '))
    checkComplexModel(Name, false);
  for (StringRef Name : {"cpow", "__muldc3"})
    checkComplexModel(Name, true);
}

/// Calls an intrinsic on operands in 64-byte slots, and stores its result in the slot after them.
struct IntrinsicCall {
  static constexpr unsigned SlotBytes = 64, ResultSlot = 7, ArraySlot = 8;
  struct alignas(SlotBytes) Memory : std::array<char, 32 * SlotBytes> {};

  FunctionType *Ty;
  Function *Caller;

  IntrinsicCall(Module &M, Intrinsic::ID ID) {
    IRBuilder<> B(M.getContext());
    Function *Callee = Intrinsic::getOrInsertDeclaration(&M, ID);
    Ty = Callee->getFunctionType();
    Caller = Function::Create(FunctionType::get(B.getVoidTy(), B.getPtrTy(), false),
                              GlobalValue::ExternalLinkage, "f", M);
    B.SetInsertPoint(BasicBlock::Create(M.getContext(), "", Caller));
    auto Slot = [&](unsigned I) {
      return B.CreatePtrAdd(Caller->getArg(0), B.getInt64(I * SlotBytes));
    };
    SmallVector<Value *> Arguments;
    for (Argument &A : Callee->args()) {
      // As a rounding mode, 4 is the current one; it is also a valid scale.
      if (A.hasAttribute(Attribute::ImmArg))
        Arguments.push_back(ConstantInt::get(
            A.getType(),
            Callee->getName().contains("sse41") || Callee->getName().contains(".dp.") ? 0x7A : 4));
      else if (A.getType()->isPointerTy())
        Arguments.push_back(Slot(ArraySlot + 8));
      else
        Arguments.push_back(B.CreateLoad(A.getType(), Slot(A.getArgNo())));
    }
    if (Value *Result = B.CreateCall(Callee, Arguments); !Result->getType()->isVoidTy())
      B.CreateStore(Result, Slot(ResultSlot));
    B.CreateRetVoid();
  }
};

template <class T> void fill(char *Slot, function_ref<T()> Next) {
  std::generate_n(reinterpret_cast<T *>(Slot), IntrinsicCall::SlotBytes / sizeof(T), Next);
}

/// Fills a slot with small numbers of both signs, or with random bits for a mask.
void fillSlot(char *Slot, Type *Ty, std::mt19937 &Random) {
  auto Small = [&] { return static_cast<int>(Random() % 64) - 32; };
  Type *Element = Ty->getScalarType();
  if (Element->isFloatTy())
    fill<float>(Slot, [&] { return (Small() + 0.5) / 8; });
  else if (Element->isDoubleTy())
    fill<double>(Slot, [&] { return (Small() + 0.5) / 8; });
  else if (Element->isIntegerTy(64))
    fill<int64_t>(Slot, Small);
  else if (Element->isIntegerTy(32))
    fill<int32_t>(Slot, Small);
  else
    fill<char>(Slot, [&] { return Random(); });
}

template <class T> void expectCloseLanes(const char *Got, const char *Want) {
  for (unsigned I = 0; I < IntrinsicCall::SlotBytes / sizeof(T); ++I) {
    T X = reinterpret_cast<const T *>(Got)[I], Y = reinterpret_cast<const T *>(Want)[I];
    EXPECT_TRUE(!memcmp(&X, &Y, sizeof X) || (std::isnan(X) && std::isnan(Y)) ||
                std::abs(X - Y) <= 1e-3 * std::abs(Y))
        << "lane " << I << " is " << X << " for " << Y;
  }
}

/// Returns whether the intrinsic is lowered.
bool checkX86Model(Intrinsic::ID ID, std::mt19937 &Random) {
  LLVMContext Context;
  Module Scratch("", Context);
  IntrinsicCall Probe(Scratch, ID);
  if (!lower(*Probe.Caller))
    return false;
  // The models of step functions have the right slope but not the right value.
  static const Regex Steps("sse41.round|avx.round|rndscale|getexp|reduce");
  if (Steps.match(Intrinsic::getBaseName(ID)))
    return true;

  Jit Program;
  addModel(*IntrinsicCall(Program.module(), ID).Caller);
  lowerIntrinsics(Program.module());
  for (int Trial = 0; Trial < 8; ++Trial) {
    IntrinsicCall::Memory Want{};
    auto Slot = [](auto &Bytes, unsigned I) { return &Bytes[I * IntrinsicCall::SlotBytes]; };
    for (auto [Index, Ty] : enumerate(Probe.Ty->params()))
      fillSlot(Slot(Want, Index), Ty, Random);
    std::generate(Slot(Want, IntrinsicCall::ArraySlot), Want.end(), [&] { return Random(); });
    IntrinsicCall::Memory Got = Want;
    Program.lookup<void(char *)>("f")(Want.data());
    Program.lookup<void(char *)>("f.model")(Got.data());
    bool IsFloat = Probe.Ty->getReturnType()->getScalarType()->isFloatTy();
    (IsFloat ? expectCloseLanes<float>
             : expectCloseLanes<double>)(Slot(Got, IntrinsicCall::ResultSlot),
                                         Slot(Want, IntrinsicCall::ResultSlot));
    EXPECT_TRUE(std::equal(Slot(Got, IntrinsicCall::ArraySlot), Got.end(),
                           Slot(Want, IntrinsicCall::ArraySlot)));
  }
  return true;
}

TEST(Lowering, X86Models) {
  StringMap<bool> Features = sys::getHostCPUFeatures();
  if (!Features.lookup("avx2") || !Features.lookup("fma"))
    GTEST_SKIP() << "the processor lacks AVX2";
  bool HasAVX512 = Features.lookup("avx512vl") && Features.lookup("avx512dq");
  Regex Runnable(HasAVX512 ? R"(^llvm\.x86\.(sse[0-9]*|avx|avx2|fma|avx512)\.)"
                           : R"(^llvm\.x86\.(sse[0-9]*|avx|avx2|fma)\.)");
  std::mt19937 Random;
  unsigned Lowered = 0;
  for (Intrinsic::ID ID = 1; ID < Intrinsic::num_intrinsics; ++ID) {
    if (!Runnable.match(Intrinsic::getBaseName(ID)) || Intrinsic::isOverloaded(ID))
      continue;
    SCOPED_TRACE(Intrinsic::getBaseName(ID).str());
    Lowered += checkX86Model(ID, Random);
  }
  EXPECT_GT(Lowered, 80U);
}

#endif

} // namespace
