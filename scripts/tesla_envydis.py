#!/usr/bin/env python3
"""Checks that envydis reads Shoal's Tesla code with no unknown bits, and prints what Shoal's listing says."""

import argparse
import itertools
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

# An address, one or two words, marks of a jump's target, and the text. Unknown bits add to the text.
DISASSEMBLED = re.compile(r"([0-9a-f]{8}):(?: [0-9a-f]{8}){1,2} +(?:[BC]+ )?(.*)")
LABEL = re.compile(r"#?\bL\d+\b")


def disassemble(envydis: Path, code: Path) -> list[tuple[int, str]]:
    """Each instruction's address and text."""
    mode = "fp" if "stage fragment" in code.with_suffix(".interface").read_text() else "cp"
    command = [str(envydis), "-m", "g80", "-V", "gt215", "-O", mode, "-i", "-n"]
    printed = subprocess.run(command, input=code.read_bytes(), capture_output=True, check=True).stdout.decode()
    matches = [DISASSEMBLED.fullmatch(line) for line in printed.splitlines() if line.strip()]
    return [(int(match[1], 16), " ".join(match[2].split())) if match else (-1, "?") for match in matches]


def listed(assembly: Path, addresses: list[int]) -> Iterator[str]:
    """The instructions of a listing, with addresses in place of labels."""
    instructions: list[str] = []
    labels: dict[str, str] = {}
    for line in assembly.read_text(encoding="utf-8").splitlines():
        if line.startswith(" "):
            instructions.append(line.strip())
        elif not line.startswith("//") and len(instructions) < len(addresses):
            labels[line.removesuffix(":")] = hex(addresses[len(instructions)])
    return (LABEL.sub(lambda label: labels.get(label[0].lstrip("#"), "?"), text) for text in instructions)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("envydis", type=Path, help="the program")
    parser.add_argument("inputs", nargs="+", help="what `shoal compile` takes")
    parser.add_argument("--shoal", default="shoal", help="the compiler (default: %(default)s)")
    parser.add_argument("--flags", default="", help="more flags for it, such as --flags='--max-regs 32'")
    arguments = parser.parse_args()
    shaders = instructions = differences = 0
    with tempfile.TemporaryDirectory() as folder:
        command = [arguments.shoal, "compile", "-q", "--target", "tesla", *shlex.split(arguments.flags)]
        for emit in ([], ["--emit", "asm"]):
            # It exits with 1 where a shader is unsupported.
            subprocess.run([*command, *emit, "-o", folder, *arguments.inputs], capture_output=True, check=False)
        for code in sorted(Path(folder).rglob("*.bin")):
            theirs = disassemble(arguments.envydis, code)
            ours = listed(code.with_suffix(".s"), [address for address, _ in theirs])
            for line, own in itertools.zip_longest(theirs, ours):
                address, judged = line or (-1, "nothing")
                if judged != own:
                    print(f"{code.relative_to(folder)} at {address:#x}: envydis has `{judged}`, and Shoal `{own}`")
                    differences += 1
            shaders += 1
            instructions += len(theirs)
    print(f"{shaders} shaders, {instructions} instructions, {differences} differences")
    return int(differences > 0 or shaders == 0)


if __name__ == "__main__":
    sys.exit(main())
