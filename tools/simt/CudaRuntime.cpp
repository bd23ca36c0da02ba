// The part of the CUDA runtime that usual programs use.
#include "Block.h"
#include "Memory.h"
#include "Properties.h"
#include "Retarget.h"

#include <algorithm>
#include <cinttypes>
#include <cstring>
#include <cxxabi.h>
#include <map>
#include <memory>
#include <numeric>
#include <utility>

namespace simt {
namespace {

enum Error : uint8_t { Success = 0, InvalidValue = 1, OutOfMemory = 2, InvalidShape = 9 };
constexpr size_t UsualSharedBytes = 48 << 10;

/// The device's names of kernels and variables, by their stand-ins on the host.
std::map<const void *, std::string> Symbols;
std::map<const void *, size_t> AllowedDynamicBytes;
std::vector<std::pair<Launch, void *>> Configured;
int LastError = Success;

int failWith(Error E) { return LastError = E; }

void *onDevice(const void *StandIn, const char *Suffix = "") {
  void *Found = simulator().FindOnDevice(Symbols[StandIn] + Suffix);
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

struct alignas(64) Line {
  char Bytes[64];
};

std::vector<std::vector<Line>> copyArguments(const void *Stub, void **Arguments) {
  std::vector<std::vector<Line>> Copies;
  for (const auto *Bytes = static_cast<uint64_t *>(onDevice(Stub, ParameterBytes)); *Bytes; Bytes++)
    memcpy(Copies.emplace_back(*Bytes / sizeof(Line) + 1).data(), *Arguments++, *Bytes);
  return Copies;
}

void runLaunch(const Launch &L, const std::string &Symbol) {
  Simulator &S = simulator();
  S.Executed = {};
  std::vector<uint64_t> Ranks(L.Grid.count());
  std::iota(Ranks.begin(), Ranks.end(), 0);
  std::shuffle(Ranks.begin(), Ranks.end(), S.Order.Random);
  startLaunch(L);
  for (uint64_t Rank : Ranks) {
    startBlock();
    runBlock(L, Rank);
  }
  if (S.PrintsCounts)
    printCounts(Symbol, L, S.Executed);
}

int allocateIn(Place Where, void **Block, size_t Bytes) {
  *Block = Bytes ? allocate(Bytes, Where) : nullptr;
  return *Block || !Bytes ? Success : failWith(OutOfMemory);
}

/// Counts the bytes of the device's memory that a copy or a fill reads and writes.
void countTransfer(const char *Name, const void *To, const void *From, size_t Bytes) {
  size_t Ends = 0;
  for (const void *End : {To, From}) {
    auto [Where, Start, Length] = findBlock(End);
    if (Where != Place::Pageable && uintptr_t(End) - uintptr_t(Start) + Bytes > Length)
      fail(std::string("a ") + Name + " is out of bounds");
    Ends += Where >= Place::Device;
  }
  if (simulator().PrintsCounts)
    printf("%s: global_bytes=%zu\n", Name, Ends * Bytes);
}

int addressRange(void **Start, size_t *Bytes, const void *Pointer) {
  Allocation Found = findBlock(Pointer);
  *Start = Found.Start;
  *Bytes = Found.Bytes;
  return Found.Where == Place::Pageable;
}

} // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

void **__cudaRegisterFatBinary(void *) { return nullptr; }
void __cudaRegisterFatBinaryEnd(void **) {}
void __cudaUnregisterFatBinary(void **) {}
void __cudaRegisterFunction(void **, const void *Stub, const char *Name) { Symbols[Stub] = Name; }
void __cudaRegisterVar(void **, const void *StandIn, const char *Name) { Symbols[StandIn] = Name; }

int __cudaPushCallConfiguration(Dim3 Grid, Dim3 Block, size_t DynamicBytes, void *On) {
  Configured.emplace_back(Launch{nullptr, nullptr, Grid, Block, unsigned(DynamicBytes)}, On);
  return Success;
}

int __cudaPopCallConfiguration(Dim3 *Grid, Dim3 *Block, size_t *DynamicBytes, void **On) {
  *Grid = Configured.back().first.Grid;
  *Block = Configured.back().first.Block;
  *DynamicBytes = Configured.back().first.DynamicBytes;
  *On = Configured.back().second;
  Configured.pop_back();
  return Success;
}

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

int cudaLaunchKernel(const void *Stub, Dim3 Grid, Dim3 Block, void **Arguments, size_t DynamicBytes,
                     void *On) {
  constexpr uint64_t MostThreads = 1024;
  if (Block.count() == 0 || Block.count() > MostThreads)
    fail("the launch of " + readableName(Symbols[Stub]) + " has a shape that no GPU accepts");
  if (Grid.count() == 0)
    return failWith(InvalidShape);
  if (DynamicBytes > AllowedDynamicBytes.try_emplace(Stub, UsualSharedBytes).first->second)
    return failWith(InvalidValue);
  enqueue(streamOf(On), [=, Copies = copyArguments(Stub, Arguments)]() mutable {
    std::vector<void *> Places(Copies.size());
    std::transform(Copies.begin(), Copies.end(), Places.begin(),
                   [](auto &Copy) { return Copy.data(); });
    runLaunch({reinterpret_cast<void (*)(void **)>(onDevice(Stub)), Places.data(), Grid, Block,
               unsigned(DynamicBytes)},
              Symbols[Stub]);
  });
  return Success;
}

int cudaFuncSetAttribute(const void *Stub, int Attribute, int Value) {
  constexpr int MostDynamicBytes = 8;
  if (Attribute == MostDynamicBytes && size_t(Value) > MostSharedBytes)
    return failWith(InvalidValue);
  if (Attribute == MostDynamicBytes)
    AllowedDynamicBytes[Stub] = Value;
  return Success;
}

// Memory.

int cudaMalloc(void **Block, size_t Bytes) { return allocateIn(Place::Device, Block, Bytes); }
int cudaMallocAsync(void **Block, size_t Bytes) { return cudaMalloc(Block, Bytes); }
int cudaMallocManaged(void **Block, size_t Bytes) {
  return allocateIn(Place::Managed, Block, Bytes);
}
int cudaMallocHost(void **Block, size_t Bytes) { return allocateIn(Place::Pinned, Block, Bytes); }
int cudaHostAlloc(void **Block, size_t Bytes) { return cudaMallocHost(Block, Bytes); }

int cudaMallocPitch(void **Block, size_t *Pitch, size_t Width, size_t Height) {
  constexpr size_t Alignment = 512;
  *Pitch = (Width + Alignment - 1) / Alignment * Alignment;
  return cudaMalloc(Block, *Pitch * Height);
}

int cudaFree(void *Block) {
  waitForAll();
  if (Block)
    release(Block);
  return Success;
}

int cudaFreeHost(void *Block) { return cudaFree(Block); }

int cudaFreeAsync(void *Block, void *On) {
  if (Block)
    enqueue(streamOf(On), [=] { release(Block); });
  return Success;
}

/// Pageable memory is read at once, and a copy into it is waited for.
int cudaMemcpyAsync(void *To, const void *From, size_t Bytes, int /*Kind*/, void *On) {
  countTransfer("copy", To, From, Bytes);
  bool IsStaged = findBlock(From).Where == Place::Pageable;
  enqueue(streamOf(On),
          [=, Staged = std::string(static_cast<const char *>(From), IsStaged ? Bytes : 0)] {
            memmove(To, IsStaged ? Staged.data() : From, Bytes);
          });
  if (findBlock(To).Where == Place::Pageable)
    waitFor(streamOf(On).Next);
  return Success;
}

int cudaMemcpy(void *To, const void *From, size_t Bytes) {
  cudaMemcpyAsync(To, From, Bytes, 0, nullptr);
  if (findBlock(To).Where != Place::Device || findBlock(From).Where != Place::Device)
    waitFor(streamOf(nullptr).Next);
  return Success;
}

int cudaMemcpy2D(char *To, size_t ToPitch, const char *From, size_t FromPitch, size_t Width,
                 size_t Height) {
  for (size_t Row = 0; Row < Height; Row++)
    cudaMemcpy(To + Row * ToPitch, From + Row * FromPitch, Width);
  return Success;
}

int cudaMemsetAsync(void *To, int Byte, size_t Bytes, void *On) {
  countTransfer("fill", To, nullptr, Bytes);
  enqueue(streamOf(On), [=] { memset(To, Byte, Bytes); });
  return Success;
}

int cudaMemset(void *To, int Byte, size_t Bytes) {
  return cudaMemsetAsync(To, Byte, Bytes, nullptr);
}

int cudaGetSymbolAddress(void **Start, const void *Variable) {
  *Start = onDevice(Variable);
  return Success;
}

int cudaMemcpyToSymbol(const void *Variable, const void *From, size_t Bytes, size_t Offset) {
  return cudaMemcpy(static_cast<char *>(onDevice(Variable)) + Offset, From, Bytes);
}

int cudaMemcpyFromSymbol(void *To, const void *Variable, size_t Bytes, size_t Offset) {
  return cudaMemcpy(To, static_cast<char *>(onDevice(Variable)) + Offset, Bytes);
}

int cudaMemcpyToSymbolAsync(const void *Variable, const void *From, size_t Bytes, size_t Offset,
                            int Kind, void *On) {
  return cudaMemcpyAsync(static_cast<char *>(onDevice(Variable)) + Offset, From, Bytes, Kind, On);
}

int cudaMemcpyFromSymbolAsync(void *To, const void *Variable, size_t Bytes, size_t Offset, int Kind,
                              void *On) {
  return cudaMemcpyAsync(To, static_cast<char *>(onDevice(Variable)) + Offset, Bytes, Kind, On);
}

int cudaMemPrefetchAsync() { return Success; }

/// Only the first attribute is filled in.
int cudaPointerGetAttributes(int *Type, const void *Pointer) {
  *Type = static_cast<int>(findBlock(Pointer).Where);
  return Success;
}

int cudaGetDriverEntryPointByVersion(const char *Name, void **Function) {
  *Function =
      strcmp(Name, "cuMemGetAddressRange") == 0 ? reinterpret_cast<void *>(addressRange) : nullptr;
  return Success;
}

// Streams and events.

int cudaStreamCreateWithFlags(void **New, unsigned IsNonBlocking) {
  *New = createStream(!IsNonBlocking);
  return Success;
}

int cudaStreamCreate(void **New) { return cudaStreamCreateWithFlags(New, 0); }
int cudaStreamCreateWithPriority(void **New, unsigned Flags) {
  return cudaStreamCreateWithFlags(New, Flags);
}
int cudaStreamDestroy() { return Success; }

int cudaStreamSynchronize(void *On) {
  waitFor(streamOf(On).Next);
  return Success;
}

/// A query lets the work end first.
int cudaStreamQuery(void *On) { return cudaStreamSynchronize(On); }

int cudaEventCreate(Clock **New) {
  *New = new Clock;
  return Success;
}

int cudaEventCreateWithFlags(Clock **New) { return cudaEventCreate(New); }

int cudaEventDestroy(Clock *Event) {
  delete Event;
  return Success;
}

int cudaEventRecord(Clock *Event, void *On) {
  enqueue(streamOf(On), [] {});
  *Event = streamOf(On).Next;
  return Success;
}

int cudaStreamWaitEvent(void *On, const Clock *Event) {
  join(streamOf(On).Next, *Event);
  return Success;
}

int cudaEventSynchronize(const Clock *Event) {
  waitFor(*Event);
  return Success;
}

int cudaEventQuery(const Clock *Event) { return cudaEventSynchronize(Event); }

/// The simulator keeps no time.
int cudaEventElapsedTime(float *Milliseconds) {
  *Milliseconds = 0;
  return Success;
}

// The device. An error in a kernel has ended the process by the time that the host could ask.

int cudaDeviceSynchronize() {
  waitForAll();
  return Success;
}

int cudaDeviceReset() { return cudaDeviceSynchronize(); }

/// Those of a small GPU, whatever is allocated.
int cudaMemGetInfo(size_t *Free, size_t *Total) {
  *Free = *Total = size_t(1) << 28;
  return Success;
}

int cudaDeviceSetLimit(int Limit, size_t Value) {
  constexpr int MallocHeapSize = 2;
  if (Limit == MallocHeapSize)
    simulator().HeapBytes = Value;
  return Success;
}

/// The limits of an sm_80, with two multiprocessors.
int cudaDeviceGetAttribute(int *Value, int Attribute) {
  static const std::map<int, int> Known = {{/*MaxThreadsPerBlock*/ 1, 1024},
                                           {/*MaxSharedMemoryPerBlock*/ 8, UsualSharedBytes},
                                           {/*WarpSize*/ 10, WarpSize},
                                           {/*MultiProcessorCount*/ 16, 2},
                                           {/*MaxThreadsPerMultiProcessor*/ 39, 2048},
                                           {/*ComputeCapabilityMajor*/ 75, 8},
                                           {/*ComputeCapabilityMinor*/ 76, 0},
                                           {/*MaxSharedMemoryPerBlockOptin*/ 97, MostSharedBytes}};
  if (!Known.count(Attribute))
    fail("the simulator has no device attribute " + std::to_string(Attribute));
  *Value = Known.at(Attribute);
  return Success;
}

/// Fills in the first members of CUDA 13's struct.
int cudaGetDeviceProperties(DeviceProperties *Properties) {
  *Properties = DeviceProperties();
  return Success;
}

int cudaGetDeviceCount(int *Count) {
  *Count = 1;
  return Success;
}

int cudaGetDevice(int *Number) { return *Number = 0; }
int cudaSetDevice(int Number) { return Number == 0 ? Success : failWith(InvalidValue); }
int cudaPeekAtLastError() { return LastError; }
int cudaGetLastError() { return std::exchange(LastError, Success); }

const char *cudaGetErrorString(int E) {
  return E == Success        ? "no error"
         : E == OutOfMemory  ? "out of memory"
         : E == InvalidShape ? "invalid configuration argument"
                             : "invalid argument";
}

const char *cudaGetErrorName(int E) { return cudaGetErrorString(E); }

} // extern "C"
} // namespace simt
