#!/usr/bin/env python3
"""Runs Shoal, ACO and spirv-opt side by side on one core, and prints their ratios of time and code.

It builds Shoal and the programs that measure the peers, and makes the corpus, all below target/.
docs/performance.md explains the figures.

Another program for a peer takes modules as arguments and prints a CSV row for each, with its CPU time
in `cpu_us`, and perhaps the user time alone in `user_us`. Naming one leaves out the other peer.

  --aco        name, cpu_us, instructions, vgprs, scratch_bytes, waves_per_simd, latency, inverse_throughput
  --spirv-opt  name, cpu_us, instructions; with --count first, the instructions of the files as they are
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

from comparison import corpus, measure, tables, yardsticks
from comparison.commands import ROOT, find, output_of
from comparison.install import install

WORK = ROOT / "target" / "compare"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "corpus", type=Path, nargs="?", help="each folder below it is a set of .spv files [default: fetch and make it]"
    )
    parser.add_argument("--install", action="store_true", help="first install what is needed (Debian 12, as root)")
    parser.add_argument("--only", choices=["compile", "opt"], help="compare one of Shoal's commands")
    parser.add_argument("--target", default="gfx900", choices=yardsticks.FAMILIES, help="the chip, for Shoal and RADV")
    parser.add_argument("--cycles", action="store_true", help="also estimate cycles with llvm-mca, which is slow")
    parser.add_argument("--repeats", type=int, default=5, help="the turns that each takes")
    parser.add_argument("--aco", type=find, help="another program that measures ACO")
    parser.add_argument("--spirv-opt", type=find, help="another program that measures spirv-opt -O")
    parser.add_argument("--shoal", type=find, help="the program [default: build it]")
    parser.add_argument(
        "--scratch", type=Path, help="where optimised modules are written [default: the temporary folder]"
    )
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats takes a number from 1 up")
    return options


def build_shoal() -> Path:
    messages = output_of("cargo", "build", "--release", "--locked", "--message-format=json", cwd=ROOT)
    return next(Path(path) for line in messages.splitlines() if (path := json.loads(line).get("executable")))


def main() -> None:
    options = parse_arguments()
    WORK.mkdir(parents=True, exist_ok=True)
    if options.install:
        install(WORK / "spirv-tools")
    os.environ["PATH"] = f"{WORK / 'spirv-tools/bin'}{os.pathsep}{os.environ['PATH']}"
    setup = measure.Setup(options.shoal or build_shoal(), options.target, options.repeats, options.scratch)
    if not options.corpus:
        options.corpus = WORK / "corpus"
        corpus.make(options.corpus)
    folders = sorted(path.resolve() for path in options.corpus.iterdir() if measure.modules_of(path))
    if not folders:
        sys.exit(f"compare.py: no folder below {options.corpus} has a .spv file")
    named = {"compile": options.aco, "opt": options.spirv_opt}
    commands = [options.only] if options.only else [name for name in named if named[name]] or list(named)

    if "compile" in commands:
        yardsticks.choose_radv(options.target)
        program = options.aco or yardsticks.build_aco_stats(WORK)
        sets = {folder.name: measure.against_aco(setup, program, folder) for folder in folders}
        for comparison in sets.values() if options.cycles else []:
            measure.add_cycles(setup, program, comparison)
        print(f"`shoal compile --target {options.target}` against all of RADV's compiler, NIR and ACO:\n")
        print(tables.against_aco(tables.with_sums(sets), options.target), flush=True)
    if "opt" in commands:
        program = options.spirv_opt or yardsticks.build_spirv_opt_stats(WORK)
        sets = {folder.name: measure.against_spirv_opt(setup, program, folder) for folder in folders}
        print(f"`shoal opt` against `spirv-opt -O` ({subprocess.getoutput('spirv-opt --version')}):\n")
        print(tables.against_spirv_opt(tables.with_sums(sets)))


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(f"compare.py: {error}")
