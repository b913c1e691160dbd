"""The installed command and plug-in. These tests start runs of their own, so they run under plain pytest."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import warpcheck

PROGRAMS = Path(__file__).with_name("programs")
COMMAND = Path(sys.executable).with_name("warpcheck")
OVERRUN = "import sys; sys.path.insert(0, '.')\nfrom kernels import launch\nlaunch('fill', 9)"


@pytest.fixture
def run(tmp_path):
    folder = shutil.copytree(PROGRAMS, tmp_path / "my tésts")

    def start(*command, **variables):
        environment = {**os.environ, **variables}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=300)
        report = folder / "report.json"
        done.findings = json.loads(report.read_text())["findings"] if report.exists() else None
        done.outcomes = {name: outcome for outcome, name in re.findall(r"(?m)^([A-Z]+) suite.py::(\w+)", done.stdout)}
        return done

    start.folder = folder
    return start


def checked_pytest(*arguments):
    return sys.executable, "-m", "pytest", "--warpcheck", "--warpcheck-json=report.json", "-rA", "suite.py", *arguments


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_finding_fails_only_its_own_test(run, workers):
    done = run(*checked_pytest("-n", workers, "-k", "not refused"))
    failed = {name for name, outcome in done.outcomes.items() if outcome == "FAILED"}
    assert failed == {
        "test_overrun",
        "test_same_overrun",
        "test_trap",
        "test_expected_in_vain",
        "test_overrun_in_xfail",
    }
    assert done.returncode == 1 and "5 passed, 1 skipped" in done.stdout
    assert "expected data-race, and found none" in done.stdout
    assert re.search(r"launched at kernels.py:\d+, from suite.py:15\n", done.stdout)
    assert sorted(finding["kind"] for finding in done.findings) == ["out-of-bounds", "trap"]
    assert "error[" not in done.stderr


def test_a_worker_that_is_slow_to_exit_is_not_killed(run):
    (run.folder / "conftest.py").write_text(
        "import atexit, os, time\nif 'PYTEST_XDIST_WORKER' in os.environ: atexit.register(time.sleep, 11)"
    )
    done = run(*checked_pytest("-n", "1", "-k", "captured"))
    assert done.returncode == 0 and "not fully checked" not in done.stderr


def test_expected_and_captured_findings_leave_the_run_clean(run):
    done = run(
        *checked_pytest(
            "-k", "captured or (expected and not vain)", "--warpcheck-html=r.html", "--warpcheck-sarif=r.sarif"
        )
    )
    assert (done.returncode, done.findings) == (0, []) and "2 passed" in done.stdout
    assert (run.folder / "r.html").exists() and (run.folder / "r.sarif").exists()


def test_a_refusal_fails_its_test_and_the_run_goes_on(run):
    done = run(*checked_pytest("-k", "refus"))
    assert done.outcomes == {"test_refused": "FAILED", "test_clean_after_refusal": "PASSED"}
    assert done.returncode == 125


def test_a_suppressed_finding_fails_no_test(run):
    run(*checked_pytest("-k", "same_overrun", "--warpcheck-options=--write-suppressions 'known faults.toml'"))
    done = run(*checked_pytest("-k", "same_overrun", "--warpcheck-options=--suppressions 'known faults.toml'"))
    assert done.returncode == 0 and "1 suppressed" in done.stderr


def test_the_plug_in_does_nothing_unless_asked(run):
    (run.folder / "plain.py").write_text(
        "import pytest, warpcheck\n@pytest.mark.warpcheck_skip\ndef test(): assert not warpcheck.is_active()"
    )
    assert "1 passed" in run(sys.executable, "-m", "pytest", "--strict-markers", "plain.py").stdout


def test_capture_needs_the_device():
    with pytest.raises(RuntimeError, match="pytest --warpcheck"), warpcheck.capture():
        pass


def test_findings_of_a_block_survive_a_crash(run):
    program = f"import os, warpcheck\nwith warpcheck.capture():\n  exec({OVERRUN!r})\n  os.abort()"
    done = run(COMMAND, "--json", "report.json", sys.executable, "-c", program)
    assert [finding["kind"] for finding in done.findings] == ["out-of-bounds"]


def test_stacks_show_python_even_in_isolated_mode(run):
    done = run(COMMAND, "--json", "report.json", sys.executable, "-I", "-c", OVERRUN)
    launched = next(other["stack"] for other in done.findings[0]["related"] if other["role"] == "launched")
    assert [(Path(frame["file"]).name, frame["function"]) for frame in launched] == [
        ("kernels.py", "launch"),
        ("<string>", "<module>"),
    ]
    assert done.returncode == 1 and launched[1]["line"] == 3


@pytest.mark.parametrize(("version", "cause"), [("2.1.0", "2.1.0 is too old"), ("99.0", "AttributeError")])
def test_an_adapter_that_does_not_fit_is_refused(run, version, cause):
    (run.folder / "torch").mkdir()
    (run.folder / "torch/__init__.py").write_text(f"__version__ = {version!r}")
    done = run(COMMAND, sys.executable, "-c", "try:\n  import torch\nexcept BaseException: pass\nprint('went on')")
    assert done.returncode == 125 and "went on" not in done.stdout
    assert "the adapter for PyTorch does not fit" in done.stderr and cause in done.stderr


@pytest.mark.parametrize(
    ("module", "version", "cause"),
    [
        ("cupy", "13.6.0", "CuPy does not fit the installed version: 13.6.0 is too old"),
        ("cupy", "99.0", "CuPy does not fit the installed version: AttributeError"),
        ("warp", "1.0.2", "Warp does not fit the installed version: 1.0.2 is too old"),
        ("cuda.core", "0.3.2", "cuda.core does not fit the installed version: 0.3.2 is too old"),
    ],
)
def test_other_adapters_that_do_not_fit_are_refused(run, module, version, cause):
    for depth in range(module.count(".") + 1):
        folder = run.folder.joinpath(*module.split(".")[: depth + 1])
        folder.mkdir()
        (folder / "__init__.py").write_text(f"__version__ = {version!r}")
    done = run(COMMAND, sys.executable, "-c", f"import {module}")
    assert done.returncode == 125 and cause in done.stderr


@pytest.mark.parametrize(("version", "cause"), [("0.20.0", "0.20.0 is too old"), ("99.0", "AttributeError")])
def test_a_numba_cuda_that_does_not_fit_is_refused(run, version, cause):
    (run.folder / "numba/cuda").mkdir(parents=True)
    (run.folder / "numba/__init__.py").touch()
    (run.folder / "numba/cuda/dispatcher.py").touch()
    (run.folder / "numba/cuda/__init__.py").write_text("import numba_cuda")
    (run.folder / "numba_cuda.py").write_text(f"__version__ = {version!r}")
    done = run(COMMAND, sys.executable, "-S", "-c", "import numba.cuda.dispatcher")
    assert done.returncode == 125 and "the adapter for numba-cuda does not fit" in done.stderr and cause in done.stderr


def test_numbas_simulator_is_not_used(run):
    done = run(COMMAND, sys.executable, "-c", "from numba import cuda; cuda.detect()", NUMBA_ENABLE_CUDASIM="1")
    assert "warpcheck CPU device" in done.stdout


def test_the_wheel_is_self_contained():
    package = Path(warpcheck.__file__).parent
    for program in ("bin/warpcheck", "lib/warpcheck/libwarpcheck_device.so"):
        listing = subprocess.run(["ldd", package / program], capture_output=True, text=True, check=True).stdout
        outside = {
            name for name, path in re.findall(r"(\S+)\.so\S* => (.*)", listing) if not path.startswith(str(package))
        }
        assert outside <= {"libc", "libm", "libgcc_s", "libstdc++"}


def test_an_operator_with_no_cpu_kernel_is_refused_by_name(run):
    done = run(
        COMMAND, sys.executable, "-c", "import torch; torch.batch_norm_stats(torch.ones(2, 2, device='cuda'), 0.1)"
    )
    assert done.returncode == 125 and "the operator aten::batch_norm_stats is not supported" in done.stderr
