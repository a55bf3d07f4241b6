"""Tests the module `shoal`, wherever Python finds it, against the dev build of the program."""

import csv
import os
import re
import subprocess
import sys
import threading
import unittest
from pathlib import Path

import shoal

ROOT = Path(__file__).resolve().parents[2]
BLUR_PATH, LIGHTING_PATH = (ROOT / f"examples/shaders/{name}.spv" for name in ("blur.comp", "lighting.frag"))
BLUR, LIGHTING = BLUR_PATH.read_bytes(), LIGHTING_PATH.read_bytes()


def program(*arguments):
    return subprocess.check_output([ROOT / "target/debug/shoal", "--quiet", *arguments])


class Module(unittest.TestCase):
    def test_optimize_gives_what_the_program_gives(self):
        for flags in (None, ["-O"], ("--strip-debug",), ["--set-spec-const-default-value", "0:4", "-Os"]):
            expected = program("opt", *(flags or []), LIGHTING_PATH, "-o", "-")
            self.assertEqual(shoal.optimize(LIGHTING, flags=flags), expected)
        shader = shoal.Shader(bytearray(LIGHTING), constants={0: 4, 1: True})
        self.assertEqual(
            shoal.optimize(shader), program("opt", "--spec=0=4", "--spec=1=true", LIGHTING_PATH, "-o", "-")
        )
        self.assertEqual(program("--version").decode(), f"shoal {shoal.__version__}\n")

    def test_compile_gives_the_statistics_of_the_program(self):
        output = shoal.compile(BLUR, target="gfx1033", flags=["--wave=32"])
        table = program("compile", BLUR_PATH, "--target=gfx1033", "--wave=32", "--stats=-").decode()
        row = next(csv.DictReader(table.splitlines()))
        self.assertEqual(output.statistics, {name: int(value) for name, value in row.items() if value.isdigit()})
        self.assertEqual((output.code[:4], output.interface), (b"\x7fELF", None))
        self.assertIsInstance(shoal.compile(BLUR, "gen9").interface, str)

    def test_an_entry_point_can_be_chosen(self):
        module = (ROOT / "tests/fixtures/entry_points.spv").read_bytes()
        self.assertRaisesRegex(shoal.InvalidError, "main.vertex, main.compute", shoal.compile, module)
        self.assertGreater(shoal.compile(shoal.Shader(module, entry_point="main.compute")).statistics["code_bytes"], 0)

    def test_each_fault_has_its_exception(self):
        self.assertRaisesRegex(shoal.InvalidError, "not a SPIR-V module", shoal.optimize, b"")
        self.assertRaisesRegex(shoal.InvalidError, "integer", shoal.compile, shoal.Shader(BLUR, constants={0: 0.5}))
        self.assertRaisesRegex(shoal.UnsupportedError, "limit", shoal.optimize, bytes(33 << 20))
        self.assertRaises(shoal.SkippedError, shoal.compile, LIGHTING, "gen9")
        self.assertRaisesRegex(ValueError, "--made-up", shoal.optimize, BLUR, ["--made-up"])
        self.assertRaisesRegex(ValueError, "gfx1033", shoal.compile_many, [], "gfx1")
        self.assertRaises(ValueError, shoal.optimize_many, [BLUR], threads=0)
        self.assertRaisesRegex(TypeError, "not str", shoal.optimize, "blur.spv")
        self.assertRaises(TypeError, shoal.optimize, BLUR, "-O")
        self.assertRaises(TypeError, shoal.optimize_many, BLUR)

    def test_warnings_are_pythons(self):
        shader = shoal.Shader(BLUR, constants={99: 1})
        self.assertWarnsRegex(shoal.ShaderWarning, "^the module has no constant 99", shoal.optimize, shader)
        self.assertWarnsRegex(shoal.ShaderWarning, "^module 1: ", shoal.compile_many, [BLUR, shader])

    def test_a_batch_keeps_its_order_and_its_failures(self):
        for threads in (None, 1, 1000):
            *modules, failure = shoal.optimize_many(iter([BLUR, LIGHTING] * 20 + [b"text"]), ["-O"], threads=threads)
            self.assertEqual(modules, [shoal.optimize(BLUR, ["-O"]), shoal.optimize(LIGHTING, ["-O"])] * 20)
            self.assertIsInstance(failure, shoal.InvalidError)
        skipped, compiled = shoal.compile_many([LIGHTING, BLUR], "gen9")
        self.assertIsInstance(skipped, shoal.SkippedError)
        self.assertEqual(compiled.code, shoal.compile(BLUR, "gen9").code)

    def test_a_batch_releases_the_gil(self):
        # With this interval, the other thread runs only when this one gives up the lock by itself.
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)
        may_run, has_run = threading.Event(), threading.Event()
        threading.Thread(target=lambda: may_run.wait() and has_run.set()).start()
        may_run.set()
        for _ in range(100):
            if not has_run.is_set():
                shoal.optimize_many([LIGHTING] * 20)
        self.assertTrue(has_run.is_set())

    def test_a_forked_child_can_run_a_batch(self):
        expected = shoal.optimize_many([BLUR] * 40)
        if (child := os.fork()) == 0:
            os._exit(shoal.optimize_many([BLUR] * 40) != expected)
        self.assertEqual(os.waitpid(child, 0)[1], 0)

    def test_the_examples_of_the_documentation_run(self):
        for page in ("README.md", "docs/python.md"):
            [example] = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
            self.assertRegex(subprocess.check_output([sys.executable, "-c", example], cwd=ROOT, text=True), r"\d")
