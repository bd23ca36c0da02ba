// Runs each linked program on random inputs and compares it with its reference.
//
//   driver derivatives|primal|differences INPUTS
//
// A program maps `width` variables to as many: its arrays in place, and its scalar argument to its
// result. One run of the reference per variable gives a column of the Jacobian and that column's
// derivative along a direction, and every mode's expected answer follows from those. The driver
// prints "seed N: VERDICT" for each program, after the details of what was wrong.
#include "reference.h"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

const int size = 8;

namespace {

// x, y and z have an unused cell on each side, which shows up stray writes.
constexpr int xStart = 1, yStart = 10, zStart = 19, scalarIndex = 28, width = 29;
constexpr int maxCases = 1024, drawsPerInput = 25, secondsPerCase = 20;

enum class Check { Derivatives, Primal, Differences };
enum Verdict { Passed, Wrong = 42, Vacuous };

class Random {
public:
  explicit Random(unsigned long seed) : state(seed) {}

  int below(int limit) { return next() % limit; }
  double signedUnit() { return (next() >> 11) * 0x1p-52 - 1; }
  template <class T, int N> T among(const T (&choices)[N]) { return choices[below(N)]; }

private:
  unsigned long next() { // SplitMix64
    unsigned long z = state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }

  unsigned long state;
};

template <class Real> struct Vector {
  Real cells[width];

  Real &operator[](int i) { return cells[i]; }
  const Real &operator[](int i) const { return cells[i]; }
  Variables<Real> view(int zOffset) {
    return {cells + xStart, cells + yStart, cells + zOffset, cells + scalarIndex};
  }
};
using Point = Vector<double>;

/// What the calls of record() and draw() have done since a run began.
struct Events {
  unsigned long count, hash;
} events;

/// Everything besides the variables that a run can read or change.
template <class Real> struct Environment {
  Real c[size], trace[size], b;
  int k[size + 1], n, m;
  long shape[5];

  Constants<Real> beginRun() {
    events = {};
    return {c, trace, k, shape, b, n, m};
  }
};

struct Input {
  Point value, direction, seed, seedTangent;
  Environment<double> environment;
  int zOffset;
};

struct Expected {
  Point value, tangent, gradient, gradientTangent;
  Environment<double> environment;
  Events events;
  Conditioning conditioning;
  bool curved;
};

/// At a special point most numbers are zero, whole or equal to one another.
Input drawInput(Random &random) {
  Input input{};
  bool special = random.below(2);
  double common = random.signedUnit();
  auto number = [&] {
    return special && random.below(5) ? random.among({0.0, 0.0, 0.0, 1.0, -1.0, 2.0, common})
                                      : random.signedUnit();
  };
  bool sparse = random.below(3) == 0;
  auto shadow = [&] { return sparse && random.below(2) ? 0 : random.signedUnit(); };
  for (int i = 0; i < width; i++) {
    input.value[i] = number();
    input.direction[i] = shadow();
    input.seed[i] = shadow();
    input.seedTangent[i] = shadow();
  }
  input.seed[scalarIndex] = 1;
  input.seedTangent[scalarIndex] = 0;
  input.zOffset = random.among({zStart, zStart, xStart, yStart, xStart + 1, yStart - 3});

  Environment<double> &environment = input.environment;
  for (int i = 0; i < size; i++) {
    environment.c[i] = number();
    environment.trace[i] = random.signedUnit();
    environment.k[i] = random.below(size);
  }
  for (long &extent : environment.shape)
    extent = random.below(25) ? random.among({1, 2, 2, 3}) : 0;
  if (random.below(4) == 0)
    environment.shape[0] = 4 + random.below(32);
  environment.b = number();
  environment.n = random.among({0, 1, 2, 3, 4, 5, 6, 7, 8, 8});
  environment.m = random.among({0, 1, 2, 2, 3, 3, 4, 5, 8});
  return input;
}

double valueOf(double x) { return x; }
double valueOf(const Number &x) { return x.value; }

template <class To, class From> Environment<To> convert(const Environment<From> &from) {
  Environment<To> to;
  for (int i = 0; i < size; i++) {
    to.c[i] = valueOf(from.c[i]);
    to.trace[i] = valueOf(from.trace[i]);
  }
  memcpy(to.k, from.k, sizeof to.k);
  memcpy(to.shape, from.shape, sizeof to.shape);
  to.b = valueOf(from.b);
  to.n = from.n;
  to.m = from.m;
  return to;
}

bool isTrustworthy(const Case &program, Conditioning seen) {
  return !seen.nearKink && seen.peak < (program.usesFloat ? 100 : 1000);
}

/// Stops early if the input turns out not to be trustworthy.
Expected runReference(const Case &program, const Input &input) {
  Expected expected{};
  conditioning = {};
  for (int column = 0; column < width && isTrustworthy(program, conditioning); column++) {
    Vector<Number> v;
    for (int i = 0; i < width; i++) {
      v[i] = input.value[i];
      v[i].partial = i == column;
      v[i].tangent = input.direction[i];
    }
    Environment<Number> environment = convert<Number>(input.environment);
    program.reference(v.view(input.zOffset), environment.beginRun());
    for (int i = 0; i < width; i++) {
      expected.value[i] = v[i].value;
      expected.tangent[i] = v[i].tangent;
      expected.gradient[column] += input.seed[i] * v[i].partial;
      expected.gradientTangent[column] +=
          input.seed[i] * v[i].mixed + input.seedTangent[i] * v[i].partial;
      expected.curved |= fabs(input.seed[i] * v[i].mixed) > 1e-3;
    }
    expected.environment = convert<double>(environment);
  }
  expected.events = events;
  expected.conditioning = conditioning;
  return expected;
}

/// Runs the subject on one input, and reports the first few differences from the reference.
class Trial {
public:
  Trial(const Case &program, const Input &input, const Expected &expected)
      : program(program), input(input), expected(expected),
        tolerance((program.usesFloat ? 2e-5 : 1e-9) * (1 + expected.conditioning.peak)) {}

