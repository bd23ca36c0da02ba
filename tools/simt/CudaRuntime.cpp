// The part of the CUDA runtime that simple programs use, and the C library of the device. All
// work is done at once, whatever its stream.
#include "Block.h"
#include "Memory.h"

#include <algorithm>
#include <cinttypes>
#include <cstring>
#include <cxxabi.h>
#include <map>
#include <numeric>

namespace simt {
namespace {

constexpr int Success = 0, OutOfMemory = 2;

/// The device's names of kernels and variables, by their stand-ins on the host.
std::map<const void *, std::string> Symbols;
Launch Configured;
size_t HeapLimit = 8 << 20, HeapUsed = 0;

void *onDevice(const void *StandIn) {
  void *Found = simulator().FindOnDevice(Symbols[StandIn]);
  if (!Found)
    fail("the device has no symbol '" + Symbols[StandIn] + "'");
  return Found;
}

/// Without its result and its parameters.
std::string readableName(const std::string &Symbol) {
  char *Demangled = abi::__cxa_demangle(Symbol.c_str(), nullptr, nullptr, nullptr);
  std::string Name = Demangled ? Demangled : Symbol;
  free(Demangled);
  Name = Name.substr(0, Name.rfind('('));
  return Name.rfind("void ", 0) == 0 ? Name.substr(strlen("void ")) : Name;
}

void printCounts(const std::string &Symbol, const Launch &L, const Counts &C) {
  printf("launch %s: warps=%" PRIu64 " global_atomics=%" PRIu64 " shared_atomics=%" PRIu64
         " mallocs=%" PRIu64 " frees=%" PRIu64 " global_bytes=%" PRIu64 "\n",
         readableName(Symbol).c_str(),
         L.Grid.count() * ((L.Block.count() + WarpSize - 1) / WarpSize), C.GlobalAtomics,
         C.SharedAtomics, C.Mallocs, C.Frees, C.GlobalBytes);
}

/// The arguments of the device's `printf` lie in a buffer, each aligned to its size.
template <class T> void printNext(const std::string &Format, const char *&Arguments) {
  Arguments += -uintptr_t(Arguments) % sizeof(T);
  T Value;
  memcpy(static_cast<void *>(&Value), Arguments, sizeof(T));
  Arguments += sizeof(T);
  printf(Format.c_str(), Value);
}

} // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

void **__cudaRegisterFatBinary(void *) { return nullptr; }
void __cudaRegisterFatBinaryEnd(void **) {}
void __cudaUnregisterFatBinary(void **) {}
void __cudaRegisterFunction(void **, const void *Stub, const char *Name) { Symbols[Stub] = Name; }
void __cudaRegisterVar(void **, const void *StandIn, const char *Name) { Symbols[StandIn] = Name; }

int __cudaPushCallConfiguration(Dim3 Grid, Dim3 Block, size_t DynamicBytes, void *) {
  Configured = {nullptr, nullptr, Grid, Block, unsigned(DynamicBytes)};
  return Success;
}

int __cudaPopCallConfiguration(Dim3 *Grid, Dim3 *Block, size_t *DynamicBytes, void **Stream) {
  *Grid = Configured.Grid;
  *Block = Configured.Block;
  *DynamicBytes = Configured.DynamicBytes;
  *Stream = nullptr;
  return Success;
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

int cudaLaunchKernel(const void *Stub, Dim3 Grid, Dim3 Block, void **Arguments,
                     size_t DynamicBytes) {
  constexpr uint64_t MostThreads = 1024;
  if (Grid.count() == 0 || Block.count() == 0 || Block.count() > MostThreads)
    fail("the launch of " + readableName(Symbols[Stub]) + " has a shape that no GPU accepts");
  Launch L = {reinterpret_cast<void (*)(void **)>(onDevice(Stub)), Arguments, Grid, Block,
              unsigned(DynamicBytes)};
  Simulator &S = simulator();
  S.Executed = {};
  std::vector<uint64_t> Ranks(Grid.count());
  std::iota(Ranks.begin(), Ranks.end(), 0);
  std::shuffle(Ranks.begin(), Ranks.end(), S.Order.Random);
  startLaunch(L);
  for (uint64_t Rank : Ranks) {
    startBlock();
    runBlock(L, Rank);
  }
  if (S.PrintsCounts)
    printCounts(Symbols[Stub], L, S.Executed);
  return Success;
}

int cudaMalloc(void **Block, size_t Bytes) {
  *Block = allocate(Bytes);
  return *Block ? Success : OutOfMemory;
}

int cudaMallocManaged(void **Block, size_t Bytes) { return cudaMalloc(Block, Bytes); }

int cudaFree(void *Block) {
  if (Block)
    release(Block);
  return Success;
}

int cudaMemcpy(void *To, const void *From, size_t Bytes) {
  memmove(To, From, Bytes);
  return Success;
}

int cudaMemset(void *To, int Byte, size_t Bytes) {
  memset(To, Byte, Bytes);
  return Success;
}

int cudaMemcpyToSymbol(const void *Variable, const void *From, size_t Bytes, size_t Offset) {
  return cudaMemcpy(static_cast<char *>(onDevice(Variable)) + Offset, From, Bytes);
}

int cudaMemcpyFromSymbol(void *To, const void *Variable, size_t Bytes, size_t Offset) {
  return cudaMemcpy(To, static_cast<char *>(onDevice(Variable)) + Offset, Bytes);
}

int cudaDeviceSetLimit(int Limit, size_t Value) {
  constexpr int MallocHeapSize = 2;
  HeapLimit = Limit == MallocHeapSize ? Value : HeapLimit;
  return Success;
}

/// An error in a kernel has ended the process by now.
int cudaDeviceSynchronize() { return Success; }
int cudaGetLastError() { return Success; }
const char *cudaGetErrorString(int Error) { return Error ? "out of memory" : "no error"; }

void *simtMalloc(size_t Bytes) {
  simulator().Executed.Mallocs++;
  if (Bytes > HeapLimit - std::min(HeapUsed, HeapLimit))
    return nullptr;
  HeapUsed += Bytes;
  return allocate(Bytes);
}

void simtFree(void *Block) {
  simulator().Executed.Frees += Block != nullptr;
  HeapUsed -= Block ? release(Block) : 0;
}

int simtPrint(const char *Format, const char *Arguments) {
  while (*Format) {
    size_t Length =
        *Format == '%' ? strcspn(Format + 1, "%cdiouxXaAeEfFgGps") + 2 : strcspn(Format, "%");
    std::string Piece(Format, strnlen(Format, Length));
    Format += Piece.size();
    if (Piece.front() != '%' || Piece.back() == '%')
      fputs(Piece.front() == '%' ? "%" : Piece.c_str(), stdout);
    else if (strchr("aAeEfFgG", Piece.back()))
      printNext<double>(Piece, Arguments);
    else if (strchr("ps", Piece.back()))
      printNext<const char *>(Piece, Arguments);
    else if (Piece.find_first_of("lz") != std::string::npos)
      printNext<long long>(Piece, Arguments);
    else
      printNext<int>(Piece, Arguments);
  }
  return 0;
}

void simtAssertionFailed(const char *Message) {
  fail(describe(now()) + " stopped the kernel: " + Message);
}

void simtUnknown(unsigned Site) { fail("the simulator can't run " + simulator().Sites[Site]); }

} // extern "C"
} // namespace simt
