"""Programs of any size, each of which grows in one way."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

GRADIENT = """
void gradient({type} *x, {type} *dx, int n) {{
  __enzyme_autodiff((void *)f, enzyme_dup, x, dx, enzyme_const, n);
}}
"""
TANGENT = """
double tangent({type} *x, {type} *dx, int n) {{
  return __enzyme_fwddiff((void *)f, enzyme_dup, x, dx, enzyme_const, n);
}}
"""


def function(body: list[str], before: list[str] | None = None, input_type: str = "double") -> str:
    """A program whose function `f` runs `body`, which turns `x` and `n` into `s`."""
    lines = [f"double f({input_type} *x, int n) {{", "double s = 1;", *body, "return s;", "}"]
    return "\n".join(['#include "check.h"', *(before or []), *lines, ""])


def program(body: list[str], before: list[str] | None = None, input_type: str = "double") -> str:
    """That, with requests for both modes."""
    return function(body, before, input_type) + (GRADIENT + TANGENT).format(type=input_type)


def gradient_only(body: list[str], before: list[str] | None = None) -> str:
    return function(body, before) + GRADIENT.format(type="double")


def straight_line(size: int) -> str:
    return program([f"s = sin(s) * x[{i % 64}] + {i}.5 * x[{i * 7 % 64}];" for i in range(size)])


def branches(size: int) -> str:
    return program(
        [
            f"if (s > x[{i % 64}]) s = sin(s) * x[{i * 7 % 64}]; else x[{i * 5 % 64}] *= s + {i};"
            for i in range(size)
        ]
    )


def loops_in_sequence(size: int) -> str:
    return program(
        [f"for (int i = 0; i < n; i++) s = x[i] = sin(s) * x[i] + {k};" for k in range(size)]
    )


def nest_depth(size: int) -> str:
    loops = [f"for (int i{k} = 0; i{k} < n; i{k}++) {{ s = sin(s) * x[i{k}];" for k in range(size)]
    return program([*loops, "}" * size])


def call_depth(size: int) -> str:
    head = "__attribute__((noinline)) double"
    functions = [f"{head} g0(double *x, double s) {{ return s * x[0]; }}"] + [
        f"{head} g{k}(double *x, double s) {{ return sin(g{k - 1}(x, s * x[{k % 64}])) * s; }}"
        for k in range(1, size)
    ]
    return program([f"s = g{size - 1}(x, s);"], functions)


def huge_array_members(size: int) -> str:
    types = [
        "typedef struct { int id; float weight; double value; } Cell;",
        f"typedef struct {{ int count; double field[{size}]; Cell cells[{size}]; }} Grid;",
    ]
    body = [
        "x[1] = x[0];",
        f"for (int i = 0; i < {size}; i++)",
        "  s += x[1].field[i] * x[1].cells[i].value * x[1].cells[(i + n) % x[1].count].weight;",
    ]
    return program(body, types, "Grid")


def recursive_types(size: int) -> str:
    """A ring of types, each of which points to itself and to the next."""
    head = "__attribute__((noinline)) double"
    lines = [f"struct T{k}; {head} walk{k}(struct T{k} *, int);" for k in range(size)]
    for k in range(size):
        after = (k + 1) % size
        lines += [
            f"struct T{k} {{ double value; int id; struct T{k} *next; struct T{after} *child; }};",
            f"double walk{k}(struct T{k} *t, int n) {{",
            "  double s = 1;",
            f"  for (; t; t = t->next) s = s * t->value + walk{after}(t->child, n + t->id);",
            "  return s;",
            "}",
        ]
    return program(["s = walk0(x, n);"], lines, "struct T0")


def early_returns(size: int) -> str:
    return gradient_only(
        [f"s = s * x[{i % 9}] + 1; if (s > {i + 5}) return s * x[1];" for i in range(size)]
    )


def gotos(size: int) -> str:
    """States that jump to each other at random, so that the cycles have many entries."""
    jumps = Random(1).choices(range(size), k=size)
    return gradient_only(
        [
            f"S{i}: s = s * x[{i % 9}] + 1; if (--n < 0) return s; if (s > {i % 7}) goto S{jump};"
            for i, jump in enumerate(jumps)
        ]
    )


def switch_cases(size: int) -> str:
    cases = [f"case {i}: s = s * t + {i}; t = sin(s) * x[{i % 50}]; break;" for i in range(size)]
    loop = ["for (int i = 0; i < n; i++) switch ((int)x[i + 2]) {", *cases, "}"]
    return gradient_only(["double t = x[1];", *loop, "s += t;"])


def function_table(size: int) -> str:
    """Functions that may all call each other."""
    names = [f"g{k}" for k in range(size)]
    lines = [f"static double {name}(double);" for name in names]
    lines.append(f"static double (*table[])(double) = {{{', '.join(names)}}};")
    for k, name in enumerate(names):
        value = f"a > {k} ? table[(int)a % {size}](a / 2) * a : a * {k}"
        lines.append(f"static double {name}(double a) {{ return {value}; }}")
    return gradient_only(["s = table[n](x[0]);"], lines)


def reactions(size: int) -> str:
    """Time steps of a chemical network."""
    species, random = size // 5, Random(1)
    lines = ["static void rates(const double *y, const double *k, double *r) {", "double q;"]
    for i in range(size):
        a, b, c = random.sample(range(species), 3)
        lines.append(f"q = k[{i}] * y[{a}] * y[{b}]; r[{a}] -= q; r[{b}] -= q; r[{c}] += q;")
    body = [
        "for (int t = 0; t < n; t++) {",
        f"  double r[{species}] = {{0}};",
        f"  rates(x, x + {species}, r);",
        f"  for (int i = 0; i < {species}; i++) x[i] += 0.01 * r[i];",
        "}",
        "s = x[0];",
    ]
    return gradient_only(body, [*lines, "}"])


def node_classes(size: int) -> str:
    """An expression tree in C++, whose nodes evaluate their children by virtual calls."""
    lines = ["struct Node { Node *left, *right; virtual double at(double a) { return a; } };"]
    for k in range(size):
        value = f"left->at(a) * right->at(a) + {k} * a"
        lines.append(f"struct Node{k} : Node {{ double at(double a) {{ return {value}; }} }};")
        lines.append(f"Node{k} node{k};")
    return gradient_only(["s = root->at(x[0]);"], [*lines, "Node *root;"])


def requests(size: int) -> str:
    """One function that asks for the gradient of a loop on many parts of an array."""
    calls = [
        f"__enzyme_autodiff((void *)f, enzyme_dup, x + {i}, dx + {i}, enzyme_const, n);"
        for i in range(size)
    ]
    host = ["void gradients(double *x, double *dx, int n) {", *calls, "}"]
    return "\n".join([function(["for (int i = 0; i < n; i++) s = sin(s) * x[i];"]), *host, ""])


def requested_functions(size: int) -> str:
    """One function that asks for the derivatives of many others."""
    lines = [f"double g{k}(double a) {{ return sin(a) * a + {k} * a; }}" for k in range(size)]
    return function([f"s += __enzyme_autodiff((void *)g{k}, x[0]);" for k in range(size)], lines)


@dataclass(frozen=True)
class Family:
    name: str
    generate: Callable[[int], str]
    size: int
    suffix: str = ".c"


FAMILIES = [
    Family("straight-line", straight_line, 500),
    Family("branches", branches, 100),
    Family("loops-in-sequence", loops_in_sequence, 30),
    Family("nest-depth", nest_depth, 4),
    Family("call-depth", call_depth, 100),
    Family("huge-array-members", huge_array_members, 1_000_000),
    Family("recursive-types", recursive_types, 20),
    Family("early-returns", early_returns, 500),
    Family("gotos", gotos, 100),
    Family("switch-cases", switch_cases, 1000),
    Family("function-table", function_table, 60),
    Family("reactions", reactions, 200),
    Family("node-classes", node_classes, 64, ".cpp"),
    Family("requests", requests, 500),
    Family("requested-functions", requested_functions, 500),
]
