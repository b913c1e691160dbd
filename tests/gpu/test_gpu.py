"""`warpcheck --gpu`. With WARPCHECK_ON_GPU=1 it runs on the machine's GPU, and otherwise the CPU device stands in."""

import json
import os
import re
import sys
from functools import cache
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "command"))
from harness import DEBUG, OPTIMISED, TOOLKIT, WARPCHECK, Run, build, check, command  # noqa: E402

IS_ON_GPU = os.environ.get("WARPCHECK_ON_GPU") == "1"
CASES = HERE.parent / "command/cases"
COMPARED = [HERE / "accesses.cu", CASES / "bounds.cu", CASES / "pool.cu"]
# The checks know nothing of the blocks of the device's heap, or of which memory has been written.
ONLY_ON_THE_CPU_DEVICE = {"device_heap", "a_fresh_piece_holds_nothing"}
# On a GPU a tile is one access, a copy has no elements to count, and the end of a loop that ran away is no finding.
ROUGHLY_ALIKE = {"tile_with_too_long_a_stride", "asynchronous_copy_to_past_the_end", "loop_that_never_ends"}


@cache
def program_for_gpu(source, flags):
    if IS_ON_GPU:
        return build(source, *flags)
    runtime = build(HERE / "small_runtime.cpp", "-c")
    runtime = runtime.rename(runtime.with_suffix(".o")) if runtime.exists() else runtime.with_suffix(".o")
    stubs = next(TOOLKIT.glob("**/stubs/libcuda.so")).parent
    return build(
        source, *flags, runtime, "-cudart", "none", "-Xlinker=--wrap=__cudaRegisterFatBinary", f"-L{stubs}", "-lcuda"
    )


def on_gpu(tmp_path, *arguments, variables=()):
    """The run, and its JSON report."""
    report = tmp_path / "gpu.json"
    inner = ["--gpu", "--json", report, *arguments]
    # What the checks let through must not be a fault to the stand-in either.
    outer = (
        []
        if IS_ON_GPU
        else ["--check", "memory", "--error-exitcode", "0", "--log-file", tmp_path / "outer.log", WARPCHECK]
    )
    done = command(*outer, *inner, env={**os.environ, **dict(variables)})
    written = json.loads(report.read_text())
    return Run(done.returncode, done.stdout, done.stderr, written["findings"], written["complete"]), written


def stand_in_found_nothing(tmp_path):
    return IS_ON_GPU or "error[" not in (tmp_path / "outer.log").read_text()


def compared_cases():
    return [
        pytest.param(source, name, id=f"{source.stem}-{name}")
        for source in COMPARED
        for name in re.findall(r"^CASE\((\w+)\)", source.read_text(), re.M)
        if name not in ONLY_ON_THE_CPU_DEVICE
    ]


def essence(finding, keys):
    return (finding["kind"], finding["stack"][0]["line"], *(str(finding.get(key)) for key in keys))


@pytest.mark.parametrize("source, name", compared_cases())
def test_findings_are_the_cpu_devices(source, name, tmp_path):
    expected = check("--check", "memory", build(source, *OPTIMISED), name)
    run, _ = on_gpu(tmp_path, program_for_gpu(source, OPTIMISED), name)
    assert (run.status, run.is_complete) == (1, True), run.stderr
    assert stand_in_found_nothing(tmp_path)
    if name in ROUGHLY_ALIKE:
        assert {essence(found, []) for found in run.errors} <= {essence(found, []) for found in expected.errors}
        return
    keys = ["message", "argument", "index", "block", "thread", "count", "allocation_size"]
    assert sorted(essence(found, keys) for found in run.errors) == sorted(
        essence(found, keys) for found in expected.errors
    )


@pytest.mark.parametrize("source, name", compared_cases())
@pytest.mark.parametrize("variables", [{}, {"WARPCHECK_PROVE_NOTHING": "1"}], ids=["proved", "unproved"])
def test_corrected_form_is_silent_and_right(source, name, variables, tmp_path):
    run, _ = on_gpu(tmp_path, program_for_gpu(source, OPTIMISED), name, "fixed", variables=variables)
    assert (run.status, run.findings, run.is_complete) == (0, [], True), run.stderr
    assert stand_in_found_nothing(tmp_path)


@pytest.mark.parametrize("source, name", [case for case in compared_cases() if case.values[0] == COMPARED[0]])
def test_build_for_debugging(source, name, tmp_path):
    twin, _ = on_gpu(tmp_path, program_for_gpu(source, DEBUG), name, "fixed")
    assert (twin.status, twin.findings) == (0, []), twin.stderr
    run, _ = on_gpu(tmp_path, program_for_gpu(source, DEBUG), name)
    assert run.status == 1, run.stderr


def test_thread_counts_once_for_its_line(tmp_path):
    on_cpu = check(build(COMPARED[0], *OPTIMISED), "narrow_atomic_at_the_end")
    run, _ = on_gpu(tmp_path, program_for_gpu(COMPARED[0], OPTIMISED), "narrow_atomic_at_the_end")
    assert [found["count"] for found in on_cpu.errors + run.errors] == [4, 4]


def other(tmp_path, *arguments):
    *options, name = arguments
    return on_gpu(tmp_path, *options, program_for_gpu(HERE / "others.cu", OPTIMISED), *name.split())


