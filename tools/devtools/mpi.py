"""Building against MPICH and Open MPI, and starting ranks on this machine."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from .process import Command, capture
from .project import ROOT

YIELDING = ROOT / "test" / "support" / "yielding.c"


@dataclass(frozen=True)
class Mpi:
    name: str
    # These keep the ranks to this machine's memory, and let there be more of them than cores.
    settings: tuple[str, ...]
    launch_flags: tuple[str, ...]
    sources: tuple[Path, ...] = ()

    def flags(self) -> list[str]:
        """The compiler's and the linker's, for C or C++."""
        wrapped = shlex.split(capture([f"mpicc.{self.name}", "-show"]).output)
        own = [flag for flag in wrapped if flag.startswith(("-I", "-L", "-l"))]
        return ["-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX", *own]

    def command(self, ranks: int, program: Path) -> Command:
        launcher = [f"mpirun.{self.name}", *self.launch_flags, "-n", str(ranks)]
        return ["env", *self.settings, *launcher, program]


MPICH = Mpi("mpich", ("UCX_TLS=self,sm",), ("-launcher", "fork"), (YIELDING,))
OPEN_MPI = Mpi(
    "openmpi",
    (
        "OMPI_MCA_pml=ob1",
        "OMPI_MCA_btl=self,vader",
        "OMPI_MCA_btl_vader_single_copy_mechanism=none",
        "OMPI_MCA_plm=isolated",
        "OMPI_MCA_oob_tcp_if_include=lo",
        "OMPI_MCA_mpi_yield_when_idle=1",
    ),
    ("--allow-run-as-root", "--oversubscribe", "--bind-to", "none"),
)
IMPLEMENTATIONS = (MPICH, OPEN_MPI)
