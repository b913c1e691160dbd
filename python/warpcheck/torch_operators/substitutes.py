"""Operators that cannot simply be handed to a CPU kernel."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor

from warpcheck.torch_operators.operators import run
from warpcheck.torch_operators.overloads import Overload

aten = torch.ops.aten


_copy_on_device = partial(run, Overload("aten::copy_"))


def _copy(target: Tensor, source: Tensor | complex, non_blocking: bool = False) -> Any:
    if not isinstance(source, Tensor):
        return target.fill_(source)
    if target.device == source.device:
        return _copy_on_device(target, source)
    if target.is_cuda and source.is_cuda:
        source = source.to(target.dtype).expand_as(target).contiguous()
        if not target.is_contiguous():
            return _copy_on_device(target, source.to(target.device))
    # PyTorch's own code then calls cudaMemcpyAsync, and comes back here for what needs a kernel.
    return aten.copy_.default.redispatch(
        torch._C.DispatchKeySet(torch._C.DispatchKey.CPU), target, source, non_blocking
    )


def _with_result_type(name: str) -> Callable[..., Any]:
    def multiply(*arguments: Any, **keywords: Any) -> Any:
        *matrices, dtype = arguments
        result = getattr(aten, name)(
            *(matrix.to(dtype) for matrix in matrices), **{k: v for k, v in keywords.items() if k != "out"}
        )
        return keywords["out"].resize_(result.shape).copy_(result) if "out" in keywords else result

    return multiply


def _attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    dropout: float = 0.0,
    is_causal: bool = False,
    **keywords: Any,
) -> Any:
    if mask is not None and mask.dtype == torch.bool:
        mask = torch.zeros_like(mask, dtype=query.dtype).masked_fill(~mask, -torch.inf)
    attend = aten._scaled_dot_product_attention_math
    return attend(query, key, value, mask, dropout, is_causal, **keywords)[0]


def _biased(gates: Tensor, bias: Tensor | None) -> Tensor:
    return gates if bias is None else gates + bias


def _lstm_cell(
    inputs: Tensor, hidden: Tensor, cell: Tensor, input_bias: Tensor | None = None, hidden_bias: Tensor | None = None
) -> Any:
    gates = _biased(inputs, input_bias) + _biased(hidden, hidden_bias)
    admit, forget, candidate, emit = gates.chunk(4, 1)
    cell = forget.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
    return emit.sigmoid() * cell.tanh(), cell, gates


def _gru_cell(
    inputs: Tensor, hidden: Tensor, state: Tensor, input_bias: Tensor | None = None, hidden_bias: Tensor | None = None
) -> Any:
    own, held = _biased(inputs, input_bias).chunk(3, 1), _biased(hidden, hidden_bias).chunk(3, 1)
    candidate = (own[2] + (own[0] + held[0]).sigmoid() * held[2]).tanh()
    return candidate + (own[1] + held[1]).sigmoid() * (state - candidate), candidate


KERNELS: dict[str, Callable[..., Any]] = {
    "aten::copy_": _copy,
    **{
        f"aten::{name}.{overload}": _with_result_type(name)
        for name in ("mm", "bmm", "addmm", "baddbmm")
        for overload in ("dtype", "dtype_out")
    },
}

# Autograd follows the operators that these call.
COMPOSITES: dict[str, Callable[..., Any]] = {
    "aten::scaled_dot_product_attention": _attention,
    "aten::_thnn_fused_lstm_cell": _lstm_cell,
    "aten::_thnn_fused_gru_cell": _gru_cell,
}
