"""Builds the programs in peers/, which call a peer's library in one process and print a CSV row for each module."""

import os
import sys
from pathlib import Path

from .commands import find, output_of

SOURCES = Path(__file__).with_name("peers")

# RADV's name for each chip.
FAMILIES = {"gfx900": "vega10", "gfx1030": "navi21", "gfx1033": "vangogh", "gfx1100": "navi31"}

# Culling in the vertex shader would add code that the module does not ask for.
RADV_DEBUG = "nocache,nonggc"


def choose_radv(target: str) -> None:
    """From now on, Vulkan is RADV compiling for this chip, with no GPU and no cache."""
    drivers = sorted(Path("/usr/share/vulkan/icd.d").glob("radeon_icd*.json"))
    if not drivers:
        sys.exit("compare.py: Mesa's RADV is missing; --install gets what is needed")
    os.environ.update(
        VK_ICD_FILENAMES=":".join(map(str, drivers)),
        VK_LOADER_LAYERS_DISABLE="*",
        NODEVICE_SELECT="1",
        MESA_SHADER_CACHE_DISABLE="true",
        RADV_FORCE_FAMILY=FAMILIES[target],
        RADV_DEBUG=RADV_DEBUG,
    )


def build_aco_stats(folder: Path) -> Path:
    program = folder / "aco-stats"
    output_of("cc", "-O2", SOURCES / "aco-stats.c", "-o", program, "-lvulkan")
    return program


def build_spirv_opt_stats(folder: Path) -> Path:
    """It links the SPIRV-Tools whose spirv-opt is first on PATH."""
    program, prefix = folder / "spirv-opt-stats", find("spirv-opt").resolve().parents[1]
    places = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    libraries = ["-lSPIRV-Tools-opt", "-lSPIRV-Tools"]
    output_of("c++", "-O2", "-std=c++17", SOURCES / "spirv-opt-stats.cpp", "-o", program, *places, *libraries)
    return program
