"""Installs a dev build outside the checkout, and builds C, C++ and CMake projects against that copy."""

import csv
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ROOT / "bindings/c"
BLUR = ROOT / "examples/shaders/blur.comp.spv"
LIGHTING = ROOT / "examples/shaders/lighting.frag.spv"
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
SANITISERS = ["-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def run(*command, status=0, cwd=ROOT, **environment):
    merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, check=False, cwd=cwd, env=os.environ | environment, text=True, **merged)
    if done.returncode != status:
        raise AssertionError(f"{shlex.join(map(str, command))} exited with {done.returncode}:\n{done.stdout}")
    return done.stdout


def setUpModule():
    global PREFIX, PROGRAM
    folder = Path(unittest.enterModuleContext(tempfile.TemporaryDirectory()))
    run(sys.executable, "scripts/release.py", "--built", "target/debug", "--prefix", folder / "installed")
    # An archive is unpacked anywhere, so no file may know where it was made.
    PREFIX = (folder / "installed").rename(folder / "moved")
    PROGRAM = PREFIX / "bin/shoal"


def pkg_config(*arguments):
    return shlex.split(run("pkg-config", *arguments, "shoal", PKG_CONFIG_PATH=str(PREFIX / "lib/pkgconfig")))


def optimised(module, *flags):
    return subprocess.check_output([PROGRAM, "opt", "--quiet", *flags, module, "-o", "-"])


class InFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def configure(self, status=0):
        return run("cmake", "-S", ".", "-B", "build", f"-DCMAKE_PREFIX_PATH={PREFIX}", status=status, cwd=self.folder)

    def build(self):
        return run("cmake", "--build", "build", cwd=self.folder)


class Library(InFolder):
    def sanitised(self, compiler, source, *flags):
        program = self.folder / "test"
        linking = [*pkg_config("--cflags", "--libs"), f"-Wl,-rpath,{PREFIX}/lib", "-pthread"]
        run(compiler, *flags, *WARNINGS, *SANITISERS, SOURCES / "tests" / source, *linking, "-o", program)
        return run(program)

    def test_c_under_sanitisers(self):
        self.assertEqual(self.sanitised("cc", "library.c", "-std=c99"), run(PROGRAM, "--version"))

    def test_cpp_under_sanitisers(self):
        self.assertEqual(self.sanitised("c++", "optimizer.cpp", "-std=c++11", "-DSHOAL_NO_SPIRV_TOOLS"), "")

    def test_the_header_goes_with_that_of_spirv_tools_and_without_exceptions(self):
        flags = ["-std=c++17", "-fsyntax-only", "-fno-exceptions", "-fno-rtti", *WARNINGS, *pkg_config("--cflags")]
        self.assertEqual(run("c++", *flags, SOURCES / "benchmark.cpp"), "")

    def test_each_pass_has_a_flag_that_shoal_knows(self):
        flags = re.findall(r'"(--[a-z-]+)"', (PREFIX / "include/shoal/passes.hpp").read_text())
        self.assertGreater(len(flags), 50)
        for flag in flags:
            done = subprocess.run([PROGRAM, "opt", flag, BLUR, "-o", "-"], check=False, capture_output=True)
            self.assertTrue(done.returncode == 0 or b"run spirv-opt for it" in done.stderr, done.stderr)

    def test_the_examples_do_what_the_program_does(self):
        shutil.copytree(SOURCES / "examples", self.folder, dirs_exist_ok=True)
        self.configure()
        self.build()
        output = self.folder / "out.spv"
        run(self.folder / "build/optimize", LIGHTING, output, "--strip-debug")
        self.assertEqual(output.read_bytes(), optimised(LIGHTING, "-O", "--strip-debug"))

        printed = run(self.folder / "build/statistics", "gfx1033", BLUR, "--wave", "32")
        statistics = dict(line.split() for line in printed.splitlines())
        table = run(PROGRAM, "compile", "--quiet", BLUR, "--target=gfx1033", "--wave=32", "--stats=-")
        self.assertLessEqual(statistics.items(), next(csv.DictReader(table.splitlines())).items())
        self.assertEqual(statistics["simd_width"], "32")

    def test_manual_pages_are_installed(self):
        self.assertIn(".TH shoal-opt", (PREFIX / "share/man/man1/shoal-opt.1").read_text())


