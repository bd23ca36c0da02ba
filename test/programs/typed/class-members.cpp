// The kinds of member that a class may have beside its floats, and objects that are graphs.
// FLAGS: -Wall -Wextra -Wno-unused-parameter -Werror -isystem /usr/include/eigen3
// LIBCXX: O0
// LEVELS: O0
#include "check.h"
#include <Eigen/Core>
#include <deque>
#include <iostream>
#include <kinase/kinase.hpp>
#include <list>
#include <map>

class Mixture {
public:
  Mixture() {
    queue.push_front(3);
    for (int key = 6; key > 0; key--)
      table[key] = key;
  }
  double sum() const {
    return fixed(1) * sized(2) + queue[0] * queue[570] + table.at(5) * wave.imag() +
           grid[1][2] * *std::get<0>(parts) + cells[1].front()->weight * flag + words.d[1];
  }

  struct Cell {
    const float weight = 7;
  };
  Eigen::Vector4d fixed = {1, 2, 3, 4};
  Eigen::VectorXd sized = Eigen::VectorXd::Constant(3, 5);
  std::deque<double> queue = std::deque<double>(599, 2.0);
  std::map<int, double> table;
  std::complex<double> wave = {1, 2};
  double grid[2][3] = {{}, {0, 0, 11}};
  std::tuple<std::shared_ptr<const double>, int> parts = {std::make_shared<double>(13), 0};
  std::list<std::unique_ptr<Cell>> cells[2];
  union {
    double d[2] = {0, 1};
    long bits[2];
  } words;
  unsigned flag : 2;
  enum { red, green } colour = green;
  std::ostream &log = std::cerr;
  const char *name = "mixture";
  double (*shape)(double) = sin;
  double Cell::*unused = nullptr;
  std::unique_ptr<int[]> indices = std::make_unique<int[]>(4);
  std::vector<bool> mask = {true};
};

static void mixture() {
  Mixture m;
  m.flag = 3;
  m.cells[1].push_back(std::make_unique<Mixture::Cell>());
  Mixture d = kinase::gradient(&Mixture::sum, m);
  CHECK_EQ(d.fixed(1), 5), CHECK_EQ(d.sized(2), 2), CHECK_EQ(d.queue[570], 3);
  CHECK_EQ(d.table[5], 2), CHECK_EQ(d.wave.imag(), 5), CHECK_EQ(d.grid[1][2], 13);
  CHECK_EQ(*std::get<0>(d.parts), 11), CHECK_EQ(d.cells[1].front()->weight, 3);
  CHECK_EQ(d.words.d[1], 1), CHECK_EQ(d.flag, 3), CHECK_EQ(d.colour, Mixture::green);

  kinase::shadow first(m), second(m);
  first->sized(2) = 1, second->queue[0] = 1;
  auto sum = +[](const Mixture *x) { return x->sum(); };
  auto lanes = __enzyme_fwddiff<std::array<double, 2>>((void *)sum, enzyme_width, 2, &m,
                                                       first.get(), second.get());
  CHECK_EQ(lanes[0], 2), CHECK_EQ(lanes[1], 2);
}

struct Tree {
  double value;
  Tree *parent;
  std::vector<std::unique_ptr<Tree>> children;
};

struct Chain : std::enable_shared_from_this<Chain> {
  double value = 0;
  std::shared_ptr<Chain> next;
  std::weak_ptr<Chain> previous;
};

static void graphs() {
  Tree root = {2, nullptr, {}};
  root.children.push_back(std::make_unique<Tree>(Tree{3, &root, {}}));
  auto edge = [](const Tree &t) { return t.children[0]->value * t.children[0]->parent->value; };
  Tree slope = kinase::gradient(edge, root);
  CHECK_EQ(slope.value, 3), CHECK_EQ(slope.children[0]->value, 2);
  CHECK_EQ(slope.children[0]->parent == &slope, true);
  auto rows = kinase::jacobian([&](const Tree &t) { return std::array{edge(t), t.value}; }, root);
  CHECK_EQ(rows[0].value, 3), CHECK_EQ(rows[1].value, 1);

  auto head = std::make_shared<Chain>();
  head->next = std::make_shared<Chain>();
  head->value = 5, head->next->value = 7, head->next->previous = head;
  auto link = [](const Chain &c) { return c.next->value * c.next->previous.lock()->value; };
  Chain by = kinase::gradient(link, *head);
  CHECK_EQ(by.value, 7), CHECK_EQ(by.next->value, 5), CHECK_EQ(head.use_count(), 1);
}

class Arena {
public:
  Arena() : cell(new (bytes.data() + 8) double(3)) {}
  double square() const { return *cell * *std::launder((const double *)(bytes.data() + 8)); }
  double value() const { return *cell; }

private:
  std::vector<std::byte> bytes = std::vector<std::byte>(16);
  double *cell;
};

int main() {
  CHECK_EQ(kinase::gradient(&Arena::square, Arena()).value(), 6);
  mixture();
  graphs();
  return check_done();
}
