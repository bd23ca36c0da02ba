"""The kernel tests as ordinary CUDA programs."""

import argparse
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ..build import Build
from ..process import capture
from ..project import ROOT, DevError
from .program import Program
from .toolkit import ARCHITECTURES, Toolkit, succeed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--filter", default="", help="only the programs whose names contain this")
    parser.add_argument("--build-only", action="store_true", help="do without a GPU")


def find_gpu() -> tuple[str, str] | None:
    """The name and the architecture of the first GPU."""
    if not shutil.which("nvidia-smi"):
        return None
    outcome = capture(["nvidia-smi", "--query-gpu=name,compute_cap", "--format=csv,noheader"])
    found = re.match(r"(.*), (\d+)\.(\d+)", outcome.output) if outcome.succeeded else None
    return (found[1], f"sm_{found[2]}{found[3]}") if found else None


def checks_itself(test: Path) -> bool:
    """The other tests have planted faults, or are only compiled."""
    text = test.read_text()
    return "int main" in text and "RUN: not" not in text


def flags_of(source: Path) -> list[str]:
    given = re.findall(r"-mllvm \S+", source.read_text())
    return [f"-I{ROOT / 'test/cuda/Inputs'}", *" ".join(set(given)).split()]


def main(options: argparse.Namespace) -> bool:
    """Build the kernel tests with the CUDA toolkit, and run them on the GPU."""
    gpu = find_gpu()
    if not gpu and not options.build_only:
        raise DevError("nvidia-smi shows no GPU; --build-only builds the programs all the same")
    tests = [f for f in (ROOT / "test/cuda").rglob("*.cu") if checks_itself(f)]
    sources = [*sorted(tests), *(ROOT / "docs/examples").glob("*.cu")]
    sources = [source for source in sources if options.filter in source.name]
    if not sources:
        raise DevError(f"no program's name contains {options.filter!r}")
    toolkit = Toolkit.require()
    build = Build.from_options(options)
    build.make()
    folder = build.folder / "gpu"
    folder.mkdir(exist_ok=True)

    programs = [Program(each, flags_of(each), build.plugin, toolkit, folder) for each in sources]
    architecture = gpu[1] if gpu else ARCHITECTURES[0]
    with ThreadPoolExecutor(build.jobs) as pool:
        list(pool.map(succeed, (program.compile_executable(architecture) for program in programs)))
    if options.build_only or not gpu:
        print(f"{len(programs)} built in {folder}, none run")
        return True

    outcomes = [capture([program.output("")]) for program in programs]
    failures = [outcome for outcome in outcomes if not outcome.succeeded]
    for failure in failures:
        print(failure.transcript())
    print(f"{len(outcomes) - len(failures)} passed, {len(failures)} failed on {gpu[0]}")
    return not failures
