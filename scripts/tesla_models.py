#!/usr/bin/env python3
"""Checks the Tesla emulator against envytools: its floats against nvhw, and its decoder against envydis and envyas."""

import argparse
import ctypes
import itertools
import math
import random
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENCODINGS = ROOT / "targets/src/tesla/emulator/tests/encodings.txt"
SIGN = 1 << 31
WORD = (1 << 32) - 1
# nvhw's numbers for the roundings, and its flag that flushes denormals.
ROUNDINGS = {"rn": 0, "rm": 1, "rp": 2, "rz": 3}
FLUSH = 8
# The bits of `set` for what nvhw's comparison gives: greater, equal, less and unordered.
RELATIONS = {"g": {0}, "e": {1}, "l": {2}, "u": {3}, "lg": {0, 2}, "geu": {0, 1, 3}}
MAGNITUDES = [0, 1, 0x7FFFFF, 0x800000, 0x800001, 0xFFFFFF, 0x2E800000, 0x2F000000, 0x33000000, 0x387FE000, 0x3F000000]
MAGNITUDES += [
    0x3F7FFFFF,
    0x3F800000,
    0x3F800001,
    0x3FC00000,
    0x40200000,
    0x40490FDB,
    0x42FC0000,
    0x42FFFFFF,
    0x43000000,
]
MAGNITUDES += [
    0x477FF000,
    0x4B000001,
    0x4F000000,
    0x4F800000,
    0x7E800000,
    0x7E800001,
    0x7F7FFFFF,
    0x7F800000,
    0x7FC00001,
]
EDGES = [magnitude | sign for magnitude in MAGNITUDES for sign in (0, SIGN)]
# Each lane loads three operands, and stores the result and the flags over them.
BEFORE = """shl b32 $r4 $r0 0x4
mov b32 $r5 u16 s[0xc]
shl b32 $r5 $r5 0x9
add b32 $r4 $r4 $r5
ld b128 $r0q g0[$r4]
mov $c0 $r3"""
AFTER = "mov $r2 $c0\nexit st b128 g0[$r4] $r0q"

Row = tuple[int, int, int]


def output(command: list[str | Path], text: str) -> str:
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def hexadecimal(words: list[int]) -> str:
    return " ".join(f"{word:08x}" for word in words)


def number(bits: int) -> float:
    return float(struct.unpack("f", struct.pack("I", bits))[0])


@dataclass
class Tools:
    directory: Path
    probe: Path

    def envytool(self, name: str, stage: str, text: str, *options: str) -> str:
        return output([self.directory / name, "-m", "g80", "-V", "gt215", "-O", stage, "-w", *options], text)

    def assemble(self, stage: str, text: str) -> list[int]:
        return [int(word, 16) for word in self.envytool("envyas", stage, text + "\n").replace(",", " ").split()]

    def emulate(self, lines: list[str]) -> list[str]:
        return output([self.probe], "\n".join(lines) + "\n").splitlines()


class Models:
    def __init__(self, checkout: Path, directory: Path) -> None:
        library = directory / "nvhw.so"
        sources = [checkout / "nvhw" / name for name in ("fp.c", "sfu.c", "sfu_tab.c")]
        output(["cc", "-shared", "-fPIC", "-I", checkout / "include", "-o", library, *sources], "")
        self.library = ctypes.CDLL(str(library))

    def __call__(self, name: str, *arguments: int) -> int:
        function = self.library[name]
        function.restype = {"fp32_to_u64": ctypes.c_uint64, "fp32_to_fp16": ctypes.c_uint16}.get(name, ctypes.c_uint32)
        return int(function(*map(ctypes.c_uint64, arguments)))


@dataclass
class Case:
    """Instructions that leave their result in $r3, and what nvhw makes of the operands."""

    text: str
    model: Callable[..., int]
    operands: int = 1
    # Whether $c0 must say how the result compares with zero.
    has_flags: bool = False
    ulps: float = 0
    # Near a zero, the unit's error is absolute: an ulp counts as no less than that of this number.
    floor: float = 0


