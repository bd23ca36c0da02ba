"""What the gradient of a halo exchange sends and records on each rank, as the ranks grow."""

from argparse import Namespace
from pathlib import Path

from ... import mpi, packages
from ...build import Build
from ...process import capture, run
from ...project import CLANG, ROOT, DevError
from ..report import Report, show_bytes, show_ratio, table

SOURCE = ROOT / "bench" / "libraries" / "halo.c"


def count(library: mpi.Mpi, ranks: int, program: Path) -> dict[str, float]:
    outcome = capture(library.command(ranks, program))
    if not outcome.succeeded:
        raise DevError(outcome.transcript())
    lines = {words[0]: words[1:] for words in map(str.split, outcome.output.splitlines()) if words}
    messages, sent, _ = map(int, lines["function"])
    all_messages, all_sent, tape = map(int, lines["gradient"])
    return {"messages": all_messages / messages, "bytes": all_sent / sent, "tape": tape}


def measure(build: Build, plugin: Path, folder: Path, options: Namespace) -> Report:
    packages.require(packages.MPI)
    rows = [["Library", "Ranks", "Messages / function's", "Bytes / function's", "Tape per rank"]]
    data = {}
    for library in mpi.IMPLEMENTATIONS:
        if not options.filter.search(library.name):
            continue
        program = folder / library.name
        flags = ["-O2", f"-fpass-plugin={plugin}", "-Wl,--wrap=malloc", "-o", str(program)]
        run([CLANG, *flags, SOURCE, *library.sources, *library.flags(), "-lm"])
        for ranks in (1, 2, 4):
            found = data[f"{library.name}-{ranks}"] = count(library, ranks, program)
            ratios = [show_ratio(found["messages"]), show_ratio(found["bytes"])]
            rows.append([library.name, str(ranks), *ratios, show_bytes(int(found["tape"]))])
    return Report(table(rows), data, True)
