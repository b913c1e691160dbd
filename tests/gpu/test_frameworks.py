"""The Python frameworks under `warpcheck --gpu`. They need a real GPU, since their own kernels have no PTX."""

import sys

import pytest
from test_gpu import HERE, IS_ON_GPU, on_gpu

pytestmark = pytest.mark.skipif(not IS_ON_GPU, reason="it needs a GPU")


def line_marked(script):
    return next(number for number, line in enumerate(script.read_text().splitlines(), 1) if "# The fault." in line)


@pytest.mark.parametrize(
    "options", [[], ["graph"], ["compiled"], ["sampled"]], ids=lambda options: "".join(options) or "eager"
)
def test_training_loop(options, tmp_path):
    pytest.importorskip("triton")
    script = HERE / "programs/train.py"
    checks = ["--check", "race,sync,init"] * ("sampled" in options)
    twin, report = on_gpu(tmp_path, *checks, sys.executable, script, "fixed", *options)
    assert (twin.status, twin.findings) == (0, []), twin.stderr
    assert {kernel["reason"] for kernel in report["gpu"]["unchecked_kernels"]} == {"it has no PTX"}, twin.stderr
    run, _ = on_gpu(tmp_path, *checks, sys.executable, script, *options)
    [found] = run.errors
    assert (found["kind"], found["stack"][0]["line"], found["parameter"]) == (
        "out-of-bounds",
        line_marked(script),
        "out",
    ), run.stderr
    assert found["allocation_size"] == 37 * 100 * 4


def test_array_in_cupys_pool(tmp_path):
    pytest.importorskip("cupy")
    script = HERE / "programs/pooled_array.py"
    twin, _ = on_gpu(tmp_path, sys.executable, script, "fixed")
    assert (twin.status, twin.findings) == (0, []), twin.stderr
    run, _ = on_gpu(tmp_path, sys.executable, script)
    assert [(found["kind"], found["index"]) for found in run.errors] == [("out-of-bounds", 100)], run.stderr
