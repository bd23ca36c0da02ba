// An object whose floats can't all be found, or counted, stops the program.
//
// RUN: %clangxx -std=c++17 %s -o %t
// RUN: not --crash %t raw 2>&1 | FileCheck %s --check-prefix=RAW
// RUN: not --crash %t end 2>&1 | FileCheck %s --check-prefix=END
// RUN: not --crash %t reference 2>&1 | FileCheck %s --check-prefix=BACK
// RUN: not --crash %t this 2>&1 | FileCheck %s --check-prefix=BACK
// RUN: not --crash %t captures 2>&1 | FileCheck %s --check-prefix=CAPTURES
// RUN: not --crash %t derived 2>&1 | FileCheck %s --check-prefix=DERIVED
// RUN: not --crash %t sliced 2>&1 | FileCheck %s --check-prefix=SLICED
// RUN: not --crash %t union 2>&1 | FileCheck %s --check-prefix=UNION
// RUN: not --crash %t alias 2>&1 | FileCheck %s --check-prefix=ALIAS
// RUN: not --crash %t count 2>&1 | FileCheck %s --check-prefix=COUNT
// RUN: not --crash %t array 2>&1 | FileCheck %s --check-prefix=ARRAY
//
// RAW: kinase: a raw pointer or reference leads out of this object
// END: kinase: a pointer in this object is just past one of its arrays
// BACK: kinase: a reference or a std::function in this object leads back into it
// CAPTURES: kinase: what a std::function in this object has captured can't be seen
// DERIVED: kinase: a smart pointer owns an object of a derived class
// SLICED: kinase: an object is given as its base
// UNION: kinase: it is not known which member of a union is in use
// ALIAS: kinase: a shared_ptr leads into another part of the object
// COUNT: kinase: the floats of a union, or behind a smart pointer to an array, can't be counted
// ARRAY: kinase: the length of an array behind a smart pointer is not known
#include <kinase/kinase.hpp>
#include <string>

// A block from this has no length that `malloc` knows.
void *operator new[](std::size_t bytes) {
  char *block = static_cast<char *>(std::malloc(bytes + 16));
  return block + 16;
}
void operator delete[](void *block) noexcept { std::free(static_cast<char *>(block) - 16); }

struct Base {
  virtual ~Base() = default;
};
struct Model : Base {
  std::vector<double> weights = {1, 2};
  double *cursor = nullptr;
  std::function<double()> callback;
  std::unique_ptr<Base> part;
  std::unique_ptr<double[]> array;
  std::shared_ptr<std::array<double, 2>> pair;
  std::shared_ptr<double> second;
  union {
    double number;
    const char *text = nullptr;
  };
};
struct Aliased {
  Aliased() : same(value) {}
  double value = 1, &same;
};

int main(int, char **argv) {
  std::string fault = argv[1];
  double elsewhere = 1;
  Model model;
  if (fault == "raw")
    model.cursor = &elsewhere;
  if (fault == "end")
    model.cursor = model.weights.data() + 2;
  if (fault == "reference")
    kinase::zeros_like(Aliased());
  if (fault == "this")
    model.callback = [&] { return model.weights[0]; };
  if (fault == "captures")
    model.callback = [copy = model.weights] { return copy[0]; };
  if (fault == "derived")
    model.part = std::make_unique<Model>();
  if (fault == "sliced")
    kinase::zeros_like<Base>(model);
  if (fault == "union")
    model.number = 2;
  if (fault == "alias") {
    model.pair = std::make_shared<std::array<double, 2>>();
    model.second = {model.pair, &model.pair->back()};
  }
  if (fault == "count")
    kinase::check_gradient([](const Model &m) { return m.weights[0]; }, model);
  if (fault == "array")
    model.array = std::make_unique<double[]>(2);
  kinase::zeros_like(model);
}
