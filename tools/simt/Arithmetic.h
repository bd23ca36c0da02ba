// The arithmetic of PTX that LLVM has no portable form for. Approximations are computed exactly,
// and subnormals are kept.
#ifndef KINASE_SIMT_ARITHMETIC_H
#define KINASE_SIMT_ARITHMETIC_H

#include <optional>
#include <string_view>

namespace simt {

/// The number by which `simtCompute` knows an instruction, such as "ex2".
std::optional<unsigned> findArithmetic(std::string_view Name);

} // namespace simt

#endif
