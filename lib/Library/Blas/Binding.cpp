#include "Library/Blas/Binding.h"

#include "Core/Intrinsics.h"
#include "Support/Bitcode.h"
#include "Support/Calls.h"
#include "Support/Functions.h"

using namespace llvm;

namespace kinase {

namespace blas {

/// What the library takes for a value of Rules.c.
static Value *encode(IRBuilderBase &B, Convention C, Type *Integer, const Parameter &P, Value *V) {
  if (P.isLetter())
    V = B.CreateTrunc(V, B.getInt8Ty());
  else if (P.K == Parameter::Option)
    V = C.IsFortran
            ? B.CreateSelect(B.CreateIsNull(V), B.getInt8(P.Letters[0]), B.getInt8(P.Letters[1]))
            : B.CreateSelect(B.CreateIsNull(V), B.getInt32(P.Codes[0]), B.getInt32(P.Codes[1]));
  if (P.K == Parameter::Integer && !C.IsFortran)
    V = B.CreateTrunc(V, Integer);
  if (V->getType()->isPointerTy() || !C.IsFortran)
    return V;
  // An integer of 64 bits serves libraries of either width.
  return storeInLocal(B, V);
}

static void defineThunk(Function &Thunk, Convention C, Type *Integer, const Routine &R) {
  Module &M = *Thunk.getParent();
  IRBuilder<> B(BasicBlock::Create(M.getContext(), "", &Thunk));
  SmallVector<Value *, 16> Arguments, Lengths;
  Argument *Next = Thunk.arg_begin();
  for (const Parameter &P : C.parametersOf(R)) {
    Value *V = P.Name == "order" ? static_cast<Value *>(B.getInt64(0)) : Next++;
    Arguments.push_back(encode(B, C, Integer, P, V));
    if (P.K == Parameter::Option && C.IsFortran)
      Lengths.push_back(B.getInt64(1));
  }
  Arguments.append(Lengths);
  FunctionCallee Callee =
      M.getOrInsertFunction(C.symbolOf(R), typeOfCall(Thunk.getReturnType(), Arguments));
  // The program's own declaration may differ in the lengths and the result.
  if (auto *Own = dyn_cast<Function>(Callee.getCallee());
      Own && C.fits(R, *Own->getFunctionType())) {
    Callee = Own;
    Arguments.resize(Own->arg_size(), B.getInt64(1));
    for (auto [V, Parameter] : zip(Arguments, Own->args()))
      if (V->getType()->isIntegerTy())
        V = B.CreateSExtOrTrunc(V, Parameter.getType());
  }
  Value *Result = B.CreateCall(Callee, Arguments);
  R.HasResult ? B.CreateRet(B.CreateFPCast(Result, Thunk.getReturnType())) : B.CreateRetVoid();
  Thunk.setLinkage(GlobalValue::InternalLinkage);
  Thunk.addFnAttr(Attribute::AlwaysInline);
}

static void defineDetach(Function &Thunk) {
  IRBuilder<> B(BasicBlock::Create(Thunk.getContext(), "", &Thunk));
  B.CreateRet(createDetach(B, Thunk.getArg(0)));
  Thunk.setLinkage(GlobalValue::InternalLinkage);
}

/// Links all rules at once, so that they share their helpers. Those that stay unused are dropped
/// with the other private functions.
static void linkRules(Module &M, Convention C, Type *Integer, StringRef Suffix) {
  Type *Pointer = PointerType::getUnqual(M.getContext());
  auto *Ty = FunctionType::get(Type::getVoidTy(M.getContext()), {Pointer, Pointer}, false);
  SmallVector<Function *> Wanted;
  auto Want = [&](const Twine &Name) {
    Wanted.push_back(Function::Create(Ty, GlobalValue::ExternalLinkage, "kinase_blas_" + Name, M));
  };
  Want("detach");
  Want("publish");
  Want("clear_workspace");
  bool Decomposes = any_of(routines(), [&](const Routine &R) {
    return R.hasWorkspace() && M.getFunction(C.symbolOf(R));
  });
  for (const Routine &R : make_filter_range(
           routines(), [&](const Routine &Each) { return Decomposes || !Each.hasWorkspace(); }))
    for (StringRef Time : {"_Before", "_After"})
      for (StringRef Phase : {"Measure", "Tangent", "Keep", "Reverse"})
        Want(R.Name + Time + Phase);
  linkBitcode(M, C.IsSingle ? "blasSingle" : "blasDouble");
  for (const Routine &R : routines())
    if (Function *Thunk = M.getFunction(("kinase_library_" + R.Name).str())) {
      defineThunk(*Thunk, C, Integer, R);
      Wanted.push_back(Thunk);
    }
  if (Function *Thunk = M.getFunction("kinase_library_constant"))
    defineDetach(*Wanted.emplace_back(Thunk));
  for (Function *F : Wanted)
    if (F->isDeclaration())
      F->eraseFromParent();
    else
      F->setName(F->getName() + Suffix);
}

Function *findRule(Module &M, Convention C, Type *Integer, const Twine &Name) {
  std::string Suffix = std::string(C.IsSingle ? ".s" : ".d") + (C.IsFortran ? "f" : "c");
  if (!M.getFunction("kinase_blas_detach" + Suffix))
    linkRules(M, C, Integer, Suffix);
  return M.getFunction(("kinase_blas_" + Name + Suffix).str());
}

} // namespace blas
} // namespace kinase
