"""Builds CUDA programs and runs them under the command."""
import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
WARPCHECK = os.environ.get("WARPCHECK", str(ROOT / "build/release/bin/warpcheck"))
NVCC = os.environ.get("WARPCHECK_NVCC", "nvcc")
SANITIZER = os.environ.get("WARPCHECK_SANITIZER_RUNTIME", "")
OPTIMISED = ("-arch=compute_80", "-g", "-lineinfo")
DEBUG = ("-arch=compute_80", "-g", "-G")
TOOLKIT = Path(shutil.which(NVCC) or NVCC).resolve().parents[1]
needs_libraries = pytest.mark.skipif(not list(TOOLKIT.glob("**/libcublas.so")), reason="this toolkit has no math libraries")
PROGRAMS = tempfile.TemporaryDirectory(prefix="warpcheck-tests-")


@cache
def build(source, *flags, nvcc=NVCC):
    program = Path(tempfile.mkdtemp(dir=PROGRAMS.name)) / Path(source).stem
    subprocess.run([nvcc, "-std=c++17", f"-I{ROOT / 'include'}", HERE / source, "-o", program, *flags], check=True)
    return program


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    findings: list
    is_complete: bool

    @property
    def errors(self):
        return [finding for finding in self.findings if finding["severity"] == "error"]

    @property
    def warnings(self):
        return [finding for finding in self.findings if finding["severity"] == "warning"]

    @property
    def kinds(self):
        return [finding["kind"] for finding in self.errors]


def command(*arguments, **options):
    return subprocess.run([WARPCHECK, *arguments], capture_output=True, text=True, timeout=300, **options)


def check(*arguments, warnings=(), repeated_warnings=(), **options):
    """Runs the command, and fails on a warning that the caller did not expect.

    There must be exactly one warning for each item of `warnings`, which names its kind. There may be any number of
    the kinds in `repeated_warnings`, for programs that misbehave in many ways on purpose.
    """
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.json"
        done = command("--json", report, *arguments, **options)
        written = json.loads(report.read_text()) if report.exists() else {"findings": [], "complete": False}
    run = Run(done.returncode, done.stdout, done.stderr, written["findings"], written["complete"])
    given = sorted(warning["kind"] for warning in run.warnings if warning["kind"] not in repeated_warnings)
    assert given == sorted(warnings), f"expected the warnings {sorted(warnings)}, but got {given}:\n{run.stderr}"
    return run
