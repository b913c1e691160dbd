"""A run that was not fully checked never looks clean."""
import json
import os
import signal
import subprocess

import pytest
from harness import OPTIMISED, WARPCHECK, build, check, command



@pytest.fixture
def program():
    return build("programs/mishaps.cu", *OPTIMISED)


def test_a_timeout_between_two_blocks(program):
    run = check("--timeout", "0.2", program, "many_blocks")
    assert (run.status, run.kinds, run.is_complete) == (1, ["deadlock"], False) and "1 launch was cut short" in run.stderr


def test_a_suppressed_timeout_is_still_incomplete(program, tmp_path):
    (tmp_path / "known").write_text('[[suppress]]\nkind = "deadlock"')
    assert check("--timeout", "0.2", "--suppressions", tmp_path / "known", program, "many_blocks").status == 125


@pytest.mark.parametrize("how", ["_exit", "quick_exit", "exit_group", "exec"])
def test_leaving_with_a_launch_queued(program, how):
    run = check(program, "queued", how)
    assert (run.status, run.is_complete) == (125, False) and "1 launch never finished" in run.stderr


@pytest.mark.parametrize("how", ["_exit", "quick_exit", "exec"])
def test_leaving_after_the_last_launch_is_complete(program, how):
    run = check(program, "finished", how)
    assert (run.status, run.is_complete) == (0, True)


def test_a_kernel_left_waiting_for_the_host(program):
    assert check(program, "abandoned").status == 125


@pytest.mark.parametrize("how, number", [("abort", signal.SIGABRT), ("kill", signal.SIGKILL)])
def test_every_format_shows_a_crash(program, tmp_path, how, number):
    done = command("--json", "a.json", "--sarif", "a.sarif", "--html", "a.html", program, "finished", how, cwd=tmp_path)
    assert done.returncode == 128 + number
    assert json.loads((tmp_path / "a.json").read_text())["complete"] is False
    assert json.loads((tmp_path / "a.sarif").read_text())["runs"][0]["invocations"][0]["executionSuccessful"] is False
    assert "This report is incomplete" in (tmp_path / "a.html").read_text()
    merged = command("merge", "--json", "b.json", "a.json", cwd=tmp_path)
    assert merged.returncode == 125 and number.name in merged.stderr
    assert json.loads((tmp_path / "b.json").read_text())["complete"] is False


def test_a_crash_that_a_script_ignores(program):
    run = check("sh", "-c", '"$0" finished abort; true', program)
    assert (run.status, run.is_complete) == (0, False) and "1 process that used CUDA crashed" in run.stderr


def test_a_launch_behind_a_host_function_still_runs_at_exit(program):
    assert check(program, "held_up").kinds == ["out-of-bounds"]


def test_a_process_put_in_the_background_is_waited_for(program):
    run = check("sh", "-c", '"$0" fault &', program)
    assert run.kinds == ["out-of-bounds"] or "left 1 CUDA process running" in run.stderr


def test_a_process_left_running(program):
    run = check("sh", "-c", '{ "$0" endless 2>&1 & } | head -n 1', program)
    assert (run.status, run.is_complete) == (125, False) and "left 1 CUDA process running" in run.stderr


@pytest.mark.parametrize("how", ["execve", "execle", "execlp", "posix_spawn", "system", "popen"])
def test_a_child_with_no_environment_is_followed(program, how):
    assert check(program, "child", how).kinds == ["out-of-bounds"]


@pytest.mark.parametrize("wrapper", [("env", "-i"), ("env", "LD_PRELOAD=libm.so.6"), ("env", "-u", "WARPCHECK_JOURNAL")])
def test_a_wrapper_that_changes_the_environment(program, wrapper):
    assert check(*wrapper, program, "fault").kinds == ["out-of-bounds"]


def test_a_program_that_clears_its_own_environment(program):
    assert check(program, "cleared").kinds == ["out-of-bounds"]


def test_a_static_child_is_refused():
    static = build("programs/branches.cu", *OPTIMISED, "-Xcompiler", "-static")
    path = os.environ | {"PATH": f"{static.parent}:{os.environ['PATH']}"}
    for arguments in (["sh", "-c", f"{static.name}; true"], [static.name]):
        run = check(*arguments, env=path)
        assert (run.status, run.kinds, run.is_complete) == (125, ["unsupported"], False)
        assert "branches is linked fully statically" in run.stderr


def test_a_launch_after_fork(program):
    run = check(program, "fork")
    assert (run.status, run.kinds) == (1, ["invalid-launch"]) and "forked from one that had used CUDA" in run.stderr


def test_no_launch():
    run = check("sh", "-c", "exit 3")
    assert (run.status, run.stderr) == (3, "warpcheck: nothing was checked: the program launched no CUDA kernel\n")
    assert check("--require-launch", "true").status == 125


def test_a_filter_that_matches_nothing(program, tmp_path):
    done = command("--kernel-name", "typo", "--json", tmp_path / "a.json", program, "fault")
    assert done.returncode == 0 and "nothing was checked: the options that select launches matched none" in done.stderr
    assert check("--require-launch", "--kernel-name", "typo", program, "fault").status == 125
    assert command("merge", "--require-launch", tmp_path / "a.json").returncode == 125
    assert check("--require-launch", program, "finished").status == 0


@pytest.mark.parametrize("wrapper", [(), ("sh", "-c", '"$0" "$1"; true')])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_killing_the_command_ends_the_program(program, wrapper, number):
    with subprocess.Popen([WARPCHECK, *wrapper, program, "endless"], stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.send_signal(number)
        # The pipe closes only once the program has gone.
        assert process.communicate(timeout=60)[0] == ""


def test_statistics_after_an_interrupt(program):
    with subprocess.Popen([WARPCHECK, "--statistics", program, "endless"], stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          text=True) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        count = process.stderr.read().split()[1]
    assert int(count.replace(",", "")) > 100
