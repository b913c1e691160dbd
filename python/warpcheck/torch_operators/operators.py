"""An operator as work on its stream: borrow the arguments, run the CPU's kernel, and commit the results."""

import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from warpcheck._device import library
from warpcheck.torch_operators.calls import Call
from warpcheck.torch_operators.definedness import Origins, first_origin
from warpcheck.torch_operators.overloads import Overload
from warpcheck.torch_operators.tensors import CPU, blank_like, laid_out_as, mapped
from warpcheck.work import CAPTURED, DONE, UNLISTED, WRITE, Operands, address_of, c_string, capture_function

_RESULT = address_of(c_string("its result"))
_META = torch.device("meta")
_captures = itertools.count()


def run(overload: Overload, /, *arguments: Any, **keywords: Any) -> Any:
    if not overload.has_cpu_kernel:
        from torch._decomp import decomposition_table

        if overload.operator not in decomposition_table:
            overload.refuse("it has no CPU kernel")
        return decomposition_table[overload.operator](*arguments, **keywords)
    call = Call(overload, list(arguments), keywords)
    status = call.operands.borrow(overload.name, call.device, call.stream)
    if status == CAPTURED:
        return _capture(call)
    if status != DONE:
        _wait(call)
        raise RuntimeError(f"{overload.operator.name()} was given memory that it cannot use")
    if overload.is_random:
        _draw_seed(call)
    hosts = call.host_views()
    spread: Origins = ()
    if origins := call.take_origins():
        results, spread, reaches_host = call.compute_with_origins(hosts, origins)
        if reaches_host:
            library().warpcheck_report_use(overload.name, b"reaches the host", first_origin(origins))
    else:
        results = call.compute(hosts)
    if call.is_indexing:
        call.note_indexed_elements()
    # Most calls need only the first of these, which halves their cost.
    if not (origins or call.changed or call.outs) and type(results) is Tensor and _is_plain(results):
        on_device = _commit_one(call, results)
    else:
        on_device = _commit(call, hosts, results, spread)
    if call.must_wait():
        _wait(call)
    return on_device


def _wait(call: Call) -> None:
    if library().warpcheck_wait(call.device, call.stream, True) != DONE:
        torch.cuda.current_stream(call.device).synchronize()  # It raises the device's error.


def _draw_seed(call: Call) -> None:
    generator = call.generator or torch.cuda.default_generators[call.device]
    offset = generator.get_offset()
    generator.set_offset(offset + 4)
    call.seed = hash((generator.initial_seed(), offset)) & 0xFFFFFFFF


def _is_plain(result: Tensor) -> bool:
    return bool(result.layout == torch.strided and result.dtype.is_floating_point and result.is_contiguous())


def _commit_one(call: Call, result: Tensor) -> Tensor:
    target = torch.empty_like(result, device=call.device)
    outputs = Operands()
    outputs.add(_RESULT, WRITE, target.data_ptr(), result.itemsize, (result.numel(),), (1,), result.data_ptr())
    outputs.commit(call.overload.name, call.device, call.stream)
    return target


def _targets_for(call: Call, written: Sequence[Any]) -> list[Any]:
    """The device's counterpart of all that is written."""
    targets: list[Any] = [call.tensors[number] for number in call.changed]
    for _, _, out in call.outs:
        shape = written[len(targets)].shape
        targets.append(out if out.shape == shape else out.resize_(shape))
    for leaf in written[len(targets) :]:
        if isinstance(leaf, Tensor) and (leaf.layout != torch.strided or leaf.is_quantized or leaf.is_nested):
            call.overload.refuse("its result is not an ordinary tensor")
        targets.append(torch.empty_like(leaf, device=call.device) if isinstance(leaf, Tensor) else leaf)
    return targets


def _add_output(
    outputs: Operands, target: Tensor, values: Tensor | None, origins: Tensor | None, action: int = WRITE
) -> object:
    """Returns what must last until it has been committed."""
    values = None if values is None else laid_out_as(target, values)
    origins = None if origins is None else origins.contiguous()
    addresses = (0 if some is None else some.data_ptr() for some in (values, origins))
    outputs.add(_RESULT, action, target.data_ptr(), target.itemsize, target.shape, target.stride(), *addresses)
    return values, origins


def _on_device(results: Any, written: Sequence[Any], targets: Sequence[Any]) -> Any:
    by_identity = dict(zip(map(id, written), targets, strict=True))
    return mapped(results, lambda leaf: by_identity[id(leaf)])


def _commit(call: Call, hosts: Sequence[Tensor], results: Any, spread: Origins) -> Any:
    written = call.written(hosts, results)
    targets = _targets_for(call, written)
    outputs = Operands()
    kept = []
    for number, (target, leaf, origins) in enumerate(itertools.zip_longest(targets, written, spread)):
        is_in_place = number < len(call.changed)
        if isinstance(target, Tensor) and (origins is not None or not is_in_place):
            action = WRITE | UNLISTED if is_in_place and call.is_indexing else WRITE
            kept.append(_add_output(outputs, target, None if is_in_place else leaf, origins, action))
    if kept:
        outputs.commit(call.overload.name, call.device, call.stream)
    return _on_device(results, written, targets)


def _capture(call: Call) -> Any:
    """The graph is given three nodes: the borrowing, a function that computes, and the committing."""
    if call.must_wait():
        _wait(call)
    shapes = [blank_like(tensor, _META) for tensor in call.tensors]
    try:
        results = call.run_kernel(shapes, _META)
    except NotImplementedError:
        call.overload.refuse("the shapes of its results are not known during a capture")
    written = call.written(shapes, results)
    targets = _targets_for(call, written)
    # The graph must not keep the tensors alive, since a use of one that has been freed is a fault.
    call.tensors = [shape.conj() if own.is_conj() else shape for shape, own in zip(shapes, call.tensors, strict=True)]
    call.outs = [(holder, key, blank_like(out, _META)) for holder, key, out in call.outs]
    call.seed = hash((torch.initial_seed(), next(_captures))) & 0xFFFFFFFF
    outputs = Operands()
    staged = [None if number < len(call.changed) else blank_like(some, CPU) for number, some in enumerate(targets)]
    origins = [torch.zeros(target.shape, dtype=torch.int32, device=CPU) for target in targets]
    for parts in zip(targets, staged, origins, strict=True):
        _add_output(outputs, *parts)
    capture_function(call.device, call.stream, lambda: _replay(call, staged, origins), outputs)
    outputs.commit(call.overload.name, call.device, call.stream)
    return _on_device(results, written, targets)


def _replay(call: Call, staged: Sequence[Tensor | None], origins: Sequence[Tensor]) -> None:
    call.seed += 1
    hosts = call.host_views()
    given = call.take_origins()
    # What was made in inference mode can be changed only in it.
    with torch.inference_mode():
        results, spread, _ = call.compute_with_origins(hosts, given) if given else (call.compute(hosts), (), False)
        for values, leaf, kept, own in itertools.zip_longest(staged, call.written(hosts, results), origins, spread):
            if values is not None:
                values.copy_(leaf)
            kept.zero_() if own is None else kept.copy_(own)
