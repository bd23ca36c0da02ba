"""Benchmarks of single parts of Kinase. Each module here is a choice of `--suite`, and has

    def measure(build: Build, plugin: Path, folder: Path, options: Namespace) -> Report

which installs what it needs, works in the empty `folder`, and heeds `--filter` and `--repetitions`.
"""

import importlib
import pkgutil
from argparse import Namespace
from pathlib import Path

from ...build import Build
from ..report import Report


def names() -> list[str]:
    return sorted(module.name for module in pkgutil.iter_modules(__path__))


def measure(name: str, build: Build, plugin: Path, folder: Path, options: Namespace) -> Report:
    report: Report = importlib.import_module(f".{name}", __name__).measure(
        build, plugin, folder, options
    )
    return report
