"""The lit suite. CMake writes the site configuration that loads this file.

Parameters: `-Dlevels=O0,O3`, `-Dflags=...` and `-Ddifferential=True` choose how the programs in
programs/ are compiled.
"""

import os
import shlex

import lit.formats

from devtools.process import spell
from devtools.project import INCLUDE, PROGRAMS, ROOT
from program_format import ProgramFormat
from sanitizer import sanitizer_environment

config.name = "Kinase"
config.test_format = lit.formats.ShTest()
config.suffixes = [".c", ".cpp", ".ll", ".test"]
config.excludes = ["Inputs", "support"]

# FileCheck, not, split-file and the other LLVM tools go by their plain names.
config.environment["PATH"] = os.pathsep.join([config.llvm_tools, config.environment["PATH"]])

settings = [f"{key}={value}" for key, value in sanitizer_environment(config.asan_runtime).items()]
host = ["env", *settings] if settings else []
if settings:
    config.available_features.add("sanitized-plugin")

includes = [f"-I{INCLUDE}", f"-I{PROGRAMS}"]
clang = [*host, config.clang, f"-fpass-plugin={config.plugin}", *includes]
config.available_features.add(f"llvm-{config.llvm_major}")
if config.llvm_major < 22:
    clang.append(f"-fplugin={config.plugin}")  # In time for its -mllvm options.
    clang.append(f"-isystem{config.test_exec_root}/include")  # For omp.h.
opt = [*host, os.path.join(config.llvm_tools, "opt"), f"-load-pass-plugin={config.plugin}"]
fuzz = [*host, ROOT / "tools" / "kinase-fuzz", "--plugin", config.plugin]
fuzz += ["--cxx", f"{config.clang}++"]
simt = [
    *host,
    ROOT / "tools" / "kinase-simt",
    "--build-dir",
    os.path.dirname(config.test_exec_root),
]

config.substitutions += [
    (r"%clangxx\b", spell([*clang, "--driver-mode=g++"])),
    (r"%clang\b", spell(clang)),
    (r"%opt\b", spell(opt)),
    (r"%fuzz\b", spell(fuzz)),
    (r"%simt\b", spell(simt)),
    (r"%plugin\b", spell([config.plugin])),
    (r"%root\b", spell([ROOT])),
]

config.program_format = ProgramFormat(
    clang,
    levels=lit_config.params.get("levels", "").replace(",", " ").split(),
    flags=shlex.split(lit_config.params.get("flags", "")),
    sanitized=bool(settings),
    differential=bool(lit_config.params.get("differential")),
    has_libcxx=config.llvm_major >= 22,  # Debian can't install two versions of it.
)
