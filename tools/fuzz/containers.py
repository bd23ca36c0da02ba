"""Forms that use the standard library. They compile slowly, so few programs have one."""

from .memory import use
from .scope import Form, Scope
from .syntax import Statement


def _fill_loop(s: Scope, action: str) -> str:
    """Repeat an action, in which # is the counter, at least once."""
    i = s.name("i")
    action = s.adding(counters=i).fill(action.replace("#", i))
    return f"for (int {i} = 0; {i} <= $i; {i}++) {action}"


def std_vector(s: Scope) -> Statement:
    s.unit.headers.add("vector")
    v = s.name("vector")
    change = s.pick(
        f"{v}.insert({v}.begin() + $i, $e);",
        f"{v}.erase({v}.begin() + $i);",
        f"{v}.resize(20, $r);",
        f"{v} = std::vector<real>({v}.rbegin(), {v}.rend());",
    )
    return s.code(
        f"{{\nstd::vector<real> {v}(size, $e);",
        _fill_loop(s, f"{v}.push_back({v}[#] * $e);"),
        change,
        use(s, f"{v}.data()"),
        f"$l += 0.4 * {v}.back();\n}}",
    )


def std_sequence(s: Scope) -> Statement:
    kind, items = s.pick("list", "deque"), s.name("sequence")
    s.unit.headers.add(kind)
    return s.code(
        f"{{\nstd::{kind}<real> {items}(1, $r);",
        _fill_loop(s, f"if ($c) {items}.push_front($e); else {items}.push_back($e);"),
        f"{items}.pop_front();",
        s.adding(variables=f"{items}.back()").block(1),
        f"for (const real &item : {items}) $l += 0.2 * item * $r;\n}}",
    )


def std_map(s: Scope) -> Statement:
    kind, table = s.pick("map", "map", "unordered_map"), s.name("map")
    s.unit.headers.add(kind)
    return s.code(
        f"{{\nstd::{kind}<int, real> {table};",
        _fill_loop(s, f"{table}[$i] += $e;"),
        f"{table}.erase($i);",
        s.block(1),
        f"for (auto &entry : {table}) $l += 0.1 * entry.first * entry.second;\n}}",
    )


def std_algorithm(s: Scope) -> Statement:
    s.unit.headers.add("algorithm")
    keys = s.name("keys")
    algorithm = s.pick(
        "std::sort(#, # + 5);",
        "std::rotate(#, # + $i, # + 8);",
        "std::reverse(#, # + $t);",
        "*std::max_element(#, # + 8) *= $r;",
    )
    return s.code(
        f"{{\nreal {keys}[8];",
        f"for (int i = 0; i < size; i++) {keys}[i] = $R[i] + 0.0137 * i;",
        algorithm.replace("#", keys),
        use(s, keys),
        "}",
    )


def std_function(s: Scope) -> Statement:
    s.unit.headers.add("functional")
    function, kept = s.name("function"), s.name("kept")
    return s.code(
        f"{{\nreal {kept} = $e;",
        f"std::function<real(real)> {function} = [{kept}](real t) {{ return {kept} * sin(t); }};",
        f"if ($c) {function} = [{function}, {kept}](real t) {{ return {function}(t * {kept}); }};",
        s.block(1),
        f"$l += 0.5 * {function}($e);\n}}",
    )


FORMS = (
    Form(std_vector, 3),
    Form(std_sequence, 1),
    Form(std_map, 1),
    Form(std_algorithm, 1),
    Form(std_function, 1),
)
