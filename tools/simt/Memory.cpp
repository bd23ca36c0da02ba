#include "Memory.h"

#include "Block.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <unordered_map>

namespace simt {

constexpr size_t MostSharedBytes = 227 << 10;

extern "C" {
/// Where all `extern __shared__` arrays start.
alignas(128) char SimtDynamicShared[MostSharedBytes];
}

namespace {

constexpr unsigned WordBytes = 4;

struct Region {
  size_t Bytes;
  Space Kind;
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

std::string describe(Access Kind, const Moment &When, unsigned Site) {
  return std::array{"a read", "a write", "an atomic"}[unsigned(Kind)] + (" by " + describe(When)) +
         " at " + simulator().Sites[Site];
}

void visit(History &Word, Access Kind, const Visit &New, Space Where) {
  for (Access Other : {Access::Read, Access::Write, Access::Atomic}) {
    if (Other == Kind && Kind != Access::Write)
      continue;
    std::vector<Visit> &Earlier = Word[unsigned(Other)];
    for (const Visit &Old : Earlier)
      if ((Old.Bytes & New.Bytes) && !isOrderedBeforeNow(Old.When))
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

void *allocate(size_t Bytes) {
  constexpr size_t Alignment = 256;
  auto *Block = static_cast<char *>(aligned_alloc(Alignment, (Bytes / Alignment + 1) * Alignment));
  if (!Block)
    return nullptr;
  Regions[Block] = {Bytes, Space::Global};
  return memset(Block, 0xFF, Bytes);
}

size_t release(void *Block) {
  auto Found = Regions.extract(static_cast<char *>(Block));
  if (!Found)
    fail("memory is freed that is not allocated");
  for (size_t Offset = 0; Offset < Found.mapped().Bytes; Offset += WordBytes)
    GlobalWords.erase((uintptr_t(Block) + Offset) / WordBytes);
  free(Block);
  return Found.mapped().Bytes;
}

void startLaunch(const Launch &L) {
  if (L.DynamicBytes > MostSharedBytes)
    fail("the launch asks for more shared memory than a block can have");
  Regions[SimtDynamicShared] = {L.DynamicBytes, Space::Shared};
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

void simtAccess(unsigned Site, Access Kind, char *Address, uint64_t Bytes, uint64_t Alignment) {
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
  for (uintptr_t At = uintptr_t(Address), End = At + Bytes; At < End;) {
    uintptr_t Word = At / WordBytes;
    uint8_t Touched = 0;
    for (; At < End && At / WordBytes == Word; At++)
      Touched |= 1 << At % WordBytes;
    visit((IsShared ? SharedWords : GlobalWords)[Word], Kind, {now(), Site, Touched}, R->Kind);
  }
}

} // extern "C"
} // namespace simt
