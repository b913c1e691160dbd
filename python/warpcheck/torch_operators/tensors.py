"""Tensors on the host that stand for the device's, and the nests of them that operators return."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor

CPU = torch.device("cpu")
_LOWEST_ADDRESS = 4096


@cache
def _all_memory(dtype: torch.dtype) -> Tensor:
    """A view of this is quicker to make than a tensor with a storage of its own."""
    with torch.inference_mode(False):
        storage = torch._C._construct_storage_from_data_pointer(_LOWEST_ADDRESS, CPU, 1 << 56)
        return torch.empty(0, dtype=dtype, device=CPU).set_(storage, 0, (0,), (1,))


def blank_like(tensor: Tensor, device: torch.device) -> Tensor:
    """With the same strides, even if they leave gaps."""
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device=device)


def host_view(tensor: Tensor, address: int) -> Tensor:
    if address == 0:
        return blank_like(tensor, CPU)
    offset = (address - _LOWEST_ADDRESS) // tensor.itemsize
    view = _all_memory(tensor.dtype).as_strided(tensor.shape, tensor.stride(), offset)
    if tensor.is_conj():
        view = view.conj()
    return view._neg_view() if tensor.is_neg() else view


def laid_out_as(target: Tensor, values: Tensor) -> Tensor:
    """The values, in bytes that can be copied to the target as they are."""
    if values.stride() == target.stride() and not (values.is_conj() or values.is_neg() or target.is_conj()):
        return values
    staged = blank_like(target, CPU)
    (staged.conj() if target.is_conj() else staged).copy_(values)
    return staged


def leaves_of(results: object) -> list[object]:
    if isinstance(results, (tuple, list)):
        return [leaf for part in results for leaf in leaves_of(part)]
    return [] if results is None else [results]


def mapped(results: Any, function: Callable[[Tensor], Tensor]) -> Any:
    if isinstance(results, Tensor):
        return function(results)
    if isinstance(results, (tuple, list)):
        return (list if isinstance(results, list) else tuple)(mapped(part, function) for part in results)
    return results
