"""Compile a CUDA program with Kinase, and run it on the CPU under several thread schedules.

It fails if the program does, or at a race, a deadlock or an access out of bounds. Options that are
not listed here go to Clang.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from ..bench import positive
from ..build import Build
from ..process import Command
from ..project import ROOT, DevError
from .program import Program
from .toolkit import ARCHITECTURES, Toolkit


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("tools/kinase-simt", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("source", type=Path, help="a .cu file with a main function")
    add("--schedules", type=positive, default=3, help="how many to run (default: 3)")
    add("--seed", type=int, default=0, help="that of the first schedule (default: 0)")
    add("--counts", action="store_true", help="print the atomics, mallocs and bytes of each launch")
    add("--assemble", action="store_true", help=f"also run ptxas for {' and '.join(ARCHITECTURES)}")
    add("--keep", type=Path, metavar="FOLDER", help="where to leave the bitcode and the PTX")
    add("--build-dir", type=Path, default=ROOT / "build", help="Kinase's build (default: build)")
    return parser


def simulate(options: argparse.Namespace, flags: list[str], folder: Path) -> bool:
    plugin, simulator = options.build_dir / "lib/Kinase.so", options.build_dir / "bin/simt"
    if not plugin.exists() or not simulator.exists():
        build = Build(options.build_dir.resolve(), False, len(os.sched_getaffinity(0)))
        build.make()
        build.make("KinaseSimt")
    if options.seed < 0:
        raise DevError("a seed can't be negative")
    toolkit = Toolkit.find()
    if options.assemble and not toolkit:
        raise DevError("--assemble needs the CUDA toolkit, which was not found")
    folder.mkdir(parents=True, exist_ok=True)
    program = Program(options.source, flags, plugin, toolkit, folder)
    settings = [f"--schedules={options.schedules}", f"--first-seed={options.seed}"]
    steps: list[Command] = [program.compile_device(), program.compile_host()]
    steps += [program.compile_ptx()] * options.assemble
    steps.append(program.simulate(simulator, *settings, *["--counts"] * options.counts))
    if any(subprocess.call(step) for step in steps):
        return False
    if options.assemble and toolkit:
        for architecture in ARCHITECTURES:
            toolkit.assemble(program.output(".ptx"), architecture)
    return True


def main() -> int:
    options, flags = make_parser().parse_known_args()
    try:
        with tempfile.TemporaryDirectory() as scratch:
            return 0 if simulate(options, flags, options.keep or Path(scratch)) else 1
    except DevError as error:
        print(f"kinase-simt: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
