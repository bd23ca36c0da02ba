// How the functions that users register as rules take their arguments and give their results.
#ifndef KINASE_LIBRARY_RULESIGNATURES_H
#define KINASE_LIBRARY_RULESIGNATURES_H

#include "Core/Derivative.h"
#include "Support/Functions.h"
#include "Support/Records.h"

#include "llvm/Support/Error.h"

namespace kinase {

using Types = llvm::SmallVector<llvm::Type *, 8>;

/// A function of the user's, whose result is read as a record however it is returned.
class UserFunction {
public:
  explicit UserFunction(llvm::Function &F)
      : F(F), InMemory(typeReturnedInMemory(F.getAttributes())) {}

  llvm::Type *resultType() const { return InMemory ? InMemory : F.getReturnType(); }
  bool returns(const Record &R) const {
    return R.count() ? !resultType()->isVoidTy() && R.isReturnedAs(resultType(), InMemory)
                     : resultType()->isVoidTy();
  }
  llvm::ArrayRef<llvm::Type *> parameters() const {
    return F.getFunctionType()->params().drop_front(!!InMemory);
  }
  llvm::Type *typeInMemoryOf(unsigned Parameter) const {
    return F.getParamByValType(Parameter + !!InMemory);
  }

  /// Returns the address of the result.
  llvm::Value *call(llvm::IRBuilderBase &B, Values Arguments) const {
    llvm::Value *Result = resultType()->isVoidTy() ? nullptr : createLocal(B, resultType());
    if (InMemory)
      Arguments.insert(Arguments.begin(), Result);
    llvm::CallInst *Call = B.CreateCall(&F, Arguments);
    Call->setAttributes(F.getAttributes().removeFnAttributes(F.getContext()));
    Call->setCallingConv(F.getCallingConv());
    if (Result && !InMemory)
      B.CreateStore(Call, Result);
    return Result;
  }

  llvm::Function &F;

private:
  llvm::Type *InMemory;
};

/// Which parameters of the primal a rule takes twice.
struct Doubling {
  bool Floats, Integers;

  bool applies(llvm::Type *Ty) const {
    return Ty->isPointerTy() || (Ty->isFPOrFPVectorTy() ? Floats : Integers);
  }
  Types of(const llvm::Function &Primal) const {
    Types Result;
    for (llvm::Type *Ty : Primal.getFunctionType()->params())
      Result.append(1 + applies(Ty), Ty);
    return Result;
  }
  Values of(const Bundle &Arguments) const {
    Values Result;
    for (auto [Index, V] : llvm::enumerate(Arguments.Primals)) {
      Result.push_back(V);
      if (!applies(V->getType()))
        continue;
      bool IsFloat = V->getType()->isFPOrFPVectorTy();
      llvm::Value *Second = IsFloat ? Arguments.Floats[Index] : Arguments.Shadows[Index];
      Result.push_back(Second ? Second : IsFloat ? llvm::Constant::getNullValue(V->getType()) : V);
    }
    return Result;
  }
};

/// Integers may come once or twice, as the second is of no use.
Doubling doublingOf(const llvm::Function &Primal, const UserFunction &Rule, bool Floats);

/// A record of the members that are not `void`.
Record recordOf(const llvm::Function &Near, llvm::ArrayRef<llvm::Type *> Members);

std::string describe(llvm::ArrayRef<llvm::Type *> List);
llvm::Error wrongSignature(const llvm::Function &Primal, const llvm::Function &Rule,
                           const llvm::Twine &What, const llvm::Twine &Cure);
llvm::Error verifyPrimal(const llvm::Function &Primal);

} // namespace kinase

#endif
