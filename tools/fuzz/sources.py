"""Put programs and the runtime together into source files."""

import re
from collections.abc import Sequence
from pathlib import Path

from .syntax import Program

RUNTIME = Path(__file__).resolve().parent / "runtime"

DRIVER = '#include "number.cpp"\n#include "elsewhere.cpp"\n#include "driver.cpp"\n'


def batch(programs: Sequence[Program]) -> str:
    """The subjects if it is compiled with -DFUZZ_SUBJECT, and otherwise the references."""
    headers = sorted({header for program in programs for header in program.headers})
    return (
        "".join(f"#include <{header}>\n" for header in headers)
        + '#include "interface.h"\n'
        + '#ifdef FUZZ_SUBJECT\n#include "subject.h"\n#else\n#include "reference.h"\n#endif\n'
        + '#ifdef FUZZ_LANES\n#include "lanes.h"\n#endif\n'
        + '#if defined FUZZ_SPARSE && defined FUZZ_SUBJECT\n#include "matrices.h"\n#endif\n\n'
        + "\n".join(program.text() for program in programs)
    )


def with_driver(text: str) -> str:
    return f"{text}\n#ifndef FUZZ_SUBJECT\n{DRIVER}#endif\n"


def self_contained(text: str) -> str:
    """Replace the first inclusion of each runtime file by its text, and drop the others."""
    seen: set[str] = set()

    def expand(source: str) -> str:
        return re.sub(r'^#include "(.*)"\n', include, source, flags=re.MULTILINE)

    def include(match: re.Match[str]) -> str:
        if match[1] in seen:
            return ""
        seen.add(match[1])
        return expand((RUNTIME / match[1]).read_text().replace("#pragma once\n", ""))

    return expand(text)
