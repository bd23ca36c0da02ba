"""The time, tape and compile time of every contestant on every workload."""

from dataclasses import asdict
from typing import Any

from .measurement import WITHOUT_PLUGIN, Harness, Row
from .report import Report, mean_ratio, show_bytes, show_ratio, table

RATIOS = [
    ("kinase", "primal"),
    ("kinase", "reference"),
    ("kinase", "simplified"),
    ("linker", "reference"),
    ("linker", "kinase"),
    ("peer", "reference"),
    ("peer", "kinase"),
]
TIME_LEGEND = """\
Times are medians of CPU time over {} interleaved repetitions, ± half the interquartile range.
A reference applies the chain rule; a simplified gradient gains by other mathematics.
Geometric means and worst ratios count the styles (name.style), but not the variants (name:variant)
or what failed."""
TAPE_LEGEND = """\
A tape is the peak of heap in use during a first call, less the primal's. The stack is not counted.
Compile times are CPU time for the workload's file with its styles, when it was last compiled."""


def ratios(row: Row) -> dict[str, float | None]:
    return {f"{a}/{b}": row.time_ratio(a, b) for a, b in RATIOS if {a, b} <= row.measured.keys()}


def mean_ratios(rows: list[Row], *, styles: bool = True) -> dict[str, float | None]:
    """There is an entry for each ratio that any row has."""
    known = {name for row in rows for name in ratios(row)}
    counted = [r for r in rows if not r.workload.is_variant and (styles or not r.workload.is_style)]
    return {
        f"{a}/{b}": mean_ratio([row.time_ratio(a, b) for row in counted])
        for a, b in RATIOS
        if f"{a}/{b}" in known
    }


def worst_ratios(rows: list[Row]) -> dict[str, tuple[float, str]]:
    """Each plugin's largest ratio to the reference, and the row that has it."""
    worst = {}
    for name in rows[0].plugins:
        known = [
            (ratio, row.workload.name)
            for row in rows
            if not row.workload.is_variant and (ratio := row.time_ratio(name, "reference"))
        ]
        if known:
            worst[f"{name}/reference"] = max(known)
    return worst


def time_legend(rows: list[Row], repetitions: int) -> str:
    worst = [
        f"The worst {name} is {show_ratio(ratio)}, in {row}."
        for name, (ratio, row) in worst_ratios(rows).items()
    ]
    return "\n".join([*worst, TIME_LEGEND.format(repetitions)])


def time_cells(rows: list[Row], only: list[str] | None = None) -> list[list[str]]:
    """The times of all contestants or of `only` these, and all ratios."""
    timed = [
        n for n in only or [*WITHOUT_PLUGIN, *rows[0].plugins] if any(n in r.measured for r in rows)
    ]
    means = {"geometric mean": mean_ratios(rows)}
    if any(row.workload.is_style for row in rows):
        means["without styles"] = mean_ratios(rows, styles=False)
    names = list(means["geometric mean"])
    cells = [["workload", *timed, *names]]
    for row in rows:
        times = [row.measured[name].show_time() if name in row.measured else "" for name in timed]
        own = ratios(row)
        shown = [show_ratio(own[name]) if name in own else "" for name in names]
        cells.append([row.workload.name, *times, *shown])
    for title, each in means.items():
        cells.append([title, *[""] * len(timed), *map(show_ratio, each.values())])
    return cells


def cost_cells(rows: list[Row]) -> list[list[str]]:
    plugins = rows[0].plugins
    compiled = ["reference", *plugins]
    cells = [["workload", *(f"{n} tape" for n in plugins), *(f"{n} compile" for n in compiled)]]
    for row in rows:
        tapes = [show_bytes(row.tape_bytes(name)) for name in plugins]
        seconds = [row.measured[name].compile_seconds for name in compiled]
        cells.append([row.workload.name, *tapes, *(f"{s:.2f} s" if s else "-" for s in seconds)])
    return cells


def markdown(rows: list[Row], harness: Harness) -> str:
    """One table for the manual, with what it was measured on."""
    times, costs = time_cells(rows, ["reference"]), cost_cells(rows)
    costs += [[""] * len(costs[0])] * (len(times) - len(costs))
    cells = [a + b[1:] for a, b in zip(times, costs, strict=True)]
    setting = harness.setting
    place = f"Measured on {setting['processor']} with `{' '.join(setting['flags'])}`."
    return "\n".join([table(cells), "", place, time_legend(rows, harness.repetitions), TAPE_LEGEND])


def make_report(rows: list[Row], harness: Harness) -> Report:
    data = {
        **harness.setting,
        "workloads": {row.workload.name: as_json(row) for row in rows},
        "geometric_means": mean_ratios(rows),
        "geometric_means_without_styles": mean_ratios(rows, styles=False),
        "worst": {
            name: {"ratio": ratio, "workload": row}
            for name, (ratio, row) in worst_ratios(rows).items()
        },
    }
    times, legend = table(time_cells(rows)), time_legend(rows, harness.repetitions)
    text = "\n\n".join([table(cost_cells(rows)), TAPE_LEGEND, times, legend])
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
    kind = {"style": row.workload.is_style, "variant": row.workload.is_variant}
    return {**kind, "timings": timings, "ratios": ratios(row)}
