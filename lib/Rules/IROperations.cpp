// Recognises and emits the operations of the scalar rule table in LLVM IR.

#include "Rules/IROperations.h"

#include "Core/Intrinsics.h"
#include "Support/Compat.h"
#include "Support/Marks.h"

#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Regex.h"

using namespace llvm;

namespace kinase {
namespace {

/// An opcode, with the name of its row.
struct Binding {
  unsigned Code;
  StringLiteral Row;
};

constexpr Binding Opcodes[] = {
    {Instruction::FNeg, "fneg"}, {Instruction::FAdd, "fadd"}, {Instruction::FSub, "fsub"},
    {Instruction::FMul, "fmul"}, {Instruction::FDiv, "fdiv"}, {Instruction::FRem, "fmod"},
};

/// The rows whose intrinsics have other names than they do.
constexpr ScalarAlias RenamedIntrinsics[] = {
    {"arithmetic.fence", "fence"},
    {"maximum", "fmaximum"},
    {"maximumnum", "fmaximum_num"},
    {"maxnum", "fmax"},
    {"minimum", "fminimum"},
    {"minimumnum", "fminimum_num"},
    {"minnum", "fmin"},
};

/// The suffix of a function's name says how many bits its type has; 0 stands for `long double`.
struct Suffix {
  StringLiteral Text;
  unsigned Bits;
};

constexpr Suffix Suffixes[] = {{"", 64},    {"f", 32},    {"l", 0},    {"f16", 16},   {"f32", 32},
                               {"f64", 64}, {"f32x", 64}, {"f64x", 0}, {"f128", 128}, {"q", 128}};

/// The tables above and the names in libm, indexed for look-up.
struct Spellings {
  struct LibraryFunction {
    const ScalarRule *Rule = nullptr;
    unsigned Bits = 0;
  };

  DenseMap<unsigned, const ScalarRule *> ByOpcode, ByIntrinsic;
  DenseMap<const ScalarRule *, unsigned> OpcodeOf, IntrinsicOf;
  StringMap<LibraryFunction> ByName;
  const ScalarRule &Graft = scalarRule("graft");

