// Shadows for aggregates, containers and users' classes, and the comparison with finite differences.
// FLAGS: -Wall -Wextra -Wno-unused-parameter -Werror
#include "check.h"
#include <complex>
#include <deque>
#include <kinase/kinase.hpp>
#include <list>
#include <map>
#include <string>
#include <unordered_map>
#include <valarray>

class Buffer {
public:
  Buffer(double first, double second) : cells{first, second} {}
  double product() const { return cells[0] * cells[1]; }

private:
  friend struct kinase::members<Buffer>;
  double cells[2];
};

template <> struct kinase::members<Buffer> {
  static auto of(Buffer &buffer) { return kinase::elements(buffer.cells, 2); }
};

struct Node {
  double weight;
  std::vector<Node> children;
};

static double weigh(const Node &node) {
  double sum = 1;
  for (const Node &child : node.children)
    sum += weigh(child);
  return node.weight * sum;
}

struct Model {
  std::string name;
  int order;
  double matrix[2][2];
  std::optional<float> gain;
  std::variant<int, double> offset;
  std::complex<double> pole;
  std::pair<bool, std::list<double>> taps;
  std::map<std::string, double> named;
  std::unordered_map<int, double> sparse;
  std::valarray<double> window;
  std::vector<bool> mask;
};

static double respond(const Model &m) {
  return m.order * m.matrix[1][0] * *m.gain + std::get<double>(m.offset) * std::norm(m.pole) +
         m.taps.second.back() * m.named.at("b") + m.sparse.at(7) * m.window[1];
}

static void aggregates() {
  Model m = {"filter",
             2,
             {{1, 2}, {3, 4}},
             0.5F,
             1.5,
             {2.0, 3.0},
             {true, {4, 5}},
             {{"a", 6}, {"b", 7}},
             {{3, 8}, {7, 9}},
             {10, 11},
             {true}};
  Model zero = kinase::zeros_like(m);
  CHECK_EQ(zero.name == "filter" && zero.order == 2 && zero.mask[0], 1);
  CHECK_EQ(zero.matrix[1][1] + *zero.gain + zero.named["a"] + zero.taps.second.front(), 0);

  Model d = kinase::gradient(respond, m);
  CHECK_EQ(d.matrix[1][0], 1), CHECK_EQ(d.matrix[0][1], 0), CHECK_EQ(*d.gain, 6);
  CHECK_EQ(std::get<double>(d.offset), 13), CHECK_EQ(d.pole.imag(), 9);
  CHECK_EQ(d.taps.second.back(), 7), CHECK_EQ(d.named["b"], 5), CHECK_EQ(d.named["a"], 0);
  CHECK_EQ(d.sparse[7], 11), CHECK_EQ(d.window[1], 9);
  CHECK_EQ(kinase::check_gradient(respond, m), true);

  Node tree = {2, {{3, {{4, {}}}}, {5, {}}}};
  CHECK_EQ(kinase::gradient(weigh, tree).children[0].children[0].weight, 6);
  CHECK_EQ(kinase::gradient(&Buffer::product, Buffer(2, 3)).product(), 6);
}

// Equal containers can be laid out differently.
static void layouts() {
  std::deque<double> queue(100, 2.0);
  queue.push_front(3);
  auto d =
      kinase::gradient([](const std::deque<double> &q) { return q[0] * q[70] + q.back(); }, queue);
  CHECK_EQ(d[0], 2), CHECK_EQ(d[70], 3), CHECK_EQ(d[100], 1), CHECK_EQ(d[69], 0);

  std::map<int, double> rising, falling;
  for (int i = 0; i < 10; i++)
    rising[i] = i, falling[9 - i] = 100 * (9 - i);
  auto pick = [](const std::map<int, double> &m) { return m.at(2) * m.at(7); };
  CHECK_EQ(kinase::jvp(pick, kinase::dual{rising, falling}).tangent, 2800);
}

int main() {
  aggregates();
  layouts();
  return check_done();
}
