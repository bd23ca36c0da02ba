// What the lowering of device code leaves for the NVPTX target to read.
#ifndef KINASE_LOWERING_NVPTX_H
#define KINASE_LOWERING_NVPTX_H

#include "llvm/ADT/StringRef.h"

namespace kinase {

inline constexpr llvm::StringLiteral LibdevicePrefix = "__nv_";

} // namespace kinase

#endif
