"""The workloads, and the contestants that differentiate them."""

import re
from dataclasses import dataclass
from pathlib import Path

from ..project import CLANG, INCLUDE, ROOT, DevError
from ..source import Source

BENCH = ROOT / "bench"
FLAGS = ["-O3", "-march=native", "-fno-math-errno"]


@dataclass(frozen=True)
class Contestant:
    name: str
    clang: str
    plugin: Path | None
    flags: tuple[str, ...] = ()


# Its object holds both the primal and the reference gradient.
PLAIN = Contestant("reference", CLANG, None)


@dataclass(frozen=True)
class Workload:
    """One row of the report. See bench/harness/workload.h."""

    name: str
    source: Source
    is_variant: bool = False
    variant_flags: tuple[str, ...] = ()

    def namespace_for(self, contestant: Contestant) -> str:
        return re.sub(r"\W", "_", f"{self.name}_{contestant.name}")

    def flags_for(self, contestant: Contestant) -> list[str]:
        flags = [*self.source.language_flags, *FLAGS, *self.source.compile_flags]
        for flag in self.variant_flags:
            if not flag.startswith("-kinase-"):
                flags.append(flag)
            elif contestant.name == "kinase":
                flags += ["-mllvm", flag]
        flags += [f"-I{BENCH}", f"-I{INCLUDE}", f'-DBENCH_NAME="{self.name}"']
        flags.append(f"-DBENCH_NAMESPACE={self.namespace_for(contestant)}")
        if contestant.plugin:
            flags.append(f"-fpass-plugin={contestant.plugin}")
            flags.append(f'-DBENCH_CONTESTANT="{contestant.name}"')
        return [*flags, *contestant.flags]


def find_workloads(names: re.Pattern[str], *, variants: bool) -> list[Workload]:
    workloads = []
    for source in map(Source, sorted((BENCH / "workloads").glob("*.cpp"), key=lambda p: p.stem)):
        workloads.append(Workload(source.path.stem, source))
        for name, *flags in map(str.split, source.directives("VARIANT") if variants else []):
            workloads.append(Workload(f"{source.path.stem}:{name}", source, True, tuple(flags)))
    if not (matching := [workload for workload in workloads if names.search(workload.name)]):
        raise DevError(f"no workload's name matches {names.pattern!r}")
    return matching
