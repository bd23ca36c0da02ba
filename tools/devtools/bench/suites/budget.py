"""A long time loop within a budget, beside a reference gradient that is checkpointed explicitly."""

import math
import re
from argparse import Namespace
from dataclasses import asdict, dataclass
from pathlib import Path

from ...build import Build
from ...process import capture, run
from ...project import CLANG, ROOT, DevError
from .. import chart
from ..report import Report, processor, progress, show_bytes, show_ratio, table

SOURCE = ROOT / "bench" / "budget" / "time-loop.cpp"
FLAGS = ["--driver-mode=g++", "-O3", "-march=native", "-fno-math-errno", f"-I{ROOT / 'include'}"]
GRADIENTS = ["counted", "open-ended", "reference"]
STATE_BYTES = 4000 * 8
MB = 10**6
# Steps and megabytes.
LENGTHS = [(10**4, 64), (10**5, 64), (10**6, 64)]
BUDGETS = [(10**4, megabytes) for megabytes in (2, 4, 8, 16, 32, 64, 256, 2048)]
LEGEND = """\
A nonlinear diffusion on 4,000 cells. Times are the least CPU time of {} interleaved runs, on {}.
Memory is the growth of the peak resident size. Replays are the counted loop's runs of a step with
no tape, over the fewest that a binomial schedule needs with one array in each snapshot."""


@dataclass(frozen=True)
class Result:
    seconds: float
    memory: float
    slope: float
    digest: float


def output_of(program: Path, contestant: str, steps: int, megabytes: int) -> str:
    outcome = capture([program, contestant, str(steps), str(megabytes * MB)])
    if not outcome.succeeded:
        raise DevError(outcome.transcript())
    return outcome.output


def compete(program: Path, steps: int, megabytes: int, repetitions: int) -> dict[str, Result]:
    runs: dict[str, list[Result]] = {name: [] for name in ["primal", *GRADIENTS]}
    for name in list(runs) * repetitions:
        runs[name].append(Result(*map(float, output_of(program, name, steps, megabytes).split())))
    return {name: min(all_, key=lambda each: each.seconds) for name, all_ in runs.items()}


def agree(results: dict[str, Result]) -> bool:
    reference = results["reference"]
    return all(
        math.isclose(results[name].slope, reference.slope, rel_tol=1e-8)
        and math.isclose(results[name].digest, reference.digest, rel_tol=1e-8)
        for name in GRADIENTS
    )


def fewest_runs(steps: int, snapshots: int) -> int:
    """Griewank and Walther's bound on the steps that are run with no tape."""
    repeats = 1
    while math.comb(snapshots + repeats, snapshots) < steps:
        repeats += 1
    return repeats * steps - math.comb(snapshots + repeats, snapshots + 1)


def untaped_runs(reporting: Path, steps: int, megabytes: int) -> int:
    report = output_of(reporting, "counted", steps, megabytes)
    found = re.search(r"ran (\d+) steps with no tape and replayed (\d+)", report)
    return sum(map(int, found.groups())) if found else 0


def measure(_build: Build, plugin: Path, folder: Path, options: Namespace) -> Report:
    timed, reporting = folder / "timed", folder / "reporting"
    command: list[str | Path] = [
        CLANG,
        *FLAGS,
        f"-fpass-plugin={plugin}",
        f"-fplugin={plugin}",
        SOURCE,
    ]
    run([*command, "-o", timed])
    run([*command, "-mllvm", "-kinase-tape-report=1", "-o", reporting])
    repetitions = options.repetitions or 3
    rows = [["Steps", "Budget", "Memory", "Over the primal", "Over the reference"]]
    rows[0] += ["Open-ended, over the reference", "Replays"]
    measured: dict[tuple[int, int], dict[str, Result]] = {}
    for steps, megabytes in sorted({*LENGTHS, *BUDGETS}):
        if not options.filter.search(f"{steps} steps in {megabytes} MB"):
            continue
        progress(f"{steps} steps in {megabytes} MB")
        results = measured[steps, megabytes] = compete(timed, steps, megabytes, repetitions)
        counted, open_ended, reference = (results[name] for name in GRADIENTS)
        fewest = fewest_runs(steps, megabytes * MB // STATE_BYTES)
        ratios = [
            counted.seconds / results["primal"].seconds,
            counted.seconds / reference.seconds,
            open_ended.seconds / reference.seconds,
            untaped_runs(reporting, steps, megabytes) / fewest,
        ]
        rows.append(
            [
                f"{steps:,}",
                f"{megabytes:,} MB",
                show_bytes(int(max(counted.memory, open_ended.memory))),
                *(show_ratio(ratio) if agree(results) else "wrong" for ratio in ratios),
            ]
        )
    if options.chart and len(shown := [each for each in BUDGETS if each in measured]) > 1:
        curves = {
            name: [
                measured[each][name].seconds / measured[each]["primal"].seconds for each in shown
            ]
            for name in GRADIENTS
        }
        ticks = [f"{megabytes:,} MB" for _, megabytes in shown]
        title = "Time of a gradient of 10,000 steps, over the primal's, by budget"
        options.chart.write_text(chart.plot(title, ticks, curves))
    data = {
        f"{steps} steps in {megabytes} MB": {name: asdict(each) for name, each in results.items()}
        for (steps, megabytes), results in measured.items()
    }
    text = f"{table(rows)}\n\n{LEGEND.format(repetitions, processor())}"
    return Report(text, data, all(map(agree, measured.values())))
