import copy
import subprocess

import pytest
import torch
import warpcheck
from support import finds, related, text_at
from test_triton import add_one
from torch import nn
from torch.testing import assert_close
from torch.utils.cpp_extension import load_inline


def bump(x, y):
    add_one[(1,)](x, y, x.numel(), BLOCK=64, SLACK=0)


EXPRESSIONS = [
    "x.t() @ x + 2",
    "x % 0.25, 2**x, x.long() & 3, x.ldexp(x.int()), torch.where(x > 0, x, 0.5)",
    "torch.cat([x, x.flip(0)]).sort(1), x.max(0), x.cumsum(1)",
    "x.clone().copy_(2), x[x > 0], x[[2, 0]], x.nonzero(), x.sum().item()",
    "torch.add(x, 1, out=x.new_empty(0)), torch.add(x, 1, out=x.new_empty(4, 3).t())",
    "x.clone().t().mul_(3), x.half().softmax(0), x.bfloat16() @ x.bfloat16().t()",
    "torch.complex(x, x).conj() @ torch.complex(x, x).t(), torch.fft.rfft(x)",
    "torch.linalg.solve(x @ x.t(), x), torch.arange(5, device=x.device), x[:0] + 1",
    "nn.functional.scaled_dot_product_attention(*[x[None, None]] * 3, is_causal=True)",
    "torch._foreach_mul([x, x[0]], 2), x.to(torch.float8_e4m3fn).float(), x.t().to('cpu', torch.double)",
]


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_operators_give_what_the_cpu_does(expression):
    x = torch.linspace(-2, 3, 12).view(3, 4).sin()
    assert_close(eval(expression, globals(), {"x": x.cuda()}), eval(expression), check_device=False)


MODELS = {
    "convolution": lambda: nn.Sequential(nn.Conv1d(4, 4, 3, groups=4), nn.BatchNorm1d(4), nn.ReLU(), nn.MaxPool1d(2)),
    "transformer": lambda: nn.Sequential(nn.TransformerEncoderLayer(8, 2, 16, dropout=0), nn.RMSNorm(8)),
    "lstm": lambda: nn.LSTM(8, 3),
    "gru": lambda: nn.GRU(8, 3),
}


@pytest.mark.parametrize("name", MODELS)
def test_training_gives_what_the_cpu_does(name):
    torch.manual_seed(0)
    on_cpu = MODELS[name]()
    on_device = copy.deepcopy(on_cpu).cuda()
    x = torch.randn(2, 4, 8)
    for model, given in ((on_cpu, x), (on_device, x.cuda())):
        model(given)[0].sin().sum().backward()
        torch.optim.SGD(model.parameters(), 0.1, momentum=0.9).step()
    assert_close(on_device.state_dict(), on_cpu.state_dict(), check_device=False)


def test_autocast():
    weight = torch.ones(4, 4, device="cuda", requires_grad=True)
    with torch.autocast("cuda"):
        product = weight @ weight
    product.sum().backward()
    assert product.dtype == torch.float16 and weight.grad.unique().tolist() == [8]


def test_random_numbers_follow_the_device_generator():
    state = torch.get_rng_state()
    torch.cuda.manual_seed(1)
    first, second = torch.rand(4, device="cuda"), torch.rand(4, device="cuda")
    assert torch.equal(first, torch.rand(4, device="cuda", generator=torch.Generator("cuda").manual_seed(1)))
    assert not torch.equal(first, second) and torch.equal(state, torch.get_rng_state())


def test_devices_cannot_be_mixed():
    with pytest.raises(RuntimeError, match="same device"):
        torch.ones(2, device="cuda") + torch.ones(2)


def half_written():
    rows = torch.empty(4, 8, device="cuda")
    rows[:2] = 1
    return rows


# Each has a use that reaches the undefined rows, and one that does not.
@pytest.mark.parametrize(
    ("faulty", "correct"),
    [
        ("(rows + 1).cpu()", "(rows + 1)[:2].cpu()"),
        ("rows.sum().item()", "rows.sum(1)[1].item()"),
        ("(rows.t() @ rows).cpu()", "(rows @ rows.t())[:2, :2].cpu()"),
        ("rows[[0, 3]].max().item()", "rows[[0, 1]].max().item()"),
        ("rows.where(~is_written, 0).sum().item()", "rows.where(is_written, 0).sum().item()"),
        ("(torch.cat([rows, rows]).half()[6] == 1).tolist()", "(torch.cat([rows, rows]).half()[5] == 1).tolist()"),
        ("rows.add_(1).sum().item()", "rows.fill_(1).sum().item()"),
        ("(rows > 0).nonzero()", "(rows > 0)[:2].nonzero()"),
    ],
)
def test_operators_carry_definedness(faulty, correct):
    is_written = torch.arange(4, device="cuda")[:, None] < 2
    eval(correct, globals(), {"rows": half_written(), "is_written": is_written})
    with finds("uninitialized") as found:
        eval(faulty, globals(), {"rows": half_written(), "is_written": is_written})
    assert text_at(related(found.finding, "allocated")) == 'rows = torch.empty(4, 8, device="cuda")'


def test_an_operator_races_with_a_kernel():
    def run(waits):
        side = torch.cuda.Stream()
        x, y = torch.ones(64, device="cuda"), torch.empty(64, device="cuda")
        if waits:
            side.wait_event(torch.cuda.current_stream().record_event())
        with torch.cuda.stream(side):
            bump(x, y)
        torch.cuda.synchronize()

    run(waits=True)
    with finds("stream-race") as found:
        run(waits=False)
    assert "kernel add_one reads memory that aten::fill_ writes" in found.finding.message


