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

PASS, VACUOUS, BAD_PROGRAM = "pass", "vacuous", "bad-program"
COMPILER_CRASH = re.compile(r"Stack dump|PLEASE submit|command failed due|Assertion `|LLVM ERROR")
VERDICT = re.compile(r"(.*?)^seed (\d+): ([\w-]+)\n", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Verdict:
    """The outcome for one program, or for several that fail only in each other's company."""

    programs: Sequence[Program]
    outcome: str
    stage: Stage
    output: str = ""

    @property
    def failed(self) -> bool:
        return self.outcome not in (PASS, VACUOUS)


def _build_failure(result: Result) -> str:
    if result.status is None:
        return "compile-timeout"
    crashed = result.status < 0 or COMPILER_CRASH.search(result.output)
    return "compiler-crash" if crashed else "refused"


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
        """Each program's verdict at the first stage that it fails, or else at the last."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            reference = Path(folder) / "reference.o"
            result = self._compile(sources.batch(programs), reference, "-O0")
            if result.status != 0 and len(programs) == 1:
                return [Verdict(programs, BAD_PROGRAM, stages[0], result.output)]
            if result.status != 0:
                return [verdict for each in programs for verdict in self.judge([each], stages)]

            failures: list[Verdict] = []
            survivors: list[Verdict] = []
            for stage in stages:
                verdicts = self._isolate(programs, stage, reference) if programs else []
                failures += [verdict for verdict in verdicts if verdict.failed]
                survivors = [verdict for verdict in verdicts if not verdict.failed]
                programs = [verdict.programs[0] for verdict in survivors]
            return failures + survivors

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
        """Try the programs together, and then each one that may be at fault on its own."""
        verdicts = self._attempt(programs, stage, reference)
        failures = [verdict for verdict in verdicts if verdict.failed]
        if len(programs) == 1 or not failures:
            return verdicts
        alone = [
            self._attempt([program], stage, reference)[0]
            for failure in failures
            for program in failure.programs
        ]
        if not any(verdict.failed for verdict in alone):
            return [Verdict(programs, failures[0].outcome, stage, failures[0].output)]
        return [verdict for verdict in verdicts if not verdict.failed] + alone

    def _attempt(self, programs: Sequence[Program], stage: Stage, reference: Path) -> list[Verdict]:
        tools = self.toolchain
        source, subject = reference.with_name("subject.cpp"), reference.with_name("subject.o")
        executable = reference.with_name("program")
        source.write_text(sources.self_contained(sources.batch(programs)))
        result = tools.run(
            *tools.compile_subject(stage, source, subject),
            tools.link(stage, [subject, reference, self.driver], executable),
        )
        if result.status != 0:
            return [Verdict(programs, _build_failure(result), stage, result.output)]

        result = tools.run([str(executable), stage.check, str(self.inputs)])
        reports = {int(seed): (word, text) for text, seed, word in VERDICT.findall(result.output)}
        missing = ("run-timeout" if result.status is None else "run-crash", result.output)
        verdicts = []
        for program in programs:
            outcome, output = reports.get(program.seed, missing)
            verdicts.append(Verdict([program], outcome, stage, output))
        return verdicts
