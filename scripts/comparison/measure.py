"""Runs Shoal and a peer in turns, so that both meet a shared host's slow and fast spells."""

import json
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from . import cycles
from .commands import Row, Rows, Usage, find, output_of, rows_of, usage_of

# Shoal's exit code is 1 where some shader is unsupported.
SHOAL_CODES = (0, 1)


@dataclass
class Setup:
    shoal: Path
    target: str
    repeats: int
    scratch: Path | None


@dataclass
class Pair:
    """Shoal's row and the peer's for one module, and what each takes for it alone, in seconds."""

    own: Row
    peer: Row
    own_seconds: float
    peer_seconds: float
    # Of a whole process each, where both programs succeeded.
    process_seconds: tuple[float, float] | None = None


@dataclass
class Comparison:
    """The modules that both compiled, and the mean seconds of a turn."""

    pairs: list[Pair] = field(default_factory=list)
    peer_user: float = 0
    peer_total: float = 0
    own_user: float = 0
    own_total: float = 0

    def __add__(self, other: "Comparison") -> "Comparison":
        return Comparison(*(mine + others for mine, others in zip(vars(self).values(), vars(other).values())))


def modules_of(folder: Path) -> list[str]:
    return sorted(map(str, folder.rglob("*.spv")))


def take_turns(
    setup: Setup, target: str, own: Rows, run_peer: Callable[[], Rows], run_own: Callable[[], Usage]
) -> Comparison:
    """`own` has Shoal's row for each module that counts."""
    peers, usages = zip(*((run_peer(), run_own()) for _ in range(setup.repeats)))
    names = [name for name in own if all(name in peer for peer in peers)]
    bench = ["bench", "--target", target, "-j1", "--each", "--json", "--repeats", str(setup.repeats), *names]
    each = json.loads(output_of(setup.shoal, *bench, allowed=SHOAL_CODES))["each"]
    own_seconds = {shader["name"]: shader["seconds"] for shader in each}

    def seconds(row: Row, column: str) -> float:
        return float(row.get(column, row["cpu_us"])) / 1e6

    def peer_total(column: str) -> float:
        return statistics.mean(sum(seconds(peer[name], column) for name in names) for peer in peers)

    def pair(name: str) -> Pair:
        peer_seconds = statistics.median(seconds(peer[name], "cpu_us") for peer in peers)
        return Pair(own[name], peers[0][name], own_seconds[name], peer_seconds)

    return Comparison(
        [pair(name) for name in names],
        peer_total("user_us"),
        peer_total("cpu_us"),
        statistics.mean(usage.user for usage in usages),
        statistics.mean(usage.user + usage.system for usage in usages),
    )


def against_aco(setup: Setup, aco_stats: Path, folder: Path) -> Comparison:
    flags = ["compile", "--target", setup.target, "-q", "-j1"]
    rows = rows_of(setup.shoal, *flags, "--stats", "-", folder, allowed=SHOAL_CODES)
    compiled = [name for name, row in rows.items() if row["status"] == "ok" and Path(name).is_file()]
    own = {name: rows[name] for name in rows_of(aco_stats, *compiled)}
    return take_turns(
        setup, setup.target, own, lambda: rows_of(aco_stats, *own), lambda: usage_of(setup.shoal, *flags, *own)
    )


def add_cycles(setup: Setup, aco_stats: Path, comparison: Comparison) -> None:
    """Gives both rows of each pair the column `mca_cycles`, where llvm-mca has an estimate."""
    for pair in comparison.pairs:
        own = cycles.assembly_of_shoal(setup.shoal, pair.own["name"], setup.target)
        for row, assembly in ((pair.own, own), (pair.peer, cycles.assembly_of_aco(aco_stats, pair.own["name"]))):
            row["mca_cycles"] = str(cycles.estimate(assembly, setup.target, row.get("simd_width", "64")) or "")


def against_spirv_opt(setup: Setup, spirv_opt_stats: Path, folder: Path) -> Comparison:
    modules = modules_of(folder)

    def optimise() -> Usage:
        with tempfile.TemporaryDirectory(dir=setup.scratch) as output:
            return usage_of(setup.shoal, "opt", "-q", "-j1", folder, "-o", output)

    with tempfile.TemporaryDirectory(dir=setup.scratch) as output:
        output_of(setup.shoal, "opt", "-q", folder, "-o", output)
        counts = rows_of(
            spirv_opt_stats, "--count", *(Path(output, Path(name).relative_to(folder)) for name in modules)
        )
    own = dict(zip(modules, counts.values(), strict=True))
    comparison = take_turns(setup, "spirv", own, lambda: rows_of(spirv_opt_stats, *modules), optimise)
    for pair in comparison.pairs:
        pair.process_seconds = time_processes(setup, pair.peer["name"])
    return comparison


def time_processes(setup: Setup, module: str) -> tuple[float, float] | None:
    """The median wall time of `shoal opt` and of `spirv-opt -O`, called as a build system does."""
    turns, spirv_opt = [], find("spirv-opt")
    for _ in range(setup.repeats):
        with tempfile.TemporaryDirectory(dir=setup.scratch) as output:
            own = usage_of(setup.shoal, "opt", module, "-o", Path(output, "own.spv"))
            peer = usage_of(spirv_opt, "-O", module, "-o", Path(output, "peer.spv"))
        if not (own.succeeded and peer.succeeded):
            return None
        turns.append((own.wall, peer.wall))
    return statistics.median(own for own, _ in turns), statistics.median(peer for _, peer in turns)
