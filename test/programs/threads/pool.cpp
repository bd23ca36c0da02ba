// A pool of threads that the function owns, and the waits of C++20.
// FLAGS: -pthread -std=c++20
#include "threads.h"

#include <barrier>
#include <condition_variable>
#include <functional>
#include <latch>
#include <mutex>
#include <queue>
#include <semaphore>
#include <thread>
#include <vector>

class Pool {
public:
  Pool() {
    for (int t = 0; t < Threads; t++)
      workers.emplace_back([this] { work(); });
  }

  ~Pool() {
    for (int t = 0; t < Threads; t++)
      submit(nullptr);
  }

  void submit(std::function<void()> task) {
    std::lock_guard lock(mutex);
    tasks.push(std::move(task));
    changed.notify_one();
  }

private:
  void work() {
    while (true) {
      std::unique_lock lock(mutex);
      changed.wait(lock, [&] { return !tasks.empty(); });
      std::function<void()> task = std::move(tasks.front());
      tasks.pop();
      lock.unlock();
      if (!task)
        return;
      task();
    }
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::queue<std::function<void()>> tasks;
  std::vector<std::jthread> workers;
};

CASE(pooled) {
  double y[N], sum = 0;
  std::latch done(N);
  Pool pool;
  for (int i = 0; i < N; i++)
    pool.submit([&, i, scale = x[0] * x[i]] {
      y[i] = sin(scale * x[1]);
      done.count_down();
    });
  done.wait();
  for (double term : y)
    sum += term * term;
  return sum;
}

CASE(in_phases) {
  std::barrier phase(2);
  std::binary_semaphore finished(0);
  auto smooth = [&](int own) {
    for (int step = 0; step < 3; step++) {
      double next = x[own] * cos(x[1 - own]);
      phase.arrive_and_wait();
      x[own] = next;
      phase.arrive_and_wait();
    }
  };
  std::jthread other([&] {
    smooth(1);
    x[2] *= x[1];
    finished.release();
  });
  smooth(0);
  finished.acquire();
  return x[0] * x[2];
}

static std::atomic<int> reported;

// A thread that gets no active data is free to outlive the request.
CASE(with_a_reporter) {
  double square = 0;
  std::thread([] { reported++; }).detach();
  std::thread([&] { square = x[0] * x[0]; }).join();
  return square;
}

int main() {
  CHECK_THREADS(pooled);
  CHECK_THREADS(in_phases);
  CHECK_THREADS(with_a_reporter);
  return check_done();
}
