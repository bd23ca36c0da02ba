"""Where the project's files and its toolchain are."""

import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INCLUDE = ROOT / "include"
PROGRAMS = ROOT / "test" / "programs"

LLVM = 22
OLDER_LLVM = 19
CLANG = f"clang-{LLVM}"
CLANGXX = f"clang++-{LLVM}"


class DevError(Exception):
    """A failure whose message is all that the user needs to see."""


def is_under(path: Path, *folders: str) -> bool:
    return any(path.is_relative_to(ROOT / folder) for folder in folders)


def llvm_root(major: int = LLVM) -> Path:
    """The installation that the Clang of this version belongs to."""
    clang = shutil.which(f"clang-{major}")
    return Path(clang).resolve().parents[1] if clang else Path(f"/usr/lib/llvm-{major}")


def llvm_tool(name: str) -> Path:
    return llvm_root() / "bin" / name
