"""The CUDA toolkit: finding it, installing it, and running its assembler."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from ..process import Command, capture, run
from ..project import ROOT, DevError

ARCHITECTURES = ["sm_80", "sm_90"]
INSTALLED = ROOT / "build-tools" / "cuda"
CONDA_PACKAGES = [
    "cuda-version=13.0",
    "cuda-nvcc-tools",
    "cuda-nvvm-impl",
    "cuda-cudart-dev",
    "cuda-cudart-static",
    "cuda-crt-dev_linux-64",
    "cuda-cccl",
    "libcublas-dev",
    "libcurand-dev",
]


def succeed(command: Command) -> str:
    outcome = capture(command)
    if not outcome.succeeded:
        raise DevError(outcome.transcript())
    return outcome.output


@dataclass(frozen=True)
class Usage:
    """What one thread of a kernel needs."""

    registers: int
    spill_bytes: int
    local_bytes: int


@dataclass(frozen=True)
class Toolkit:
    root: Path

    @staticmethod
    def find() -> "Toolkit | None":
        """CUDA_PATH, if it is set, is the only place to look."""
        if "CUDA_PATH" in os.environ:
            roots = [Path(os.environ["CUDA_PATH"])]
        else:
            ptxas = shutil.which("ptxas")
            roots = [Path(ptxas).resolve().parents[1]] if ptxas else []
            roots += [Path("/usr/local/cuda"), INSTALLED]
        parts = ["bin/ptxas", "nvvm/libdevice", "include/cuda_runtime.h"]
        complete = (root for root in roots if all((root / part).exists() for part in parts))
        return next(map(Toolkit, complete), None)

    @staticmethod
    def find_or_install() -> "Toolkit | None":
        if Toolkit.find() or "CUDA_PATH" in os.environ or not shutil.which("micromamba"):
            return Toolkit.find()
        prefix = INSTALLED.with_name("cuda-packages")
        run(
            ["micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", *CONDA_PACKAGES]
        )
        target = next(prefix.glob("targets/*"))
        shutil.rmtree(INSTALLED, ignore_errors=True)
        INSTALLED.mkdir()
        links = [prefix / "bin", prefix / "nvvm", target / "include", target / "lib"]
        for name, link in zip(["bin", "nvvm", "include", "lib64"], links, strict=True):
            (INSTALLED / name).symlink_to(link)
        return Toolkit.find()

    @staticmethod
    def require() -> "Toolkit":
        if toolkit := Toolkit.find_or_install():
            return toolkit
        raise DevError("missing: the CUDA toolkit (set CUDA_PATH, or install micromamba to get it)")

    @property
    def link_flags(self) -> list[str]:
        folder = self.root / "lib64"
        cublas = [f"-Wl,-rpath,{folder},--as-needed", "-lcublas"]
        return [f"-L{folder}", *cublas, "-lcudart_static", "-ldl", "-lrt", "-pthread"]

    def assemble(self, ptx: Path, architecture: str) -> dict[str, Usage]:
        """By the kernels' symbols."""
        cubin = ptx.with_suffix(f".{architecture}.cubin")
        log = succeed([self.root / "bin/ptxas", "-v", f"-arch={architecture}", ptx, "-o", cubin])
        kernels = re.findall(
            r"entry function '(\S+)'.*?(\d+) bytes stack frame, (\d+) bytes spill stores"
            r".*?Used (\d+) registers",
            log,
            re.DOTALL,
        )
        return {
            name: Usage(int(used), int(spill), int(stack)) for name, stack, spill, used in kernels
        }
