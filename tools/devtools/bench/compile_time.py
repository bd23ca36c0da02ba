"""How compile time and memory grow with a program, and what the plugin adds for real ones."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..process import capture
from ..project import CLANG, PROGRAMS, DevError
from ..source import Source
from .growth import FAMILIES, Family
from .report import Report, mean_ratio, processor, show_ratio, table

GROWTH = 10
SECONDS = 300
REAL_PROGRAMS = ["cxx", "libraries"]
LEGEND = """\
Times are the least CPU time of `clang -O2 -c`, and memory is its peak. Plain compiles have no
plugin and no derivatives (-DREFERENCE_ONLY)."""


@dataclass(frozen=True)
class Cost:
    verdict: str
    seconds: float
    peak_bytes: int

    def time_over(self, other: "Cost") -> float | None:
        return self.seconds / other.seconds if self.verdict == other.verdict == "ok" else None

    def memory_over(self, other: "Cost") -> float | None:
        return self.peak_bytes / other.peak_bytes if self.verdict == other.verdict == "ok" else None

    def __str__(self) -> str:
        if self.verdict != "ok":
            return self.verdict
        return f"{self.seconds:.2f} s, {self.peak_bytes / 2**20:.0f} MiB"


@dataclass(frozen=True)
class Row:
    name: str
    costs: dict[str, Cost]
    ratios: dict[str, float | None]


@dataclass(frozen=True)
class Compiler:
    plugin: Path
    folder: Path
    repetitions: int

    def with_plugin(self, source: Source) -> Cost:
        return self._cost(source, f"-fpass-plugin={self.plugin}")

    def plain(self, source: Source) -> Cost:
        return self._cost(source, "-DREFERENCE_ONLY")

    def _cost(self, source: Source, mode: str) -> Cost:
        flags = [*source.language_flags, *source.compile_flags, "-O2", f"-I{PROGRAMS}", mode]
        output = self.folder / "program.o"
        command: list[str | Path] = [CLANG, *flags, "-fno-crash-diagnostics", "-c", source.path]
        costs = []
        for _ in range(self.repetitions):
            outcome = capture([*command, "-o", output], SECONDS)
            if not outcome.succeeded:
                print(outcome.transcript()[-2000:])
                verdict = "timed out" if outcome.timed_out else "failed"
                return Cost(verdict, outcome.cpu_seconds, outcome.peak_bytes)
            costs.append(Cost("ok", outcome.cpu_seconds, outcome.peak_bytes))
        return min(costs, key=lambda cost: cost.seconds)


def growth_row(family: Family, compiler: Compiler) -> Row:
    print(f"Compiling {family.name}", flush=True)
    sources = []
    for size in (family.size, GROWTH * family.size):
        sources.append(Source(compiler.folder / f"{family.name}-{size}{family.suffix}"))
        sources[-1].path.write_text(family.generate(size))
    small, large = map(compiler.with_plugin, sources)
    plain_small, plain_large = map(compiler.plain, sources)
    ratios = {
        "time ratio": large.time_over(small),
        "memory ratio": large.memory_over(small),
        "plain time ratio": plain_large.time_over(plain_small),
    }
    costs = {"N": small, f"{GROWTH}N": large, "plain N": plain_small}
    costs[f"plain {GROWTH}N"] = plain_large
    return Row(f"{family.name}, N={family.size}", costs, ratios)


def overhead_row(name: str, source: Source, compiler: Compiler) -> Row:
    print(f"Compiling {name}", flush=True)
    plain, kinase = compiler.plain(source), compiler.with_plugin(source)
    ratios = {"time ratio": kinase.time_over(plain), "memory ratio": kinase.memory_over(plain)}
    return Row(name, {"plain": plain, "kinase": kinase}, ratios)


def real_programs() -> dict[str, Source]:
    paths = [path for topic in REAL_PROGRAMS for path in sorted((PROGRAMS / topic).glob("*.cpp"))]
    sources = {f"{path.parent.name}/{path.stem}": Source(path) for path in paths}
    return {name: source for name, source in sources.items() if not source.directives("ERROR")}


def measure(plugin: Path, folder: Path, names: re.Pattern[str], repetitions: int) -> Report:
    compiler = Compiler(plugin, folder, repetitions)
    growth = [growth_row(family, compiler) for family in FAMILIES if names.search(family.name)]
    overhead = [
        overhead_row(name, source, compiler)
        for name, source in real_programs().items()
        if names.search(name)
    ]
    if not growth and not overhead:
        raise DevError(f"no program's name matches {names.pattern!r}")

    tables = []
    data: dict[str, Any] = {"processor": processor(), "repetitions": repetitions}
    for title, rows in {"growth": growth, "overhead": overhead}.items():
        if rows:
            means = {key: mean_ratio([row.ratios[key] for row in rows]) for key in rows[0].ratios}
            tables.append(show(title, rows, means))
            data[title] = {"programs": list(map(asdict, rows)), "geometric_means": means}
    costs = [cost for row in growth + overhead for cost in row.costs.values()]
    return Report("\n\n".join([*tables, LEGEND]), data, all(cost.verdict == "ok" for cost in costs))


def show(title: str, rows: list[Row], means: dict[str, float | None]) -> str:
    cells = [[title, *rows[0].costs, *means]]
    for row in rows:
        ratios = map(show_ratio, row.ratios.values())
        cells.append([row.name, *map(str, row.costs.values()), *ratios])
    cells.append(["geometric mean", *[""] * len(rows[0].costs), *map(show_ratio, means.values())])
    return table(cells)
