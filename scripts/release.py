#!/usr/bin/env python3
"""Builds the program and the C library, and packs them with headers and manual pages, or installs them."""

import argparse
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BINDINGS = ROOT / "bindings" / "c"


@dataclass
class Layout:
    """Where a system wants the files, below the prefix."""

    program: str
    static: str
    shared: str
    # What the linker is given for the shared library: an import library, or a link without the version.
    linked: str
    # What Rust's standard library needs, for those who link statically.
    system_libraries: str
    # Cargo's name for a file, where it differs.
    built_as: dict[str, str] = field(default_factory=dict)

    @property
    def is_windows(self) -> bool:
        return self.shared.endswith(".dll")


def layout_for(target: str, interface_version: str) -> Layout:
    if "windows" in target:
        static, linked = ("shoal.lib", "shoal.dll.lib") if "msvc" in target else ("libshoal.a", "libshoal.dll.a")
        libraries = "kernel32 ntdll userenv ws2_32 dbghelp"
        return Layout("bin/shoal.exe", f"lib/{static}", "bin/shoal.dll", f"lib/{linked}", libraries)
    if "apple" in target:
        name, versioned, libraries = "libshoal.dylib", f"libshoal.{interface_version}.dylib", "m"
    else:
        name, versioned, libraries = "libshoal.so", f"libshoal.so.{interface_version}", "pthread dl m"
    return Layout("bin/shoal", "lib/libshoal.a", f"lib/{versioned}", f"lib/{name}", libraries, {versioned: name})


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def build(target: str | None) -> None:
    # One at a time, or the library would get the program's features, and with them a copy of SQLite.
    for package in ("shoal-compiler", "shoal-c"):
        chosen = ["--target", target] if target else []
        output_of("cargo", "build", "--release", "--locked", "--package", package, *chosen)


def replaced(path: Path) -> Path:
    """Makes room for a new file. Writing into the old one would crash the programs that have it mapped."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    return path


def install_binaries(built: Path, layout: Layout, prefix: Path) -> None:
    for place in (layout.program, layout.static, layout.shared, *([layout.linked] if layout.is_windows else [])):
        name = Path(place).name
        shutil.copy(built / layout.built_as.get(name, name), replaced(prefix / place))
    if not layout.is_windows:
        replaced(prefix / layout.linked).symlink_to(Path(layout.shared).name)


def install_package_files(layout: Layout, version: str, interface_version: str, prefix: Path) -> None:
    values = {
        "VERSION": version,
        "INTERFACE_VERSION": interface_version,
        "PROGRAM": layout.program,
        "STATIC": layout.static,
        "SHARED": layout.shared,
        "LINKED": layout.linked,
        "SYSTEM_LIBRARIES": layout.system_libraries,
        "SYSTEM_LINK_FLAGS": " ".join(f"-l{name}" for name in layout.system_libraries.split()),
    }
    templates = {path: "lib/cmake/Shoal" for path in (BINDINGS / "cmake").iterdir()}
    for path, folder in {**templates, BINDINGS / "shoal.pc.in": "lib/pkgconfig"}.items():
        text = path.read_text(encoding="utf-8")
        for key, value in values.items():
            text = text.replace(f"@{key}@", value)
        replaced(prefix / folder / path.name.removesuffix(".in")).write_text(text, encoding="utf-8")
    shutil.copytree(BINDINGS / "include", prefix / "include", dirs_exist_ok=True)


def install_manuals(program: list[str], prefix: Path) -> None:
    output_of(*program, "man", "-o", str(prefix / "share/man/man1"))
    documents = prefix / "share/doc/shoal"
    shutil.copytree(ROOT / "docs", documents / "docs", dirs_exist_ok=True)
    for name in ("README.md", "CHANGELOG.md", "LICENSE"):
        shutil.copy(ROOT / name, documents)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    place = parser.add_mutually_exclusive_group()
    place.add_argument("-o", "--output", type=Path, help="the archive's folder (default: Cargo's target folder)")
    place.add_argument("--prefix", type=Path, help="install below this folder, and make no archive")
    parser.add_argument("--target", help="Rust's name for the system to build for (default: this one)")
    parser.add_argument("--runner", default="", help="what runs that system's programs here, such as wine")
    parser.add_argument("--built", type=Path, help="build nothing, and take the files from this folder of Cargo's")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    metadata = json.loads(output_of("cargo", "metadata", "--no-deps", "--format-version=1"))
    cargo_folder = Path(metadata["target_directory"])
    version = next(package["version"] for package in metadata["packages"] if package["name"] == "shoal-c")
    interface_version = ".".join(version.split(".")[:2])
    target = arguments.target or output_of("rustc", "--print", "host-tuple")
    layout = layout_for(target, interface_version)
    if not arguments.built:
        build(arguments.target)
    built = arguments.built or cargo_folder / (arguments.target or "") / "release"

    def install(prefix: Path) -> None:
        install_binaries(built, layout, prefix)
        install_package_files(layout, version, interface_version, prefix)
        install_manuals([*shlex.split(arguments.runner), str(prefix / layout.program)], prefix)

    if arguments.prefix:
        install(arguments.prefix.resolve())
        return
    name = f"shoal-{version}-{target}"
    with tempfile.TemporaryDirectory() as stage:
        install(Path(stage, name))
        archive = (arguments.output or cargo_folder).resolve() / name
        print(shutil.make_archive(str(archive), "zip" if layout.is_windows else "gztar", stage, name))


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"release.py: {error}")
