// CUDA's `__ldcs`, `__stwt` and their kin are inline assembly such as
//
//   ld.global.cs.v2.f32 {$0, $1}, [$2];
//
// A cache hint does not change what an access means in PTX's memory model, so it becomes a plain
// load or store. It stays whole, since two of its integers may be the halves of one double.
#include "Lowering/PtxAccess.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace kinase::lowering {
namespace {

struct PtxAccess {
  bool IsLoad = false, IsSigned = false;
  unsigned Elements = 1, Bits = 0;

  /// The number of the statement's operand that is the address.
  unsigned address() const { return IsLoad ? Elements : 0; }
  Align alignment() const { return Align(uint64_t{Elements} * Bits / 8); }
};

} // namespace

static bool changesNothing(StringRef Qualifier) {
  static constexpr StringLiteral Harmless =
      "global weak nc ca cg cs lu cv wb wt L1::evict_normal L1::evict_unchanged L1::evict_first "
      "L1::evict_last L1::no_allocate L2::64B L2::128B L2::256B";
  return is_contained(split(Harmless, ' '), Qualifier);
}

static std::optional<PtxAccess> parseOpcode(StringRef Opcode) {
  PtxAccess Access;
  Access.IsLoad = Opcode.consume_front("ld.");
  if (!Access.IsLoad && !Opcode.consume_front("st."))
    return std::nullopt;
  for (StringRef Word : split(Opcode, '.')) {
    if (is_contained({"v2", "v4", "v8"}, Word)) {
      Access.Elements = hexDigitValue(Word.back());
    } else if (Word.find_first_of("bsuf") == 0 && to_integer(Word.drop_front(), Access.Bits, 10)) {
      Access.IsSigned = Word.front() == 's';
    } else if (!changesNothing(Word)) {
      return std::nullopt;
    }
  }
  return is_contained({8U, 16U, 32U, 64U}, Access.Bits) ? std::optional(Access) : std::nullopt;
}

/// Without spaces, and with the statement's operands in their order.
static std::string expectedOperands(const PtxAccess &Access) {
  SmallVector<std::string, 4> Registers;
  for (unsigned Index = 0; Index < Access.Elements; Index++)
    Registers.push_back("$" + utostr(Access.IsLoad ? Index : Index + 1));
  std::string Data = Access.Elements == 1 ? Registers.front() : "{" + join(Registers, ",") + "}";
  std::string Address = "[$" + utostr(Access.address()) + "]";
  return Access.IsLoad ? Data + "," + Address + ";" : Address + "," + Data + ";";
}

static ArrayRef<Type *> registerTypes(const CallBase &Call, const PtxAccess &Access) {
  if (!Access.IsLoad)
    return Call.getFunctionType()->params().drop_front();
  return Call.getType()->isStructTy() ? Call.getType()->subtypes()
                                      : Call.getFunctionType()->subtypes().take_front();
}

/// An integer register may be wider than the element.
static bool fitsOperands(const CallBase &Call, const PtxAccess &Access) {
  if (Call.arg_empty() || !Call.getArgOperand(0)->getType()->isPointerTy() ||
      (Access.IsLoad ? Call.arg_size() != 1 : !Call.getType()->isVoidTy()))
    return false;
  ArrayRef<Type *> Registers = registerTypes(Call, Access);
  if (Registers.size() != Access.Elements || !all_equal(Registers))
    return false;
  Type *Ty = Registers.front();
  if (Ty->isIntegerTy())
    return Ty->getIntegerBitWidth() >= Access.Bits;
  return !Ty->isVectorTy() &&
         Call.getModule()->getDataLayout().getTypeSizeInBits(Ty) == Access.Bits;
}

static std::optional<PtxAccess> parseAccess(const CallBase &Call) {
  auto [Opcode, Rest] = getToken(cast<InlineAsm>(Call.getCalledOperand())->getAsmString());
  std::optional<PtxAccess> Access = parseOpcode(Opcode);
  std::string Operands = Rest.str();
  erase_if(Operands, isSpace);
  bool Fits = Access && Operands == expectedOperands(*Access) && fitsOperands(Call, *Access);
  return Fits ? Access : std::nullopt;
}

static Type *memoryType(const CallBase &Call, const PtxAccess &Access) {
  Type *Element = registerTypes(Call, Access).front();
  if (Element->isIntegerTy())
    Element = Type::getIntNTy(Call.getContext(), Access.Bits);
  return Access.Elements == 1 ? Element : FixedVectorType::get(Element, Access.Elements);
}

static Value *createLoad(IRBuilderBase &B, const CallBase &Call, const PtxAccess &Access) {
  Value *Loaded =
      B.CreateAlignedLoad(memoryType(Call, Access), Call.getArgOperand(0), Access.alignment());
  auto Widen = [&](Value *Element) {
    Type *Register = registerTypes(Call, Access).front();
    return Access.IsSigned ? B.CreateSExt(Element, Register) : B.CreateZExt(Element, Register);
  };
  if (Access.Elements == 1)
    return Widen(Loaded);
  Value *Result = PoisonValue::get(Call.getType());
  for (unsigned Index = 0; Index < Access.Elements; Index++)
    Result = B.CreateInsertValue(Result, Widen(B.CreateExtractElement(Loaded, Index)), Index);
  return Result;
}

static void createStore(IRBuilderBase &B, const CallBase &Call, const PtxAccess &Access) {
  Value *Stored = PoisonValue::get(memoryType(Call, Access));
  for (auto [Index, Register] : enumerate(drop_begin(Call.args()))) {
    Value *Element = B.CreateTrunc(Register, Stored->getType()->getScalarType());
    Stored = Access.Elements == 1 ? Element : B.CreateInsertElement(Stored, Element, Index);
  }
  B.CreateAlignedStore(Stored, Call.getArgOperand(0), Access.alignment());
}

bool lowerPtxAccess(CallBase &Call) {
  std::optional<PtxAccess> Access = isa<CallInst>(Call) ? parseAccess(Call) : std::nullopt;
  if (!Access)
    return false;
  IRBuilder<> B(&Call);
  if (Access->IsLoad)
    Call.replaceAllUsesWith(createLoad(B, Call, *Access));
  else
    createStore(B, Call, *Access);
  Call.eraseFromParent();
  return true;
}

} // namespace kinase::lowering
