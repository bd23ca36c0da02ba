"""Sparse Jacobians and Hessians, beside ADOL-C with ColPack and explicitly coloured tangents."""

import math
from argparse import Namespace
from dataclasses import asdict, dataclass
from pathlib import Path

from ... import packages
from ...build import Build
from ...process import capture, run
from ...project import CLANG, ROOT, DevError
from ..report import Report, processor, show_ratio, table

SOURCE = ROOT / "bench" / "sparse" / "matrices.cpp"
FLAGS = ["--driver-mode=g++", "-O3", "-march=native", "-fno-math-errno", f"-I{ROOT / 'include'}"]
LIBRARIES = ["-ladolc", "-lColPack"]
HEADING = [
    "Problem",
    "Evaluation",
    "Over explicit",
    "ADOL-C over it",
    "ADOL-C's preparation over Kinase's",
    "Colours",
    "ColPack's",
    "Growth of preparation",
    "Of evaluation",
    "Of memory",
]
LEGEND = """\
10,000 unknowns. Evaluations are the least CPU time of {} interleaved runs, on {}.
A preparation includes the first evaluation. Growth is from 100,000 to 1,000,000 unknowns."""


@dataclass(frozen=True)
class Result:
    colours: float
    preparing: float
    evaluating: float
    digest: float
    peak_bytes: int


def results_of(program: Path, *arguments: object) -> dict[str, Result]:
    outcome = capture([program, *map(str, arguments)])
    if not outcome.succeeded:
        raise DevError(outcome.transcript())
    lines = map(str.split, outcome.output.splitlines())
    return {
        name: Result(float(colours), float(first), float(later), float(digest), outcome.peak_bytes)
        for name, colours, first, later, digest in lines
    }


def measure(_build: Build, plugin: Path, folder: Path, options: Namespace) -> Report:
    packages.require(packages.SPARSE_PEER)
    program = folder / "matrices"
    run([CLANG, *FLAGS, f"-fpass-plugin={plugin}", SOURCE, *LIBRARIES, "-o", program])
    repetitions = options.repetitions or 15
    rows, data, succeeded = [HEADING], {}, True
    for name in filter(options.filter.search, ["stencil", "elements", "control"]):
        results = results_of(program, name, 10**4, repetitions, "all")
        own, explicit, peer = results["kinase"], results["explicit"], results["adol-c"]
        small, large = (results_of(program, name, 10**k, 5, "alone")["kinase"] for k in (5, 6))
        agree = all(math.isclose(own.digest, each.digest) for each in (explicit, peer))
        speeds = [
            own.evaluating / explicit.evaluating,
            peer.evaluating / own.evaluating,
            peer.preparing / own.preparing,
        ]
        growth = [
            large.preparing / small.preparing,
            large.evaluating / small.evaluating,
            large.peak_bytes / small.peak_bytes,
        ]
        rows.append(
            [
                name,
                f"{own.evaluating * 1e3:.2f} ms" if agree else "wrong",
                *map(show_ratio, speeds),
                f"{own.colours:.0f}",
                f"{peer.colours:.0f}",
                *map(show_ratio, growth),
            ]
        )
        every = {**results, "small": small, "large": large}
        data[name] = {label: asdict(each) for label, each in every.items()}
        succeeded &= agree
    return Report(f"{table(rows)}\n\n{LEGEND.format(repetitions, processor())}", data, succeeded)
