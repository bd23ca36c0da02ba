"""Compare Kinase's derivatives of random programs with the same programs run on dual numbers."""

import argparse
import collections
import concurrent.futures
import math
import os
import shlex
import shutil
import sys
import tempfile
import textwrap
from pathlib import Path

import switches

from . import toolchain
from .ablation import SEEDS_PER_BLOCK, Ablation
from .generator import FORM_NAMES, Recipe, generate
from .reducer import reduce
from .runner import ALLOWED, PASS, VACUOUS, Runner, Verdict
from .syntax import Program

BATCH_SIZE = 20
SHOWN_LINES = 10

Stages = tuple[toolchain.Stage, ...]


def _seeds(text: str) -> range:
    first, colon, end = text.partition(":")
    seeds = range(int(first), int(end) if colon else int(first) + 1)
    if not seeds or seeds.start < 0:
        raise argparse.ArgumentTypeError("expected N or FIRST:END, with 0 <= FIRST < END")
    return seeds


def _forms(text: str) -> frozenset[str]:
    names = frozenset(text.split(","))
    if not names.issubset(FORM_NAMES):
        raise argparse.ArgumentTypeError(f"the forms are {', '.join(FORM_NAMES)}")
    return names


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="kinase-fuzz", description=__doc__)
    add = parser.add_argument
    add("--plugin", type=lambda path: Path(path).resolve(), help="the pass plugin")
    add("--seeds", type=_seeds, default="0:100", metavar="FIRST:END", help="END is excluded")
    add("--levels", default="O0,O2,O3", help="default: %(default)s")
    add("--one-level", action="store_true", help="the seeds take turns at the levels")
    add("--differential", action="store_true", help="also build with everything taken as active")
    add("--checkpoints", action="store_true", help="checkpoint every loop that can be")
    add("--sparse", action="store_true", help="take the derivatives from sparse matrices")
    add("--flags", default="", help="more compiler flags, as in --flags='-g -march=native'")
    add("--switches", default="random", help="to turn off: random (default), none or NAME,NAME")
    kind = parser.add_mutually_exclusive_group().add_argument
    kind("--loops", action="store_true", help="broadcast loops, also through the loop passes alone")
    kind("--unseen", action="store_true", help="small programs with atomics, bits, other files...")
    kind("--special", action="store_true", help="small programs with shortcuts at equalities")
    add("--without", type=_forms, default=frozenset(), metavar="FORMS", help="forms to leave out")
    add("--reference-only", action="store_true", help="test the fuzzer itself, with no plugin")
    add("--print", type=int, metavar="SEED", help="show a program")
    add("--reduce", type=int, metavar="SEED", help="shrink a failing program")
    add("--keep", type=Path, metavar="DIR", help="where failures go; default: a temporary folder")
    add("--cxx", default="clang++-22", help="default: %(default)s")
    add("--seconds", type=int, default=300, help="the limit for each command")
    add("-j", "--jobs", type=int, default=os.cpu_count() or 1)
    options = parser.parse_args()
    if options.print is None:
        if not options.reference_only and not (options.plugin and options.plugin.is_file()):
            parser.error("--plugin must name the plugin's file, unless --reference-only is given")
        if not shutil.which(options.cxx):
            parser.error(f"{options.cxx}: not found")
        if options.jobs < 1:
            parser.error("--jobs must be at least 1")
    return options


def _ablation(tools: toolchain.Toolchain, options: argparse.Namespace) -> Ablation:
    if options.reference_only or options.switches == "none":
        return Ablation()
    known = switches.discover(tools.beside_compiler("opt"), options.plugin)
    if options.switches == "random":
        return Ablation(sometimes=tuple(known))
    names = tuple(options.switches.split(","))
    if not set(names).issubset(known):
        raise RuntimeError(f"--switches takes random, none or some of {','.join(known)}")
    return Ablation(always=names)


