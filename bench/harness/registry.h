// The contestants that are linked into the benchmark.
#ifndef KINASE_BENCH_REGISTRY_H
#define KINASE_BENCH_REGISTRY_H

#include <memory>
#include <string>
#include <vector>

namespace bench {

// One contestant's way through one workload, with its own data.
class Run {
public:
  virtual ~Run() = default;
  virtual void once() = 0;
  // The sum of the gradients of all runs so far.
  virtual std::vector<double> gradient() const = 0;
};

struct Entry {
  const char *workload;
  const char *contestant;
  // The error allowed in the gradient, relative to its largest element.
  double tolerance;
  std::unique_ptr<Run> (*construct)();
  int scale = 1;

  // <workload>/<contestant>/<scale>
  std::string name() const;
  std::unique_ptr<Run> prepare() const;
};

// Adds the entry, and a copy at the scale $BENCH_SCALE if that is above 1. If $BENCH_ROWS is set,
// the entry's workload must be one of its words.
void enrol(Entry entry);
const std::vector<Entry> &entries();

// How many times its usual work the workload under construction should do.
int scale();

// Keeps the compiler from specialising on a value or dropping its computation.
template <class T> T opaque(T value) {
  asm volatile("" : "+m"(value) : : "memory");
  return value;
}

} // namespace bench

#endif
