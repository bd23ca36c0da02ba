"""A lit format for self-checking programs: one test per program and set of compiler flags.

A program passes when it compiles with the plugin, prints "checks passed" and exits with 0
(see check.h). Comment lines in it steer the test:

  // FLAGS: ...      more compiler and linker flags
  // LEVELS: O2 O3   the optimisation levels at which the program applies
  // SLOW: why       it is optimised only in a run that names its levels, and is in no sample
  // THRIFTY: why    it checks a cost that the analyses save, so a differential run leaves it out
  // TAPED: why      it relies on a whole tape, so a run that checkpoints all loops leaves it out
  // LIBCXX: O2      the levels at which it is also built with libc++
  // ERROR: text     compilation must fail cleanly, with an error that has this text and
                     points at a line that ends in `// HERE`
  // WARNING: text   likewise a warning; the program must then run and pass

Unless the run or the program names levels, it is built at one of -O0 and -O2 -g, which a hash of
its name picks. Both would not fit into the time that CI has.

In a differential run everything counts as active and overwritten. A program must then pass or be
refused, and counts as skipped if it is refused.
"""

import re
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import lit.formats
import lit.Test

import switches
from devtools.process import Outcome, capture
from devtools.source import Source

DEFAULT_CONFIGURATIONS = {"O0": ["-O0"], "O2": ["-O2", "-g"]}
LIBCXX = "-stdlib=libc++"
SECONDS = 300
MEMORY_BYTES = 8 << 30

CRASH = re.compile(
    r"Stack dump|PLEASE submit|frontend command failed|Assertion `|LLVM ERROR|Sanitizer:"
)
REFUSAL = re.compile(r"kinase: .*\n(?:  .*\n)*?  cure: ")
IR = re.compile(r"^(define|declare) .*@|%[\w.]+ = [a-z]+ |!dbg !\d", re.MULTILINE)


class Failure(Exception):
    def __init__(self, reason: str, outcome: Outcome) -> None:
        super().__init__(f"{outcome.transcript()[-8000:]}\nFAILED: {reason}")
        self.is_refusal = bool(REFUSAL.search(outcome.output)) and not CRASH.search(outcome.output)


class ProgramTest(lit.Test.Test):
    def __init__(self, suite, path_in_suite, config, flags: list[str]) -> None:
        *folder, name = path_in_suite
        label = " ".join([name, *flags]).replace("/", "_")
        super().__init__(suite, (*folder, label), config)
        self.source = Source(Path(suite.getSourcePath(path_in_suite)))
        self.flags = flags