  bool passes(Check check) {
    if (check == Check::Derivatives) {
      checkForward();
      checkReverse();
      checkForwardOverReverse();
    } else {
      checkPrimal();
    }
    if (check == Check::Differences)
      checkDifferences();
    return faults == 0;
  }

private:
  void checkPrimal() {
    Input run = begin("primal");
    program.primal(view(run.value), run.environment.beginRun());
    compareEffects(run);
  }

  void checkForward() {
    Input run = begin("forward");
    program.forward(view(run.value), view(run.direction), run.environment.beginRun());
    compareEffects(run);
    compare("tangent", run.direction, expected.tangent);
  }

  void checkReverse() {
    Input run = begin("reverse");
    program.reverse(view(run.value), view(run.seed), run.environment.beginRun());
    compareEffects(run);
    compare("gradient", run.seed, expected.gradient);
  }

  void checkForwardOverReverse() {
    Input run = begin("forward over reverse");
    program.forwardOverReverse(view(run.value), view(run.direction), view(run.seed),
                               view(run.seedTangent), run.environment.beginRun());
    compareEffects(run);
    compare("tangent", run.direction, expected.tangent);
    compare("gradient", run.seed, expected.gradient);
    compare("gradient's tangent", run.seedTangent, expected.gradientTangent);
  }

  /// Tests the reference itself: first derivatives against central differences of the subject's
  /// values, and second derivatives against central differences of its own gradient.
  void checkDifferences() {
    constexpr double step = 1e-6;
    begin("finite differences");
    tolerance = 1e-6 * (1 + expected.conditioning.peak);
    Input above = moved(step), below = moved(-step);
    Expected high = runReference(program, above), low = runReference(program, below);
    program.primal(view(above.value), above.environment.beginRun());
    program.primal(view(below.value), below.environment.beginRun());

    Point tangent, gradientTangent;
    double pushed = 0, pulled = 0;
    for (int i = 0; i < width; i++) {
      tangent[i] = (above.value[i] - below.value[i]) / (2 * step);
      gradientTangent[i] = (high.gradient[i] - low.gradient[i]) / (2 * step);
      pushed += input.seed[i] * tangent[i];
      pulled += input.direction[i] * expected.gradient[i];
    }
    compare("tangent", tangent, expected.tangent);
    compare("gradient", "along the direction", 0, pushed, pulled, tolerance);
    if (isTrustworthy(program, high.conditioning) && isTrustworthy(program, low.conditioning))
      compare("gradient's tangent", gradientTangent, expected.gradientTangent);
  }

  Input moved(double step) const {
    Input result = input;
    for (int i = 0; i < width; i++) {
      result.value[i] += step * input.direction[i];
      result.seed[i] += step * input.seedTangent[i];
    }
    return result;
  }

  Input begin(const char *name) {
    mode = name;
    return input;
  }

  Variables<double> view(Point &point) const { return point.view(input.zOffset); }

  void compareEffects(const Input &run) {
    const Environment<double> &got = run.environment, &want = expected.environment;
    compare("value", run.value, expected.value);
    if (program.primal && program.forward)
      compareWithPlainCall(run);
    for (int i = 0; i < size; i++) {
      compare("constant memory", "c", i, got.c[i], want.c[i], 0);
      compare("constant output", "trace", i, got.trace[i], want.trace[i], tolerance);
    }
    for (int i = 0; i <= size; i++)
      compare("integer output", "k", i, got.k[i], want.k[i], 0);
    for (int i = 0; i < 5; i++)
      compare("constant memory", "shape", i, got.shape[i], want.shape[i], 0);
    compare("side effects", "count", 0, events.count, expected.events.count, 0);
    compare("side effects", "hash", 0, unsigned(events.hash), unsigned(expected.events.hash), 0);
  }

