"""Configuring and building with CMake."""

import argparse
import shutil
from dataclasses import dataclass
from pathlib import Path

from . import packages
from .process import capture, run
from .project import LLVM, OLDER_LLVM, ROOT, DevError, llvm_root


@dataclass(frozen=True)
class Build:
    folder: Path
    sanitize: bool
    jobs: int
    llvm: int = LLVM

    @staticmethod
    def from_options(options: argparse.Namespace) -> "Build":
        name = "build" if options.llvm == LLVM else f"build-llvm{options.llvm}"
        folder = options.build_dir or ROOT / (f"{name}-sanitize" if options.sanitize else name)
        return Build(folder.resolve(), options.sanitize, options.jobs, options.llvm)

    @property
    def plugin(self) -> Path:
        return self.folder / "lib" / "Kinase.so"

    def make(self, target: str = "Kinase") -> None:
        packages.require(packages.BUILD + (packages.SANITIZERS if self.sanitize else []))
        if self.llvm == OLDER_LLVM:
            packages.require(packages.OLDER_TOOLCHAIN)
        self._configure()
        run(["cmake", "--build", self.folder, "--target", target, "--parallel", str(self.jobs)])

    def _configure(self) -> None:
        settings = {
            # Instrumented code is slow to optimise. "None" also leaves the assertions in.
            "CMAKE_BUILD_TYPE": "None" if self.sanitize else "Release",
            "CMAKE_C_COMPILER": shutil.which(f"clang-{self.llvm}"),
            "CMAKE_CXX_COMPILER": shutil.which(f"clang++-{self.llvm}"),
            "CMAKE_PREFIX_PATH": llvm_root(self.llvm),
            "KINASE_LLVM_MAJOR": self.llvm,
            "KINASE_BUILD_TESTS": "ON",
            "KINASE_WERROR": "ON",
            "KINASE_SANITIZE": "ON" if self.sanitize else "OFF",
        }
        definitions = [f"-D{name}={value}" for name, value in settings.items()]
        command = ["cmake", f"-S{ROOT}", f"-B{self.folder}", "-GNinja", *definitions]
        outcome = capture(command)
        # A folder that was set up for another generator fails, and on a change of compiler CMake
        # forgets all these settings.
        if not outcome.succeeded or "cache to be deleted" in outcome.output:
            outcome = capture([*command, "--fresh"])
        if not outcome.succeeded:
            raise DevError(f"CMake could not configure the build:\n{outcome.transcript()}")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--sanitize",
        action="store_true",
        help="unoptimised, with assertions, ASan and UBSan, in build-sanitize",
    )
    parser.add_argument(
        "--llvm",
        type=int,
        choices=[LLVM, OLDER_LLVM],
        help=f"the version to build for (default: {LLVM}; {OLDER_LLVM} in build-llvm{OLDER_LLVM})",
        default=LLVM,
    )


def main(options: argparse.Namespace) -> bool:
    """Build the plugins."""
    build = Build.from_options(options)
    build.make("KinaseClang")
    print(f"The plugin is {build.plugin}, and KinaseClang.so beside it adds the front end.")
    if build.llvm == LLVM and not build.sanitize and all(need.is_met() for need in packages.MLIR):
        build.make("KinaseMLIR")
        print("KinaseMLIR.so beside them is for mlir-opt.")
    return True
