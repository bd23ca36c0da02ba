// std::thread and std::jthread, with locks, condition variables, atomics and call_once.
// FLAGS: -pthread -std=c++20
// LIBCXX: O0
#include "threads.h"

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

template <class Body> static void in_parallel(Body body) {
  std::vector<std::thread> all;
  for (int t = 0; t < Threads; t++)
    all.emplace_back(body, t);
  for (std::thread &one : all)
    one.join();
}

static void partial(double rate, std::vector<double> terms, double &sum) {
  for (double term : terms)
    sum += exp(-rate * term);
}

CASE(arguments) {
  double early = 0, late = 0;
  std::thread a(partial, x[0], std::vector<double>(x, x + 3), std::ref(early));
  std::thread b(partial, x[1], std::vector<double>(x + 3, x + N), std::ref(late));
  x[0] *= x[1];
  a.join();
  b.join();
  return early * late * x[0];
}

static double input, output;

CASE(static_data) {
  input = x[0];
  std::thread([] { output = input * input; }).join();
  return output + x[0];
}

CASE(time_steps) {
  std::vector<double> now(x, x + N), next(N);
  for (int step = 0; step < 3; step++) {
    in_parallel([&](int t) {
      for (int i = t; i < N; i += Threads)
        next[i] = now[i] * sin(now[(i + 1) % N]);
    });
    now.swap(next);
  }
  return now[0] + now[3] * now[6];
}

static double product(const double *x, int n) {
  if (n == 1)
    return *x;
  double left = 0, right = 0;
  {
    std::jthread other([&] { left = product(x, n / 2); });
    right = product(x + n / 2, n - n / 2);
  }
  return left * right;
}

CASE(recursive) { return product(x, N); }

CASE(queue) {
  std::mutex mutex;
  std::condition_variable changed;
  std::vector<double> waiting;
  double result = 1;
  std::thread consumer([&] {
    for (int i = 0; i < N; i++) {
      std::unique_lock lock(mutex);
      changed.wait(lock, [&] { return !waiting.empty(); });
      result *= waiting.back();
      waiting.pop_back();
    }
  });
  for (int i = 0; i < N; i++) {
    std::lock_guard lock(mutex);
    waiting.push_back(sin(x[i]));
    changed.notify_one();
  }
  consumer.join();
  return result;
}

CASE(atomics) {
  std::atomic<double> sum = 0;
  std::atomic<int> next = 0;
  in_parallel([&](int) {
    for (int i = 0; (i = next++) < N;)
      sum += x[i] * x[0];
  });
  return sum * sum;
}

CASE(lazy) {
  std::once_flag once;
  double square = x[1], y[Threads];
#if !__has_feature(thread_sanitizer) // Its own pthread_once hangs after an exception.
  try {
    std::call_once(once, [&] { throw 1; });
  } catch (int) {
    square *= x[2];
  }
#endif
  in_parallel([&](int t) {
    std::call_once(once, [&](double by) { square *= by * by; }, x[0]);
    y[t] = square * x[t];
  });
  return y[0] + y[1] * y[2] + y[3];
}

// The member pointer and the virtual calls leave the analyses with one node for all these objects.
struct Model {
  virtual ~Model() = default;
  virtual double term(int i) { return sin(weights[i]); }
  void run(int i) { total += term(i); }

  std::vector<double> weights;
  std::atomic<double> total = 0;
};

CASE(member_function) {
  auto model = std::make_shared<Model>();
  model->weights.assign(x, x + N);
  std::vector<std::thread> all;
  for (int t = 0; t < Threads; t++)
    all.emplace_back(&Model::run, model, t);
  for (std::thread &one : all)
    one.join();
  return model->total;
}

int main() {
  CHECK_THREADS(arguments);
  CHECK_THREADS(static_data);
  CHECK_THREADS(time_steps);
  CHECK_THREADS(recursive);
  CHECK_THREADS(queue);
  CHECK_THREADS(atomics);
  CHECK_THREADS(lazy);
  CHECK_THREADS(member_function);
  return check_done();
}
