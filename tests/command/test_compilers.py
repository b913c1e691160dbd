"""Programs that compile their kernels with NVRTC and nvJitLink as they run."""
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import NVCC, build, check

TOOLKIT = Path(shutil.which(NVCC)).resolve().parents[1]


@pytest.fixture
def run(tmp_path):
    program = build("programs/run_time_compiler.cpp", "-g", "-cudart", "none", "-lnvrtc", "-lnvJitLink", "-lcuda",
                    "-Xlinker", f"-rpath,{TOOLKIT}/lib64:{TOOLKIT}/lib")
    return lambda *arguments: check(program, *arguments, env={**os.environ, "WARPCHECK_CACHE": str(tmp_path / "my é cache")})


IN_HEADER = ("put.h", "   2 |   *at = value;  // In the header.\n")
IN_CALLER = ("caller.cu", "   3 |   values[threadIdx.x] = seven();\n")


@pytest.mark.parametrize(("way", "place"), [("cubin", IN_HEADER), ("unnamed", IN_HEADER), ("ptx", IN_HEADER),
                                            ("linked", IN_CALLER), ("lto", IN_CALLER)])
def test_overrun_is_shown_in_its_source(run, way, place):
    correct = run(way, "31")
    assert (correct.status, correct.findings) == (0, []), correct.stderr
    faulty = run(way, "32")
    assert (faulty.status, faulty.kinds) == (1, ["out-of-bounds"]), faulty.stderr
    assert Path(faulty.errors[0]["stack"][0]["file"]).name == place[0] and place[1] in faulty.stderr


def test_source_outlives_the_run(run):
    frame = run("cubin", "32").errors[0]["stack"][-1]
    assert Path(frame["file"]).name == "my kernel é.cu"
    assert Path(frame["file"]).read_text().splitlines()[frame["line"] - 1] == "  put(values + threadIdx.x, 7);"


def test_compilers_give_their_own_failures(run):
    broken = run("broken", "31")
    assert broken.status == 3 and "fill.cu(1): error" in broken.stdout
    assert run("unresolved", "31").status == 2
    assert run("virtual", "31").status == 4


def test_machine_code_from_elsewhere_is_refused(run, tmp_path):
    (tmp_path / "fill.cu").write_text('extern "C" __global__ void fill(int* values) { values[threadIdx.x] = 7; }')
    subprocess.run([NVCC, "-cubin", "-arch=sm_80", tmp_path / "fill.cu", "-o", tmp_path / "fill.cubin"], check=True)
    refused = run(tmp_path / "fill.cubin", "31")
    assert refused.status == 125 and "no PTX for the kernel fill" in refused.stderr
