"""Forms that use structs, unions and linked nodes."""

from dataclasses import dataclass

from .calls import attributes
from .scope import Form, Scope
from .syntax import Statement


@dataclass(frozen=True)
class Field:
    """Templates in which # stands for the field."""

    declaration: str
    initialisation: str
    reading: str


REAL = Field("real #;", "# = $e;", "#")
FIELDS = (
    REAL,
    Field("int #;", "# = $i;", "(0.1 * #)"),
    Field("char #;", "# = $t;", "(0.1 * #)"),
    Field("long #;", "# = $i;", "(0.1 * #)"),
    Field("real #[2];", "#[0] = $r; #[1] = $e;", "#[$t & 1]"),
    Field("const real *#;", "# = $R;", "#[$i]"),
)
SINGLE = Field("single #;", "# = single($e);", "real(#)")
SINGLES = Field("single #[2];", "#[0] = single($r); #[1] = single($e);", "real(#[$t & 1])")


class Record:
    """A struct of mixed fields."""

    def __init__(self, s: Scope) -> None:
        floats = (SINGLE, SINGLE, SINGLE, SINGLES) if s.unit.uses_float else ()
        fields = [
            s.pick(REAL, *floats),
            *(s.pick(*FIELDS, *floats) for _ in range(s.pick(1, 1, 3))),
        ]
        s.unit.rng.shuffle(fields)
        self.name = s.name("Record")
        self.fields = {f"m{index}": field for index, field in enumerate(fields)}
        members = (field.declaration.replace("#", name) for name, field in self.fields.items())
        s.declare(f"struct {self.name} {{ {' '.join(members)} }};")

    def initialise(self, target: str) -> str:
        return " ".join(
            field.initialisation.replace("#", f"{target}.{name}")
            for name, field in self.fields.items()
        )

    def total(self, source: str) -> str:
        terms = (
            field.reading.replace("#", f"{source}.{name}") for name, field in self.fields.items()
        )
        return f"({' + '.join(terms)})"

    def change(self, target: str, source: str) -> str:
        """Rescale the first floating field by all the fields of `source`."""
        name, field = next(
            item for item in self.fields.items() if item[1] in (REAL, SINGLE, SINGLES)
        )
        place = f"{target}.{name}{'[1]' if field is SINGLES else ''}"
        return f"{place} = {place} * 0.5 + 0.2 * $r * {self.total(source)};"


def struct_copy(s: Scope) -> Statement:
    record, items = Record(s), s.name("items")
    first, second = f"{items}[0]", f"{items}[1]"
    copy = s.pick(f"{second} = {first};", f"memcpy({items} + 1, {items}, sizeof {first});")
    return s.code(
        f"{{\n{record.name} {items}[2];",
        record.initialise(first),
        copy,
        s.block(1),
        record.change(s.fill(f"{items}[$t & 1]"), first),
        f"if ($c) {first} = {second};",
        f"$l += 0.3 * {record.total(first)};\n}}",
    )


def struct_by_value(s: Scope) -> Statement:
    record, function, item, i = Record(s), s.name("pass"), s.name("item"), s.name("i")
    callee = s.callee().adding(variables="s", counts="j")
    s.declare(
        f"{attributes(s)}{record.name} {function}({record.name} item, real s, int j) {{",
        callee.fill(record.change("item", "item")),
        "return item;\n}",
    )
    repeat = s.pick("", f"for (int {i} = 0; {i} < $t; {i}++) ")
    return s.code(
        f"{{\n{record.name} {item};",
        record.initialise(item),
        f"{repeat}{item} = {function}({item}, $e, $t);",
        s.block(1),
        f"$l += 0.3 * {record.total(item)};\n}}",
    )


def tagged_union(s: Scope) -> Statement:
    """The same bytes hold a real, an integer and a pointer in turn."""
    kind, slot, i = s.name("Slot"), s.name("slot"), s.name("i")
    inner = s.in_loop(exits=False).adding(counters=i)
    s.declare(
        f"struct {kind} {{ int tag; union {{ real value; long whole; const real *place; }}; }};",
        f"{attributes(s)}real read({s.pick(kind, f'const {kind} &')} s) {{",
        "return s.tag == 0 ? s.value : s.tag == 1 ? real(0.1 * s.whole) : *s.place;\n}",
    )
    other = s.pick(f"{slot}.tag = 1, {slot}.whole = $t", f"{slot}.tag = 2, {slot}.place = $R + $i")
    return s.code(
        f"{{\n{kind} {slot};\n{slot}.tag = 0, {slot}.value = $e;",
        f"for (int {i} = 0; {i} < $t; {i}++) {{",
        inner.fill(f"{kind} before = {slot};"),
        inner.fill(f"if ($c) {slot}.tag = 0, {slot}.value = $e; else {other};"),
        inner.fill("$l += 0.3 * read(before) * $r;"),
        f"}}\n$l += 0.5 * read({slot});\n}}",
    )


def linked_list(s: Scope) -> Statement:
    node, head, i = s.name("Node"), s.name("head"), s.name("i")
    s.declare(f"struct {node} {{ int rank; real value; {node} *next; }};")
    value = s.adding(counters=i).fill("$e")
    inner = s.sealed().in_loop(exits=False).adding(variables=f"{head}->value")
    return s.code(
        f"{{\n{node} *{head} = nullptr;",
        f"for (int {i} = 0; {i} < $t; {i}++) {head} = new {node}{{{i}, {value}, {head}}};",
        f"while ({head}) {{",
        inner.block(1),
        f"$l += 0.1 * {head}->rank * {head}->value;",
        f"{node} *rest = {head}->next;\ndelete {head};\n{head} = rest;\n}}\n}}",
    )


FORMS = (
    Form(struct_copy, 2),
    Form(struct_by_value, 2),
    Form(tagged_union, 1, loops=1),
    Form(linked_list, 0.8, loops=1),
)
