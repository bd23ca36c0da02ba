"""Running the lit suite, which also holds the unit tests and the test programs."""

import argparse
import hashlib
import json
import math
import os
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from . import packages
from .build import Build
from .build import add_arguments as add_build_arguments
from .gpu.toolkit import Toolkit
from .process import Command, capture
from .project import PROGRAMS, ROOT, DevError, llvm_tool

PASSED = {"PASS", "FLAKYPASS"}
SKIPPED = {"SKIPPED", "UNSUPPORTED", "XFAIL"}
UNIT_SUITE = "Kinase-unit :: "


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_build_arguments(parser)
    parser.add_argument("paths", nargs="*", type=Path, help="files or folders under test/")
    parser.add_argument("--filter", help="run only the tests whose names match this expression")
    parser.add_argument(
        "--sample",
        type=int,
        metavar="N",
        help="run the unit tests, and one test in N of each other folder, always the same ones",
    )
    parser.add_argument("--levels", help="for the test programs, as in O0,O1,O2,O3")
    parser.add_argument("--flags", help="for the test programs, as in --flags='-g -ffast-math'")
    parser.add_argument(
        "--differential",
        action="store_true",
        help="build the test programs with everything taken as active; refusals count as skipped",
    )


def main(options: argparse.Namespace) -> bool:
    """Build and run the tests."""
    if options.sample is not None and options.sample < 1:
        raise DevError(f"--sample is {options.sample}, but must be at least 1")
    packages.require(packages.BUILD + packages.TEST)
    if os.environ.get("CI"):
        Toolkit.find_or_install()
    build = Build.from_options(options)
    everything = PROGRAMS if options.differential else ROOT / "test"
    targets = [in_suite(path, build) for path in options.paths or [everything]]
    build.make("all")

    report = build.folder / "test" / "results.json"
    report.unlink(missing_ok=True)
    command = [sys.executable, str(llvm_tool("lit")), "-sv", f"-j{build.jobs}", f"-o{report}"]
    for name in ("levels", "flags", "differential"):
        if value := getattr(options, name):
            command.append(f"--param={name}={value}")
    wanted = options.filter or ""
    if options.sample:
        names = [name for name in discover([*command, *targets]) if re.search(wanted, name, re.I)]
        wanted = f"^({'|'.join(map(re.escape, sample(names, options.sample)))})$"
    status = subprocess.call([*command, f"--filter={wanted}", *targets])
    if not report.exists():
        raise DevError("lit ran no tests")
    print(summary([test["code"] for test in json.loads(report.read_text())["tests"]]))
    return status == 0


def in_suite(path: Path, build: Build) -> str:
    """The name by which lit knows a file or folder of tests."""
    path = path.resolve()
    if not path.exists() or not path.is_relative_to(ROOT / "test"):
        raise DevError(f"{path} is not a file or folder under test/")
    if path.is_relative_to(ROOT / "test" / "unit"):
        path = ROOT / "test" / "unit"
    return str(build.folder / path.relative_to(ROOT))


def discover(lit: Command) -> list[str]:
    """The names of the tests that a command would run, such as `Kinase :: lit/loops/a.ll`."""
    outcome = capture([*lit, "--show-tests"])
    if not outcome.succeeded:
        raise DevError(f"lit could not list the tests:\n{outcome.transcript()}")
    return re.findall(r"^  (\S+ :: .*)$", outcome.output, re.M)


def is_slow(name: str) -> bool:
    return "SLOW:" in (ROOT / "test" / name.split()[2]).read_text()


def sample(names: list[str], one_in: int) -> list[str]:
    """Tests are ranked by a hash of their names, so that a new one displaces at most one."""
    chosen = [name for name in names if name.startswith(UNIT_SUITE)]
    folders = defaultdict(list)
    for name in names:
        if not name.startswith(UNIT_SUITE) and not is_slow(name):
            folders[name.rpartition("/")[0]].append(name)
    for tests in folders.values():
        tests.sort(key=lambda name: hashlib.sha256(name.encode()).digest())
        chosen += tests[: math.ceil(len(tests) / one_in)]
    return chosen


def summary(codes: list[str]) -> str:
    passed = sum(code in PASSED for code in codes)
    skipped = sum(code in SKIPPED for code in codes)
    failed = len(codes) - codes.count("EXCLUDED") - passed - skipped
    return f"{passed} passed, {failed} failed" + (f", {skipped} skipped" if skipped else "")