  void compareWithPlainCall(const Input &run) {
    Input plain = input;
    Events seen = events;
    program.primal(view(plain.value), plain.environment.beginRun());
    events = seen;
    for (int i = 0; i < width; i++) {
      compare("exact value", "cell", i, run.value[i], plain.value[i], 0);
      compare("sign", "cell", i, copysign(1.0, run.value[i]), copysign(1.0, plain.value[i]), 0);
    }
  }

  void compare(const char *what, const Point &got, const Point &want) {
    compare(what, "a or result", 0, got[scalarIndex], want[scalarIndex], tolerance);
    for (int i = 0; i < scalarIndex; i++) {
      const char *array = i >= zStart ? "z" : i >= yStart ? "y" : "x";
      int start = i >= zStart ? zStart : i >= yStart ? yStart : xStart;
      compare(what, array, i - start, got[i], want[i], tolerance);
    }
  }

  void compare(const char *what, const char *array, int index, double got, double want,
               double allowed) {
    if (fabs(got - want) <= allowed)
      return;
    if (faults++ == 0)
      describeInput();
    if (faults <= 6)
      printf("  %s: %s, %s[%d] is %.12g, expected %.12g\n", mode, what, array, index, got, want);
  }

  void describeInput() const {
    const Environment<double> &given = input.environment;
    printf("  with n = %d, m = %d, z = x + %d, y = x + %d, shape =", given.n, given.m,
           input.zOffset - xStart, yStart - xStart);
    for (long extent : given.shape)
      printf(" %ld", extent);
    printf("\n");
  }

  const Case &program;
  const Input &input;
  const Expected &expected;
  double tolerance;
  const char *mode = "";
  int faults = 0;
};

/// Only inputs with a non-zero second derivative count towards `inputs`.
Verdict judge(const Case &program, Check check, int inputs) {
  Random random(program.seed);
  int telling = 0;
  for (int draws = 0; telling < inputs && draws < drawsPerInput * inputs; draws++) {
    Input input = drawInput(random);
    Expected expected = runReference(program, input);
    if (!isTrustworthy(program, expected.conditioning))
      continue;
    if (!Trial(program, input, expected).passes(check))
      return Wrong;
    telling += expected.curved;
  }
  return telling ? Passed : Vacuous;
}

/// A process for each program keeps one's crash from hiding the others' verdicts.
const char *judgeApart(const Case &program, Check check, int inputs) {
  pid_t child = fork();
  if (child == 0) {
    alarm(secondsPerCase);
    exit(judge(program, check, inputs));
  }
  int status;
  if (child < 0 || waitpid(child, &status, 0) < 0) {
    perror("driver");
    exit(2);
  }
  if (WIFSIGNALED(status)) {
    printf("  %s\n", strsignal(WTERMSIG(status)));
    return WTERMSIG(status) == SIGALRM   ? "run-timeout"
           : WTERMSIG(status) == SIGABRT ? "run-abort"
                                         : "run-crash";
  }
  switch (WEXITSTATUS(status)) {
  case Passed:
    return "pass";
  case Wrong:
    return "wrong";
  case Vacuous:
    return "vacuous";
  default:
    return "run-crash";
  }
}

Case cases[maxCases];
int caseCount;

} // namespace

void record(unsigned long event) noexcept {
  events.count++;
  events.hash = events.hash * 1000003 + event + 1;
}

int draw() noexcept {
  record(0);
  return Random(events.count).below(size);
}

static Events savedEvents;
void saveEvents() { savedEvents = events; }
void restoreEvents() { events = savedEvents; }

bool registerCase(const Case &program) {
  if (caseCount == maxCases)
    abort();
  cases[caseCount++] = program;
  return true;
}

int main(int argc, char **argv) {
  const char *name = argc > 1 ? argv[1] : "derivatives";
  Check check = strcmp(name, "primal") == 0        ? Check::Primal
                : strcmp(name, "differences") == 0 ? Check::Differences
                                                   : Check::Derivatives;
  int inputs = argc > 2 ? atoi(argv[2]) : 8;
  setvbuf(stdout, nullptr, _IOLBF, 0);
  rlimit noCoreFiles{};
  setrlimit(RLIMIT_CORE, &noCoreFiles);

  bool failed = false;
  for (int i = 0; i < caseCount; i++) {
    if (!cases[i].primal && !cases[i].forward)
      continue;
    const char *verdict = judgeApart(cases[i], check, inputs);
    printf("seed %lu: %s\n", cases[i].seed, verdict);
    failed |= strcmp(verdict, "pass") != 0 && strcmp(verdict, "vacuous") != 0;
  }
  return failed;
}
