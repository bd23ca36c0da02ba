// Translates inline PTX with no branches into LLVM's own operations. CUDA's headers use it for half
// precision, cache hints and asynchronous copies, and CUB for its shuffles.
//
// A cache hint changes nothing in PTX's memory model, and a program without races can't tell when
// an asynchronous copy is made. So both become plain accesses. Halves are computed as floats, which
// keeps the sums of their derivatives in floats too.
#ifndef KINASE_LOWERING_INLINEPTX_H
#define KINASE_LOWERING_INLINEPTX_H

#include "llvm/IR/IRBuilder.h"

namespace kinase::lowering {

/// What the plugin and the simulator do differently. A null result keeps the statement as it is.
class PtxClient {
public:
  virtual ~PtxClient() = default;
  /// The result of an instruction that may round in another way than `Model` does.
  virtual llvm::Value *rounded(llvm::IRBuilderBase &B, llvm::StringRef Opcode,
                               llvm::ArrayRef<llvm::Value *> Operands,
                               llvm::Value *Model) const = 0;
  /// The pointer for an integer that is not plainly made from one.
  virtual llvm::Value *pointerFor(llvm::IRBuilderBase &, llvm::Value * /*Address*/,
                                  bool /*IsShared*/) const {
    return nullptr;
  }
};

bool translatePtx(llvm::CallBase &Call, const PtxClient &Client);

} // namespace kinase::lowering

#endif
