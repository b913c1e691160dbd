"""Replays on the CPU device what instructions/record measured on a GPU."""
import os
import subprocess
import sys

import pytest
from harness import HERE, ROOT, WARPCHECK, build, check

sys.path.insert(0, str(HERE / "instructions"))
import results
from forms import probe_names
from suite import Module, accepted

LIST_FORMS = os.environ.get("WARPCHECK_LIST_FORMS", str(ROOT / "build/release/tests/command/list_forms"))


@pytest.fixture(scope="module")
def recorded():
    return results.load()


@pytest.fixture(scope="module")
def probes(recorded, tmp_path_factory):
    module, folder = Module(list(recorded)), tmp_path_factory.mktemp("probes")
    module.build(folder)
    return module, folder


# The run with every check on also shows that no instruction sets off a detector.
@pytest.mark.parametrize("options, environment", [(["--suppressions", HERE / "instructions/known.toml"], {}),
                                                  (["--check", "memory"], {"WARPCHECK_NATIVE": "1"}),
                                                  (["--check", "memory"], {"WARPCHECK_NATIVE": "1", "WARPCHECK_NO_AVX512": "1"}),
                                                  (["--check", "memory"], {"WARPCHECK_PORTABLE": "1"})],
                         ids=["vectorised", "native", "native-avx2", "portable"])
def test_every_form_gives_what_the_gpu_gave(recorded, probes, options, environment):
    module, folder = probes
    ours = module.run(folder, [WARPCHECK, *options, build("instructions/runner.cu", "-arch=compute_90")], environment)
    assert [name for name in recorded if not results.agrees(name, ours[name], recorded[name])] == []


def test_every_form_that_ptxas_accepts_is_recorded(recorded, tmp_path):
    names = probe_names(subprocess.check_output([LIST_FORMS], text=True).splitlines())
    assert accepted([name for name in names if name not in recorded], tmp_path) == [], "run instructions/record"


def test_printf_formats():
    run = check(build("instructions/printf_formats.cu", "-arch=compute_90"))
    assert (run.status, run.stdout) == (0, (results.RECORDED / "printf_formats.txt").read_text()), run.stderr


@pytest.mark.parametrize("name, errors", [("tensor_copies", set()), ("clusters", {"invalid-launch"})])
def test_programs_for_sm_90(name, errors):
    """They also ask for what a GPU turns down."""
    run = check(build(f"instructions/{name}.cu", "-gencode=arch=compute_90a,code=compute_90a"),
                repeated_warnings=["api-error"])
    assert set(run.kinds) == errors, run.stderr
    assert run.stdout.splitlines() == (results.RECORDED / f"{name}.txt").read_text().splitlines()


def test_math_library():
    """Many functions start from an approximate instruction, so the last places may differ."""
    run = check(build("instructions/math_library.cu", "-arch=compute_90"))
    assert run.status == 0, run.stderr
    recorded = (results.RECORDED / "math_library.txt").read_text()
    for ours, theirs in zip(run.stdout.splitlines(), recorded.splitlines(), strict=True):
        kind = ours.split()[0]
        pairs = zip(ours.split(":")[1].split(), theirs.split(":")[1].split(), strict=True)
        relative = 2 ** -22 if kind == "f32" else 2 ** -52
        assert [(a, b) for a, b in pairs if not results.is_close(int(a, 16), int(b, 16), kind, relative)] == [], ours
