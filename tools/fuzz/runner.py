"""Take batches of programs through the stages, and find out which programs fail.

Starting the compiler and linking cost more than a small program does, so programs share a source
file. Their references are compiled once and serve every stage.
"""

import re
import shlex
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import sources
from .syntax import Program
from .toolchain import Result, Stage, Toolchain

PASS, VACUOUS, ALLOWED = "pass", "vacuous", "refused-as-allowed"
REFUSED, STOPPED, BAD_PROGRAM = "refused", "stopped", "bad-program"
COMPILER_CRASH = re.compile(r"Stack dump|PLEASE submit|command failed due|Assertion `|LLVM ERROR")
VERDICT = re.compile(r"(.*?)^seed (\d+): ([\w-]+)\n", re.MULTILINE | re.DOTALL)
REFUSAL = re.compile(
    r"^\S+:\d+:\d+: error: kinase: .*\n(?:  .*\n)*?"
    r"  requested in '\w+::seed(\d+)::.*\n  cure: .*\n",
    re.MULTILINE,
)
STOP = re.compile(r"kinase: .*\n(?:  .*\n)*?  cure: ")


@dataclass(frozen=True)
class Verdict:
    """The outcome for one program, or for several that fail only in each other's company."""

    programs: Sequence[Program]
    outcome: str
    stage: Stage
    output: str = ""

    @property
    def failed(self) -> bool:
        return self.outcome not in (PASS, VACUOUS, ALLOWED)


def _build_failure(result: Result) -> str:
    if result.status is None:
        return "compile-timeout"
    crashed = result.status < 0 or COMPILER_CRASH.search(result.output)
    return "compiler-crash" if crashed else "build-error"


def _refusals(result: Result) -> dict[int, str]:
    """The first error for each seed, if the build failed with nothing but proper refusals."""
    errors = list(REFUSAL.finditer(result.output))
    if _build_failure(result) != "build-error" or len(errors) != result.output.count("error: "):
        return {}
    return {int(error[1]): error[0] for error in reversed(errors)}


def _verdict(program: Program, outcome: str, stage: Stage, output: str) -> Verdict:
    if outcome == "run-abort" and STOP.search(output):
        outcome = STOPPED
    if outcome in (REFUSED, STOPPED) and (program.refusable or stage.differential):
        outcome = ALLOWED
    return Verdict([program], outcome, stage, output)


class Runner:
    def __init__(self, toolchain: Toolchain, inputs: int, scratch: Path) -> None:
        self.toolchain = toolchain
        self.inputs = inputs
        self.scratch = scratch
        self.driver = scratch / "driver.o"
        result = self._compile(sources.DRIVER, self.driver, "-O1")
        if result.status != 0:
            raise RuntimeError(f"cannot compile the driver:\n{result.output}")

    def judge(self, programs: Sequence[Program], stages: Sequence[Stage]) -> list[Verdict]:
        """Each program's verdict at each stage, up to the first that it fails."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            reference = Path(folder) / "reference.o"
            result = self._compile(sources.batch(programs), reference, "-O0")
            if result.status != 0 and len(programs) == 1:
                return [Verdict(programs, BAD_PROGRAM, stages[0], result.output)]
            if result.status != 0:
                return [verdict for each in programs for verdict in self.judge([each], stages)]

            verdicts: list[Verdict] = []
            for stage in stages:
                latest = self._isolate(programs, stage, reference)
                programs = [verdict.programs[0] for verdict in latest if not verdict.failed]
                verdicts += latest
            return verdicts

    def keep(self, verdict: Verdict, source: Path) -> str:
        """Write a failure as one source file, and return the command that reproduces it."""
        tools, stage = self.toolchain, verdict.stage
        subject, reference = source.with_suffix(".o"), source.with_suffix(".reference.o")
        executable = source.with_suffix("")
        commands = [
            *tools.compile_subject(stage, source, subject),
            tools.compile(source, reference),
            tools.link(stage, [subject, reference], executable),
            [str(executable), stage.check, str(self.inputs)],
        ]
        lines = [shlex.join(command) for command in commands]
        text = sources.self_contained(sources.with_driver(sources.batch(verdict.programs)))
        source.write_text("".join(f"// {line}\n" for line in lines) + "\n" + text)
        return " &&\n".join(lines)

    def _compile(self, text: str, output: Path, level: str) -> Result:
        source = output.with_suffix(".cpp")
        source.write_text(sources.self_contained(text))
        return self.toolchain.run(self.toolchain.compile(source, output, level))

    def _isolate(self, programs: Sequence[Program], stage: Stage, reference: Path) -> list[Verdict]:
        """Try the programs together, and then those that may be at fault in smaller groups."""
        verdicts = self._attempt(programs, stage, reference)
        failures = [verdict for verdict in verdicts if verdict.failed]
        if len(programs) == 1 or not failures:
            return verdicts
        apart = [
            verdict
            for failure in failures
            for half in (failure.programs[::2], failure.programs[1::2])
            for verdict in self._isolate(half, stage, reference)
        ]
        if not any(verdict.failed for verdict in apart):
            return [Verdict(programs, failures[0].outcome, stage, failures[0].output)]
        return [verdict for verdict in verdicts if not verdict.failed] + apart

    def _attempt(self, programs: Sequence[Program], stage: Stage, reference: Path) -> list[Verdict]:
        if not programs:
            return []
        tools = self.toolchain
        source, subject = reference.with_name("subject.cpp"), reference.with_name("subject.o")
        executable = reference.with_name("program")
        source.write_text(sources.self_contained(sources.batch(programs)))
        result = tools.run(
            *tools.compile_subject(stage, source, subject),
            tools.link(stage, [subject, reference, self.driver], executable),
        )
        if result.status == 0:
            return self._run(programs, stage, executable)
        errors = _refusals(result)
        if not errors:
            return [Verdict(programs, _build_failure(result), stage, result.output)]
        refused = [
            _verdict(p, REFUSED, stage, errors[p.seed]) for p in programs if p.seed in errors
        ]
        others = [program for program in programs if program.seed not in errors]
        return refused + self._attempt(others, stage, reference)

    def _run(self, programs: Sequence[Program], stage: Stage, executable: Path) -> list[Verdict]:
        result = self.toolchain.run([str(executable), stage.check, str(self.inputs)])
        reports = {int(seed): (word, text) for text, seed, word in VERDICT.findall(result.output)}
        missing = ("run-timeout" if result.status is None else "run-crash", result.output)
        verdicts = []
        for program in programs:
            outcome, output = reports.get(program.seed, missing)
            verdicts.append(_verdict(program, outcome, stage, output))
        return verdicts
