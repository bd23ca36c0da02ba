"""Forms of control flow, and side effects. Every loop ends within eight trips."""

from dataclasses import replace

from .scope import Form, Scope
from .syntax import Block, Statement


def branch(s: Scope) -> Statement:
    otherwise: list[str | Block] = ["} else {", s.block()] if s.chance(0.5) else []
    return s.code("if ($c) {", s.block(), *otherwise, "}")


def switch(s: Scope) -> Statement:
    labels = [f"case {value}:" for value in s.unit.rng.sample(range(4), s.pick(2, 3))]
    arms: list[str | Block] = []
    for label in [*labels, "default:"][: s.pick(3, 4)]:
        arms += [f"{label} {{", s.block(1), s.pick("} break;", "} break;", "}")]
    return s.code("switch (($t + $i) % 5) {", *arms, "}")


def jump(s: Scope) -> Statement | None:
    return s.code(f"if ($c) {s.pick(*s.exits)}") if s.exits else None


def _loop_body(s: Scope) -> Block:
    body = s.block()
    if s.exits and s.chance(0.25):
        body.insert(s.pick(0, 1), s.code(f"if ($c) {s.pick(*s.exits)}"))
    return body


def counted_loop(s: Scope) -> Statement:
    i = s.name("i")
    header = s.pick(
        "int # = 0; # < $t; #++",
        "int # = 0; # < size; #++",
        "long # = 0; # < $t; #++",
        "int # = 0; # < 3; #++",
        "int # = 1; # < $t; # += 2",
        "int # = $t - 1; # >= 0; #--",
        "unsigned # = $t; #-- > 0;",
        "int # = $i; # != 8; #++",
    )
    body = _loop_body(s.in_loop().adding(counters=i))
    return s.code(f"for ({header.replace('#', i)}) {{", body, "}")


def triangular_loop(s: Scope) -> Statement:
    i, j = s.name("i"), s.name("j")
    outer = s.in_loop().adding(counters=i)
    bounds = s.pick(f"0; {j} < {i}", f"0; {j} <= {i}", f"{i} + 1; {j} < size")
    return s.code(
        f"for (int {i} = 0; {i} < $t; {i}++) {{",
        f"for (int {j} = {bounds}; {j}++) {{",
        _loop_body(outer.in_loop().adding(counters=j)),
        "}",
        outer.block(1) if s.chance(0.4) else [],
        "}",
    )


def while_loop(s: Scope) -> Statement:
    i = s.name("i")
    inner = s.in_loop().adding(counters=i)
    if s.chance(0.5):
        head, tail = f"while (++{i} < 6 && {inner.fill('$c')}) {{", "}"
    else:
        head, tail = "do {", f"}} while (++{i} < 5 && {inner.fill('$c')});"
    return s.code("{", f"int {i} = 0;", head, _loop_body(inner), tail, f"$l *= 1 - 0.1 * {i};", "}")


def converging_loop(s: Scope) -> Statement:
    """The number of trips depends on active data alone."""
    gap = s.name("gap")
    return s.code(
        f"for (real {gap} = 1.2 + sin($e); {gap} > 0.3037; {gap} *= 0.5 + 0.2 * cos($r)) {{",
        _loop_body(s.in_loop().adding(readings=gap)),
        "}",
    )


def pointer_loop(s: Scope) -> Statement:
    p, end = s.name("p"), s.name("end")
    body = _loop_body(s.in_loop().adding(variables=f"{p}[0]"))
    return s.code(f"for (real *{p} = $W, *{end} = {p} + $t; {p} != {end}; {p}++) {{", body, "}")


def forward_goto(s: Scope) -> Statement:
    label = s.name("skip")
    inner = s.adding(exits=f"goto {label};")
    return s.code("{", inner.block(), f"if ($c) goto {label};", inner.block(1), "}", f"{label}:;")


def irreducible_loop(s: Scope) -> Statement:
    i, first, second = s.name("i"), s.name("first"), s.name("second")
    inner = s.in_loop(exits=False).adding(counters=i)
    return s.code(
        f"{{\nint {i} = 0;\nif ($c) goto {second};",
        f"{first}: {{",
        inner.block(1),
        f"}}\nif (++{i} < 3 && $c) goto {first};" if s.chance(0.3) else "}",
        f"{second}: {{",
        inner.block(1),
        f"}}\nif (++{i} < $t / 2 + 2) goto {first};\n}}",
    )


def _try(s: Scope, throw: str, handler: str, caught: Scope) -> Statement:
    inner = s.adding(exits=throw)
    body = [*inner.block(), s.code(f"if ($c) {throw}"), inner.assignment()]
    return s.code("try {", body, f"}} catch ({handler}) {{", caught.block(1), "}")


def exception(s: Scope) -> Statement:
    if s.chance(0.3):
        return _try(s, "throw 1;", "...", s)
    code = s.name("code")
    return _try(s, "throw int($t);", f"int {code}", s.adding(counts=code))


def active_exception(s: Scope) -> Statement:
    """The derivative travels in the exception object."""
    fault, name = s.name("Fault"), s.name("fault")
    s.declare(f"struct {fault} {{ int code; real value; }};")
    caught = replace(s, readings=(f"{name}.value",) * 2)
    return _try(s, f"throw {fault}{{1, $e}};", f"const {fault} &{name}", caught)


def side_effect(s: Scope) -> Statement:
    effects = ["record($t);", "record($c);", "$l *= 0.5 + 0.06 * draw();"]
    effects += [f"{integer} = draw();" for integer in s.integers]
    if s.in_entry:
        effects += ["k[8]++;", "k[$i] = ($t + $i) & 7;"]
    effect = s.pick(*effects)
    s.unit.calls_out |= not effect.startswith("k[")
    return s.code(effect)


def integer_update(s: Scope) -> Statement | None:
    value = s.pick("($t + $i) & 7", "$c ? $i : $i", "int(3.5037 + 3 * sin($e))")
    return s.code(f"{s.pick(*s.integers)} = {value};") if s.integers else None


FORMS = (
    Form(branch, 5),
    Form(switch, 1.5),
    Form(jump, 2.5),
    Form(counted_loop, 8, loops=1),
    Form(triangular_loop, 2, loops=2),
    Form(while_loop, 2, loops=1),
    Form(converging_loop, 1, loops=1),
    Form(pointer_loop, 1, loops=1),
    Form(forward_goto, 1),
    Form(irreducible_loop, 1.5, loops=1),
    Form(exception, 1.5),
    Form(active_exception, 0.4),
    Form(side_effect, 2.5),
    Form(integer_update, 1.5),
)
