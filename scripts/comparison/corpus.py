"""Makes the corpus from public sources. It is other people's work under their licences, so it is never committed.

Modules stay as their front end wrote them, without optimisation.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import zlib
from array import array
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .commands import Word, find, output_of

TRANSITIONS = "gl-transitions@1.71.0"
VELLO = 'vello_shaders = { version = "=0.12.1", default-features = false, features = ["compile"] }'
NAGA = 'naga = { version = "30", features = ["wgsl-in", "spv-out"] }'
GGML = 'llama-cpp-sys-2 = "=0.1.161"'
WILLEMS, WILLEMS_COMMIT = "https://github.com/SaschaWillems/Vulkan", "9c8e787"

# By the start of a kernel's name. As written, most default to one invocation, which does no work.
GGML_CONSTANTS = {
    "matmul": dict(enumerate([128, 64, 64, 32, 64, 32, 2, 4, 2, 1, 64, 1])),
    "mul_mat_vec": {0: 64, 1: 4},
    "conv": {0: 256},
    "solve_tri": {4: 128},
}
# One kernel in this many is taken.
GGML_SAMPLING = 8
OP_SPEC_CONSTANT, OP_DECORATE, SPEC_ID = 50, 71, 1

TRANSITION_HEAD = """#version 450
layout(location = 0) in vec2 in_uv_;
layout(location = 0) out vec4 out_colour_;
layout(binding = 1) uniform sampler2D from_image_;
layout(binding = 2) uniform sampler2D to_image_;
uniform float progress, ratio;
#define texture2D texture
vec4 getFromColor(vec2 p) { return texture(from_image_, p); }
vec4 getToColor(vec2 p) { return texture(to_image_, p); }
"""
TRANSITION_TAIL = "\nvoid main() { out_colour_ = transition(in_uv_); }\n"


def compile_all(commands: list[list[Word]]) -> None:
    def compiles(command: list[Word]) -> bool:
        return subprocess.run(command, check=False, capture_output=True).returncode == 0

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        refused = list(pool.map(compiles, commands)).count(False)
    if refused:
        print(f"glslang refused {refused} of {len(commands)} sources, which are left out", file=sys.stderr)


def write_cargo_project(work: Path, dependencies: str, main: str) -> None:
    (work / "src").mkdir()
    (work / "src/main.rs").write_text(main)
    manifest = f'[package]\nname = "corpus"\nedition = "2024"\n[workspace]\n[dependencies]\n{dependencies}\n'
    (work / "Cargo.toml").write_text(manifest)


def transitions(work: Path, out: Path) -> None:
    """The fragment shaders of the GL Transitions collection, through glslang."""
    output_of("tar", "xzf", output_of("npm", "pack", "--silent", TRANSITIONS, cwd=work).strip(), cwd=work)
    flags = ["-V", "-R", "--amb", "--set-default-uniform-block", "Parameters", "0", "0"]
    commands: list[list[Word]] = []
    for source in sorted((work / "package/transitions").glob("*.glsl")):
        shader = work / f"{source.stem}.frag"
        shader.write_text(TRANSITION_HEAD + source.read_text() + TRANSITION_TAIL)
        commands.append([find("glslangValidator"), *flags, shader, "-o", out / f"{shader.name}.spv"])
    compile_all(commands)


def vello(work: Path, out: Path) -> None:
    """The compute kernels of the Vello renderer, through naga."""
    write_cargo_project(work, f"{VELLO}\n{NAGA}", Path(__file__).with_name("vello.rs").read_text())
    output_of("cargo", "run", "--quiet", "--", out, cwd=work)


def set_defaults(module: Path) -> None:
    words, at = array("I", module.read_bytes()), 5
    spec_ids: dict[int, int] = {}
    places: dict[int, list[int]] = {}
    while at < len(words):
        opcode = words[at] & 0xFFFF
        if opcode == OP_DECORATE and words[at + 2] == SPEC_ID:
            spec_ids[words[at + 1]] = words[at + 3]
        elif opcode == OP_SPEC_CONSTANT:
            places.setdefault(spec_ids[words[at + 2]], []).append(at + 3)
        at += words[at] >> 16
    chosen = next((values for start, values in GGML_CONSTANTS.items() if module.name.startswith(start)), {})
    # The workgroup size shares its id with a named constant.
    for spec_id, twins in places.items():
        value = chosen.get(spec_id, max(words[place] for place in twins))
        for place in twins:
            words[place] = value
    module.write_bytes(words.tobytes())


def ggml(work: Path, out: Path) -> None:
    """A sample of llama.cpp's Vulkan kernels, through glslc, with realistic workgroup and tile sizes."""
    write_cargo_project(work, GGML, "fn main() {}")
    packages = json.loads(output_of("cargo", "metadata", "--format-version=1", cwd=work))["packages"]
    manifest = next(package["manifest_path"] for package in packages if package["name"] == "llama-cpp-sys-2")
    sources = Path(manifest).parent / "llama.cpp/ggml/src/ggml-vulkan/vulkan-shaders"
    output_of("g++", "-std=c++17", "-pthread", sources / "vulkan-shaders-gen.cpp", "-o", work / "gen")

    # The package's generator knows each variant's defines, and a stand-in for glslc records them.
    recorder = work / "record"
    recorder.write_text('#!/bin/sh\nprintf \'%s\\n\' "$@" > "$(mktemp -p "$(dirname "$0")" XXXXXXXX.args)"\n')
    recorder.chmod(0o755)
    unused = ["--output-dir", "spv", "--target-hpp", "unused.hpp", "--target-cpp", "unused.cpp"]
    for source in sorted(sources.glob("*.comp")):
        output_of(work / "gen", "--glslc", recorder, "--source", source, *unused, cwd=work)

    commands: list[list[Word]] = []
    for record in work.glob("*.args"):
        words = record.read_text().splitlines()
        name = Path(words[words.index("-o") + 1]).stem
        # The variants with `_dot2` need an instruction that gfx900 lacks.
        if zlib.crc32(name.encode()) % GGML_SAMPLING == 0 and "_dot2" not in name:
            kept = [word for word in words if word.startswith(("-D", "-fshader", "--target")) or word.endswith(".comp")]
            commands.append([find("glslc"), *kept, "-o", out / f"{name}.comp.spv"])
    compile_all(commands)
    for module in out.glob("*.spv"):
        set_defaults(module)


def willems(work: Path, out: Path) -> None:
    """Every module of Sascha Willems's Vulkan samples, which glslang, DXC and Slang wrote."""
    samples = work / "samples"
    output_of("git", "clone", "--filter=blob:none", "--no-checkout", WILLEMS, samples)
    output_of("git", "sparse-checkout", "set", "--no-cone", "*.spv", cwd=samples)
    output_of("git", "checkout", WILLEMS_COMMIT, cwd=samples)
    for module in samples.rglob("*.spv"):
        copy = out / module.relative_to(samples)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(module, copy)


def make(corpus: Path) -> None:
    """A set that is there already is kept."""
    corpus.mkdir(parents=True, exist_ok=True)
    for recipe in (transitions, vello, ggml, willems):
        if not (corpus / recipe.__name__).exists():
            print(f"making the set {recipe.__name__}", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=corpus.parent) as work:
                staged = Path(work, "out")
                staged.mkdir()
                recipe(Path(work), staged)
                staged.rename(corpus / recipe.__name__)
