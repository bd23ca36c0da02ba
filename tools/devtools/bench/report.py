"""What the benchmarks' reports share."""

import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any


@dataclass(frozen=True)
class Report:
    text: str
    data: dict[str, Any]
    succeeded: bool


def table(rows: list[list[str]]) -> str:
    """A Markdown table, with its heading in the first row, that also reads well as plain text."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]

    def line(cells: list[str]) -> str:
        numbers = map(str.rjust, cells[1:], widths[1:])
        return "| " + " | ".join([cells[0].ljust(widths[0]), *numbers]) + " |"

    return "\n".join(map(line, [rows[0], rule, *rows[1:]]))


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def quotient(value: float | None, base: float | None) -> float | None:
    return value / base if value and base else None


def mean_ratio(ratios: list[float | None]) -> float | None:
    """The geometric mean of the ratios that are known."""
    known = [ratio for ratio in ratios if ratio is not None]
    return geometric_mean(known) if known else None


def show_ratio(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.2f}"


def show_bytes(count: int | None) -> str:
    if count is None:
        return "-"
    if count >= 2**20:
        return f"{count / 2**20:.1f} MiB"
    return f"{count / 2**10:.0f} KiB" if count >= 2**10 else f"{count} B"


def processor() -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return "unknown"
