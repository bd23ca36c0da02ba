"""The workloads, and the contestants that differentiate them."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from ..project import CLANG, INCLUDE, ROOT, DevError
from ..source import Source

BENCH = ROOT / "bench"
FLAGS = ["-O3", "-march=native", "-fno-math-errno"]
LIBMVEC = "-fveclib=libmvec"


@dataclass(frozen=True)
class Contestant:
    name: str
    clang: str
    plugin: Path | None
    flags: tuple[str, ...] = ()
    in_linker: bool = False


# Its object holds the primal, the reference gradient and any simplified gradient.
PLAIN = Contestant("reference", CLANG, None)


@dataclass(frozen=True)
class Unit:
    """What is compiled at once: a file with all its styles, or only one of its rows."""

    name: str
    source: Source
    variant_flags: tuple[str, ...] = ()
    only: str | None = None

    def namespace_for(self, contestant: Contestant) -> str:
        label = f"{self.only}_alone" if self.only else self.name
        return re.sub(r"\W", "_", f"{label}_{contestant.name}")

    def flags_for(self, contestant: Contestant) -> list[str]:
        flags = [*self.source.language_flags, *FLAGS, *self.source.compile_flags]
        for flag in self.variant_flags:
            if not flag.startswith("-kinase-"):
                flags.append(flag)
            elif contestant.name == "kinase":
                flags += ["-mllvm", flag]
        flags += [f"-I{BENCH}", f"-I{INCLUDE}", f'-DBENCH_NAME="{self.name}"']
        flags.append(f"-DBENCH_NAMESPACE={self.namespace_for(contestant)}")
        if self.only:
            flags.append(f'-DBENCH_ONLY="{self.only}"')
        if contestant.plugin:
            flags.append("-flto" if contestant.in_linker else f"-fpass-plugin={contestant.plugin}")
            flags.append(f'-DBENCH_CONTESTANT="{contestant.name}"')
        return [*flags, *contestant.flags]


@dataclass(frozen=True)
class Workload:
    """One row of the report. See bench/harness/workload.h."""

    name: str
    unit: Unit

    @property
    def is_style(self) -> bool:
        return self.name != self.unit.name

    @property
    def is_variant(self) -> bool:
        return self.unit.name != self.unit.source.path.stem

    @property
    def alone(self) -> Unit:
        """A unit that holds no other row."""
        return replace(self.unit, only=self.name) if styles_in(self.unit.source) else self.unit


def styles_in(source: Source) -> list[str]:
    return re.findall(r'^BENCH_STYLE\("([\w-]+)"', source.path.read_text(), re.MULTILINE)


def workloads_in(source: Source) -> list[Workload]:
    stem = source.path.stem
    names = [stem, *(f"{stem}.{style}" for style in styles_in(source))]
    workloads = [Workload(name, Unit(stem, source)) for name in names]
    for variant, *flags in map(str.split, source.directives("VARIANT")):
        name = f"{stem}:{variant}"
        workloads.append(Workload(name, Unit(name, source, tuple(flags), only=name)))
    return workloads


def find_workloads(names: re.Pattern[str], *, variants: bool) -> list[Workload]:
    matching = [
        workload
        for path in sorted((BENCH / "workloads").glob("*.cpp"), key=lambda p: p.stem)
        for workload in workloads_in(Source(path))
        if names.search(workload.name) and (variants or not workload.is_variant)
    ]
    if not matching:
        raise DevError(f"no workload's name matches {names.pattern!r}")
    return matching