@pytest.mark.parametrize(
    "statement",
    [
        "cache[rows] = 1",
        "cache.t()[:, rows - 4]",
        "cache.index_copy_(0, rows, cache[:2].clone())",
        "nn.functional.embedding(rows, cache)",
        "cache.scatter_add_(0, rows[:, None], cache[:2].clone())",
        "cache.take(rows * 64)",
    ],
)
@pytest.mark.parametrize("row", [2, 3])
def test_an_indexing_operator_races_only_on_what_it_picks(statement, row):
    x, cache = torch.ones(64, device="cuda"), torch.empty(4, 64, device="cuda")
    rows = torch.tensor([0, row], device="cuda")
    torch.cuda.synchronize()
    with warpcheck.capture() as findings:
        with torch.cuda.stream(torch.cuda.Stream()):
            bump(x, cache[3])
        exec(statement, globals(), {"cache": cache, "rows": rows})
        torch.cuda.synchronize()
    assert [finding.kind for finding in findings] == ["stream-race"] * (row == 3)


def test_elements_that_a_kernel_left_out_are_named():
    with finds("uninitialized") as found:
        half_written().sum().item()
    assert "nothing had written 16 of the 32 elements of `self`, from [2, 0] to [3, 7]" in found.finding.text


def test_cudnn_stays_off():
    torch.backends.cudnn.enabled = True
    with torch.backends.cudnn.flags(enabled=True):
        assert nn.LSTM(4, 3).cuda()(torch.ones(2, 4, device="cuda"))[0].shape == (2, 3)


@pytest.mark.skipif(torch.__version__.startswith("2.9."), reason="its profiler always goes to the driver")
def test_the_profiler_sees_the_host():
    with torch.profiler.profile() as profile:
        torch.ones(3, device="cuda").sum()
    assert "aten::sum" in profile.key_averages().table()


def test_nvidia_smi_describes_the_device():
    query = ["nvidia-smi", "-i", "0", "--query-gpu=name,compute_cap,fan.speed", "--format=csv,noheader"]
    assert subprocess.check_output(query, text=True) == f"{torch.cuda.get_device_name()}, 8.0, [N/A]\n"


@pytest.mark.parametrize("remedy", ["record", "wait", None])
def test_reuse_on_another_stream(remedy):
    side = torch.cuda.Stream()
    x, y = torch.ones(64, device="cuda"), torch.empty(64, device="cuda")
    side.wait_stream(torch.cuda.current_stream())
    with warpcheck.capture() as findings:
        with torch.cuda.stream(side):
            bump(x, y)
        if remedy == "record":
            x.record_stream(side)
        del x
        if remedy == "wait":
            torch.cuda.current_stream().wait_stream(side)
        torch.zeros(64, device="cuda")
    assert [(finding.kind, "record_stream" in finding.text) for finding in findings] == [("stream-race", True)] * (
        not remedy
    )


def test_memory_statistics():
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    torch.empty(1000, device="cuda")
    assert (torch.cuda.memory_allocated(), torch.cuda.max_memory_allocated()) == (before, before + 4000)
    assert "Allocated memory" in torch.cuda.memory_summary()


def test_a_graph_replays_operators_and_kernels():
    x, y = torch.zeros(64, device="cuda"), torch.empty(64, device="cuda")
    bump(x, y)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        bump(x * 2, y)
        result = y.sum()
        x += 1
    assert x.sum().item() == 0
    for expected in (64, 192):
        graph.replay()
        assert result.item() == expected
    del y
    torch.cuda.synchronize()
    torch.empty(64, device="cuda")
    with warpcheck.capture() as findings:
        graph.replay()
    assert {finding.kind for finding in findings} == {"use-after-free"}


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_compile(mode):
    def function(x):
        return (x.sin() @ x).softmax(1)[:, 0].sum()

    x = torch.randn(16, 16, device="cuda", requires_grad=True)
    compiled = torch.compile(function, mode=mode)
    for _ in range(2):
        assert_close(torch.autograd.grad(compiled(x), x), torch.autograd.grad(function(x), x))


EXTENSION = """
#include <torch/library.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/empty_like.h>
__global__ void number(float* out) { out[threadIdx.x] = threadIdx.x; }
void fill(at::Tensor out, int64_t threads) { number<<<1, threads>>>(out.data_ptr<float>()); }
void fill_new(at::Tensor like, int64_t threads) { fill(at::empty_like(like), threads); }
TORCH_LIBRARY(checked, library) { library.def("fill", fill).def("fill_new", fill_new); }
"""


def test_extension():
    load_inline("checked", [], EXTENSION, is_python_module=False, no_implicit_headers=True)
    out = torch.empty(5, device="cuda")
    torch.ops.checked.fill(out, 5)
    assert out.tolist() == [0, 1, 2, 3, 4]
    with finds("out-of-bounds") as found:
        torch.ops.checked.fill(out, 6)
    assert text_at(found.finding.stack).startswith("__global__ void number")
    assert text_at(related(found.finding, "launched")[-1:]) == "torch.ops.checked.fill(out, 6)"
    assert "index [5] of `out`, a float32 tensor with shape (5,)" in found.finding.text
    with finds("out-of-bounds") as found:
        torch.ops.checked.fill_new.default(torch.empty(2, 3, device="cuda"), 7)
    assert "index [2, 0] of `out`, a float32 tensor with shape (2, 3)" in found.finding.text
