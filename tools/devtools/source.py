"""A C or C++ program whose `// NAME: text` comment lines say how to compile it."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Source:
    path: Path

    def directives(self, name: str) -> list[str]:
        return re.findall(rf"^// {name}: *(.*?) *$", self.path.read_text(), re.MULTILINE)

    def words(self, name: str) -> list[str]:
        return shlex.split(" ".join(self.directives(name)))

    @property
    def language_flags(self) -> list[str]:
        """Flags with which `clang` compiles and links the program's language."""
        if self.path.suffix == ".c":
            return ["-std=gnu11"]
        return ["--driver-mode=g++", "-std=gnu++17"]

    @property
    def compile_flags(self) -> list[str]:
        """The FLAGS directive, without the linker's part."""
        return [flag for flag in self.words("FLAGS") if not flag.startswith(("-l", "-L", "-Wl,"))]
