// CUDA's `__ldcs`, `__stwt` and their kin are inline assembly such as
//
//   ld.global.cs.v2.f32 {$0, $1}, [$2];
//
// A cache hint does not change what an access means in PTX's memory model, so each element becomes
// a plain load or store. They keep the alignment of the whole, and the backend joins them again.
#include "Canonicalize/Lowering/PtxAccess.h"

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
  return Registers.size() == Access.Elements && all_of(Registers, [&](Type *Ty) {
           if (Ty->isIntegerTy())
             return Ty->getIntegerBitWidth() >= Access.Bits;
           return Call.getModule()->getDataLayout().getTypeSizeInBits(Ty) == Access.Bits;
         });
}

static std::optional<PtxAccess> parseAccess(const CallBase &Call) {
  auto [Opcode, Rest] = getToken(cast<InlineAsm>(Call.getCalledOperand())->getAsmString());
  std::optional<PtxAccess> Access = parseOpcode(Opcode);
  std::string Operands = Rest.str();
  erase_if(Operands, isSpace);
  bool Fits = Access && Operands == expectedOperands(*Access) && fitsOperands(Call, *Access);
  return Fits ? Access : std::nullopt;
}

bool lowerPtxAccess(CallBase &Call) {
  std::optional<PtxAccess> Access = isa<CallInst>(Call) ? parseAccess(Call) : std::nullopt;
  if (!Access)
    return false;
  IRBuilder<> B(&Call);
  Align Whole(uint64_t{Access->Elements} * Access->Bits / 8);
  Value *Result = Access->IsLoad ? PoisonValue::get(Call.getType()) : nullptr;
  for (auto [Index, Register] : enumerate(registerTypes(Call, *Access))) {
    Type *Element = Register->isIntegerTy() ? B.getIntNTy(Access->Bits) : Register;
    Value *Address = B.CreateConstInBoundsGEP1_64(Element, Call.getArgOperand(0), Index);
    Align Alignment = commonAlignment(Whole, Index * Access->Bits / 8);
    if (!Access->IsLoad) {
      B.CreateAlignedStore(B.CreateTrunc(Call.getArgOperand(Index + 1), Element), Address,
                           Alignment);
      continue;
    }
    Value *Loaded = B.CreateAlignedLoad(Element, Address, Alignment);
    Loaded = Access->IsSigned ? B.CreateSExt(Loaded, Register) : B.CreateZExt(Loaded, Register);
    Result = Access->Elements == 1 ? Loaded : B.CreateInsertValue(Result, Loaded, Index);
  }
  if (Result)
    Call.replaceAllUsesWith(Result);
  Call.eraseFromParent();
  return true;
}

} // namespace kinase::lowering