  Spellings();
  void addLibmFamily(StringRef Name, const ScalarRule &Rule);
};

} // namespace

static constexpr StringLiteral RuntimePrefix = "kinase_";

/// The name with a suffix for its type, which comes before the `_r` of a reentrant function.
static std::string withSuffix(StringRef Name, StringRef Suffix) {
  bool Reentrant = Name.consume_back("_r");
  return (Name + Suffix + (Reentrant ? "_r" : "")).str();
}

Spellings::Spellings() {
  for (auto [Code, Row] : Opcodes) {
    ByOpcode[Code] = &scalarRule(Row);
    OpcodeOf[&scalarRule(Row)] = Code;
  }
  auto AddIntrinsic = [&](StringRef Name, const ScalarRule &Rule) {
    // Where libm takes a pointer, the intrinsic of that name returns a struct.
    Intrinsic::ID Code = Intrinsic::lookupIntrinsicID(("llvm." + Name).str());
    if (Code && !Rule.operands().contains('p')) {
      ByIntrinsic[Code] = &Rule;
      IntrinsicOf[&Rule] = Code;
    }
  };
  for (const ScalarRule &Rule : scalarRules())
    AddIntrinsic(Rule.Name, Rule);
  for (auto [Name, Row] : RenamedIntrinsics)
    AddIntrinsic(Name, scalarRule(Row));
  for (const ScalarRule &Rule : scalarRules())
    if (Rule.Traits & ScalarRule::InRuntime)
      addLibmFamily((RuntimePrefix + Rule.Name).str(), Rule);
    else if (!(Rule.Traits & ScalarRule::NotInLibm))
      addLibmFamily(Rule.Name, Rule);
  for (auto [Name, Row] : scalarAliases())
    addLibmFamily(Name, scalarRule(Row));
}

void Spellings::addLibmFamily(StringRef Name, const ScalarRule &Rule) {
  for (auto [Text, Bits] : Suffixes) {
    std::string Typed = withSuffix(Name, Text);
    ByName[Typed] = ByName["__" + Typed + "_finite"] = LibraryFunction{&Rule, Bits};
  }
}

static const Spellings &spellings() {
  static const Spellings Instance;
  return Instance;
}

static bool hasKind(const Type *Ty, char Kind, const Type *RealTy) {
  switch (Kind) {
  case 'f':
    return Ty == RealTy && Ty->isFPOrFPVectorTy();
  case 'g':
    return Ty->isFPOrFPVectorTy();
  case 'i':
    return Ty->isIntegerTy();
  default:
    return Ty->isPointerTy();
  }
}

/// The operation's floating type, if the call has the row's signature.
static Type *matchSignature(const CallBase &Call, const ScalarRule &Rule) {
  StringRef Kinds = Rule.operands();
  if (Call.arg_size() != Kinds.size())
    return nullptr;
  Type *RealTy = Call.getArgOperand(Kinds.find('f'))->getType();
  for (auto [Argument, Kind] : zip_equal(Call.args(), Kinds))
    if (!hasKind(Argument->getType(), Kind, RealTy))
      return nullptr;
  return hasKind(Call.getType(), Rule.result(), RealTy) ? RealTy : nullptr;
}

bool isComparisonOrRounding(const Instruction &I) {
  static const Regex OfTargets(
      R"(^llvm\.(x86\.(sse|sse2|sse41|avx|avx2|avx512)\.(mask\.)?)"
      R"((cmp|u?comi(eq|neq|lt|le|gt|ge)|vcomi|movmsk|pmovmskb|[vp]test(z|c|nzc)|fpclass|)"
      R"(v?cvtt?\.?[ps][sd]2\.?u?(dq|qq|si|si64)))"
      R"(|nvvm\.[df]2u?(i|ll)\.r[nzmp]|aarch64\.neon\.(fcvt[amnpz][su]|facg[et]))(\..*)?$)");
  const auto *Call = dyn_cast<IntrinsicInst>(&I);
  if (!Call)
    return isa<CmpInst, FPToSIInst, FPToUIInst>(I);
  if (Call->getCalledFunction()->isTargetIntrinsic())
    return OfTargets.match(Call->getCalledFunction()->getName());
  return is_contained({Intrinsic::fptosi_sat, Intrinsic::fptoui_sat, Intrinsic::lrint,
                       Intrinsic::llrint, Intrinsic::lround, Intrinsic::llround,
                       Intrinsic::is_fpclass, Intrinsic::ctlz, Intrinsic::cttz},
                      Call->getIntrinsicID());
}

const Function *getLibraryCallee(const CallBase &Call) {
  const auto *Callee = dyn_cast<Function>(Call.getCalledOperand());
  return Callee && Callee->isDeclarationForLinker() ? Callee : nullptr;
}

static const ScalarRule *findLibmFunction(const CallBase &Call, StringRef Name) {
  auto [Rule, Bits] = spellings().ByName.lookup(Name);
  Type *RealTy = Rule ? matchSignature(Call, *Rule) : nullptr;
  if (!RealTy || RealTy->isVectorTy())
    return nullptr;
  unsigned Width = RealTy->getScalarSizeInBits();
  return (Bits ? Width == Bits : Width >= 64) ? Rule : nullptr;
}

const ScalarRule *findOperation(const Instruction &I) {
  if (I.isUnaryOp() || I.isBinaryOp())
    return spellings().ByOpcode.lookup(I.getOpcode());
  const auto *Call = dyn_cast<CallBase>(&I);
  const Function *Callee = Call ? getLibraryCallee(*Call) : nullptr;
  if (!Callee)
    return nullptr;
  if (Callee->isIntrinsic())
    return spellings().ByIntrinsic.lookup(Callee->getIntrinsicID());
  return isGraft(I) ? &spellings().Graft : findLibmFunction(*Call, Callee->getName());
}

const ScalarRule *findScalarRule(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  std::optional<StringRef> Like = Call ? marks::Like.get(*Call) : std::nullopt;
  if (!Like)
    return findOperation(I);
  const ScalarRule *Rule = findScalarRule(*Like);
  return Rule && matchSignature(*Call, *Rule) ? Rule : nullptr;
}

const ScalarRule *findScalarRule(StringRef LibmName) {
  return spellings().ByName.lookup(LibmName).Rule;
}

Intrinsic::ID getIntrinsicFor(const ScalarRule &Rule) {
  return spellings().IntrinsicOf.lookup(&Rule);
}

void markPure(CallBase &Call) {
  Call.setDoesNotAccessMemory();
  Call.setDoesNotThrow();
  Call.addFnAttr(Attribute::WillReturn);
}

/// The nearest type to `Ty` for which the library has the function.
static Type *getLibraryType(const Module &M, const ScalarRule &Rule, Type *Ty) {
  bool IsOurs = Rule.Traits & ScalarRule::InRuntime;
  if (IsOurs && Ty->getScalarSizeInBits() < 64)
    return Type::getDoubleTy(M.getContext());
  if (IsOurs && Ty->isFP128Ty() && tripleOf(M).isX86())
    return Type::getX86_FP80Ty(M.getContext());
  return Ty->is16bitFPTy() ? Type::getFloatTy(M.getContext()) : Ty;
}

static std::string getLibraryName(const Module &M, const ScalarRule &Rule, const Type *Ty) {
  StringRef Prefix = Rule.Traits & ScalarRule::InRuntime ? StringRef(RuntimePrefix) : "";
  std::string Name = (Prefix + Rule.Name).str();
  if (Ty->isFloatTy() || Ty->isDoubleTy())
    return withSuffix(Name, Ty->isFloatTy() ? "f" : "");
  return withSuffix(Name, Ty->isFP128Ty() && tripleOf(M).isX86() ? "f128" : "l");
}

static Value *createScalarLibraryCall(IRBuilderBase &B, const ScalarRule &Rule, Type *Ty,
                                      ArrayRef<Value *> Operands) {
  Module &M = *B.GetInsertBlock()->getModule();
  Type *LibraryTy = getLibraryType(M, Rule, Ty);
  SmallVector<Value *, 3> Arguments;
  SmallVector<Type *, 3> Parameters;
  for (Value *Operand : Operands) {
    Arguments.push_back(Operand->getType() == Ty ? B.CreateFPCast(Operand, LibraryTy) : Operand);
    Parameters.push_back(Arguments.back()->getType());
  }
  std::string Name = getLibraryName(M, Rule, LibraryTy);
  // A file may use a name such as `y1` for something private of its own.
  if (GlobalValue *Namesake = M.getNamedValue(Name); Namesake && Namesake->hasLocalLinkage())
    Namesake->setName(Name + ".local");
  CallInst *Call = B.CreateCall(
      M.getOrInsertFunction(Name, FunctionType::get(LibraryTy, Parameters, false)), Arguments);
  markPure(*Call);
  return B.CreateFPCast(Call, Ty);
}

static Value *createLibraryCall(IRBuilderBase &B, const ScalarRule &Rule, Type *Ty,
                                ArrayRef<Value *> Operands) {
  auto *VectorTy = dyn_cast<FixedVectorType>(Ty);
  if (!VectorTy)
    return createScalarLibraryCall(B, Rule, Ty, Operands);
  Value *Result = PoisonValue::get(Ty);
  for (unsigned Lane : seq(VectorTy->getNumElements())) {
    SmallVector<Value *, 3> Scalars;
    for (Value *V : Operands)
      Scalars.push_back(V->getType()->isVectorTy() ? B.CreateExtractElement(V, Lane) : V);
    Value *Scalar = createScalarLibraryCall(B, Rule, Ty->getScalarType(), Scalars);
    Result = B.CreateInsertElement(Result, Scalar, Lane);
  }
  return Result;
}

/// Folds the call if it can, so that the `log(10)` in the slope of 10^x is never saved on a tape.
static Value *createFoldedIntrinsic(IRBuilderBase &B, Intrinsic::ID ID, Type *Ty,
                                    ArrayRef<Value *> Operands) {
  CallInst *Call = B.CreateIntrinsic(Ty, ID, Operands);
  Constant *Folded = ConstantFoldInstruction(Call, Call->getDataLayout());
  if (!Folded)
    return Call;
  Call->eraseFromParent();
  return Folded;
}

Value *createOperation(IRBuilderBase &B, const ScalarRule &Rule, ArrayRef<Value *> Operands) {
  assert(Rule.result() == 'f' && !Rule.operands().contains('p') && "not a pure real function");
  Type *Ty = Operands[Rule.operands().find('f')]->getType();
  if (unsigned Opcode = spellings().OpcodeOf.lookup(&Rule))
    return B.CreateNAryOp(Opcode, Operands);
  if (Intrinsic::ID ID = getIntrinsicFor(Rule))
    return createFoldedIntrinsic(B, ID, Ty, Operands);
  if (&Rule == &spellings().Graft)
    return createGraft(B, Operands[0], Operands[1]);
  return createLibraryCall(B, Rule, Ty, Operands);
}

bool isProduct(const Instruction &I) {
  const auto *Call = dyn_cast<IntrinsicInst>(&I);
  return I.getOpcode() == Instruction::FMul ||
         (Call && Call->getIntrinsicID() == Intrinsic::fmuladd);
}

bool choosesOperand(const Instruction &I) {
  const ScalarRule *Rule = findScalarRule(I);
  return isa<SelectInst>(I) || (Rule && (Rule->Name.contains("min") || Rule->Name.contains("max")));
}

} // namespace kinase
