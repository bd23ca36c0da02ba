"""Forms that Kinase restructures: sums of independent terms, searches and stencils."""

from dataclasses import replace

from .scope import Form, Scope
from .syntax import Block, Statement


def _reading(s: Scope, variable: str) -> Scope:
    """A scope that can assign nothing but a new variable, and reads all else."""
    return replace(
        s.sealed().in_loop(exits=False),
        variables=(variable,),
        readings=(*s.readings, *s.variables),
        arrays=(),
        sources=(*s.sources, *s.arrays),
        counts=(*s.counts, *s.integers),
        integers=(),
        in_entry=False,
    )


def _recurrence(s: Scope, value: str) -> Statement:
    j = s.name("j")
    inner = s.adding(counters=j)
    bound = s.pick("size", s.pick(*s.counts), "$t")
    step = s.pick(
        "# = 0.5 * # + 0.3 * sin(# * $r) * $e;",
        "# += 0.2 * $r * $r;",
        "# *= 1 - 0.1 * $r * cos(#);",
    )
    return inner.code(f"for (int {j} = 0; {j} < {s.fill(bound)}; {j}++) {step.replace('#', value)}")


def _search(s: Scope, value: str) -> Statement:
    c, best, candidate = s.name("c"), s.name("best"), s.name("candidate")
    inner = _reading(s, candidate).adding(counters=c)
    keep = s.pick("if (@ < #) # = @;", "# = fmax(#, @);", "# = fmin(@, #);", "# = # > @ ? # : @;")
    return s.code(
        f"real {best} = $r + $o;\nfor (int {c} = 0; {c} < $t; {c}++) {{",
        f"real {candidate} = 0.0731 * {c} + $r * {s.pick(*inner.sources)}[{c}];",
        [_recurrence(inner, candidate)] if s.chance(0.5) else [],
        keep.replace("#", best).replace("@", candidate),
        f"}}\n{value} += {best};",
    )


def _scratch(s: Scope, value: str, array: str) -> Statement:
    j, row = s.name("j"), s.name("row")
    inner = s.adding(counters=j)
    reader = inner.adding(sources=array)
    length = s.pick("size", "size", "size", "size - 1")
    return s.code(
        inner.fill(f"for (int {j} = 0; {j} < {length}; {j}++) {array}[{j}] = {value} * $e;"),
        f"for (int {row} = 0; {row} < $t; {row}++)",
        f"for (int {j} = 0; {j} < {s.pick(row, 'size')}; {j}++)",
        reader.fill(f"{value} += 0.02 * {array}[{j}] * $r;"),
    )


def summation(s: Scope) -> Statement | None:
    """Has up to 24 terms, so that some fill batches."""
    if not (s.arrays or s.sources) or not s.counts:
        return None
    i, wrapped, total, value, array = (s.name(stem) for stem in ("i", "at", "sum", "term", "row"))
    inner = _reading(s, value).adding(counters=wrapped)
    parts: Block = []
    for kind in s.unit.rng.choices(range(3), (3, 1, 2), k=s.pick(1, 1, 2)):
        writers = (_recurrence, _search, lambda scope, v: _scratch(scope, v, array))
        parts.append(writers[kind](inner, value))
    add = s.pick(
        "# += 0.1 * @;", "# -= 0.05 * @ * @;", "if (@ > $o) # += 0.1 * @;", "# += 0.1 * sin(@);"
    )
    return s.code(
        f"{{\nreal {total} = $r, *{array} = (real *)calloc(size, sizeof(real));",
        f"for (int {i} = 0; {i} < {s.pick('size + $t', '3 * $t', '2 * size')}; {i}++) {{",
        f"int {wrapped} = {i} & 7;",
        f"real {value} = 0.01 * {i} + {s.pick(*inner.sources)}[{wrapped}];",
        parts,
        add.replace("#", total).replace("@", value),
        f"}}\nfree({array});",
        s.pick("u += #;", "u += # * $r;", "$l += sin(#);").replace("#", total)
        if s.in_entry
        else f"$l += {total};",
        "}",
    )


def search(s: Scope) -> Statement | None:
    if not (s.arrays or s.sources) or not s.counts:
        return None
    return s.code("{", [_search(s, s.fill("$l"))], "}")


def stencil(s: Scope) -> Statement | None:
    if not s.arrays:
        return None
    i, to, source = s.name("i"), s.fill("$W"), s.fill("$R")
    header = s.pick(
        "int # = 1; # < size - 1; #++", "int # = size - 2; # > 0; #--", "int # = 1; # < $t - 1; #++"
    )
    update = f"0.4 * {source}[# - 1] * $r {s.pick('+', '*')} 0.3 * {source}[# + 1] + 0.2 * $R[#]"
    return s.code(f"for ({header}) {to}[#] {s.pick('=', '+=')} {update};".replace("#", i))


FORMS = (Form(summation, 1.5, loops=2), Form(search, 1, loops=2), Form(stencil, 1.5, loops=1))
