// `cf.assert` has no room for numbers, and its message is lost when output goes to a pipe. So a
// failed check calls a function of its own, which needs only the C library.

#include "MLIR/Support/Checks.h"

#include "llvm/Support/FormatVariadic.h"

namespace mlir::kinase {

static constexpr StringLiteral StopName = "kinase.stop";

bool isStop(Operation *Op) {
  auto Call = dyn_cast<LLVM::CallOp>(Op);
  return Call && Call.getCallee().value_or("").starts_with(StopName);
}

/// Calls a function of the C library, which the module may have declared with another type.
static void callLibrary(Emitter &B, SymbolTable &Symbols, StringRef Name, LLVM::LLVMFunctionType Ty,
                        ValueRange Arguments) {
  if (!Symbols.lookup(Name)) {
    OpBuilder Detached(B.getContext());
    Symbols.insert(LLVM::LLVMFuncOp::create(Detached, B.getLoc(), Name, Ty));
  }
  Value Address;
  if (auto Declared = Symbols.lookup<func::FuncOp>(Name))
    Address = UnrealizedConversionCastOp::create(
                  B, LLVM::LLVMPointerType::get(B.getContext()),
                  func::ConstantOp::create(B, Declared.getFunctionType(), Name).getResult())
                  .getResult(0);
  else
    Address = LLVM::AddressOfOp::create(B, LLVM::LLVMPointerType::get(B.getContext()), Name);
  LLVM::CallOp::create(B, Ty, join({Address}, Arguments));
}

/// A function that prints its integers by this format, after all earlier output, and aborts.
static LLVM::LLVMFuncOp defineStop(Location Where, SymbolTable &Symbols, StringRef Format,
                                   TypeRange Integers) {
  Emitter B(Where, Where.getContext());
  Type Void = LLVM::LLVMVoidType::get(B.getContext()), Int = B.getI32Type();
  Type Pointer = LLVM::LLVMPointerType::get(B.getContext());
  auto Text = LLVM::GlobalOp::create(B, LLVM::LLVMArrayType::get(B.getI8Type(), Format.size()),
                                     /*isConstant=*/true, LLVM::Linkage::Private, "kinase.message",
                                     B.getStringAttr(Format));
  auto Stop = LLVM::LLVMFuncOp::create(B, StopName,
                                       LLVM::LLVMFunctionType::get(Void, llvm::to_vector(Integers)),
                                       LLVM::Linkage::Internal);
  Stop.setNoInline(true);
  for (Operation *New : {Text.getOperation(), Stop.getOperation()}) {
    SymbolTable::setSymbolVisibility(New, SymbolTable::Visibility::Private);
    Symbols.insert(New);
  }

  B.setInsertionPointToStart(Stop.addEntryBlock(B));
  callLibrary(B, Symbols, "fflush", LLVM::LLVMFunctionType::get(Int, Pointer),
              {LLVM::ZeroOp::create(B, Pointer)});
  constexpr int StandardError = 2;
  callLibrary(
      B, Symbols, "dprintf", LLVM::LLVMFunctionType::get(Int, {Int, Pointer}, true),
      join({LLVM::ConstantOp::create(B, Int, StandardError), LLVM::AddressOfOp::create(B, Text)},
           Stop.getArguments()));
  callLibrary(B, Symbols, "abort", LLVM::LLVMFunctionType::get(Void, {}), {});
  LLVM::UnreachableOp::create(B);
  return Stop;
}

/// `Format` is for `printf`, and takes the indices.
static void stopIf(Emitter &B, Value Condition, const Twine &Format, ValueRange Indices) {
  std::string Line;
  llvm::raw_string_ostream Out(Line);
  if (auto Place = B.getLoc()->findInstanceOf<FileLineColLoc>())
    Out << llvm::join(llvm::split(Place.getFilename().getValue(), '%'), "%%") << ':'
        << Place.getLine() << ':' << Place.getColumn() << ": ";
  Out << "error: " << Format << '\n' << '\0';

  auto If = scf::IfOp::create(B, Condition);
  OpBuilder::InsertionGuard Guard(B);
  B.setInsertionPointToStart(If.thenBlock());
  auto Integers = map_to_vector(Indices, [&](Value Index) -> Value {
    return arith::IndexCastOp::create(B, B.getI64Type(), Index);
  });
  SymbolTable Symbols(SymbolTable::getNearestSymbolTable(If));
  LLVM::CallOp::create(B, defineStop(B.getLoc(), Symbols, Line, ValueRange(Integers)), Integers);
}

void forbid(Emitter &B, Value Condition, const Twine &CauseAndCure) {
  stopIf(B, Condition, CauseAndCure, {});
}

void requireEqual(Emitter &B, ArrayRef<OpFoldResult> Left, ArrayRef<OpFoldResult> Right,
                  const Twine &CauseAndCure) {
  if (isEqualConstantIntOrValueArray(Left, Right))
    return;
  SmallVector<Value> Got = getValueOrCreateConstantIndexOp(B, B.getLoc(), Left);
  SmallVector<Value> Wanted = getValueOrCreateConstantIndexOp(B, B.getLoc(), Right);
  Value Differs = constant(B, B.getI1Type(), 0);
  for (auto [X, Y] : zip_equal(Got, Wanted))
    Differs = B.createOrFold<arith::OrIOp>(
        B.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ne, X, Y), Differs);
  std::string List = "[" + llvm::join(SmallVector<StringRef>(Left.size(), "%lld"), ", ") + "]";
  stopIf(B, Differs, llvm::formatv(CauseAndCure.str().c_str(), List, List), join(Got, Wanted));
}

void requireShape(Emitter &B, Value V, Value Like, const Twine &What) {
  auto Ty = dyn_cast<ShapedType>(V.getType());
  if (!Ty || Ty.hasStaticShape())
    return;
  auto Shape = isTensor(V) ? tensor::getMixedSizes : memref::getMixedSizes;
  SmallVector<OpFoldResult> Got = Shape(B, B.getLoc(), V);
  requireEqual(B, Got, Shape(B, B.getLoc(), Like),
               What + " has the shape {0}, but its value has {1}; give both one shape");
}

} // namespace mlir::kinase
