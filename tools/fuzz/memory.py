"""Forms that allocate, move and point at arrays."""

from .scope import Form, Scope
from .syntax import Block, Statement


def initialise(s: Scope, array: str) -> str:
    """Code that writes all eight elements of an array that is not in scope yet."""
    i = s.name("i")
    loop = f"for (int {i} = 0; {i} < size; {i}++) {array}[{i}] = $e;"
    copy = f"memcpy({array}, $R, {s.pick('8', 'size')} * sizeof(real));"
    clear = f"memset({array}, 0, 8 * sizeof(real)); {array}[$i] = $e;"
    return s.adding(counters=i).fill(loop) if s.chance(0.6) else s.fill(s.pick(copy, copy, clear))


def use(s: Scope, array: str) -> Block:
    """Statements that work on a new array, and then let it reach the result."""
    return [*s.adding(arrays=array).block(), s.code(f"$l += 0.4 * {array}[$i] * {array}[$i];")]


def stack_array(s: Scope) -> Statement:
    array = s.name("local")
    if s.chance(0.3):
        return s.code("{", f"real {array}[8] = {{$r, $k, $e}};", use(s, array), "}")
    return s.code("{", f"real {array}[8];", initialise(s, array), use(s, array), "}")


def variable_length_array(s: Scope) -> Statement:
    array = s.name("vla")
    return s.code("{", f"real {array}[size + $t];", initialise(s, array), use(s, array), "}")


def heap_array(s: Scope) -> Statement:
    array = s.name("heap")
    allocate, release, zeroed = s.pick(
        ("(real *)malloc((size + $t) * sizeof(real))", f"free({array});", False),
        ("(real *)malloc(8 * sizeof(real))", f"free({array});", False),
        ("(real *)calloc(size, sizeof(real))", f"free({array});", True),
        ("new real[size]", f"delete[] {array};", False),
        ("new real[8]()", f"delete[] {array};", True),
    )
    first = f"{array}[$i] += $e;" if zeroed else initialise(s, array)
    return s.code("{", f"real *{array} = {allocate};", first, use(s.sealed(), array), release, "}")


def owned_array(s: Scope) -> Statement:
    """A destructor frees the array, so jumps and exceptions may leave its scope."""
    owner, name = s.name("Owner"), s.name("owner")
    s.declare(f"struct {owner} {{ real *data = new real[size]; ~{owner}() {{ delete[] data; }} }};")
    array = f"{name}.data"
    return s.code("{", f"{owner} {name};", initialise(s, array), use(s, array), "}")


def reallocation(s: Scope) -> Statement:
    array, length = s.name("grown"), s.name("length")
    inner = s.sealed().in_loop(exits=False).adding(arrays=array)
    return s.code(
        f"{{\nreal *{array} = (real *)malloc(size * sizeof(real));",
        initialise(s, array),
        f"for (int {length} = 9; {length} < 10 + $t / 2; {length}++) {{",
        f"{array} = (real *)realloc({array}, {length} * {s.pick(1, 20)} * sizeof(real));",
        inner.fill(f"{array}[{length} - 1] = {array}[{length} - 2] * $e;"),
        inner.block(1),
        f"{array}[$i] += 0.5 * {array}[{length} - 1];",
        f"}}\n$l += {array}[8] * {array}[$i];\nfree({array});\n}}",
    )


def global_array(s: Scope) -> Statement:
    array = s.name("global")
    linkage = s.pick("static ", "")
    s.unit.exports |= not linkage
    s.declare(f"{linkage}real {array}[8];")
    return s.code(initialise(s, array), use(s.adding(shared=array), array))


def constant_table(s: Scope) -> Statement:
    table = s.name("table")
    s.declare(s.fill(f"static const real {table}[8] = {{{', '.join(['$k'] * 8)}}};"))
    return s.code(s.adding(sources=table).block(), f"$l += 0.3 * {table}[$i] * $r;")


