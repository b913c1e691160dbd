"""Times kernels like those of Numba's manual, checks their results, and prints the times as JSON.

Each has 4,096 threads, since the simulator starts a thread of the system for each.
"""

import json
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import cuda, float32

SIDE = 64
TILE = 16
THREADS = TILE * TILE


@cuda.jit
def add(a: Any, b: Any, out: Any) -> None:
    row, column = cuda.grid(2)
    out[row, column] = a[row, column] + b[row, column]


@cuda.jit
def product(a: Any, b: Any, out: Any) -> None:
    row, column = cuda.grid(2)
    total = float32(0)
    for k in range(a.shape[1]):
        total += a[row, k] * b[k, column]
    out[row, column] = total


@cuda.jit
def tiled_product(a: Any, b: Any, out: Any) -> None:
    of_a = cuda.shared.array((TILE, TILE), float32)
    of_b = cuda.shared.array((TILE, TILE), float32)
    row, column = cuda.grid(2)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    total = float32(0)
    for start in range(0, a.shape[1], TILE):
        of_a[x, y] = a[row, start + y]
        of_b[x, y] = b[start + x, column]
        cuda.syncthreads()
        for k in range(TILE):
            total += of_a[x, k] * of_b[k, y]
        cuda.syncthreads()
    out[row, column] = total


@cuda.jit
def block_sums(a: Any, b: Any, out: Any) -> None:
    partial = cuda.shared.array(THREADS, float32)
    row, column = cuda.grid(2)
    own = cuda.threadIdx.y * TILE + cuda.threadIdx.x
    partial[own] = a[row, column]
    cuda.syncthreads()
    half = THREADS // 2
    while half > 0:
        if own < half:
            partial[own] += partial[own + half]
        cuda.syncthreads()
        half //= 2
    out[row, column] = partial[0]


@cuda.jit
def stencil(a: Any, b: Any, out: Any) -> None:
    row, column = cuda.grid(2)
    out[row, column] = a[(row + 1) % SIDE, column] + a[row, (column + 1) % SIDE] - 2 * a[row, column]


def seconds_of(run: Callable[[], None], repeats: int) -> float:
    start = time.process_time()
    for _ in range(repeats):
        run()
    return (time.process_time() - start) / repeats


def main() -> None:
    warnings.filterwarnings("ignore", message=".*Grid size")
    is_simulated = sys.argv[1] == "cpu"
    a, b = np.random.default_rng(1).random((2, SIDE, SIDE), np.float32)
    blocks = SIDE // TILE
    sums = a.reshape(blocks, TILE, blocks, TILE).sum(axis=(1, 3)).repeat(TILE, 0).repeat(TILE, 1)
    cases = {
        "Addition": (add, a + b),
        "Stencil": (stencil, np.roll(a, -1, 0) + np.roll(a, -1, 1) - 2 * a),
        "Sums of blocks": (block_sums, sums),
        "Matrix product": (product, a @ b),
        "Tiled matrix product": (tiled_product, a @ b),
    }
    times = {}
    for name, (kernel, expected) in cases.items():
        arrays = cuda.to_device(a), cuda.to_device(b), cuda.device_array_like(a)

        def run(kernel: Any = kernel, arrays: Any = arrays) -> None:
            kernel[(blocks, blocks), (TILE, TILE)](*arrays)
            cuda.synchronize()

        if not is_simulated:
            run()  # This compiles it.
        times[name] = seconds_of(run, 1 if is_simulated else 20)
        np.testing.assert_allclose(arrays[2].copy_to_host(), expected, rtol=1e-4, atol=1e-5)
    print(json.dumps(times))


if __name__ == "__main__":
    main()