def arithmetic(nvhw: Models) -> Iterator[Case]:
    def saturated(bits: int) -> int:
        return nvhw("fp32_sat", bits, 0)

    def binary(name: str, flags: int, a: int, b: int) -> int:
        return nvhw(name, a, b, flags | FLUSH)

    def compared(relations: set[int], a: int, b: int) -> int:
        return WORD * (nvhw("fp32_cmp", a, b, 1) in relations)

    def mad(a: int, b: int, c: int) -> int:
        return nvhw("fp32_mad", a, b, c, FLUSH)

    for name, rounding in itertools.product(("add", "mul"), ("rn", "rz")):
        yield Case(
            f"{name} {rounding} f32 $c0 $r3 $r0 $r1", partial(binary, f"fp32_{name}", ROUNDINGS[rounding]), 2, True
        )
    yield Case(
        "add sat rn f32 $c0 $r3 neg $r0 $r1", lambda a, b: saturated(binary("fp32_add", 0, a ^ SIGN, b)), 2, True
    )
    yield Case(
        "mul sat rn f32 $c0 $r3 $r0 neg $r1", lambda a, b: saturated(binary("fp32_mul", 0, a, b ^ SIGN)), 2, True
    )
    yield Case("add f32 $c0 $r3 (mul $r0 $r1) $r2", mad, 3, True)
    yield Case(
        "add sat f32 $c0 $r3 neg (mul $r0 $r1) neg $r2", lambda a, b, c: saturated(mad(a ^ SIGN, b, c ^ SIGN)), 3, True
    )
    yield Case("min f32 $c0 $r3 $r0 $r1", lambda a, b: nvhw("fp32_minmax", a, b, 1, 1), 2, True)
    yield Case("max f32 $c0 $r3 neg abs $r0 $r1", lambda a, b: nvhw("fp32_minmax", a | SIGN, b, 0, 1), 2, True)
    for name, relations in RELATIONS.items():
        yield Case(f"set $r3 {name} f32 $r0 $r1", partial(compared, relations), 2)
    yield Case("slct b32 $r3 $r0 $r1 f32 $r2", lambda a, b, c: a if compared({0, 1}, c, 0) else b, 3)


def conversions(nvhw: Models) -> Iterator[Case]:
    def mirrored(rounding: int, sign: int) -> int:
        return 3 - rounding if sign and rounding in (1, 2) else rounding

    def to_integer(rounding: int, least: int, a: int) -> int:
        magnitude = nvhw("fp32_to_u64", a & ~SIGN, mirrored(rounding, a & SIGN), 1)
        return min(max(-magnitude if a & SIGN else magnitude, least), least + WORD) & WORD

    def from_integer(rounding: int, sign_bit: int, a: int) -> int:
        sign = a & sign_bit
        return nvhw("fp32_from_u64", -a & WORD if sign else a, mirrored(rounding, sign)) | sign

    def rounded(name: str, rounding: int, a: int) -> int:
        return nvhw(name, a, rounding, 0)

    for name, rounding in ROUNDINGS.items():
        yield Case(f"cvt {name}i f32 $c0 $r3 f32 $r0", partial(rounded, "fp32_rint", rounding), has_flags=True)
        yield Case(f"cvt {name} f16 $r3l f32 $r0", partial(rounded, "fp32_to_fp16", rounding))
        for kind, sign in (("u32", 0), ("s32", SIGN)):
            yield Case(f"cvt {name}i {kind} $r3 f32 $r0", partial(to_integer, rounding, -sign))
            yield Case(f"cvt {name} f32 $c0 $r3 {kind} $r0", partial(from_integer, rounding, sign), has_flags=True)
    yield Case("cvt f32 $r3 f16 $r0l", lambda a: nvhw("fp16_to_fp32", a & 0xFFFF))
    yield Case("cvt sat f32 $r3 f32 $r0", lambda a: nvhw("fp32_sat", nvhw("fp32_add", a, SIGN, FLUSH), 0))


def transcendentals(nvhw: Models) -> Iterator[Case]:
    def after(mode: int, name: str, variant: int, a: int) -> int:
        return nvhw(name, nvhw("sfu_pre", a, mode), variant)

    yield Case("presin f32 $r3 $r0", lambda a: nvhw("sfu_pre", a, 0))
    yield Case("preex2 f32 $r3 $r0", lambda a: nvhw("sfu_pre", a, 1))
    yield Case("rcp f32 $r3 $r0", partial(nvhw, "sfu_rcp"), ulps=1)
    yield Case("rsqrt f32 $r3 $r0", partial(nvhw, "sfu_rsqrt"), ulps=2)
    yield Case("lg2 f32 $r3 $r0", partial(nvhw, "sfu_lg2"), ulps=4, floor=1)
    yield Case("preex2 f32 $r3 $r0\nex2 f32 $r3 $r3", partial(after, 1, "sfu_ex2", 0), ulps=3)
    for variant, name in enumerate(("sin", "cos")):
        yield Case(f"presin f32 $r3 $r0\n{name} f32 $r3 $r3", partial(after, 0, "sfu_sincos", variant), ulps=4, floor=1)