def _stages(options: argparse.Namespace, ablation: Ablation, seed: int) -> Stages:
    if options.reference_only:
        return tuple(toolchain.reference_stages())
    flags, off = tuple(shlex.split(options.flags)), ablation.switches_off(seed)
    if options.sparse:
        flags += ("-DFUZZ_SPARSE", f"-I{Path(__file__).resolve().parents[2] / 'include'}")
    if options.checkpoints:
        flags += ("-DFUZZ_CHECKPOINTS", *switches.CHECKPOINT_ALL_FLAGS)
    levels = options.levels.split(",")
    if options.one_level:
        # Each level gets a block of seeds with all switches on, and one with some off.
        levels = [levels[seed // (2 * SEEDS_PER_BLOCK) % len(levels)]]
    stages = [toolchain.derivative_stage(level, options.plugin, flags, off) for level in levels]
    if options.differential:
        stages += [toolchain.differential_stage(stage) for stage in stages]
    return tuple(toolchain.loop_stages(flags) + stages if options.loops else stages)


def _batches(plan: list[tuple[Program, Stages]], jobs: int) -> list[tuple[list[Program], Stages]]:
    """A batch's programs share their stages, and all or none of them parse standard headers.

    All or none may be refused, too: after a refusal, the rest of a batch is compiled again.
    """
    size = min(BATCH_SIZE, math.ceil(len(plan) / jobs))
    groups = collections.defaultdict(list)
    for program, stages in plan:
        groups[stages, bool(program.headers), program.refusable].append(program)
    return [
        (group[at : at + size], stages)
        for (stages, _, _), group in groups.items()
        for at in range(0, len(group), size)
    ]


def _report(
    runner: Runner, failure: Verdict, options: argparse.Namespace, suffix: str = ""
) -> None:
    if options.keep is None:
        options.keep = Path(tempfile.mkdtemp(prefix="kinase-fuzz-"))
    options.keep.mkdir(parents=True, exist_ok=True)
    seeds = [str(program.seed) for program in failure.programs]
    kind = next((kind for kind in ("loops", "unseen", "special") if getattr(options, kind)), "seed")
    name = f"{kind}-{seeds[0]}{suffix}.cpp"
    command = runner.keep(failure, options.keep.resolve() / name)
    who = f"seed {seeds[0]}" if len(seeds) == 1 else f"seeds {','.join(seeds)} together"
    if len(seeds) == 1 and (features := failure.programs[0].features):
        who += f" ({', '.join(features)})"
    details = [line.strip()[:300] for line in failure.output.splitlines()[:SHOWN_LINES]]
    print(f"{who}: {failure.outcome} at {failure.stage.name}")
    print(textwrap.indent("\n".join([*details, command]), "    "), flush=True)


def _summary(outcomes: dict[int, str]) -> str:
    counts = collections.Counter(outcomes.values())
    others = ", ".join(f"{count} {name}" for name, count in sorted(counts.items()) if name != PASS)
    return f"{counts[PASS]} of {counts.total()} seeds pass" + (f" ({others})" if others else "")


def _fuzz(runner: Runner, recipe: Recipe, ablation: Ablation, options: argparse.Namespace) -> int:
    plan = [(generate(seed, recipe), _stages(options, ablation, seed)) for seed in options.seeds]
    usual: dict[int, str] = {}
    all_active: dict[int, str] = {}
    failed = False
    with concurrent.futures.ThreadPoolExecutor(options.jobs) as pool:
        for verdicts in pool.map(lambda batch: runner.judge(*batch), _batches(plan, options.jobs)):
            for verdict in verdicts:
                outcomes = all_active if verdict.stage.differential else usual
                for program in verdict.programs:
                    if verdict.failed or outcomes.get(program.seed) != ALLOWED:
                        outcomes[program.seed] = verdict.outcome
                if verdict.failed:
                    failed = True
                    _report(runner, verdict, options)
    print(_summary(usual))
    if options.differential:
        print(f"with everything active: {_summary(all_active)}")
    return int(failed or all(outcome == VACUOUS for outcome in usual.values()))


def _reduce(runner: Runner, recipe: Recipe, ablation: Ablation, options: argparse.Namespace) -> int:
    program = generate(options.reduce, recipe)
    verdict = runner.judge([program], _stages(options, ablation, program.seed))[-1]
    if not verdict.failed:
        print(f"seed {program.seed} does not fail")
        return 0
    verdict = reduce(runner, verdict)
    print(program.text())
    _report(runner, verdict, options, "-reduced")
    return 1


def main() -> int:
    options = _parse_arguments()
    recipe = Recipe(options.loops, options.unseen, options.special, options.without)
    if options.print is not None:
        print(generate(options.print, recipe).text(), end="")
        return 0
    tools = toolchain.Toolchain(options.cxx, options.plugin, options.seconds)
    with tempfile.TemporaryDirectory(prefix="kinase-fuzz-") as scratch:
        try:
            ablation = _ablation(tools, options)
            inputs = 100 if options.special else 16 if options.loops else 12
            runner = Runner(tools, inputs, scratch=Path(scratch))
        except RuntimeError as error:
            sys.exit(f"kinase-fuzz: {error}")
        return (_fuzz if options.reduce is None else _reduce)(runner, recipe, ablation, options)
