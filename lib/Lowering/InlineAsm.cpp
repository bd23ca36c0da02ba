// The inline assembly that numerical libraries use to steer the compiler: single instructions, such
// as Eigen's `minpd`, and statements with no instruction, which hide a value from the optimiser:
//
//   asm("" : "+x"(v));
//
// An output that is tied to an input is that input. For a float it becomes an arithmetic fence,
// which forbids the same algebra and has a derivative. Unlike the assembly, a fence needs no stack
// slot where the constraint allows memory, as Eigen's "+g,x" does.

#include "Lowering/Families.h"
#include "Lowering/Rewrite.h"
#include "Support/Compat.h"
#include "Support/Marks.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/InlineAsm.h"

using namespace llvm;

namespace kinase::lowering {
namespace {

struct Output {
  /// Where the output is stored, if it is not returned.
  Value *Address = nullptr;
  Align Alignment;
  Type *Ty = nullptr;
  /// The input that it is tied to.
  Value *Input = nullptr;
};

} // namespace

static SmallVector<Output, 2> readOutputs(const CallBase &Call, const InlineAsm &Asm) {
  ArrayRef<Type *> ResultTypes = Call.getFunctionType()->subtypes().take_front();
  if (Call.getType()->isStructTy())
    ResultTypes = Call.getType()->subtypes();

  SmallVector<Output, 2> Outputs;
  unsigned Argument = 0, Result = 0;
  for (StringRef Constraint : split(Asm.getConstraintString(), ',')) {
    if (Constraint.empty() || Constraint.starts_with("~"))
      continue;
    if (Constraint.starts_with("=*")) {
      Outputs.push_back({Call.getArgOperand(Argument), Call.getParamAlign(Argument).valueOrOne(),
                         Call.getParamElementType(Argument)});
      ++Argument;
    } else if (Constraint.starts_with("=")) {
      Outputs.push_back({nullptr, Align(), ResultTypes[Result++]});
    } else {
      if (unsigned Tied; !Constraint.consumeInteger(10, Tied))
        Outputs[Tied].Input = Call.getArgOperand(Argument);
      ++Argument;
    }
  }
  return Outputs;
}

static void createMemoryBarrier(IRBuilderBase &B) {
  FunctionType *Ty = FunctionType::get(B.getVoidTy(), /*isVarArg=*/false);
  marks::Inactive.set(*B.CreateCall(InlineAsm::get(Ty, "", "~{memory}", /*hasSideEffects=*/true)));
}

static bool lowerBarrier(CallBase &Call, const InlineAsm &Asm) {
  SmallVector<Output, 2> Outputs = readOutputs(Call, Asm);
  if (none_of(Outputs, [](const Output &O) { return O.Input; })) {
    // With no tied output, nothing moves. An untied result, though, is whatever a register held.
    if (!Call.getType()->isVoidTy())
      return false;
    marks::Inactive.set(Call);
    return true;
  }
  if (!all_of(Outputs, [](const Output &O) { return O.Input && O.Input->getType() == O.Ty; }))
    return false;

  Rewrite R(Call);
  SmallVector<Value *, 2> Results;
  for (const Output &O : Outputs) {
    Value *V = O.Ty->isFPOrFPVectorTy() ? R.operation("fence", O.Input) : O.Input;
    if (O.Address)
      R.B.CreateAlignedStore(V, O.Address, O.Alignment);
    else
      Results.push_back(V);
  }
  if (StringRef(Asm.getConstraintString()).contains("~{memory}"))
    createMemoryBarrier(R.B);
  if (Results.size() > 1)
    R.replaceWith(R.assemble(Results));
  else
    R.replaceWith(Results.empty() ? nullptr : Results.front());
  return true;
}

namespace {

/// An x86 instruction on packed floats, less its `ps` or `pd`. It reads the first `Reads` of the
/// registers that AT&T syntax lists, and writes the last.
struct AsmInstruction {
  StringLiteral Mnemonic;
  unsigned Registers, Reads;
  Value *(*Build)(Rewrite &, ArrayRef<Value *>);
};

Value *lesser(Rewrite &R, ArrayRef<Value *> X) {
  return R.B.CreateSelect(R.B.CreateFCmpOLT(X[1], X[0]), X[1], X[0]);
}
Value *greater(Rewrite &R, ArrayRef<Value *> X) {
  return R.B.CreateSelect(R.B.CreateFCmpOGT(X[1], X[0]), X[1], X[0]);
}
Value *fused(Rewrite &R, ArrayRef<Value *> X) { return R.operation("fma", X); }

constexpr AsmInstruction AsmInstructions[] = {
    {"min", 2, 2, lesser},   {"max", 2, 2, greater},     {"vmin", 3, 2, lesser},
    {"vmax", 3, 2, greater}, {"vfmadd231", 3, 3, fused},
};

} // namespace

/// What a register such as `$1` holds on entry, in a statement whose only output is its result.
static Value *readRegister(const CallBase &Call, const Output &Result, StringRef Register) {
  unsigned Number;
  if (!Register.consume_front("$") || Register.getAsInteger(10, Number) || Number > Call.arg_size())
    return nullptr;
  Value *V = Number == 0 ? Result.Input : Call.getArgOperand(Number - 1);
  return V && V->getType() == Call.getType() ? V : nullptr;
}

static bool lowerInstruction(CallBase &Call, const InlineAsm &Asm) {
  SmallVector<StringRef, 4> Words;
  SplitString(Asm.getAsmString(), Words, " \t\n,");
  StringRef Mnemonic = Words.front();
  Type *Ty = Call.getType();
  if (Asm.getDialect() != InlineAsm::AD_ATT || !Ty->isVectorTy() || Words.back() != "$0" ||
      !((Ty->getScalarType()->isFloatTy() && Mnemonic.consume_back("ps")) ||
        (Ty->getScalarType()->isDoubleTy() && Mnemonic.consume_back("pd"))))
    return false;
  const AsmInstruction *Found = find_if(AsmInstructions, [&](const AsmInstruction &Row) {
    return Row.Mnemonic == Mnemonic && Row.Registers + 1 == Words.size();
  });
  SmallVector<Output, 2> Outputs = readOutputs(Call, Asm);
  if (Found == std::end(AsmInstructions) || Outputs.size() != 1)
    return false;
  SmallVector<Value *, 3> Inputs;
  for (StringRef Register : ArrayRef(Words).slice(1, Found->Reads))
    Inputs.push_back(readRegister(Call, Outputs.front(), Register));
  if (is_contained(Inputs, nullptr))
    return false;
  Rewrite R(Call);
  R.replaceWith(Found->Build(R, Inputs));
  return true;
}

bool lowerInlineAsm(CallBase &Call) {
  const auto &Asm = cast<InlineAsm>(*Call.getCalledOperand());
  bool OnlyComments = all_of(split(Asm.getAsmString(), '\n'), [](StringRef Line) {
    return Line.trim().empty() || Line.trim().starts_with("#");
  });
  if (OnlyComments)
    return lowerBarrier(Call, Asm);
  return tripleOf(*Call.getModule()).isNVPTX() ? lowerPtx(Call) : lowerInstruction(Call, Asm);
}

} // namespace kinase::lowering
