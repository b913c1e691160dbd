"""A small training loop with a Triton kernel, which writes one element too far unless it is given `fixed`."""

import sys

import torch
import triton
import triton.language as tl


@triton.jit
def rectify(values, out, count, BLOCK: tl.constexpr, EXTRA: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    result = tl.maximum(tl.load(values + i, mask=i < count), 0)
    tl.store(out + i, result, mask=i < count + EXTRA)  # The fault.


class Rectify(torch.autograd.Function):
    @staticmethod
    def forward(context, values):
        out = torch.empty_like(values)
        rectify[(triton.cdiv(values.numel(), 256),)](values, out, values.numel(), 256, int("fixed" not in sys.argv))
        context.save_for_backward(out)
        return out

    @staticmethod
    def backward(context, gradient):
        return gradient * (context.saved_tensors[0] > 0)


def squared_error(guess, truth):
    return ((guess - truth) ** 2).mean()


torch.manual_seed(0)
first, second = torch.nn.Linear(20, 100).cuda(), torch.nn.Linear(100, 1).cuda()
optimiser = torch.optim.SGD([*first.parameters(), *second.parameters()], lr=0.05)
inputs = torch.randn(37, 20, device="cuda")
truth = inputs.sum(1, keepdim=True)
error_of = torch.compile(squared_error) if "compiled" in sys.argv else squared_error


def step():
    optimiser.zero_grad()
    loss = error_of(second(Rectify.apply(first(inputs))), truth)
    loss.backward()
    optimiser.step()
    return loss.detach()


with torch.cuda.stream(torch.cuda.Stream()):
    losses = [step().item() for _ in range(3)]
if "graph" in sys.argv:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        latest = step()
    for _ in range(100):
        graph.replay()
else:
    latest = [step() for _ in range(100)][-1]
assert latest.item() < losses[0] / 10
