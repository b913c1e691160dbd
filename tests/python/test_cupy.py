import os
import pickle

import cupy as cp
import pytest
import warpcheck
from cupyx import jit
from support import finds, related, text_at

SOURCE = """extern "C" __global__ void add_one(const float* __restrict__ x, float y[], int last /* of y */) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i <= last) y[i] = x[0] + 1;
}"""
KERNELS = {
    "kernel": lambda: cp.RawKernel(SOURCE, "add_one"),
    "module": lambda: cp.RawModule(code=SOURCE).get_function("add_one"),
    "nvcc": lambda: cp.RawKernel(SOURCE, "add_one", backend="nvcc"),
}


@pytest.mark.parametrize("make", KERNELS)
def test_overrun_by_one_is_told_in_python(make):
    add_one = KERNELS[make]()
    x = cp.zeros(1, cp.float32)
    y = cp.empty((4, 25), cp.float32)
    add_one((2,), (64,), (x, y, cp.int32(99)))
    assert (y.get() == 1).all() and isinstance(add_one, cp.RawKernel)
    assert pickle.loads(pickle.dumps(add_one)).name == "add_one"
    with finds("out-of-bounds") as found:
        add_one((2,), (64,), (x, y, cp.int32(100)))
    finding = found.finding
    assert text_at(finding.stack) == "if (i <= last) y[i] = x[0] + 1;"
    assert text_at(related(finding, "allocated")) == "y = cp.empty((4, 25), cp.float32)"
    assert text_at(related(finding, "launched")) == "add_one((2,), (64,), (x, y, cp.int32(100)))"
    assert "index [4, 0] of `y`, a float32 array with shape (4, 25) and strides (25, 1)" in finding.text
    assert "last = 100" in finding.text


@jit.rawkernel()
def number_rows(table, rows):
    row = jit.threadIdx.x
    if row <= rows:
        table[row, 0] = row


def test_a_transpiled_kernel_is_told_in_python():
    with finds("out-of-bounds") as found:
        number_rows[1, 32](cp.zeros((4, 3), cp.uint32), cp.uint32(4))
    assert "table[row, 0] = row" in [text_at([frame]) for frame in found.finding.stack]
    assert "index [4, 0] of `table`" in found.finding.text and "rows = 4" in found.finding.text


def test_a_pool_of_the_programs_own_hides_nothing():
    pool = cp.cuda.MemoryPool()
    with cp.cuda.using_allocator(pool.malloc):
        y = cp.empty(10, cp.float32)
    assert pool.used_bytes() == 512
    with finds("out-of-bounds"):
        KERNELS["kernel"]()((1,), (32,), (cp.zeros(1, cp.float32), y, cp.int32(10)))
    del y
    assert pool.used_bytes() == 0


def test_elementwise_kernel_with_a_raw_argument():
    shift = cp.ElementwiseKernel("raw int32 x, int32 by", "int32 y", "y = x[i + by]", "shift")
    x, y = cp.arange(8, dtype=cp.int32), cp.empty(7, cp.int32)
    assert shift(x, 1, y).tolist() == list(range(1, 8))
    with finds("out-of-bounds") as found:
        shift(x, 2, y)
    assert "y = x[i + by]" in text_at(found.finding.stack) and found.finding.details["parameter"] == "x"


def test_reduction_of_an_array_that_was_never_filled():
    total = cp.ReductionKernel("float32 x", "float32 y", "x", "a + b", "y = a", "0", "total")
    assert total(cp.ones(100, cp.float32)) == 100
    with finds("uninitialized") as found:
        float(total(cp.empty(100, cp.float32)))
    assert "`x`" in found.finding.text


@pytest.mark.parametrize("waits", [True, False])
def test_an_array_freed_while_another_stream_uses_it(waits):
    x, y = cp.ones(32, cp.float32), cp.empty(32, cp.float32)
    cp.cuda.Device().synchronize()
    with warpcheck.capture() as findings:
        with cp.cuda.Stream(non_blocking=True) as side:
            KERNELS["kernel"]()((1,), (32,), (x, y, cp.int32(31)))
        if waits:
            side.synchronize()
        del x
        cp.zeros(32, cp.float32)
    side.synchronize()
    assert [finding.kind for finding in findings] == ([] if waits else ["stream-race"])


def test_own_operations_run_from_a_private_cache():
    assert (cp.arange(6).reshape(2, 3) * 2).max(axis=1).tolist() == [4, 10]
    assert os.listdir(os.environ["CUPY_CACHE_DIR"]) and ".cupy" not in os.environ["CUPY_CACHE_DIR"]
