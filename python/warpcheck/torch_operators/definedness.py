"""Which elements of an operator's results depend on undefined elements of its arguments.

Each argument with such elements has a tensor of origins, which is 0 where an element is defined.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from warpcheck.work import COMPUTED

Origins = Sequence[Tensor | None]


def first_origin(origins: Origins, *, prefers_copies: bool = False) -> int:
    undefined = torch.cat([some[some != 0] for some in origins if some is not None])
    return int(undefined.max() if prefers_copies else undefined[0])


def spread_elementwise(origins: Origins, shape: Sequence[int]) -> Tensor:
    spread = torch.zeros(shape, dtype=torch.int32, device="cpu")
    for some in origins:
        if some is not None:
            spread = torch.where(some != 0, some | COMPUTED, spread)
    return spread


def _bytes_of(tensor: Tensor) -> Tensor:
    """A row for each element. Unlike the values, these can be compared and set for every type."""
    return tensor.resolve_conj().resolve_neg().contiguous().view(-1).view(torch.uint8).view(-1, tensor.itemsize)


def _stand_in(dtype: torch.dtype, trial: int) -> Tensor:
    if dtype.is_floating_point or dtype.is_complex:
        return torch.tensor((torch.nan, 416.0, -416.0)[trial], device="cpu").to(dtype)
    # The first two are good indices.
    return torch.tensor((0, 1, 119)[trial], device="cpu").to(dtype)


def _differs(first: Tensor, second: Tensor) -> Tensor:
    return (_bytes_of(first) != _bytes_of(second)).any(1)


@dataclass
class Trials:
    """The results of an operator with other values in place of the undefined ones.

    What differs between them depends on those values. So no operator needs a rule of its own, and a mask, an index or
    a row that leaves them out is seen to.
    """

    results: dict[int, list[object]]
    origins: Origins

    @staticmethod
    def run(compute: Callable[[list[Tensor]], list[object]], hosts: Sequence[Tensor], origins: Origins) -> "Trials":
        results = {}
        for trial in range(3):
            copies = [host.clone(memory_format=torch.contiguous_format) for host in hosts]
            for copy, some in zip(copies, origins, strict=True):
                if some is not None:
                    _bytes_of(copy)[some.reshape(-1) != 0] = _bytes_of(_stand_in(copy.dtype, trial))
            try:
                results[trial] = compute(copies)
            except (RuntimeError, IndexError, ValueError):
                continue  # The value was no good as an index or a probability.
        return Trials(results, origins)

    def decide_host_values(self) -> bool:
        """Whether a number that the host is given, or the shape of a result, depends on an undefined element."""
        seen = {
            repr([leaf.shape if isinstance(leaf, Tensor) else leaf for leaf in leaves])
            for leaves in self.results.values()
        }
        return len(seen) > 1

    def origins_of(self, number: int, actual: Tensor, own: Tensor | None) -> Tensor | None:
        """For one result. `own` is its origins beforehand, if it is an argument that is changed in place."""
        tried = {trial: leaf for trial, leaves in self.results.items() if isinstance(leaf := leaves[number], Tensor)}
        computed = first_origin(self.origins) | COMPUTED
        if len(tried) < 2:
            return torch.full(actual.shape, computed, dtype=torch.int32, device="cpu")
        if any(leaf.shape != actual.shape for leaf in tried.values()) or actual.numel() == 0:
            return None
        first, *others = tried.values()
        is_undefined = torch.stack([_differs(first, other) for other in others]).any(0)
        if not is_undefined.any():
            return None
        is_computed = torch.stack([_differs(leaf, _stand_in(leaf.dtype, trial)) for trial, leaf in tried.items()]).any(
            0
        )
        copied = torch.full(
            (actual.numel(),), first_origin(self.origins, prefers_copies=True), dtype=torch.int32, device="cpu"
        )
        if own is not None:
            copied = torch.where(own.reshape(-1) != 0, own.reshape(-1), copied)
        return (copied.masked_fill(is_computed, computed) * is_undefined).view(actual.shape)
