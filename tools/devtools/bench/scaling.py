"""How each gradient's time and memory grow with the work, beside the primal's."""

from . import run_time
from .measurement import Harness, Row
from .report import Report, quotient, show_bytes, show_ratio, table

LEAST_BYTES = 4096
LEGEND = """\
Growth at {} times the work. Heap is the peak in use during a first call, without the inputs, and
counts as at least {}. The last columns are the tapes at the larger size."""


def growth(small: Row, large: Row) -> dict[str, float | None]:
    def heap(row: Row, name: str) -> int | None:
        peak = row.measured[name].heap_bytes
        return None if peak is None else max(peak, LEAST_BYTES)

    names = ["primal", *small.plugins]
    times = {n: quotient(large.measured[n].median, small.measured[n].median) for n in names}
    return {
        **{f"{name} time": times[name] for name in names},
        "kinase/primal": quotient(times["kinase"], times["primal"]),
        **{f"{name} heap": quotient(heap(large, name), heap(small, name)) for name in names},
    }


def make_report(small: list[Row], large: list[Row], scale: int, harness: Harness) -> Report:
    growths = {a.workload.name: growth(a, b) for a, b in zip(small, large, strict=True)}
    plugins = small[0].plugins
    cells = [["workload", *growths[small[0].workload.name], *(f"{n} tape" for n in plugins)]]
    for row in large:
        factors = map(show_ratio, growths[row.workload.name].values())
        tapes = [show_bytes(row.tape_bytes(name)) for name in plugins]
        cells.append([row.workload.name, *factors, *tapes])
    usual, scaled = (run_time.make_report(rows, harness) for rows in (small, large))
    data = {"scale": scale, "growth": growths, "usual": usual.data, "scaled": scaled.data}
    times = table(run_time.time_cells(large))
    legends = (
        run_time.time_legend(large, harness.repetitions),
        LEGEND.format(scale, show_bytes(LEAST_BYTES)),
    )
    text = "\n\n".join([times, legends[0], table(cells), legends[1]])
    return Report(text, data, usual.succeeded and scaled.succeeded)