def swapped_buffers(s: Scope) -> Statement:
    spare, old, new, step, i = (s.name(stem) for stem in ("spare", "old", "next", "step", "i"))
    inner = s.in_loop(exits=False).adding(arrays=old)
    update = inner.adding(counters=i).fill(f"0.5 * {old}[({i} + 1) & 7] + 0.4 * {old}[{i}] * $e")
    return s.code(
        f"{{\nreal {spare}[8], *{old} = $W, *{new} = {spare};",
        f"for (int {step} = 0; {step} < $t; {step}++) {{",
        f"for (int {i} = 0; {i} < size; {i}++) {new}[{i}] = {update};",
        f"{{ real *swapped = {old}; {old} = {new}; {new} = swapped; }}",
        inner.block(1) if s.chance(0.3) else [],
        f"}}\n$l += 0.5 * {old}[$i];\n}}",
    )


def array_sweep(s: Scope) -> Statement:
    """A simple loop of the kind that vectorises, over arrays that may overlap."""
    i = s.name("i")
    update = s.pick(
        "$W[#] = $k * $R[#] * $R[#];",
        "$W[#] += 0.3 * ($R[# - 1] - $R[# + 1]) * $r;",
        "$W[#] = $R[# + 1];",
        "$W[#] = $k;",
        "$W[#] *= $R[# - 1];",
        f"{s.pick(*s.variables)} += 0.2 * $R[#] * $R[#];",
        f"{s.pick(*s.variables)} *= 1 + 0.2 * $R[#];",
    )
    return s.code(f"for (int # = 1; # + 1 < $t; #++) {update}".replace("#", i))


def block_move(s: Scope) -> Statement:
    return s.code(
        s.pick(
            "memmove($W + $i % 4, $R + $i % 4, $t / 2 * sizeof(real));",
            "memmove($W + 1, $R, 7 * sizeof(real));",
            "memmove(&$l, $R + $i, sizeof(real));",
            "memset($W + $i % 4, 0, $t / 2 * sizeof(real));",
            "$l = $k;",
        )
    )


def untyped_copy(s: Scope) -> Statement:
    """A real waits in an integer or in bytes."""
    bits = s.name("bits")
    carrier = s.pick(f"word {bits};", f"char {bits}[sizeof(real)];")
    return s.code(
        f"{{\n{carrier}\nmemcpy(&{bits}, &$l, sizeof(real));",
        s.block(1),
        f"memcpy(&$l, &{bits}, sizeof(real));\n}}",
    )


def chosen_pointer(s: Scope) -> Statement:
    p = s.name("chosen")
    return s.code(f"{{\nreal *{p} = $c ? $W : $W;", use(s, p), "}")


def mixed_pointer(s: Scope) -> Statement | None:
    """A pointer to active memory on some runs or trips, and to constant memory on others."""
    if not s.sources:
        return None
    p, i, constant = s.name("mixed"), s.name("i"), s.pick(*s.sources)
    read = f"$l += 0.3 * {p}[$i] * $r;"
    if s.chance(0.5):
        inner = s.adding(sources=p)
        return s.code(f"{{\nconst real *{p} = $c ? $W : {constant};", inner.block(), read, "}")
    inner = s.in_loop(exits=False).adding(sources=p, counters=i)
    return s.code(
        f"{{\nconst real *{p} = $R, *{p}s[3] = {{$W, {constant}, $R}};",
        f"for (int {i} = 0; {i} < $t; {i}++) {{",
        inner.block(1),
        inner.fill(f"{read}\n{p} = {p}s[({i} + $i) % 3];"),
        "}\n}",
    )


def constant_output(s: Scope) -> Statement | None:
    """Active data may go to constant memory that is never read."""
    target = s.pick("trace", "trace", "($c ? trace : $W)")
    return s.code(f"{target}[$i] = $e;") if s.in_entry else None


FORMS = (
    Form(stack_array, 2),
    Form(variable_length_array, 1.2),
    Form(heap_array, 2.5),
    Form(owned_array, 1),
    Form(reallocation, 0.8, loops=1),
    Form(global_array, 1.5),
    Form(constant_table, 0.6),
    Form(swapped_buffers, 1.2, loops=2),
    Form(array_sweep, 2.5),
    Form(block_move, 2.5),
    Form(untyped_copy, 0.6),
    Form(chosen_pointer, 1.2),
    Form(mixed_pointer, 2, loops=1),
    Form(constant_output, 0.8),
)
