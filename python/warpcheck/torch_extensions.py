"""Labels the launches of PyTorch's extensions with the tensors that each call is given, or makes."""

import functools
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from importlib.machinery import ExtensionFileLoader
from types import BuiltinFunctionType, ModuleType
from typing import Any

import torch

from warpcheck.adapters import replace
from warpcheck.labels import Array, Dialect, Labels

DIALECT = Dialect(array="tensor", is_cuda_cpp=True)

# Nothing else uses this key. It is on only during an extension's call, so other allocations cost no more.
_KEY_NAME = "TESTING_ONLY_GenericMode"
_KEY = torch._C._dispatch_key_parse(_KEY_NAME)
_OWN_OPERATORS = ("aten::", "prims::", "prim::", "profiler::")

_arrays: ContextVar[list[Array]] = ContextVar("arrays")
_libraries = [torch.library.Library(namespace, "IMPL") for namespace in ("_", "aten")]
_frames = torch._C._dynamo.eval_frame


def _arrays_in(values: Iterable[Any]) -> Iterator[Array]:
    for value in values:
        if isinstance(value, (list, tuple)):
            yield from _arrays_in(value)
        elif type(value) in (torch.Tensor, torch.nn.Parameter) and value.is_cuda:
            with suppress(RuntimeError):  # It has no memory of its own, as under vmap.
                dtype = str(value.dtype).removeprefix("torch.")
                yield Array("", value.data_ptr(), dtype, value.itemsize, value.shape, value.stride())


def _call(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    arrays = list(_arrays_in((*arguments, *keywords.values())))
    if not arrays:
        return function(*arguments, **keywords)
    token = _arrays.set(arrays)
    try:
        with Labels(DIALECT, arrays), torch._C._IncludeDispatchKeyGuard(_KEY):
            return function(*arguments, **keywords)
    finally:
        _arrays.reset(token)


def _allocate(operator: Any, /, *arguments: Any, **keywords: Any) -> Any:
    with torch._C._ExcludeDispatchKeyGuard(torch._C.DispatchKeySet(_KEY)):
        tensor = operator(*arguments, **keywords)
    if (arrays := _arrays.get(None)) is not None and (made := list(_arrays_in([tensor]))):
        arrays += made
        Labels(DIALECT, arrays).__enter__()
    return tensor


def _wrap_functions_of(module: ModuleType) -> None:
    """pybind11 begins the text of each function with its signature."""

    def wrapped(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Any:
            return (
                function(*arguments, **keywords)
                if torch.compiler.is_compiling()
                else _call(function, *arguments, **keywords)
            )

        return call

    for name, value in list(vars(module).items()):
        if isinstance(value, BuiltinFunctionType) and "torch.Tensor" in (value.__doc__ or "").partition("\n\n")[0]:
            setattr(module, name, wrapped(value))


def install() -> None:
    any_operator, aten = _libraries
    any_operator.fallback(torch.library.fallthrough_kernel, _KEY_NAME)
    for operator in (torch.ops.aten.empty.memory_format, torch.ops.aten.empty_strided.default):
        aten.m.impl(operator.name(), _KEY_NAME, functools.partial(_allocate, operator), False)

    @replace(torch._ops.OpOverload, "__call__")
    def call_overload(original: Any, operator: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if operator._name.startswith(_OWN_OPERATORS):
            return original(operator, *arguments, **keywords)
        return _call(original, operator, *arguments, **keywords)

    @replace(torch._ops.OpOverloadPacket, "__call__")
    def call_packet(original: Any, operator: Any, /, *arguments: Any, **keywords: Any) -> Any:
        if operator._qualified_op_name.startswith(_OWN_OPERATORS):
            return original(operator, *arguments, **keywords)
        return _call(original, operator, *arguments, **keywords)

    @replace(ExtensionFileLoader, "exec_module")
    def execute(original: Any, loader: Any, module: ModuleType) -> None:
        original(loader, module)
        if not module.__name__.startswith("torch."):
            _wrap_functions_of(module)

    # torch.compile must not look into these, nor into what they call.
    skip = _frames._FrameAction.SKIP
    for function in (torch._ops.OpOverload.__call__, _call):
        _frames.set_code_exec_strategy(function.__code__, _frames._FrameExecStrategy(skip, skip))
