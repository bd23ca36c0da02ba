// Checks every gradient against its reference, then times those that are right.
//
// Benchmarks have their entries' names. Each check's verdict goes into the report's context as
// verdict/<name>.
#include "harness/registry.h"

#include <algorithm>
#include <benchmark/benchmark.h>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <sys/wait.h>
#include <unistd.h>

namespace bench {
namespace {

// A check's exit status, chosen so that no stray exit() reads as one.
enum Verdict { Right = 40, Wrong, Zero };

constexpr unsigned checkSeconds = 60;

bool is(const Entry &entry, const char *contestant) {
  return std::strcmp(entry.contestant, contestant) == 0;
}

const Entry &referenceFor(const Entry &entry) {
  return *std::find_if(entries().begin(), entries().end(), [&](const Entry &other) {
    return is(other, "reference") && std::strcmp(other.workload, entry.workload) == 0 &&
           other.scale == entry.scale;
  });
}

// The second run shows whether the first one spoiled its inputs.
std::vector<double> gradientOfTwoRuns(const Entry &entry) {
  std::unique_ptr<Run> run = entry.prepare();
  run->once();
  run->once();
  return run->gradient();
}

Verdict compareWithReference(const Entry &entry) {
  std::vector<double> want = gradientOfTwoRuns(referenceFor(entry));
  std::vector<double> got = gradientOfTwoRuns(entry);
  double largest = 0;
  for (double value : want)
    largest = std::max(largest, std::abs(value));
  if (largest == 0)
    return Zero;
  auto agree = [&](double a, double b) { return std::abs(a - b) <= entry.tolerance * largest; };
  return std::equal(got.begin(), got.end(), want.begin(), want.end(), agree) ? Right : Wrong;
}

// Runs in a child process, so that one contestant's crash costs only its own result.
std::string check(const Entry &entry) {
  pid_t child = fork();
  if (child == 0) {
    alarm(checkSeconds);
    _exit(compareWithReference(entry));
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0) {
    std::perror("cannot run a check");
    std::exit(1);
  }
  if (WIFSIGNALED(status))
    return WTERMSIG(status) == SIGALRM ? "timed out" : "crashed";
  switch (WEXITSTATUS(status)) {
  case Right:
    return "ok";
  case Wrong:
    return "wrong";
  case Zero:
    return "zero gradient";
  default:
    return "crashed";
  }
}

void measure(benchmark::State &state, const Entry &entry) {
  std::unique_ptr<Run> run = entry.prepare();
  run->once(); // Warms the caches and the allocator.
  for ([[maybe_unused]] auto iteration : state)
    run->once();
}

} // namespace
} // namespace bench

int main(int argc, char **argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv))
    return 1;
  for (const bench::Entry &entry : bench::entries()) {
    std::string name = entry.name();
    std::string verdict = bench::is(entry, "primal") ? "ok" : bench::check(entry);
    benchmark::AddCustomContext("verdict/" + name, verdict);
    if (verdict == "ok")
      benchmark::RegisterBenchmark(name.c_str(), bench::measure, entry);
  }
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
