"""The options that turn Kinase's optimisations off, as a build of the plugin lists them."""

import re
import subprocess
from collections.abc import Iterable
from pathlib import Path

# An option that takes a value is listed as `--name=<value>`.
BOOLEAN_OPTION = re.compile(r"^ +--kinase-([\w-]+) +- ", re.MULTILINE)

# Not a switch: it is off by default, and makes the analyses take all as active and overwritten.
ASSUME_ACTIVE = "assume-active"
ASSUME_ACTIVE_FLAGS = ("-mllvm", f"-kinase-{ASSUME_ACTIVE}")

# Nor is this, which checkpoints every loop that can be.
CHECKPOINT_ALL = "checkpoint-all"
CHECKPOINT_ALL_FLAGS = ("-mllvm", f"-kinase-{CHECKPOINT_ALL}")


def discover(opt: Path, plugin: Path) -> list[str]:
    """The switches' names without the `kinase-`. Raises RuntimeError if there are none."""
    command = [str(opt), f"-load-pass-plugin={plugin}", "--help-hidden"]
    try:
        listing = subprocess.run(command, capture_output=True, text=True, check=False)
    except OSError as error:
        raise RuntimeError(f"cannot list the plugin's switches: {error}") from error
    listed = set(BOOLEAN_OPTION.findall(listing.stdout))
    if not (names := sorted(listed - {ASSUME_ACTIVE, CHECKPOINT_ALL})):
        raise RuntimeError(f"{opt} finds no switches in {plugin}\n{listing.stderr}".strip())
    return names


def flags_without(names: Iterable[str]) -> tuple[str, ...]:
    """Clang's flags that turn these switches off."""
    return tuple(flag for name in names for flag in ("-mllvm", f"-kinase-{name}=false"))
