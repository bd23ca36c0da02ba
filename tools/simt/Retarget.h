// Turns an optimised NVPTX module into one for the CPU, whose threads the simulator runs.
#ifndef KINASE_SIMT_RETARGET_H
#define KINASE_SIMT_RETARGET_H

namespace llvm {
class Module;
} // namespace llvm

namespace simt {

/// Comes before the names of the module's definitions. A kernel's then takes an array of pointers
/// to its arguments.
inline constexpr const char *DevicePrefix = "device.";

/// Follows the name of a kernel in that of a list of its parameters' sizes, which ends with zero.
inline constexpr const char *ParameterBytes = ".bytes";

/// The function that is added to tell the simulator where the module's variables are.
inline constexpr const char *DeclareVariables = "simt.variables";

void retarget(llvm::Module &Device, const llvm::Module &Host);

/// A function of CUDA's that the simulator lacks is an error only if it is called.
void stopAtUnknownCalls(llvm::Module &Host);

} // namespace simt

#endif
