"""Forms with atomic operations, on one thread. The reference makes plain ones.

An operation works on `*cell` with the operand `term`, and may leave a result in `seen`.
"""

from .scope import Form, Scope, sided
from .syntax import Statement


def _order(s: Scope, *stronger: str) -> str:
    return f"__ATOMIC_{s.pick('RELAXED', 'SEQ_CST', *stronger)}"


def _operate(s: Scope, *choices: tuple[str, str]) -> Statement:
    kind = s.float_type()
    places = [
        "Float own = Float($e), *cell = &own;",
        "static Float own;\nFloat *cell = &own;\nown = Float($e);",
        *["Float *cell = &$l;"] * (4 if kind == "real" else 0),
    ]
    atomic, plain = s.pick(*choices)
    aliases = "using Bits [[gnu::may_alias]] = Unsigned<sizeof(Float)>;\n" * ("Bits" in atomic)
    return s.code(
        f"{{\nusing Float = {kind};",
        s.pick(*places),
        "Float term = Float(0.5 * $e), seen = 0.5;",
        sided(aliases + atomic, plain),
        "$l += 0.3 * real(seen) * (real(*cell) + $r);\n}",
    )


def _swap_loop(s: Scope, update: str) -> str:
    """Replace the cell by `update`, in which # is its old value."""
    how = f"{s.pick('true', 'false')}, {_order(s, 'ACQ_REL')}, __ATOMIC_RELAXED"
    first = s.pick("old = *cell;", "__atomic_load(cell, &old, __ATOMIC_RELAXED);", "old = 0;")
    wanted = f"BITS({update.replace('#', 'NUMBER(old)')})"
    return s.pick(
        f"Float old, wanted;\n{first}\ndo wanted = {update.replace('#', 'old')};\n"
        f"while (!__atomic_compare_exchange(cell, &old, &wanted, {how}));",
        "Bits old = __atomic_load_n((Bits *)cell, __ATOMIC_RELAXED);\n"
        f"while (!__atomic_compare_exchange_n((Bits *)cell, &old, {wanted}, {how}));",
        "Bits old, found = *(Bits *)cell;\n"
        f"do old = found, found = __sync_val_compare_and_swap((Bits *)cell, old, {wanted});\n"
        "while (found != old);",
    )


def atomic_move(s: Scope) -> Statement:
    load, store, both = _order(s, "ACQUIRE"), _order(s, "RELEASE"), _order(s, "ACQ_REL")
    exchange = "seen = *cell, *cell = term;"
    return _operate(
        s,
        (f"__atomic_load(cell, &seen, {load});", "seen = *cell;"),
        (f"seen = NUMBER(__atomic_load_n((Bits *)cell, {load}));", "seen = *cell;"),
        (f"__atomic_store(cell, &term, {store});", "*cell = term;"),
        (f"__atomic_store_n((Bits *)cell, BITS(term), {store});", "*cell = term;"),
        (f"__atomic_exchange(cell, &term, &seen, {both});", exchange),
        (f"seen = NUMBER(__atomic_exchange_n((Bits *)cell, BITS(term), {both}));", exchange),
        (
            f"seen = NUMBER(__atomic_exchange_n((Bits *)cell, 0, {both}));",
            "seen = *cell, *cell = 0;",
        ),
    )


def atomic_sum(s: Scope) -> Statement:
    name, sign = s.pick(("add", "+"), ("add", "+"), ("sub", "-"))
    plain = f"*cell {sign}= term;"
    return _operate(
        s,
        (f"__atomic_fetch_{name}(cell, term, {_order(s, 'ACQ_REL')});", plain),
        *[(_swap_loop(s, f"# {sign} term"), plain)] * 2,
    )


def atomic_update(s: Scope) -> Statement:
    """Anything but a move, or a sum whose result is not used."""
    return _operate(
        s,
        (f"seen = __atomic_fetch_add(cell, term, {_order(s)});", "seen = *cell, *cell += term;"),
        (f"seen = __atomic_sub_fetch(cell, term, {_order(s)});", "seen = *cell -= term;"),
        (_swap_loop(s, "# * term"), "*cell *= term;"),
        (f"__atomic_fetch_max(cell, term, {_order(s)});", "*cell = fmax(*cell, term);"),
        (
            "using Signs = Widths<Float>;\n"
            f"__atomic_fetch_xor((Bits *)cell, Signs::sign, {_order(s)});",
            "*cell = -*cell;",
        ),
    )


def atomic_counter(s: Scope) -> Statement:
    """An integer beside a float, which is updated atomically."""
    update = s.pick("fetch_add", "fetch_or", "exchange_n")
    return s.code(
        "{\nstruct { int count; real value; } tally = {int($i), $e};",
        f"__atomic_{update}(&tally.count, $i, {_order(s)});",
        f"__atomic_thread_fence({_order(s)});",
        "$l += 0.1 * tally.count * tally.value * $r;\n}",
    )


FORMS = (
    Form(atomic_move, 4),
    Form(atomic_sum, 4),
    Form(atomic_counter, 0.5),
    Form(atomic_update, 1.5, refusable=True),
)
