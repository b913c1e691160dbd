import torch
import triton
import triton.language as tl


@triton.jit
def add_one(values, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(values + i, mask=i < n)
    tl.store(out + i, x + 1)


def test_add_one():
    x = torch.arange(100.0, device="cuda")
    y = torch.empty_like(x)
    add_one[(2,)](x, y, 100, BLOCK=64)
    torch.testing.assert_close(y, x + 1)
