"""Registers limit launches and occupancy, whether they are read from machine code or counted by ptxas."""
import os

import pytest
from harness import build, check

PROGRAM = "programs/registers.cu"
CAPPED = "-maxrregcount=72"


@pytest.mark.parametrize("flags", [("-arch=sm_80",), ("-arch=sm_80", "-Xfatbin=-compress-all"), ("-arch=compute_80",)])
def test_one_count_decides_attributes_occupancy_and_launches(flags):
    program = build(PROGRAM, CAPPED, *flags)
    fitting = check(program, "0")
    assert (fitting.status, fitting.stdout) == (0, "72 896 9 cudaSuccess\n"), fitting.stderr
    too_large = check(program, "1")
    assert too_large.kinds == ["invalid-launch"] and "72 registers" in too_large.stderr
    assert too_large.stdout == "72 896 9 cudaErrorLaunchOutOfResources\n"


def test_registers_limit_nothing_when_ptxas_fails(tmp_path):
    (tmp_path / "ptxas").symlink_to("/bin/false")
    run = check(build(PROGRAM, CAPPED, "-arch=compute_80"), "0",
                env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert (run.status, run.stdout) == (0, "32 1024 21 cudaSuccess\n"), run.stderr