def rows(nvhw: Models, operands: int, count: int, chance: random.Random) -> list[Row]:
    def moderate() -> int:
        return chance.getrandbits(32) & 0x807FFFFF | chance.randrange(110, 140) << 23

    edges = itertools.product(*[EDGES if index < operands else [0] for index in range(3)])
    found = [(a, b, c) for a, b, c in edges]
    for _ in range(count // 4):
        a, b = moderate(), moderate()
        found.append((chance.getrandbits(32), chance.getrandbits(32), chance.getrandbits(32)))
        found.append((a, b, moderate()))
        # Sums that cancel, and products near the least normal number.
        found.append((a, a ^ SIGN ^ chance.getrandbits(4), nvhw("fp32_mul", a, a, FLUSH) ^ chance.getrandbits(2)))
        found.append((b & 0x807FFFFF | 1 << 23, nvhw("sfu_rcp", b & 0x7FFFFF | 127 << 23), chance.choice(EDGES)))
    return found + [(0, 0, 0)] * (-len(found) % 32)


def distance(case: Case, ours: int, theirs: int) -> float:
    if ours == theirs:
        return 0
    if case.ulps == 0 or not (math.isfinite(number(ours)) and math.isfinite(number(theirs))):
        return math.inf
    scale = max(abs(number(ours)), abs(number(theirs)), case.floor, sys.float_info.min)
    return abs(number(ours) - number(theirs)) / math.ldexp(1, math.frexp(scale)[1] - 24)


def check_floats(tools: Tools, nvhw: Models, count: int, chance: random.Random) -> Iterator[str]:
    inputs = {operands: rows(nvhw, operands, count, chance) for operands in (1, 2, 3)}
    for case in [*arithmetic(nvhw), *conversions(nvhw), *transcendentals(nvhw)]:
        code = tools.assemble(
            "cp", "\n".join(f"long {line}" for line in f"{BEFORE}\n{case.text}\n{AFTER}".splitlines())
        )
        data = [word for row in inputs[case.operands] for word in (*row, 0)]
        results = tools.emulate([f"cp {WORD:x} {hexadecimal(code)} / {hexadecimal(data)}"])[0].split()
        worst, name = 0.0, case.text.replace("\n", "; ")
        for row, flags, result in zip(inputs[case.operands], results[2::4], results[3::4], strict=True):
            expected = case.model(*row[: case.operands])
            worst = max(worst, distance(case, int(result, 16), expected))
            if worst > case.ulps or (case.has_flags and int(flags, 16) != nvhw("fp32_cmp", expected, 0, 1)):
                yield f"{name} of {hexadecimal(list(row))} gives {result} with flags {flags}, and nvhw {expected:x}"
                break
        print(f"{len(inputs[case.operands]):7} inputs, at most {worst:.2f} ulps: {name}")


def recorded() -> Iterator[tuple[str, list[int], str]]:
    for line in ENCODINGS.read_text().splitlines():
        words, text = line.split("  ", 1)
        stage = "cp" if any(space in text for space in ("s[", "g0[", "g1[")) else "fp"
        yield stage, [int(word, 16) for word in words.split()], text


def check_encodings(tools: Tools) -> Iterator[str]:
    """The tests' programs take their words from this file, so it has to say what envyas says."""
    for stage, words, text in recorded():
        is_short = len(words) == 1
        assembled = tools.assemble(stage, f"{text}\n{text}" if is_short else text)[: len(words)]
        if assembled != words:
            yield f"envyas gives {hexadecimal(assembled)} for {text}"


def check_decoder(tools: Tools, count: int, chance: random.Random) -> Iterator[str]:
    """Flips bits of real instructions. Whatever the emulator then accepts, envydis must know in full."""
    seeds = [words for _, words, _ in recorded()]
    for stage in ("cp", "fp"):
        pairs = []
        for words in chance.choices(seeds, k=count):
            bits = sum(word << 32 * index for index, word in enumerate(words))
            for _ in range(chance.randrange(1, 5)):
                bits ^= 1 << chance.randrange(1, 32 * len(words))
            pairs.append([bits & WORD, bits >> 32 if len(words) == 2 else bits])
        faults = tools.emulate([f"{stage} 1 {hexadecimal(pair)} /" for pair in pairs])
        refusals = ("IllegalInstruction", "RegisterOutOfRange", "MisalignedRegister")
        accepted = [word for pair, fault in zip(pairs, faults, strict=True) if fault not in refusals for word in pair]
        listing = tools.envytool("envydis", stage, hexadecimal(accepted), "-n").splitlines()
        yield from (f"the emulator accepts {line}" for line in listing if "unknown" in line or "???" in line)
        print(f"{stage}: the emulator accepts {len(accepted) // 2} of {count} altered instructions")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path, help="of envytools")
    parser.add_argument("--tools", type=Path, help="holds envydis and envyas (default: CHECKOUT/build/envydis)")
    parser.add_argument("--probe", type=Path, help="a built targets/examples/tesla_probe (default: cargo builds it)")
    parser.add_argument("--count", type=int, default=20000, help="random inputs for each check")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.probe is None:
        subprocess.run(["cargo", "build", "--workspace", "--example", "tesla_probe"], cwd=ROOT, check=True)
    probe = arguments.probe or ROOT / "target/debug/examples/tesla_probe"
    tools, chance = Tools(arguments.tools or arguments.checkout / "build/envydis", probe), random.Random(arguments.seed)
    with tempfile.TemporaryDirectory() as directory:
        problems = [
            *check_encodings(tools),
            *check_decoder(tools, arguments.count, chance),
            *check_floats(tools, Models(arguments.checkout, Path(directory)), arguments.count, chance),
        ]
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
