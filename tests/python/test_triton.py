import os
from pathlib import Path

import pytest
import torch
import triton
import triton.language as tl
import warpcheck
from support import finds, related, text_at
from triton.language.extra import libdevice


@triton.jit
def add_one(values, out, n, BLOCK: tl.constexpr, SLACK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(values + i, mask=i < n)
    tl.store(out + i, x + 1, mask=i < n + SLACK)


def test_overrun_by_one_is_told_in_python():
    x = torch.arange(100.0, device="cuda").view(4, 25)
    y = torch.empty_like(x)
    add_one[(2,)](x, y, 100, BLOCK=64, SLACK=0)
    torch.testing.assert_close(y, x + 1)
    with finds("out-of-bounds") as found:
        add_one[(2,)](x, y, 100, BLOCK=64, SLACK=1)
    finding = found.finding
    assert text_at(finding.stack) == "tl.store(out + i, x + 1, mask=i < n + SLACK)"
    assert text_at(related(finding, "allocated")) == "y = torch.empty_like(x)"
    assert text_at(related(finding, "launched")) == "add_one[(2,)](x, y, 100, BLOCK=64, SLACK=1)"
    assert {frame.file for other in finding.related for frame in other.stack} == {__file__}
    assert "index [4, 0] of `out`, a float32 tensor with shape (4, 25) and strides (25, 1)" in finding.text
    assert "program (1,0,0)" in finding.text and "constexpr: BLOCK=64, SLACK=1" in finding.text


def test_a_tensor_that_is_passed_twice_has_the_right_name():
    x = torch.zeros(100, device="cuda")
    with finds("out-of-bounds") as found:
        add_one[(2,)](x, x, 100, BLOCK=64, SLACK=1)
    assert found.finding.details["parameter"] == "out"


@triton.jit
def total(values, out, ATOMIC: tl.constexpr):
    x = tl.sum(tl.load(values + tl.program_id(0) * 32 + tl.arange(0, 32)))
    if ATOMIC:
        tl.atomic_add(out, x)
    else:
        tl.store(out, tl.load(out) + x)


def test_programs_race():
    x, out = torch.ones(128, device="cuda"), torch.zeros(1, device="cuda")
    total[(4,)](x, out, True)
    assert out.item() == 128
    with finds("data-race") as found:
        total[(4,)](x, out, False)
    assert text_at(found.finding.stack) == "tl.store(out, tl.load(out) + x)"
    assert "different programs" in found.finding.text


def test_accumulating_into_empty_is_found():
    with finds("uninitialized"):
        total[(4,)](torch.ones(128, device="cuda"), torch.empty(1, device="cuda"), True)


@triton.jit
def normalize(values, N: tl.constexpr):
    x = tl.load(values + tl.arange(0, N))
    tl.store(values + tl.arange(0, N), x / tl.sum(x))


@pytest.mark.parametrize("size", [1, 8, 32, 64, 512])
def test_replicated_elements_are_silent(size):
    x = torch.ones(size, device="cuda")
    normalize[(1,)](x, size)
    assert x.tolist() == [1 / size] * size


@triton.jit
def take_ticket(counter, out, BARRIER: tl.constexpr):
    ticket = tl.load(counter)
    if BARRIER:
        tl.debug_barrier()
    tl.store(counter, ticket + 1)
    tl.store(out + tl.arange(0, 128), ticket)


def test_a_replicated_load_that_every_thread_uses_still_races():
    counter, out = torch.zeros(1, device="cuda"), torch.empty(128, device="cuda")
    take_ticket[(1,)](counter, out, True)
    with finds("data-race") as found:
        take_ticket[(1,)](counter, out, False)
    assert "tl.debug_barrier()" in found.finding.text


def test_each_configuration_is_checked_once():
    tried = []
    configs = [
        triton.Config({"BLOCK": 128, "SLACK": slack}, pre_hook=lambda given: tried.append(given["SLACK"]))
        for slack in (0, 1)
    ]
    tuned = triton.autotune(configs, key=["n"])(add_one)
    with finds("out-of-bounds") as found:
        tuned[(1,)](torch.ones(100, device="cuda"), torch.empty(100, device="cuda"), 100)
    assert tried == [0, 1, 0]
    assert found.finding.details["autotuning"].startswith("trying BLOCK: 128, SLACK: 1")


def test_do_bench_runs_its_function_once():
    calls = []
    assert triton.testing.do_bench(lambda: calls.append(1)) > 0
    assert len(triton.testing.do_bench(lambda: calls.append(2), quantiles=[0.5, 0.2, 0.8])) == 3
    assert calls == [1, 2]


@triton.jit(debug=True)
def show_positive(values):
    x = tl.load(values)
    tl.device_print("value", x)
    tl.device_assert(x > 0, "not positive")


@pytest.mark.warpcheck_expect("assertion")
def test_device_assert():
    show_positive[(1,)](torch.zeros(1, device="cuda"), num_warps=1)
    with pytest.raises(RuntimeError, match="assert"):
        torch.cuda.synchronize()


def test_device_print_after_an_assertion(capfd):
    show_positive[(1,)](torch.full((1,), 7, device="cuda"), num_warps=1)
    torch.cuda.synchronize()
    assert "value: 7" in capfd.readouterr().out


@triton.jit
def sine(values):
    tl.store(values + tl.arange(0, 4), libdevice.sin(tl.load(values + tl.arange(0, 4))))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_local_arrays_of_the_math_library(dtype):
    expected = torch.tensor([1.0, 1e6, -3e20, 7e30], dtype=dtype)
    x = expected.cuda()
    sine[(1,)](x)
    torch.testing.assert_close(x.cpu(), expected.sin())


@triton.jit
def choose(flag, first, second):
    if tl.load(flag):  # noqa: SIM108
        value = tl.load(first)
    else:
        value = tl.load(second)
    tl.store(first + 1, value)


def test_a_choice_between_parameters():
    flag, first, second = torch.zeros(1, device="cuda"), torch.ones(2, device="cuda"), torch.full((1,), 2.0).cuda()
    compiled = choose[(1,)](flag, first, second)
    assert first.tolist() == [1, 2] and "EXIT" in compiled.asm["sass"]


def test_the_cache_is_private():
    assert Path(os.environ["TRITON_CACHE_DIR"]).parent == warpcheck._device.cache_folder("")


@triton.jit
def raise_flag(flag, SPREAD: tl.constexpr):
    lanes = tl.arange(0, 256)
    tl.store(flag + lanes // 256, 1 + lanes * SPREAD)


def test_a_program_may_store_one_value_many_times():
    flag = torch.zeros(1, dtype=torch.int32, device="cuda")
    with warpcheck.capture() as findings:
        raise_flag[(1,)](flag, SPREAD=0)
        assert flag.item() == 1
    assert findings == []
    with warpcheck.capture() as findings:
        raise_flag[(1,)](flag, SPREAD=1)
        flag.item()
    assert [(finding.kind, finding.severity) for finding in findings] == [("data-race", "error")]
