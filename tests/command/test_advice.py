"""Follows each kind of advice in its faulty program, and sees the finding go.

The commonest kinds are applied here by the words of the report. For each other, a case in cases/ quotes the advice
and has a twin that follows it.
"""
import re
import shlex

import pytest
from harness import HERE, ROOT, build, check

SOURCE = HERE / "programs/advice.cu"
FLAGS = ("-arch=compute_90", "-g", "-lineinfo", f"-I{SOURCE.parent}")

# For each case: what its advice must say, the text to replace, and the new text, which may quote the advice.
REMEDIES = {
    "lanes_of_a_warp": (r"put a (__syncwarp\(\)) between", "// <lanes_of_a_warp>", r"\1;"),
    "warps_of_a_later_launch": (r"put a (__syncthreads\(\)) between", "// <warps_of_a_later_launch>", r"\1;"),
    "one_expression": (r"^use atomics, or give each", "counts[threadIdx.x % 2] += 1;", "atomicAdd(&counts[threadIdx.x % 2], 1);"),
    "overlapping_arguments": (r"^pass separate buffers, unless", "(values, values)", "(values, filled(64, 0))"),
    "blocks": (r"one writer, use atomics", "*total += 1;", "atomicAdd(total, 1);"),
    "scope": (r"use atomics of device scope", "atomicAdd_block", "atomicAdd"),
    "volatile_update": (r"use an atomic operation", "*count = *count + 1;", "atomicAdd(const_cast<int*>(count), 1);"),
    "barrier_before_wait": (r"put a (__syncthreads\(\)) after the wait", "// <barrier_before_wait>", r"\1;"),
    "no_wait": (r"commit the copy and wait for its group", "// <no_wait>",
                "__pipeline_commit(); __pipeline_wait_prior(0);"),
    "parity": (r"the parity of a wait is (phase % 2)", "phase / 2", r"\1"),
    "proxy_fence": (r"run (fence\.proxy\.async) after its stores", "// <proxy_fence>",
                    r'asm volatile("\1;" ::: "memory");'),
    "streams": (r"synchronise between them", "// <streams>", "cudaStreamSynchronize(stream);"),
    "host": (r"before this, synchronise the default stream", "// <host>", "cudaStreamSynchronize(nullptr);"),
    "host_pointer": (r"use (cudaMallocManaged)", "static_cast<int*>(calloc(64, sizeof(int)));",
                     r"nullptr; \1(&on_host, 64 * sizeof(int));"),
    "dynamic_size": (r"the size, in bytes, that the launch gives", "<<<1, 64, 64>>>", "<<<1, 64, 64 * sizeof(int)>>>"),
    "divisor": (r"test the divisor first", "// <divisor>", "if (divisor == 0) return;"),
    "read_only_cache": (r"read it with an ordinary load", "__ldg(&data[63 - threadIdx.x])", "data[63 - threadIdx.x]"),
}
FOLLOWED_ELSEWHERE = [
    "before this, synchronise {}",  # The remedy "host" has it with its stream's name.
    "build with `nvcc -g -lineinfo`",  # A test below.
    "tell the pool of the other stream",  # tests/python/test_pytorch.py
    "run this kernel on a GPU",  # It comes with a refusal, which is no fault of the program's.
]


@pytest.fixture(scope="module")
def faulty_runs():
    return {name: check(build(SOURCE, *FLAGS), name, repeated_warnings=["data-race"]) for name in REMEDIES}


def advice_in(run, name):
    assert run.errors, run.stderr
    advice = re.search(REMEDIES[name][0], run.errors[0]["help"])
    assert advice and advice[0] in run.stderr.split("\n\n")[0], run.stderr
    return advice


@pytest.fixture(scope="module")
def mended_program(faulty_runs, tmp_path_factory):
    text = SOURCE.read_text()
    for name, (_, old, new) in REMEDIES.items():
        assert text.count(old) == 1, name
        text = text.replace(old, advice_in(faulty_runs[name], name).expand(new))
    mended = tmp_path_factory.mktemp("advice") / "mended.cu"
    mended.write_text(text)
    return build(mended, *FLAGS)


def advice_in_the_source():
    for file in (ROOT / "src").rglob("*.cpp"):
        if file.relative_to(ROOT).parts[1] in ("api", "detect", "device"):
            for statement in re.findall(r'\bhelp \+?=((?:"[^"]*"|[^";])*);', file.read_text()):
                texts = re.findall(r'"([^"]*)"', re.sub(r'"\s+"', "", statement))
                yield from (text for text in texts if len(text.split()) > 2)


def test_every_kind_of_advice_is_followed():
    quoted = [re.escape(text) for file in HERE.glob("cases/*.cu")
              for marker in re.findall(r"// advice: (.*)", file.read_text()) for text in shlex.split(marker)]
    followed = re.compile("|".join([*quoted, *(pattern for pattern, _, _ in REMEDIES.values()), *map(re.escape, FOLLOWED_ELSEWHERE)]))
    advice = set(advice_in_the_source())
    assert len(advice) > 50 and sorted(text for text in advice if not followed.search(text)) == []


def test_every_case_has_a_remedy():
    assert re.findall(r"^CASE\((\w+)\)", SOURCE.read_text(), re.M) == list(REMEDIES)


@pytest.mark.parametrize("name", REMEDIES)
def test_the_advice_mends_the_fault(name, mended_program):
    run = check(mended_program, name)
    assert (run.status, run.findings) == (0, []), run.stderr


def test_a_race_that_widens_stays_one_finding(faulty_runs):
    run = faulty_runs["warps_of_a_later_launch"]
    assert [error["between"] for error in run.errors] == ["warps"]
    assert "__syncwarp" not in run.stderr and "widens" not in run.errors[0]


def test_the_flags_that_are_advised_give_lines():
    source = ROOT / "examples/command/dequantize.cu"
    flags = re.search("build with `nvcc (.*)`", check(build(source, "-arch=compute_80")).errors[0]["help"])[1]
    assert check(build(source, "-arch=compute_80", *flags.split())).errors[0]["stack"][0]["line"] == 8
