// Checks how values cross calls: as leaves, as C structs, and in the signatures of derivatives.

#include "Core/Derivative.h"
#include "Support/Records.h"

#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"
#include "gtest/gtest.h"

using namespace llvm;
using namespace kinase;

namespace {

class InModule : public testing::Test {
protected:
  InModule() { M.setDataLayout("e-i64:64-f80:128"); }

  Type *type(StringRef Text) const {
    SMDiagnostic Error;
    return parseType(Text, Error, M);
  }

  Function *declare(StringRef Text) {
    return Function::Create(cast<FunctionType>(type(Text)), Function::ExternalLinkage, "f", M);
  }

  Record record(std::initializer_list<StringRef> Members) const {
    Record R(M.getDataLayout());
    for (StringRef Member : Members)
      R.append(type(Member));
    return R;
  }

  LLVMContext Context;
  Module M{"test", Context};
  IRBuilder<> B{Context};
};

using LeavesTest = InModule;

TEST_F(LeavesTest, AreScalarsAndVectorsInOrder) {
  Type *Whole = type("{i8, [2 x {float, ptr}], {}, <2 x double>}");
  std::vector<std::pair<Type *, uint64_t>> Found;
  for (const Leaf &L : leavesOf(Whole))
    Found.emplace_back(L.Ty, offsetOf(L, Whole, M.getDataLayout()));
  decltype(Found) Expected = {{type("i8"), 0},     {type("float"), 8}, {type("ptr"), 16},
                              {type("float"), 24}, {type("ptr"), 32},  {type("<2 x double>"), 48}};
  EXPECT_EQ(Found, Expected);
  EXPECT_TRUE(leavesOf(B.getVoidTy()).empty());
  EXPECT_EQ(leavesOf(B.getDoubleTy()).size(), 1U);
}

TEST_F(LeavesTest, ComeBackFromWhatTheyArePackedInto) {
  Function *F = declare("{double, {i32, ptr}} (double, i32, ptr)");
  B.SetInsertPoint(BasicBlock::Create(Context, "", F));
  Values Parameters(make_pointer_range(F->args()));
  createReturn(B, Parameters);
  EXPECT_FALSE(verifyFunction(*F, &errs()));
  EXPECT_EQ(returnedLeaves(*F), Parameters);
}

TEST_F(LeavesTest, AreNullWhereNotExtracted) {
  Function *F = declare("void ({double, ptr}, i32)");
  B.SetInsertPoint(BasicBlock::Create(Context, "", F));
  Value *Second = B.CreateExtractValue(F->getArg(0), 1);
  EXPECT_EQ(receivedLeaves(*F), (Values{nullptr, Second, F->getArg(1)}));
}

using RecordTest = InModule;

TEST_F(RecordTest, IsLaidOutAsInC) {
  EXPECT_EQ(record({}).size(), 0U);
  EXPECT_EQ(record({"float", "double", "float"}).size(), 24U);
  EXPECT_EQ(record({"float", "x86_fp80"}).size(), 32U);
  EXPECT_EQ(record({"{double, float}", "float"}).size(), 24U);
  // Two floats travel as a vector, but are not aligned as one.
  EXPECT_EQ(record({"float", "<2 x float>"}).size(), 12U);
}

TEST_F(RecordTest, MatchesWhatTheCallingConventionMakesOfIt) {
  EXPECT_TRUE(record({"double", "double"}).isReturnedAs(type("{double, double}"), false));
  EXPECT_TRUE(record({"float", "float"}).isReturnedAs(type("<2 x float>"), false));
  EXPECT_TRUE(
      record({"float", "float", "float"}).isReturnedAs(type("{<2 x float>, float}"), false));
  EXPECT_TRUE(record({"i32", "float"}).isReturnedAs(type("i64"), false));
}

TEST_F(RecordTest, RejectsOtherFloats) {
  EXPECT_FALSE(record({"float", "float"}).isReturnedAs(type("double"), false));
  EXPECT_FALSE(record({"double"}).isReturnedAs(type("i64"), false));
  EXPECT_FALSE(record({"double", "double"}).isReturnedAs(type("double"), false));
}

TEST_F(RecordTest, MayBeLongerOnlyInMemory) {
  EXPECT_TRUE(record({"double"}).isReturnedAs(type("[3 x double]"), true));
  EXPECT_FALSE(record({"double"}).isReturnedAs(type("{double, double}"), false));
}

/// A function of an active double, a constant float, an active pointer and an integer.
class SignatureTest : public InModule {
protected:
  SignatureTest() {
    Facts.F = declare("double (double, float, ptr, i32)");
    Facts.Parameters = {{B.getDoubleTy()}, {}, {nullptr, Activity::Active}, {}};
    Facts.Results = {{B.getDoubleTy()}};
    Facts.HasFloats = true;
  }

  Type *typeOf(Signature::Part P) const { return Signature(Key, P).declare()->getFunctionType(); }

  FunctionFacts Facts;
  DerivativeKey Key = {&Facts, Mode::Reverse};
};

TEST_F(SignatureTest, TangentHasOnlyTheActiveParts) {
  Key.M = Mode::Forward;
  EXPECT_EQ(typeOf(Signature::Tangent),
            type("{double, double} (double, float, ptr, i32, ptr, double)"));
  Key.NeedsResult = false;
  EXPECT_EQ(typeOf(Signature::Tangent), type("double (double, float, ptr, i32, ptr, double)"));
}

TEST_F(SignatureTest, HalvesMeetInAFrame) {
  EXPECT_EQ(typeOf(Signature::AugmentedPrimal),
            type("{double, ptr} (double, float, ptr, i32, ptr, ptr)"));
  EXPECT_EQ(typeOf(Signature::Adjoint), type("double (double, ptr)"));
}

TEST_F(SignatureTest, CatchableHalfTakesAPlaceForItsFrame) {
  Facts.Catchable = true;
  EXPECT_EQ(typeOf(Signature::AugmentedPrimal),
            type("double (double, float, ptr, i32, ptr, ptr, ptr)"));
}

TEST_F(SignatureTest, BundlesHaveAnEntryForEachLeaf) {
  Signature Whole(Key, Signature::Whole);
  Function *F = Whole.declare();
  Bundle Given = Whole.arguments(*F);
  ASSERT_EQ(Given.Shadows.size(), 4U);
  EXPECT_EQ(count(Given.Shadows, nullptr), 3);
  EXPECT_NE(Given.Shadows[2], nullptr);
  EXPECT_NE(Given.Arena, nullptr);
  EXPECT_EQ(Given.Frame, nullptr);
  EXPECT_EQ(Whole.flattenArguments(Given), Values(make_pointer_range(F->args())));
}

} // namespace
