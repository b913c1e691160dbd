"""The algorithms and tile sizes of Triton's first six tutorials. Prints the seconds that each takes on a device."""

import json
import sys
import time
from collections.abc import Callable

import torch
import triton
import triton.language as tl

Problem = tuple[Callable[[], object], torch.Tensor, torch.Tensor]  # The launch, its result, and the right one.


@triton.jit
def add_kernel(a, b, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(a + i, i < n) + tl.load(b + i, i < n), i < n)


def add(device: str) -> Problem:
    a, b, out = (torch.rand(1 << 20, device=device) for _ in range(3))
    return lambda: add_kernel[(1024,)](a, b, out, a.numel(), 1024), out, a + b


@triton.jit
def softmax_kernel(rows, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    row = tl.load(rows + tl.program_id(0) * n + i, i < n, -float("inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(out + tl.program_id(0) * n + i, powers / tl.sum(powers), i < n)


def softmax(device: str) -> Problem:
    rows, out = (torch.randn(1024, 1024, device=device) for _ in range(2))
    return lambda: softmax_kernel[(1024,)](rows, out, 1024, 1024, num_warps=8), out, rows.softmax(1)


@triton.jit
def matmul_kernel(a, b, out, n, SIDE: tl.constexpr, DEPTH: tl.constexpr):
    rows = tl.program_id(0) * SIDE + tl.arange(0, SIDE)[:, None]
    columns = tl.program_id(1) * SIDE + tl.arange(0, SIDE)[None, :]
    total = tl.zeros((SIDE, SIDE), tl.float32)
    for start in range(0, n, DEPTH):
        k = start + tl.arange(0, DEPTH)
        left = tl.load(a + rows * n + k[None, :], k[None, :] < n, 0)
        total = tl.dot(left, tl.load(b + k[:, None] * n + columns, k[:, None] < n, 0), total)
    tl.store(out + rows * n + columns, total.to(tl.float16))


def matmul(device: str) -> Problem:
    a, b, out = (torch.rand(512, 512, device=device).half() - 0.5 for _ in range(3))
    return lambda: matmul_kernel[(8, 8)](a, b, out, 512, 64, 32), out, (a.float() @ b.float()).half()


@triton.jit
def dropout_kernel(values, out, n, chance, seed, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    kept = tl.load(values + i, i < n) / (1 - chance)
    tl.store(out + i, tl.where(tl.rand(seed, i) >= chance, kept, 0), i < n)


def dropout(device: str) -> Problem:
    values, out = (torch.rand(1 << 18, device=device) for _ in range(2))
    return lambda: dropout_kernel[(256,)](values, out, values.numel(), 0.0, 123, 1024), out, values


@triton.jit
def layer_norm_kernel(rows, weight, bias, out, n, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    row = tl.load(rows + tl.program_id(0) * n + i, i < n, 0).to(tl.float32)
    centred = tl.where(i < n, row - tl.sum(row) / n, 0)
    scaled = centred / tl.sqrt(tl.sum(centred * centred) / n + 1e-5)
    tl.store(out + tl.program_id(0) * n + i, scaled * tl.load(weight + i, i < n) + tl.load(bias + i, i < n), i < n)


def layer_norm(device: str) -> Problem:
    rows, out = (torch.randn(512, 1024, device=device).half() for _ in range(2))
    weight, bias = rows[0].clone(), rows[1].clone()
    expected = torch.nn.functional.layer_norm(rows, (1024,), weight, bias)
    return lambda: layer_norm_kernel[(512,)](rows, weight, bias, out, 1024, 1024), out, expected


@triton.jit
def attention_kernel(queries, keys, values, out, n, SIDE: tl.constexpr):
    head = tl.program_id(1) * n * SIDE
    tile = tl.arange(0, SIDE)[:, None] * SIDE + tl.arange(0, SIDE)[None, :]
    own = head + tl.program_id(0) * SIDE * SIDE + tile
    query = tl.load(queries + own)
    largest = tl.full((SIDE,), -float("inf"), tl.float32)
    weight = tl.zeros((SIDE,), tl.float32)
    total = tl.zeros((SIDE, SIDE), tl.float32)
    for start in range(0, n, SIDE):
        scores = tl.dot(query, tl.trans(tl.load(keys + head + start * SIDE + tile))) / 8
        new_largest = tl.maximum(largest, tl.max(scores, 1))
        powers, shrink = tl.exp(scores - new_largest[:, None]), tl.exp(largest - new_largest)
        weight = weight * shrink + tl.sum(powers, 1)
        total = tl.dot(powers.to(tl.float16), tl.load(values + head + start * SIDE + tile), total * shrink[:, None])
        largest = new_largest
    tl.store(out + own, (total / weight[:, None]).to(tl.float16))


def attention(device: str) -> Problem:
    queries, keys, values, out = (torch.randn(2, 512, 64, device=device).half() for _ in range(4))
    expected = ((queries.float() @ keys.float().mT / 8).softmax(2) @ values.float()).half()
    return lambda: attention_kernel[(8, 2)](queries, keys, values, out, 512, 64), out, expected


def seconds_for(problem: Problem) -> float:
    launch, result, expected = problem
    times = []
    # The interpreter compiles nothing, and is slow.
    for _ in range(4 if result.is_cuda else 1):
        start = time.process_time()
        launch()
        if result.is_cuda:
            torch.cuda.synchronize()
        times.append(time.process_time() - start)
    torch.testing.assert_close(result, expected, atol=0.02, rtol=0.02)
    return min(times)


if __name__ == "__main__":
    problems = (add, softmax, matmul, dropout, layer_norm, attention)
    print(json.dumps({make.__name__: seconds_for(make(sys.argv[1])) for make in problems}))
