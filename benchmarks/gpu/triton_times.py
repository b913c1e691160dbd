"""Prints the lines that times.cu does, for a Triton matmul and layer norm. It takes the same options."""

import hashlib
import statistics
import sys
import time
from collections.abc import Callable

import torch
import triton
import triton.language as tl


@triton.jit
def matmul(a, b, c, size, BLOCK: tl.constexpr, DEPTH: tl.constexpr, GROUP: tl.constexpr):
    tiles = tl.cdiv(size, BLOCK)
    first = tl.program_id(0) // (GROUP * tiles) * GROUP
    height = min(tiles - first, GROUP)
    within = tl.program_id(0) % (GROUP * tiles)
    rows = (first + within % height) * BLOCK + tl.arange(0, BLOCK)
    columns = within // height * BLOCK + tl.arange(0, BLOCK)
    inner = tl.arange(0, DEPTH)
    left = a + (rows % size)[:, None] * size + inner[None, :]
    right = b + inner[:, None] * size + (columns % size)[None, :]
    sums = tl.zeros((BLOCK, BLOCK), dtype=tl.float32)
    for step in range(tl.cdiv(size, DEPTH)):
        rest = size - step * DEPTH
        sums = tl.dot(
            tl.load(left, mask=inner[None, :] < rest, other=0.0),
            tl.load(right, mask=inner[:, None] < rest, other=0.0),
            sums,
        )
        left += DEPTH
        right += DEPTH * size
    inside = (rows[:, None] < size) & (columns[None, :] < size)
    tl.store(c + rows[:, None] * size + columns[None, :], sums.to(tl.float16), mask=inside)


@triton.jit
def layer_norm(x, weight, bias, y, size, BLOCK: tl.constexpr):
    x += tl.program_id(0) * size
    y += tl.program_id(0) * size
    sums = tl.zeros([BLOCK], dtype=tl.float32)
    squares = tl.zeros([BLOCK], dtype=tl.float32)
    for start in range(0, size, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        values = tl.load(x + columns, mask=columns < size, other=0.0).to(tl.float32)
        sums += values
        squares += values * values
    mean = tl.sum(sums) / size
    scale = 1 / tl.sqrt(tl.sum(squares) / size - mean * mean + 1e-5)
    for start in range(0, size, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        inside = columns < size
        values = (tl.load(x + columns, mask=inside).to(tl.float32) - mean) * scale
        scaled = values * tl.load(weight + columns, mask=inside) + tl.load(bias + columns, mask=inside)
        tl.store(y + columns, scaled, mask=inside)


def report(name: str, launch: Callable[[], object], output: torch.Tensor) -> None:
    launch()
    digest = hashlib.sha256(output.cpu().numpy().tobytes()).hexdigest()[:16]
    busy = torch.empty(1 << 28, device="cuda")
    samples = []
    for _ in range(1 if "--once" in sys.argv else 15):
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        # With work ahead of it, the GPU does not wait for the host between the two events.
        busy.zero_()
        start.record()
        launch()
        stop.record()
        stop.synchronize()
        samples.append(start.elapsed_time(stop))
    print(name, statistics.median(samples), digest, sep="\t")


def main() -> None:
    size = 4096 - 16 * ("--odd" in sys.argv)
    torch.manual_seed(0)
    a, b, c = (torch.randn(size, size, device="cuda", dtype=torch.float16) for _ in range(3))
    tiles = triton.cdiv(size, 128) ** 2
    report("Triton matmul", lambda: matmul[(tiles,)](a, b, c, size, 128, 64, 8, num_warps=8, num_stages=3), c)
    x, y = (torch.randn(4 * size, size, device="cuda", dtype=torch.float16) for _ in range(2))
    weight, bias = a[0].clone(), a[1].clone()
    report("Triton layer norm", lambda: layer_norm[(4 * size,)](x, weight, bias, y, size, 1024), y)
    start = time.perf_counter()
    for _ in range(500):
        layer_norm[(1,)](x, weight, bias, y, size, 1024)
    print("host: a launch from Triton", (time.perf_counter() - start) * 2, 0, sep="\t")


main()
