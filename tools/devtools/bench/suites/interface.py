"""What a width gains and what the C++ interface costs: each variant against its plain workload."""

from argparse import Namespace
from pathlib import Path

from ...build import Build
from ...project import CLANG, DevError
from ...source import Source
from ..contestant import BENCH, PLAIN, Contestant, workloads_in
from ..measurement import Harness
from ..objects import ObjectCache
from ..report import Report, processor, quotient, show_bytes, show_ratio, table
from ..run_time import as_json

LEGEND = """\
Times are medians of CPU time over {} interleaved repetitions, ± half the interquartile range.
The speed of a variant (name:variant) is relative to the row without one."""


def measure(_build: Build, plugin: Path, folder: Path, options: Namespace) -> Report:
    paths = sorted((BENCH / "interface").glob("*.cpp"))
    workloads = [w for p in paths if options.filter.search(p.stem) for w in workloads_in(Source(p))]
    if not workloads:
        raise DevError(f"no workload's name matches {options.filter.pattern!r}")
    harness = Harness(ObjectCache(folder, options.jobs), folder, options.repetitions or 15)
    compiled = harness.objects.workloads(workloads, [PLAIN, Contestant("kinase", CLANG, plugin)])
    rows = harness.measure(compiled, timed="/kinase/").rows()

    plain = {
        r.workload.unit.source: r.measured["kinase"] for r in rows if not r.workload.is_variant
    }
    cells = [["workload", "time", "speed", "heap"]]
    for row in rows:
        own = row.measured["kinase"]
        speed = quotient(plain[row.workload.unit.source].median, own.median)
        cells.append(
            [row.workload.name, own.show_time(), show_ratio(speed), show_bytes(own.heap_bytes)]
        )
    data = {"processor": processor(), "workloads": {r.workload.name: as_json(r) for r in rows}}
    text = f"{table(cells)}\n\n{LEGEND.format(harness.repetitions)}"
    return Report(text, data, all(row.succeeded for row in rows))
