"""A lit format for the programs of program_format.py that use MPI: each is tried with each library.

// RANKS: 1 2 4    the numbers of ranks that it is started with
// STOPS: 2 text   with that many it must stop instead, and print this text
"""

from pathlib import Path

from devtools import mpi
from devtools.process import capture
from devtools.source import Source
from program_format import SECONDS, Failure, ProgramFormat

MARK = "-DWITH_"


def library_of(flags: list[str]) -> mpi.Mpi:
    return next(each for each in mpi.IMPLEMENTATIONS if MARK + each.name in flags)


class MpiFormat(ProgramFormat):
    def __init__(self, plain: ProgramFormat) -> None:
        vars(self).update(vars(plain))

    def configurations(self, source: Source) -> list[list[str]]:
        levels = super().configurations(source)
        return [[*flags, MARK + each.name] for flags in levels for each in mpi.IMPLEMENTATIONS]

    def expect_refusal(self, source, flags, scratch: Path, memory: int | None) -> None:
        super().expect_refusal(source, [*flags, *library_of(flags).flags()], scratch, memory)

    def expect_success(self, source, flags, scratch: Path, memory: int | None) -> None:
        library, program = library_of(flags), scratch / "program"
        more = [*library.sources, *library.flags(), "-lm", "-o", program]
        outcome = self.compile(source, [*flags, *more], memory)
        if not outcome.succeeded:
            raise Failure("the program was refused", outcome)
        stops = dict(line.split(maxsplit=1) for line in source.directives("STOPS"))
        for ranks in source.words("RANKS"):
            ran = capture(library.command(int(ranks), program), SECONDS)
            if ranks in stops:
                if ran.succeeded or stops[ranks] not in ran.output:
                    raise Failure(f"the program did not stop with {stops[ranks]!r}", ran)
            elif not ran.succeeded or ran.output.count("checks passed") != int(ranks):
                raise Failure(f"the checks did not pass\nbuilt by: {outcome.command}", ran)
