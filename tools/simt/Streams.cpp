#include "Streams.h"

#include "Memory.h"

#include <algorithm>

namespace simt {
namespace {

std::deque<Stream> Streams = {Stream{0, true}};
/// What the host has waited for.
Clock Seen;
Turn Current;
Clock BeforeCurrent;

uint64_t at(const Clock &C, unsigned Number) { return Number < C.size() ? C[Number] : 0; }

bool isOver(const Clock &C) {
  return std::all_of(Streams.begin(), Streams.end(),
                     [&](const Stream &S) { return S.Done >= at(C, S.Number); });
}

void runAnyTask() {
  std::vector<Stream *> Ready;
  for (Stream &S : Streams)
    if (!S.Waiting.empty() && isOver(S.Waiting.front().After))
      Ready.push_back(&S);
  Stream &Chosen = *Ready[Ready.size() == 1 ? 0 : simulator().Order.Random() % Ready.size()];
  Task Next = std::move(Chosen.Waiting.front());
  Chosen.Waiting.pop_front();
  Current = {Chosen.Number, Chosen.Done};
  BeforeCurrent = Next.After;
  openDeviceMemory(true);
  Next.Run();
  openDeviceMemory(false);
  Chosen.Done++;
}

} // namespace

Stream *createStream(bool IsBlocking) {
  return &Streams.emplace_back(Stream{unsigned(Streams.size()), IsBlocking});
}

Stream &streamOf(void *Handle) {
  constexpr uintptr_t LastBuiltIn = 2;
  return uintptr_t(Handle) <= LastBuiltIn ? Streams.front() : *static_cast<Stream *>(Handle);
}

void join(Clock &Into, const Clock &Other) {
  Into.resize(std::max(Into.size(), Other.size()));
  for (unsigned Number = 0; Number < Other.size(); Number++)
    Into[Number] = std::max(Into[Number], Other[Number]);
}

void enqueue(Stream &On, std::function<void()> Run) {
  join(On.Next, Seen);
  for (const Stream &Other : Streams)
    if (On.IsBlocking && Other.IsBlocking && (On.Number == 0 || Other.Number == 0))
      join(On.Next, Other.Next);
  On.Waiting.push_back({On.Next, std::move(Run)});
  On.Next.resize(Streams.size());
  On.Next[On.Number]++;
  if (!simulator().Order.putsOffWork())
    runAnyTask();
}

void waitFor(const Clock &Until) {
  while (!isOver(Until))
    runAnyTask();
  join(Seen, Until);
}

void waitForAll() {
  for (const Stream &S : Streams)
    waitFor(S.Next);
}

Turn currentTurn() { return Current; }

bool isBeforeCurrentTurn(Turn Earlier) {
  return Earlier.Number < at(BeforeCurrent, Earlier.Stream);
}

bool followsAll() {
  return std::all_of(Streams.begin(), Streams.end(), [](const Stream &S) {
    return S.Done <= at(BeforeCurrent, S.Number) &&
           (Current.Stream == 0 || S.Done <= at(Seen, S.Number));
  });
}

} // namespace simt
