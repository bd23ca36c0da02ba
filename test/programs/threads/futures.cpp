// std::async, promises and packaged tasks.
// FLAGS: -pthread
// SLOW: each task has many classes
// LIBCXX: O0
#include "threads.h"

#include <future>
#include <stdexcept>
#include <thread>
#include <vector>

static double wave(double speed) { return 0.1 * pow(speed, 4); }

CASE(many) {
  std::vector<std::future<double>> terms;
  for (int i = 0; i < N; i++)
    terms.push_back(std::async(std::launch::async, wave, x[i]));
  double sum = 0;
  for (std::future<double> &term : terms)
    sum += sin(term.get());
  return sum;
}

CASE(policies) {
  auto either = std::async(wave, x[0]), later = std::async(std::launch::deferred, wave, x[1]);
  return either.get() * later.get();
}

CASE(no_result) {
  double y = 0;
  std::future<void> done = std::async(std::launch::async, [&] { y = x[0] * x[1]; });
  done.get();
  return y * y;
}

CASE(promised) {
  std::promise<double> promise;
  std::shared_future<double> scale = promise.get_future();
  std::packaged_task<std::vector<double>()> task([=] { return std::vector{scale.get() * x[2]}; });
  auto scaled = task.get_future();
  std::thread worker(std::move(task));
  promise.set_value(x[0] * x[1]);
  double result = scaled.get()[0] * scale.get();
  worker.join();
  return result;
}

CASE(failed) {
  double before = 0;
  auto result = std::async(std::launch::async, [&] {
    before = x[0] * x[1];
    return before > 0 ? throw std::domain_error("positive") : before;
  });
  try {
    return result.get();
  } catch (const std::domain_error &) {
    return sin(before);
  }
}

// Only the run tells the class of the state, and the two keep their closures in different places.
CASE(either_policy) {
  auto policy = x[0] > 0 ? std::launch::async : std::launch::deferred;
  auto scaled = std::async(policy, [by = 2, all = std::vector<double>(x, x + N)]() mutable {
    for (double &one : all)
      one *= by;
    return all;
  });
  double sum = 0;
  for (double one : scaled.get())
    sum += sin(one);
  return sum;
}

int main() {
  CHECK_THREADS(many);
  CHECK_THREADS(policies);
  CHECK_THREADS(no_result);
  CHECK_THREADS(promised);
  CHECK_THREADS(failed);
  CHECK_THREADS(either_policy);
  return check_done();
}
