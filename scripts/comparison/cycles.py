"""An outside estimate of how long code takes: llvm-mca runs one wave straight through it, and stalls at each wait.

It takes no branch, so the counts compare only where both compilers unroll alike.
"""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from .commands import find, output_of
from .yardsticks import RADV_DEBUG

FLAGS = "-mtriple=amdgcn -iterations=1 -all-views=0 -summary-view -skip-unsupported-instructions=any"


def estimate(assembly: str, target: str, lanes: str) -> int | None:
    lines = (re.split(r";|//", line)[0].strip() for line in assembly.splitlines() if line.startswith("\t"))
    code = "\n".join(line for line in lines if re.match(r"(?!s_c?branch|s_code_end)[a-z]", line))
    command = [str(find("llvm-mca-22")), *FLAGS.split(), f"-mcpu={target}", f"-mattr=+wavefrontsize{lanes}"]
    printed = subprocess.run(command, input=code, check=False, capture_output=True, text=True).stdout
    found = re.search(r"Total Cycles: +(\d+)", printed)
    return int(found[1]) if found else None


def assembly_of_aco(aco_stats: Path, module: str) -> str:
    environment = os.environ | {"RADV_DEBUG": f"{RADV_DEBUG},shaders"}
    dump = subprocess.run([aco_stats, module], env=environment, check=False, capture_output=True, text=True).stderr
    return dump.partition("\ndisasm:\n")[2].partition("\n\n")[0]


def assembly_of_shoal(shoal: Path, module: str, target: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        output_of(shoal, "compile", module, "--target", target, "--emit", "asm", "-o", folder)
        return min(Path(folder).glob("*.s")).read_text()
