// The address of such a function may be that of a stub, so it does not tell which body was chosen.
// And a resolver that is asked again later may answer otherwise. So the loader gets one more to
// resolve, whose resolver asks the real one and notes the answer.
#include "Lowering/IndirectFunctions.h"

#include "Support/Leaves.h"

#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace kinase {

static GlobalVariable &noteChoice(GlobalIFunc &Indirect) {
  Module &M = *Indirect.getParent();
  Function &Resolver = *Indirect.getResolverFunction();
  auto CreatePointer = [&](Constant *To, const Twine &Suffix) {
    return new GlobalVariable(M, Indirect.getType(), /*isConstant=*/false,
                              GlobalValue::InternalLinkage, To, Indirect.getName() + Suffix);
  };
  GlobalVariable *Choice = CreatePointer(Constant::getNullValue(Indirect.getType()), ".choice");
  Function *Witness = Function::Create(Resolver.getFunctionType(), GlobalValue::InternalLinkage,
                                       Indirect.getName() + ".witness", M);
  Witness->addFnAttr(Attribute::DisableSanitizerInstrumentation);
  IRBuilder<> B(BasicBlock::Create(M.getContext(), "", Witness));
  Value *Chosen = B.CreateCall(&Resolver, Values(make_pointer_range(Witness->args())));
  B.CreateStore(Chosen, Choice);
  B.CreateRet(Chosen);
  auto *Twin =
      GlobalIFunc::create(Indirect.getValueType(), Indirect.getAddressSpace(),
                          GlobalValue::InternalLinkage, Indirect.getName() + ".twin", Witness, &M);
  appendToUsed(M, CreatePointer(Twin, ".anchor"));
  return *Choice;
}

/// `Like` is any of the bodies, for the way in which they take their arguments.
static Function &createDispatcher(GlobalIFunc &Indirect, const Function &Like) {
  auto *Ty = cast<FunctionType>(Indirect.getValueType());
  Function &Dispatcher = *Function::Create(Ty, GlobalValue::InternalLinkage,
                                           Indirect.getName() + ".chosen", Indirect.getParent());
  AttributeList Passing = Like.getAttributes().removeFnAttributes(Like.getContext());
  Dispatcher.setAttributes(Passing);
  IRBuilder<> B(BasicBlock::Create(Like.getContext(), "", &Dispatcher));
  CallInst *Call = B.CreateCall(Ty, B.CreateLoad(Indirect.getType(), &noteChoice(Indirect)),
                                Values(make_pointer_range(Dispatcher.args())));
  Call->setAttributes(Passing);
  Ty->getReturnType()->isVoidTy() ? B.CreateRetVoid() : B.CreateRet(Call);
  return Dispatcher;
}

/// A function that the resolver names, and could return.
static const Function *findBody(const GlobalIFunc &Indirect) {
  const Function *Resolver = Indirect.getResolverFunction();
  if (!Resolver || Indirect.isInterposable())
    return nullptr;
  for (const Instruction &I : instructions(*Resolver))
    for (const Value *Operand : I.operands())
      if (const auto *F = dyn_cast<Function>(Operand);
          F && !isa<CallBase>(I) && F->getFunctionType() == Indirect.getValueType())
        return F;
  return nullptr;
}

/// A vector is passed in the registers that a function's features allow, which a dispatcher lacks.
static bool canForward(const Function &Body) {
  return !Body.isVarArg() && Body.getCallingConv() == CallingConv::C &&
         none_of(Body.getFunctionType()->subtypes(), [](Type *Ty) {
           return Ty->isVectorTy() && Ty->getPrimitiveSizeInBits().getKnownMinValue() > 128;
         });
}

void lowerIndirectFunctions(Module &M, function_ref<bool(Use &)> Matters) {
  for (GlobalIFunc *Indirect : SmallVector<GlobalIFunc *>(make_pointer_range(M.ifuncs()))) {
    const Function *Body = findBody(*Indirect);
    if (Body && canForward(*Body) && any_of(Indirect->uses(), Matters))
      Indirect->replaceUsesWithIf(&createDispatcher(*Indirect, *Body), Matters);
  }
}

} // namespace kinase
