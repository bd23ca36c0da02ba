"""What each optimisation gains: every workload is timed with one switch off at a time.

A control, compiled exactly like the default, shows how much a time depends on chance and on where
the code lies. Contestants' names are of one length, so that their objects can be compared.
"""

import re
from dataclasses import asdict, dataclass
from pathlib import Path

import switches

from ..project import CLANG, DevError, llvm_tool
from .contestant import PLAIN, Contestant, Workload
from .measurement import Harness, Row
from .objects import Compiled
from .report import Report, mean_ratio, show_ratio, table

PREFIX = "ablation"
DEFAULT, CONTROL = f"{PREFIX}00", f"{PREFIX}01"
LEAST_NOISE = 0.03
LEGEND = f"""\
A gain is the time with the switch off over the default's, from medians of {{}} interleaved
repetitions; = means the same object code for the whole file. Its noise (±) is the sum of both
spreads, the distance of an identical control from the default, or {LEAST_NOISE:.0%}, whichever
is most. An optimisation that loses by more than the noise is marked with !."""


@dataclass(frozen=True)
class Gain:
    verdict: str
    ratio: float | None = None
    noise: float = 0
    tape_bytes: int | None = None

    def __str__(self) -> str:
        if self.ratio is None:
            return self.verdict
        if self.verdict == "identical":
            return "="
        return f"{'! ' if self.ratio < 1 - self.noise else ''}{self.ratio:.2f} ±{self.noise:3.0%}"


def contestants_by_switch(plugin: Path, names: re.Pattern[str]) -> dict[str, Contestant]:
    try:
        known = switches.discover(llvm_tool("opt"), plugin)
    except RuntimeError as error:
        raise DevError(str(error)) from error
    contestants = {
        switch: Contestant(f"{PREFIX}{number:02}", CLANG, plugin, switches.flags_without([switch]))
        for number, switch in enumerate(known, start=2)
        if names.search(switch)
    }
    if not contestants:
        raise DevError(f"no switch matches {names.pattern!r}: there are {', '.join(known)}")
    return contestants


def anonymous_code(compiled: Compiled) -> bytes | None:
    if not compiled.object:
        return None
    return compiled.object.read_bytes().replace(compiled.contestant.name.encode(), DEFAULT.encode())


def without_duplicates(compiled: list[Compiled]) -> list[Compiled]:
    """Drop the objects that a switch does not change."""
    default = {c.workload: anonymous_code(c) for c in compiled if c.contestant.name == DEFAULT}
    return [
        each
        for each in compiled
        if not (each.contestant.flags and each.object)
        or anonymous_code(each) != default[each.workload]
    ]


def gain(row: Row, name: str) -> Gain:
    if name not in row.measured:
        return Gain("identical", 1, tape_bytes=row.tape_bytes(DEFAULT))
    spreads = sum(row.measured[each].spread or 0 for each in (name, DEFAULT))
    noise = max(spreads, abs((row.time_ratio(CONTROL, DEFAULT) or 1) - 1), LEAST_NOISE)
    verdict = row.measured[name].verdict
    if verdict == "ok" and row.measured[DEFAULT].verdict != "ok":
        verdict = "-"
    return Gain(verdict, row.time_ratio(name, DEFAULT), noise, row.tape_bytes(name))


def measure(
    harness: Harness, plugin: Path, workloads: list[Workload], names: re.Pattern[str]
) -> Report:
    ablated = contestants_by_switch(plugin, names)
    defaults = [Contestant(name, CLANG, plugin) for name in (DEFAULT, CONTROL)]
    compiled = harness.objects.workloads(workloads, [PLAIN, *defaults, *ablated.values()])
    rows = harness.measure(without_duplicates(compiled), timed=f"/{PREFIX}").rows()
    gains = [{switch: gain(row, each.name) for switch, each in ablated.items()} for row in rows]
    return make_report(rows, gains, harness)


def make_report(rows: list[Row], gains: list[dict[str, Gain]], harness: Harness) -> Report:
    means = {switch: mean_ratio([each[switch].ratio for each in gains]) for switch in gains[0]}
    cells, workloads = [["workload", "default", *means]], {}
    for row, by_switch in zip(rows, gains, strict=True):
        default = row.measured[DEFAULT]
        cells.append([row.workload.name, default.show_time(), *map(str, by_switch.values())])
        workloads[row.workload.name] = {
            "default": {**asdict(default), "tape_bytes": row.tape_bytes(DEFAULT)},
            "gains": {switch: asdict(each) for switch, each in by_switch.items()},
        }
    cells.append(["geometric mean", "", *map(show_ratio, means.values())])
    data = {**harness.setting, "workloads": workloads, "geometric_means": means}
    text = f"{table(cells)}\n\n{LEGEND.format(harness.repetitions)}"
    return Report(text, data, all(row.succeeded for row in rows))
