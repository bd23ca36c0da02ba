"""Programs as trees of statements, and their text."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass


class Statement:
    """Lines of code with blocks between them.

    A statement initialises what it declares and frees what it allocates. Deleting one therefore
    leaves a program that is well defined, or that does not compile.
    """

    def __init__(self, *parts: str | Block) -> None:
        self.parts = parts

    def blocks(self) -> list[Block]:
        return [part for part in self.parts if not isinstance(part, str)]

    def lines(self) -> Iterator[str]:
        for part in self.parts:
            if isinstance(part, str):
                yield from part.splitlines()
            else:
                for statement in part:
                    yield from statement.lines()


Block = list[Statement]


@dataclass(frozen=True)
class Program:
    """Declarations that end with the function to differentiate, `f`."""

    seed: int
    declarations: Block
    headers: frozenset[str]
    features: tuple[str, ...]  # The names of its featured forms.
    refusable: bool  # Whether a located refusal is as good as the right derivative.

    def text(self) -> str:
        body = "\n".join(_indented(Statement(self.declarations).lines()))
        uses_float = "true" if "single" in body else "false"
        return (
            f"namespace FUZZ_SIDE::seed{self.seed} {{\n{body}\n"
            f"FUZZ_ENTRY_POINTS({self.seed}, {uses_float})\n}}\n"
        )


def _indented(lines: Iterator[str]) -> Iterator[str]:
    depth = 0
    for line in lines:
        yield line if line.startswith("#") else "  " * (depth - line.startswith("}")) + line
        depth += line.count("{") - line.count("}")
