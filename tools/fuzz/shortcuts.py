"""Shortcuts at equalities, and choices that only look like them.

`IS(x, y)` is `x == y` in the subject and false in the reference, which so runs the general side
alone. Each shortcut is smooth: its sides are the same function where the floats are equal.
"""

from dataclasses import replace

from .calls import attributes
from .scope import Form, Scope
from .syntax import Statement


def _inside(s: Scope) -> Scope:
    """A general side has no jumps, and no indices that are loaded or rounded."""
    return replace(s, exits=(), integers=(), in_entry=False)


def _factor(s: Scope) -> str:
    """A real that special inputs often make zero."""
    return s.fill(s.pick("$r", "$r", "$r", "$r - $r", "$r - 1", "$r * $r", "sin($r)"))


def _nonzero(s: Scope, name: str) -> str:
    """A condition that is true of almost all values of a variable."""
    if s.chance(0.2):
        test = s.name("vanishes")
        s.declare(f"{attributes(s)}bool {test}(real v) {{ return IS(v, 0); }}")
        return f"!{test}({name})"
    return s.fill(
        s.pick(
            f"!IS({name}, 0)",
            f"!IS(0, {name})",
            f"!IS({name}, 0) && $c",
            f"$c && !IS({name}, 0)",
            f"!IS({name}, 0) || $c",
            f"!(IS({name}, 0) && IS($r, 1))",
        )
    )


def _update(s: Scope, factor: str) -> str:
    """A statement that changes nothing if the factor is zero."""
    return s.fill(
        s.pick(
            f"$l += 0.3 * {factor} * $e;",
            f"$l -= 0.2 * $e * {factor};",
            f"$l *= 1 + 0.2 * sin({factor} * $e);",
            f"$l /= exp(0.2 * {factor} * $r);",
        )
    )


def skipped_updates(s: Scope) -> Statement:
    factor, i = s.name("factor"), s.name("i")
    inner = _inside(s)
    body = [s.code(_update(inner, factor)) for _ in range(s.pick(1, 1, 2))]
    if s.chance(0.4):
        step = _update(inner.adding(counters=i), factor)
        body.append(inner.code(f"for (int {i} = 0; {i} < $t; {i}++) {step}"))
    return s.code(
        f"{{\nreal {factor} = {_factor(s)};", f"if ({_nonzero(inner, factor)}) {{", body, "}\n}"
    )


def skipped_iterations(s: Scope) -> Statement:
    factor, i = s.name("factor"), s.name("i")
    inner = _inside(s).adding(counters=i)
    head, index = s.pick(
        (f"for (int {i} = 0; {i} < $t; {i}++) {{", ""),
        ("for (int next = 0, end = $t; next < end;) {", f"int {i} = next++;"),
    )
    return s.code(
        f"{head}\n{index}\nreal {factor} = $R[{i}];",
        f"if (IS({factor}, 0)) continue;",
        [s.code(_update(inner, factor)) for _ in range(s.pick(1, 1, 2))],
        "}",
    )


def quick_return(s: Scope) -> Statement:
    function = s.name("scaled")
    callee = _inside(s.callee()).adding(arrays="p", sources="q", variables="w", counts="j")
    each = callee.adding(counters="i")
    work = s.pick(
        f"for (int i = 0; i < j; i++) {_update(each, 's')}",
        each.fill(
            "real work[size];\nfor (int i = 0; i < size; i++) work[i] = $e;\n"
            "for (int i = 0; i < j; i++) p[i] += 0.3 * s * work[$i];"
        ),
        each.fill(
            "real *work = (real *)malloc(size * sizeof(real));\n"
            "for (int i = 0; i < size; i++) work[i] = s * $e;\n"
            "for (int i = 0; i < j; i++) p[i] -= 0.3 * work[$i];\nfree(work);"
        ),
    )
    test = s.pick("IS(s, 0)", "j == 0 || IS(s, 0)", "IS(s, 0) && IS(w, 1)")
    s.declare(
        f"{attributes(s)}real {function}(real *p, const real *q, real s, real w, int j) {{",
        f"if ({test}) return w;\n{work}\nreturn w;\n}}",
    )
    result = s.name("result")
    call = _inside(s).fill(f"{function}($W, $R, {_factor(s)}, $r, $t)")
    return s.code(f"{{ real {result} = {call}; $l += 0.4 * {result}; }}")


def special_formula(s: Scope) -> Statement:
    """Both sides compute a value, and may round it differently."""
    p, q, r = s.name("p"), s.name("q"), s.name("r")
    test, short, general = s.pick(
        (f"IS({p}, 1)", q, f"{p} * {q}"),
        (f"IS({p}, 0) || IS({q}, 0)", "real(0)", f"sin({p}) * {q}"),
        (f"IS({p}, 2)", f"square(1.5 + sin({q}))", f"pow(1.5 + sin({q}), {p})"),
        (f"IS({p}, {q})", p, f"{p} + sin({r}) * ({q} - {p})"),
        (f"IS({p}, 1)", r, f"{q} + {p} * ({r} - {q})"),
        (f"IS({p}, -1)", f"1 / (2 + cos({q}))", f"exp({p} * log(2 + cos({q})))"),
    )
    choice = s.pick(
        f"$l = 0.5 * ({test} ? {short} : {general});",
        f"real &to = $l;\nif ({test}) to = {short}; else to = {general};",
    )
    return s.code(f"{{\nreal {p} = $r, {q} = $r, {r} = $e;\n{choice}\n}}")


def mode(s: Scope) -> Statement | None:
    """A constant selects one of two formulas, which special inputs may make equal by chance."""
    if not s.in_entry:
        return None
    flag = s.pick("b", "c[$i]")
    inner = replace(s, readings=(), sources=())
    return s.code(
        f"if (VALUE({flag}) == {s.pick(0, 1)}) {{",
        [inner.assignment()],
        "} else {",
        [inner.assignment()],
        "}",
    )


FORMS = (
    Form(skipped_updates, 3),
    Form(skipped_iterations, 2),
    Form(quick_return, 2),
    Form(special_formula, 3),
    Form(mode, 1.5),
)
