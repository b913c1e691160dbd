"""The arguments of one call of an operator, and how its CPU kernel computes with them."""

import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from warpcheck.torch_operators.definedness import Origins, Trials, spread_elementwise
from warpcheck.torch_operators.indexing import touched_offsets
from warpcheck.torch_operators.overloads import FILL, Overload, Parameter
from warpcheck.torch_operators.tensors import CPU, host_view, leaves_of, mapped
from warpcheck.work import LISTED, READ, UNLISTED, WRITE, Operands

_NARROW_FLOATS = {torch.float16, torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2}


class Call:
    """Its device tensors are taken out of the arguments, and others are put in their places for each computation."""

    def __init__(self, overload: Overload, arguments: list[Any], keywords: dict[str, Any]) -> None:
        self.overload, self.arguments, self.keywords = overload, arguments, keywords
        self.tensors: list[Tensor] = []
        self.places: list[tuple[Any, int | str]] = []
        self.changed: list[int] = []  # The numbers of those that are changed in place.
        self.outs: list[tuple[Any, int | str, Tensor]] = []
        self.operands = Operands()
        self.device = -1
        self.generator: torch.Generator | None = None
        self.seed = 0
        # During a capture the indices are not known yet.
        self.is_indexing = bool(
            overload.selection and arguments[0].is_cuda and not torch._C._cuda_isCurrentStreamCapturing()
        )
        parameters = overload.parameters
        for position, value in enumerate(arguments):
            self._take(arguments, position, value, parameters[position])
        for keyword, value in keywords.items():
            self._take(keywords, keyword, value, parameters[keyword])
        if self.device < 0:
            self.device = torch._C._cuda_getDevice()
        self.stream: int = torch._C._cuda_getCurrentRawStream(self.device)

    def _take(self, holder: Any, key: int | str, value: Any, parameter: Parameter) -> None:
        if isinstance(value, Tensor):
            name, action, _ = parameter
            device = value.get_device()
            if self.device < 0 <= device:
                self.device = device
            elif device < 0 or device != self.device:
                self._check_other_device(value)
                if device < 0:
                    return
            if action == FILL:
                self.outs.append((holder, key, value))
                return
            if action & WRITE:
                self.changed.append(len(self.tensors))
            if self.is_indexing and not self.tensors:
                action |= UNLISTED
            self.tensors.append(value)
            self.places.append((holder, key))
            self.operands.add(name, action, value.data_ptr(), value.itemsize, value.shape, value.stride())
        elif isinstance(value, list):
            if value and not isinstance(value[0], int):
                holder[key] = value = list(value)
                for index, part in enumerate(value):
                    self._take(value, index, part, parameter)
        elif isinstance(value, torch.device):
            holder[key] = CPU
            self.device = self.device if value.index is None else value.index
        elif parameter.wraps_numbers and value is not None:
            other = next(some for some in self.arguments if isinstance(some, Tensor))
            holder[key] = torch.tensor(value, dtype=torch.result_type(other, value), device=CPU)
        elif self.overload.is_random and isinstance(value, torch.Generator):
            holder[key], self.generator = None, value

    def _check_other_device(self, tensor: Tensor) -> None:
        if self.overload.needs_one_device and (tensor.is_cuda or (tensor.dim() > 0 and tensor.shape != (0,))):
            raise RuntimeError(f"Expected all tensors to be on the same device, but found cuda and {tensor.device}!")

    def must_wait(self) -> bool:
        """Whether the host would wait for the stream on a GPU, to learn a value or a size."""
        if self.overload.takes_masks:
            return any(index is not None and index.dtype in (torch.bool, torch.uint8) for index in self.arguments[1])
        return self.overload.waits

    def note_indexed_elements(self) -> None:
        """Tells the race check what an indexing operator has touched. The arguments must be the host's."""
        assert self.overload.selection is not None
        offsets = touched_offsets(self.overload.selection, *self.arguments)
        name, action, _ = self.overload.parameters[0]
        tensor, operands = self.tensors[0], Operands()
        action = LISTED | (WRITE if action & WRITE else READ)
        operands.add(name, action, tensor.data_ptr(), tensor.itemsize, (offsets.numel(),), (1,), offsets.data_ptr())
        operands.commit(self.overload.name, self.device, self.stream)

    def host_views(self) -> list[Tensor]:
        return list(map(host_view, self.tensors, self.operands.host_addresses()))

    def take_origins(self) -> list[Tensor | None]:
        """For each tensor, or none at all if every element is defined."""
        taken = self.operands.take_origins()
        origins: list[Tensor | None] = [None] * len(self.tensors) if taken else []
        for number, buffer in taken.items():
            origins[number] = torch.frombuffer(buffer, dtype=torch.int32).view(self.tensors[number].shape)
        return origins

    def run_kernel(self, hosts: Sequence[Tensor], device: torch.device = CPU, is_wide: bool = False) -> Any:
        """An `out` argument is given a fresh tensor."""
        for number, (holder, key) in enumerate(self.places):
            holder[key] = hosts[number]
        for holder, key, out in self.outs:
            dtype = torch.float32 if is_wide and out.dtype in _NARROW_FLOATS else out.dtype
            holder[key] = torch.empty(0, dtype=dtype, device=device)
        if not self.overload.is_random:
            return self.overload.operator._op(*self.arguments, **self.keywords)
        state = torch.default_generator.get_state()
        torch.default_generator.manual_seed(self.seed)
        try:
            return self.overload.operator._op(*self.arguments, **self.keywords)
        finally:
            torch.default_generator.set_state(state)

    def compute(self, hosts: Sequence[Tensor]) -> Any:
        if self.overload.is_widened and hosts[0].dtype in _NARROW_FLOATS:
            return self._compute_widely(hosts)
        try:
            return self.run_kernel(hosts)
        except RuntimeError as error:
            if "not implemented for" not in str(error) or not any(host.dtype in _NARROW_FLOATS for host in hosts):
                raise
        return self._compute_widely(hosts)

    def _compute_widely(self, hosts: Sequence[Tensor]) -> Any:
        narrow = next(host.dtype for host in hosts if host.dtype in _NARROW_FLOATS)
        if self.overload.is_product and any(host.dtype != narrow for host in hosts):
            return self.run_kernel(hosts)  # It raises the error that a GPU would.
        wide = [host.float() if host.dtype in _NARROW_FLOATS else host for host in hosts]
        results = self.run_kernel(wide, is_wide=True)
        narrowed = {id(wide[number]): hosts[number].copy_(wide[number]) for number in self.changed}
        for holder, key, out in self.outs:
            filled = holder[key]
            narrowed[id(filled)] = holder[key] = filled.to(out.dtype)
        if self.overload.base == "native_layer_norm":
            narrowed.update({id(statistic): statistic for statistic in results[1:]})
        return mapped(
            results, lambda leaf: narrowed.get(id(leaf), leaf.to(narrow) if leaf.dtype == torch.float32 else leaf)
        )

    def written(self, hosts: Sequence[Tensor], results: Any) -> list[Any]:
        """The arguments that were changed in place, then those for `out`, and then the other results."""
        known = [hosts[number] for number in self.changed] + [holder[key] for holder, key, _ in self.outs]
        identities = set(map(id, known))
        return known + [leaf for leaf in leaves_of(results) if id(leaf) not in identities]

    def compute_with_origins(self, hosts: Sequence[Tensor], origins: Origins) -> tuple[Any, Origins, bool]:
        """The results, the origins of all that is written, and whether the host is given anything undefined."""
        if self.overload.base == "copy_":
            return self.compute(hosts), [some.expand(hosts[0].shape) for some in origins if some is not None], False
        if self.overload.uses_every_element:
            results = self.compute(hosts)
            return results, [spread_elementwise(origins, leaf.shape) for leaf in self.written(hosts, results)], False
        trials = Trials.run(lambda copies: self.written(copies, self.compute(copies)), hosts, origins)
        results = self.compute(hosts)
        own = itertools.chain((origins[number] for number in self.changed), itertools.repeat(None))
        spread = [
            trials.origins_of(number, leaf, next(own)) if isinstance(leaf, Tensor) else None
            for number, leaf in enumerate(self.written(hosts, results))
        ]
        return results, spread, trials.decide_host_values()
