"""Replays what a real GPU answered to the programs in oracle/. `oracle/record` makes the recordings."""
import re
import struct

import pytest
from harness import HERE, OPTIMISED, build, check

RECORDINGS = {(program, part): lines for program in ("runtime_errors", "arguments", "driver_errors") for part, lines in
              re.findall(r"^== (\w+)\n((?:[^=].*\n)*)", (HERE / f"oracle/{program}.txt").read_text(), re.M)}

# What the CPU device answers where it departs from the GPU on purpose.
DEPARTURES = {
    # Memory goes back to its pool at once.
    "pools": ["bytes = 0"],
    # The overrun is a finding, though the GPU does not notice it during a capture.
    "captures": ["(cudaMemsetAsync(device, 0, 8, stream)): cudaErrorInvalidValue, then cudaErrorInvalidValue"],
    # After a failed kernel, cudaDeviceReset makes the device usable again.
    "assert": ["cudaMalloc(&memory, 4): cudaSuccess, then cudaSuccess"],
    "trap": ["cudaMalloc(&memory, 4): cudaSuccess, then cudaSuccess"],
    # A node's copy goes by its pointers, whichever direction it was given.
    "node_queries": ["moved.kind = 4"],
    # This code names the cause.
    "no_context": ["launch(reinterpret_cast<CUfunction>(library_kernel)): CUDA_ERROR_INVALID_CONTEXT"],
    # A function that nothing defines is refused when a kernel calls it, and not as the code is loaded or linked.
    "modules": ["cuModuleLoadData(&module, kCaller): CUDA_SUCCESS", "cuLinkComplete(link, &host, &size): CUDA_SUCCESS"],
    # The GPU maps memory past the end of a reservation, and then cannot free that.
    "virtual_memory": ["cuMemMap(memory + 7 * page, 2 * page, 0, second, 0): CUDA_ERROR_INVALID_VALUE",
                       "cuMemAddressFree(memory, 8 * page): CUDA_SUCCESS"],
}


@pytest.mark.parametrize("program, part", RECORDINGS)
def test_error_codes(program, part):
    built = build(f"oracle/{program}.cu", *OPTIMISED, "-lcuda")
    lines = check(built, part, repeated_warnings=["api-error", "aliasing"]).stdout.splitlines()
    recorded = RECORDINGS[program, part].splitlines()
    assert len(lines) == len(recorded)
    assert [line for line, expected in zip(lines, recorded) if line != expected] == DEPARTURES.get(part, [])


def test_a_batch_may_take_its_source_at_once():
    run = check(build("oracle/arguments.cu", *OPTIMISED, "-lcuda"), "batches", repeated_warnings=["api-error"])
    assert (run.status, run.kinds) == (0, []), run.stderr


@pytest.mark.parametrize("what, name", [("io_memory", "cudaHostRegisterIoMemory"),
                                        ("programmatic_edge", "graph edges with a port")])
def test_an_argument_that_cannot_be_honoured_is_refused(what, name):
    run = check(build("programs/requests.cu", *OPTIMISED), what)
    assert run.status == 125 and name in run.stderr


@pytest.mark.parametrize("arch, limits", [("sm_87", "8.7 1536 16 164"), ("sm_103", "10.3 2048 32 228"), ("sm_110", "11.0 1536 24 228")])
def test_cards(arch, limits):
    assert check("--arch", arch, build("programs/requests.cu", *OPTIMISED), "card").stdout.strip() == limits


def floats(words):
    return [struct.unpack("f", struct.pack("I", int(word, 16)))[0] for word in words.split()]


def test_textures_and_surfaces():
    run = check(build("oracle/textures.cu", *OPTIMISED), warnings=["api-error"] * 2)
    assert run.kinds == [], run.stderr
    results = dict(line.split(":") for line in run.stdout.splitlines())
    recorded = dict(line.split(":") for line in (HERE / "oracle/textures.txt").read_text().splitlines())
    for name in [name for name in recorded if name.startswith("gradient blended")]:
        # The GPU approximates the logarithm that chooses the level.
        assert floats(results.pop(name)) == pytest.approx(floats(recorded.pop(name)), abs=1 / 256), name
    assert results == recorded
