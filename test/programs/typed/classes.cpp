// Classes as they are: private and const members, bases, smart pointers, and pointers into
// themselves. None has a list of members.
// FLAGS: -Wall -Wextra -Wno-unused-parameter -Werror
// LIBCXX: O0
#include "check.h"
#include <kinase/kinase.hpp>
#include <map>
#include <string>

using Vector = std::vector<double>;

class Body {
public:
  explicit Body(double mass) : own_mass(mass) {}
  virtual ~Body() = default;
  double mass() const { return own_mass; }

private:
  const double own_mass;
};

/// It can be neither copied nor moved.
class Rod : private Body {
public:
  Rod(double mass, double gain) : Body(mass), own_gain(std::make_unique<double>(gain)) {}
  ~Rod() override = default;
  double energy(double x) const { return mass() * mass() * *own_gain * knots[order[0]] * x; }
  using Body::mass;
  double gain() const { return *own_gain; }
  double knot() const { return knots[1]; }

private:
  std::string name = "a name that is too long to be kept in place";
  Vector knots = {5, 7};
  std::vector<int> order = {1, 0};
  std::unique_ptr<double> own_gain;
};

static void private_members() {
  Rod rod(2, 3);
  Rod slope = kinase::gradient(&Rod::energy, rod, kinase::constant(1.0));
  CHECK_EQ(slope.mass(), 84), CHECK_EQ(slope.gain(), 28), CHECK_EQ(slope.knot(), 12);
  auto [value, by_rod, by_x] = kinase::value_and_gradient(&Rod::energy, rod, 2.0);
  CHECK_EQ(value, 168), CHECK_EQ(by_rod.gain(), 56), CHECK_EQ(by_x, 84);
  kinase::gradient(&Rod::energy, kinase::accumulate(rod, slope), kinase::constant(1.0));
  CHECK_EQ(slope.knot(), 24);
  CHECK_EQ(kinase::check_gradient(&Rod::energy, rod, 2.0), true);

  Rod zeros = kinase::zeros_like(rod);
  auto energy = +[](const Rod *r, double x) { return r->energy(x); };
  CHECK_EQ(__enzyme_fwddiff<double>((void *)energy, &rod, &zeros, 2.0, 1.0), 84);
}

struct Layer {
  virtual ~Layer() = default;
  virtual double apply(double x) const = 0;
};
struct Scale : Layer {
  explicit Scale(std::shared_ptr<double> gain) : gain(std::move(gain)) {}
  double apply(double x) const override { return *gain * x; }
  std::shared_ptr<double> gain;
};
struct Shift : Layer {
  double apply(double x) const override { return x + by; }
  float by = 1;
};
template <> struct kinase::subclasses<Layer> {
  using type = std::tuple<Scale, Shift>;
};

struct Network {
  std::vector<std::unique_ptr<Layer>> layers;
  double run() const {
    double x = 2;
    for (auto &layer : layers)
      x = layer->apply(x);
    return x;
  }
  double gain(int at) const { return *static_cast<Scale &>(*layers[at]).gain; }
};

static void smart_pointers() {
  auto tied = std::make_shared<double>(3);
  Network net;
  net.layers.push_back(std::make_unique<Scale>(tied));
  net.layers.push_back(std::make_unique<Shift>());
  net.layers.push_back(std::make_unique<Scale>(tied));
  Network slope = kinase::gradient(&Network::run, net); // of (2 g + b) g
  CHECK_EQ(slope.gain(0), 13), CHECK_EQ(slope.gain(2), 13), CHECK_EQ(*tied, 3);
  CHECK_EQ(static_cast<Shift &>(*slope.layers[1]).by, 3);
  std::vector<Network> rows = kinase::hessian(&Network::run, net);
  CHECK_EQ(rows.size(), 2), CHECK_EQ(rows[0].gain(0), 4), CHECK_EQ(rows[1].gain(0), 1);

#ifndef _LIBCPP_VERSION // That is linked statically, so `new[]` may be the program's own.
  std::unique_ptr<double[]> array(new double[3]{2, 3, 5});
  CHECK_EQ(kinase::gradient([](const auto &a) { return a[0] * a[2]; }, array)[2], 2);
#endif
}

class Spring {
public:
  Spring(double stiffness, double rest) : stiffness(stiffness), rest(rest) {}
  double energy() const { return stiffness * rest * rest; }
  Spring doubled() const { return {stiffness * rest, 2 * rest}; }
  double first() const { return stiffness; }

private:
  double stiffness, rest;
};

struct Named {
  const double weight;
};
struct Derived : Named {
  std::map<int, Spring> springs;
  std::optional<Spring> spare;
  std::variant<int, Spring> either;
};
struct Samples : Vector {
  using Vector::Vector;
  double gain = 4;
};

static void values() {
  kinase::dual<Spring> moved = {Spring(3, 2), Spring(1, 10)};
  CHECK_EQ(kinase::jvp(&Spring::energy, moved).tangent, 124);
  CHECK_EQ(kinase::hvp(&Spring::energy, moved).first(), 40);
  CHECK_EQ(kinase::jvp(&Spring::doubled, moved).tangent.first(), 32);
  CHECK_EQ(kinase::vjp(&Spring::doubled, Spring(1, 0), Spring(3, 2)).first(), 2);

  Derived all = {{2}, {{1, Spring(1, 3)}}, Spring(1, 4), Spring(1, 5)};
  auto total = [](const Derived &d) {
    return d.weight *
           (d.springs.at(1).energy() + d.spare->energy() + std::get<1>(d.either).energy());
  };
  Derived slope = kinase::gradient(total, all);
  CHECK_EQ(slope.weight, 50), CHECK_EQ(slope.springs.at(1).first(), 18);
  CHECK_EQ(slope.spare->first(), 32), CHECK_EQ(std::get<1>(slope.either).first(), 50);

  Samples by = kinase::gradient([](const Samples &s) { return s.gain * s[1]; }, Samples{2, 3});
  CHECK_EQ(by.gain, 3), CHECK_EQ(by[1], 4);
}

class Window {
public:
  explicit Window(const Vector &table) : table(table) {}
  Window(const Window &) = delete;
  double read() const { return *middle * samples[1] * *self * table[0] * *more * squash(2); }

  Vector samples = {2, 3, 5};
  double gain = 2;

private:
  double *middle = &samples[1], *self = &gain;
  const Vector &table;
  const double *more = &table[1];
  std::function<double(double)> squash = [half = 0.5](double x) { return half * x; };
};

static void pointers() {
  Vector table = {1, 10};
  Window window(table);
  Window slope = kinase::gradient(&Window::read, window);
  CHECK_EQ(slope.samples[1], 120), CHECK_EQ(slope.gain, 90), CHECK_EQ(table[1], 10);
  Window tangent = kinase::zeros_like(window);
  tangent.gain = 1;
  auto read = +[](const Window *w) { return w->read(); };
  CHECK_EQ(__enzyme_fwddiff<double>((void *)read, &window, &tangent), 90);
}

int main() {
  private_members();
  smart_pointers();
  values();
  pointers();
  return check_done();
}
