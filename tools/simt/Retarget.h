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

/// The function that is added to tell the simulator where the module's variables are.
inline constexpr const char *DeclareVariables = "simt.variables";

void retarget(llvm::Module &Device, const llvm::Module &Host);

} // namespace simt

#endif
