// Runs a CUDA program on the CPU, and checks what its kernels do.
//
// The host's module is compiled as it is, against the CUDA runtime in CudaRuntime.cpp. That of the
// device is retargeted so that all it does with memory and other threads calls the simulator.
// Blocks run one after another in a shuffled order, and the threads of a block are fibers.
#ifndef KINASE_SIMT_SIMULATOR_H
#define KINASE_SIMT_SIMULATOR_H

#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

namespace simt {

inline constexpr unsigned WarpSize = 32;

struct Dim3 {
  unsigned X, Y, Z;
  uint64_t count() const { return uint64_t(X) * Y * Z; }
  Dim3 indexOf(uint64_t Rank) const {
    return {unsigned(Rank % X), unsigned(Rank / X % Y), unsigned(Rank / X / Y)};
  }
};

struct Launch {
  void (*Kernel)(void **Arguments);
  void **Arguments;
  Dim3 Grid, Block;
  unsigned DynamicBytes;
};

/// What one launch has executed, in all its threads.
struct Counts {
  uint64_t GlobalAtomics = 0, SharedAtomics = 0, GlobalBytes = 0, Mallocs = 0, Frees = 0;
};

/// What a seed decides.
struct Schedule {
  explicit Schedule(unsigned Seed = 0) : Seed(Seed), Random(Seed) {}

  /// Threads take turns at one access in this many, or if it is zero only where they wait.
  unsigned accessesPerTurn() const { return std::array{0, 2, 16}[Seed % 3]; }
  /// Whether warp lanes that could run together may fail to.
  bool diverges() const { return Seed % 3 == 2; }
  /// Whether the device's work waits until the host does.
  bool putsOffWork() const { return Seed % 3 != 0; }

  unsigned Seed;
  std::mt19937 Random;
};

struct Simulator {
  Schedule Order;
  Counts Executed;
  bool PrintsCounts = false;
  size_t HeapBytes = 8 << 20;
  /// Source locations, by the numbers that the retargeted module passes.
  std::vector<std::string> Sites;
  /// The address of a symbol of the device's module, or null.
  void *(*FindOnDevice)(const std::string &Name) = nullptr;
};

Simulator &simulator();

/// Reports an error of the simulated program, and ends the process.
[[noreturn]] void fail(const std::string &Message);

/// The operands of `simtAccess`, `simtBarrier` and `simtWarp` that say what is done.
enum class Access : uint32_t { Read, Write, Atomic };
enum class Barrier : uint32_t { Plain, Count, All, Any };
enum class WarpOperation : uint32_t {
  Index,
  Up,
  Down,
  Butterfly,
  Ballot,
  All,
  Any,
  Match,
  Synchronize,
  ActiveMask,
};

/// Stands for the site of a barrier at which threads may meet from different calls.
inline constexpr unsigned AnySite = ~0U;

/// The special registers that `simtRegister` reads, by number.
inline constexpr std::array RegisterNames = {
    "tid.x",    "tid.y",    "tid.z",   "ntid.x",   "ntid.y",
    "ntid.z",   "ctaid.x",  "ctaid.y", "ctaid.z",  "nctaid.x",
    "nctaid.y", "nctaid.z", "laneid",  "warpsize", "dynamic_smem_size"};

} // namespace simt

#endif
