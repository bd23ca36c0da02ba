// Copies functions from bitcode that is embedded in the plugin into the user's module. Each
// `Bitcode` is a name that has been given to `kinase_embed_bitcode`.
//
// A function comes with all that it refers to. Copies are internal and fit any CPU of the module's
// target. The exception is a `linkonce` or `weak` variable, which stays one: the way to keep state
// that all modules share. Other private state is copied anew by each call.
#ifndef KINASE_SUPPORT_BITCODE_H
#define KINASE_SUPPORT_BITCODE_H

#include "llvm/IR/Module.h"

namespace kinase {

/// Gives a body to each declaration in `M` that the bitcode defines with the same name and type.
/// No function of `M` is replaced or deleted.
void linkBitcode(llvm::Module &M, const llvm::Twine &Bitcode);

/// The same for all that the bitcode exports, declared or not. These definitions are weak, and take
/// the place of a library's.
void interposeBitcode(llvm::Module &M, const llvm::Twine &Bitcode);

/// A copy of the bitcode's function `Name`, called `NewName`. Null if its type is not `Expected`.
llvm::Function *importFunction(llvm::Module &M, const llvm::Twine &Bitcode, llvm::StringRef Name,
                               const llvm::Twine &NewName, llvm::FunctionType *Expected);

} // namespace kinase

#endif
