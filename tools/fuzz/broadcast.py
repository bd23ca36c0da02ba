"""Elementwise loops over N-dimensional arrays, in the shapes that array languages emit.

The axes are split into runs of neighbours, and each run becomes one loop: a plain one, an odometer,
or a flat counter that is taken apart by division. A few nests leave early or restart an index late,
so that they look like a full nest and are not one.
"""

from collections.abc import Callable
from dataclasses import dataclass

from .scope import Form, Scope
from .syntax import Statement

Loop = tuple[str, str]  # The code before and after the body.


@dataclass(frozen=True)
class Axis:
    index: str
    extent: str
    low: str
    high: str
    upward: bool
    at_limit: bool  # Whether `high` is the largest value of the type.
    type: str

    @property
    def start(self) -> str:
        return self.low if self.upward else self.high

    @property
    def next(self) -> str:
        return f"{self.index} {'+' if self.upward else '-'} 1"

    @property
    def offset(self) -> str:
        return self.index if self.low == "0" else f"({self.index} - {self.low})"

    def is_last(self, s: Scope) -> str:
        i, largest = self.index, f"__{self.type.upper()}_MAX__"
        if not self.upward:
            guard = f"{i} == -{largest} - 1 || {i} - 1 < {self.low}"
            return f"({s.pick(f'{i} == {self.low}', f'{i} <= {self.low}', guard)})"
        guard = f"(unsigned {self.type}){i} > {largest} - 1 || {i} + 1 > {self.high}"
        tests = [f"{i} == {self.high}", f"{i} >= {self.high}", guard]
        tests += [f"{guard} || {i} == {self.high}"] * 2
        if not self.at_limit:
            tests.append(f"{i} + 1 > {self.high}")
        return f"({s.pick(*tests)})"


def _axes(s: Scope) -> list[Axis]:
    """The axes of one nest, innermost first."""
    base, upward, kind = s.pick(0, 1), s.chance(0.75), s.pick("long", "long", "int")
    axes = []
    for _ in range(s.pick(2, 3, 3, 4, 4, 5)):
        extent = s.name("e")
        low, high = ("1", extent) if base else ("0", f"({extent} - 1)")
        at_limit = s.chance(0.03)
        if at_limit:
            high = f"__{kind.upper()}_MAX__"
            low = f"({high} - ({extent} - 1))"
        axes.append(Axis(s.name("i"), extent, low, high, upward != s.chance(0.1), at_limit, kind))
    return axes


def _starts(axes: list[Axis]) -> str:
    return f"{axes[0].type} " + ", ".join(f"{axis.index} = {axis.start}" for axis in axes)


def _restart(s: Scope, axis: Axis) -> str:
    if s.chance(0.04):
        return f"{axis.start} {'+' if axis.upward else '-'} ({axis.extent} > 1)"
    return axis.start


def _count(axes: list[Axis]) -> str:
    return " * ".join(axis.extent for axis in axes)


def _plain_loop(s: Scope, axes: list[Axis]) -> Loop:
    axis = axes[0]
    if axis.at_limit or s.chance(0.3):
        return _branching_odometer(s, axes)
    test = f"{s.pick('<=', '- 1 !=')} {axis.high}" if axis.upward else f">= {axis.low}"
    return f"for ({_starts(axes)}; {axis.index} {test}; {axis.index} = {axis.next}) {{", "}"


def _branching_odometer(s: Scope, axes: list[Axis]) -> Loop:
    carries, restarts = [], ""
    for axis in axes:
        carries.append(f"if (!{axis.is_last(s)}) {restarts}{axis.index} = {axis.next};")
        restarts += f"{axis.index} = {_restart(s, axis)}, "
    return f"for ({_starts(axes)};;) {{", "\nelse ".join([*carries, "break;\n}"])


def _stepping_odometer(s: Scope, axes: list[Axis]) -> Loop:
    """Each index is stepped first and tested afterwards."""
    if any(axis.at_limit for axis in axes):
        return _branching_odometer(s, axes)
    lines = []
    for axis in axes:
        step = f"++{axis.index} <= {axis.high}" if axis.upward else f"--{axis.index} >= {axis.low}"
        lines += [f"if ({step}) continue;", f"{axis.index} = {_restart(s, axis)};"]
    return f"for ({_starts(axes)};;) {{", "\n".join([*lines[:-1], "break;\n}"])


def _selecting_odometer(s: Scope, axes: list[Axis]) -> Loop:
    lines, carry = [], ""
    for axis in axes:
        wraps = s.name("wraps")
        stepped = f"{wraps} ? {_restart(s, axis)} : {axis.next}"
        if carry:
            lines.append(f"bool {wraps} = {carry} & {axis.is_last(s)};")
            lines.append(f"{axis.index} = {carry} ? ({stepped}) : {axis.index};")
        else:
            lines += [f"bool {wraps} = {axis.is_last(s)};", f"{axis.index} = {stepped};"]
        carry = wraps
    if s.chance(0.3):
        left = s.name("left")
        head = f"for ({_starts(axes)}, {left} = {_count(axes)}; {left} > 0; {left}--) {{"
        return head, "\n".join([*lines, "}"])
    return f"for ({_starts(axes)};;) {{", "\n".join([*lines, f"if ({carry}) break;\n}}"])


