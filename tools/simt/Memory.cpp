#include "Memory.h"

#include "Block.h"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <map>
#include <set>
#include <sys/mman.h>
#include <unordered_map>
#include <utility>

namespace simt {

extern "C" {
/// Where all `extern __shared__` arrays start.
alignas(128) char SimtDynamicShared[MostSharedBytes];
}

namespace {

constexpr unsigned WordBytes = 4;

struct Region {
  size_t Bytes;
  Space Kind;
  Place Where = Place::Device;
};

struct Visit {
  Moment When;
  unsigned Site;
  /// A bit for each byte of the word.
  uint8_t Bytes;
};

/// The accesses to a word that no later write has covered, by `Access`.
using History = std::array<std::vector<Visit>, 3>;

std::map<char *, Region> Regions;
std::unordered_map<uintptr_t, History> GlobalWords, SharedWords;
/// The blocks of the launch that have passed a fence.
std::set<uint64_t> Fenced;

/// No address in it is used twice.
constexpr size_t DeviceBytes = size_t(1) << 33;
char *const DeviceMemory = static_cast<char *>(
    mmap(nullptr, DeviceBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
size_t DeviceUsed = 0;
bool DeviceIsOpen = false;

bool isOrdered(const Moment &Earlier) {
  return isOrderedBeforeNow(Earlier) ||
         (Earlier.In == currentTurn() && Earlier.Block != now().Block &&
          Fenced.count(Earlier.Block) && Fenced.count(now().Block));
}

/// Whether the word's last writes are by this instruction, or for a read by one that this thread
/// has run too.
bool repeatsWrite(const History &Word, Access Kind, const Visit &New) {
  const std::vector<Visit> &Writes = Word[unsigned(Access::Write)];
  if (Writes.empty() || Writes.front().Site != Writes.back().Site)
    return false;
  if (Kind == Access::Write)
    return Writes.front().Site == New.Site && !isOrdered(Writes.front().When);
  return Writes.size() > 1 && std::any_of(Writes.begin(), Writes.end(), [&](const Visit &Old) {
           return (Old.Bytes & New.Bytes) && isOrdered(Old.When);
         });
}

std::string describe(Access Kind, const Moment &When, unsigned Site) {
  return std::array{"a read", "a write", "an atomic"}[unsigned(Kind)] + (" by " + describe(When)) +
         " at " + simulator().Sites[Site];
}

void visit(History &Word, Access Kind, const Visit &New, Space Where, bool ChangesNothing) {
  bool IsRepeat = ChangesNothing && repeatsWrite(Word, Kind, New);
  for (Access Other : {Access::Read, Access::Write, Access::Atomic}) {
    if ((Other == Kind && Kind != Access::Write) ||
        (IsRepeat && (Kind == Access::Write || Other == Access::Write)))
      continue;
    std::vector<Visit> &Earlier = Word[unsigned(Other)];
    for (const Visit &Old : Earlier)
      if ((Old.Bytes & New.Bytes) && !isOrdered(Old.When))
        fail(std::string("race in ") + (Where == Space::Shared ? "shared" : "global") +
             " memory between\n  " + describe(Other, Old.When, Old.Site) + "\n  " +
             describe(Kind, New.When, New.Site));
    auto IsCovered = [&](const Visit &Old) { return !(Old.Bytes & ~New.Bytes); };
    if (Kind == Access::Write)
      Earlier.erase(std::remove_if(Earlier.begin(), Earlier.end(), IsCovered), Earlier.end());
  }
  std::vector<Visit> &Alike = Word[unsigned(Kind)];
  if (!Alike.empty() && Alike.back().Bytes == New.Bytes && isOrderedBeforeNow(Alike.back().When))
    Alike.pop_back();
  Alike.push_back(New);
}

const Region *regionOf(char *Address, size_t Bytes) {
  auto After = Regions.upper_bound(Address);
  if (After == Regions.begin())
    return nullptr;
  const auto &[Start, Found] = *std::prev(After);
  return uintptr_t(Address) - uintptr_t(Start) + Bytes <= Found.Bytes ? &Found : nullptr;
}

} // namespace

Allocation findBlock(const void *Pointer) {
  auto After = Regions.upper_bound(static_cast<char *>(const_cast<void *>(Pointer)));
  if (!regionOf(static_cast<char *>(const_cast<void *>(Pointer)), 1))
    return {Place::Pageable, nullptr, 0};
  const auto &[Start, Found] = *std::prev(After);
  return {Found.Where, Start, Found.Bytes};
}

void openDeviceMemory(bool IsOpen) {
  mprotect(DeviceMemory, DeviceBytes, (DeviceIsOpen = IsOpen) ? PROT_READ | PROT_WRITE : PROT_NONE);
}

void guardDeviceMemory() {
  struct sigaction Once = {};
  Once.sa_flags = SA_SIGINFO | SA_RESETHAND;
  Once.sa_sigaction = [](int, siginfo_t *Fault, void *) {
    if (uintptr_t(Fault->si_addr) - uintptr_t(DeviceMemory) < DeviceBytes)
      fail("the host accesses the device's memory");
  };
  sigaction(SIGSEGV, &Once, nullptr);
}

void *allocate(size_t Bytes, Place Where) {
  constexpr size_t Alignment = 256;
  size_t Rounded = (Bytes / Alignment + 1) * Alignment;
  if (Bytes >= DeviceBytes || Rounded > DeviceBytes - DeviceUsed)
    return nullptr;
  char *Block = Where == Place::Device
                    ? DeviceMemory + std::exchange(DeviceUsed, DeviceUsed + Rounded)
                    : static_cast<char *>(aligned_alloc(Alignment, Rounded));
  if (!Block)
    return nullptr;
  Regions[Block] = {Bytes, Space::Global, Where};
  bool WasOpen = DeviceIsOpen;
  openDeviceMemory(true);
  memset(Block, 0xFF, Bytes);
  openDeviceMemory(WasOpen);
  return Block;
}

size_t release(void *Block) {
  auto Found = Regions.extract(static_cast<char *>(Block));
  if (!Found)
    fail("memory is freed that is not allocated");
  if (Found.mapped().Where == Place::Device)
    return Found.mapped().Bytes;
  for (size_t Offset = 0; Offset < Found.mapped().Bytes; Offset += WordBytes)
    GlobalWords.erase((uintptr_t(Block) + Offset) / WordBytes);
  free(Block);
  return Found.mapped().Bytes;
}

void startLaunch(const Launch &L) {
  Regions[SimtDynamicShared] = {L.DynamicBytes, Space::Shared};
  Fenced.clear();
  if (followsAll())
    GlobalWords.clear();
}

void startBlock() {
  SharedWords.clear();
  for (const auto &[Start, R] : Regions)
    if (R.Kind == Space::Shared)
      memset(Start, 0xFF, R.Bytes);
}

extern "C" {

void simtVariable(char *Start, uint64_t Bytes, Space Kind) { Regions[Start] = {Bytes, Kind}; }

unsigned simtIsLocal(const void *Address) { return isOnOwnStack(Address); }

unsigned simtIsIn(char *Address, Space Kind) {
  const Region *R = regionOf(Address, 1);
  return R && R->Kind == Kind;
}

void simtFence() { Fenced.insert(now().Block); }

/// The pointer whose low bits a 32-bit address in shared memory has.
char *simtSharedPointer(uint32_t Address) {
  for (const auto &[Start, R] : Regions)
    if (uint32_t Offset = Address - uint32_t(uintptr_t(Start));
        R.Kind == Space::Shared && Offset < R.Bytes)
      return Start + Offset;
  return nullptr;
}

/// `New` has the bytes that a write stores, or is null.
void simtAccess(unsigned Site, Access Kind, char *Address, uint64_t Bytes, uint64_t Alignment,
                const char *New) {
  auto Refuse = [&](const char *Why) { fail(describe(Kind, now(), Site) + Why); };
  if (Bytes == 0)
    return;
  if (uintptr_t(Address) % Alignment != 0)
    Refuse(" is misaligned");
  if (isOnOwnStack(Address))
    return Kind == Access::Atomic ? Refuse(" is to local memory") : void();
  offerTurn();
  const Region *R = regionOf(Address, Bytes);
  if (!R)
    Refuse(" is out of bounds");
  if (R->Kind == Space::Constant)
    return Kind == Access::Read ? void() : Refuse(" is to constant memory");

  bool IsShared = R->Kind == Space::Shared;
  Counts &Executed = simulator().Executed;
  (IsShared ? Executed.SharedAtomics : Executed.GlobalAtomics) += Kind == Access::Atomic;
  Executed.GlobalBytes += IsShared ? 0 : Bytes;
  bool ChangesNothing = Kind == Access::Read || (New && memcmp(Address, New, Bytes) == 0);
  for (uintptr_t At = uintptr_t(Address), End = At + Bytes; At < End;) {
    uintptr_t Word = At / WordBytes;
    uint8_t Touched = 0;
    for (; At < End && At / WordBytes == Word; At++)
      Touched |= 1 << At % WordBytes;
    visit((IsShared ? SharedWords : GlobalWords)[Word], Kind, {now(), Site, Touched}, R->Kind,
          ChangesNothing);
  }
}

} // extern "C"
} // namespace simt
