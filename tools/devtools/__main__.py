"""Build, test, benchmark and lint Kinase. On Debian, missing packages are installed first."""

import argparse
import os
import sys
from collections.abc import Callable
from pathlib import Path

from . import bench, build, demo, gpu, lint, testing
from .project import LLVM, DevError


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tools/dev", description=__doc__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, run: Callable[[argparse.Namespace], bool]) -> argparse.ArgumentParser:
        command = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
        command.set_defaults(run=run, sanitize=False, llvm=LLVM)
        command.add_argument(
            "-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)), help="parallel jobs"
        )
        command.add_argument("--build-dir", type=Path, help="where to build (default: build)")
        return command

    build.add_arguments(add("build", build.main))
    add("demo", demo.main)
    testing.add_arguments(add("test", testing.main))
    bench.add_arguments(add("bench", bench.main))
    gpu.add_arguments(add("gpu", gpu.main))
    lint.add_arguments(add("lint", lint.check))
    lint.add_arguments(add("format", lint.reformat))
    return parser


def main() -> int:
    options = make_parser().parse_args()
    try:
        return 0 if options.run(options) else 1
    except DevError as error:
        print(f"tools/dev: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
