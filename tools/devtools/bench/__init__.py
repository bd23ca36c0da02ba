"""The benchmarks: the speed of gradients, and the cost of compiling them."""

import argparse
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

from .. import packages
from ..build import Build
from ..project import CLANG, DevError
from . import ablation, chart, compile_time, run_time, scaling, suites
from .contestant import LIBMVEC, PLAIN, Contestant, find_workloads
from .measurement import Harness
from .objects import ObjectCache
from .report import Report, progress


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"not a regular expression: {error}") from error


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--compile-time", action="store_true", help="time the compiler instead")
    mode("--suite", choices=suites.names(), help="measure one part of Kinase instead")
    mode("--scale", type=positive, metavar="N", help="show the growth at N times the work")
    mode(
        "--ablate",
        type=pattern,
        nargs="?",
        const=re.compile(""),
        metavar="SWITCHES",
        help="show what each optimisation gains, or each whose name matches this",
    )
    add = parser.add_argument
    add("--filter", type=pattern, default="", help="only names that match this")
    add("--plugin", type=Path, help="use this Kinase.so, and build none")
    add("--libmvec", action="store_true", help="let all contestants call glibc's vector math")
    add("--linker", action="store_true", help="also compare with the plugin in the linker alone")
    add("--peer-plugin", type=Path, help="another plugin to compare with")
    add("--peer-cc", help="the clang that loads the peer's plugin")
    add("--repetitions", type=positive, help="default: 15; for --compile-time, 1")
    add("--json", type=Path, help="the report's path (default: in build/bench)")
    add("--chart", type=Path, metavar="FILE", help="draw the times as an SVG chart")
    add("--markdown", action="store_true", help="print one table, in the form for the manual")


def mode_of(options: argparse.Namespace) -> str:
    if options.suite:
        return str(options.suite)
    if options.compile_time:
        return "compile-time"
    return "ablate" if options.ablate else "scale" if options.scale else "run-time"


def check_options(options: argparse.Namespace) -> None:
    mode = mode_of(options)
    if bool(options.peer_plugin) != bool(options.peer_cc):
        raise DevError("--peer-plugin and --peer-cc go together")
    if options.peer_plugin and mode not in ("run-time", "scale"):
        raise DevError(f"--{mode} takes no peer")
    if options.linker and mode not in ("run-time", "scale"):
        raise DevError(f"--{mode} takes no --linker")
    if options.libmvec and mode not in ("run-time", "scale", "ablate"):
        raise DevError(f"--{mode} takes no --libmvec")
    if options.markdown and mode != "run-time":
        raise DevError(f"--{mode} takes no --markdown")
    if options.chart and mode not in ("run-time", "budget"):
        raise DevError(f"--{mode} takes no --chart")
    for plugin in (options.plugin, options.peer_plugin):
        if plugin and not plugin.is_file():
            raise DevError(f"{plugin} does not exist")
    for output in (options.json, options.chart):
        if output and not output.parent.is_dir():
            raise DevError(f"{output.parent} is not a folder")
    if options.peer_cc and not shutil.which(options.peer_cc):
        raise DevError(f"{options.peer_cc} is not a program")


def compare(harness: Harness, plugin: Path, options: argparse.Namespace) -> Report:
    contestants = [PLAIN, Contestant("kinase", CLANG, plugin)]
    if options.linker:
        packages.require([packages.llvm_file("bin/ld.lld", "lld-22")])
        contestants.append(Contestant("linker", CLANG, plugin, in_linker=True))
    if options.peer_plugin:
        contestants.append(Contestant("peer", options.peer_cc, options.peer_plugin.resolve()))
    workloads = find_workloads(options.filter, variants=not (options.scale or options.markdown))
    compiled = harness.objects.workloads(workloads, contestants)
    results = harness.measure(compiled, options.scale or 1)
    rows = results.rows()
    if options.scale:
        scaled = results.rows(options.scale)
        return scaling.make_report(rows, scaled, options.scale, harness)
    if options.chart:
        options.chart.write_text(chart.draw(rows))
    report = run_time.make_report(rows, harness)
    if options.markdown:
        return replace(report, text=run_time.markdown(rows, harness))
    return report


def measure(plugin: Path, folder: Path, options: argparse.Namespace) -> Report:
    if options.compile_time:
        return compile_time.measure(plugin, folder, options.filter, options.repetitions or 1)
    name, flags = ("objects-libmvec", (LIBMVEC,)) if options.libmvec else ("objects", ())
    objects = ObjectCache(folder.with_name(name), options.jobs, flags)
    objects.folder.mkdir(exist_ok=True)
    harness = Harness(objects, folder, options.repetitions or 15)
    if options.ablate:
        workloads = find_workloads(options.filter, variants=False)
        return ablation.measure(harness, plugin, workloads, options.ablate)
    return compare(harness, plugin, options)


def main(options: argparse.Namespace) -> bool:
    """Time Kinase's gradients against reference gradients and, optionally, another plugin's."""
    check_options(options)
    packages.require(
        packages.BUILD + (packages.USER_LIBRARIES if options.compile_time else packages.BENCH)
    )
    build = Build.from_options(options)
    if not options.plugin:
        build.make()
    folder = build.folder / "bench" / mode_of(options)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)

    plugin = (options.plugin or build.plugin).resolve()
    if options.suite:
        report = suites.measure(options.suite, build, plugin, folder, options)
    else:
        report = measure(plugin, folder, options)

    path = options.json or folder.with_suffix(".json")
    path.write_text(json.dumps(report.data, indent=2) + "\n")
    print(f"\n{report.text}\n", flush=True)
    progress(f"The same as JSON: {path}")
    return report.succeeded
