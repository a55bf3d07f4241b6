"""Comparisons as Markdown tables, with a row for each set."""

import statistics
from bisect import bisect_left, bisect_right
from collections.abc import Callable

from .measure import Comparison

Results = dict[str, Comparison]
Columns = dict[str, Callable[[Comparison], str]]

# Its few large kernels take most of the corpus's time, so the other sets get a row of their own.
DOMINANT_SET = "ggml"
ABSENT = "-"


def with_sums(sets: Results) -> Results:
    others = [name for name in sets if name != DOMINANT_SET]
    sums = {", ".join(others): others} if 1 < len(others) < len(sets) else {}
    sums["all"] = list(sets)
    return sets | {label: sum((sets[name] for name in names), Comparison()) for label, names in sums.items()}


def table(results: Results, columns: Columns) -> str:
    rows = [[name, *(cell(result) for cell in columns.values())] for name, result in results.items()]
    lines = [["set", *columns], ["---"] * (len(columns) + 1), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def numbers(result: Comparison, own: str, peer: str) -> list[tuple[int, int]]:
    cells = ((pair.own.get(own), pair.peer.get(peer)) for pair in result.pairs)
    return [(int(own), int(peer)) for own, peer in cells if own and peer]


def ratio(result: Comparison, column: str, factor: int = 1) -> str:
    """Shoal's to the peer's, as a geometric mean."""
    ratios = [max(own, 1) / max(peer, 1) for own, peer in numbers(result, column, column)]
    return f"{factor * statistics.geometric_mean(ratios):.3f}" if ratios else ABSENT


def rank(result: Comparison, own: str, peer: str) -> str:
    """Spearman's correlation."""

    def ranks(values: tuple[int, ...]) -> list[int]:
        ordered = sorted(values)
        return [bisect_left(ordered, value) + bisect_right(ordered, value) for value in values]

    sides = list(zip(*numbers(result, own, peer)))
    if not sides or any(len(set(side)) < 2 for side in sides):
        return ABSENT
    return f"{statistics.correlation(ranks(sides[0]), ranks(sides[1])):.2f}"


def times_as_fast(own: float, peer: float) -> str:
    return f"{peer / own:.1f}" if own else ABSENT


def speed_columns(peer: str) -> Columns:
    def typical(result: Comparison) -> str:
        return f"{statistics.median(pair.peer_seconds / pair.own_seconds for pair in result.pairs):.1f}"

    return {
        "modules": lambda result: f"{len(result.pairs):,}",
        f"{peer} s": lambda result: f"{result.peer_user:.3f}",
        "Shoal s": lambda result: f"{result.own_user:.4f}",
        "times as fast": lambda result: times_as_fast(result.own_user, result.peer_user),
        "with system time": lambda result: times_as_fast(result.own_total, result.peer_total),
        "typical module": typical,
    }


def against_aco(results: Results, target: str) -> str:
    def new_scratch(result: Comparison) -> str:
        return str(sum(own > 0 and peer == 0 for own, peer in numbers(result, "scratch_bytes", "scratch_bytes")))

    code: Columns = {
        "instructions": lambda result: ratio(result, "instructions"),
        "cycles by llvm-mca": lambda result: ratio(result, "mca_cycles"),
        # RADV counts an RDNA wave of 64 lanes as two.
        "waves": lambda result: ratio(result, "waves_per_simd", 1 if target == "gfx900" else 2),
        "new scratch": new_scratch,
        "VGPR rank": lambda result: rank(result, "vgprs", "vgprs"),
        "`cycles` rank": lambda result: rank(result, "cycles", "latency"),
        "`issue_cycles` rank": lambda result: rank(result, "issue_cycles", "inverse_throughput"),
    }
    return table(results, speed_columns("ACO")) + "\n" + table(results, code)


def against_spirv_opt(results: Results) -> str:
    def process(figure: Callable[[float, float], float], digits: int) -> Callable[[Comparison], str]:
        def median(result: Comparison) -> str:
            figures = [figure(*pair.process_seconds) for pair in result.pairs if pair.process_seconds]
            return f"{statistics.median(figures):.{digits}f}" if figures else ABSENT

        return median

    code: Columns = {"instructions": lambda result: ratio(result, "instructions")}
    processes = {
        "one process a file: spirv-opt ms": process(lambda _, peer: 1e3 * peer, 2),
        "Shoal ms": process(lambda own, _: 1e3 * own, 2),
        "times as fast": process(lambda own, peer: peer / own, 1),
    }
    return table(results, speed_columns("spirv-opt") | code) + "\n" + table(results, processes)
