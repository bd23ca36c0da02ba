"""The commands that build and run programs, and the stages that a program goes through."""

import os
import shutil
import signal
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

import switches

Command = list[str]

SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")
PRIMAL_ONLY = "-DFUZZ_PRIMAL_ONLY"
LOOP_PASSES = "kinase-canonicalize-loops"


@dataclass(frozen=True)
class Stage:
    """One way to compile the subject, and what the driver then checks."""

    name: str
    check: str
    flags: tuple[str, ...]
    link_flags: tuple[str, ...] = ()
    passes: str = ""  # A pipeline for `opt` between the front end and code generation.
    differential: bool = False  # Everything counts as active, so any program may be refused.


def derivative_stage(
    level: str, plugin: Path, flags: tuple[str, ...], off: tuple[str, ...]
) -> Stage:
    name = f"{level} without {','.join(off)}" if off else level
    # Clang 19 knows the switches only with -fplugin.
    plugin_flags = (f"-fpass-plugin={plugin}", f"-fplugin={plugin}", *switches.flags_without(off))
    return Stage(name, "derivatives", (f"-{level}", *plugin_flags, *flags), flags)


def differential_stage(stage: Stage) -> Stage:
    flags = (*stage.flags, *switches.ASSUME_ACTIVE_FLAGS)
    return replace(stage, name=f"{stage.name}, all active", flags=flags, differential=True)


def loop_stages(flags: tuple[str, ...]) -> list[Stage]:
    """The loop passes alone, on barely simplified code and on fully simplified code."""
    raw = ("-O1", "-Xclang", "-disable-llvm-passes", PRIMAL_ONLY, *flags)
    simplified = ("-O2", "-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops")
    light = f"function(sroa,early-cse,simplifycfg,{LOOP_PASSES})"
    return [
        Stage("loops-raw", "primal", raw, flags, light),
        Stage("loops-O2", "primal", (*simplified, PRIMAL_ONLY, *flags), flags, LOOP_PASSES),
    ]


def reference_stages() -> list[Stage]:
    """Tests of the fuzzer itself, which need no plugin."""
    sanitized = ("-O0", PRIMAL_ONLY, "-DFUZZ_WITHOUT_FLOAT", *SANITIZERS)
    return [
        Stage("differences", "differences", sanitized, SANITIZERS),
        Stage("primal", "primal", ("-O2", PRIMAL_ONLY)),
    ]


@dataclass(frozen=True)
class Result:
    status: int | None  # None after a time-out.
    output: str


@dataclass(frozen=True)
class Toolchain:
    cxx: str
    plugin: Path | None
    seconds: int

    def beside_compiler(self, tool: str) -> Path:
        return Path(shutil.which(self.cxx) or self.cxx).resolve().with_name(tool)

    def compile(self, source: Path, output: Path, *flags: str) -> Command:
        common = ["-std=gnu++17", "-w", "-fno-crash-diagnostics", "-ferror-limit=0"]
        return [self.cxx, *common, *flags, "-c", str(source), "-o", str(output)]

    def compile_subject(self, stage: Stage, source: Path, output: Path) -> list[Command]:
        flags = ("-DFUZZ_SUBJECT", *stage.flags)
        if not stage.passes:
            return [self.compile(source, output, *flags)]
        before, after = output.with_suffix(".before.bc"), output.with_suffix(".after.bc")
        opt = [str(self.beside_compiler("opt")), f"-load-pass-plugin={self.plugin}"]
        return [
            self.compile(source, before, *flags, "-emit-llvm"),
            [*opt, f"-passes={stage.passes}", str(before), "-o", str(after)],
            self.compile(after, output, "-O0"),
        ]

    def link(self, stage: Stage, objects: list[Path], output: Path) -> Command:
        linker = ["-fuse-ld=lld"] if self.beside_compiler("ld.lld").exists() else []
        return [self.cxx, *linker, *stage.link_flags, *map(str, objects), "-o", str(output)]

    def run(self, *commands: Command) -> Result:
        """Run commands until one fails, and return the result of the last that ran."""
        for command in commands:
            result = self._run_one(command)
            if result.status != 0:
                break
        return result

    def _run_one(self, command: Command) -> Result:
        with subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            process_group=0,
        ) as process:
            try:
                output = process.communicate(timeout=self.seconds)[0]
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                return Result(None, process.communicate()[0])
            return Result(process.returncode, output)
