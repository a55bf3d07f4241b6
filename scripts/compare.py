#!/usr/bin/env python3
"""Runs Shoal, ACO and spirv-opt side by side on one core, and prints their ratios of time and code.

Each folder directly below CORPUS is a set of .spv files. The peers are measured by two programs that
take modules as arguments and print a CSV row for each, with its CPU time in `cpu_us`:

  --aco        name, cpu_us, instructions, vgprs, scratch_bytes, waves_per_simd
  --spirv-opt  name, cpu_us, instructions; with --count first, the instructions of the files as they are

Shoal's time is that of its whole process, reading the files included; the peers' leaves that out.
"""

import argparse
import csv
import io
import resource
import statistics
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Rows = dict[str, dict[str, str]]


@dataclass
class Comparison:
    """One peer's and Shoal's seconds, and their rows for each module that both compiled."""

    peer_seconds: float
    own_seconds: float
    pairs: list[tuple[dict[str, str], dict[str, str]]]

    def __add__(self, other: "Comparison") -> "Comparison":
        return Comparison(
            self.peer_seconds + other.peer_seconds, self.own_seconds + other.own_seconds, self.pairs + other.pairs
        )

    def ratio(self, column: str) -> float:
        return statistics.geometric_mean(
            max(int(own[column]), 1) / max(int(peer[column]), 1) for own, peer in self.pairs
        )

    def speed(self) -> str:
        return f"{len(self.pairs)} | {self.peer_seconds:.3f} | {self.own_seconds:.4f} | {self.peer_seconds / self.own_seconds:.1f}"


def rows_of(command: list[str]) -> Rows:
    printed = subprocess.run(command, check=False, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True).stdout
    return {row["name"]: row for row in csv.DictReader(io.StringIO(printed))}


def cpu_seconds(command: list[str]) -> float:
    """The user and system time of a command."""

    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = used()
    subprocess.run(command, check=False, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return used() - before


def peer_seconds(rows: Rows) -> float:
    return sum(float(row["cpu_us"]) for row in rows.values()) / 1e6


def against_aco(options: argparse.Namespace, folder: Path, modules: list[str]) -> Comparison:
    peer = rows_of([options.aco, *modules])
    command = [options.shoal, "compile", "--target", options.target, "-q", "-j1", *peer]
    seconds = cpu_seconds(command)
    own = rows_of([*command, "--stats", "-"])
    pairs = [(own[name], row) for name, row in peer.items() if own.get(name, {}).get("status") == "ok"]
    return Comparison(peer_seconds(peer), seconds, pairs)


def against_spirv_opt(options: argparse.Namespace, folder: Path, modules: list[str]) -> Comparison:
    peer = rows_of([options.spirv_opt, *modules])
    with tempfile.TemporaryDirectory(dir=options.scratch) as output:
        seconds = cpu_seconds([options.shoal, "opt", "-q", "-j1", str(folder), "-o", output])
        written = {name: str(Path(output, Path(name).relative_to(folder))) for name in peer}
        own = rows_of([options.spirv_opt, "--count", *written.values()])
    return Comparison(peer_seconds(peer), seconds, [(own[written[name]], row) for name, row in peer.items()])


def each_set(
    options: argparse.Namespace, compare: Callable[[argparse.Namespace, Path, list[str]], Comparison]
) -> dict[str, Comparison]:
    """The peer and Shoal take turns, so that both meet a shared host's slow and fast spells. Times are means."""
    results: dict[str, Comparison] = {}
    for folder in sorted(path for path in options.corpus.iterdir() if path.is_dir()):
        modules = sorted(map(str, folder.rglob("*.spv")))
        turns = [compare(options, folder, modules) for _ in range(options.repeats)]
        peer, own = (
            statistics.mean(turn.peer_seconds for turn in turns),
            statistics.mean(turn.own_seconds for turn in turns),
        )
        results[folder.name] = Comparison(peer, own, turns[0].pairs)
    results["all"] = sum(results.values(), Comparison(0, 0, []))
    return results


def spearman(pairs: list[tuple[int, int]]) -> float:
    def ranks(numbers: tuple[int, ...]) -> list[float]:
        ordered = sorted(numbers)
        middle = {number: ordered.index(number) + ordered.count(number) / 2 for number in set(numbers)}
        return [middle[number] for number in numbers]

    return statistics.correlation(*map(ranks, zip(*pairs)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--aco", help="the program that measures ACO")
    parser.add_argument("--spirv-opt", help="the program that measures spirv-opt -O")
    parser.add_argument(
        "--target", default="gfx900", help="the chip, which the program that measures ACO must be set to as well"
    )
    parser.add_argument("--shoal", default="target/release/shoal")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--scratch", help="where optimised modules are written [default: the temporary folder]")
    options = parser.parse_args()
    if options.aco:
        # RADV counts an RDNA wave of 64 lanes as two.
        waves = 1 if options.target == "gfx900" else 2
        results = each_set(options, against_aco)
        print(
            "| set | shaders | ACO s | Shoal s | times as fast | instructions | waves | new scratch | VGPR rank |\n"
            + "|---" * 9
            + "|"
        )
        for name, result in results.items():
            scratch = sum(own["scratch_bytes"] != "0" and peer["scratch_bytes"] == "0" for own, peer in result.pairs)
            rank = spearman([(int(own["vgprs"]), int(peer["vgprs"])) for own, peer in result.pairs])
            print(
                f"| {name} | {result.speed()} | {result.ratio('instructions'):.3f} | {waves * result.ratio('waves_per_simd'):.3f} | {scratch} | {rank:.2f} |"
            )
    if options.spirv_opt:
        results = each_set(options, against_spirv_opt)
        print("\n| set | modules | spirv-opt s | Shoal s | times as fast | instructions |\n" + "|---" * 6 + "|")
        for name, result in results.items():
            print(f"| {name} | {result.speed()} | {result.ratio('instructions'):.3f} |")


if __name__ == "__main__":
    main()
