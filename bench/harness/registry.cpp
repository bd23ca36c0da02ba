#include "harness/registry.h"

#include <cstdlib>

namespace bench {
namespace {

int currentScale = 1;

std::vector<Entry> &enrolled() {
  static std::vector<Entry> all;
  return all;
}

bool isWanted(const std::string &workload) {
  const char *rows = std::getenv("BENCH_ROWS");
  return !rows || (" " + std::string(rows) + " ").find(" " + workload + " ") != std::string::npos;
}

} // namespace

std::string Entry::name() const {
  return std::string(workload) + "/" + contestant + "/" + std::to_string(scale);
}

std::unique_ptr<Run> Entry::prepare() const {
  currentScale = scale;
  return construct();
}

void enrol(Entry entry) {
  if (!isWanted(entry.workload))
    return;
  enrolled().push_back(entry);
  const char *text = std::getenv("BENCH_SCALE");
  entry.scale = text ? int(std::strtol(text, nullptr, 10)) : 1;
  // A sum's rounding error grows with the number of its terms.
  entry.tolerance *= entry.scale;
  if (entry.scale > 1)
    enrolled().push_back(entry);
}

const std::vector<Entry> &entries() { return enrolled(); }

int scale() { return currentScale; }

} // namespace bench
