"""Installs what the comparison needs on Debian 12, as root. Rust is taken for granted."""

import os
import shutil
from pathlib import Path

from .commands import output_of

PACKAGES = ("g++", "git", "npm", "glslc", "glslang-tools", "spirv-tools", "libvulkan-dev", "llvm-22")
SPIRV_TOOLS = "spirv-tools=2026.4"
SOURCES = Path("/etc/apt/sources.list.d")
BACKPORTS = "deb http://deb.debian.org/debian bookworm-backports main\n"


def install(prefix: Path) -> None:
    """Debian's SPIRV-Tools are of 2023, so micromamba, if it is there, puts the current ones below `prefix`."""
    os.environ["DEBIAN_FRONTEND"] = "noninteractive"
    output_of("apt-get", "update")
    if "bookworm-backports" not in output_of("apt-cache", "policy"):
        (SOURCES / "bookworm-backports.list").write_text(BACKPORTS)
        output_of("apt-get", "update")
    output_of("apt-get", "install", "--yes", "--no-install-recommends", *PACKAGES)
    output_of("apt-get", "install", "--yes", "--target-release", "bookworm-backports", "mesa-vulkan-drivers")
    if shutil.which("micromamba") and not prefix.exists():
        output_of("micromamba", "create", "--yes", "--prefix", prefix, "--channel", "conda-forge", SPIRV_TOOLS)
