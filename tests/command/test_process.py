"""The command line, exit statuses, and the ways in which a program can end."""
import json
import signal
import subprocess

import pytest
from harness import OPTIMISED, WARPCHECK, build, check


@pytest.fixture
def program():
    return build("programs/endings.cu", *OPTIMISED)


def test_clean_program_keeps_its_status_and_arguments(program):
    run = check(program, "clean", "--json", "two words", "")
    assert (run.status, run.stdout, run.stderr) == (7, "[--json][two words][]", "warpcheck: no errors in 1 launch\n")


def test_error_exitcode(program):
    assert [check("--error-exitcode", code, program).status for code in ("9", "0")] == [9, 0]


@pytest.mark.parametrize("value", ["yes", "no"])
def test_a_value_after_a_flag_of_compute_sanitizers(value):
    assert check("--force-blocking-launches", value, "--kill", value, "echo", "ran").stdout == "ran\n"


def test_printf(program):
    assert check(program, "print").stdout == "hey 0  1.50 ff|\nhey 1  1.50 ff|\n"


def test_assert_fails_the_context(program):
    run = check(program, "assert")
    assert (run.kinds, run.stdout) == (["assertion"], "cudaErrorAssert cudaErrorAssert\n")


@pytest.mark.parametrize("how", ["_exit", "abort", "crash", "thread"])
def test_findings_outlive_the_program(program, how):
    run = check(program, how)
    assert (run.status, run.kinds) == (1, ["out-of-bounds"])


def test_programs_own_signal_handler_still_runs(program):
    assert check("--error-exitcode", "0", program, "handler").status == 42


def test_fork(program):
    assert check(program, "fork", warnings=["api-error"]).stdout == "child 0, parent 0\n"


def test_interrupted_launch_keeps_its_findings(program, tmp_path):
    with subprocess.Popen([WARPCHECK, "--json", tmp_path / "report", program, "interrupt"], stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert "ended by SIGTERM" in process.stderr.read()
    assert [finding["kind"] for finding in json.loads((tmp_path / "report").read_text())["findings"]] == ["out-of-bounds"]


def test_children_are_checked_and_their_repeats_merge(program):
    run = check("sh", "-c", '"$0" clean; "$0" & "$0"; wait', program)
    assert (run.status, [error["count"] for error in run.errors]) == (1, [2]) and "in 3 launches" in run.stderr


@pytest.mark.parametrize("how, name", [("instruction", "%pm0"), ("call", "cudaIpcGetMemHandle is not supported")])
def test_unsupported_is_refused_by_name(program, how, name):
    run = check("--error-exitcode", "0", program, how)
    assert run.status == 125 and name in run.stderr and "not fully checked" in run.stderr


@pytest.mark.parametrize("arguments, text", [
    ([], "program"), (["--check", "typo", "true"], "typo"), (["--threads", "0", "true"], "--threads"),
    (["--bogus", "true"], "--bogus"), (["./absent"], "cannot start ./absent"), (["absent.cu"], "no file absent.cu"),
    (["--timeout", "5s", "true"], "seconds with no unit"), (["--sarif", "/absent/report", "true"], "/absent/report")])
def test_bad_command_lines(arguments, text):
    run = check(*arguments)
    assert run.status == 125 and text in run.stderr