@pytest.mark.parametrize(
    "name, kind",
    [
        ("race_in_the_last_block", "data-race"),
        ("unwritten_shared_memory", "uninitialized"),
        ("barrier_in_a_branch", "barrier-divergence"),
    ],
)
def test_sampled_blocks(name, kind, tmp_path):
    twin, report = other(tmp_path, "--check", "race,sync,init", name + " fixed")
    assert (twin.status, twin.findings, report["gpu"]["dropped_blocks"]) == (0, [], 0), twin.stderr
    assert re.search(rf"memory; in {report['gpu']['sampled_blocks']} sampled blocks?: race, sync, init", twin.stderr)
    run, _ = other(tmp_path, "--check", "race,sync,init", name)
    assert run.status == 1 and kind in run.kinds, run.stderr
    plain, _ = other(tmp_path, name)
    assert plain.findings == [] and plain.stderr.endswith("checked on the GPU: memory\n"), plain.stderr


def test_block_that_waits_for_another_is_dropped(tmp_path):
    run, report = other(tmp_path, "--check", "race,sync,init", "blocks_that_wait_for_each_other")
    assert (run.status, run.findings) == (0, []), run.stderr
    assert (report["gpu"]["sampled_blocks"], report["gpu"]["dropped_blocks"]) == (1, 3)
    assert "in 1 sampled block, with 3 more dropped" in run.stderr


@pytest.mark.parametrize(
    "name, kind",
    [
        ("graph_with_freed_memory", "use-after-free"),
        ("double_free", "invalid-free"),
        ("copy_past_the_end", "out-of-bounds"),
        ("block_that_is_too_large", "invalid-launch"),
        ("no_wait_before_the_end", "out-of-bounds"),
    ],
)
def test_faults_that_the_host_sees(name, kind, tmp_path):
    twin, _ = other(tmp_path, name + " fixed")
    assert (twin.status, twin.findings) == (0, []), twin.stderr
    run, _ = other(tmp_path, name)
    assert (run.status, run.kinds) == (1, [kind]), run.stderr


@pytest.mark.skipif(not IS_ON_GPU, reason="the CPU device scatters the blocks of its heap")
def test_pointers_into_the_heap(tmp_path):
    twin, _ = other(tmp_path, "rows_in_the_heap fixed")
    assert (twin.status, twin.findings) == (0, []), twin.stderr
    run, _ = other(tmp_path, "rows_in_the_heap")
    assert [(found["kind"], found["argument"]) for found in run.errors] == [("out-of-bounds", 2)], run.stderr


def test_unchecked_kernels_are_named_and_counted(tmp_path):
    run, report = other(tmp_path, "function_pointers fixed")
    assert (run.status, run.is_complete, report["launches"]) == (0, False, 4), run.stderr
    assert report["gpu"]["unchecked_kernels"] == [
        {"name": "apply", "reason": "its code takes the address of a function, or launches a kernel", "launches": 3}
    ]
    assert "apply (3 launches)" in run.stderr and "3 launches of 1 kernel ran unchecked" in run.stderr
    merged = command("merge", tmp_path / "gpu.json", tmp_path / "gpu.json")
    assert "apply (6 launches)" in merged.stderr


def test_run_with_nothing_checked_fails(tmp_path):
    run, _ = other(tmp_path, "function_pointers")
    assert run.status == 125 and "nothing was checked" in run.stderr, run.stderr


@pytest.mark.parametrize(
    "name, line",
    [
        ("index_into_a_neighbour", "gather: 1 of 3"),
        ("either_of_two_arguments", "copy_either: 0 of 2"),
        ("two_buffers_in_turn", "relax: 0 of"),
    ],
)
def test_only_what_is_not_proved_is_checked(name, line, tmp_path):
    run, _ = on_gpu(tmp_path, "--statistics", program_for_gpu(COMPARED[0], OPTIMISED), name, "fixed")
    assert line in run.stderr


def test_filters_and_suppressions(tmp_path):
    run, _ = other(tmp_path, "--kernel-name", "choose", "--check", "race", "race_in_the_last_block")
    assert run.findings == [] and "only the selected launches were checked" in run.stderr, run.stderr
    other(tmp_path, "--write-suppressions", tmp_path / "known.toml", "no_wait_before_the_end")
    run, _ = other(tmp_path, "--suppressions", tmp_path / "known.toml", "no_wait_before_the_end")
    assert run.status == 0 and "1 suppressed" in run.stderr, run.stderr


@pytest.mark.parametrize(
    "option", ["--leak-check", "--nan-check", "--timeout=5", "--schedules=2", "--arch=sm_90", "--coverage=lines"]
)
def test_check_that_needs_the_cpu_device_is_refused(option):
    done = command("--gpu", option, "true")
    assert done.returncode == 125 and option.partition("=")[0] + " needs the CPU device" in done.stderr


@pytest.mark.skipif(IS_ON_GPU, reason="the schema needs a package that such a machine may lack")
def test_report_fits_its_schema(tmp_path):
    _, report = other(tmp_path, "function_pointers fixed")
    pytest.importorskip("jsonschema").validate(
        report, json.loads((HERE.parents[1] / "docs/schema/report.schema.json").read_text())
    )


def test_no_gpu(tmp_path):
    done = command("--gpu", "touch", tmp_path / "ran", env={**os.environ, "CUDA_VISIBLE_DEVICES": ""})
    assert done.returncode == 125 and "there is no GPU" in done.stderr and not (tmp_path / "ran").exists()
