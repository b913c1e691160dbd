"""CuPy's pool rounds an array up, so that only its own bounds show a write one element too far."""

import sys

import cupy

SOURCE = """
extern "C" __global__ void number(float* out, int count) {
  if (threadIdx.x < count) out[threadIdx.x] = threadIdx.x;
}"""

for _ in range(3):
    out = cupy.empty(100, cupy.float32)
    cupy.RawKernel(SOURCE, "number")((1,), (128,), (out, cupy.int32(100 if "fixed" in sys.argv else 101)))
    assert cupy.sort(out[::-1] * 2).cumsum()[-1].item() == 9900
assert cupy.get_default_memory_pool().total_bytes() > cupy.get_default_memory_pool().used_bytes()
