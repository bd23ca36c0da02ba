// A fiber starts by `setcontext`, and from then on switches by `_longjmp`, which makes no system
// call. The fortified version of that would take another stack for an error.
#undef _FORTIFY_SOURCE
#include "Block.h"

#include <algorithm>
#include <csetjmp>
#include <memory>
#include <ucontext.h>

namespace simt {
namespace {

constexpr size_t StackBytes = 1 << 19;

struct Thread {
  enum State { Ready, AtBarrier, InWarp, Exited } Now = Ready;
  bool HasStarted = false;
  jmp_buf Context;
  /// What it waits for, and with what.
  WarpOperation Operation = WarpOperation::Synchronize;
  unsigned Site = 0, Mask = 0, B = 0, C = 0;
  uint64_t Value = 0, Result = 0;
  /// For each lane of its warp, the steps that are known to be over.
  std::array<unsigned, WarpSize> Seen = {};
};

class Block {
public:
  Block(const Launch &L, uint64_t Rank) : L(L), Rank(Rank), Threads(L.Block.count()) {}
  void run();

  Thread &self() { return Threads[Current]; }
  void pause(Thread::State Why);

  const Launch &L;
  uint64_t Rank;
  std::vector<Thread> Threads;
  unsigned Current = 0, Phase = 0;

private:
  void resume();
  void wake(unsigned Id);
  unsigned lanesWhere(unsigned First, bool (*Test)(const Thread &, const Thread &),
                      const Thread &Like) const;
  uint64_t resultFor(unsigned First, unsigned Lane, unsigned Lanes) const;
  void complete(unsigned First, unsigned Lanes);
  void settleWarp(unsigned First);
  void releaseBarrier();

