// Restates the operations of CUDA device code in the terms that the rest of Kinase knows: libdevice
// as rows of the rule table, shuffles as exchanges, and barriers as such.
#include "Lowering/Lowering.h"

#include "Core/Intrinsics.h"
#include "Lowering/Families.h"
#include "Lowering/InlinePtx.h"
#include "Lowering/Rewrite.h"
#include "Rules/IRRules.h"
#include "Support/Calls.h"
#include "Support/Functions.h"
#include "Support/Marks.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;

namespace kinase::lowering {

using formula::Real;
using Reals = ArrayRef<Real>;

static Real norm(Reals X) { return X.size() == 1 ? X[0] : hypot(norm(X.drop_back()), X.back()); }

static constexpr double HalfSqrtPi = 0.5 / numbers::inv_sqrtpi;

/// Two of Newton's steps from the root of `Residual` leave it where it is, and give it the right
/// derivatives up to the third. The residual's slope is e^(-y^2) over `HalfSqrtPi`.
static Real inverseOfErf(Real Root, function_ref<Real(Real)> Residual) {
  for ([[maybe_unused]] int Step : seq(2))
    Root = Root - Residual(Root) * HalfSqrtPi * exp(Root * Root);
  return Root;
}

static Real inverseOfErfc(Real X, Real Root) {
  return inverseOfErf(Root, [&](Real Y) { return X - call("erfc", Y); });
}

/// Where the slope of the product would cancel, Laplace's continued fraction has converged.
static Real scaledErfc(Reals X) {
  constexpr int Levels = 12, Far = 8;
  Real Near = select(X[0] < Far, X[0], 0), Large = select(X[0] < Far, Far, X[0]), Fraction = Large;
  for (int Level : reverse(seq(1, Levels)))
    Fraction = Large + 0.5 * Level / Fraction;
  return select(X[0] < Far, exp(Near * Near) * call("erfc", Near), numbers::inv_sqrtpi / Fraction);
}

namespace {
/// Functions of libdevice that libm lacks, without their suffixes for rounding. Each keeps its own
/// value, and takes the derivative of a row of the rule table or of a formula.
struct Lookalike {
  StringLiteral Names;
  StringLiteral Row;
  Real (*Formula)(Reals) = nullptr;
  /// Whether the formula also gets the function's value, as a constant.
  bool IsInverse = false;
};
} // namespace

static constexpr Lookalike Lookalikes[] = {
    {"fadd dadd", "fadd"},
    {"fsub dsub", "fsub"},
    {"fmul dmul", "fmul"},
    {"fdiv ddiv fast_fdividef", "fdiv"},
    {"fma fmaf fmaf_ieee", "fma"},
    {"fsqrt dsqrt", "sqrt"},
    {"frsqrt", "rsqrt"},
    {"powi powif", "powi"},
    {"frcp drcp", "", [](Reals X) { return 1 / X[0]; }},
    {"double2float", "", [](Reals X) { return X[0]; }},
    {"saturatef", "", [](Reals X) { return binary("fmin", 1, binary("fmax", X[0], 0)); }},
    {"rcbrt rcbrtf", "", [](Reals X) { return 1 / call("cbrt", X[0]); }},
    {"norm3d norm3df norm4d norm4df", "", norm},
    {"rhypot rhypotf rnorm3d rnorm3df rnorm4d rnorm4df", "", [](Reals X) { return 1 / norm(X); }},
    {"normcdf normcdff", "",
     [](Reals X) { return call("erfc", X[0] * -numbers::inv_sqrt2) * 0.5; }},
    {"erfcx erfcxf", "", scaledErfc},
    {"erfinv erfinvf", "",
     [](Reals X) { return inverseOfErf(X[1], [&](Real Y) { return call("erf", Y) - X[0]; }); },
     true},
    {"erfcinv erfcinvf", "", [](Reals X) { return inverseOfErfc(X[0], X[1]); }, true},
    {"normcdfinv normcdfinvf", "",
     [](Reals X) { return inverseOfErfc(2 * X[0], X[1] * -numbers::inv_sqrt2) * -numbers::sqrt2; },
     true},
};

/// Those that round a float to an integer, or classify it. Their results are constants.
static constexpr StringLiteral Conversions =
    "float2int float2uint float2ll float2ull double2int double2uint double2ll double2ull llrint "
    "llrintf llround llroundf ilogb ilogbf isnand isnanf isinfd isinff isfinited finitef signbitd "
    "signbitf";

static bool isAmong(StringRef Names, StringRef Name) {
  for (StringRef Rounding : {"_rn", "_rz", "_ru", "_rd"})
    Name.consume_back(Rounding);
  return is_contained(split(Names, ' '), Name);
}

static const Lookalike *findLookalike(StringRef Name) {
  for (const Lookalike &Each : Lookalikes)
    if (isAmong(Each.Names, Name))
      return &Each;
  return nullptr;
}

/// `norm` and `rnorm` take a length and an array.
static void lowerNormOfArray(CallBase &Call, bool IsReciprocal) {
  Rewrite R(Call);
  Type *Ty = R.Call.getType();
  Instruction *After = &*R.B.GetInsertPoint();
  Value *Sum = storeInLocal(R.B, Constant::getNullValue(Ty));
  auto [Body, Index] = SplitBlockAndInsertSimpleForLoop(
      R.B.CreateBinaryIntrinsic(Intrinsic::smax, R.operand(0), R.B.getInt32(1)),
      After->getIterator());
  R.B.SetInsertPoint(Body);
  Value *Element = R.B.CreateLoad(Ty, R.B.CreateGEP(Ty, R.operand(1), Index));
  R.B.CreateStore(R.operation("hypot", {R.B.CreateLoad(Ty, Sum), Element}), Sum);
  R.B.SetInsertPoint(After);
  Value *Norm = R.B.CreateLoad(Ty, Sum);
  R.Call.setOnlyReadsMemory();
  R.graft(IsReciprocal ? R.B.CreateFDiv(ConstantFP::get(Ty, 1), Norm) : Norm);
}

/// The bodies in libdevice are approximations that work on bits, so none is ever differentiated.
static bool lowerLibdevice(CallBase &Call, StringRef Symbol) {
  StringRef Name = Symbol.drop_front(LibdevicePrefix.size());
  if (isAmong(Conversions, Name)) {
    markPure(Call);
    marks::Inactive.set(Call);
    return true;
  }
  if (isAmong("norm normf rnorm rnormf", Name))
    return lowerNormOfArray(Call, Name.starts_with("r")), true;
  bool TakesFloats =
      any_of(Call.args(), [](Value *V) { return V->getType()->isFloatingPointTy(); });
  if (Call.getType()->isIntegerTy() || !TakesFloats)
    return false;
  Rewrite R(Call);
  SmallVector<Value *, 3> Operands(R.Call.args());
  bool IsPure = none_of(Operands, [](Value *V) { return V->getType()->isPointerTy(); });
  if (IsPure)
    markPure(R.Call);
  const Lookalike *Like = findLookalike(Name);
  Name.consume_front("fast_");
  if (const ScalarRule *Rule = findScalarRule(Name); Rule && IsPure) {
    Value *Result = createOperation(R.B, *Rule, Operands);
    if (auto *Operation = dyn_cast<CallInst>(Result))
      marks::Libdevice.set(*Operation, Symbol);
    R.replaceWith(Result);
  } else if (Like && Like->Formula) {
    IRFormulaBuilder Formulas(R.B, R.Call.getType());
    auto Wrap = [&](Value *V) { return Formulas.wrap(R.B.CreateFPCast(V, R.Call.getType())); };
    if (Like->IsInverse)
      Operands.push_back(&R.Call);
    R.graft(IRFormulaBuilder::unwrap(Like->Formula(to_vector(map_range(Operands, Wrap)))));
  } else if (Like) {
    R.graft(R.operation(Like->Row, Operands));
  } else {
    R.Call.setCalledFunction(
        R.Call.getModule()->getOrInsertFunction(Name, R.Call.getFunctionType()));
    marks::Libdevice.set(R.Call, Symbol);
  }
  return true;
}

/// The halves of a double, as the operations on bits that the analyses follow.
static bool lowerHalves(CallBase &Call, StringRef Name) {
  if (!is_contained({"d2i.lo", "d2i.hi", "lohi.i2d"}, Name))
    return false;
  Rewrite R(Call);
  Type *Bits = R.B.getInt64Ty();
  if (Name == "lohi.i2d") {
    Value *High = R.B.CreateShl(R.B.CreateZExt(R.operand(1), Bits), 32);
    Value *Whole = R.B.CreateOr(High, R.B.CreateZExt(R.operand(0), Bits));
    R.replaceWith(R.B.CreateBitCast(Whole, R.B.getDoubleTy()));
    return true;
  }
  Value *Whole = R.B.CreateBitCast(R.operand(0), Bits);
  R.replaceWith(
      R.B.CreateTrunc(Name == "d2i.hi" ? R.B.CreateLShr(Whole, 32) : Whole, R.B.getInt32Ty()));
  return true;
}

namespace {
struct Shuffle {
  StringLiteral Intrinsic, Wrapper;
  unsigned Clamp;
};
} // namespace

/// The index in this table is the first word of the route. The others are PTX's mask, `b` and `c`.
static constexpr Shuffle Shuffles[] = {
    {"llvm.nvvm.shfl.sync.idx.", "_Z11__shfl_syncj", 31},
    {"llvm.nvvm.shfl.sync.up.", "_Z14__shfl_up_syncj", 0},
    {"llvm.nvvm.shfl.sync.down.", "_Z16__shfl_down_syncj", 31},
    {"llvm.nvvm.shfl.sync.bfly.", "_Z15__shfl_xor_syncj", 31},
};

/// CUDA's headers shuffle 64 bits in two halves, and gradients can't be summed by halves. So their
/// wrappers are taken whole.
static bool lowerShuffle(CallBase &Call, StringRef Symbol) {
  constexpr unsigned WarpSize = 32;
  for (auto [Mode, Each] : enumerate(Shuffles)) {
    bool IsWide = Symbol.starts_with(Each.Wrapper) && Call.arg_size() == 4 &&
                  Call.getType()->getScalarSizeInBits() == 64;
    if (!IsWide && (!Symbol.starts_with(Each.Intrinsic) || Call.getType()->isStructTy()))
      continue;
    Rewrite R(Call);
    Value *Control = R.operand(3);
    if (IsWide)
      Control = R.B.CreateOr(R.B.CreateShl(R.B.CreateSub(R.B.getInt32(WarpSize), Control), 8),
                             Each.Clamp);
    R.replaceWith(createExchange(R.B, R.operand(1),
                                 {R.B.getInt32(Mode), R.operand(0), R.operand(2), Control}));
    return true;
  }
  return false;
}

/// The value of 64 bits that `V` is a half of, or null, and whether it is the upper one.
static std::pair<Value *, bool> wholeOf(Value *V) {
  using namespace PatternMatch;
  Value *Whole = nullptr, *Source = nullptr;
  uint64_t Index = 0;
  if (match(V, m_Trunc(m_Shr(m_Value(Whole), m_SpecificInt(32)))))
    Index = 1;
  else if (!match(V, m_Trunc(m_Value(Whole))) &&
           !match(V, m_ExtractElt(m_Value(Whole), m_ConstantInt(Index))))
    return {nullptr, false};
  while (match(Whole, m_BitCast(m_Value(Source))))
    Whole = Source;
  bool Fits = V->getType()->isIntegerTy(32) && Whole->getType()->getScalarSizeInBits() == 64 &&
              !Whole->getType()->isVectorTy();
  return {Fits ? Whole : nullptr, Index};
}

/// Two halves that take the same route travel as one.
bool joinExchanges(Function &F) {
  SmallVector<CallBase *> All = callsIn(F, isExchange);
  bool Changed = false;
  for (auto [Position, First] : enumerate(All)) {
    auto [Whole, IsUpper] = First ? wholeOf(First->getArgOperand(0)) : std::pair(nullptr, false);
    auto Later = drop_begin(All, Position + 1);
    auto *Second =
        find_if(Later, [&, First = First, Other = std::pair(Whole, !IsUpper)](CallBase *Each) {
          return Other.first && Each && Each->getParent() == First->getParent() &&
                 wholeOf(Each->getArgOperand(0)) == Other &&
                 std::equal(First->arg_begin() + 1, First->arg_end(), Each->arg_begin() + 1);
        });
    if (Second == Later.end())
      continue;
    IRBuilder<> B(First);
    Value *Bits = B.CreateBitCast(
        createExchange(B, Whole, SmallVector<Value *>(drop_begin(First->args(), 2))),
        B.getInt64Ty());
    Value *Halves[] = {B.CreateTrunc(Bits, B.getInt32Ty()),
                       B.CreateTrunc(B.CreateLShr(Bits, 32), B.getInt32Ty())};
    eraseCall(*std::exchange(*Second, nullptr), Halves[!IsUpper]);
    eraseCall(*First, Halves[IsUpper]);
    Changed = true;
  }
  return Changed;
}

namespace {
/// Keeps the instruction for its value.
struct Grafter final : PtxClient {
  Value *rounded(IRBuilderBase &B, StringRef Opcode, ArrayRef<Value *> Operands,
                 Value *Model) const override {
    auto RegisterOf = [&](Type *Ty) {
      return Ty->isFloatTy() || Ty->isDoubleTy() ? Ty : B.getIntNTy(Ty->getPrimitiveSizeInBits());
    };
    auto LetterOf = [](Type *Ty) {
      return Ty->isFloatTy()       ? 'f'
             : Ty->isDoubleTy()    ? 'd'
             : Ty->isIntegerTy(16) ? 'h'
             : Ty->isIntegerTy(32) ? 'r'
                                   : 'l';
    };
    Type *Result = RegisterOf(Model->getType());
    std::string Text = (Opcode + " $0").str(), Constraints = {'=', LetterOf(Result)};
    SmallVector<Value *, 3> Arguments;
    for (Value *V : Operands) {
      Arguments.push_back(B.CreateBitCast(V, RegisterOf(V->getType())));
      Text += ", $" + utostr(Arguments.size());
      Constraints += {',', LetterOf(Arguments.back()->getType())};
    }
    CallInst *Exact = B.CreateCall(
        InlineAsm::get(typeOfCall(Result, Arguments), Text + ";", Constraints, false), Arguments);
    markPure(*Exact);
    marks::Inactive.set(*Exact);
    return createGraft(B, B.CreateBitCast(Exact, Model->getType()), Model);
  }
};
} // namespace

bool lowerPtx(CallBase &Call) { return translatePtx(Call, Grafter()); }

/// `atomicAdd_block` and `atomicAdd_system`.
static bool lowerScopedSum(CallBase &Call, StringRef Name) {
  if (!Name.consume_front("atomic.add.gen.f."))
    return false;
  Rewrite R(Call);
  SyncScope::ID Scope = Name.starts_with("cta") ? R.B.getContext().getOrInsertSyncScopeID("block")
                                                : SyncScope::System;
  R.replaceWith(R.B.CreateAtomicRMW(AtomicRMWInst::FAdd, R.operand(0), R.operand(1), MaybeAlign(),
                                    AtomicOrdering::Monotonic, Scope));
  return true;
}

/// Those of a whole block or of lanes of a warp. One that counts threads may pair any two calls.
static bool isPlainBarrier(StringRef Name) {
  if (Name.consume_front("barrier.cta.") && Name.consume_back(".all")) {
    Name.consume_back(".aligned");
    return is_contained({"sync", "red.and", "red.or", "red.popc"}, Name);
  }
  return is_contained({"bar.warp.sync", "barrier0", "barrier0.and", "barrier0.or", "barrier0.popc"},
                      Name);
}

bool lowerNvptx(CallBase &Call) {
  const Function *Callee = Call.getCalledFunction();
  StringRef Name = Callee ? Callee->getName() : "";
  if (Name.starts_with(LibdevicePrefix))
    return lowerLibdevice(Call, Name);
  if (lowerShuffle(Call, Name))
    return true;
  if (!Name.consume_front("llvm.nvvm."))
    return false;
  if (!isPlainBarrier(Name) || marks::Barrier.isOn(Call))
    return lowerHalves(Call, Name) || lowerScopedSum(Call, Name);
  marks::Barrier.set(cast<CallInst>(Call));
  return true;
}

} // namespace kinase::lowering
