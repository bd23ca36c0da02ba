// Split requests agree with finite differences, whatever happens between their calls.
#include "check.h"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <utility>
#include <vector>

extern "C" int enzyme_nofree, enzyme_tape, enzyme_allocated, enzyme_noret;
template <class R = void *, class... A> R __enzyme_augmentfwd(void *, A...);
template <class R = void, class... A> R __enzyme_reverse(void *, A...);
template <class R = void, class... A> R __enzyme_fwdsplit(void *, A...);
template <class... A> size_t __enzyme_augmentsize(void *, A...);

struct Recorded {
  void *tape;
  double value;
};

static constexpr int Length = 70;
static double *const None = nullptr;
static int runs;

__attribute__((noinline)) static double weigh(const double *v, const int *order, int i) {
  return v[order[i]] > 0.5 ? sin(v[order[i]]) : v[i] * v[i];
}

// It has a callee, branches on its data, a temporary, a side effect, and overwrites its input.
static double smooth(double *v, const int *order, int n) {
  runs++;
  std::vector<double> weights(n);
  for (int i = 0; i < n; i++)
    weights[i] = weigh(v, order, i);
  double sum = 0;
  for (int i = 0; i < n; i++) {
    v[i] *= weights[n - 1 - i];
    sum += v[i] * weights[i];
  }
  return sum;
}

static void checkReplay() {
  double start[Length], v[Length];
  int order[Length];
  auto reset = [&] {
    std::copy_n(start, Length, v);
    for (int i = 0; i < Length; i++)
      order[i] = i * 3 % Length;
  };
  auto value = [&] { return reset(), smooth(v, order, Length); };
  for (int i = 0; i < Length; i++)
    start[i] = 0.013 + 0.017 * i;
  reset();
  Recorded first =
      __enzyme_augmentfwd<Recorded>((void *)smooth, v, None, enzyme_const, order, Length);
  std::fill_n(v, Length, -1);
  std::fill_n(order, Length, -1);

  // One tape serves both modes, and shadows that did not exist when it was made.
  double once[Length] = {}, twice[Length] = {}, direction[Length] = {};
  __enzyme_reverse((void *)smooth, enzyme_nofree, v, once, enzyme_const, order, Length, 1.0,
                   first.tape);
  direction[33] = 1;
  double tangent = __enzyme_fwdsplit<double>((void *)smooth, enzyme_nofree, None, direction,
                                             enzyme_const, None, Length, first.tape);
  // The shadow may even be where the primal was.
  std::fill_n(v, Length, 0);
  __enzyme_reverse((void *)smooth, None, v, enzyme_const, None, Length, 2.0, first.tape);
  std::copy_n(v, Length, twice);
  CHECK_EQ(runs, 1), CHECK_EQ(order[5], -1);
  CHECK_EQ(first.value, value());
  CHECK_FD(tangent, value(), start[33]);
  for (int i : {0, 7, 33, Length - 1}) {
    CHECK_FD(once[i], value(), start[i]);
    CHECK_EQ(twice[i], 2 * once[i]);
  }
}

static void flux(double *out, const double *in, double k) {
  out[0] = k * in[0] * in[1];
  out[1] = exp(in[1]);
}

struct Word {
  char bytes[8];
};
struct TwoWords {
  double words[2];
};

static void checkTapeForms() {
  double in[2] = {2, 3}, out[2], din[2] = {}, dout[2] = {1, 0};
  void *pointer = nullptr;
  __enzyme_augmentfwd<void>((void *)flux, enzyme_tape, &pointer, out, dout, in, din, 5.0);
  CHECK_EQ(__enzyme_reverse<double>((void *)flux, enzyme_tape, &pointer, out, dout, in, din, 5.0),
           6);
  CHECK_EQ(din[0], 15);

  // Tapes that are too short spill to the heap, and travel in registers.
  Word one = __enzyme_augmentfwd<Word>((void *)flux, enzyme_allocated, 8, out, dout, in, din, 5.0);
  TwoWords two = __enzyme_augmentfwd<TwoWords>((void *)flux, enzyme_allocated, 16, enzyme_dupnoneed,
                                               out, dout, in, din, 5.0);
  dout[0] = 1;
  __enzyme_reverse((void *)flux, enzyme_allocated, 8, out, dout, in, din, 5.0, one);
  dout[0] = 1;
  __enzyme_reverse((void *)flux, enzyme_allocated, 16, out, dout, in, din, 5.0, two);
  CHECK_EQ(din[0], 45);

  // A tape of the size that is asked for can be moved, and an unneeded output needs no memory.
  size_t bytes = __enzyme_augmentsize((void *)flux, enzyme_dup, enzyme_dup, enzyme_out);
  std::vector<char> tape(bytes);
  __enzyme_augmentfwd<void>((void *)flux, enzyme_allocated, bytes, enzyme_tape, tape.data(),
                            enzyme_dupnoneed, None, None, in, None, 5.0);
  std::vector<char> moved = tape;
  std::fill(tape.begin(), tape.end(), 0);
  din[0] = 0, din[1] = 1;
  __enzyme_fwdsplit((void *)flux, enzyme_allocated, bytes, enzyme_tape, moved.data(), None, dout,
                    None, din, 5.0, 0.5);
  CHECK_EQ(dout[0], 13), CHECK_EQ(dout[1], exp(3));
  // An input with neither a primal nor a shadow is constant.
  __enzyme_fwdsplit((void *)flux, enzyme_allocated, bytes, enzyme_tape, moved.data(), None, dout,
                    None, None, 5.0, 0.5);
  CHECK_EQ(dout[0], 3), CHECK_EQ(dout[1], 0);
}

