import numpy as np
import pytest
from numba import cuda, float32, types
from support import finds, related, text_at

pytestmark = pytest.mark.filterwarnings("ignore:.*(Grid size|Host array)")


@cuda.jit(device=True)
def store(row, column, value):
    row[column] = value


@cuda.jit
def scale(source, pair, slack):
    row, column = cuda.grid(2)
    if column < source.shape[1] + slack:
        store(pair[1][row], column, 2 * source[row, 0])


def test_overrun_by_one_is_told_in_python():
    x = np.ones((4, 25), np.float32)
    y = cuda.device_array_like(x)
    scale[1, (4, 32)](x, (cuda.to_device(x), y), 0)
    assert (y.copy_to_host() == 2).all()
    with finds("out-of-bounds") as found:
        scale[1, (1, 32)](x[3:], (y, y[3:]), 1)
    finding = found.finding
    assert text_at(finding.stack) == "row[column] = value"
    assert text_at(finding.stack[1:]) == "store(pair[1][row], column, 2 * source[row, 0])"
    assert text_at(related(finding, "allocated")) == "y = cuda.device_array_like(x)"
    assert {frame.file for other in finding.related for frame in other.stack} == {__file__}
    assert "index [0, 25] of `pair[1]`, a float32 array with shape (1, 25) and strides (25, 1)" in finding.text


@cuda.jit
def reverse(values, waits):
    tile = cuda.shared.array(64, float32)
    tile[cuda.threadIdx.x] = values[cuda.threadIdx.x]
    if waits:
        cuda.syncthreads()
    values[cuda.threadIdx.x] = tile[63 - cuda.threadIdx.x]


def test_missing_barrier():
    values = np.arange(64, dtype=np.float32)
    reverse[1, 64](values, True)
    assert values.tolist() == list(range(63, -1, -1))
    with finds("data-race") as found:
        reverse[1, 64](cuda.to_device(values), False)
    assert "cuda.syncthreads()" in found.finding.text and "`tile`" in found.finding.message
    assert found.finding.kernel == "test_numba::reverse"


def test_a_function_in_cuda_c_is_linked_with_its_lines():
    source = """extern "C" __device__ int peek(float* result, const float* values) {
      *result = values[4];
      return 0;
    }"""
    peek = cuda.declare_device("peek", float32(types.CPointer(float32)), link=cuda.CUSource(source))

    @cuda.jit((types.CPointer(float32), float32[::1]))
    def kernel(pointer, out):
        out[0] = peek(pointer)

    values, out = cuda.to_device(np.arange(5, dtype=np.float32)), np.zeros(1, np.float32)
    kernel[1, 1](values.__cuda_array_interface__["data"][0], out)
    assert out[0] == 4
    with finds("out-of-bounds") as found:
        kernel[1, 1](values[1:].__cuda_array_interface__["data"][0], out)
    assert text_at(found.finding.stack) == "*result = values[4];"


def test_half_floats_link_with_numbas_own_cuda_c():
    @cuda.jit("void(f2[:], f2, f2)")
    def add(out, a, b):
        out[0] = a + b

    out = np.zeros(1, np.float16)
    add[1, 1](out, 1.5, 2)
    assert out[0] == 3.5


@cuda.jit
def rotate(values, out, waits):
    i = cuda.grid(1)
    for turn in range(2):
        values[i] = i + turn
        if waits:
            cuda.cg.this_grid().sync()
        out[i] = values[(i + 32) % 96]
        cuda.cg.this_grid().sync()


def test_barrier_of_a_whole_grid():
    values, out = cuda.to_device(np.zeros(96, np.int32)), np.zeros(96, np.int32)
    rotate[3, 32](values, out, True)
    assert (out == np.roll(np.arange(1, 97), -32)).all()
    with finds("data-race"):
        rotate[3, 32](values, out, False)


def count(total):
    cuda.atomic.add(total, 0, 1)


def test_a_fresh_array_is_undefined():
    kernel = cuda.jit(count)
    total = cuda.to_device(np.zeros(1, np.int32))
    kernel[2, 32](total)
    assert total[0] == 64
    with finds("uninitialized") as found:
        kernel[2, 32](cuda.device_array(1, np.int32))
    assert text_at(found.finding.stack) == "cuda.atomic.add(total, 0, 1)"


def test_the_cache_is_private_and_keeps_names(tmp_path):
    source = tmp_path / "kernel.py"
    source.write_text("def clear(out):\n    out[1] = 0\n")
    scope = {"__name__": __name__}
    exec(compile(source.read_text(), source, "exec"), scope)
    for hits in (0, 1):
        kernel = cuda.jit(cache=True)(scope["clear"])
        with finds("out-of-bounds") as found:
            kernel[1, 1](cuda.device_array(1))
        assert found.finding.details["parameter"] == "out" and sum(kernel.stats.cache_hits.values()) == hits
    assert list(tmp_path.rglob("*.nb?")) == []
