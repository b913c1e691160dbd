"""Which elements of `self` an indexing operator touches."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

# It takes from a tensor those elements that the operator would touch, given the operator's other arguments.
Selection = Callable[..., Tensor]


def _by_indices(tensor: Tensor, indices: Sequence[Tensor | None], *_others: Any) -> Tensor:
    return torch.ops.aten.index.Tensor(tensor, indices)


def _slices(tensor: Tensor, axis: int, index: Tensor, *_others: Any) -> Tensor:
    return tensor.index_select(axis, index.reshape(-1) % max(tensor.size(axis), 1))


def _along_axis(tensor: Tensor, axis: int, index: Tensor, *_others: Any) -> Tensor:
    return tensor.gather(axis, index)


def _by_position(tensor: Tensor, index: Tensor, *_others: Any) -> Tensor:
    return tensor.take(index)


SELECTIONS: dict[str, Selection] = {
    **dict.fromkeys(("index", "_index_put_impl_"), _by_indices),
    **dict.fromkeys(("index_select", "index_copy_", "index_add_", "index_fill_", "index_reduce_"), _slices),
    **dict.fromkeys(("gather", "scatter_", "scatter_add_", "scatter_reduce_"), _along_axis),
    **dict.fromkeys(("take", "put_"), _by_position),
}


def touched_offsets(select: Selection, tensor: Tensor, *others: Any) -> Tensor:
    """They count elements from the tensor's first, in no order. The time taken does not grow with the tensor."""
    offsets = None
    for axis, (size, stride) in enumerate(zip(tensor.shape, tensor.stride(), strict=True)):
        steps = torch.arange(size, device="cpu") * stride
        part = select(steps.as_strided(tensor.shape, [int(own == axis) for own in range(tensor.dim())]), *others)
        offsets = part if offsets is None else offsets + part
    return torch.zeros(1, dtype=torch.int64, device="cpu") if offsets is None else offsets.contiguous()