  std::vector<unsigned> Runnable;
  jmp_buf Scheduler;
};

Block *Running = nullptr;

bool has(unsigned Lanes, unsigned Lane) { return Lane < WarpSize && (Lanes >> Lane & 1); }

char *stackOf(unsigned Id) {
  static std::vector<std::unique_ptr<char[]>> Stacks;
  while (Stacks.size() <= Id)
    Stacks.emplace_back(new char[StackBytes]);
  return Stacks[Id].get();
}

/// PTX's rule for the warp lane that a shuffle reads.
unsigned sourceOf(const Thread &T, int Lane) {
  int Step = T.B & 31, Segment = T.C >> 8 & 31, Limit = (Lane & Segment) | (T.C & 31 & ~Segment);
  switch (T.Operation) {
  case WarpOperation::Up:
    return Lane - Step >= Limit ? Lane - Step : Lane;
  case WarpOperation::Down:
    return Lane + Step <= Limit ? Lane + Step : Lane;
  case WarpOperation::Butterfly:
    return (Lane ^ Step) <= Limit ? Lane ^ Step : Lane;
  default:
    int Chosen = (Lane & Segment) | (Step & ~Segment);
    return Chosen <= Limit ? Chosen : Lane;
  }
}

void Block::pause(Thread::State Why) {
  self().Now = Why;
  if (!_setjmp(self().Context))
    _longjmp(Scheduler, 1);
}

void Block::wake(unsigned Id) {
  Threads[Id].Now = Thread::Ready;
  Runnable.push_back(Id);
}

/// Of the warp that starts with the thread `First`.
unsigned Block::lanesWhere(unsigned First, bool (*Test)(const Thread &, const Thread &),
                           const Thread &Like) const {
  unsigned Lanes = 0;
  for (unsigned Lane = 0; Lane < WarpSize && First + Lane < Threads.size(); Lane++)
    Lanes |= unsigned(Test(Threads[First + Lane], Like)) << Lane;
  return Lanes;
}

uint64_t Block::resultFor(unsigned First, unsigned Lane, unsigned Lanes) const {
  const Thread &T = Threads[First + Lane];
  auto Ballot = [&] {
    return Lanes & lanesWhere(First, [](auto &Other, auto &) { return Other.Value != 0; }, T);
  };
  switch (T.Operation) {
  case WarpOperation::Ballot:
    return Ballot();
  case WarpOperation::All:
    return Ballot() == Lanes;
  case WarpOperation::Any:
    return Ballot() != 0;
  case WarpOperation::Match:
    return Lanes & lanesWhere(First, [](auto &X, auto &Y) { return X.Value == Y.Value; }, T);
  case WarpOperation::Synchronize:
  case WarpOperation::ActiveMask:
    return Lanes;
  default:
    // A lane that takes no part gives a NaN.
    unsigned Source = sourceOf(T, Lane);
    return has(Lanes, Source) ? Threads[First + Source].Value : ~uint64_t(0);
  }
}

/// Of all warp operations, only the barrier orders accesses to memory.
void Block::complete(unsigned First, unsigned Lanes) {
  std::array<unsigned, WarpSize> Seen = {};
  for (unsigned Lane = 0; Lane < WarpSize; Lane++)
    if (has(Lanes, Lane) && Threads[First + Lane].Operation == WarpOperation::Synchronize) {
      std::array<unsigned, WarpSize> &Own = Threads[First + Lane].Seen;
      Own[Lane]++;
      for (unsigned Other = 0; Other < WarpSize; Other++)
        Seen[Other] = std::max(Seen[Other], Own[Other]);
    }
  for (unsigned Lane = 0; Lane < WarpSize; Lane++)
    if (has(Lanes, Lane)) {
      Thread &T = Threads[First + Lane];
      T.Result = resultFor(First, Lane, Lanes);
      if (T.Operation == WarpOperation::Synchronize)
        T.Seen = Seen;
      wake(First + Lane);
    }
}

/// When no warp lane can run, completes the operations whose lanes have all arrived. Failing that,
/// the lanes that are furthest behind learn that they are the active ones.
void Block::settleWarp(unsigned First) {
  const Thread &Any = Threads[First];
  if (lanesWhere(First, [](auto &T, auto &) { return T.Now == Thread::Ready; }, Any))
    return;
  unsigned Live = lanesWhere(First, [](auto &T, auto &) { return T.Now != Thread::Exited; }, Any);
  auto IsAlike = [](const Thread &T, const Thread &Like) {
    return T.Now == Thread::InWarp && T.Operation == Like.Operation && T.Mask == Like.Mask &&
           (T.Operation != WarpOperation::ActiveMask || T.Site == Like.Site);
  };
  const Thread *Last = nullptr;
  for (unsigned Lane = 0; Lane < WarpSize; Lane++) {
    if (!has(Live, Lane) || Threads[First + Lane].Now != Thread::InWarp)
      continue;
    const Thread &T = Threads[First + Lane];
    if (T.Operation == WarpOperation::ActiveMask)
      Last = Last && Last->Site < T.Site ? Last : &T;
    else if ((lanesWhere(First, IsAlike, T) & T.Mask) == (T.Mask & Live))
      return complete(First, T.Mask & Live);
  }
  if (!Last)
    return;
  Schedule &Order = simulator().Order;
  unsigned Lanes = lanesWhere(First, IsAlike, *Last);
  unsigned Some = Order.diverges() ? Lanes & Order.Random() : 0;
  complete(First, Some ? Some : Lanes);
}

/// Threads that have left the kernel count as having arrived.
void Block::releaseBarrier() {
  auto Where = [](const Thread &T) {
    return T.Site == AnySite ? "one that is not aligned" : simulator().Sites[T.Site];
  };
  const Thread *First = nullptr;
  unsigned Count = 0, Arrived = 0;
  for (Current = 0; Current < Threads.size(); Current++) {
    const Thread &T = self();
    if (T.Now == Thread::Exited)
      continue;
    if (T.Now == Thread::InWarp)
      fail("deadlock: " + describe(now()) + " waits at " + Where(T) + " for lanes that don't come");
    if (First && (First->Site != T.Site || First->B != T.B))
      fail("threads of one block wait at different barriers: " + Where(*First) + " and " +
           Where(T));
    First = &T;
    Count += T.Value != 0;
    Arrived++;
  }
  Phase++;
  for (unsigned Id = 0; Id < Threads.size(); Id++)
    if (Thread &T = Threads[Id]; T.Now == Thread::AtBarrier) {
      T.Result = Barrier(T.B) == Barrier::All   ? Count == Arrived
                 : Barrier(T.B) == Barrier::Any ? Count != 0
                                                : Count;
      wake(Id);
    }
}

void enterKernel() {
  Running->L.Kernel(Running->L.Arguments);
  Running->pause(Thread::Exited);
}

void Block::resume() {
  if (_setjmp(Scheduler))
    return;
  if (self().HasStarted)
    _longjmp(self().Context, 1);
  self().HasStarted = true;
  ucontext_t Start;
  getcontext(&Start);
  Start.uc_stack = {stackOf(Current), 0, StackBytes};
  Start.uc_link = nullptr;
  makecontext(&Start, enterKernel, 0);
  setcontext(&Start);
}

void Block::run() {
  for (unsigned Id = 0; Id < Threads.size(); Id++)
    wake(Id);
  while (!Runnable.empty()) {
    std::swap(Runnable[simulator().Order.Random() % Runnable.size()], Runnable.back());
    Current = Runnable.back();
    Runnable.pop_back();
    resume();
    if (self().Now == Thread::Ready)
      wake(Current);
    else
      settleWarp(Current / WarpSize * WarpSize);
    if (Runnable.empty())
      releaseBarrier();
  }
}

std::string toString(Dim3 D) {
  return "(" + std::to_string(D.X) + ", " + std::to_string(D.Y) + ", " + std::to_string(D.Z) + ")";
}

} // namespace

void runBlock(const Launch &L, uint64_t Rank) {
  Block B(L, Rank);
  Running = &B;
  B.run();
  Running = nullptr;
}

Moment now() {
  unsigned Id = Running->Current;
  return {currentTurn(), Running->Rank, Id, Running->Phase, Running->self().Seen[Id % WarpSize]};
}

bool isOrderedBeforeNow(const Moment &Earlier) {
  unsigned Id = Running->Current;
  if (!(Earlier.In == currentTurn()))
    return isBeforeCurrentTurn(Earlier.In);
  return Earlier.Block == Running->Rank &&
         (Earlier.Thread == Id || Earlier.Phase < Running->Phase ||
          (Earlier.Thread / WarpSize == Id / WarpSize &&
           Earlier.Step < Running->self().Seen[Earlier.Thread % WarpSize]));
}

bool isOnOwnStack(const void *Address) {
  return uintptr_t(Address) - uintptr_t(stackOf(Running->Current)) < StackBytes;
}

void offerTurn() {
  Schedule &Order = simulator().Order;
  if (Order.accessesPerTurn() && Order.Random() % Order.accessesPerTurn() == 0)
    Running->pause(Thread::Ready);
}

std::string describe(const Moment &M) {
  if (!(M.In == currentTurn()))
    return "a kernel in another stream";
  return "thread " + toString(Running->L.Block.indexOf(M.Thread)) + " of block " +
         toString(Running->L.Grid.indexOf(M.Block));
}

extern "C" {

unsigned simtRegister(unsigned Number) {
  const Launch &L = Running->L;
  const Dim3 Triples[] = {L.Block.indexOf(Running->Current),
                          L.Block,
                          L.Grid.indexOf(Running->Rank),
                          L.Grid,
                          {Running->Current % WarpSize, WarpSize, L.DynamicBytes}};
  const Dim3 &D = Triples[Number / 3];
  return std::array{D.X, D.Y, D.Z}[Number % 3];
}

unsigned simtBarrier(unsigned Site, Barrier Kind, unsigned Vote) {
  Thread &T = Running->self();
  T.Site = Site;
  T.B = unsigned(Kind);
  T.Value = Vote;
  Running->pause(Thread::AtBarrier);
  return T.Result;
}

unsigned simtWarp(unsigned Site, WarpOperation Operation, unsigned Mask, uint64_t Value, unsigned B,
                  unsigned C) {
  if (Operation != WarpOperation::ActiveMask && !has(Mask, Running->Current % WarpSize))
    fail(describe(now()) + " is not in its own mask at " + simulator().Sites[Site]);
  Thread &T = Running->self();
  T.Site = Site;
  T.Operation = Operation;
  T.Mask = Mask;
  T.Value = Value;
  T.B = B;
  T.C = C;
  Running->pause(Thread::InWarp);
  return T.Result;
}

} // extern "C"
} // namespace simt