static void wide(double *out, const double *in) {
  out[0] = in[0] * in[1];
  out[1] = in[1] * in[1];
}

static void checkWidth() {
  double in[2] = {2, 3}, out[2], unit[2][2] = {{1, 0}, {0, 1}}, columns[2][2], rows[2][2] = {};
  void *tape = __enzyme_augmentfwd((void *)wide, enzyme_width, 2, out, None, None, in, None, None);
  __enzyme_fwdsplit((void *)wide, enzyme_width, 2, enzyme_nofree, None, columns[0], columns[1],
                    None, unit[0], unit[1], tape);
  __enzyme_reverse((void *)wide, enzyme_width, 2, None, unit[0], unit[1], enzyme_dupv,
                   sizeof rows[0], None, rows[0], tape);
  const double jacobian[2][2] = {{3, 2}, {0, 6}};
  for (int i = 0; i < 4; i++) {
    CHECK_EQ(rows[i / 2][i % 2], jacobian[i / 2][i % 2]);
    CHECK_EQ(columns[i % 2][i / 2], jacobian[i / 2][i % 2]);
  }
}

struct Three {
  double a, b, c;
};
struct RecordedThree {
  void *tape;
  Three value;
};
static Three powers(double x) { return {x, x * x, x * x * x}; }

static void checkResultInMemory() {
  auto first = __enzyme_augmentfwd<RecordedThree>((void *)powers, 2.0);
  CHECK_EQ(first.value.c, 8);
  Three seed = {1, 10, 100};
  CHECK_EQ(__enzyme_reverse<double>((void *)powers, &seed, 2.0, first.tape), 1241);
}

// It stores pointers, so it needs its shadows while it runs.
static void extend(std::vector<double> &out, const std::vector<double> &in) {
  std::vector<std::vector<double>> rows(2, in);
  if (in.empty())
    throw std::length_error("empty");
  out.resize(in.size());
  for (size_t i = 0; i < in.size(); i++)
    out[i] = rows[0][i] * rows[1][in.size() - 1 - i] * in[i];
}

struct Link {
  double sum;
  Link *next;
};

// Its reverse sweep leaves gradients in the shadows of the links, which fill several chunks.
static double chain(double x) {
  Link *head = nullptr;
  for (int i = 0; i < 5000; i++) {
    auto *link = (Link *)calloc(1, sizeof(Link));
    link->next = head;
    (head = link)->sum += x;
  }
  double total = 0;
  for (Link *link = head; link; link = link->next)
    total += link->sum *= 1 + link->sum;
  while (head)
    free(std::exchange(head, head->next));
  return total;
}

static void checkSweeps() {
  void *links = __enzyme_augmentfwd((void *)chain, enzyme_noret, 2.0);
  CHECK_EQ(__enzyme_reverse<double>((void *)chain, enzyme_nofree, 2.0, 1.0, links), 25000);
  CHECK_EQ(__enzyme_reverse<double>((void *)chain, 2.0, 2.0, links), 50000);

  std::vector<double> in = {2, 3}, din = {0, 0}, out, dout, empty, dempty;
  void *tape = __enzyme_augmentfwd((void *)extend, &out, &dout, &in, &din);
  CHECK_EQ(out[0], 12), CHECK_EQ(dout.size(), 2);
  in = {-1, -1};
  dout = {1, 10};
  __enzyme_reverse((void *)extend, &out, &dout, &in, &din, tape);
  CHECK_EQ(din[0], 102), CHECK_EQ(din[1], 124);
  bool caught = false;
  try {
    __enzyme_augmentfwd((void *)extend, &out, &dout, &empty, &dempty);
  } catch (const std::length_error &) {
    caught = true;
  }
  CHECK_EQ(caught, true);
}

int main() {
  checkReplay();
  checkTapeForms();
  checkWidth();
  checkResultInMemory();
  checkSweeps();
  return check_done();
}
