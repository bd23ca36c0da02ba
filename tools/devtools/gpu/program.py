"""Compiling one CUDA source file, for the simulator or for a GPU."""

import os
from dataclasses import dataclass
from pathlib import Path

from ..process import Command
from ..project import CLANGXX, INCLUDE
from .toolkit import ARCHITECTURES, Toolkit


@dataclass(frozen=True)
class Program:
    source: Path
    flags: list[str]
    plugin: Path
    toolkit: Toolkit | None
    folder: Path

    def output(self, suffix: str) -> Path:
        return self.folder / (self.source.stem + suffix)

    def _clang(self, *flags: str | Path, architecture: str = ARCHITECTURES[0]) -> Command:
        if self.toolkit:
            cuda = [f"--cuda-path={self.toolkit.root}", f"-isystem{self.toolkit.root}/include/cccl"]
        else:
            cuda = ["-nocudainc", "-nocudalib", "--cuda-feature=+ptx80", "-Qunused-arguments"]
        cuda.append("-Wno-unknown-cuda-version")
        common = ["-x", "cuda", f"--cuda-gpu-arch={architecture}", "-O2", f"-I{INCLUDE}"]
        plugin = f"-fpass-plugin={self.plugin}"
        return [CLANGXX, *common, *cuda, plugin, *self.flags, self.source, *flags]

    def compile_device(self) -> Command:
        output = self.output(".device.bc")
        return self._clang("--cuda-device-only", "-emit-llvm", "-c", "-o", output)

    def compile_host(self) -> Command:
        """With an empty binary for the device, so that the kernels are registered."""
        inner = ["-fcuda-include-gpubinary", os.devnull, "-target-sdk-version=12.0"]
        flags = [word for flag in inner for word in ("-Xclang", flag)]
        output = self.output(".host.bc")
        return self._clang("--cuda-host-only", *flags, "-emit-llvm", "-c", "-o", output)

    def compile_ptx(self) -> Command:
        """From the very module that the simulator runs."""
        level = [flag for flag in ["-O2", *self.flags] if flag.startswith("-O")][-1]
        target = ["--target=nvptx64-nvidia-cuda", f"-march={ARCHITECTURES[0]}"]
        flags = [level, "--cuda-feature=+ptx80", "-Xclang", "-disable-llvm-optzns", "-S", "-w"]
        return [CLANGXX, *target, *flags, self.output(".device.bc"), "-o", self.output(".ptx")]

    def simulate(self, simulator: Path, *options: str) -> Command:
        return [simulator, *options, self.output(".host.bc"), self.output(".device.bc")]

    def compile_executable(self, architecture: str) -> Command:
        libraries = self.toolkit.link_flags if self.toolkit else []
        flags = ["--cuda-include-ptx=all", *libraries]
        return self._clang(*flags, "-o", self.output(""), architecture=architecture)
