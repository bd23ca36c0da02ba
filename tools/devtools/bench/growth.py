"""C programs of any size, each of which grows in one way and asks for both modes."""

from collections.abc import Callable
from dataclasses import dataclass

REQUESTS = """
void gradient({type} *x, {type} *dx, int n) {{
  __enzyme_autodiff((void *)f, enzyme_dup, x, dx, enzyme_const, n);
}}

double tangent({type} *x, {type} *dx, int n) {{
  return __enzyme_fwddiff((void *)f, enzyme_dup, x, dx, enzyme_const, n);
}}
"""


def program(body: list[str], before: list[str] | None = None, input_type: str = "double") -> str:
    """A program whose function `f` runs `body`, which turns `x` and `n` into `s`."""
    function = [f"double f({input_type} *x, int n) {{", "double s = 1;", *body, "return s;", "}"]
    lines = ['#include "check.h"', *(before or []), *function]
    return "\n".join(lines) + "\n" + REQUESTS.format(type=input_type)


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


@dataclass(frozen=True)
class Family:
    name: str
    generate: Callable[[int], str]
    size: int


FAMILIES = [
    Family("straight-line", straight_line, 500),
    Family("branches", branches, 100),
    Family("loops-in-sequence", loops_in_sequence, 30),
    Family("nest-depth", nest_depth, 4),
    Family("call-depth", call_depth, 100),
    Family("huge-array-members", huge_array_members, 1_000_000),
    Family("recursive-types", recursive_types, 20),
]
