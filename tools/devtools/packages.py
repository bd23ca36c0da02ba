"""What each command needs from the system, and how to get it."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .process import run
from .project import CLANG, CLANGXX, LLVM, OLDER_LLVM, ROOT, DevError, llvm_root

ALTERNATIVES = Path("/etc/alternatives")
BIN = Path("/usr/bin")


@dataclass(frozen=True)
class Requirement:
    what: str
    debian_package: str
    is_met: Callable[[], bool]


def program(name: str, package: str) -> Requirement:
    return Requirement(f"the program {name}", package, lambda: shutil.which(name) is not None)


def llvm_file(pattern: str, package: str, major: int = LLVM) -> Requirement:
    return Requirement(
        f"LLVM {major}'s {pattern}", package, lambda: any(llvm_root(major).glob(pattern))
    )


def header(name: str, package: str) -> Requirement:
    folders = ["/usr/include", "/usr/local/include", *os.environ.get("CPATH", "").split(":")]
    return Requirement(
        f"the header <{name}>", package, lambda: any(Path(f, name).exists() for f in folders)
    )


def multiarch_file(pattern: str, package: str) -> Requirement:
    return Requirement(f"the file {pattern}", package, lambda: any(Path("/usr").glob(pattern)))


BUILD = [
    program("cmake", "cmake"),
    program("ninja", "ninja-build"),
    program(CLANG, "clang-22"),
    program(CLANGXX, "clang-22"),
    llvm_file("include/llvm/Plugins/PassPlugin.h", "llvm-22-dev"),
    llvm_file("include/clang/Frontend/FrontendAction.h", "libclang-22-dev"),
]
OLDER_TOOLCHAIN = [
    llvm_file("bin/clang", "clang-19", OLDER_LLVM),
    llvm_file("bin/ld.lld", "lld-19", OLDER_LLVM),
    llvm_file("include/llvm/Passes/PassPlugin.h", "llvm-19-dev", OLDER_LLVM),
    llvm_file("include/clang/Frontend/FrontendAction.h", "libclang-19-dev", OLDER_LLVM),
    llvm_file("lib/clang/19/lib/*/libclang_rt.asan*.so", "libclang-rt-19-dev", OLDER_LLVM),
]
SANITIZERS = [llvm_file("lib/clang/22/lib/*/libclang_rt.asan*.so", "libclang-rt-22-dev")]
USER_LIBRARIES = [
    header("eigen3/Eigen/Core", "libeigen3-dev"),
    header("boost/numeric/odeint.hpp", "libboost-dev"),
    header("ceres/rotation.h", "libceres-dev"),
    header("glog/logging.h", "libgoogle-glog-dev"),
    header("gsl/gsl_math.h", "libgsl-dev"),
    header("cvode/cvode.h", "libsundials-dev"),
    header("fftw3.h", "libfftw3-dev"),
    header("trilinos/Kokkos_Core.hpp", "libtrilinos-kokkos-dev"),
]
SPARSE_CLIENTS = [
    header("coin/IpTNLP.hpp", "coinor-libipopt-dev"),
    header("suitesparse/klu.h", "libsuitesparse-dev"),
    header("pybind11/pybind11.h", "pybind11-dev"),
    multiarch_file("include/python3*/Python.h", "python3-dev"),
    multiarch_file("lib/python3/dist-packages/scipy", "python3-scipy"),
]
SPARSE_PEER = [
    header("adolc/adolc_sparse.h", "libadolc-dev"),
    header("ColPack/ColPackHeaders.h", "libcolpack-dev"),
]
LIBCXX = [
    llvm_file("include/c++/v1/vector", "libc++-22-dev"),
    llvm_file("lib/libc++abi.so", "libc++abi-22-dev"),
]
BLAS = [multiarch_file("lib/*/libopenblas.so", "libopenblas-dev")]
MPI = [
    program("mpirun.mpich", "mpich"),
    multiarch_file("lib/*/libmpich.so", "libmpich-dev"),
    program("mpirun.openmpi", "openmpi-bin"),
    multiarch_file("lib/*/openmpi/include/mpi.h", "libopenmpi-dev"),
]
MLIR = [
    llvm_file("include/mlir/IR/OpBase.td", "libmlir-22-dev"),
    llvm_file("bin/mlir-opt", "mlir-22-tools"),
]
OPENMP = [llvm_file("lib/libomp.so", "libomp-22-dev")]
TEST = [
    *MLIR,
    *(llvm_file(f"bin/{name}", "llvm-22-tools") for name in ("lit", "FileCheck", "not")),
    llvm_file("bin/opt", "llvm-22"),
    llvm_file("bin/clang-linker-wrapper", "clang-tools-22"),
    llvm_file("bin/ld.lld", "lld-22"),
    llvm_file("bin/flang", "flang-22"),
    program("git", "git"),
    header("gtest/gtest.h", "libgtest-dev"),
    *OPENMP,
    *SANITIZERS,
    *LIBCXX,
    *USER_LIBRARIES,
    *SPARSE_CLIENTS,
    *BLAS,
    *MPI,
]
BENCH = [header("benchmark/benchmark.h", "libbenchmark-dev"), llvm_file("bin/llvm-nm", "llvm-22")]
FORMAT = [program("clang-format-22", "clang-format-22")]
LINT = [
    program("clang-tidy-22", "clang-tidy-22"),
    program("shellcheck", "shellcheck"),
    program("mypy", "mypy"),
]


def require(requirements: list[Requirement]) -> None:
    """Install what is missing where apt-get can; otherwise say what it is."""
    missing = [need for need in requirements if not need.is_met()]
    if missing and (apt_get := apt_get_command()):
        try:
            run([*apt_get, "update"])
            packages = sorted({need.debian_package for need in missing})
            defaults = mpi_defaults() if any("openmpi" in name for name in packages) else {}
            run([*apt_get, "install", "-y", "--no-install-recommends", *packages])
            restore_alternatives(defaults)
        except DevError as error:
            raise DevError(f"{error}\n{describe(missing)}") from error
        missing = [need for need in missing if not need.is_met()]
    if missing:
        raise DevError(describe(missing))


def mpi_defaults() -> dict[str, Path]:
    """What the plain `mpicc` and `mpirun` are, or else MPICH's. Open MPI would take them over."""
    links = {"mpi": "mpicc", "mpirun": "mpirun"}
    return {
        name: link.readlink() if (link := ALTERNATIVES / name).exists() else BIN / f"{tool}.mpich"
        for name, tool in links.items()
    }


