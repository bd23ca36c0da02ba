"""Forms that Kinase restructures: sums of terms and of pairs, folds, searches and stencils."""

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
        "int # = 1; # < size - 1; #++",
        "int # = size - 2; # > 0; #--",
        "int # = 1; # < int($t) - 1; #++",
    )
    update = f"0.4 * {source}[# - 1] * $r {s.pick('+', '*')} 0.3 * {source}[# + 1] + 0.2 * $R[#]"
    return s.code(f"for ({header}) {to}[#] {s.pick('=', '+=')} {update};".replace("#", i))


def edges(s: Scope) -> Statement | None:
    """Loops with tests of their counters, at which they are split."""
    if not s.arrays:
        return None

    def loop(i: str) -> str:
        last = s.pick("size", "int($t)", *s.counts, *s.counts)
        header = s.pick(f"int # = 0; # < {last}; #++", f"int # = {last} - 1; # >= 0; #--")
        return s.fill(f"for ({header})".replace("#", i))

    def test(i: str) -> str:
        relation = s.pick("<", "<=", ">", ">=", "==", "!=")
        bound = s.pick("0", "1", "size - 1", "int($t)", "int($t) - 2")
        return s.fill(s.pick(f"{i} {relation} {bound}", f"{bound} {relation} {i} + 1"))

    counters = [s.name("i") for _ in range(s.pick(1, 1, 2))]
    at = counters[-1]
    body = []
    for _ in range(s.pick(1, 1, 2, 3)):
        condition = test(s.pick(*counters))
        if s.chance(0.3):
            condition += s.pick(" && ", " || ") + test(s.pick(*counters))
        body.append(
            s.pick(
                f"if ({condition}) $l += 0.1 * $R[{at}] * $r;",
                f"if ({condition}) $W[{at}] *= 0.9 + 0.1 * sin($r); else $l -= 0.1 * $R[{at}];",
                f"$W[{at}] += 0.1 * $R[{condition} ? {at} : 7 - {at}] * cos($r);",
                f"if ({at} > 0) $W[{at}] += 0.1 * $R[{at} - 1];",
            )
        )
    return s.code(*map(loop, counters), "{", *body, "}")


def _fill(s: Scope, array: str, rows: str, columns: str, *, is_cleared: bool) -> Statement:
    """Leaves gaps only in an array that is cleared."""
    i, j = s.name("i"), s.name("j")
    inner = s.adding(counters=i)
    if rows == "1":
        last = s.pick(columns, columns, f"{columns} - 1") if is_cleared else columns
        gap = "if ($c) " if is_cleared and s.chance(0.2) else ""
        again = f" {array}[{i}] = $e;" if s.chance(0.1) else ""
        body = f"{gap}{array}[{i}] = $e;{again}"
        return inner.code(f"for (int {i} = 0; {i} < {last}; {i}++) {{ {body} }}")
    loops = [
        f"for (int {i} = 0; {i} < {rows}; {i}++)",
        f"for (int {j} = 0; {j} < {columns}; {j}++)",
    ]
    if s.chance(0.2):
        loops.reverse()
    return inner.adding(counters=j).code(f"{' '.join(loops)} {array}[{i} * {columns} + {j}] = $e;")


def fold(s: Scope) -> Statement | None:
    """Fills a temporary array and reads it once, in ways that can and can't be fused."""
    if not (s.arrays or s.sources) or not s.counts:
        return None
    array, total, at = s.name("made"), s.name("total"), s.name("at")
    rows, columns = s.pick("1", "1", *s.counts), s.pick("size", *s.counts)
    count, is_cleared = f"{rows} * {columns}", s.chance(0.3)
    block = f"calloc({count}, sizeof(real))" if is_cleared else f"malloc(sizeof(real) * {count})"
    step = s.pick(
        "# += 0.1 * @ * @;",
        "# = 0.5 * # + 0.3 * sin(@) * $r;",
        f"# += 0.1 * @ * $R[{at} & 7];",
        f"# += 0.01 * {at} * @;",
    )
    element = s.pick(f"{array}[{at}]", f"{array}[{at}]", f"{array}[{count} - 1 - {at}]")
    return s.code(
        f"{{\nreal {total} = $r, *{array} = (real *){block};",
        [_fill(s, array, rows, columns, is_cleared=is_cleared)],
        [s.assignment()] if s.chance(0.3) else [],
        s.pick("", "", "", "if ($c) ") + f"for (int {at} = 0; {at} < {count}; {at}++)",
        step.replace("#", total).replace("@", element),
        f"free({array});\n$l += {total};\n}}",
    )


def pairs(s: Scope) -> Statement | None:
    """Goes through the pairs of an array's records."""
    if not (s.arrays or s.sources) or not s.counts:
        return None
    i, j, total, records = s.name("i"), s.name("j"), s.name("total"), s.name("records")
    array = s.fill("$R")
    first, end = s.pick((f"{i} + 1", records), (i, records), ("0", i), ("0", records))
    return s.code(
        f"{{\nreal {total} = $r;\nint {records} = {s.pick('size', '$t')} / 2;",
        f"for (int {i} = 0; {i} < {records}; {i}++) {{",
        f"for (int {j} = {first}; {j} < {end}; {j}++)",
        f"{total} += 0.1 * sin({array}[2 * {i}] - {array}[2 * {j}]) * $R[2 * {j} + 1];",
        [s.assignment()] if s.chance(0.2) else [],
        f"}}\n$l += {total};\n}}",
    )


def columns(s: Scope) -> Statement | None:
    """Runs down the columns of a small matrix, several times."""
    if not (s.arrays or s.sources) or not s.counts:
        return None
    t, i, j, state, rows, width = (s.name(n) for n in ("t", "i", "j", "state", "rows", "width"))
    element = f"$R[{i} * {width} + {j}]"
    return s.code(
        f"{{\nreal {state} = $r;\nint {rows} = $t / 2, {width} = {s.pick('size', '$t')} / 4;",
        f"for (int {t} = 0; {t} < $t; {t}++) {{",
        f"for (int {j} = 0; {j} < {width}; {j}++) for (int {i} = 0; {i} < {rows}; {i}++)",
        f"{state} = 0.5 * {state} + 0.3 * {element} * $R[{t}];",
        [s.assignment()] if s.chance(0.2) else [],
        f"}}\n$l += {state};\n}}",
    )


FORMS = (
    Form(summation, 1.5, loops=2),
    Form(search, 1, loops=2),
    Form(stencil, 1.5, loops=1),
    Form(edges, 1.5, loops=2),
    Form(fold, 1.5, loops=2),
    Form(pairs, 1, loops=2),
    Form(columns, 0.7, loops=3),
)
