"""Running other programs."""

import os
import resource
import shlex
import signal
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .project import DevError

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Outcome:
    """How a command ended. A negative status is the signal that killed it."""

    command: str
    status: int
    timed_out: bool
    output: str
    cpu_seconds: float
    peak_bytes: int

    @property
    def succeeded(self) -> bool:
        return self.status == 0

    def transcript(self) -> str:
        ending = "timed out" if self.timed_out else f"exit status {self.status}"
        return f"$ {self.command}\n{self.output}({ending})\n"


def spell(command: Command) -> str:
    return shlex.join(map(str, command))


def run(command: Command) -> None:
    """Run a command on the user's terminal. It must succeed."""
    if status := subprocess.call(command):
        raise DevError(f"`{spell(command)}` failed with exit status {status}")


def capture(command: Command, seconds: float = 600, memory_bytes: int | None = None) -> Outcome:
    """Run a command within limits, and keep its output and its use of resources."""
    timed_out = threading.Event()
    with (
        tempfile.TemporaryFile() as log,
        subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        ) as child,
    ):

        def kill() -> None:
            timed_out.set()
            with suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)

        resource.prlimit(child.pid, resource.RLIMIT_CORE, (0, 0))
        if memory_bytes:
            resource.prlimit(child.pid, resource.RLIMIT_DATA, (memory_bytes, memory_bytes))
        timer = threading.Timer(seconds, kill)
        timer.start()
        try:
            _, wait_status, usage = os.wait4(child.pid, 0)
        except KeyboardInterrupt:
            kill()
            raise
        finally:
            timer.cancel()
        child.returncode = os.waitstatus_to_exitcode(wait_status)
        log.seek(0)
        return Outcome(
            command=spell(command),
            status=child.returncode,
            timed_out=timed_out.is_set(),
            output=log.read().decode(errors="replace"),
            cpu_seconds=usage.ru_utime + usage.ru_stime,
            peak_bytes=usage.ru_maxrss * 1024,
        )
