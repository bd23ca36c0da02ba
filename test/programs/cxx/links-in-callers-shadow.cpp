// Nodes that the function adds to the caller's containers are linked in the shadows afterwards.
// LIBCXX: O0 O2
#include "check.h"
#include <cstddef>
#include <deque>
#include <forward_list>
#include <list>
#include <map>
#include <unordered_map>

template <class Container> static double pushed(Container &c) {
  const double square = c.front() * c.front();
  c.push_front(square);
  return c.front();
}

template <class Container> static void checkSequence() {
  Container c{3, 4}, dc{0, 10};
  __enzyme_autodiff((void *)pushed<Container>, &c, &dc);
  double weighted = 0;
  for (const double gradient : dc)
    weighted = 100 * weighted + gradient;
  CHECK_EQ(weighted, 610);
  CHECK_EQ(std::distance(dc.begin(), dc.end()), 3);
}

template <class Map> static double inserted(Map &m) {
  for (int key = 3; key < 9; key++)
    m[key] = m[key - 1] * m[1];
  return m[4];
}

template <class Map> static void checkMap() {
  Map m{{1, 2.0}, {2, 3.0}}, dm{{1, 0.0}, {2, 0.0}};
  __enzyme_autodiff((void *)inserted<Map>, &m, &dm);
  CHECK_EQ(dm.at(1), 12);
  CHECK_EQ(dm.at(2), 4);
  CHECK_EQ(dm.count(8), 1);
  CHECK_EQ(std::distance(dm.begin(), dm.end()), 8);
}

/// The head and the cells have their links at different offsets, so all words look alike.
struct Link {
  Link *next;
};
struct Cell {
  double value;
  Link link;
};

static Cell *cellOf(Link *link) { return (Cell *)((char *)link - offsetof(Cell, link)); }

static double appended(Link *head) {
  double product = 1;
  char *last = (char *)head;
  for (; ((Link *)last)->next; last = (char *)((Link *)last)->next)
    product *= cellOf(((Link *)last)->next)->value;
  Cell *added = new Cell{product, {nullptr}};
  ((Link *)last)->next = &added->link;
  return ((double *)added)[(int)product / 100];
}

static void checkIntrusive() {
  Cell second{4, {}}, first{3, {&second.link}}, dsecond{}, dfirst{0, {&dsecond.link}};
  Link head{&first.link}, dhead{&dfirst.link};
  __enzyme_autodiff((void *)appended, &head, &dhead);
  CHECK_EQ(dfirst.value, 4);
  CHECK_EQ(dsecond.link.next != nullptr, 1);
}

int main() {
  checkIntrusive();
  checkSequence<std::list<double>>();
  checkSequence<std::forward_list<double>>();
  checkSequence<std::deque<double>>();
  checkMap<std::map<int, double>>();
  checkMap<std::unordered_map<int, double>>();
  return check_done();
}
