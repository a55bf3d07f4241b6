#!/usr/bin/env python3
"""Times `shoal compile --store` on archives of distinct modules, first with an empty store and then again.

The modules are those of a folder, each copy with one floating-point constant changed. Needs Unix, and
about 6 kB of disk for each module.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from rebuild import FILE_HEADER, module_entry, read_words, varints

OP_TYPE_FLOAT, OP_CONSTANT = 22, 43
GENERATOR_WORD = 2


def varied_word(words: list[int]) -> int:
    """The place of the last 32-bit float constant that is not zero, or else of the generator's number."""
    place, at, float_type = GENERATOR_WORD, 5, None
    while at < len(words):
        opcode = words[at] & 0xFFFF
        if opcode == OP_TYPE_FLOAT and words[at + 2] == 32:
            float_type = words[at + 1]
        elif opcode == OP_CONSTANT and words[at + 1] == float_type and words[at + 3] != 0:
            place = at + 3
        at += max(words[at] >> 16, 1)
    return place


def entries(folder: Path, count: int) -> Iterator[bytes]:
    templates = []
    for words in {tuple(read_words(path)): None for path in sorted(folder.rglob("*.spv"))}:
        place = varied_word(list(words))
        templates.append((varints(words[:place]), words[place], varints(words[place + 1 :]), 4 * len(words)))
    if not templates:
        sys.exit(f"{folder} has no .spv file")
    for number in range(count):
        before, word, after, size = templates[number % len(templates)]
        yield module_entry(f"{number + 1:016x}", before + varints([word ^ number]) + after, size)


def measure(command: list[str]) -> tuple[float, float, str]:
    """Seconds, peak MiB and the summary's first line."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        summary = process.stdout.read().partition("\n")[0]
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit("shoal did not finish")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, peak_bytes / 2**20, summary


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="SPIR-V modules to vary")
    parser.add_argument("counts", type=int, nargs="+", metavar="count", help="modules in an archive")
    parser.add_argument("--shoal", default="shoal", help="the program to time")
    parser.add_argument("--jobs", help="threads (default: all cores)")
    parser.add_argument("--scratch", type=Path, default=".", help="where the temporary files go")
    arguments = parser.parse_args()
    for count in arguments.counts:
        with tempfile.TemporaryDirectory(dir=arguments.scratch) as scratch:
            with open(f"{scratch}/cache.foz", "wb") as archive:
                archive.write(FILE_HEADER)
                archive.writelines(entries(arguments.folder, count))
            os.sync()
            command = [arguments.shoal, "compile", archive.name, "--store", f"{scratch}/store.db"]
            command += ["--stats", f"{scratch}/stats.csv", *(["-j", arguments.jobs] if arguments.jobs else [])]
            for run in ("first", "again"):
                seconds, peak, summary = measure(command)
                print(f"{count:>9} {run} {seconds:8.2f} s {peak:6.0f} MiB  {summary}", flush=True)


if __name__ == "__main__":
    main()