def _flat_counter(s: Scope, axes: list[Axis]) -> Loop:
    flat, kind = s.name("flat"), s.pick("", "unsigned ") + axes[0].type
    upward = f"{kind} {flat} = 0; {flat} {s.pick('<', '!=')} {_count(axes)}; {flat}++"
    downward = f"{kind} {flat} = {_count(axes)}; {flat}-- > 0;"
    lines, chained = [f"for ({upward if axes[0].upward else downward}) {{"], s.chance(0.5)
    for position, axis in enumerate(axes):
        inner = axes[:position]
        quotient = " / ".join([flat, *(each.extent for each in inner)])
        if inner and not chained:
            quotient = f"{flat} / ({_count(inner)})"
        digit = s.pick(
            f"{quotient} % {axis.extent}",
            f"{quotient} - {quotient} / {axis.extent} * {axis.extent}",
        )
        if axis is axes[-1] and s.chance(0.6):
            digit = quotient
        lines.append(f"{axis.type} {axis.index} = {axis.low} + ({digit});")
    return "\n".join(lines), "}"


FUSED_LOOPS: tuple[Callable[[Scope, list[Axis]], Loop], ...] = (
    _branching_odometer,
    _branching_odometer,
    _stepping_odometer,
    _selecting_odometer,
    _selecting_odometer,
    _flat_counter,
)


def _nest(s: Scope, axes: list[Axis], body: str) -> str:
    while axes:
        length = s.pick(1, 2, 3, len(axes))
        run, axes = axes[:length], axes[length:]
        head, tail = (_plain_loop if len(run) == 1 else s.pick(*FUSED_LOOPS))(s, run)
        body = f"{head}\n{body}\n{tail}"
    return body


def _position(offsets: list[str], extents: list[str]) -> str:
    position = offsets[-1]
    for offset, extent in zip(offsets[-2::-1], extents[-2::-1], strict=True):
        position = f"({position} * {extent} + {offset})"
    return position


def _operand(s: Scope, axes: list[Axis], array: str) -> tuple[str, str]:
    """Declare the extents of an operand, some of which are 1, and index it with those pinned."""
    name = s.name("dims")
    choices = (s.pick(axis.extent, f"k[$i] & 1 ? 1 : {axis.extent}") for axis in axes)
    extents = [f"{name}[{position}]" for position in range(len(axes))]
    offsets = [f"({e} == 1 ? 0 : {axis.offset})" for e, axis in zip(extents, axes, strict=True)]
    declaration = f"long {name}[] = {{{', '.join(choices)}}};"
    return declaration, f"{array}[{_position(offsets, extents)}]"


def _body(s: Scope, axes: list[Axis], source: str, target: str, operand: str) -> str:
    place = _position([axis.offset for axis in axes], [axis.extent for axis in axes])
    lines = [f"long at = {place};"]
    if s.chance(0.3):
        axis = s.pick(*axes)
        lines.append(f"if ((unsigned long){axis.offset} >= {axis.extent}) abort();")
    if s.chance(0.06):
        lines.append(s.pick("if (at == 5 + m) break;", "if (at == 2 + n) goto done;"))
    if s.chance(0.4):
        lines.append("order = order * 31 + at;")
    lines.append(
        s.pick(
            f"{target}[at] = sin({operand});",
            f"{target}[at] = {source}[at] * {operand} + $k;",
            f"{target}[at] += {operand} * $r;",
            f"{target}[at] = {target}[at / 2] * 0.5 + square({operand});",
            f"{operand} *= 1 - 0.01 * {source}[at];\n{target}[at] = {source}[at];",
            f"{target}[0] = 0.9 * {target}[0] + 0.1 * {source}[at] * {operand};",
        )
    )
    return "\n".join(lines)


def broadcast(s: Scope) -> Statement | None:
    if not s.in_entry or s.loop_depth:
        return None
    axes, source, target, done = _axes(s), s.name("from"), s.name("to"), s.name("done")
    extents = ", ".join(f"{axis.extent} = shape[{d}]" for d, axis in enumerate(axes))
    declaration, operand = _operand(s, axes, source)
    nonempty = s.pick("count > 0", " && ".join(f"{axis.extent} != 0" for axis in axes))
    nest = _nest(s, axes, _body(s, axes, source, target, operand))
    s.unit.calls_out = True
    return s.code(
        f"{{\n{axes[0].type} {extents}, count = {_count(axes)};",
        declaration,
        f"real *{source} = (real *)malloc((count + 1) * sizeof(real));",
        f"real *{target} = (real *)calloc(count + 1, sizeof(real));",
        f"for (long i = 0; i < count; i++) {source}[i] = $R[i & 7] * (1 - 0.0003 * i);",
        f"unsigned long order = 0;\nif ({nonempty}) {{",
        nest.replace("goto done", f"goto {done}"),
        f"}}\n{done}: record(order);",
        f"for (long i = 0; i < count; i++) $W[i & 7] += {target}[i] / (1 + count / 8);",
        f"free({source});\nfree({target});\n}}",
    )


FORMS = (Form(broadcast, 1.5),)
