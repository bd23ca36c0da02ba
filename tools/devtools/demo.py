"""The example that shows a new user that the plugin works."""

import argparse

from .build import Build
from .process import Command, run, spell
from .project import CLANG, INCLUDE, ROOT

SOURCE = ROOT / "docs" / "examples" / "fit-ode.c"


def main(options: argparse.Namespace) -> bool:
    """Fit an ODE's parameters to data, with a gradient from Kinase."""
    build = Build.from_options(options)
    build.make()
    program = build.folder / SOURCE.stem
    flags = ["-O2", f"-fpass-plugin={build.plugin}", f"-I{INCLUDE}"]
    steps: list[Command] = [[CLANG, *flags, SOURCE, "-lm", "-o", program], [program]]
    for step in steps:
        print(f"$ {spell(step)}", flush=True)
        run(step)
    return True
