"""The time, tape and compile time of every contestant on every workload."""

from dataclasses import asdict
from typing import Any

from .contestant import FLAGS
from .measurement import Row
from .report import Report, mean_ratio, processor, show_bytes, show_ratio, table

RATIOS = [("kinase", "primal"), ("kinase", "reference"), ("peer", "reference"), ("peer", "kinase")]
TIME_LEGEND = """\
Times are medians of CPU time over {} interleaved repetitions, ± half the interquartile range.
Geometric means leave out the variants (name:variant) and what failed."""
TAPE_LEGEND = """\
A tape is the peak of heap in use during a first call, less the primal's. The stack is not counted.
Compile times are CPU time for the workload's file, from when it was last compiled."""


def ratios(row: Row) -> dict[str, float | None]:
    return {f"{a}/{b}": row.time_ratio(a, b) for a, b in RATIOS if a in row.measured}


def mean_ratios(rows: list[Row]) -> dict[str, float | None]:
    counted = [ratios(row) for row in rows if not row.workload.is_variant]
    return {name: mean_ratio([each[name] for each in counted]) for name in ratios(rows[0])}


def time_cells(rows: list[Row], timed: list[str]) -> list[list[str]]:
    means = mean_ratios(rows)
    cells = [["workload", *timed, *means]]
    for row in rows:
        times = [row.measured[name].show_time() for name in timed]
        cells.append([row.workload.name, *times, *map(show_ratio, ratios(row).values())])
    return [*cells, ["geometric mean", *[""] * len(timed), *map(show_ratio, means.values())]]


def cost_cells(rows: list[Row]) -> list[list[str]]:
    plugins = rows[0].plugins
    compiled = ["reference", *plugins]
    cells = [["workload", *(f"{n} tape" for n in plugins), *(f"{n} compile" for n in compiled)]]
    for row in rows:
        tapes = [show_bytes(row.tape_bytes(name)) for name in plugins]
        seconds = [row.measured[name].compile_seconds for name in compiled]
        cells.append([row.workload.name, *tapes, *(f"{s:.2f} s" if s else "-" for s in seconds)])
    return cells


def markdown(rows: list[Row], repetitions: int) -> str:
    """One table for the manual, with what it was measured on."""
    costs = cost_cells(rows)
    costs.append([""] * len(costs[0]))
    cells = [a + b[1:] for a, b in zip(time_cells(rows, ["reference"]), costs, strict=True)]
    setting = f"Measured on {processor()} with `{' '.join(FLAGS)}`."
    return "\n".join([table(cells), "", setting, TIME_LEGEND.format(repetitions), TAPE_LEGEND])


def make_report(rows: list[Row], repetitions: int) -> Report:
    data = {
        "processor": processor(),
        "flags": FLAGS,
        "repetitions": repetitions,
        "workloads": {row.workload.name: as_json(row) for row in rows},
        "geometric_means": mean_ratios(rows),
    }
    tables = [table(cost_cells(rows)), table(time_cells(rows, list(rows[0].measured)))]
    text = "\n\n".join([tables[0], TAPE_LEGEND, tables[1], TIME_LEGEND.format(repetitions)])
    return Report(text, data, all(row.succeeded for row in rows))


def as_json(row: Row) -> dict[str, Any]:
    timings = {
        name: {
            **asdict(each),
            "median_nanoseconds": each.median,
            "spread": each.spread,
            "tape_bytes": row.tape_bytes(name),
        }
        for name, each in row.measured.items()
    }
    return {"variant": row.workload.is_variant, "timings": timings, "ratios": ratios(row)}
