"""ptxas accepts the twins of kernels that use every kind of access."""

import os
import subprocess

import pytest
from test_gpu import CASES, HERE, TOOLKIT, build


@pytest.mark.parametrize(
    "source, arch, lines",
    [
        (HERE / "accesses.cu", "sm_80", "-lineinfo"),
        (CASES / "bounds.cu", "sm_80", "-G"),
        (CASES / "fragments.cu", "sm_90", "-lineinfo"),
        (CASES / "async_copies.cu", "sm_90", "-lineinfo"),
        (CASES / "bulk_copies.cu", "sm_90", "-lineinfo"),
        (CASES / "clusters.cu", "sm_90", "-lineinfo"),
        (CASES / "wgmma.cu", "sm_90a", "-lineinfo"),
        (CASES / "textures.cu", "sm_75", "-lineinfo"),
    ],
    ids=lambda value: getattr(value, "stem", None),
)
@pytest.mark.skipif("WARPCHECK_WRITE_TWINS" not in os.environ, reason="CTest says where write_twins is")
def test_twins_compile(source, arch, lines, tmp_path):
    ptx = build(source, "-ptx", "-arch=" + arch, lines)
    refused = subprocess.run(
        [os.environ["WARPCHECK_WRITE_TWINS"], ptx, tmp_path], capture_output=True, text=True, check=True
    )
    twins = list(tmp_path.iterdir())
    assert refused.stdout == "" and twins
    for twin in twins:
        done = subprocess.run(
            [TOOLKIT / "bin/ptxas", "-arch", arch, twin, "-o", os.devnull], capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
