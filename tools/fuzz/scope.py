"""What a piece of a program may refer to, and the templates that draw on it.

Code is written as templates, in which each placeholder is filled afresh:

    $e  a real expression        $r  a real to read       $l  a real to assign
    $k  a literal near 0.5       $o  a small offset       $c  a condition
    $i  an index in 0..7         $t  a count in 0..8
    $R  an array to read         $W  an array to write
    $v  a real to read, the same one throughout the template

Every array has at least eight initialised elements, and expressions have no side effects.
"""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from . import expressions
from .syntax import Block, Statement

T = TypeVar("T")
Names = tuple[str, ...]

MAX_LOOP_DEPTH = 3


@dataclass(frozen=True)
class Form:
    """One way to write a statement. `write` returns None where the form does not apply."""

    write: Callable[[Scope], Statement | None]
    weight: float
    loops: int = 0  # How many levels of loops it puts around other statements.
    refusable: bool = False  # Whether Kinase may refuse it, rather than get it right.

    @property
    def name(self) -> str:
        return self.write.__name__


@dataclass
class Unit:
    """The state of one program while it is being written."""

    rng: random.Random
    forms: list[Form]
    operations: Sequence[str]
    budget: int
    uses_float: bool
    declarations: Block = field(default_factory=list)
    headers: set[str] = field(default_factory=set)
    names: int = 0
    featured: list[Form] = field(default_factory=list)  # Forms that it has yet to use.
    calls_out: bool = False  # It calls a function of another file.
    exports: bool = False  # Another file could get at a global that holds active data.


def sided(subject: str, reference: str = "") -> str:
    """Code for the subject alone, and what the reference does instead."""
    otherwise = f"#else\n{reference}\n" if reference else ""
    return f"#ifdef FUZZ_SUBJECT\n{subject}\n{otherwise}#endif"


@dataclass(frozen=True)
class Scope:
    unit: Unit
    variables: Names = ()  # Reals that can be assigned.
    readings: Names = ()  # Reals that can only be read.
    arrays: Names = ()  # Arrays that can be written and read back.
    sources: Names = ()  # Arrays that can only be read, and may be constant memory.
    shared: Names = ()  # Those of `arrays` that are globals.
    counters: Names = ()  # Loop counters in 0..7.
    integers: Names = ()  # Integers in 0..7 that can be assigned.
    counts: Names = ()  # Integers in 0..8 that can only be read.
    exits: Names = ()  # Templates of the jumps that are safe here.
    loop_depth: int = 0
    in_entry: bool = False  # Whether the parameters of `f` are visible.

    def adding(self, **names: str) -> Scope:
        """This scope with one more name in each of the given fields."""
        return replace(self, **{key: (*getattr(self, key), name) for key, name in names.items()})

    def in_loop(self, *, exits: bool = True) -> Scope:
        added = ("break;", "continue;") if exits else ()
        return replace(self, loop_depth=self.loop_depth + 1, exits=self.exits + added)

    def sealed(self) -> Scope:
        """For code that must run to its end, because something is freed there."""
        return replace(self, exits=())

    def callee(self) -> Scope:
        """The scope at the top of a function that is called from here."""
        return Scope(
            self.unit,
            arrays=self.shared,
            shared=self.shared,
            exits=tuple(jump for jump in self.exits if jump.startswith("throw")),
            loop_depth=self.loop_depth,
        )

    def chance(self, probability: float) -> bool:
        return self.unit.rng.random() < probability

    def pick(self, *choices: T) -> T:
        return self.unit.rng.choice(choices)

    def float_type(self) -> str:
        return "single" if self.unit.uses_float and self.chance(0.7) else "real"

    def name(self, stem: str) -> str:
        self.unit.names += 1
        return f"{stem}{self.unit.names}"

    def declare(self, *parts: str | Block) -> None:
        self.unit.declarations.append(Statement(*parts))

    def fill(self, template: str, depth: int = 2) -> str:
        if "$v" in template:
            template = template.replace("$v", self._real())
        return re.sub(r"\$(\w)", lambda match: self._expand(match[1], depth), template)

    def code(self, *parts: str | Block) -> Statement:
        filled: list[str | Block] = []
        for part in parts:
            if isinstance(part, str):
                part = self.fill(part)
            filled.append(part)
        return Statement(*filled)

    def block(self, length: int | None = None) -> Block:
        return [self._statement() for _ in range(length or self.pick(1, 1, 2))]

    def assignment(self) -> Statement:
        return self.code(self.pick(*expressions.ASSIGNMENTS))

    def _statement(self) -> Statement:
        unit = self.unit
        if unit.featured and (unit.budget <= 0 or self.chance(0.4)):
            return unit.featured.pop().write(self) or self.assignment()
        forms = [form for form in unit.forms if self.loop_depth + form.loops <= MAX_LOOP_DEPTH]
        if unit.budget <= 0 or not forms or self.chance(0.2):
            return self.assignment()
        unit.budget -= 1
        for form in unit.rng.choices(forms, [form.weight for form in forms], k=4):
            if statement := form.write(self):
                return statement
        return self.assignment()

    def _recent(self, names: Names) -> str:
        return names[-1] if self.chance(0.4) else self.pick(*names)

    def _expand(self, placeholder: str, depth: int) -> str:
        rng = self.unit.rng
        match placeholder:
            case "e" if depth > 0 and self.chance(0.3 * depth + 0.1):
                return self.fill(rng.choice(self.unit.operations), depth - 1)
            case "e" | "r":
                return self._real()
            case "l" if self.arrays and self.chance(0.55):
                return self.fill("$W[$i]")
            case "l":
                return self._recent(self.variables)
            case "k":
                return f"{self.pick('', '', '-')}0.{rng.randrange(30, 96)}"
            case "o":
                return f"0.{rng.randrange(10, 400):03}7"
            case "c":
                return self.fill(rng.choice(expressions.CONDITIONS), min(depth, 1))
            case "i":
                return self._index()
            case "t":
                return self.pick(*self.counts, *self.counts, *self.counters, *self.integers)
            case "W":
                return self._recent(self.arrays)
            case "R" if self.sources and (not self.arrays or self.chance(0.35)):
                return self._recent(self.sources)
            case "R":
                return self._recent(self.arrays)
        raise ValueError(f"unknown placeholder ${placeholder}")

    def _real(self) -> str:
        if (self.arrays or self.sources) and self.chance(0.55):
            return self.fill("$R[$i]")
        if self.readings and self.chance(0.3):
            return self._recent(self.readings)
        return self._recent(self.variables)

    def _index(self) -> str:
        if self.counters and self.chance(0.75):
            shape = self.pick("#", "#", "#", "#", "(7 - #)", "((# + 1) & 7)", "(# / 2)")
            return shape.replace("#", self._recent(self.counters))
        if self.chance(0.5):
            return str(self.unit.rng.randrange(8))
        indirect = ("k[$i]",) if self.in_entry else ()
        return self.fill(self.pick("($t & 7)", "(($t * 3 + 1) % 8)", *self.integers, *indirect))