@dataclass
class ProgramFormat(lit.formats.FileBasedTest):
    clang: list[str]
    levels: list[str]
    flags: list[str]
    sanitized: bool
    differential: bool
    has_libcxx: bool

    def getTestsForPath(self, suite, path_in_suite, lit_config, config):
        path = Path(suite.getSourcePath(path_in_suite))
        if path.suffix not in config.suffixes:
            return
        source = Source(path)
        if self.differential and (source.directives("ERROR") or source.directives("THRIFTY")):
            return
        if switches.CHECKPOINT_ALL_FLAGS[1] in self.flags and source.directives("TAPED"):
            return
        common = [*self.flags, *(switches.ASSUME_ACTIVE_FLAGS if self.differential else ())]
        for flags in self.configurations(source) + self.libcxx_configurations(source):
            yield ProgramTest(suite, path_in_suite, config, flags + common)

    def libcxx_configurations(self, source: Source) -> list[list[str]]:
        if not self.has_libcxx or LIBCXX in self.flags:
            return []
        levels = [level for level in source.words("LIBCXX") if level in (self.levels or [level])]
        return [[f"-{level}", LIBCXX] for level in levels]

    def configurations(self, source: Source) -> list[list[str]]:
        own_levels = source.words("LEVELS")
        named = {level: DEFAULT_CONFIGURATIONS.get(level, [f"-{level}"]) for level in self.levels}
        wanted = named or DEFAULT_CONFIGURATIONS
        if source.directives("SLOW") and not self.levels:
            own_levels = ["O0"]
        elif not own_levels and not self.levels and not source.directives("ERROR"):
            own_levels = [list(wanted)[zlib.crc32(source.path.name.encode()) % len(wanted)]]
        chosen = [flags for level, flags in wanted.items() if level in own_levels or not own_levels]
        if not chosen and not self.levels:
            return [[f"-{own_levels[0]}"]]
        return chosen

    def execute(self, test: ProgramTest, lit_config) -> lit.Test.Result:
        if test.config.unsupported:
            return lit.Test.Result(lit.Test.UNSUPPORTED)
        flags = [*test.flags, *test.source.words("FLAGS")]
        if LIBCXX in flags:  # Debian 12 pairs LLVM 22's headers with LLVM 19's shared library.
            flags.append("-static-libstdc++")
        # The sanitizers reserve terabytes of address space.
        uses_sanitizer = self.sanitized or any(flag.startswith("-fsanitize") for flag in flags)
        memory = None if uses_sanitizer else MEMORY_BYTES
        try:
            with tempfile.TemporaryDirectory(prefix="kinase-test-") as scratch:
                if test.source.directives("ERROR"):
                    self.expect_refusal(test.source, flags, Path(scratch), memory)
                else:
                    self.expect_success(test.source, flags, Path(scratch), memory)
        except Failure as failure:
            excused = self.differential and failure.is_refusal
            return lit.Test.Result(lit.Test.UNSUPPORTED if excused else lit.Test.FAIL, str(failure))
        return lit.Test.Result(lit.Test.PASS)

    def expect_refusal(self, source, flags, scratch: Path, memory: int | None) -> None:
        outcome = self.compile(source, [*flags, "-c", "-o", scratch / "program.o"], memory)
        if outcome.succeeded:
            raise Failure("the program was accepted", outcome)
        if any(scratch.iterdir()):
            raise Failure("the compiler left an object behind", outcome)
        expect_diagnostic(source, "error", outcome)

    def expect_success(self, source, flags, scratch: Path, memory: int | None) -> None:
        program = scratch / "program"
        outcome = self.compile(source, [*flags, "-lm", "-o", program], memory)
        if not outcome.succeeded:
            raise Failure("the program was refused", outcome)
        if source.directives("WARNING"):
            expect_diagnostic(source, "warning", outcome)
        ran = capture([program], SECONDS, memory)
        if not ran.succeeded or "checks passed" not in ran.output:
            raise Failure(f"the program's checks did not pass\nbuilt by: {outcome.command}", ran)

    def compile(self, source: Source, flags: list, memory: int | None) -> Outcome:
        terse = ["-fno-crash-diagnostics", "-fno-caret-diagnostics"]
        command = [*self.clang, *source.language_flags, *terse, source.path, *flags]
        outcome = capture(command, SECONDS, memory)
        if outcome.timed_out:
            raise Failure("the compiler took too long", outcome)
        if outcome.status not in (0, 1) or CRASH.search(outcome.output):
            raise Failure("the compiler crashed", outcome)
        return outcome


def expect_diagnostic(source: Source, severity: str, outcome: Outcome) -> None:
    for text in [f"{severity}:", *source.directives(severity.upper())]:
        if text not in outcome.output:
            raise Failure(f"the compiler did not say {text!r}", outcome)
    lines = enumerate(source.path.read_text().splitlines(), 1)
    places = [f"{source.path.name}:{n}" for n, line in lines if line.endswith("// HERE")]
    if not any(re.search(rf"{re.escape(place)}\b", outcome.output) for place in places):
        raise Failure(f"the {severity} points at no line that ends in `// HERE`", outcome)
    if IR.search(outcome.output):
        raise Failure(f"the {severity} shows IR", outcome)