def restore_alternatives(choices: dict[str, Path]) -> None:
    as_root = [] if os.geteuid() == 0 else ["sudo"]
    for name, choice in choices.items():
        link = ALTERNATIVES / name
        if choice.exists() and link.exists() and link.readlink() != choice:
            print(f"Keeping {choice} as the system's {name}, which Open MPI took over.", flush=True)
            run([*as_root, "update-alternatives", "--set", name, choice])


def apt_get_command() -> list[str] | None:
    command = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get"]
    if not shutil.which("apt-get"):
        return None
    if os.geteuid() == 0:
        return command
    return ["sudo", *command] if shutil.which("sudo") else None


def describe(missing: list[Requirement]) -> str:
    lines = (f"  {need.what} (Debian package {need.debian_package})" for need in missing)
    return "\n".join(["missing:", *lines])


def ruff() -> Path:
    """Find ruff, which Debian 12 does not package."""
    if found := shutil.which("ruff"):
        return Path(found)
    prefix = ROOT / "build-tools" / "ruff"
    installed = prefix / "bin" / "ruff"
    if not installed.exists():
        if not shutil.which("micromamba"):
            raise DevError("missing: the program ruff (or micromamba, to install it with)")
        run(["micromamba", "create", "-y", "-q", "-p", prefix, "-c", "conda-forge", "ruff"])
    return installed
