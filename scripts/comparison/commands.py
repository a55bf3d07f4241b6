"""Runs other programs, and times them."""

import csv
import io
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

Word = str | Path
Row = dict[str, str]
Rows = dict[str, Row]


@dataclass
class Usage:
    """What one process took, in seconds."""

    wall: float
    user: float
    system: float
    succeeded: bool


def find(program: str) -> Path:
    found = shutil.which(program) or sys.exit(f"compare.py: {program} is missing; --install gets what is needed")
    return Path(found).absolute()


def output_of(program: Word, *arguments: Word, cwd: Path | None = None, allowed: tuple[int, ...] = (0,)) -> str:
    """Ends the script unless the exit code is one of `allowed`."""
    done = subprocess.run([find(str(program)), *arguments], cwd=cwd, check=False, capture_output=True, text=True)
    if done.returncode not in allowed:
        sys.exit(f"compare.py: {program} failed:\n{done.stderr[-2000:]}")
    return done.stdout


def rows_of(program: Word, *arguments: Word, allowed: tuple[int, ...] = (0,)) -> Rows:
    """The CSV that a command prints, by its column `name`."""
    return {row["name"]: row for row in csv.DictReader(io.StringIO(output_of(program, *arguments, allowed=allowed)))}


def usage_of(program: Path, *arguments: Word) -> Usage:
    """Starts the process as cheaply as Python can, since that counts towards its wall time."""
    with open(os.devnull, "w") as nowhere:
        silence = [(os.POSIX_SPAWN_DUP2, nowhere.fileno(), stream) for stream in (1, 2)]
        words, environment = [os.fsencode(word) for word in (program, *arguments)], dict(os.environb)
        start = time.perf_counter()
        _, status, usage = os.wait4(os.posix_spawn(words[0], words, environment, file_actions=silence), 0)
        return Usage(time.perf_counter() - start, usage.ru_utime, usage.ru_stime, status == 0)