class CMakeFunction(InFolder):
    def project(self, text, version=""):
        start = f"cmake_minimum_required(VERSION 3.20)\nproject(Game NONE)\nfind_package(Shoal {version} REQUIRED)\n"
        (self.folder / "CMakeLists.txt").write_text(start + text)

    def place(self, name, module):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(module, self.folder / name)

    def outputs(self):
        folder = self.folder / "build/out"
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.spv")}

    def test_it_keeps_subfolders_and_runs_only_when_it_must(self):
        odd = 'the "@odd@" one & ü/a.spv'
        self.place("shaders/post/a.spv", BLUR)
        self.place(f"shaders/{odd}", LIGHTING)
        self.project(f"""
            add_custom_target(game ALL SOURCES shaders/post/a.spv [[shaders/{odd}]] CMakeLists.txt)
            shoal_optimize_shaders(game OUTPUT_DIRECTORY out)""")
        self.configure()
        self.assertEqual(self.build().count("Optimising"), 1)
        expected = {"post/a.spv": optimised(BLUR, "-O"), odd: optimised(LIGHTING, "-O")}
        self.assertEqual(self.outputs(), expected)

        self.configure()
        self.assertNotIn("Optimising", self.build())
        (self.folder / "build/out" / odd).unlink()
        self.build()
        self.assertEqual(self.outputs(), expected)
        self.place("shaders/post/a.spv", LIGHTING)
        self.build()
        self.assertEqual(self.outputs()["post/a.spv"], expected[odd])
        self.assertNotIn("Optimising", self.build())

    def test_it_takes_generated_shaders_and_flags(self):
        self.place("a.spv", LIGHTING)
        self.project("""
            add_custom_command(OUTPUT plain/deep/a.spv
              COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/a.spv plain/deep/a.spv)
            add_custom_target(game ALL)
            shoal_optimize_shaders(game OUTPUT_DIRECTORY out SHADERS plain/deep/a.spv OUTPUT_VARIABLE files
              BASE_DIRECTORY ${CMAKE_BINARY_DIR}/plain FLAGS --set-spec-const-default-value "0:4 1:true" -Os)
            message("made ${files}.")""")
        self.assertIn("/build/out/deep/a.spv.", self.configure())
        self.build()
        self.assertEqual(self.outputs(), {"deep/a.spv": optimised(LIGHTING, "--spec=0=4", "--spec=1=true", "-Os")})

    def test_a_damaged_shader_fails_every_build(self):
        (self.folder / "a.spv").write_bytes(BLUR.read_bytes()[:100])
        self.project("add_custom_target(game ALL SOURCES a.spv)\nshoal_optimize_shaders(game OUTPUT_DIRECTORY out)")
        self.configure()
        for _ in range(2):
            self.assertRaisesRegex(AssertionError, "a.spv: invalid", self.build)

    def test_a_wrong_call_is_explained(self):
        self.place("a.spv", BLUR)
        for arguments, message in {
            "game SHADERS a.spv": "OUTPUT_DIRECTORY is needed",
            "game OUTPUT_DIRECTORY out": "no .spv sources",
            "game QUICKLY OUTPUT_DIRECTORY out": "QUICKLY",
            "game OUTPUT_DIRECTORY out SHADERS a.spv BASE_DIRECTORY shaders": "is not below",
            "game OUTPUT_DIRECTORY .. SHADERS a.spv": "its own output",
        }.items():
            self.project(f"add_custom_target(game)\nshoal_optimize_shaders({arguments})")
            self.assertIn(message, " ".join(self.configure(status=1).split()))
        self.project("", version="9.9")
        self.assertIn('requested version "9.9"', " ".join(self.configure(status=1).split()))
