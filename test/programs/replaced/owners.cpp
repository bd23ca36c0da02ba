// Outputs of many kinds that get a new block, with shadows whose capacity is not the primal's.
#include "check.h"
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <valarray>
#include <vector>

using Vector = std::vector<double>;

/// Each function writes x and its square, and the seeds are 1 and 10.
template <class Output, void Write(double, Output *)>
static void check(Output value, Output seeds) {
  CHECK_EQ(__enzyme_autodiff<double>((void *)Write, 2.0, &value, &seeds), 41);
}

struct Result {
  std::string name;
  Vector first;
  std::vector<float> second;
};

static void ofStruct(double x, Result *out) {
  *out = {"a name that needs a block of its own", {x}, {(float)(x * x)}};
}

using Array = std::unique_ptr<double[]>;
using Shared = std::shared_ptr<Vector>;
using Table = std::map<int, Vector>;

static void ofArray(double x, Array *out) { out->reset(new double[2]{x, x * x}); }
static void ofShared(double x, Shared *out) { *out = std::make_shared<Vector>(Vector{x, x * x}); }
static void ofEntry(double x, Table *out) { (*out)[1] = Vector{x, x * x}; }

template <class Output, class Made = Output> static void moved(double x, Output *out) {
  *out = Made{x, x * x};
}

static void fromThreads(double x, Vector *out) {
  Vector result(2);
  std::thread other([&] { result[0] = x; });
  result[1] = x * x;
  other.join();
  *out = std::move(result);
}

static void swappedWithStatic(double x, Vector *out) {
  static Vector spare;
  spare = Vector{x, x * x};
  out->swap(spare);
}

static void inRows(double x, std::vector<Vector> *out) {
  out->resize(2);
  (*out)[0].assign(1, x);
  (*out)[1].assign(1, x * x);
}

static Vector withRoom(Vector v, size_t room) {
  v.reserve(room);
  return v;
}

int main() {
  check<Result, ofStruct>({"", {0}, {0}}, {"", {1}, {10}});
  check<Array, ofArray>(Array(new double[2]), Array(new double[2]{1, 10}));
  check<Shared, ofShared>(std::make_shared<Vector>(2), std::make_shared<Vector>(Vector{1, 10}));
  check<Table, ofEntry>({{1, {0, 0}}}, {{1, {1, 10}}});
  check<std::valarray<double>, moved>({0, 0}, {1, 10});
  check<std::optional<Vector>, moved<std::optional<Vector>, Vector>>(Vector(2), Vector{1, 10});
  check<Vector, moved>(withRoom({0, 0}, 50), {1, 10});
  check<Vector, moved>({0}, withRoom({1, 10}, 50));
  check<Vector, fromThreads>({0, 0}, {1, 10});
  check<Vector, swappedWithStatic>({0, 0}, {1, 10});
  check<std::vector<Vector>, inRows>({}, {{1}, {10}});
  return check_done();
}
