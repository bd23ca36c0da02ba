// The order of work on the device. Under some schedules it is put off until the host waits for it,
// and then runs in a random order that the streams and events allow.
#ifndef KINASE_SIMT_STREAMS_H
#define KINASE_SIMT_STREAMS_H

#include <cstdint>
#include <deque>
#include <functional>
#include <vector>

namespace simt {

/// For each stream, how many of its tasks come first.
using Clock = std::vector<uint64_t>;

struct Task {
  Clock After;
  std::function<void()> Run;
};

struct Stream {
  unsigned Number;
  /// Whether it and the default stream wait for each other.
  bool IsBlocking;
  Clock Next = {};
  uint64_t Done = 0;
  std::deque<Task> Waiting = {};
};

/// One task of one stream.
struct Turn {
  unsigned Stream;
  uint64_t Number;

  bool operator==(const Turn &Other) const {
    return Stream == Other.Stream && Number == Other.Number;
  }
};

Stream *createStream(bool IsBlocking);
/// For a handle of the program's.
Stream &streamOf(void *Handle);

void enqueue(Stream &On, std::function<void()> Run);
void join(Clock &Into, const Clock &Other);

/// The host waits.
void waitFor(const Clock &Until);
void waitForAll();

/// These concern the task that is running.
Turn currentTurn();
bool isBeforeCurrentTurn(Turn Earlier);
/// Whether all that has run comes before it, and before what is still to run.
bool followsAll();

} // namespace simt

#endif
