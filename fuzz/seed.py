#!/usr/bin/env python3
"""Fills fuzz/corpus with the repository's own modules, texts and archives."""

import hashlib
import random
import struct
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FILE_HEADER_BYTES = 16
NAME_BYTES = 40
ENTRY_NUMBERS = struct.Struct("<4I")
RAW, ZLIB = 1, 2


def files(pattern: str) -> Iterator[bytes]:
    for folder in ("tests", "examples"):
        for path in sorted((ROOT / folder).rglob(pattern)):
            yield path.read_bytes()


def texts() -> Iterator[bytes]:
    """Each file test, behind the part that it shares with its neighbours."""
    for text in files("*.sir"):
        shared, *tests = text.split(b"// ----")
        for test in tests or [b""]:
            lines = (shared + b"//" + test).splitlines(keepends=True)
            yield b"".join(line for line in lines if not line.lstrip().startswith(b"//"))


def repacked(archive: bytes, form: int) -> bytes:
    """Without checksums, so that a changed byte reaches the JSON or, if compressed, libdeflate."""
    output, at = archive[:FILE_HEADER_BYTES], FILE_HEADER_BYTES
    while at < len(archive):
        size, storage, _, _ = ENTRY_NUMBERS.unpack_from(archive, at + NAME_BYTES)
        start = at + NAME_BYTES + ENTRY_NUMBERS.size
        stored = archive[start : start + size]
        payload = zlib.decompress(stored) if storage == ZLIB else stored
        packed = zlib.compress(payload) if form == ZLIB else payload
        output += archive[at : at + NAME_BYTES] + ENTRY_NUMBERS.pack(len(packed), form, 0, len(payload)) + packed
        at = start + size
    return output


def save(target: str, seeds: Iterable[bytes]) -> None:
    folder = ROOT / "fuzz" / "corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


if __name__ == "__main__":
    save("spirv", files("*.spv"))
    save("text", texts())
    save("archive", files("*.foz"))
    save("archive", (repacked(archive, form) for archive in files("*.foz") for form in (RAW, ZLIB)))
    save("differential", (random.Random(seed).randbytes(20 * seed) for seed in range(50)))
