"""Forms that use the memory of reals for integers, pointers or floats of another width."""

from .scope import Form, Scope
from .syntax import Statement

# A type, the value of its i-th element, and a real that depends on that element, #.
GUESTS = (
    ("long", "i % 2 ? i - 1 : -1", "(# < 0 ? real(0.5) : kept[#])"),
    ("int", "7 - i", "kept[#]"),
    ("short", "i * 3 % 8", "kept[#]"),
    ("char", "i % 3 - 1", "(0.5 * # * kept[i])"),
)
POINTER = ("const real *", "kept + 7 - i", "*#")
SINGLE = ("single", "single(0.5 * kept[i])", "real(#)")


def _lodge(s: Scope, block: str, *guests: tuple[str, str, str]) -> str:
    """Code that fills `block` with guests, and computes `lodged` from them and `kept[8]`."""
    kind, value, reading = s.pick(*guests)
    every = f"for (int i = 0; i < {s.pick('size', '8')}; i++)"
    work = (
        f"Guest *guests = (Guest *){block};\n{every} guests[i] = {value};\n"
        f"{every} lodged += 0.1 * kept[i] * {reading.replace('#', 'guests[i]')};"
    )
    # In one function, LLVM would move accesses of different types past each other.
    if s.chance(0.7):
        return f"using Guest [[gnu::may_alias]] = {kind};\nreal lodged = 0;\n{work}"
    function = s.name("lodge")
    s.declare(
        f"NOINLINE static real {function}(void *{block}, const real *kept) {{",
        f"using Guest = {kind};\nreal lodged = 0;\n{work}\nreturn lodged;\n}}",
    )
    return f"real lodged = {function}({block}, kept);"


def reused_block(s: Scope) -> Statement:
    first = "\nfor (int i = 0; i < size; i++) block[i] = $R[i] * $r;"
    guests = [*GUESTS, *[SINGLE] * (3 if s.unit.uses_float else 0)]
    no_more: list[tuple[str, str, str]] = []
    create, destroy, more = s.pick(
        ("real *block = $W;", "", no_more),
        (f"real block[8];{first}", "", [POINTER]),
        (f"static real block[8];{first}", "", [POINTER]),
        (f"real *block = (real *)malloc(size * sizeof(real));{first}", "free(block);", [POINTER]),
    )
    return _reuse(s, create, destroy, *guests, *more)


def pointers_over_seeds(s: Scope) -> Statement:
    """A shadow can't hold a pointer's shadow and the caller's seed at once."""
    return _reuse(s, "real *block = $W;", "", POINTER)


def _reuse(s: Scope, create: str, destroy: str, *guests: tuple[str, str, str]) -> Statement:
    """Reals, then guests, then reals again."""
    return s.code(
        f"{{\n{create}\nreal kept[8];",
        "for (int i = 0; i < size; i++) kept[i] = block[i];",
        _lodge(s, "block", *guests),
        "for (int i = 0; i < size; i++) block[i] = 0.7 * kept[7 - i] + 0.2 * lodged;",
        "$l += 0.4 * block[$i] * $r;",
        destroy,
        "}",
    )


def copied_as_integers(s: Scope) -> Statement:
    """The program's own arrays are copied in pieces, by way of a buffer as they may overlap."""
    piece = s.pick("char", "short", "int", "long", "long", "__int128")
    every = (
        f"for (int i = 0; i < {s.pick('2', '4', 'size / 2')} * sizeof(real) / sizeof(Piece); i++)"
    )
    return s.code(
        f"{{\ntypedef unsigned {piece} __attribute__((may_alias, aligned(1))) Piece;",
        "Piece buffer[4 * sizeof(real) / sizeof(Piece)];",
        "const real *from = $R + $i % 4;\nreal *to = $W + $i % 4;",
        f"{every} buffer[i] = ((const Piece *)from)[i];",
        f"{every} ((Piece *)to)[i] = buffer[i];",
        "$l += 0.3 * to[0] * from[1];\n}",
    )


FORMS = (
    Form(reused_block, 3),
    Form(copied_as_integers, 2),
    Form(pointers_over_seeds, 0.2, refusable=True),
)
