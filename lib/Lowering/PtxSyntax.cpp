#include "Lowering/PtxSyntax.h"

using namespace llvm;

namespace kinase::lowering {

static SmallVector<StringRef, 4> splitAtCommas(StringRef Text) {
  SmallVector<StringRef, 4> Parts;
  for (Text = Text.trim(); !Text.empty();) {
    size_t Comma = Text.find(',', Text.starts_with("{") ? Text.find('}') : 0);
    Parts.push_back(Text.take_front(Comma).trim());
    Text = Text.substr(Comma).substr(1).trim();
  }
  return Parts;
}

SmallVector<StringRef, 4> elementsOfOperand(StringRef Operand) {
  return splitAtCommas(Operand.trim("{}"));
}

/// The bits of an element, or zero if the word names no type.
static unsigned bitsOfType(StringRef Word) {
  unsigned Bits = 0;
  Word.consume_back("x2");
  return Word == "pred" ? 1
         : Word.find_first_of("bsuf") == 0 && to_integer(Word.ltrim("bsuf"), Bits, 10) &&
                 is_contained({8U, 16U, 32U, 64U}, Bits)
             ? Bits
             : 0;
}

Type *ptxType(StringRef Word, LLVMContext &Context) {
  unsigned Bits = bitsOfType(Word);
  if (!Bits)
    return nullptr;
  Type *Element = Word.starts_with("bf")   ? Type::getBFloatTy(Context)
                  : !Word.starts_with("f") ? Type::getIntNTy(Context, Bits)
                  : Bits == 16             ? Type::getHalfTy(Context)
                  : Bits == 32             ? Type::getFloatTy(Context)
                                           : Type::getDoubleTy(Context);
  return Word.ends_with("x2") ? FixedVectorType::get(Element, 2) : Element;
}

SmallVector<PtxInstruction> parsePtx(StringRef Text) {
  SmallVector<PtxInstruction> All;
  for (StringRef Statement : split(Text, ';')) {
    Statement = Statement.ltrim("{} \t\n");
    if (Statement.empty() || Statement.starts_with(".reg"))
      continue;
    PtxInstruction &I = All.emplace_back();
    if (Statement.consume_front("@"))
      std::tie(I.Guard, Statement) = getToken(Statement);
    std::tie(I.Opcode, Statement) = getToken(Statement);
    I.Operands = splitAtCommas(Statement);
    I.Name = I.Opcode.split('.').first;
    for (StringRef Word : drop_begin(split(I.Opcode, '.')))
      (bitsOfType(Word) ? I.Types : I.Modifiers).push_back(Word);
  }
  return All;
}

} // namespace kinase::lowering
