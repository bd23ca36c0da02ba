"""Forms that call functions: directly, recursively, through pointers and through vtables."""

from .scope import Form, Scope
from .syntax import Statement

PARAMETERS = "real *p, const real *q, real s, int j"


def attributes(s: Scope) -> str:
    words = s.pick("static ", "static inline ", "NOINLINE static ", "NOINLINE static ", "NOINLINE ")
    s.unit.exports |= bool(s.shared) and "static" not in words
    return words


def _callee(s: Scope) -> Scope:
    """The scope inside a function that takes PARAMETERS. Its two arrays may be the same."""
    return s.callee().adding(arrays="p", sources="q", variables="s", counts="j")


def _call(s: Scope, function: str, depth: str = "$t") -> str:
    """The call is a full expression of its own, since it may change any operand beside it."""
    result = s.name("result")
    return f"{{ real {result} = {function}($W, $R, $e, {depth}); $l += 0.4 * {result}; }}"


def call(s: Scope) -> Statement:
    function = s.name("helper")
    callee = _callee(s).adding(exits="return $e;")
    body = callee.block()
    s.declare(
        f"{attributes(s)}real {function}({PARAMETERS}) {{", body, callee.fill("return s * $e;\n}")
    )
    return s.code(*([s.code(_call(s, function))] for _ in range(s.pick(1, 1, 2))))


def call_by_reference(s: Scope) -> Statement:
    function = s.name("update")
    callee = s.callee().adding(variables="u", readings="w", counts="j")
    s.declare(
        f"{attributes(s)}real &{function}(real &u, real &w, int j) {{",
        callee.fill("u = 0.5 * u + 0.4 * w * $e;\nreturn $c ? u : w;\n}"),
    )
    return s.code(f"{function}($l, $l, $t) *= $k;")


def returned_allocation(s: Scope) -> Statement:
    function, array = s.name("make"), s.name("made")
    value = _callee(s).adding(counters="i").fill("s * $e")
    s.declare(
        f"{attributes(s)}real *{function}({PARAMETERS}) {{",
        "real *made = (real *)malloc(size * sizeof(real));",
        f"for (int i = 0; i < size; i++) made[i] = {value};\nreturn made;\n}}",
    )
    return s.code(
        f"{{\nreal *{array} = {function}($W, $R, $e, $t);",
        s.sealed().adding(arrays=array).block(1),
        f"$l += 0.4 * {array}[$i];\nfree({array});\n}}",
    )


def recursion(s: Scope) -> Statement:
    function = s.name("recurse")
    callee = _callee(s).in_loop(exits=False)
    calls = [[callee.code(_call(callee, function, "j - 1"))] for _ in range(s.pick(1, 1, 2))]
    before, after = callee.block(1), [callee.assignment()]
    s.declare(
        f"static real {function}({PARAMETERS}) {{",
        callee.fill("if (j == 0) return $e;"),
        before,
        *calls,
        after,
        callee.fill("return s * $r;\n}"),
    )
    return s.code(_call(s, function, "$t % 4"))


def function_pointer(s: Scope) -> Statement:
    first, second, callee = s.name("target"), s.name("target"), _callee(s)
    for target in (first, second):
        s.declare(
            f"static real {target}({PARAMETERS}) {{",
            [callee.assignment()],
            callee.fill("return s * $e;\n}"),
        )
    if s.chance(0.5):
        return s.code(_call(s, f"($c ? {first} : {second})"))
    table = s.name("targets")
    linkage = s.pick("", "static ")
    s.unit.exports |= bool(s.shared) and not linkage
    s.declare(f"{linkage}real (*{table}[2])({PARAMETERS}) = {{{first}, {second}}};")
    return s.code(_call(s, f"{table}[$t & 1]"))


def virtual_call(s: Scope) -> Statement:
    base, derived, item = s.name("Base"), s.name("Derived"), s.name("object")
    method = s.callee().adding(variables="state", readings="s", counts="j")
    signature = "real step(real s, int j)"
    s.unit.exports |= bool(s.shared)
    s.declare(
        f"struct {base} {{\nreal state;\nvirtual ~{base}() {{}}",
        method.fill(f"virtual {signature} {{ return state * $e; }}\n}};"),
        f"struct {derived} : {base} {{",
        method.fill(f"{signature} override {{ state = s * $e; return state + $r; }}\n}};"),
    )
    if s.chance(0.5):
        create, destroy = f"{base} *{item} = $c ? new {base} : new {derived};", f"delete {item};"
    else:
        create = f"{base} {item}a;\n{derived} {item}b;\n{base} *{item} = $c ? &{item}a : &{item}b;"
        destroy = ""
    step = f"{{ real result = {item}->step($e, $t); $l += 0.4 * result; }}"
    inner = s.sealed().adding(variables=f"{item}->state")
    return s.code("{", create, f"{item}->state = $e;", step, inner.block(1), step, destroy, "}")


def closure(s: Scope) -> Statement:
    name, argument = s.name("closure"), s.name("argument")
    inner = s.sealed().adding(variables=argument)
    invoke = f"{{ real result = {name}($e); $l += 0.4 * result; }}"
    return s.code(
        f"{{\nauto {name} = [&](real {argument}) {s.pick('', 'NOINLINE ')}-> real {{",
        inner.block(1),
        inner.fill(f"return {argument} * $r;\n}};"),
        invoke,
        f"if ($c) {invoke}\n}}",
    )


FORMS = (
    Form(call, 5),
    Form(call_by_reference, 1),
    Form(returned_allocation, 0.8),
    Form(recursion, 1.2, loops=1),
    Form(function_pointer, 1),
    Form(virtual_call, 1),
    Form(closure, 0.8),
)
