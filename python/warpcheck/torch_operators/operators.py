"""One of PyTorch's operators as work on its stream: borrow the arguments, run the CPU's kernel, commit the results."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from warpcheck._device import library, refuse
from warpcheck.torch_operators.definedness import Origins, Trials, first_origin, spread_elementwise
from warpcheck.torch_operators.tensors import CPU, add_operand, host_view, laid_out_as, leaves_of
from warpcheck.work import CAPTURED, DONE, READ, WRITE, Operands, address_of, c_string, capture_function

# These give `self` new values, whatever it had.
_OVERWRITING = {
    "bernoulli_",
    "cauchy_",
    "copy_",
    "exponential_",
    "fill_",
    "geometric_",
    "log_normal_",
    "normal_",
    "random_",
    "uniform_",
    "zero_",
}
# In these elementwise operators, one argument can make another's element irrelevant.
_SELECTING = (
    "where",
    "masked_fill",
    "bitwise_and",
    "bitwise_or",
    "logical_and",
    "logical_or",
    "mul",
    "threshold_backward",
    "nan_to_num",
)
# On a GPU these wait for their stream, though their tags do not say so.
_WAITING = {"histc", "_linalg_eigh", "_linalg_svd", "linalg_eig", "_to_sparse"}
# PyTorch's CPU kernels for these take minutes on half floats.
_PRODUCTS = {"mm", "bmm", "addmm", "baddbmm", "addbmm", "_addmm_activation", "convolution", "convolution_backward"}
_NARROW_FLOATS = {torch.float16, torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2}
_CPU_KEYS = ("CPU", "CompositeExplicitAutograd", "CompositeExplicitAutogradNonFunctional", "CompositeImplicitAutograd")

_RESULT = address_of(c_string("its result"))
_current_stream = torch._C._cuda_getCurrentRawStream


class Operator:
    """What holds for every call of one overload."""

    def __init__(self, name: str) -> None:
        self.base, _, overload = name.removeprefix("aten::").partition(".")
        self.overload = getattr(getattr(torch.ops.aten, self.base), overload or "default")
        self.name = c_string(f"aten::{self.base}")
        self.has_cpu_kernel = any(torch._C._dispatch_has_kernel_for_dispatch_key(name, key) for key in _CPU_KEYS)
        tags = self.overload.tags
        self.is_random = torch.Tag.nondeterministic_seeded in tags
        self.is_pointwise = torch.Tag.pointwise in tags
        self.needs_one_device = self.is_pointwise or self.base in _PRODUCTS or self.base == "cat"
        self.waits = (
            torch.Tag.dynamic_output_shape in tags or torch.Tag.data_dependent_output in tags or self.base in _WAITING
        )
        self.takes_numbers = torch._C._should_allow_numbers_as_tensors(self.base)
        # By position and by keyword: the name for reports, the action (0 for `out`), and whether it is one tensor.
        self.parameters: dict[int | str, tuple[int, int, bool]] = {}
        for position, parameter in enumerate(self.overload._schema.arguments):
            is_written = parameter.alias_info is not None and parameter.alias_info.is_write
            action = (
                READ
                if not is_written
                else 0
                if parameter.is_out
                else WRITE
                if self.base in _OVERWRITING
                else READ | WRITE
            )
            facts = (
                address_of(c_string(f"`{parameter.name}`")),
                action,
                str(parameter.type) in ("Tensor", "Optional[Tensor]"),
            )
            self.parameters[position] = self.parameters[parameter.name] = facts

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if self.has_cpu_kernel:
            return Call(self, list(arguments), keywords).run()
        from torch._decomp import decomposition_table

        if self.overload not in decomposition_table:
            self.refuse("it has no CPU kernel")
        return decomposition_table[self.overload](*arguments, **keywords)

    def refuse(self, reason: str) -> None:
        refuse(
            f"the operator {self.overload.name()} is not supported: {reason}",
            "compute it with other operators, or run this test on a GPU",
        )


class Call:
    """One call. Its device tensors are taken out of the arguments, and `compute` puts others in their places."""

    def __init__(self, operator: Operator, arguments: list[Any], keywords: dict[str, Any]) -> None:
        self.operator, self.arguments, self.keywords = operator, arguments, keywords
        self.tensors: list[Tensor] = []
        self.places: list[tuple[Any, int | str]] = []
        self.changed: list[int] = []  # The numbers of those that are changed in place.
        self.outs: list[tuple[Any, int | str, Tensor]] = []
        self.operands = Operands()
        self.device = -1
        self.generator: torch.Generator | None = None
        self.seed = 0
        parameters = operator.parameters
        for position, value in enumerate(arguments):
            self._take(arguments, position, value, *parameters[position])
        for keyword, value in keywords.items():
            self._take(keywords, keyword, value, *parameters[keyword])
        if self.device < 0:
            self.device = torch._C._cuda_getDevice()
        self.stream = _current_stream(self.device)

    def _take(self, holder: Any, key: int | str, value: Any, name: int, action: int, is_tensor: bool) -> None:
        if isinstance(value, Tensor):
            device = value.get_device()
            if device != self.device:
                self._note_device(value, device)
            if device < 0:
                return
            if action == 0:
                self.outs.append((holder, key, value))
                return
            if action & WRITE:
                self.changed.append(len(self.tensors))
            self.tensors.append(value)
            self.places.append((holder, key))
            add_operand(self.operands, name, action, value)
        elif isinstance(value, list):
            if value and not isinstance(value[0], int):
                holder[key] = value = list(value)
                for index, part in enumerate(value):
                    self._take(value, index, part, name, action, False)
        elif isinstance(value, torch.device):
            holder[key] = CPU
            self.device = self.device if value.index is None else value.index
        elif isinstance(value, torch.Generator):
            holder[key], self.generator = None, value
        elif is_tensor and value is not None and not self.operator.takes_numbers:
            # PyTorch had wrapped this number in a tensor.
            other = next(some for some in (*self.tensors, *self.arguments) if isinstance(some, Tensor))
            holder[key] = torch.tensor(value, dtype=torch.result_type(other, value), device=CPU)

    def _note_device(self, tensor: Tensor, device: int) -> None:
        if self.device < 0 <= device:
            self.device = device
        elif self.operator.needs_one_device and (device >= 0 or (tensor.dim() > 0 and tensor.shape != (0,))):
            raise RuntimeError(f"Expected all tensors to be on the same device, but found cuda and {tensor.device}!")

    def compute(self, hosts: Sequence[Tensor], device: torch.device = CPU) -> Any:
        """Runs the kernel on these in place of the device's tensors. An `out` argument is given a fresh one."""
        for (holder, key), host in zip(self.places, hosts, strict=True):
            holder[key] = host
        for holder, key, out in self.outs:
            holder[key] = torch.empty(0, dtype=out.dtype, device=device)
        if not self.operator.is_random:
            return self.operator.overload._op(*self.arguments, **self.keywords)
        state = torch.default_generator.get_state()
        torch.default_generator.manual_seed(self.seed)
        try:
            return self.operator.overload._op(*self.arguments, **self.keywords)
        finally:
            torch.default_generator.set_state(state)

    def _compute_in_any_type(self, hosts: Sequence[Tensor]) -> Any:
        if self.operator.base in _PRODUCTS and hosts[0].dtype in _NARROW_FLOATS and not self.outs:
            return self._compute_widely(hosts)
        try:
            return self.compute(hosts)
        except RuntimeError as error:
            if (
                "not implemented for" not in str(error)
                or self.outs
                or not any(host.dtype in _NARROW_FLOATS for host in hosts)
            ):
                raise
        return self._compute_widely(hosts)

    def _compute_widely(self, hosts: Sequence[Tensor]) -> Any:
        narrow = [host.dtype for host in hosts if host.dtype in _NARROW_FLOATS]
        if self.operator.base in _PRODUCTS and narrow != [narrow[0]] * len(hosts):
            return self.compute(hosts)  # It raises the error that a GPU would.
        wide = [host.float() if host.dtype in _NARROW_FLOATS else host for host in hosts]
        results = self.compute(wide)
        kept = {id(wide[number]): hosts[number].copy_(wide[number]) for number in self.changed}
        return _mapped(
            results, lambda leaf: kept.get(id(leaf), leaf.to(narrow[0]) if leaf.dtype == torch.float32 else leaf)
        )

    def _written(self, hosts: Sequence[Tensor], results: Any) -> list[Any]:
        """The arguments that were changed in place, then those for `out`, and then the other results."""
        known = [hosts[number] for number in self.changed] + [holder[key] for holder, key, _ in self.outs]
        return known + [leaf for leaf in leaves_of(results) if not any(leaf is some for some in known)]

    def _draw_seed(self) -> None:
        generator = self.generator or torch.cuda.default_generators[self.device]
        offset = generator.get_offset()
        generator.set_offset(offset + 4)
        self.seed = hash((generator.initial_seed(), offset)) & 0xFFFFFFFF

    def _host_views(self) -> list[Tensor]:
        return list(map(host_view, self.tensors, self.operands.host_addresses()))

    def _compute_with_origins(self, hosts: Sequence[Tensor], origins: Origins) -> tuple[Any, list[Tensor | None], bool]:
        """The results, the origins of all that is written, and whether the host is given anything undefined."""
        operator = self.operator
        trials = None
        if operator.base != "copy_" and (not operator.is_pointwise or operator.base.startswith(_SELECTING)):
            trials = Trials.run(lambda copies: self._written(copies, self._compute_in_any_type(copies)), hosts, origins)
        results = self._compute_in_any_type(hosts)
        written = self._written(hosts, results)
        if trials is None:
            copied = origins[-1] if operator.base == "copy_" else None
            return (
                results,
                [
                    spread_elementwise(origins, leaf.shape) if copied is None else copied.expand(leaf.shape)
                    for leaf in written
                ],
                False,
            )
        own = itertools.chain((origins[number] for number in self.changed), itertools.repeat(None))
        spread = [
            trials.origins_of(number, leaf, next(own)) if isinstance(leaf, Tensor) else None
            for number, leaf in enumerate(written)
        ]
        return results, spread, trials.decide_host_values()

    def _wait(self) -> None:
        if library().warpcheck_wait(self.device, self.stream, True) != DONE:
            torch.cuda.current_stream(self.device).synchronize()  # It raises the device's error.

    def _must_wait(self) -> bool:
        if self.operator.base in ("index", "_index_put_impl_"):
            return any(index is not None and index.dtype in (torch.bool, torch.uint8) for index in self.arguments[1])
        return self.operator.waits

    def _targets_for(self, written: Sequence[Any]) -> list[Any]:
        """The device's counterpart of all that is written."""
        targets: list[Any] = [self.tensors[number] for number in self.changed]
        for _, _, out in self.outs:
            shape = written[len(targets)].shape
            targets.append(out if out.shape == shape else out.resize_(shape))
        for leaf in written[len(targets) :]:
            if isinstance(leaf, Tensor):
                if leaf.layout != torch.strided or leaf.is_quantized or leaf.is_nested:
                    self.operator.refuse("its result is not an ordinary tensor")
                strides = (leaf if leaf.is_contiguous() else torch.empty_like(leaf, device="meta")).stride()
                targets.append(torch.empty_strided(leaf.shape, strides, dtype=leaf.dtype, device=self.device))
            else:
                targets.append(leaf)
        return targets

    def run(self) -> Any:
        name = self.operator.name
        status = self.operands.borrow(name, self.device, self.stream)
        if status == CAPTURED:
            return self._capture()
        if status != DONE:
            self._wait()
            raise RuntimeError(f"{self.operator.overload.name()} was given memory that it cannot use")
        if self.operator.is_random:
            self._draw_seed()
        hosts = self._host_views()
        spread: Sequence[Tensor | None] = ()
        if given := self._origins():
            results, spread, reaches_host = self._compute_with_origins(hosts, given)
            if reaches_host:
                library().warpcheck_report_use(name, b"reaches the host", first_origin(given))
        else:
            results = self._compute_in_any_type(hosts)
        written = self._written(hosts, results)
        targets = self._targets_for(written)
        outputs = Operands()
        kept = [
            _add_output(outputs, target, leaf if number >= len(self.changed) else None, own)
            for number, (target, leaf, own) in enumerate(itertools.zip_longest(targets, written, spread))
            if isinstance(target, Tensor) and (own is not None or number >= len(self.changed))
        ]
        if kept:
            outputs.commit(name, self.device, self.stream)
        if self._must_wait():
            self._wait()
        return _on_device(results, written, targets)

    def _capture(self) -> Any:
        """The graph is given three nodes: the borrowing, a function that computes, and the committing."""
        if self._must_wait():
            self._wait()
        meta = torch.device("meta")
        shapes = [
            torch.empty_strided(some.shape, some.stride(), dtype=some.dtype, device=meta) for some in self.tensors
        ]
        try:
            results = self.compute(shapes, meta)
        except NotImplementedError:
            self.operator.refuse("the shapes of its results are not known during a capture")
        written = self._written(shapes, results)
        targets = self._targets_for(written)
        on_device = _on_device(results, written, targets)
        # The graph must not keep the tensors alive, since a use of one that has been freed is a fault.
        self.tensors = [
            shape.conj() if some.is_conj() else shape for shape, some in zip(shapes, self.tensors, strict=True)
        ]
        self.outs = [(holder, key, torch.empty_like(out, device=meta)) for holder, key, out in self.outs]
        self.seed = hash((torch.cuda.initial_seed(), next(_captures))) & 0xFFFFFFFF
        outputs = Operands()
        staged = [torch.empty_strided(some.shape, some.stride(), dtype=some.dtype, device=CPU) for some in targets]
        origins = [torch.zeros(some.shape, dtype=torch.int32, device=CPU) for some in targets]
        for number, target in enumerate(targets):
            _add_output(outputs, target, staged[number] if number >= len(self.changed) else None, origins[number])
        capture_function(self.device, self.stream, lambda: self._replay(outputs, staged, origins))
        outputs.commit(self.operator.name, self.device, self.stream)
        return on_device

    def _replay(self, _outputs: Operands, staged: Sequence[Tensor], origins: Sequence[Tensor]) -> None:
        self.seed += 1
        hosts = self._host_views()
        spread: Sequence[Tensor | None] = ()
        if given := self._origins():
            results, spread, _ = self._compute_with_origins(hosts, given)
        else:
            results = self._compute_in_any_type(hosts)
        for values, leaf, kept, own in itertools.zip_longest(staged, self._written(hosts, results), origins, spread):
            values.copy_(leaf)
            kept.zero_() if own is None else kept.copy_(own)

    def _origins(self) -> list[Tensor | None]:
        """For each tensor, or nothing if every element is defined."""
        taken = self.operands.take_origins()
        origins: list[Tensor | None] = [None] * len(self.tensors) if taken else []
        for number, buffer in taken.items():
            origins[number] = torch.frombuffer(buffer, dtype=torch.int32).view(self.tensors[number].shape)
        return origins


_captures = itertools.count()


def _add_output(outputs: Operands, target: Tensor, values: Tensor | None, origins: Tensor | None) -> object:
    """Returns what must last until it has been committed."""
    values = None if values is None else laid_out_as(target, values)
    origins = None if origins is None else origins.contiguous()
    source, origins_address = (0 if some is None else some.data_ptr() for some in (values, origins))
    outputs.add(
        _RESULT, WRITE, target.data_ptr(), target.itemsize, target.shape, target.stride(), source, origins_address
    )
    return values, origins


def _mapped(results: Any, function: Callable[[Tensor], Tensor]) -> Any:
    if isinstance(results, Tensor):
        return function(results)
    if isinstance(results, (tuple, list)):
        return (list if isinstance(results, list) else tuple)(_mapped(part, function) for part in results)
    return results


def _on_device(results: Any, written: Sequence[Any], targets: Sequence[Any]) -> Any:
    by_identity = dict(zip(map(id, written), targets, strict=True))
    return _mapped(results, lambda leaf: by_identity[id(leaf)])
