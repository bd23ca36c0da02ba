// An expression tree with many classes of node. Each evaluates its children by virtual calls, one
// throws, and one catches that.
#include "check.h"
#include <tuple>
#include <utility>

struct Pair {
  double value, extra[3];
};

struct Node {
  const Node *left = nullptr, *right = nullptr;
  virtual Pair evaluate(double x) const { return {x, {x * x}}; }
};

template <int K> struct Operation : Node {
  Pair evaluate(double x) const override {
    Pair a = left->evaluate(x), b = right->evaluate(x);
    return {sin(a.value * b.value) + K * x, {a.extra[0] * b.value}};
  }
};

struct Failing : Node {
  Pair evaluate(double x) const override {
    if (x > 0)
      throw 1;
    return left->evaluate(x);
  }
};

struct Guarded : Node {
  Pair evaluate(double x) const override {
    Pair a = left->evaluate(x);
    try {
      a.value *= right->evaluate(x).value;
    } catch (int) {
      a.value *= x * x;
    }
    return a;
  }
};

template <int... K> static const Node *build(std::integer_sequence<int, K...>) {
  static Node leaf;
  static Failing failing;
  static Guarded guarded;
  static std::tuple<Operation<K>...> operations;
  const Node *top = failing.left = &leaf;
  for (Node *node : {static_cast<Node *>(&std::get<K>(operations))...}) {
    node->left = top;
    node->right = &leaf;
    top = node;
  }
  guarded.left = top;
  guarded.right = &failing;
  return &guarded;
}

static double f(const Node *root, double x) {
  Pair result = root->evaluate(x);
  return result.value + result.extra[0];
}

struct Two {
  double first, second;
};

int main() {
  const Node *root = build(std::make_integer_sequence<int, 12>());
  for (double x : {0.5, -0.4}) {
    CHECK_FD(__enzyme_autodiff<double>((void *)f, enzyme_const, root, x), f(root, x), x);
    Two lanes = __enzyme_fwddiff<Two>((void *)f, enzyme_width, 2, enzyme_const, root, x, 1.0, 3.0);
    CHECK_FD(lanes.first, f(root, x), x);
    CHECK_EQ(lanes.second, 3 * lanes.first);
  }
  return check_done();
}
