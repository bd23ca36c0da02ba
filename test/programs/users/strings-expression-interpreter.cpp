// A stack machine that parses a formula from a string and keeps its values in std::any and std::variant.
// LIBCXX: O2
#include "check.h"
#include <any>
#include <cassert>
#include <cctype>
#include <cmath>
#include <map>
#include <sstream>
#include <stack>
#include <string>
#include <variant>

using Value = std::variant<long, double, std::string>;

class Machine {
public:
  void define(const std::string &name, std::any value) { variables_[name] = std::move(value); }

  double run(const std::string &formula) {
    std::istringstream words(formula);
    for (std::string word; words >> word;)
      execute(word);
    assert(stack_.size() == 1);
    return pop();
  }

private:
  void execute(const std::string &word) {
    static const std::map<std::string, double (*)(double)> functions = {
        {"sin", [](double x) { return std::sin(x); }},
        {"exp", [](double x) { return std::exp(x); }}};
    if (auto function = functions.find(word); function != functions.end()) {
      stack_.push(function->second(pop()));
    } else if (word == "+" || word == "*") {
      double right = pop(), left = pop();
      stack_.push(word == "+" ? left + right : left * right);
    } else if (word.find('.') != std::string::npos) {
      stack_.push(std::stod(word));
    } else if (std::isdigit(word[0])) {
      stack_.push(std::stol(word));
    } else {
      stack_.push(word);
    }
  }

  double pop() {
    Value top = std::move(stack_.top());
    stack_.pop();
    if (auto *name = std::get_if<std::string>(&top))
      return std::any_cast<double>(variables_.at(*name));
    return std::holds_alternative<long>(top) ? std::get<long>(top) : std::get<double>(top);
  }

  std::map<std::string, std::any> variables_;
  std::stack<Value> stack_;
};

double evaluate(const double *p) {
  Machine machine;
  machine.define("amplitude", p[0]);
  machine.define("angular_frequency_of_the_drive", p[1]);
  machine.define("phase", machine.run("angular_frequency_of_the_drive 3 * 0.5 +"));
  return machine.run("phase sin amplitude * amplitude 0.25 * exp +");
}

int main() {
  double p[] = {1.3, 0.7}, gradient[2] = {};
  __enzyme_autodiff((void *)evaluate, enzyme_dup, p, gradient);
  for (int i = 0; i < 2; ++i) {
    double direction[2] = {};
    direction[i] = 1;
    double slope = __enzyme_fwddiff<double>((void *)evaluate, enzyme_dup, p, direction);
    CHECK_FD(gradient[i], evaluate(p), p[i]);
    CHECK_FD(slope, evaluate(p), p[i]);
  }
  return check_done();
}
