"""Shrink a failing program while it goes on failing in the same way."""

import re
from collections.abc import Callable

from .runner import Runner, Verdict
from .syntax import Block, Program


def reduce(runner: Runner, failure: Verdict) -> Verdict:
    """Shrink the program of `failure` in place, and return its last verdict."""
    (program,) = failure.programs
    latest = failure

    def still_fails() -> bool:
        nonlocal latest
        if not _has_entry(program):
            return False
        (verdict,) = runner.judge([program], [failure.stage])
        if _symptom(verdict) != _symptom(failure):
            return False
        latest = verdict
        return True

    while _shrink(program.declarations, still_fails):
        pass
    return latest


def _has_entry(program: Program) -> bool:
    return "FUZZ_PARAMETERS" in program.text()


def _symptom(verdict: Verdict) -> tuple[str, str]:
    """The outcome and the first error's words, without the names and numbers in them."""
    error = re.search(r"error: (.*)", verdict.output, re.IGNORECASE)
    return verdict.outcome, re.sub(r"'.*'|\S*\d\S*", "", error[1]) if error else ""


def _shrink(block: Block, still_fails: Callable[[], bool]) -> bool:
    """Delete each statement, or put one of its blocks in its place, or shrink its blocks."""
    changed = False
    for position in reversed(range(len(block))):
        statement = block[position]
        replacements: list[Block] = [[], *(inner for inner in statement.blocks() if inner)]
        for replacement in replacements:
            block[position : position + 1] = replacement
            if still_fails():
                changed = True
                break
            block[position : position + len(replacement)] = [statement]
        else:
            for inner in statement.blocks():
                changed |= _shrink(inner, still_fails)
    return changed
