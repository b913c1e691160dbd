"""Replays what a real GPU gave to the programs in libraries/. `libraries/record` makes the recordings."""
import lzma
import re

import pytest
from harness import HERE, OPTIMISED, TOOLKIT, build, check, needs_libraries

pytestmark = needs_libraries
LIBRARIES = {"blas": "-lcublas", "blas_lt": "-lcublasLt", "fft": "-lcufft", "random": "-lcurand"}
RECORDINGS = {(program, part): lines.splitlines() for program in LIBRARIES for part, lines in re.findall(
    r"^== (\w+)\n((?:[^=].*\n)*)", lzma.decompress((HERE / f"libraries/recorded/{program}.txt.xz").read_bytes()).decode(), re.M)}

# How far an element may be from the GPU's, as a share of the largest in its array or else of 1.
# docs/math-libraries.md has the same.
BOUNDS = {"f64": 1e-13, "f32": 1e-5, "fast": 2e-3, "f16": 1e-3, "half-sums": 4e-3, "bf16": 8e-3, "i8": 0, "i32": 0, "i64": 0}

# The calls that differ from the GPU's.
DEPARTURES = {
    # Its array still holds what gemv made of operations that do not exist.
    ("blas", "misuse"): ["Cherk 0 1 2 2 2 2: 0"],
    # A graph's second launch draws new numbers, but not those that a GPU does.
    ("random", "capture"): ["launch: 0"] * 2,
    # The library's own code for a host is 1e-7 off here.
    ("random", "numbers"): ["141 normal doubles: 0"],
    # cuFFT makes a plan with a second length of 0, though its manual says that it does not.
    ("fft", "misuse"): ["cufftPlan2d(&plan, 4, 0, CUFFT_C2C): 8"],
    # A null pointer is a finding. A GPU's status says whether its kernel had failed yet.
    ("fft", "misuse_of_output"): [
        "execute(plan, CUFFT_C2C, IsInput ? nullptr : data.get(), IsInput ? data.get() : nullptr): 0"],
}


def elements_of(array):
    kind, *elements = array.split()
    return kind, {index: float(value) for index, value in (element.split("=") for element in elements)}


def agrees(ours, theirs):
    (status, *arrays), (recorded_status, *recorded_arrays) = ours.split(" | "), theirs.split(" | ")
    if status != recorded_status:
        return False
    for (kind, own), (_, recorded) in zip(map(elements_of, arrays), map(elements_of, recorded_arrays), strict=True):
        bound = BOUNDS[kind] * max([1, *map(abs, recorded.values())])
        if own.keys() != recorded.keys() or any(abs(own[at] - value) > bound or (own[at] != own[at]) != (value != value)
                                                for at, value in recorded.items()):
            return False
    return True


@pytest.mark.parametrize("program, part", RECORDINGS)
def test_results_and_statuses(program, part):
    run = check(build(f"libraries/{program}.cu", *OPTIMISED, LIBRARIES[program]), part, repeated_warnings=["api-error"])
    lines = run.stdout.splitlines()
    assert len(lines) == len(RECORDINGS[program, part]), run.stderr
    different = [line.split(" | ")[0] for line, recorded in zip(lines, RECORDINGS[program, part]) if not agrees(line, recorded)]
    assert different == DEPARTURES.get((program, part), [])
    assert run.kinds == [] or part.startswith(("misuse", "transfers", "capture")), run.stderr


@pytest.mark.parametrize("file, prefix, refused, text", [
    ("libcudnn.so", "cudnn", "cudnnConvolutionForward", "cudnnConvolutionForward is not supported"),
    ("libcusparse.so", "cusparse", "cusparseSpMV", "cusparseSpMV is not supported"),
    ("libcusolver.so", "cusolverDn", "cusolverDnSpotrf", "cusolverDnSpotrf is not supported"),
    ("libnccl.so", "ncclComm", "ncclAllReduce", "ncclAllReduce is not supported"),
    ("libcublas.so", "cublas", "cublasSgelsBatched", "cublasSgelsBatched is not supported"),
    ("libcublas.so", "cublas", "cublasSgemm", "cublasSgemm of cuBLAS's legacy interface is not supported"),
])
def test_a_handle_is_made_and_what_is_unsupported_is_refused(file, prefix, refused, text):
    library = next(TOOLKIT.glob(f"**/{file}"), None) or pytest.skip(f"this toolkit has no {file}")
    program = build("libraries/handles.cu", *OPTIMISED)
    run = check(program, library, prefix)
    assert (run.status, run.stdout) == (0, "0 0 0 "), run.stderr
    run = check(program, library, prefix, refused)
    assert run.status == 125 and text in run.stderr


def test_calls_count_as_launches():
    run = check("--require-launch", build("libraries/fft.cu", *OPTIMISED, "-lcufft"), "other_calls")
    assert run.status == 0 and "no errors in 6 launches" in run.stderr


def test_a_library_does_not_choose_the_card():
    program = build("programs/requests.cu", *OPTIMISED, "-Xlinker", "--no-as-needed", "-lcurand")
    assert check(program, "card").stdout.startswith("8.0 ")
