// What the lowering of device code leaves for the NVPTX target to read.
#ifndef KINASE_LOWERING_NVPTX_H
#define KINASE_LOWERING_NVPTX_H

#include "llvm/ADT/StringRef.h"

namespace kinase {

inline constexpr llvm::StringLiteral LibdevicePrefix = "__nv_";

/// On a call that stands for a function of libdevice, the symbol to turn it back into.
inline constexpr llvm::StringLiteral LibdeviceAttribute = "kinase-libdevice";

} // namespace kinase

#endif
