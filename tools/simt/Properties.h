// The start of CUDA 13's `cudaDeviceProp`, as the simulator fills it in.
#ifndef KINASE_SIMT_PROPERTIES_H
#define KINASE_SIMT_PROPERTIES_H

#include <cstddef>

namespace simt {

struct DeviceProperties {
  char Name[256] = "kinase-simt", Identifiers[28] = {};
  size_t GlobalBytes = size_t(1) << 28, SharedBytes = 48 << 10;
  int Registers = 1 << 16, Lanes = 32;
  size_t Pitch = 1 << 30;
  int MostThreads = 1024, BlockExtents[3] = {1024, 1024, 64};
  int GridExtents[3] = {1 << 30, 65535, 65535};
  size_t ConstantBytes = 1 << 16;
  int Major = 8, Minor = 0;
  size_t TextureAlignments[2] = {512, 32};
  int Multiprocessors = 2;
};

} // namespace simt

#endif
